//! Races between work-items, and reads of shared memory that nothing has written.

use std::ops::Range;
use std::sync::Arc;

use super::order::Gap;
use super::shadow::{Finding, Shadow, Visit};
use crate::arithmetic::MAX_LANES;
use crate::buffers::{Buffer, Finder, PAGE_BYTES};
use crate::descriptor::work_item;
use crate::execute::access::{Access, Addresses, Direction};
use crate::execute::atomic::AtomicOp;
use crate::fault::{Outcome, Problem};
use crate::launch::Launch;
use crate::memory;
use crate::registers::{Lanes, Register, Registers};

/// One vector instruction's access, before it takes effect.
pub(crate) struct Inspection<'a> {
    launch: &'a Launch<'a>,
    access: &'a Access,
    addresses: &'a Addresses,
    registers: &'a Registers,
    /// The active lanes, without most of those that read what an earlier one reads.
    lanes: u64,
    /// For each of them, one of the lanes that it stands for, or else itself.
    peers: [u8; MAX_LANES],
}

impl<'a> Inspection<'a> {
    pub fn new(
        launch: &'a Launch<'a>,
        access: &'a Access,
        addresses: &'a Addresses,
        mut lanes: u64,
        registers: &'a Registers,
    ) -> Inspection<'a> {
        let mut peers = std::array::from_fn(|lane| lane as u8);
        if !access.writes() {
            // By a hash of the address: the last lane that was kept.
            let mut kept = [None::<u8>; 32];
            for lane in Lanes(lanes) {
                let address = addresses[lane];
                let slot = &mut kept[(address >> 2 ^ address >> 7) as usize % 32];
                match slot.map(usize::from) {
                    Some(first) if addresses[first] == address => {
                        peers[first] = lane as u8;
                        lanes &= !(1 << lane);
                    }
                    _ => *slot = Some(lane as u8),
                }
            }
        }
        Inspection { launch, access, addresses, registers, lanes, peers }
    }

    fn lane_and_peer(&self, lane: usize) -> [u8; 2] {
        [lane as u8, self.peers[lane]]
    }

    pub fn in_shared(&self, visit: &mut Visit, shadow: &mut Shadow) -> Outcome {
        let (access, unwritten) = (self.access, &self.launch.unwritten_shared);
        let original = |bytes: &mut [u8]| bytes[..unwritten.len()].copy_from_slice(unwritten);
        let reads = !matches!(access.direction, Direction::Store { .. } | Direction::Atomic { op: AtomicOp::Swap, .. });
        for (part, &(offset, data)) in access.parts.iter().enumerate() {
            let array = access.arrays.as_ref().map(|arrays| arrays[part].start as usize..arrays[part].end as usize);
            for lane in Lanes(self.lanes) {
                let at = (self.addresses[lane] as u32).wrapping_add(offset as u32) as usize;
                if let Some(array) = array.as_ref().filter(|array| at < array.start || at + access.bytes > array.end) {
                    return Err(outside_array(access, at, array, lane));
                }
                if at + access.bytes > unwritten.len() {
                    // The access itself reports this.
                    return Ok(());
                }
                let is_stale = shadow.change_occupant(at, access.bytes, access.occupants[part], access.writes());
                let result = match reads && (is_stale || shadow.is_unwritten(at, access.bytes, visit.is_exact)) {
                    true => Err(Finding::Unwritten),
                    false => self.record(visit, shadow, (at, lane, 0..access.bytes), data, &original),
                };
                result.map_err(|finding| {
                    report(
                        self.launch,
                        finding,
                        access.writes(),
                        self.lane_and_peer(lane),
                        format!("offset {at} of shared memory"),
                    )
                })?;
            }
        }
        Ok(())
    }

    pub fn in_global(&self, visit: &mut Visit, finder: &mut Finder) -> Outcome {
        let (access, (offset, data)) = (self.access, self.access.parts[0]);
        let address = |lane: usize| self.addresses[lane].wrapping_add_signed(offset);
        let mut lanes = Lanes(self.lanes).filter(|&lane| !self.launch.panic_record.contains(&address(lane))).peekable();
        while let Some(&first) = lanes.peek() {
            let (buffer, start) = finder.find(address(first), access.bytes, access.writes(), first)?;
            let offset_of = |lane: usize| buffer.region.offset_of(address(lane), access.bytes as u64);
            let is_in_page = |&lane: &usize| offset_of(lane).is_some_and(|at| Buffer::share_page(at, start));
            let neighbours = std::iter::from_fn(|| lanes.next_if(is_in_page)).fold(0, |mask, lane| mask | 1 << lane);
            let places = || Lanes(neighbours).filter_map(|lane| Some((lane, offset_of(lane)?)));
            let shape = (start, access.bytes, access.writes());
            let lanes_of = |lane: usize| self.lane_and_peer(lane);
            visit_pages(self.launch, buffer, shape, places, lanes_of, |shadow, page, piece| {
                self.record(visit, shadow, piece, data, &|bytes| memory::read(buffer.region.cells(), page, bytes))
            })?;
        }
        Ok(())
    }

    #[inline]
    fn record(
        &self,
        visit: &mut Visit,
        shadow: &mut Shadow,
        (at, lane, bytes): Piece,
        data: Register,
        original: &dyn Fn(&mut [u8]),
    ) -> Result<(), Finding> {
        visit.stamp.lanes = self.lane_and_peer(lane);
        match self.access.direction {
            Direction::Load { .. } if !self.access.is_atomic => shadow.read(at, bytes.len(), visit),
            Direction::Store { shift } if !self.access.is_atomic => {
                let mut value = [[0; 4]; 4];
                for (word, bytes) in value[..self.access.bytes.div_ceil(4)].iter_mut().enumerate() {
                    *bytes = (self.registers.vector(data.plus(word)).lanes[lane] >> shift).to_le_bytes();
                }
                shadow.write(at, &value.as_flattened()[bytes], visit, original)
            }
            _ => {
                shadow.mark_atomic(at, bytes.len(), visit, original);
                Ok(())
            }
        }
    }
}

