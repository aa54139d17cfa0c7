//! The memory behind buffers, and the table through which a `&BufferSlice` finds it.

use std::any::type_name;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use slab::Slab;

use crate::context::Context;
use crate::device_copy::require_layout;
use crate::driver::{Idle, Owned, Resource};
use crate::failure::Operand;
use crate::ordering::{Access, Usage};
use crate::{DeviceCopy, Error, ErrorKind};

/// The low bits of a key, which makes a buffer smaller than 1 TiB.
const OFFSET_BITS: u32 = 40;

static ALLOCATIONS: RwLock<Slab<Arc<Allocation>>> = RwLock::new(Slab::new());

pub(crate) struct Allocation {
    pub context: Arc<Context>,
    pub usage: Usage,
    address: u64,
    size: usize,
    /// `None` if another library owns the memory.
    memory: Option<Owned>,
}

impl Allocation {
    pub fn new(context: &Arc<Context>, size: usize, zeroed: bool) -> Result<Allocation, Error> {
        // An empty buffer needs an address too: a slice's pointer is never null.
        let handle = context.driver.allocate(size.max(1), zeroed)?;
        let memory = Some(Owned::new(&context.driver, Resource::Memory, handle));
        Ok(Allocation { context: context.clone(), usage: Usage::default(), address: handle.0, size, memory })
    }

    pub fn borrowed(context: &Arc<Context>, address: u64, size: usize) -> Allocation {
        let usage = Usage::default();
        usage.expose();
        context.failures.expose(&Operand { addresses: address..address + size as u64, access: Access::Write });
        Allocation { context: context.clone(), usage, address, size, memory: None }
    }

    /// Waits until the host may access the memory.
    pub fn wait(&self, access: Access) -> Result<(), Error> {
        self.usage.wait(&*self.context.driver, access)
    }

    fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size as u64
    }

    /// Whether a buffer that is alive has some of the same memory.
    fn has_alias(&self) -> bool {
        let ours = self.addresses();
        ALLOCATIONS.read().iter().any(|(_, other)| {
            let theirs = other.addresses();
            Arc::ptr_eq(&other.context, &self.context) && theirs.start < ours.end && ours.start < theirs.end
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let is_borrowed = self.memory.is_none();
        if !is_borrowed || !self.has_alias() {
            // Before the addresses can be given to another buffer.
            self.context.failures.note_freed(&self.addresses());
        }
        if is_borrowed {
            // The owner may free it next. A failure here fails the device's next call too.
            let _ = self.context.driver.wait(Idle::Device);
        }
    }
}

/// The bytes of `len` elements, if a buffer can hold them.
pub(crate) fn size_of_elements<T: DeviceCopy>(len: usize) -> Result<usize, Error> {
    require_layout::<T>()?;
    if align_of::<T>() > 256 {
        let message = format!("`{}` is aligned to more than the 256 bytes that a buffer is", type_name::<T>());
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    len.checked_mul(size_of::<T>()).filter(|size| size >> OFFSET_BITS == 0).ok_or_else(|| {
        let message = format!("{len} elements of `{}` are too many: a buffer is smaller than 1 TiB", type_name::<T>());
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

/// An allocation's place in the table, counted from 1, above a byte offset into it.
#[derive(Clone, Copy)]
pub(crate) struct Key(usize);

impl Key {
    pub fn bits(self) -> usize {
        self.0
    }

    pub fn from_bits(bits: usize) -> Key {
        Key(bits)
    }

    pub fn advanced(self, bytes: usize) -> Key {
        Key(self.0 + bytes)
    }

    fn index(self) -> usize {
        (self.0 >> OFFSET_BITS) - 1
    }
}

pub(crate) fn register(allocation: Allocation) -> Result<Key, Error> {
    let mut allocations = ALLOCATIONS.write();
    let too_many = || Error::new(ErrorKind::OutOfMemory, format!("{} buffers are alive already", allocations.len()));
    let key = (allocations.vacant_key() + 1).checked_mul(1 << OFFSET_BITS).ok_or_else(too_many)?;
    allocations.insert(Arc::new(allocation));
    Ok(Key(key))
}

pub(crate) fn unregister(key: Key) {
    let allocation = ALLOCATIONS.write().remove(key.index());
    // Freeing waits for the device, so the table must be unlocked by now.
    drop(allocation);
}

/// The allocation that `key` is in, and the device address that it stands for.
pub(crate) fn locate(key: Key) -> (Arc<Allocation>, u64) {
    let allocation = ALLOCATIONS.read()[key.index()].clone();
    let address = allocation.address + (key.0 % (1 << OFFSET_BITS)) as u64;
    (allocation, address)
}
