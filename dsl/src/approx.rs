//! Fast, approximate functions of `f32`, for a kernel that wants some of them and not `fast_math` as a whole.
//!
//! ```
//! use wavesmith::approx;
//! use wavesmith::prelude::*;
//!
//! #[kernel]
//! fn logistic(x: &mut [f32]) {
//!     let i = global_id().x;
//!     x[i] = approx::recip(1.0 + approx::exp(-x[i]));
//! }
//! ```
//!
//! Each takes a few instructions at most. They treat subnormal arguments and results as zero, and `docs/maths.md` has their
//! errors. Under `fast_math`, the methods of `f32` call them.
//!
//! They also run on the host, where the last bits may differ from a GPU's.

use std::f32::consts::{FRAC_1_PI, LN_2, LOG2_E, LOG10_2};

use crate::device;
use crate::maths::hardware::{
    approximate_reciprocal, approximate_reciprocal_sqrt, approximate_sqrt, single_cos, single_exp2, single_log2,
    single_sin,
};

const TURNS_PER_RADIAN: f32 = 0.5 * FRAC_1_PI;

// With `#[track_caller]`, a profile charges the instructions to the caller's line.

/// `1 / x`.
#[device]
#[track_caller]
pub fn recip(x: f32) -> f32 {
    approximate_reciprocal(x)
}

/// `x / y`, as `x * recip(y)`. So it is zero or NaN if `|y|` exceeds 2¹²⁶.
#[device]
#[track_caller]
pub fn div(x: f32, y: f32) -> f32 {
    x * recip(y)
}

/// The square root.
#[device]
#[track_caller]
pub fn sqrt(x: f32) -> f32 {
    approximate_sqrt(x)
}

/// `1 / sqrt(x)`.
#[device]
#[track_caller]
pub fn rsqrt(x: f32) -> f32 {
    approximate_reciprocal_sqrt(x)
}

/// 2 to the power of `x`.
#[device]
#[track_caller]
pub fn exp2(x: f32) -> f32 {
    single_exp2(x)
}

/// e to the power of `x`. The error grows with `|x|`.
#[device]
#[track_caller]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// The logarithm to base 2.
#[device]
#[track_caller]
pub fn log2(x: f32) -> f32 {
    single_log2(x)
}

/// The natural logarithm.
#[device]
#[track_caller]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

/// The logarithm to base 10.
#[device]
#[track_caller]
pub fn log10(x: f32) -> f32 {
    log2(x) * LOG10_2
}

/// A positive `x` to the power of `y`, as `exp2(y * log2(x))`. A negative `x` gives NaN, and so does 0 to the power of 0.
#[device]
#[track_caller]
pub fn powf(x: f32, y: f32) -> f32 {
    exp2(y * log2(x))
}

/// The sine and the cosine of an angle in radians. The error is absolute, and grows with `|x|`.
#[device]
#[track_caller]
pub fn sin_cos(x: f32) -> (f32, f32) {
    // The instructions take an angle in turns, and on some chips only up to 256 of them.
    let whole_turns = (x * TURNS_PER_RADIAN).round_ties_even();
    let turns = x.mul_add(TURNS_PER_RADIAN, -whole_turns);
    (single_sin(turns), single_cos(turns))
}

/// The first of [`sin_cos`](sin_cos()).
#[device]
#[track_caller]
pub fn sin(x: f32) -> f32 {
    sin_cos(x).0
}

/// The second of [`sin_cos`](sin_cos()).
#[device]
#[track_caller]
pub fn cos(x: f32) -> f32 {
    sin_cos(x).1
}

/// The tangent of an angle in radians.
#[device]
#[track_caller]
pub fn tan(x: f32) -> f32 {
    let (sine, cosine) = sin_cos(x);
    div(sine, cosine)
}

/// The hyperbolic tangent. The error is absolute, so few digits are right near zero.
#[device]
#[track_caller]
pub fn tanh(x: f32) -> f32 {
    recip(exp2(x * (2.0 * LOG2_E)) + 1.0).mul_add(-2.0, 1.0)
}
