//! Load hoisting: issues the loads of several `if`s in a row before the first of them waits for its own.
//!
//! Requires: nothing. Ensures: no load is speculated. A global load that begins an arm moves to an `if` of its own, on
//! the same condition, so the same lanes make it. It passes nothing that might stop a lane or modify what it reads.
//!
//! ```text
//! if c { x = load p; use x }         x = if c { load p }
//! if d { y = load q; use y }   =>    y = if d { load q }
//!                                    if c { use x }
//!                                    if d { use y }
//! ```

use cranelift_entity::EntitySet;
use hashbrown::HashMap;

use crate::analysis::alias::ModSet;
use crate::analysis::pressure::{LiveWords, RegisterBudget};
use crate::analysis::summary::FunctionSummary;
use crate::ir::{Access, Copier, Exit, Function, Inst, Op, Region, Space, Value};

/// How many words may be in flight, if that many registers are spare.
const MAX_WORDS: u32 = 16;
/// How many instructions may compute one condition and its addresses.
const MAX_SLICE: usize = 32;

/// Returns whether anything changed.
pub(crate) fn hoist_loads(f: &mut Function, budget: RegisterBudget) -> bool {
    if !has_load_in_arm(f) {
        return false;
    }
    let summary = FunctionSummary::new(f);
    let live = LiveWords::of(f, budget);
    let most_words = |inst| budget.spare(live.peak(inst)).min(MAX_WORDS);
    let mut changed = false;
    f.rewrite_lists(f.body, &mut |f, insts| {
        if !insts.iter().any(|&inst| matches!(f[inst].op, Op::If(..))) {
            return;
        }
        let mut run = Run::default();
        for inst in std::mem::take(insts) {
            let mut hoist = run.hoist(f, inst);
            if hoist.as_ref().is_some_and(|hoist| run.words + hoist.words > most_words(inst)) {
                changed |= std::mem::take(&mut run).finish(f, insts);
                hoist = run.hoist(f, inst);
            }
            if hoist.is_none() && run.hoists.is_empty() {
                insts.push(inst);
                continue;
            }
            run.push(f, &summary, inst, hoist);
            let has_loop = f[inst].op.regions().any(|inner| summary.regions[inner].has_loop);
            if has_loop || matches!(f[inst].op, Op::Loop(_) | Op::Barrier) || !f.always_completes(inst) {
                changed |= std::mem::take(&mut run).finish(f, insts);
            }
        }
        changed |= run.finish(f, insts);
    });
    changed
}

fn has_load_in_arm(f: &Function) -> bool {
    let is_global_load = |&inst: &Inst| matches!(f[inst].op, Op::Load(Access { space: Space::Global, .. }));
    let mut has_load = false;
    f.for_each_region(f.body, &mut |region| has_load |= region != f.body && f[region].insts.iter().any(is_global_load));
    has_load
}

/// The loads of one instruction that can move to the start of a run: a load itself, or those in the arms of an `if`.
struct Hoist {
    /// Each with the arm that it is in, if any.
    loads: Vec<(Inst, Option<Region>)>,
    /// The `if` that they are in.
    branch: Option<Inst>,
    /// The pure instructions that they need, in order.
    slice: Vec<Inst>,
    words: u32,
}

/// Consecutive instructions, to whose start loads may move.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    hoists: Vec<Hoist>,
    words: u32,
    /// For each value that the run defines, its instruction if that is pure and so can be copied to the start.
    defined: HashMap<Value, Option<Inst>>,
    modified: ModSet,
    /// Whether an `if` has had to wait for a load.
    has_waited: bool,
    /// Whether a load has come after that, so that hoisting overlaps two waits.
    pays: bool,
}

