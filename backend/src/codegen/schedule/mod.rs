//! Instruction scheduling: top-down list scheduling of each block, under a ceiling on vector register pressure.
//!
//! Requires the liveness of the code as it stands, which stays valid. Ensures that every dependence of [`graph`] is
//! kept, and that no move raises the number of live vector words above the ceiling.
//!
//! ```text
//! global_load %a, %p                      global_load %a, %p
//! v_mul_f32   %x, %a, %a            =>    global_load %b, %q
//! global_load %b, %q                      v_mul_f32   %x, %a, %a
//! ```
//!
//! Instructions keep their order unless there is a reason. Loads, and the instructions that compute their addresses, go
//! as early as the ceiling allows. When the next instruction would stall, a nearby one that would not goes first. As in
//! ACO, the register *demand*, the number of live vector words, is known at every instruction and updated with each
//! move.

mod graph;

use cranelift_entity::EntitySet;

use self::graph::{Builder, Graph, LOAD_WINDOW, Node};
use super::hardware::Hardware;
use crate::machine::liveness::Liveness;
use crate::machine::{Block, Inst, MachineFunction, Word};

/// How many instructions one may overtake, unless it is a load or feeds one.
const WINDOW: usize = 12;
/// How many registers below the ceiling only loads may take.
const RESERVED_FOR_LOADS: u16 = 4;

/// `ceiling` is given the highest demand before scheduling, and returns the highest that scheduling may cause.
pub fn schedule(machine: &mut MachineFunction, liveness: &Liveness, hardware: &Hardware, ceiling: impl Fn(u16) -> u16) {
    let mut live = EntitySet::with_capacity(machine.words.len());
    let demands: Vec<_> = machine.layout.iter().map(|&block| demands(machine, liveness, block, &mut live)).collect();
    let ceiling = ceiling(demands.iter().flatten().copied().max().unwrap_or(0));
    let mut builder = Builder::new(machine, liveness, hardware);
    for (block, demands) in machine.layout.clone().into_iter().zip(demands) {
        if machine[block].cold || machine[block].insts.len() < 3 {
            continue;
        }
        let mut graph = builder.graph(machine, block, &demands[1..]);
        let order = graph.choose_order(demands[0], ceiling);
        let mut insts: Vec<Option<Inst>> = std::mem::take(&mut machine[block].insts).into_iter().map(Some).collect();
        machine[block].insts = order
            .into_iter()
            .flat_map(|node| graph.nodes[node].insts.clone())
            .filter_map(|at| insts[at].take())
            .collect();
    }
}

/// How many vector words are live at the start of `block`, and then after each of its instructions. `live` is scratch
/// space, empty before and after.
fn demands(machine: &MachineFunction, liveness: &Liveness, block: Block, live: &mut EntitySet<Word>) -> Vec<u16> {
    let is_vector = |word: &Word| machine[*word].class.is_per_lane();
    let live_out = || liveness.live_out(block).iter().copied();
    let mut count = live_out().filter(is_vector).filter(|&word| live.insert(word)).count();
    let mut demands = vec![0; machine[block].insts.len() + 1];
    for (inst, demand) in machine[block].insts.iter().zip(&mut demands[1..]).rev() {
        *demand = count.min(u16::MAX.into()) as u16;
        count -= inst.written().filter(|&word| live.remove(word)).count();
        count += inst.read().filter(is_vector).filter(|&word| live.insert(word)).count();
    }
    demands[0] = count.min(u16::MAX.into()) as u16;
    for word in live_out().chain(machine[block].insts.iter().flat_map(Inst::read)) {
        live.remove(word);
    }
    demands
}

/// How many vector words a move makes dead just before the first node that is overtaken, and just after that node.
struct Freed {
    before_front: u16,
    after_front: u16,
}

