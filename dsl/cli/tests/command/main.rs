//! The command, as a user runs it.

mod build;
mod files;
mod project;

use std::path::Path;
use std::process::{Command, Output};

/// Runs the command as cargo would, in `directory`.
fn wavesmith(directory: &Path, words: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-wavesmith"));
    command.arg("wavesmith").args(words).current_dir(directory).env("WAVESMITH_DEVICE", "sim");
    command.env("CARGO_NET_OFFLINE", "true").output().unwrap()
}

/// What a command that succeeded printed.
#[track_caller]
fn success(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_failure(output: Output, status: i32, phrase: &str) {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && complaint.contains(phrase), "{}: {complaint}", output.status);
}
