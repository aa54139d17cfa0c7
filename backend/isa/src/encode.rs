//! Instructions to bytes.

use crate::layout::{self, Header, Word, dual, long, mfma, put_each, scalar, short, swizzle};
use crate::operand::VGPR_CODE;
use crate::table::{LDS_BIT, ShortForm};
use crate::{
    Chip, Class, Encoding, Features, File, Flags, Format, Generation, Illegal, Inst, Kind, Modifiers, Op, Operand, Reg,
    Swizzle, Target,
};

impl Inst {
    /// Appends the instruction's bytes, or says why it is illegal.
    pub fn encode(&self, target: Target, bytes: &mut Vec<u8>) -> Result<(), Illegal> {
        self.validate(target)?;
        if self.encoding == Encoding::Dual {
            return Err(self.illegal(target, "half of a pair cannot be encoded alone".into()));
        }
        let chip = target.chip();
        let opcode = self.op.opcode(chip).expect("validated");
        let encoder = Encoder { inst: self, chip, opcode };
        let (word, dwords) = match self.op.format() {
            Format::Sop1 => encoder.scalar(layout::SOP1),
            Format::Sop2 => encoder.scalar(layout::SOP2),
            Format::Sopc => encoder.scalar(layout::SOPC),
            Format::Sopk => encoder.immediate(layout::SOPK),
            Format::Sopp => encoder.immediate(layout::SOPP),
            Format::Smem => encoder.scalar_load(),
            Format::Valu if self.encoding == Encoding::E32 => encoder.short(),
            Format::Valu => encoder.long(),
            Format::Packed => encoder.packed(),
            Format::Ds => encoder.lds(),
            Format::Mfma => encoder.mfma(),
            Format::Global | Format::Scratch => encoder.global(),
            Format::Buffer => encoder.buffer(),
            Format::Cache => (layout::CACHE.put(opcode) | layout::CACHE_CONTROL.put(self.modifiers.cache), 2),
            Format::Image => encoder.image(),
        };
        append(bytes, word, dwords, self.literal());
        Ok(())
    }

    /// Appends the VOPD instruction that issues `self` and `second` together.
    pub fn encode_pair(&self, second: &Inst, target: Target, bytes: &mut Vec<u8>) -> Result<(), Illegal> {
        self.validate_pair(second, target)?;
        let mut word = layout::VOPD.put(0);
        for (half, inst) in [self, second].into_iter().enumerate() {
            word |= dual::OPCODES[half].put(inst.op.dual_opcode().expect("validated"));
            word |= dual::DSTS[half].put(inst.defs[0].code(target.chip()) >> half & 0xff >> half);
            for (field, (_, src)) in dual::SRCS[half].iter().zip(inst.short_sources()) {
                word |= field.put(src.code(target.chip()));
            }
        }
        append(bytes, word, layout::VOPD.dwords, self.literal().or(second.literal()));
        Ok(())
    }

    /// The sources that have a field in the 32-bit and scalar encodings, with their positions.
    pub(crate) fn short_sources(&self) -> impl Iterator<Item = (usize, Operand)> {
        let has_field = |&(index, _): &(usize, Operand)| has_short_field(self.op.srcs()[index]);
        self.srcs.iter().copied().enumerate().filter(has_field)
    }
}

pub(crate) fn has_short_field(kind: Kind) -> bool {
    kind != Kind::Mask && !kind.is_literal()
}

fn append(bytes: &mut Vec<u8>, word: Word, dwords: usize, literal: Option<u32>) {
    bytes.extend_from_slice(&word.to_le_bytes()[..4 * dwords]);
    if let Some(literal) = literal {
        bytes.extend_from_slice(&literal.to_le_bytes());
    }
}

/// Each method gives the bits of a legal instruction and their length in dwords, without the literal.
struct Encoder<'a> {
    inst: &'a Inst,
    chip: Chip,
    opcode: u16,
}

