//! The inputs of each twin, from a fixed seed, with the outputs that rustc's own code gives for them.

mod applied;
mod cooperative;
mod independent;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::Workload;

/// How much work a launch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few groups, the last partly filled where the kernel allows it.
    Test,
    /// Enough for steady figures from the simulator.
    Simulator,
    /// Enough to fill a GPU.
    Gpu,
}

impl Size {
    fn pick(self, [test, simulator, gpu]: [usize; 3]) -> usize {
        match self {
            Size::Test => test,
            Size::Simulator => simulator,
            Size::Gpu => gpu,
        }
    }
}

type Builder = fn(Size, &mut Rng) -> Workload;

macro_rules! builders {
    ($($module:ident: $($name:ident)*;)*) => { &[$($((stringify!($name), $module::$name)),*),*] };
}

/// A set of pairs that has geometric means of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// Numerical building blocks, whose twins are in `wavesmith_kernels::twins`.
    Core,
    /// Steps of applications: images, learning, searching and sorting.
    Applied,
}

impl Suite {
    pub const ALL: [Suite; 2] = [Suite::Core, Suite::Applied];

    pub fn name(self) -> &'static str {
        match self {
            Suite::Core => "core",
            Suite::Applied => "applied",
        }
    }

    /// The workloads whose names `wanted` accepts.
    pub fn workloads(self, size: Size, wanted: impl Fn(&str) -> bool) -> Vec<Workload> {
        let builders: &[(&str, Builder)] = match self {
            Suite::Core => builders! {
                independent: saxpy zaxpy mandelbrot jacobi spmv modpow nbody philox;
                cooperative: reduce scan histogram transpose sgemm zgemm fft;
            },
            Suite::Applied => builders! {
                applied: stencil kmeans search grey crc32 particles compact max_pool convolve gemv_q8 layer_norm bitonic;
            },
        };
        let build = |(_, build): &(&str, Builder)| {
            let mut workload = build(size, &mut Rng::with_seed(1));
            workload.suite = self;
            workload
        };
        builders.iter().filter(|(name, _)| wanted(name)).map(build).collect()
    }
}

fn random<T>(len: usize, value: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(value).take(len).collect()
}

fn real(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

fn complex(rng: &mut Rng) -> Complex64 {
    Complex64::new(real(rng), real(rng))
}

/// What `before` becomes under `run`.
fn after<T: Clone>(before: &[T], run: impl FnOnce(&mut [T])) -> Vec<T> {
    let mut values = before.to_vec();
    run(&mut values);
    values
}
