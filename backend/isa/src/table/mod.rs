//! The instruction table.
//!
//! Rows are grouped by `Format Class { .. }` and read:
//!
//! ```text
//! Name (results = sources) [GFX9, GFX10, GFX11, GFX12] FLAGS, swaps Swapped;
//! ```
//!
//! A generation's cell is `_` where the operation does not exist, and otherwise its opcode, then its mnemonic if that
//! changes from this generation on, then `if FEATURE` or `unless FEATURE` when only some processors have it. The first
//! mnemonic is the name in snake case. Vector opcodes are those of the 64-bit encoding, from which the 32-bit ones
//! follow. A load's opcode includes [`LDS_BIT`]. `swaps` names the operation that gives the same result with the first
//! two sources exchanged.

#[macro_use]
mod buffer;
#[macro_use]
mod compare;
#[macro_use]
mod matrix;
#[macro_use]
mod memory;
#[macro_use]
mod scalar;
#[macro_use]
mod scratch;
#[macro_use]
mod vector;

use std::sync::LazyLock;

use crate::{Chip, Features, Generation, Kind, Target};

/// A family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    /// One register and `simm16`.
    Sopk,
    /// Only `simm16`.
    Sopp,
    Smem,
    /// VOP1, VOP2, VOPC and VOP3.
    Valu,
    /// VOP3P.
    Packed,
    /// VOP3P as CDNA's matrix instructions use it.
    Mfma,
    Ds,
    Global,
    Scratch,
    /// MUBUF, or VBUFFER on GFX12.
    Buffer,
    /// The cache instructions among MUBUF.
    Cache,
    Image,
}

/// What executes an operation, and roughly how fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Salu,
    SaluFloat,
    Valu,
    Transcendental,
    /// 32-bit integer multiplication, at a quarter of the rate.
    Multiply,
    /// 64-bit integer shifts and comparisons.
    Wide,
    Double,
    DoubleTranscendental,
    Dot,
    /// MFMA and WMMA.
    Matrix,
    ScalarLoad,
    VectorLoad,
    VectorStore,
    /// Returns the old value if the instruction has a result operand.
    VectorAtomic,
    LdsLoad,
    LdsStore,
    LdsAtomic,
    /// Moves values between lanes through the LDS unit, touching no memory.
    LdsShuffle,
    Cache,
    Branch,
    Wait,
    Control,
}

bitflags::bitflags! {
    /// The properties of an operation that its operands do not show.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// The first two sources may change places.
        const COMMUTES = 1 << 0;
        const READS_SCC = 1 << 1;
        const WRITES_SCC = 1 << 2;
        /// Set on scalar operations only; see [`Op::reads_exec`].
        const READS_EXEC = 1 << 3;
        const WRITES_EXEC = 1 << 4;
        const IGNORES_EXEC = 1 << 5;
        /// Reads VCC without naming it.
        const READS_VCC = 1 << 6;
        const READS_M0 = 1 << 7;
        const WRITES_M0 = 1 << 8;
        /// The first result is also a source: an accumulator, or a register that is only partly written.
        const READS_DESTINATION = 1 << 9;
        /// The first source is also a result.
        const WRITES_SOURCE = 1 << 10;
        /// Has only the plain 32-bit encoding.
        const SHORT_ONLY = 1 << 11;
        /// Takes neither DPP nor SDWA.
        const NO_SWIZZLE = 1 << 12;
        /// A vector operation whose result is a scalar register.
        const SCALAR_RESULT = 1 << 13;
        /// A vector operation whose source cannot be a vector register.
        const SCALAR_SOURCE = 1 << 14;
        /// The first source must be a register of the operation's own unit.
        const REGISTER_SOURCE = 1 << 15;
        /// Reads one scalar source at most, on every generation.
        const ONE_SCALAR = 1 << 16;
        /// An integer operation that `clamp` makes saturate.
        const CLAMPS = 1 << 17;
        /// Takes `neg` and `abs` although its sources are not floats.
        const SIGN_MODIFIERS = 1 << 18;
        /// One of the `v_permlane` family.
        const PERMUTES = 1 << 19;
        /// `simm16` holds an 8-bit truth table.
        const TRUTH_TABLE = 1 << 20;
        /// `offset` and `offset1` count elements, one for each of two accesses.
        const TWO_OFFSETS = 1 << 21;
        /// A program-control operation without `simm16`.
        const NO_IMMEDIATE = 1 << 22;
        /// A VOP3P operation that takes neither `op_sel` nor `op_sel_hi`.
        const NO_SELECTS = 1 << 23;
        /// `neg` says which of the first two sources hold signed integers.
        const PICKS_SIGNS = 1 << 24;
        /// `cbsz` and `blgp` give the formats of the first two sources.
        const PICKS_FORMATS = 1 << 25;
        /// Widens one or two 8-bit floats, which SDWA picks on GFX9 and `op_sel` on GFX12.
        const FROM_FP8 = 1 << 26;
        /// Rounds to one or two 8-bit floats, which `op_sel` places.
        const TO_FP8 = 1 << 27;
        /// A direct load: the data goes to LDS, from the address in M0 on.
        const TO_LDS = 1 << 28;
    }
}

