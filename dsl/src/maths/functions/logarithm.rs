//! Logarithms, from `ln(1 + f) = 2 atanh(s)` with `s = f / (2 + f)`.

use super::*;

/// A positive, finite `x` as `2^doublings * (1 + excess)`, where the second factor is within `sqrt 2` of 1.
#[device]
pub fn reduce(x: Float) -> (Float, Float) {
    let (mantissa, exponent) = (mantissa(x), exponent(x));
    let lift = (mantissa < core::f64::consts::FRAC_1_SQRT_2 as Float) as i32;
    ((exponent - lift) as Float, ldexp(mantissa, lift) - 1.0)
}

/// Good to about 4 bits more than a float holds, or 11 if `finely`.
#[device]
pub fn ln_of_reduced(doublings: Float, excess: Float, finely: bool) -> Wide {
    let s = Wide::new(excess, -0.0).over(Wide::ordered_sum(2.0, excess));
    let square = s.times(s);
    let higher = polynomial(square.high, ATANH);
    let series = if finely {
        let factor = Wide::ordered_sum(TWO_THIRDS[0], square.rounded().mul_add(higher, TWO_THIRDS[1]));
        s.scaled(2.0).plus_smaller(square.times(s).times(factor))
    } else {
        s.scaled(2.0).plus_low(s.high * square.high * square.high.mul_add(higher, TWO_THIRDS[0]))
    };
    Wide::constant(LN_2).times_float(doublings).plus_smaller(series)
}

#[device]
pub fn wide_ln(x: Float, finely: bool) -> Wide {
    let (doublings, excess) = reduce(x);
    ln_of_reduced(doublings, excess, finely)
}

/// `ordinary` if `x` is positive and finite, and otherwise what every logarithm gives.
#[device]
pub fn or_special_logarithm(ordinary: Float, x: Float) -> Float {
    // The factor keeps a tiny negative number from counting as zero.
    if x > 0.0 && x < Float::INFINITY { ordinary } else { approximate_log2(x * Float::MAX) }
}

#[device]
pub fn ln(x: Float) -> Float {
    if approximates() { approx::ln(x as f32) as Float } else { or_special_logarithm(wide_ln(x, false).rounded(), x) }
}

/// The natural logarithm times a constant.
#[device]
fn scaled_ln(x: Float, factor: [Float; 2]) -> Float {
    or_special_logarithm(wide_ln(x, false).normalised().times(Wide::constant(factor)).rounded(), x)
}

#[device]
pub fn log2(x: Float) -> Float {
    if approximates() { approx::log2(x as f32) as Float } else { scaled_ln(x, LOG2_E) }
}

#[device]
pub fn log10(x: Float) -> Float {
    if approximates() { approx::log10(x as f32) as Float } else { scaled_ln(x, LOG10_E) }
}

#[device]
pub fn ln_1p(x: Float) -> Float {
    let sum = Wide::sum(1.0, x);
    let (doublings, excess) = reduce(sum.high);
    let (excess, lost) = if doublings == 0.0 { (x, 0.0) } else { (excess, sum.low * approximate_reciprocal(sum.high)) };
    let ordinary = ln_of_reduced(doublings, excess, false).plus_low(lost).rounded();
    if x.abs() < Float::EPSILON / 4.0 { x } else { or_special_logarithm(ordinary, sum.high) }
}
