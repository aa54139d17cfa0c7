//! The meaning of the pure operations on constant bits, shared by folding, promotion and the interpreter.
//!
//! Every host gives the same bits. Arithmetic that gives a NaN gives the positive quiet one. The approximate `Exp2`,
//! `Log2`, `Sin` and `Cos` come from the `libm` crate, because `std` leaves them to the host's maths library. Their
//! last bits may still differ from the hardware's.

use std::f64::consts::TAU;

use smallvec::SmallVec;

use super::{Approximation, FloatCondition, Function, IntCondition, Op, Sign, Type, Value};

/// The bits that `op` gives for arguments with these bits, all zero-extended.
///
/// `operand` is the type of the first argument and `result` that of the result. The answer is `None` unless the
/// operation is a function of its arguments alone.
pub fn evaluate(op: Op, operand: Type, args: &[u64], result: Type) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Select, &[condition, then, otherwise]) => Some(if condition != 0 { then } else { otherwise }),
        (Op::Bitcast, &[bits]) => Some(bits),
        (Op::NarrowToFloat(format), &[bits]) => Some(format.to_f32(bits as u32).to_bits().into()),
        (Op::FloatToNarrow(format) | Op::PackFloats(format), _) => {
            let round = |&bits: &u64| u64::from(format.round(f32::from_bits(bits as u32)));
            Some(args.iter().map(round).rfold(0, |packed, bits| packed << format.bits() | bits))
        }
        (Op::Half(op), _) => Some(op.evaluate(args, 0)),
        (Op::Packed(op), _) => Some(op.evaluate(args, 0) | op.evaluate(args, 16) << 16),
        (Op::Dot(kind), &[a, b, sum]) => Some(kind.evaluate(a as u32, b as u32, sum as u32).into()),
        (Op::Permute(order), &[first, second]) => Some(order.evaluate(first as u32, second as u32).into()),
        _ if operand.is_float() => on_floats(op, operand, args, result),
        (_, &[a]) => on_one_integer(op, operand, a, result),
        (_, &[a, b]) => on_two_integers(op, operand, a, b),
        _ => None,
    };
    bits.map(|bits| bits & result.mask())
}

impl Function {
    /// The constant that `op` gives, if it is a function of `args` alone and they are all constants.
    pub fn fold(&mut self, op: Op, args: &[Value], result: Type) -> Option<Value> {
        let bits = args.iter().map(|&arg| self.as_constant(arg)).collect::<Option<SmallVec<[u64; 3]>>>()?;
        let bits = evaluate(op, self.type_of(*args.first()?), &bits, result)?;
        Some(self.constant(result, bits))
    }
}

impl Type {
    /// The integer that `bits` of this type stand for.
    pub fn integer(self, sign: Sign, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        match sign {
            Sign::Unsigned => bits.into(),
            Sign::Signed => ((bits << unused) as i64 >> unused).into(),
        }
    }

    /// The number that `bits` of this float type stand for.
    pub fn float(self, bits: u64) -> f64 {
        if self == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The bits of the float of this type that is nearest to `number`.
    pub fn float_bits(self, number: f64) -> u64 {
        match self {
            Type::F32 if number.is_nan() => 0x7fc0_0000,
            Type::F32 => (number as f32).to_bits().into(),
            _ if number.is_nan() => 0x7ff8 << 48,
            _ => number.to_bits(),
        }
    }

    /// The highest bit.
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }
}

fn on_one_integer(op: Op, ty: Type, a: u64, result: Type) -> Option<u64> {
    let unused = 64 - ty.bits();
    Some(match op {
        Op::Not => !a,
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a.leading_zeros() - unused).into(),
        Op::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Op::ReverseBits => a.reverse_bits() >> unused,
        Op::SignExtendLow(bits) => ((a << (64 - bits)) as i64 >> (64 - bits)) as u64,
        Op::Extend(sign) => ty.integer(sign, a) as u64,
        Op::Low => a,
        Op::High => a >> 32,
        Op::IntToFloat(sign) if result == Type::F32 => (ty.integer(sign, a) as f32).to_bits().into(),
        Op::IntToFloat(sign) => (ty.integer(sign, a) as f64).to_bits(),
        _ => return None,
    })
}

