//! The errors that `docs/maths.md` states. `WAVESMITH_MATHS_SAMPLES` lengthens the run.

use std::f64::consts::{LN_2, PI};

use fastrand::Rng;
use wavesmith::prelude::*;
use wavesmith_sim::Approximation;

use super::super::accuracy::{DOUBLE, Format, SINGLE, documented, samples};
use super::super::big::{Big, big};
use super::super::runner::Runner;
use super::exact::{Parts, exact};
use super::{Arguments, NAMES, fast, on_host, results, run};

/// The functions whose error is in ulps of the larger part. For the others, it is in each part's own.
const POWERS: [&str; 6] = ["exp2", "expf", "powi", "powu", "powf", "powc"];

fn rounded(format: Format, z: Complex64) -> Complex64 {
    Complex::new(format.round(z.re), format.round(z.im))
}

/// From -1 to 1.
fn signed(random: &mut Rng) -> f64 {
    2.0 * random.f64() - 1.0
}

/// Anywhere, or where the textbook formulas fail: by the unit circle, the axes and ±1, and where `exp` overflows.
fn number(format: Format, random: &mut Rng) -> Complex64 {
    let overflow = f64::from(format.max_exponent) * LN_2;
    let any = Complex::new(format.argument(random, 4.0), format.argument(random, 4.0));
    let minute = signed(random) * 0.5f64.powf(random.f64() * f64::from(format.max_exponent + format.digits));
    let z = match random.u8(..12) {
        0 => Complex::cis(PI * signed(random)),
        1 => Complex::cis(signed(random) * 0.5f64.powi(random.i32(0..format.digits))),
        2 => Complex::new(1.0, minute),
        3 => Complex::new(any.re, minute),
        4 => Complex::new(overflow * (1.0 + 1.2 * random.f64()), minute),
        5 => Complex::new(overflow + signed(random), any.im),
        6 => Complex::new(any.re, any.re * 4.0 * signed(random)),
        7 => Complex::new(3.0 * signed(random), 3.0 * signed(random)),
        _ => any,
    };
    let z = if random.bool() { z } else { -z };
    rounded(format, if random.bool() { z } else { Complex::new(z.im, z.re) })
}

/// An exponent that takes a number with this logarithm anywhere in the format's range, and a little beyond.
fn exponent(format: Format, random: &mut Rng, ln_base: Complex64) -> Complex64 {
    let reach = if random.bool() { 3.0 } else { 0.75 * f64::from(format.max_exponent) };
    Complex::new(signed(random), signed(random)) * reach / ln_base.norm()
}

/// `z` with whatever else the function takes.
fn with_second(name: &str, format: Format, random: &mut Rng, z: Complex64) -> Arguments {
    let other = number(format, random);
    // Halving keeps the norm finite.
    let ln_z = (z / 2.0).ln() + LN_2;
    let (z, w) = match name {
        "exp2" => (exponent(format, random, LN_2.into()), Complex64::ZERO),
        "expf" => (exponent(format, random, other.re.abs().ln().into()), other.re.abs().into()),
        "log" => (z, (3.0 + 100.0 * random.f64()).into()),
        "powi" => (z, f64::from(random.i32(-4..=4)).into()),
        "powu" => (z, f64::from(random.i32(0..=4)).into()),
        "powf" => (z, exponent(format, random, ln_z).re.into()),
        "powc" => (z, exponent(format, random, ln_z)),
        // One part of this quotient cancels.
        "fdiv" if random.u8(..4) == 0 => (z, z * other.re),
        "fdiv" => (z, other),
        _ => (z, Complex64::ZERO),
    };
    (rounded(format, z), rounded(format, w))
}

/// Whether the arguments are finite and at no pole. The others are judged by their special values.
fn is_ordinary(name: &str, (z, w): Arguments) -> bool {
    let is_pole = match name {
        "fdiv" | "expf" => w == Complex64::ZERO,
        "atanh" => z.re.abs() == 1.0 && z.im == 0.0,
        "atan" => z.im.abs() == 1.0 && z.re == 0.0,
        _ => z == Complex64::ZERO,
    };
    z.is_finite() && w.is_finite() && !is_pole
}

