//! Emits arithmetic instructions with operands that their encodings allow.
//!
//! An *inline* constant, such as a small integer, is free in any operand. Any other constant is a *literal*, of which
//! an instruction can hold one. A vector instruction reads literals and scalar registers over the *constant bus*, which
//! carries one or two values. An operand that does not fit is first copied to registers by [`super::materialise`].

use smallvec::SmallVec;
use wavesmith_isa::{self as isa, Flags, Modifiers, Op as Isa};

use super::Selector;
use super::bits::{Bits, Part};
use crate::machine::{Inst, Kind, Operand, RegisterClass};

/// An operand of a vector instruction.
#[derive(Clone, Copy)]
pub struct Source {
    pub bits: Bits,
    pub negate: bool,
    pub absolute: bool,
    /// A lane mask, which has to be in scalar registers.
    pub is_mask: bool,
}

impl Source {
    pub fn mask(bits: impl Into<Bits>) -> Source {
        Source { is_mask: true, ..bits.into().into() }
    }

    pub fn negated(self) -> Source {
        Source { negate: !self.negate, ..self }
    }
}

impl<T: Into<Bits>> From<T> for Source {
    fn from(bits: T) -> Source {
        Source { bits: bits.into(), negate: false, absolute: false, is_mask: false }
    }
}

