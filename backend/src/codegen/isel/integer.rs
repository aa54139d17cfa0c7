//! 32-bit integer arithmetic. It runs on the scalar unit unless an operand is already in a vector register.

use smallvec::SmallVec;
use wavesmith_isa::Op as Isa;

use super::Selector;
use super::bits::{Bits, Part};
use super::operands::Source;
use crate::ir::{Op, Sign, Type, Value};

/// From this many users on, a constant is worth a register.
const MIN_CONSTANT_USERS: u8 = 4;

/// Each row is `(outer, inner, fused)`: `outer(inner(a, b), c)` is the one instruction `fused(a, b, c)`.
const FUSIONS: &[(Op, Op, Isa)] = &[
    (Op::Add, Op::Shl, Isa::VLshlAddU32),
    (Op::Add, Op::Add, Isa::VAdd3U32),
    (Op::Add, Op::Xor, Isa::VXadU32),
    (Op::Shl, Op::Add, Isa::VAddLshlU32),
    (Op::Or, Op::Shl, Isa::VLshlOrB32),
    (Op::Or, Op::And, Isa::VAndOrB32),
    (Op::Or, Op::Or, Isa::VOr3B32),
    (Op::Xor, Op::Xor, Isa::VXor3B32),
    (Op::Min(Sign::Signed), Op::Min(Sign::Signed), Isa::VMin3I32),
    (Op::Max(Sign::Signed), Op::Max(Sign::Signed), Isa::VMax3I32),
    (Op::Min(Sign::Unsigned), Op::Min(Sign::Unsigned), Isa::VMin3U32),
    (Op::Max(Sign::Unsigned), Op::Max(Sign::Unsigned), Isa::VMax3U32),
];

impl<'a> Selector<'a> {
    pub(super) fn integer(&mut self, result: Value, op: Op, args: &[Value]) -> Part {
        let a = self.bits(args[0]).low();
        if matches!(op, Op::And | Op::Shr(_) | Op::SignExtendLow(_))
            && let Some(field) = self.extract_field(result, args[0])
        {
            return field;
        }
        match (op, args) {
            (Op::Not, _) => self.unary(Isa::SNotB32, Isa::VNotB32, a),
            (Op::ReverseBits, _) => self.unary(Isa::SBrevB32, Isa::VBfrevB32, a),
            (Op::CountOnes, _) if self.is_vector(&[a]) => self.vector(Isa::VBcntU32B32, 1, &[a.into(), 0.into()]).low(),
            (Op::CountOnes, _) => self.scalar(Isa::SBcnt1I32B32, 1, &[a.into()]).low(),
            (Op::LeadingZeros | Op::TrailingZeros, _) => {
                // For an input of zero the hardware gives -1, where 32 is wanted.
                let count = match op {
                    Op::LeadingZeros => self.unary(Isa::SFlbitI32B32, Isa::VFfbhU32, a),
                    _ => self.unary(Isa::SFf1I32B32, Isa::VFfblB32, a),
                };
                self.binary(Op::Min(Sign::Unsigned), count, Part::Constant(32))
            }
            (Op::SignExtendLow(width), _) => self.bit_field(Sign::Signed, a, 0, width.into()),
            (Op::RotateRight, &[_, count]) => self.funnel_shift(a, a, self.bits(count).low()),
            (_, &[first, second]) => {
                self.fused(op, first, second).unwrap_or_else(|| self.unfused(result, op, [first, second]))
            }
            _ => unreachable!("{op:?} is not 32-bit integer arithmetic"),
        }
    }

    /// One two-operand instruction, which may read a byte or a half of each operand.
    fn unfused(&mut self, result: Value, op: Op, args: [Value; 2]) -> Part {
        let [a, b] = args.map(|arg| self.bits(arg).low());
        let isa = match self.small_product(result) {
            _ if !self.is_vector(&[a, b]) => return self.binary(op, a, b),
            Some(Sign::Unsigned) => Isa::VMulU32U24,
            Some(Sign::Signed) => Isa::VMulI32I24,
            None => instructions(op).1,
        };
        let mut operands = args.map(|arg| (arg, self.as_absorbable_sub_word(arg)));
        let needs_literal = |part: Part| part.word().is_none() && self.as_inline(part.into()).is_none();
        if operands.iter().any(|(_, sub_word)| sub_word.is_some())
            && isa.has_e32(self.hardware.target())
            && !needs_literal(b)
        {
            if matches!(op, Op::Shl | Op::Shr(_)) {
                operands.reverse();
            }
            return self.on_sub_words(isa, &operands);
        }
        if op == Op::Mul && isa != Isa::VMulLoU32 {
            return self.vector(isa, 1, &[a.into(), b.into()]).low();
        }
        self.binary(op, a, b)
    }

    /// The sign with which both factors fit 24 bits, if `value` is such a product.
    fn small_product(&self, value: Value) -> Option<Sign> {
        let (Op::Mul, factors) = self.function.producer(value)? else { return None };
        if self.ranges.is_small_product(value) {
            return Some(Sign::Unsigned);
        }
        factors.iter().all(|&factor| self.ranges.fits(factor, Sign::Signed, 24)).then_some(Sign::Signed)
    }

