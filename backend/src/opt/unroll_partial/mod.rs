//! Partial (run-time) loop unrolling: a new loop runs several iterations at once, and the original runs the remainder.
//!
//! A uniform loop saves branches that way. Any loop gets several global loads in flight, where they can move in front
//! of the iterations before their own.
//!
//! Requires: loops in normal form, with their invariants hoisted.
//! Ensures: effects keep their order. A load moves above a check only if it is known to be inside its slice. The lanes
//! of a wave leave a loop with cross-lane operations together, and a loop with a barrier gets no second loop.
//!
//! ```text
//! while i < n {                while i < n.saturating_sub(1) {
//!     x = load a[i]                x0 = load a[i]; x1 = load a[i + 1]
//!     use x              =>        use x0; use x1
//!     i += 1                       i += 2
//! }                            }
//!                              the original loop, from that i
//! ```
//!
//! # Why it is sound
//!
//! A condition is *predictable* if pure instructions compute it from induction variables and invariants. The new loop
//! leaves out the exits and checks with such conditions, and takes some `if`s as true. So before each batch of
//! iterations it asks whether that is right for all of them, and otherwise hands over to the original loop. Handing
//! over is always right, so the question may err on that side. It is asked in one of two ways:
//!
//! - A condition is computed for each iteration. Pure instructions are total, so computing them early does no harm.
//! - An [`UpperBound`] on a counter takes one comparison with a lowered limit; see [`Plan::lowered_limit`].

mod iteration;

use cranelift_entity::EntitySet;

use self::iteration::Iteration;
use super::loops::rewrite_loops;
use crate::analysis::affine;
use crate::analysis::cost::region_cost;
use crate::analysis::induction::{InductionVariable, Overflow, UpperBound, disjuncts};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::pressure::{LiveWords, RegisterBudget};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::{BoundsCheck, Guard};
use crate::ir::{Copier, Definition, Exit, Function, Inst, IntCondition, Op, Sign, Type, Unroll, Value, Values};

/// The most that one iteration of the new loop may cost.
const BUDGET: u32 = 192;
const MAX_FACTOR: u32 = 4;
/// How many words of each lane may be loaded ahead.
const MAX_WORDS_AHEAD: u32 = 24;

/// The loads in `in_bounds` are valid on every iteration up to the limit, even after a failed check. `allowance` is how
/// many instructions may still be added. Returns whether anything changed.
pub(crate) fn unroll_partially(
    f: &mut Function,
    budget: RegisterBudget,
    in_bounds: &EntitySet<Inst>,
    allowance: &mut u32,
) -> bool {
    let uniformity = Uniformity::compute(f);
    let live = LiveWords::of(f, budget);
    rewrite_loops(f, |at, lp| {
        let peak = live.peak(lp.inst);
        match at.f[lp.body].unroll {
            Unroll::Automatic if !lp.summary.has_loop && budget.spare(peak) > 0 => {
                let factor = 1 << (BUDGET / region_cost(at.f, lp.body).max(1)).min(MAX_FACTOR).checked_ilog2()?;
                let words_ahead = budget.spare(peak).min(MAX_WORDS_AHEAD);
                let plan = Plan::of(at.f, lp, factor, words_ahead, &uniformity, in_bounds).filter(|plan| plan.pays)?;
                *allowance = allowance.checked_sub(factor * lp.summary.size)?;
                plan.emit(at, lp);
            }
            Unroll::By(factor) => match Plan::of(at.f, lp, factor, budget.room(peak), &uniformity, in_bounds) {
                Some(plan) => plan.emit(at, lp),
                None => repeat_body(at.f, lp, factor),
            },
            _ => return None,
        }
        Some(lp.inst)
    })
}

/// Unrolls any loop, by repeating its body with all its exits.
fn repeat_body(f: &mut Function, Loop { body, .. }: Loop, factor: u32) {
    let originals = f[body].insts.clone();
    let mut insts = originals.clone();
    let mut passed = Values::from_slice(f[body].exit.args());
    for _ in 1..factor {
        let mut copier = Copier::default();
        copier.substitute(&f[body].params, &passed);
        copier.copy_all(f, &originals, &mut insts);
        passed = copier.values(f[body].exit.args());
    }
    f[body].insts = insts;
    f[body].exit.args_mut().copy_from_slice(&passed);
}

/// How one loop is to be unrolled.
struct Plan {
    factor: u32,
    variables: Vec<InductionVariable>,
    bounds: Vec<UpperBound>,
    /// The other predictable conditions, each with the outcome that the new loop takes for granted.
    predictions: Vec<(Value, bool)>,
    /// What computes those conditions and the variables' next values.
    header: Vec<Inst>,
    /// The loads that go in front, with what computes their addresses.
    ahead: Vec<Inst>,
    /// The rest of the body, without the exits and checks that are predicted.
    rest: Vec<Inst>,
    /// Whether the whole wave hands over when one lane has to.
    leaves_together: bool,
    pays: bool,
}

