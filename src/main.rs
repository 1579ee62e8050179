//! The `racefree` program.

fn main() -> std::process::ExitCode {
    racefree::cli::main()
}
