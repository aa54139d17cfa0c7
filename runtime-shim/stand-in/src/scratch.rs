//! Scratch memory, which the command processor asks ROCr for.
//!
//! A queue starts without any. When a dispatch needs more than the queue has, the processor stops and puts a code in
//! the queue's *inactive* signal. ROCr reads the packet, allocates, describes the memory in its `amd_queue_t`, and
//! clears the signal. A large allocation is for one dispatch only, and goes back the same way.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};

use wavesmith_isa::{Generation, Target};
use wavesmith_sim::ScratchRing;

use crate::events;
use crate::topology::ENGINES;

/// Codes for the inactive signal.
const NEEDS_MORE: i64 = 1;
const FOR_WAVES_OF_32: i64 = 0x400;
const GIVES_BACK: i64 = 0x200;
/// ROCr's answer if it has given up on the queue.
const FAILED: i64 = -1;
/// In `queue_properties`.
const USE_ONCE: u32 = 1 << 4;

/// `amd_queue_t`, from `read_dispatch_id` on. The driver is given the address of that field.
#[repr(C)]
pub struct QueueState {
    read: AtomicU64,
    read_offset: u32,
    /// The register `COMPUTE_TMPRING_SIZE`: a number of waves in 12 bits, and then the size of each one's part.
    ring_size: AtomicU32,
    descriptor: [AtomicU32; 4],
    location_and_size: [AtomicU64; 2],
    lane_bytes: AtomicU32,
    properties: AtomicU32,
    reserved: [AtomicU32; 2],
    /// The start of an `amd_signal_t`: its kind and its value.
    inactive: &'static [AtomicI64; 2],
}

impl QueueState {
    /// Memory for waves of `target` with `lane_bytes` in each lane. The packet that needs it must be the next to be read.
    pub fn acquire_scratch(&self, lane_bytes: u32, target: Target) -> Result<ScratchRing, &'static str> {
        if self.ring(target).wave_bytes < lane_bytes * target.wave_size() {
            self.ask(if target.wave_size() == 32 { NEEDS_MORE | FOR_WAVES_OF_32 } else { NEEDS_MORE })?;
        }
        Ok(self.ring(target))
    }

    /// To be called after the dispatch.
    pub fn release_scratch(&self) -> Result<(), &'static str> {
        let is_lent = || self.properties.load(Acquire) & USE_ONCE != 0;
        if is_lent() {
            self.ask(GIVES_BACK)?;
        }
        // ROCr clears this bit after the signal.
        while is_lent() {
            events::wait();
        }
        Ok(())
    }

    fn ring(&self, target: Target) -> ScratchRing {
        let size = self.ring_size.load(Acquire);
        // From GFX11 on, the unit is smaller, and the waves are those of each shader engine.
        let (unit, engines) = if target.chip().generation() >= Generation::Gfx11 { (256, ENGINES) } else { (1024, 1) };
        let descriptor = self.descriptor.each_ref().map(|word| word.load(Acquire));
        ScratchRing { descriptor, wave_bytes: (size >> 12) * unit, waves: (size & 0xfff) * engines }
    }

    /// Stops the queue until ROCr has acted on `code`.
    fn ask(&self, code: i64) -> Result<(), &'static str> {
        let [_, value] = self.inactive;
        value.store(code, Release);
        events::ring();
        loop {
            match value.load(Acquire) {
                0 => return Ok(()),
                FAILED => return Err("ROCr has no scratch memory for the kernel"),
                _ => events::wait(),
            }
        }
    }
}