impl Plan {
    fn of(
        f: &mut Function,
        lp: Loop,
        factor: u32,
        words_ahead: u32,
        uniformity: &Uniformity,
        in_bounds: &EntitySet<Inst>,
    ) -> Option<Plan> {
        let Loop { body, summary, .. } = lp;
        if factor < 2 || summary.has_barrier {
            return None;
        }
        let invariants = Invariants::of(f, body);
        let variables: Vec<InductionVariable> =
            (0..f[body].params.len()).filter_map(|index| InductionVariable::of(f, lp, &invariants, index)).collect();
        let iteration = Iteration::new(f, body, &invariants, &variables);

        let mut bounds = Vec::new();
        let mut predictions = Vec::new();
        let mut passed_checks = Vec::new();
        let mut other_breaks = summary.breaks.clone();
        let mut rest = Vec::new();
        let mut has_exit = false;
        let mut has_other_branches = false;
        let mut frees_loads = false;
        for inst in f[body].insts.clone() {
            let guard = f.as_guard(inst);
            let is_check = matches!(f[inst].op, Op::PanicIf(_));
            if (guard.is_some() || is_check) && iteration.is_predictable(f[inst].args[0]) {
                has_exit |= guard.is_some();
                other_breaks.retain(|edge| guard.is_none_or(|guard| guard.leaving != *edge));
                for condition in disjuncts(f, f[inst].args[0]) {
                    passed_checks.extend(f.as_bounds_check(condition));
                    match UpperBound::of(f, lp, &invariants, condition).filter(|bound| !bound.counter.falls(f)) {
                        Some(bound) => bounds.push(bound),
                        None => predictions.push((condition, false)),
                    }
                }
                continue;
            }
            if iteration.guards_tail(f, inst) {
                predictions.push((f[inst].args[0], true));
                frees_loads = true;
            } else {
                has_other_branches |= f[inst].op.is_construct() || f[inst].op.may_stop();
            }
            rest.push(inst);
        }
        if !has_exit || !other_breaks.is_empty() {
            return None;
        }

        let is_protected = |load, check: &BoundsCheck| affine::is_protected_by(f, load, *check);
        let is_in_bounds = |load| in_bounds.contains(load) || passed_checks.iter().any(|it| is_protected(load, it));
        let counters: Vec<Value> = bounds.iter().map(|bound| bound.counter.param).collect();
        let loads = iteration.loads_ahead(f, &rest, is_in_bounds, &counters, words_ahead / factor);

        let predicted = predictions.iter().map(|&(condition, _)| condition);
        let header = backward_slice(f, &rest, &[], predicted.clone().chain(variables.iter().map(|it| it.next)));
        rest.retain(|inst| !header.contains(inst));
        let ahead = backward_slice(f, &rest, &loads, []);
        rest.retain(|inst| !ahead.contains(inst));

        let is_uniform = |bound: &UpperBound| uniformity.is_uniform(bound.condition);
        let is_loop_uniform = bounds.iter().all(is_uniform) && predicted.clone().all(|it| uniformity.is_uniform(it));
        let has_uniform_bounds = !bounds.is_empty() && bounds.iter().all(is_uniform);
        let leaves_together = !is_loop_uniform && (summary.has_convergent || has_uniform_bounds);
        let saves_branches = is_loop_uniform && !bounds.is_empty() && !has_other_branches && !summary.has_convergent;
        let pays = !loads.is_empty() || frees_loads || saves_branches;
        Some(Plan { factor, variables, bounds, predictions, header, ahead, rest, leaves_together, pays })
    }

    /// A limit below which the counter passes `bound` in all iterations of a batch, and does not saturate.
    ///
    /// It is `limit - (factor - 1) * step`, or the least integer if that would wrap. The step must be from 1 to 2^24, or
    /// 2^40 in 64 bits, so that it is positive and the product is exact. For any other step nothing is below the limit.
    fn lowered_limit(&self, at: &mut Cursor, bound: &UpperBound) -> Value {
        let InductionVariable { step, overflow, .. } = bound.counter;
        let ty = at.f.type_of(step);
        let mut limit = bound.limit(at);
        if overflow == Overflow::Saturates {
            let last_start = at.emit(Op::Not, &[step], ty);
            limit = at.binary(Op::Min(Sign::Unsigned), limit, last_start);
        }
        let distance = at.immediate(Op::Mul, step, (self.factor - 1).into());
        let lowered = at.saturating_sub(bound.sign, limit, distance);

        let excess = at.immediate(Op::Sub, step, 1);
        let largest_step = at.f.constant(ty, 1 << (ty.bits() / 2 + 8));
        let is_step_small = at.compare(IntCondition::Less(Sign::Unsigned), excess, largest_step);
        let least = at.f.constant(ty, if bound.sign == Sign::Signed { ty.sign_bit() } else { 0 });
        at.emit(Op::Select, &[is_step_small, lowered, least], ty)
    }

