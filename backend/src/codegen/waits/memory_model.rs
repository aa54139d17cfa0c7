//! Atomics, fences, barriers and volatile accesses, following the memory model in LLVM's `AMDGPUUsage`.
//!
//! An ordering becomes cache bits, cache instructions, and *drains*. A drain demands that earlier accesses have
//! completed, and costs nothing where none can be pending. RDNA code allows for a group that spans both halves of a
//! work-group processor; CDNA code assumes that groups are not split between compute units.

use wavesmith_isa::{Cache, Chip, Class, Features, Generation, Inst, Modifiers, Op, Operand};

use crate::codegen::flat::dataflow::{self, Analysis};
use crate::codegen::flat::events::Events;
use crate::codegen::flat::stream::{Output, Role, Step, Stream};
use crate::ir::{Ordering, Scope};

fn acquires(ordering: Ordering) -> bool {
    !matches!(ordering, Ordering::Relaxed | Ordering::Release)
}

fn releases(ordering: Ordering) -> bool {
    !matches!(ordering, Ordering::Relaxed | Ordering::Acquire)
}

pub fn atomic(mut inst: Inst, ordering: Ordering, output: &mut Output) {
    let chip = output.target.chip();
    let class = inst.op.class();
    let scope = if inst.op.is_vmem() { Scope::Device } else { Scope::Group };
    if scope == Scope::Device {
        inst.modifiers.cache |= device_coherent(class, chip);
    }
    let is_load = matches!(class, Class::VectorLoad | Class::LdsLoad);
    if releases(ordering) {
        if !is_load {
            write_back(scope, output);
        }
        drain(scope, output);
    }
    output.emit_as(inst, Role::Atomic);
    if acquires(ordering) && !matches!(class, Class::VectorStore | Class::LdsStore) {
        output.steps.push(Step::Drain(Events::of(&inst)));
        invalidate(scope, Role::Plain, output);
    }
}

pub fn volatile(mut inst: Inst, output: &mut Output) {
    if !inst.op.is_vmem() {
        // The sanitizer recognises a volatile access by its cache bits. Shared memory has none, so the access is listed
        // with the atomics instead.
        return output.emit_as(inst, Role::Atomic);
    }
    let chip = output.target.chip();
    let is_load = inst.op.class() == Class::VectorLoad;
    inst.modifiers.cache |= match chip.generation() {
        Generation::Gfx9 if chip.has(Features::CDNA3) => Cache::GLC | Cache::SC1,
        Generation::Gfx9 if is_load => Cache::GLC,
        Generation::Gfx10 | Generation::Gfx11 if is_load => Cache::GLC | Cache::DLC,
        Generation::Gfx9 | Generation::Gfx10 => Cache::empty(),
        Generation::Gfx11 => Cache::DLC,
        Generation::Gfx12 => Cache::SCOPE_SYS,
    };
    if chip.generation() == Generation::Gfx12 && !is_load {
        // Erratum `SystemScopeStore`.
        output.steps.push(Step::Drain(Events::all() - Events::LDS));
    }
    output.emit(inst);
    output.steps.push(Step::Drain(Events::of(&inst)));
}

/// The bits that ask the caches not to keep what an instruction of `class` accesses. Only vector accesses to global memory
/// have any.
pub fn non_temporal_bits(class: Class, chip: &Chip) -> Cache {
    let is_store = match class {
        Class::VectorLoad => false,
        Class::VectorStore => true,
        _ => return Cache::empty(),
    };
    match chip.generation() {
        Generation::Gfx9 if chip.has(Features::CDNA3) => Cache::SLC,
        Generation::Gfx9 => Cache::GLC | Cache::SLC,
        Generation::Gfx10 if is_store => Cache::GLC | Cache::SLC,
        Generation::Gfx11 if is_store => Cache::GLC | Cache::SLC | Cache::DLC,
        Generation::Gfx11 => Cache::SLC | Cache::DLC,
        Generation::Gfx10 | Generation::Gfx12 => Cache::SLC,
    }
}

pub fn fence(ordering: Ordering, scope: Scope, output: &mut Output) {
    if releases(ordering) {
        write_back(scope, output);
    }
    if ordering != Ordering::Relaxed {
        drain(scope, output);
    }
    if acquires(ordering) {
        invalidate(scope, Role::Plain, output);
    }
}

pub fn barrier(output: &mut Output) {
    let chip = output.target.chip();
    drain(Scope::Group, output);
    if chip.generation() == Generation::Gfx9 && !chip.has(Features::CDNA2) {
        // Erratum `BarrierWithoutBackOff`.
        output.steps.push(Step::Drain(Events::all()));
    }
    if chip.generation() == Generation::Gfx12 {
        const GROUP_BARRIER: u16 = u16::MAX;
        output.emit(Inst::new(Op::SBarrierSignal, &[], &[Operand::b32(u32::MAX)], Modifiers::default()));
        output.emit(Inst::control(Op::SBarrierWait, GROUP_BARRIER));
    } else {
        output.emit(Inst::control(Op::SBarrier, 0));
    }
    invalidate(Scope::Group, Role::BarrierInvalidate, output);
}

