//! The passes from IR to machine code, for every AMD generation. `pipeline.rs` gives their order.

mod abi;
pub mod emit;
pub mod flat;
pub mod fold_dpp;
pub mod hardware;
pub mod hazards;
pub mod isel;
pub mod lower_copies;
pub mod machine_dce;
mod mask_op;
pub mod pair;
pub mod regalloc;
pub mod schedule;
pub mod shared_layout;
pub mod statics;
#[cfg(test)]
mod tests;
pub mod waits;

use wavesmith_hsaco as hsaco;
use wavesmith_isa::{Chip, Reg, Target, Usage};

use self::emit::Emitted;
use self::shared_layout::SharedLayout;
pub use self::statics::Statics;
use self::waits::Paths;
use crate::Error;
use crate::ir::{Call, CallData, Function, Location, ObjectData, Op};

/// What a kernel needs of the hardware. Selection finds the first two, and `lower_copies` the others.
pub struct Resources {
    pub inputs: hsaco::Inputs,
    pub shared: SharedLayout,
    pub usage: Usage,
    /// The scratch memory of each work-item.
    pub private_bytes: u32,
    /// A pair of SGPRs that is free at every branch, for long branches. `usage` does not count it.
    pub spare: Reg,
}

impl Default for Resources {
    fn default() -> Resources {
        Resources {
            inputs: hsaco::Inputs::default(),
            shared: SharedLayout::default(),
            usage: Usage::default(),
            private_bytes: 0,
            spare: Reg::sgpr(0, 2),
        }
    }
}

/// Refuses a kernel that would use scratch memory without having asked for it, or more than there is.
pub fn check_scratch(function: &Function, private_bytes: u32) -> Result<(), Error> {
    let name = &function.signature.name;
    if private_bytes > 0 && !function.signature.spill {
        return Err(Error::internal("code generation", format_args!("`{name}` uses scratch memory without `spill`")));
    }
    let limit = Chip::MAX_PRIVATE_BYTES;
    if private_bytes <= limit {
        return Ok(());
    }
    let message = format!(
        "`{name}` needs {private_bytes} bytes of scratch memory for each work-item, and the limit is {limit}; keep its \
         largest array in a buffer"
    );
    Err(Error::at(&function.files, function.location, message))
}

/// Fails if the registers of `usage` allow fewer waves than the kernel asks for, which the allocator's budget rules out.
pub fn check_waves(function: &Function, target: Target, usage: Usage) -> Result<(), Error> {
    let Some(asked) = function.signature.occupancy else { return Ok(()) };
    match target.chip().occupancy(usage) {
        waves if waves < asked => Err(Error::internal("regalloc", format_args!("{waves} waves fit, and not {asked}"))),
        _ => Ok(()),
    }
}

/// A kernel's entry in the code object.
pub fn describe(function: &Function, target: Target, resources: &Resources, emitted: Emitted) -> hsaco::Kernel {
    let Resources { inputs, ref shared, usage, private_bytes, spare } = *resources;
    let through_argument = |(offset, object)| match function.objects[object] {
        ObjectData::Argument(argument) => Some(hsaco::ArgumentAccess { offset, argument }),
        _ => None,
    };
    hsaco::Kernel {
        name: function.signature.name.clone(),
        code: emitted.code,
        fixups: emitted.fixups,
        files: function.files.values().cloned().collect(),
        lines: emitted.locations.into_iter().map(line_start).collect(),
        calls: function.calls.values().map(inlined_call).collect(),
        atomics: emitted.atomics,
        barrier_loops: emitted.barrier_loops,
        shared_accesses: emitted.shared_accesses.into_iter().filter_map(|access| shared.confine(access)).collect(),
        argument_accesses: emitted.global_accesses.into_iter().filter_map(through_argument).collect(),
        whole_waves: emitted.whole_waves,
        general_copy: emitted.general_copy,
        arguments: function.signature.arguments.clone(),
        inputs,
        wave_size: target.wave_size(),
        vgprs: usage.vgprs,
        agprs: usage.agprs,
        sgprs: usage.sgprs.max(if emitted.used_spare { spare.end() } else { 0 }),
        lds_bytes: shared.bytes,
        private_bytes,
        group_size: function.signature.group_size,
    }
}

/// Whether the waves of a group can take different sides of a uniform branch. Only a cross-lane operation gives a value
/// that is uniform within a wave and yet differs between waves.
pub fn paths(function: &Function) -> Paths {
    let mut paths = Paths::Common;
    function.for_each_inst(function.body, &mut |inst| {
        if matches!(function[inst].op, Op::Ballot | Op::ReadFirstLane | Op::Shuffle | Op::IsLaneActive) {
            paths = Paths::Separate;
        }
    });
    paths
}

fn line_start((offset, location): (u32, Location)) -> hsaco::LineStart {
    let Location { file, line, column, call } = location;
    hsaco::LineStart { offset, file: file.as_bits(), line, column, call: call.map(Call::as_u32) }
}

fn inlined_call(data: &CallData) -> hsaco::Call {
    let Location { file, line, column, call } = data.location;
    hsaco::Call { function: data.function.clone(), file: file.as_bits(), line, column, caller: call.map(Call::as_u32) }
}
