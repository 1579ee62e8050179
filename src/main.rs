//! The `racefree` program.

fn main() {
    racefree::cli::main()
}
