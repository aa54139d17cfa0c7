//! The allocation checker, in the manner of regalloc2's.
//!
//! It runs the code on symbols: for each register it tracks which words' current values the register is known to hold,
//! and demands that every source finds its own. It shares nothing with liveness or the allocator but the code.
//!
//! ```text
//! %v1:v0 = v_add_u32 ..      v0 holds %v1
//! %v2:v0 = copy %v1:v0       v0 holds %v1 and %v2
//! %v3:v0 = v_mul_lo_u32 ..   v0 holds %v3
//! v_mov_b32 %v2:v0           an error: %v2 is lost
//! ```
//!
//! Where live ranges were split, it is the original words that are tracked, and a spill slot counts as a register. A
//! *split copy*, whose moves are each between two pieces of one word, carries whatever its sources hold. A word may so be
//! in several places, and all but one go stale when it is written again.
//!
//! Per-lane registers are followed along the lanes' edges, and the others along the wave's. Where edges meet, only what
//! holds on all of them is kept. That takes a move to run for just the lanes of its block, so a split copy may stand only
//! where the original code shows that EXEC has those lanes.

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Allocation;
use crate::codegen::hardware::Hardware;
use crate::machine::liveness::predecessors;
use crate::machine::text::Printer;
use crate::machine::{Block, Constraint, Edges, Inst, Kind, MachineFunction, RegisterClass, Tie, Tuple, VCC, Word};

/// Fails with the first fault, and the block and instruction that have it.
pub fn check(machine: &MachineFunction, allocation: &Allocation, hardware: &Hardware) -> Result<(), String> {
    let printer = Printer::new(machine, hardware.target());
    let describe = |block: Block, inst: &Inst, fault: Fault| {
        let (word, problem) = match fault {
            Fault::Misplaced(word) => (word, "starts a tuple whose registers are not adjacent, aligned or as fixed"),
            Fault::OutsideClass(word) => (word, "is beyond the registers that its class is said to take"),
            Fault::OverlapsSource(word) => (word, "shares a register with a source, but is written early"),
            Fault::OverlapsResult(word) => (word, "shares a register with another result"),
            Fault::Untied(word) => (word, "is not in the registers of the source that is tied to it"),
            Fault::WrongLanes(word) => (word, "is moved where EXEC may have other lanes than the block's"),
            Fault::Lost(word) => (word, "is not in its register"),
        };
        format!("{block}: `{}`: {} {problem}", printer.inst(inst), printer.word(word))
    };
    for &block in &machine.layout {
        for inst in &machine[block].insts {
            check_placement(machine, allocation, hardware, inst).map_err(|fault| describe(block, inst, fault))?;
        }
    }
    if machine.is_split() {
        check_split_copies(machine).map_err(|(block, inst, fault)| describe(block, inst, fault))?;
    }
    for edges in [Edges::Wave, Edges::Lanes] {
        let mut checker = Checker::new(machine, allocation, edges);
        checker.check_values(machine).map_err(|(block, inst, fault)| describe(block, inst, fault))?;
    }
    Ok(())
}

enum Fault {
    Misplaced(Word),
    OutsideClass(Word),
    OverlapsSource(Word),
    OverlapsResult(Word),
    Untied(Word),
    WrongLanes(Word),
    Lost(Word),
}

