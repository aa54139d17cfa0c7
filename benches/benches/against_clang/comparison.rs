//! A kernel against its peer.

use std::cell::LazyCell;

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Size, Workload};

use crate::builds::{Build, Compilers};
use crate::cache::Cache;
use crate::compile_time::CompileTime;
use crate::run::Run;

/// How kernels are compared.
pub struct Method<'a> {
    pub compilers: &'a Compilers,
    pub cache: &'a Cache,
    /// Whether times are those of the small inputs.
    pub is_small: bool,
    /// Whether the builds that may fuse are compared too.
    pub fuses: bool,
}

/// Why a kernel has no figures on a target.
pub enum Gap {
    /// Wavesmith does not compile it.
    Refused(String),
    /// A build gave a wrong result, or could not be made or run.
    Failed(String),
}

impl Method<'_> {
    /// Compares a kernel on each target. Its inputs are made once, and only if the cache lacks a figure.
    pub fn compare(&self, workload: &Workload, targets: &[Target]) -> Vec<Result<Comparison, Gap>> {
        let small = LazyCell::new(|| workload.at(Size::Simulator));
        let large = LazyCell::new(|| (!self.is_small).then(|| workload.at(Size::Estimate)));
        let measure = |target: Target, build, rounding| -> Result<Run, Failure> {
            let code = self.compilers.compile(workload, target, build, rounding)?;
            // Where nothing can be fused, the exact build's figures serve.
            let is_exact = rounding == Rounding::Exact
                || code.bytes() == self.compilers.compile(workload, target, build, Rounding::Exact)?.bytes();
            let rounding = if is_exact { Rounding::Exact } else { Rounding::Fused };
            let key = (code.bytes(), target.to_string(), code.resources().occupancy, is_exact, self.is_small);
            self.cache.run(workload, key, || Run::of(&code, target, &small, large.as_ref(), rounding))
        };
        let compare_on = |&target: &Target| {
            let run = |build, rounding| {
                measure(target, build, rounding).map_err(|why| match why.downcast_ref::<wavesmith::Error>() {
                    Some(error) if error.kind() == ErrorKind::Compile => Gap::Refused(why.to_string()),
                    _ => Gap::Failed(format!("{build:?}, {rounding:?}: {why}")),
                })
            };
            let fused_time = || {
                Ok(run(Build::Checked, Rounding::Fused)?.microseconds()
                    / run(Build::Clang, Rounding::Fused)?.microseconds())
            };
            Ok(Comparison {
                checked: run(Build::Checked, Rounding::Exact)?,
                unchecked: run(Build::Unchecked, Rounding::Exact)?,
                clang: run(Build::Clang, Rounding::Exact)?,
                fused_time: self.fuses.then(fused_time).transpose()?,
                compile_time: None,
            })
        };
        targets.iter().map(compare_on).collect()
    }
}

/// The figures of one kernel on one target. Ratios to clang are those of the build with bounds checks.
pub struct Comparison {
    pub checked: Run,
    pub unchecked: Run,
    pub clang: Run,
    /// As [`time`](Self::time), when both compilers may fuse.
    pub fused_time: Option<f64>,
    pub compile_time: Option<CompileTime>,
}

/// One number of a comparison.
pub type Figure = fn(&Comparison) -> f64;

impl Comparison {
    pub fn time(&self) -> f64 {
        self.checked.microseconds() / self.clang.microseconds()
    }

    pub fn instructions(&self) -> f64 {
        self.checked.instructions as f64 / self.clang.instructions as f64
    }

    pub fn cost_of_checks(&self) -> f64 {
        self.checked.microseconds() / self.unchecked.microseconds()
    }

    pub fn times_sooner(&self) -> Option<f64> {
        self.compile_time.map(|time| time.clang_ms / time.our_ms)
    }

    /// clang's build decides, so that our code cannot move a kernel in or out.
    pub fn is_compute_bound(&self) -> bool {
        self.clang.is_compute_bound
    }

    /// Whether fewer waves fit than of clang's build, with no gain in time.
    pub fn wastes_occupancy(&self) -> bool {
        self.checked.occupancy < self.clang.occupancy && self.time() >= 1.0
    }
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// The geometric mean of a figure, if there are any kernels.
pub fn mean(kernels: &[&Comparison], figure: Figure) -> Option<f64> {
    (!kernels.is_empty()).then(|| geometric_mean(kernels.iter().copied().map(figure)))
}
