//! `build`, and the other ways from a crate of kernels to a program.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use wavesmith::{CodeObject, Device};
use wavesmith_testkit::skip;

use crate::project::Project;
use crate::{assert_failure, success, wavesmith};

fn build(project: &Project, words: &[&str]) -> Output {
    wavesmith(&project.root, &[&["build", "-p", "my-kernels", "--out", "out"], words].concat())
}

#[test]
fn builds_every_kernel_of_a_crate() {
    let project = Project::open();
    let out = project.root.join("out");
    assert_failure(build(&project, &["--target", "gfx1"]), 2, "unknown target");
    assert_failure(build(&project, &["--features", "clash"]), 1, "two kernels are called `saxpy`");
    assert_failure(wavesmith(&project.root, &["build"]), 1, "--package: my-kernels, program");
    assert_failure(wavesmith(&project.root.join("program"), &["build"]), 1, "`program` has no library");
    assert!(!out.exists());

    let printed = success(build(&project, &["--target", "GFX90A,", "gfx1100", "--emit=hsaco, asm,ir, header"]));
    assert_eq!(printed.lines().count(), 8, "{printed}");
    let read = || CodeObject::from_bytes(fs::read(out.join("my_kernels.gfx1100.hsaco")).unwrap()).unwrap();
    let checked = read();
    assert_eq!(
        Vec::from_iter(checked.kernels().iter().map(|kernel| &kernel.name)),
        ["fill_Complex_f64", "fill_u8", "saxpy"]
    );
    assert_eq!(fs::read_to_string(out.join("my_kernels.gfx1100.s")).unwrap(), checked.assembly());

    let in_member = ["build", "--out", "../../out", "--target", "gfx1100", "--no-bounds-checks"];
    success(wavesmith(&project.root.join("library/src"), &in_member));
    assert!(read().resources().code_bytes < checked.resources().code_bytes);
}

#[test]
fn shows_the_passes_up_to_a_refusal() {
    let project = Project::open();
    let output = build(&project, &["--target", "gfx90a", "--features", "crowd", "--emit", "hsaco,passes"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`crowded` cannot have `occupancy = 99`"), "{output:?}");
    let text = fs::read_to_string(project.root.join("out/my_kernels.gfx90a.passes")).unwrap();
    assert!(text.contains("== waterfall ==\nkernel crowded"), "{text}");
    assert_eq!(fs::read_dir(project.root.join("out")).unwrap().count(), 1);
}

#[test]
fn shows_every_kernel_after_every_pass() {
    let project = Project::open();
    let printed = success(build(&project, &["--target", "gfx90a", "--emit", "passes"]));
    assert!(printed.trim_end().ends_with("my_kernels.gfx90a.passes") && printed.lines().count() == 1, "{printed}");
    let text = fs::read_to_string(project.root.join("out/my_kernels.gfx90a.passes")).unwrap();
    let after = |pass: &str| -> Vec<&str> {
        let dumps = text.split(&format!("== {pass} ==\n")).skip(1).collect::<Vec<_>>();
        dumps.into_iter().map(|rest| rest.split("\n== ").next().unwrap()).collect()
    };
    for (pass, opening, saxpy_has) in [
        ("promote", "kernel", "= fma "),
        ("waterfall", "kernel", "= fma "),
        ("isel", "machine", "= v_fma_f32 %"),
        ("regalloc", "machine", ":v0"),
        ("waits", "code", "s_waitcnt vmcnt"),
        ("encode", "code", "s_endpgm"),
    ] {
        let dumps = after(pass);
        assert_eq!(dumps.len(), 3, "{pass}");
        for (dump, name) in dumps.iter().zip(["fill_Complex_f64", "fill_u8", "saxpy"]) {
            assert!(dump.starts_with(&format!("{opening} {name}")), "{dump}");
        }
        assert!(dumps[2].contains(saxpy_has), "{}", dumps[2]);
    }
}

#[test]
#[cfg(unix)]
fn a_build_that_is_interrupted_leaves_no_file_behind() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::ExitStatusExt;

    // A rustc that, when the command has it link the builder, notes where that is and stops the command.
    const RUSTC: &str = r#"#!/bin/sh
        case "$*" in *--extern=kernels=*) echo "$5" >"$0.builder"; kill -TERM $PPID; exit 1;; esac
        exec rustc "$@""#;
    let project = Project::open();
    let (rustc, note) = (project.root.join("rustc"), project.root.join("rustc.builder"));
    fs::write(&rustc, RUSTC).unwrap();
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-wavesmith"));
    command.args(["build", "-p", "my-kernels", "--out", "out", "--target", "gfx90a"]).current_dir(&project.root);
    let output = command.env("RUSTC", &rustc).env("CARGO_NET_OFFLINE", "true").output().unwrap();
    assert_eq!(output.status.signal(), Some(15), "{}", String::from_utf8_lossy(&output.stderr));
    let builder = fs::read_to_string(note).unwrap();
    let scratch = Path::new(builder.strip_suffix("/builder\n").unwrap());
    assert!(!scratch.exists() && !project.root.join("out").exists());
}

#[test]
fn the_manuals_build_script_gives_the_same_file() {
    let project = Project::open();
    success(build(&project, &["--target", "gfx90a"]));
    let (mut cargo, out) = (Command::new(env!("CARGO")), project.root.join("out"));
    success(cargo.args(["run", "--offline", "-p", "program"]).current_dir(&out).output().unwrap());
    assert!(fs::read(out.join("embedded.hsaco")).unwrap() == fs::read(out.join("my_kernels.gfx90a.hsaco")).unwrap());
}

/// Without a GPU, the C program is only compiled.
#[test]
fn a_built_file_runs_from_c_and_from_the_command() {
    if !Path::new("/usr/include/hip/hip_runtime_api.h").exists() {
        return skip("a_built_file_runs_from_c_and_from_the_command", "libamdhip64-dev is not installed");
    }
    let (project, device) = (Project::open(), Device::open().unwrap());
    let (out, target) = (project.root.join("out"), device.target().to_string());
    success(build(&project, &["--target", &target, "--emit", "hsaco,header"]));
    let [file, header] = ["hsaco", "h"].map(|extension| format!("my_kernels.{target}.{extension}"));

    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-D__HIP_PLATFORM_AMD__", "-include", &header, "-o", "launch"]);
    cc.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/launch.c"), "-lamdhip64"]);
    success(cc.current_dir(&out).output().unwrap());
    if !device.is_simulator() {
        let printed = success(Command::new(out.join("launch")).arg(out.join(&file)).output().unwrap());
        assert!(printed.starts_with("12 24 36\nkernel `saxpy` panicked at "), "{printed}");
    }

    fs::write(out.join("bytes"), [0; 4]).unwrap();
    let mut run = Command::new(env!("CARGO_BIN_EXE_cargo-wavesmith"));
    run.args(["run", &file, "fill_u8", "--groups", "1", "--group-size", "3", "bytes:07", "buf:bytes", "u64:4"]);
    success(run.current_dir(&out).output().unwrap());
    assert_eq!(fs::read(out.join("bytes")).unwrap(), [7, 7, 7, 0]);
}
