//! Reorders each block to hide latency, under a ceiling on vector registers.
//!
//! Instructions keep their order unless there is a reason. Loads, and what their addresses need, go as early as the
//! ceiling allows; when the next instruction would stall, a nearby one that would not goes first. As in ACO, the
//! register demand at every instruction is known, and a move is refused if it would raise any above the ceiling.

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;
use smallvec::SmallVec;

use wavesmith_isa::Op;

use super::hardware::Hardware;
use super::liveness::Liveness;
use super::machine::{Block, Constraint, Inst, Kind, Operand, Presence, Program, VCC, Word};
use crate::ir::Access;

/// How many instructions one may overtake: a load and what feeds it, and any other.
const LOAD_WINDOW: usize = 96;
const WINDOW: usize = 12;

/// `ceiling` turns the highest demand of the program as it stands into the demand that may be reached.
pub fn schedule(program: &mut Program, liveness: &Liveness, hardware: &Hardware, ceiling: impl Fn(u16) -> u16) {
    let mut live = EntitySet::with_capacity(program.words.len());
    let demands: Vec<_> = program.layout.iter().map(|&block| demands(program, liveness, block, &mut live)).collect();
    let ceiling = ceiling(demands.iter().flatten().copied().max().unwrap_or(0));
    let mut touches = SecondaryMap::with_capacity(program.words.len());
    for (block, demands) in program.layout.clone().into_iter().zip(demands) {
        if program[block].cold || program[block].insts.len() < 3 {
            continue;
        }
        let mut nodes = graph(program, hardware, block, &demands, &mut touches);
        let order = choose_order(&mut nodes, ceiling);
        let mut insts: Vec<Option<Inst>> = std::mem::take(&mut program[block].insts).into_iter().map(Some).collect();
        program[block].insts =
            order.into_iter().flat_map(|node| nodes[node].insts.clone()).filter_map(|at| insts[at].take()).collect();
    }
}

/// How many vector words are live after each instruction.
fn demands(program: &Program, liveness: &Liveness, block: Block, live: &mut EntitySet<Word>) -> Vec<u16> {
    let is_vector = |word: &Word| program[*word].pool.is_per_lane();
    let live_out = || liveness.live_out(block).iter().copied();
    let mut count = live_out().filter(is_vector).filter(|&word| live.insert(word)).count();
    let mut demands = vec![0; program[block].insts.len()];
    for (inst, demand) in program[block].insts.iter().zip(&mut demands).rev() {
        *demand = count.min(u16::MAX.into()) as u16;
        count -= inst.written().filter(|&word| live.remove(word)).count();
        count += inst.read().filter(is_vector).filter(|&word| live.insert(word)).count();
    }
    live_out().chain(program[block].insts.iter().flat_map(Inst::read)).for_each(|word| _ = live.remove(word));
    demands
}

/// Instructions that stay together.
#[derive(Default)]
struct Node {
    insts: std::ops::Range<usize>,
    successors: SmallVec<[(usize, u32); 4]>,
    waits_for: u32,
    ready_at: u32,
    /// A load, or something that a load needs.
    urgent: bool,
    /// Nothing moves across it.
    fence: bool,
    done: bool,
    /// How many vector words it writes, and how many are live after it.
    adds: u16,
    demand: u16,
}

/// The nodes that have written and since read a word, if `block` is the current one.
#[derive(Clone, Default)]
struct Touches {
    block: Option<Block>,
    writer: Option<(usize, u32)>,
    readers: SmallVec<[u32; 4]>,
}

