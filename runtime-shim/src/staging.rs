//! Pinned memory through which a few bytes reach the device without a wait. A copy from ordinary memory blocks.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Error;
use crate::driver::{Driver, Owned, Resource};
use crate::queue::Mark;

/// The least size of a slot.
pub(crate) const SLOT_BYTES: usize = 1 << 16;
/// With this many copies outstanding, the host waits for the oldest.
const MOST_SLOTS: usize = 64;

/// Slots in the order in which they were used, each with the end of its copy.
#[derive(Default)]
pub(crate) struct Staging(Mutex<VecDeque<(Slot, Mark)>>);

pub(crate) struct Slot {
    memory: Owned,
    size: usize,
}

impl Slot {
    pub fn bytes(&self) -> *const u8 {
        self.memory.handle.0 as *const u8
    }
}

impl Staging {
    /// A slot that starts with `bytes`.
    pub fn take(&self, driver: &Arc<dyn Driver>, bytes: &[u8]) -> Result<Slot, Error> {
        let slot = match self.reuse()? {
            Some(slot) if slot.size >= bytes.len() => slot,
            _ => {
                let size = bytes.len().max(SLOT_BYTES);
                Slot {
                    memory: Owned::new(driver, Resource::PinnedMemory { size }, driver.allocate_pinned(size)?),
                    size,
                }
            }
        };
        // SAFETY: the slot is large enough, and no copy is reading it.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(slot.bytes().cast_mut(), bytes.len()) };
        Ok(slot)
    }

    pub fn give_back(&self, slot: Slot, copied: Mark) {
        self.0.lock().push_back((slot, copied));
    }

    fn reuse(&self) -> Result<Option<Slot>, Error> {
        let mut slots = self.0.lock();
        let is_oldest_free = slots.front().map_or(Ok(false), |(_, copied)| copied.poll())?;
        let must_wait = slots.len() >= MOST_SLOTS;
        let Some((slot, copied)) = slots.pop_front_if(|_| is_oldest_free || must_wait) else { return Ok(None) };
        drop(slots);
        copied.wait()?;
        Ok(Some(slot))
    }
}
