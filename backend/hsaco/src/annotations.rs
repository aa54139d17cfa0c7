//! What the sanitizer needs to know and instructions do not show. Each section is a list of addresses, ascending.

use std::ops::Range;

use crate::{CodeObject, Kernel};

/// Many atomic loads and stores are the same instructions as plain ones.
pub(crate) const ATOMICS: &str = ".wavesmith.atomics";
/// Code that returns from inside a loop has the same jumps as code that follows the loop.
pub(crate) const BARRIER_LOOPS: &str = ".wavesmith.barrier_loops";

/// The sections for kernels at these addresses, in ascending order.
pub(crate) fn sections(kernels: &[(&Kernel, u64)]) -> [(&'static str, Vec<u8>); 2] {
    let (mut atomics, mut loops) = (Vec::new(), Vec::new());
    for &(kernel, start) in kernels {
        let entry = |offset: u32| (start + u64::from(offset)).to_le_bytes();
        atomics.extend(kernel.atomics.iter().copied().flat_map(entry));
        loops.extend(kernel.barrier_loops.iter().flat_map(|code| [code.start, code.end]).flat_map(entry));
    }
    [(ATOMICS, atomics), (BARRIER_LOOPS, loops)]
}

impl CodeObject {
    /// Whether the instruction at `address` is atomic, or `None` if the file has no list of those that are.
    pub fn lists_as_atomic(&self, address: u64) -> Option<bool> {
        let list = self.addresses(self.atomics.clone()?);
        Some(list.binary_search_by_key(&address, |&entry| u64::from_le_bytes(entry)).is_ok())
    }

    /// The addresses of the listed loop with a barrier to which the instruction at `address` belongs.
    pub fn barrier_loop(&self, address: u64) -> Option<Range<u64>> {
        let (loops, _) = self.addresses(self.barrier_loops.clone()?).as_chunks();
        let mut loops = loops.iter().map(|&[start, end]| u64::from_le_bytes(start)..u64::from_le_bytes(end));
        loops.find(|code| code.contains(&address))
    }

    fn addresses(&self, section: Range<usize>) -> &[[u8; 8]] {
        self.bytes()[section].as_chunks().0
    }
}
