//! Random programs on few registers, so that hazards abound. They are judged, never run.

use crate::codegen::flat::{Action, Label, Symbol};
use crate::ir::{Ordering, Scope};
use fastrand::Rng;
use wavesmith_isa::{
    Class, Dpp, DppControl, File, Flags, Format, Inst, Kind, Modifiers, Op, Operand, Part, Reg, Sdwa, Swizzle, Target,
};

use super::LINK;

/// The operations that hazards single out, and a few plain ones. The rest of the table is drawn less often.
const FAVOURITES: &[Op] = {
    use Op::*;
    &[
        VMovB32,
        VAddF32,
        VAddF32,
        VFmaF32,
        VAddF64,
        VCndmaskB32,
        VCndmaskB32,
        VAddCoU32,
        VAddcCoU32,
        VCmpLtF32,
        VCmpLtF32,
        VCmpxLtF32,
        VRcpF32,
        VRcpF32,
        VRcpF64,
        VSRcpF32,
        VDivFmasF32,
        VReadlaneB32,
        VReadfirstlaneB32,
        VWritelaneB32,
        VPermlane16B32,
        VPermlane64B32,
        VPermlane32SwapB32,
        VLshlrevB64,
        VPkAddF16,
        VMadU16,
        VAccvgprReadB32,
        VAccvgprWriteB32,
        SMovB32,
        SMovB64,
        SAndB64,
        SAndSaveexecB64,
        SAddU32,
        SLoadDword,
        SLoadDwordx2,
        GlobalLoadDword,
        GlobalLoadDword,
        GlobalLoadDwordx2,
        GlobalStoreDword,
        GlobalStoreDwordx4,
        GlobalAtomicAdd,
        DsReadB32,
        DsWriteB32,
        DsBpermuteB32,
        ImageSample,
        ImageLoad,
    ]
};

pub struct Generator {
    pub rng: Rng,
    pub target: Target,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn operand(&mut self, op: Op, kind: Kind, dwords: u8) -> Operand {
        let chip = self.target.chip();
        let is_scalar = op.is_salu() || op.format() == Format::Smem;
        let file = match kind {
            Kind::Acc => File::Agpr,
            Kind::K16 | Kind::K32 => return Operand::Literal(0x1234),
            Kind::Base | Kind::Offset | Kind::Lane if self.rng.bool() => {
                return self.pick(&[Operand::Off, Operand::b32(1)]);
            }
            Kind::Mask if op.has(Flags::WRITES_EXEC) && self.rng.bool() => File::Exec,
            Kind::Mask => self.pick(&[File::Vcc, File::Sgpr]),
            Kind::Base | Kind::Offset | Kind::Lane => File::Sgpr,
            _ if op.is_salu() && dwords == chip.mask_dwords() => {
                self.pick(&[File::Sgpr, File::Sgpr, File::Vcc, File::Exec])
            }
            _ if is_scalar => File::Sgpr,
            _ => self.pick(&[File::Vgpr, File::Vgpr, File::Vgpr, File::Sgpr]),
        };
        let index = match file {
            File::Sgpr => self.rng.u8(..6) / chip.sgpr_alignment(dwords) * chip.sgpr_alignment(dwords),
            File::Vgpr => self.rng.u8(2..8) / chip.vgpr_alignment(dwords) * chip.vgpr_alignment(dwords),
            File::Agpr => self.rng.u8(..2),
            _ => 0,
        };
        Reg::new(file, index, dwords).into()
    }

