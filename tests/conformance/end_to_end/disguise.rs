//! A GPU that `HSA_OVERRIDE_GFX_VERSION` passes off as one with more registers, over a HIP library that does nothing.

#![cfg(target_os = "linux")]

use std::process::Command;

use wavesmith::prelude::*;
use wavesmith::{Arguments, ErrorKind};
use wavesmith_harness::{Outcome, assert_error, target};
use wavesmith_testkit::build_idle_hip;

const IN_CHILD: &str = "WAVESMITH_OVER_IDLE_HIP";
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// It holds all `N` values at once. Generic, which keeps it from the judges.
#[kernel]
fn swap_rows<const N: usize>(rows: &mut [[u32; N]]) {
    let row = rows[global_id().x];
    barrier();
    rows[global_id().x ^ 1] = row;
}

#[test]
fn kernels_keep_within_the_smaller_register_file() -> Outcome {
    if std::env::var_os(IN_CHILD).is_some() {
        return launch_large_groups();
    }
    let directory = tempfile::tempdir()?;
    let libraries = directory.path().join("lib");
    std::fs::create_dir(&libraries)?;
    build_idle_hip(&libraries, "gfx1100")?;
    for version in ["", "11.0.0"] {
        let mut child = Command::new(std::env::current_exe()?);
        child.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
        let output = child.env(IN_CHILD, "1").env(OVERRIDE, version).env("ROCM_PATH", directory.path()).output()?;
        let stderr = String::from_utf8(output.stderr)?;
        assert!(output.status.success(), "{stderr}");
        assert_eq!(stderr.contains("HSA_OVERRIDE_GFX_VERSION is set"), !version.is_empty(), "{stderr}");
    }
    Ok(())
}

fn launch_large_groups() -> Outcome {
    let device = Device::gpu(0)?;
    assert!(device.to_string().contains("an idle HIP") && device.target() == target("gfx1100"), "{device}");
    let code = swap_rows::kernel::<160>().compile(device.target())?;
    let on_a_small_chip = swap_rows::kernel::<160>().compile(target("gfx1102"))?.resources().max_group_size;
    assert!(code.resources().max_group_size == 1024 && on_a_small_chip < 1024);

    let function = device.load(code.bytes())?.function(&code.resources().name)?;
    let mut rows = device.zeros(1024)?;
    for size in [on_a_small_chip as usize, 1024] {
        let compiled = swap_rows::launch::<160>(&device, Grid::new(1, size), &mut rows);
        // SAFETY: that is the kernel's parameter.
        let loaded = unsafe { function.launch(&device, Grid::new(1, size), Arguments::new().slice_mut(&mut rows)) };
        for outcome in [compiled, loaded] {
            if size == 1024 && !std::env::var(OVERRIDE)?.is_empty() {
                assert_error(outcome, ErrorKind::Grid, &[&format!("at most {on_a_small_chip}")]);
            } else {
                outcome?;
            }
        }
    }
    Ok(())
}
