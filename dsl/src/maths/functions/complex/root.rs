//! Square and cube roots.

use super::*;

/// From the half-angle formulas, which keep both parts accurate.
#[device]
pub fn csqrt(z: Complex) -> Complex {
    let (along, up) = (z.re.abs(), z.im.abs());
    // Scaling by an even power of two keeps the sum from overflowing and the norm from losing bits.
    let halvings = exponent(larger_part(z)) >> 1;
    let (x, y) = (ldexp(along, -2 * halvings), ldexp(up, -2 * halvings));
    let norm = if x == Float::INFINITY { x } else { x.mul_add(x, y * y).sqrt() };
    let large = if up == Float::INFINITY { up } else { ldexp(((x + norm) * 0.5).sqrt(), halvings) };
    let small = if large == 0.0 || up == Float::INFINITY { up } else { up / (large + large) };
    let (re, im) = if z.re < 0.0 { (small, large) } else { (large, small) };
    Complex { re, im: im.copysign(z.im) }
}

#[device]
pub fn ccbrt(z: Complex) -> Complex {
    let halvings = exponent(larger_part(z)) / 3;
    let size = ldexp(cbrt(hypot(ldexp(z.re, -3 * halvings), ldexp(z.im, -3 * halvings))), halvings);
    let direction = Direction::of(z.im, z.re);
    let arc = direction.arc().normalised().over(Wide::constant(HALF_PI));
    let quarters = Wide::new(0.5 * direction.eighths, 0.0).plus_smaller(arc);
    let (sin, cos) = sin_cos_of_quarters(quarters.over(Wide::new(3.0, 0.0)), 1.0);
    let im = if z.re == Float::INFINITY && z.im.is_finite() {
        0.0
    } else if z.im.abs() / Float::EPSILON < z.re {
        // The angle is `im / re`, which may underflow where the root's imaginary part does not.
        Scaled::new(size / 3.0, 0).over(Scaled::of(z.re)).times_float(z.im)
    } else {
        size * sin
    };
    Complex { re: size * cos, im: im.copysign(z.im) }
}