/// The rules that need no knowledge of values.
fn check_placement(
    machine: &MachineFunction,
    allocation: &Allocation,
    hardware: &Hardware,
    inst: &Inst,
) -> Result<(), Fault> {
    let home = |word: Word| (machine[word].class, allocation.registers[word]);
    for tuple @ Tuple { first, len } in inst.defs.iter().chain(&inst.srcs).filter_map(|operand| operand.tuple()) {
        let (class, base) = home(first);
        let is_adjacent = || tuple.words().zip(base..).all(|(word, register)| home(word) == (class, register));
        let is_aligned = || base % u16::from(hardware.alignment(class, len)) == 0;
        let is_elsewhere = matches!(machine[first].constraint, Constraint::Fixed(fixed) if fixed != base);
        if is_elsewhere || (len > 1 && !(is_adjacent() && is_aligned())) {
            return Err(Fault::Misplaced(first));
        }
        // Temporaries and the other classes lie right above a class.
        let is_special = class == RegisterClass::Scalar && base >= VCC;
        if !is_special && base + u16::from(len) > allocation.count(class) {
            return Err(Fault::OutsideClass(first));
        }
    }

    // A tied source in the result's very registers is exempt from the last rule.
    let mut sources = &inst.srcs[..];
    if let Some(tie) = inst.tie()
        && let Some((tied, others)) = inst.srcs.split_last()
        && let Some(result) = inst.written().next()
    {
        if tied.words().map(home).eq(inst.defs[0].words().map(home)) {
            sources = others;
        } else if tie == Tie::Same {
            return Err(Fault::Untied(result));
        }
    }
    let is_read =
        |result: &Word| sources.iter().flat_map(|src| src.words()).any(|source| home(source) == home(*result));
    if inst.op().is_some_and(|op| hardware.writes_early(op))
        && let Some(result) = inst.written().find(is_read)
    {
        return Err(Fault::OverlapsSource(result));
    }
    Ok(())
}

/// Whether each move of `inst` is between two pieces of one word.
fn is_split_copy(machine: &MachineFunction, inst: &Inst) -> bool {
    let is_piece_of = |to: Word, from: Word| from != to && machine.original(from) == machine.original(to);
    inst.kind == Kind::Copy && inst.moves().all(|(to, from)| from.words().any(|from| is_piece_of(to, from)))
}

/// EXEC has the lanes of a block at an instruction with an ordinary per-lane operand, unless that writes a whole-wave
/// word. It has them too where they leave for a merge, since the copies into phis stand there.
fn check_split_copies(machine: &MachineFunction) -> Result<(), (Block, &Inst, Fault)> {
    let predecessors = predecessors(machine, Edges::Lanes);
    let is_ordinary = |word: Word| machine.original(word) != word;
    for &block in &machine.layout {
        let insts = &machine[block].insts;
        let leads_to_merge = matches!(machine[block].lane_successors[..], [next] if predecessors[next].len() > 1);
        for (index, inst) in insts.iter().enumerate().filter(|(_, inst)| is_split_copy(machine, inst)) {
            let is_safe = match &insts[index + 1..] {
                [] => leads_to_merge && !insts[..index].last().is_some_and(Inst::turns_every_lane_off),
                [last] if last.turns_every_lane_off() => leads_to_merge,
                [next, ..] => {
                    next.whole_wave_class(machine).is_none() && next.written().chain(next.read()).any(is_ordinary)
                }
            };
            if let Some(word) = inst.written().next().filter(|_| !is_safe) {
                return Err((block, inst, Fault::WrongLanes(word)));
            }
        }
    }
    Ok(())
}

/// A name for some bits. Two registers with the same symbol hold the same bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Symbol(u32);

/// Every symbol that has been used.
#[derive(Default)]
struct Symbols {
    counterparts: Vec<Option<Symbol>>,
}

impl Symbols {
    fn fresh(&mut self) -> Symbol {
        self.counterparts.push(None);
        Symbol(self.counterparts.len() as u32 - 1)
    }

    /// Scratch space for [`meet`]: what the other state has in the first register that has `symbol` in ours.
    fn counterpart(&mut self, symbol: Symbol) -> &mut Option<Symbol> {
        &mut self.counterparts[symbol.0 as usize]
    }
}

/// What is known of one register.
struct Contents {
    symbol: Symbol,
    /// Of the original words that were put in this register, those whose current value it holds. Sorted, because a long kernel may
    /// copy one value thousands of times.
    words: SmallVec<[Word; 4]>,
}

impl Contents {
    fn holds(&self, word: Word) -> bool {
        self.words.binary_search(&word).is_ok()
    }
}

impl Clone for Contents {
    fn clone(&self) -> Contents {
        // Much quicker than `SmallVec::clone`, which copies item by item.
        Contents { symbol: self.symbol, words: SmallVec::from_slice(&self.words) }
    }
}