impl Encoder<'_> {
    fn code(&self, operand: Option<&Operand>) -> u16 {
        operand.map_or(0, |operand| operand.code(self.chip))
    }

    fn def(&self, index: usize) -> u16 {
        self.code(self.inst.defs.get(index))
    }

    fn src(&self, index: usize) -> u16 {
        self.code(self.inst.srcs.get(index))
    }

    fn uses_accumulators(&self) -> bool {
        self.inst.defs.iter().chain(self.inst.srcs.iter()).any(|operand| operand.is_in(File::Agpr))
    }

    fn scalar(&self, header: Header) -> (Word, usize) {
        let mut word = header.put(self.opcode) | scalar::DST.put(self.def(0));
        for (field, (_, src)) in scalar::SRCS.iter().zip(self.inst.short_sources()) {
            word |= field.put(src.code(self.chip));
        }
        (word | scalar::SRCS[1].put(self.inst.modifiers.simm16), header.dwords)
    }

    fn immediate(&self, header: Header) -> (Word, usize) {
        let register = scalar::DST.put(self.def(0) | self.src(0));
        (header.put(self.opcode) | register | scalar::SIMM16.put(self.inst.modifiers.simm16), header.dwords)
    }

    fn scalar_load(&self) -> (Word, usize) {
        use layout::ScalarLoad as Fields;
        let fields = layout::scalar_load(self.chip.generation());
        let offset = self.inst.modifiers.offset;
        let immediate = fields.offset.put(offset as u32);
        let register = Fields::OFFSET_REGISTER.put(self.src(1));
        let offsets = match self.inst.srcs[1] {
            _ if self.chip.generation() > Generation::Gfx9 => immediate | register,
            Operand::Off => immediate | Fields::HAS_IMMEDIATE.put(true),
            // GFX9 can also name the register in the field of the immediate. clang never does, so neither do we.
            _ => immediate | register | Fields::HAS_IMMEDIATE.put(true) | Fields::HAS_REGISTER.put(true),
        };
        let registers = Fields::DST.put(self.def(0)) | Fields::BASE.put(self.src(0) / 2);
        let cache = fields.cache.put(self.inst.modifiers.cache);
        (fields.header.put(self.opcode) | registers | offsets | cache, fields.header.dwords)
    }

    fn short(&self) -> (Word, usize) {
        let (form, opcode) = self.inst.op.short_form(self.chip).expect("validated");
        let half = |bit: u8| if self.inst.modifiers.op_sel & bit != 0 { short::HIGH_HALF } else { 0 };
        let mut srcs = [0; 2];
        for (code, (index, src)) in srcs.iter_mut().zip(self.inst.short_sources()) {
            *code = src.code(self.chip) | half(1 << index);
        }
        let dst = short::DST.put(self.def(0) | half(Modifiers::RESULT_HIGH));
        let word = match form {
            ShortForm::Vop1 => layout::VOP1.put(opcode) | dst,
            ShortForm::Vop2 => layout::VOP2.put(opcode) | dst | short::SRCS[1].put(srcs[1]),
            ShortForm::Vopc => layout::VOPC.put(opcode) | short::SRCS[1].put(srcs[1]),
        };
        self.with_first_source(word, 1, short::SRCS[0], srcs[0])
    }

    fn long(&self) -> (Word, usize) {
        let Modifiers { mut neg, mut abs, op_sel, scale, simm16, .. } = self.inst.modifiers;
        let mut scale = scale as u8;
        if self.inst.op.has(Flags::TRUTH_TABLE) {
            neg = simm16 as u8;
            abs = simm16 as u8 >> 3;
            scale = simm16 as u8 >> 6;
        }
        let modifiers = long::NEG.put(neg) | long::ABS.put(abs) | long::OP_SEL.put(op_sel) | long::SCALE.put(scale);
        self.finish_long(layout::vop3(self.chip.generation()), modifiers | long::CARRY.put(self.def(1)))
    }

    fn packed(&self) -> (Word, usize) {
        let Modifiers { neg, abs, neg_hi, op_sel, op_sel_hi, .. } = self.inst.modifiers;
        // LLVM sets the bits that select nothing.
        let idle = if self.inst.op.has(Flags::NO_SELECTS) { u8::MAX } else { u8::MAX << self.inst.srcs.len() };
        let selects = long::PACKED_OP_SEL.put(op_sel) | put_each(&long::OP_SEL_HI, op_sel_hi | idle);
        self.finish_long(
            layout::vop3p(self.chip.generation()),
            selects | long::NEG.put(neg) | long::ABS.put(neg_hi | abs),
        )
    }

    fn mfma(&self) -> (Word, usize) {
        let Inst { defs, srcs, modifiers, .. } = self.inst;
        let mut word = mfma::CBSZ.put(modifiers.cbsz) | mfma::BLGP.put(modifiers.blgp | modifiers.neg);
        word |= mfma::SUMS_IN_ACCUMULATORS.put(defs[0].is_in(File::Agpr) && self.chip.has(Features::CDNA2));
        for (field, factor) in mfma::FACTORS_IN_ACCUMULATORS.iter().zip(srcs.iter()) {
            word |= field.put(factor.is_in(File::Agpr));
        }
        self.finish_long(layout::vop3p(self.chip.generation()), word)
    }

    fn finish_long(&self, header: Header, modifiers: Word) -> (Word, usize) {
        let operands = long::DST.put(self.def(0)) | long::SRCS[1].put(self.src(1)) | long::SRCS[2].put(self.src(2));
        let word = header.put(self.opcode) | operands | modifiers | long::CLAMP.put(self.inst.modifiers.clamp);
        self.with_first_source(word, header.dwords, long::SRCS[0], self.src(0))
    }

    /// Puts the first source in its field, or in the dword that a swizzle adds.
    fn with_first_source(&self, word: Word, dwords: usize, field: layout::Field, code: u16) -> (Word, usize) {
        use swizzle::*;
        let Modifiers { neg, abs, clamp, scale, .. } = self.inst.modifiers;
        let (marker, extra) = match self.inst.modifiers.swizzle {
            Swizzle::None => return (word | field.put(code), dwords),
            Swizzle::Dpp8 { lanes, fetch_inactive } => {
                (if fetch_inactive { DPP8_FETCH_INACTIVE_CODE } else { DPP8_CODE }, DPP8_LANES.put(lanes))
            }
            Swizzle::Dpp(dpp) => {
                let mut extra = DPP_CONTROL.put(dpp.control.code());
                extra |= DPP_ROW_MASK.put(dpp.row_mask) | DPP_BANK_MASK.put(dpp.bank_mask);
                extra |= DPP_BOUND_CTRL.put(dpp.bound_ctrl) | DPP_FETCH_INACTIVE.put(dpp.fetch_inactive);
                if self.inst.encoding == Encoding::E32 {
                    extra |= put_each(&DPP_NEG, neg) | put_each(&DPP_ABS, abs);
                }
                (DPP_CODE, extra)
            }
            Swizzle::Sdwa(sdwa) => {
                let mut extra = put_each(&SDWA_SEXT, sdwa.sext) | put_each(&SDWA_NEG, neg) | put_each(&SDWA_ABS, abs);
                for (index, src) in self.inst.short_sources() {
                    extra |= SDWA_PARTS[index].put(sdwa.srcs[index] as u8);
                    extra |= SDWA_IS_SCALAR[index].put(src.code(self.chip) < VGPR_CODE);
                }
                if !self.inst.op.is_compare() {
                    extra |= SDWA_DST.put(sdwa.dst as u8) | SDWA_UNUSED.put(sdwa.unused as u8);
                    extra |= SDWA_CLAMP.put(clamp) | SDWA_SCALE.put(scale as u8);
                } else if self.inst.defs[0] != implied_mask(self.inst.op, self.chip).into() {
                    extra |= SDWA_MASK.put(self.def(0)) | SDWA_HAS_MASK.put(true);
                }
                (SDWA_CODE, extra)
            }
        };
        (word | field.put(marker) | (extra | SRC0.put(code)) << (32 * dwords), dwords + 1)
    }

    fn lds(&self) -> (Word, usize) {
        let fields = layout::lds(self.chip.generation());
        let Modifiers { offset, offset1, .. } = self.inst.modifiers;
        let mut word = fields.header.put(self.opcode) | fields.accumulators.put(self.uses_accumulators());
        word |= layout::Lds::OFFSET.put(offset as u32) | layout::Lds::OFFSETS[1].put(offset1);
        for (index, field) in layout::Lds::SRCS.iter().enumerate() {
            word |= field.put(self.src(index));
        }
        (word | layout::Lds::DST.put(self.def(0)), fields.header.dwords)
    }

    fn global(&self) -> (Word, usize) {
        let fields = layout::global(self.chip.generation());
        let inst = self.inst;
        let mut word = fields.header.put(self.opcode) | fields.to_lds.put(self.opcode & LDS_BIT != 0);
        word |= fields.offset.put(inst.modifiers.offset as u32) | fields.accumulators.put(self.uses_accumulators());
        let address = inst.srcs.first().filter(|&&address| address != Operand::Off);
        word |= fields.dst.put(self.def(0)) | fields.address.put(self.code(address));
        let base = *inst.srcs.last().unwrap_or(&Operand::Off);
        word |= if inst.op.format() == Format::Scratch {
            let has_none = address.is_none() && base == Operand::Off && self.chip.generation() == Generation::Gfx10;
            fields.segment.put(layout::Global::SCRATCH_SEGMENT)
                | layout::scratch_vector_enable(self.chip).put(address.is_some())
                | fields.base.put(if has_none { layout::Global::NO_OFFSETS } else { base.code(self.chip) })
        } else {
            fields.segment.put(layout::Global::SEGMENT) | fields.base.put(base.code(self.chip))
        };
        if let [_, data, _] = *inst.srcs {
            word |= fields.data.put(data.code(self.chip));
        }
        word |= match inst.op.class() {
            Class::VectorAtomic => {
                fields.atomic_cache.put(inst.modifiers.cache) | fields.returns.put(!inst.defs.is_empty())
            }
            _ => fields.cache.put(inst.modifiers.cache),
        };
        (word, fields.header.dwords)
    }

    fn buffer(&self) -> (Word, usize) {
        let fields = layout::buffer(self.chip);
        let Inst { op, defs, srcs, modifiers, .. } = self.inst;
        let [data @ .., address, descriptor, scalar_offset] = &**srcs else { unreachable!("validated") };
        let mut word = fields.header.put(self.opcode) | fields.to_lds.put(self.opcode & LDS_BIT != 0);
        word |= fields.offset.put(modifiers.offset as u32) | fields.addressing.put(modifiers.addressing.bits());
        word |= fields.data.put(self.code(data.first().or(defs.first())));
        word |= fields.accumulators.put(self.uses_accumulators()) | fields.format.put(true);
        word |= fields.address.put(self.code(Some(address).filter(|&&address| address != Operand::Off)));
        word |= fields.descriptor.put(descriptor.code(self.chip) >> fields.descriptor_shift);
        word |= fields.scalar_offset.put(scalar_offset.code(self.chip));
        word |= match op.class() {
            Class::VectorAtomic => fields.atomic_cache.put(modifiers.cache) | fields.returns.put(!defs.is_empty()),
            _ => fields.cache.put(modifiers.cache),
        };
        (word, fields.header.dwords)
    }

    fn image(&self) -> (Word, usize) {
        let fields = layout::image(self.chip.generation(), self.inst.op != Op::ImageLoad);
        let Modifiers { dmask, unnormalized, cache, .. } = self.inst.modifiers;
        let scattered = fields.scattered.exists() && self.src(1) != self.src(0) + 1;
        let mut word = fields.header.put(self.opcode) | fields.dimension.put(layout::Image::TWO_DIMENSIONS);
        word |= fields.dmask.put(dmask) | fields.unnormalized.put(unnormalized) | fields.cache.put(cache);
        word |= fields.dst.put(self.def(0)) | fields.x.put(self.src(0)) | fields.y.put(self.src(1));
        word |= fields.image.put(self.src(2) >> fields.descriptor_shift);
        word |= fields.sampler.put(self.src(3) >> fields.descriptor_shift);
        (word | fields.scattered.put(scattered), fields.header.dwords + usize::from(scattered))
    }
}

/// The lane mask that the 32-bit encoding of `op` reads or writes.
pub(crate) fn implied_mask(op: Op, chip: Chip) -> Reg {
    if writes_only_exec(op, chip) { Reg::exec(chip.target()) } else { Reg::vcc(chip.target()) }
}

pub(crate) fn writes_only_exec(op: Op, chip: Chip) -> bool {
    op.is_compare() && op.has(Flags::WRITES_EXEC) && chip.generation() > Generation::Gfx9
}
