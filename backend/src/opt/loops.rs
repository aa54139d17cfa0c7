//! The driver and the edits that the loop passes share.

use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::summary::FunctionSummary;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::Guard;
use crate::ir::{Copier, Exit, Function, Inst, IntCondition, Op, Sign, Value};

/// Offers each loop in normal form to `rewrite`, inner ones first, with a cursor in front of the loop. If `rewrite`
/// changes anything, it returns the instruction to stand in the loop's place, which may be the loop itself. Returns
/// whether any loop changed.
pub(super) fn rewrite_loops(f: &mut Function, mut rewrite: impl FnMut(&mut Cursor, Loop) -> Option<Inst>) -> bool {
    if !f.has_loop(f.body) {
        return false;
    }
    let summary = FunctionSummary::new(f);
    if !summary.has_headroom(f) {
        return false;
    }
    let mut changed = false;
    f.rewrite_lists(f.body, &mut |f, insts| {
        if !insts.iter().any(|&inst| matches!(f[inst].op, Op::Loop(_))) {
            return;
        }
        for inst in std::mem::take(insts) {
            let replacement = Loop::of(f, &summary, inst)
                .and_then(|lp| rewrite(&mut Cursor { location: f[inst].location, f, insts }, lp));
            changed |= replacement.is_some();
            insts.push(replacement.unwrap_or(inst));
        }
    });
    changed
}

/// The exit of a region of `wrapper` whose last instruction is `version`, which is the loop `lp` or a copy of it.
pub(super) fn exit_after(f: &Function, lp: Loop, version: Inst, wrapper: Inst) -> Exit {
    if lp.summary.breaks.is_empty() { Exit::Unreachable } else { Exit::Break(wrapper, f[version].results.clone()) }
}

/// The guard with which a loop begins, if its arm only leaves with parameters and invariants. Such an arm can be copied
/// to the bottom.
pub(super) fn top_test(f: &Function, lp: Loop, invariants: &Invariants) -> Option<Inst> {
    let test = *f[lp.body].insts.iter().find(|&&inst| !f[inst].op.is_pure())?;
    let leaving = &f[f.as_guard(test)?.leaving];
    let is_known_at_bottom = |value: &Value| invariants.contains(*value) || f[lp.body].params.contains(value);
    (leaving.insts.is_empty() && leaving.exit.args().iter().all(is_known_at_bottom)).then_some(test)
}

/// Ends the body with a guard on `condition`, which leaves as the [`top_test`] of the next iteration would.
pub(super) fn leave_at_bottom(f: &mut Function, lp: Loop, test: Inst, condition: Value) {
    let Some(Guard { leaving, .. }) = f.as_guard(test) else { return };
    let mut copier = Copier::default();
    copier.substitute(&f[lp.body].params, f[lp.body].exit.args());
    let leaving = copier.region(f, leaving);
    let bottom = f.new_guard(Guard { condition, leaving }, test);
    f[lp.body].insts.push(bottom);
}

/// Makes the parameter at `index` continue with a plain addition of `step`, which is read as unsigned. Where that would
/// pass the greatest integer of `sign`, the loop leaves as its [`top_test`] does.
pub(super) fn leave_before_wrapping(at: &mut Cursor, lp: Loop, test: Inst, index: usize, sign: Sign, step: Value) {
    let counter = at.f[lp.body].params[index];
    let greatest = at.greatest(sign, at.f.type_of(counter));
    let last_start = at.binary(Op::Sub, greatest, step);
    let would_wrap = in_body(at, lp, |bottom| bottom.compare(IntCondition::Less(sign), last_start, counter));
    leave_at_bottom(at.f, lp, test, would_wrap);
    let next = in_body(at, lp, |bottom| bottom.binary(Op::Add, counter, step));
    at.f[lp.body].exit.args_mut()[index] = next;
}

/// Runs `emit` with a cursor at the end of the loop's body.
pub(super) fn in_body<T>(at: &mut Cursor, lp: Loop, emit: impl FnOnce(&mut Cursor) -> T) -> T {
    let mut insts = std::mem::take(&mut at.f[lp.body].insts);
    let result = emit(&mut Cursor { f: at.f, insts: &mut insts, location: at.location });
    at.f[lp.body].insts = insts;
    result
}
