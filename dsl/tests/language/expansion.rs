//! What the macros leave in a user's crate: no warning, no `unsafe`, and errors at the user's lines.

#![forbid(unsafe_code)]
#![deny(warnings, missing_debug_implementations, unused_qualifications, unused_results, clippy::pedantic)]

use std::process::Command;

use wavesmith::prelude::*;

use crate::rustc::rustc;

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(u8)]
enum Side {
    Left,
    Right,
}

#[device]
trait Sign {
    fn sign(self) -> i32;
}

#[device]
impl Sign for Side {
    fn sign(self) -> i32 {
        match self {
            Side::Left => -1,
            Side::Right => 1,
        }
    }
}

/// Hides a crate and a name of the prelude.
#[device]
fn half(value: i32) -> i32 {
    #[device]
    fn shared(value: i32) -> i32 {
        value / 2
    }
    shared(value)
}

#[kernel]
fn signed_halves(sides: &[Side], r#in: i32, out: &mut [i32]) {
    for (side, out) in sides.iter().zip(out) {
        *out = side.sign() * half(r#in);
    }
}

#[test]
fn a_crate_may_forbid_unsafe_code_and_deny_warnings() {
    for device in crate::harness::simulators() {
        let (sides, mut out) = (device.upload(&[Side::Left, Side::Right]).unwrap(), device.zeros(2).unwrap());
        signed_halves::launch(&device, Grid::new(1, 1), &sides, 10, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [-5, 5]);
    }
}

#[test]
fn device_code_crosses_crates_and_editions() {
    let directory = tempfile::tempdir().unwrap();
    let (library, program) = (directory.path().join("liblibrary.rlib"), directory.path().join("program"));
    let run = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    for (inner, outer) in [("2021", "2024"), ("2024", "2021")] {
        let _ = run(rustc(inner).args(["tests/crates/library.rs", "--crate-type=lib", "-o"]).arg(&library));
        let dependency = format!("--extern=library={}", library.display());
        let _ = run(rustc(outer).args(["tests/crates/program.rs", &dependency, "-o"]).arg(&program));
        assert_eq!(run(&mut Command::new(&program)), "[5.0, 43.0, 15.0, 6.0]\n");
    }
}

/// What a program in `tests/crates` prints.
fn output_of(file: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("program");
    let built = rustc("2024").arg(format!("tests/crates/{file}")).arg("-o").arg(&program).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap()
}

#[test]
fn a_crates_source_answers_for_its_generic_types() {
    assert_eq!(output_of("searched.rs"), "[8.0, 2.0] true\n");
}

#[test]
fn rustc_answers_where_the_source_may_not_show_everything() {
    assert_eq!(output_of("asked.rs"), "[[9, 3, 2, 4]] [true, true, true]\n");
}

#[test]
fn what_cannot_be_a_constant_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("program");
    let built = rustc("2024").arg("tests/crates/bad_constants.rs").arg("-o").arg(&program).output().unwrap();
    let errors = String::from_utf8_lossy(&built.stderr);
    for phrase in [
        "what is in device memory cannot be a `#[constant]`",
        "View<'_, f32, 2>` cannot be a `#[constant]`",
        "`#[constant]` takes no options",
        "`#[constant]` goes on a parameter of a `#[kernel]`",
    ] {
        assert!(errors.contains(phrase), "{errors}");
    }
}

/// After a change of the messages, `TRYBUILD=overwrite` rewrites the `.stderr` files.
#[test]
fn errors_at_build_time() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
