//! The `terrace` binary: hook, runner and command line in one.

fn main() -> std::process::ExitCode {
    terrace::cli::main()
}
