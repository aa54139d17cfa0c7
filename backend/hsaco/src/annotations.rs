//! What the sanitizer and the profiler need to know and instructions do not show. Each section is in the order of the code.

use std::ops::Range;

use crate::{ArgumentAccess, CodeObject, Kernel, LoadedKernel, Occupant, SharedAccess};

/// Many atomic loads and stores are the same instructions as plain ones.
pub(crate) const ATOMICS: &str = ".wavesmith.atomics";
/// Code that returns from inside a loop has the same jumps as code that follows the loop.
pub(crate) const BARRIER_LOOPS: &str = ".wavesmith.barrier_loops";
/// The arrays of shared memory lie back to back, so an access that leaves one is still inside the memory.
pub(crate) const SHARED_ACCESSES: &str = ".wavesmith.shared_accesses";
/// Two arrays may have the same bytes of shared memory in turn, and some bytes hold work-items' own variables.
pub(crate) const SHARED_OCCUPANTS: &str = ".wavesmith.shared_occupants";
/// Two arguments may be neighbouring parts of one buffer, so an address does not say which of them was meant.
pub(crate) const ARGUMENT_ACCESSES: &str = ".wavesmith.argument_accesses";
/// A lane that is on only for the sake of whole-wave code looks like any other.
pub(crate) const WHOLE_WAVES: &str = ".wavesmith.whole_waves";
/// The slow copy of a specialised kernel looks like any other arm of a branch.
pub(crate) const GENERAL_COPIES: &str = ".wavesmith.general_copies";

/// The sections for kernels at these addresses, in ascending order.
pub(crate) fn sections(kernels: &[(&Kernel, u64)]) -> [(&'static str, Vec<u8>); 7] {
    let (mut atomics, mut loops, mut shared) = (Vec::new(), Vec::new(), Vec::new());
    let (mut arguments, mut whole_waves) = (Vec::new(), Vec::new());
    let mut general_copies = Vec::new();
    let mut shared_occupants = Vec::new();
    for &(kernel, start) in kernels {
        let entry = |offset: u32| (start + u64::from(offset)).to_le_bytes();
        atomics.extend(kernel.atomics.iter().copied().flat_map(entry));
        loops.extend(kernel.barrier_loops.iter().flat_map(|code| [code.start, code.end]).flat_map(entry));
        for SharedAccess { offset, arrays, occupants } in &kernel.shared_accesses {
            if *occupants != [Occupant::Plain; 2] {
                shared_occupants.extend(entry(*offset));
                shared_occupants.extend(occupants.iter().flat_map(|occupant| occupant.code().to_le_bytes()));
            }
            shared.extend(entry(*offset));
            shared.extend(arrays.iter().flat_map(|array| [array.start, array.end]).flat_map(u32::to_le_bytes));
        }
        for &ArgumentAccess { offset, argument } in &kernel.argument_accesses {
            arguments.extend(entry(offset));
            arguments.extend(u64::from(argument).to_le_bytes());
        }
        whole_waves.extend(kernel.whole_waves.iter().flat_map(|code| [code.start, code.end]).flat_map(entry));
        general_copies.extend(kernel.general_copy.iter().flat_map(|code| [code.start, code.end]).flat_map(entry));
    }
    [
        (ATOMICS, atomics),
        (BARRIER_LOOPS, loops),
        (SHARED_ACCESSES, shared),
        (ARGUMENT_ACCESSES, arguments),
        (WHOLE_WAVES, whole_waves),
        (GENERAL_COPIES, general_copies),
        (SHARED_OCCUPANTS, shared_occupants),
    ]
}

impl Occupant {
    fn code(self) -> u32 {
        match self {
            Occupant::Plain => 0,
            Occupant::Locals => 1,
            Occupant::Overlaid(number) => number.saturating_add(2),
        }
    }

    fn from_code(code: u32) -> Occupant {
        match code {
            0 => Occupant::Plain,
            1 => Occupant::Locals,
            _ => Occupant::Overlaid(code - 2),
        }
    }
}

impl CodeObject {
    /// Whether the instruction at `address` is atomic, or `None` if the file has no list of those that are.
    pub fn lists_as_atomic(&self, address: u64) -> Option<bool> {
        let list = self.words(self.atomics.clone()?);
        Some(list.binary_search_by_key(&address, |&entry| u64::from_le_bytes(entry)).is_ok())
    }

    /// The addresses of the listed loop with a barrier to which the instruction at `address` belongs.
    pub fn barrier_loop(&self, address: u64) -> Option<Range<u64>> {
        self.code_around(self.barrier_loops.clone()?, address)
    }

    /// Whether the instruction at `address` runs with idle lanes turned on, or `None` if the file does not say.
    pub fn is_in_whole_wave(&self, address: u64) -> Option<bool> {
        Some(self.code_around(self.whole_waves.clone()?, address).is_some())
    }

    /// Whether the instruction at `address` is in the general copy of a specialised kernel, or `None` if the file does
    /// not say.
    pub fn is_in_general_copy(&self, address: u64) -> Option<bool> {
        Some(self.code_around(self.general_copies.clone()?, address).is_some())
    }

    /// Whether the file lists a general copy of `kernel`.
    pub fn has_general_copy(&self, kernel: &LoadedKernel) -> bool {
        let Some((section, code)) = self.general_copies.clone().zip(self.symbol(&kernel.metadata.name)) else {
            return false;
        };
        self.ranges(section).any(|copy| (code.address..code.address + code.size).contains(&copy.start))
    }

    /// The position among the kernel's arguments of the pointer that the access at `address` goes through.
    pub fn accessed_argument(&self, address: u64) -> Option<usize> {
        let (entries, _) = self.words(self.argument_accesses.clone()?).as_chunks();
        let found = entries.binary_search_by_key(&address, |&[entry, _]| u64::from_le_bytes(entry)).ok()?;
        u64::from_le_bytes(entries[found][1]).try_into().ok()
    }

    /// The arrays in shared memory that the one or two accesses of the instruction at `address` must stay in.
    pub fn shared_arrays(&self, address: u64) -> Option<[Range<u32>; 2]> {
        let (entries, _) = self.words(self.shared_accesses.clone()?).as_chunks();
        let found = entries.binary_search_by_key(&address, |&[entry, _, _]| u64::from_le_bytes(entry)).ok()?;
        let [_, arrays @ ..] = entries[found].map(u64::from_le_bytes);
        Some(arrays.map(|ends| ends as u32..(ends >> 32) as u32))
    }

    /// What those arrays are.
    pub fn shared_occupants(&self, address: u64) -> [Occupant; 2] {
        let (entries, _) = self.words(self.shared_occupants.clone().unwrap_or_default()).as_chunks();
        let found = entries.binary_search_by_key(&address, |&[entry, _]| u64::from_le_bytes(entry));
        let codes = found.map_or(0, |index| u64::from_le_bytes(entries[index][1]));
        [codes as u32, (codes >> 32) as u32].map(Occupant::from_code)
    }

    /// Of the ranges of code in `section`, the one that holds `address`.
    fn code_around(&self, section: Range<usize>, address: u64) -> Option<Range<u64>> {
        self.ranges(section).find(|code| code.contains(&address))
    }

    fn ranges(&self, section: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        let (ends, _) = self.words(section).as_chunks();
        ends.iter().map(|&[start, end]| u64::from_le_bytes(start)..u64::from_le_bytes(end))
    }

    fn words(&self, section: Range<usize>) -> &[[u8; 8]] {
        self.bytes()[section].as_chunks().0
    }
}
