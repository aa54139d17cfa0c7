//! Induction variables and counted loops.
//!
//! ```text
//! 'l loop first { |i|                  i is an induction variable
//!     done = compare.le.u limit, i     and the loop is counted
//!     if done { break 'l }
//!     ...
//!     next = add i, step
//!     continue 'l next
//! }
//! ```
//!
//! # What may be concluded
//!
//! A [`Recurrence`] is read off the definition of the next value, in a loop that continues in one place. It says
//! exactly what `next` is, and nothing about overflow:
//!
//! - With [`Overflow::Wraps`], the value in iteration `k` is `first + k * step` modulo the type's size.
//! - With [`Overflow::Saturates`], as for the `AddSaturating` of `step_by`, it is that sum or the greatest unsigned
//!   integer, whichever is less. So a saturated variable is no longer `first` plus a multiple of `step`.
//!
//! A [`CountedLoop`] adds that everything after the exit test runs with `counter < limit`. It does not say that the
//! counter rises, or that the loop ends: the step may be 0 or negative, and a wrapping step above 1 may jump over the
//! limit. A pass that needs more has to prove it from ranges or test it at run time. The code before the test and in
//! the test's arm also runs once with the counter at or beyond the limit.

use smallvec::{SmallVec, smallvec};

use super::loops::{Invariants, Loop};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{Function, IntCondition, Op, Sign, Type, Value};

/// Into how many parts a condition is split.
const MAX_DISJUNCTS: usize = 8;

/// What a step does at the end of the type's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overflow {
    Wraps,
    /// Stops at the greatest unsigned integer.
    Saturates,
}

/// How a loop parameter's next value is computed: by adding `step` to the parameter. The step need not be invariant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recurrence {
    pub step: Value,
    pub overflow: Overflow,
}

impl Recurrence {
    pub fn of(f: &Function, param: Value, next: Value) -> Option<Recurrence> {
        let (op, &[a, b]) = f.producer(next)? else { return None };
        let overflow = match op {
            Op::Add => Overflow::Wraps,
            Op::AddSaturating => Overflow::Saturates,
            _ => return None,
        };
        let (_, step) = [(a, b), (b, a)].into_iter().find(|&(operand, _)| operand == param)?;
        Some(Recurrence { step, overflow })
    }
}

/// A basic induction variable: a loop parameter to which each iteration adds the same invariant step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InductionVariable {
    /// Its position among the loop's parameters.
    pub index: usize,
    pub param: Value,
    pub first: Value,
    pub step: Value,
    pub overflow: Overflow,
    /// What the loop continues with: the result of the `Add` or `AddSaturating`.
    pub next: Value,
}

impl InductionVariable {
    /// The parameter at `index`, if it is an induction variable.
    pub fn of(f: &Function, lp: Loop, invariants: &Invariants, index: usize) -> Option<InductionVariable> {
        let param = f[lp.body].params[index];
        let first = f[lp.inst].args[index];
        let next = f[lp.body].exit.args()[index];
        let Recurrence { step, overflow } = Recurrence::of(f, param, next)?;
        invariants.contains(step).then_some(InductionVariable { index, param, first, step, overflow, next })
    }

    /// Whether the step is a negative constant.
    pub fn falls(&self, f: &Function) -> bool {
        f.as_constant(self.step).is_some_and(|bits| bits & f.type_of(self.step).sign_bit() != 0)
    }
}

/// Conditions of which one holds exactly if `condition` does.
pub(crate) fn disjuncts(f: &Function, condition: Value) -> SmallVec<[Value; 2]> {
    let mut parts: SmallVec<[Value; 2]> = smallvec![condition];
    let mut position = 0;
    while position < parts.len() && parts.len() < MAX_DISJUNCTS {
        match f.operands(Op::Or, parts[position]) {
            Some((a, b)) => {
                parts[position] = a;
                parts.push(b);
            }
            None => position += 1,
        }
    }
    parts
}

