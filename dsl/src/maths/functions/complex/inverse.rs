//! The inverse trigonometric and hyperbolic functions, by the formulas of Kahan's "Branch Cuts for Complex Elementary
//! Functions", in which every sum is of terms of one sign.

use super::*;

/// Beside a number this large, 1 does not count.
const FAR: Float = 4.0 / Float::EPSILON;

/// What `asin z` and `acos z` share: `Re sqrt(1 - z²)`, which with `Re z` gives their real parts as an angle, and the
/// magnitude of their imaginary parts.
#[device]
fn cosine_and_height(z: Complex) -> (Float, Float) {
    let (x, y) = (z.re.abs(), z.im.abs());
    // The height is `ln_1p(excess) + offset`.
    let (cosine, excess, offset) = if larger_part(z) > FAR {
        // It is `ln |2z|`, and halving keeps the norm finite.
        (y, hypot(0.5 * x, 0.5 * y), 2.0 * LN_2[0])
    } else {
        let above = csqrt(Complex { re: 1.0 + x, im: y });
        let below = csqrt(Complex { re: 1.0 - x, im: y });
        let sinh = above.re.mul_add(below.im, above.im * below.re);
        let cosh_m1 = sinh * sinh / (1.0 + sinh.mul_add(sinh, 1.0).sqrt());
        (above.re.mul_add(below.re, above.im * below.im), sinh + cosh_m1, 0.0)
    };
    // On the imaginary axis the angle is known even if `y` is NaN.
    (if x == 0.0 { 1.0 } else { cosine }, ln_1p(excess) + offset)
}

#[device]
pub fn casin(z: Complex) -> Complex {
    let (cosine, height) = cosine_and_height(z);
    Complex { re: atan2(z.re, cosine), im: height.copysign(z.im) }
}

#[device]
pub fn cacos(z: Complex) -> Complex {
    let (cosine, height) = cosine_and_height(z);
    Complex { re: atan2(cosine, z.re), im: -height.copysign(z.im) }
}

/// `ln_1p(4x / ((1 - x)² + y²)) / 4 + i atan2(2y, 1 - x² - y²) / 2`.
#[device]
pub fn catanh(z: Complex) -> Complex {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (re, im) = if larger_part(z) > FAR {
        let has_angle = y == Float::INFINITY || !z.is_nan();
        (cinv(z).re, if has_angle { HALF_PI[0] } else { Float::NAN })
    } else {
        let gap = 1.0 - x;
        // Just above the pole, `y²` may underflow.
        let is_at_pole = gap == 0.0 && y < Float::EPSILON;
        let re = if is_at_pole { 0.5 * (LN_2[0] - ln(y)) } else { 0.25 * ln_1p(4.0 * x / gap.mul_add(gap, y * y)) };
        (re, 0.5 * atan2(2.0 * y, (-y).mul_add(y, (-x).mul_add(x, 1.0))))
    };
    Complex { re: if x == 0.0 { z.re } else { re.copysign(z.re) }, im: im.copysign(z.im) }
}
