//! Where a kernel's objects lie in shared memory.
//!
//! Objects whose lives a barrier separates are laid over each other. If the objects fit no other way, barriers are
//! added between them:
//!
//! ```text
//! store a; barrier; load a                store a; barrier; load a
//!                                  =>     barrier
//! store b; barrier; load b                store b; barrier; load b         b is where a was
//! ```

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesmith_hsaco::{self as hsaco, Occupant};

use super::flat::Objects;
use super::hardware::Hardware;
use crate::Error;
use crate::analysis::shared_lives::SharedLives;
use crate::analysis::summary::FunctionSummary;
use crate::ir::{Function, Inst, Object, ObjectData, Op, Properties};

/// The alignment that the widest accesses need. An object whose size is a multiple of it leaves the next one aligned.
const SHARED_ALIGNMENT: u32 = 16;

#[derive(Default)]
pub struct SharedLayout {
    /// The bytes of each object.
    pub extents: SecondaryMap<Object, Range<u32>>,
    occupants: SecondaryMap<Object, Occupant>,
    /// Saturating.
    pub bytes: u32,
}

impl SharedLayout {
    /// Lays out the objects whose addresses the kernel takes.
    pub fn of(function: &Function, lives: &SharedLives) -> SharedLayout {
        let mut layout = SharedLayout::default();
        if function.objects.values().all(|data| data.shared_layout().is_none()) {
            return layout;
        }
        let mut used = EntitySet::new();
        function.for_each_inst(function.body, &mut |inst| {
            if let Op::AddressOf(object) = function[inst].op {
                used.insert(object);
            }
        });
        let shared = |object: Object| Some((object, function.objects[object].shared_layout()?));
        let mut objects: Vec<_> = used.iter().filter_map(shared).collect();
        // Aligned objects go first, so that there is next to no padding.
        objects.sort_by_key(|&(_, (size, align))| std::cmp::Reverse((align, size % SHARED_ALIGNMENT == 0)));

        // In the order of their starts.
        let mut placed: Vec<(Object, Range<u64>)> = Vec::new();
        for (object, (size, align)) in objects {
            let size = u64::from(size);
            let mut start = 0u64;
            for (_, taken) in placed.iter().filter(|&&(other, _)| !lives.may_share(object, other)) {
                if taken.start < start + size.max(1) {
                    start = start.max(taken.end.next_multiple_of(align.into()));
                }
            }
            let end = start + size;
            for &(other, _) in placed.iter().filter(|(_, taken)| taken.start < end && start < taken.end) {
                layout.occupants[object] = Occupant::Overlaid(object.as_u32());
                layout.occupants[other] = Occupant::Overlaid(other.as_u32());
            }
            if let ObjectData::Interleaved { .. } = function.objects[object] {
                layout.occupants[object] = Occupant::Locals;
            }
            placed.insert(placed.partition_point(|(_, taken)| taken.start <= start), (object, start..end));
            layout.extents[object] = start as u32..end as u32;
            layout.bytes = layout.bytes.max(end.try_into().unwrap_or(u32::MAX));
        }
        layout
    }

    /// Refuses a kernel that needs more than a group has.
    pub fn check(&self, function: &Function, hardware: &Hardware) -> Result<(), Error> {
        let limit = hardware.max_lds_bytes();
        if self.bytes <= limit {
            return Ok(());
        }
        let message = format!(
            "`{}` needs {} bytes of shared memory, but a group on {} has {limit}; make its `shared` arrays smaller",
            function.signature.name,
            self.bytes,
            hardware.target()
        );
        Err(Error::at(&function.files, function.location, message))
    }

    /// What the sanitizer checks the instruction at `offset` against. `None` if that is just all of shared memory.
    pub fn confine(&self, (offset, objects): (u32, Objects)) -> Option<hsaco::SharedAccess> {
        let arrays = objects.map(|object| object.expand().map_or(0..self.bytes, |object| self.extents[object].clone()));
        let occupants = objects.map(|object| object.expand().map_or(Occupant::Plain, |object| self.occupants[object]));
        let is_plain = arrays.iter().all(|array| *array == (0..self.bytes)) && occupants == [Occupant::Plain; 2];
        (!is_plain).then_some(hsaco::SharedAccess { offset, arrays, occupants })
    }
}

/// Finds the objects that may share, and adds barriers for as long as they do not fit and that helps.
///
/// A barrier is added only at the top level of the kernel, which every work-item that has not ended passes once.
pub fn overlay_shared(function: &mut Function, hardware: &Hardware) -> SharedLives {
    let body = function.body;
    loop {
        let lives = SharedLives::of(function);
        let Some(&index) = lives.missing_barriers().first() else { return lives };
        let fits = SharedLayout::of(function, &lives).bytes <= hardware.max_lds_bytes();
        if fits || may_wait_for_other_waves(function, &function[body].insts[..index]) {
            return lives;
        }
        let location = function[function[body].insts[index]].location;
        let barrier = function.new_inst(Op::Barrier, &[], location);
        function[body].insts.insert(index, barrier);
    }
}

/// Whether a loop among `insts` may spin on an atomic or a volatile load. The wave that it waits for may have to get
/// past the place of the barrier first, so adding one could make the kernel hang.
fn may_wait_for_other_waves(function: &Function, insts: &[Inst]) -> bool {
    let summary = FunctionSummary::new(function);
    let polls = |inst: Inst| {
        let data = &function[inst];
        let is_used = data.results.iter().any(|&result| summary.uses[result] > 0);
        data.op.properties().contains(Properties::OBSERVABLE | Properties::READS) && is_used
    };
    let mut may_wait = false;
    let regions = insts.iter().map(|&inst| function[inst].op).flat_map(|op| op.regions().map(move |it| (op, it)));
    for (_, region) in regions.filter(|&(op, it)| matches!(op, Op::Loop(_)) || summary.regions[it].has_loop) {
        function.for_each_inst(region, &mut |inst| may_wait |= polls(inst));
    }
    may_wait
}
