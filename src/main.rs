//! The `function-rollout` binary.

mod cli;
mod server;

/// glibc's allocator keeps what each thread has freed for that thread alone, so the server's peak
/// would grow with its cores. It is also slower at the small blocks that `plan` is made of.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
