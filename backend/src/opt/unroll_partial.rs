//! Partial (run-time) loop unrolling: a new loop runs several iterations at once, and the original runs the remainder.
//!
//! A uniform loop saves branches that way. Any loop gets several global loads in flight, where they can move in front
//! of the iterations before their own.
//!
//! Requires: counted loops in normal form, with their invariants hoisted.
//! Ensures: effects keep their order. A load moves above a check only if it is known to be inside its slice.
//!
//! ```text
//! while i < n {                while i < n.saturating_sub(1) {
//!     x = load a[i]                x0 = load a[i]; x1 = load a[i + 1]
//!     use x              =>        use x0; use x1
//!     i += 1                       i += 2
//! }                            }
//!                              the original loop, from that i
//! ```

use cranelift_entity::EntitySet;

use super::loops::rewrite_loops;
use crate::analysis::affine::{self, Element};
use crate::analysis::alias::ModSet;
use crate::analysis::cost::region_cost;
use crate::analysis::induction::{CountedLoop, Overflow};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::pressure::{LiveWords, RegisterBudget};
use crate::analysis::ranges::RangeAnalysis;
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::{BoundsCheck, Guard};
use crate::ir::{Access, Copier, Definition, Exit, Function, Inst, IntCondition, Op, Sign, Space, Value, Values};

/// The most that one iteration of the new loop may cost.
const BUDGET: u32 = 192;
const MAX_FACTOR: u32 = 4;
/// How many definitions deep the range of a step is looked for.
const MAX_DEPTH: u32 = 4;
/// How many bytes of each lane may be loaded ahead.
const MAX_BYTES_AHEAD: u32 = 96;
/// A step has at most 40 bits, so a few steps over elements smaller than this cannot wrap an address.
const ELEMENT_BYTES_BOUND: u64 = 1 << 20;

/// The loads in `in_bounds` are valid on every iteration up to the limit, even after a failed check. `allowance` is how
/// many instructions may still be added. Returns whether anything changed.
pub(crate) fn unroll_partially(
    f: &mut Function,
    wave_size: u32,
    budget: RegisterBudget,
    in_bounds: &EntitySet<Inst>,
    allowance: &mut u32,
) -> bool {
    let uniformity = Uniformity::compute(f);
    let live = LiveWords::of(f, budget);
    rewrite_loops(f, |at, lp| {
        let spare_words = budget.spare(live.peak(lp.inst));
        let plan = Plan::of(at.f, lp, wave_size, spare_words, &uniformity, in_bounds)?;
        *allowance = allowance.checked_sub(plan.factor * lp.summary.size)?;
        plan.emit(at, lp);
        Some(lp.inst)
    })
}

/// How one loop is to be unrolled.
struct Plan {
    counted: CountedLoop,
    factor: u32,
    /// The loads that go in front, with what computes their addresses and the counter's next value.
    ahead: Vec<Inst>,
    /// The rest of the body, without the exit test.
    rest: Vec<Inst>,
}

impl Plan {
    fn of(
        f: &mut Function,
        lp: Loop,
        wave_size: u32,
        spare_words: u32,
        uniformity: &Uniformity,
        in_bounds: &EntitySet<Inst>,
    ) -> Option<Plan> {
        let Loop { body, summary, .. } = lp;
        if spare_words == 0 || summary.has_loop || summary.has_convergent || summary.breaks.len() != 1 {
            return None;
        }
        let factor = 1 << (BUDGET / region_cost(f, body)).min(MAX_FACTOR).checked_ilog2()?;
        let invariants = Invariants::of(f, body);
        let counted @ CountedLoop { counter, sign, limit, exit_test } = CountedLoop::of(f, lp, &invariants)?;
        let guard = f.as_guard(exit_test)?;
        // The step may have been hoisted, which makes the simplifier's ranges stale.
        let step = RangeAnalysis::new(wave_size).define_afresh(f, counter.step, MAX_DEPTH);
        // A step of at most 24 or 40 bits is not negative, and multiplying it by the factor does not wrap.
        let is_step_small = step.max >> (step.ty.bits() / 2 + 8) == 0;
        if factor < 2 || !is_step_small || guard.leaving != summary.breaks[0] {
            return None;
        }

        let mut rest = f[body].insts.clone();
        rest.retain(|&inst| inst != exit_test);
        let iteration = Iteration { f, insts: &rest, invariants: &invariants, counter: counter.param };
        let own_test = BoundsCheck { index: counter.param, length: limit };
        let is_in_bounds =
            |load| in_bounds.contains(load) || sign == Sign::Unsigned && affine::is_protected_by(f, load, own_test);
        let loads = iteration.loads_ahead(is_in_bounds, step.min > 0, MAX_BYTES_AHEAD.min(4 * spare_words) / factor);
        let has_other_branches = rest.iter().any(|&inst| f[inst].op.is_construct() || f[inst].op.may_stop());
        let saves_branches = uniformity.is_uniform(guard.condition) && !has_other_branches;
        if loads.is_empty() && !saves_branches {
            return None;
        }
        let ahead = iteration.backward_slice(&loads, counter.next)?;
        rest.retain(|inst| !ahead.contains(inst));
        Some(Plan { counted, factor, ahead, rest })
    }

