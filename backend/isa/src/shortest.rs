//! Choosing among the instructions that do the same thing.

use crate::{Class, Encoding, Features, Flags, Format, Illegal, Inst, Kind, Modifiers, Op, Operand, Target};

impl Inst {
    /// The shortest legal instruction that does what `op` does with these operands, or why there is none.
    ///
    /// It may exchange the first two sources and use another operation, such as `s_movk_i32` or `v_fmac_f32`; the
    /// registers that are read and written, SCC included, stay the same.
    pub fn shortest(
        op: Op,
        defs: &[Operand],
        srcs: &[Operand],
        modifiers: Modifiers,
        target: Target,
    ) -> Result<Inst, Illegal> {
        let given = Inst::new(op, defs, srcs, modifiers);
        if !given.is_complete() || !op.exists_on(target) {
            return given.validate(target).map(|()| given);
        }
        given.check_wide_mad(target.chip(), 2).map_err(|reason| given.illegal(target, reason))?;
        let swapped = given.swapped();
        let orders = || std::iter::once(&given).chain(&swapped);
        let short = |inst: &Inst| inst.op.has_e32(target).then_some(Inst { encoding: Encoding::E32, ..*inst });
        let legal = |inst: Inst| inst.is_legal(target).then_some(inst);
        let found = orders()
            .find_map(|inst| inst.compact(target).and_then(|inst| legal(short(&inst).unwrap_or(inst))))
            .or_else(|| orders().find_map(|inst| legal(short(inst)?)))
            .or_else(|| orders().find_map(|&inst| legal(inst)));
        found.map_or_else(|| given.validate(target).map(|()| given), Ok)
    }

    /// The same computation with the first two sources exchanged, legal or not.
    pub fn swapped(&self) -> Option<Inst> {
        let mut swapped = Inst { op: self.op.swapped()?, modifiers: self.modifiers.swapped()?, ..*self };
        swapped.srcs.swap(0, 1);
        Some(swapped)
    }

    /// A shorter operation that suits these very operands.
    fn compact(&self, target: Target) -> Option<Inst> {
        // A packed operation's high half reads the high halves of its sources only if `op_sel_hi` says so.
        let picks_halves = self.op.format() == Format::Packed && !self.op.has(Flags::NO_SELECTS);
        let plain = Modifiers { op_sel_hi: if picks_halves { 0b111 } else { 0 }, ..Modifiers::default() };
        // The short forms of dot products read a constant differently.
        let has_constant = || self.srcs.iter().any(|src| src.reg().is_none());
        if self.modifiers != plain || (self.op.class() == Class::Dot && has_constant()) {
            return None;
        }
        let defs = &*self.defs;
        let srcs = &*self.srcs;
        let with = |op, srcs: &[Operand], simm16| Some(Inst::new(op, defs, srcs, Modifiers::simm16(simm16)));
        let signed = |bits: u32| i16::try_from(bits as i32).ok().map(|short| short as u16);
        let inline = |bits: u32| Operand::inline(bits.into(), Kind::B32);
        match (self.op, srcs) {
            (Op::SMovB32, &[Operand::Literal(bits)]) => match signed(bits) {
                Some(short) => with(Op::SMovkI32, &[], short),
                None => with(Op::SBrevB32, &[inline(bits.reverse_bits())?], 0),
            },
            (Op::VMovB32, &[Operand::Literal(bits)]) => with(Op::VBfrevB32, &[inline(bits.reverse_bits())?], 0),
            (Op::SAddI32, &[src, Operand::Literal(bits)]) if src == defs[0] => with(Op::SAddkI32, &[], signed(bits)?),
            (Op::SMulI32, &[src, Operand::Literal(bits)]) if src == defs[0] => with(Op::SMulkI32, &[], signed(bits)?),
            (op, &[a, b, addend]) if Some(&addend) == defs.first() => with(op.accumulating(target)?, &[a, b], 0),
            (Op::VFmaF32, [_, _, Operand::Literal(_)]) => with(Op::VFmaakF32, srcs, 0),
            (Op::VFmaF32, [_, Operand::Literal(_), _]) => with(Op::VFmamkF32, srcs, 0),
            (op, &[src, Operand::Literal(bits)]) => {
                let (_, as_signed, as_unsigned) = SHORT_COMPARES.iter().find(|entry| entry.0 == op)?;
                let (op, short) = as_signed.zip(signed(bits)).or(as_unsigned.zip(u16::try_from(bits).ok()))?;
                with(op, &[src], short)
            }
            _ => None,
        }
    }
}

impl Op {
    /// The operation that does the same with its result as its last source, and has a 32-bit encoding on `target`.
    pub fn accumulating(self, target: Target) -> Option<Op> {
        let short = match self {
            Op::VFmaF32 => Op::VFmacF32,
            Op::VFmaF64 => Op::VFmacF64,
            Op::VMadF32 => Op::VMacF32,
            // A chain of dot products that changes between the two forms would need wait states at each change.
            _ if target.chip().has(Features::CDNA2) => return None,
            Op::VDot2F32F16 => Op::VDot2cF32F16,
            Op::VDot2I32I16 => Op::VDot2cI32I16,
            Op::VDot4I32I8 => Op::VDot4cI32I8,
            Op::VDot8I32I4 => Op::VDot8cI32I4,
            _ => return None,
        };
        short.exists_on(target).then_some(short)
    }
}

/// Each scalar comparison, and its forms with a sign-extended and a zero-extended 16-bit constant.
const SHORT_COMPARES: [(Op, Option<Op>, Option<Op>); 12] = [
    (Op::SCmpEqI32, Some(Op::SCmpkEqI32), Some(Op::SCmpkEqU32)),
    (Op::SCmpEqU32, Some(Op::SCmpkEqI32), Some(Op::SCmpkEqU32)),
    (Op::SCmpLgI32, Some(Op::SCmpkLgI32), Some(Op::SCmpkLgU32)),
    (Op::SCmpLgU32, Some(Op::SCmpkLgI32), Some(Op::SCmpkLgU32)),
    (Op::SCmpGtI32, Some(Op::SCmpkGtI32), None),
    (Op::SCmpGeI32, Some(Op::SCmpkGeI32), None),
    (Op::SCmpLtI32, Some(Op::SCmpkLtI32), None),
    (Op::SCmpLeI32, Some(Op::SCmpkLeI32), None),
    (Op::SCmpGtU32, None, Some(Op::SCmpkGtU32)),
    (Op::SCmpGeU32, None, Some(Op::SCmpkGeU32)),
    (Op::SCmpLtU32, None, Some(Op::SCmpkLtU32)),
    (Op::SCmpLeU32, None, Some(Op::SCmpkLeU32)),
];
