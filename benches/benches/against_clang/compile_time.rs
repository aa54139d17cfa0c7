//! The processor time that each compiler takes.
//!
//! clang spends several times longer starting than compiling, so its time is a small difference of two noisy ones.
//! Each run therefore goes through all kernels, which spreads one kernel's samples over a long time, and compiles an
//! empty file at several places. A place has as many samples as a kernel, so their minimums are equally biased.

use std::time::Duration;

use wavesmith::prelude::*;
use wavesmith_benches::clock::{children_time, own_time};
use wavesmith_benches::{Failure, Peer, Rounding, Workload};
use wavesmith_testkit::{Llvm, WatchedAllocator};

#[global_allocator]
static ALLOCATOR: WatchedAllocator = WatchedAllocator;

const KERNELS_PER_EMPTY_FILE: usize = 3;
/// clang has just emptied the processor's caches, and its own refilling of them counts as start-up.
const OUR_COMPILES_PER_RUN: usize = 3;

#[derive(Clone, Copy)]
pub struct CompileTime {
    /// With bounds checks, as `compile` gives.
    pub our_ms: f64,
    /// Without the start-up.
    pub clang_ms: f64,
    pub startup_ms: f64,
    /// The most heap that our compile holds at once.
    pub peak_megabytes: f64,
}

/// The times for each workload.
pub fn compile_times(
    llvm: Llvm,
    target: Target,
    workloads: &[&Workload],
    runs: u32,
) -> Result<Vec<CompileTime>, Failure> {
    let mut empty = vec![f64::INFINITY; workloads.len().div_ceil(KERNELS_PER_EMPTY_FILE)];
    let [mut ours, mut clangs] = [(); 2].map(|()| vec![f64::INFINITY; workloads.len()]);
    for run in 1..=runs {
        eprintln!("timing the compilers for {target}: run {run} of {runs}");
        for (index, workload) in workloads.iter().enumerate() {
            if index % KERNELS_PER_EMPTY_FILE == 0 {
                sample(&mut empty[index / KERNELS_PER_EMPTY_FILE], children_time, || {
                    Peer::empty(target).compile(llvm)
                })?;
            }
            sample(&mut clangs[index], children_time, || workload.peer(target, Rounding::Exact).compile(llvm))?;
            for _ in 0..OUR_COMPILES_PER_RUN {
                sample(&mut ours[index], own_time, || workload.kernel.compile(target))?;
            }
        }
    }
    empty.sort_by(f64::total_cmp);
    let startup_ms = empty.get(empty.len() / 2).copied().unwrap_or_default();
    let time = |index: usize| CompileTime {
        our_ms: ours[index],
        clang_ms: (clangs[index] - startup_ms).max(0.0),
        startup_ms,
        peak_megabytes: ALLOCATOR.watch(|| workloads[index].kernel.compile(target)).1.peak as f64 / 1e6,
    };
    Ok((0..workloads.len()).map(time).collect())
}

/// Lowers `least_ms` to the time of `work`, if that is shorter.
fn sample<T, E>(least_ms: &mut f64, clock: fn() -> Duration, work: impl FnOnce() -> Result<T, E>) -> Result<(), E> {
    let start = clock();
    work()?;
    *least_ms = least_ms.min((clock() - start).as_secs_f64() * 1e3);
    Ok(())
}
