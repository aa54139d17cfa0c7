//! Identities of narrow floats, which the source widens to `f32` for each operation and then rounds again.
//!
//! An `f32` has more than twice the bits of an `f16`. So a sum or a product that is rounded to `f32` and then to `f16`
//! equals one that is rounded once (Figueroa, "When is double rounding innocuous?"), and a product is not rounded in
//! `f32` at all.

use super::{Simplifier, Stage};
use crate::ir::builder::Emit;
use crate::ir::fields::HALF_SIGN;
use crate::ir::pattern::Node::{Constant, Immediate, Unary};
use crate::ir::{HalfOp, NarrowFloat, Op, Sign, Type, Value, Values};

/// The bits in the significand of an `f32`.
const SINGLE_PRECISION: u32 = 24;
const HALF_PRECISION: u32 = 11;
/// How many multiplications deep a product is known to be exact. That allows four factors. Each is 0, or between
/// 2^-24 and 2^24, or not finite, so their product neither overflows nor underflows.
const MAX_PRODUCT_DEPTH: u32 = 2;

impl Simplifier<'_> {
    pub(super) fn widen_narrow_float(&mut self, format: NarrowFloat, bits: Value) -> Option<Value> {
        let widen = |this: &mut Self, bits| this.emit(Op::NarrowToFloat(format), &[bits], Type::F32);
        let (op, inner) = match self.node(bits) {
            _ if format.bits() != 16 => return None,
            Immediate(Op::Xor, inner, flipped) if flipped as u16 == 0x8000 => (Op::FNeg, inner),
            Immediate(Op::And, inner, kept) if kept as u16 == 0x7fff => (Op::FAbs, inner),
            _ => return None,
        };
        let number = widen(self, inner);
        Some(self.unary(op, number))
    }

    /// `number` rounded to `f16`, as one operation on `f16`s.
    pub(super) fn half_arithmetic(&mut self, number: Value) -> Option<Value> {
        let (op, args) = self.f.producer(number)?;
        let half_op = match op {
            Op::FAdd | Op::FSub => HalfOp::Add,
            Op::FMul => HalfOp::Mul,
            Op::FMin => HalfOp::Min,
            Op::FMax => HalfOp::Max,
            // Here rounding twice does differ.
            Op::Fma if self.may_contract() => HalfOp::Fma,
            _ => return None,
        };
        let args = Values::from_slice(args);
        if !args.iter().all(|&arg| self.is_half(arg)) {
            return None;
        }
        let mut halves: Values = args.iter().map(|&arg| self.as_half(arg)).collect();
        if op == Op::FSub {
            halves[1] = self.immediate(Op::Xor, halves[1], HALF_SIGN.into());
        }
        Some(self.emit(Op::Half(half_op), &halves, Type::I32))
    }

    /// The sum of two `f16`s as a multiply-add, if one is a product and the kernel asks to fuse.
    pub(super) fn fuse_halves(&mut self, a: Value, b: Value) -> Option<Value> {
        let candidates = [(a, b), (b, a)].into_iter().filter_map(|(term, addend)| {
            let (product, sign) = match self.node(term) {
                Immediate(Op::Xor, product, sign) if sign == HALF_SIGN.into() => (product, sign),
                _ => (term, 0),
            };
            Some((self.summary.uses[product], self.f.operands(Op::Half(HalfOp::Mul), product)?, sign, addend))
        });
        let (_, (x, y), sign, addend) = candidates.min_by_key(|&(uses, ..)| uses).filter(|_| self.may_contract())?;
        let x = self.immediate(Op::Xor, x, sign);
        Some(self.emit(Op::Half(HalfOp::Fma), &[x, y, addend], Type::I32))
    }

    pub(super) fn may_contract(&self) -> bool {
        self.f.signature.contract && self.stage == Stage::Source
    }

    /// Whether an `f32` product is never rounded, so that fusing it into a sum changes nothing.
    pub(super) fn is_exact_product(&self, product: Value) -> bool {
        self.f.type_of(product) == Type::F32 && self.precision(product, MAX_PRODUCT_DEPTH).is_some()
    }

    /// The most significant bits that an `f32` has, if it is made of narrow numbers without any rounding.
    fn precision(&self, number: Value, depth: u32) -> Option<u32> {
        let number = self.magnitude_of(number);
        let bits = match self.f.producer(number) {
            // It has the range of an `f32`, so its products may overflow.
            Some((Op::NarrowToFloat(NarrowFloat::Bf16), _)) => return None,
            Some((Op::NarrowToFloat(format), _)) => format.fraction_bits() + 1,
            Some((Op::IntToFloat(sign), &[integer])) => self.integer_precision(sign, integer),
            Some((Op::FMul, &[a, b])) if depth > 0 => self.precision(a, depth - 1)? + self.precision(b, depth - 1)?,
            _ => {
                let bits = self.f.as_constant(number)? as u32;
                let exponent = (bits >> 23 & 0xff) as i32 - 127;
                (-24..24).contains(&exponent).then(|| SINGLE_PRECISION - (bits | 1 << 23).trailing_zeros())?
            }
        };
        (bits <= SINGLE_PRECISION).then_some(bits)
    }

    /// The least `n` for which the magnitude of an integer is at most `2^n`.
    fn integer_precision(&self, sign: Sign, integer: Value) -> u32 {
        let range = self.range(integer);
        let greatest = range.low(sign).unsigned_abs().max(range.high(sign).unsigned_abs());
        greatest.max(2).next_power_of_two().ilog2()
    }

    /// `number` without the negation and the absolute value that compute it.
    fn magnitude_of(&self, number: Value) -> Value {
        let strip = |op: Op, number: Value| match self.node(number) {
            Unary(outer, inner) if outer == op => inner,
            _ => number,
        };
        strip(Op::FAbs, strip(Op::FNeg, number))
    }

    /// Whether an `f32` always holds a number that an `f16` holds too.
    fn is_half(&self, number: Value) -> bool {
        match self.node(self.magnitude_of(number)) {
            Unary(Op::NarrowToFloat(format), _) => format == NarrowFloat::F16,
            Unary(Op::IntToFloat(sign), integer) => self.integer_precision(sign, integer) <= HALF_PRECISION,
            Constant(bits) => {
                let constant = f32::from_bits(bits as u32);
                NarrowFloat::F16.to_f32(NarrowFloat::F16.round(constant)) == constant
            }
            _ => false,
        }
    }

    /// The `f16` of a number for which [`Self::is_half`] holds.
    fn as_half(&mut self, number: Value) -> Value {
        let (op, inner, mask) = match self.node(number) {
            Unary(Op::NarrowToFloat(_), half) => return half,
            Unary(Op::FNeg, inner) => (Op::Xor, inner, HALF_SIGN),
            Unary(Op::FAbs, inner) => (Op::And, inner, HALF_SIGN - 1),
            _ => return self.emit(Op::FloatToNarrow(NarrowFloat::F16), &[number], Type::I32),
        };
        let half = self.as_half(inner);
        self.immediate(op, half, mask.into())
    }
}
