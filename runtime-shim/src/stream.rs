//! Queues of work, and events in them.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use crate::allocation::Use;
use crate::buffer::require_same_length;
use crate::capture::{self, Step};
use crate::context::Context;
use crate::driver::{Command, Handle, Idle, Owned, Transfer};
use crate::failure::{Operand, Wait};
use crate::ordering::{Access, Usage};
use crate::queue::{Position, Queue};
use crate::queues::OpenQueue;
use crate::timeline::{Moment, Timeline};
use crate::{BufferSlice, Device, DeviceCopy, Error, PinnedBuffer};

/// A queue of launches and copies that run in order. Different streams may overlap.
///
/// Dropping it does not wait for its work.
#[derive(Clone)]
pub struct Stream {
    /// `None` for the default stream.
    _open: Option<Arc<OpenQueue>>,
    pub(crate) context: Arc<Context>,
    pub(crate) queue: Arc<Queue>,
}

/// A point in a [`Stream`], to wait for or to time.
pub struct Event {
    context: Arc<Context>,
    event: Owned,
    queue: Arc<Queue>,
    position: Position,
    /// On the simulator.
    moment: Option<Moment>,
}

impl Stream {
    pub(crate) fn default_of(context: &Arc<Context>) -> Stream {
        Stream { _open: None, context: context.clone(), queue: context.queues.default_queue().clone() }
    }

    pub(crate) fn new(context: &Arc<Context>, open: OpenQueue) -> Stream {
        Stream { context: context.clone(), queue: open.queue.clone(), _open: Some(Arc::new(open)) }
    }

    /// Borrows another library's `hipStream_t`, so that work runs in order with that library's. Null is HIP's default
    /// stream, and the only one that the simulator takes. Dropping the result does not destroy it.
    ///
    /// # Safety
    /// `stream` is a stream of `device`'s GPU, which lives as long as the result and its clones. HIP is not capturing it.
    pub unsafe fn from_raw(device: &Device, stream: *mut c_void) -> Result<Stream, Error> {
        let context = device.context();
        Ok(Stream::new(context, context.queues.borrow(Handle(stream as u64))?))
    }

    /// Waits for the stream's work. Fails if a launch on the stream has failed, or one by this thread.
    pub fn synchronize(&self) -> Result<(), Error> {
        capture::refuse("wait for a stream", "wait after a replay")?;
        self.queue.wait()?;
        self.context.report(Wait::Stream(&self.queue))
    }

    /// An event that happens when the work queued so far is done.
    pub fn record(&self) -> Result<Event, Error> {
        capture::refuse("record an event", "record it before or after a replay")?;
        let position = self.queue.end();
        let event = self.queue.record()?;
        let moment = self.context.timeline.as_ref().map(Timeline::mark);
        Ok(Event { context: self.context.clone(), event, queue: self.queue.clone(), position, moment })
    }

