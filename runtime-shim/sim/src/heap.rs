//! A ready-made device memory.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::memory::{self, Memory, Neighbour, Region};

/// Above 2^32, so that an address cut to 32 bits is in no buffer.
const FIRST_ADDRESS: u64 = 1 << 44;
/// The unmapped gaps between buffers shrink as this much room is used up, since addresses have only 48 bits.
const ROOM_FOR_GAPS: u64 = 1 << 46;
const WIDEST_GAP: u64 = 1 << 35;
const NARROWEST_GAP: u64 = 1 << 20;
/// What HIP promises of a buffer.
const ALIGNMENT: u64 = 256;
/// How many freed buffers are remembered for reports.
const REMEMBERED: usize = 4096;

/// Why a [`Heap`] refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HeapError {
    /// The host has no room for that many bytes.
    #[error("the host cannot provide {0} bytes for a simulated buffer")]
    OutOfMemory(u64),
    /// The bytes are not within one buffer.
    #[error("the {len} bytes at {address:#x} are not within one buffer")]
    OutOfBounds {
        /// The first byte.
        address: u64,
        /// The number of bytes.
        len: u64,
    },
    /// No buffer starts at that address.
    #[error("no buffer starts at {0:#x}")]
    NotAllocated(u64),
}

/// Buffers at addresses that are never reused. Any thread may use it at any time.
///
/// Wide unmapped gaps keep a stray access out of other buffers, and while there is room each buffer of 512 bytes or
/// more lies across a multiple of 2^32, so that a lost carry shows.
#[derive(Default)]
pub struct Heap(RwLock<Buffers>);

#[derive(Default)]
struct Buffers {
    live: BTreeMap<u64, Region>,
    /// First address to end.
    freed: BTreeMap<u64, u64>,
    used: u64,
}

impl Heap {
    /// A heap with no buffers.
    pub fn new() -> Heap {
        Heap::default()
    }

    /// The address, a multiple of 256, of `len` new zero bytes. They cost host memory only when written.
    pub fn allocate(&self, len: u64) -> Result<u64, HeapError> {
        self.allocate_aligned(len, ALIGNMENT)
    }

    pub(crate) fn allocate_aligned(&self, len: u64, alignment: u64) -> Result<u64, HeapError> {
        let cells = zeroed_cells(len.div_ceil(8)).ok_or(HeapError::OutOfMemory(len))?;
        let mut buffers = self.buffers_mut();
        let share = ROOM_FOR_GAPS.saturating_sub(buffers.used) / (ROOM_FOR_GAPS / WIDEST_GAP);
        let (gap, half) = (share.max(NARROWEST_GAP).next_power_of_two(), len / 2 / alignment * alignment);
        let address = (FIRST_ADDRESS + buffers.used + gap + half).next_multiple_of(gap.min(1 << 32)) - half;
        buffers.used = address + len - FIRST_ADDRESS;
        buffers.live.insert(address, Region::new(address, len, Arc::new(cells)));
        Ok(address)
    }

    /// Frees the buffer that starts at `address`.
    pub fn free(&self, address: u64) -> Result<(), HeapError> {
        let mut buffers = self.buffers_mut();
        let region = buffers.live.remove(&address).ok_or(HeapError::NotAllocated(address))?;
        if buffers.freed.len() == REMEMBERED {
            buffers.freed.pop_first();
        }
        buffers.freed.insert(address, region.addresses().end);
        Ok(())
    }

    /// The size of all buffers that have not been freed.
    pub fn live_bytes(&self) -> u64 {
        self.buffers().live.values().map(|region| region.addresses().end - region.addresses().start).sum()
    }

    /// Fills `bytes` from `address` on.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), HeapError> {
        let (region, offset) = self.locate(address, bytes.len() as u64)?;
        memory::read(region.cells(), offset, bytes);
        Ok(())
    }

    /// Copies `bytes` to `address`.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), HeapError> {
        let (region, offset) = self.locate(address, bytes.len() as u64)?;
        memory::write(region.cells(), offset, bytes);
        Ok(())
    }

    fn locate(&self, address: u64, len: u64) -> Result<(Region, usize), HeapError> {
        let buffers = self.buffers();
        let region = buffers.live.range(..=address).next_back().map(|(_, region)| region);
        region
            .and_then(|region| Some((region.clone(), region.offset_of(address, len)?)))
            .ok_or(HeapError::OutOfBounds { address, len })
    }

    fn buffers(&self) -> RwLockReadGuard<'_, Buffers> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn buffers_mut(&self) -> RwLockWriteGuard<'_, Buffers> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory for Heap {
    fn region(&self, address: u64) -> Option<Region> {
        self.locate(address, 1).ok().map(|(region, _)| region)
    }

    fn neighbour(&self, address: u64) -> Option<Neighbour> {
        let buffers = self.buffers();
        let live = around(&buffers.live, address).map(|(_, region)| (region.addresses(), false));
        let freed = around(&buffers.freed, address).map(|(&start, &end)| (start..end, true));
        let distance = |buffer: &Range<u64>| address.abs_diff(address.clamp(buffer.start, buffer.end));
        let (addresses, freed) = live.chain(freed).min_by_key(|(addresses, _)| distance(addresses))?;
        (distance(&addresses) <= WIDEST_GAP / 2).then_some(Neighbour { addresses, freed })
    }
}

/// The entries on either side of `address`.
fn around<T>(map: &BTreeMap<u64, T>, address: u64) -> impl Iterator<Item = (&u64, &T)> {
    map.range(..address).next_back().into_iter().chain(map.range(address..).next())
}

/// Asks the allocator for zeroed memory, which it takes from the system untouched when the size is large.
fn zeroed_cells(count: u64) -> Option<Box<[AtomicU64]>> {
    let count = usize::try_from(count.max(1)).ok()?;
    let layout = Layout::array::<AtomicU64>(count).ok()?;
    // SAFETY: the layout is not empty.
    let pointer = unsafe { std::alloc::alloc_zeroed(layout) }.cast::<AtomicU64>();
    // SAFETY: the global allocator gave `pointer` for exactly this slice's layout, and zero is a valid `AtomicU64`.
    (!pointer.is_null()).then(|| unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(pointer, count)) })
}
