//! The hazards of RDNA 1, as LLVM's `GCNHazardRecognizer` and ACO's `README-ISA.md` describe them.

use crate::check::waits::Queue;
use crate::execute::access::{Access, Addresses};
use crate::fault::Outcome;
use crate::registers::{Lanes, Register};
use crate::step::{Action, Condition, Step, Unit};

/// A set of the scalar registers up to EXEC.
type ScalarSet = u128;

const EXEC: ScalarSet = 3 << Register::EXEC.0;
/// Fields of `s_waitcnt_depctr`.
const VM_VSRC: u16 = 0x1c;
const SA_SDST: u16 = 0x01;

fn set_of(registers: &[Register]) -> ScalarSet {
    registers.iter().fold(0, |set, register| set | ScalarSet::checked_shl(1, register.0.into()).unwrap_or(0))
}

#[derive(Default)]
pub(crate) struct Rdna1 {
    /// Whether the code is another compiler's.
    is_foreign: bool,
    /// What vector memory and LDS instructions may have yet to read.
    read_by_memory: ScalarSet,
    read_by_scalar_loads: ScalarSet,
    /// Whether an instruction outside the vector ALU may have yet to read EXEC.
    is_exec_read: bool,
    after_cmpx: bool,
    /// The unit of the last access since the wave waited for all its stores.
    last_access: Option<Unit>,
    has_branched_since: bool,
}

impl Rdna1 {
    pub fn new(is_foreign: bool) -> Rdna1 {
        Rdna1 { is_foreign, ..Rdna1::default() }
    }

    pub fn check(&mut self, step: &Step) -> Outcome {
        match step.unit {
            Unit::Vector => self.check_vector(step),
            Unit::Scalar | Unit::ScalarMemory => self.check_scalar(step),
            Unit::VectorMemory | Unit::Shared => self.check_access(step),
        }
    }

    fn check_vector(&mut self, step: &Step) -> Outcome {
        if step.traits.is_permlane && self.after_cmpx {
            return Err(problem!(Hazard("CompareToPermute"), "no vector instruction separates this from the `v_cmpx`"));
        }
        if !matches!(step.action, Action::Nothing(_)) {
            self.after_cmpx = step.traits.writes_exec;
        }
        self.read_by_memory = 0;
        let writes = set_of(&step.writes);
        // LLVM takes a mask that is discarded for a write.
        if writes != 0 || self.is_foreign && step.traits.gives_mask {
            overwritten(writes & self.read_by_scalar_loads, "ScalarLoadToVectorWrite", "a scalar load")?;
            let exec_read = if std::mem::take(&mut self.is_exec_read) { EXEC } else { 0 };
            overwritten(writes & exec_read, "ExecReadToCompare", "an instruction outside the vector ALU")?;
        }
        Ok(())
    }

    fn check_scalar(&mut self, step: &Step) -> Outcome {
        let reads = set_of(&step.reads);
        let writes = set_of(&step.writes);
        // As `s_and_saveexec` does. LLVM overlooks that write of EXEC.
        let saves_exec = writes & EXEC != 0 && writes & !EXEC != 0;
        let excused = if saves_exec && self.is_foreign { EXEC } else { 0 };
        overwritten(writes & !excused & self.read_by_memory, "MemoryToScalarWrite", "a memory instruction")?;
        self.is_exec_read |= saves_exec || reads & EXEC != 0;
        match &step.action {
            Action::ScalarLoad(_) => self.read_by_scalar_loads |= reads,
            Action::Scalar(_) | Action::Relative { .. } | Action::Jump { .. } => self.read_by_scalar_loads = 0,
            Action::Branch { condition, .. } => {
                self.has_branched_since = true;
                self.is_exec_read |= matches!(condition, Condition::Test { register: Register::EXEC, .. });
            }
            Action::WaitForAlu(operand) => {
                if operand & VM_VSRC == 0 {
                    self.read_by_memory = 0;
                }
                self.is_exec_read &= operand & SA_SDST != 0;
            }
            Action::Wait(limits) => {
                let empties = |queue: Queue| limits[queue as usize] == Some(0);
                if empties(Queue::Load) && empties(Queue::Shared) {
                    self.read_by_memory = 0;
                }
                if empties(Queue::Scalar) {
                    self.read_by_scalar_loads = 0;
                }
                if empties(Queue::Store) {
                    self.last_access = None;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check_access(&mut self, step: &Step) -> Outcome {
        let previous = self.last_access.replace(step.unit);
        if std::mem::take(&mut self.has_branched_since) && previous.is_some_and(|unit| unit != step.unit) {
            return Err(problem!(
                Hazard("AccessAcrossBranch"),
                "a branch lies between accesses to shared and to global memory, with no `s_waitcnt_vscnt null, 0`"
            ));
        }
        if !matches!(step.action, Action::Invalidate { .. }) {
            self.read_by_memory |= set_of(&step.reads) | EXEC;
            self.is_exec_read = true;
        }
        Ok(())
    }
}

fn overwritten(registers: ScalarSet, hazard: &'static str, reader: &str) -> Outcome {
    if registers == 0 {
        return Ok(());
    }
    let register = Register(registers.trailing_zeros() as u16);
    Err(problem!(Hazard(hazard), "{register} is overwritten before {reader} is known to have read it"))
}

/// In work-group processor mode, an access to shared memory of more than a word must be aligned to its size.
pub(crate) fn check_shared_alignment(access: &Access, addresses: &Addresses, lanes: u64) -> Outcome {
    let alignment = access.bytes.next_power_of_two() as u64;
    let is_misaligned = |&lane: &usize| {
        access.parts.iter().any(|&(offset, _)| !addresses[lane].wrapping_add_signed(offset).is_multiple_of(alignment))
    };
    match Lanes(if access.bytes > 4 { lanes } else { 0 }).find(is_misaligned) {
        Some(lane) => Err(problem!(Hazard("MisalignedShared") in lane, "the address is no multiple of {alignment}")),
        None => Ok(()),
    }
}
