//! Splitting within a block: brings each instruction's operands into registers, and renames them.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Splitter;
use super::placement::{NoRoom, Run};
use super::state::{Place, Places};
use super::variables::{Effect, File, Variable};
use crate::machine::{Constraint, Inst, Kind, Operand, Tuple};

/// When one source has to come from scratch memory, those of the next few instructions come with it, so that they share
/// the wait. These are the most instructions and the most words.
const RELOAD_WINDOW: usize = 32;
const MOST_RELOADED_AHEAD: u16 = 16;

impl Splitter<'_> {
    /// Any instruction but a copy. `ahead` is the rest of its block.
    pub(super) fn instruction(&mut self, mut inst: Inst, effect: &Effect, ahead: &[Inst]) -> Result<(), NoRoom> {
        let sources: SmallVec<[Option<Run>; 4]> =
            (0..inst.srcs.len()).map(|index| self.source_run(&inst, index)).collect();
        let is_entry = inst.kind == Kind::Entry;
        let mut results: SmallVec<[Option<Run>; 2]> = inst.defs.iter().map(|&def| self.run(def, is_entry)).collect();
        if sources.iter().chain(&results).all(Option::is_none) {
            self.output.push(inst);
            return Ok(());
        }
        let mut needed = merged(sources.iter().flatten().copied().collect());
        let mut early = self.reloads_ahead(&needed, ahead);
        // An instruction that names one tuple as its result and as a source updates it in place, too.
        let in_place = inst.srcs.iter().position(|src| inst.defs.first() == Some(src));
        let tied = if inst.is_tied(self.machine) { Some(sources.len() - 1) } else { in_place }
            .and_then(|index| sources[index]);
        let reusable: &[Variable] = match tied {
            _ if !inst.op().is_some_and(|op| self.hardware.writes_early(op)) => &effect.dying,
            Some(run) => &run.variables().collect::<Vec<_>>(),
            None => &[],
        };

        self.make_room(needed.iter().chain(&early).copied(), &results, reusable);
        self.placer.gather(&mut needed)?;
        if let Some((result, source)) = results.first_mut().and_then(Option::as_mut).zip(tied) {
            result.fixed = self.placer.base_of(source);
        }
        for run in results.iter_mut().flatten() {
            run.fixed = Some(self.placer.reserve(*run, reusable)?);
        }
        // An early reload that finds no registers happens when it is needed.
        _ = self.placer.gather(&mut early);
        self.placer.settle()?;
        self.emit_moves(inst.location);

        let keeps_fixed = is_entry || inst.kind == Kind::RecordPanic;
        for (src, run) in inst.srcs.iter_mut().zip(sources) {
            if let Some((tuple, run)) = src.tuple().zip(run) {
                let base = self.placer.state.register(run.first, run.file).expect("the sources have been gathered");
                *src = self.piece(tuple, Place::Register(run.file, base), keeps_fixed).into();
            }
        }
        for &variable in &effect.dying {
            self.placer.state.release(variable);
        }
        if inst.is_plain_load() {
            for variable in results.iter().flatten().flat_map(|run| run.variables()) {
                self.placer.note_load(variable);
            }
        }
        for (def, run) in inst.defs.iter_mut().zip(results) {
            if let Some((tuple, run @ Run { fixed: Some(base), .. })) = def.tuple().zip(run) {
                self.define(tuple, run, base);
                *def = self.piece(tuple, Place::Register(run.file, base), keeps_fixed).into();
            }
        }
        // An indexed write names one tuple twice. The verifier reports it if the two got different registers.
        if inst.kind == Kind::WriteIndexed
            && let Some((result, source)) = inst.defs[0].tuple().zip(inst.srcs[0].tuple())
            && self.registers[result.first] == self.registers[source.first]
        {
            inst.defs[0] = source.into();
        }
        self.finish(inst, effect);
        Ok(())
    }

    /// A copy reads and writes any place, so it needs no operand in a register.
    pub(super) fn copy(&mut self, copy: Inst, effect: &Effect) -> Result<(), NoRoom> {
        let variables = self.variables;
        let variable_in = |operand: Operand| operand.words().find_map(|word| variables.of(word));
        // A variable at both ends of a move keeps its value. So does one that is live across the copy: coalescing has
        // shown that the source has the same value.
        let coalesced =
            copy.moves().filter_map(|(to, from)| variables.of(to).filter(|&it| Some(it) == variable_in(from)));
        let mut coalesced: Vec<Variable> = coalesced.collect();
        coalesced.sort_unstable();
        let dying: Vec<Variable> =
            effect.dying.iter().copied().filter(|it| coalesced.binary_search(it).is_err()).collect();
        let is_new = |it: &Variable| self.placer.state.places(*it).is_empty() || dying.binary_search(it).is_ok();
        let mut new: Vec<Variable> = copy.written().filter_map(|word| variables.of(word)).filter(is_new).collect();
        new.sort_unstable();
        new.dedup();

        let outside = self.make_room_for_copy(&new, &dying)?;
        self.emit_moves(copy.location);
        let origin = |from: Operand| self.placer.state.places(variable_in(from)?).iter().next();
        let origins: Vec<Option<Place>> = copy.srcs.iter().map(|&from| origin(from)).collect();
        for &variable in &dying {
            self.placer.state.release(variable);
        }
        self.suggest_registers(&copy, &origins);
        // Those with a wish go first, before another takes their register.
        new.sort_by_key(|&it| (outside.contains(&it), !self.placer.has_wish(it, variables.data[it].file)));
        for &variable in &new {
            let file = variables.data[variable].file;
            if outside.contains(&variable) || !self.placer.put_in(variable, file) {
                self.placer.put_outside(variable, file, false)?;
            }
        }

        let mut moves = Vec::with_capacity(copy.srcs.len());
        for ((to, from), origin) in copy.moves().zip(origins).filter(|&((to, from), _)| from != to.into()) {
            let source = |this: &mut Self, place: Option<Place>| match from.tuple().zip(place) {
                Some((word, place)) => this.piece(word, place, false).into(),
                None => from,
            };
            let Some(variable) = variables.of(to) else {
                moves.push((to, source(self, origin)));
                continue;
            };
            self.names[variable] = to.into();
            for place in self.placer.state.places(variable).iter() {
                let origin = if variable_in(from) == Some(variable) { Some(place) } else { origin };
                moves.push((self.piece(Tuple { first: to, len: 1 }, place, false).first, source(self, origin)));
            }
        }
        self.finish(Inst { presence: copy.presence, ..Inst::copy(moves, copy.location) }, effect);
        Ok(())
    }

    fn finish(&mut self, inst: Inst, effect: &Effect) {
        for &variable in &effect.unused {
            self.placer.state.release(variable);
        }
        self.placer.state.forget_changes();
        if inst.kind != Kind::Copy || !inst.defs.is_empty() {
            self.output.push(inst);
        }
    }

    fn define(&mut self, tuple: Tuple, run: Run, base: u16) {
        for ((word, variable), register) in tuple.words().zip(run.variables()).zip(base..) {
            let mut places = Places::default();
            places.registers[run.file] = Some(register);
            self.placer.state.set(variable, places);
            self.names[variable] = word.into();
        }
    }

    /// `None` unless `operand` is made of variables. A fixed register binds only the entry and the panic routine.
    fn run(&self, operand: Operand, keeps_fixed: bool) -> Option<Run> {
        let tuple = operand.tuple()?;
        let first = self.variables.of(tuple.first)?;
        let fixed = match self.machine[tuple.first].constraint {
            Constraint::Fixed(register) if keeps_fixed => Some(register),
            _ => None,
        };
        Some(Run { file: self.variables.data[first].file, first, len: tuple.len.into(), fixed })
    }

    /// A source that has been evicted to accumulator registers is read there, if the instruction allows that.
    fn source_run(&self, inst: &Inst, index: usize) -> Option<Run> {
        let run = self.run(inst.srcs[index], inst.kind == Kind::RecordPanic)?;
        let evicted = Run { file: File::Accumulator, ..run };
        let stays = self.hardware.may_read_accumulators(inst, index)
            && self.placer.base_of(run).is_none()
            && self.placer.base_of(evicted).is_some();
        Some(if stays { evicted } else { run })
    }

    /// The sources of the next instructions that are only in scratch memory, if one of `needed` is.
    fn reloads_ahead(&self, needed: &[Run], ahead: &[Inst]) -> Vec<Run> {
        let is_spilled = |variable: Variable| self.placer.state.places(variable).iter().next() == Some(Place::Slot);
        let mut early: Vec<Run> = Vec::new();
        if !needed.iter().flat_map(|run| run.variables()).any(is_spilled) {
            return early;
        }
        let mut room = MOST_RELOADED_AHEAD.min(self.placer.state.capacity(File::Vector) / 8);
        let later_sources = ahead.iter().take(RELOAD_WINDOW).flat_map(|inst| &inst.srcs);
        for run in later_sources.filter_map(|&src| self.run(src, false)) {
            let is_listed = |variable| needed.iter().chain(&early).any(|other| other.contains(variable));
            if run.len <= room && run.variables().all(|variable| is_spilled(variable) && !is_listed(variable)) {
                room -= run.len;
                early.push(run);
            }
        }
        early
    }

    /// Evicts enough for the sources that are not yet in registers, and for the results.
    fn make_room(
        &mut self,
        sources: impl Iterator<Item = Run> + Clone,
        results: &[Option<Run>],
        reusable: &[Variable],
    ) {
        for variable in sources.clone().flat_map(Run::variables) {
            self.placer.protect(variable);
        }
        for file in File::BOTH {
            let read = || sources.clone().filter(|run| run.file == file).flat_map(Run::variables);
            let missing = read().filter(|&variable| self.placer.state.register(variable, file).is_none()).count();
            let reused = read().filter(|variable| reusable.contains(variable)).count();
            let written: u16 = results.iter().flatten().filter(|run| run.file == file).map(|run| run.len).sum();
            self.placer.make_room(file, missing + usize::from(written).saturating_sub(reused));
        }
    }

    /// Evicts what is needed later than the `new` variables of a copy. Returns those of them that are needed so late
    /// that they had better start outside their file.
    fn make_room_for_copy(&mut self, new: &[Variable], dying: &[Variable]) -> Result<Vec<Variable>, NoRoom> {
        for &variable in dying {
            self.placer.protect(variable);
        }
        let mut outside = Vec::new();
        for file in File::BOTH {
            let vacated = dying.iter().filter(|&&it| self.placer.state.register(it, file).is_some()).count();
            let wanting = new.iter().filter(|&&it| self.variables.data[it].file == file);
            let mut wanting: Vec<_> = wanting.map(|&it| (self.placer.next_use(it), it)).collect();
            wanting.sort_unstable();
            while wanting.len() > self.placer.state.free(file) + vacated {
                match self.placer.furthest(file).filter(|resident| Some(resident) > wanting.last()) {
                    Some((_, victim)) => self.placer.evict(victim, file),
                    None => outside.extend(wanting.pop().map(|(_, variable)| variable)),
                }
            }
        }
        self.placer.settle()?;
        Ok(outside)
    }

    /// The best register for a move's result is its fixed one, or else that of a source which has just died.
    fn suggest_registers(&mut self, copy: &Inst, origins: &[Option<Place>]) {
        for (to, &origin) in copy.written().zip(origins) {
            let Some(variable) = self.variables.of(to) else { continue };
            let file = self.variables.data[variable].file;
            let is_alone = self.bundles.bundles[self.variables.data[variable].bundle].columns.len() == 1;
            match (self.machine[to].constraint, origin) {
                (Constraint::Fixed(register), _) => self.placer.suggest(variable, file, register),
                (_, Some(Place::Register(source_file, register)))
                    if is_alone && source_file == file && self.placer.state.occupant(file, register).is_none() =>
                {
                    self.placer.suggest(variable, file, register);
                }
                _ => {}
            }
        }
    }
}

/// Joins the runs that share a variable, as `%v[0:1]` and `%v1` do.
fn merged(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_unstable_by_key(|run| (run.file, run.first, Reverse(run.len)));
    runs.dedup_by(|later, kept| {
        let overlaps = later.file == kept.file && kept.contains(later.first);
        if overlaps {
            kept.len += later.variables().filter(|&variable| !kept.contains(variable)).count() as u16;
        }
        overlaps
    });
    runs
}
