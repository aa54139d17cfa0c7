//! The exponential and hyperbolic functions.

use super::*;

/// Past this, every exponential has overflowed or underflowed, even times the least float.
pub const EXP_LIMIT: Float = 2.0 * Float::MAX_EXP as Float;

/// `x` as `doublings * ln 2 + rest + tail`, where `rest` is at most `ln 2 / 2` and `tail` is tiny.
#[derive(Clone, Copy, DeviceCopy)]
struct Reduced {
    doublings: i32,
    rest: Float,
    tail: Float,
}

#[device]
impl Reduced {
    fn new(x: Float) -> Reduced {
        let x = within(x, EXP_LIMIT);
        let doublings = (x * LOG2_E[0]).round_ties_even();
        Reduced { doublings: doublings as i32, rest: doublings.mul_add(-LN_2[0], x), tail: doublings * -LN_2[1] }
    }

    /// `exp(rest + tail) - 1 - rest`.
    fn curve(self) -> Float {
        let bend = self.rest * self.rest * polynomial(self.rest, EXP);
        self.tail.mul_add(self.rest + bend, self.tail) + bend
    }
}

#[device]
pub fn scaled_exp(x: Float) -> Scaled {
    let reduced = Reduced::new(x);
    let rest = reduced.rest + reduced.tail;
    Scaled::new(polynomial(rest, EXP).mul_add(rest, 1.0).mul_add(rest, 1.0), reduced.doublings)
}

#[device]
pub fn exp(x: Float) -> Float {
    if approximates() { approx::exp(x as f32) as Float } else { scaled_exp(x).rounded() }
}

#[device]
pub fn exp_of_wide(x: Wide) -> Scaled {
    let mut reduced = Reduced::new(x.high);
    if x.high.abs() < EXP_LIMIT {
        reduced.tail += x.low;
    }
    Scaled::new(1.0 + (reduced.rest + reduced.curve()), reduced.doublings)
}

#[device]
pub fn exp2(x: Float) -> Float {
    if approximates() {
        return approx::exp2(x as f32) as Float;
    }
    let x = within(x, EXP_LIMIT);
    let doublings = x.round_ties_even();
    let rest = x - doublings;
    ldexp(polynomial(rest, EXP2).mul_add(rest, 1.0), doublings as i32)
}

#[device]
pub fn exp_m1(x: Float) -> Float {
    // Scaling comes last, so that it alone can overflow.
    let reduced = Reduced::new(if x < -40.0 { -40.0 } else { x });
    let leading = Wide::ordered_sum(1.0 - ldexp(1.0, -reduced.doublings), reduced.rest);
    if x == 0.0 { x } else { ldexp(leading.plus_low(reduced.curve()).rounded(), reduced.doublings) }
}

/// `(exp(|x|) + sign * exp(-|x|)) / 2`. The doublings do not depend on `sign`.
#[device]
pub fn hyperbolic(x: Float, sign: Float) -> Scaled {
    let up = Reduced::new(x.abs());
    let down = Reduced { doublings: 0, rest: -up.rest, tail: -up.tail };
    let weight = ldexp(sign, -2 * up.doublings);
    let leading = Wide::ordered_sum(1.0, weight);
    let curves = weight.mul_add(down.curve(), up.curve()) + leading.low;
    Scaled::new(leading.high + (1.0 - weight).mul_add(up.rest, curves), up.doublings - 1)
}

#[device]
pub fn sinh(x: Float) -> Float {
    hyperbolic(x, -1.0).rounded().copysign(x)
}

#[device]
pub fn cosh(x: Float) -> Float {
    hyperbolic(x, 1.0).rounded()
}

#[device]
pub fn tanh(x: Float) -> Float {
    if approximates() {
        return approx::tanh(x as f32) as Float;
    }
    // The numerator is `exp(2x) - 1` and the denominator 2 more, both in units of `2^doublings`.
    let reduced = Reduced::new(2.0 * x.abs());
    let one = ldexp(1.0, -reduced.doublings);
    let numerator = Wide::ordered_sum(1.0 - one, reduced.rest).plus_low(reduced.curve()).normalised();
    let denominator = Wide::sum(numerator.high, 2.0 * one).plus_low(numerator.low);
    numerator.over(denominator).rounded().copysign(x)
}

#[device]
pub fn erf(x: Float) -> Float {
    if x.abs() < 1.0 {
        x.mul_add(polynomial(x * x, ERF), x)
    } else {
        (1.0 - exp(polynomial(within(x.abs(), ERF_LIMIT) - 1.0, LN_ERFC))).copysign(x)
    }
}
