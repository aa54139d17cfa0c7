//! The corpus gives the results that rustc's code gives.
//!
//! For the peers this is also a test of the simulator: clang's code must pass all of its checks. Our builds of the core
//! suite are among the conformance tests, which also run on a GPU.

use std::collections::BTreeSet;
use std::fs;

use wavesmith::prelude::*;
use wavesmith::{Arguments, Options};
use wavesmith_benches::{Failure, Rounding, Size, Suite, Workload};
use wavesmith_testkit::Llvm;

#[test]
fn every_peer_has_a_workload() -> Result<(), Failure> {
    for suite in Suite::ALL {
        let mut files = BTreeSet::new();
        for entry in fs::read_dir(suite.directory())? {
            files.insert(entry?.path());
        }
        files.retain(|file| file.extension().is_some_and(|extension| extension == "hip"));
        assert_eq!(files, suite.workloads(Size::Test, |_| true).iter().map(Workload::peer_file).collect());
    }
    Ok(())
}

#[test]
fn our_builds_of_the_applied_suite() -> Result<(), Failure> {
    check_our_builds(Suite::Applied)
}

#[test]
fn our_builds_of_the_inference_suite() -> Result<(), Failure> {
    check_our_builds(Suite::Inference)
}

#[test]
fn our_builds_of_the_unseen_suite() -> Result<(), Failure> {
    check_our_builds(Suite::Unseen)
}

fn check_our_builds(suite: Suite) -> Result<(), Failure> {
    let workloads = suite.workloads(Size::Test, |_| true);
    for (target, bounds_checks, rounding) in [
        ("gfx942", true, Rounding::Exact),
        ("gfx1201", true, Rounding::Exact),
        ("gfx900", false, Rounding::Exact),
        ("gfx1100", false, Rounding::Fused),
    ] {
        let device = Device::simulator(target.parse()?);
        let options = Options::default().bounds_checks(bounds_checks).contract(rounding == Rounding::Fused);
        for workload in &workloads {
            workload.check(&device, workload.kernel.compile_with(device.target(), &options)?.bytes(), rounding)?;
        }
    }
    Ok(())
}

/// One code object with the peers of all `workloads`, which spares most of clang's starts.
fn compile_peers(llvm: Llvm, workloads: &[Workload], target: Target) -> Result<Vec<u8>, Failure> {
    let include = |workload: &Workload| {
        let header =
            format!("namespace of_{} {{\n#include \"{}\"\n}}\n", workload.name, workload.peer_file().display());
        header + "#undef GROUP_X\n#undef GROUP_Y\n#undef GROUP_Z\n"
    };
    let flags: &[&str] = if target.wave_size() == 64 { &["-mwavefrontsize64"] } else { &[] };
    Ok(llvm.compile_hip(target.processor(), flags, &String::from_iter(workloads.iter().map(include)))?)
}

fn check_core_peers(targets: &[&str], wanted: impl Fn(&str) -> bool) -> Result<(), Failure> {
    let Some(llvm) = Llvm::find("the core suite's peers") else { return Ok(()) };
    let workloads = Suite::Core.workloads(Size::Test, wanted);
    for target in targets {
        let device = Device::simulator(target.parse()?);
        let code_object = compile_peers(llvm, &workloads, device.target())?;
        for workload in &workloads {
            workload.check(&device, &code_object, Rounding::Exact)?;
        }
        check_other_arms_of_zaxpy(&device, &code_object)?;
    }
    Ok(())
}

/// The workload takes only the conjugate. The negation is -1 here, since for an `op` above 1 clang 22's machine code
/// leaves the real part as it was.
fn check_other_arms_of_zaxpy(device: &Device, code_object: &[u8]) -> Result<(), Failure> {
    let zaxpy = device.load(code_object)?.function("zaxpy")?;
    let [a, x, y] = [Complex64::new(0.3, -1.7), Complex64::new(2.1, 0.9), Complex64::new(-0.4, 5.3)];
    for (op, expected) in [(0i64, y + a * x), (-1, y + a * -x)] {
        let input = device.upload(&[x; 300])?;
        let mut output = device.upload(&[y; 300])?;
        let mut arguments = Arguments::new();
        arguments.value(a).slice(&input).slice_mut(&mut output).value(op);
        // SAFETY: these are the kernel's parameters.
        unsafe { zaxpy.launch(device, Grid::cover(300, 256), &arguments) }?;
        assert_eq!(output.to_vec()?, [expected; 300], "with op {op} on {device}");
    }
    Ok(())
}

#[test]
fn core_peers_on_gfx9() -> Result<(), Failure> {
    check_core_peers(&["gfx900", "gfx90a", "gfx942"], |_| true)
}

#[test]
fn six_core_peers_on_the_other_gfx9_chips() -> Result<(), Failure> {
    let names = ["saxpy", "zaxpy", "mandelbrot", "jacobi", "spmv", "modpow"];
    check_core_peers(&["gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90c", "gfx950"], |name| {
        names.contains(&name)
    })
}

#[test]
fn core_peers_on_rdna_in_wave32() -> Result<(), Failure> {
    check_core_peers(&["gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"], |_| true)
}

#[test]
fn core_peers_on_rdna_in_wave64() -> Result<(), Failure> {
    check_core_peers(&["gfx1030:wave64", "gfx1100:wave64", "gfx1151:wave64", "gfx1201:wave64"], |_| true)
}

#[test]
fn peers_of_the_other_suites() -> Result<(), Failure> {
    let Some(llvm) = Llvm::find("peers_of_the_other_suites") else { return Ok(()) };
    let device = Device::simulator("gfx942".parse()?);
    for suite in Suite::ALL.iter().filter(|&&suite| suite != Suite::Core) {
        for workload in suite.workloads(Size::Test, |_| true) {
            let code_object = workload.peer(device.target(), Rounding::Exact).compile(llvm)?;
            workload.check(&device, &code_object, Rounding::Exact)?;
        }
    }
    Ok(())
}
