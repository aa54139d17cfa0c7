//! Code generation for every AMD generation: one function in, one kernel's machine code out.

mod allocate;
mod dead;
mod finish;
mod hardware;
mod liveness;
mod lower;
mod machine;
mod pair;
mod schedule;
mod select;
mod statics;
mod tails;
mod waterfall;

use wavesmith_hsaco::{self as hsaco, EntryState};
use wavesmith_isa::{Chip, Features, Target};

use self::allocate::Budget;
use self::finish::Paths;
use self::hardware::Hardware;
use self::liveness::Liveness;
pub use self::statics::Statics;
use crate::ir::{Function, Location, ObjectData, Op};
use crate::{Error, Options, Verify};

/// Requires a function that has been through `expand`, and a target with the function's wave size.
pub fn generate(
    function: &mut Function,
    target: Target,
    options: &Options,
    statics: &mut Statics,
) -> Result<hsaco::Kernel, Error> {
    tails::return_from_tails(function);
    waterfall::fetch_one_image_at_a_time(function);
    let hardware = Hardware::new(target);
    let budget = budget(function, &hardware, options);
    let select::Selected { mut program, inputs, shared } = select::select(function, &hardware, statics)?;
    dead::remove_dead_code(&mut program);
    pair::pair_instructions(&mut program, &hardware);
    if let Some(inst) = (options.verify >= Verify::Stages).then(|| program.broken_scc_chain()).flatten() {
        return Err(Error::internal("selection", format_args!("SCC is not set right before {inst:?}")));
    }

    let liveness = Liveness::compute(&program)?;
    let ceiling = |demand: u16| {
        // An eighth stays unused, because allocation cannot pack tuples perfectly.
        let room = hardware.vectors_at_same_occupancy(demand.saturating_add(demand / 16)).min(budget.vectors);
        room - room / 8
    };
    schedule::schedule(&mut program, &liveness, &hardware, ceiling);

    let allocation = allocate::allocate(&mut program, liveness, function, &hardware, budget)?;
    if options.verify >= Verify::Stages {
        allocate::check(&program, &allocation, &hardware).map_err(|problem| Error::internal("allocation", problem))?;
    }

    let entry = EntryState::new(target, inputs);
    let lowered = lower::lower(&program, &allocation, &hardware, &entry, function.signature.group_size)?;
    let finished = finish::finish(lowered.items, target, lowered.spare, paths(function))?;
    let through_argument = |(offset, object)| match function.objects[object] {
        ObjectData::Argument(argument) => Some(hsaco::ArgumentAccess { offset, argument }),
        _ => None,
    };
    Ok(hsaco::Kernel {
        name: function.signature.name.clone(),
        code: finished.code,
        fixups: finished.fixups,
        files: function.files.values().cloned().collect(),
        lines: finished.locations.into_iter().map(line_start).collect(),
        atomics: finished.atomics,
        barrier_loops: finished.barrier_loops,
        shared_accesses: finished.shared_accesses.into_iter().filter_map(|access| shared.confine(access)).collect(),
        argument_accesses: finished.global_accesses.into_iter().filter_map(through_argument).collect(),
        whole_waves: finished.whole_waves,
        arguments: function.signature.arguments.clone(),
        inputs,
        wave_size: target.wave_size(),
        vgprs: lowered.usage.vgprs,
        agprs: lowered.usage.agprs,
        sgprs: lowered.usage.sgprs.max(if finished.used_spare { lowered.spare.end() } else { 0 }),
        lds_bytes: shared.bytes,
        group_size: function.signature.group_size,
    })
}

/// Only a cross-lane operation gives a value that is uniform and yet differs between waves.
fn paths(function: &Function) -> Paths {
    let mut paths = Paths::Common;
    function.for_each_inst(function.body, &mut |inst| {
        if matches!(function[inst].op, Op::Ballot | Op::ReadFirstLane | Op::Shuffle) {
            paths = Paths::Separate;
        }
    });
    paths
}

fn line_start((offset, location): (u32, Location)) -> hsaco::LineStart {
    hsaco::LineStart { offset, file: location.file.as_bits(), line: location.line, column: location.column }
}

/// The most registers with which one group still fits.
fn budget(function: &Function, hardware: &Hardware, options: &Options) -> Budget {
    let group_size = function.signature.group_size.map_or(1, |size| size.iter().product());
    let total = hardware.vgpr_budget(hardware.waves_for_group(group_size));
    let vectors = total.min(Chip::MAX_VGPRS).min(options.most_vector_registers.unwrap_or(u32::MAX));
    let accumulators = match (hardware.has(Features::ACCUMULATORS), hardware.has(Features::CDNA2)) {
        (false, _) => 0,
        (true, false) => total,
        (true, true) => (total - vectors.next_multiple_of(4)).min(Chip::MAX_VGPRS),
    };
    let scalars = hardware.max_sgprs().min(options.most_scalar_registers.unwrap_or(u32::MAX));
    Budget { scalars: scalars as u16, vectors: vectors as u16, accumulators: accumulators as u16 }
}
