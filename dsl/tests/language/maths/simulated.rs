//! The real functions as machine code, with the approximate instructions off by all that they may be.

use wavesmith::approx;
use wavesmith::prelude::*;
use wavesmith_sim::Approximation;

use super::accuracy::{DOUBLE, FUNCTIONS, Format, Function, SINGLE, Standard, documented};
use super::runner::{Runner, SKEWS};

/// In the order of [`FUNCTIONS`].
#[device]
fn evaluate<T: Real>(function: usize, pairs: &mut [[f64; 2]]) {
    let i = global_id().x;
    let (x, y) = (T::from_f64(pairs[i][0]), T::from_f64(pairs[i][1]));
    let result = match function {
        0 => x.exp(),
        1 => x.exp2(),
        2 => x.exp_m1(),
        3 => x.ln(),
        4 => x.log2(),
        5 => x.log10(),
        6 => x.ln_1p(),
        7 => x.sin(),
        8 => x.cos(),
        9 => x.tan(),
        10 => x.asin(),
        11 => x.acos(),
        12 => x.atan(),
        13 => x.atan2(y),
        14 => x.sinh(),
        15 => x.cosh(),
        16 => x.tanh(),
        17 => Real::erf(x),
        18 => x.cbrt(),
        19 => x.hypot(y),
        20 => x.powf(y),
        21 => x.powi(y.as_f64() as i32),
        22 => x % y,
        23 => x.sqrt(),
        24 => x.recip(),
        _ => x.sqrt().recip(),
    };
    pairs[i][0] = result.as_f64();
}

#[kernel]
fn plain<T: Real>(function: usize, pairs: &mut [[f64; 2]]) {
    evaluate::<T>(function, pairs);
}

#[kernel(contract)]
fn fused<T: Real>(function: usize, pairs: &mut [[f64; 2]]) {
    evaluate::<T>(function, pairs);
}

#[kernel(fast_math)]
fn fast(function: usize, pairs: &mut [[f64; 2]]) {
    evaluate::<f32>(function, pairs);
}

/// Numbered as in [`evaluate`].
#[kernel]
fn one_at_a_time(function: usize, pairs: &mut [[f64; 2]]) {
    let i = global_id().x;
    let [x, y] = pairs[i].map(|value| value as f32);
    let result = match function {
        0 => approx::exp(x),
        1 => approx::exp2(x),
        3 => approx::ln(x),
        4 => approx::log2(x),
        5 => approx::log10(x),
        7 => approx::sin(x),
        8 => approx::cos(x),
        9 => approx::tan(x),
        16 => approx::tanh(x),
        20 => approx::powf(x, y),
        23 => approx::sqrt(x),
        24 => approx::recip(x),
        25 => approx::rsqrt(x),
        _ => approx::div(x, y),
    };
    pairs[i][0] = result.into();
}

fn run(runner: &Runner, function: &str, pairs: &[(f64, f64)], approximation: Approximation) -> Vec<f64> {
    let names = FUNCTIONS.iter().map(|function| function.name).chain(["sqrt", "recip", "rsqrt", "div"]);
    let function = names.take_while(|&name| name != function).count();
    let rows = Vec::from_iter(pairs.iter().map(|&(x, y)| [x, y]));
    runner.run(function, &rows, approximation).into_iter().map(|[result, _]| result).collect()
}

fn check(runner: &Runner, format: Format, on_host: fn(&Function, f64, f64) -> f64) {
    for (function, skew) in FUNCTIONS.iter().flat_map(|function| SKEWS.map(|skew| (function, skew))) {
        let pairs = format.arguments(function, 200);
        for (&(x, y), found) in pairs.iter().zip(run(runner, function.name, &pairs, skew)) {
            // The host's results are measured elsewhere.
            if found.to_bits() != on_host(function, x, y).to_bits() {
                let error = function.error(format, (x, y), found);
                assert!(error <= 2.0, "{} of {x:e}, {y:e} is {found:e}, {error} ulp off, when {skew:?}", function.name);
            }
        }
    }
}

#[test]
fn single_precision_holds_on_the_device() {
    for (kernel, target) in [(plain::kernel::<f32>(), "gfx900"), (fused::kernel::<f32>(), "gfx1201")] {
        check(&Runner::new(kernel, target), SINGLE, |function, x, y| (function.single)(x as f32, y as f32).into());
    }
}

