//! The test in front of a versioned loop: a list of *risks*, of which one holds if a covered check can fail.
//!
//! # Why it is sound
//!
//! If the loop runs at all and no risk holds, then by induction over the iterations the counter stays in
//! `first..=limit - 1`, read as unsigned. From that interval, [`Risks::interval`] derives one for an index. It follows
//! only operations that are monotonic in each operand unless they wrap, and adds a risk for each that might wrap. The
//! last risk is that the interval reaches the length.
//!
//! The test is computed from *fixed* values only. Those are the invariants, and in a loop with a barrier only the
//! invariants that are the same throughout the group. Any other invariant gets an interval like an index does, which
//! starts from the interval of the local id.

use crate::analysis::affine::{self, Form, Operand};
use crate::analysis::induction::{InductionVariable, UpperBound};
use crate::analysis::loops::Invariants;
use crate::analysis::ranges::{RangeAnalysis, inverse};
use crate::analysis::uniformity::Uniformity;
use crate::ir::IntCondition::{self, Equal, Less, LessOrEqual, NotEqual};
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::{BoundsCheck, Node};
use crate::ir::{Axis, Inst, Op, Type, Value};

/// How many definitions deep an index is followed.
const MAX_DEPTH: u32 = 10;
/// How many definitions are looked at for one check.
const FUEL: u32 = 48;

/// Unsigned bounds, both included, that are computed in front of the loop.
#[derive(Clone, Copy)]
struct Interval {
    least: Value,
    greatest: Value,
}

/// A check of `base + offset < length`, ordered so that those of one length and base are together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Neighbour {
    length_and_base: Option<(Value, Value)>,
    offset: u64,
}

pub(super) struct Risks<'a, 'f> {
    at: &'a mut Cursor<'f>,
    invariants: Invariants,
    /// Present if the test has to be the same throughout a group.
    in_group: Option<&'a Uniformity>,
    /// The counter with its interval.
    counter: Option<(Value, Interval)>,
    /// Whether the loop may run at all.
    runs: Value,
    /// Each value that the branches around the current check keep below a fixed limit, with that limit.
    limits: Vec<(Value, Value)>,
    /// If none of these holds, no check that has been covered can fail.
    conditions: Vec<Value>,
    fuel: u32,
}

impl<'a, 'f> Risks<'a, 'f> {
    /// Starts with the risks that the counter leaves its interval: that a step wraps it, that it is negative, or that
    /// the loop's test lets it pass the limit.
    pub fn of_counter(
        at: &'a mut Cursor<'f>,
        invariants: Invariants,
        in_group: Option<&'a Uniformity>,
        bound: UpperBound,
    ) -> Option<Risks<'a, 'f>> {
        let UpperBound { counter, sign, .. } = bound;
        let runs = at.f.constant(Type::Bool, 1);
        let limits = Vec::new();
        let mut risks =
            Risks { at, invariants, in_group, counter: None, runs, limits, conditions: Vec::new(), fuel: FUEL };
        if !risks.is_fixed(bound.value) || !risks.is_fixed(counter.step) || counter.falls(risks.at.f) {
            return None;
        }
        let first = risks.interval(counter.first, MAX_DEPTH)?;
        let limit = bound.limit(risks.at);
        let last = risks.last_value(counter, limit);
        risks.counter = Some((counter.param, Interval { least: first.least, greatest: last }));
        match bound.clamp(risks.at) {
            Some(clamp) => risks.add(Equal, limit, clamp),
            None if risks.is_fixed(counter.first) => risks.runs = risks.at.compare(Less(sign), counter.first, limit),
            None => {}
        }
        if risks.at.f.as_constant(counter.step) != Some(1) {
            let beyond = risks.at.binary(Op::Add, last, counter.step);
            risks.add(Less(sign), beyond, last);
        }
        if sign == Signed {
            risks.add_against_zero(Less(Signed), first.greatest);
            risks.add_against_zero(Less(Signed), counter.step);
        }
        Some(risks)
    }