/// Stands in an opcode for the `lds` bit, which turns a load into another operation with other operands.
pub(crate) const LDS_BIT: u16 = 0x100;

#[derive(Clone, Copy)]
struct Cell {
    opcode: Option<u16>,
    renamed: Option<&'static str>,
    needs: Features,
    excludes: Features,
}

struct Row {
    name: &'static str,
    format: Format,
    class: Class,
    defs: &'static [Kind],
    srcs: &'static [Kind],
    cells: [Cell; 4],
    flags: Flags,
    swapped: Option<Op>,
}

macro_rules! optional {
    ($(_)?) => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! define {
    ($($format:ident $class:ident {$(
        $op:ident ($($def:ident)* = $($src:ident)*)
        [$($opcode:tt $($renamed:literal)? $(if $needs:ident)? $(unless $excludes:ident)?),*]
        $($flag:ident)* $(, swaps $swapped:ident)?;
    )*})*) => {
        /// An operation, named after its mnemonic on the first generation that has it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op {
            $($($op,)*)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$($(Op::$op,)*)*];
        }

        static ROWS: [Row; Op::ALL.len()] = [$($(Row {
            name: stringify!($op),
            format: Format::$format,
            class: Class::$class,
            defs: &[$(Kind::$def),*],
            srcs: &[$(Kind::$src),*],
            cells: [$(Cell {
                opcode: optional!($opcode),
                renamed: optional!($($renamed)?),
                needs: Features::empty()$(.union(Features::$needs))?,
                excludes: Features::empty()$(.union(Features::$excludes))?,
            }),*],
            flags: Flags::empty()$(.union(Flags::$flag))*,
            swapped: optional!($(Op::$swapped)?),
        },)*)*];
    };
}

// Each family appends its rows and passes them to the next macro.
scalar_rows!(vector_rows compare_rows memory_rows buffer_rows scratch_rows matrix_rows define);

impl Op {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn format(self) -> Format {
        self.row().format
    }

    pub fn class(self) -> Class {
        self.row().class
    }

