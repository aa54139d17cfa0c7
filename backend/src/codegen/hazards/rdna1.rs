//! The hazards of RDNA 1. In most, an instruction overwrites a register that an earlier one has yet to read.
//!
//! ```text
//! global_store_dword v0, v1, s[0:1]       global_store_dword v0, v1, s[0:1]
//! s_mov_b32 exec_lo, s2             =>    s_waitcnt_depctr vm_vsrc(0)     ; the store reads EXEC
//!                                         s_mov_b32 exec_lo, s2
//! ```

use wavesmith_isa::{
    Class, Counter, Dependency, Encoding, File, Flags, Format, Inst, Kind, Op, Operand, Reg, Target, Waits,
};

use super::clause::OpenClause;
use crate::codegen::flat::dataflow::{self, Analysis};
use crate::codegen::flat::registers::{EXEC, NO_REGISTER, RegSet};
use crate::codegen::flat::sequences::plain;
use crate::codegen::flat::stream::{Issue, Step, Stream};

/// The immediate of `s_waitcnt_depctr` that waits for nothing. It lacks a field that came with RDNA 2.
const NO_DEPENDENCY: u16 = Dependency::NONE & !0x80;

pub fn insert_remedies(stream: &mut Stream) {
    let target = stream.target;
    let remedies = dataflow::solve(stream, &Rdna1Hazards { target });
    stream.rewrite(|index, step, output| {
        let Remedy { vector_move, scalar_move, dependencies, wait_for_stores, no_op } = remedies[index];
        if let Some(reg) = vector_move {
            output.emit(Inst { encoding: Encoding::E32, ..plain(Op::VMovB32, reg, &[reg.into()]) });
        }
        if scalar_move {
            output.emit(plain(Op::SMovB32, NO_REGISTER, &[Operand::b32(0)]));
        }
        if dependencies != 0 {
            output.emit(Inst::control(Op::SWaitcntDepctr, NO_DEPENDENCY & !dependencies));
        }
        if wait_for_stores {
            let mut waits = Waits::default();
            waits.require(Counter::Store, 0);
            waits.instructions(target, |wait| output.emit(wait));
        }
        if no_op {
            output.emit(Inst::control(Op::SNop, 0));
        }
        output.steps.push(step);
    });
}

/// What to insert before an instruction, in this order.
#[derive(Clone, Copy, Default)]
struct Remedy {
    /// Copy this register to itself.
    vector_move: Option<Reg>,
    /// Issue a scalar move that changes nothing.
    scalar_move: bool,
    /// The union of the masks of the dependencies to wait for.
    dependencies: u16,
    wait_for_stores: bool,
    no_op: bool,
}

bitflags::bitflags! {
    /// The units that an access may have gone to.
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Units: u8 {
        const LDS = 1 << 0;
        const VECTOR_MEMORY = 1 << 1;
    }
}

impl Units {
    fn of(op: Op) -> Units {
        match op.format() {
            Format::Ds => Units::LDS,
            _ if op.is_vmem() => Units::VECTOR_MEMORY,
            _ => Units::empty(),
        }
    }

    /// Says whether `self` changed.
    fn join(&mut self, other: Units) -> bool {
        let is_new = !self.contains(other);
        *self |= other;
        is_new
    }
}

#[derive(Clone, Default)]
struct State {
    /// For `MemoryToScalarWrite`: the scalar registers that vector memory and LDS instructions may have yet to read.
    read_by_memory: RegSet,
    /// For `ScalarLoadToVectorWrite`: the same for scalar loads.
    read_by_scalar_loads: RegSet,
    /// For `ExecReadToCompare`: an instruction outside the vector ALU may have yet to read EXEC.
    is_exec_read: bool,
    /// For `CompareToPermute`: the last vector instruction was a `v_cmpx`.
    after_cmpx: bool,
    /// For `AccessAcrossBranch`: where the last access went, and the same for the paths on which a branch followed it.
    last_access: Units,
    last_access_before_branch: Units,
    clause: OpenClause,
}

struct Rdna1Hazards {
    target: Target,
}

fn writes_any(issue: &Issue, set: &RegSet) -> bool {
    issue.access.writes.iter().any(|&reg| set.overlaps(reg))
}

fn scalar_sources(issue: &Issue) -> impl Iterator<Item = Reg> {
    issue.access.reads.iter().copied().filter(|reg| !reg.is_vector())
}

/// Each method moves the state of one hazard past `issue`, and says whether `issue` needs that hazard's remedy.
impl State {
    fn compare_to_permute(&mut self, issue: &Issue) -> bool {
        let op = issue.inst.op;
        let is_hazard = (op.has(Flags::PERMUTES) || issue.settles) && std::mem::take(&mut self.after_cmpx);
        if op.is_valu() && op != Op::VNop {
            self.after_cmpx = issue.access.writes(EXEC);
        }
        is_hazard
    }

