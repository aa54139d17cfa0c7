//! The dependence graph of one block, with the values that each instruction keeps alive.
//!
//! An edge orders two instructions that share a word which one of them writes, or two accesses that may overlap, or a
//! barrier and an access. Anything that needs more order than that, such as a change of EXEC or an atomic, is a
//! *boundary* that nothing crosses.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_isa::{Class, Op};

use super::demand::Demand;
use crate::analysis::alias::MemoryLocation;
use crate::codegen::hardware::Hardware;
use crate::ir::{Access, Space};
use crate::machine::liveness::Liveness;
use crate::machine::{Block, Constraint, Inst, Kind, MachineFunction, Operand, Presence, VCC, Word};

/// How many instructions a load, or one that feeds a load, may overtake. Accesses further apart need no edge.
pub const LOAD_WINDOW: usize = 96;
/// How long a barrier is taken to wait for the accesses before it.
const BARRIER_LATENCY: u32 = 6;

/// One instruction, or a run of them that must stay adjacent.
#[derive(Default)]
pub struct Node {
    /// Positions in the block.
    pub insts: Range<usize>,
    /// The nodes that depend on this one, with the latency to each.
    pub successors: SmallVec<[(u32, u32); 4]>,
    pub unscheduled_predecessors: u32,
    /// The earliest time at which the node can issue without a stall.
    pub ready_at: u32,
    /// Whether it is a load, or a load depends on it.
    pub urgent: bool,
    /// Whether nothing may move across it.
    pub is_boundary: bool,
    /// Whether it has been scheduled.
    pub done: bool,
    /// The words that it writes.
    pub results: Demand,
    /// The words that are live after it.
    pub demand: Demand,
    /// The values that it reads, as indices into [`Graph::values`].
    pub reads: SmallVec<[u32; 4]>,
}

/// What a word holds from one write to the next.
#[derive(Default)]
pub struct Value {
    /// The node that writes it and that node's latency, unless it comes from another block.
    writer: Option<(u32, u32)>,
    /// The nodes that read it, in order.
    pub readers: SmallVec<[u32; 4]>,
    pub outlasts_block: bool,
    /// What it adds to the demand while it is live.
    pub demand: Demand,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
}

pub struct Builder<'a> {
    hardware: &'a Hardware,
    liveness: &'a Liveness,
    /// For each word, the block that last mentioned it, and the index of its current value in that block's graph.
    values: SecondaryMap<Word, (PackedOption<Block>, u32)>,
    /// For a word that is copied into a phi by any edge but the first, such as a loop's back edge: that phi.
    next_value_of: SecondaryMap<Word, PackedOption<Word>>,
}

