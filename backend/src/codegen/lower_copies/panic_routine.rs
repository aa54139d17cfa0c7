//! The routine that every failed check of a kernel calls, with only the failing lanes active.
//!
//! Each lane tries to claim the panic record, by a compare-and-swap of the record's site number from 0 to its own. At
//! most one work-item of a dispatch succeeds, and that one stores its global id and the message's values. It also sets
//! the host's flag, if the host has given the module one.

use wavesmith_hsaco::{Bits, EntryState, PanicFlag, PanicRecord};
use wavesmith_isa::{Modifiers, Op, Operand, Reg};

use super::Lowerer;
use crate::codegen::abi::panic_call::{ID, SITE, VALUES};
use crate::codegen::abi::{LOCAL_ID_BITS, PACKET_GROUP_SIZE};
use crate::codegen::flat::{Action, Symbol};
use crate::codegen::mask_op::MaskOp;
use crate::ir::Ordering;

/// The first of the three vector registers in which the routine computes the global id.
const GLOBAL_ID: u8 = 8;

impl Lowerer<'_> {
    pub(super) fn panic_routine(&mut self, entry: &EntryState, group_size: Option<[u32; 3]>) {
        self.origin = Default::default();
        self.push(Action::Label(self.panic_routine));
        let link = self.registers.scalar_temporaries(0);
        let scalars = self.registers.scalar_temporaries(1);
        let vector = |index: u16, dwords: u8| Operand::from(Reg::vgpr(index as u8, dwords));
        let old = vector(ID + 1, 1);
        let zero = vector(SITE + 1, 1);
        self.global_id(entry, group_size, scalars, [old, zero]);

        self.push(Action::Address(scalars, Symbol::PanicRecord, 0));
        self.op(Op::VMovB32, &[zero], &[Operand::b32(0)]);
        let claim = self.shortest(
            Op::GlobalAtomicCmpswap,
            &[old],
            &[zero, vector(SITE, 2), scalars.into()],
            Modifiers::default(),
        );
        self.push(Action::Atomic(claim, Ordering::Relaxed));

        let words = self.hardware.mask_dwords();
        let winner = Reg { dwords: words, ..scalars }.into();
        let exec = Reg::exec(self.hardware.target()).into();
        self.op(Op::VCmpEqU32, &[winner], &[Operand::b32(0), old]);
        self.op(MaskOp::Move.for_mask_of(words), &[exec], &[winner]);
        self.push(Action::Address(scalars, Symbol::PanicRecord, 0));
        let id = (Op::GlobalStoreDwordx3, vector(GLOBAL_ID.into(), 3), PanicRecord::GLOBAL_ID);
        for (op, data, offset) in [id, (Op::GlobalStoreDwordx4, vector(VALUES, 4), PanicRecord::VALUES)] {
            let store = self.shortest(op, &[], &[zero, data, scalars.into()], Modifiers::offset(offset as i32));
            self.push(Action::Inst(store));
        }

        let flag = vector(ID, 2);
        let modifiers = Modifiers::offset(PanicFlag::OFFSET as i32);
        let load = self.shortest(Op::GlobalLoadDwordx2, &[flag], &[zero, scalars.into()], modifiers);
        self.push(Action::Inst(load));
        self.op(Op::VCmpNeU64, &[winner], &[Operand::b32(0), flag]);
        self.op(MaskOp::Move.for_mask_of(words), &[exec], &[winner]);
        self.op(Op::GlobalStoreDword, &[], &[flag, vector(SITE, 1), Operand::Off]);
        self.op(Op::SSetpcB64, &[], &[link.into()]);
    }

    /// Computes `group id * group size + local id` for each axis. `scalars`, `group` and `size` are scratch registers.
    fn global_id(
        &mut self,
        entry: &EntryState,
        group_size: Option<[u32; 3]>,
        scalars: Reg,
        [group, size]: [Operand; 2],
    ) {
        if let (Some(packet), None) = (entry.dispatch_packet, group_size) {
            let modifiers = Modifiers::offset(PACKET_GROUP_SIZE);
            let load = self.shortest(Op::SLoadDwordx2, &[scalars.into()], &[packet.into(), Operand::Off], modifiers);
            self.push(Action::Inst(load));
        }
        for (axis, &group_id) in (0..).zip(entry.group_ids.iter().flatten()) {
            let id = Reg::vgpr(GLOBAL_ID + axis, 1).into();
            self.extract(id, Bits { reg: Reg::vgpr(ID as u8, 1), shift: LOCAL_ID_BITS * axis, width: LOCAL_ID_BITS });
            self.extract(group, group_id);
            match group_size {
                Some(fixed) => self.op(Op::VMovB32, &[size], &[Operand::b32(fixed[usize::from(axis)])]),
                None => self.extract(size, Bits { reg: scalars.dword(axis / 2), shift: 16 * (axis % 2), width: 16 }),
            }
            self.op(Op::VMulLoU32, &[group], &[group, size]);
            self.op(Op::VAddU32, &[id], &[id, group]);
        }
    }

    fn extract(&mut self, to: Operand, Bits { reg, shift, width }: Bits) {
        match width {
            32 => self.op(Op::VMovB32, &[to], &[reg.into()]),
            _ => self.op(Op::VBfeU32, &[to], &[reg.into(), Operand::b32(shift.into()), Operand::b32(width.into())]),
        }
    }
}