    /// Holds later work on this stream back until `event`, without blocking the host.
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        self.context.require_own(&event.context.driver, "the event")?;
        capture::refuse("wait for an event", "wait for it before a replay")?;
        self.submit([], || self.queue.hold(&event.event, &event.queue, event.position))
    }

    /// Queues a copy between two buffers of the same length on this device. For another device's, there is
    /// [`copy_from_peer`](Self::copy_from_peer).
    pub fn copy<T: DeviceCopy>(&self, from: &BufferSlice<T>, to: &mut BufferSlice<T>) -> Result<(), Error> {
        require_same_length(from.len(), to.len())?;
        let uses = [from.used(Access::Read), to.used(Access::Write)];
        uses.iter().try_for_each(|end| self.context.require_own(&end.allocation.context.driver, "the buffer"))?;
        let [source, destination] = &uses;
        if source.size() == 0 {
            return Ok(());
        }
        let commands = [Command::Copy { from: source.address(), to: destination.address(), size: source.size() }];
        if capture::is_active() {
            return capture::add(&self.queue, &[Step::Commands { commands: commands.into(), uses: uses.into() }]);
        }
        let _between_replays = self.context.keep_replays_out();
        // SAFETY: the copy is from the one buffer to the other.
        unsafe { self.queue_commands(&commands, &uses) }
    }

    /// Queues a copy from pinned host memory to a buffer of the same length.
    pub fn copy_to_device<T: DeviceCopy>(&self, from: &PinnedBuffer<T>, to: &mut BufferSlice<T>) -> Result<(), Error> {
        require_same_length(from.len(), to.len())?;
        let destination = to.used(Access::Write);
        let upload = Transfer::Upload { from: from.bytes(), to: destination.address() };
        self.copy_pinned(upload, from, Access::Read, &destination)
    }

    /// Queues a copy from a buffer to pinned host memory of the same length.
    pub fn copy_to_host<T: DeviceCopy>(&self, from: &BufferSlice<T>, to: &mut PinnedBuffer<T>) -> Result<(), Error> {
        require_same_length(from.len(), to.len())?;
        let source = from.used(Access::Read);
        self.copy_pinned(Transfer::Download { from: source.address(), to: to.bytes() }, to, Access::Write, &source)
    }

    /// The `hipStream_t`, to queue another library's work on. It is null on the simulator.
    ///
    /// Wavesmith's calls change the thread's current HIP device, so with several GPUs set it before that library's.
    pub fn as_raw(&self) -> *mut c_void {
        self.queue.handle().0 as _
    }

    /// Queues `transfer`, which is between `buffer` and `pinned`, with that `access` to the latter.
    fn copy_pinned<T>(
        &self,
        transfer: Transfer,
        pinned: &PinnedBuffer<T>,
        access: Access,
        buffer: &Use,
    ) -> Result<(), Error> {
        self.context.require_own(&pinned.context.driver, "the buffer")?;
        self.context.require_own(&buffer.allocation.context.driver, "the buffer")?;
        // A replay could use the memory while the program has a slice of it.
        capture::refuse("copy to or from the host", "queue the copy before or after a replay")?;
        let size = buffer.size();
        if size == 0 {
            return Ok(());
        }
        let _between_replays = self.context.keep_replays_out();
        self.submit([(&pinned.usage, access), buffer.usage()], || {
            // SAFETY: each end now knows of this use, so it is neither accessed by the host nor freed before the copy.
            unsafe { self.context.driver.transfer(self.queue.handle(), transfer, size) }?;
            if let Some(timeline) = &self.context.timeline {
                timeline.note_host_copy(size);
            }
            self.context
                .failures
                .note_copy(&[Operand { addresses: pinned.addresses(), access }, buffer.operand.clone()]);
            Ok(())
        })
    }

    /// # Safety
    /// The commands touch only the memory of `uses`, in the ways that those say.
    pub(crate) unsafe fn queue_commands(&self, commands: &[Command], uses: &[Use]) -> Result<(), Error> {
        self.submit(uses.iter().map(Use::usage), || {
            for &command in commands {
                // SAFETY: the memory now knows of this use, so it is neither accessed by the host nor freed before it.
                unsafe { self.context.driver.run(self.queue.handle(), command) }?;
                if let (Some(timeline), Command::Copy { size, .. }) = (&self.context.timeline, command) {
                    timeline.note_copy(size);
                }
            }
            let operands: SmallVec<[Operand; 2]> = uses.iter().map(|used| used.operand.clone()).collect();
            self.context.failures.note_copy(&operands);
            Ok(())
        })
    }

    /// Runs `enqueue` once the queue has been ordered after earlier work that conflicts with `uses`.
    pub(crate) fn submit<'a, R>(
        &self,
        uses: impl IntoIterator<Item = (&'a Usage, Access)>,
        enqueue: impl FnOnce() -> Result<R, Error>,
    ) -> Result<R, Error> {
        if !self.context.driver.is_asynchronous() {
            let outcome = enqueue();
            self.queue.note_passed(self.queue.advance());
            return outcome;
        }
        let _submitting = self.context.submission.lock();
        self.submit_locked(uses, enqueue)
    }

    /// As [`submit`](Self::submit), on a GPU whose submission lock the caller holds.
    pub(crate) fn submit_locked<'a, R>(
        &self,
        uses: impl IntoIterator<Item = (&'a Usage, Access)>,
        enqueue: impl FnOnce() -> Result<R, Error>,
    ) -> Result<R, Error> {
        let claimed = uses.into_iter().try_for_each(|(usage, access)| usage.claim(&self.queue, access));
        let outcome = claimed.and_then(|()| enqueue());
        // Even after an error, since some of the work may have been queued.
        self.queue.advance();
        outcome
    }
}

impl Event {
    /// Waits for the event. Fails if a launch before it on its stream has failed, or one by this thread.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context.driver.wait(Idle::Event(self.event.handle))?;
        self.queue.note_passed(self.position);
        self.context.report(Wait::Event(&self.queue, self.position))
    }

    /// Waits for both events and gives the time from `start` to this one. On the simulator that is the estimated
    /// time of the launches and queued copies between them, on all streams, one after another.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration, Error> {
        self.context.require_own(&start.context.driver, "the event")?;
        start.synchronize()?;
        self.synchronize()?;
        match (&self.context.timeline, &start.moment, &self.moment) {
            (Some(timeline), Some(start), Some(end)) => Ok(timeline.elapsed(start, end)),
            _ => self.context.driver.elapsed(start.event.handle, self.event.handle),
        }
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