/// A condition that is false exactly while an induction variable is below an invariant, or at most equal to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UpperBound {
    pub condition: Value,
    pub counter: InductionVariable,
    /// How the two are compared. A counter that saturates or is extended is always compared as unsigned.
    pub sign: Sign,
    pub value: Value,
    pub is_inclusive: bool,
    /// How a 32-bit counter is extended, if `value` has 64 bits.
    pub extension: Option<Sign>,
}

impl UpperBound {
    pub fn of(f: &Function, lp: Loop, invariants: &Invariants, condition: Value) -> Option<UpperBound> {
        let (Op::Compare(comparison), &[value, compared]) = f.producer(condition)? else { return None };
        let (IntCondition::Less(sign) | IntCondition::LessOrEqual(sign)) = comparison else { return None };
        let (param, extension) = match f.producer(compared) {
            Some((Op::Extend(extension), &[narrow])) => (narrow, Some(extension)),
            _ => (compared, None),
        };
        let index = f[lp.body].params.iter().position(|&other| other == param)?;
        let counter = InductionVariable::of(f, lp, invariants, index)?;
        let is_consistent = sign == Sign::Unsigned || counter.overflow == Overflow::Wraps && extension.is_none();
        let is_inclusive = matches!(comparison, IntCondition::Less(_));
        let bound = UpperBound { condition, counter, sign, value, is_inclusive, extension };
        (is_consistent && invariants.contains(value)).then_some(bound)
    }

    /// An exclusive limit of the counter's type: the condition is false if the counter is below it. The converse holds
    /// too, unless the limit equals [`Self::clamp`].
    pub fn limit(&self, at: &mut Cursor) -> Value {
        let Some(clamp) = self.clamp(at) else { return self.value };
        let ty = at.f.type_of(self.value);
        let clamp = if self.extension.is_some() { at.emit(Op::Extend(Sign::Unsigned), &[clamp], ty) } else { clamp };
        let most = at.immediate(Op::Sub, clamp, self.is_inclusive.into());
        let clamped = at.binary(Op::Min(self.sign), self.value, most);
        let limit = at.immediate(Op::Add, clamped, self.is_inclusive.into());
        if self.extension.is_some() { at.emit(Op::Low, &[limit], Type::I32) } else { limit }
    }

    /// What the limit is cut down to, if it might not fit the counter's type. Below that, an extension changes nothing.
    pub fn clamp(&self, at: &mut Cursor) -> Option<Value> {
        let sign = self.extension.or(self.is_inclusive.then_some(self.sign))?;
        Some(at.greatest(sign, at.f.type_of(self.counter.param)))
    }
}

/// A loop that begins by leaving unless an induction variable is below an invariant limit. Only pure instructions
/// come before that test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CountedLoop {
    pub counter: InductionVariable,
    /// How the counter and the limit are compared. A counter that saturates is always unsigned.
    pub sign: Sign,
    pub limit: Value,
}

impl CountedLoop {
    /// This may add a constant for the limit.
    pub fn of(f: &mut Function, lp: Loop, invariants: &Invariants) -> Option<CountedLoop> {
        let exit_test = *f[lp.body].insts.iter().find(|&&inst| !f[inst].op.is_pure())?;
        let bound = UpperBound::of(f, lp, invariants, f.as_guard(exit_test)?.condition)?;
        let UpperBound { counter, sign, value, is_inclusive, extension: None, .. } = bound else { return None };
        if !is_inclusive {
            return Some(CountedLoop { counter, sign, limit: value });
        }
        // The simplifier writes `8 <= i` as `7 < i`.
        let ty = f.type_of(value);
        let last = f.as_constant(value)?;
        let limit = last.wrapping_add(1) & ty.mask();
        let is_exact = ty.integer(sign, limit) > ty.integer(sign, last);
        is_exact.then(|| CountedLoop { counter, sign, limit: f.constant(ty, limit) })
    }
}

#[cfg(test)]
mod tests;