    /// The results, in assembly order.
    pub fn defs(self) -> &'static [Kind] {
        self.row().defs
    }

    /// The sources, in assembly order.
    pub fn srcs(self) -> &'static [Kind] {
        self.row().srcs
    }

    /// Whether the operation has any of `flags`.
    pub fn has(self, flags: Flags) -> bool {
        self.row().flags.intersects(flags)
    }

    /// The operation that gives the same result with the first two sources exchanged.
    pub fn swapped(self) -> Option<Op> {
        if self.has(Flags::COMMUTES) { Some(self) } else { self.row().swapped }
    }

    /// The comparison that does the same and also narrows EXEC to the lanes where it holds.
    pub fn writing_exec(self) -> Option<Op> {
        let condition = self.row().name.strip_prefix("VCmp")?;
        Op::ALL.iter().copied().find(|op| op.row().name.strip_prefix("VCmpx") == Some(condition))
    }

    pub fn is_salu(self) -> bool {
        matches!(self.format(), Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp)
    }

    pub fn is_transcendental(self) -> bool {
        matches!(self.class(), Class::Transcendental | Class::DoubleTranscendental)
    }

    pub fn is_valu(self) -> bool {
        matches!(self.format(), Format::Valu | Format::Packed | Format::Mfma)
    }

    /// Whether it goes through the vector memory unit.
    pub fn is_vmem(self) -> bool {
        matches!(self.format(), Format::Global | Format::Scratch | Format::Buffer | Format::Cache | Format::Image)
    }

    /// Whether it is a vector comparison.
    pub fn is_compare(self) -> bool {
        matches!(self.defs(), [Kind::Mask])
    }

    /// Whether what it does depends on EXEC.
    pub fn reads_exec(self) -> bool {
        let is_scalar = self.is_salu() || self.format() == Format::Smem;
        if is_scalar { self.has(Flags::READS_EXEC) } else { !self.has(Flags::IGNORES_EXEC) }
    }

    pub fn exists_on(self, target: Target) -> bool {
        self.opcode(target.chip()).is_some()
    }

    pub(crate) fn opcode(self, chip: Chip) -> Option<u16> {
        let cell = &self.row().cells[chip.generation() as usize];
        let features = chip.features();
        cell.opcode.filter(|_| features.contains(cell.needs) && !features.intersects(cell.excludes))
    }

    /// Whether it has a 32-bit vector encoding on `target`.
    pub fn has_e32(self, target: Target) -> bool {
        self.short_form(target.chip()).is_some()
    }

    pub(crate) fn short_form(self, chip: Chip) -> Option<(ShortForm, u16)> {
        let opcode = self.opcode(chip).filter(|_| self.format() == Format::Valu)?;
        [ShortForm::Vopc, ShortForm::Vop2, ShortForm::Vop1].into_iter().find_map(|form| {
            let opcodes = form.opcodes(chip.generation());
            opcodes.contains(&opcode).then(|| (form, opcode - opcodes.start))
        })
    }

    /// The name in LLVM's assembly, without an encoding's suffix.
    pub fn mnemonic(self, target: Target) -> &'static str {
        static FIRST: LazyLock<Vec<String>> = LazyLock::new(|| ROWS.iter().map(|row| snake_case(row.name)).collect());
        static JOINED: LazyLock<Vec<String>> = LazyLock::new(|| FIRST.iter().map(|name| joined(name)).collect());
        if self.format() == Format::Mfma && !target.chip().has(Features::CDNA3) {
            return &JOINED[self as usize];
        }
        let cells = &self.row().cells[..=target.chip().generation() as usize];
        cells.iter().rev().find_map(|cell| cell.renamed).unwrap_or_else(|| &FIRST[self as usize])
    }

    pub(crate) fn find(chip: Chip, format: Format, opcode: u16) -> Option<Op> {
        type Index = Vec<((Format, u16), Op)>;
        static BY_OPCODE: LazyLock<[Index; 4]> = LazyLock::new(|| {
            std::array::from_fn(|generation| {
                let entry = |&op: &Op| Some(((op.format(), op.row().cells[generation].opcode?), op));
                let mut index: Index = Op::ALL.iter().filter_map(entry).collect();
                index.sort_unstable();
                index
            })
        });
        let index = &BY_OPCODE[chip.generation() as usize];
        let first = index.partition_point(|entry| entry.0 < (format, opcode));
        let candidates = index[first..].iter().take_while(|entry| entry.0 == (format, opcode));
        candidates.map(|entry| entry.1).find(|op| op.opcode(chip).is_some())
    }
}

/// The 32-bit vector encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShortForm {
    Vopc,
    Vop2,
    Vop1,
}

impl ShortForm {
    /// Where its operations lie among the opcodes of the 64-bit encoding.
    pub fn opcodes(self, generation: Generation) -> std::ops::Range<u16> {
        match self {
            ShortForm::Vopc => 0..0x100,
            ShortForm::Vop2 => 0x100..0x140,
            ShortForm::Vop1 if generation == Generation::Gfx9 => 0x140..0x1c0,
            ShortForm::Vop1 => 0x180..0x200,
        }
    }
}

/// The operations that VOPD can pair, by opcode. Those from [`FIRST_DUAL_Y_ONLY`] on fit only its second half.
pub(crate) const DUAL_OPS: [(u16, Op); 15] = [
    (0, Op::VFmacF32),
    (1, Op::VFmaakF32),
    (2, Op::VFmamkF32),
    (3, Op::VMulF32),
    (4, Op::VAddF32),
    (5, Op::VSubF32),
    (6, Op::VSubrevF32),
    (8, Op::VMovB32),
    (9, Op::VCndmaskB32),
    (10, Op::VMaxF32),
    (11, Op::VMinF32),
    (12, Op::VDot2cF32F16),
    (16, Op::VAddU32),
    (17, Op::VLshlrevB32),
    (18, Op::VAndB32),
];
pub(crate) const FIRST_DUAL_Y_ONLY: u16 = 16;

impl Op {
    /// Whether it can be half of a VOPD pair on `target`.
    pub fn pairs_on(self, target: Target) -> bool {
        target.chip().generation() >= Generation::Gfx11 && target.wave_size() == 32 && self.dual_opcode().is_some()
    }

    pub fn dual_opcode(self) -> Option<u16> {
        DUAL_OPS.iter().find(|entry| entry.1 == self).map(|entry| entry.0)
    }
}

/// An MFMA's name before gfx942, where the factors' type follows the shape at once: `v_mfma_f32_32x32x8f16`.
fn joined(name: &str) -> String {
    let (before_shape, rest) = name.split_at("v_mfma_f32_".len().min(name.len()));
    format!("{before_shape}{}", rest.replacen('_', "", 1))
}

fn snake_case(name: &str) -> String {
    let mut text = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !text.is_empty() {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}