    /// How `value` is computed, if folding that into its user pays: there is no other user, and the work does not move
    /// into a loop.
    pub(super) fn absorbable(&self, value: Value) -> Option<(Op, &'a [Value])> {
        let is_local = self.prescan.is_used_once(value) && self.prescan.loop_depths[value] == self.loop_depth;
        self.producer(value).filter(|_| is_local)
    }

    /// Whether `value` is a divergent `select(condition, 1, 0)`, which an addition can take as its carry.
    pub(super) fn is_carry(&self, value: Value) -> bool {
        let Some((Op::Select, &[_, if_true, if_false])) = self.absorbable(value) else { return false };
        self.function.as_constant(if_true) == Some(1)
            && self.function.as_constant(if_false) == Some(0)
            && !self.uniformity.is_uniform(value)
    }

    /// `outer(first, second)` and the operation that computes one of its operands, as one instruction, if there is one.
    fn fused(&mut self, outer: Op, first: Value, second: Value) -> Option<Part> {
        let commutes = !matches!(outer, Op::Sub | Op::Shl | Op::Shr(_));
        // Try a product first. In `(a + b) + c * d`, a multiply-add leaves `a + b` free to absorb an operand of its
        // own.
        let is_product = commutes && self.small_product(second).is_some();
        let (first, second) = if is_product { (second, first) } else { (first, second) };
        for (inner, other) in [(first, second), (second, first)].into_iter().take(1 + usize::from(commutes)) {
            let Some((op, args)) = self.absorbable(inner) else { continue };
            let a = self.bits(*args.first().unwrap_or(&other));
            let c = self.bits(other);
            let b = self.bits(*args.last().unwrap_or(&other));
            let is_vector = self.is_vector(&[a.low(), b.low(), c.low()]);
            match (outer, op, b.as_constant(), c.as_constant()) {
                // A clamp between two constants is a median.
                (Op::Max(sign), Op::Min(inner_sign), Some(greatest), Some(least))
                | (Op::Min(sign), Op::Max(inner_sign), Some(least), Some(greatest))
                    if is_vector
                        && sign == inner_sign
                        && Type::I32.integer(sign, least) <= Type::I32.integer(sign, greatest) =>
                {
                    let isa = if sign == Sign::Signed { Isa::VMed3I32 } else { Isa::VMed3U32 };
                    if self.may_fuse(isa, [args[0], args[1], other]) {
                        return Some(self.vector(isa, 1, &[a.into(), b.into(), c.into()]).low());
                    }
                }
                (Op::And, Op::Not, ..) if !is_vector => return Some(self.scalar(Isa::SAndn2B32, 1, &[c, a]).low()),
                (Op::And, Op::Not, ..) if self.fits_directly(Isa::VBfiB32, &[a, c]) => {
                    return Some(self.vector(Isa::VBfiB32, 1, &[a.into(), 0.into(), c.into()]).low());
                }
                (Op::Add, Op::Shl, Some(shift @ 1..=4), _) if !is_vector => {
                    let ops = [Isa::SLshl1AddU32, Isa::SLshl2AddU32, Isa::SLshl3AddU32, Isa::SLshl4AddU32];
                    return Some(self.scalar(ops[shift as usize - 1], 1, &[a, c]).low());
                }
                (Op::Add, Op::Select, Some(0), _) if self.is_carry(inner) => {
                    let sum = self.fresh(self.vector_class, 1);
                    let unused = self.unused_mask();
                    let carry = Source::mask(a);
                    self.vector_into(Isa::VAddcCoU32, &[sum.into(), unused], &[0.into(), c.into(), carry]);
                    return Some(Part::Word(sum.first));
                }
                // `(a & mask) | (rest & !mask)` inserts a bit field.
                (Op::Or, Op::And, Some(mask), _) if is_vector => {
                    if let Some((Op::And, &[rest, complement])) = self.absorbable(other)
                        && self.function.as_constant(complement) == Some(!mask & u64::from(u32::MAX))
                    {
                        return Some(self.vector(Isa::VBfiB32, 1, &[b.into(), a.into(), self.bits(rest).into()]).low());
                    }
                }
                _ => {}
            }
            let fusion = match (outer, op) {
                // A multiplication that reads both factors from their words saves more.
                (Op::Add, Op::Mul) if args.iter().all(|&arg| self.as_absorbable_sub_word(arg).is_some()) => None,
                (Op::Add, Op::Mul) => self.small_product(inner).map(|sign| match sign {
                    Sign::Unsigned => Isa::VMadU32U24,
                    Sign::Signed => Isa::VMadI32I24,
                }),
                _ => FUSIONS.iter().find(|fusion| (fusion.0, fusion.1) == (outer, op)).map(|fusion| fusion.2),
            };
            if let Some(isa) = fusion
                && is_vector
                && self.may_fuse(isa, [args[0], args[1], other])
            {
                return Some(self.vector(isa, 1, &[a.into(), b.into(), c.into()]).low());
            }
        }
        None
    }

