//! Numbers of fewer than 32 bits: their formats, and the meaning of the operations on them.
//!
//! They have no types of their own. One stands in the low bits of an `I32`, and several fill its *lanes*, from the low
//! end up.

use half::{bf16, f16};

use super::Sign;

/// A float of 16 or 8 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NarrowFloat {
    F16,
    Bf16,
    /// OCP's format without infinities. The greatest magnitude is NaN.
    E4M3,
    /// OCP's format with infinities, which is the upper byte of an `f16`.
    E5M2,
    /// The two formats of gfx942. They have no infinities, and what would be -0 is NaN.
    E4M3Fnuz,
    E5M2Fnuz,
}

impl NarrowFloat {
    pub const fn bits(self) -> u32 {
        if matches!(self, NarrowFloat::F16 | NarrowFloat::Bf16) { 16 } else { 8 }
    }

    pub const fn fraction_bits(self) -> u32 {
        match self {
            NarrowFloat::F16 => 10,
            NarrowFloat::Bf16 => 7,
            NarrowFloat::E4M3 | NarrowFloat::E4M3Fnuz => 3,
            NarrowFloat::E5M2 | NarrowFloat::E5M2Fnuz => 2,
        }
    }

    /// Whether what would be -0 is the one NaN.
    pub const fn has_unsigned_zero(self) -> bool {
        matches!(self, NarrowFloat::E4M3Fnuz | NarrowFloat::E5M2Fnuz)
    }

    /// The exponent field of 1.
    pub const fn bias(self) -> u32 {
        let exponent_bits = self.bits() - 1 - self.fraction_bits();
        (1 << (exponent_bits - 1)) - 1 + self.has_unsigned_zero() as u32
    }

    /// The bits of the greatest finite number. One more gives what a greater number rounds to: infinity, or NaN.
    pub const fn greatest(self) -> u32 {
        match self {
            NarrowFloat::F16 => 0x7bff,
            NarrowFloat::Bf16 => 0x7f7f,
            NarrowFloat::E4M3 => 0x7e,
            NarrowFloat::E5M2 => 0x7b,
            NarrowFloat::E4M3Fnuz | NarrowFloat::E5M2Fnuz => 0x7f,
        }
    }

    /// The number that the low bits of `bits` stand for.
    pub const fn to_f32(self, bits: u32) -> f32 {
        let magnitude = bits & 0x7f;
        let is_negative = bits & 0x80 != 0;
        match self {
            NarrowFloat::F16 => f16::from_bits(bits as u16).to_f32_const(),
            NarrowFloat::Bf16 => bf16::from_bits(bits as u16).to_f32_const(),
            NarrowFloat::E5M2 => NarrowFloat::F16.to_f32(bits << 8),
            _ if magnitude > self.greatest() => f32::NAN,
            _ if self.has_unsigned_zero() && is_negative && magnitude == 0 => f32::NAN,
            _ => {
                // With its fields in those of an `f32`, the number is only off by the difference of the biases.
                let unscaled = f32::from_bits(magnitude << (23 - self.fraction_bits()));
                let number = unscaled * f32::from_bits((254 - self.bias()) << 23);
                if is_negative { -number } else { number }
            }
        }
    }

    /// The bits of the nearest number, or of the even one of two.
    pub const fn round(self, number: f32) -> u32 {
        let sign = number.to_bits() >> 24 & 0x80;
        match self {
            NarrowFloat::F16 => f16::from_f32_const(number).to_bits() as u32,
            NarrowFloat::Bf16 => bf16::from_f32_const(number).to_bits() as u32,
            NarrowFloat::E5M2 if number.is_nan() => sign | 0x7f,
            _ => match self.round_magnitude(number.abs()) {
                0 if self.has_unsigned_zero() => 0,
                magnitude => sign | magnitude,
            },
        }
    }

    /// Rounds to an 8-bit format. NaN counts as too great.
    const fn round_magnitude(self, magnitude: f32) -> u32 {
        // The exponent field, in an `f32`, of the format's least normal number. Subnormals have the same unit.
        let least = 128 - self.bias();
        let exponent = magnitude.to_bits() >> 23;
        let binades = exponent.saturating_sub(least);
        let significand = magnitude.to_bits() & 0x7f_ffff | 1 << 23;
        let dropped = 23 - self.fraction_bits() + least.saturating_sub(exponent);
        if dropped > 24 {
            return 0;
        }
        let units = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
        // The significand's leading bit carries into the exponent field.
        let bits = (binades << self.fraction_bits()) + units;
        if bits > self.greatest() { self.greatest() + 1 } else { bits }
    }
}

