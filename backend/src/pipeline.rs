//! Every pass in order, from promotion's output to the bytes of a kernel.
//!
//! [`Pass`] says what each one does. All go through [`Kernel::run`], which skips, times, dumps and verifies them, and
//! which answers whether the pass left work for the simplifier.

mod dispatch;
mod kernel;
mod limits;
mod options;
mod pass;
mod retry;
mod run;
mod text;
mod trace;

use wavesmith_isa::Generation;

pub(crate) use self::kernel::{Form, Kernel, Session};
pub use self::options::{Options, Verify};
pub use self::pass::Pass;
use self::pass::Pass::*;
pub(crate) use self::retry::compile_kernel;
pub use self::trace::{PassTime, Trace};
use crate::Error;

/// How deep a nest of loops may be unrolled fully, unless it asks for that.
const MAX_UNROLLING_ROUNDS: usize = 4;
/// How often in a row the simplifier may run to bring control flow into normal form.
const MAX_SIMPLIFIER_ROUNDS: usize = 3;

fn all_passes(kernel: &mut Kernel) -> Result<(), Error> {
    ir_passes(kernel)?;
    machine_passes(kernel)?;
    late_passes(kernel)
}

/// From promotion's output to IR that is ready for instruction selection.
pub(crate) fn ir_passes(kernel: &mut Kernel) -> Result<(), Error> {
    kernel.run(Promote)?;
    kernel.check_limits()?;
    let audits_checks = kernel.session.options.audit_checks;
    if audits_checks {
        kernel.run(InsertTraps)?;
    }

    canonicalise(kernel)?;
    // Before rotation puts loops, and with them their barriers, in the arms of `if`s.
    kernel.run(OverlayShared)?;
    // Late enough to know which indices are uniform, and early enough that the loads, stores and selects which it makes
    // are optimised like any others.
    if run_and_simplify(kernel, PlaceArrays)? {
        run_and_simplify(kernel, IfConvert)?;
    }
    unroll_and_specialise(kernel)?;
    optimise_loops(kernel)?;
    optimise_waves_and_loads(kernel)?;
    // Late enough that constant divisors are known, and early enough that the pieces are shared and hoisted.
    kernel.run(Legalize)?;
    optimise_addresses(kernel)?;

    if let Some(mut general) = kernel.general_copy() {
        general_copy_passes(&mut general)?;
        kernel.run(AttachGeneral)?;
    }
    if audits_checks {
        kernel.run(LowerTraps)?;
    }
    // Which exits are tails depends on what follows them, so the copies are joined first.
    kernel.run(TailReturns)?;
    // The simplifier would undo this: it sees that a lane's image equals the first lane's, and uses either.
    kernel.run(Waterfall)?;
    Ok(())
}

/// Brings control flow and loop counters into the forms that later passes look for.
fn canonicalise(kernel: &mut Kernel) -> Result<(), Error> {
    kernel.run(AlignShared)?;
    kernel.run(JumpThreading)?;
    simplify(kernel)?;
    // Simplifying makes more exits constant. It also proves ranges of loop parameters, which only its next run uses.
    if kernel.run(JumpThreading)? || kernel.has_loop() {
        simplify(kernel)?;
    }
    run_and_simplify(kernel, ExitFlags)?;
    run_and_simplify(kernel, NormaliseInduction)?;
    run_and_simplify(kernel, IfConvert)?;
    Ok(())
}

fn unroll_and_specialise(kernel: &mut Kernel) -> Result<(), Error> {
    // Unrolling first gives `specialise` tighter bounds, but a large general copy is made from the rolled form.
    kernel.save_rolled_form();
    let mut rounds = 0;
    while (rounds < MAX_UNROLLING_ROUNDS || kernel.has_loop_to_unroll()) && run_and_simplify(kernel, Unroll)? {
        run_and_simplify(kernel, IfConvert)?;
        rounds += 1;
    }
    let has_loop = kernel.has_loop();
    if has_loop {
        kernel.check_unrolling()?;
    }
    // The first run of the simplifier proves that loop counters are now small, and the second narrows them.
    if run_and_simplify(kernel, Specialise)? && has_loop {
        simplify(kernel)?;
    }
    Ok(())
}

fn optimise_loops(kernel: &mut Kernel) -> Result<(), Error> {
    if !kernel.has_loop() {
        return Ok(());
    }
    // Versioning and partial unrolling take a value as invariant only if it is defined outside the loop.
    kernel.run(Licm)?;
    // Versioning tells the very next pass which addresses are in bounds, so nothing may come between these two.
    let versioned = kernel.run(LoopVersion)?;
    let unrolled = kernel.run(UnrollPartial)?;
    // Both recognise a counted loop by the test at its top, which rotation moves to the bottom.
    let rotated = kernel.run(Rotate)?;
    if versioned || unrolled || rotated {
        simplify(kernel)?;
    }
    Ok(())
}

