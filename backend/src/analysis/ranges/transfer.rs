//! Transfer functions: the range of an operation's result, from the ranges of its arguments.

use wavesmith_isa::Chip;

use super::{Range, RangeAnalysis, SIGNS};
use crate::ir::{Function, Op, Sign, Type, Value, Width};

/// No target has this much shared memory.
const SHARED_MEMORY_BOUND: u64 = 1 << 18;

impl RangeAnalysis {
    /// The range of what `op` gives for `args` at this point of the sweep.
    pub fn range_of(&self, f: &Function, op: Op, args: &[Value], ty: Type) -> Range {
        if ty.is_float() {
            return Range::full(ty);
        }
        let range = |value| self.range(f, value);
        match (op, args) {
            (Op::Compare(condition), &[a, b]) => {
                self.decide(f, condition, a, b).map_or(Range::full(ty), |holds| Range::constant(ty, holds.into()))
            }
            (Op::Select, &[condition, a, b]) => match range(condition).as_constant() {
                Some(holds) => range(if holds != 0 { a } else { b }),
                None => range(a).join(range(b)),
            },
            (Op::Sub, &[a, b]) if self.is_at_most(f, Sign::Unsigned, b, a) => {
                let a = range(a);
                let b = range(b);
                binary(op, a, b, ty).meet(Range::up_to(ty, a.max.saturating_sub(b.min)))
            }
            (Op::Ballot, _) => Range::up_to(ty, u64::MAX >> (64 - self.wave_size)),
            (Op::CountBelowLane, _) => Range::up_to(ty, u64::from(self.wave_size) - 1),
            (Op::FloatToNarrow(format) | Op::PackFloats(format), _) => {
                Range::up_to(ty, (1 << (format.bits() * args.len() as u32)) - 1)
            }
            (Op::Half(_), _) => Range::up_to(ty, 0xffff),
            (Op::Permute(order), &[a, b]) => {
                Range::full(ty).within_bits(order.evaluate(range(a).bits as u32, range(b).bits as u32).into())
            }
            (Op::ArrayGet(subscript), _) => loaded(f.arrays[subscript.array].width, ty),
            (_, []) => self.leaf(f, op, ty),
            (_, &[a]) => unary(op, range(a), ty),
            (_, &[a, b]) => binary(op, range(a), range(b), ty),
            _ => Range::full(ty),
        }
    }

    /// The range of an operation without arguments.
    fn leaf(&self, f: &Function, op: Op, ty: Type) -> Range {
        let size = |axis| match f.signature.group_size {
            Some(size) => Range::constant(ty, size[axis as usize].max(1).into()),
            None => Range::wrapping(ty, 1, Chip::MAX_GROUP_SIZE.into()),
        };
        // The grid has fewer than 2^32 work-items along each axis.
        let groups = |axis| u64::from(u32::MAX) / size(axis).min;
        match op {
            Op::GroupSize(axis) => size(axis),
            Op::LocalId(axis) => Range::up_to(ty, size(axis).max - 1),
            Op::GroupId(axis) => Range::up_to(ty, groups(axis) - 1),
            Op::GroupCount(axis) => Range::wrapping(ty, 1, groups(axis).into()),
            Op::GlobalId(axis) => Range::up_to(ty, groups(axis) * size(axis).min - 1),
            Op::GlobalSize(axis) => {
                Range::wrapping(ty, size(axis).min.into(), u32::MAX.into()).aligned(size(axis).trailing_zeros())
            }
            Op::Argument(offset) if ty == Type::I64 => {
                let length = f.signature.length_at(offset);
                Range::up_to(ty, length.map_or(u64::MAX, |length| (u64::MAX >> 1) / length.element_bytes))
            }
            Op::WaveSize => Range::constant(ty, self.wave_size.into()),
            Op::LaneId => Range::up_to(ty, u64::from(self.wave_size) - 1),
            Op::AddressOf(object) => match f.objects[object].shared_layout() {
                Some((_, align)) => Range::up_to(ty, SHARED_MEMORY_BOUND).aligned(align.ilog2()),
                None => Range::full(ty),
            },
            _ => Range::full(ty),
        }
    }
}

