//! Queues of work, and events in them.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::buffer::require_same_length;
use crate::context::Context;
use crate::driver::{Idle, Owned, Resource, Transfer};
use crate::ordering::{Access, Usage};
use crate::{BufferSlice, DeviceCopy, Error, PinnedBuffer};

/// A queue of launches and copies that run in order. Different streams may overlap.
#[derive(Clone)]
pub struct Stream {
    pub(crate) context: Arc<Context>,
    queue: Arc<Owned>,
}

/// A point in a [`Stream`], to wait for or to time.
pub struct Event {
    context: Arc<Context>,
    event: Owned,
}

impl Stream {
    pub(crate) fn new(context: Arc<Context>) -> Result<Stream, Error> {
        let queue = Owned::new(&context.driver, Resource::Queue, context.driver.create_queue()?);
        Ok(Stream { context, queue: Arc::new(queue) })
    }

    /// Waits for the stream's work. Fails if a kernel on the device has panicked.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context.driver.wait(Idle::Queue(self.queue.handle))?;
        self.context.report()
    }

    /// An event that happens when the work queued so far is done.
    pub fn record(&self) -> Result<Event, Error> {
        let driver = &self.context.driver;
        let event = Owned::new(driver, Resource::Event, driver.record(self.queue.handle)?);
        Ok(Event { context: self.context.clone(), event })
    }

    /// Holds later work on this stream back until `event`, without blocking the host.
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        self.context.require_own(&event.context.driver, "the event")?;
        self.context.driver.hold(self.queue.handle, event.event.handle)
    }

    /// Queues a copy between two buffers of the same length on this device.
    pub fn copy<T: DeviceCopy>(&self, from: &BufferSlice<T>, to: &mut BufferSlice<T>) -> Result<(), Error> {
        let lengths = [from.len(), to.len()];
        let ((source, from), (destination, to)) = (from.locate(), to.locate());
        let ends = [(&source.context, &source.usage), (&destination.context, &destination.usage)];
        self.transfer::<T>(Transfer::Within { from, to }, lengths, ends)
    }

    /// Queues a copy from pinned host memory to a buffer of the same length.
    pub fn copy_to_device<T: DeviceCopy>(&self, from: &PinnedBuffer<T>, to: &mut BufferSlice<T>) -> Result<(), Error> {
        let (destination, address) = to.locate();
        let ends = [(&from.context, &from.usage), (&destination.context, &destination.usage)];
        self.transfer::<T>(Transfer::Upload { from: from.bytes(), to: address }, [from.len(), to.len()], ends)
    }

    /// Queues a copy from a buffer to pinned host memory of the same length.
    pub fn copy_to_host<T: DeviceCopy>(&self, from: &BufferSlice<T>, to: &mut PinnedBuffer<T>) -> Result<(), Error> {
        let (source, address) = from.locate();
        let ends = [(&source.context, &source.usage), (&to.context, &to.usage)];
        self.transfer::<T>(Transfer::Download { from: address, to: to.bytes() }, [from.len(), to.len()], ends)
    }

    /// The `hipStream_t`, to queue another library's work on. It is null on the simulator.
    ///
    /// Wavesmith's calls change the thread's current HIP device, so with several GPUs set it before that library's.
    pub fn as_raw(&self) -> *mut std::ffi::c_void {
        self.queue.handle.0 as _
    }

    /// `lengths` and `ends` are those of the source and then the destination.
    fn transfer<T>(
        &self,
        transfer: Transfer,
        lengths: [usize; 2],
        ends: [(&Arc<Context>, &Usage); 2],
    ) -> Result<(), Error> {
        require_same_length(lengths[0], lengths[1])?;
        ends.iter().try_for_each(|(context, _)| self.context.require_own(&context.driver, "the buffer"))?;
        let size = lengths[0] * size_of::<T>();
        if size == 0 {
            return Ok(());
        }
        let uses = [(ends[0].1, Access::Read), (ends[1].1, Access::Write)];
        // SAFETY: each end now knows of this use, so it is neither accessed by the host nor freed before the copy.
        self.submit(uses, |queue| unsafe { self.context.driver.transfer(queue.handle, transfer, size) })
    }

    /// Runs `enqueue` once the queue has been ordered after earlier work that conflicts with `uses`.
    pub(crate) fn submit<'a, R>(
        &self,
        uses: impl IntoIterator<Item = (&'a Usage, Access)>,
        enqueue: impl FnOnce(&Arc<Owned>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if !self.context.driver.is_asynchronous() {
            return enqueue(&self.queue);
        }
        let _submitting = self.context.submission.lock();
        uses.into_iter().try_for_each(|(usage, access)| usage.claim(&self.queue, access))?;
        enqueue(&self.queue)
    }
}

impl Event {
    /// Waits for the event. Fails if a kernel on the device has panicked.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context.driver.wait(Idle::Event(self.event.handle))?;
        self.context.report()
    }

    /// Waits for both events and gives the time from `start` to this one. On the simulator that is the time that
    /// simulating took.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration, Error> {
        self.context.require_own(&start.context.driver, "the event")?;
        start.synchronize()?;
        self.synchronize()?;
        self.context.driver.elapsed(start.event.handle, self.event.handle)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a stream on {}", self.context.name)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an event on {}", self.context.name)
    }
}
