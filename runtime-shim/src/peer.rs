//! Copies between two devices.

use std::sync::Arc;

use crate::allocation::Use;
use crate::buffer::require_same_length;
use crate::driver::hip::Hip;
use crate::ordering::Access;
use crate::{BufferSlice, DeviceCopy, Error, Stream, capture};

/// How much of a copy to or from a simulator passes through the host at a time.
const CHUNK_BYTES: usize = 1 << 20;

impl Stream {
    /// Queues a copy from a buffer of any device to one of the same length on this stream's device.
    ///
    /// It is ordered with other work on both buffers. If the source comes from a launch that fails, the destination gives
    /// that error too. Between a GPU and a simulator, the host waits for the copy.
    pub fn copy_from_peer<T: DeviceCopy>(&self, from: &BufferSlice<T>, to: &mut BufferSlice<T>) -> Result<(), Error> {
        let source = from.used(Access::Read);
        let peer = &source.allocation.context;
        if Arc::ptr_eq(peer, &self.context) {
            return self.copy(from, to);
        }
        let destination = to.used(Access::Write);
        require_same_length(from.len(), to.len())?;
        self.context.require_own(&destination.allocation.context.driver, "the destination")?;
        capture::refuse("copy between devices", "do that between replays")?;
        if source.size() == 0 {
            return Ok(());
        }
        match self.context.driver.hip().zip(peer.driver.hip()) {
            Some((ours, theirs)) => self.copy_between_gpus(ours, theirs, &source, &destination),
            None => self.copy_through_host(&source, &destination),
        }
    }

    fn copy_between_gpus(&self, ours: &Hip, theirs: &Hip, from: &Use, to: &Use) -> Result<(), Error> {
        let peer = &from.allocation.context;
        // Always in the same order, since another thread may be copying the other way.
        let mut contexts = [&self.context, peer];
        contexts.sort_by_key(|context| Arc::as_ptr(context));
        let _submitting = contexts.map(|context| context.submission.lock());
        self.submit_locked([from.usage(), to.usage()], || {
            // SAFETY: each end now knows of this use, so it is neither accessed by the host nor freed before the copy.
            unsafe { ours.copy_from_peer(self.queue.handle(), theirs, from.address(), to.address(), from.size()) }?;
            self.follow_failures(from, to);
            Ok(())
        })
    }

    fn copy_through_host(&self, from: &Use, to: &Use) -> Result<(), Error> {
        let mut uses = [from, to];
        uses.sort_by_key(|end| Arc::as_ptr(&end.allocation));
        let _turns = uses.map(|end| end.allocation.take_turn(end.operand.access));
        uses.iter().try_for_each(|end| end.allocation.wait(end.operand.access))?;
        let mut chunk = vec![0; from.size().min(CHUNK_BYTES)];
        for done in (0..from.size()).step_by(CHUNK_BYTES) {
            let chunk = &mut chunk[..(from.size() - done).min(CHUNK_BYTES)];
            from.allocation.context.driver.read(from.address() + done as u64, chunk)?;
            self.context.driver.write(to.address() + done as u64, chunk)?;
        }
        if let Some(timeline) = &self.context.timeline {
            timeline.note_host_copy(from.size());
        }
        self.submit([], || {
            self.follow_failures(from, to);
            Ok(())
        })
    }

    fn follow_failures(&self, from: &Use, to: &Use) {
        let ancestry = from.allocation.context.failures.ancestry(&from.operand.addresses);
        self.context.failures.note_peer_copy(ancestry, &self.queue, to.operand.addresses.clone());
    }
}
