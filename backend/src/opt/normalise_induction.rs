//! Induction-variable canonicalisation: brings the many ways to spell a loop to one form, the [`CountedLoop`].
//!
//! | Loop | Becomes |
//! |---|---|
//! | Tested at the bottom | Tested at the top |
//! | `while i <= last` | `while i < last + 1` |
//! | `step_by` on a signed range | A plain addition |
//! | `a..a + k`, `while i != n`, or counting down by 1 | A new counter from 0. It is uniform even where `a` is not. |
//! | With more induction variables than its counter | The others are computed from the counter, so bounds on it bound them. `strength_reduce` carries them again. |
//!
//! Requires: loops in normal form, and the ranges that the simplifier has just left.
//! Ensures: the same iterations run, with the same values. Each rule gives its reason.
//!
//! ```text
//! while left != 0 { use p; p += s; left -= 1 }   =>   for k in 0..left { use p + k * s }
//! ```

use hashbrown::HashSet;

use super::loops::{in_body, leave_before_wrapping, rewrite_loops, top_test};
use crate::analysis::induction::{CountedLoop, InductionVariable, Overflow, Recurrence, UpperBound};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::ranges::{Range, RangeAnalysis};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::Node;
use crate::ir::{Exit, Function, Inst, IntCondition, Op, Sign, Type, Value};

/// Returns whether anything changed.
pub(crate) fn normalise_induction(f: &mut Function, ranges: &mut RangeAnalysis) -> bool {
    rewrite_loops(f, |at, lp| {
        let invariants = hoist_steps_and_limits(at, lp);
        let params = at.f[lp.body].params.clone();
        let mut normaliser = Normaliser { at, lp, ranges, invariants };
        let rules = [
            Normaliser::test_at_top,
            Normaliser::exclude_limit,
            Normaliser::drop_signed_saturation,
            Normaliser::count_from_zero,
            Normaliser::derive_from_counter,
        ];
        let mut changed = false;
        for rule in rules {
            if rule(&mut normaliser).is_some() {
                normaliser.invariants = Invariants::of(normaliser.at.f, lp.body);
                changed = true;
            }
        }
        if changed {
            ranges.forget_params(&params);
        }
        changed.then_some(lp.inst)
    })
}

/// Moves the invariant parts of the exit tests and the next values in front of the loop, as the `n - 1` of
/// `while i < n - 1`. This changes no value, and so leaves no work for the simplifier.
fn hoist_steps_and_limits(at: &mut Cursor, Loop { body, .. }: Loop) -> Invariants {
    let f = &mut *at.f;
    let mut invariants = Invariants::of(f, body);
    let tests = f[body].insts.iter().filter_map(|&inst| f.as_guard(inst)).map(|guard| guard.condition);
    let nexts = f[body].exit.args().iter().copied().filter(|&next| !f.type_of(next).is_float());
    let mut wanted: HashSet<Value> = tests.chain(nexts).collect();
    let mut insts = std::mem::take(&mut f[body].insts);
    for &inst in insts.iter().rev() {
        if f[inst].op.is_pure() && wanted.contains(&f[inst].results[0]) {
            wanted.extend(&f[inst].args);
        }
    }
    insts.retain(|&inst| {
        let data = &f[inst];
        let is_wanted = data.op.is_pure() && wanted.contains(&data.results[0]);
        let moves = is_wanted && data.args.iter().all(|&arg| invariants.contains(arg));
        if moves {
            invariants.add(data.results[0]);
            at.insts.push(inst);
        }
        !moves
    });
    f[body].insts = insts;
    invariants
}

/// Each rule gives `Some` if it changed the loop.
struct Normaliser<'a, 'f, 'l> {
    at: &'a mut Cursor<'f>,
    lp: Loop<'l>,
    ranges: &'a RangeAnalysis,
    invariants: Invariants,
}

