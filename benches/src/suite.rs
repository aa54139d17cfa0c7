//! The suites of the corpus, and the sizes at which their kernels run.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use wavesmith::Kernel;

use crate::{Suite, Workload};

/// How much work a launch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few groups, the last partly filled where the kernel allows it.
    Test,
    /// Enough for steady figures from the simulator.
    Simulator,
    /// Enough to fill a GPU.
    Gpu,
    /// Enough to fill the largest GPU that the simulator models. The expected outputs are missing, since they would
    /// take minutes and an estimate has no results to check.
    Estimate,
}

impl Size {
    pub(crate) fn pick(self, [test, simulator, gpu]: [usize; 3]) -> usize {
        match self {
            Size::Test => test,
            Size::Simulator => simulator,
            Size::Gpu | Size::Estimate => gpu,
        }
    }

    /// The expected outputs, or nothing if nobody will check them.
    pub(crate) fn expected<T>(self, compute: impl FnOnce() -> Vec<T>) -> Vec<T> {
        if self == Size::Estimate { Vec::new() } else { compute() }
    }

    /// What `before` becomes under `run`, as [`expected`](Self::expected) outputs.
    pub(crate) fn after<T: Clone>(self, before: &[T], run: impl FnOnce(&mut [T])) -> Vec<T> {
        self.expected(|| {
            let mut values = before.to_vec();
            run(&mut values);
            values
        })
    }
}

/// Makes a kernel's workload, with inputs from a generator that has a fixed seed.
pub(crate) type Builder = fn(Size, &mut Rng) -> Workload;

/// Defines [`Suite`] from a list of `Variant in module`.
macro_rules! suites {
    ($($variant:ident in $module:ident),*) => {
        /// A set of kernels that has geometric means of its own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Suite {
            $($variant),*
        }

        impl Suite {
            pub const ALL: &[Suite] = &[$(Suite::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Suite::$variant => stringify!($module)),*
                }
            }

            pub(crate) fn builders(self) -> &'static [(&'static str, $crate::suite::Builder)] {
                match self {
                    $(Suite::$variant => $module::WORKLOADS),*
                }
            }
        }
    };
}
pub(crate) use suites;

impl Suite {
    /// The folder with its kernels and their peers.
    pub fn directory(self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(self.name())
    }

    /// The kernels whose names `wanted` accepts.
    pub fn kernels(self, wanted: impl Fn(&str) -> bool) -> Vec<Kernel> {
        self.workloads(Size::Test, wanted).iter().map(|workload| workload.kernel).collect()
    }

    /// The workloads whose names `wanted` accepts.
    pub fn workloads(self, size: Size, wanted: impl Fn(&str) -> bool) -> Vec<Workload> {
        let build = |(_, build): &(&str, Builder)| {
            let mut workload = build(size, &mut Rng::with_seed(1));
            workload.suite = self;
            workload
        };
        self.builders().iter().filter(|(name, _)| wanted(name)).map(build).collect()
    }
}
