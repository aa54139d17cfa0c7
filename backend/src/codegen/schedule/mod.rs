//! Instruction scheduling: top-down list scheduling of each block, under a ceiling on register pressure.
//!
//! Requires the liveness of the code as it stands, which stays valid. Ensures that every dependence of [`graph`] is
//! kept, and that no move raises the number of live words of a register file above its ceiling.
//!
//! ```text
//! global_load %a, %p                      global_load %a, %p
//! v_mul_f32   %x, %a, %a            =>    global_load %b, %q
//! global_load %b, %q                      v_mul_f32   %x, %a, %a
//! ```
//!
//! Instructions keep their order unless there is a reason. Loads, and the instructions that compute their addresses, go
//! as early as the ceiling allows. When the next instruction would stall, a nearby one that would not goes first. As in
//! ACO, the register *demand*, the number of live words, is known at every instruction and updated with each
//! move.

mod demand;
mod graph;

use std::ops::{Add, Sub};

use cranelift_entity::EntitySet;
use wavesmith_isa::Features;

use self::demand::Demand;
use self::graph::{Builder, Graph, LOAD_WINDOW, Node};
use super::hardware::Hardware;
use super::regalloc::{Budget, SCALAR_TEMPORARIES};
use crate::machine::liveness::Liveness;
use crate::machine::{Block, Inst, MachineFunction, Word};

/// How many instructions one may overtake, unless it is a load or feeds one.
const WINDOW: usize = 12;
/// How many vector registers below the ceiling only loads may take.
const RESERVED_FOR_LOADS: u16 = 4;