    /// Whether the target has `op`, and its operands need no copy but that of a constant which many instructions share.
    fn may_fuse(&self, op: Isa, operands: [Value; 3]) -> bool {
        let is_shared = |&value: &Value| {
            self.function.as_constant(value).is_some() && self.prescan.use_count(value) >= MIN_CONSTANT_USERS
        };
        let others: SmallVec<[Bits; 3]> =
            operands.iter().filter(|it| !is_shared(it)).map(|&it| self.bits(it)).collect();
        self.hardware.supports(op) && self.fits_directly(op, &others)
    }

    fn unary(&mut self, scalar: Isa, vector: Isa, a: Part) -> Part {
        if self.is_vector(&[a]) { self.vector(vector, 1, &[a.into()]) } else { self.scalar(scalar, 1, &[a.into()]) }
            .low()
    }

    /// One two-operand instruction. Identities such as `x + 0` emit nothing; they arise here from the constant halves
    /// of 64-bit values, which the optimiser does not see.
    pub(super) fn binary(&mut self, op: Op, a: Part, b: Part) -> Part {
        const ONES: Part = Part::Constant(u32::MAX);
        match (op, a, b) {
            (Op::And | Op::Mul, Part::ZERO, _) | (Op::And | Op::Mul, _, Part::ZERO) => return Part::ZERO,
            (Op::Shl | Op::Shr(_), Part::ZERO, _) => return Part::ZERO,
            (Op::Add | Op::Or | Op::Xor, Part::ZERO, kept) | (Op::And, ONES, kept) | (Op::And, kept, ONES) => {
                return kept;
            }
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr(_), kept, Part::ZERO) => return kept,
            (Op::Mul, Part::Constant(1), kept) | (Op::Mul, kept, Part::Constant(1)) => return kept,
            _ => {}
        }
        let (scalar, vector) = instructions(op);
        if !self.is_vector(&[a, b]) {
            return self.scalar(scalar, 1, &[a.into(), b.into()]).low();
        }
        // Vector shifts take the count first.
        let (a, b) = if matches!(op, Op::Shl | Op::Shr(_)) { (b, a) } else { (a, b) };
        self.vector(vector, 1, &[a.into(), b.into()]).low()
    }

    /// `width` bits of `a` from bit `offset` on, extended.
    pub(super) fn bit_field(&mut self, sign: Sign, a: Part, offset: u32, width: u32) -> Part {
        if width >= 32 {
            return a;
        }
        let (scalar, vector) =
            if sign == Sign::Signed { (Isa::SBfeI32, Isa::VBfeI32) } else { (Isa::SBfeU32, Isa::VBfeU32) };
        let result = if self.is_vector(&[a]) {
            self.vector(vector, 1, &[a.into(), offset.into(), width.into()])
        } else {
            self.scalar(scalar, 1, &[a.into(), (width << 16 | offset).into()])
        };
        result.low()
    }

    /// The low word of `high` and `low` shifted right together by `count` modulo 32.
    pub(super) fn funnel_shift(&mut self, high: Part, low: Part, count: Part) -> Part {
        // From GFX11 on, a literal count must fit 16 bits.
        let count = if let Part::Constant(count) = count { Part::Constant(count % 32) } else { count };
        if self.is_vector(&[high, low, count]) {
            return self.vector(Isa::VAlignbitB32, 1, &[high.into(), low.into(), count.into()]).low();
        }
        let count = match count {
            Part::Constant(_) => count,
            _ => self.binary(Op::And, count, Part::Constant(31)),
        };
        self.scalar(Isa::SLshrB64, 2, &[Bits::pair(low, high), count.into()]).low()
    }
}

/// The scalar and the vector instruction of a two-operand operation.
fn instructions(op: Op) -> (Isa, Isa) {
    match op {
        Op::Add => (Isa::SAddI32, Isa::VAddU32),
        Op::Sub => (Isa::SSubI32, Isa::VSubU32),
        Op::Mul => (Isa::SMulI32, Isa::VMulLoU32),
        Op::MulHigh(Sign::Unsigned) => (Isa::SMulHiU32, Isa::VMulHiU32),
        Op::MulHigh(Sign::Signed) => (Isa::SMulHiI32, Isa::VMulHiI32),
        Op::Min(Sign::Unsigned) => (Isa::SMinU32, Isa::VMinU32),
        Op::Min(Sign::Signed) => (Isa::SMinI32, Isa::VMinI32),
        Op::Max(Sign::Unsigned) => (Isa::SMaxU32, Isa::VMaxU32),
        Op::Max(Sign::Signed) => (Isa::SMaxI32, Isa::VMaxI32),
        Op::And => (Isa::SAndB32, Isa::VAndB32),
        Op::Or => (Isa::SOrB32, Isa::VOrB32),
        Op::Xor => (Isa::SXorB32, Isa::VXorB32),
        Op::Shl => (Isa::SLshlB32, Isa::VLshlrevB32),
        Op::Shr(Sign::Unsigned) => (Isa::SLshrB32, Isa::VLshrrevB32),
        Op::Shr(Sign::Signed) => (Isa::SAshrI32, Isa::VAshrrevI32),
        _ => unreachable!("{op:?} should have been expanded"),
    }
}
