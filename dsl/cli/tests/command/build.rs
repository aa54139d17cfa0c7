//! `build`, on a crate outside the workspace.

use std::fs;
use std::path::Path;

use wavesmith::CodeObject;

use crate::{assert_failure, success, wavesmith};

const SOURCE: &str = "#![forbid(unsafe_code)]
#![deny(warnings)]
use gpu::prelude::*;

#[kernel]
pub fn fill<T: DeviceCopy>(value: T, out: &mut [T]) {
    out[global_id().x] = value;
}
gpu::export!(fill<u8>, fill<Complex64>);

mod private {
    #[gpu::kernel]
    fn idle() {}
}

#[cfg(feature = \"clash\")]
#[kernel]
fn idle() {}
";

#[test]
fn builds_every_kernel_of_a_crate() {
    // It stays between runs, so that its dependencies are built once.
    let (root, here) =
        (Path::new(env!("CARGO_TARGET_TMPDIR")).join("a crate é"), Path::new(env!("CARGO_MANIFEST_DIR")));
    let manifest = format!(
        "[package]\nname = 'my-kernels'\nedition = '2021'\n[workspace]\n[features]\nclash = []\n\
         [dependencies]\ngpu = {{ package = 'wavesmith', path = {:?} }}\n[profile.dev]\ndebug = false\n",
        here.parent().unwrap()
    );
    let out = root.join("out");
    let _ = fs::remove_dir_all(&out);
    fs::create_dir_all(root.join("src")).unwrap();
    fs::write(root.join("Cargo.toml"), manifest).unwrap();
    fs::write(root.join("src/lib.rs"), SOURCE).unwrap();
    fs::copy(here.join("../../Cargo.lock"), root.join("Cargo.lock")).unwrap();

    let build = |words: &[&str]| wavesmith(&root, &[&["build", "--out", "out"], words].concat());
    assert_failure(build(&["--target", "gfx1"]), 2, "unknown target");
    assert_failure(build(&["--features", "clash"]), 1, "two kernels are called `idle`");
    assert!(!out.exists());

    let printed = success(build(&["--target", "gfx90a,gfx1100", "--emit", "hsaco,asm,ir,header"]));
    assert_eq!(printed.lines().count(), 8, "{printed}");
    let read = || CodeObject::from_bytes(fs::read(out.join("my_kernels.gfx1100.hsaco")).unwrap()).unwrap();
    let checked = read();
    assert_eq!(
        Vec::from_iter(checked.kernels().iter().map(|kernel| &kernel.name)),
        ["fill_Complex_f64", "fill_u8", "idle"]
    );
    assert_eq!(fs::read_to_string(out.join("my_kernels.gfx1100.s")).unwrap(), checked.assembly());

    success(build(&["--target", "gfx1100", "--no-bounds-checks"]));
    assert!(read().resources().code_bytes < checked.resources().code_bytes);
}
