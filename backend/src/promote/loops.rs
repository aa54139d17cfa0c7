//! Loops: finding their loop-carried values, and unrolling those that index local arrays.
//!
//! A body can write any variable through a pointer, so what a loop changes is found by evaluating it, as a fixed point.
//! The first pass assumes that nothing changes. Each slot that reaches the next iteration changed becomes a parameter
//! of the loop, and the body is evaluated again until no new slot does: usually two or three times in all. The result
//! is kept as a [`Plan`], so an inner loop takes a single pass when a later pass over the outer loop meets it again.
//!
//! An access to a local array at a run-time index keeps the array out of plain registers. So a loop with such accesses
//! is also tried fully unrolled, which may make the indices constants:
//!
//! ```text
//! for i in 0..2 { sum += a[i] }     =>    sum += a[0]; sum += a[1]
//! ```
//!
//! That form is kept if it has fewer such accesses, and ends within the limits of `unrolling`. A loop that keeps shared
//! memory from one iteration to the next must be unrolled; see `shared`.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::control::{Construct, Edge, Jump, left};
use super::ids::{Allocation, Frame};
use super::leaf::{Leaf, Leaves};
use super::slots::Slot;
use super::target::{Bases, PointerData, Target, absorb};
use super::unrolling::Tally;
use super::{Flow, Promoter};
use crate::ir::{Exit, Op, Region, Type, Unroll, Values};
use crate::mir::{Expr, Label};

/// The most iterations that are unrolled.
const MAX_ITERATIONS: u32 = 256;
/// The limit on iterations whose exit is not decided at compile time. Such a loop may still end, as in an insertion
/// sort's `while j > 0 && a[j] < x`.
const MAX_UNDECIDED_ITERATIONS: u32 = 32;
/// How much evaluation one unrolled loop may take.
const MAX_UNROLLED_WORK: u64 = 2_000_000;

/// A loop's body in one inlined copy of its function.
type LoopSite = (Frame, Expr);

/// What has been learned about each loop.
#[derive(Default)]
pub(super) struct Plans {
    /// An id for the current iterations of all the enclosing unrolled loops together. 0 outside them.
    iteration: u32,
    iterations: HashMap<(u32, LoopSite, u32), u32>,
    by_iteration: HashMap<(LoopSite, u32), Plan>,
    verdicts: HashMap<LoopSite, Verdict>,
    /// How many rolled loops are open.
    pub rolled_depth: u32,
}

impl Plans {
    /// The id of iteration `number` of the loop at `site`, inside the iterations with the id `outer`.
    fn iteration_id(&mut self, outer: u32, site: LoopSite, number: u32) -> u32 {
        let fresh = self.iterations.len() as u32 + 1;
        *self.iterations.entry((outer, site, number)).or_insert(fresh)
    }
}

#[derive(Default)]
struct Plan {
    carried: BTreeMap<Slot, Carried>,
    /// The tally of the pass in which nothing was carried. That pass sees the loop's first iteration, with its
    /// constants.
    first_iteration: Tally,
    /// Whether unrolling has been tried and given up.
    stays_rolled: bool,
    /// Shared memory that one iteration allocates and hands to the next.
    kept: Option<Allocation>,
}

/// How unrolling went the last time.
#[derive(Clone, Copy)]
enum Verdict {
    /// It succeeded, so it is tried first the next time. The tally is that of the rolled form.
    Unrolled(Tally),
    TooLarge,
}

enum Carried {
    Scalar(Type),
    Pointer(Bases),
}

/// The state to return to when an attempt is abandoned.
struct Checkpoint {
    insts: usize,
    edges: usize,
    indexed: usize,
    size: u32,
}

/// One form of a loop, evaluated but not yet committed. Its construct is still open.
struct Attempt {
    construct: Construct,
    tail: Region,
    /// The parameters' initial values, and each `continue` with its arguments. `None` if nothing repeats, as after
    /// unrolling.
    repeats: Option<(Values, Vec<(Region, Values)>)>,
}