fn arguments(name: &str, format: Format, count: usize) -> Vec<Arguments> {
    let random = &mut Rng::with_seed(4);
    let least = format.ulp(0.0);
    let most = 2f64.powi(format.max_exponent - 1) * (2.0 - format.ulp(1.0));
    let edges = [0.0, -least, 1.0, -1.0 + format.ulp(0.5), -2.0, PI / 2.0, most];
    let mut numbers = Vec::from_iter(edges.iter().flat_map(|&re| edges.map(|im| Complex::new(re, im))));
    numbers.extend((0..count).map(|_| number(format, random)));
    let arguments = numbers.into_iter().map(|z| with_second(name, format, random, z));
    arguments.filter(|&arguments| is_ordinary(name, arguments)).collect()
}

/// An infinity counts as the power of two after the largest float, and so does every true value beyond that.
fn part_error(format: Format, found: f64, exact: &Big, ulp: f64) -> f64 {
    if found.is_nan() {
        return f64::INFINITY;
    }
    let beyond = |sign: f64| big(2f64.powi(format.max_exponent - 1).copysign(sign)) * 2.0;
    let rough = format.round(exact.to_f64());
    let exact = if rough.is_infinite() { beyond(rough) } else { exact.clone() };
    let found = if found.is_infinite() { beyond(found) } else { big(found) };
    ((found - exact) / ulp).to_f64().abs()
}

fn error(name: &str, format: Format, found: Complex64, (re, im): &Parts) -> f64 {
    let larger = re.to_f64().abs().max(im.to_f64().abs());
    let ulp = |part: &Big| format.ulp(if POWERS.contains(&name) { larger } else { part.to_f64() });
    // Where the larger part of a power is far beyond the range, its ulp is too, and the smaller may be anything.
    if POWERS.contains(&name) && format.round(larger / 2.0).is_infinite() {
        return if found.is_infinite() { 0.0 } else { f64::INFINITY };
    }
    part_error(format, found.re, re, ulp(re)).max(part_error(format, found.im, im, ulp(im)))
}

fn measure(format: Format, column: usize) {
    let mut failures = Vec::new();
    for &name in NAMES {
        let arguments = arguments(name, format, samples(100));
        let errors = arguments.iter().zip(results(format, name, &arguments)).flat_map(|(&arguments, found)| {
            let exact = exact(name, arguments);
            found.map(|found| (error(name, format, found, &exact), arguments, found))
        });
        let (error, (z, w), found) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("complex {name} of {} bits: {error:.3} ulp at {z:e}, {w:e}, where it is {found:e}", format.digits);
        let stated = documented("## Complex", name).get(column).and_then(|text| text.parse::<f64>().ok());
        if !stated.is_some_and(|stated| error <= stated) {
            failures.push(name);
        }
    }
    assert!(failures.is_empty(), "{failures:?} err by more than documented");
}

#[test]
fn single_precision_is_as_accurate_as_documented() {
    measure(SINGLE, 0);
}

#[test]
fn double_precision_is_as_accurate_as_documented() {
    measure(DOUBLE, 1);
}

/// Away from the hard places, `num_complex` in `f64` judges both the reference's branches and the fast functions.
#[test]
fn the_functions_are_those_of_num_complex() {
    let fast = Runner::new(fast::kernel(), "gfx1030");
    let parts = [-2.5, -0.75, 0.25, 1.25];
    let numbers = parts.iter().flat_map(|&re| parts.map(|im| Complex::new(re, im)));
    let arguments = Vec::from_iter(numbers.map(|z| (z, Complex::new(3.0, -0.5))));
    for &name in NAMES {
        let approximate = run(&fast, name, &arguments, Approximation::Larger);
        for ((&arguments, [found, _]), approximate) in
            arguments.iter().zip(results(DOUBLE, name, &arguments)).zip(approximate)
        {
            let expected = on_host(name, arguments);
            let size = expected.norm();
            assert!((found - expected).norm() < 1e-13 * size, "{name} of {arguments:?} is {found}, not {expected}");
            assert!((approximate - expected).norm() < 1e-5 * size, "fast {name} of {arguments:?} is {approximate}");
        }
    }
}
