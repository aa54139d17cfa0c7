//! A ready-made device memory.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::memory::{self, Memory, Neighbour, Region};

/// Above 2^32, so that an address cut to 32 bits is in no buffer.
const FIRST_ADDRESS: u64 = 0x7000_0000_0000;
/// Unmapped bytes between buffers, so that an overrun does not land in the next one.
const GUARD: u64 = 1 << 20;
/// What a code object's image needs.
const ALIGNMENT: u64 = 4096;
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

/// Buffers at addresses that are never reused, with unmapped gaps between them. Any thread may use it at any time.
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

    /// The address, a multiple of 4096, of `len` new zero bytes. They cost host memory only when written.
    pub fn allocate(&self, len: u64) -> Result<u64, HeapError> {
        let cells = zeroed_cells(len.div_ceil(8)).ok_or(HeapError::OutOfMemory(len))?;
        let mut buffers = self.buffers_mut();
        let address = FIRST_ADDRESS + buffers.used;
        buffers.used += len.next_multiple_of(ALIGNMENT) + GUARD;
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
        let reach = ..=address.saturating_add(GUARD / 2);
        let live = buffers.live.range(reach).next_back().map(|(_, region)| (region.addresses(), false));
        let freed = buffers.freed.range(reach).next_back().map(|(&start, &end)| (start..end, true));
        let (addresses, freed) = live.into_iter().chain(freed).max_by_key(|(addresses, _)| addresses.start)?;
        (address < addresses.end + GUARD / 2).then_some(Neighbour { addresses, freed })
    }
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
