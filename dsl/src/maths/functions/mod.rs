//! The functions of one precision. This module is compiled once with each set of constants.

mod angle;
pub mod complex;
mod exponential;
mod logarithm;
mod power;
mod scaled;
mod trigonometric;
mod wide;

pub use angle::{acos, asin, atan, atan2};
pub use exponential::{cosh, erf, exp, exp_m1, exp2, sinh, tanh};
pub use logarithm::{ln, ln_1p, log2, log10};
pub use power::{cbrt, hypot, powf, powi, recip, remainder, sqrt};
pub use trigonometric::{cos, sin, sin_cos, tan};

use super::constants::*;
use crate::maths::hardware::*;
use crate::{DeviceCopy, approx, device};
use exponential::exp_of_wide;
use logarithm::{or_special_logarithm, wide_ln};
use scaled::Scaled;
use wide::Wide;

const IS_SINGLE: bool = Float::MANTISSA_DIGITS == 24;

/// Whether to use the functions of [`approx`], which exist for `f32` alone.
#[device]
fn approximates() -> bool {
    IS_SINGLE && fast_math()
}

/// The highest coefficient comes first.
#[device]
fn polynomial<const N: usize>(x: Float, coefficients: [Float; N]) -> Float {
    let mut sum = coefficients[0];
    for index in 1..N {
        sum = sum.mul_add(x, coefficients[index]);
    }
    sum
}

/// Limits the magnitude, and keeps a NaN.
#[device]
fn within(x: Float, limit: Float) -> Float {
    if x.abs() > limit { limit.copysign(x) } else { x }
}

/// Neither zero, infinite nor NaN.
#[device]
fn is_ordinary(x: Float) -> bool {
    x != 0.0 && x.abs() < Float::INFINITY
}

/// Within about an ulp, where both `x` and the answer are normal numbers.
#[device]
fn reciprocal(x: Float) -> Float {
    let rough = approximate_reciprocal(x);
    let error = (-x).mul_add(rough, 1.0);
    if IS_SINGLE { rough } else { rough.mul_add(error.mul_add(error, error), rough) }
}

#[device]
fn approximate_exp2(x: Float) -> Float {
    single_exp2(x as f32) as Float
}

#[device]
fn approximate_log2(x: Float) -> Float {
    single_log2(x as f32) as Float
}
