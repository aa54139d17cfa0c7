//! `inspect` and `run`.

use std::fs;
use std::process::Output;

use tempfile::TempDir;
use wavesmith::prelude::*;
use wavesmith_testkit::Llvm;

use crate::{assert_failure, success, wavesmith};

#[kernel(group_size = 64)]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = a.mul_add(x[i], y[i]);
    }
}

const Y: &str = "größe y.bin";

fn floats(values: [f32; 2]) -> Vec<u8> {
    values.map(f32::to_le_bytes).concat()
}

fn directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    saxpy::kernel().compile("gfx942".parse().unwrap()).unwrap().write(directory.path().join("k.hsaco")).unwrap();
    fs::write(directory.path().join("x"), floats([1.0, 2.0])).unwrap();
    fs::write(directory.path().join(Y), floats([10.0, 20.0])).unwrap();
    directory
}

fn run(directory: &TempDir, group_size: &str, words: &[&str]) -> Output {
    let start = ["run", "k.hsaco", "saxpy", "--groups", "1", "--group-size", group_size];
    wavesmith(directory.path(), &[&start, words].concat())
}

fn y(directory: &TempDir) -> Vec<u8> {
    fs::read(directory.path().join(Y)).unwrap()
}

#[test]
fn run_writes_buffers_back_and_profiles() {
    let (directory, buffer) = (directory(), format!("buf:{Y}"));
    let printed =
        success(run(&directory, "64", &["--profile", "--json", "f32:2", "buf:x", "u64:2", &buffer, "u64:0x2"]));
    let profile: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert!(profile["instructions"].as_u64() > Some(5) && profile["cycles"].as_u64() > Some(5), "{profile}");
    assert_eq!(y(&directory), floats([12.0, 24.0]));

    success(run(&directory, "64,1", &["bytes:0000803f", &buffer, "u64:2", &format!("buf:./{Y}"), "u64:2"]));
    assert_eq!(y(&directory), floats([24.0, 48.0]));
}

#[test]
fn a_race_stops_a_run_unless_the_sanitizer_is_off() {
    let directory = directory();
    let buffer = format!("buf:{Y}");
    // Both groups along y update the same elements.
    let start = ["run", "k.hsaco", "saxpy", "--groups", "1,2", "--group-size", "64"];
    let words = [&start[..], &["f32:2", "buf:x", "u64:2", &buffer, "u64:2", "--profile"]].concat();
    assert_failure(wavesmith(directory.path(), &words), 1, "race");
    success(wavesmith(directory.path(), &[&words[..], &["--no-sanitize"]].concat()));
}

#[test]
fn a_profile_is_printed_and_written_as_a_page() {
    let directory = directory();
    let buffer = format!("buf:{Y}");
    let printed =
        success(run(&directory, "64", &["--profile", "--html", "p.html", "f32:2", "buf:x", "u64:2", &buffer, "u64:2"]));
    for phrase in ["1 launch in ", "MI300X", "limit", "stalls", "wave instructions executed"] {
        assert!(printed.contains(phrase), "`{phrase}` is not in: {printed}");
    }
    assert!(fs::read_to_string(directory.path().join("p.html")).unwrap().contains("global_store_dword"));
    assert_eq!(y(&directory), floats([12.0, 24.0]));
}

#[test]
fn an_estimate_takes_any_grid_and_writes_nothing_back() {
    let directory = directory();
    let buffer = format!("buf:{Y}");
    let estimate = |groups: &str, arguments: [&str; 4]| -> serde_json::Value {
        let start = ["run", "k.hsaco", "saxpy", "--groups", groups, "--group-size", "64", "f32:2"];
        let options = ["--profile", "--json", "--estimate-only", "--gpu", "mi300x"];
        serde_json::from_str(&success(wavesmith(directory.path(), &[&start[..], &arguments, &options].concat())))
            .unwrap()
    };
    let small = estimate("1", ["buf:x", "u64:2", &buffer, "u64:2"]);
    assert_eq!(y(&directory), floats([10.0, 20.0]));
    assert!(small["limit"] == "launch" && small["gpu"] == "mi300x", "{small}");

    let large = estimate("0x40_0000", ["zeros:0x4000_0000", "u64:0x1000_0000", "zeros:0x4000_0000", "u64:0x1000_0000"]);
    // Three GiB cannot pass through the 5.3 TB/s of that GPU's DRAM any sooner.
    assert!(large["seconds"].as_f64() > Some(3.0 * 2f64.powi(30) / 5.3e12), "{large}");
    assert!(large["seconds"].as_f64() < Some(0.01), "{large}");
}

