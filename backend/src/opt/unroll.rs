//! Full loop unrolling, for a loop that is sure to end within a few iterations.
//!
//! The trip count comes from following the loop on the ranges of its values, until one of its guards is sure to leave.
//! So any kind of counter will do: one that halves, or one whose limit is only known to be small.
//!
//! A loop with `#[unroll]` has far wider limits. One with `#[unroll(k)]` is unrolled here only if it ends within `k`
//! iterations.
//!
//! Requires: loops in normal form, and the ranges that the simplifier has just left.
//! Ensures: a guard is dropped only from an iteration in which it cannot leave. The ranges are left as they were. Of a
//! nest, one run unrolls only the innermost loop that qualifies, so that the simplifier can shrink it first.
//!
//! ```text
//! loop 4 { |s|                     block {
//!     if s == 0 { break }              use 4
//!     use s                  =>        use 2
//!     continue s >> 1                  use 1
//! }                                }
//! ```

use cranelift_entity::EntitySet;
use hashbrown::HashSet;

use super::loops::rewrite_loops;
use crate::analysis::cost::region_cost;
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::pressure::{LiveWords, Pressure, RegisterBudget};
use crate::analysis::ranges::{Range, RangeAnalysis};
use crate::ir::pattern::Node;
use crate::ir::{Copier, Definition, Function, Inst, Op, Region, Unroll, Value};

/// The most that the iterations of a fully unrolled loop may cost.
const FULL_BUDGET: u32 = 1280;
/// The same for a loop that gains less: one that holds another loop, or that may leave early.
const SMALL_BUDGET: u32 = 256;
const MAX_ITERATIONS: u32 = 64;
/// Without `#[unroll]`, from this iteration on the search ends at an iteration none of whose guards is decided.
const MAX_UNDECIDED_ITERATIONS: u32 = 4;

/// The most iterations of a loop with `#[unroll]`.
pub(crate) const MAX_REQUESTED_ITERATIONS: u32 = 1024;
/// The most instructions to which `#[unroll]` may bring a kernel.
pub(crate) const MAX_REQUESTED_SIZE: u32 = 100_000;

/// `allowance` is how many instructions may still be added. Returns whether anything changed.
pub(crate) fn unroll_fully(
    f: &mut Function,
    ranges: &mut RangeAnalysis,
    budget: RegisterBudget,
    allowance: &mut u32,
) -> bool {
    if !f.has_loop(f.body) {
        return false;
    }
    let live = LiveWords::of(f, budget);
    let mut size = 0;
    f.for_each_inst(f.body, &mut |_| size += 1);
    let mut unrolled = EntitySet::new();
    rewrite_loops(f, |at, lp @ Loop { inst, body, summary }| {
        let mut holds_unrolled_loop = false;
        if summary.has_loop {
            at.f.for_each_inst(body, &mut |inner| holds_unrolled_loop |= unrolled.contains(inner));
        }
        let trip = match at.f[body].unroll {
            _ if holds_unrolled_loop => return None,
            Unroll::Fully => Trip::of(at.f, ranges, lp, MAX_REQUESTED_ITERATIONS)?,
            Unroll::By(factor) => Trip::of(at.f, ranges, lp, factor)?,
            Unroll::Automatic if budget.pressure > Pressure::Lowest => {
                let trip = profitable_trip(at.f, ranges, lp)?;
                if trip.whole_iterations > 1 && shared_words(at.f, lp, &live) > budget.room(live.peak(inst)) {
                    return None;
                }
                *allowance = allowance.checked_sub(trip.whole_iterations * summary.size)?;
                trip
            }
            Unroll::Automatic | Unroll::Never => return None,
        };
        let grown = trip.whole_iterations.saturating_mul(summary.size).saturating_add(size);
        if at.f[body].unroll != Unroll::Automatic && grown > MAX_REQUESTED_SIZE {
            return None;
        }
        size = grown;
        trip.unroll(at.f, lp);
        unrolled.insert(inst);
        Some(inst)
    })
}

/// The way through a loop without `#[unroll]`, if it is short enough for what unrolling gains.
fn profitable_trip(f: &Function, ranges: &mut RangeAnalysis, lp @ Loop { body, summary, .. }: Loop) -> Option<Trip> {
    if summary.has_loop && summary.size > SMALL_BUDGET {
        return None;
    }
    let cost = region_cost(f, body).max(summary.size / 2).max(1);
    let trip = Trip::of(f, ranges, lp, (FULL_BUDGET / cost).min(MAX_ITERATIONS))?;
    let keeps_inner_loop = summary.has_loop && !starts_inner_loop(f, body);
    let may_leave_early = trip.may_leave.contains(&true);
    (!keeps_inner_loop && !may_leave_early || trip.whole_iterations * cost <= SMALL_BUDGET).then_some(trip)
}

/// The vector registers of the values that every iteration computes or loads alike. Once the loop is unrolled, value
/// numbering keeps them live from the first iteration to the last.
fn shared_words(f: &Function, lp: Loop, live: &LiveWords) -> u32 {
    let invariants = Invariants::of(f, lp.body);
    let mut repeated = HashSet::new();
    let mut kept = HashSet::new();
    for &inst in &f[lp.body].insts {
        let data = &f[inst];
        let can_repeat = match data.op {
            Op::Load(access) => !access.volatile && !lp.summary.modified.may_modify(access),
            op => op.is_pure(),
        };
        if can_repeat && data.args.iter().all(|arg| invariants.contains(*arg) || repeated.contains(arg)) {
            repeated.extend(data.results.iter().copied());
        } else {
            kept.extend(data.args.iter().copied().filter(|arg| repeated.contains(arg)));
        }
    }
    kept.into_iter().map(|value| live.words(f, value)).sum()
}