    fn scalar_load_to_vector_write(&mut self, issue: &Issue, waits: Waits) -> bool {
        let op = issue.inst.op;
        let is_hazard = match issue.settles {
            true => !self.read_by_scalar_loads.is_empty(),
            false => op.is_valu() && writes_any(issue, &self.read_by_scalar_loads),
        };
        let is_scalar_arithmetic = op.is_salu() && op.format() != Format::Sopp && op.class() != Class::Wait;
        if is_hazard || is_scalar_arithmetic || waits.get(Counter::Lds) == Some(0) {
            self.read_by_scalar_loads = RegSet::default();
        }
        if op.format() == Format::Smem {
            self.read_by_scalar_loads.extend(scalar_sources(issue));
        }
        is_hazard
    }

    /// LLVM overlooks a write of EXEC that is not named, as in `s_and_saveexec`. ACO does not, and neither do we.
    fn memory_to_scalar_write(&mut self, issue: &Issue) -> bool {
        let op = issue.inst.op;
        let is_hazard = match issue.settles {
            true => !self.read_by_memory.is_empty(),
            false => (op.is_salu() || op.format() == Format::Smem) && writes_any(issue, &self.read_by_memory),
        };
        if is_hazard || op.is_valu() {
            self.read_by_memory = RegSet::default();
        }
        let unit = Units::of(op);
        if !unit.is_empty() {
            self.read_by_memory.extend(scalar_sources(issue).chain([EXEC]));
        }
        if unit == Units::LDS {
            self.read_by_memory.insert(Reg::M0);
        }
        is_hazard
    }

    /// A cold block does not settle this hazard, since its last branch may read EXEC again.
    fn exec_read_to_compare(&mut self, issue: &Issue) -> bool {
        let op = issue.inst.op;
        if !op.is_valu() {
            self.is_exec_read |= op.reads_exec() || issue.access.reads(EXEC) || !Units::of(op).is_empty();
            return false;
        }
        let is_hazard = self.is_exec_read && issue.access.writes(EXEC);
        // LLVM also counts a mask that is discarded in `null`. Nothing says that the hardware does.
        let writes_mask = op.defs().contains(&Kind::Mask)
            && issue.access.writes.iter().any(|reg| !reg.is_vector() && reg.file != File::Null);
        if is_hazard || writes_mask {
            self.is_exec_read = false;
        }
        is_hazard
    }

    fn access_across_branch(&mut self, issue: &Issue, waits: Waits) -> bool {
        let op = issue.inst.op;
        let unit = Units::of(op);
        let is_hazard = match issue.settles {
            true => !self.last_access.is_empty(),
            false => !unit.is_empty() && self.last_access_before_branch.intersects(!unit),
        };
        if is_hazard || !unit.is_empty() || waits.get(Counter::Store) == Some(0) {
            self.last_access = unit;
            self.last_access_before_branch = Units::empty();
        }
        if op.class() == Class::Branch {
            self.last_access_before_branch = self.last_access;
        }
        is_hazard
    }
}

impl Analysis for Rdna1Hazards {
    type State = State;
    type Remedy = Remedy;

    fn join(state: &mut State, other: &State) -> bool {
        state.read_by_memory.join(&other.read_by_memory)
            | state.read_by_scalar_loads.join(&other.read_by_scalar_loads)
            | dataflow::raise(&mut state.is_exec_read, other.is_exec_read)
            | dataflow::raise(&mut state.after_cmpx, other.after_cmpx)
            | state.last_access.join(other.last_access)
            | state.last_access_before_branch.join(other.last_access_before_branch)
            | state.clause.join(&other.clause)
    }

    fn step(&self, state: &mut State, step: &Step) -> Remedy {
        let mut remedy = Remedy::default();
        let Step::Issue(issue) = step else { return remedy };
        let op = issue.inst.op;
        let waits = if op.class() == Class::Wait { Waits::of(&issue.inst, self.target) } else { Waits::default() };
        if state.compare_to_permute(issue) {
            remedy.vector_move = Some(if issue.settles { Reg::vgpr(0, 1) } else { issue.access.reads[0] });
        }
        remedy.scalar_move = state.scalar_load_to_vector_write(issue, waits);
        if state.memory_to_scalar_write(issue) {
            remedy.dependencies |= Dependency::MemoryReadsSources.mask();
        }
        if state.exec_read_to_compare(issue) {
            remedy.dependencies |= Dependency::ScalarWritesSgpr.mask();
        }
        remedy.wait_for_stores = state.access_across_branch(issue, waits);

        // Only scalar loads are replayed as a clause.
        let is_replayed = op.format() == Format::Smem && self.target.chip().may_replay();
        if !is_replayed || remedy.dependencies != 0 {
            state.clause.close();
        }
        remedy.no_op = is_replayed && state.clause.needs_break_before(issue);
        remedy
    }
}