    /// The lowered limits, with one for all the bounds that differ only in their limit.
    fn lowered_limits(&self, at: &mut Cursor) -> Vec<(UpperBound, Value)> {
        let mut limits: Vec<(UpperBound, Value)> = Vec::new();
        for &bound in &self.bounds {
            let limit = self.lowered_limit(at, &bound);
            let is_alike = |other: &UpperBound| other.counter.param == bound.counter.param && other.sign == bound.sign;
            match limits.iter_mut().find(|(other, _)| is_alike(other)) {
                Some((_, earlier)) => *earlier = at.binary(Op::Min(bound.sign), *earlier, limit),
                None => limits.push((bound, limit)),
            }
        }
        limits
    }

    /// Puts the unrolled loop in front of the original, which then starts from its results.
    fn emit(&self, at: &mut Cursor, Loop { inst, body, .. }: Loop) {
        let limits = self.lowered_limits(at);
        let f = &mut *at.f;
        let params = f[body].params.clone();
        let unrolled_body = f.new_region();
        let unrolled = f.new_inst(Op::Loop(unrolled_body), &f[inst].args.clone(), at.location);
        let firsts: Values = params.iter().map(|&param| f.add_param(unrolled_body, f.type_of(param))).collect();
        f[inst].args = params.iter().map(|&param| f.add_result(unrolled, f.type_of(param))).collect();

        let mut insts = Vec::new();
        let mut top = Cursor { f, insts: &mut insts, location: at.location };
        let is_past = |(bound, limit): &(UpperBound, Value)| {
            top.compare(IntCondition::LessOrEqual(bound.sign), *limit, firsts[bound.counter.index])
        };
        let mut reasons: Vec<Value> = limits.iter().map(is_past).collect();
        let hand_over = Exit::Break(unrolled, firsts.clone());
        if self.predictions.is_empty() {
            self.leave_if_any(&mut top, &reasons, &hand_over, inst);
        }
        let mut copiers = self.copy_headers(&mut top, &firsts);
        if !self.predictions.is_empty() {
            for copier in &mut copiers {
                for &(condition, outcome) in &self.predictions {
                    let computed = copier.value(condition);
                    reasons.push(if outcome { top.emit(Op::Not, &[computed], Type::Bool) } else { computed });
                }
            }
            self.leave_if_any(&mut top, &reasons, &hand_over, inst);
        }

        for copier in &mut copiers {
            for &(condition, outcome) in &self.predictions {
                copier.substitute(&[condition], &[f.constant(Type::Bool, outcome.into())]);
            }
            copier.copy_all(f, &self.ahead, &mut insts);
        }
        let mut passed = firsts;
        for copier in &mut copiers {
            copier.substitute(&params, &passed);
            copier.copy_all(f, &self.rest, &mut insts);
            passed = copier.values(f[body].exit.args());
        }
        f[unrolled_body].insts = insts;
        f[unrolled_body].exit = Exit::Continue(unrolled, passed);
        at.insts.push(unrolled);
    }

    /// Copies the header for each iteration of a batch that starts with `firsts`.
    fn copy_headers(&self, at: &mut Cursor, firsts: &[Value]) -> Vec<Copier> {
        let params: Values = self.variables.iter().map(|variable| variable.param).collect();
        let mut values: Values = self.variables.iter().map(|variable| firsts[variable.index]).collect();
        let mut copiers: Vec<Copier> = (0..self.factor).map(|_| Copier::default()).collect();
        for copier in &mut copiers {
            copier.substitute(&params, &values);
            copier.copy_all(at.f, &self.header, at.insts);
            values = self.variables.iter().map(|variable| copier.value(variable.next)).collect();
            // A lowered limit keeps its counter from saturating, so an `AddSaturating` becomes a plain addition. In a
            // batch that is handed over, the sum is not used.
            for bound in &self.bounds {
                if let Definition::Result(addition) = at.f.definition(copier.value(bound.counter.next)) {
                    at.f[addition].op = Op::Add;
                }
            }
        }
        copiers
    }

    fn leave_if_any(&self, at: &mut Cursor, reasons: &[Value], exit: &Exit, like: Inst) {
        let mut condition = at.any(reasons.iter().copied());
        if self.leaves_together {
            condition = at.in_any_lane(condition);
        }
        let leaving = at.f.exit_region(exit.clone());
        at.insts.push(at.f.new_guard(Guard { condition, leaving }, like));
    }
}

/// `loads`, and the pure instructions among `insts` that compute their addresses and `values`, in order.
fn backward_slice(f: &Function, insts: &[Inst], loads: &[Inst], values: impl IntoIterator<Item = Value>) -> Vec<Inst> {
    let mut needed: hashbrown::HashSet<Value> = values.into_iter().collect();
    let mut slice = Vec::new();
    for &inst in insts.iter().rev() {
        if loads.contains(&inst) || f[inst].op.is_pure() && needed.contains(&f[inst].results[0]) {
            needed.extend(&f[inst].args);
            slice.push(inst);
        }
    }
    slice.reverse();
    slice
}