impl Normaliser<'_, '_, '_> {
    /// `loop { ..; i += step; if n <= i { break } }` becomes `while i < max(n, first + 1) { ..; i += step }`.
    ///
    /// The first iteration runs in both. If `first < n` the later tests are the same. If not, both leave after one
    /// iteration, since the first step is positive and does not wrap.
    fn test_at_top(&mut self) -> Option<()> {
        let Loop { inst, body, .. } = self.lp;
        let f = &mut *self.at.f;
        let position = f[body].insts.iter().rposition(|&inner| !f[inner].op.is_pure())?;
        let test = f[body].insts[position];
        let guard = f.as_guard(test).filter(|guard| f[guard.leaving].insts.is_empty())?;
        let (Op::Compare(IntCondition::LessOrEqual(sign)), &[limit, next]) = f.producer(guard.condition)? else {
            return None;
        };
        let nexts = f[body].exit.args();
        let index = nexts.iter().position(|&other| other == next)?;
        let counter = InductionVariable::of(f, self.lp, &self.invariants, index)?;
        // The step's own range may rest on conditions inside the loop, but those hold once it has been taken.
        let rises = self.ranges.range(f, counter.step).low(sign) > 0
            && self.ranges.is_exact(f, sign, Op::Add, counter.first, counter.step);
        let is_tested_at_top = f[body]
            .insts
            .iter()
            .find(|&&inner| !f[inner].op.is_pure())
            .is_some_and(|&first| first != test && f.as_guard(first).is_some());
        if !rises || is_tested_at_top || counter.overflow != Overflow::Wraps || !self.invariants.contains(limit) {
            return None;
        }

        // What the loop leaves with has to be known at the top of the next iteration. A value that is not passed there
        // yet gets a parameter, whose first value is never seen.
        let mut exit = f[guard.leaving].exit.clone();
        for value in exit.args_mut().iter_mut().filter(|value| !self.invariants.contains(**value)) {
            *value = match f[body].exit.args().iter().position(|next| next == value) {
                Some(index) => f[body].params[index],
                None => {
                    let unseen = f.constant(f.type_of(*value), 0);
                    f[inst].args.push(unseen);
                    f[body].exit.push_arg(*value);
                    f.add_param(body, f.type_of(*value))
                }
            };
        }
        f[guard.leaving].exit = exit;
        f[body].insts.remove(position);
        f[body].insts.insert(0, test);
        let second = self.at.immediate(Op::Add, counter.first, 1);
        let limit = self.at.binary(Op::Max(sign), limit, second);
        self.leave_unless_below(test, sign, counter.param, limit);
        Some(())
    }

    /// `i <= last` is `i < last + 1` if that sum does not wrap.
    fn exclude_limit(&mut self) -> Option<()> {
        let f = &*self.at.f;
        let test = *f[self.lp.body].insts.iter().find(|&&inst| !f[inst].op.is_pure())?;
        let bound = UpperBound::of(f, self.lp, &self.invariants, f.as_guard(test)?.condition)?;
        let last = self.ranges.range(f, bound.value);
        let has_successor = last.high(bound.sign) < Range::full(last.ty).high(bound.sign);
        let is_plain = bound.extension.is_none() && f.as_constant(bound.value).is_none();
        if !bound.is_inclusive || !is_plain || !has_successor {
            return None;
        }
        let limit = self.at.immediate(Op::Add, bound.value, 1);
        self.leave_unless_below(test, bound.sign, bound.counter.param, limit);
        Some(())
    }

    /// A signed range steps to `min(i, MAX - step) + step`. That is `i + step` or else `MAX`, which no limit is above.
    ///
    /// If neither `i` nor the step is ever negative, the plain sum does not wrap as an unsigned integer, and where the
    /// other saturates it is above every limit too. Otherwise the loop leaves before it would saturate.
    fn drop_signed_saturation(&mut self) -> Option<()> {
        const SIGNED: Sign = Sign::Signed;
        let Loop { inst, body, .. } = self.lp;
        let f = &mut *self.at.f;
        let test = top_test(f, self.lp, &self.invariants)?;
        let guard = f.as_guard(test)?;
        let (Op::Compare(IntCondition::LessOrEqual(SIGNED)), &[limit, counter]) = f.producer(guard.condition)? else {
            return None;
        };
        let index = f[body].params.iter().position(|&param| param == counter)?;
        let step = signed_saturating_step(f, counter, f[body].exit.args()[index])?;
        let is_seen_after = f[guard.leaving].exit.args().contains(&counter);
        if is_seen_after || !self.invariants.contains(limit) || !self.invariants.contains(step) {
            return None;
        }
        if [f[inst].args[index], step].iter().all(|&value| self.ranges.range(f, value).is_non_negative()) {
            let limit = self.at.immediate(Op::Max(SIGNED), limit, 0);
            self.leave_unless_below(test, Sign::Unsigned, counter, limit);
            let next = in_body(self.at, self.lp, |bottom| bottom.binary(Op::Add, counter, step));
            self.at.f[body].exit.args_mut()[index] = next;
        } else {
            leave_before_wrapping(self.at, self.lp, test, index, SIGNED, step);
        }
        Some(())
    }

    /// Gives the loop a counter from 0 to its trip count, if its own counter is not the better one.
    fn count_from_zero(&mut self) -> Option<()> {
        let Loop { inst, body, .. } = self.lp;
        let test = *self.at.f[body].insts.iter().find(|&&inner| !self.at.f[inner].op.is_pure())?;
        let trip_count = self.constant_trip_count().or_else(|| self.computed_trip_count(test))?;
        let ty = self.at.f.type_of(trip_count);
        let zero = self.at.f.constant(ty, 0);
        let iteration = self.at.f.add_param(body, ty);
        let next = in_body(self.at, self.lp, |bottom| bottom.immediate(Op::Add, iteration, 1));
        self.at.f[inst].args.push(zero);
        self.at.f[body].exit.push_arg(next);
        self.leave_unless_below(test, Sign::Unsigned, iteration, trip_count);
        Some(())
    }

    /// The number of iterations, if the step is 1 and both ends are one variable plus a constant that does not wrap.
    fn constant_trip_count(&mut self) -> Option<Value> {
        let f = &mut *self.at.f;
        let counted = CountedLoop::of(f, self.lp, &self.invariants)?;
        let ends = [counted.counter.first, counted.limit];
        if ends.iter().any(|&end| f.as_constant(end).is_some()) || f.as_constant(counted.counter.step) != Some(1) {
            return None;
        }
        let [(start_base, start), (end_base, end)] = ends.map(|end| self.ranges.root(f, counted.sign, end));
        let count = u32::try_from(end - start).ok().filter(|_| start_base == end_base)?;
        Some(f.constant(Type::I32, count.into()))
    }

    /// The number of iterations, if a counter moves by 1 until it equals an invariant, or falls by 1 while it is above
    /// one. Such a counter cannot jump over its end, so the count is the distance, which fits its type as unsigned.
    fn computed_trip_count(&mut self, test: Inst) -> Option<Value> {
        let f = &*self.at.f;
        let (Op::Compare(comparison), &[a, b]) = f.producer(f.as_guard(test)?.condition)? else { return None };
        let is_counter_first = self.invariants.contains(b);
        let (param, end) = if is_counter_first { (a, b) } else { (b, a) };
        let index = f[self.lp.body].params.iter().position(|&other| other == param)?;
        let counter = InductionVariable::of(f, self.lp, &self.invariants, index)?;
        let step = f.type_of(param).integer(Sign::Signed, f.as_constant(counter.step)?);
        if counter.overflow != Overflow::Wraps || !self.invariants.contains(end) {
            return None;
        }
        let (sign, end) = match (comparison, step) {
            (IntCondition::Equal, 1) => return Some(self.at.binary(Op::Sub, end, counter.first)),
            (IntCondition::Equal, -1) => return Some(self.at.binary(Op::Sub, counter.first, end)),
            (IntCondition::LessOrEqual(sign), -1) if is_counter_first => (sign, end),
            // `i < end` is `i <= end - 1` if that difference does not wrap.
            (IntCondition::Less(sign), -1) if is_counter_first => {
                let range = self.ranges.range(f, end);
                let has_predecessor = range.low(sign) > Range::full(range.ty).low(sign);
                (sign, has_predecessor.then(|| self.at.immediate(Op::Sub, end, 1))?)
            }
            _ => return None,
        };
        let start = self.at.binary(Op::Max(sign), counter.first, end);
        Some(self.at.binary(Op::Sub, start, end))
    }

    /// In iteration `k`, a wrapping induction variable is `first + k * step` modulo its type's size. A counter that
    /// steps by 1 gives `k` modulo its own size. From 0 up to a limit it never wraps, and so gives `k` itself.
    fn derive_from_counter(&mut self) -> Option<()> {
        let Loop { inst, body, .. } = self.lp;
        let f = &mut *self.at.f;
        let CountedLoop { counter, .. } = CountedLoop::of(f, self.lp, &self.invariants)?;
        if f.as_constant(counter.step) != Some(1) || counter.overflow != Overflow::Wraps {
            return None;
        }
        let counter_type = f.type_of(counter.param);
        let starts_at_zero = f.as_constant(counter.first) == Some(0);
        let is_derivable = |other: &InductionVariable| {
            let is_wider = f.type_of(other.param).bits() > counter_type.bits();
            other.index != counter.index && other.overflow == Overflow::Wraps && (starts_at_zero || !is_wider)
        };
        let others: Vec<InductionVariable> = (0..f[body].params.len())
            .filter_map(|index| InductionVariable::of(f, self.lp, &self.invariants, index))
            .filter(is_derivable)
            .collect();
        if others.is_empty() {
            return None;
        }

        let mut header = Vec::new();
        let mut top = Cursor { f, insts: &mut header, location: self.at.location };
        let iteration = top.binary(Op::Sub, counter.param, counter.first);
        for other in others.iter().rev() {
            let iteration = match (counter_type, top.f.type_of(other.param)) {
                (Type::I32, Type::I64) => top.emit(Op::Extend(Sign::Unsigned), &[iteration], Type::I64),
                (Type::I64, Type::I32) => top.emit(Op::Low, &[iteration], Type::I32),
                _ => iteration,
            };
            let advance = top.binary(Op::Mul, iteration, other.step);
            let sum = top.f.new_inst(Op::Add, &[other.first, advance], top.location);
            top.insts.push(sum);
            top.f.adopt_result(sum, other.param);
            top.f[body].params.remove(other.index);
            top.f[inst].args.remove(other.index);
            if let Exit::Continue(_, nexts) = &mut top.f[body].exit {
                nexts.remove(other.index);
            }
        }
        f[body].insts.splice(..0, header);
        Some(())
    }

    /// Makes the guard `test` leave unless `counter < limit`.
    fn leave_unless_below(&mut self, test: Inst, sign: Sign, counter: Value, limit: Value) {
        let mut header = Vec::new();
        let mut top = Cursor { f: self.at.f, insts: &mut header, location: self.at.location };
        self.at.f[test].args[0] = top.compare(IntCondition::LessOrEqual(sign), limit, counter);
        self.at.f[self.lp.body].insts.splice(..0, header);
    }
}

/// The `step` of `next = min(counter, MAX - step) + step`, where `MAX` is the greatest signed integer.
fn signed_saturating_step(f: &Function, counter: Value, next: Value) -> Option<Value> {
    let (a, b) = f.operands(Op::Add, next)?;
    let clamped = [a, b].into_iter().find(|&operand| f.operands(Op::Min(Sign::Signed), operand).is_some())?;
    let Recurrence { step, .. } = Recurrence::of(f, clamped, next)?;
    let last_start = match f.operands(Op::Min(Sign::Signed), clamped)? {
        (first, other) | (other, first) if first == counter => other,
        _ => return None,
    };
    let ty = f.type_of(counter);
    let greatest = ty.sign_bit() - 1;
    let is_complement = match (f.node(last_start), f.as_constant(step)) {
        (Node::Constant(start), Some(step)) => start.wrapping_add(step) & ty.mask() == greatest,
        (Node::Binary(Op::Sub, minuend, subtrahend), _) => {
            f.as_constant(minuend) == Some(greatest) && subtrahend == step
        }
        _ => false,
    };
    is_complement.then_some(step)
}
