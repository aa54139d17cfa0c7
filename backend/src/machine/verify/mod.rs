//! The verifier of machine IR.
//!
//! It checks the blocks and both kinds of edge, each instruction's operands, that every reader of SCC follows a writer,
//! and that every word is written before it is read. Whether registers hold the right values after allocation is a
//! question for `codegen::regalloc::check`.

mod edges;
mod operands;

use cranelift_entity::SecondaryMap;
use wavesmith_isa::Target;

use super::function::MachineFunction;
use super::inst::{Block, Inst, Kind, Presence};
use super::liveness::Liveness;
use super::operand::{Constraint, RegisterClass, Word};
use super::text::Printer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    BeforeAllocation,
    /// Spill code may stand between a writer of SCC and its reader, and the spill classes are in use.
    AfterAllocation,
}

type Verdict = Result<(), String>;

/// Fails with the first broken rule, and the block and instruction that break it.
pub fn verify(machine: &MachineFunction, target: Target, phase: Phase) -> Verdict {
    edges::check(machine)?;
    let printer = Printer::new(machine, target);
    let mut verifier = Verifier { machine, target, phase, is_written: SecondaryMap::new() };
    for &block in &machine.layout {
        let mut scc_is_set = false;
        for (index, inst) in machine[block].insts.iter().enumerate() {
            // An instruction cannot be printed unless its words exist.
            if let Some(word) = inst.written().chain(inst.read()).find(|&word| !machine.words.is_valid(word)) {
                return Err(format!("{block}: there is no word {word}"));
            }
            let is_first = block == machine.layout[0] && index == 0;
            let verdict = verifier.inst(inst, is_first, scc_is_set);
            verdict.map_err(|problem| format!("{block}: `{}`: {problem}", printer.inst(inst)))?;
            if inst.kind != Kind::Copy || phase == Phase::BeforeAllocation {
                scc_is_set = inst.writes_scc();
            }
        }
        if machine[block].terminator.reads_scc() && !scc_is_set {
            return Err(format!("{block}: the branch reads SCC, but the last instruction does not write it"));
        }
    }
    // A piece of a split word is only read or only written. The allocation checker follows the values.
    if machine.is_split() {
        return Ok(());
    }
    match Liveness::try_compute(machine) {
        Ok(_) => Ok(()),
        Err(word) => Err(format!("{} may be read before it is written", printer.word(word))),
    }
}

struct Verifier<'a> {
    machine: &'a MachineFunction,
    target: Target,
    phase: Phase,
    /// Whether a definition of the word has been seen.
    is_written: SecondaryMap<Word, bool>,
}

impl Verifier<'_> {
    fn inst(&mut self, inst: &Inst, is_first: bool, scc_is_set: bool) -> Verdict {
        require(inst.kind != Kind::Entry || is_first, "only the function's first instruction may be `entry`")?;
        require(!inst.reads_scc() || scc_is_set, "it reads SCC, but the instruction before does not write it")?;
        if let Presence::IfEmpty(block) | Presence::UnlessEmpty(block) = inst.presence {
            require(self.exists(block), "its presence depends on a block that does not exist")?;
        }
        let is_spilled =
            |word: Word| matches!(self.machine[word].class, RegisterClass::SpillSlot | RegisterClass::SpillLane);
        if inst.written().chain(inst.read()).any(is_spilled) {
            require(self.phase == Phase::AfterAllocation, "only the allocator may use a spill class")?;
            require(inst.kind == Kind::Copy, "only a copy may name a spilled word")?;
        }
        let is_indexed = |word: Word| self.machine[word].constraint == Constraint::Indexed;
        if self.phase == Phase::BeforeAllocation && inst.kind == Kind::Copy {
            require(!inst.read().any(is_indexed), "only the allocator may copy from an indexed tuple")?;
        }
        operands::check(self.machine, inst, self.target)?;
        inst.written().try_for_each(|word| self.definition(word, inst))
    }

    fn exists(&self, block: Block) -> bool {
        self.machine.blocks.is_valid(block)
    }

    fn definition(&mut self, word: Word, inst: &Inst) -> Verdict {
        let is_redefined = std::mem::replace(&mut self.is_written[word], true);
        let data = self.machine[word];
        match data.constraint {
            Constraint::Phi => require(inst.kind == Kind::Copy, "only a copy may define a phi"),
            Constraint::Rematerialisable => {
                require(inst.kind == Kind::Copy && !is_redefined, "a rematerialisable word is defined by one copy")
            }
            // Arrays and lane masks are updated in place.
            Constraint::Indexed => Ok(()),
            _ if !data.class.is_per_lane() => Ok(()),
            _ => require(!is_redefined, "a vector word that is no phi has a second definition"),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
