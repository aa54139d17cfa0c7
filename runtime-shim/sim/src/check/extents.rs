//! Accesses that stay in a buffer but leave the part of it that the kernel was given.
//!
//! Where the code object says which argument an access goes through, it must stay in that argument's extent. Any other
//! access to such a buffer must be in the extent of some argument, unless a raw pointer may lead there too.

use std::ops::Range;

use wavesmith_hsaco::KernelMetadata;

use crate::fault::Problem;
use crate::memory::Memory;

/// The memory that a pointer argument stands for, which may be less than its buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    argument: usize,
    addresses: Range<u64>,
    is_exposed: bool,
}

impl Extent {
    /// The explicit argument at the index `argument` stands for `addresses`. The buffer `is_exposed` if the kernel may
    /// also reach it through a pointer that has no extent.
    pub fn new(argument: usize, addresses: Range<u64>, is_exposed: bool) -> Extent {
        Extent { argument, addresses, is_exposed }
    }

    /// The index of its argument among the explicit ones.
    pub fn argument(&self) -> usize {
        self.argument
    }

    #[inline]
    fn holds(&self, address: u64, size: usize) -> bool {
        self.addresses.start <= address && address.saturating_add(size as u64) <= self.addresses.end
    }

    fn distance_to(&self, address: u64) -> u64 {
        self.addresses.start.saturating_sub(address).max(address.saturating_sub(self.addresses.end))
    }
}

/// The extents of one dispatch.
pub(crate) struct Extents<'a> {
    extents: &'a [Extent],
    kernel: &'a KernelMetadata,
    /// The buffers that the kernel was given only parts of, and has no other way to.
    confined: Vec<Range<u64>>,
}

impl<'a> Extents<'a> {
    pub fn new(extents: &'a [Extent], kernel: &'a KernelMetadata, memory: &dyn Memory) -> Extents<'a> {
        let confined_buffer = |extent: &Extent| {
            // An empty extent may lie at the very end of its buffer.
            let start = extent.addresses.start;
            let buffer = memory.region(start).or_else(|| memory.region(start.checked_sub(1)?))?.addresses();
            let exposes =
                |other: &Extent| other.is_exposed && (buffer.start..=buffer.end).contains(&other.addresses.start);
            (buffer != extent.addresses && !extents.iter().any(exposes)).then_some(buffer)
        };
        Extents { extents, kernel, confined: extents.iter().filter_map(confined_buffer).collect() }
    }

    /// The first of `accesses`, which are lanes and their addresses, whose `size` bytes leave an extent. They go
    /// through `argument`, if that is known.
    #[inline]
    pub fn find_overrun(
        &self,
        argument: Option<usize>,
        size: usize,
        mut accesses: impl Iterator<Item = (usize, u64)>,
    ) -> Option<Overrun<'_>> {
        let (lane, address, extent) = match self.extents.iter().find(|extent| Some(extent.argument) == argument) {
            Some(own) => {
                let (lane, address) = accesses.find(|&(_, address)| !own.holds(address, size))?;
                (lane, address, own)
            }
            None if self.confined.is_empty() => return None,
            None => {
                let (lane, address) = accesses.find(|&(_, address)| self.is_stray(address, size))?;
                (lane, address, self.extents.iter().min_by_key(|extent| extent.distance_to(address))?)
            }
        };
        Some(Overrun { lane, address, extent, kernel: self.kernel })
    }

    fn is_stray(&self, address: u64, size: usize) -> bool {
        self.confined.iter().any(|buffer| buffer.contains(&address))
            && !self.extents.iter().any(|extent| extent.holds(address, size))
    }
}

/// One lane's access outside an extent.
pub(crate) struct Overrun<'a> {
    pub lane: usize,
    pub address: u64,
    extent: &'a Extent,
    kernel: &'a KernelMetadata,
}

impl Overrun<'_> {
    #[cold]
    pub fn report(&self, size: usize, writes: bool) -> Box<Problem> {
        let Extent { argument, addresses, .. } = self.extent;
        let metadata = self.kernel.args.iter().filter(|metadata| !metadata.is_hidden()).nth(*argument);
        let name = match metadata.and_then(|metadata| metadata.name.as_ref()) {
            Some(name) => format!("`{name}`"),
            None => format!("argument {}", argument + 1),
        };
        let verb = if writes { "write" } else { "read" };
        let offset = self.address.wrapping_sub(addresses.start) as i64;
        let place =
            format!("offset {offset} of the {} bytes passed as {name}", addresses.end.saturating_sub(addresses.start));
        problem!(OutOfBounds in self.lane, "out of bounds: a {verb} of {size} bytes at {place}")
    }
}
