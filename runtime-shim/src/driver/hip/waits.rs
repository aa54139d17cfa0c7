//! Waiting for a stream or a GPU.
//!
//! From HIP 5.3 on, each wait is one call. Before that, a wait that ends forgets the stream's last command even if
//! another thread has just queued a new one. `hipStreamSynchronize`, `hipDeviceSynchronize` and the wait inside `hipFree`
//! then take the stream for idle. No lock of ours can prevent it, since any library's `hipFree` waits for every stream.
//! Events are not affected, so on those releases a wait is for a new event in each stream.

use std::ffi::c_int;

use parking_lot::Mutex;

use super::{Hip, PER_THREAD_STREAM};
use crate::Error;
use crate::driver::{Driver, Handle, Resource};

/// On a release that forgets commands: each stream that some device of this process uses, with its GPU.
static STREAMS: Mutex<Vec<(c_int, Handle)>> = Mutex::new(Vec::new());

impl Hip {
    fn forgets_commands(&self) -> bool {
        self.version.is_before(5, 3)
    }

    /// Has waits for the GPU include `queue`.
    pub(super) fn watch(&self, queue: Handle) {
        if self.forgets_commands() {
            STREAMS.lock().push((self.device, queue));
        }
    }

    /// Waits for `queue` if a wait for the GPU might miss its work from now on.
    pub(super) fn stop_watching(&self, queue: Handle) {
        if !self.forgets_commands() {
            return;
        }
        // A broken device fails its next call as well.
        let _ = self.wait_for_queue(queue);
        let mut streams = STREAMS.lock();
        if let Some(index) = streams.iter().position(|&stream| stream == (self.device, queue)) {
            streams.swap_remove(index);
        }
    }

    pub(super) fn wait_for_event(&self, event: Handle) -> Result<(), Error> {
        // SAFETY: the event is alive.
        unsafe { call_anywhere!(self, hipEventSynchronize(event.pointer())) }
    }

    pub(super) fn wait_for_queue(&self, queue: Handle) -> Result<(), Error> {
        if self.forgets_commands() {
            return self.wait_and_release(self.record(queue)?);
        }
        // SAFETY: the stream is alive.
        unsafe {
            if queue.0 <= PER_THREAD_STREAM {
                call!(self, hipStreamSynchronize(queue.pointer()))
            } else {
                call_anywhere!(self, hipStreamSynchronize(queue.pointer()))
            }
        }
    }

    pub(super) fn wait_for_device(&self) -> Result<(), Error> {
        if self.forgets_commands() {
            let mut outcome = Ok(());
            for event in self.record_in_each_stream() {
                outcome = outcome.and(event.and_then(|event| self.wait_and_release(event)));
            }
            outcome?;
        }
        // SAFETY: it takes nothing.
        unsafe { call!(self, hipDeviceSynchronize()) }
    }

    fn record_in_each_stream(&self) -> Vec<Result<Handle, Error>> {
        // Locked throughout, so that none of the streams is destroyed.
        let streams = STREAMS.lock();
        let queues = streams.iter().filter(|(device, _)| *device == self.device).map(|&(_, queue)| queue);
        queues.chain([Handle::HOST_QUEUE]).map(|queue| self.record(queue)).collect()
    }

    fn wait_and_release(&self, event: Handle) -> Result<(), Error> {
        let outcome = self.wait_for_event(event);
        self.release(Resource::Event, event);
        outcome
    }
}
