//! The exponential and hyperbolic functions. `exp(re)` stays scaled until it has met the sine or cosine of `im`, so a
//! part overflows only if its true value does.

use super::super::exponential::{hyperbolic, scaled_exp};
use super::super::trigonometric::sin_cos_of_reduced;
use super::*;

/// The nearest whole number of quarter turns, modulo 4, and the rest.
#[device]
fn split_quarters(quarters: Wide) -> (u32, Wide) {
    let whole = quarters.high.round_ties_even();
    let quadrant = (whole * 0.25).floor().mul_add(-4.0, whole);
    (quadrant as u32, Wide::sum(quarters.high - whole, quarters.low))
}

/// The sine and cosine of an angle in quarter turns. On an axis, the zero has the sign that it would have if the angle
/// were a little further in the direction of `side`'s sign.
#[device]
pub fn sin_cos_of_quarters(quarters: Wide, side: Float) -> (Float, Float) {
    // The low part of a large angle holds whole quarters too.
    let (first, rest) = split_quarters(quarters);
    let (second, rest) = split_quarters(rest);
    let quadrant = first + second;
    let (sin, cos) = sin_cos_of_reduced(rest.times(Wide::constant(HALF_PI)));
    let sin = if rest.high == 0.0 { Float::copysign(0.0, side) } else { sin.rounded() };
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos.rounded()) } else { (cos.rounded(), -sin) };
    if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

/// `size * (cos + i sin)`. `ln_size` tells whether the size is truly zero or infinite, and so needs no angle.
#[device]
pub fn from_polar(ln_size: Float, size: Scaled, (sin, cos): (Float, Float)) -> Complex {
    if cos.is_nan() && ln_size.is_infinite() {
        return if ln_size > 0.0 { Complex { re: ln_size, im: sin } } else { Complex { re: 0.0, im: 0.0 } };
    }
    Complex { re: size.times_float(cos), im: if sin == 0.0 { sin } else { size.times_float(sin) } }
}

#[device]
pub fn cexp(z: Complex) -> Complex {
    let size = if approximates() { Scaled::new(exp(z.re), 0) } else { scaled_exp(z.re) };
    from_polar(z.re, size, sin_cos(z.im))
}

/// `sinh x` and `cosh x`, with the same doublings.
#[device]
fn sinh_cosh(x: Float) -> (Scaled, Scaled) {
    let sinh = hyperbolic(x, -1.0);
    (Scaled::new(sinh.value.copysign(x), sinh.doublings), hyperbolic(x, 1.0))
}

#[device]
pub fn csinh(z: Complex) -> Complex {
    let (sinh, cosh) = sinh_cosh(z.re);
    let (sin, cos) = sin_cos(z.im);
    let needs_no_angle = cos.is_nan() && (z.re == 0.0 || z.re.is_infinite());
    let re = if needs_no_angle { z.re } else { sinh.times_float(cos) };
    Complex { re, im: if z.im == 0.0 { z.im } else { cosh.times_float(sin) } }
}

#[device]
pub fn ccosh(z: Complex) -> Complex {
    let (sinh, cosh) = sinh_cosh(z.re);
    let (sin, cos) = sin_cos(z.im);
    let re = if cos.is_nan() && z.re.is_infinite() { Float::INFINITY } else { cosh.times_float(cos) };
    let im = sinh.times_float(sin);
    Complex { re, im: if im.is_nan() && (z.re == 0.0 || z.im == 0.0) { 0.0 } else { im } }
}

/// `(sinh x cosh x + i sin y cos y) / (sinh² x + cos² y)`, in which nothing cancels near a pole.
#[device]
pub fn ctanh(z: Complex) -> Complex {
    let (sinh, cosh) = sinh_cosh(z.re);
    let (sin, cos) = sin_cos(z.im);
    if cos.is_nan() && z.re.is_infinite() {
        return Complex { re: Float::copysign(1.0, z.re), im: Float::copysign(0.0, z.im) };
    }
    let doublings = 2 * sinh.doublings;
    let denominator = sinh.value.mul_add(sinh.value, ldexp(cos * cos, -doublings));
    let re = sinh.value * cosh.value / denominator;
    let im = Scaled::new(cos / denominator, -doublings).times_float(sin);
    Complex { re: if z.re == 0.0 { z.re } else { re }, im: if z.im == 0.0 { z.im } else { im } }
}
