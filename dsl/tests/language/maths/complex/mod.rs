//! The complex functions, called from generic code and run on the simulator.

mod accuracy;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod annex_g;
mod exact;
mod values;

use std::sync::LazyLock;

use wavesmith::prelude::*;
use wavesmith_sim::Approximation;

use super::accuracy::Format;
use super::runner::Runner;

/// A function's arguments, `z` and `w`. Those that take a real or whole number take the real part of `w`.
type Arguments = (Complex64, Complex64);

macro_rules! functions {
    ($z:ident, $w:ident; $($index:literal $name:ident($($argument:expr)?),)*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];

        #[device]
        fn apply<T: Real>(function: usize, $z: Complex<T>, $w: Complex<T>) -> Complex<T> {
            match function {
                $($index => $z.$name($($argument)?),)*
                _ => $z,
            }
        }
    };
}

functions! { z, w;
    0 exp(), 1 exp2(), 2 expf(w.re), 3 ln(), 4 log2(), 5 log10(), 6 log(w.re), 7 sqrt(), 8 cbrt(),
    9 powi(w.re.as_f64() as i32), 10 powu(w.re.as_f64() as u32), 11 powf(w.re), 12 powc(w), 13 finv(), 14 fdiv(w),
    15 sin(), 16 cos(), 17 tan(), 18 sinh(), 19 cosh(), 20 tanh(),
    21 asin(), 22 acos(), 23 atan(), 24 asinh(), 25 acosh(), 26 atanh(),
}

#[device]
fn evaluate<T: Real>(function: usize, row: &mut [f64; 4]) {
    let z = Complex::new(T::from_f64(row[0]), T::from_f64(row[1]));
    let w = Complex::new(T::from_f64(row[2]), T::from_f64(row[3]));
    let result = apply(function, z, w);
    row[0] = result.re.as_f64();
    row[1] = result.im.as_f64();
}

#[kernel]
fn plain<T: Real>(function: usize, rows: &mut [[f64; 4]]) {
    evaluate::<T>(function, &mut rows[global_id().x]);
}

#[kernel(contract)]
fn fused<T: Real>(function: usize, rows: &mut [[f64; 4]]) {
    evaluate::<T>(function, &mut rows[global_id().x]);
}

#[kernel(fast_math)]
fn fast(function: usize, rows: &mut [[f64; 4]]) {
    evaluate::<f32>(function, &mut rows[global_id().x]);
}

static SINGLE_RUNNERS: LazyLock<[Runner; 2]> =
    LazyLock::new(|| [Runner::new(plain::kernel::<f32>(), "gfx900"), Runner::new(fused::kernel::<f32>(), "gfx1201")]);
static DOUBLE_RUNNERS: LazyLock<[Runner; 2]> =
    LazyLock::new(|| [Runner::new(plain::kernel::<f64>(), "gfx1100"), Runner::new(fused::kernel::<f64>(), "gfx942")]);

fn index(name: &str) -> usize {
    NAMES.iter().position(|&other| other == name).unwrap()
}

fn run(runner: &Runner, name: &str, arguments: &[Arguments], skew: Approximation) -> Vec<Complex64> {
    let rows = Vec::from_iter(arguments.iter().map(|(z, w)| [z.re, z.im, w.re, w.im]));
    runner.run(index(name), &rows, skew).into_iter().map(|[re, im, ..]| Complex::new(re, im)).collect()
}

/// For each pair of arguments, the results with and without `contract`, whose approximate instructions err in opposite
/// directions.
fn results(format: Format, name: &str, arguments: &[Arguments]) -> Vec<[Complex64; 2]> {
    let [plain, fused] = if format.digits == 24 { &*SINGLE_RUNNERS } else { &*DOUBLE_RUNNERS };
    let plain = run(plain, name, arguments, Approximation::Smaller);
    let fused = run(fused, name, arguments, Approximation::Larger);
    plain.into_iter().zip(fused).map(<[Complex64; 2]>::from).collect()
}

/// What `num_complex` gives in `f64`.
fn on_host(name: &str, (z, w): Arguments) -> Complex64 {
    apply(index(name), z, w)
}
