//! The arguments of one launch, and their places in the argument segment.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use wavesmith_hsaco::KernelMetadata;
use wavesmith_sim::Extent;

use crate::allocation::{Allocation, Use};
use crate::context::Context;
use crate::device_copy::to_bytes;
use crate::failure::{Operand, Operands};
use crate::ordering::{Access, Usage};
use crate::program::explicit_arguments;
use crate::{BufferSlice, DeviceCopy, Error, ErrorKind};

pub(crate) type Bytes = SmallVec<[u8; 256]>;

/// The arguments for a [`Function`](crate::Function), in order. The launch checks their number and sizes against the
/// code object.
#[derive(Default)]
pub struct Arguments<'a> {
    /// Back to back, without alignment.
    bytes: Bytes,
    sizes: SmallVec<[usize; 16]>,
    buffers: SmallVec<[Arc<Allocation>; 6]>,
    /// For each buffer, the part that was passed.
    operands: Operands,
    /// The part of its buffer that each pointer stands for.
    pub(crate) extents: SmallVec<[Extent; 6]>,
    /// The first argument that was unfit, which the launch reports.
    error: Option<Error>,
    pub(crate) dynamic_shared: u32,
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Arguments<'a> {
    /// No arguments.
    pub fn new() -> Arguments<'a> {
        Arguments::default()
    }

    /// Adds one argument by value. A value of no size adds nothing.
    pub fn value<T: DeviceCopy>(&mut self, value: T) -> &mut Self {
        match to_bytes(&[value]) {
            Ok(bytes) => self.bytes(&bytes),
            Err(error) => self.refuse(error),
        }
    }

    /// Adds one argument by value, given as its bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        if !bytes.is_empty() {
            self.bytes.extend_from_slice(bytes);
            self.sizes.push(bytes.len());
        }
        self
    }

    /// Adds a pointer to memory that the kernel only reads.
    pub fn pointer<T>(&mut self, buffer: &'a BufferSlice<T>) -> &mut Self {
        self.buffer(buffer, buffer.len(), Access::Read)
    }

    /// Adds a pointer to memory that the kernel may write.
    pub fn pointer_mut<T>(&mut self, buffer: &'a mut BufferSlice<T>) -> &mut Self {
        self.buffer(buffer, buffer.len(), Access::Write)
    }

    /// Adds the two arguments of a `&[T]`: a pointer and a `u64` length.
    pub fn slice<T>(&mut self, buffer: &'a BufferSlice<T>) -> &mut Self {
        self.pointer(buffer).value(buffer.len())
    }

    /// Adds the two arguments of a `&mut [T]`: a pointer and a `u64` length.
    pub fn slice_mut<T>(&mut self, buffer: &'a mut BufferSlice<T>) -> &mut Self {
        let len = buffer.len();
        self.pointer_mut(buffer).value(len)
    }

    /// Gives each group this much shared memory beyond what the kernel declares, as HIP's `extern __shared__` needs.
    pub fn dynamic_shared_bytes(&mut self, bytes: u32) -> &mut Self {
        self.dynamic_shared = bytes;
        self
    }

    /// Makes the launch fail with `error`, unless an earlier argument does.
    pub(crate) fn refuse(&mut self, error: Error) -> &mut Self {
        self.error.get_or_insert(error);
        self
    }

    /// Adds a pointer to the first `len` elements of `buffer`.
    pub(crate) fn buffer<T>(&mut self, buffer: &BufferSlice<T>, len: usize, access: Access) -> &mut Self {
        let addresses = self.note_use(buffer, len, access);
        let address = addresses.start;
        let is_exposed = self.buffers.last().is_some_and(|allocation| allocation.usage.is_exposed());
        self.extents.push(Extent::new(self.sizes.len(), addresses, is_exposed));
        self.value(address)
    }

    /// Has the launch order itself with other uses of `buffer`, and gives the addresses of the first `len` elements.
    pub(crate) fn note_use<T>(&mut self, buffer: &BufferSlice<T>, len: usize, access: Access) -> Range<u64> {
        let (allocation, address) = buffer.locate();
        let addresses = address..address + (len * size_of::<T>()) as u64;
        self.buffers.push(allocation);
        self.operands.push(Operand { addresses: addresses.clone(), access });
        addresses
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = (&Usage, Access)> {
        self.buffers.iter().zip(&self.operands).map(|(allocation, operand)| (&allocation.usage, operand.access))
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = Use> {
        let used = |(allocation, operand): (&Arc<Allocation>, &Operand)| Use {
            allocation: allocation.clone(),
            operand: operand.clone(),
        };
        self.buffers.iter().zip(&self.operands).map(used)
    }

    /// A copy that borrows nothing, for a graph, which takes turns with the buffers' owners instead.
    pub(crate) fn detached(&self) -> Arguments<'static> {
        Arguments {
            bytes: self.bytes.clone(),
            sizes: self.sizes.clone(),
            buffers: self.buffers.clone(),
            operands: self.operands.clone(),
            extents: self.extents.clone(),
            error: self.error.clone(),
            dynamic_shared: self.dynamic_shared,
            borrows: PhantomData,
        }
    }

    pub(crate) fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The argument segment of `kernel`, on the device of `context`.
    pub(crate) fn segment(&self, kernel: &KernelMetadata, context: &Context) -> Result<Bytes, Error> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        self.buffers.iter().try_for_each(|allocation| context.require_own(&allocation.context.driver, "a buffer"))?;
        let refuse = |why: String| Err(Error::new(ErrorKind::InvalidArgument, why));
        let expected = explicit_arguments(kernel).count();
        if expected != self.sizes.len() {
            return refuse(format!("it takes {expected} arguments, not {}", self.sizes.len()));
        }
        let (mut segment, mut rest) = (Bytes::from_elem(0, kernel.kernarg_segment_size as usize), &self.bytes[..]);
        for (index, (argument, &size)) in explicit_arguments(kernel).zip(&self.sizes).enumerate() {
            if size != argument.size as usize {
                return refuse(format!("argument {} takes {} bytes, not {size}", index + 1, argument.size));
            }
            segment[argument.offset as usize..][..size].copy_from_slice(&rest[..size]);
            rest = &rest[size..];
        }
        Ok(segment)
    }
}

impl std::fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Arguments").field("sizes", &self.sizes).finish_non_exhaustive()
    }
}
