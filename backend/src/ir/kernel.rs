//! What a kernel tells the world outside: its arguments, its launch limits and its panic messages.

pub use wavesmith_hsaco::{Argument, ArgumentKind, Printed};

use super::Location;

/// A kernel's name and how it is launched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The symbol in the code object.
    pub name: String,
    /// In the order and at the offsets of the argument segment.
    pub arguments: Vec<Argument>,
    pub lengths: Vec<Length>,
    /// The only group size that the kernel may be launched with, if it fixes one.
    pub group_size: Option<[u32; 3]>,
    /// The wave size that the kernel insists on, if any.
    pub wave_size: Option<u32>,
    /// The fewest waves that a SIMD must be able to hold at once, if the kernel asks for a number.
    pub occupancy: Option<u32>,
    /// Whether what fits nowhere else may go to scratch memory.
    pub spill: bool,
    /// Whether a multiplication and an addition may be fused.
    pub contract: bool,
}

/// An argument that counts the elements behind the pointer before it. They take fewer than 2^63 bytes, and no access
/// to the pointer's object goes outside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Length {
    pub offset: u32,
    /// Not 0.
    pub element_bytes: u64,
}

impl Signature {
    pub fn length_at(&self, offset: u32) -> Option<Length> {
        self.lengths.iter().copied().find(|length| length.offset == offset)
    }
}

/// What the host reports when a work-item panics here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PanicSite {
    /// `{0}` and `{1}` stand for the recorded values; `{{` and `}}` for braces.
    pub message: String,
    /// How each recorded value prints; at most two.
    pub values: Vec<Printed>,
    pub location: Location,
}
