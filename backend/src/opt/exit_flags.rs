//! Exit-flag elimination: removes a loop parameter that only tells the next iteration to leave at once.
//!
//! An inclusive range has such a flag, because the step past `last` might wrap. Its loop gets a plain counter, and
//! leaves at the bottom if the step would wrap. The simplifier removes that test wherever `last` is known to be small
//! enough. Any other loop tests the flag's next value at the bottom.
//!
//! Requires: loops in normal form, and the ranges that the simplifier has just left.
//! Ensures: the flag is always false, so the simplifier removes it.
//!
//! ```text
//! loop first, false { |i, ended|            loop first { |i|
//!     if ended || last < i { break }            if last < i { break }
//!     ...                               =>      ...
//!     continue i + 1, i == last                 if i == MAX { break }
//! }                                             continue i + 1
//!                                           }
//! ```

use super::loops::{leave_at_bottom, leave_before_wrapping, rewrite_loops, top_test};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::ranges::{RangeAnalysis, SIGNS};
use crate::ir::builder::Cursor;
use crate::ir::pattern::Node;
use crate::ir::{Function, Inst, IntCondition, Op, Sign, Value};

/// Returns whether anything changed.
pub(crate) fn remove_exit_flags(f: &mut Function, ranges: &mut RangeAnalysis) -> bool {
    rewrite_loops(f, |at, lp| remove_exit_flag(at, lp, ranges))
}

fn remove_exit_flag(at: &mut Cursor, lp: Loop, ranges: &mut RangeAnalysis) -> Option<Inst> {
    let Loop { inst, body, .. } = lp;
    let flag = ExitFlag::of(at.f, lp)?;
    if let Some(InclusiveRange { index, sign, last, step }) = InclusiveRange::of(at.f, lp, &flag, ranges) {
        let counter = at.f[body].params[index];
        let mut header = Vec::new();
        let mut top = Cursor { f: at.f, insts: &mut header, location: at.location };
        at.f[flag.test].args[0] = top.compare(IntCondition::Less(sign), last, counter);
        at.f[body].insts.splice(..0, header);
        leave_before_wrapping(at, lp, flag.test, index, sign, step);
        ranges.forget_params(&at.f[body].params);
    } else {
        leave_at_bottom(at.f, lp, flag.test, at.f[body].exit.args()[flag.index]);
    }
    at.f[body].exit.args_mut()[flag.index] = at.f[inst].args[flag.index];
    Some(inst)
}

/// A parameter that starts as false, and that makes the loop leave before any effect once it is true.
struct ExitFlag {
    /// Its position among the parameters.
    index: usize,
    /// The guard that tests it.
    test: Inst,
    /// The other reason for which the guard leaves, if it has one.
    other_reason: Option<Value>,
    invariants: Invariants,
}

impl ExitFlag {
    fn of(f: &Function, lp @ Loop { inst, body, .. }: Loop) -> Option<ExitFlag> {
        let test = *f[body].insts.iter().find(|&&inner| !f[inner].op.is_pure())?;
        let condition = f.as_guard(test)?.condition;
        let index_of = |value| f[body].params.iter().position(|&param| param == value);
        let (index, other_reason) = match f.operands(Op::Or, condition) {
            Some((a, b)) if let Some(index) = index_of(a) => (index, Some(b)),
            Some((a, b)) => (index_of(b)?, Some(a)),
            None => (index_of(condition)?, None),
        };
        let invariants = Invariants::of(f, body);
        top_test(f, lp, &invariants)?;
        let starts_false = f.as_constant(f[inst].args[index]) == Some(0);
        starts_false.then_some(ExitFlag { index, test, other_reason, invariants })
    }
}

/// A counter that is at most `last` in the body, and that sets the flag if `counter + step > last` as integers.
///
/// That sum either wraps, and then the new test at the bottom leaves, or it does not, and then the test at the top does.
struct InclusiveRange {
    /// The counter's position among the parameters.
    index: usize,
    sign: Sign,
    last: Value,
    /// Read as unsigned.
    step: Value,
}

impl InclusiveRange {
    fn of(f: &mut Function, lp: Loop, flag: &ExitFlag, ranges: &RangeAnalysis) -> Option<InclusiveRange> {
        let is_last = f[lp.body].exit.args()[flag.index];
        let (counter, last, step) = match f.producer(is_last)? {
            (Op::Compare(IntCondition::Equal), &[a, b]) => {
                let (counter, last) = if flag.invariants.contains(b) { (a, b) } else { (b, a) };
                (counter, last, f.constant(f.type_of(counter), 1))
            }
            (Op::Compare(IntCondition::Less(Sign::Unsigned)), &[distance, step]) => {
                let (last, counter) = f.operands(Op::Sub, distance)?;
                (counter, last, step)
            }
            _ => return None,
        };
        let params = &f[lp.body].params;
        let index = params.iter().position(|&param| param == counter)?;

        // What the counter becomes in the last iteration does not matter.
        let next = f[lp.body].exit.args()[index];
        let successor = match f.node(next) {
            Node::Select(condition, _, successor) if condition == is_last => successor,
            _ => next,
        };
        let adds_step = f.operands(Op::Add, successor).is_some_and(|it| it == (counter, step) || it == (step, counter));
        if !adds_step || !flag.invariants.contains(last) || !flag.invariants.contains(step) {
            return None;
        }
        // The counter and the flag will have other values when the loop leaves, so nothing may see them then.
        let passed = f[f.as_guard(flag.test)?.leaving].exit.args();
        if passed.contains(&counter) || passed.contains(&params[flag.index]) {
            return None;
        }

        // The new test leaves whenever `last < counter`. So must the old one, or else the counter never starts there.
        let stays_within = |&sign: &Sign| match flag.other_reason {
            Some(reason) => f.operands(Op::Compare(IntCondition::Less(sign)), reason) == Some((last, counter)),
            None => ranges.range(f, f[lp.inst].args[index]).high(sign) <= ranges.range(f, last).low(sign),
        };
        let sign = SIGNS.into_iter().find(stays_within)?;
        Some(InclusiveRange { index, sign, last, step })
    }
}
