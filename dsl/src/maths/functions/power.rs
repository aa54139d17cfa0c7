//! Powers, roots and the remainder.

use super::*;

/// `|x|` to the power of `y`.
#[device]
fn magnitude_power(x: Float, y: Wide) -> Float {
    let base = x.abs();
    let power = if approximates() {
        approx::powf(base as f32, y.high as f32) as Float
    } else {
        let ln = wide_ln(base, true).normalised();
        exp_of_wide(Wide::new(or_special_logarithm(ln.high, base), ln.low).times(y)).rounded()
    };
    if y.high == 0.0 { 1.0 } else { power }
}

#[device]
pub fn powf(x: Float, y: Float) -> Float {
    let is_whole = y.trunc() == y;
    let is_odd = is_whole && (y * 0.5).trunc() != y * 0.5;
    let magnitude = magnitude_power(x, Wide::new(y, 0.0));
    let magnitude = if x == 1.0 || (x == -1.0 && is_whole) { 1.0 } else { magnitude };
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    if x < 0.0 && x > Float::NEG_INFINITY && !is_whole { Float::NAN } else { signed }
}

/// The power at both precisions, by repeated squaring. It unrolls for a constant `count`, which is not zero.
#[device]
fn repeated_product(x: Float, count: u32) -> (Float, Wide) {
    let (mut rough, mut power) = (x, Wide::new(x, 0.0));
    let mut bit = 1 << (31 - count.leading_zeros()) >> 1;
    while bit != 0 {
        (rough, power) = (rough * rough, power.times(power));
        if count & bit != 0 {
            (rough, power) = (rough * x, power.times_float(x));
        }
        bit >>= 1;
    }
    (rough, power)
}

#[device]
pub fn powi(x: Float, n: i32) -> Float {
    let count = if n < 0 { 0u32.wrapping_sub(n as u32) } else { n as u32 };
    if n == 0 {
        return 1.0;
    }
    if fast_math() || (n > -2 && n < 4) {
        let power = repeated_product(x, count).0;
        return if n < 0 { recip(power) } else { power };
    }
    let power = if count <= 64 {
        // The mantissa's power stays in range.
        let (rough, power) = repeated_product(mantissa(x), count);
        let ordinary = if n < 0 { Wide::new(1.0, 0.0).over(power.normalised()) } else { power };
        let special = if n < 0 { approximate_reciprocal(rough) } else { rough };
        if is_ordinary(x) { ldexp(ordinary.rounded(), exponent(x) * n) } else { special }
    } else {
        magnitude_power(x, Wide::sum((n & !0xff) as Float, (n & 0xff) as Float))
    };
    if n & 1 != 0 { power.copysign(x) } else { power }
}

#[device]
pub fn recip(x: Float) -> Float {
    if approximates() { approx::recip(x as f32) as Float } else { 1.0 / x }
}

#[device]
pub fn sqrt(x: Float) -> Float {
    if approximates() { approx::sqrt(x as f32) as Float } else { exact_sqrt(x) }
}

#[device]
pub fn cbrt(x: Float) -> Float {
    // Adding a multiple of 3 makes the division round down.
    let doublings = ((exponent(x) + 1200) as u32 / 3) as i32 - 400;
    let cube = ldexp(x.abs(), -3 * doublings);
    let mut root = approximate_exp2(approximate_log2(cube) * (1.0 / 3.0));
    // Each step of Newton's method gains 20 bits.
    for _ in 0..Float::MANTISSA_DIGITS / 20 {
        let square = Wide::product(root, root);
        let excess = square.low.mul_add(root, square.high.mul_add(root, -cube));
        root = excess.mul_add(-approximate_reciprocal(3.0 * square.high), root);
    }
    if is_ordinary(x) { ldexp(root, doublings).copysign(x) } else { x }
}

#[device]
pub fn hypot(x: Float, y: Float) -> Float {
    let larger = x.abs().max(y.abs());
    let doublings = exponent(larger);
    let (x, y) = (ldexp(x, -doublings), ldexp(y, -doublings));
    if larger == Float::INFINITY { larger } else { ldexp(x.mul_add(x, y * y).sqrt(), doublings) }
}

/// `x % y`, by long division of the mantissas. Each step takes so few bits that its remainder is exact.
#[device]
pub fn remainder(x: Float, y: Float) -> Float {
    if x.abs() < y.abs() {
        return x;
    }
    let (mut rest, divisor) = (mantissa(x.abs()), mantissa(y.abs()));
    let inverse = reciprocal(divisor);
    let mut bits_left = exponent(x) - exponent(y);
    loop {
        let bits = bits_left.min(Float::MANTISSA_DIGITS as i32 - 5);
        rest = ldexp(rest, bits);
        rest = (rest * inverse).round_ties_even().mul_add(-divisor, rest);
        bits_left -= bits;
        if bits_left == 0 {
            break;
        }
    }
    ldexp(if rest < 0.0 { rest + divisor } else { rest }, exponent(y)).copysign(x)
}
