//! Which instructions a target can encode and execute.

use crate::encode::{implied_mask, writes_only_exec};
use crate::table::FIRST_DUAL_Y_ONLY;
use crate::{
    Cache, Chip, Class, DppControl, Encoding, Features, File, Flags, Format, Generation, Inst, Kind, Modifiers, Op,
    Operand, OutputScale, Reg, Sdwa, Swizzle, Target, layout,
};

/// An instruction breaks a rule of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is illegal on {target}: {reason}", inst.display(*target))]
pub struct Illegal {
    pub inst: Inst,
    pub target: Target,
    pub reason: &'static str,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Inst {
    /// Checks the operands, modifiers and encoding against the rules of `target`.
    pub fn validate(&self, target: Target) -> Result<(), Illegal> {
        self.check(target).map_err(|reason| self.illegal(target, reason))
    }

    /// Checks that `self` and `second` can issue together as one VOPD instruction.
    pub fn validate_pair(&self, second: &Inst, target: Target) -> Result<(), Illegal> {
        self.validate(target)?;
        second.validate(target)?;
        check_pair(self, second, target.chip()).map_err(|reason| self.illegal(target, reason))
    }

    pub(crate) fn illegal(&self, target: Target, reason: &'static str) -> Illegal {
        Illegal { inst: *self, target, reason }
    }

    /// Whether it has as many operands as its operation takes.
    pub(crate) fn is_complete(&self) -> bool {
        let returns_nothing = self.defs.is_empty() && self.op.class() == Class::VectorAtomic;
        (self.defs.len() == self.op.defs().len() || returns_nothing) && self.srcs.len() == self.op.srcs().len()
    }

    pub(crate) fn check(&self, target: Target) -> Verdict {
        require(self.op.exists_on(target), "the target has no such operation")?;
        require(self.is_complete(), "the number of operands is wrong")?;
        require((self.encoding != Encoding::Plain) == self.op.is_valu(), "the operation has no such encoding")?;
        require(self.defs.iter().all(|def| def.reg().is_some()), "a result must be a register")?;
        let rules = Rules { inst: self, op: self.op, chip: target.chip() };
        for (&operand, &kind) in self.defs.iter().zip(self.op.defs()).chain(self.srcs.iter().zip(self.op.srcs())) {
            rules.operand(operand, kind)?;
        }
        require(has_one_literal(self.srcs.iter()), "there are two different literals")?;
        let used = match self.op.format() {
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => rules.scalar(),
            Format::Valu | Format::Packed => rules.vector(),
            Format::Smem => rules.scalar_load(),
            Format::Ds => rules.lds(),
            Format::Global => rules.global(),
            Format::Cache => rules.cache_control(),
            Format::Image => rules.image(),
        }?;
        require(self.modifiers == used, "the operation does not take these modifiers")
    }
}

fn has_one_literal<'a>(srcs: impl Iterator<Item = &'a Operand>) -> bool {
    let mut literals = srcs.filter(|src| matches!(src, Operand::Literal(_)));
    literals.next().is_none_or(|first| literals.all(|other| other == first))
}

fn is_scalar_register(operand: &Operand) -> bool {
    operand.reg().is_some_and(|reg| !reg.is_vector())
}

/// A scalar register that memory instructions can name.
fn is_general_scalar(operand: &Operand) -> bool {
    operand.reg().is_some_and(|reg| matches!(reg.file, File::Sgpr | File::Vcc | File::Ttmp))
}

fn is_vgpr(operand: &Operand) -> bool {
    operand.is_in(File::Vgpr)
}

