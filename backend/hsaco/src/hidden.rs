//! The hidden arguments: sizes that the runtime writes after the explicit arguments at each launch.
//!
//! The dispatch packet has them too, but it lies in the host's memory, and each wave would wait for a read of that.

use crate::{Argument, Inputs};

/// Where the hidden arguments lie in the argument segment. Each starts on a whole dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenArguments {
    /// The byte offset of the work-items of a group along each axis, as three `u16`.
    pub group_size: Option<u32>,
    /// The byte offset of the groups along each axis, as three `u32`.
    pub group_count: Option<u32>,
    /// The size of the whole segment. It is whole dwords, since scalar loads read no less.
    pub end: u32,
}

impl HiddenArguments {
    pub fn new(explicit: &[Argument], inputs: Inputs) -> HiddenArguments {
        let explicit_end = explicit.iter().map(|argument| argument.offset + argument.size).max().unwrap_or(0);
        let mut end = explicit_end.next_multiple_of(4);
        let mut take = |bytes: u32| {
            end += bytes;
            end - bytes
        };
        let group_size = inputs.group_size.then(|| take(8));
        let group_count = inputs.group_count.then(|| take(12));
        HiddenArguments { group_size, group_count, end }
    }

    /// The value kind, offset and size of each argument, for the metadata.
    pub(crate) fn declarations(self) -> impl Iterator<Item = (String, u32, u32)> {
        let triples = [("hidden_group_size", self.group_size, 2), ("hidden_block_count", self.group_count, 4)];
        triples.into_iter().flat_map(|(stem, start, size)| {
            let along = move |(index, axis)| Some((format!("{stem}_{axis}"), start? + index * size, size));
            (0..).zip(['x', 'y', 'z']).filter_map(along)
        })
    }
}
