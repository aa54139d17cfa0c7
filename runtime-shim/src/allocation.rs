//! The memory behind buffers, and the table through which a `&BufferSlice` finds it.

use std::any::type_name;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use slab::Slab;

use crate::context::Context;
use crate::device_copy::require_layout;
use crate::driver::Owned;
use crate::failure::Operand;
use crate::ordering::{Access, Usage, overlap};
use crate::pool::{Block, Writer};
use crate::{DeviceCopy, Error, ErrorKind};

/// The low bits of a key, which makes a buffer smaller than 1 TiB.
const OFFSET_BITS: u32 = 40;

static ALLOCATIONS: RwLock<Slab<Arc<Allocation>>> = RwLock::new(Slab::new());

/// It outlives its buffer if a graph uses it.
pub(crate) struct Allocation {
    pub context: Arc<Context>,
    pub usage: Usage,
    /// For an image's texels, their descriptors.
    pub texture: OnceLock<Owned>,
    address: u64,
    size: usize,
    /// `None` if another library owns the memory.
    block: Option<Block>,
    turns: RwLock<()>,
    is_given_back: AtomicBool,
}

/// The right to read or write an allocation, among those who do not hold the device's submission lock throughout: the
/// host's copies, and graphs. Whoever takes several does so in the order of the allocations' host addresses.
pub(crate) enum Turn<'a> {
    Shared { _guard: RwLockReadGuard<'a, ()> },
    Exclusive { _guard: RwLockWriteGuard<'a, ()> },
}

/// A part of an allocation, and what some work does with it.
#[derive(Clone)]
pub(crate) struct Use {
    pub allocation: Arc<Allocation>,
    pub operand: Operand,
}

impl Use {
    pub fn address(&self) -> u64 {
        self.operand.addresses.start
    }

    pub fn size(&self) -> usize {
        (self.operand.addresses.end - self.operand.addresses.start) as usize
    }

    pub fn usage(&self) -> (&Usage, Access) {
        (&self.allocation.usage, self.operand.access)
    }
}

impl Allocation {
    /// Memory with any contents, all of which `writer` must write before anything else uses it.
    pub fn new(context: &Arc<Context>, size: usize, writer: Writer<'_>) -> Result<Allocation, Error> {
        // An empty buffer needs an address too: a slice's pointer is never null.
        let (block, usage) = context.pool.take(size.max(1), writer)?;
        Ok(Allocation::at(context, block.address(), size, usage, Some(block)))
    }

    pub fn borrowed(context: &Arc<Context>, address: u64, size: usize) -> Allocation {
        let allocation = Allocation::at(context, address, size, Usage::default(), None);
        allocation.usage.expose();
        context.leftovers.pass_on(&allocation.addresses(), &allocation.usage);
        context.failures.expose(&Operand { addresses: allocation.addresses(), access: Access::Write });
        allocation
    }

    fn at(context: &Arc<Context>, address: u64, size: usize, usage: Usage, block: Option<Block>) -> Allocation {
        Allocation {
            context: context.clone(),
            usage,
            texture: OnceLock::new(),
            address,
            size,
            block,
            turns: RwLock::default(),
            is_given_back: AtomicBool::new(false),
        }
    }

    pub fn take_turn(&self, access: Access) -> Turn<'_> {
        match access {
            Access::Read => Turn::Shared { _guard: self.turns.read() },
            Access::Write => Turn::Exclusive { _guard: self.turns.write() },
        }
    }

    /// Waits until the host may access the memory.
    pub fn wait(&self, access: Access) -> Result<(), Error> {
        self.usage.wait(&self.context.queues, access)
    }

    /// Whether it was borrowed for a buffer that has been dropped. That does not change during a turn.
    pub fn is_given_back(&self) -> bool {
        self.is_given_back.load(Ordering::Relaxed)
    }

    fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size as u64
    }

    /// Ends the use of borrowed memory without a wait. Other buffers over it are ordered after its work.
    fn give_back(&self) {
        let turn = self.take_turn(Access::Write);
        self.is_given_back.store(true, Ordering::Relaxed);
        drop(turn);
        let aliases = overlapping(&self.context, &self.addresses());
        aliases.iter().for_each(|alias| alias.usage.adopt(&self.usage));
        self.context.leftovers.add(self.addresses(), &self.usage);
        if aliases.is_empty() {
            self.context.failures.note_freed(&self.addresses());
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(block) = self.block.take() else { return };
        self.texture.take();
        // Before the addresses can be given to another buffer.
        self.context.failures.note_freed(&self.addresses());
        self.context.pool.give_back(block, std::mem::take(&mut self.usage));
    }
}

/// The allocations of the buffers that are alive and have some of `addresses`.
fn overlapping(context: &Arc<Context>, addresses: &Range<u64>) -> Vec<Arc<Allocation>> {
    let overlaps = |it: &&Arc<Allocation>| Arc::ptr_eq(&it.context, context) && overlap(&it.addresses(), addresses);
    ALLOCATIONS.read().iter().map(|(_, allocation)| allocation).filter(overlaps).cloned().collect()
}

/// The buffers that own the memory of `operand`, as opposed to borrowing it.
pub(crate) fn owners(context: &Arc<Context>, operand: &Operand) -> Vec<Use> {
    let owned = overlapping(context, &operand.addresses).into_iter().filter(|allocation| allocation.block.is_some());
    owned.map(|allocation| Use { allocation, operand: operand.clone() }).collect()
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
    // Freeing may wait for the device, so the table must be unlocked by now.
    if allocation.block.is_none() {
        allocation.give_back();
    }
}

/// The allocation that `key` is in, and the device address that it stands for.
pub(crate) fn locate(key: Key) -> (Arc<Allocation>, u64) {
    let allocation = ALLOCATIONS.read()[key.index()].clone();
    let address = allocation.address + (key.0 % (1 << OFFSET_BITS)) as u64;
    (allocation, address)
}