    fn attempt(&mut self, op: Op) -> Option<Inst> {
        let mut modifiers = Modifiers::default();
        match self.rng.u8(..12) {
            _ if op.format() == Format::Image => modifiers.dmask = 0xf,
            _ if op.format() == Format::Packed && self.rng.bool() => modifiers = Modifiers::packed(op.srcs().len()),
            0 => modifiers.swizzle = Swizzle::Dpp(Dpp::new(DppControl::RowShr(1))),
            1 => modifiers.swizzle = Swizzle::Sdwa(Sdwa { dst: self.pick(&Part::ALL), ..Sdwa::default() }),
            2 => modifiers.op_sel = Modifiers::RESULT_HIGH,
            _ => {}
        }
        let mut operands = |kinds: &[Kind]| -> Vec<Operand> {
            let mut operand = |kind: Kind| {
                let dwords = if kind == Kind::Address { self.rng.u8(1..3) } else { kind.dwords(self.target) };
                self.operand(op, kind, dwords)
            };
            kinds.iter().map(|&kind| operand(kind)).collect()
        };
        let mut defs = operands(op.defs());
        let srcs = operands(op.srcs());
        if op.class() == Class::VectorAtomic && self.rng.bool() {
            defs.clear();
        }
        Inst::shortest(op, &defs, &srcs, modifiers, self.target).ok()
    }

    pub fn inst(&mut self) -> Inst {
        loop {
            let op = if self.rng.u8(..6) == 0 { self.pick(Op::ALL) } else { self.pick(FAVOURITES) };
            let is_plain = !matches!(op.class(), Class::Branch | Class::Wait | Class::Control | Class::Cache)
                && !op.has(Flags::READS_M0 | Flags::WRITES_M0);
            // These are left out: the code generator emits few of them, and knows the hazards of those alone. After a
            // conversion to 8-bit floats it also waits where LLVM does not.
            let is_foreign = matches!(op.class(), Class::Dot | Class::Matrix)
                || matches!(op.format(), Format::Buffer | Format::Scratch)
                || op.has(Flags::FROM_FP8 | Flags::TO_FP8)
                || matches!(op, Op::DsReadB64TrB8 | Op::DsReadB64TrB16 | Op::GlobalLoadTrB64 | Op::GlobalLoadTrB128);
            let tries = if is_plain && !is_foreign && op.exists_on(self.target) { 30 } else { 0 };
            if let Some(inst) = (0..tries).find_map(|_| self.attempt(op)) {
                return inst;
            }
        }
    }

    fn action(&mut self) -> Action {
        let ordering = self.pick(&[Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcquireRelease]);
        let inst = self.inst();
        match (self.rng.u8(..60), inst.op.class()) {
            (0, _) => Action::Barrier,
            (1, _) => Action::Fence(ordering, self.pick(&[Scope::Group, Scope::Device])),
            (2, _) => Action::Address(Reg::sgpr(2, 2), Symbol::PanicRecord, 0),
            (_, Class::VectorAtomic | Class::LdsAtomic) => Action::Atomic(inst, ordering),
            _ => Action::Inst(inst),
        }
    }

    /// Straight code, skips, loops, and guards that call a routine from a cold block.
    pub fn program(&mut self, blocks: u32) -> Vec<Action> {
        let mut hot = Vec::new();
        let mut cold = Vec::new();
        let routine = Label(2 * blocks);
        for block in 0..blocks {
            let label = Label(2 * block);
            let aside = Label(2 * block + 1);
            let condition = self.pick(&[Op::SCbranchScc1, Op::SCbranchVccnz, Op::SCbranchExecz]);
            let body: Vec<Action> = (0..self.rng.usize(1..12)).map(|_| self.action()).collect();
            let (before, after) = match self.rng.u8(..5) {
                0 => (vec![Action::Branch(condition, label)], vec![Action::Label(label)]),
                1 => (vec![Action::Label(label)], vec![Action::Branch(condition, label)]),
                2 => {
                    cold.extend([Action::Label(aside), self.action(), Action::Call(LINK, routine)]);
                    cold.extend([Action::Inst(self.inst()), Action::Branch(Op::SBranch, label)]);
                    (vec![Action::Branch(condition, aside), Action::Label(label)], vec![])
                }
                _ => (vec![], vec![]),
            };
            hot.extend([before, body, after].concat());
        }
        hot.push(super::end());
        if !cold.is_empty() {
            cold.extend([Action::Label(routine), self.action(), self.action(), super::ret()]);
        }
        [hot, cold].concat()
    }
}