    /// No less than the counter in the last iteration. A counter that does not wrap is `first` plus a multiple of its
    /// step, so with a step of 4 it may end up to 3 below `limit - 1`, which is what keeps `a[i + 3]` in bounds.
    fn last_value(&mut self, counter: InductionVariable, limit: Value) -> Value {
        let last = self.at.immediate(Op::Sub, limit, 1);
        let f = &*self.at.f;
        // From ids, some work-item gets to `limit - 1`.
        let start = if let Node::Unary(Op::Extend(_), narrow) = f.node(counter.first) { narrow } else { counter.first };
        let is_from_id = matches!(f.node(start), Node::Leaf(Op::LocalId(_) | Op::GlobalId(_)));
        if is_from_id || !self.is_fixed(counter.first) || f.as_constant(counter.step).is_none_or(|step| step < 2) {
            return last;
        }
        let distance = self.at.binary(Op::Sub, last, counter.first);
        let excess = self.at.binary(Op::Rem(Unsigned), distance, counter.step);
        self.at.binary(Op::Sub, last, excess)
    }

    /// Whether the loop runs and a risk holds.
    pub fn any(self) -> Value {
        let is_at_risk = self.at.any(self.conditions);
        self.at.binary(Op::And, self.runs, is_at_risk)
    }

    /// Covers what checks it can among `insts` and inside them, and adds those to `covered`.
    pub fn cover_all(&mut self, insts: &[Inst], covered: &mut Vec<Inst>) {
        let checks: Vec<Inst> =
            insts.iter().copied().filter(|&inst| matches!(self.at.f[inst].op, Op::PanicIf(_))).collect();
        let mut runs: Vec<(Neighbour, Inst)> = checks.iter().map(|&check| (self.neighbour(check), check)).collect();
        runs.sort_unstable();
        // The farthest check of a run covers the others, since its risks include that `base + offset` wraps.
        for run in runs.chunk_by(|(a, _), (b, _)| a.length_and_base.is_some() && a.length_and_base == b.length_and_base)
        {
            let conditions_before = self.conditions.len();
            let insts_before = self.at.insts.len();
            self.fuel = FUEL;
            let (_, farthest) = run[run.len() - 1];
            if self.cover(self.at.f[farthest].args[0]).is_some() {
                covered.extend(run.iter().map(|&(_, check)| check));
            } else {
                self.conditions.truncate(conditions_before);
                self.at.insts.truncate(insts_before);
            }
        }
        for &inst in insts {
            let op = self.at.f[inst].op;
            // The lanes that a whole-wave body turns on see the counter of another lane, with their own lane id.
            for (region, holds) in op.regions().zip([true, false]).filter(|_| !matches!(op, Op::WholeWave(_))) {
                let before = self.limits.len();
                if let Op::If(..) = op {
                    self.assume(self.at.f[inst].args[0], holds);
                }
                self.cover_all(&self.at.f[region].insts.clone(), covered);
                self.limits.truncate(before);
            }
        }
    }

    fn neighbour(&mut self, check: Inst) -> Neighbour {
        let bounds_check = self.at.f.as_bounds_check(self.at.f[check].args[0]);
        // The interval of an invariant index may be the index itself, which says nothing about wrapping.
        let Some(BoundsCheck { index, length }) = bounds_check.filter(|it| !self.invariants.contains(it.index)) else {
            return Neighbour { length_and_base: None, offset: 0 };
        };
        let (base, offset) = match self.at.f.node(index) {
            Node::Immediate(Op::Add, base, offset) if offset < 1 << 31 => (base, offset),
            _ => (index, 0),
        };
        Neighbour { length_and_base: Some((length, base)), offset }
    }

