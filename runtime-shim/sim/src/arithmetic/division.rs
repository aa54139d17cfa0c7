//! The three helpers of exact float division.
//!
//! AMD's pseudocode for them does not divide correctly as printed. This departs from it in three places, each forced by
//! the manuals' prose, which says that the sequence is correctly rounded, subnormals included:
//! - where both `1 / d` and `n / d` are subnormal, the denominator is scaled down, since scaling it up overflows;
//! - `v_div_fmas` undoes the scaling by its full amount, up or down as the quotient demands;
//! - `v_div_fixup` detects overflow in the quotient, since an infinite denominator has been handled before.

use super::format::{DOUBLE, Format, SINGLE, power_of_two, scale, split};

/// The exponent by which operands are scaled.
fn shift(format: Format) -> i32 {
    if format == SINGLE { 64 } else { 128 }
}

/// `v_div_scale`: `operand`, which is one of the other two, scaled, and whether the quotient then is.
pub(super) fn prescale(format: Format, operand: u64, denominator: u64, numerator: u64) -> (u64, bool) {
    let (d, n) = (format.widen(denominator), format.widen(numerator));
    if d == 0.0 || n == 0.0 {
        return (format.infinity() | format.quiet_bit(), false);
    }
    let ((d_mantissa, d_exponent), (n_mantissa, n_exponent)) = (split(d.abs()), split(n.abs()));
    let least_exponent = 1 - format.bias();
    let tiny_quotient = n_exponent - d_exponent - i32::from(n_mantissa < d_mantissa) < least_exponent;
    let tiny_reciprocal = d.abs() > power_of_two(-least_exponent);
    let near_overflow = if format == SINGLE { 96 } else { 768 };
    let only = |which: u64| i32::from(operand == which);
    let (direction, quotient_is_scaled) = match (tiny_reciprocal, tiny_quotient) {
        _ if format.exponent(numerator) - format.exponent(denominator) >= near_overflow => (only(denominator), true),
        _ if format.exponent(denominator) == 0 => (1, false),
        (true, true) => (-only(denominator), true),
        (true, false) => (-1, false),
        (false, true) => (only(numerator), true),
        (false, false) => (i32::from(format.exponent(numerator) <= if format == SINGLE { 23 } else { 53 }), false),
    };
    (format.round(scale(format.widen(operand), direction * shift(format))), quotient_is_scaled)
}

/// `v_div_fmas` where the quotient is scaled: `a * b + c` with that undone, rounded once.
pub(super) fn fuse_and_unscale(format: Format, a: f64, b: f64, c: f64) -> f64 {
    let by = if c.abs() >= 2.0 { shift(format) } else { -shift(format) };
    let sum = a.mul_add(b, c);
    let rounded = format.widen(format.round(scale(sum, by)));
    // A sum that was itself rounded onto a tie must fall to the side that its remainder lies on.
    let remainder = a.mul_add(b, c - sum);
    let miss = sum - scale(rounded, -by);
    let other = scale(sum + miss, by);
    let is_tie = miss != 0.0 && scale(format.widen(format.round(other)), -by) == sum + miss;
    if is_tie && remainder != 0.0 && (remainder > 0.0) == (miss > 0.0) { other } else { rounded }
}

/// `v_div_fixup`: the quotient, or what the special cases demand.
pub(super) fn fix_up(format: Format, quotient: u64, denominator: u64, numerator: u64) -> u64 {
    if let Some(nan) = [numerator, denominator].into_iter().find(|&bits| format.is_nan(bits)) {
        return nan | format.quiet_bit();
    }
    let (d, n, infinity) = (format.magnitude(denominator), format.magnitude(numerator), format.infinity());
    let underflow = if format == DOUBLE { -1075 } else { -150 };
    let magnitude = if d == n && (d == 0 || d == infinity) {
        return format.sign_bit() | infinity | format.quiet_bit();
    } else if d == 0 || n == infinity {
        infinity
    } else if d == infinity || n == 0 || format.exponent(n) - format.exponent(d) < underflow {
        0
    } else {
        format.magnitude(quotient).min(infinity)
    };
    (denominator ^ numerator) & format.sign_bit() | magnitude
}