/// Whether the counter of an inner loop starts from a parameter of this one, as in `for j in i + 1..4`. Unrolling this
/// loop may then make the inner trip counts known.
fn starts_inner_loop(f: &Function, body: Region) -> bool {
    let is_from_param = |&value: &Value| match f.node(value) {
        Node::Immediate(_, operand, _) => f[body].params.contains(&operand),
        _ => f[body].params.contains(&value),
    };
    let mut starts = false;
    f.for_each_inst(body, &mut |inst| {
        let Op::Loop(inner) = f[inst].op else { return };
        let is_compared = |param: &Value| {
            f[inner].insts.iter().any(|&user| matches!(f[user].op, Op::Compare(_)) && f[user].args.contains(param))
        };
        let mut firsts = f[inst].args.iter().zip(&f[inner].params);
        starts |= firsts.any(|(first, param)| is_from_param(first) && is_compared(param));
    });
    starts
}

/// The longest way through a loop that is sure to end.
struct Trip {
    /// How many iterations reach the end of the body.
    whole_iterations: u32,
    /// For each guard on the way, whether it might leave. The guard after the last of these is sure to.
    may_leave: Vec<bool>,
}

impl Trip {
    fn of(f: &Function, ranges: &mut RangeAnalysis, lp: Loop, max_iterations: u32) -> Option<Trip> {
        let mark = ranges.mark();
        let trip = Trip::follow(f, ranges, lp, max_iterations);
        ranges.forget_since(mark);
        trip
    }

    /// Follows the loop iteration by iteration. The caller undoes what this supposes of the ranges.
    fn follow(f: &Function, ranges: &mut RangeAnalysis, lp: Loop, max_iterations: u32) -> Option<Trip> {
        let deciding = deciding_insts(f, lp.body);
        let mut may_leave = Vec::new();
        let mut passed = &f[lp.inst].args[..];
        for whole_iterations in 0..=max_iterations {
            let passed_ranges: Vec<Range> = passed.iter().map(|&value| ranges.range(f, value)).collect();
            for (&param, range) in f[lp.body].params.iter().zip(passed_ranges) {
                ranges.suppose(f, param, range);
            }
            let mut is_any_decided = false;
            for &inst in &deciding {
                let Some(guard) = f.as_guard(inst) else {
                    let result = f[inst].results[0];
                    ranges.suppose(f, result, ranges.range_of(f, f[inst].op, &f[inst].args, f.type_of(result)));
                    continue;
                };
                let outcome = ranges.range(f, guard.condition).as_constant();
                if outcome == Some(1) {
                    return Some(Trip { whole_iterations, may_leave });
                }
                is_any_decided |= outcome.is_some();
                may_leave.push(outcome.is_none());
            }
            let is_requested = f[lp.body].unroll != Unroll::Automatic;
            if !is_requested && !is_any_decided && whole_iterations >= MAX_UNDECIDED_ITERATIONS {
                return None;
            }
            passed = f[lp.body].exit.args();
        }
        None
    }

    /// Makes the loop a block of its iterations. Its breaks become breaks of that block.
    fn unroll(&self, f: &mut Function, Loop { inst, body, .. }: Loop) {
        let originals = f[body].insts.clone();
        let mut copier = Copier::default();
        let mut insts = Vec::new();
        let mut passed = std::mem::take(&mut f[inst].args);
        let mut may_leave = self.may_leave.iter();
        let last_arm = 'iterations: loop {
            copier.substitute(&f[body].params, &passed);
            for &original in &originals {
                if let Some(guard) = f.as_guard(original) {
                    match may_leave.next() {
                        None => break 'iterations copier.region(f, guard.leaving),
                        Some(false) => continue,
                        Some(true) => {}
                    }
                }
                copier.copy(f, original, &mut insts);
            }
            passed = copier.values(f[body].exit.args());
        };
        f[last_arm].insts.splice(..0, insts);
        f[inst].op = Op::Block(last_arm);
    }
}

/// The guards of a loop's body, and the pure instructions there from which their conditions are computed, in order.
fn deciding_insts(f: &Function, body: Region) -> Vec<Inst> {
    let pure: HashSet<Inst> = f[body].insts.iter().copied().filter(|&inst| f[inst].op.is_pure()).collect();
    let mut pending: Vec<Value> = f[body].insts.iter().filter_map(|&inst| Some(f.as_guard(inst)?.condition)).collect();
    let mut needed = HashSet::new();
    while let Some(value) = pending.pop() {
        if !needed.insert(value) {
            continue;
        }
        match f.definition(value) {
            Definition::Result(inst) if pure.contains(&inst) => pending.extend(&f[inst].args),
            Definition::Parameter(region) if region == body => {
                let index = f[body].params.iter().position(|&param| param == value);
                pending.extend(index.map(|index| f[body].exit.args()[index]));
            }
            _ => {}
        }
    }
    let decides =
        |&inst: &Inst| f.as_guard(inst).is_some() || pure.contains(&inst) && needed.contains(&f[inst].results[0]);
    f[body].insts.iter().copied().filter(decides).collect()
}