    /// Puts the unrolled loop in front of the original, which then starts from its results.
    fn emit(&self, at: &mut Cursor, Loop { inst, body, .. }: Loop) {
        let CountedLoop { counter, sign, limit, exit_test } = self.counted;
        // The last of the iterations must start below the limit. If the counter saturates, it must also end there, so
        // that plain sums can stand for all the steps.
        let steps = match counter.overflow {
            Overflow::Wraps => self.factor - 1,
            Overflow::Saturates => self.factor,
        };
        let distance = at.immediate(Op::Mul, counter.step, steps.into());
        let limit = at.saturating_sub(sign, limit, distance);

        let f = &mut *at.f;
        let params = f[body].params.clone();
        let unrolled_body = f.new_region();
        let unrolled = f.new_inst(Op::Loop(unrolled_body), &f[inst].args.clone(), at.location);
        let mut passed: Values = params.iter().map(|&param| f.add_param(unrolled_body, f.type_of(param))).collect();
        f[inst].args = params.iter().map(|&param| f.add_result(unrolled, f.type_of(param))).collect();

        let mut count = passed[counter.index];
        let mut insts = Vec::new();
        let mut top = Cursor { f, insts: &mut insts, location: at.location };
        let condition = top.compare(IntCondition::LessOrEqual(sign), limit, count);
        let leaving = f.exit_region(Exit::Break(unrolled, passed.clone()));
        insts.push(f.new_guard(Guard { condition, leaving }, exit_test));

        let mut copiers: Vec<Copier> = (0..self.factor).map(|_| Copier::default()).collect();
        for copier in &mut copiers {
            copier.substitute(&[counter.param], &[count]);
            copier.copy_all(f, &self.ahead, &mut insts);
            count = copier.value(counter.next);
            // The new limit keeps the counter from saturating, so an `AddSaturating` becomes a plain addition.
            if let Definition::Result(addition) = f.definition(count) {
                f[addition].op = Op::Add;
            }
        }
        for copier in &mut copiers {
            copier.substitute(&params, &passed);
            copier.copy_all(f, &self.rest, &mut insts);
            passed = copier.values(f[body].exit.args());
            passed[counter.index] = copier.value(counter.next);
        }
        f[unrolled_body].insts = insts;
        f[unrolled_body].exit = Exit::Continue(unrolled, passed);
        at.insts.push(unrolled);
    }
}

/// A loop's body without its exit test.
struct Iteration<'a> {
    f: &'a Function,
    insts: &'a [Inst],
    invariants: &'a Invariants,
    counter: Value,
}

impl Iteration<'_> {
    /// The loads that may go in front of all earlier iterations, as far as they fit in `bytes_left`. `advances` says
    /// that the counter differs on each iteration.
    fn loads_ahead(&self, is_in_bounds: impl Fn(Inst) -> bool, advances: bool, mut bytes_left: u32) -> Vec<Inst> {
        let f = self.f;
        let mut all = Vec::new();
        for &inst in self.insts {
            all.push(inst);
            f[inst].op.regions().for_each(|arm| f.for_each_inst(arm, &mut |inner| all.push(inner)));
        }
        // If an iteration may stop the work-item, the later ones might never have made their loads.
        let may_stop = self.insts.iter().any(|&inst| !f.always_completes(inst));

        let mut loads = Vec::new();
        for &load in self.insts {
            let Op::Load(access @ Access { volatile: false, space: Space::Global, .. }) = f[load].op else { continue };
            let bytes = f.bytes_of(access, &f[load].results).max(4);
            if bytes > bytes_left || may_stop && !is_in_bounds(load) {
                continue;
            }
            let mut is_after_load = false;
            let is_unmodified = all.iter().all(|&other| {
                is_after_load |= other == load;
                !ModSet::of(f[other].op).may_modify(access)
                    || advances && is_after_load && self.keep_to_own_element(load, other)
            });
            if is_unmodified && self.backward_slice(&[load], self.counter).is_some() {
                bytes_left -= bytes;
                loads.push(load);
            }
        }
        loads
    }

    /// Whether `load` and `store` both stay within the element that the counter indexes, as in `a[i] += 1`. The store
    /// then cannot change what a later iteration loads.
    fn keep_to_own_element(&self, load: Inst, store: Inst) -> bool {
        let f = self.f;
        let (Op::Load(read), Op::Store(written)) = (f[load].op, f[store].op) else { return false };
        let address = f[load].args[0];
        let Some(element) = Element::of(f, address) else { return false };
        f[store].args[0] == address
            && element.has_index(f, self.counter)
            && self.invariants.contains(element.start)
            && element.bytes < ELEMENT_BYTES_BOUND
            && element.covers(read, f.bytes_of(read, &f[load].results))
            && element.covers(written, f.bytes_of(written, &f[store].args[1..]))
    }

    /// `loads` and what computes their addresses and `value`, in order, if that needs only the counter and invariants.
    fn backward_slice(&self, loads: &[Inst], value: Value) -> Option<Vec<Inst>> {
        let f = self.f;
        let mut slice = Vec::new();
        let mut needed = vec![value];
        for &inst in self.insts.iter().rev() {
            let is_needed = f[inst].results.iter().any(|result| needed.contains(result));
            if loads.contains(&inst) || is_needed && f[inst].op.is_pure() {
                needed.retain(|value| !f[inst].results.contains(value));
                needed.extend(&f[inst].args);
                slice.push(inst);
            }
        }
        slice.reverse();
        needed.iter().all(|&value| value == self.counter || self.invariants.contains(value)).then_some(slice)
    }
}