fn graph(
    program: &Program,
    hardware: &Hardware,
    block: Block,
    demands: &[u16],
    touches: &mut SecondaryMap<Word, Touches>,
) -> Vec<Node> {
    let insts = &program[block].insts;
    let mut nodes: Vec<Node> = Vec::with_capacity(insts.len());
    let mut accesses: Vec<(usize, Access, bool)> = Vec::new();
    let last_moves = insts.last().into_iter().flat_map(Inst::moves);
    let successions: HashMap<Word, Word> =
        last_moves.filter_map(|(to, from)| Some((from.words().next()?, to))).collect();
    for (at, inst) in insts.iter().enumerate() {
        let reads_vcc = inst.read().any(|word| program[word].constraint == Constraint::Fixed(VCC));
        // Side by side, these two become one instruction.
        let compares_before = at > 0 && insts[at - 1].op().is_some_and(Op::is_compare);
        let narrows = compares_before && inst.defs[..] == [Operand::Exec] && inst.srcs.contains(&insts[at - 1].defs[0]);
        if nodes.is_empty() || !(inst.reads_scc() || reads_vcc || narrows) {
            nodes.push(Node { insts: at..at, ..Node::default() });
        }
        let index = nodes.len() - 1;
        let mut after = |earlier: usize, latency: u32| {
            if earlier != index {
                nodes[earlier].successors.push((index, latency));
                nodes[index].waits_for += 1;
            }
        };
        for (word, writes) in inst.read().map(|word| (word, false)).chain(inst.written().map(|word| (word, true))) {
            let touch = &mut touches[word];
            if touch.block != Some(block) {
                *touch = Touches { block: Some(block), ..Touches::default() };
            }
            touch.writer.into_iter().for_each(|(writer, latency)| after(writer, latency));
            if writes {
                touch.readers.drain(..).for_each(|reader| after(reader as usize, 0));
                touch.writer = Some((index, hardware.latency(inst, program[word].pool)));
            } else {
                touch.readers.push(index as u32);
            }
        }
        // A variable's next value stays behind the readers of its present one, so that they can share a register.
        for variable in inst.written().filter_map(|word| successions.get(&word)) {
            let touch = &touches[*variable];
            touch.readers.iter().filter(|_| touch.block == Some(block)).for_each(|&reader| after(reader as usize, 0));
        }
        if let Kind::Memory(_, access, ordering) = inst.kind
            && !access.read_only
        {
            let writes = !inst.is_plain_load();
            let nearby = accesses.iter().rev().take_while(|(earlier, ..)| index - earlier <= LOAD_WINDOW);
            for &(earlier, ..) in
                nearby.filter(|(_, other, other_writes)| (writes || *other_writes) && access.may_overlap(other))
            {
                after(earlier, 0);
            }
            accesses.push((index, access, writes));
            nodes[index].fence |= access.volatile || ordering.is_some();
        }

        let node = &mut nodes[index];
        node.insts.end = at + 1;
        node.urgent |= inst.is_plain_load();
        node.adds += inst.written().filter(|&word| program[word].pool.is_per_lane()).count() as u16;
        node.demand = demands[at];
        node.fence |= inst.writes_exec()
            || inst.presence != Presence::Always
            || inst.written().any(|word| program[word].constraint == Constraint::Variable)
            || matches!(inst.kind, Kind::Entry | Kind::Fence(..) | Kind::Barrier)
            || (at + 1 == insts.len() && program[block].terminator.reads_scc());
    }
    for index in (0..nodes.len()).rev() {
        nodes[index].urgent |= nodes[index].successors.iter().any(|&(next, _)| nodes[next].urgent);
    }
    nodes
}

fn choose_order(nodes: &mut [Node], ceiling: u16) -> Vec<usize> {
    let mut order = Vec::with_capacity(nodes.len());
    let (mut front, mut now) = (0, 0);
    while front < nodes.len() {
        let chosen = choose(nodes, front, now, ceiling);
        let adds = nodes[chosen].adds;
        nodes[front..chosen].iter_mut().for_each(|overtaken| overtaken.demand = overtaken.demand.saturating_add(adds));
        now = now.max(nodes[chosen].ready_at);
        for (next, latency) in std::mem::take(&mut nodes[chosen].successors) {
            nodes[next].waits_for -= 1;
            nodes[next].ready_at = nodes[next].ready_at.max(now + latency);
        }
        now += 1;
        nodes[chosen].done = true;
        order.push(chosen);
        front += nodes[front..].iter().take_while(|node| node.done).count();
    }
    order
}

/// The node to issue at time `now`, given that `front` is the first that has not been.
fn choose(nodes: &[Node], front: usize, now: u32, ceiling: u16) -> usize {
    let rank = |node: &Node| (node.ready_at.saturating_sub(now), !node.urgent);
    let (mut best, mut highest, mut overtaken) = (front, 0, 0);
    for (index, node) in nodes.iter().enumerate().skip(front).take(LOAD_WINDOW + 1).filter(|(_, node)| !node.done) {
        if node.fence || rank(&nodes[best]) == (0, false) {
            break;
        }
        let may_move = node.waits_for == 0 && (node.urgent || overtaken <= WINDOW);
        if may_move && (node.adds == 0 || highest + node.adds <= ceiling) && rank(node) < rank(&nodes[best]) {
            best = index;
        }
        highest = highest.max(node.demand).min(ceiling);
        overtaken += 1;
    }
    best
}