#[test]
fn zeros_stand_for_a_buffer() {
    let directory = directory();
    fs::write(directory.path().join(Y), floats([-0.0, 20.0])).unwrap();
    success(run(&directory, "64", &["f32:2", "zeros:8", "u64:2", &format!("buf:{Y}"), "u64:2"]));
    assert_eq!(y(&directory), floats([0.0, 20.0]));
    assert_failure(run(&directory, "64", &["f32:2", "zeros:4", "u64:2", "zeros:8", "u64:2"]), 1, "global_load");
    assert_failure(run(&directory, "64", &["f32:2", "zeros:8", "zeros:8", "zeros:8", "u64:2"]), 1, "`x_len` is a u64");
    assert_failure(run(&directory, "64", &["f32:2", "zeros:0xffff_ffff_ffff_ffff"]), 1, "cannot make zeros:");
    assert_failure(run(&directory, "64", &["zeros:-1"]), 2, "does not fit");
}

#[test]
fn a_profile_that_fails_changes_nothing() {
    let directory = directory();
    let buffer = format!("buf:{Y}");
    for (options, status, phrase) in [
        (&["--profile", "--gpu", "mi100"][..], 1, "mi100 is a gfx908; build for that target, or pass `--gpu mi300x`"),
        (&["--profile", "--gpu", "h100"], 2, "rx7900xtx"),
        (&["--gpu", "mi300x"], 2, "--profile"),
        (&["--estimate-only"], 2, "--profile"),
        (&["--html", "p.html"], 2, "--profile"),
        (&["--profile", "--html", "absent/p.html"], 1, "cannot write absent/p.html"),
        (&["--profile", "--html", "./x"], 1, "which the run reads"),
        (&["--profile", "--html", "k.hsaco"], 1, "which the run reads"),
    ] {
        let words = [options, &["f32:2", "buf:x", "u64:2", &buffer, "u64:2"]].concat();
        assert_failure(run(&directory, "64", &words), status, phrase);
    }
    let panicking = ["--profile", "--html", "p.html", "f32:2", "buf:x", "u64:1", &buffer, "u64:2"];
    assert_failure(run(&directory, "64", &panicking), 1, "index out of bounds");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
    assert_eq!(y(&directory), floats([10.0, 20.0]));
}

#[test]
fn numbers_and_lists_are_read_as_people_write_them() {
    let (directory, buffer) = (directory(), format!("buf:{Y}"));
    let arguments = ["f32:1_000.5", "buf:x", "i64:0b1_0", &buffer, "u64:0X0_2", "--dynamic-shared", "1_024"];
    success(run(&directory, "6_4, 1 ,1", &arguments));
    success(run(&directory, "64,", &[&["1,", "1"], &arguments[..]].concat()));
    assert_eq!(y(&directory), floats([2011.0, 4022.0]));
}

#[test]
fn a_run_over_no_groups_does_nothing() {
    let (directory, buffer) = (directory(), format!("buf:{Y}"));
    let start = ["run", "k.hsaco", "saxpy", "--groups", "0", "--group-size", "64", "--profile", "--json"];
    let words = [&start[..], &["f32:2", "buf:x", "u64:2", &buffer, "u64:2"]].concat();
    assert!(success(wavesmith(directory.path(), &words)).contains("\"instructions\":0"));
    assert_eq!(y(&directory), floats([10.0, 20.0]));
}

#[test]
#[cfg(unix)]
fn a_write_that_is_cut_short_leaves_no_file_behind() {
    let directory = directory();
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -f 0 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_cargo-wavesmith")]);
    limited.args(["run", "k.hsaco", "saxpy", "--groups", "1", "--group-size", "64", "--profile"]);
    limited.args(["f32:2", "buf:x", "u64:2", &format!("buf:{Y}"), "u64:2"]);
    assert_failure(limited.current_dir(&directory).output().unwrap(), 1, "cannot write");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
    assert_eq!(y(&directory), floats([10.0, 20.0]));
}

