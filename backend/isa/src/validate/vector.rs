//! The rules of vector arithmetic: operands, the constant bus, modifiers, swizzles and pairs.

use super::{Reason, Rules, Verdict, has_one_literal, is_general_scalar, is_vgpr, require};
use crate::encode::{implied_mask, writes_only_exec};
use crate::table::FIRST_DUAL_Y_ONLY;
use crate::{
    Chip, Class, DppControl, Encoding, Features, File, Flags, Format, Generation, Inst, Kind, Modifiers, Op, Operand,
    OutputScale, Reg, Sdwa, Swizzle, Target, layout,
};

/// How many different values vector instructions read over the constant bus.
fn constant_bus_uses(insts: &[&Inst], target: Target) -> usize {
    let mut seen = smallvec::SmallVec::<[(Operand, u8); 8]>::new();
    // LLVM counts an implied VCC apart from a named `vcc_lo`.
    let implied_vcc = Reg::new(File::Vcc, 0, 2);
    for inst in insts {
        let implicit = [(Flags::READS_VCC, implied_vcc), (Flags::READS_M0, Reg::M0)];
        let implicit = implicit.into_iter().filter(|entry| inst.op.has(entry.0)).map(|entry| (entry.1.into(), 0));
        let explicit = inst.srcs.iter().zip(inst.op.srcs()).filter_map(|(&src, kind)| match src {
            _ if *kind == Kind::Mask && inst.encoding != Encoding::E64 => Some((implied_vcc.into(), 0)),
            Operand::Reg(reg) if reg.is_vector() || reg.file == File::Null => None,
            Operand::Reg(Reg::M0) if inst.op == Op::VWritelaneB32 && inst.srcs[1] == src => None,
            Operand::Inline(_) | Operand::Off => None,
            // One literal read at two widths counts twice.
            Operand::Literal(_) => Some((src, kind.dwords(target))),
            Operand::Reg(_) | Operand::Scc => Some((src, 0)),
        });
        for value in implicit.chain(explicit) {
            if !seen.contains(&value) {
                seen.push(value);
            }
        }
    }
    seen.len()
}

pub(super) fn check_pair(first: &Inst, second: &Inst, chip: Chip) -> Verdict {
    require(first.encoding == Encoding::Dual && second.encoding == Encoding::Dual, "both must be halves of a pair")?;
    require(first.op.dual_opcode() < Some(FIRST_DUAL_Y_ONLY), "the operation can only be the second of a pair")?;
    require(has_one_literal(first.srcs.iter().chain(second.srcs.iter())), "the pair has two different literals")?;
    require(constant_bus_uses(&[first, second], chip.target()) <= 2, "the pair reads too many scalars")?;
    // The register behind each port: the result, two sources, and the addend, which has only two banks.
    let ports = |inst: &Inst| {
        let vgpr = |operand: Option<&Operand>| operand.filter(|operand| is_vgpr(operand))?.reg();
        let addend = if inst.op.has(Flags::READS_DESTINATION) { inst.defs.first() } else { inst.srcs.get(2) };
        [inst.defs.first(), inst.srcs.first(), inst.srcs.get(1), addend].map(vgpr)
    };
    let clashes = |((ours, theirs), banks): ((Option<Reg>, Option<Reg>), u8)| {
        ours.zip(theirs).is_some_and(|(ours, theirs)| ours.index % banks == theirs.index % banks)
    };
    let mut ports = ports(first).into_iter().zip(ports(second)).zip([2, 4, 4, 2]);
    // GFX12 reads the source of a second move through the addend's port.
    let two_moves = chip.generation() >= Generation::Gfx12 && first.op == Op::VMovB32 && second.op == Op::VMovB32;
    let clash = if two_moves { ports.take(1).any(clashes) } else { ports.any(clashes) };
    require(!clash, "the halves of the pair use the same register bank")
}

