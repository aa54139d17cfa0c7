//! Host memory that a device can copy to and from while the host does something else.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use crate::allocation::size_of_elements;
use crate::context::Context;
use crate::driver::{Owned, Resource};
use crate::failure::Wait;
use crate::layout::Field;
use crate::ordering::{Access, Usage};
use crate::{DeviceCopy, Error, ErrorKind};

/// Page-locked host memory, for [`Stream::copy_to_device`](crate::Stream::copy_to_device) and
/// [`Stream::copy_to_host`](crate::Stream::copy_to_host).
pub struct PinnedBuffer<T> {
    pub(crate) context: Arc<Context>,
    pub(crate) usage: Usage,
    memory: Owned,
    len: usize,
    elements: PhantomData<T>,
}

impl<T> Drop for PinnedBuffer<T> {
    fn drop(&mut self) {
        self.context.failures.note_freed(&self.addresses());
    }
}

impl<T: DeviceCopy> PinnedBuffer<T> {
    pub(crate) fn new(context: &Arc<Context>, len: usize) -> Result<PinnedBuffer<T>, Error> {
        let size = size_of_elements::<T>(len)?.max(1);
        if !Field::of::<T>(0).is_plain() {
            let message = format!(
                "`{}` has padding or invalid values, which a queued copy cannot clean; use `copy_from` and `copy_to`",
                type_name::<T>()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let memory =
            Owned::new(&context.driver, Resource::PinnedMemory { size }, context.driver.allocate_pinned(size)?);
        Ok(PinnedBuffer { context: context.clone(), usage: Usage::default(), memory, len, elements: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for copies into this memory. Fails as [`to_vec`](crate::BufferSlice::to_vec) does after a launch that
    /// failed.
    pub fn as_slice(&self) -> Result<&[T], Error> {
        self.usage.wait(&self.context.queues, Access::Read)?;
        self.context.report(Wait::Memory(self.addresses()))?;
        // SAFETY: any bytes are a `T`, and no copy into them can be queued while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(self.bytes().cast(), self.len) })
    }

    /// Waits for copies into and out of this memory. Fails as [`as_slice`](Self::as_slice) does.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T], Error> {
        self.usage.wait(&self.context.queues, Access::Write)?;
        self.context.report(Wait::Memory(self.addresses()))?;
        // SAFETY: any bytes are a `T`, and no copy can be queued while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.bytes().cast(), self.len) })
    }
}

impl<T> PinnedBuffer<T> {
    /// The host's addresses with the top bit set, which keeps them apart from those of the simulator's memory.
    pub(crate) fn addresses(&self) -> Range<u64> {
        let first = self.memory.handle.0 | 1 << 63;
        first..first + (self.len * size_of::<T>()) as u64
    }

    pub(crate) fn bytes(&self) -> *mut u8 {
        self.memory.handle.0 as *mut u8
    }
}

impl<T> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] pinned for {}", type_name::<T>(), self.len, self.context.name)
    }
}
