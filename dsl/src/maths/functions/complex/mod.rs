//! The complex functions, under C's names and with the special values of its Annex G.
//!
//! Most work on the magnitudes of the parts and restore the signs last, so the sign of a zero chooses the side of a
//! branch cut. Functions that are a quarter turn from these, such as `sin` from `sinh`, are in the device library.

mod exponential;
mod inverse;
mod logarithm;
mod power;
mod quotient;
mod root;

pub use exponential::{ccosh, cexp, csinh, ctanh};
pub use inverse::{cacos, casin, catanh};
pub use logarithm::{clog, clog2, clog10};
pub use power::{cexp2, cexpf, cpow, cpown};
pub use quotient::{cdiv, cinv};
pub use root::{ccbrt, csqrt};

use super::angle::Direction;
use super::*;
use exponential::{from_polar, sin_cos_of_quarters};
use logarithm::ln_norm;

type Complex = num_complex::Complex<Float>;

/// The magnitude of the larger part, or of the one that is not NaN.
#[device]
fn larger_part(z: Complex) -> Float {
    z.re.abs().max(z.im.abs())
}

/// `|z|²`, for a `z` that is finite and not zero.
#[device]
fn scaled_norm_sqr(z: Complex) -> Scaled {
    let doublings = exponent(larger_part(z));
    let large = mantissa(larger_part(z));
    let small = ldexp(if z.re.abs() < z.im.abs() { z.re } else { z.im }, -doublings);
    Scaled::new(large.mul_add(large, small * small), 2 * doublings)
}
