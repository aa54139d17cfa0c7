//! The questions that code generation asks of a target, in its own terms.

use std::ops::Deref;

use wavesmith_isa::{Chip, Class, Features, Flags, Format, Generation, Kind, Op, Operand, Swizzle, Target};

use crate::machine::{Inst, RegisterClass, scratch};

/// A [`Chip`], with the queries that are phrased in machine IR.
#[derive(Clone, Copy)]
pub struct Hardware {
    chip: Chip,
}

impl Deref for Hardware {
    type Target = Chip;

    fn deref(&self) -> &Chip {
        &self.chip
    }
}

impl Hardware {
    pub fn new(target: Target) -> Hardware {
        Hardware { chip: target.chip() }
    }

    pub fn supports(&self, op: Op) -> bool {
        op.exists_on(self.target())
    }

    pub fn wave_size(&self) -> u16 {
        32 * u16::from(self.mask_dwords())
    }

    /// Whether a scalar result can be discarded without a register to hold it.
    pub fn has_null_register(&self) -> bool {
        self.generation() > Generation::Gfx9
    }

    /// How many of the lowest scalar registers a kernel sets aside for reaching scratch memory.
    pub fn scratch_scalars(&self, uses_scratch: bool) -> u16 {
        if uses_scratch && !self.has_architected_scratch() { scratch::DESCRIPTOR.dwords.into() } else { 0 }
    }

    /// What the first register of a tuple must be a multiple of.
    pub fn alignment(&self, class: RegisterClass, words: u8) -> u8 {
        if class.is_per_lane() { self.vgpr_alignment(words) } else { self.sgpr_alignment(words) }
    }

    /// Whether a constant of `words` words can be encoded in the operand field itself, with no literal.
    pub fn is_inline(&self, bits: u64, words: u8) -> bool {
        Operand::inline(bits, if words == 1 { Kind::B32 } else { Kind::B64 }).is_some()
    }

    /// How many scalars and literals a vector operation may read.
    pub fn constant_bus(&self, op: Op) -> usize {
        if op.has(Flags::ONE_SCALAR) { 1 } else { self.constant_bus_limit() }
    }

    /// Whether source `index` of a vector operation may be a literal. `is_short` says that nothing else about the
    /// instruction needs the 64-bit encoding.
    pub fn takes_literal(&self, op: Op, index: usize, bits: u64, is_short: bool) -> bool {
        let target = self.target();
        // The 32-bit encoding takes a literal only as its first source. The second can become the first if the
        // operation has a form with its sources swapped.
        let as_first = if index == 0 { Some(op) } else { op.swapped().filter(|_| index == 1) };
        let has_room = self.has_vop3_literal() || (is_short && as_first.is_some_and(|op| op.has_e32(target)));
        has_room && Operand::constant(bits, op.srcs()[index]).is_some()
    }

    /// Whether the results are early clobbers, which must not share a register with any source but a tied one.
    pub fn writes_early(&self, op: Op) -> bool {
        match op.class() {
            Class::Matrix => true,
            // `ScalarLoadReplay`: a load may fault on its second page after it has written the words of the first.
            Class::ScalarLoad => self.may_replay() && op.defs().iter().any(|kind| kind.dwords(self.target()) > 1),
            _ => matches!(op, Op::VMadU64U32 | Op::VMadI64I32) && self.has(Features::WIDE_MAD_OVERLAP),
        }
    }

    /// Whether source `index` may be in accumulator registers, wherever the other operands are.
    pub fn may_read_accumulators(&self, inst: &Inst, index: usize) -> bool {
        let Some(op) = inst.op() else { return false };
        let has_one_datum = op.class() == Class::VectorStore || (op.class() == Class::LdsStore && inst.srcs.len() == 2);
        (op.format() == Format::Mfma && index < 2) || (has_one_datum && index == 1 && self.has(Features::CDNA2))
    }

    /// Whether `inst` is a load whose result may be in accumulator registers.
    pub fn may_load_accumulators(&self, inst: &Inst) -> bool {
        inst.is_plain_load() && inst.tie().is_none() && self.has(Features::CDNA2)
    }

    /// Whether `op` has a shorter encoding for when the result is in the same register as the last operand.
    pub fn accumulates(&self, op: Op) -> bool {
        op.accumulating(self.target()).is_some()
    }

    /// The most vector registers that still let a SIMD hold as many waves as it would with `used`.
    pub fn vectors_at_same_occupancy(&self, used: u16) -> u16 {
        let mut budgets = (1..=self.max_waves()).rev().map(|waves| self.vgpr_budget(waves) as u16);
        budgets.find(|&budget| budget >= used).unwrap_or(used)
    }

    /// The least latency of each operand of `inst`. On GFX9, DPP needs two instructions between a write and its read.
    pub fn operand_latency(&self, inst: &Inst) -> u32 {
        let is_dpp = matches!(inst.modifiers.swizzle, Swizzle::Dpp(_));
        if is_dpp && self.generation() == Generation::Gfx9 { 3 } else { 0 }
    }

    /// Roughly how many instructions can issue before a result that `inst` writes to `class` is ready.
    pub fn latency(&self, inst: &Inst, class: RegisterClass) -> u32 {
        let Some(op) = inst.op() else { return 1 };
        let is_rdna = self.generation() > Generation::Gfx9;
        match op.class() {
            Class::VectorLoad | Class::VectorAtomic => 120,
            Class::ScalarLoad => 30,
            Class::LdsLoad | Class::LdsAtomic | Class::LdsShuffle => 20,
            Class::Salu | Class::SaluFloat => 1 + u32::from(is_rdna),
            Class::Transcendental | Class::DoubleTranscendental if is_rdna => 10,
            Class::Transcendental | Class::DoubleTranscendental => 2,
            _ if is_rdna => 5,
            // The hazards `DotResult` and `PartialWriteForwarding`.
            Class::Dot if self.has(Features::CDNA2) => 4,
            _ if self.has(Features::CDNA3) && op.has(Flags::TO_FP8) => 2,
            _ if self.has(Features::CDNA3) && op.format() == Format::Packed && inst.modifiers.op_sel_hi & 1 != 0 => 2,
            _ if class == RegisterClass::Scalar && self.has(Features::CDNA3) => 3,
            _ => 1,
        }
    }
}
