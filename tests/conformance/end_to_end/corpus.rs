//! Our builds of the benchmark's kernels give the bits that rustc's give.

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_benches::{Rounding, Size, Suite, Workload};
use wavesmith_harness::{Outcome, on_each_family, on_every_chip, on_one_chip};

fn check(workloads: &[Workload], device: &Device, options: &Options) -> Outcome {
    let check = |workload: &Workload| {
        workload.check(device, workload.kernel.compile_with(device.target(), options)?.bytes(), Rounding::Exact)
    };
    let failures: Vec<String> =
        workloads.iter().filter_map(|workload| Some(check(workload).err()?.to_string())).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n    ").into()) }
}

#[test]
fn with_bounds_checks() {
    let workloads = Suite::Core.workloads(Size::Test, |_| true);
    on_each_family(|device| check(&workloads, device, &Options::default()));
}

#[test]
fn without_bounds_checks() {
    let workloads = Suite::Core.workloads(Size::Test, |_| true);
    on_each_family(|device| check(&workloads, device, &Options::default().bounds_checks(false)));
}

#[test]
fn a_few_on_every_chip() {
    let workloads = Suite::Core.workloads(Size::Test, |name| ["zaxpy", "mandelbrot", "spmv", "reduce"].contains(&name));
    on_every_chip(|device| check(&workloads, device, &Options::default()));
}

/// For self-check. The benchmark's own tests run these on more simulators.
#[test]
fn the_other_suites() {
    let others = Suite::ALL.iter().filter(|suite| !matches!(suite, Suite::Core));
    let workloads = Vec::from_iter(others.flat_map(|suite| suite.workloads(Size::Test, |_| true)));
    on_one_chip(|device| check(&workloads, device, &Options::default()));
}
