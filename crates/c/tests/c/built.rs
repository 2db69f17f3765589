//! Where Cargo has put the library and the service, and how a C program is built with them.

use std::path::{Path, PathBuf};
use std::process::Command;

pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");

pub fn libraries() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("")
}

/// The workspace's `nextroom`, which is another package's to build.
pub fn service() -> PathBuf {
    let program = std::env::var_os("NEXTROOM").map_or(libraries().with_file_name("nextroom"), PathBuf::from);
    assert!(program.is_file(), "there is no {}; run `cargo build --release` first", program.display());
    program
}

/// Builds a C file of this crate's in a folder, with the service beside it as a game would ship it.
pub fn program(file: &str, library: &str, folder: &Path) -> Command {
    let program = folder.join("game");
    std::os::unix::fs::symlink(service(), folder.join("nextroom")).unwrap();
    let mut compiler = Command::new("cc");
    compiler.current_dir(CRATE).args([
        "-std=c11",
        "-O1",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-Iinclude",
        file,
    ]);
    compiler.arg(libraries().join(library)).args(["-lm", "-pthread"]);
    output(compiler.args(cfg!(feature = "engine").then_some("-lasound")).arg("-o").arg(&program));
    let mut command = Command::new(program);
    command.current_dir(Path::new(CRATE).join("../.."));
    command
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