fn unary(op: Op, a: Range, ty: Type) -> Range {
    let width = u64::from(a.ty.bits());
    let signed_bits = |bits: u8| Range::wrapping(ty, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
    match op {
        Op::Not => by_both_signs(ty, |sign| Some((-1 - a.high(sign), -1 - a.low(sign)))),
        Op::Extend(sign) => a.converted(sign, ty),
        Op::Low => a.converted(Sign::Unsigned, ty).meet(a.converted(Sign::Signed, ty)),
        Op::High => by_both_signs(ty, |sign| Some((a.low(sign) >> 32, a.high(sign) >> 32))).within_bits(a.bits >> 32),
        Op::SignExtendLow(bits) => signed_bits(bits),
        Op::CountOnes => Range::up_to(ty, a.bits.count_ones().into()),
        Op::LeadingZeros => {
            let zeros = |bits: u64| i128::from(u64::from(bits.leading_zeros()) + width - 64);
            Range::wrapping(ty, zeros(a.max), zeros(a.min))
        }
        Op::TrailingZeros => Range::up_to(ty, if a.min == 0 { width } else { a.max.ilog2().into() }),
        Op::ReverseBits => Range::full(ty).within_bits(a.bits.reverse_bits() >> (64 - width)),
        Op::ReadFirstLane => a,
        Op::Load(access) => loaded(access.width, ty),
        _ => Range::full(ty),
    }
}

/// What memory or an array of this width can hold.
fn loaded(width: Width, ty: Type) -> Range {
    match width {
        Width::Whole => Range::full(ty),
        Width::U8 => Range::up_to(ty, 0xff),
        Width::U16 => Range::up_to(ty, 0xffff),
        Width::I8 => Range::wrapping(ty, i8::MIN.into(), i8::MAX.into()),
        Width::I16 => Range::wrapping(ty, i16::MIN.into(), i16::MAX.into()),
    }
}

fn binary(op: Op, a: Range, b: Range, ty: Type) -> Range {
    let full = Range::full(ty);
    if matches!(op, Op::Add | Op::Sub | Op::Xor) && (a == full || b == full) {
        return full;
    }
    if let Some(range) = without_wrapping(op, a, b) {
        return range;
    }
    let common_zeros = a.trailing_zeros().min(b.trailing_zeros());
    let between = |low: u64, high: u64| Range::wrapping(ty, low.into(), high.into());
    match op {
        Op::Add => by_both_signs(ty, |sign| Some((a.low(sign) + b.low(sign), a.high(sign) + b.high(sign))))
            .aligned(common_zeros)
            .within_bits(if a.bits & b.bits == 0 { a.bits | b.bits } else { u64::MAX }),
        Op::AddSaturating => {
            let sum = |a: u64, b: u64| a.saturating_add(b).min(ty.mask());
            between(sum(a.min, b.min), sum(a.max, b.max))
        }
        Op::Sub => by_both_signs(ty, |sign| Some((a.low(sign) - b.high(sign), a.high(sign) - b.low(sign))))
            .aligned(common_zeros),
        Op::Mul => by_both_signs(ty, |sign| product(sign, a, b)).aligned(a.trailing_zeros() + b.trailing_zeros()),
        Op::MulHigh(sign) => {
            product(sign, a, b).map_or(full, |(low, high)| Range::wrapping(ty, low >> ty.bits(), high >> ty.bits()))
        }
        Op::Div(Sign::Unsigned) if b.min > 0 => between(a.min / b.max, a.max / b.min),
        Op::Rem(Sign::Unsigned) if b.min > 0 => between(0, a.max.min(b.max - 1)),
        Op::Rem(sign @ Sign::Signed) if b.min > 0 => {
            let largest = b.high(sign).max(-b.low(sign)) - 1;
            Range::wrapping(ty, a.low(sign).clamp(-largest, 0), a.high(sign).clamp(0, largest))
        }
        Op::Div(sign @ Sign::Signed) if b.low(sign) > 0 => {
            Range::wrapping(ty, a.low(sign).min(0) / b.low(sign), a.high(sign).max(0) / b.low(sign))
        }
        Op::Min(sign) => a.join(b).clamped(sign, i128::MIN, a.high(sign).min(b.high(sign))),
        Op::Max(sign) => a.join(b).clamped(sign, a.low(sign).max(b.low(sign)), i128::MAX),
        Op::And => Range::up_to(ty, a.max.min(b.max)).within_bits(a.bits & b.bits),
        Op::Or => between(a.min.max(b.min), a.max.saturating_add(b.max).min(ty.mask())).within_bits(a.bits | b.bits),
        Op::Xor => full.within_bits(a.bits | b.bits),
        Op::Pair => between(b.min << 32 | a.min, b.max << 32 | a.max).within_bits(b.bits << 32 | a.bits),
        Op::Shl | Op::Shr(_) => shift(op, a, b),
        _ => full,
    }
}

/// A fast path for the arithmetic of most indices, which is not negative and does not wrap.
fn without_wrapping(op: Op, a: Range, b: Range) -> Option<Range> {
    let above = |zeros: u32| u64::MAX.unbounded_shl(zeros);
    let (min, max, bits) = match op {
        Op::Add if a.bits & b.bits == 0 => (a.min.checked_add(b.min)?, a.max.checked_add(b.max)?, a.bits | b.bits),
        Op::Add => (a.min.checked_add(b.min)?, a.max.checked_add(b.max)?, above((a.bits | b.bits).trailing_zeros())),
        Op::Mul => {
            (a.min.checked_mul(b.min)?, a.max.checked_mul(b.max)?, above(a.trailing_zeros() + b.trailing_zeros()))
        }
        Op::Shl => {
            let count = b.as_constant().filter(|&count| count < a.max.leading_zeros().min(a.ty.bits()).into())?;
            (a.min << count, a.max << count, a.bits << count)
        }
        _ => return None,
    };
    Range::non_negative(a.ty, min, max, bits)
}

fn shift(op: Op, a: Range, count: Range) -> Range {
    let ty = a.ty;
    let last = u64::from(a.ty.bits() - 1);
    let (least, most) = if count.max <= last { (count.min, count.max) } else { (0, last) };
    match op {
        Op::Shr(sign) => {
            let low = a.low(sign);
            let high = a.high(sign);
            let range = Range::wrapping(ty, (low >> least).min(low >> most), (high >> least).max(high >> most));
            if least == most && low >= 0 { range.within_bits(a.bits >> least) } else { range }
        }
        _ => {
            let factor = Range::wrapping(ty, 1 << least, 1 << most).aligned(least as u32);
            binary(Op::Mul, a, factor, ty).within_bits(if least == most { a.bits << least } else { u64::MAX })
        }
    }
}

/// The least and the greatest product, before wrapping.
pub(super) fn product(sign: Sign, a: Range, b: Range) -> Option<(i128, i128)> {
    if sign == Sign::Unsigned {
        let times = |a: u64, b: u64| i128::try_from(u128::from(a) * u128::from(b)).ok();
        return times(a.min, b.min).zip(times(a.max, b.max));
    }
    let [p, q] = [a.low(sign), a.high(sign)].map(|a| (a * b.low(sign), a * b.high(sign)));
    Some((p.0.min(p.1).min(q.0).min(q.1), p.0.max(p.1).max(q.0).max(q.1)))
}

/// For an operation that wraps alike whichever sign its arguments are read with.
fn by_both_signs(ty: Type, bounds: impl Fn(Sign) -> Option<(i128, i128)>) -> Range {
    let [unsigned, signed] = SIGNS.map(bounds);
    let wrapped = |bounds: Option<_>| bounds.map_or(Range::full(ty), |(low, high)| Range::wrapping(ty, low, high));
    if unsigned == signed { wrapped(unsigned) } else { wrapped(unsigned).meet(wrapped(signed)) }
}
