//! Rewrites one instruction of machine IR onto physical registers.

use wavesmith_isa::{self as isa, Class, File, Modifiers, Op, Reg};

use super::Lowerer;
use crate::codegen::flat::Action;
use crate::codegen::mask_op::MaskOp;
use crate::machine::{Inst, Kind, Physical};

impl Lowerer<'_> {
    pub(super) fn inst(&mut self, inst: &Inst) {
        let action = match inst.kind {
            Kind::Entry => return,
            Kind::ReadIndexed | Kind::WriteIndexed => return self.indexed_move(inst),
            Kind::Copy if self.moves(inst).next().is_none() => return,
            Kind::Copy => return self.parallel_copy(self.moves(inst).collect()),
            Kind::Plain(op) if inst.accesses_scratch() => {
                let access = inst.physical(op, self.hardware.target(), |it| self.registers.of(it));
                return self.scratch_access(op, access);
            }
            Kind::Plain(op) => Action::Inst(self.physical(op, inst)),
            Kind::Memory(op, access, ordering) => {
                let physical = self.physical(op, inst);
                match ordering {
                    Some(ordering) => Action::Atomic(physical, ordering),
                    None if access.volatile => Action::Volatile(physical),
                    None if op.class() == Class::ScalarLoad && !access.read_only => Action::EarlyScalarLoad(physical),
                    None => Action::Inst(physical),
                }
            }
            Kind::DataAddress(symbol, offset) => {
                let pair = inst.defs[0].tuple().expect("an address goes in registers");
                Action::Address(self.registers.of(pair), symbol, offset)
            }
            Kind::TestMask { .. } => {
                let words = self.hardware.mask_dwords();
                let exec = Reg::exec(self.hardware.target());
                let op = MaskOp::And.for_mask_of(words);
                let unused = match self.hardware.has_null_register() {
                    true => Reg::new(File::Null, 0, words),
                    false => self.registers.scalar_temporaries(0),
                };
                let mask = inst.srcs[0].physical(op.srcs()[1], self.hardware.target(), |it| self.registers.of(it));
                return self.op(op, &[unused.into()], &[exec.into(), mask]);
            }
            Kind::Fence(ordering, scope) => Action::Fence(ordering, scope),
            Kind::Barrier => Action::Barrier,
            Kind::RecordPanic => Action::Call(self.registers.scalar_temporaries(0), self.panic_routine),
        };
        self.push(action);
    }

    /// `inst` with its operands as physical registers, in its shortest encoding.
    fn physical(&mut self, op: Op, inst: &Inst) -> isa::Inst {
        let Physical { defs, srcs, modifiers } = inst.physical(op, self.hardware.target(), |it| self.registers.of(it));
        self.shortest(op, &defs, &srcs, modifiers)
    }

    /// Picks the shortest encoding, and counts the registers as used.
    pub(super) fn shortest(
        &mut self,
        op: Op,
        defs: &[isa::Operand],
        srcs: &[isa::Operand],
        modifiers: Modifiers,
    ) -> isa::Inst {
        for register in defs.iter().chain(srcs).filter_map(|operand| operand.reg()) {
            match register.file {
                File::Sgpr => self.usage.sgprs = self.usage.sgprs.max(register.end()),
                File::Vgpr => self.usage.vgprs = self.usage.vgprs.max(register.end()),
                _ => {}
            }
        }
        isa::Inst::shortest(op, defs, srcs, modifiers, self.hardware.target()).unwrap_or_else(|problem| {
            self.illegal.get_or_insert_with(|| format!("{op:?} {defs:?} {srcs:?}: {problem}"));
            isa::Inst::new(op, defs, srcs, modifiers)
        })
    }

    pub(super) fn op(&mut self, op: Op, defs: &[isa::Operand], srcs: &[isa::Operand]) {
        let inst = self.shortest(op, defs, srcs, Modifiers::default());
        self.push(Action::Inst(inst));
    }
}
