//! Compiles a kernel again, with less of what raises register pressure, until it fits.
//!
//! The last attempts are those that an unoptimised compilation makes, so optimising never causes a refusal. Scratch
//! memory comes last.

use wavesmith_hsaco as hsaco;
use wavesmith_isa::Target;

use super::kernel::{Kernel, Session};
use super::options::Options;
use super::pass::Pass::{self, *};
use crate::Error;
use crate::analysis::pressure::Pressure;
use crate::error::Cause;
use crate::ir::Function;

/// How one attempt differs from the options that were given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Attempt {
    Full,
    LowPressure,
    LowestPressure,
    /// Also without the passes that can lengthen a live range whatever the pressure, or that reorder instructions.
    Frugal,
    /// Without the optional passes over the IR.
    Unoptimised,
    /// Without those and the reordering, and at the lowest pressure.
    AsWritten,
}

const LENGTHENING_RANGES: &[Pass] =
    &[Unroll, Specialise, Licm, LoopVersion, UnrollPartial, GatherChecks, ScalarPromote, MergeAccesses];
const REORDERING: &[Pass] = &[Pair, Schedule];
/// A kernel with `spill` is not tried unoptimised if every other attempt was short of more registers than this.
const HOPELESS_EXCESS: usize = 32;

impl Attempt {
    fn options(self, given: &Options) -> Options {
        let (pressure, skipped): (Pressure, &[&[Pass]]) = match self {
            Attempt::Full | Attempt::Unoptimised => (Pressure::Normal, &[]),
            Attempt::LowPressure => (Pressure::Low, &[]),
            Attempt::LowestPressure => (Pressure::Lowest, &[]),
            Attempt::Frugal => (Pressure::Lowest, &[LENGTHENING_RANGES, REORDERING]),
            Attempt::AsWritten => (Pressure::Lowest, &[REORDERING]),
        };
        let mut options = given.clone();
        options.pressure = options.pressure.min(pressure);
        options.skip.extend(skipped.concat());
        options.optimize &= self < Attempt::Unoptimised;
        options
    }

    fn description(self) -> &'static str {
        match self {
            Attempt::Full => "with every pass",
            Attempt::LowPressure => "with less unrolling and hoisting",
            Attempt::LowestPressure => "without unrolling or hoisting",
            Attempt::Frugal => "without the passes that lengthen live ranges",
            Attempt::Unoptimised => "without optimisation",
            Attempt::AsWritten => "without optimisation or scheduling",
        }
    }
}

/// An attempt that ran out of registers.
struct Shortfall {
    attempt: Attempt,
    excess: usize,
    error: Error,
}

pub(crate) fn compile_kernel(
    session: &mut Session,
    function: &Function,
    target: Target,
) -> Result<hsaco::Kernel, Error> {
    use Attempt::*;
    let optimises = session.options.optimize;
    let all = [Full, LowPressure, LowestPressure, Frugal, Unoptimised, AsWritten];
    let attempts_from = |first: Attempt| all.into_iter().filter(move |&attempt| attempt >= first);
    let mut shortfalls: Vec<Shortfall> = Vec::new();
    for attempt in attempts_from(if optimises { Full } else { Unoptimised }) {
        if let Some(least) = shortfalls.iter().map(|shortfall| shortfall.excess).min() {
            if function.signature.spill && attempt >= Unoptimised && least > HOPELESS_EXCESS {
                break;
            }
            session.trace.note(format_args!("out of registers; again {}", attempt.description()));
        }
        match run(session, function, target, attempt, false) {
            Ok(kernel) => return Ok(kernel),
            Err(error) => note_failure(&mut shortfalls, attempt, error)?,
        }
    }

    if function.signature.spill {
        // Less optimisation has to save a quarter of the excess to be worth it, and none at all never is.
        let candidates = shortfalls.drain(..).filter(|shortfall| !optimises || shortfall.attempt < Unoptimised);
        let best = candidates.reduce(|best, next| if 4 * next.excess < 3 * best.excess { next } else { best });
        // The first of these succeeds, unless what cannot be spilled is too much.
        for attempt in attempts_from(best.expect("there was an attempt").attempt) {
            let description = attempt.description();
            session.trace.note(format_args!("out of registers; again {description}, and with scratch memory"));
            match run(session, function, target, attempt, true) {
                Ok(kernel) => return Ok(kernel),
                Err(error) => note_failure(&mut shortfalls, attempt, error)?,
            }
        }
    }
    let nearest = shortfalls.into_iter().min_by_key(|shortfall| shortfall.excess);
    Err(nearest.expect("there was an attempt").error)
}

/// Fails if no other attempt is to follow.
fn note_failure(shortfalls: &mut Vec<Shortfall>, attempt: Attempt, error: Error) -> Result<(), Error> {
    match error.cause() {
        Cause::OutOfRegisters { excess } => shortfalls.push(Shortfall { attempt, excess, error }),
        // An earlier attempt got further, so the kernel is not to blame. For example, dead code that the
        // optimiser would remove may need too much shared memory.
        Cause::OtherRefusal if !shortfalls.is_empty() => {}
        Cause::OtherRefusal | Cause::Internal => return Err(error),
    }
    Ok(())
}

/// A failure leaves nothing behind in the session but its trace.
fn run(
    session: &mut Session,
    function: &Function,
    target: Target,
    attempt: Attempt,
    may_spill: bool,
) -> Result<hsaco::Kernel, Error> {
    let options = attempt.options(session.options);
    let checkpoint = session.statics.checkpoint();
    let statics = std::mem::take(&mut session.statics);
    let mut own_session = Session { options: &options, trace: session.trace, statics };
    let mut function = function.clone();
    let mut kernel = Kernel { may_spill, ..Kernel::new(&mut own_session, &mut function, target) };
    let outcome = super::all_passes(&mut kernel).and_then(|()| kernel.into_output());
    session.statics = own_session.statics;
    outcome.inspect_err(|_| session.statics.roll_back(checkpoint))
}
