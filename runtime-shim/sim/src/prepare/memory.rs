//! Loads, stores and atomics.

use wavesmith_isa::{Addressing, Cache, Class, Flags, Format, Inst, Kind, Op};

use super::{first_name, first_register, operand, register, unsupported};
use crate::check::waits::{Drain, Queue};
use crate::chip::{Chip, Generation};
use crate::execute::access::{Access, Direction, Route, Space};
use crate::execute::atomic::AtomicOp;
use crate::execute::buffer::BufferAddress;
use crate::execute::image::Fetch;
use crate::execute::lanes::{Inactive, LaneOp, Pattern};
use crate::execute::transpose::Transpose;
use crate::execute::vector::Field;
use crate::fault::Outcome;
use crate::registers::Register;
use crate::step::{Action, ScalarLoad};

/// The counter that an instruction raises.
pub(super) fn queue(inst: &Inst, chip: &Chip) -> Option<Queue> {
    Some(match inst.op.format() {
        Format::Smem => Queue::Scalar,
        Format::Ds if inst.op != Op::DsNop => Queue::Shared,
        Format::Image if inst.op != Op::ImageLoad && chip.generation == Generation::Gfx12 => Queue::Sample,
        Format::Global | Format::Scratch | Format::Buffer | Format::Image => {
            let returns = !inst.defs.is_empty() || inst.op.has(Flags::TO_LDS) || inst.op == Op::GlobalInv;
            if returns || chip.generation == Generation::Gfx9 { Queue::Load } else { Queue::Store }
        }
        _ => return None,
    })
}

/// The queues that an instruction needs to be empty. `is_listed` is the code object's word on whether it is atomic.
pub(super) fn drain(inst: &Inst, chip: &Chip, is_listed: Option<bool>) -> Option<&'static Drain> {
    let is_system_store = inst.modifiers.cache.contains(Cache::SCOPE_SYS) && words_of(inst.op).contains(&"store");
    match inst.op {
        Op::SBarrier if chip.generation == Generation::Gfx9 && chip.cdna < 2 => {
            Some(&Drain { hazard: "BarrierWithoutBackOff", queues: &Queue::ALL })
        }
        Op::BufferWbinvl1 | Op::BufferWbinvl1Vol | Op::BufferGl0Inv | Op::BufferGl1Inv => {
            Some(&Drain { hazard: "LoadAcrossInvalidate", queues: &[Queue::Load] })
        }
        // An atomic store is exempt.
        _ if is_system_store && is_listed == Some(false) => Some(&Drain {
            hazard: "SystemScopeStore",
            queues: &[Queue::Load, Queue::Store, Queue::Sample, Queue::Scalar],
        }),
        _ => None,
    }
}

/// A listed atomic in global memory has device scope, and needs the cache bits that LLVM's memory model gives it.
pub(super) fn check_device_scope(inst: &Inst, access: &Access, chip: &Chip) -> Outcome {
    let needed = match (chip.generation, access.direction) {
        _ if access.space == Space::Shared => Cache::empty(),
        (Generation::Gfx12, _) => Cache::SCOPE_DEV,
        (_, Direction::Load { .. } | Direction::Store { .. }) if chip.cdna >= 3 => Cache::SC1,
        (Generation::Gfx10, Direction::Load { .. }) => Cache::GLC | Cache::DLC,
        (_, Direction::Load { .. }) => Cache::GLC,
        _ => Cache::empty(),
    };
    match inst.modifiers.cache.contains(needed) {
        true => Ok(()),
        false => Err(problem!(Hazard("DeviceScope"), "an atomic lacks the cache bits that reach other groups")),
    }
}

fn cache_control(inst: &Inst) -> Action {
    let cache = inst.modifiers.cache;
    let (for_group, for_device) = match inst.op {
        Op::BufferWbinvl1 | Op::BufferWbinvl1Vol => (true, true),
        Op::BufferGl0Inv => (true, false),
        Op::BufferGl1Inv => (false, true),
        Op::BufferInv | Op::GlobalInv => (!cache.is_empty(), cache.intersects(Cache::SC1 | Cache::SCOPE_DEV)),
        _ => return Action::Nothing(1),
    };
    Action::Invalidate { for_group, for_device }
}

fn words_of(op: Op) -> Vec<&'static str> {
    first_name(op).split('_').collect()
}

