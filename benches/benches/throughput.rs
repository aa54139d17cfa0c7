//! Work-items per second on the open device. On the simulator that is the simulator's speed, and says nothing about
//! a GPU's; each benchmark's name says which it ran on.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Size, Suite};

fn main() -> Result<(), Failure> {
    let device = Device::open()?;
    let target = device.target();
    let (place, size) = if device.is_simulator() { ("simulator", Size::Simulator) } else { ("GPU", Size::Gpu) };
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for workload in Suite::ALL.iter().flat_map(|suite| suite.workloads(size, |_| true)) {
        let mut builds = Vec::new();
        for (name, bounds_checks) in [("checked", true), ("unchecked", false)] {
            let options = Options::default().bounds_checks(bounds_checks);
            builds.push((name, workload.kernel.compile_with(target, &options)?.bytes().to_vec()));
        }
        let mut group = criterion.benchmark_group(format!("{place} {target}/{}", workload.name));
        group.throughput(Throughput::Elements(workload.work_items())).sampling_mode(SamplingMode::Flat);
        for (name, code_object) in builds {
            workload.check(&device, &code_object, Rounding::Exact)?;
            let mut prepared = workload.prepare(&device, &code_object)?;
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|launches| {
                    (0..launches).map(|_| prepared.time().expect("it ran when it was checked")).sum()
                })
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