impl Promoter<'_> {
    pub(super) fn evaluate_loop(&mut self, label: Label, body: Expr) -> Flow<Leaves> {
        let attempt = self.best_attempt(label, body)?;
        if attempt.repeats.is_some() {
            self.function[attempt.tail].unroll = self.source.unrolling[label];
        }
        self.finish_loop(attempt)
    }

    fn best_attempt(&mut self, label: Label, body: Expr) -> Flow<Attempt> {
        let site = (self.frame, body);
        let start = Checkpoint {
            insts: self.insts.len(),
            edges: self.edges.len(),
            indexed: self.indexed.len(),
            size: self.size,
        };
        let first_allocation = self.shared.next_allocation();
        if let Some(&Verdict::Unrolled(rolled)) = self.plans.verdicts.get(&site)
            && let Some(attempt) = self.unrolled(label, body, rolled, &start)?
        {
            if self.shared.next_allocation() == first_allocation {
                return Ok(attempt);
            }
            // The loop calls `shared`. Only the rolled form shows whether the iterations may have the same memory.
            self.abandon(attempt.construct, &start);
        }
        let key = (site, self.plans.iteration);
        let mut plan = self.plans.by_iteration.remove(&key).unwrap_or_default();
        let (mut attempt, rolled) = self.rolled(label, body, &mut plan, &start)?;
        if let Some(kept) = plan.kept {
            self.abandon(attempt.construct, &start);
            return self.unrolled_with_own_memory(label, body, kept);
        }
        let too_large = matches!(self.plans.verdicts.get(&site), Some(Verdict::TooLarge));
        let may_unroll = matches!(self.source.unrolling[label], Unroll::Automatic | Unroll::Fully);
        if may_unroll && plan.first_iteration.indexed < rolled.indexed && !plan.stays_rolled && !too_large {
            self.abandon(attempt.construct, &start);
            attempt = match self.unrolled(label, body, rolled, &start)? {
                Some(unrolled) => unrolled,
                None => {
                    plan.stays_rolled = true;
                    self.rolled(label, body, &mut plan, &start)?.0
                }
            };
        }
        self.plans.by_iteration.insert(key, plan);
        Ok(attempt)
    }

    fn abandon(&mut self, construct: Construct, start: &Checkpoint) {
        self.leave(construct);
        self.insts.truncate(start.insts);
        self.edges.truncate(start.edges);
        self.indexed.truncate(start.indexed);
        self.size = start.size;
    }

    fn tally(&self, indexed: usize, edges: usize) -> Tally {
        Tally::new(&self.indexed[indexed..], self.plans.rolled_depth, self.edges.len() - edges)
    }

    /// Evaluates the body as a loop, again and again until `plan` has every slot that it carries.
    fn rolled(&mut self, label: Label, body: Expr, plan: &mut Plan, start: &Checkpoint) -> Flow<(Attempt, Tally)> {
        let first_allocation = self.shared.next_allocation();
        loop {
            let construct = self.enter(Jump::Break(label));
            let (header, initial) = self.begin_iteration(plan);
            let iteration = self.enter(Jump::Continue(label));
            self.plans.rolled_depth += 1;
            let tail = self.run_to(iteration.jump, |this| this.evaluate(body).map(|_| Leaves::new()))?;
            let continues = self.leave(iteration);
            let tally = self.tally(start.indexed, start.edges);
            self.plans.rolled_depth -= 1;
            if plan.carried.is_empty() {
                plan.first_iteration = tally;
            }
            plan.kept = self.kept_allocation(&continues, first_allocation);
            if plan.kept.is_some() {
                return Ok((Attempt { construct, tail, repeats: None }, tally));
            }
            if self.learn(plan, &continues) {
                self.abandon(construct, start);
                continue;
            }
            let repeats = !continues.is_empty() || !initial.is_empty();
            let repeats = repeats.then(|| (initial, self.next_iterations(plan, continues)));
            self.move_params(header, tail);
            return Ok((Attempt { construct, tail, repeats }, tally));
        }
    }

    /// Puts a new parameter in each carried slot. Returns a region that holds the parameters for now, and their initial
    /// values.
    fn begin_iteration(&mut self, plan: &mut Plan) -> (Region, Values) {
        let header = self.function.new_region();
        let mut initial = Values::new();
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
            self.pass(carried, first, &mut initial);
            self.slots.set(slot, leaf);
        }
        (header, initial)
    }

    /// Appends the arguments that pass `leaf` to the next iteration.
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

    /// Adds the slots that `continues` change to `plan`, and returns whether the plan grew.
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

    fn next_iterations(&mut self, plan: &Plan, continues: Vec<Edge>) -> Vec<(Region, Values)> {
        let next_iteration = |edge: Edge| {
            let changes = &edge.outcome.changes;
            let mut args = Values::new();
            for (&slot, carried) in &plan.carried {
                let changed = changes.binary_search_by_key(&slot, |&(slot, _)| slot);
                self.pass(carried, changed.map_or(self.slots.get(slot), |index| changes[index].1), &mut args);
            }
            (edge.region, args)
        };
        continues.into_iter().map(next_iteration).collect()
    }

    /// Unrolls the loop completely. `None` if that is too long, or if an iteration has no fewer run-time indices than
    /// `rolled`.
    fn unrolled(&mut self, label: Label, body: Expr, rolled: Tally, start: &Checkpoint) -> Flow<Option<Attempt>> {
        let site = (self.frame, body);
        let work = self.work;
        let construct = self.enter(Jump::Break(label));
        let mut undecided = 0;
        self.plans.verdicts.remove(&site);
        for number in 0..=MAX_ITERATIONS {
            let indexed = self.indexed.len();
            let edges = self.edges.len();
            if let Some(tail) = self.unrolled_iteration(label, body, number)? {
                self.plans.verdicts.insert(site, Verdict::Unrolled(rolled));
                return Ok(Some(Attempt { construct, tail, repeats: None }));
            }
            let tally = self.tally(indexed, edges);
            // An iteration with fewer exits than the rolled form had its loop test folded.
            undecided += u32::from(tally.exits >= rolled.exits);
            let is_forced = self.source.unrolling[label] == Unroll::Fully;
            let is_too_large = !is_forced && self.size - start.size > rolled.size_limit(number + 1);
            if is_too_large || self.work - work > MAX_UNROLLED_WORK {
                self.plans.verdicts.insert(site, Verdict::TooLarge);
                break;
            }
            if tally.indexed >= rolled.indexed || undecided > MAX_UNDECIDED_ITERATIONS {
                break;
            }
        }
        self.abandon(construct, start);
        Ok(None)
    }

    /// Unrolls a loop that carries the allocation `kept`, giving each iteration shared memory of its own.
    fn unrolled_with_own_memory(&mut self, label: Label, body: Expr, kept: Allocation) -> Flow<Attempt> {
        let outer_iteration = self.shared.iteration;
        let work = self.work;
        let construct = self.enter(Jump::Break(label));
        for number in 0..=MAX_ITERATIONS {
            self.shared.iteration = self.plans.iteration_id(outer_iteration, (self.frame, body), number);
            let end = self.unrolled_iteration(label, body, number)?;
            self.shared.iteration = outer_iteration;
            if let Some(tail) = end {
                return Ok(Attempt { construct, tail, repeats: None });
            }
            if self.work - work > MAX_UNROLLED_WORK {
                break;
            }
        }
        self.refuse_kept(kept)
    }

    /// Evaluates one iteration. If no other can follow, gives the region by which it left.
    fn unrolled_iteration(&mut self, label: Label, body: Expr, number: u32) -> Flow<Option<Region>> {
        let outer_iteration = self.plans.iteration;
        self.plans.iteration = self.plans.iteration_id(outer_iteration, (self.frame, body), number);
        let end = left(self.block(Jump::Continue(label), |this| this.evaluate(body).map(|_| Leaves::new())))?;
        self.plans.iteration = outer_iteration;
        Ok(end.err())
    }

    fn finish_loop(&mut self, Attempt { construct, tail, repeats }: Attempt) -> Flow<Leaves> {
        let Some((mut initial, mut continues)) = repeats else { return self.finish_block(construct, tail) };
        let breaks = self.leave(construct);
        self.function[tail].insts = self.insts.split_off(construct.insts);
        self.merge_induction_variables(tail, &mut initial, &mut continues);
        let inst = self.push(Op::Loop(tail), &initial);
        for (region, args) in continues {
            self.function[region].exit = Exit::Continue(inst, args);
        }
        self.break_to(inst, construct, breaks)
    }

    /// Merges induction variables that have the same start and the same steps, as those of `zip` and `enumerate` do.
    /// Each redundant one is redefined as the kept one plus zero, so that its uses need no rewriting.
    fn merge_induction_variables(&mut self, body: Region, initial: &mut Values, continues: &mut [(Region, Values)]) {
        let mut counters = HashMap::new();
        let mut copies = Vec::new();
        let mut kept = Vec::new();
        for (index, param) in std::mem::take(&mut self.function[body].params).into_iter().enumerate() {
            let step = |(_, args): &(Region, Values)| match self.function.producer(args[index]) {
                Some((Op::Add, &[base, step])) if base == param => Some(step),
                _ => None,
            };
            let steps: Option<Values> = continues.iter().map(step).collect();
            let counter = steps.map_or(param, |steps| *counters.entry((initial[index], steps)).or_insert(param));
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
        for args in continues.iter_mut().map(|(_, args)| args).chain([initial]) {
            *args = kept.iter().map(|&index| args[index]).collect();
        }
    }
}
