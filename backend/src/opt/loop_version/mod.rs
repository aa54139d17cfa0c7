//! Loop versioning: takes the bounds checks out of a loop that has a counter.
//!
//! One test in front of the loop finds the work-items for which a check might fail. They run the loop as it was, and
//! so panic at the same point. The others run a copy without those checks.
//!
//! Requires: loops in normal form and tested at the top, with their invariants hoisted.
//! Ensures: a check is removed only from a copy in which it cannot fail. If the loop has a cross-lane operation, a whole
//! wave takes one copy. If it has a barrier, a whole group does.
//!
//! ```text
//! for i in 0..n {                if 0 < n && (len <= n - 1 + k || that sum wraps) {
//!     check i + k < len              the loop as it was
//!     load a[i + k]        =>    } else {
//! }                                  for i in 0..n { load a[i + k] }
//!                                }
//! ```
//!
//! [`risks`] builds the test, and says why it is sound.

mod risks;

use cranelift_entity::EntitySet;

use self::risks::Risks;
use super::loops::{exit_after, rewrite_loops};
use crate::analysis::affine;
use crate::analysis::induction::{UpperBound, disjuncts};
use crate::analysis::loops::{Invariants, Loop};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::Cursor;
use crate::ir::pattern::BoundsCheck;
use crate::ir::{Copier, Function, Inst, Op, Region, Unroll};

/// The most instructions that are copied for one check. A loop without a barrier may be as large as if it had
/// [`MIN_CHECKS`], since it can also be unrolled once its checks are gone.
const SIZE_PER_CHECK: u32 = 32;
const MIN_CHECKS: u32 = 8;
const MAX_SIZE: u32 = 1024;

/// Adds to `in_bounds` the loads that the test shows to be valid on every iteration. Returns whether anything changed.
pub(crate) fn version_loops(f: &mut Function, in_bounds: &mut EntitySet<Inst>) -> bool {
    // Versioning changes no value that a later loop can see, so what is the same throughout a group stays so.
    let in_group = has_check_beside_barrier(f).then(|| Uniformity::in_group(f));
    rewrite_loops(f, |at, lp| version_loop(at, lp, in_group.as_ref(), in_bounds))
}

/// Whether some loop has both a barrier and a check.
fn has_check_beside_barrier(f: &Function) -> bool {
    let mut is_found = false;
    f.for_each_inst(f.body, &mut |inst| {
        let Op::Loop(body) = f[inst].op else { return };
        let mut has_barrier = false;
        let mut has_check = false;
        f.for_each_inst(body, &mut |inner| {
            has_barrier |= f[inner].op == Op::Barrier;
            has_check |= matches!(f[inner].op, Op::PanicIf(_));
        });
        is_found |= has_barrier && has_check;
    });
    is_found
}

fn version_loop(
    at: &mut Cursor,
    lp: Loop,
    in_group: Option<&Uniformity>,
    in_bounds: &mut EntitySet<Inst>,
) -> Option<Inst> {
    let Loop { inst, body, summary } = lp;
    if summary.has_loop || summary.size > MAX_SIZE {
        return None;
    }
    let in_group = if summary.has_barrier { Some(in_group?) } else { None };
    let position = at.f[body].insts.iter().position(|&inner| !at.f[inner].op.is_pure())?;
    let exit_test = at.f.as_guard(at.f[body].insts[position])?;
    let invariants = Invariants::of(at.f, body);
    let bound =
        disjuncts(at.f, exit_test.condition).into_iter().find_map(|it| UpperBound::of(at.f, lp, &invariants, it))?;

    // The checks in the exit test's arm stay. It runs with the counter past its last value, or after no iteration at
    // all, and the test in front of the loop covers neither.
    let after_test = at.f[body].insts[position + 1..].to_vec();
    let mut test = Vec::new();
    let mut ahead = Cursor { f: at.f, insts: &mut test, location: at.location };
    let mut risks = Risks::of_counter(&mut ahead, invariants, in_group, bound)?;
    let mut checks = Vec::new();
    risks.cover_all(&after_test, &mut checks);
    let min_checks = if summary.has_barrier { 1 } else { MIN_CHECKS };
    if checks.is_empty() || summary.size > SIZE_PER_CHECK * min_checks.max(checks.len() as u32) {
        return None;
    }
    let mut needs_checks = risks.any();
    if summary.has_convergent && !summary.has_barrier {
        needs_checks = ahead.in_any_lane(needs_checks);
    }
    at.insts.append(&mut test);

    let f = &mut *at.f;
    let arms = [f.new_region(), f.new_region()];
    let choice = f.new_inst(Op::If(arms[0], arms[1]), &[needs_checks], at.location);
    f.transfer_results(inst, choice);
    let mut checked = Vec::new();
    Copier::default().copy(f, inst, &mut checked);

    // Only a check that every iteration makes says anything about the loads of every iteration.
    let unconditional: Vec<Inst> = checks.iter().copied().filter(|check| after_test.contains(check)).collect();
    let removed: Vec<BoundsCheck> = unconditional.iter().filter_map(|&it| f.as_bounds_check(f[it].args[0])).collect();
    let is_protected = |&load: &Inst| removed.iter().any(|&check| affine::is_protected_by(f, load, check));
    // Partial unrolling keeps within the limit only if it can tell that from the exit test.
    if exit_test.condition == bound.condition {
        in_bounds.extend(f[body].insts.iter().copied().filter(is_protected));
    }
    // With only such checks, the copy that keeps them runs little but on the way to a panic.
    if unconditional.len() == checks.len() {
        let checked_body: Option<Region> = f[checked[0]].op.regions().next();
        checked_body.into_iter().for_each(|region| f[region].unroll = Unroll::Never);
    }

    // The original becomes the version without checks.
    f.rewrite_lists(body, &mut |_, insts| insts.retain(|inner| !checks.contains(inner)));
    for (arm, version) in arms.into_iter().zip([checked[0], inst]) {
        f[arm].insts = vec![version];
        f[arm].exit = exit_after(f, lp, version, choice);
    }
    Some(choice)
}
