//! Control-flow simplification, and the normal form that it leaves.
//!
//! * An `if` with an arm that never reaches its end is a *guard*: that arm comes first, the other is empty, and what
//!   it held follows the `if`. A guard that only panics is a `PanicIf`.
//! * If one arm of any other `if` is empty, it is the second.
//! * A loop continues in one place, at the end of its body.
//! * A block remains only where an `if` cannot take its place.

use super::{Flow, Simplifier};
use crate::analysis::summary::Edges;
use crate::ir::builder::Emit;
use crate::ir::pattern::Guard;
use crate::ir::{Exit, Inst, Op, Region, Sign, Type, Value, Values};

/// How many pure instructions may be taken out of an arm that only panics.
const MAX_BEFORE_PANIC: usize = 8;

/// An enclosing construct, and the exits that have gone to it so far.
pub(super) struct Frame {
    construct: Inst,
    breaks: Edges,
    continues: Edges,
    /// Of a loop: what became of each parameter that it had.
    params: Vec<Fate>,
}

/// What the simplifier does with a loop parameter.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    /// It is an `I64` that always fits 32 bits, and becomes an `I32`.
    Narrowed,
    /// It always has its first value.
    Dropped,
}

impl Simplifier<'_> {
    /// Whether the sweep is in a loop that `value` is defined outside of.
    pub(super) fn is_from_before_loop(&self, value: Value) -> bool {
        let inner_scopes = self.scopes.get(usize::from(self.depths[value])..).unwrap_or_default();
        let is_entered_later =
            |frame: &Frame| matches!(self.f[frame.construct].op, Op::Loop(body) if inner_scopes.contains(&body));
        self.frames.iter().any(is_entered_later)
    }

    pub(super) fn visit_if(&mut self, inst: Inst, then: Region, otherwise: Region) -> Flow {
        let mut condition = self.decided(self.f[inst].args[0]);
        if let Some(holds) = self.f.as_constant(condition) {
            return self.become_block(inst, if holds != 0 { then } else { otherwise });
        }
        let swap = self.belongs_second(inst, then, otherwise, condition);
        let (then, otherwise) = if swap { (otherwise, then) } else { (then, otherwise) };
        if swap {
            condition = self.unary(Op::Not, condition);
        }
        self.f[inst].op = Op::If(then, otherwise);
        self.f[inst].args[0] = condition;

        if self.summary.regions[then].breaks.is_empty() {
            let guard = Guard { condition, leaving: then };
            if self.f.passes_through(otherwise, inst).is_some_and(<[Value]>::is_empty) {
                return self.visit_guard(inst, guard);
            }
            let guard_inst = self.f.new_guard(guard, inst);
            self.visit_guard(guard_inst, guard)?;
            return self.become_block(inst, otherwise);
        }
        let frame = self.within(inst, Vec::new(), |this| {
            for (arm, holds) in [(then, true), (otherwise, false)] {
                let breaks = |this: &Self| this.frames[this.frames.len() - 1].breaks.len();
                let before = breaks(this);
                this.region(arm, |this| this.ranges.assume(this.f, condition, holds));
                // An arm that turned out never to reach the end makes this `if` a guard.
                this.is_settled &= breaks(this) > before;
            }
        });
        self.end_construct(inst, &frame.breaks)
    }

    /// Whether `then` belongs second: an arm that leaves comes first, and an empty one last.
    fn belongs_second(&self, inst: Inst, then: Region, otherwise: Region, condition: Value) -> bool {
        let rank = |arm: Region| {
            let summary = &self.summary.regions[arm];
            // Of two arms that leave, one that continues a loop goes second, and otherwise the larger.
            match summary.breaks.is_empty() {
                true => (0, matches!(self.f[arm].exit, Exit::Continue(..)), summary.size),
                false => (1, self.f.passes_through(arm, inst).is_some(), 0),
            }
        };
        let is_negation = matches!(self.f.producer(condition), Some((Op::Not, _)));
        rank(then) > rank(otherwise) || is_negation && rank(then) == rank(otherwise)
    }

    /// The value of `condition`, if it is known here. More may be known here than where the condition was computed.
    pub(super) fn outcome(&self, condition: Value) -> Option<bool> {
        let known = self.ranges.as_constant(condition).map(|bits| bits != 0);
        known.or_else(|| match self.f.producer(condition) {
            Some((Op::Compare(comparison), &[a, b])) if self.depths[condition] != 0 && !self.is_latest(condition) => {
                self.ranges.decide(self.f, comparison, a, b)
            }
            _ => None,
        })
    }

    fn decided(&mut self, condition: Value) -> Value {
        self.outcome(condition).map_or(condition, |holds| self.f.constant(Type::Bool, holds.into()))
    }

    /// Whether `value` was computed just now, so that nothing new can be known about it.
    fn is_latest(&self, value: Value) -> bool {
        let current = self.scopes[self.scopes.len() - 1];
        self.f[current].insts.last().is_some_and(|&last| self.f[last].results.contains(&value))
    }

    /// A guard that only panics becomes a `PanicIf`, with the few pure instructions of its arm in front.
    fn visit_guard(&mut self, inst: Inst, Guard { condition, leaving }: Guard) -> Flow {
        self.region(leaving, |this| this.ranges.assume(this.f, condition, true));
        if let Some((&panic, before)) = self.f[leaving].insts.split_last()
            && matches!(self.f[panic].op, Op::PanicIf(_))
            && self.f.as_constant(self.f[panic].args[0]) == Some(1)
            && before.len() <= MAX_BEFORE_PANIC
            && before.iter().all(|&inst| self.f[inst].op.is_pure())
        {
            self.f[panic].args[0] = condition;
            return self.take_insts(leaving).into_iter().try_for_each(|inst| self.visit(inst));
        }
        self.append(inst);
        self.ranges.assume(self.f, condition, false);
        Flow::Continue(())
    }

    pub(super) fn visit_panic(&mut self, inst: Inst) -> Flow {
        self.visit_may_stop(inst);
        // Nothing runs after a certain panic. But no return may stand in a whole-wave body.
        match self.f.as_constant(self.f[inst].args[0]) == Some(1) && self.numbering.outermost_scope == 0 {
            true => Flow::Break(Exit::Return),
            false => Flow::Continue(()),
        }
    }

    /// For an instruction that goes on only if its condition is false.
    pub(super) fn visit_may_stop(&mut self, inst: Inst) {
        let condition = self.decided(self.f[inst].args[0]);
        self.f[inst].args[0] = condition;
        if self.f.as_constant(condition) != Some(0) {
            self.append(inst);
            self.ranges.assume(self.f, condition, false);
        }
    }

    /// Turns a construct into a block around one of its regions.
    fn become_block(&mut self, inst: Inst, body: Region) -> Flow {
        self.f[inst].op = Op::Block(body);
        self.f[inst].args.clear();
        self.visit_block(inst, body)
    }

    pub(super) fn visit_block(&mut self, inst: Inst, body: Region) -> Flow {
        if self.summary.regions[body].breaks.iter().all(|&edge| edge == body) {
            let insts = self.take_insts(body);
            return match self.rewrite_all(insts, body) {
                Exit::Break(target, args) if target == inst => {
                    self.replace_all(&self.f[inst].results.clone(), &args);
                    Flow::Continue(())
                }
                exit => Flow::Break(exit),
            };
        }
        let frame = self.within(inst, Vec::new(), |this| this.region(body, |_| {}));
        self.end_block(inst, body, &frame.breaks)
    }

    /// Adds a block, whose body is rewritten already, in the simplest form that it can take.
    fn end_block(&mut self, inst: Inst, body: Region, breaks: &[Region]) -> Flow {
        if breaks == [body] {
            self.available.forget(self.summary.regions[body].modified);
            self.take_insts(body).into_iter().for_each(|inner| self.append(inner));
            let exit = std::mem::take(&mut self.f[body].exit);
            self.replace_all(&self.f[inst].results.clone(), exit.args());
            return Flow::Continue(());
        }
        // If the first way out is a guard, the block is an `if` on the guard's condition.
        let first_way_out = self.f[body].insts.iter().enumerate().find_map(|(position, &inner)| {
            Some((position, self.f.as_guard(inner).filter(|guard| breaks.first() == Some(&guard.leaving))?))
        });
        if let Some((position, Guard { condition, leaving })) = first_way_out {
            let before: Vec<Inst> = self.f[body].insts.drain(..=position).take(position).collect();
            before.into_iter().for_each(|inner| self.append(inner));
            let (op, condition) = match self.f[leaving].insts.is_empty() {
                true => (Op::If(body, leaving), self.unary(Op::Not, condition)),
                false => (Op::If(leaving, body), condition),
            };
            self.f[inst].op = op;
            self.f[inst].args = Values::from_slice(&[condition]);
            self.is_settled &= breaks.len() > 1;
        }
        self.is_settled &= !breaks.is_empty();
        self.end_construct(inst, breaks)
    }

    pub(super) fn visit_loop(&mut self, inst: Inst, body: Region) -> Flow {
        let params = std::mem::take(&mut self.f[body].params);
        let firsts = std::mem::take(&mut self.f[inst].args);
        let continues = self.summary.regions[body].continues.clone();
        if continues.is_empty() {
            self.replace_all(&params, &firsts);
            return self.become_block(inst, body);
        }
        let mut fates = Vec::with_capacity(params.len());
        let mut narrowed = Vec::new();
        for (index, (&param, &first)) in params.iter().zip(&firsts).enumerate() {
            let repeats = |next: Value| next == param || self.replacement(next) == first;
            if continues.iter().all(|&edge| repeats(self.f[edge].exit.args()[index])) {
                self.replace(param, first);
                fates.push(Fate::Dropped);
            } else if self.address_modes.is_none() && self.ranges.is_narrow_param(param) {
                let narrow = self.f.add_param(body, Type::I32);
                let first = self.low(first);
                self.f[inst].args.push(first);
                self.ranges.narrow_param(param, narrow);
                narrowed.push((param, narrow));
                fates.push(Fate::Narrowed);
            } else {
                self.f[body].params.push(param);
                self.f[inst].args.push(first);
                fates.push(Fate::Kept);
            }
        }

        let params = self.f[body].params.clone();
        let firsts = self.f[inst].args.clone();
        self.available.forget(self.summary.regions[body].modified);
        if let Some(modes) = &mut self.address_modes {
            modes.loops += 1;
        }
        let frame = self.within(inst, fates, |this| {
            this.region(body, |this| {
                this.define_params(body);
                this.ranges.enter_loop(this.f, &params, &firsts);
                for (wide, narrow) in narrowed {
                    let extended = this.extend(Sign::Unsigned, narrow);
                    this.replace(wide, extended);
                }
            })
        });
        if let Some(modes) = &mut self.address_modes {
            modes.loops -= 1;
        }
        self.ranges.leave_loop(self.f, &params, &firsts);
        self.is_settled &= !frame.continues.is_empty();
        let mut breaks = frame.breaks;
        if frame.continues.iter().any(|&edge| edge != body) && self.summary.has_headroom(self.f) {
            self.gather_continues(inst, body, &frame.continues, &mut breaks);
        }
        self.end_construct(inst, &breaks)
    }

    /// Wraps a loop's body in a block that takes the place of its continues. The next run simplifies the block.
    fn gather_continues(&mut self, inst: Inst, body: Region, continues: &[Region], breaks: &mut [Region]) {
        // The body's exit moves to a new region. An outer construct that it goes to has already noted the old region,
        // and only this loop's list of breaks is corrected below.
        if matches!(self.f[body].exit, Exit::Break(target, _) | Exit::Continue(target, _) if target != inst) {
            return;
        }
        self.is_settled = false;
        let iteration = self.f.new_region();
        let block = self.f.new_inst(Op::Block(iteration), &[], self.f[inst].location);
        for param in self.f[body].params.clone() {
            self.f.add_result(block, self.f.type_of(param));
        }
        for &edge in continues {
            self.f[edge].exit = Exit::Break(block, self.f[edge].exit.args().into());
        }
        let next_iteration = Exit::Continue(inst, self.f[block].results.clone());
        self.f[iteration].insts = std::mem::replace(&mut self.f[body].insts, vec![block]);
        self.f[iteration].exit = std::mem::replace(&mut self.f[body].exit, next_iteration);
        breaks.iter_mut().filter(|edge| **edge == body).for_each(|edge| *edge = iteration);
    }

    pub(super) fn visit_whole_wave(&mut self, inst: Inst, body: Region) -> Flow {
        let outermost_scope = std::mem::replace(&mut self.numbering.outermost_scope, self.scopes.len());
        self.within(inst, Vec::new(), |this| {
            this.region(body, |this| {
                this.define_params(body);
                this.available = Default::default();
            })
        });
        self.numbering.outermost_scope = outermost_scope;
        self.available.forget(self.summary.regions[body].modified);
        self.append(inst);
        Flow::Continue(())
    }

    fn define_params(&mut self, body: Region) {
        if let Some(modes) = &mut self.address_modes {
            modes.define(&self.f[body].params);
        }
        for &param in &self.f[body].params {
            self.depths[param] = self.scopes.len() as u16;
        }
    }

    /// Runs `visit_regions` inside `construct`, and returns the exits that went to it.
    fn within(&mut self, construct: Inst, params: Vec<Fate>, visit_regions: impl FnOnce(&mut Self)) -> Frame {
        self.frames.push(Frame { construct, breaks: Edges::new(), continues: Edges::new(), params });
        visit_regions(self);
        self.location = self.f[construct].location;
        self.frames.pop().expect("it was just pushed")
    }

    /// Gives `region` its exit, and notes the exit at its target.
    pub(super) fn end_region(&mut self, region: Region, mut exit: Exit) {
        if let Exit::Break(target, _) | Exit::Continue(target, _) = exit {
            let depth = self.frames.iter().rposition(|frame| frame.construct == target);
            let depth = depth.expect("an exit's target encloses it");
            if let Exit::Continue(_, args) = &mut exit {
                self.frames[depth].continues.push(region);
                for (index, arg) in std::mem::take(args).into_iter().enumerate() {
                    match self.frames[depth].params[index] {
                        Fate::Kept => args.push(arg),
                        Fate::Narrowed => args.push(self.low(arg)),
                        Fate::Dropped => {}
                    }
                }
            } else {
                self.frames[depth].breaks.push(region);
            }
        }
        self.ranges.take_exit(self.f, &exit);
        self.f[region].exit = exit;
    }

    /// Adds a construct whose regions are rewritten. A result is replaced if every break passes it one outer value, or
    /// if it is a choice between two constants.
    fn end_construct(&mut self, inst: Inst, breaks: &[Region]) -> Flow {
        self.append(inst);
        for region in self.f[inst].op.regions() {
            self.available.forget(self.summary.regions[region].modified);
        }
        let Some((&first, others)) = breaks.split_first() else { return Flow::Break(Exit::Unreachable) };
        let results: Values = self.f[inst].results.clone();
        for (index, &result) in results.iter().enumerate() {
            let passed = |edge: Region| self.f[edge].exit.args()[index];
            let value = passed(first);
            let is_outside = usize::from(self.depths[value]) <= self.scopes.len();
            if is_outside && others.iter().all(|&edge| passed(edge) == value) {
                self.replace(result, value);
            } else if let Op::If(then, otherwise) = self.f[inst].op
                && breaks == [then, otherwise]
                && breaks.iter().all(|&edge| self.f.as_constant(passed(edge)).is_some())
            {
                let chosen =
                    self.emit(Op::Select, &[self.f[inst].args[0], value, passed(otherwise)], self.f.type_of(result));
                self.replace(result, chosen);
            }
        }
        Flow::Continue(())
    }
}