impl Run {
    /// The loads of `inst` that could move to the start of this run.
    fn hoist(&mut self, f: &Function, inst: Inst) -> Option<Hoist> {
        let (branch, arms) = match f[inst].op {
            Op::If(then, otherwise) => (Some(inst), vec![Some(then), Some(otherwise)]),
            Op::Load(_) => (None, vec![None]),
            _ => return None,
        };
        let mut hoist = Hoist { loads: Vec::new(), branch, slice: Vec::new(), words: 0 };
        if branch.is_some() {
            self.add_to_slice(f, f[inst].args[0], &mut hoist.slice, MAX_SLICE)?;
        }
        for arm in arms {
            let insts = arm.map_or(std::slice::from_ref(&inst), |arm| &f[arm].insts);
            for &inner in insts.iter().take(2 * MAX_SLICE) {
                let op = f[inner].op;
                let length = hoist.slice.len();
                match op {
                    Op::Load(access @ Access { volatile: false, space: Space::Global, .. })
                        if !self.modified.may_modify(access) && hoist.words < MAX_WORDS =>
                    {
                        if self.add_to_slice(f, f[inner].args[0], &mut hoist.slice, MAX_SLICE).is_some() {
                            hoist.words += f[inner].results.iter().map(|&it| f.type_of(it).bytes() / 4).sum::<u32>();
                            hoist.loads.push((inner, arm));
                        } else {
                            hoist.slice.truncate(length);
                        }
                    }
                    _ if op.has_effect() || op.is_construct() => break,
                    _ => {}
                }
                if arm.is_some() {
                    self.define(f, inner);
                }
            }
        }
        (!hoist.loads.is_empty()).then_some(hoist)
    }

    /// Adds what has to be computed again for `value` to be known at the start of the run.
    fn add_to_slice(&self, f: &Function, value: Value, slice: &mut Vec<Inst>, depth: usize) -> Option<()> {
        let Some(&source) = self.defined.get(&value) else { return Some(()) };
        let source = source?;
        if !slice.contains(&source) {
            f[source].args.iter().try_for_each(|&arg| self.add_to_slice(f, arg, slice, depth.checked_sub(1)?))?;
            slice.push(source);
        }
        (slice.len() <= MAX_SLICE).then_some(())
    }

    fn define(&mut self, f: &Function, inst: Inst) {
        self.defined.extend(f[inst].results.iter().map(|&result| (result, f[inst].op.is_pure().then_some(inst))));
    }

    fn push(&mut self, f: &Function, summary: &FunctionSummary, inst: Inst, hoist: Option<Hoist>) {
        self.pays |= self.has_waited && hoist.is_some();
        self.has_waited |= match &hoist {
            Some(hoist) => hoist.loads.iter().any(|&(load, arm)| arm.is_some_and(|arm| is_used_in(f, load, arm))),
            None => f[inst].op.is_construct(),
        };
        self.words += hoist.as_ref().map_or(0, |hoist| hoist.words);
        self.hoists.extend(hoist);
        self.modified.add(ModSet::of(f[inst].op));
        f[inst].op.regions().for_each(|inner| self.modified.add(summary.regions[inner].modified));
        self.define(f, inst);
        self.insts.push(inst);
    }

    /// Adds the run to `out`, with its loads in front if that pays. Returns whether it did.
    fn finish(mut self, f: &mut Function, out: &mut Vec<Inst>) -> bool {
        let mut moved = EntitySet::new();
        for Hoist { loads, branch, slice, .. } in self.hoists.into_iter().filter(|_| self.pays) {
            // Value numbering will replace the originals by these copies.
            let mut copier = Copier::default();
            copier.copy_all(f, &slice, out);
            for &(load, _) in &loads {
                f[load].args[0] = copier.value(f[load].args[0]);
                moved.insert(load);
            }
            out.push(match branch {
                Some(branch) => branch_with_loads(f, branch, copier.value(f[branch].args[0]), &loads),
                None => loads[0].0,
            });
        }
        self.insts.retain(|&inst| !moved.contains(inst));
        out.append(&mut self.insts);
        self.pays
    }
}

fn is_used_in(f: &Function, load: Inst, arm: Region) -> bool {
    let uses = |&inst: &Inst| f[inst].op.is_construct() || f[inst].args.iter().any(|arg| f[load].results.contains(arg));
    f[arm].insts.iter().any(uses)
}

/// Takes `loads` out of the arms of `branch`, into a new `if` that gives their values, or zeros.
fn branch_with_loads(f: &mut Function, branch: Inst, condition: Value, loads: &[(Inst, Option<Region>)]) -> Inst {
    let arms = [f.new_region(), f.new_region()];
    let choice = f.new_inst(Op::If(arms[0], arms[1]), &[condition], f[branch].location);
    loads.iter().for_each(|&(load, _)| f.transfer_results(load, choice));
    for (old, arm) in f[branch].op.regions().zip(arms) {
        f[arm].exit = Exit::Break(choice, Default::default());
        for &(load, home) in loads {
            if home == Some(old) {
                f[old].insts.retain(|&inst| inst != load);
                f[arm].insts.push(load);
            }
            for result in f[load].results.clone() {
                let value = if home == Some(old) { result } else { f.constant(f.type_of(result), 0) };
                f[arm].exit.push_arg(value);
            }
        }
    }
    choice
}