/// The bytes that a mnemonic's words name, and whether they are sign-extended.
fn size(words: &[&str]) -> Option<(usize, bool)> {
    words.iter().find_map(|&word| match word {
        "byte" | "ubyte" | "sbyte" => Some((1, word == "sbyte")),
        "short" | "ushort" | "sshort" => Some((2, word == "sshort")),
        "dword" => Some((4, false)),
        _ => match word.strip_prefix("dwordx") {
            Some(count) => Some((4 * count.parse::<usize>().ok()?, false)),
            None => Some((word.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<usize>().ok()? / 8, word.starts_with('i'))),
        },
    })
}

pub(super) fn scalar_load(inst: &Inst) -> Outcome<Action> {
    let (bytes, signed) = size(&words_of(inst.op)).ok_or_else(unsupported)?;
    let (destination, base) = (first_register(inst.defs[0]), first_register(inst.srcs[0]));
    let (index, offset) = (operand(inst.srcs[1], Kind::B32), inst.modifiers.offset.into());
    Ok(Action::ScalarLoad(ScalarLoad { destination, base, index, offset, bytes, signed }))
}

/// A load or a store, and the bytes that it moves.
fn transfer(inst: &Inst, words: &[&str], chip: &Chip) -> Option<(Direction, usize)> {
    let ((bytes, signed), is_half, high) = (size(words)?, words.contains(&"d16"), words.contains(&"hi"));
    let field = if is_half { Field::half(high) } else { Field::WORD };
    let load = Direction::Load { signed, field, preserve: is_half && chip.half_loads_preserve };
    let is_load = matches!(inst.op.class(), Class::VectorLoad | Class::LdsLoad);
    let bytes = if words.contains(&"tr") { 4 * usize::from(inst.op.defs()[0].dwords(chip.target)) } else { bytes };
    Some((if is_load { load } else { Direction::Store { shift: field.shift } }, bytes))
}

fn route(inst: &Inst, chip: &Chip) -> Route {
    match inst.op {
        Op::DsReadB64TrB8 => Route::Transposed(Transpose { bytes: 1, group: 16 }),
        Op::DsReadB64TrB16 => Route::Transposed(Transpose { bytes: 2, group: 16 }),
        Op::GlobalLoadTrB64 => Route::Transposed(Transpose { bytes: 1, group: 8 }),
        Op::GlobalLoadTrB128 => Route::Transposed(Transpose { bytes: 2, group: 8 }),
        op if op.has(Flags::TO_LDS) => {
            Route::ToShared { offset: inst.modifiers.offset as u32, m0_bits: if chip.cdna >= 4 { 18 } else { 16 } }
        }
        _ => Route::Plain,
    }
}

/// The space of a vector memory instruction, its vector address, and what is left to add of its immediate offset.
fn addressing(inst: &Inst, chip: &Chip) -> Outcome<(Space, Option<Register>, i64)> {
    let named = |position: usize| inst.srcs[position].reg().map(register);
    let last = inst.srcs.len() - 1;
    let scalar_offset = operand(inst.srcs[last], Kind::B32);
    let offset = inst.modifiers.offset;
    Ok(match inst.op.format() {
        Format::Buffer => {
            let has = |part: Addressing| inst.modifiers.addressing.contains(part);
            let index = named(last - 2).filter(|_| has(Addressing::INDEX));
            let address = named(last - 2).filter(|_| has(Addressing::OFFSET));
            let buffer = BufferAddress {
                descriptor: first_register(inst.srcs[last - 1]),
                scalar_offset,
                index,
                immediate: offset as u32,
                generation: chip.generation,
            };
            (Space::Buffer(buffer), address.map(|first| first.plus(index.is_some().into())), 0)
        }
        // There the kernel must set it, with instructions that the simulator lacks. Compilers use buffer accesses.
        Format::Scratch if chip.generation < Generation::Gfx11 && chip.cdna < 3 => {
            return Err(problem!(Undefined, "an unwritten register, flat_scratch, decides an address"));
        }
        Format::Scratch => (Space::Scratch { scalar_offset, immediate: offset }, named(0), 0),
        _ => (Space::Global { base: named(last) }, named(0), offset.into()),
    })
}