pub fn schedule(machine: &mut MachineFunction, liveness: &Liveness, hardware: &Hardware, budget: Budget) {
    let mut live = EntitySet::with_capacity(machine.words.len());
    let demands: Vec<_> = machine.layout.iter().map(|&block| demands(machine, liveness, block, &mut live)).collect();
    let peak = demands.iter().flatten().copied().fold(Demand::default(), Demand::max);
    let ceiling = ceiling(peak, hardware, budget);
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

/// The highest demand that scheduling may cause in a kernel that needs `peak` as it stands. More scalars are free up to
/// the budget, and more vectors up to where they would cost a resident wave.
fn ceiling(peak: Demand, hardware: &Hardware, budget: Budget) -> Demand {
    let in_same_file = if hardware.has(Features::CDNA2) { peak.accumulators } else { 0 };
    let needed = peak.vectors.saturating_add(peak.vectors / 16).saturating_add(in_same_file);
    let vectors =
        (hardware.vectors_at_same_occupancy(needed) - in_same_file).min(budget.vectors_beside(peak.accumulators));
    let scalars = budget.scalars.saturating_sub(SCALAR_TEMPORARIES);
    // An eighth stays unused, because allocation cannot pack tuples perfectly.
    let usable = |registers: u16| registers - registers / 8;
    Demand { scalars: usable(scalars).max(peak.scalars), vectors: usable(vectors), accumulators: peak.accumulators }
}

/// The words that are live at the start of `block`, and then after each of its instructions. `live` is working space,
/// empty before and after.
fn demands(machine: &MachineFunction, liveness: &Liveness, block: Block, live: &mut EntitySet<Word>) -> Vec<Demand> {
    let pressure = |word: Word| Demand::of(machine[word].class);
    let live_out = || liveness.live_out(block).iter().copied();
    let mut count = live_out().filter(|&word| live.insert(word)).map(pressure).fold(Demand::default(), Add::add);
    let mut demands = vec![Demand::default(); machine[block].insts.len() + 1];
    for (inst, demand) in machine[block].insts.iter().zip(&mut demands[1..]).rev() {
        *demand = count;
        count = inst.written().filter(|&word| live.remove(word)).map(pressure).fold(count, Sub::sub);
        count = inst.read().filter(|&word| live.insert(word)).map(pressure).fold(count, Add::add);
    }
    demands[0] = count;
    for word in live_out().chain(machine[block].insts.iter().flat_map(Inst::read)) {
        live.remove(word);
    }
    demands
}

/// The words that a move makes dead just before the first node that is overtaken, and just after that node.
#[derive(Default)]
struct Freed {
    before_front: Demand,
    after_front: Demand,
}

impl Graph {
    /// `demand` starts as that at the start of the block, and is always that between the scheduled nodes and the rest.
    fn choose_order(&mut self, mut demand: Demand, ceiling: Demand) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut front = 0;
        let mut now = 0;
        while front < self.nodes.len() {
            let chosen = self.choose(front, now, demand, ceiling);
            demand = if chosen == front {
                self.nodes[front].demand
            } else {
                demand + self.nodes[chosen].results - self.freed(front, chosen).before_front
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
            node.demand = node.demand + results;
        }
        for value in std::mem::take(&mut self.nodes[chosen].reads) {
            let Some(last) = self.last_reader(value, front, chosen) else { continue };
            let pressure = self.values[value as usize].demand;
            for node in &mut self.nodes[last..chosen] {
                node.demand = node.demand - pressure;
            }
        }
    }

    /// Where a value would die if node `except` moved up to `front`: at its last other unscheduled reader, or at
    /// `front` if it has none. `None` if the value stays live beyond `except` anyway.
    fn last_reader(&self, value: u32, front: usize, except: usize) -> Option<usize> {
        let value = &self.values[value as usize];
        if value.outlasts_block {
            return None;
        }
        let readers = value.readers.iter().rev().map(|&reader| reader as usize).take_while(|&reader| reader >= front);
        let last = readers.filter(|&reader| reader != except).find(|&reader| !self.nodes[reader].done).unwrap_or(front);
        (last < except).then_some(last)
    }

    /// How many of its operands would die early if node `moved` went in front of `front`.
    fn freed(&self, front: usize, moved: usize) -> Freed {
        let mut freed = Freed::default();
        for &value in &self.nodes[moved].reads {
            if self.last_reader(value, front, moved) == Some(front) {
                let pressure = self.values[value as usize].demand;
                if !self.nodes[front].reads.contains(&value) {
                    freed.before_front = freed.before_front + pressure;
                }
                freed.after_front = freed.after_front + pressure;
            }
        }
        freed
    }

    /// The node to issue at time `now`. `front` is the first unscheduled node in the original order, and `demand` is
    /// that just before it.
    fn choose(&self, front: usize, now: u32, demand: Demand, ceiling: Demand) -> usize {
        // Lower is better: the shortest stall, and then loads first.
        let rank = |node: &Node| (node.ready_at.saturating_sub(now), !node.urgent);
        let mut best = front;
        let mut best_rank = rank(&self.nodes[front]);
        // The highest demand after any of the nodes that a candidate would overtake.
        let mut highest = Demand::default();
        let window = self.nodes.iter().enumerate().skip(front).take(LOAD_WINDOW + 1);
        for (overtaken, (index, node)) in window.filter(|(_, node)| !node.done).enumerate() {
            if node.is_boundary || best_rank == (0, false) {
                break;
            }
            let has_room = || {
                let reserved = if node.urgent { 0 } else { RESERVED_FOR_LOADS };
                let ceiling = ceiling - Demand { vectors: reserved, ..Demand::default() };
                let fits = |freed: Freed| {
                    demand.has_room(node.results - freed.before_front, ceiling)
                        && highest.has_room(node.results - freed.after_front, ceiling)
                };
                // Most moves fit even if they free nothing, which is quicker to find out.
                fits(Freed::default()) || fits(self.freed(front, index))
            };
            if node.unscheduled_predecessors == 0
                && (node.urgent || overtaken <= WINDOW)
                && rank(node) < best_rank
                && has_room()
            {
                best = index;
                best_rank = rank(node);
            }
            highest = highest.max(node.demand);
        }
        best
    }
}
