//! Device memory as the simulator sees it.
//!
//! Every access goes through aligned 64-bit atomics, whatever its own size, so that a kernel that races with itself or
//! with the host gets unspecified values and never causes undefined behaviour.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The buffers that a kernel may touch.
pub trait Memory: Sync {
    /// The buffer that holds the byte at `address`.
    fn region(&self, address: u64) -> Option<Region>;

    /// The buffer that an access at `address`, which is in none, most likely meant. It only improves a report.
    fn neighbour(&self, _address: u64) -> Option<Neighbour> {
        None
    }
}

/// A buffer near a stray address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbour {
    /// Its device addresses.
    pub addresses: Range<u64>,
    /// Whether it has been freed.
    pub freed: bool,
}

/// The host memory behind a [`Region`], in little-endian order.
pub type Cells = Arc<dyn AsRef<[AtomicU64]> + Send + Sync>;

/// One buffer: a range of device addresses and the host memory behind it.
#[derive(Clone)]
pub struct Region {
    address: u64,
    len: u64,
    cells: Cells,
}

impl Region {
    /// The `len` bytes from `address` on.
    ///
    /// # Panics
    /// If `address` is not a multiple of 8, or `cells` holds fewer than `len` bytes.
    pub fn new(address: u64, len: u64, cells: Cells) -> Region {
        assert!(address.is_multiple_of(8) && len.div_ceil(8) <= (*cells).as_ref().len() as u64);
        Region { address, len, cells }
    }

    /// A region of its own that starts as a copy of `bytes`.
    pub(crate) fn holding(address: u64, bytes: &[u8]) -> Region {
        let cells: Vec<AtomicU64> = (0..bytes.len().div_ceil(8)).map(|_| AtomicU64::new(0)).collect();
        write(&cells, 0, bytes);
        Region::new(address, bytes.len() as u64, Arc::new(cells))
    }

    /// Its device addresses.
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.len
    }

    /// Where `size` bytes at `address` start in this region, if all of them are inside.
    #[inline]
    pub(crate) fn offset_of(&self, address: u64, size: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.address);
        (offset <= self.len && size <= self.len - offset).then_some(offset as usize)
    }

    pub(crate) fn cells(&self) -> &[AtomicU64] {
        (*self.cells).as_ref()
    }
}

/// The `size` bytes, at most 8, at byte `offset`.
#[inline]
pub(crate) fn load(cells: &[AtomicU64], offset: usize, size: usize) -> u64 {
    let (index, skip) = (offset / 8, offset % 8);
    let mut value = cells[index].load(Ordering::Acquire) >> (8 * skip);
    if skip + size > 8 {
        value |= cells[index + 1].load(Ordering::Acquire) << (64 - 8 * skip);
    }
    value & low_bytes(size)
}

/// Stores the low `size` bytes, at most 8, of `value` at byte `offset`.
#[inline]
pub(crate) fn store(cells: &[AtomicU64], offset: usize, size: usize, value: u64) {
    let (index, skip) = (offset / 8, offset % 8);
    if size == 8 && skip == 0 {
        cells[index].store(value, Ordering::Release);
    } else if skip + size > 8 {
        update(cells, offset, 8 - skip, &|_| value);
        update(cells, offset + 8 - skip, skip + size - 8, &|_| value >> (64 - 8 * skip));
    } else {
        update(cells, offset, size, &|_| value);
    }
}

/// Atomically replaces `size` bytes within one cell, and returns what they held.
#[inline]
pub(crate) fn update(cells: &[AtomicU64], offset: usize, size: usize, change: &dyn Fn(u64) -> u64) -> u64 {
    let (shift, mask) = (8 * (offset % 8), low_bytes(size));
    let replace = |cell: u64| Some(cell & !(mask << shift) | (change(cell >> shift & mask) & mask) << shift);
    let (Ok(old) | Err(old)) = cells[offset / 8].fetch_update(Ordering::SeqCst, Ordering::SeqCst, replace);
    old >> shift & mask
}

pub(crate) fn read(cells: &[AtomicU64], offset: usize, bytes: &mut [u8]) {
    for (index, chunk) in bytes.chunks_mut(8).enumerate() {
        chunk.copy_from_slice(&load(cells, offset + 8 * index, chunk.len()).to_le_bytes()[..chunk.len()]);
    }
}

pub(crate) fn write(cells: &[AtomicU64], offset: usize, bytes: &[u8]) {
    let (head, rest) = bytes.split_at((offset.wrapping_neg() % 8).min(bytes.len()));
    let (body, tail) = rest.as_chunks::<8>();
    for (cell, chunk) in cells[offset.div_ceil(8)..].iter().zip(body) {
        cell.store(u64::from_le_bytes(*chunk), Ordering::Release);
    }
    for (at, part) in [(offset, head), (offset + bytes.len() - tail.len(), tail)] {
        if !part.is_empty() {
            store(cells, at, part.len(), part.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)));
        }
    }
}

#[inline]
pub(crate) fn low_bytes(count: usize) -> u64 {
    u64::MAX >> (64 - 8 * count)
}
