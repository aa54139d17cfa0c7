//! Parts of words: bit fields, byte permutations and dot products.
//!
//! Before GFX11, most two-operand instructions can read a byte or a half of each operand. That is called SDWA.

use smallvec::SmallVec;
use wavesmith_isa::{self as isa, Flags, Generation, Op as Isa, Sdwa, Swizzle};

use super::Selector;
use super::bits::{Bits, Part};
use super::operands::Source;
use crate::ir::fields::{Field, Fields, low_mask};
use crate::ir::{ByteOrder, DotKind, Op, Sign, Value};
use crate::legalize::native::dot_instruction;
use crate::machine::{Operand, RegisterClass};

/// The selector with which `v_perm_b32` gives a zero byte.
const ZERO_BYTE: u8 = 12;

impl Fields for Selector<'_> {
    fn definition_of(&self, value: Value) -> Option<(Op, &[Value])> {
        self.producer(value)
    }

    fn word_of(&self, value: Value) -> Option<u32> {
        self.function.word_of(value)
    }
}

/// A byte or a half of a vector register, which SDWA can read.
#[derive(Clone, Copy)]
pub(super) struct SubWord {
    word: Part,
    part: isa::Part,
    sign: Sign,
}

impl Selector<'_> {
    /// Where some bits of `value` can be read: a word, and an offset in it that is a multiple of `align`.
    pub(super) fn part_at(&self, value: Value, offset: u32, width: u32, align: u32) -> (Part, u32) {
        let (word, offset) = self.locate(value, offset, width, align);
        match self.unshifted[word] {
            Some(unshifted) if offset + width <= 16 && self.producer(word).is_some() => (unshifted, offset + 16),
            _ => (self.bits(word).low(), offset),
        }
    }

    pub(super) fn upper_half(&mut self, word: Part) -> Part {
        self.binary(Op::Shr(Sign::Unsigned), word, Part::Constant(16))
    }

    /// `result` by one instruction from the word that it is a field of, if `operand` is only a step on the way.
    pub(super) fn extract_field(&mut self, result: Value, operand: Value) -> Option<Part> {
        let Field { word, offset, width, sign } = self.as_field(result);
        // The nibbles of a byte often share it, though neither needs it.
        let is_step = self.absorbable(operand).is_some() || self.as_field(operand).width <= 16;
        if width == 32 || word == operand || !is_step && sign == Sign::Unsigned {
            return None;
        }
        let word = self.bits(word).low();
        Some(match (sign, offset) {
            _ if offset + width == 32 => self.binary(Op::Shr(sign), word, Part::Constant(offset)),
            (Sign::Unsigned, 0) => self.binary(Op::And, word, Part::Constant(low_mask(width))),
            _ => self.bit_field(sign, word, offset, width),
        })
    }

    pub(super) fn has_sdwa(&self) -> bool {
        self.hardware.generation() < Generation::Gfx11
    }

    pub(super) fn as_sub_word(&self, value: Value) -> Option<SubWord> {
        use isa::Part::*;
        if !self.has_sdwa() {
            return None;
        }
        let Field { word, offset, width, sign } = self.as_field(value);
        let part = match width {
            8 if offset % 8 == 0 => [Byte0, Byte1, Byte2, Byte3][offset as usize / 8],
            16 if offset % 16 == 0 => [Word0, Word1][offset as usize / 16],
            _ => return None,
        };
        let word = self.bits(word).low();
        self.is_vector(&[word]).then_some(SubWord { word, part, sign })
    }

    /// The same, if reading it so saves the instruction that takes it out.
    pub(super) fn as_absorbable_sub_word(&self, value: Value) -> Option<SubWord> {
        self.absorbable(value).and_then(|_| self.as_sub_word(value))
    }

    /// `op` on these operands, of which some are read as sub-words.
    pub(super) fn on_sub_words(&mut self, op: Isa, operands: &[(Value, Option<SubWord>)]) -> Part {
        let mut sdwa = Sdwa::default();
        let mut sources: SmallVec<[Source; 2]> = SmallVec::new();
        for (index, &(value, sub_word)) in operands.iter().enumerate() {
            sources.push(sub_word.map_or(self.bits(value), |sub_word| sub_word.word.into()).into());
            if let Some(SubWord { part, sign, .. }) = sub_word {
                sdwa.srcs[index] = part;
                sdwa.sext |= u8::from(sign == Sign::Signed) << index;
            }
        }
        let result = self.fresh(self.vector_class, 1);
        self.with_sdwa(op, &[result.into()], &sources, sdwa);
        Part::Word(result.first)
    }

    /// SDWA leaves no room for a literal, and takes an inline float only for a float.
    pub(super) fn with_sdwa(&mut self, op: Isa, defs: &[Operand], sources: &[Source], sdwa: Sdwa) {
        let mut sources: SmallVec<[Source; 2]> = SmallVec::from_slice(sources);
        for (source, &kind) in sources.iter_mut().zip(op.srcs()) {
            let Some(bits) = source.bits.as_constant() else { continue };
            let is_inline = isa::Operand::inline(bits, kind).is_some();
            if !(is_inline && (kind.is_float() || (-16..=64).contains(&(bits as i32)))) {
                source.bits = self.registers(&source.bits, RegisterClass::Scalar).into();
            }
        }
        self.vector_into(op, defs, &sources);
        self.last_modifiers().swizzle = Swizzle::Sdwa(sdwa);
    }

    /// Converts a byte or a half to `f32`, straight from the word that it is in.
    pub(super) fn convert_sub_word(&mut self, sign: Sign, value: Value) -> Option<Part> {
        if self.ranges.unsigned_max(value) <= 0xff {
            let (word, offset) = self.part_at(value, 0, 8, 8);
            let ops = [Isa::VCvtF32Ubyte0, Isa::VCvtF32Ubyte1, Isa::VCvtF32Ubyte2, Isa::VCvtF32Ubyte3];
            return Some(self.vector(ops[offset as usize / 8], 1, &[word.into()]).low());
        }
        let sub_word = self.as_sub_word(value)?;
        let op = if sign == Sign::Signed { Isa::VCvtF32I32 } else { Isa::VCvtF32U32 };
        Some(self.on_sub_words(op, &[(value, Some(sub_word))]))
    }

    /// Each argument is read from the earliest word that has the bytes which are taken from it.
    pub(super) fn permute_bytes(&mut self, mut order: ByteOrder, args: [Value; 2]) -> Part {
        if order == ByteOrder::halves(false, false)
            && let Some(both) = self.round_into_upper_half(args[0], args[1])
        {
            return both;
        }
        let given = order;
        let words = [0, 1].map(|index| {
            let Some((first, last)) = given.bytes_of(index).min().zip(given.bytes_of(index).max()) else {
                return Part::ZERO;
            };
            let (word, offset) = self.part_at(args[index], 8 * u32::from(first), 8 * u32::from(last + 1 - first), 8);
            for byte in order.0.iter_mut().filter(|byte| usize::from(**byte / 4) == index) {
                *byte = *byte - first + offset as u8 / 8;
            }
            word
        });
        self.permute_parts(order, words)
    }

    pub(super) fn permute_parts(&mut self, order: ByteOrder, [first, second]: [Part; 2]) -> Part {
        let selector = u32::from_le_bytes(order.0.map(|byte| if byte == ByteOrder::ZERO { ZERO_BYTE } else { byte }));
        // The instruction counts bytes from its second source on.
        self.vector(Isa::VPermB32, 1, &[second.into(), first.into(), selector.into()]).low()
    }

    pub(super) fn dot(&mut self, kind: DotKind, args: &[Value]) -> Part {
        let op = dot_instruction(kind, self.hardware.target()).expect("other dot products have been expanded");
        let mut sources: SmallVec<[Source; 3]> = args.iter().map(|&arg| self.bits(arg).into()).collect();
        let has_halves = !op.has(Flags::NO_SELECTS);
        for source in sources[..2].iter_mut().filter(|source| has_halves && source.bits.as_constant().is_some()) {
            // Generations differ in what the upper half of a constant operand is.
            source.bits = Bits::from(self.registers(&source.bits, RegisterClass::Scalar));
        }
        let sum = self.vector(op, 1, &sources);
        let modifiers = self.last_modifiers();
        if has_halves {
            *modifiers = isa::Modifiers::packed(3);
        } else if let (DotKind::Integers(_, first, second), true) = (kind, op.has(Flags::PICKS_SIGNS)) {
            modifiers.neg = u8::from(first == Sign::Signed) | u8::from(second == Sign::Signed) << 1;
        }
        sum.low()
    }
}
