//! Words of pinned memory that kernels set when they panic, so that a wait copies nothing to learn that none did.
//!
//! Each loaded module gets a word, whose address is written to the module's [`PanicFlag`] before its first launch.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;
use wavesmith_hsaco::PanicFlag;

use crate::Error;
use crate::driver::{Driver, Handle, Owned, Resource, Transfer};

const PAGE_BYTES: usize = 4096;

/// Those of one device.
#[derive(Default)]
pub(crate) struct Flags(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    pages: Vec<Owned>,
    /// The addresses of slots.
    unused: Vec<u64>,
}

#[repr(C)]
struct Slot {
    word: AtomicU32,
    /// The address of `word`, for a queued copy to take from here.
    address: u64,
}

/// The flag of one loaded module. It is dropped after the module.
pub(crate) struct Flag {
    flags: Arc<Flags>,
    slot: u64,
    /// The device address of the module's variable.
    variable: u64,
    /// Whether the variable has been written, or will be before any further launch.
    is_connected: AtomicBool,
}

impl Flag {
    pub fn new(flags: &Arc<Flags>, driver: &Arc<dyn Driver>, variable: u64) -> Result<Flag, Error> {
        let mut pages = flags.0.lock();
        if pages.unused.is_empty() {
            let page = driver.allocate_pinned(PAGE_BYTES)?;
            pages.pages.push(Owned::new(driver, Resource::PinnedMemory { size: PAGE_BYTES }, page));
            pages.unused.extend((page.0..page.0 + PAGE_BYTES as u64).step_by(size_of::<Slot>()));
        }
        let slot = pages.unused.pop().expect("a page has slots");
        // SAFETY: the slot is within a page, and nothing else uses it.
        unsafe { (slot as *mut Slot).write(Slot { word: AtomicU32::new(0), address: slot }) };
        Ok(Flag { flags: flags.clone(), slot, variable, is_connected: AtomicBool::new(false) })
    }

    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
    }

    /// Queues the copy that tells the module of the flag, and runs `then`. If that succeeds, the caller keeps the module
    /// off other queues until `queue` has passed the copy.
    pub fn connect(
        &self,
        driver: &dyn Driver,
        queue: Handle,
        then: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let from = (self.slot as usize + offset_of!(Slot, address)) as *const u8;
        // SAFETY: the slot keeps its address until the module has been unloaded, which waits for the copy.
        unsafe { driver.transfer(queue, Transfer::Upload { from, to: self.variable }, PanicFlag::SIZE) }?;
        then()?;
        self.is_connected.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Whether a work-item has panicked. Of a launch that is still running, it may say so late.
    pub fn is_set(&self) -> bool {
        self.word().load(Ordering::Acquire) != 0
    }

    pub fn clear(&self) {
        self.word().store(0, Ordering::Release);
    }

    fn word(&self) -> &AtomicU32 {
        // SAFETY: the page lives as long as `self.flags`, and the slot starts with the word.
        unsafe { &*(self.slot as *const AtomicU32) }
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        self.flags.0.lock().unused.push(self.slot);
    }
}