fn optimise_waves_and_loads(kernel: &mut Kernel) -> Result<(), Error> {
    kernel.run(CombineAtomics)?;
    run_and_simplify(kernel, FullWaves)?;
    if run_and_simplify(kernel, HoistLoads)? {
        // Arms that have lost their loads may now be pure.
        kernel.run(IfConvert)?;
    }
    kernel.run(GatherChecks)?;
    Ok(())
}

fn optimise_addresses(kernel: &mut Kernel) -> Result<(), Error> {
    if kernel.has_loop() {
        // Address modes and scalar promotion need to see which parts of an address are invariant.
        simplify(kernel)?;
        kernel.run(Licm)?;
        kernel.run(ScalarPromote)?;
    }
    until_settled(kernel, AddressModes)?;
    // Address modes split off new invariants, and strength reduction needs its steps outside the loop.
    let hoisted = kernel.run(Licm)?;
    let reduced = kernel.run(StrengthReduce)?;
    if hoisted || reduced {
        simplify(kernel)?;
    }
    // Neighbouring accesses share a base only once their addresses have their final form.
    run_and_simplify(kernel, MergeAccesses)?;
    if use_parts_of_words(kernel)? && kernel.run(Licm)? {
        simplify(kernel)?;
    }
    kernel.run(Sink)?;
    // The simplifier would undo this.
    kernel.run(Recompute)?;
    kernel.run(Dce)?;
    Ok(())
}

/// Runs the passes that need to see which narrow numbers share a word, as they do once accesses are merged. Returns
/// whether anything changed.
fn use_parts_of_words(kernel: &mut Kernel) -> Result<bool, Error> {
    let mut changed = false;
    // Packing finds the words that a dot product of floats takes, so it comes before that is expanded.
    for pass in [DotProducts, Pack, LegalizeNarrow] {
        changed |= kernel.run(pass)?;
    }
    if changed {
        // Much has fallen out of use, and need not be simplified.
        kernel.run(Dce)?;
        simplify(kernel)?;
    }
    Ok(changed)
}

/// `specialise`'s general copy seldom runs, so it gets only the passes that are quick and cost no registers.
fn general_copy_passes(general: &mut Kernel) -> Result<(), Error> {
    general.run(Rotate)?;
    general.run(GatherChecks)?;
    general.run(Legalize)?;
    until_settled(general, AddressModes)?;
    general.run(MergeAccesses)?;
    // Numbers that are taken out of their words would need more registers here than in the specialised copy.
    use_parts_of_words(general)?;
    if general.run(Recompute)? {
        general.run(Dce)?;
    }
    Ok(())
}

/// From IR to real instructions on physical registers.
fn machine_passes(kernel: &mut Kernel) -> Result<(), Error> {
    kernel.run(Isel)?;
    // Selection leaves behind what it folded into users, and nothing dead should be paired.
    kernel.run(MachineDce)?;
    // Before pairing, since a packed operation takes no DPP.
    kernel.run(FoldDpp)?;
    kernel.run(Pair)?;
    // Before allocation, which ties unrelated instructions together by reusing registers.
    kernel.run(Schedule)?;
    kernel.run(Regalloc)?;
    kernel.run(LowerCopies)?;
    Ok(())
}

/// Adds what the hardware needs for instructions to take effect in order, and encodes. A pass that counts
/// instructions comes after those that insert or join them. `docs/hazards.md` lists the rules.
pub(crate) fn late_passes(kernel: &mut Kernel) -> Result<(), Error> {
    let is_gfx11_or_later = kernel.target.chip().generation() >= Generation::Gfx11;
    kernel.run(MemoryModel)?;
    kernel.run(DropInvalidates)?;
    kernel.run(ShiftErratum)?;
    kernel.run(Waits)?;
    if is_gfx11_or_later && kernel.target.wave_size() == 32 {
        kernel.run(DualIssue)?;
    }
    kernel.run(Hazards)?;
    if is_gfx11_or_later {
        kernel.run(DelayAlu)?;
    }
    kernel.run(Encode)?;
    Ok(())
}

/// Runs a pass, and then the simplifier if the pass left work for it. Returns whether it did.
fn run_and_simplify(kernel: &mut Kernel, pass: Pass) -> Result<bool, Error> {
    let left_work = kernel.run(pass)?;
    if left_work {
        simplify(kernel)?;
    }
    Ok(left_work)
}

fn simplify(kernel: &mut Kernel) -> Result<(), Error> {
    until_settled(kernel, Simplify)
}

/// Runs one of the two simplifiers, and removes what it leaves unused, until control flow is in normal form.
fn until_settled(kernel: &mut Kernel, simplifier: Pass) -> Result<(), Error> {
    for _ in 0..MAX_SIMPLIFIER_ROUNDS {
        let left_work = kernel.run(simplifier)?;
        kernel.run(Dce)?;
        if !left_work {
            break;
        }
    }
    Ok(())
}
