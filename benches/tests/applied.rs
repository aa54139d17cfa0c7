//! The applied suite's twins and peers give the results that rustc's code gives.

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Size, Suite};
use wavesmith_testkit::Llvm;

#[test]
fn the_twins() -> Result<(), Failure> {
    let workloads = Suite::Applied.workloads(Size::Test, |_| true);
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

#[test]
fn the_peers() -> Result<(), Failure> {
    let Some(llvm) = Llvm::find("applied::the_peers") else { return Ok(()) };
    let device = Device::simulator("gfx942".parse()?);
    for workload in Suite::Applied.workloads(Size::Test, |_| true) {
        let code_object = workload.peer(device.target(), Rounding::Exact).compile(llvm)?;
        workload.check(&device, &code_object, Rounding::Exact)?;
    }
    Ok(())
}