/// A scalar load of `size` bytes at `offset`, for the lanes in the stamp of `visit`.
pub(crate) fn inspect_scalar_load(
    launch: &Launch,
    visit: &mut Visit,
    buffer: &Arc<Buffer>,
    offset: usize,
    size: usize,
) -> Outcome {
    let places = || std::iter::once((0, offset));
    let lanes = visit.stamp.lanes;
    visit_pages(
        launch,
        buffer,
        (offset, size, false),
        places,
        |_| lanes,
        |shadow, _, (at, _, bytes)| shadow.read(at, bytes.len(), visit),
    )
}

/// The part of a lane's access that lies in one shadow: its offset there, the lane, and which bytes of the access.
type Piece = (usize, usize, Range<usize>);

/// Has `record` take each piece of the accesses of `size` bytes at `places`, which are lanes and their offsets in
/// `buffer`. They begin in the page of `start`, and may reach into the next. `lanes_of` gives the lanes that one
/// stands for.
fn visit_pages<Places: Iterator<Item = (usize, usize)>>(
    launch: &Launch,
    buffer: &Arc<Buffer>,
    (start, size, writes): (usize, usize, bool),
    places: impl Fn() -> Places,
    lanes_of: impl Fn(usize) -> [u8; 2],
    mut record: impl FnMut(&mut Shadow, usize, Piece) -> Result<(), Finding>,
) -> Outcome {
    let mut page = start / PAGE_BYTES * PAGE_BYTES;
    let mut is_reached = buffer.is_writable;
    while std::mem::take(&mut is_reached) {
        launch.buffers.with_shadow(buffer, page, |shadow| {
            places().try_for_each(|(lane, at)| {
                let bytes = page.saturating_sub(at)..(page + PAGE_BYTES - at).min(size);
                is_reached |= bytes.end < size;
                if bytes.is_empty() {
                    return Ok(());
                }
                record(shadow, page, (at + bytes.start - page, lane, bytes)).map_err(|finding| {
                    let place = format!("offset {at} of {}", launch.buffers.describe(buffer.region.addresses(), false));
                    report(launch, finding, writes, lanes_of(lane), place)
                })
            })
        })?;
        page += PAGE_BYTES;
    }
    Ok(())
}

#[cold]
fn outside_array(access: &Access, at: usize, array: &Range<usize>, lane: usize) -> Box<Problem> {
    let (verb, offset) = (if access.writes() { "write" } else { "read" }, at.wrapping_sub(array.start) as i32);
    let place = format!("offset {offset} of an array of {} bytes in shared memory", array.len());
    problem!(OutOfBounds in lane, "out of bounds: a {verb} of {} bytes at {place}", access.bytes)
}

#[cold]
fn report(launch: &Launch, finding: Finding, writes: bool, lanes: [u8; 2], place: String) -> Box<Problem> {
    let (theirs, other, gap) = match finding {
        Finding::Unwritten => {
            return problem!(Uninitialised in lanes[0].into(), "a read of uninitialised memory at {place}");
        }
        Finding::RaceWithRead(other, gap) => ("read", other, gap),
        Finding::RaceWithWrite(other, gap) => ("write", other, gap),
    };
    let ours = if writes { "write" } else { "read" };
    let their_lane = other.lanes[0];
    // Within one wave, it is not the lane that raced with itself.
    let lane = usize::from(if lanes[0] == their_lane { lanes[1] } else { lanes[0] });
    let item = work_item(other.stream.wave() * launch.program.chip.lanes + usize::from(their_lane), launch.group_size);
    let group = work_item(other.event.group as usize - 1, launch.groups);
    let line = launch.program.place_of(other.address.into());
    let reason = match gap {
        Gap::Unordered => "",
        Gap::NotAwaited => " (the barrier or atomic after that is no release: its wave did not wait)",
        Gap::NotInvalidated => " (the barrier or atomic before this is no acquire: the cache was not invalidated)",
    };
    let other = format!("{line} by work-item {item:?} of group {group:?}");
    problem!(Race in lane, "race: a {ours} of {place} is not ordered with the {theirs} at {other}{reason}")
}
