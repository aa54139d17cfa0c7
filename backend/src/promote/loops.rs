//! Loops: finding what they carry, and unrolling those that index local arrays.
//!
//! A body can write any variable through a pointer, so what a loop changes is found by evaluating it. The first pass
//! assumes that nothing does. Whatever reaches the next turn changed becomes a parameter, and the body is evaluated
//! afresh until nothing new does: usually two or three times. The findings are kept, so a loop that is met again, in
//! a later pass over an outer one, takes a single pass.
//!
//! A loop that indexes a local array at run time is then tried turn by turn. That form is kept if it ends within a
//! limit and has fewer such accesses. A loop that keeps shared memory from one turn to the next has to be unrolled; see
//! `shared`.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::control::{Construct, Edge, Jump, left};
use super::expr::Frame;
use super::leaf::{Leaf, Leaves, PointerData, Target};
use super::local::Indexing;
use super::merge::{Bases, absorb};
use super::shared::Allocation;
use super::slots::Slot;
use super::{Flow, Promoter};
use crate::ir::{Exit, Op, Region, Type, Values};
use crate::mir::{Expr, Label};

/// How many turns are unrolled of a loop whose exit is decided at compile time.
const MAX_TURNS: u32 = 256;
/// The same for any other loop. It may still end, as `while j > 0 && a[j] < x` does.
const MAX_UNDECIDED_TURNS: u32 = 32;
/// How much evaluation one unrolled loop may take.
const MAX_UNROLLED_WORK: u64 = 2_000_000;

/// A loop's body in one inlined copy of its function.
type Site = (Frame, Expr);

#[derive(Default)]
pub(super) struct Plans {
    /// Names the turns that the unrolled loops around the current expression are in.
    turn: u32,
    turns: HashMap<(u32, Site, u32), u32>,
    by_turn: HashMap<(Site, u32), Plan>,
    verdicts: HashMap<Site, Verdict>,
}

impl Plans {
    /// The name of turn `number` of the loop at `site`, inside the turns named `outer`.
    fn name_turn(&mut self, outer: u32, site: Site, number: u32) -> u32 {
        let fresh = self.turns.len() as u32 + 1;
        *self.turns.entry((outer, site, number)).or_insert(fresh)
    }
}

#[derive(Default)]
struct Plan {
    carried: BTreeMap<Slot, Carried>,
    /// The pass in which nothing was carried, which is the loop's first turn.
    first_turn: Tally,
    stays_rolled: bool,
    /// Shared memory that one turn allocates and hands to the next.
    kept: Option<Allocation>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// Accesses to local arrays at run-time indices.
    indexed: u32,
    /// Jumps out of the loop.
    exits: usize,
}

/// How unrolling went the last time.
#[derive(Clone, Copy)]
enum Verdict {
    /// It is worth trying first. This is the tally of the rolled form.
    Unrolled(Tally),
    TooLarge,
}

enum Carried {
    Scalar(Type),
    Pointer(Bases),
}

/// What an abandoned attempt must be taken back to.
struct Checkpoint {
    insts: usize,
    edges: usize,
    indexing: Indexing,
}

/// A loop in the making, whose breaks wait for `construct` to be closed.
struct Attempt {
    construct: Construct,
    tail: Region,
    /// The parameters' first values and the edges that start another turn, if it is a loop still.
    repeats: Option<(Values, Vec<(Region, Values)>)>,
}

