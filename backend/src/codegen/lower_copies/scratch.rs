//! The instructions that set scratch memory up and access it.

use smallvec::smallvec;
use wavesmith_hsaco::ScratchBuffer;
use wavesmith_isa::{Features, File, Modifiers, Op, Operand, Reg};

use super::Lowerer;
use super::copies::MoveSource;
use super::registers::Storage;
use crate::codegen::flat::Action;
use crate::machine::{Physical, scratch};

impl Lowerer<'_> {
    /// Moves the descriptor's base to this wave's part of the buffer. The register of the offset is free afterwards.
    pub(super) fn scratch_prologue(&mut self, ScratchBuffer { descriptor, wave_offset }: ScratchBuffer) {
        let low = Operand::from(descriptor.dword(0));
        let high = Operand::from(descriptor.dword(1));
        self.op(Op::SAddU32, &[low], &[low, wave_offset.into()]);
        self.op(Op::SAddcU32, &[high], &[high, Operand::b32(0)]);
    }

    /// Makes as many of the first `moves` as one load or store can. Returns how many that is, which may be none.
    pub(super) fn spill_or_reload(&mut self, moves: &[(Storage, MoveSource)]) -> usize {
        let ends = |entry: &(Storage, MoveSource)| match *entry {
            (Storage::Slot(offset), MoveSource::Storage(Storage::Register(register))) => Some((true, offset, register)),
            (Storage::Register(register), MoveSource::Storage(Storage::Slot(offset))) => {
                Some((false, offset, register))
            }
            _ => None,
        };
        let Some((is_store, offset, first)) = moves.first().and_then(ends) else { return 0 };
        if first.file != File::Vgpr && !(first.file == File::Agpr && self.hardware.has(Features::CDNA2)) {
            return 0;
        }
        let is_aligned = first.index.is_multiple_of(self.hardware.vgpr_alignment(2));
        let widest = if is_aligned { scratch::widest_access(**self.hardware) } else { 1 };
        let continues = |&(word, entry): &(u8, &(Storage, MoveSource))| {
            let next = first.index.checked_add(word).map(|index| Reg { index, ..first });
            ends(entry) == next.map(|register| (is_store, offset + 4 * u32::from(word), register))
        };
        let words = (0..widest).zip(moves).take_while(continues).count();

        let data = Operand::from(Reg { dwords: words as u8, ..first });
        let (far, near) = scratch::split_offset(offset, **self.hardware);
        let base = self.scalar_offset(far);
        let modifiers = Modifiers::offset(near);
        let (load, store) = scratch::word_ops(words as u8);
        if is_store {
            self.scratch_access(
                store,
                Physical { defs: smallvec![], srcs: smallvec![Operand::Off, data, base], modifiers },
            );
        } else {
            self.scratch_access(
                load,
                Physical { defs: smallvec![data], srcs: smallvec![Operand::Off, base], modifiers },
            );
        }
        words
    }

    /// The scalar operand that skips `bytes` of each lane's scratch memory.
    fn scalar_offset(&mut self, bytes: u32) -> Operand {
        if bytes == 0 {
            return Operand::Off;
        }
        let lanes = if self.hardware.has_architected_scratch() { 1 } else { self.hardware.wave_size() };
        // The first pair of temporaries may hold a word of this very copy.
        let temporary = self.registers.scalar_temporaries(1).dword(0).into();
        self.op(Op::SMovB32, &[temporary], &[Operand::b32(bytes * u32::from(lanes))]);
        temporary
    }

    /// `op` is a `scratch_` instruction.
    pub(super) fn scratch_access(&mut self, op: Op, access: Physical) {
        let Some((op, Physical { defs, srcs, modifiers })) = scratch::real_instruction(op, access, **self.hardware)
        else {
            self.illegal.get_or_insert_with(|| format!("{op:?} has no form as a buffer instruction"));
            return;
        };
        let inst = self.shortest(op, &defs, &srcs, modifiers);
        self.push(Action::Inst(inst));
    }
}