impl Rules<'_> {
    pub(super) fn vector(&self) -> Result<Modifiers, Reason> {
        let inst = self.inst;
        let op = self.op;
        let chip = self.chip;
        for (def, &kind) in inst.defs.iter().zip(op.defs()) {
            let fits = match kind {
                Kind::Acc => def.is_in(File::Agpr),
                Kind::Mask if writes_only_exec(op, chip) => def.reg() == Some(implied_mask(op, chip)),
                _ if kind == Kind::Mask || op.has(Flags::SCALAR_RESULT) => {
                    is_general_scalar(def) || def.is_in(File::Null)
                }
                _ => is_vgpr(def),
            };
            require(fits, "a result is in the wrong kind of register")?;
        }
        for (index, (src, &kind)) in inst.srcs.iter().zip(op.srcs()).enumerate() {
            let fits = match kind {
                Kind::Acc => src.is_in(File::Agpr),
                _ if src.is_in(File::Agpr) => false,
                Kind::Mask => is_general_scalar(src) || src.is_in(File::Null),
                Kind::Lane if index == 1 && !op.has(Flags::PERMUTES) => {
                    !is_vgpr(src) && !matches!(src, Operand::Literal(_))
                }
                _ if kind == Kind::Lane || op.has(Flags::SCALAR_SOURCE) => !is_vgpr(src),
                _ if op.has(Flags::PERMUTES) || index == 0 && op.has(Flags::REGISTER_SOURCE) => is_vgpr(src),
                _ if op == Op::VAccvgprWriteB32 => {
                    chip.has(Features::CDNA2) || matches!(src, Operand::Inline(_)) || is_vgpr(src)
                }
                _ => true,
            };
            require(fits, "a source is of the wrong kind")?;
        }
        // From GFX11 on, LLVM takes the amount of these shifts for a 16-bit operand.
        if matches!(op, Op::VAlignbitB32 | Op::VAlignbyteB32) && chip.generation() >= Generation::Gfx11 {
            require(!matches!(inst.srcs[2], Operand::Literal(0x1_0000..)), Reason::WideLiteral)?;
        }
        let limit = if op.has(Flags::ONE_SCALAR) { 1 } else { chip.constant_bus_limit() };
        require(constant_bus_uses(&[inst], chip.target()) <= limit, "it reads too many scalar registers and literals")?;
        // clang lets the result overlap the addend's high half when it needs only the low half of the sum.
        inst.check_wide_mad(chip, 1)?;
        self.swizzle()?;
        if inst.encoding == Encoding::E64 {
            require(!op.has(Flags::SHORT_ONLY), "the operation has no 64-bit encoding")?;
            require(chip.has_vop3_literal() || inst.literal().is_none(), "the 64-bit encoding takes no literal")?;
            Ok(if op.format() == Format::Packed { self.packed_modifiers() } else { self.long_modifiers() })
        } else {
            self.short()
        }
    }

    /// The per-source mask of the sources whose kind passes `test`.
    fn sources(&self, test: impl Fn(Kind) -> bool) -> u8 {
        self.op.srcs().iter().enumerate().map(|(index, &kind)| u8::from(test(kind)) << index).sum()
    }

    /// The per-source mask of the sources that pass `test`.
    fn operands(&self, test: impl Fn(&Operand) -> bool) -> u8 {
        self.inst.srcs.iter().enumerate().map(|(index, src)| u8::from(test(src)) << index).sum()
    }

    /// The bits of `op_sel` that belong to 16-bit operands.
    fn halves(&self) -> u8 {
        let has_half_result =
            self.op.defs().first().is_some_and(|kind| kind.is_16_bit()) && is_vgpr(&self.inst.defs[0]);
        let halved = if self.chip.generation() >= Generation::Gfx11 { self.operands(is_vgpr) } else { u8::MAX };
        self.sources(Kind::is_16_bit) & halved | if has_half_result { Modifiers::RESULT_HIGH } else { 0 }
    }

    /// The literals on which LLVM's syntax cannot put a sign modifier.
    fn unsigned_literals(&self) -> u8 {
        let is_such = |(src, &kind): (&Operand, &Kind)| {
            matches!(src, Operand::Literal(_)) && kind == Kind::F64 || src.is_needless_literal(kind)
        };
        self.inst.srcs.iter().zip(self.op.srcs()).enumerate().map(|(index, src)| u8::from(is_such(src)) << index).sum()
    }

    fn long_modifiers(&self) -> Modifiers {
        let op = self.op;
        let given = self.inst.modifiers;
        let signed = self.sources(|kind| kind.is_float() || op.has(Flags::SIGN_MODIFIERS) && kind != Kind::Mask);

        let signed = signed & !self.unsigned_literals();
        let is_fp8 = op.has(Flags::FROM_FP8 | Flags::TO_FP8);
        let has_float_result = op.defs().first().is_some_and(|kind| kind.is_float()) && !is_fp8;
        let is_class = op.is_compare() && op.srcs()[0] != op.srcs()[1];
        let clamps =
            op.has(Flags::CLAMPS) || has_float_result || self.sources(Kind::is_float) != 0 && !is_class && !is_fp8;
        let is_legacy = matches!(
            op,
            Op::VMadLegacyF16 | Op::VMadLegacyU16 | Op::VMadLegacyI16 | Op::VFmaLegacyF16 | Op::VDivFixupLegacyF16
        );
        let selects = if op.has(Flags::PERMUTES) {
            0b11
        } else if let Some([low, high]) = self.inst.byte_select_bits(self.chip.target()) {
            1 << low | 1 << high
        } else if self.chip.generation() >= Generation::Gfx11 || op.short_form(self.chip).is_none() && !is_legacy {
            self.halves()
        } else {
            0
        };
        Modifiers {
            neg: given.neg & signed,
            abs: if op.defs().len() < 2 { given.abs & signed } else { 0 },
            op_sel: given.op_sel & selects,
            clamp: given.clamp && clamps,
            scale: if has_float_result { given.scale } else { OutputScale::One },
            swizzle: given.swizzle,
            simm16: if op.has(Flags::TRUTH_TABLE) { given.simm16 & 0xff } else { 0 },
            ..Modifiers::default()
        }
    }

    fn packed_modifiers(&self) -> Modifiers {
        let given = self.inst.modifiers;
        if matches!(self.op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32) {
            return Modifiers::default();
        }
        let all = self.sources(|_| true);
        let signed =
            if self.op == Op::VPkMovB32 { 0 } else { self.sources(Kind::is_float) & !self.unsigned_literals() };
        let mixed = self.sources(|kind| kind == Kind::Mixed);
        let is_dot = self.op.class() == Class::Dot;
        let (op_sel, op_sel_hi) = match self.op {
            op if op.has(Flags::NO_SELECTS) => (0, 0),
            _ if is_dot && self.chip.has(Features::CDNA3) => (0, all),
            _ => (given.op_sel & all, given.op_sel_hi & all),
        };
        Modifiers {
            neg: given.neg & if self.op.has(Flags::PICKS_SIGNS) { 0b11 } else { signed },
            neg_hi: given.neg_hi & signed & !mixed,
            abs: given.abs & signed & mixed,
            op_sel,
            op_sel_hi,
            clamp: given.clamp && self.op != Op::VPkMovB32 && (!is_dot || self.op.has(Flags::CLAMPS)),
            swizzle: given.swizzle,
            ..Modifiers::default()
        }
    }

    fn short(&self) -> Result<Modifiers, Reason> {
        let inst = self.inst;
        let op = self.op;
        let chip = self.chip;
        let given = self.inst.modifiers;
        let is_sdwa = matches!(given.swizzle, Swizzle::Sdwa(_));
        require(op.short_form(chip).is_some(), "the operation has no 32-bit encoding")?;
        require(
            is_sdwa || inst.short_sources().skip(1).all(|(_, src)| is_vgpr(&src)),
            "the second source must be a VGPR",
        )?;
        let operands = || inst.defs.iter().zip(op.defs()).chain(inst.srcs.iter().zip(op.srcs()));
        let mut masks = operands().filter(|(_, kind)| **kind == Kind::Mask);
        let is_implied = masks.all(|(mask, _)| mask.reg() == Some(implied_mask(op, chip)));
        require(is_implied || is_sdwa && op.is_compare(), "the lane mask must be VCC")?;
        if inst.encoding == Encoding::Dual {
            require(op.pairs_on(chip.target()), "the operation cannot be half of a pair")?;
            return Ok(Modifiers::default());
        }
        let mut used = Modifiers { swizzle: given.swizzle, ..Modifiers::default() };
        if chip.generation() >= Generation::Gfx11 {
            let is_out_of_reach = |reg: Reg| reg.is_vector() && u16::from(reg.index) >= layout::short::HIGH_HALF;
            let mut halves = operands().filter(|(_, kind)| kind.is_16_bit()).filter_map(|(operand, _)| operand.reg());
            require(!halves.any(is_out_of_reach), "a 16-bit operand lies beyond v127")?;
            used.op_sel = given.op_sel & self.halves();
        }
        let long = self.long_modifiers();
        if is_sdwa || matches!(given.swizzle, Swizzle::Dpp(_)) {
            used.neg = long.neg;
            used.abs = long.abs;
        }
        if is_sdwa && !op.is_compare() && !op.has(Flags::FROM_FP8) {
            used.clamp = given.clamp;
            used.scale = long.scale;
        }
        Ok(used)
    }

    fn swizzle(&self) -> Verdict {
        let inst = self.inst;
        let op = self.op;
        let chip = self.chip;
        let generation = self.chip.generation();
        if inst.modifiers.swizzle == Swizzle::None {
            return Ok(());
        }
        let is_narrow = |kind: &Kind| *kind == Kind::Mask || kind.dwords(chip.target()) == 1 && *kind != Kind::Lane;
        let excluded = Flags::SHORT_ONLY | Flags::NO_SWIZZLE | Flags::PERMUTES | Flags::SCALAR_RESULT;
        let is_plain = !op.has(excluded) && op.class() != Class::Multiply;
        let picks_fp8 = op.has(Flags::FROM_FP8) && matches!(inst.modifiers.swizzle, Swizzle::Sdwa(_));
        require(
            is_plain && (picks_fp8 || op.defs().iter().chain(op.srcs()).all(is_narrow)),
            "the operation takes no swizzle",
        )?;
        require(inst.literal().is_none(), "a swizzle leaves no room for a literal")?;
        let mistyped = self.operands(|src| src.is_inline_float()) & !self.sources(Kind::is_float);
        require(mistyped == 0 && !inst.srcs.contains(&Operand::Scc), "a swizzle takes no such constant")?;
        match inst.modifiers.swizzle {
            Swizzle::Sdwa(sdwa) => return self.sdwa(sdwa),
            Swizzle::Dpp(dpp) => {
                let is_gfx9 = generation == Generation::Gfx9;
                let exists = match dpp.control {
                    DppControl::WaveShl | DppControl::WaveRol | DppControl::WaveShr | DppControl::WaveRor => is_gfx9,
                    DppControl::RowBcast15 | DppControl::RowBcast31 => is_gfx9,
                    DppControl::RowShare(_) => !is_gfx9 || chip.has(Features::CDNA2),
                    DppControl::RowXmask(_) => !is_gfx9,
                    _ => true,
                };
                let in_range = DppControl::from_code(dpp.control.code()) == Some(dpp.control);
                require(exists && in_range && !(is_gfx9 && dpp.fetch_inactive), "the target has no such DPP control")?;
                require(dpp.row_mask | dpp.bank_mask <= 0xf, "a DPP mask exceeds four bits")?;
            }
            Swizzle::Dpp8 { lanes, .. } => {
                require(generation > Generation::Gfx9 && lanes < 1 << 24, "the target has no such DPP8 control")?;
            }
            Swizzle::None => {}
        }
        if inst.encoding == Encoding::E64 || op.is_compare() {
            let is_excluded = op.format() == Format::Packed && op.srcs()[0] != Kind::Mixed
                || matches!(op, Op::VDivScaleF32 | Op::VDivFmasF32 | Op::VDivFixupF32);
            require(generation >= Generation::Gfx11 && !is_excluded, "this encoding takes no DPP")?;
        }
        // The processors with scalar floats also let the second source be a scalar.
        let vector_sources = if chip.has(Features::SCALAR_FLOAT) && op.format() == Format::Valu { 1 } else { 2 };
        require(inst.srcs.iter().take(vector_sources).all(is_vgpr), "a source of DPP must be a VGPR")
    }

    fn sdwa(&self, sdwa: Sdwa) -> Verdict {
        let exists = self.chip.generation() < Generation::Gfx11 && self.inst.encoding == Encoding::E32;
        let is_excluded = self.op.has(Flags::READS_DESTINATION) || self.op == Op::VCvtPkrtzF16F32;
        require(exists && !is_excluded, "this encoding takes no SDWA")?;
        let integers = self.sources(|kind| !kind.is_float() && kind != Kind::Mask);
        let mut used = Sdwa { sext: sdwa.sext & integers & self.operands(|src| src.reg().is_some()), ..sdwa };
        if self.op.has(Flags::SIGN_MODIFIERS | Flags::FROM_FP8) || self.op == Op::VCvtF32Bf16 {
            used.sext = 0;
        }
        if self.op.is_compare() || self.op.has(Flags::FROM_FP8) {
            (used.dst, used.unused) = Default::default();
        }
        if self.op.srcs().len() < 2 {
            used.srcs[1] = Default::default();
        }
        require(sdwa == used, "SDWA selects from an operand that cannot take it")
    }
}
