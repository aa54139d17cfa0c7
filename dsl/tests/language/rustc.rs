//! Builds programs without Cargo, which would build Wavesmith again for each.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// rustc, set to build a program against this test's `wavesmith` with the arithmetic of a release build.
pub fn rustc(edition: &str) -> Command {
    let dependencies = env::current_exe().unwrap().parent().unwrap().to_owned();
    let files = fs::read_dir(&dependencies).unwrap().map(|entry| entry.unwrap().path());
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libwavesmith-") && name.ends_with(".rlib")
    };
    // Cargo has just brought ours up to date, so any newer one is of the same source.
    let library = files.filter(is_library).max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();
    let mut command = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    command.args([
        "--edition",
        edition,
        "--error-format=short",
        "-Cdebug-assertions=off",
        "-Cstrip=debuginfo",
        "-Ccodegen-units=1",
    ]);
    command.arg("-L").arg(dependencies).arg("--extern").arg(format!("wavesmith={}", library.display()));
    command
}