/// How many different values vector instructions read over the constant bus.
fn constant_bus_uses(insts: &[&Inst], target: Target) -> usize {
    let mut seen = smallvec::SmallVec::<[(Operand, u8); 8]>::new();
    // LLVM counts an implied VCC apart from a named `vcc_lo`.
    let implied_vcc = Reg::new(File::Vcc, 0, 2);
    for inst in insts {
        let implicit = [(Flags::READS_VCC, implied_vcc), (Flags::READS_M0, Reg::M0)];
        let implicit = implicit.into_iter().filter(|entry| inst.op.has(entry.0)).map(|entry| (entry.1.into(), 0));
        let explicit = inst.srcs.iter().zip(inst.op.srcs()).filter_map(|(&src, kind)| match src {
            _ if *kind == Kind::Mask && inst.encoding == Encoding::Dual => Some((implied_vcc.into(), 0)),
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

fn check_pair(first: &Inst, second: &Inst, chip: Chip) -> Verdict {
    require(first.encoding == Encoding::Dual && second.encoding == Encoding::Dual, "both must be halves of a pair")?;
    require(first.op.dual_opcode() < Some(FIRST_DUAL_Y_ONLY), "the operation can only be the second of a pair")?;
    require(has_one_literal(first.srcs.iter().chain(second.srcs.iter())), "the pair has two different literals")?;
    require(constant_bus_uses(&[first, second], chip.target()) <= 2, "the pair reads too many scalars")?;
    // The register behind each port: the result, two sources, and the addend, which has only two banks.
    let ports = |inst: &Inst| {
        let vgpr = |operand: Option<&Operand>| operand.filter(|operand| is_vgpr(operand))?.reg();
        let addend = if inst.op == Op::VFmacF32 { inst.defs.first() } else { inst.srcs.get(2) };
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

/// Each format's method checks its operands and returns the modifiers with all that it cannot encode cleared.
struct Rules<'a> {
    inst: &'a Inst,
    op: Op,
    chip: Chip,
}

impl Rules<'_> {
    fn operand(&self, operand: Operand, kind: Kind) -> Verdict {
        require(!kind.is_literal() || matches!(operand, Operand::Literal(_)), "an operand must be a literal")?;
        match operand {
            Operand::Reg(reg) => {
                require(reg.exists(self.chip), "the target has no such register")?;
                require(reg.dwords == self.inst.dwords(kind, self.chip.target()), "a register has the wrong width")?;
                let alignment = if reg.is_vector() { Chip::vgpr_alignment } else { Chip::sgpr_alignment };
                require(reg.index % alignment(self.chip, reg.dwords) == 0, "a register tuple is misaligned")
            }
            Operand::Inline(_) => {
                let is_misread = operand.is_inline_float() && kind == Kind::B16;
                require(operand.value(kind).is_some() && !is_misread, "there is no such inline constant")
            }
            Operand::Literal(bits) => {
                let is_narrow = matches!(kind, Kind::B16 | Kind::F16 | Kind::K16 | Kind::Mixed);
                require(bits <= 0xffff || !is_narrow, "a literal exceeds 16 bits")
            }
            Operand::Scc => Ok(()),
            Operand::Off => require(matches!(kind, Kind::Base | Kind::Offset), "an operand is missing"),
        }
    }

    fn scalar(&self) -> Result<Modifiers, &'static str> {
        let Inst { defs, srcs, modifiers, .. } = self.inst;
        let is_vector = |operand: &Operand| operand.reg().is_some_and(Reg::is_vector);
        require(!defs.iter().chain(srcs.iter()).any(is_vector), "a scalar operation names a vector register")?;
        if self.op.format() == Format::Sopk || self.op.has(Flags::REGISTER_SOURCE) {
            require(srcs.iter().all(is_scalar_register), "the source must be a register")?;
        }
        match self.op {
            Op::SWaitcntVscnt => require(srcs[0].is_in(File::Null), "the register must be null")?,
            Op::SBarrierSignal => require(srcs[0] == Operand::b32(u32::MAX), "only the group's barrier, -1, exists")?,
            _ => {}
        }
        Ok(Modifiers::simm16(match self.op.format() {
            Format::Sopk | Format::Sopp if !self.op.has(Flags::NO_IMMEDIATE) => modifiers.simm16,
            _ if self.op == Op::SSetGprIdxOn => modifiers.simm16 & 0xf,
            _ => 0,
        }))
    }

    fn vector(&self) -> Result<Modifiers, &'static str> {
        let (inst, op, chip) = (self.inst, self.op, self.chip);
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
        let limit = if op.has(Flags::ONE_SCALAR) { 1 } else { chip.constant_bus_limit() };
        require(constant_bus_uses(&[inst], chip.target()) <= limit, "it reads too many scalar registers and literals")?;
        if matches!(op, Op::VMadU64U32 | Op::VMadI64I32) && chip.has(Features::WIDE_MAD_OVERLAP) {
            let overlaps =
                |src: &Operand| src.reg().zip(inst.defs[0].reg()).is_some_and(|(src, def)| src.overlaps(def));
            require(!inst.srcs.iter().any(overlaps), "the result overlaps a source (wide-mad-overlap)")?;
        }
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
        let has_half_result = self.op.defs().first().is_some_and(|kind| kind.is_16_bit());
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
        let (op, given) = (self.op, self.inst.modifiers);
        let signed = self.sources(|kind| kind.is_float() || op.has(Flags::SIGN_MODIFIERS) && kind != Kind::Mask);

        let signed = signed & !self.unsigned_literals();
        let has_float_result = op.defs().first().is_some_and(|kind| kind.is_float());
        let is_class = op.is_compare() && op.srcs()[0] != op.srcs()[1];
        let clamps = op.has(Flags::CLAMPS) || has_float_result || self.sources(Kind::is_float) != 0 && !is_class;
        let is_legacy = matches!(
            op,
            Op::VMadLegacyF16 | Op::VMadLegacyU16 | Op::VMadLegacyI16 | Op::VFmaLegacyF16 | Op::VDivFixupLegacyF16
        );
        let selects = if op.has(Flags::PERMUTES) {
            0b11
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
        Modifiers {
            neg: given.neg & signed,
            neg_hi: given.neg_hi & signed & !mixed,
            abs: given.abs & signed & mixed,
            op_sel: given.op_sel & all,
            op_sel_hi: given.op_sel_hi & all,
            clamp: given.clamp && self.op != Op::VPkMovB32,
            swizzle: given.swizzle,
            ..Modifiers::default()
        }
    }

    fn short(&self) -> Result<Modifiers, &'static str> {
        let (inst, op, chip, given) = (self.inst, self.op, self.chip, self.inst.modifiers);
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
            (used.neg, used.abs) = (long.neg, long.abs);
        }
        if is_sdwa && !op.is_compare() {
            (used.clamp, used.scale) = (given.clamp, long.scale);
        }
        Ok(used)
    }

    fn swizzle(&self) -> Verdict {
        let (inst, op, chip, generation) = (self.inst, self.op, self.chip, self.chip.generation());
        if inst.modifiers.swizzle == Swizzle::None {
            return Ok(());
        }
        let is_narrow = |kind: &Kind| *kind == Kind::Mask || kind.dwords(chip.target()) == 1 && *kind != Kind::Lane;
        let excluded = Flags::SHORT_ONLY | Flags::NO_SWIZZLE | Flags::PERMUTES | Flags::SCALAR_RESULT;
        let is_plain = !op.has(excluded) && op.class() != Class::Multiply;
        require(is_plain && op.defs().iter().chain(op.srcs()).all(is_narrow), "the operation takes no swizzle")?;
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
        if self.op.has(Flags::SIGN_MODIFIERS) {
            used.sext = 0;
        }
        if self.op.is_compare() {
            (used.dst, used.unused) = Default::default();
        }
        if self.op.srcs().len() < 2 {
            used.srcs[1] = Default::default();
        }
        require(sdwa == used, "SDWA selects from an operand that cannot take it")
    }

    /// The given cache bits that both `fields` and the processor have.
    fn cache(&self, fields: layout::CacheFields) -> Cache {
        let missing = if self.chip.has(Features::CDNA3) { Cache::empty() } else { Cache::SC1 };
        self.inst.modifiers.cache & fields.supported().difference(missing)
    }

    fn offset(&self, range: std::ops::RangeInclusive<i32>) -> Result<Modifiers, &'static str> {
        require(range.contains(&self.inst.modifiers.offset), "the offset is out of range")?;
        Ok(Modifiers::offset(self.inst.modifiers.offset))
    }

    /// Checks the address of a vector memory instruction, and the data that it stores and returns.
    fn address_and_data(&self, data: &[Operand]) -> Verdict {
        let all_in = |file| self.inst.defs.iter().chain(data).all(|operand| operand.is_in(file));
        require(is_vgpr(&self.inst.srcs[0]), "the address must be in VGPRs")?;
        require(all_in(File::Vgpr) || self.chip.has(Features::CDNA2) && all_in(File::Agpr), "the data must be in VGPRs")
    }

    fn scalar_load(&self) -> Result<Modifiers, &'static str> {
        let (Inst { defs, srcs, .. }, fields) = (self.inst, layout::scalar_load(self.chip.generation()));
        require(is_general_scalar(&defs[0]) && is_general_scalar(&srcs[0]), "the result and base must be SGPRs")?;
        let is_offset = is_general_scalar(&srcs[1]) || matches!(srcs[1], Operand::Off | Operand::Reg(Reg::M0));
        require(is_offset, "the offset must be an SGPR")?;
        Ok(Modifiers { cache: self.cache(fields.cache), ..self.offset(fields.offset.signed_range())? })
    }

    fn lds(&self) -> Result<Modifiers, &'static str> {
        let [_, data @ ..] = &*self.inst.srcs else { return Ok(Modifiers::default()) };
        self.address_and_data(data)?;
        if self.op.has(Flags::TWO_OFFSETS) {
            Ok(Modifiers { offset1: self.inst.modifiers.offset1, ..self.offset(0..=0xff)? })
        } else {
            self.offset(self.chip.lds_offsets())
        }
    }

    fn global(&self) -> Result<Modifiers, &'static str> {
        let fields = layout::global(self.chip.generation());
        let [_, data @ .., base] = &*self.inst.srcs else {
            return Ok(Modifiers { cache: self.inst.modifiers.cache & Cache::SCOPE_SYS, ..Modifiers::default() });
        };
        self.address_and_data(data)?;
        require(*base == Operand::Off || is_general_scalar(base), "the base must be in SGPRs")?;
        let cache = self.cache(if self.op.class() == Class::VectorAtomic { fields.atomic_cache } else { fields.cache });
        let returns = self.op.class() == Class::VectorAtomic && !self.inst.defs.is_empty();
        require(!returns || !cache.contains(Cache::SLC | Cache::SCOPE_SYS), "these cache bits mean another policy")?;
        Ok(Modifiers { cache, ..self.offset(self.chip.global_offsets())? })
    }

    fn cache_control(&self) -> Result<Modifiers, &'static str> {
        let cache = if self.chip.has(Features::CDNA3) { self.cache(layout::CACHE_CONTROL) } else { Cache::empty() };
        Ok(Modifiers { cache, ..Modifiers::default() })
    }

    fn image(&self) -> Result<Modifiers, &'static str> {
        let Inst { defs, srcs, modifiers, .. } = self.inst;
        let fields = layout::image(self.chip.generation(), self.op != Op::ImageLoad);
        require(defs.iter().chain(&srcs[..2]).all(is_vgpr), "the result and the coordinates must be in VGPRs")?;
        require(srcs[2..].iter().all(is_general_scalar), "the descriptors must be in SGPRs")?;
        require((1..=0xf).contains(&modifiers.dmask), "dmask must pick one to four channels")?;
        if self.chip.generation() == Generation::Gfx9 {
            let (x, y) = (srcs[0].code(self.chip), srcs[1].code(self.chip));
            require(y == x + 1 && x % u16::from(self.chip.vgpr_alignment(2)) == 0, "the coordinates must be a tuple")?;
        }
        let unnormalized = modifiers.unnormalized && fields.unnormalized.exists();
        Ok(Modifiers { dmask: modifiers.dmask, unnormalized, cache: self.cache(fields.cache), ..Modifiers::default() })
    }
}
