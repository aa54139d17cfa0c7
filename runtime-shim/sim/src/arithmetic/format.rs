//! Floating-point rules that are the same at every width, on raw bits.

use half::f16;

use crate::Approximation;

/// An IEEE binary format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    pub fraction_bits: u32,
    exponent_bits: u32,
}

pub(crate) const HALF: Format = Format { fraction_bits: 10, exponent_bits: 5 };
pub(crate) const SINGLE: Format = Format { fraction_bits: 23, exponent_bits: 8 };
pub(crate) const DOUBLE: Format = Format { fraction_bits: 52, exponent_bits: 11 };

/// What `min` and `max` make of a NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NanRule {
    Ignore,
    PassSignalling,
    PassAll,
}

impl Format {
    pub fn sign_bit(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    /// The exponent field.
    pub fn exponent(self, bits: u64) -> i32 {
        (self.magnitude(bits) >> self.fraction_bits) as i32
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    /// Turns a subnormal into a zero of the same sign.
    pub fn flush(self, bits: u64) -> u64 {
        if self.exponent(bits) == 0 { bits & self.sign_bit() } else { bits }
    }

    pub fn widen(self, bits: u64) -> f64 {
        match self {
            HALF => f16::from_bits(bits as u16).to_f64(),
            SINGLE => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Rounds once, to nearest.
    pub fn round(self, value: f64) -> u64 {
        match self {
            HALF => round_to_half(value).to_bits().into(),
            SINGLE => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The bit that `v_cmp_class` tests.
    pub fn class(self, bits: u64) -> u32 {
        let rank = match self.magnitude(bits) {
            _ if self.is_nan(bits) => return u32::from(!self.is_signalling(bits)),
            0 => 0,
            _ if self.exponent(bits) == 0 => 1,
            magnitude if magnitude < self.infinity() => 2,
            _ => 3,
        };
        if bits & self.sign_bit() == 0 { 6 + rank } else { 5 - rank }
    }

    /// The smaller or larger of two, with -0 below +0.
    pub fn extreme(self, a: u64, b: u64, larger: bool, rule: NanRule) -> u64 {
        if self.is_nan(a) || self.is_nan(b) {
            let passes = |bits: &u64| match rule {
                NanRule::Ignore => false,
                NanRule::PassSignalling => self.is_signalling(*bits),
                NanRule::PassAll => self.is_nan(*bits),
            };
            let other = if self.is_nan(b) { a } else { b };
            let chosen = [a, b].into_iter().find(passes).unwrap_or(other);
            return if self.is_nan(chosen) { chosen | self.quiet_bit() } else { chosen };
        }
        let rank = |bits: u64| if bits & self.sign_bit() == 0 { bits as i64 } else { !(self.magnitude(bits) as i64) };
        if (rank(a) > rank(b)) == larger { a } else { b }
    }

    pub fn median(self, [a, b, c]: [u64; 3], rule: NanRule) -> u64 {
        let min = |a, b| self.extreme(a, b, false, rule);
        let max = |a, b| self.extreme(a, b, true, rule);
        if self.is_nan(a) || self.is_nan(b) || self.is_nan(c) {
            return min(min(a, b), c);
        }
        match self.widen(max(max(a, b), c)) {
            top if top == self.widen(a) => max(b, c),
            top if top == self.widen(b) => max(a, c),
            _ => max(a, b),
        }
    }

    /// `x - floor(x)`, kept below 1.
    pub fn fraction(self, bits: u64) -> u64 {
        let value = self.widen(bits);
        let fraction = self.round(value - value.floor());
        if self.is_nan(fraction) { fraction } else { fraction.min(self.round(1.0) - 1) }
    }

    /// What an approximate instruction returns in place of `exact`: at worst one unit in the last place off, or 2^29 in
    /// double precision. Zeros, infinities and powers of two stay exact, as in the manuals' examples.
    pub fn approximate(self, exact: f64, approximation: Approximation) -> u64 {
        let nearest = self.round(exact);
        let (value, magnitude) = (self.widen(nearest), self.magnitude(nearest));
        let fraction = magnitude % (1 << self.fraction_bits);
        // The float after a power of two stays too: the division sequence, which AMD promises to be correctly rounded,
        // cannot recover it from a worse guess.
        let stays = fraction == 1 || fraction == 0 && value == exact;
        if approximation == Approximation::Nearest || magnitude == 0 || !value.is_finite() || stays {
            return nearest;
        }
        let grow = approximation == Approximation::Larger;
        let step = match self {
            DOUBLE => (1 << 29) - 1,
            _ => u64::from(value == exact || (value.abs() < exact.abs()) == grow),
        };
        let moved = if grow { (magnitude + step).min(self.infinity() - 1) } else { magnitude.saturating_sub(step) };
        nearest & self.sign_bit() | moved
    }
}

/// Rounds once. `f16::from_f64` may round twice, so this first rounds to odd in single precision.
pub(crate) fn round_to_half(value: f64) -> f16 {
    let single = value as f32;
    if !single.is_finite() || f64::from(single) == value {
        return f16::from_f32(single);
    }
    let truncated = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    f16::from_f32(f32::from_bits(truncated | 1))
}

pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A mantissa in [0.5, 1) and its exponent. Zeros, infinities and NaNs keep their value, with exponent 0.
pub(crate) fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(lift)).to_bits();
    (f64::from_bits(bits & !DOUBLE.infinity() | 0.5f64.to_bits()), DOUBLE.exponent(bits) - 1022 - lift)
}

/// `value * 2^by`, rounded once.
pub(crate) fn scale(value: f64, by: i32) -> f64 {
    let (mantissa, exponent) = split(value);
    let exponent = exponent.saturating_add(by).clamp(-1100, 1100);
    mantissa * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}
