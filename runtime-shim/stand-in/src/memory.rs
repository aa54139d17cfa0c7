//! The memory that a GPU may touch: what ROCr allocated, and host memory that it registered.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::RwLock;
use wavesmith_sim::{Memory, Region};

use crate::Status;
use crate::topology::{CPU, MEMORY_BYTES, gpus_that_reach};

const PAGE: u64 = 4096;
/// In `HsaMemFlags`: addresses that are set aside for scratch memory, with no pages behind them yet.
const SCRATCH: u32 = 1 << 9;

static MAPPINGS: RwLock<Vec<Mapping>> = RwLock::new(Vec::new());

#[derive(Clone, Copy)]
struct Mapping {
    origin: Origin,
    node: u32,
    flags: u32,
    address: u64,
    size: u64,
}

/// `HSA_POINTER_TYPE`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
enum Origin {
    Unknown = 0,
    Allocated = 1,
    Registered = 2,
}

/// `HsaPointerInfo`.
#[repr(C, packed(4))]
struct PointerInfo {
    origin: Origin,
    node: u32,
    flags: u32,
    host_address: u64,
    device_address: u64,
    size: u64,
    node_counts: [u32; 2],
    nodes: [*const u32; 2],
    user_data: usize,
}

fn find(address: u64) -> Option<Mapping> {
    MAPPINGS.read().iter().rfind(|mapping| address.wrapping_sub(mapping.address) < mapping.size).copied()
}

fn remove(origin: Origin, address: u64) -> Option<Mapping> {
    let mut mappings = MAPPINGS.write();
    let index = mappings.iter().position(|mapping| mapping.origin == origin && mapping.address == address)?;
    Some(mappings.remove(index))
}

/// The mappings that one GPU can reach. As on hardware, it knows whole pages and not HIP's buffers within them.
pub struct Mapped {
    pub node: u32,
}

struct Pages {
    address: u64,
    size: u64,
}

impl AsRef<[AtomicU64]> for Pages {
    fn as_ref(&self) -> &[AtomicU64] {
        // SAFETY: the pages are mapped, and ROCr unmaps nothing under a running kernel.
        unsafe { std::slice::from_raw_parts(self.address as *const AtomicU64, self.size as usize / 8) }
    }
}

impl Memory for Mapped {
    fn region(&self, address: u64) -> Option<Region> {
        let mapping = find(address).filter(|mapping| gpus_that_reach(mapping.node).contains(&self.node))?;
        let address = mapping.address / PAGE * PAGE;
        let size = (mapping.address + mapping.size).next_multiple_of(PAGE) - address;
        Some(Region::new(address, size, Arc::new(Pages { address, size })))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtAllocMemory(node: u32, size: u64, flags: u32, out: *mut u64) -> Status {
    let (protection, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    // SAFETY: a new anonymous mapping disturbs nothing.
    let pages = unsafe { libc::mmap(ptr::null_mut(), size as usize, protection, kind, -1, 0) };
    if pages == libc::MAP_FAILED {
        return Status::NoMemory;
    }
    MAPPINGS.write().push(Mapping { origin: Origin::Allocated, node, flags, address: pages as u64, size });
    // SAFETY: `out` has room for a pointer.
    unsafe { out.write(pages as u64) };
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtFreeMemory(address: u64) -> Status {
    let Some(mapping) = remove(Origin::Allocated, address) else { return Status::Error };
    // SAFETY: we mapped it, and ROCr is done with it.
    unsafe { libc::munmap(address as *mut _, mapping.size as usize) };
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtAvailableMemory(node: u32, bytes: &mut u64) -> Status {
    let mappings = MAPPINGS.read();
    let own = mappings.iter().filter(|mapping| mapping.node == node && mapping.flags & SCRATCH == 0);
    *bytes = MEMORY_BYTES.saturating_sub(own.map(|mapping| mapping.size).sum());
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtRegisterMemoryWithFlags(address: u64, size: u64, flags: u32) -> Status {
    MAPPINGS.write().push(Mapping { origin: Origin::Registered, node: CPU, flags, address, size });
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtDeregisterMemory(address: u64) -> Status {
    remove(Origin::Registered, address);
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtMapMemoryToGPU(address: u64, _size: u64, device_address: *mut u64) -> Status {
    if !device_address.is_null() {
        // SAFETY: it has room for an address.
        unsafe { device_address.write(address) };
    }
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtMapMemoryToGPUNodes(address: u64, size: u64, device_address: *mut u64) -> Status {
    // SAFETY: the first arguments are the same.
    unsafe { hsaKmtMapMemoryToGPU(address, size, device_address) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtQueryPointerInfo(address: u64, out: *mut PointerInfo) -> Status {
    let unknown = Mapping { origin: Origin::Unknown, node: CPU, flags: 0, address: 0, size: 0 };
    let Mapping { origin, node, flags, address, size } = find(address).unwrap_or(unknown);
    let gpus = gpus_that_reach(node);
    let (host_address, device_address, node_counts, nodes) =
        (address, address, [gpus.len() as u32; 2], [gpus.as_ptr(); 2]);
    let info =
        PointerInfo { origin, node, flags, host_address, device_address, size, node_counts, nodes, user_data: 0 };
    // SAFETY: `out` has room for it.
    unsafe { out.write(info) };
    if origin == Origin::Unknown { Status::Error } else { Status::Success }
}
