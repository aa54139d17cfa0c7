//! Truth values, which are lane masks.
//!
//! Every `Bool` is in scalar registers, one bit for each lane. Only the bits of the lanes that were active at its
//! definition mean anything. A mask is *exact* if its other bits are known to be zero, as after a vector comparison;
//! such a mask needs no `and` with EXEC before it is counted or added to another.

use super::Selector;
use super::bits::Bits;
use crate::codegen::mask_op::MaskOp;
use crate::ir::{Op, Value};
use crate::machine::{Constraint, Inst, Kind, Operand, RegisterClass, Tuple};

/// A subset of the active lanes. Keeping a negation pending lets the user fold it into an `s_andn2`.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub mask: Operand,
    /// Whether the subset is the active lanes that are *not* in `mask`.
    pub inverted: bool,
    /// Whether `mask` is zero in every inactive lane.
    pub exact: bool,
}

impl Lanes {
    pub fn complement(self) -> Lanes {
        Lanes { inverted: !self.inverted, ..self }
    }
}

/// How far down a tree of `and` and `or` a negation is pushed.
const NEGATION_DEPTH: u8 = 3;

impl Selector<'_> {
    pub(super) fn new_mask(&mut self) -> Tuple {
        self.fresh_with(RegisterClass::Scalar, self.mask_words, Constraint::PrefersVcc)
    }

    /// A place for a carry that nothing reads.
    pub(super) fn unused_mask(&mut self) -> Operand {
        if self.hardware.has_null_register() { Operand::Null } else { self.new_mask().into() }
    }

    pub(super) fn every_lane(&self) -> Operand {
        Operand::Constant(u64::MAX >> (64 - 32 * u32::from(self.mask_words)))
    }

    pub(super) fn mask_op(&mut self, op: MaskOp, def: Operand, srcs: &[Operand]) {
        self.emit(op.for_mask_of(self.mask_words), &[def], srcs);
    }

    fn mask_result(&mut self, op: MaskOp, srcs: &[Operand]) -> Operand {
        let result = self.new_mask().into();
        self.mask_op(op, result, srcs);
        result
    }

    pub(super) fn mask_operand(&mut self, bits: Bits) -> Operand {
        self.as_inline(bits).unwrap_or_else(|| self.in_scalars(&bits))
    }

    pub(super) fn mask_bits(&self, mask: Operand) -> Bits {
        match mask {
            Operand::Constant(bits) => Bits::constant(bits, self.mask_words),
            _ => mask.tuple().expect("a value's mask is a constant or in registers").into(),
        }
    }

    /// Sets `def` to an exact mask of `lanes`.
    pub(super) fn among_active(&mut self, def: Operand, lanes: Lanes) {
        self.mask_op(if lanes.inverted { MaskOp::AndNot } else { MaskOp::And }, def, &[Operand::Exec, lanes.mask]);
    }

    /// The same lanes, as an exact mask that is not inverted.
    pub(super) fn exactly(&mut self, lanes: Lanes) -> Lanes {
        if lanes.exact && !lanes.inverted {
            return lanes;
        }
        let mask = self.new_mask().into();
        self.among_active(mask, lanes);
        Lanes { mask, inverted: false, exact: true }
    }

    /// Narrows EXEC to `lanes` and returns what it was.
    pub(super) fn narrow(&mut self, lanes: Lanes) -> Tuple {
        let saved = self.fresh(RegisterClass::Scalar, self.mask_words);
        self.mask_op(if lanes.inverted { MaskOp::SaveAndNot } else { MaskOp::SaveAnd }, saved.into(), &[lanes.mask]);
        saved
    }

    /// The active lanes in which `value` is `sense`.
    pub(super) fn lanes(&mut self, value: Value, sense: bool) -> Lanes {
        self.lanes_within(value, sense, NEGATION_DEPTH)
    }

    /// As `lanes`, for a branch. A comparison is repeated here if the branch is its only user. Directly before the
    /// branch it can use VCC, or write EXEC itself.
    pub(super) fn branch_lanes(&mut self, value: Value, sense: bool) -> Lanes {
        match self.producer(value).filter(|_| self.may_redo(value)) {
            Some((Op::Not, &[inner])) if !matches!(self.producer(inner), Some((Op::Not, _))) => {
                self.branch_lanes(inner, !sense)
            }
            Some((op @ (Op::Compare(_) | Op::FCompare(_)), args)) => self.compare(op, args, sense),
            _ => self.lanes(value, sense),
        }
    }

    /// Whether computing `value` again here would leave its first computation dead.
    fn may_redo(&self, value: Value) -> bool {
        self.defined_at[value] == self.position() && self.prescan.is_used_once(value)
    }

    /// Negation is free where it can go into the comparisons, by De Morgan's laws: `!(a < b && c < d)` is selected as
    /// `a >= b || c >= d`. `depth` limits how far down that goes.
    fn lanes_within(&mut self, value: Value, sense: bool, depth: u8) -> Lanes {
        let is_recent = self.defined_at[value] == self.position();
        let is_redone = !sense && self.may_redo(value) && depth > 0;
        match self.producer(value) {
            Some((Op::Not, &[inner])) if depth > 0 => self.lanes_within(inner, !sense, depth - 1),
            Some((op @ (Op::Compare(_) | Op::FCompare(_)), args)) if is_redone => self.compare(op, args, false),
            Some((op @ (Op::And | Op::Or), &[a, b])) if is_redone => {
                let a = self.lanes_within(a, false, depth - 1);
                let b = self.lanes_within(b, false, depth - 1);
                self.combine(op == Op::Or, a, b)
            }
            _ => {
                let mask = self.mask_operand(self.bits(value));
                Lanes { mask, inverted: !sense, exact: is_recent && self.exact_masks.contains(value) }
            }
        }
    }

    /// The intersection of two subsets if `both`, and otherwise their union.
    fn combine(&mut self, both: bool, a: Lanes, b: Lanes) -> Lanes {
        let (a, b) = if a.inverted { (b, a) } else { (a, b) };
        if a.inverted == b.inverted {
            // `!a & !b` is `!(a | b)`, and `!a | !b` is `!(a & b)`.
            let intersect = both != a.inverted;
            let mask = self.mask_result(if intersect { MaskOp::And } else { MaskOp::Or }, &[a.mask, b.mask]);
            return Lanes {
                mask,
                inverted: a.inverted,
                exact: if intersect { a.exact | b.exact } else { a.exact & b.exact },
            };
        }
        // Only `b` is inverted. `a & !b` is one instruction, and `a | !b` is `!(b & !a)`.
        let (kept, removed) = if both { (a, b) } else { (b, a) };
        Lanes { mask: self.mask_result(MaskOp::AndNot, &[kept.mask, removed.mask]), inverted: !both, exact: kept.exact }
    }

    /// Selects an operation whose result is a `Bool`.
    pub(super) fn boolean(&mut self, result: Value, op: Op, args: &[Value]) -> Bits {
        let mut lanes = match op {
            Op::Not => self.lanes(args[0], false),
            Op::And | Op::Or => {
                let a = self.lanes(args[0], true);
                let b = self.lanes(args[1], true);
                self.combine(op == Op::And, a, b)
            }
            Op::Xor => {
                let a = self.lanes(args[0], true);
                let b = self.lanes(args[1], true);
                let mask = self.mask_result(MaskOp::Xor, &[a.mask, b.mask]);
                Lanes { mask, inverted: a.inverted != b.inverted, exact: a.exact && b.exact }
            }
            Op::Select => {
                let [condition, a, b] = [0, 1, 2].map(|index| self.lanes(args[index], true));
                let a = self.combine(true, condition, a);
                let b = self.combine(true, condition.complement(), b);
                self.combine(false, a, b)
            }
            Op::IsLaneActive => self.lanes_with_active_source(args[0]),
            _ => self.compare(op, args, true),
        };
        if lanes.inverted {
            lanes = self.exactly(lanes);
        }
        if lanes.exact {
            self.exact_masks.insert(result);
        }
        self.mask_bits(lanes.mask)
    }

    /// A uniform `value` as a mask of every lane or of none.
    pub(super) fn uniform_mask(&mut self, value: Value) -> Bits {
        let set = self.test(value);
        let mask = self.mask_of_scc(set);
        self.mask_bits(mask)
    }

    /// A mask of every lane if SCC is `set`, and otherwise of none.
    pub(super) fn mask_of_scc(&mut self, set: bool) -> Operand {
        let all = self.every_lane();
        let none = Operand::Constant(0);
        self.mask_result(MaskOp::Select, &if set { [all, none] } else { [none, all] })
    }

    /// The bits of `chosen` in the lanes of `selector`, and those of `other` in the rest.
    pub(super) fn blend_masks(&mut self, selector: Operand, chosen: Bits, other: Bits) -> Bits {
        let chosen = self.mask_operand(chosen);
        let other = self.mask_operand(other);
        let parts =
            [self.mask_result(MaskOp::And, &[chosen, selector]), self.mask_result(MaskOp::AndNot, &[other, selector])];
        let mask = self.mask_result(MaskOp::Or, &parts);
        self.mask_bits(mask)
    }

    /// Sets SCC from a uniform `value`, and returns the state of SCC that means true. SCC does not last, so a scalar
    /// comparison is repeated for each branch or select that needs it.
    pub(super) fn test(&mut self, value: Value) -> bool {
        let (value, sense) = match self.producer(value) {
            Some((Op::Not, &[inner])) => (inner, false),
            _ => (value, true),
        };
        // Repeating a comparison from outside a loop would keep its operands alive for nothing.
        let is_near = self.prescan.loop_depths[value] == self.loop_depth;
        let producer = self.producer(value).filter(|_| is_near);
        let scc_if_true = producer.and_then(|(op, args)| self.scalar_compare(op, args)).unwrap_or_else(|| {
            let lanes = self.lanes(value, true);
            self.test_any(Lanes { inverted: false, ..lanes });
            !lanes.inverted
        });
        scc_if_true == sense
    }

    /// Sets SCC if `lanes` is not empty, and returns them as a mask that is not inverted.
    pub(super) fn test_any(&mut self, lanes: Lanes) -> Lanes {
        let lanes = if lanes.inverted { self.exactly(lanes) } else { lanes };
        self.push(Inst::new(Kind::TestMask { exact: lanes.exact }, &[], &[lanes.mask], self.location));
        lanes
    }
}