#[test]
fn double_precision_holds_on_the_device() {
    for (kernel, target) in [(plain::kernel::<f64>(), "gfx1100"), (fused::kernel::<f64>(), "gfx942")] {
        check(&Runner::new(kernel, target), DOUBLE, |function, x, y| (function.double)(x, y));
    }
}

/// Checks each row of the manual's table but `lacking`.
fn check_fast(kernel: Kernel, lacking: &str) {
    let (runner, mut random, mut failures) = (Runner::new(kernel, "gfx1030"), fastrand::Rng::with_seed(2), vec![]);
    let others: [(&str, Standard); 4] = [
        ("sqrt", |x, _| x.sqrt()),
        ("recip", |x, _| x.recip()),
        ("rsqrt", |x, _| x.sqrt().recip()),
        ("div", |x, y| x / y),
    ];
    let functions = FUNCTIONS.iter().map(|function| (function.name, function.standard)).chain(others);
    let mut rows = 0;
    for (name, standard) in functions.filter(|&(name, _)| name != lacking) {
        let [range, stated, ..] = documented("## Fast", name)[..] else { continue };
        let ((start, end), (bound, unit)) = (range.split_once(" to ").unwrap(), stated.split_once(' ').unwrap());
        let [start, end, bound] = [start, end, bound].map(|text| text.parse::<f64>().unwrap());
        let mut within = |start: f64, end: f64| SINGLE.round(start + (end - start) * random.f64());
        let pairs: Vec<_> = (0..4096).map(|_| (within(start, end), within(-8.0, 8.0))).collect();
        let errors = SKEWS.into_iter().flat_map(|skew| pairs.iter().zip(run(&runner, name, &pairs, skew)));
        let error = errors.map(|(&(x, y), found)| {
            (found - standard(x, y)).abs() / if unit == "ulp" { SINGLE.ulp(standard(x, y)) } else { 1.0 }
        });
        let error = error.max_by(f64::total_cmp).unwrap();
        println!("fast {name}: {error:.2e} {unit}");
        failures.extend((error > bound || error.is_nan()).then_some(name));
        rows += 1;
    }
    assert_eq!((rows, failures), (14, vec![]));
}

#[test]
fn fast_functions_are_as_accurate_as_documented() {
    check_fast(fast::kernel(), "div");
    check_fast(one_at_a_time::kernel(), "powi");
}

#[test]
fn approximate_functions_run_on_the_host() {
    let mut pairs = [[0.25, 0.0]];
    one_at_a_time::reference(Grid::new(1, 1), 25, &mut pairs);
    assert_eq!(pairs[0][0], 2.0);
}

#[test]
fn a_division_by_a_root_is_one_instruction_only_under_fast_math() {
    #[device]
    fn divide_by_roots(values: &mut [[f32; 3]]) {
        let [a, b, c] = values[global_id().x];
        values[global_id().x] = [a.sqrt().recip(), 1.0 / b.sqrt(), a / c.sqrt()];
    }
    #[kernel(fast_math)]
    fn fast(values: &mut [[f32; 3]]) {
        divide_by_roots(values);
    }
    #[kernel]
    fn exact(values: &mut [[f32; 3]]) {
        divide_by_roots(values);
    }
    let counts = |kernel: Kernel| {
        let options = wavesmith::Options::default().bounds_checks(false);
        let listing = kernel.compile_with("gfx942".parse().unwrap(), &options).unwrap().assembly();
        ["v_rsq_f32", "v_sqrt_f32", "v_div_fixup_f32"].map(|name| listing.matches(name).count())
    };
    assert_eq!(counts(fast::kernel()), [3, 0, 0]);
    assert_eq!(counts(exact::kernel())[2], 3);
}

#[test]
fn no_bounds_check_is_left_in_the_functions() {
    #[kernel]
    fn all<T: Real>(x: &mut T, n: i32) {
        *x = (x.tan().powi(n).cbrt() % *x).atan2(x.ln_1p().tanh());
    }
    for kernel in [all::kernel::<f32>(), all::kernel::<f64>()] {
        let length = |checks| {
            let options = wavesmith::Options::default().bounds_checks(checks);
            kernel.compile_with("gfx942".parse().unwrap(), &options).unwrap().assembly().lines().count()
        };
        assert_eq!(length(true), length(false));
    }
}
