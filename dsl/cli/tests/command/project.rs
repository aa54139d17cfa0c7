//! A user's workspace outside ours: a library of kernels, and a program whose build script compiles them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

const KERNELS: &str = "#![forbid(unsafe_code)]
#![deny(warnings)]
use gpu::prelude::*;

#[kernel]
pub fn fill<T: DeviceCopy>(value: T, out: &mut [T]) {
    out[global_id().x] = value;
}
gpu::export!(fill<u8>, fill<Complex64>);

mod private {
    #[gpu::kernel]
    fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
        let i = gpu::global_id().x;
        if i < y.len() {
            y[i] = a.mul_add(x[i], y[i]);
        }
    }
}

#[cfg(feature = \"clash\")]
#[kernel]
fn saxpy() {}

#[cfg(feature = \"crowd\")]
#[kernel(occupancy = 99)]
fn crowded() {}
";

const PROGRAM: &str = "fn main() -> std::io::Result<()> {
    std::fs::write(\"embedded.hsaco\", include_bytes!(concat!(env!(\"OUT_DIR\"), \"/kernels.hsaco\")))
}
";

/// The workspace, for one test at a time. It stays between runs, so that its dependencies are built once.
pub struct Project {
    pub root: PathBuf,
    _lock: File,
}

impl Project {
    pub fn open() -> Project {
        let (root, here) =
            (Path::new(env!("CARGO_TARGET_TMPDIR")).join("a project é"), Path::new(env!("CARGO_MANIFEST_DIR")));
        fs::create_dir_all(&root).unwrap();
        let lock = File::create(root.join("lock")).unwrap();
        lock.lock().unwrap();

        let page = fs::read_to_string(here.join("../../docs/command.md")).unwrap();
        let recipe = page.split_once("```rust,ignore\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
        let wavesmith = format!("{{ package = 'wavesmith', path = {:?} }}", here.parent().unwrap());
        let package = |name: &str, rest: String| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}\n");
        let needs = format!("[build-dependencies]\nwavesmith = {wavesmith}\nmy-kernels.path = '../library'");
        // The old resolver, and no debug information, let the library and the build script share one build of Wavesmith.
        // That build is from cold, so keeping state for an incremental one would only slow it.
        for (path, text) in [
            (
                "Cargo.toml",
                "[workspace]\nresolver = '1'\nmembers = ['library', 'program']\n[profile.dev]\ndebug = 0\nincremental = false\n",
            ),
            (
                "library/Cargo.toml",
                &package(
                    "my-kernels",
                    format!("[features]\nclash = []\ncrowd = []\n[dependencies]\ngpu = {wavesmith}"),
                ),
            ),
            ("library/src/lib.rs", KERNELS),
            ("program/Cargo.toml", &package("program", needs)),
            ("program/build.rs", recipe),
            ("program/src/main.rs", PROGRAM),
        ] {
            // Writing the same text again would make cargo build it again.
            let path = root.join(path);
            if fs::read_to_string(&path).ok().as_deref() != Some(text) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
        fs::copy(here.join("../../Cargo.lock"), root.join("Cargo.lock")).unwrap();
        let _ = fs::remove_dir_all(root.join("out"));
        Project { root, _lock: lock }
    }
}
