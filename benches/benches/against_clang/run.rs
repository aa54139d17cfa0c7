//! One build of a kernel, checked and measured on the simulator.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wavesmith::prelude::*;
use wavesmith::report::{Limit, Resource};
use wavesmith::{Gpu, SimulatorOptions};
use wavesmith_benches::{Failure, Rounding, Workload};

/// The figures of one build.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub instructions: u64,
    /// The whole GPU's time, or on small inputs that of one compute unit.
    pub time: Duration,
    pub vgprs: u32,
    pub occupancy: u32,
    /// What limits it, in words. Small inputs do not tell.
    pub limit: String,
    /// Whether that limit is the rate of some kind of arithmetic.
    pub is_compute_bound: bool,
}

impl Run {
    /// Checks the results and counts the instructions on `small`. The time is that of `large`, if there is one.
    pub fn of(
        code: &CodeObject,
        target: Target,
        small: &Workload,
        large: Option<&Workload>,
        rounding: Rounding,
    ) -> Result<Run, Failure> {
        // With groups in order, atomics give the same addresses and times in every run.
        let device = Device::simulator_with(target, &SimulatorOptions::default().parallel(false));
        small.check(&device, code.bytes(), rounding)?;
        let profile = device.last_profile().ok_or("the simulator gave no profile")?;
        let mut run = Run {
            instructions: profile.instructions,
            time: Duration::from_secs_f64(profile.cycles as f64 / Gpu::default_for(target).clock()),
            vgprs: code.resources().vgprs,
            occupancy: code.resources().occupancy,
            limit: String::new(),
            is_compute_bound: false,
        };
        if let Some(large) = large {
            let device = Device::simulator_with(target, &SimulatorOptions::default().estimate_only(true));
            let launch = large.estimate(&device, code.bytes())?;
            let (limit, share) = launch.limit.ok_or("the simulator gave no limit")?;
            run.time = launch.time;
            run.limit = format!("{limit} {:.0}%", 100.0 * share);
            run.is_compute_bound = matches!(
                limit,
                Limit::Resource(Resource::VectorUnit | Resource::MatrixUnit | Resource::Issue | Resource::Power)
            );
        }
        Ok(run)
    }

    pub fn microseconds(&self) -> f64 {
        1e6 * self.time.as_secs_f64()
    }
}
