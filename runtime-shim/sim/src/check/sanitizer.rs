//! Races between waves and between groups, and reads of shared memory that nothing has written.
//!
//! Barriers order the waves of a group. A wave that has read an atomic may have synchronised with any other, so nothing
//! that it does afterwards is reported.

use std::sync::PoisonError;

use super::shadow::{Actor, Finding, Shadow};
use crate::buffers::{Finder, PAGE_BYTES};
use crate::descriptor::work_item;
use crate::execute::access::{Access, Addresses, Direction, Space};
use crate::execute::atomic::AtomicOp;
use crate::fault::{Outcome, Problem};
use crate::launch::Launch;
use crate::memory;
use crate::registers::{Lanes, Register, Registers};

/// One instruction's access, before it takes effect.
pub(crate) struct Inspection<'a> {
    pub launch: &'a Launch<'a>,
    pub access: &'a Access,
    pub addresses: &'a Addresses,
    pub registers: &'a Registers,
    /// Its stamp names the wave's first work-item.
    pub actor: Actor,
}

impl Inspection<'_> {
    pub fn in_shared(&self, shadow: &mut Shadow) -> Outcome {
        let (access, unwritten) = (self.access, &self.launch.unwritten_shared);
        let original = |bytes: &mut [u8]| bytes[..unwritten.len()].copy_from_slice(unwritten);
        let reads = !matches!(access.direction, Direction::Store { .. } | Direction::Atomic { op: AtomicOp::Swap, .. });
        let lanes = if access.writes() { self.registers.exec() } else { self.first_readers() };
        for &(offset, data) in &access.parts {
            for lane in Lanes(lanes) {
                let at = (self.addresses[lane] as u32).wrapping_add(offset as u32) as usize;
                if at + access.bytes > unwritten.len() {
                    // The access itself reports this.
                    return Ok(());
                }
                let result = match reads && shadow.has_unwritten_word(at, access.bytes) {
                    true => Err(Finding::Unwritten),
                    false => self.record(shadow, at, lane, data, 0..access.bytes, &original),
                };
                result.map_err(|finding| self.report(finding, lane, format!("offset {at} of shared memory")))?;
            }
        }
        Ok(())
    }

    /// The active lanes without most of those that read what an earlier one reads.
    fn first_readers(&self) -> u64 {
        let (mut seen, mut lanes) = ([u64::MAX; 32], 0);
        for lane in Lanes(self.registers.exec()) {
            let address = self.addresses[lane];
            let slot = &mut seen[(address >> 2 ^ address >> 7) as usize % 32];
            lanes |= u64::from(*slot != address) << lane;
            *slot = address;
        }
        lanes
    }

    pub fn in_global(&self, finder: &mut Finder) -> Outcome {
        let (access, (offset, data)) = (self.access, self.access.parts[0]);
        let address = |lane: usize| self.addresses[lane].wrapping_add_signed(offset);
        let mut lanes =
            Lanes(self.registers.exec()).filter(|&lane| !self.launch.panic_record.contains(&address(lane))).peekable();
        while let Some(&first) = lanes.peek() {
            let (buffer, start) = finder.find(address(first), access.bytes, access.writes(), first)?;
            let (page, cells) = (start / PAGE_BYTES * PAGE_BYTES, buffer.region.cells());
            let in_page = |lane: usize| {
                buffer
                    .region
                    .offset_of(address(lane), access.bytes as u64)
                    .filter(|at| at / PAGE_BYTES * PAGE_BYTES == page)
            };
            let neighbours = std::iter::from_fn(|| lanes.next_if(|&lane| in_page(lane).is_some()))
                .fold(0, |mask, lane| mask | 1 << lane);
            // An access may reach into the next page.
            for page in [page, page + PAGE_BYTES] {
                let parts = Lanes(neighbours).filter_map(|lane| {
                    let at = (address(lane) - buffer.region.addresses().start) as usize;
                    let bytes = page.saturating_sub(at)..(page + PAGE_BYTES - at).min(access.bytes);
                    (!bytes.is_empty()).then_some((lane, at, bytes))
                });
                let mut parts = parts.peekable();
                let Some(shadow) = parts.peek().and_then(|_| buffer.shadow(page, &self.launch.buffers)) else {
                    continue;
                };
                let mut shadow = shadow.lock().unwrap_or_else(PoisonError::into_inner);
                for (lane, at, bytes) in parts {
                    self.record(&mut shadow, at + bytes.start - page, lane, data, bytes, &|bytes| {
                        memory::read(cells, page, bytes)
                    })
                    .map_err(|finding| {
                        let buffer = buffer.region.addresses();
                        self.report(
                            finding,
                            lane,
                            format!(
                                "offset {at} of the buffer of {} bytes at {:#x}",
                                buffer.end - buffer.start,
                                buffer.start
                            ),
                        )
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Records, at `at` in `shadow`, the part `bytes` of one lane's access.
    #[inline]
    fn record(
        &self,
        shadow: &mut Shadow,
        at: usize,
        lane: usize,
        data: Register,
        bytes: std::ops::Range<usize>,
        original: &dyn Fn(&mut [u8]),
    ) -> Result<(), Finding> {
        let mut actor = self.actor;
        actor.stamp.item += lane as u16;
        match self.access.direction {
            Direction::Load { .. } if !self.access.is_coherent => shadow.read(at, bytes.len(), &actor),
            Direction::Store { shift } if !self.access.is_coherent => {
                let mut value = [[0; 4]; 4];
                for (word, bytes) in value[..self.access.bytes.div_ceil(4)].iter_mut().enumerate() {
                    *bytes = (self.registers.vector(data.plus(word)).lanes[lane] >> shift).to_le_bytes();
                }
                shadow.write(at, &value.as_flattened()[bytes], &actor, original)
            }
            _ => {
                shadow.mark_atomic(at, bytes.len(), &actor, original);
                Ok(())
            }
        }
    }

    #[cold]
    fn report(&self, finding: Finding, lane: usize, place: String) -> Box<Problem> {
        let (theirs, other) = match finding {
            Finding::Unwritten => return problem!(Uninitialised in lane, "a read of uninitialised memory at {place}"),
            Finding::RaceWithRead(other) => ("read", other),
            Finding::RaceWithWrite(other) => ("write", other),
        };
        let ours = if self.access.writes() { "write" } else { "read" };
        let (item, group) = (
            work_item(other.item.into(), self.launch.group_size),
            work_item(other.group as usize - 1, self.launch.groups),
        );
        let line = self.launch.program.line_at(other.address.into()).unwrap_or(format!("{:#x}", other.address));
        let other = format!("{line} by work-item {item:?} of group {group:?}");
        problem!(Race in lane, "race: a {ours} of {place} is not ordered with the {theirs} at {other}")
    }
}

/// Notes what an access may have synchronised its wave with.
pub(crate) fn note_synchronisation(actor: &mut Actor, access: &Access) {
    let reads_atomic = match access.direction {
        Direction::Load { .. } => access.is_coherent,
        Direction::Store { .. } => false,
        Direction::Atomic { returns, .. } => returns.is_some(),
    };
    actor.follows_waves |= reads_atomic;
    actor.follows_groups |= reads_atomic && access.space != Space::Shared;
}
