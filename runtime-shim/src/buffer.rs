//! Typed device memory and its sub-ranges.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, Range, RangeBounds};
use std::sync::Arc;

use crate::allocation::{self, Allocation, Key, Use};
use crate::context::Context;
use crate::device_copy::{from_bytes, to_bytes, vec_from_bytes};
use crate::failure::{Operand, Wait};
use crate::ordering::Access;
use crate::pool::Writer;
use crate::{Device, DeviceCopy, Error, ErrorKind, Stream, capture};

/// Stands for a `T` that is elsewhere: of no size, invariant, and always `Send` and `Sync`.
type Element<T> = PhantomData<fn(T) -> T>;

/// An array in device memory, which is dropped without a wait. It derefs to [`BufferSlice`] as `Vec` does to a slice.
///
/// A buffer orders its own use: a launch or copy waits for earlier ones, on any stream, that it conflicts with.
pub struct Buffer<T> {
    key: Key,
    len: usize,
    elements: Element<T>,
}

/// A range of a [`Buffer`], always behind a reference.
// The reference's address is a `Key` and its length the number of elements. Being a true reference, it reborrows and
// coerces as users expect.
#[repr(transparent)]
pub struct BufferSlice<T> {
    elements: [Element<T>],
}

impl<T: DeviceCopy> Buffer<T> {
    pub(crate) fn new(allocation: Allocation, len: usize) -> Result<Buffer<T>, Error> {
        Ok(Buffer { key: allocation::register(allocation)?, len, elements: PhantomData })
    }

    /// A new buffer with a copy of `values`.
    pub(crate) fn holding(context: &Arc<Context>, values: &[T]) -> Result<Buffer<T>, Error> {
        let size = allocation::size_of_elements::<T>(values.len())?;
        let buffer = Buffer::new(Allocation::new(context, size, Writer::Host)?, values.len())?;
        context.driver.write(buffer.locate().1, &to_bytes(values)?)?;
        Ok(buffer)
    }

    /// A buffer over memory that another library owns. Dropping it neither waits nor frees anything.
    ///
    /// # Safety
    /// `pointer` is the aligned address of `len` elements on `device`. They stay allocated while the buffer lives, and
    /// until its work is done. Other code uses them only before or after that work, as on the same stream.
    pub unsafe fn from_raw(device: &Device, pointer: *mut T, len: usize) -> Result<Buffer<T>, Error> {
        let size = allocation::size_of_elements::<T>(len)?;
        Buffer::new(Allocation::borrowed(device.context(), pointer as u64, size), len)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        allocation::unregister(self.key);
    }
}

impl<T> Deref for Buffer<T> {
    type Target = BufferSlice<T>;

    fn deref(&self) -> &BufferSlice<T> {
        // SAFETY: the key stays registered while `self` is borrowed.
        unsafe { &*BufferSlice::at(self.key, self.len) }
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        // SAFETY: the key stays registered while `self` is borrowed.
        unsafe { &mut *BufferSlice::at(self.key, self.len) }
    }
}

impl<T> BufferSlice<T> {
    /// A pointer that is always valid, since it is not null and the elements have no size.
    fn at(key: Key, len: usize) -> *mut BufferSlice<T> {
        let first = std::ptr::without_provenance_mut::<Element<T>>(key.bits());
        std::ptr::slice_from_raw_parts_mut(first, len) as *mut BufferSlice<T>
    }

    fn key(&self) -> Key {
        Key::from_bits(self.elements.as_ptr().addr())
    }

    /// The allocation, and the device address of the first element.
    pub(crate) fn locate(&self) -> (Arc<Allocation>, u64) {
        allocation::locate(self.key())
    }

    pub(crate) fn used(&self, access: Access) -> Use {
        let (allocation, address) = self.locate();
        Use { allocation, operand: Operand { addresses: self.addresses_from(address), access } }
    }

    /// The addresses of the elements, given that of the first.
    pub(crate) fn addresses_from(&self, first: u64) -> Range<u64> {
        first..first + (self.len() * size_of::<T>()) as u64
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The elements in `range`, or an error if it reaches past the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<&BufferSlice<T>, Error> {
        // SAFETY: it is part of what `self` borrows.
        Ok(unsafe { &*self.part(range)? })
    }

    /// The elements in `range`, to write to, or an error if it reaches past the end.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<&mut BufferSlice<T>, Error> {
        // SAFETY: it is part of what `self` borrows.
        Ok(unsafe { &mut *self.part(range)? })
    }