fn on_two_integers(op: Op, ty: Type, a: u64, b: u64) -> Option<u64> {
    let int = |sign, bits| ty.integer(sign, bits);
    let count = b as u32 % ty.bits();
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::AddSaturating => a.saturating_add(b).min(ty.mask()),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHigh(sign) => (int(sign, a).wrapping_mul(int(sign, b)) >> ty.bits()) as u64,
        Op::Div(sign) => int(sign, a).checked_div(int(sign, b)).unwrap_or(0) as u64,
        Op::Rem(sign) => int(sign, a).checked_rem(int(sign, b)).unwrap_or(0) as u64,
        Op::Min(sign) => int(sign, a).min(int(sign, b)) as u64,
        Op::Max(sign) => int(sign, a).max(int(sign, b)) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr(sign) => (int(sign, a) >> count) as u64,
        Op::RotateRight => a >> count | a << ((ty.bits() - count) % ty.bits()),
        Op::Pair => a | b << 32,
        Op::Compare(condition) => u64::from(match condition {
            IntCondition::Equal => a == b,
            IntCondition::NotEqual => a != b,
            IntCondition::Less(sign) => int(sign, a) < int(sign, b),
            IntCondition::LessOrEqual(sign) => int(sign, a) <= int(sign, b),
        }),
        _ => return None,
    })
}

/// Works in `f64`, which is wide enough that rounding its sum, product, quotient or root again to `f32` does no harm.
fn on_floats(op: Op, ty: Type, args: &[u64], result: Type) -> Option<u64> {
    let bits = |index: usize| args.get(index).copied().unwrap_or(0);
    let a = ty.float(bits(0));
    let b = ty.float(bits(1));
    let c = ty.float(bits(2));
    let number = match op {
        Op::FNeg => return Some(bits(0) ^ ty.sign_bit()),
        Op::FAbs => return Some(bits(0) & !ty.sign_bit()),
        Op::CopySign => return Some(bits(0) & !ty.sign_bit() | bits(1) & ty.sign_bit()),
        Op::FrexpExponent => return Some(libm::frexp(a).1 as u64),
        Op::FCompare(condition) => return Some(holds(condition, a, b).into()),
        Op::FClass(mask) => return Some(u64::from(mask >> class(ty, bits(0)) & 1)),
        Op::FloatToInt(sign) => return Some(saturate(a, sign, result)),
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Fma if ty == Type::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::Sqrt => a.sqrt(),
        Op::FMin => minimum(a, b),
        Op::FMax => -minimum(-a, -b),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::RoundEven => a.round_ties_even(),
        Op::Ldexp => libm::ldexp(a, bits(1) as i32),
        Op::FrexpMantissa => libm::frexp(a).0,
        Op::Approximate(function) if ty == Type::F32 => flush(approximate(function, flush(a))),
        Op::Approximate(function) => approximate(function, a),
        Op::ConvertFloat => a,
        _ => return None,
    };
    Some(result.float_bits(number))
}

fn holds(condition: FloatCondition, a: f64, b: f64) -> bool {
    match condition {
        FloatCondition::Equal => a == b,
        FloatCondition::NotEqual => a != b,
        FloatCondition::Less => a < b,
        FloatCondition::LessOrEqual => a <= b,
        FloatCondition::Unordered => a.is_nan() || b.is_nan(),
    }
}

/// Takes -0 to be below +0, as the hardware does.
pub(super) fn minimum(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

fn saturate(number: f64, sign: Sign, ty: Type) -> u64 {
    match (sign, ty) {
        (Sign::Unsigned, Type::I32) => (number as u32).into(),
        (Sign::Signed, Type::I32) => number as i32 as u64,
        (Sign::Unsigned, _) => number as u64,
        (Sign::Signed, _) => number as i64 as u64,
    }
}

/// The bit of an `FClass` mask that stands for this float.
fn class(ty: Type, bits: u64) -> u32 {
    let lowest_normal = 1 << if ty == Type::F32 { 23 } else { 52 };
    let magnitude = bits & !ty.sign_bit();
    let infinity = ty.float_bits(f64::INFINITY);
    if magnitude > infinity {
        return u32::from(magnitude & lowest_normal >> 1 != 0);
    }
    let rank = [1, lowest_normal, infinity].into_iter().filter(|&bound| magnitude >= bound).count() as u32;
    if bits == magnitude { 6 + rank } else { 5 - rank }
}

fn flush(number: f64) -> f64 {
    if (number as f32).is_subnormal() { 0.0f64.copysign(number) } else { number }
}

fn approximate(function: Approximation, x: f64) -> f64 {
    match function {
        Approximation::Reciprocal => x.recip(),
        Approximation::ReciprocalSqrt => x.sqrt().recip(),
        Approximation::Sqrt => x.sqrt(),
        Approximation::Exp2 => libm::exp2(x),
        Approximation::Log2 => libm::log2(x),
        Approximation::Sin => libm::sin(x % 1.0 * TAU),
        Approximation::Cos => libm::cos(x % 1.0 * TAU),
    }
}
