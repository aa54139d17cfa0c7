//! Refuses kernels that are too large, or that need what the target lacks.

use wavesmith_isa::{Chip, Generation, Target};

use crate::Error;
use crate::analysis::cost::region_cost;
use crate::ir::{self, Function, Op, Region, Unroll};
use crate::opt::unroll::{MAX_REQUESTED_ITERATIONS, MAX_REQUESTED_SIZE};

/// Compiling takes up to 3 KB of memory for each instruction.
const MAX_SIZE: u32 = 500_000;

pub(super) fn check_size(function: &Function) -> Result<(), Error> {
    let size = region_cost(function, function.body);
    if size <= MAX_SIZE {
        return Ok(());
    }
    let message = format!(
        "`{}` would have about {size} instructions, and the limit is {MAX_SIZE}; use a loop for repeated calls",
        function.signature.name
    );
    Err(Error::at(&function.files, function.location, message))
}

/// The first loop that is still to be unrolled fully.
pub(super) fn loop_to_unroll(function: &Function) -> Option<ir::Inst> {
    let mut found = None;
    function.for_each_inst(function.body, &mut |inst| {
        let is_waiting = matches!(function[inst].op, Op::Loop(body) if function[body].unroll == Unroll::Fully);
        found = found.or(is_waiting.then_some(inst));
    });
    found
}

/// Refuses an `#[unroll]` that full unrolling could not obey.
pub(super) fn check_full_unrolling(function: &Function) -> Result<(), Error> {
    if let Some(inst) = loop_to_unroll(function) {
        let message = format!(
            "`#[unroll]` needs a loop that is known to end within {MAX_REQUESTED_ITERATIONS} iterations, and that leaves \
             the kernel within {MAX_REQUESTED_SIZE} instructions; make its bounds `const` or `#[constant]`, or write \
             `#[unroll(4)]`"
        );
        return Err(Error::at(&function.files, function[inst].location, message));
    }
    Ok(())
}

/// Refuses an `#[unroll(k)]` that would make the kernel too large.
pub(super) fn check_partial_unrolling(function: &Function) -> Result<(), Error> {
    unrolled_size(function, function.body).map(drop)
}

/// The number of instructions in `region` once each `#[unroll(k)]` has been obeyed.
fn unrolled_size(function: &Function, region: Region) -> Result<u64, Error> {
    let mut size = function[region].insts.len() as u64;
    for &inst in &function[region].insts {
        for inner in function[inst].op.regions() {
            let once = unrolled_size(function, inner)?;
            let Unroll::By(factor) = function[inner].unroll else {
                size += once;
                continue;
            };
            size += once * u64::from(factor + 1);
            if size > MAX_REQUESTED_SIZE.into() {
                let message = format!(
                    "`#[unroll({factor})]` would give the kernel more than {MAX_REQUESTED_SIZE} instructions; unroll less"
                );
                return Err(Error::at(&function.files, function[inst].location, message));
            }
        }
    }
    Ok(size)
}

/// The target with the wave size that the function asks for, if the function can run there.
pub(super) fn suitable_target(function: &Function, target: Target) -> Result<Target, Error> {
    let ir::Signature { ref name, group_size, wave_size, .. } = function.signature;
    let refuse = |location: ir::Location, message: String| Error::at(&function.files, location, message);
    let items = group_size.map_or(1, |size| size.into_iter().fold(1, u32::saturating_mul));
    if !(1..=Chip::MAX_GROUP_SIZE).contains(&items) {
        let limit = Chip::MAX_GROUP_SIZE;
        return Err(refuse(
            function.location,
            format!("`{name}` has groups of {items}; choose a `group_size` of 1 to {limit} work-items"),
        ));
    }
    let mut fetch = None;
    if !wavesmith_isa::Op::ImageLoad.exists_on(target) {
        function.for_each_inst(function.body, &mut |inst| {
            fetch = fetch.or(matches!(function[inst].op, Op::Image(_)).then_some(function[inst].location));
        });
    }
    if let Some(location) = fetch {
        return Err(refuse(location, format!("{target} has no images; read the pixels from a slice or a `View`")));
    }
    let lanes = wave_size.unwrap_or(target.wave_size());
    // RDNA 1 and 2 can run waves of 64, but have no instruction that crosses their halves.
    let supported =
        target.chip().with_wave_size(lanes).filter(|_| (target.chip().generation(), lanes) != (Generation::Gfx10, 64));
    supported.ok_or_else(|| {
        let way_out = if wave_size.is_some() {
            format!("`wave = {lanes}` from `{name}`")
        } else {
            "`:wave64` from the target".into()
        };
        refuse(
            function.location,
            format!("waves of {lanes} are not supported on {}; remove {way_out}", target.processor()),
        )
    })
}
