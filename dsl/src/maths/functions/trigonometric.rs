//! The sine, cosine and tangent.

use super::*;

/// Below this, three floats hold enough of π/2 for the float that is nearest to a multiple of it.
const NEAR: Float = if IS_SINGLE { 32768.0 } else { 1073741824.0 };

/// A non-negative angle as quarter turns and a rest of about π/4 at the most.
#[device]
fn reduce(angle: Float) -> (u32, Wide) {
    if angle >= NEAR && angle.is_finite() {
        return reduce_far(angle);
    }
    let quarters = (angle * core::f64::consts::FRAC_2_PI as Float).round_ties_even();
    let second = Wide::product(quarters, -HALF_PI[1]);
    let rest = Wide::sum(quarters.mul_add(-HALF_PI[0], angle), second.high);
    (quarters as u32, rest.plus_low(quarters.mul_add(-HALF_PI_REST, second.low)))
}

/// 64 bits of 2/π, from the one worth `2^(63 - position)` down.
#[device]
fn two_over_pi(position: u32) -> u64 {
    let (word, shift) = (((position / 64) as usize).min(TWO_OVER_PI_WORDS - 2), position % 64);
    TWO_OVER_PI[word] << shift | TWO_OVER_PI[word + 1] >> 1 >> (63 - shift)
}

/// Payne and Hanek's method: multiplies the mantissa by only those bits of 2/π that do not give whole turns.
#[device]
fn reduce_far(angle: Float) -> (u32, Wide) {
    let digits = Float::MANTISSA_DIGITS as i32;
    let integer = ldexp(mantissa(angle), digits) as u64;
    let position = (62 + exponent(angle) - digits) as u32;
    let mut lower = integer as u128 * two_over_pi(position + 64) as u128;
    if !IS_SINGLE {
        lower += (integer as u128 * two_over_pi(position + 128) as u128) >> 64;
    }
    // These 128 bits count whole turns as 1.
    let (high, low) = (integer.wrapping_mul(two_over_pi(position)).wrapping_add((lower >> 64) as u64), lower as u64);
    let flip = ((high << 2) as i64 >> 63) as u64;
    let (fraction, more) = ((high << 2 | low >> 62) ^ flip, (low << 2) ^ flip);
    // No float is within 2^-62 of a multiple of π/2, so the fraction is not zero.
    let zeros = fraction.leading_zeros();
    let leading = fraction << zeros | more >> 1 >> (63 - zeros);
    let spill = leading & u64::MAX >> digits;
    let unit = ldexp(if flip == 0 { 1.0 } else { -1.0 }, -64 - zeros as i32);
    let rest = Wide::new((leading - spill) as Float, spill as Float).scaled(unit).times(Wide::constant(HALF_PI));
    (((high >> 62) as u32).wrapping_sub(flip as u32), rest)
}

/// The sine and cosine of an angle of about π/4 at the most.
#[device]
pub fn sin_cos_of_reduced(angle: Wide) -> (Wide, Wide) {
    let Wide { high, low } = angle.normalised();
    let (square, half) = (high * high, -0.5 * high);
    let leading = half.mul_add(high, 1.0);
    let sine = Wide::new(high, (high * square).mul_add(polynomial(square, SIN), low * leading));
    let lost = (-high).mul_add(low, half.mul_add(high, 1.0 - leading));
    (sine, Wide::new(leading, (square * square).mul_add(polynomial(square, COS), lost)))
}

/// The quarter turns in `|x|`, and the sine and cosine of the rest.
#[device]
fn quartered(x: Float) -> (u32, Wide, Wide) {
    let (quarters, rest) = reduce(x.abs());
    let (sine, cosine) = sin_cos_of_reduced(rest);
    (quarters, sine, cosine)
}

#[device]
pub fn sin_cos(x: Float) -> (Float, Float) {
    if approximates() {
        let (sine, cosine) = approx::sin_cos(x as f32);
        return (sine as Float, cosine as Float);
    }
    let (quarters, sine, cosine) = quartered(x);
    let (sine, cosine) = (sine.rounded(), cosine.rounded());
    let (sine, cosine) = if quarters & 1 == 0 { (sine, cosine) } else { (cosine, -sine) };
    let is_opposite = quarters & 2 != 0;
    (if is_opposite != x.is_sign_negative() { -sine } else { sine }, if is_opposite { -cosine } else { cosine })
}

#[device]
pub fn sin(x: Float) -> Float {
    sin_cos(x).0
}

#[device]
pub fn cos(x: Float) -> Float {
    sin_cos(x).1
}

#[device]
pub fn tan(x: Float) -> Float {
    if approximates() {
        return approx::tan(x as f32) as Float;
    }
    let (quarters, sine, cosine) = quartered(x);
    let is_odd = quarters & 1 != 0;
    let (above, below) = if is_odd { (cosine, sine) } else { (sine, cosine) };
    let ratio = above.over(below.normalised()).rounded();
    if is_odd != x.is_sign_negative() { -ratio } else { ratio }
}
