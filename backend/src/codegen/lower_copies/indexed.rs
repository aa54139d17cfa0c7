//! Moves to and from a register that is chosen at run time.
//!
//! ```text
//! RDNA                               GFX9
//! s_mov_b32 m0, s4                   s_set_gpr_idx_on s4, gpr_idx(SRC0)
//! v_movrels_b32 v0, v8               v_mov_b32 v0, v8
//!                                    s_set_gpr_idx_off
//! ```
//!
//! Moves with the same index share the instructions around them where they can.

use wavesmith_isa::{self as isa, Kind as OperandKind, Modifiers, Op, Reg};

use super::Lowerer;
use crate::codegen::flat::registers::RegisterAccess;
use crate::codegen::flat::{Action, Item};
use crate::machine::{Inst, Kind, Operand};

/// The bits of `s_set_gpr_idx_on` that displace a move's source, and its destination.
const DISPLACE_SOURCE: u16 = 1;
const DISPLACE_DESTINATION: u16 = 8;
/// How many instructions back M0 may have been set.
const M0_WINDOW: usize = 32;

impl Lowerer<'_> {
    pub(super) fn indexed_move(&mut self, inst: &Inst) {
        let target = self.hardware.target();
        let physical = |operand: Operand| operand.physical(OperandKind::B32, target, |it| self.registers.of(it));
        let array = self.registers.of(inst.srcs[0].tuple().expect("an array is in registers"));
        let element = isa::Operand::from(array.dword(inst.modifiers.offset as u8));
        let index = physical(inst.srcs[1]);
        let (relative, mode, to, from) = match inst.kind {
            Kind::ReadIndexed => (Op::VMovrelsB32, DISPLACE_SOURCE, physical(inst.defs[0]), element),
            _ => (Op::VMovreldB32, DISPLACE_DESTINATION, element, physical(inst.srcs[2])),
        };
        let is_write = inst.kind == Kind::WriteIndexed;
        if self.hardware.supports(relative) {
            if !self.is_in_m0(index) {
                self.op(Op::SMovB32, &[Reg::M0.into()], &[index]);
            }
            let inst = self.shortest(relative, &[to], &[from], Modifiers::default());
            return self.push(Action::Indexed { inst, array, is_write });
        }

        let on = self.shortest(Op::SSetGprIdxOn, &[], &[index], Modifiers::simm16(mode));
        let off = Action::Inst(isa::Inst::control(Op::SSetGprIdxOff, 0));
        let earlier = self.items.iter().rev().skip(1).find(|item| !matches!(item.action, Action::Indexed { .. }));
        let action = |item: &Item| item.action;
        if self.items.last().map(action) == Some(off) && earlier.map(action) == Some(Action::Inst(on)) {
            self.items.pop();
        } else {
            self.push(Action::Inst(on));
        }
        let inst = self.shortest(Op::VMovB32, &[to], &[from], Modifiers::default());
        self.push(Action::Indexed { inst, array, is_write });
        self.push(off);
    }

    /// Whether this block has put `index` in M0, and changed neither since.
    fn is_in_m0(&self, index: isa::Operand) -> bool {
        for item in self.items.iter().rev().take(M0_WINDOW) {
            let inst = match item.action {
                Action::Indexed { .. } => continue,
                Action::Inst(inst) => inst,
                _ => return false,
            };
            let access = RegisterAccess::of(&inst, self.hardware.target());
            if access.writes(Reg::M0) {
                return inst.op == Op::SMovB32 && inst.srcs[0] == index;
            }
            if index.reg().is_some_and(|index| access.writes(index)) {
                return false;
            }
        }
        false
    }
}
