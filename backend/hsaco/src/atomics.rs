//! The list of atomic loads and stores. Many are the same instructions as plain ones, and the sanitizer must tell
//! them apart.

use crate::{CodeObject, Kernel};

pub(crate) const SECTION: &str = ".wavesmith.atomics";

/// The section for kernels at these addresses, in ascending order.
pub(crate) fn section(kernels: &[(&Kernel, u64)]) -> (&'static str, Vec<u8>) {
    let addresses =
        kernels.iter().flat_map(|&(kernel, start)| kernel.atomics.iter().map(move |&offset| start + u64::from(offset)));
    (SECTION, addresses.flat_map(u64::to_le_bytes).collect())
}

impl CodeObject {
    /// Whether the instruction at `address` is atomic, or `None` if the file has no list of those that are.
    pub fn lists_as_atomic(&self, address: u64) -> Option<bool> {
        let (list, _) = self.bytes()[self.atomics.clone()?].as_chunks();
        Some(list.binary_search_by_key(&address, |&entry| u64::from_le_bytes(entry)).is_ok())
    }
}
