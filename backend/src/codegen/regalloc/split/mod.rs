//! Live-range splitting and spilling of vector and accumulator words, for code whose whole ranges cannot be assigned.
//!
//! Requires coalesced bundles, and that [`isolate_whole_wave_reads`] has run. Ensures that each such operand is a new
//! word, a *piece* of the original one, with a place of its own; and that copies between pieces carry the values.
//!
//! ```text
//! %a = v_mul_f32 %x, %y                   %a:v3 = v_mul_f32 %x:v0, %y:v1
//! ...                               =>    %a:slot0 = copy %a:v3       ; v3 is needed, and %a is read last
//!                                         ...
//!                                         %a:v5 = copy %a:slot0
//! %b = v_add_f32 %a, %z                   %b:v5 = v_add_f32 %a:v5, %z:v2
//! ```
//!
//! One walk in layout order keeps the place of every live value, as ACO's allocator does. In front of an instruction,
//! values move aside until its tuples are adjacent, so fragmentation costs moves and not a refusal. If registers run out,
//! the value that is read last is evicted, as in Braun and Hack, "Register spilling and live-range splitting for SSA-form
//! programs" (2009).
//!
//! A move affects only the active lanes, and a waiting lane keeps its value in the old place. That is right because
//! places are followed along the lanes' edges: each edge into a merge moves its own lanes' values to where the merge
//! expects them. It needs EXEC to hold exactly the lanes of the block, so moves stand only in front of an instruction with
//! a per-lane operand, and at the end of an edge.

mod edges;
mod instructions;
mod placement;
mod state;
mod variables;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use self::placement::{NoRoom, Placer};
use self::state::{Move, Place, Places};
use self::variables::{File, PerFile, Variable, Variables};
use super::assign::Slots;
use super::budget::Budget;
use super::coalesce::Bundles;
use super::{Allocation, VECTOR_TEMPORARIES};
use crate::codegen::hardware::Hardware;
use crate::ir::Location;
use crate::machine::liveness::{Liveness, Predecessors, predecessors};
use crate::machine::{Block, Constraint, Edges, Inst, Kind, MachineFunction, Operand, RegisterClass, Tuple, Word};

pub enum Failure {
    NoRoom,
    /// An edge from this block needs moves, but its lanes have other edges too. Selection makes no such code.
    CriticalEdge(Block),
}

impl From<NoRoom> for Failure {
    fn from(_: NoRoom) -> Failure {
        Failure::NoRoom
    }
}

/// Makes copies the only instructions of a whole-wave class that read an ordinary vector word. With waiting lanes on,
/// no value may move into an ordinary register, and a copy can read its source where it lies. Returns whether the code
/// changed.
pub fn isolate_whole_wave_reads(machine: &mut MachineFunction) -> bool {
    let words_before = machine.words.len();
    for block in machine.layout.clone() {
        for mut inst in std::mem::take(&mut machine[block].insts) {
            if let Some(class) = inst.whole_wave_class(machine).filter(|_| inst.kind != Kind::Copy) {
                let mut moves = Vec::new();
                for src in &mut inst.srcs {
                    let Some(tuple) = src.tuple().filter(|it| File::of(machine[it.first].class).is_some()) else {
                        continue;
                    };
                    let temporary = machine.new_tuple(class, tuple.len, Constraint::Unspillable);
                    moves.extend(temporary.words().zip(tuple.words().map(Operand::from)));
                    *src = temporary.into();
                }
                machine[block].insts.extend((!moves.is_empty()).then(|| Inst::copy(moves, inst.location)));
            }
            machine[block].insts.push(inst);
        }
    }
    machine.words.len() > words_before
}

/// Completes `allocation`, whose other classes take `reserved` vector registers. After a failure the code is ruined.
pub fn split(
    machine: &mut MachineFunction,
    liveness: &Liveness,
    bundles: &Bundles,
    hardware: &Hardware,
    budget: Budget,
    reserved: u16,
    allocation: &mut Allocation,
) -> Result<(), Failure> {
    let variables = Variables::new(machine, liveness, bundles);
    let (vectors, accumulators) = budget.divide(variables.peak[File::Accumulator]);
    let temporaries = if accumulators > 0 || budget.scratch { VECTOR_TEMPORARIES } else { 0 };
    let capacity = PerFile([super::left_of(vectors, reserved + temporaries), accumulators]);
    let mut splitter = Splitter {
        predecessors: predecessors(machine, Edges::Lanes),
        machine,
        hardware,
        bundles,
        variables: &variables,
        placer: Placer::new(&variables, bundles, capacity, budget.scratch),
        at_start: SecondaryMap::new(),
        names: SecondaryMap::new(),
        output: Vec::new(),
        registers: &mut allocation.registers,
        counts: PerFile::default(),
        in_slots: Vec::new(),
    };
    for block in splitter.machine.layout.clone() {
        splitter.block(block)?;
    }

    let Splitter { counts, in_slots, .. } = splitter;
    for file in File::BOTH {
        allocation.set_count(file.class(), counts[file]);
    }
    Ok(assign_slots(&in_slots, &variables, bundles, allocation)?)
}

