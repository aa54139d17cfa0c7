//! One twin and its peer, compiled and run for one target.

use std::time::{Duration, Instant};

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_testkit::Llvm;

use crate::{Failure, Peer, Rounding, Workload};

/// What is shared by the comparisons for one target.
pub struct Settings {
    llvm: Llvm,
    pub target: Target,
    /// Each compile time is the shortest of this many.
    repeats: usize,
    /// How long clang takes over an empty file.
    pub clang_startup: Duration,
}

/// The figures of one build.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    pub compile_time: Duration,
    pub instructions: u64,
    pub cycles: u64,
    pub vgprs: u32,
}

pub struct Comparison {
    pub name: String,
    /// Its compile time is without the start-up.
    pub clang: Measurement,
    pub unchecked: Measurement,
    pub checked: Measurement,
}

impl Settings {
    pub fn new(llvm: Llvm, target: Target, repeats: usize) -> Result<Settings, Failure> {
        let (_, clang_startup) = fastest(repeats, || Peer::empty(target).compile(llvm))?;
        Ok(Settings { llvm, target, repeats, clang_startup })
    }

    /// Measures the three builds. Fails if one of them gives a wrong result.
    pub fn compare(&self, workload: &Workload) -> Result<Comparison, Failure> {
        let ours = |bounds_checks| {
            let options = Options::default().bounds_checks(bounds_checks);
            self.measure(workload, || Ok(workload.kernel.compile_with(self.target, &options)?.bytes().to_vec()))
                .map_err(|failure| format!("with bounds checks {bounds_checks}: {failure}"))
        };
        let mut clang = self
            .measure(workload, || workload.peer(self.target, Rounding::Exact).compile(self.llvm))
            .map_err(|failure| format!("clang's build: {failure}"))?;
        clang.compile_time = clang.compile_time.saturating_sub(self.clang_startup);
        Ok(Comparison { name: workload.name.clone(), clang, unchecked: ours(false)?, checked: ours(true)? })
    }

    fn measure(
        &self,
        workload: &Workload,
        compile: impl Fn() -> Result<Vec<u8>, Failure>,
    ) -> Result<Measurement, Failure> {
        let (code_object, compile_time) = fastest(self.repeats, compile)?;
        let device = Device::simulator(self.target);
        workload.check(&device, &code_object, Rounding::Exact)?;
        let profile = device.last_profile().ok_or("the simulator gave no profile")?;
        let vgprs = CodeObject::from_bytes(code_object)?.resources().vgprs;
        Ok(Measurement { compile_time, instructions: profile.instructions, cycles: profile.cycles, vgprs })
    }
}

/// The result of the fastest of `repeats` runs, with its time.
fn fastest<T>(repeats: usize, run: impl Fn() -> Result<T, Failure>) -> Result<(T, Duration), Failure> {
    let timed = |_| {
        let start = Instant::now();
        run().map(|result| (result, start.elapsed()))
    };
    let runs = (0..repeats).map(timed).collect::<Result<Vec<_>, _>>()?;
    Ok(runs.into_iter().min_by_key(|(_, time)| *time).ok_or("there must be at least one repeat")?)
}
