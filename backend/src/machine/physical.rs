//! From a machine instruction's operands to those of the instruction table, given a register for each tuple.

use smallvec::SmallVec;
use wavesmith_isa::{self as isa, File, Format, Modifiers, Op, Reg, Target};

use super::inst::Inst;
use super::operand::{Operand, Tuple};

/// The operands and modifiers of a real instruction.
pub struct Physical {
    pub defs: SmallVec<[isa::Operand; 4]>,
    pub srcs: SmallVec<[isa::Operand; 4]>,
    pub modifiers: Modifiers,
}

impl Operand {
    /// A constant that `kind` cannot hold becomes a missing operand, which the instruction table rejects.
    pub fn physical(self, kind: isa::Kind, target: Target, register_of: impl Fn(Tuple) -> Reg) -> isa::Operand {
        match self {
            Operand::Registers(tuple) => register_of(tuple).into(),
            Operand::Constant(bits) => isa::Operand::constant(bits, kind).unwrap_or_default(),
            Operand::Exec => Reg::exec(target).into(),
            Operand::Null if matches!(kind, isa::Kind::Offset | isa::Kind::VectorOffset | isa::Kind::Base) => {
                isa::Operand::Off
            }
            Operand::Null => Reg::new(File::Null, 0, kind.dwords(target)).into(),
        }
    }
}

impl Inst {
    /// `op` is the instruction's operation.
    pub fn physical(&self, op: Op, target: Target, register_of: impl Fn(Tuple) -> Reg) -> Physical {
        let convert = |(operand, &kind): (&Operand, &isa::Kind)| operand.physical(kind, target, &register_of);
        let defs = self.defs.iter().zip(op.defs()).map(convert).collect();
        // A source that the operation reads without naming it, such as VCC, has no kind and drops out here.
        let mut srcs: SmallVec<[isa::Operand; 4]> = self.srcs.iter().zip(op.srcs()).map(convert).collect();
        // An image's coordinates are one tuple here, and two operands in the table.
        if op.format() == Format::Image
            && let Some(coordinates) = srcs[0].reg()
        {
            srcs[0] = coordinates.dword(0).into();
            srcs.insert(1, coordinates.dword(1).into());
        }
        let mut modifiers = self.modifiers;
        for (index, (src, &kind)) in srcs.iter_mut().zip(op.srcs()).enumerate() {
            // One word may be both halves of a packed operand: `v5` becomes the high half of `v[4:5]`, twice.
            if kind == isa::Kind::F32x2
                && let Some(single) = src.reg().filter(|register| register.dwords == 1)
            {
                *src = Reg::new(single.file, single.index & !1, 2).into();
                modifiers.op_sel |= (single.index % 2) << index;
                modifiers.op_sel_hi |= (single.index % 2) << index;
            }
        }
        Physical { defs, srcs, modifiers }
    }
}
