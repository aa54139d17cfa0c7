//! Which instructions a target can encode and execute.

mod matrix;
mod vector;

use crate::{
    Cache, Chip, Class, Encoding, Features, File, Flags, Format, Generation, Inst, Kind, Modifiers, Op, Operand, Reg,
    Target, layout,
};

/// An instruction breaks a rule of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is illegal on {target}: {reason}", inst.display(*target))]
pub struct Illegal {
    pub inst: Inst,
    pub target: Target,
    pub reason: Reason,
}

/// The rule that an instruction breaks. Those that a caller tells apart have a variant each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("a register tuple is misaligned")]
    MisalignedTuple,
    #[error("a literal exceeds 16 bits")]
    WideLiteral,
    #[error("the result overlaps a source (wide-mad-overlap)")]
    WideMadOverlap,
    #[error("{0}")]
    Other(&'static str),
}

impl From<&'static str> for Reason {
    fn from(text: &'static str) -> Reason {
        Reason::Other(text)
    }
}

type Verdict = Result<(), Reason>;

fn require(holds: bool, otherwise: impl Into<Reason>) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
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
        vector::check_pair(self, second, target.chip()).map_err(|reason| self.illegal(target, reason))
    }

    /// As [`validate`](Self::validate), without the reason.
    pub fn is_legal(&self, target: Target) -> bool {
        self.check(target).is_ok()
    }

    /// Whether two instructions, each legal as half of a VOPD pair, are also legal together.
    pub fn pairs_with(&self, second: &Inst, target: Target) -> bool {
        vector::check_pair(self, second, target.chip()).is_ok()
    }

    pub(crate) fn illegal(&self, target: Target, reason: Reason) -> Illegal {
        Illegal { inst: *self, target, reason }
    }

    /// Whether it has as many operands as its operation takes.
    pub(crate) fn is_complete(&self) -> bool {
        let returns_nothing = self.defs.is_empty() && self.op.class() == Class::VectorAtomic;
        (self.defs.len() == self.op.defs().len() || returns_nothing) && self.srcs.len() == self.op.srcs().len()
    }

    /// The erratum `WIDE_MAD_OVERLAP`, applied to the first `dwords` registers of each source.
    pub(crate) fn check_wide_mad(&self, chip: Chip, dwords: u8) -> Verdict {
        if !matches!(self.op, Op::VMadU64U32 | Op::VMadI64I32) || !chip.has(Features::WIDE_MAD_OVERLAP) {
            return Ok(());
        }
        let mut srcs =
            self.srcs.iter().filter_map(|src| src.reg()).map(|reg| Reg { dwords: reg.dwords.min(dwords), ..reg });
        let overlaps = self.defs[0].reg().is_some_and(|def| srcs.any(|src| src.overlaps(def)));
        require(!overlaps, Reason::WideMadOverlap)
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
            Format::Mfma => rules.mfma(),
            Format::Packed if self.op.class() == Class::Matrix => rules.wmma(),
            Format::Valu | Format::Packed => rules.vector(),
            Format::Smem => rules.scalar_load(),
            Format::Ds => rules.lds(),
            Format::Global => rules.global(),
            Format::Scratch => rules.scratch(),
            Format::Buffer => rules.buffer(),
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
                require(reg.index % alignment(self.chip, reg.dwords) == 0, Reason::MisalignedTuple)
            }
            Operand::Inline(_) => {
                let is_misread = operand.is_inline_float() && matches!(kind, Kind::B16 | Kind::Bf16x2);
                require(operand.value(kind).is_some() && !is_misread, "there is no such inline constant")
            }
            Operand::Literal(bits) => {
                let is_sign_extended = (i16::MIN.into()..-16).contains(&(bits as i32));
                let is_narrow = matches!(kind, Kind::B16 | Kind::F16 | Kind::K16 | Kind::Mixed);
                require(bits <= 0xffff || !is_narrow || kind == Kind::B16 && is_sign_extended, Reason::WideLiteral)
            }
            Operand::Scc => Ok(()),
            Operand::Off => {
                require(matches!(kind, Kind::Base | Kind::Offset | Kind::VectorOffset), "an operand is missing")
            }
        }
    }

    fn scalar(&self) -> Result<Modifiers, Reason> {
        let Inst { defs, srcs, modifiers, .. } = self.inst;
        let is_vector = |operand: &Operand| operand.reg().is_some_and(Reg::is_vector);
        require(!defs.iter().chain(srcs.iter()).any(is_vector), "a scalar operation names a vector register")?;
        if self.op.format() == Format::Sopk || self.op.has(Flags::REGISTER_SOURCE) {
            require(srcs.iter().all(is_scalar_register), "the source must be a register")?;
        }
        match self.op {
            Op::SWaitcntVscnt | Op::SWaitcntVmcnt | Op::SWaitcntLgkmcnt => {
                require(srcs[0].is_in(File::Null), "the register must be null")?
            }
            Op::SBarrierSignal => require(srcs[0] == Operand::b32(u32::MAX), "only the group's barrier, -1, exists")?,
            _ => {}
        }
        Ok(Modifiers::simm16(match self.op.format() {
            Format::Sopk | Format::Sopp if !self.op.has(Flags::NO_IMMEDIATE) => modifiers.simm16,
            _ if self.op == Op::SSetGprIdxOn => modifiers.simm16 & 0xf,
            _ => 0,
        }))
    }

    /// The given cache bits that both `fields` and the processor have.
    fn cache(&self, fields: layout::CacheFields) -> Cache {
        let missing = if self.chip.has(Features::CDNA3) { Cache::empty() } else { Cache::SC1 };
        self.inst.modifiers.cache & fields.supported().difference(missing)
    }

    fn offset(&self, range: std::ops::RangeInclusive<i32>) -> Result<Modifiers, Reason> {
        require(range.contains(&self.inst.modifiers.offset), "the offset is out of range")?;
        Ok(Modifiers::offset(self.inst.modifiers.offset))
    }

    /// Checks the address of a vector memory instruction, and the data that it stores and returns.
    fn address_and_data(&self, address: &Operand, data: &[Operand]) -> Verdict {
        let all_in = |file| self.inst.defs.iter().chain(data).all(|operand| operand.is_in(file));
        require(is_vgpr(address) || *address == Operand::Off, "the address must be in VGPRs")?;
        require(all_in(File::Vgpr) || self.chip.has(Features::CDNA2) && all_in(File::Agpr), "the data must be in VGPRs")
    }

    fn scalar_load(&self) -> Result<Modifiers, Reason> {
        let Inst { defs, srcs, .. } = self.inst;
        let fields = layout::scalar_load(self.chip.generation());
        require(is_general_scalar(&defs[0]) && is_general_scalar(&srcs[0]), "the result and base must be SGPRs")?;
        let is_offset = is_general_scalar(&srcs[1]) || matches!(srcs[1], Operand::Off | Operand::Reg(Reg::M0));
        require(is_offset, "the offset must be an SGPR")?;
        Ok(Modifiers { cache: self.cache(fields.cache), ..self.offset(fields.offset.signed_range())? })
    }

    fn lds(&self) -> Result<Modifiers, Reason> {
        let [address, data @ ..] = &*self.inst.srcs else { return Ok(Modifiers::default()) };
        self.address_and_data(address, data)?;
        if self.op.has(Flags::TWO_OFFSETS) {
            Ok(Modifiers { offset1: self.inst.modifiers.offset1, ..self.offset(0..=0xff)? })
        } else {
            self.offset(self.chip.lds_offsets())
        }
    }

    fn global(&self) -> Result<Modifiers, Reason> {
        let fields = layout::global(self.chip.generation());
        let [address, data @ .., base] = &*self.inst.srcs else {
            return Ok(Modifiers { cache: self.inst.modifiers.cache & Cache::SCOPE_SYS, ..Modifiers::default() });
        };
        self.address_and_data(address, data)?;
        require(*base == Operand::Off || is_general_scalar(base), "the base must be in SGPRs")?;
        let cache = self.access_cache(fields.cache, fields.atomic_cache)?;
        Ok(Modifiers { cache, ..self.offset(self.chip.global_offsets())? })
    }

    /// The cache bits of a global, scratch or buffer access.
    fn access_cache(&self, plain: layout::CacheFields, atomic: layout::CacheFields) -> Result<Cache, Reason> {
        let is_atomic = self.op.class() == Class::VectorAtomic;
        let cache = self.cache(if is_atomic { atomic } else { plain });
        let returns = is_atomic && !self.inst.defs.is_empty();
        require(!returns || !cache.contains(Cache::SLC | Cache::SCOPE_SYS), "these cache bits mean another policy")?;
        Ok(cache)
    }

    fn scratch(&self) -> Result<Modifiers, Reason> {
        let offsets = [self.inst.srcs.first(), self.inst.srcs.last()];
        let is_encodable = match offsets.iter().filter(|&&offset| offset != Some(&Operand::Off)).count() {
            _ if layout::scratch_vector_enable(self.chip).exists() => true,
            0 => self.chip.generation() == Generation::Gfx10 && !self.chip.has(Features::RDNA1),
            count => count == 1,
        };
        require(is_encodable, "the target takes either a vector or a scalar offset")?;
        self.global()
    }

    fn buffer(&self) -> Result<Modifiers, Reason> {
        let Inst { defs, srcs, modifiers, .. } = self.inst;
        let fields = layout::buffer(self.chip);
        let [data @ .., address, descriptor, scalar_offset] = &**srcs else { unreachable!("it is complete") };
        self.address_and_data(address, data)?;
        require(modifiers.addressing.is_empty() == (*address == Operand::Off), "the address needs `offen` or `idxen`")?;
        require(data.is_empty() || defs.is_empty() || **defs == *data, "the result must be in place of the data")?;
        require(is_general_scalar(descriptor), "the descriptor must be in SGPRs")?;
        let is_offset = match scalar_offset {
            Operand::Inline(_) => self.chip.generation() < Generation::Gfx12,
            _ => is_general_scalar(scalar_offset) || scalar_offset.is_in(File::M0) || scalar_offset.is_in(File::Null),
        };
        require(is_offset, "the scalar offset must be an SGPR, or before GFX12 an inline constant")?;
        let cache = self.access_cache(fields.cache, fields.atomic_cache)?;
        Ok(Modifiers { cache, addressing: modifiers.addressing, ..self.offset(0..=fields.largest_offset)? })
    }

    fn cache_control(&self) -> Result<Modifiers, Reason> {
        let cache = if self.chip.has(Features::CDNA3) { self.cache(layout::CACHE_CONTROL) } else { Cache::empty() };
        Ok(Modifiers { cache, ..Modifiers::default() })
    }

    fn image(&self) -> Result<Modifiers, Reason> {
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
