//! Expansion of the dot products and the 8-bit floats that a target lacks.
//!
//! It runs after loads have been merged, so that it sees which bytes share a word and can widen two at once.
//!
//! Requires valid IR. Ensures that each `Dot`, and each conversion of an 8-bit float, has an instruction on the target.
//!
//! ```text
//!                                       b = shl x, 8
//! y = narrow_to_float.e5m2 x      =>    h = and b, 0xff00ff00
//!                                       y = narrow_to_float.f16 h
//! ```

use wavesmith_isa::Target;

use super::native::{converts, dot_instruction};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::fields::{Fields, low_mask};
use crate::ir::{DotKind, FloatCondition, Function, IntCondition, NarrowFloat, Op, Sign, Type, Value};

const SHIFT_RIGHT: Op = Op::Shr(Sign::Unsigned);

/// Returns whether anything was expanded.
pub fn expand_narrow(f: &mut Function, target: Target) -> bool {
    let is_lacking = |op: Op| match op {
        Op::NarrowToFloat(format) | Op::FloatToNarrow(format) | Op::PackFloats(format) => !converts(format, target),
        Op::Dot(kind) => dot_instruction(kind, target).is_none(),
        _ => false,
    };
    let mut changed = false;
    f.rewrite_lists(f.body, &mut |f, insts| {
        if !insts.iter().any(|&inst| is_lacking(f[inst].op)) {
            return;
        }
        changed = true;
        for inst in std::mem::take(insts) {
            if is_lacking(f[inst].op) {
                let data = f[inst].clone();
                let value = expansion(&mut Cursor { f, insts, location: data.location }, data.op, &data.args);
                f.replace_with_copy(inst, value);
            }
            insts.push(inst);
        }
    });
    changed
}

fn expansion(at: &mut Cursor, op: Op, args: &[Value]) -> Value {
    match (op, args) {
        (Op::NarrowToFloat(format), &[bits]) if format.has_unsigned_zero() => widen_by_scaling(at, format, bits),
        (Op::NarrowToFloat(format), &[bits]) => widen_through_half(at, format, bits),
        (Op::FloatToNarrow(format), &[number]) => round(at, format, number),
        (Op::PackFloats(format), &[low, high]) => {
            let low = round(at, format, low);
            let high = round(at, format, high);
            let high = at.immediate(Op::Shl, high, 8);
            at.binary(Op::Or, low, high)
        }
        (Op::Dot(kind), &[a, b, sum]) => dot(at, kind, [a, b], sum),
        _ => unreachable!("every target has `{op}`"),
    }
}

/// Widens one of OCP's formats. Every other byte of its word becomes an `f16`, and value numbering then shares that
/// work with the byte two places on.
fn widen_through_half(at: &mut Cursor, format: NarrowFloat, bits: Value) -> Value {
    let (word, offset) = at.f.locate(bits, 0, 8, 8);
    let on_top = at.immediate(Op::Shl, word, (8 - offset % 16).into());
    let halves = if format == NarrowFloat::E5M2 {
        at.immediate(Op::And, on_top, 0xff00_ff00)
    } else {
        let lowered = at.immediate(SHIFT_RIGHT, on_top, 1);
        let magnitudes = at.immediate(Op::And, lowered, 0x3f80_3f80);
        // Only the seven ones of a NaN carry into the exponent's top bit, and with that bit they are a NaN in `f16`.
        let carried = at.immediate(Op::Add, magnitudes, 0x0080_0080);
        let nans = at.immediate(Op::And, carried, 0x4000_4000);
        let unsigned = at.binary(Op::Or, nans, magnitudes);
        let signs = at.immediate(Op::And, on_top, 0x8000_8000);
        at.binary(Op::Or, signs, unsigned)
    };
    let half = at.immediate(SHIFT_RIGHT, halves, (offset / 16 * 16).into());
    let number = at.emit(Op::NarrowToFloat(NarrowFloat::F16), &[half], Type::F32);
    scale(at, number, NarrowFloat::F16.bias() - format.bias())
}

