//! What the runtime needs from a device. The simulator and HIP each provide it.

pub(crate) mod hip;
pub(crate) mod simulator;
mod unfinished;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use wavesmith_hsaco::KernelMetadata;
use wavesmith_isa::Target;
use wavesmith_sim::{Extent, Gpu, Profile, Texture};

use crate::Error;

/// A driver's name for something that it made. For memory, the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Handle(pub u64);

impl Handle {
    /// The queue that every device has, used for copies that the host waits for.
    pub const HOST_QUEUE: Handle = Handle(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resource {
    Memory,
    PinnedMemory {
        size: usize,
    },
    Queue,
    /// Another library's queue, which is not destroyed.
    BorrowedQueue,
    Event,
    Module,
    Texture,
}

/// A copy between host pointers and device addresses.
#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Upload { from: *const u8, to: u64 },
    Download { from: u64, to: *mut u8 },
    Within { from: u64, to: u64 },
}

/// Repeats the four bytes of `word` over device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memset {
    pub to: u64,
    /// A multiple of 4, unless the bytes of `word` are all the same.
    pub size: usize,
    pub word: u32,
}

impl Memset {
    /// The memset that repeats `element` over `size` bytes, if there is one. `element` is not empty.
    pub fn repeating(element: &[u8], to: u64, size: usize) -> Option<Memset> {
        let word: [u8; 4] = std::array::from_fn(|index| element[index % element.len()]);
        let first_elements = element.iter().cycle().take(element.len() * 4);
        let is_periodic = word.iter().cycle().zip(first_elements).all(|(expected, byte)| expected == byte);
        let memset = Memset { to, size, word: u32::from_le_bytes(word) };
        (is_periodic && (memset.byte().is_some() || size.is_multiple_of(4))).then_some(memset)
    }

    /// The byte that it repeats, if all are the same.
    pub fn byte(self) -> Option<u8> {
        (self.word.rotate_left(8) == self.word).then_some(self.word as u8)
    }
}

/// Work other than a launch that stays within the device, and so can be part of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Copy { from: u64, to: u64, size: usize },
    Set(Memset),
}

/// What a device is, or on the simulator what it stands for.
pub(crate) struct Identity {
    pub target: Target,
    pub product: String,
    pub compute_units: usize,
}

/// The size of a device's memory, and how much of it nobody has allocated.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub total: usize,
    pub free: usize,
}

/// A launch whose grid and arguments have been checked against the kernel.
pub(crate) struct Launch<'a> {
    pub module: Handle,
    pub function: Handle,
    pub kernel: &'a KernelMetadata,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    /// The argument segment.
    pub arguments: &'a [u8],
    pub extents: &'a [Extent],
    pub dynamic_shared_bytes: u32,
    /// Lists the memory that the kernel may write. Only a driver that is not asynchronous may call it.
    pub outputs: &'a dyn Fn() -> Vec<Range<u64>>,
}

/// Whether a launch is over when the call returns.
pub(crate) enum Progress {
    Queued,
    Finished(Result<Profile, Error>),
}

pub(crate) trait Driver: Send + Sync {
    /// The driver itself if it is a GPU's, for what the simulator does without.
    fn hip(&self) -> Option<&hip::Hip> {
        None
    }

    /// `target`, which the device says that it is, with no more registers than it is sure to have.
    fn assured_target(&self, target: Target) -> Target {
        target
    }

    /// The GPU whose time it estimates, if it is the simulator.
    fn modelled_gpu(&self) -> Option<Gpu> {
        None
    }

    fn capacity(&self) -> Result<Capacity, Error>;

    /// Device memory, aligned to 256. The simulator's is zeroed. `size` is not 0.
    fn allocate(&self, size: usize) -> Result<Handle, Error>;

    /// Zeroed host memory that queued copies and a GPU's kernels may use, aligned to 256. `size` is not 0.
    fn allocate_pinned(&self, size: usize) -> Result<Handle, Error>;

    fn create_queue(&self) -> Result<Handle, Error>;

    /// Starts to use another library's queue, until it is released as a [`Resource::BorrowedQueue`].
    fn borrow_queue(&self, queue: Handle) -> Result<(), Error>;