    /// Notes the limits that follow if `condition` is as `holds` says.
    fn assume(&mut self, condition: Value, holds: bool) {
        match (self.at.f.producer(condition), holds) {
            (Some((Op::And, &[a, b])), true) if self.limits.len() < MAX_DEPTH as usize => {
                for part in [a, b] {
                    if let Some((Op::Compare(_), _)) = self.at.f.producer(part) {
                        self.assume(part, holds);
                    }
                }
            }
            (Some((Op::Compare(comparison), &[a, b])), _) => {
                let (comparison, value, limit) = if holds { (comparison, a, b) } else { inverse(comparison, a, b) };
                if comparison == Less(Unsigned) && self.is_fixed(limit) {
                    self.limits.push((value, limit));
                }
            }
            _ => {}
        }
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.invariants.contains(value) && self.in_group.is_none_or(|uniformity| uniformity.is_uniform(value))
    }

    fn add(&mut self, condition: IntCondition, a: Value, b: Value) {
        self.conditions.push(self.at.compare(condition, a, b));
    }

    fn add_against_zero(&mut self, condition: IntCondition, value: Value) {
        let zero = self.at.f.constant(self.at.f.type_of(value), 0);
        self.add(condition, value, zero);
    }

    /// Adds risks of which one holds if `fails` can.
    fn cover(&mut self, fails: Value) -> Option<()> {
        if self.is_fixed(fails) {
            self.conditions.push(fails);
            return Some(());
        }
        let BoundsCheck { index, length } = self.at.f.as_bounds_check(fails).filter(|it| self.is_fixed(it.length))?;
        let interval = self.interval(index, MAX_DEPTH)?;
        self.add(LessOrEqual(Unsigned), length, interval.greatest);
        Some(())
    }

