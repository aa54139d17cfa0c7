//! The instructions that set scratch memory up and access it.

use wavesmith_hsaco::ScratchBuffer;
use wavesmith_isa::{Op, Operand};

use super::Lowerer;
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