    /// The descriptors of a texture whose texels are on the device.
    fn create_texture(&self, texture: &Texture, target: Target) -> Result<Handle, Error>;

    /// Loads a code object that has been validated. The bytes outlive the module.
    fn load(&self, image: &[u8]) -> Result<Handle, Error>;

    fn function(&self, module: Handle, name: &str) -> Result<Handle, Error>;

    /// The address of a variable that the module has.
    fn global(&self, module: Handle, name: &str) -> Result<u64, Error>;

    /// Frees something. For device memory the caller has waited for the work that uses it; for the rest this waits.
    fn release(&self, resource: Resource, handle: Handle);

    /// Queues a copy of `size` bytes.
    ///
    /// # Safety
    /// Both ranges stay valid, and unused by the host, until the queue has passed the copy.
    unsafe fn transfer(&self, queue: Handle, transfer: Transfer, size: usize) -> Result<(), Error>;

    /// Whether [`set`](Self::set) does this memset correctly. It does each that zeroes a whole allocation.
    fn can_set(&self, _memset: Memset) -> bool {
        true
    }

    /// Queues a memset.
    ///
    /// # Safety
    /// As for [`transfer`](Self::transfer).
    unsafe fn set(&self, queue: Handle, memset: Memset) -> Result<(), Error>;

    /// # Safety
    /// The kernel is sound for these arguments.
    unsafe fn launch(&self, queue: Handle, launch: &Launch<'_>) -> Result<Progress, Error>;

    /// A new event that happens when the queue's present work is done.
    fn record(&self, queue: Handle) -> Result<Handle, Error>;

    /// Holds the queue's later work back until the event.
    fn hold(&self, queue: Handle, event: Handle) -> Result<(), Error>;

    /// The time between two events that have happened; zero if they are the wrong way round. A driver with a
    /// [`modelled_gpu`](Self::modelled_gpu) is not asked.
    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error>;

    fn has_happened(&self, event: Handle) -> Result<bool, Error>;

    fn wait(&self, until: Idle) -> Result<(), Error>;
}

/// What the host can wait for.
#[derive(Clone, Copy)]
pub(crate) enum Idle {
    Device,
    Queue(Handle),
    Event(Handle),
}

impl dyn Driver {
    /// Whether work may still be running after the call that queued it.
    pub fn is_asynchronous(&self) -> bool {
        self.hip().is_some()
    }

    /// Queues a command.
    ///
    /// # Safety
    /// As for [`transfer`](Driver::transfer).
    pub unsafe fn run(&self, queue: Handle, command: Command) -> Result<(), Error> {
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            match command {
                Command::Copy { from, to, size } => self.transfer(queue, Transfer::Within { from, to }, size),
                Command::Set(memset) => self.set(queue, memset),
            }
        }
    }

    /// Copies, and waits for the copy.
    ///
    /// # Safety
    /// Both ranges are valid.
    pub unsafe fn transfer_now(&self, transfer: Transfer, size: usize) -> Result<(), Error> {
        if size == 0 {
            return Ok(());
        }
        // SAFETY: the ranges are valid now, and the wait follows at once.
        unsafe { self.transfer(Handle::HOST_QUEUE, transfer, size) }?;
        self.wait(Idle::Queue(Handle::HOST_QUEUE))
    }

    /// Copies from device memory that the runtime owns.
    pub fn read(&self, from: u64, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: `to` is borrowed throughout.
        unsafe { self.transfer_now(Transfer::Download { from, to: to.as_mut_ptr() }, to.len()) }
    }

    /// Copies to device memory that the runtime owns.
    pub fn write(&self, to: u64, from: &[u8]) -> Result<(), Error> {
        // SAFETY: `from` is borrowed throughout.
        unsafe { self.transfer_now(Transfer::Upload { from: from.as_ptr(), to }, from.len()) }
    }
}

/// A resource that is released on drop.
pub(crate) struct Owned {
    pub driver: Arc<dyn Driver>,
    pub handle: Handle,
    resource: Resource,
}

impl Owned {
    pub fn new(driver: &Arc<dyn Driver>, resource: Resource, handle: Handle) -> Owned {
        Owned { driver: driver.clone(), handle, resource }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.driver.release(self.resource, self.handle);
    }
}
