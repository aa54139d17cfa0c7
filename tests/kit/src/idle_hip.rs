//! A HIP library whose GPUs run nothing. `idle_hip.c` has the variables that steer it and list its calls.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/idle_hip.c");
/// The name that the runtime looks for first.
const NAME: &str = "libamdhip64.so.7";

/// Builds the library in `directory`, with `processor` as its GPUs, and gives its path.
pub fn build_idle_hip(directory: &Path, processor: &str) -> io::Result<PathBuf> {
    let path = directory.join(NAME);
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-shared", "-fPIC", &format!("-DPROCESSOR=\"{processor}\"")]);
    let status = cc.args([SOURCE, "-o"]).arg(&path).status()?;
    if status.success() { Ok(path) } else { Err(io::Error::other("cc could not build the idle HIP library")) }
}
