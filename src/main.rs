//! The `racefree` program.

#[global_allocator]
static ALLOCATOR: racefree::cli::CountingAllocator = racefree::cli::CountingAllocator;

fn main() {
    racefree::cli::main()
}