    /// Bounds that `value` keeps whenever the current check is reached, unless one of the risks holds.
    fn interval(&mut self, value: Value, depth: u32) -> Option<Interval> {
        if self.is_fixed(value) {
            return Some(Interval { least: value, greatest: value });
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let mut interval = match self.counter {
            Some((counter, interval)) if counter == value => interval,
            _ => self.interval_of_operation(value, depth.checked_sub(1)?)?,
        };
        // With a limit of 0 the check is not reached, and the minimum changes nothing.
        if let Some(&(_, limit)) = self.limits.iter().rfind(|&&(limited, _)| limited == value) {
            let last = self.at.immediate(Op::Sub, limit, 1);
            interval.greatest = self.at.binary(Op::Min(Unsigned), interval.greatest, last);
        }
        Some(interval)
    }

    fn interval_of_operation(&mut self, value: Value, depth: u32) -> Option<Interval> {
        let f = &mut *self.at.f;
        let ty = f.type_of(value);
        // Wrapping is tested at run time, so no ranges are needed.
        let (op, a, b) = match affine::decompose(f, &RangeAnalysis::default(), Operand::wrapping(value)) {
            Form::Extended(narrow) => return self.extended_interval(narrow, depth),
            Form::Arithmetic(op, a, b) => match (op, f.as_constant(b.value)) {
                (Op::Shl, Some(count)) => (Op::Mul, a.value, f.constant(ty, 1 << (count % u64::from(ty.bits())))),
                // As an unsigned addition, adding a negative constant would always be at risk of wrapping.
                (Op::Add, Some(bits)) if bits & ty.sign_bit() != 0 => {
                    (Op::Sub, a.value, f.constant(ty, bits.wrapping_neg()))
                }
                _ => (op, a.value, b.value),
            },
            _ => match f.producer(value)? {
                (op @ (Op::Min(_) | Op::Max(_)), &[a, b]) => (op, a, b),
                (op @ (Op::Shr(Unsigned) | Op::Div(Unsigned) | Op::Rem(Unsigned) | Op::And), &[a, b]) => {
                    self.is_fixed(b).then_some((op, a, b))?
                }
                (Op::Low, &[wide]) => return self.truncated_interval(wide, depth),
                (Op::LocalId(axis), _) => return self.local_ids(axis),
                (Op::GlobalId(axis), _) => return self.global_ids(axis),
                _ => return None,
            },
        };
        let a = self.interval(a, depth)?;
        let b = self.interval(b, depth)?;
        Some(self.combine(op, a, b))
    }

    fn local_ids(&mut self, axis: Axis) -> Option<Interval> {
        let size = self.at.f.signature.group_size?[axis as usize];
        let [least, greatest] = [0, size - 1].map(|id| self.at.f.constant(Type::I32, id.into()));
        Some(Interval { least, greatest })
    }

    /// A global id never wraps.
    fn global_ids(&mut self, axis: Axis) -> Option<Interval> {
        let size = self.at.f.signature.group_size?[axis as usize];
        let group = self.at.emit(Op::GroupId(axis), &[], Type::I32);
        let least = self.at.immediate(Op::Mul, group, size.into());
        Some(Interval { least, greatest: self.at.immediate(Op::Add, least, (size - 1).into()) })
    }

    fn extended_interval(&mut self, narrow: Operand, depth: u32) -> Option<Interval> {
        let sign = narrow.extension?;
        let interval = self.interval(narrow.value, depth)?;
        if sign == Signed {
            self.add_against_zero(Less(Signed), interval.greatest);
        }
        let least = self.at.emit(Op::Extend(sign), &[interval.least], Type::I64);
        let greatest = self.at.emit(Op::Extend(sign), &[interval.greatest], Type::I64);
        Some(Interval { least, greatest })
    }

    /// The low half is the whole value if the high half is 0.
    fn truncated_interval(&mut self, wide: Value, depth: u32) -> Option<Interval> {
        let interval = self.interval(wide, depth)?;
        let excess = self.at.emit(Op::High, &[interval.greatest], Type::I32);
        self.add_against_zero(NotEqual, excess);
        let least = self.at.emit(Op::Low, &[interval.least], Type::I32);
        let greatest = self.at.emit(Op::Low, &[interval.greatest], Type::I32);
        Some(Interval { least, greatest })
    }

    /// The interval of what `op` gives, with the risk that it wraps.
    fn combine(&mut self, op: Op, a: Interval, mut b: Interval) -> Interval {
        let ty = self.at.f.type_of(a.least);
        if let Op::Div(_) | Op::Rem(_) = op {
            self.add_against_zero(Equal, b.least);
            let divisor = self.at.immediate(Op::Max(Unsigned), b.least, 1);
            b = Interval { least: divisor, greatest: divisor };
        }
        // A remainder is below the divisor, and an `and` at most the mask. Neither is above the first operand.
        if let Op::Rem(_) | Op::And = op {
            let most = if op == Op::And { b.greatest } else { self.at.immediate(Op::Sub, b.greatest, 1) };
            let greatest = self.at.binary(Op::Min(Unsigned), a.greatest, most);
            return Interval { least: self.at.f.constant(ty, 0), greatest };
        }
        // A difference is least where the subtrahend is greatest.
        let (for_least, for_greatest) = if op == Op::Sub { (b.greatest, b.least) } else { (b.least, b.greatest) };
        let least = self.at.binary(op, a.least, for_least);
        let greatest = self.at.binary(op, a.greatest, for_greatest);
        match op {
            Op::Add => self.add(Less(Unsigned), greatest, a.greatest),
            Op::Sub => self.add(Less(Unsigned), a.least, b.greatest),
            Op::Mul if ty == Type::I32 => {
                let excess = self.at.binary(Op::MulHigh(Unsigned), a.greatest, b.greatest);
                self.add_against_zero(NotEqual, excess);
            }
            // A 64-bit product cannot wrap if both factors fit 32 bits, which is cheaper to test.
            Op::Mul => {
                let either = self.at.binary(Op::Or, a.greatest, b.greatest);
                let excess = self.at.emit(Op::High, &[either], Type::I32);
                self.add_against_zero(NotEqual, excess);
            }
            // The signed order is the unsigned one if neither operand is negative.
            Op::Min(Signed) | Op::Max(Signed) => {
                let either = self.at.binary(Op::Or, a.greatest, b.greatest);
                self.add_against_zero(Less(Signed), either);
            }
            _ => {}
        }
        Interval { least, greatest }
    }
}