/// Arithmetic on `f16`s, rounded once. A subtraction is the addition of a number whose sign bit has been flipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HalfOp {
    Add,
    Mul,
    Fma,
    /// A NaN loses to a number, and -0 is below +0.
    Min,
    Max,
}

impl HalfOp {
    pub fn arguments(self) -> usize {
        if self == HalfOp::Fma { 3 } else { 2 }
    }

    /// The result for the `f16`s that are `offset` bits into each argument.
    pub(super) fn evaluate(self, args: &[u64], offset: u32) -> u64 {
        let arg = |index: usize| f16::from_bits((args[index] >> offset) as u16).to_f64();
        let exact = match self {
            HalfOp::Add => arg(0) + arg(1),
            HalfOp::Mul => arg(0) * arg(1),
            // An `f64` rounds this only if one term is too small to bring the other to a tie between two `f16`s.
            HalfOp::Fma => arg(0) * arg(1) + arg(2),
            HalfOp::Min => super::evaluate::minimum(arg(0), arg(1)),
            HalfOp::Max => -super::evaluate::minimum(-arg(0), -arg(1)),
        };
        if exact.is_nan() { 0x7e00 } else { NarrowFloat::F16.round(round_to_odd(exact)).into() }
    }
}

/// The `f32` that is `number`, or else its neighbour with an odd significand. Rounding that again to fewer bits gives
/// the same as rounding `number` once.
fn round_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) == number {
        return nearest;
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > number.abs());
    f32::from_bits(truncated | 1)
}

/// What the lanes of a dot product's first two arguments hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DotKind {
    /// Integers of 4, 8 or 16 bits, with a sign for each argument. The sum is an `I32`, and wraps.
    Integers(u8, Sign, Sign),
    /// The sum of these two is an `F32`. Chips round it differently, within the error that `wavesmith::dot2` states.
    F16,
    Bf16,
}

impl DotKind {
    pub(super) fn evaluate(self, a: u32, b: u32, sum: u32) -> u32 {
        let DotKind::Integers(bits, a_sign, b_sign) = self else {
            let format = if self == DotKind::F16 { NarrowFloat::F16 } else { NarrowFloat::Bf16 };
            let add = |sum: f32, offset: u32| format.to_f32(a >> offset).mul_add(format.to_f32(b >> offset), sum);
            let total = add(add(f32::from_bits(sum), 0), 16);
            return if total.is_nan() { 0x7fc0_0000 } else { total.to_bits() };
        };
        let unused = 32 - u32::from(bits);
        let lane = |word: u32, sign: Sign, offset: u32| match sign {
            Sign::Unsigned => word >> offset << unused >> unused,
            Sign::Signed => ((word >> offset << unused) as i32 >> unused) as u32,
        };
        let product = |offset| lane(a, a_sign, offset).wrapping_mul(lane(b, b_sign, offset));
        (0..32).step_by(bits.into()).map(product).fold(sum, u32::wrapping_add)
    }
}

/// For each byte of a result, from the lowest, which byte it is of two arguments: 0 to 3 of the first, 4 to 7 of the
/// second, or [`ByteOrder::ZERO`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ByteOrder(pub [u8; 4]);

impl ByteOrder {
    pub const ZERO: u8 = 8;

    /// A half of the first argument, and above it a half of the second.
    pub fn halves(first_is_high: bool, second_is_high: bool) -> ByteOrder {
        let first = 2 * u8::from(first_is_high);
        let second = 4 + 2 * u8::from(second_is_high);
        ByteOrder([first, first + 1, second, second + 1])
    }

    /// The bytes that are taken from one argument, counted within it.
    pub fn bytes_of(self, argument: usize) -> impl Iterator<Item = u8> {
        self.0.into_iter().filter(move |&byte| usize::from(byte / 4) == argument).map(|byte| byte % 4)
    }

    pub fn evaluate(self, first: u32, second: u32) -> u32 {
        let both = u64::from(second) << 32 | u64::from(first);
        u32::from_le_bytes(self.0.map(|byte| both.unbounded_shr(8 * u32::from(byte)) as u8))
    }
}
