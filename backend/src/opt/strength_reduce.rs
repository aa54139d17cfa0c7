//! Strength reduction: carries a derived induction variable as a loop parameter, where one addition is cheaper than
//! computing it from the counter.
//!
//! Requires: loops in normal form, with their invariants hoisted, and what the simplifier has proved about loops.
//! Ensures: every value is unchanged. Sums, products and truncations are linear even when they wrap. An extension is
//! not, so it is followed only from a parameter that is known never to wrap.
//!
//! ```text
//! loop 0 { |i|                   loop 0, a { |i, p|
//!     load a + i * n       =>        load p
//!     continue i + 1                 continue i + 1, p + n
//! }                              }
//! ```

use hashbrown::HashMap;

use super::loops::rewrite_loops;
use crate::analysis::cost::cost;
use crate::analysis::induction::{InductionVariable, Overflow};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::pressure::{Pressure, RegisterBudget};
use crate::analysis::ranges::RangeAnalysis;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{Copier, Function, Inst, Op, Region, Sign, Type, Value};

const MAX_NEW_PARAMS: usize = 8;
/// Larger loops gain too little.
const MAX_SIZE: u32 = 4096;

/// Returns whether anything changed.
pub(crate) fn reduce_strength(f: &mut Function, ranges: &RangeAnalysis, budget: RegisterBudget) -> bool {
    budget.pressure > Pressure::Lowest && rewrite_loops(f, |at, lp| reduce_loop(at, lp, ranges))
}

/// What each iteration adds to each induction variable, basic or derived.
type Steps = HashMap<Value, Value>;

/// An induction variable that one instruction computes from another and an invariant.
#[derive(Clone, Copy)]
struct Derived {
    inst: Inst,
    source: Value,
    step: Value,
}

fn reduce_loop(at: &mut Cursor, lp: Loop, ranges: &RangeAnalysis) -> Option<Inst> {
    let Loop { inst, body, summary } = lp;
    if summary.size > MAX_SIZE {
        return None;
    }
    let invariants = Invariants::of(at.f, body);
    let mut steps: Steps = (0..at.f[body].params.len())
        .filter_map(|index| InductionVariable::of(at.f, lp, &invariants, index))
        .filter(|variable| variable.overflow == Overflow::Wraps)
        .map(|variable| (variable.param, variable.step))
        .collect();

    // A step and a first value are emitted for every candidate. Those that go unused are dead code.
    let emitted_before = at.insts.len();
    let mut first = Copier::default();
    first.substitute(&at.f[body].params, &at.f[inst].args);
    let mut candidates = Vec::new();
    for inner in at.f[body].insts.clone() {
        let Some(derived) = derive(at, inner, &steps, &invariants, ranges) else { continue };
        steps.insert(at.f[inner].results[0], derived.step);
        first.copy(at.f, inner, at.insts);
        candidates.push(derived);
    }
    let carried = worth_carrying(at.f, body, &candidates);
    if carried.is_empty() || carried.len() > MAX_NEW_PARAMS {
        at.insts.truncate(emitted_before);
        return None;
    }

    let f = &mut *at.f;
    // The new additions go before a test at the bottom, so that the iteration still ends with its branch.
    let mut insts = std::mem::take(&mut f[body].insts);
    let test = insts.pop_if(|&mut last| f.as_guard(last).is_some());
    for derived in carried {
        let result = f[derived.inst].results[0];
        let param = f.add_param(body, f.type_of(result));
        let next = Cursor { f, insts: &mut insts, location: at.location }.binary(Op::Add, param, derived.step);
        f[inst].args.push(first.value(result));
        f[body].exit.push_arg(next);
        f.replace_with_copy(derived.inst, param);
    }
    insts.extend(test);
    f[body].insts = insts;
    Some(inst)
}

/// The result of `inst` as a derived induction variable. Its step is computed at the cursor.
fn derive(
    at: &mut Cursor,
    inst: Inst,
    steps: &Steps,
    invariants: &Invariants,
    ranges: &RangeAnalysis,
) -> Option<Derived> {
    let op = at.f[inst].op;
    let step_of = |value| steps.get(&value).copied();
    let (source, step) = match (op, &at.f[inst].args[..]) {
        // A parameter that never falls has not wrapped, so it has grown by its step read as unsigned.
        (Op::Extend(sign), &[a]) if ranges.is_rising(sign, a) => {
            (a, at.emit(Op::Extend(Sign::Unsigned), &[step_of(a)?], Type::I64))
        }
        (Op::Low, &[a]) => (a, at.emit(op, &[step_of(a)?], Type::I32)),
        (Op::Add | Op::Sub | Op::Mul | Op::Shl, &[a, b]) => {
            let (source, other, step) = match (step_of(a), step_of(b)) {
                (Some(step), None) => (a, b, step),
                (None, Some(step)) if op.is_commutative() => (b, a, step),
                _ => return None,
            };
            // A base plus an extended offset is an addressing mode, which costs nothing.
            let is_free = op == Op::Add && matches!(at.f.producer(other), Some((Op::Extend(Sign::Unsigned), _)));
            if is_free || !invariants.contains(other) {
                return None;
            }
            (source, if matches!(op, Op::Add | Op::Sub) { step } else { at.binary(op, step, other) })
        }
        _ => return None,
    };
    Some(Derived { inst, source, step })
}

/// The candidates that something other than a candidate uses, and that save more than their addition costs.
fn worth_carrying(f: &Function, body: Region, candidates: &[Derived]) -> Vec<Derived> {
    let mut uses: HashMap<Value, u32> = HashMap::new();
    f.for_each_region(body, &mut |region| {
        for &arg in f[region].insts.iter().flat_map(|&inst| &f[inst].args).chain(f[region].exit.args()) {
            *uses.entry(arg).or_default() += 1;
        }
    });
    let mut other_uses = uses.clone();
    for candidate in candidates {
        other_uses.entry(candidate.source).and_modify(|count| *count -= 1);
    }

    // Carrying a value saves its own instruction, and its share of those behind it that are not carried themselves.
    let mut savings: HashMap<Value, u32> = HashMap::new();
    let mut carried = Vec::new();
    for &candidate @ Derived { inst, source, .. } in candidates {
        let result = f[inst].results[0];
        let saving = cost(f, inst) + savings.get(&source).map_or(0, |saving| saving / uses[&source]);
        // Selection folds an extension into the address that uses it.
        let is_folded = matches!(f[inst].op, Op::Extend(_));
        let is_wanted = other_uses.get(&result).is_some_and(|&count| count > 0);
        if is_wanted && !is_folded && saving > f.type_of(result).bits() / 32 {
            carried.push(candidate);
        } else {
            savings.insert(result, saving);
        }
    }
    carried
}
