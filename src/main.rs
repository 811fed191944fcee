//! Starts the `terrace` binary, which is the server, the runner and the command line in one.

/// The image's C library is musl, whose allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    terrace::cli::main()
}