pub(super) fn vector(inst: &Inst, chip: &Chip) -> Outcome<Action> {
    let words = words_of(inst.op);
    if inst.srcs.is_empty() {
        return Ok(cache_control(inst));
    }
    if inst.op.format() == Format::Image {
        return Ok(Action::Fetch(Fetch {
            destination: first_register(inst.defs[0]),
            coordinates: [0, 1].map(|axis| first_register(inst.srcs[axis])),
            image: first_register(inst.srcs[2]),
            sampler: inst.srcs.get(3).copied().map(first_register),
            dmask: inst.modifiers.dmask,
            unnormalized: inst.modifiers.unnormalized,
        }));
    }
    let result = inst.defs.first().copied().map(first_register);
    let data = match inst.op.class() {
        // A direct load passes through registers of its own.
        Class::VectorLoad => result.unwrap_or(Register::V0),
        _ => first_register(inst.srcs[usize::from(inst.op.format() != Format::Buffer)]),
    };
    let (direction, bytes) = if words[1] == "atomic" {
        let bytes = if words.contains(&"x2") || words.contains(&"f64") { 8 } else { 4 };
        let op = match AtomicOp::named(&words[2..]).ok_or_else(unsupported)? {
            AtomicOp::AddFloat if bytes == 4 && matches!(chip.cdna, 1 | 2) => AtomicOp::AddFloatFlushing,
            op => op,
        };
        let expected = if op == AtomicOp::CompareSwap { data.plus(bytes / 4) } else { data };
        (Direction::Atomic { op, expected, returns: result }, bytes)
    } else {
        transfer(inst, &words, chip).ok_or_else(unsupported)?
    };
    let (space, address, offset) = addressing(inst, chip)?;
    let parts = vec![(offset, data)];
    // With `slc` the bits ask for streaming instead.
    let cache = inst.modifiers.cache;
    let is_coherent = cache.intersects(Cache::GLC | Cache::SC1 | Cache::SCOPE_SYS) && !cache.contains(Cache::SLC);
    let is_atomic = is_coherent || matches!(direction, Direction::Atomic { .. });
    Ok(Action::Access(Access {
        space,
        address,
        direction,
        route: route(inst, chip),
        bytes,
        parts,
        arrays: None,
        occupants: Default::default(),
        is_atomic,
    }))
}

pub(super) fn shared(inst: &Inst, chip: &Chip) -> Outcome<Action> {
    if inst.op == Op::DsNop {
        return Ok(Action::Nothing(1));
    }
    let (words, offset) = (words_of(inst.op), inst.modifiers.offset);
    let result = inst.defs.first().copied().map(first_register);
    let sources: Vec<Register> = inst.srcs.iter().copied().map(first_register).collect();
    if let Some(op) = result.and_then(|destination| shuffle(inst.op, destination, &sources, offset as u32, chip)) {
        return Ok(Action::Lanes(op));
    }
    let (direction, bytes) = transfer(inst, &words, chip).ok_or_else(unsupported)?;
    let data = result.map_or_else(|| [sources[1], sources[sources.len() - 1]], |first| [first, first.plus(bytes / 4)]);
    let (direction, parts) = if let Some(op) = AtomicOp::named(&words[1..]) {
        let (first, last) = (sources[1], sources[sources.len() - 1]);
        let (data, expected) = if words[1] == "cmpst" { (last, first) } else { (first, last) };
        (Direction::Atomic { op, expected, returns: result }, vec![(offset.into(), data)])
    } else if inst.op.has(Flags::TWO_OFFSETS) {
        let stride = bytes as i64 * if words[1].ends_with("st64") { 64 } else { 1 };
        (direction, vec![(stride * i64::from(offset), data[0]), (stride * i64::from(inst.modifiers.offset1), data[1])])
    } else {
        (direction, vec![(offset.into(), data[0])])
    };
    Ok(Action::Access(Access {
        arrays: None,
        occupants: Default::default(),
        space: Space::Shared,
        address: Some(sources[0]),
        direction,
        route: route(inst, chip),
        bytes,
        parts,
        is_atomic: matches!(direction, Direction::Atomic { .. }),
    }))
}

fn shuffle(op: Op, destination: Register, sources: &[Register], offset: u32, chip: &Chip) -> Option<LaneOp> {
    // RDNA 2 and 3 run a wave of 64 as two halves that cannot reach each other.
    let reach = if matches!(chip.generation, Generation::Gfx10 | Generation::Gfx11) { 32 } else { chip.lanes };
    let (address, source) = (sources[0], sources[sources.len() - 1]);
    let pattern = match op {
        Op::DsPermuteB32 => return Some(LaneOp::Scatter { destination, source, address, offset, reach }),
        Op::DsBpermuteB32 => Pattern::Addressed { address, offset, reach },
        Op::DsSwizzleB32 => Pattern::Swizzled(offset as u16),
        _ => return None,
    };
    Some(LaneOp::Gather { destination, source, pattern, inactive: Inactive::Zero })
}