/// Widens a format with an unsigned zero, by putting its fields in those of an `f32`.
fn widen_by_scaling(at: &mut Cursor, format: NarrowFloat, bits: Value) -> Value {
    let shift = 23 - format.fraction_bits();
    let extended = at.emit(Op::SignExtendLow(8), &[bits], Type::I32);
    let moved = at.immediate(Op::Shl, extended, shift.into());
    let fields = at.immediate(Op::And, moved, 1 << 31 | 0x7f << shift);
    let unscaled = at.emit(Op::Bitcast, &[fields], Type::F32);
    let number = scale(at, unscaled, 127 - format.bias());
    let negative_zero = at.f.constant(Type::I32, 1 << 31);
    let is_nan = at.compare(IntCondition::Equal, fields, negative_zero);
    let nan = at.f.constant(Type::F32, f32::NAN.to_bits().into());
    at.emit(Op::Select, &[is_nan, nan, number], Type::F32)
}

fn scale(at: &mut Cursor, number: Value, doublings: u32) -> Value {
    at.immediate(Op::FMul, number, u64::from(127 + doublings) << 23)
}

/// Rounds by adding a power of two whose last place is that of the result. The sum's low bits are then the significand.
fn round(at: &mut Cursor, format: NarrowFloat, number: Value) -> Value {
    let shift = 23 - format.fraction_bits();
    // The exponent field, in an `f32`, of the format's least normal number.
    let least = 128 - format.bias();
    let too_great = (format.greatest() + 1 + ((least - 1) << format.fraction_bits())) << shift;

    let bits = at.emit(Op::Bitcast, &[number], Type::I32);
    let magnitude = at.immediate(Op::And, bits, 0x7fff_ffff);
    let magnitude = at.immediate(Op::Min(Sign::Unsigned), magnitude, too_great.into());
    let exponent = at.immediate(Op::And, magnitude, 0x7f80_0000);
    let exponent = at.immediate(Op::Max(Sign::Unsigned), exponent, (least << 23).into());
    // The addend's low byte takes `least` off the exponent that is added below. It is even, so ties are not affected.
    let rebias = (least << format.fraction_bits()).wrapping_neg() & 0xff;
    let addend = at.immediate(Op::Add, exponent, (shift << 23 | rebias).into());
    let [magnitude, addend] = [magnitude, addend].map(|bits| at.emit(Op::Bitcast, &[bits], Type::F32));
    let sum = at.binary(Op::FAdd, magnitude, addend);
    let significand = at.emit(Op::Bitcast, &[sum], Type::I32);
    let exponent = at.immediate(SHIFT_RIGHT, exponent, shift.into());
    let mut unsigned = at.binary(Op::Add, significand, exponent);

    if format == NarrowFloat::E5M2 {
        let is_nan = at.emit(Op::FCompare(FloatCondition::Unordered), &[number, number], Type::Bool);
        let nan = at.f.constant(Type::I32, 0x7f);
        unsigned = at.emit(Op::Select, &[is_nan, nan, unsigned], Type::I32);
    }
    let top_byte = at.immediate(SHIFT_RIGHT, bits, 24);
    let sign = at.immediate(Op::And, top_byte, 0x80);
    // Adding 0x7f sets the sign's bit unless the magnitude is zero, or is the NaN that has that bit already.
    let sign = if format.has_unsigned_zero() {
        let carried = at.immediate(Op::Add, unsigned, 0x7f);
        at.binary(Op::And, sign, carried)
    } else {
        sign
    };
    let signed = at.binary(Op::Or, sign, unsigned);
    at.immediate(Op::And, signed, 0xff)
}

/// A dot product, one lane after another.
fn dot(at: &mut Cursor, kind: DotKind, words: [Value; 2], sum: Value) -> Value {
    let bits = if let DotKind::Integers(bits, ..) = kind { bits } else { 16 };
    (0..32).step_by(bits.into()).fold(sum, |sum, offset| {
        let lanes = words.map(|word| at.immediate(SHIFT_RIGHT, word, offset));
        if let DotKind::Integers(_, a_sign, b_sign) = kind {
            let [a, b] = [(lanes[0], a_sign), (lanes[1], b_sign)].map(|(lane, sign)| match sign {
                Sign::Unsigned => at.immediate(Op::And, lane, low_mask(bits.into()).into()),
                Sign::Signed => at.emit(Op::SignExtendLow(bits), &[lane], Type::I32),
            });
            let product = at.binary(Op::Mul, a, b);
            return at.binary(Op::Add, sum, product);
        }
        let format = if kind == DotKind::F16 { NarrowFloat::F16 } else { NarrowFloat::Bf16 };
        let [a, b] = lanes.map(|lane| at.emit(Op::NarrowToFloat(format), &[lane], Type::F32));
        at.emit(Op::Fma, &[a, b, sum], Type::F32)
    })
}