#[test]
fn what_a_kernel_prints_stays_out_of_the_json() {
    #[kernel]
    fn greet() {
        println!("hello from {}", global_id().x);
    }
    let directory = directory();
    greet::kernel().compile("gfx1100".parse().unwrap()).unwrap().write(directory.path().join("k.hsaco")).unwrap();
    let words = ["run", "k.hsaco", "greet", "--groups", "1", "--group-size", "1", "--json"];
    assert_eq!(success(wavesmith(directory.path(), &words[..7])), "hello from 0\n");
    let output = wavesmith(directory.path(), &words);
    assert_eq!(output.stderr, b"hello from 0\n");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&success(output)).unwrap()["kernel"], "greet");
}

#[test]
fn a_run_that_fails_changes_nothing() {
    let (directory, buffer) = (directory(), format!("buf:{Y}"));
    for (words, status, phrase) in [
        (&["f32:2", "buf:x", "u64:1", &buffer, "u64:2"][..], 1, "index out of bounds"),
        (&["f32:2", "buf:x", "u64:9", &buffer, "u64:9"], 1, "global_load"),
        (&["f32:2", "buf:x", "u64:2", &buffer], 1, "5 arguments, not 4"),
        (&["f64:2", "buf:x", "u64:2", &buffer, "u64:2"], 1, "takes 4 bytes, not 8"),
        (&["f32:2", "buf:absent", "u64:2", &buffer, "u64:2"], 1, "cannot read absent"),
        (&["u32:2", "buf:x", "u64:2", &buffer, "u64:2"], 1, "`a` is an f32, which `u32:2` is not; write f32:X"),
        (&["f32:2", "buf:x", "f64:2", &buffer, "u64:2"], 1, "`x_len` is a u64"),
        (&["f32:2", "buf:x", "i64:-1", &buffer, "u64:2"], 1, "`x_len` is a u64"),
        (&["f32:2", "buf:x", &buffer, "u64:2", "u64:2"], 1, "`x_len` is a u64"),
        (&["f32:2", "u64:2", "buf:x", &buffer, "u64:2"], 1, "`x` is a pointer"),
        (&["f32:1e39"], 2, "does not fit in f32"),
        (&["u32:-1"], 2, "u32:-1"),
        (&["2.0"], 2, "expected u32:N"),
    ] {
        assert_failure(run(&directory, "64", words), status, phrase);
    }
    assert_failure(run(&directory, "32", &[]), 1, "fixed at [64, 1, 1]");
    let mut permissions = fs::metadata(directory.path().join(Y)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(directory.path().join(Y), permissions).unwrap();
    assert_failure(run(&directory, "64", &["f32:2", "buf:x", "u64:2", &buffer, "u64:2"]), 1, "read-only");
    assert_eq!(y(&directory), floats([10.0, 20.0]));
}

#[test]
fn inspect_describes_a_file_or_says_what_it_is() {
    let directory = directory();
    let printed = success(wavesmith(directory.path(), &["inspect", "k.hsaco", "--code"]));
    for phrase in ["gfx942", "saxpy", "64 x 1 x 1", "VGPRs", "waves of 64", "24     8  pointer  y", "s_endpgm"] {
        assert!(printed.contains(phrase), "`{phrase}` is not in: {printed}");
    }
    let whole = fs::read(directory.path().join("k.hsaco")).unwrap();
    let bundle = b"__CLANG_OFFLOAD_BUNDLE__\0\0\0\0\0\0\0\0";
    for (bytes, phrase) in [(&whole[..300], "truncated"), (b"text", "not a code object"), (bundle, "bundle")] {
        fs::write(directory.path().join("bad"), bytes).unwrap();
        assert_failure(wavesmith(directory.path(), &["inspect", "bad"]), 1, phrase);
    }
}

#[test]
fn clangs_files_work_too() {
    let Some(llvm) = Llvm::find("clangs_files_work_too") else { return };
    let source = r#"extern "C" __attribute__((global)) void saxpy(float *y, float a) { y[1] *= a; }"#;
    let directory = directory();
    fs::write(directory.path().join("k.hsaco"), llvm.compile_hip("gfx1100", &[], source).unwrap()).unwrap();
    assert!(success(wavesmith(directory.path(), &["inspect", "k.hsaco"])).contains("waves of 32"));
    success(run(&directory, "1", &[&format!("buf:{Y}"), "f32:-0.5"]));
    assert_eq!(y(&directory), floats([10.0, -10.0]));
}