impl<'a> Builder<'a> {
    pub fn new(machine: &MachineFunction, liveness: &'a Liveness, hardware: &'a Hardware) -> Builder<'a> {
        let mut next_value_of = SecondaryMap::new();
        let mut defined = EntitySet::new();
        for (to, from) in machine.insts().flat_map(Inst::moves) {
            if machine[to].constraint == Constraint::Phi && !defined.insert(to) {
                from.words().for_each(|from| next_value_of[from] = to.into());
            }
        }
        Builder { hardware, liveness, values: SecondaryMap::with_capacity(machine.words.len()), next_value_of }
    }

    /// `demands` says how many words are live after each instruction.
    pub fn graph(&mut self, machine: &MachineFunction, block: Block, demands: &[Demand]) -> Graph {
        let insts = &machine[block].insts;
        let mut graph = Graph { nodes: Vec::with_capacity(insts.len()), values: Vec::with_capacity(2 * insts.len()) };
        let mut accesses: Vec<(u32, &Inst)> = Vec::new();
        let mut scratch_accesses: Vec<(u32, &Inst)> = Vec::new();
        for (at, inst) in insts.iter().enumerate() {
            if at == 0 || !must_follow(machine, &insts[at - 1], inst) {
                graph.nodes.push(Node { insts: at..at, ..Node::default() });
            }
            self.add_words(machine, block, inst, &mut graph);
            let index = graph.nodes.len() as u32 - 1;
            if inst.kind == Kind::Barrier || matches!(inst.kind, Kind::Memory(_, access, _) if !access.read_only) {
                let nearby = accesses.iter().rev().take_while(|(earlier, _)| (index - earlier) as usize <= LOAD_WINDOW);
                for &(earlier, _) in nearby.filter(|(_, other)| are_ordered(other, inst)) {
                    graph.order(earlier, if inst.kind == Kind::Barrier { BARRIER_LATENCY } else { 0 });
                }
                accesses.push((index, inst));
            }
            if inst.accesses_scratch() {
                let latest_first = scratch_accesses.iter().rev();
                let nearby = latest_first.take_while(|(earlier, _)| (index - earlier) as usize <= LOAD_WINDOW);
                for &(earlier, _) in nearby.filter(|(_, other)| scratch_conflict(other, inst)) {
                    graph.order(earlier, 0);
                }
                scratch_accesses.push((index, inst));
            }

            let node = &mut graph.nodes[index as usize];
            node.insts.end = at + 1;
            node.urgent |= inst.is_plain_load();
            node.demand = demands[at];
            node.ready_at = if inst.kind == Kind::Barrier { BARRIER_LATENCY } else { node.ready_at };
            node.is_boundary |= inst.writes_exec()
                || inst.presence != Presence::Always
                || inst.written().any(|word| machine[word].constraint == Constraint::Phi)
                || matches!(inst.kind, Kind::Entry | Kind::Fence(..))
                || matches!(inst.kind, Kind::Memory(_, access, ordering) if access.volatile || ordering.is_some())
                || (at + 1 == insts.len() && machine[block].terminator.reads_scc());
        }
        for &word in self.liveness.live_out(block).iter().filter(|&&word| self.values[word].0 == block.into()) {
            graph.values[self.values[word].1 as usize].outlasts_block = true;
        }
        for index in (0..graph.nodes.len()).rev() {
            let nodes = &mut graph.nodes;
            nodes[index].urgent |= nodes[index].successors.iter().any(|&(next, _)| nodes[next as usize].urgent);
        }
        graph
    }

    /// What `word` holds now, if `block` has mentioned it.
    fn current_value<'g>(&self, word: Word, block: Block, graph: &'g Graph) -> Option<&'g Value> {
        let (mentioned_in, index) = self.values[word];
        (mentioned_in == block.into()).then(|| &graph.values[index as usize])
    }

    /// Adds the register dependences of `inst`, which belongs to the last node.
    fn add_words(&mut self, machine: &MachineFunction, block: Block, inst: &Inst, graph: &mut Graph) {
        let index = graph.nodes.len() - 1;
        for word in inst.read() {
            if self.values[word].0 != block.into() {
                self.values[word] = (block.into(), graph.values.len() as u32);
                graph.values.push(Value { demand: Demand::of(machine[word].class), ..Value::default() });
            }
            let number = self.values[word].1;
            let value = &mut graph.values[number as usize];
            if value.readers.last() != Some(&(index as u32)) {
                value.readers.push(index as u32);
                graph.nodes[index].reads.push(number);
                if let Some((writer, latency)) = value.writer {
                    graph.order(writer, latency.max(self.hardware.operand_latency(inst)));
                }
            }
        }
        for word in inst.written() {
            // Write after write, and write after read.
            if let Some(Value { writer, readers, .. }) = self.current_value(word, block, graph) {
                let earlier: SmallVec<[_; 8]> =
                    writer.iter().copied().chain(readers.iter().map(|&it| (it, 0))).collect();
                for (node, latency) in earlier {
                    graph.order(node, latency);
                }
            }
            // A phi's next value is computed after the last read of its current one, so the two can share a register.
            if let Some(phi) = self.next_value_of[word].expand()
                && let Some(current) = self.current_value(phi, block, graph)
            {
                for reader in current.readers.clone() {
                    graph.order(reader, 0);
                }
            }
            let class = machine[word].class;
            self.values[word] = (block.into(), graph.values.len() as u32);
            let writer = Some((index as u32, self.hardware.latency(inst, class)));
            let pressure = Demand::of(class);
            graph.values.push(Value { writer, demand: pressure, ..Value::default() });
            graph.nodes[index].results = graph.nodes[index].results + pressure;
        }
    }
}