impl Graph {
    /// `demand` starts as that at the start of the block, and is always that between the scheduled nodes and the rest.
    fn choose_order(&mut self, mut demand: u16, ceiling: u16) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut front = 0;
        let mut now = 0;
        while front < self.nodes.len() {
            let chosen = self.choose(front, now, demand, ceiling);
            demand = if chosen == front {
                self.nodes[front].demand
            } else {
                demand.saturating_add(self.nodes[chosen].results).saturating_sub(self.freed(front, chosen).before_front)
            };
            self.nodes[chosen].done = true;
            self.update_demands(front, chosen);
            now = now.max(self.nodes[chosen].ready_at);
            for (next, latency) in std::mem::take(&mut self.nodes[chosen].successors) {
                let next = &mut self.nodes[next as usize];
                next.unscheduled_predecessors -= 1;
                next.ready_at = next.ready_at.max(now + latency);
            }
            now += 1;
            order.push(chosen);
            front += self.nodes[front..].iter().take_while(|node| node.done).count();
        }
        order
    }

    /// Accounts for moving `chosen` up to `front`. Its results are now live across the nodes that it overtakes, and an
    /// operand that only `chosen` kept alive there no longer is.
    fn update_demands(&mut self, front: usize, chosen: usize) {
        if chosen == front {
            return;
        }
        let results = self.nodes[chosen].results;
        for node in &mut self.nodes[front..chosen] {
            node.demand = node.demand.saturating_add(results);
        }
        for value in std::mem::take(&mut self.nodes[chosen].reads) {
            let Some(last) = self.last_reader(value, front, chosen) else { continue };
            for node in &mut self.nodes[last..chosen] {
                node.demand = node.demand.saturating_sub(1);
            }
        }
    }

    /// Where a value would die if node `except` moved up to `front`: at its last other unscheduled reader, or at
    /// `front` if it has none. `None` if the value stays live beyond `except` anyway.
    fn last_reader(&self, value: u32, front: usize, except: usize) -> Option<usize> {
        let value = &self.values[value as usize];
        let readers = value.readers.iter().rev().map(|&reader| reader as usize).take_while(|&reader| reader >= front);
        let last = readers.filter(|&reader| reader != except).find(|&reader| !self.nodes[reader].done).unwrap_or(front);
        (!value.outlasts_block && last < except).then_some(last)
    }

    /// How many of its operands would die early if node `moved` went in front of `front`.
    fn freed(&self, front: usize, moved: usize) -> Freed {
        let mut freed = Freed { before_front: 0, after_front: 0 };
        for &value in &self.nodes[moved].reads {
            if self.last_reader(value, front, moved) == Some(front) {
                freed.before_front += u16::from(!self.nodes[front].reads.contains(&value));
                freed.after_front += 1;
            }
        }
        freed
    }

    /// The node to issue at time `now`. `front` is the first unscheduled node in the original order, and `demand` is
    /// that just before it.
    fn choose(&self, front: usize, now: u32, demand: u16, ceiling: u16) -> usize {
        // Lower is better: the shortest stall, and then loads first.
        let rank = |node: &Node| (node.ready_at.saturating_sub(now), !node.urgent);
        let mut best = front;
        let mut best_rank = rank(&self.nodes[front]);
        // The highest demand after any of the nodes that a candidate would overtake.
        let mut highest = 0;
        let window = self.nodes.iter().enumerate().skip(front).take(LOAD_WINDOW + 1);
        for (overtaken, (index, node)) in window.filter(|(_, node)| !node.done).enumerate() {
            if node.is_boundary || best_rank == (0, false) {
                break;
            }
            let has_room = || {
                let freed = self.freed(front, index);
                let reserved = if node.urgent { 0 } else { RESERVED_FOR_LOADS };
                let fits = |demand: u16, freed: u16| {
                    let growth = node.results.saturating_sub(freed);
                    growth == 0 || demand.saturating_add(growth + reserved) <= ceiling
                };
                fits(demand, freed.before_front) && fits(highest, freed.after_front)
            };
            if node.unscheduled_predecessors == 0
                && (node.urgent || overtaken <= WINDOW)
                && rank(node) < best_rank
                && has_room()
            {
                best = index;
                best_rank = rank(node);
            }
            highest = highest.max(node.demand).min(ceiling);
        }
        best
    }
}
