//! Loads and stores of areas in scratch memory, which `MachineFunction::new_frame_area` gives out.
//!
//! Each lane has its own copy of an area, and only active lanes read or write theirs. Nothing initialises an area.

use wavesmith_isa::{Modifiers, Op as Isa};

use super::Selector;
use super::bits::Part;
use super::memory::Parts;
use crate::ir::Width;
use crate::machine::{Inst, Kind, Operand, scratch};

/// The byte `variable + constant` of a lane's frame. It is aligned to the width of the access, or to 4 for whole words.
#[derive(Clone, Copy)]
pub struct FrameAddress {
    /// A constant, uniform or per-lane offset. It must not be negative, even where `constant` would make up for that:
    /// before GFX12 the hardware checks the register by itself.
    pub variable: Part,
    /// This includes the offset of the area.
    pub constant: u32,
}

impl Selector<'_> {
    /// Loads `words` words, or one narrow value, into vector registers.
    pub(super) fn load_from_frame(&mut self, address: FrameAddress, width: Width, words: u8) -> Parts {
        let widest = scratch::widest_access(**self.hardware);
        let mut parts = Parts::new();
        for done in (0..words).step_by(widest.into()) {
            let result = self.fresh(self.vector_class, widest.min(words - done));
            let (load, _) = scratch_ops(width, result.len);
            let (offsets, modifiers) = self.frame_operands(address, 4 * u32::from(done));
            self.push(Inst { modifiers, ..Inst::new(Kind::Plain(load), &[result.into()], &offsets, self.location) });
            parts.extend(result.words().map(Part::Word));
        }
        parts
    }

    /// Stores whole words, or the low bits of one.
    pub(super) fn store_to_frame(&mut self, address: FrameAddress, width: Width, parts: &[Part]) {
        let mut skip = 0;
        for piece in parts.chunks(scratch::widest_access(**self.hardware).into()) {
            let (_, store) = scratch_ops(width, piece.len() as u8);
            let ([vector_offset, scalar_offset], modifiers) = self.frame_operands(address, skip);
            let srcs = [vector_offset, self.in_vectors(piece), scalar_offset];
            self.push(Inst { modifiers, ..Inst::new(Kind::Plain(store), &[], &srcs, self.location) });
            skip += 4 * piece.len() as u32;
        }
    }

    /// The vector offset, the scalar offset and the immediate of the byte `skip` bytes after `address`.
    fn frame_operands(&mut self, address: FrameAddress, skip: u32) -> ([Operand; 2], Modifiers) {
        let (variable, known) = match address.variable {
            Part::Constant(known) => (None, known),
            word => (Some(word), 0),
        };
        let constant = address.constant.wrapping_add(known).wrapping_add(skip);
        let (far, near) = scratch::split_offset(constant, **self.hardware);
        let base = variable.map_or(Part::Constant(far), |word| self.displaced(word.into(), far.into()).low());
        let offsets = if base == Part::ZERO {
            [Operand::Null; 2]
        } else if self.hardware.has_architected_scratch() && !self.is_vector(&[base]) {
            [Operand::Null, self.in_scalars(&[base])]
        } else {
            [self.in_vectors(&[base]), Operand::Null]
        };
        (offsets, Modifiers::offset(near))
    }
}

/// The load and the store.
fn scratch_ops(width: Width, words: u8) -> (Isa, Isa) {
    match width {
        Width::U8 => (Isa::ScratchLoadUbyte, Isa::ScratchStoreByte),
        Width::I8 => (Isa::ScratchLoadSbyte, Isa::ScratchStoreByte),
        Width::U16 => (Isa::ScratchLoadUshort, Isa::ScratchStoreShort),
        Width::I16 => (Isa::ScratchLoadSshort, Isa::ScratchStoreShort),
        Width::Whole => scratch::word_ops(words),
    }
}
