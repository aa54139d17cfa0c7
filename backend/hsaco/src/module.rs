//! What the compiler hands to the writer.

use std::ops::Range;

use wavesmith_isa::{Chip, Target, Usage};

use crate::{EntryState, Inputs, PanicSite};

/// The contents of one code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub target: Target,
    pub kernels: Vec<Kernel>,
    pub data: Vec<Data>,
    /// Of all kernels together. If there are any, the file gets a panic record.
    pub panic_sites: Vec<PanicSite>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub code: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// The source files that `lines` and `calls` refer to.
    pub files: Vec<String>,
    /// Where the code comes from, in order of offset. It may be empty.
    pub lines: Vec<LineStart>,
    /// The inlined calls that `lines` refers to, each after its caller.
    pub calls: Vec<Call>,
    /// The offsets of the atomic instructions, in order.
    pub atomics: Vec<u32>,
    /// The code of each outermost loop that holds a barrier, with that of the returns from it, in order.
    pub barrier_loops: Vec<Range<u32>>,
    /// In order. An access that is left out may go anywhere in shared memory.
    pub shared_accesses: Vec<SharedAccess>,
    /// In order. An access that is left out may go through any pointer.
    pub argument_accesses: Vec<ArgumentAccess>,
    /// The code that runs with every lane on, whichever were active, in order.
    pub whole_waves: Vec<Range<u32>>,
    /// If the kernel is specialised, the code for the groups that fail its tests, in order.
    pub general_copy: Vec<Range<u32>>,
    pub arguments: Vec<Argument>,
    pub inputs: Inputs,
    /// 32 or 64; it may differ from the module's target.
    pub wave_size: u32,
    /// One more than the highest `v` register that the code names. The writer allows for the entry state.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// The scratch memory of each work-item. It is 0 unless `inputs` asks for scratch memory.
    pub private_bytes: u32,
    /// The only group size that it may be launched with. Without one, the largest that its registers allow is
    /// declared.
    pub group_size: Option<[u32; 3]>,
}

impl Kernel {
    pub(crate) fn usage(&self, target: Target) -> Usage {
        let entry = EntryState::new(target, self.inputs);
        let (vgprs, sgprs) = (self.vgprs.max(entry.vgprs), self.sgprs.max(entry.sgprs));
        let usage =
            Usage { vgprs, sgprs, agprs: self.agprs, lds_bytes: self.lds_bytes, group_size: Chip::MAX_GROUP_SIZE };
        let fixed = self.group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        Usage { group_size: fixed.unwrap_or_else(|| target.chip().max_group_size(usage)), ..usage }
    }
}

/// The instruction at `offset`, and the bytes of shared memory that each of its one or two accesses belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedAccess {
    pub offset: u32,
    pub arrays: [Range<u32>; 2],
    pub occupants: [Occupant; 2],
}

/// What an array in shared memory is, where its bytes alone do not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Occupant {
    /// An array of the group with bytes of its own, or any array.
    #[default]
    Plain,
    /// Other arrays have some of its bytes at other times. The number tells it from those.
    Overlaid(u32),
    /// Local arrays, of which each work-item touches only its own.
    Locals,
}

/// The instruction at `offset` goes through the pointer at the index `argument` of [`Kernel::arguments`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentAccess {
    pub offset: u32,
    pub argument: u32,
}

/// The code from `offset` up to the next such entry comes from this place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineStart {
    pub offset: u32,
    /// An index into [`Kernel::files`].
    pub file: u32,
    /// 0 for code that stands for no source; `file` is then ignored.
    pub line: u32,
    pub column: u32,
    /// If the line is in an inlined function, the index of its call in [`Kernel::calls`].
    pub call: Option<u32>,
}

/// A call that has been inlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The name of the function that is called.
    pub function: String,
    /// Where it is called: an index into [`Kernel::files`], a line and a column.
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// If that place is in an inlined function too, the index of its call in [`Kernel::calls`].
    pub caller: Option<u32>,
}

/// One explicit argument, at its place in the argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub name: String,
    pub offset: u32,
    pub size: u32,
    pub align: u32,
    pub kind: ArgumentKind,
    /// Of a value that is one number, such as `f32`.
    pub type_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    Value,
    Pointer { read_only: bool },
}

/// A global variable or table. Its name must differ from every other in the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub name: String,
    /// A power of two, at most 4096.
    pub align: u32,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    ReadOnly(Vec<u8>),
    /// This many writable bytes, zero when the file is loaded.
    Zeroed(u32),
}

/// Something whose address code can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    PanicRecord,
    /// An index into [`Module::data`].
    Data(u32),
}

/// A dword of code that the writer fills with half of `symbol + addend - base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Of the dword, from the start of the kernel.
    pub offset: u32,
    /// What `s_getpc_b64` returned, from the start of the kernel.
    pub base: u32,
    pub half: Half,
    pub symbol: Symbol,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}