/// What is known of every register at one point.
type State = Vec<Contents>;

/// Follows the registers that live along one kind of edge.
struct Checker {
    edges: Edges,
    /// For each word of those registers, the register's index in a [`State`].
    homes: SecondaryMap<Word, Option<u32>>,
    register_count: usize,
    symbols: Symbols,
    /// The results of the instruction at hand: each word, its register and its symbol.
    results: Vec<(Word, usize, Symbol)>,
    /// The original words that have several definitions. It is empty unless live ranges were split.
    redefined: EntitySet<Word>,
}

impl Checker {
    fn new(machine: &MachineFunction, allocation: &Allocation, edges: Edges) -> Checker {
        let mut indices: HashMap<(RegisterClass, u16), u32> = HashMap::with_capacity(128);
        let mut homes = SecondaryMap::new();
        homes.resize(machine.words.len());
        for (word, data) in machine.words.iter().filter(|(_, data)| data.class.is_per_lane() == (edges == Edges::Lanes))
        {
            let next = indices.len() as u32;
            homes[word] = Some(*indices.entry((data.class, allocation.registers[word])).or_insert(next));
        }
        let mut defined = EntitySet::new();
        let mut redefined = EntitySet::new();
        if machine.is_split() && edges == Edges::Lanes {
            let written = machine.insts().filter(|inst| !is_split_copy(machine, inst)).flat_map(Inst::written);
            redefined.extend(written.map(|word| machine.original(word)).filter(|&word| !defined.insert(word)));
        }
        let symbols = Symbols::default();
        Checker { edges, homes, register_count: indices.len(), symbols, results: Vec::new(), redefined }
    }

    fn home(&self, word: Word) -> Option<usize> {
        self.homes[word].map(|index| index as usize)
    }

