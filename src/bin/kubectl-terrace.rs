//! Provides `kubectl terrace` by handing over to the `terrace` beside it, since kubectl finds a plugin by its file's
//! name.

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let program = env::current_exe().unwrap_or_default().with_file_name("terrace");
    let error = Command::new(&program).arg0("kubectl terrace").args(env::args_os().skip(1)).exec();
    eprintln!("kubectl terrace: cannot run {}: {error}", program.display());
    ExitCode::FAILURE
}