/// The bits that take an access past the caches that only a part of the device shares.
fn device_coherent(class: Class, chip: Chip) -> Cache {
    match (chip.generation(), class) {
        (Generation::Gfx12, _) => Cache::SCOPE_DEV,
        (_, Class::VectorLoad | Class::VectorStore) if chip.has(Features::CDNA3) => Cache::SC1,
        (Generation::Gfx10, Class::VectorLoad) => Cache::GLC | Cache::DLC,
        (_, Class::VectorLoad) => Cache::GLC,
        _ => Cache::empty(),
    }
}

/// Completes the earlier accesses that others in `scope` could otherwise see out of order.
fn drain(scope: Scope, output: &mut Output) {
    // The waves of a GFX9 group share one vector cache, which takes their accesses in order.
    let shares_cache = scope == Scope::Group && output.target.chip().generation() == Generation::Gfx9;
    let events = if shares_cache { Events::LDS | Events::EARLY_SCALAR } else { Events::all() - Events::SCALAR };
    output.steps.push(Step::Drain(events));
}

fn cache_control(op: Op, cache: Cache) -> Inst {
    Inst::new(op, &[], &[], Modifiers { cache, ..Modifiers::default() })
}

fn write_back(scope: Scope, output: &mut Output) {
    if scope == Scope::Device && output.target.chip().has(Features::CDNA3) {
        output.emit(cache_control(Op::BufferWbl2, Cache::SC1));
    }
}

fn invalidate(scope: Scope, role: Role, output: &mut Output) {
    let chip = output.target.chip();
    let (ops, cache): (&[Op], Cache) = match (chip.generation(), scope) {
        (Generation::Gfx9, Scope::Group) => return,
        (Generation::Gfx9, Scope::Device) if chip.has(Features::CDNA3) => (&[Op::BufferInv], Cache::SC1),
        (Generation::Gfx9, Scope::Device) => (&[Op::BufferWbinvl1Vol], Cache::empty()),
        (Generation::Gfx12, Scope::Group) => (&[Op::GlobalInv], Cache::SCOPE_SE),
        (Generation::Gfx12, Scope::Device) => (&[Op::GlobalInv], Cache::SCOPE_DEV),
        (_, Scope::Group) => (&[Op::BufferGl0Inv], Cache::empty()),
        (_, Scope::Device) => (&[Op::BufferGl1Inv, Op::BufferGl0Inv], Cache::empty()),
    };
    if chip.generation() < Generation::Gfx12 && !chip.has(Features::CDNA3) {
        // Hazard `LoadAcrossInvalidate`.
        output.steps.push(Step::Drain(Events::LOAD | Events::SAMPLE));
    }
    for &op in ops {
        output.emit_as(cache_control(op, cache), role);
    }
}

/// Drops the cache invalidates after barriers, if no wave can have written global memory, or acquired another's writes,
/// before any barrier. The cache then holds nothing stale.
///
/// The analysis follows one wave to the barrier, so it speaks for the others only if all take the same path.
pub fn drop_needless_invalidates(stream: &mut Stream, paths: Paths) {
    if paths == Paths::Separate {
        return;
    }
    let is_invalidate = |step: &Step| step.issue().is_some_and(|issue| issue.role == Role::BarrierInvalidate);
    if stream.steps.iter().any(is_invalidate) && !dataflow::solve(stream, &GlobalWrites).contains(&true) {
        stream.steps.retain(|step| !is_invalidate(step));
    }
}

/// Finds whether a wave may have written global memory, or acquired what another wrote.
struct GlobalWrites;

impl Analysis for GlobalWrites {
    type State = bool;
    /// Whether the step is a barrier's invalidate that such a write can precede.
    type Remedy = bool;

    fn join(state: &mut bool, other: &bool) -> bool {
        dataflow::raise(state, *other)
    }

    fn step(&self, has_written: &mut bool, step: &Step) -> bool {
        let Step::Issue(issue) = step else { return false };
        if issue.role == Role::BarrierInvalidate {
            return *has_written;
        }
        *has_written |= matches!(issue.inst.op.class(), Class::VectorStore | Class::VectorAtomic | Class::Cache);
        false
    }
}

/// Whether the waves of a group take the same side of every uniform branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    Common,
    /// One wave may write and end on a path that leads to no barrier, while the others wait at one.
    Separate,
}