/// Gives each variable that has pieces in scratch memory one slot for all of its life. Neighbours in a bundle get
/// adjacent slots, so that one instruction can move them together.
fn assign_slots(
    pieces: &[(Word, Variable)],
    variables: &Variables,
    bundles: &Bundles,
    allocation: &mut Allocation,
) -> Result<(), NoRoom> {
    let mut spilled: Vec<Variable> = pieces.iter().map(|&(_, variable)| variable).collect();
    spilled.sort_unstable();
    spilled.dedup();
    let mut slots = Slots::default();
    let mut slot_of: SecondaryMap<Variable, u16> = SecondaryMap::new();
    for neighbours in spilled.chunk_by(|&a, &b| variables.are_neighbours(a, b)) {
        let first = &variables.data[neighbours[0]];
        let columns = &bundles.bundles[first.bundle].columns[first.column.into()..][..neighbours.len()];
        for (&variable, slot) in neighbours.iter().zip(slots.take(columns).ok_or(NoRoom)?..) {
            slot_of[variable] = slot;
        }
    }
    for &(piece, variable) in pieces {
        allocation.registers[piece] = slot_of[variable];
    }
    allocation.set_count(RegisterClass::SpillSlot, slots.count());
    Ok(())
}

/// The state of the walk.
struct Splitter<'a> {
    machine: &'a mut MachineFunction,
    hardware: &'a Hardware,
    bundles: &'a Bundles,
    variables: &'a Variables,
    predecessors: Predecessors,
    placer: Placer<'a>,
    /// For each block that an edge has reached, the places of the variables that are live into it.
    at_start: SecondaryMap<Block, Option<Vec<Places>>>,
    /// The word of each variable that was last written. The pieces in its moves are named after it.
    names: SecondaryMap<Variable, PackedOption<Word>>,
    /// The new instructions of the block at hand.
    output: Vec<Inst>,
    registers: &'a mut SecondaryMap<Word, u16>,
    counts: PerFile<u16>,
    /// The pieces in scratch memory, which get their slots at the end.
    in_slots: Vec<(Word, Variable)>,
}

impl Splitter<'_> {
    fn block(&mut self, block: Block) -> Result<(), Failure> {
        self.enter(block)?;
        let variables = self.variables;
        let mut insts = std::mem::take(&mut self.machine[block].insts).into_iter();
        while let Some(inst) = insts.next() {
            let effect = &variables.effects[self.placer.now as usize];
            self.placer.now += 1;
            if inst.kind == Kind::Copy {
                self.copy(inst, effect)?;
            } else {
                self.instruction(inst, effect, insts.as_slice())?;
            }
        }

        let moves = self.leave(block)?;
        let location = self.output.last().map_or(Location::NONE, |inst| inst.location);
        let last = self.output.pop_if(|inst| inst.turns_every_lane_off());
        self.push_moves(moves, location);
        self.output.extend(last);
        self.machine[block].insts = std::mem::take(&mut self.output);
        Ok(())
    }

    /// Emits the moves that the changes of place so far call for.
    fn emit_moves(&mut self, location: Location) {
        let moves = self.placer.state.take_moves();
        self.push_moves(moves, location);
    }

    fn push_moves(&mut self, moves: Vec<Move>, location: Location) {
        let mut pieces = Vec::with_capacity(moves.len());
        for Move { variable, from, to } in moves {
            let any_word = || self.word_of(variable);
            let name = Tuple { first: self.names[variable].expand().unwrap_or_else(any_word), len: 1 };
            pieces.push((self.piece(name, to, false).first, self.piece(name, from, false).into()));
        }
        self.output.extend((!pieces.is_empty()).then(|| Inst::copy(pieces, location)));
    }

    fn word_of(&self, variable: Variable) -> Word {
        let mut words = self.bundles.bundles[self.variables.data[variable].bundle].words.iter().copied();
        words.find(|&word| self.variables.of(word) == Some(variable)).expect("a live variable has a word")
    }

    /// New words that stand for `original` in `place`, which is that of its first word.
    fn piece(&mut self, original: Tuple, place: Place, keeps_fixed: bool) -> Tuple {
        let class = match place {
            Place::Register(file, _) => file.class(),
            Place::Slot => RegisterClass::SpillSlot,
        };
        let constraint = match self.machine[original.first].constraint {
            fixed @ Constraint::Fixed(_) if keeps_fixed => fixed,
            _ => Constraint::None,
        };
        let piece = self.machine.new_piece(original, class, constraint);
        match place {
            Place::Register(file, base) => {
                for (word, register) in piece.words().zip(base..) {
                    self.registers[word] = register;
                }
                self.counts[file] = self.counts[file].max(base + u16::from(piece.len));
            }
            Place::Slot => self.in_slots.extend(self.variables.of(original.first).map(|it| (piece.first, it))),
        }
        piece
    }
}
