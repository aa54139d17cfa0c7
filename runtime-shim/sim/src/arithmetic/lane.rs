//! How a value of each type lies in rows of words.

use half::f16;

use super::format::{DOUBLE, Format, HALF, SINGLE};
use super::{FLAG, Outputs, Row};

/// The type of a source or result. It decides what constants and modifiers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// A lane's bit of a mask.
    Bit,
    U16,
    F16,
    U32,
    F32,
    U64,
    I64,
    F64,
}

impl Type {
    pub fn words(self) -> usize {
        if matches!(self, Type::U64 | Type::I64 | Type::F64) { 2 } else { 1 }
    }

    pub fn is_half(self) -> bool {
        matches!(self, Type::U16 | Type::F16)
    }

    pub fn format(self) -> Option<Format> {
        match self {
            Type::F16 => Some(HALF),
            Type::F32 => Some(SINGLE),
            Type::F64 => Some(DOUBLE),
            _ => None,
        }
    }
}

pub(crate) trait Source {
    const TYPE: Type;
    fn read(rows: [&Row; 2], lane: usize) -> Self;
}

pub(crate) trait Outcome {
    const TYPE: Type;
    fn write(self, outputs: &mut Outputs, lane: usize);
}

macro_rules! numbers {
    ($($number:ty, $type:ident, $bits:ty, $from:expr, $to:expr;)*) => {$(
        impl Source for $number {
            const TYPE: Type = Type::$type;
            #[inline(always)]
            fn read([low, high]: [&Row; 2], lane: usize) -> $number {
                let high = if const { size_of::<$bits>() == 8 } { high[lane] } else { 0 };
                $from(((high as u64) << 32 | low[lane] as u64) as $bits)
            }
        }

        impl Outcome for $number {
            const TYPE: Type = Type::$type;
            #[inline(always)]
            fn write(self, outputs: &mut Outputs, lane: usize) {
                let bits = $to(self) as u64;
                outputs[0][lane] = bits as u32;
                if const { size_of::<$bits>() == 8 } {
                    outputs[1][lane] = (bits >> 32) as u32;
                }
            }
        }
    )*};
}

numbers! {
    u16, U16, u16, std::convert::identity, std::convert::identity;
    i16, U16, u16, u16::cast_signed, i16::cast_unsigned;
    f16, F16, u16, f16::from_bits, f16::to_bits;
    u32, U32, u32, std::convert::identity, std::convert::identity;
    i32, U32, u32, u32::cast_signed, i32::cast_unsigned;
    f32, F32, u32, f32::from_bits, f32::to_bits;
    u64, U64, u64, std::convert::identity, std::convert::identity;
    i64, I64, u64, u64::cast_signed, i64::cast_unsigned;
    f64, F64, u64, f64::from_bits, f64::to_bits;
}

impl Source for bool {
    const TYPE: Type = Type::Bit;
    #[inline(always)]
    fn read(rows: [&Row; 2], lane: usize) -> bool {
        rows[0][lane] & 1 != 0
    }
}

impl Outcome for bool {
    const TYPE: Type = Type::Bit;
    #[inline(always)]
    fn write(self, outputs: &mut Outputs, lane: usize) {
        outputs[FLAG][lane] = self as u32;
    }
}

impl<T: Outcome> Outcome for (T, bool) {
    const TYPE: Type = T::TYPE;
    #[inline(always)]
    fn write(self, outputs: &mut Outputs, lane: usize) {
        self.0.write(outputs, lane);
        self.1.write(outputs, lane);
    }
}