impl Graph {
    /// Makes the last node wait for an earlier one.
    fn order(&mut self, earlier: u32, latency: u32) {
        let last = self.nodes.len() - 1;
        let successors = &mut self.nodes[earlier as usize].successors;
        match successors.last_mut() {
            _ if earlier as usize == last => {}
            Some((next, known)) if *next as usize == last => *known = latency.max(*known),
            _ => {
                successors.push((last as u32, latency));
                self.nodes[last].unscheduled_predecessors += 1;
            }
        }
    }
}

/// Whether `inst` has to stand right after `before`.
fn must_follow(machine: &MachineFunction, before: &Inst, inst: &Inst) -> bool {
    // A comparison followed by a narrowing of EXEC to its result can become one `v_cmpx`.
    let narrows = before.op().is_some_and(Op::is_compare)
        && inst.defs[..] == [Operand::Exec]
        && inst.srcs.contains(&before.defs[0]);
    // Indexed moves of one element share the instructions that set the index.
    let shares_index = matches!(inst.kind, Kind::ReadIndexed | Kind::WriteIndexed)
        && before.kind == inst.kind
        && before.srcs[..2] == inst.srcs[..2];
    narrows
        || shares_index
        || inst.reads_scc()
        || inst.read().any(|word| machine[word].constraint == Constraint::Fixed(VCC))
}

/// Whether two barriers or accesses to writable memory have to keep their order.
fn are_ordered(first: &Inst, second: &Inst) -> bool {
    let (Some(ours), Some(theirs)) = (location(first), location(second)) else { return true };
    !(first.is_plain_load() && second.is_plain_load()) && ours.may_alias(&theirs)
}

/// Whether two accesses to scratch memory may overlap, and one of them writes.
fn scratch_conflict(first: &Inst, second: &Inst) -> bool {
    let registers = |inst: &Inst| [inst.srcs[0], inst.srcs[inst.srcs.len() - 1]];
    let end = |inst: &Inst| {
        let data = inst.defs.first().unwrap_or(&inst.srcs[1]);
        inst.modifiers.offset + 4 * data.words().count() as i32
    };
    let are_apart = end(first) <= second.modifiers.offset || end(second) <= first.modifiers.offset;
    let are_disjoint = registers(first) == registers(second) && are_apart;
    let are_loads = first.is_plain_load() && second.is_plain_load();
    !are_loads && !are_disjoint
}

/// What a memory instruction may touch. The base of a plain global access is its address registers. Equal registers
/// hold equal addresses here: within a block, only a boundary writes an address word that something has read.
fn location(inst: &Inst) -> Option<MemoryLocation<[Operand; 2]>> {
    let Kind::Memory(op, access, ordering) = inst.kind else { return None };
    let data = match (op.class(), ordering) {
        (Class::VectorLoad, None) if access.space == Space::Global => inst.defs[0],
        (Class::VectorStore, None) => inst.srcs[1],
        _ => return Some(MemoryLocation::anywhere_in(access)),
    };
    let base = [inst.srcs[0], *inst.srcs.last()?];
    let bytes = access.width.narrow_bytes().unwrap_or(4 * data.words().count() as u32);
    Some(MemoryLocation::new(Access { offset: inst.modifiers.offset, ..access }, base, bytes))
}
