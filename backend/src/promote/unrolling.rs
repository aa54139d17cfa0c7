//! How large a loop may grow when it is unrolled to make indices into local arrays constant.
//!
//! A run-time index costs a few instructions, and unrolling costs code and often registers. So a small loop is always
//! unrolled, and a larger one only in proportion to the accesses that become constant:
//!
//! ```text
//! for i in 0..8 { for j in 0..8 { c[i][j] += a[i] * b[j] } }      every operation is on an element: both loops unroll
//! for a in 0..24 { for b in 0..24 { k[a][b] = g[a] * g[b] } }     one access in 24 stores: the outer loop stays
//! ```

use super::local::IndexedAccess;
use crate::ir::Op;

/// The instructions that any unrolled loop may have.
const SMALL: u32 = 1024;
/// The instructions that it may have for each access that becomes constant, and in all.
const PER_ACCESS: u32 = 96;
const LARGE: u32 = 16_384;
/// The limit for a loop whose inner loops can be unrolled only with it, as in a triangular solve. Their trip counts
/// are not known beforehand, so the accesses cannot be counted.
const TRIANGULAR: u32 = 5120;
/// What an access to memory counts as. It needs an address and a wait, and unrolling makes it no cheaper.
const MEMORY_ACCESS: u32 = 8;

/// How many instructions an operation counts as.
pub(super) fn size_of_op(op: Op) -> u32 {
    if op.access().is_some() { MEMORY_ACCESS } else { 1 }
}

/// Counts from one evaluation of a loop's body, by which its forms are compared.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// Accesses to local arrays at run-time indices.
    pub indexed: usize,
    /// Those of them that do not repeat another.
    distinct: u32,
    /// Whether some are in an inner loop.
    has_inner: bool,
    /// Whether some have no good form.
    has_costly: bool,
    /// Jumps out of the loop.
    pub exits: usize,
}

impl Tally {
    /// `loop_depth` is that of the body itself.
    pub fn new(accesses: &[IndexedAccess], loop_depth: u32, exits: usize) -> Tally {
        let mut fingerprints: Vec<u64> = accesses.iter().map(|access| access.fingerprint).collect();
        fingerprints.sort_unstable();
        fingerprints.dedup();
        Tally {
            indexed: accesses.len(),
            distinct: fingerprints.len() as u32,
            has_inner: accesses.iter().any(|access| access.loop_depth > loop_depth),
            has_costly: accesses.iter().any(|access| access.is_costly),
            exits,
        }
    }

    /// The most instructions that this many unrolled iterations may have, if this is the tally of the rolled loop.
    pub fn size_limit(self, iterations: u32) -> u32 {
        if self.has_costly {
            u32::MAX
        } else if self.has_inner {
            TRIANGULAR
        } else {
            (PER_ACCESS * iterations).saturating_mul(self.distinct).clamp(SMALL, LARGE)
        }
    }
}
