//! Which operations on narrow numbers a target has an instruction for.

use wavesmith_isa::{Features, Op as Isa, Target};

use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{DotKind, NarrowFloat};

pub(crate) fn dot_instruction(kind: DotKind, target: Target) -> Option<Isa> {
    use Isa::*;
    let candidates: &[Isa] = match kind {
        DotKind::F16 => &[VDot2F32F16],
        DotKind::Bf16 => &[VDot2F32Bf16],
        DotKind::Integers(16, Unsigned, Unsigned) => &[VDot2U32U16],
        DotKind::Integers(16, Signed, Signed) => &[VDot2I32I16],
        DotKind::Integers(8, Unsigned, Unsigned) => &[VDot4U32U8],
        DotKind::Integers(8, Signed, Signed) => &[VDot4I32I8, VDot4I32Iu8],
        DotKind::Integers(8, ..) => &[VDot4I32Iu8],
        DotKind::Integers(4, Unsigned, Unsigned) => &[VDot8U32U4],
        DotKind::Integers(4, Signed, Signed) => &[VDot8I32I4, VDot8I32Iu4],
        DotKind::Integers(4, ..) => &[VDot8I32Iu4],
        DotKind::Integers(..) => &[],
    };
    candidates.iter().copied().find(|op| op.exists_on(target))
}

/// The instructions that convert two 8-bit floats.
#[derive(Clone, Copy)]
pub(crate) struct Float8Instructions {
    pub widen: Isa,
    pub round: Isa,
}

/// gfx942 means the formats with an unsigned zero by these instructions, and later chips mean OCP's.
pub(crate) fn float8_instructions(format: NarrowFloat, target: Target) -> Option<Float8Instructions> {
    use Isa::*;
    let chip = target.chip();
    let has_unsigned_zero = chip.has(Features::CDNA3) && !chip.has(Features::CDNA4);
    let [widen, round] = match format {
        NarrowFloat::E4M3 | NarrowFloat::E4M3Fnuz => [VCvtPkF32Fp8, VCvtPkFp8F32],
        NarrowFloat::E5M2 | NarrowFloat::E5M2Fnuz => [VCvtPkF32Bf8, VCvtPkBf8F32],
        NarrowFloat::F16 | NarrowFloat::Bf16 => return None,
    };
    let is_native = widen.exists_on(target) && format.has_unsigned_zero() == has_unsigned_zero;
    is_native.then_some(Float8Instructions { widen, round })
}

/// Whether instruction selection handles the conversions of `format`.
pub(crate) fn converts(format: NarrowFloat, target: Target) -> bool {
    format.bits() == 16 || float8_instructions(format, target).is_some()
}