    /// The elements before `at` and those from it on, or an error if it is past the end.
    pub fn split_at_mut(&mut self, at: usize) -> Result<(&mut BufferSlice<T>, &mut BufferSlice<T>), Error> {
        // SAFETY: they are disjoint parts of what `self` borrows.
        Ok(unsafe { (&mut *self.part(..at)?, &mut *self.part(at..)?) })
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<*mut BufferSlice<T>, Error> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len() as u128,
        };
        if start > end || end > self.len() as u128 {
            let message = format!("the range {start}..{end} is not within a buffer of length {}", self.len());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(BufferSlice::at(self.key().advanced(start as usize * size_of::<T>()), (end - start) as usize))
    }

    /// The device address of the first element, for a kernel or another library. The host cannot dereference it.
    ///
    /// It waits for the buffer's last `zeros` or `fill`. Uses through the pointer are not ordered across streams, but from
    /// now on `fill` and copies to and from the host wait for the whole device, as does the reuse of the memory.
    pub fn as_ptr(&self) -> *const T {
        self.expose(Access::Read) as *const T
    }

    /// As [`as_ptr`](Self::as_ptr), to write through.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.expose(Access::Write) as *mut T
    }

    fn expose(&self, access: Access) -> u64 {
        let (allocation, address) = self.locate();
        allocation.usage.expose();
        allocation.context.failures.expose(&Operand { addresses: self.addresses_from(address), access });
        address
    }

    /// Says that the elements will be written before they are read again, so that they pass no earlier launch's
    /// failure on. It is for scratch space that the host never reads.
    #[doc(hidden)]
    pub fn discard(&mut self) {
        let (allocation, address) = self.locate();
        allocation.context.failures.discard(&self.addresses_from(address));
    }
}

impl<T: DeviceCopy> BufferSlice<T> {
    /// Waits for work on the buffer and downloads it. Fails if an element is no valid `T`, if the contents come from
    /// a launch that failed, or if a launch by this thread has failed since its last wait.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        vec_from_bytes(self.len(), |bytes| self.download(bytes))
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length.
    pub fn copy_to(&self, out: &mut [T]) -> Result<(), Error> {
        require_same_length(self.len(), out.len())?;
        from_bytes(out, |bytes| self.download(bytes))
    }

    /// Waits for work on the buffer and overwrites it with a slice of the same length.
    pub fn copy_from(&mut self, values: &[T]) -> Result<(), Error> {
        require_same_length(values.len(), self.len())?;
        capture::refuse("copy from the host", "change the buffer between replays")?;
        let (allocation, address) = self.locate();
        let _turn = allocation.take_turn(Access::Write);
        allocation.wait(Access::Write)?;
        allocation.context.driver.write(address, &to_bytes(values)?)
    }

    /// Sets every element to `value`. That is queued on the device's default stream, after other work on the buffer;
    /// [`Stream::fill`] takes another. If a raw pointer is out, the host waits before and after.
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        let (allocation, _) = self.locate();
        let stream = Stream::default_of(&allocation.context);
        if !allocation.usage.is_exposed() || capture::is_active() {
            return stream.fill(self, value);
        }
        allocation.wait(Access::Write)?;
        stream.fill(self, value)?;
        stream.queue.wait()
    }

    fn download(&self, bytes: &mut [u8]) -> Result<(), Error> {
        capture::refuse("read a buffer", "read it after a replay")?;
        let (allocation, address) = self.locate();
        let context = &allocation.context;
        // Before the turn, since no lock of ours is held while standard output's is waited for.
        context.deliver_prints()?;
        let _turn = allocation.take_turn(Access::Read);
        allocation.wait(Access::Read)?;
        context.report_failures(Wait::Memory(self.addresses_from(address)))?;
        context.driver.read(address, bytes)
    }
}

pub(crate) fn require_same_length(source: usize, destination: usize) -> Result<(), Error> {
    if source == destination {
        return Ok(());
    }
    let message = format!("cannot copy {source} elements to {destination}: the lengths must be equal");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

impl<T> fmt::Debug for BufferSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] at {:#x}", std::any::type_name::<T>(), self.len(), self.locate().1)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        BufferSlice::fmt(self, f)
    }
}
