//! Comparisons and selects. Each runs on the scalar unit, through SCC, unless an operand is in a vector register or
//! the scalar unit lacks the operation.

use wavesmith_isa::Op as Isa;

use super::Selector;
use super::bits::{Bits, Part};
use super::masks::Lanes;
use super::operands::Source;
use crate::codegen::mask_op::MaskOp;
use crate::ir::{FloatCondition, IntCondition, Op, Sign, Type, Value};

impl Selector<'_> {
    /// Compares on the scalar unit if that is possible, and returns the state of SCC that means true.
    pub(super) fn scalar_compare(&mut self, op: Op, args: &[Value]) -> Option<bool> {
        let (Op::Compare(condition), &[a, b]) = (op, args) else { return None };
        let (a, b, condition) = self.comparands(a, b, condition);
        if self.is_vector(&a) || self.is_vector(&b) {
            return None;
        }
        let op = match (condition, a.words()) {
            (IntCondition::Equal, 1) => Isa::SCmpEqU32,
            (IntCondition::NotEqual, 1) => Isa::SCmpLgU32,
            (IntCondition::Less(Sign::Unsigned), 1) => Isa::SCmpLtU32,
            (IntCondition::Less(Sign::Signed), 1) => Isa::SCmpLtI32,
            (IntCondition::LessOrEqual(Sign::Unsigned), 1) => Isa::SCmpLeU32,
            (IntCondition::LessOrEqual(Sign::Signed), 1) => Isa::SCmpLeI32,
            (IntCondition::Equal, _) => Isa::SCmpEqU64,
            (IntCondition::NotEqual, _) => Isa::SCmpLgU64,
            (IntCondition::Less(Sign::Signed) | IntCondition::LessOrEqual(Sign::Signed), _) => return None,
            (IntCondition::Less(_), _) if let Some(bits) = a.as_constant().and_then(low_ones) => {
                // `2^bits - 1 < b` exactly when `b >> bits` is not zero, which is what the shift leaves in SCC.
                self.scalar(Isa::SLshrB64, 2, &[b, bits.into()]);
                return Some(true);
            }
            (IntCondition::Less(_) | IntCondition::LessOrEqual(_), _) => {
                // The scalar unit cannot order 64 bits, but its subtraction borrows exactly when the first is less.
                let is_less = matches!(condition, IntCondition::Less(_));
                let (a, b) = if is_less { (a, b) } else { (b, a) };
                self.scalar(Isa::SSubU32, 1, &[a.low().into(), b.low().into()]);
                self.scalar(Isa::SSubbU32, 1, &[a.high().into(), b.high().into()]);
                return Some(is_less);
            }
        };
        self.scalar(op, 0, &[a, b]);
        Some(true)
    }

    /// The operands of a comparison. If their high halves are the same, an unsigned comparison of the low halves
    /// decides.
    fn comparands(&self, a: Value, b: Value, condition: IntCondition) -> (Bits, Bits, IntCondition) {
        let (a, b) = (self.bits(a), self.bits(b));
        if a.words() == 1 || a.high() != b.high() {
            return (a, b, condition);
        }
        let condition = match condition {
            IntCondition::Less(_) => IntCondition::Less(Sign::Unsigned),
            IntCondition::LessOrEqual(_) => IntCondition::LessOrEqual(Sign::Unsigned),
            equality => equality,
        };
        (a.low().into(), b.low().into(), condition)
    }

    /// The lanes in which a comparison's result is `sense`.
    pub(super) fn compare(&mut self, op: Op, args: &[Value], sense: bool) -> Lanes {
        if let Some(set) = self.scalar_compare(op, args) {
            return Lanes { mask: self.mask_of_scc(set == sense), inverted: false, exact: false };
        }
        if let (Op::FCompare(condition), &[a, b]) = (op, args)
            && self.function.type_of(a) == Type::F32
            && let Some(halves) = self.as_half(a).zip(self.as_half(b))
        {
            let mask = self.new_mask().into();
            self.on_halves(half_comparisons(condition)[usize::from(!sense)], &[mask], &[halves.0, halves.1]);
            return Lanes { mask, inverted: false, exact: true };
        }
        let is_double = self.function.type_of(args[0]) == Type::F64;
        let (isa, sources) = match op {
            Op::Compare(condition) => {
                let (a, b, condition) = self.comparands(args[0], args[1], condition);
                (integer_comparisons(condition, a.words() == 2)[usize::from(!sense)], [a.into(), b.into()])
            }
            Op::FCompare(condition) => (
                float_comparisons(condition, is_double)[usize::from(!sense)],
                [self.float(args[0]), self.float(args[1])],
            ),
            Op::FClass(classes) => {
                let isa = if is_double { Isa::VCmpClassF64 } else { Isa::VCmpClassF32 };
                (isa, [self.float(args[0]), u32::from(classes).into()])
            }
            _ => unreachable!("{op:?} does not give a Bool"),
        };
        let mask = self.new_mask().into();
        self.vector_into(isa, &[mask], &sources);
        Lanes { mask, inverted: false, exact: true }
    }

    /// `if condition { a } else { b }`, on the scalar unit if all three are there.
    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value) -> Bits {
        let if_true = self.bits(a);
        let if_false = self.bits(b);
        if self.uniformity.is_uniform(condition) && !self.is_vector(&if_true) && !self.is_vector(&if_false) {
            let choose = |this: &mut Self, a: Bits, b: Bits| {
                let sources = if this.test(condition) { [a, b] } else { [b, a] };
                this.scalar(MaskOp::Select.for_mask_of(a.words()), a.words(), &sources)
            };
            return if if_true.words() == 2 && if_true.high() == if_false.high() {
                Bits::pair(choose(self, if_true.low().into(), if_false.low().into()).low(), if_true.high())
            } else {
                choose(self, if_true, if_false)
            };
        }
        let lanes = self.lanes(condition, true);
        let (a, b) = (self.float(a), self.float(b));
        let (a, b) = if lanes.inverted { (b, a) } else { (a, b) };
        let mask = self.mask_bits(lanes.mask);
        a.bits.map(|index, _| {
            // The modifiers for negation and absolute value apply to the word with the sign bit.
            let is_top = index + 1 == a.bits.len();
            let half =
                |it: Source| if is_top { Source { bits: it.bits[index].into(), ..it } } else { it.bits[index].into() };
            self.select_word(mask, half(a), half(b))
        })
    }

    pub(super) fn select_word(&mut self, mask: Bits, if_set: Source, if_clear: Source) -> Part {
        let is_plain = |source: Source| !source.negate && !source.absolute;
        if if_set.bits == if_clear.bits && is_plain(if_set) && is_plain(if_clear) {
            return if_set.bits.low();
        }
        self.vector(Isa::VCndmaskB32, 1, &[if_clear, if_set, Source::mask(mask)]).low()
    }
}

