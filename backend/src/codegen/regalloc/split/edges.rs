//! Splitting between blocks. The first lane's edge into a block decides where its variables are, and the others follow.
//!
//! A block that several edges lead to is, in selected code, the only successor of each of their sources. So the moves of
//! an edge go at the end of its source, beside the copies into phis, where just the lanes that take the edge are active.

use super::placement::{NoRoom, Run};
use super::state::{Move, Places};
use super::variables::{File, Loop, Position, Variable};
use super::{Failure, Splitter};
use crate::machine::Block;

/// How many registers a loop that does not fit is left beyond its own peak, since tuples do not pack perfectly.
const LOOP_SLACK: usize = 4;

impl Splitter<'_> {
    pub(super) fn enter(&mut self, block: Block) -> Result<(), NoRoom> {
        let facts = &self.variables.blocks[block];
        self.placer.now = facts.start;
        self.placer.inside = facts.innermost_loop;
        if let Some(places) = &self.at_start[block] {
            for (&variable, &places) in facts.live_in.iter().zip(places) {
                self.placer.state.set(variable, places);
            }
        } else {
            // No lane comes here, so any places will do.
            for &variable in &facts.live_in {
                let file = self.variables.data[variable].file;
                if !self.placer.put_in(variable, file) {
                    self.placer.put_outside(variable, file, false)?;
                }
            }
            self.at_start[block] = Some(self.places_for(block));
        }
        self.placer.state.forget_changes();
        Ok(())
    }

    /// Returns the moves for the end of `block`.
    pub(super) fn leave(&mut self, block: Block) -> Result<Vec<Move>, Failure> {
        let successors = self.machine[block].lane_successors.clone();
        let mut moves = Vec::new();
        for &next in &successors {
            let live_in = &self.variables.blocks[next].live_in;
            if let Some(expected) = &self.at_start[next] {
                for (&variable, &goal) in live_in.iter().zip(expected) {
                    moves.extend(self.placer.state.places(variable).moves_to(goal, variable));
                }
                continue;
            }
            let headed =
                self.variables.blocks[next].innermost_loop.filter(|&it| self.variables.loops[it].header == next);
            // A whole-wave region may have turned waiting lanes on, and then nothing may move.
            if let Some(headed) = headed.filter(|_| successors.len() == 1 && !self.machine[next].in_whole_wave) {
                self.prepare_for_loop(headed)?;
                moves = self.placer.state.take_moves();
            }
            let mut places = self.places_for(next);
            if self.predecessors[next].len() > 1 {
                let last_edge =
                    headed.map_or(self.variables.blocks[next].start, |it| self.variables.loops[it].positions.end);
                self.expect_of_later_edges(live_in, &mut places, last_edge);
            }
            self.at_start[next] = Some(places);
        }
        if successors.len() > 1 && !moves.is_empty() {
            return Err(Failure::CriticalEdge(block));
        }
        for &variable in successors.iter().flat_map(|&next| &self.variables.blocks[next].live_in) {
            self.placer.state.release(variable);
        }
        self.placer.state.forget_changes();
        Ok(moves)
    }

    fn places_for(&self, block: Block) -> Vec<Places> {
        self.variables.blocks[block].live_in.iter().map(|&variable| self.placer.state.places(variable)).collect()
    }

    /// A variable that changes before the last edge is expected in one place only, which spares those edges a store.
    fn expect_of_later_edges(&mut self, live_in: &[Variable], places: &mut [Places], last_edge: Position) {
        for (&variable, places) in live_in.iter().zip(places) {
            let data = &self.variables.data[variable];
            if data.is_written_in(self.placer.now..last_edge) {
                *places = places.without_duplicates(data.file);
            }
            self.placer.expect(variable, *places, last_edge);
        }
    }

    /// Evicts in front of a loop what it has no room for, and brings in what it reads soonest.
    fn prepare_for_loop(&mut self, headed: Loop) -> Result<(), NoRoom> {
        let variables = self.variables;
        let data = &variables.loops[headed];
        self.placer.now = data.positions.start;
        self.placer.inside = Some(headed);
        let mut runs: Vec<Run> = Vec::new();
        for file in File::BOTH {
            let live = variables.blocks[data.header].live_in.iter().filter(|&&it| variables.data[it].file == file);
            let mut live: Vec<_> = live.map(|&it| (self.placer.next_use(it), it)).collect();
            live.sort_unstable();
            let excess = data.peak[file].saturating_sub(self.placer.state.capacity(file).into());
            let fitting = live.len().saturating_sub(excess);
            let read_in_loop = live.partition_point(|(next_use, _)| next_use.loops_left == 0);
            // If all that the loop reads fits, the slack takes none of it.
            let fewest = if read_in_loop <= fitting { read_in_loop } else { 0 };
            let kept = if excess > 0 { fitting.saturating_sub(LOOP_SLACK).max(fewest) } else { fitting };
            for &(_, variable) in &live[kept..] {
                self.placer.evict(variable, file);
            }
            let mut used: Vec<Variable> =
                live[..kept].iter().filter(|it| it.0.loops_left == 0).map(|it| it.1).collect();
            used.sort_unstable();
            let columns = used.chunk_by(|&a, &b| variables.are_neighbours(a, b));
            runs.extend(columns.map(|columns| Run { len: columns.len() as u16, ..Run::single(columns[0], file) }));
        }
        // What finds no registers here gets them where it is read.
        _ = self.placer.gather(&mut runs);
        self.placer.settle()?;

        // If the loop must evict to scratch memory, an invariant is stored once here and not in every iteration.
        let registers: u16 = File::BOTH.into_iter().map(|file| self.placer.state.capacity(file)).sum();
        let unused =
            variables.blocks[data.header].live_in.iter().filter(|&&it| self.placer.next_use(it).loops_left > 0);
        let needed = data.peak.0.iter().sum::<usize>() - unused.count();
        if self.placer.has_scratch() && needed > registers.into() {
            for variable in runs.iter().flat_map(|run| run.variables()) {
                if !variables.data[variable].is_written_in(data.positions.clone()) {
                    self.placer.state.store(variable);
                }
            }
        }
        Ok(())
    }
}