impl Selector<'_> {
    pub(super) fn is_vector(&self, parts: &[Part]) -> bool {
        parts.iter().filter_map(|part| part.word()).any(|word| self.machine[word].class.is_per_lane())
    }

    pub(super) fn as_inline(&self, bits: Bits) -> Option<Operand> {
        bits.as_constant().filter(|&constant| self.hardware.is_inline(constant, bits.words())).map(Operand::Constant)
    }

    /// The same for source `index` of `op`. A source that is an `f16` has inline floats of its own.
    fn as_inline_source(&self, op: Isa, index: usize, bits: Bits) -> Option<Operand> {
        match op.srcs().get(index) {
            Some(&kind @ (isa::Kind::F16 | isa::Kind::F16x2)) => {
                bits.as_constant().filter(|&bits| isa::Operand::inline(bits, kind).is_some()).map(Operand::Constant)
            }
            _ => self.as_inline(bits),
        }
    }

    /// The modifiers of the instruction that was emitted last.
    pub(super) fn last_modifiers(&mut self) -> &mut Modifiers {
        let block = self.block();
        &mut self.machine[block].insts.last_mut().expect("an instruction has been emitted").modifiers
    }

    /// Emits a scalar instruction with a result of `words` words. With `words` 0 it only sets SCC.
    pub(super) fn scalar(&mut self, op: Isa, words: u8, sources: &[Bits]) -> Bits {
        // Nothing may come between the instruction that sets SCC and those that read it. So if `op` reads SCC, that
        // chain is taken off the block while the operands are copied, and then put back.
        let block = self.block();
        let insts = &mut self.machine[block].insts;
        let chain_start = insts.iter().rposition(|inst| !inst.reads_scc()).filter(|_| op.has(Flags::READS_SCC));
        let chain = insts.split_off(chain_start.unwrap_or(insts.len()));
        let mut literal = None;
        let mut srcs: SmallVec<[Operand; 3]> = SmallVec::new();
        for &bits in sources {
            let operand = match (self.as_inline(bits), bits.as_constant()) {
                (Some(inline), _) => inline,
                (None, Some(constant)) if bits.words() == 1 && literal.is_none_or(|taken| taken == constant) => {
                    literal = Some(constant);
                    Operand::Constant(constant)
                }
                _ => self.in_scalars(&bits),
            };
            srcs.push(operand);
        }
        self.machine[block].insts.extend(chain);
        let result = (words > 0).then(|| self.fresh(RegisterClass::Scalar, words));
        self.emit(op, result.map(Operand::from).as_slice(), &srcs);
        result.map_or(Bits::default(), Bits::from)
    }

    /// Emits a vector instruction with a result of `words` words.
    pub(super) fn vector(&mut self, op: Isa, words: u8, sources: &[Source]) -> Bits {
        let result = self.fresh(self.vector_class, words);
        self.vector_into(op, &[result.into()], sources);
        result.into()
    }

    pub(super) fn vector_into(&mut self, op: Isa, defs: &[Operand], sources: &[Source]) {
        let sources: SmallVec<[Source; 4]> = sources.iter().map(|&source| self.with_sign_folded(source)).collect();
        let mut inst = Inst::new(Kind::Plain(op), defs, &[], self.location);
        inst.modifiers = sign_modifiers(&sources);
        inst.srcs.resize(sources.len(), Operand::Null);
        // Whether the 32-bit encoding is possible. On GFX9 only that one can hold a literal.
        let is_short = defs.len() == 1
            && defs[0].words().all(|word| self.machine[word].class.is_per_lane())
            && sources.iter().all(|source| !(source.negate || source.absolute || source.is_mask));

        // The constant bus goes first to masks, which can be read no other way. Then it goes to the operands that would
        // cost most to copy: those with no copy yet, and of those the wider.
        let mut order: SmallVec<[usize; 3]> = (0..sources.len()).collect();
        order.sort_by_key(|&index| {
            let Source { bits, is_mask, .. } = sources[index];
            let has_copy = || self.operand_cache.has_copy(&bits, self.vector_class);
            (!is_mask, !self.is_vector(&bits) && has_copy(), 2 - bits.words())
        });
        let mut bus: SmallVec<[(Bits, Operand); 2]> = SmallVec::new();
        for index in order {
            let Source { bits, is_mask, .. } = sources[index];
            inst.srcs[index] = if let Some(inline) = self.as_inline_source(op, index, bits).filter(|_| !is_mask) {
                inline
            } else if let Some(&(_, operand)) = bus.iter().find(|(other, _)| *other == bits && !is_mask) {
                operand
            } else if !is_mask && (self.is_vector(&bits) || bus.len() >= self.hardware.constant_bus(op)) {
                self.in_vectors(&bits)
            } else {
                let others_are_vectors =
                    (0..sources.len()).all(|other| other == index || self.is_vector(&sources[other].bits));
                let is_first_literal = bus.iter().all(|(_, operand)| !matches!(operand, Operand::Constant(_)));
                let literal = bits.as_constant().filter(|&constant| {
                    !is_mask
                        && is_first_literal
                        && self.hardware.takes_literal(op, index, constant, is_short && others_are_vectors)
                });
                let operand = literal.map_or_else(|| self.in_scalars(&bits), Operand::Constant);
                bus.push((bits, operand));
                operand
            };
        }
        self.push(inst);
    }

    /// A literal takes no modifiers, so its negation or absolute value is computed here.
    fn with_sign_folded(&self, source: Source) -> Source {
        match source.bits.top() {
            Part::Constant(top) if source.bits.as_constant().is_some() && self.as_inline(source.bits).is_none() => {
                let cleared = u32::from(source.absolute) << 31;
                let flipped = u32::from(source.negate) << 31;
                let top = (top & !cleared) ^ flipped;
                Source { bits: source.bits.with_top(Part::Constant(top)), negate: false, absolute: false, ..source }
            }
            _ => source,
        }
    }

    /// Whether a three-operand instruction could read `sources` without a copy of any.
    pub(super) fn fits_directly(&self, op: Isa, sources: &[Bits]) -> bool {
        let on_bus = || sources.iter().filter(|&&bits| !self.is_vector(&bits) && self.as_inline(bits).is_none());
        let literals = on_bus().filter(|bits| bits.as_constant().is_some()).count();
        on_bus().count() <= self.hardware.constant_bus(op) && literals <= usize::from(self.hardware.has_vop3_literal())
    }
}

fn sign_modifiers(sources: &[Source]) -> Modifiers {
    let bits =
        |is_set: fn(&Source) -> bool| sources.iter().rfold(0, |bits, source| bits << 1 | u8::from(is_set(source)));
    Modifiers { neg: bits(|source| source.negate), abs: bits(|source| source.absolute), ..Modifiers::default() }
}