impl Promoter<'_> {
    pub(super) fn repeat(&mut self, label: Label, body: Expr) -> Flow<Leaves> {
        let attempt = self.best_attempt(label, body)?;
        self.finish_loop(attempt)
    }

    fn best_attempt(&mut self, label: Label, body: Expr) -> Flow<Attempt> {
        let site = (self.frame, body);
        let start = Checkpoint { insts: self.insts.len(), edges: self.edges.len(), indexing: self.indexing };
        let first_allocation = self.shared.next_allocation();
        if let Some(&Verdict::Unrolled(rolled)) = self.plans.verdicts.get(&site)
            && let Some(attempt) = self.unrolled(label, body, rolled, &start)?
        {
            if self.shared.next_allocation() == first_allocation {
                return Ok(attempt);
            }
            // Only the rolled form shows whether the turns may have the same shared memory.
            self.abandon(attempt.construct, &start);
        }
        let key = (site, self.plans.turn);
        let mut plan = self.plans.by_turn.remove(&key).unwrap_or_default();
        let (mut attempt, rolled) = self.rolled(label, body, &mut plan, &start)?;
        if let Some(kept) = plan.kept {
            self.abandon(attempt.construct, &start);
            return self.unrolled_with_own_memory(label, body, kept);
        }
        let too_large = matches!(self.plans.verdicts.get(&site), Some(Verdict::TooLarge));
        if plan.first_turn.indexed < rolled.indexed && !plan.stays_rolled && !too_large {
            self.abandon(attempt.construct, &start);
            attempt = match self.unrolled(label, body, rolled, &start)? {
                Some(unrolled) => unrolled,
                None => {
                    plan.stays_rolled = true;
                    self.rolled(label, body, &mut plan, &start)?.0
                }
            };
        }
        self.plans.by_turn.insert(key, plan);
        Ok(attempt)
    }

    fn abandon(&mut self, construct: Construct, start: &Checkpoint) {
        self.leave(construct);
        self.insts.truncate(start.insts);
        self.edges.truncate(start.edges);
        self.indexing = start.indexing;
    }

    fn tally(&self, indexed: u32, edges: usize) -> Tally {
        Tally { indexed: self.indexing.accesses - indexed, exits: self.edges.len() - edges }
    }

    fn rolled(&mut self, label: Label, body: Expr, plan: &mut Plan, start: &Checkpoint) -> Flow<(Attempt, Tally)> {
        let first_allocation = self.shared.next_allocation();
        loop {
            let construct = self.enter(Jump::Break(label));
            let (header, firsts) = self.begin_turn(plan);
            let turn = self.enter(Jump::Continue(label));
            let tail = self.run_to(turn.jump, |this| this.evaluate(body).map(|_| Leaves::new()))?;
            let continues = self.leave(turn);
            let tally = self.tally(start.indexing.accesses, start.edges);
            if plan.carried.is_empty() {
                plan.first_turn = tally;
            }
            plan.kept = self.kept_allocation(&continues, first_allocation);
            if plan.kept.is_some() {
                return Ok((Attempt { construct, tail, repeats: None }, tally));
            }
            if self.learn(plan, &continues) {
                self.abandon(construct, start);
                continue;
            }
            let repeats = !continues.is_empty() || !firsts.is_empty();
            let repeats = repeats.then(|| (firsts, self.next_turns(plan, continues)));
            self.move_params(header, tail);
            return Ok((Attempt { construct, tail, repeats }, tally));
        }
    }

    /// Puts parameters in the carried slots. Gives a region that holds the parameters for now, and their first values.
    fn begin_turn(&mut self, plan: &mut Plan) -> (Region, Values) {
        let (header, mut firsts) = (self.function.new_region(), Values::new());
        for (&slot, carried) in &mut plan.carried {
            let first = self.slots.get(slot);
            let leaf = match carried {
                Carried::Scalar(ty) => Leaf::Scalar(self.function.add_param(header, *ty)),
                Carried::Pointer(bases) => {
                    absorb(bases, &self.pointer(first));
                    let selector = (bases.len() > 1).then(|| self.function.add_param(header, Type::I32));
                    let target =
                        |&base: &_| Target { base, address: self.function.add_param(header, base.address_type()) };
                    let targets = bases.iter().map(target).collect();
                    self.pointer_leaf(PointerData { selector, targets })
                }
            };
            self.pass(carried, first, &mut firsts);
            self.slots.set(slot, leaf);
        }
        (header, firsts)
    }

    /// Appends the values by which `leaf` is handed to a turn.
    fn pass(&mut self, carried: &Carried, leaf: Leaf, args: &mut Values) {
        match carried {
            Carried::Scalar(ty) => args.push(self.value(leaf, *ty)),
            Carried::Pointer(bases) => {
                let pointer = self.pointer(leaf);
                if bases.len() > 1 {
                    let selector = self.selector(&pointer);
                    args.push(self.or_zero(selector, Type::I32));
                }
                args.extend(bases.iter().map(|&base| self.or_zero(pointer.address_in(base), base.address_type())));
            }
        }
    }

    /// Adds to `plan` what `continues` change, and says whether any of it is new.
    fn learn(&mut self, plan: &mut Plan, continues: &[Edge]) -> bool {
        let mut is_new = false;
        for &(slot, leaf) in continues.iter().flat_map(|edge| &edge.outcome.changes) {
            let mut add = |carried| {
                is_new = true;
                carried
            };
            match leaf {
                Leaf::Unset => {}
                Leaf::Scalar(value) => {
                    plan.carried.entry(slot).or_insert_with(|| add(Carried::Scalar(self.function.type_of(value))));
                }
                Leaf::Pointer(pointer) if self.pointers[pointer] == self.pointer(self.slots.get(slot)) => {}
                Leaf::Pointer(pointer) => {
                    let carried = plan.carried.entry(slot).or_insert_with(|| add(Carried::Pointer(Bases::new())));
                    if let Carried::Pointer(bases) = carried {
                        is_new |= absorb(bases, &self.pointers[pointer]);
                    }
                }
            }
        }
        is_new
    }

    fn next_turns(&mut self, plan: &Plan, continues: Vec<Edge>) -> Vec<(Region, Values)> {
        let next_turn = |edge: Edge| {
            let (changes, mut args) = (&edge.outcome.changes, Values::new());
            for (&slot, carried) in &plan.carried {
                let changed = changes.binary_search_by_key(&slot, |&(slot, _)| slot);
                self.pass(carried, changed.map_or(self.slots.get(slot), |index| changes[index].1), &mut args);
            }
            (edge.region, args)
        };
        continues.into_iter().map(next_turn).collect()
    }

    /// The loop as a block of its turns, unless that is too long or no better than the form with the tally `rolled`.
    fn unrolled(&mut self, label: Label, body: Expr, rolled: Tally, start: &Checkpoint) -> Flow<Option<Attempt>> {
        let (site, work) = ((self.frame, body), self.work);
        let construct = self.enter(Jump::Break(label));
        let mut undecided = 0;
        self.plans.verdicts.remove(&site);
        for number in 0..=MAX_TURNS {
            let (indexed, edges) = (self.indexing.accesses, self.edges.len());
            if let Some(tail) = self.unrolled_turn(label, body, number)? {
                self.plans.verdicts.insert(site, Verdict::Unrolled(rolled));
                return Ok(Some(Attempt { construct, tail, repeats: None }));
            }
            let tally = self.tally(indexed, edges);
            undecided += u32::from(tally.exits >= rolled.exits);
            if self.work - work > MAX_UNROLLED_WORK {
                self.plans.verdicts.insert(site, Verdict::TooLarge);
                break;
            }
            if tally.indexed >= rolled.indexed || undecided > MAX_UNDECIDED_TURNS {
                break;
            }
        }
        self.abandon(construct, start);
        Ok(None)
    }

    /// The loop as a block of its turns, each with shared memory of its own, since it keeps the allocation `kept`.
    fn unrolled_with_own_memory(&mut self, label: Label, body: Expr, kept: Allocation) -> Flow<Attempt> {
        let (outer_turn, work) = (self.shared.turn, self.work);
        let construct = self.enter(Jump::Break(label));
        for number in 0..=MAX_TURNS {
            self.shared.turn = self.plans.name_turn(outer_turn, (self.frame, body), number);
            let end = self.unrolled_turn(label, body, number)?;
            self.shared.turn = outer_turn;
            if let Some(tail) = end {
                return Ok(Attempt { construct, tail, repeats: None });
            }
            if self.work - work > MAX_UNROLLED_WORK {
                break;
            }
        }
        self.refuse_kept(kept)
    }

    /// Evaluates one turn. If no other can follow, gives the region by which it left.
    fn unrolled_turn(&mut self, label: Label, body: Expr, number: u32) -> Flow<Option<Region>> {
        let outer_turn = self.plans.turn;
        self.plans.turn = self.plans.name_turn(outer_turn, (self.frame, body), number);
        let end = left(self.block(Jump::Continue(label), |this| this.evaluate(body).map(|_| Leaves::new())))?;
        self.plans.turn = outer_turn;
        Ok(end.err())
    }

    fn finish_loop(&mut self, Attempt { construct, tail, repeats }: Attempt) -> Flow<Leaves> {
        let Some((mut firsts, mut continues)) = repeats else { return self.finish_block(construct, tail) };
        let breaks = self.leave(construct);
        self.function[tail].insts = self.insts.split_off(construct.insts);
        self.share_counters(tail, &mut firsts, &mut continues);
        let inst = self.push(Op::Loop(tail), &firsts);
        for (region, args) in continues {
            self.function[region].exit = Exit::Continue(inst, args);
        }
        self.break_to(inst, construct, breaks)
    }

    /// Keeps one of the parameters that start alike and count in step, as those of `zip` and `enumerate` do. Each of
    /// the others becomes that one plus zero, so that its uses need no rewriting.
    fn share_counters(&mut self, body: Region, firsts: &mut Values, continues: &mut [(Region, Values)]) {
        let (mut counters, mut copies, mut kept) = (HashMap::new(), Vec::new(), Vec::new());
        for (index, param) in std::mem::take(&mut self.function[body].params).into_iter().enumerate() {
            let step = |(_, args): &(Region, Values)| match self.function.producer(args[index]) {
                Some((Op::Add, &[base, step])) if base == param => Some(step),
                _ => None,
            };
            let steps: Option<Values> = continues.iter().map(step).collect();
            let counter = steps.map_or(param, |steps| *counters.entry((firsts[index], steps)).or_insert(param));
            if counter == param {
                self.function[body].params.push(param);
                kept.push(index);
            } else {
                let zero = self.like(counter, 0);
                let copy = self.function.new_inst(Op::Add, &[counter, zero], self.location);
                self.function.adopt_result(copy, param);
                copies.push(copy);
            }
        }
        self.function[body].insts.splice(..0, copies);
        for args in continues.iter_mut().map(|(_, args)| args).chain([firsts]) {
            *args = kept.iter().map(|&index| args[index]).collect();
        }
    }
}