    /// A forward data-flow analysis. What is known only shrinks from one sweep to the next, so a fault that is found
    /// before the fixed point is still a fault.
    ///
    /// Only a loop's header keeps its state, which is enough to reach a fixed point and keeps memory small. Any other
    /// block is checked with what has arrived since it was last checked, so every path into it is checked at some time.
    fn check_values<'a>(&mut self, machine: &'a MachineFunction) -> Result<(), (Block, &'a Inst, Fault)> {
        let headers = loop_headers(machine, self.edges);
        let unknown = |_| Contents { symbol: self.symbols.fresh(), words: SmallVec::new() };
        let mut at_start: SecondaryMap<Block, Option<State>> = SecondaryMap::with_capacity(machine.blocks.len());
        at_start[machine.layout[0]] = Some((0..self.register_count).map(unknown).collect());
        let mut pending = EntitySet::with_capacity(machine.blocks.len());
        pending.insert(machine.layout[0]);

        while !pending.is_empty() {
            for &block in &machine.layout {
                if !pending.remove(block) {
                    continue;
                }
                let state = if headers.contains(block) { at_start[block].clone() } else { at_start[block].take() };
                let mut state = state.expect("a pending block has been reached");
                for inst in &machine[block].insts {
                    let outcome = if machine.is_split() && is_split_copy(machine, inst) {
                        self.carry(inst, &mut state)
                    } else {
                        self.transfer(machine, inst, &mut state)
                    };
                    outcome.map_err(|fault| (block, inst, fault))?;
                }
                let successors = machine[block].successors(self.edges);
                // The last successor gets the state itself, and the others a clone.
                for (&next, state) in successors.iter().zip(std::iter::repeat_n(state, successors.len())) {
                    let changed = match &mut at_start[next] {
                        Some(known) => meet(known, &state, &mut self.symbols),
                        unreached => unreached.replace(state).is_none(),
                    };
                    if changed {
                        pending.insert(next);
                    }
                }
            }
        }
        Ok(())
    }

    /// The effect of a split copy.
    fn carry(&self, copy: &Inst, state: &mut State) -> Result<(), Fault> {
        let registers = |(to, from): (Word, Word)| Some((to, self.home(to)?, self.home(from)?));
        let moves = copy.written().zip(copy.read()).filter_map(registers);
        let carried: Vec<_> = moves.map(|(word, to, from)| (word, to, state[from].clone())).collect();
        for (_, to, contents) in &carried {
            state[*to] = contents.clone();
        }
        match carried.iter().find(|(_, to, contents)| state[*to].symbol != contents.symbol) {
            Some(&(word, ..)) => Err(Fault::OverlapsResult(word)),
            None => Ok(()),
        }
    }

    /// The effect of any other instruction.
    fn transfer(&mut self, machine: &MachineFunction, inst: &Inst, state: &mut State) -> Result<(), Fault> {
        // Every source must be in its register.
        for word in inst.read() {
            if self.home(word).is_some_and(|register| !state[register].holds(machine.original(word))) {
                return Err(Fault::Lost(word));
            }
        }

        // A move's result has the bits of its source, and any other result has new bits. All sources are read first.
        self.results.clear();
        for (index, word) in inst.written().enumerate() {
            let Some(register) = self.home(word) else { continue };
            let source = if inst.kind == Kind::Copy { inst.srcs[index].tuple() } else { None };
            let symbol = match source.and_then(|source| self.home(source.first)) {
                Some(source_register) => state[source_register].symbol,
                None => self.symbols.fresh(),
            };
            self.results.push((machine.original(word), register, symbol));
        }

        // A word's old value may be in other registers too, where it must not pass for the new one.
        let mut stale: Vec<Word> =
            self.results.iter().map(|it| it.0).filter(|&word| self.redefined.contains(word)).collect();
        if !stale.is_empty() {
            stale.sort_unstable();
            for contents in state.iter_mut() {
                contents.words.retain(|word| stale.binary_search(word).is_err());
            }
        }

        // Writing other bits to a register evicts its words. Writing the same bits adds a word to them.
        for &(word, register, symbol) in &self.results {
            let contents = &mut state[register];
            if contents.symbol != symbol {
                contents.symbol = symbol;
                contents.words.clear();
            }
            if let Err(position) = contents.words.binary_search(&word) {
                contents.words.insert(position, word);
            }
        }

        // No result may evict another, since the order of the writes is not defined.
        match self.results.iter().find(|&&(_, register, symbol)| state[register].symbol != symbol) {
            Some(&(word, ..)) => Err(Fault::OverlapsResult(word)),
            None => Ok(()),
        }
    }
}

/// The targets of the edges that lead backwards in the layout. Every cycle has one.
fn loop_headers(machine: &MachineFunction, edges: Edges) -> EntitySet<Block> {
    let mut passed = EntitySet::new();
    let mut headers = EntitySet::new();
    for &block in &machine.layout {
        passed.insert(block);
        headers.extend(machine[block].successors(edges).into_iter().filter(|&next| passed.contains(next)));
    }
    headers
}

/// Keeps in `ours` only what also holds in `theirs`. Returns whether anything was forgotten.
fn meet(ours: &mut State, theirs: &State, symbols: &mut Symbols) -> bool {
    let mut changed = false;
    for (our, their) in ours.iter_mut().zip(theirs).filter(|(our, their)| our.words != their.words) {
        let count = our.words.len();
        our.words.retain(|&mut word| their.holds(word));
        changed |= our.words.len() < count;
    }

    // Two registers stay equal only if they are equal on both sides. If `v0 = v1 = v2` in ours but only `v1 = v2` in
    // theirs, then `v0` keeps its symbol, and `v1` and `v2` share a new one.
    let mut new_symbols = HashMap::new();
    for (our, their) in ours.iter_mut().zip(theirs) {
        if *symbols.counterpart(our.symbol).get_or_insert(their.symbol) != their.symbol {
            our.symbol = *new_symbols.entry((our.symbol, their.symbol)).or_insert_with(|| symbols.fresh());
            changed = true;
        }
    }
    for our in ours {
        *symbols.counterpart(our.symbol) = None;
    }
    changed
}

#[cfg(test)]
mod tests;