/// `n`, if `mask` is `2^n - 1` and `n` is below 64.
fn low_ones(mask: u64) -> Option<u32> {
    mask.checked_add(1).filter(|next| next.is_power_of_two()).map(u64::ilog2)
}

/// The vector comparison and its opposite.
fn integer_comparisons(condition: IntCondition, is_wide: bool) -> [Isa; 2] {
    use Isa::*;
    let (narrow, wide) = match condition {
        IntCondition::Equal => ([VCmpEqU32, VCmpNeU32], [VCmpEqU64, VCmpNeU64]),
        IntCondition::NotEqual => ([VCmpNeU32, VCmpEqU32], [VCmpNeU64, VCmpEqU64]),
        IntCondition::Less(Sign::Unsigned) => ([VCmpLtU32, VCmpGeU32], [VCmpLtU64, VCmpGeU64]),
        IntCondition::Less(Sign::Signed) => ([VCmpLtI32, VCmpGeI32], [VCmpLtI64, VCmpGeI64]),
        IntCondition::LessOrEqual(Sign::Unsigned) => ([VCmpLeU32, VCmpGtU32], [VCmpLeU64, VCmpGtU64]),
        IntCondition::LessOrEqual(Sign::Signed) => ([VCmpLeI32, VCmpGtI32], [VCmpLeI64, VCmpGtI64]),
    };
    if is_wide { wide } else { narrow }
}

/// The vector comparison and its exact opposite. Because of NaN, the opposite of "less" is "not less", and not "greater
/// or equal".
fn float_comparisons(condition: FloatCondition, is_double: bool) -> [Isa; 2] {
    use Isa::*;
    let (single, double) = match condition {
        FloatCondition::Equal => ([VCmpEqF32, VCmpNeqF32], [VCmpEqF64, VCmpNeqF64]),
        FloatCondition::NotEqual => ([VCmpNeqF32, VCmpEqF32], [VCmpNeqF64, VCmpEqF64]),
        FloatCondition::Less => ([VCmpLtF32, VCmpNltF32], [VCmpLtF64, VCmpNltF64]),
        FloatCondition::LessOrEqual => ([VCmpLeF32, VCmpNleF32], [VCmpLeF64, VCmpNleF64]),
        FloatCondition::Unordered => ([VCmpUF32, VCmpOF32], [VCmpUF64, VCmpOF64]),
    };
    if is_double { double } else { single }
}

/// The same for `f16`s.
fn half_comparisons(condition: FloatCondition) -> [Isa; 2] {
    use Isa::*;
    match condition {
        FloatCondition::Equal => [VCmpEqF16, VCmpNeqF16],
        FloatCondition::NotEqual => [VCmpNeqF16, VCmpEqF16],
        FloatCondition::Less => [VCmpLtF16, VCmpNltF16],
        FloatCondition::LessOrEqual => [VCmpLeF16, VCmpNleF16],
        FloatCondition::Unordered => [VCmpUF16, VCmpOF16],
    }
}
