//! Constructs, exits and panics.
//!
//! What a region computes and nothing uses leaves it as a checksum, in a result or through memory.

use wavesmith_backend::ir::Type::{Bool, I32, I64};
use wavesmith_backend::ir::{
    Exit, Inst, IntCondition, Location, Op, PanicSite, Printed, Region, Sign, Type, Unroll, Value, Values,
};

use super::{Facts, Features, Generator, Spread, Statement};

/// Bounds the work, since each loop but an innermost one takes up to 5 iterations.
const MAX_LOOP_NESTING: usize = 3;

/// A construct being generated.
pub(super) struct Frame {
    construct: Inst,
    /// Where its values start in the scope.
    scope_start: usize,
    /// Whether the group's living work-items all go through it together, so that it may hold a barrier.
    in_step: bool,
    /// Whether a checksum comes before `results`, and before a loop's `params`.
    passes_checksum: bool,
    results: Vec<Slot>,
    params: Vec<Slot>,
    /// Of a loop that tests at its top: the counter, and the step to add to it, if that is still to do.
    next_turn: Option<(Value, Option<u64>)>,
    completes: bool,
}

/// The type of a result or parameter, and the limit on what is passed to it.
type Slot = (Type, Spread);

impl Generator {
    pub(super) fn is_in_whole_wave(&self) -> bool {
        self.frames.iter().any(|frame| self.is_whole_wave(frame))
    }

    fn is_whole_wave(&self, frame: &Frame) -> bool {
        matches!(self.function[frame.construct].op, Op::WholeWave(_))
    }

    pub(super) fn is_in_step(&self) -> bool {
        self.frames.last().is_none_or(|frame| frame.in_step)
    }

    /// Returns whether control gets past the construct.
    pub(super) fn construct(&mut self, bodies: &[Vec<Statement>]) -> bool {
        let in_step = self.one_in(2) && self.has(Features::BARRIERS) && self.is_in_step();
        if in_step {
            self.current.limit = Spread::Group;
        }
        let loops = self.frames.iter().filter(|frame| matches!(self.function[frame.construct].op, Op::Loop(_))).count();
        match (bodies, self.below(8)) {
            ([then, otherwise], _) => {
                let condition = self.condition();
                let regions = [(); 2].map(|()| self.function.new_region());
                self.open(Op::If(regions[0], regions[1]), &[condition], in_step);
                self.arm(regions[0], then, 5);
                self.arm(regions[1], otherwise, 12);
            }
            (_, 0) if self.has(Features::WHOLE_WAVES) && !self.is_in_whole_wave() => self.whole_wave_body(&bodies[0]),
            (_, 0..6) if loops < MAX_LOOP_NESTING => self.counted_loop(&bodies[0], in_step),
            _ => {
                let body = self.function.new_region();
                self.open(Op::Block(body), &[], in_step);
                self.arm(body, &bodies[0], 12);
            }
        }
        self.close()
    }

    fn slots(&mut self) -> Vec<Slot> {
        self.apart(self.current.limit, |generator| {
            let count = generator.pick(&[0, 1, 1, 2, 3, 5]).min(if generator.current.plain { 1 } else { 5 });
            (0..count).map(|_| (generator.any_type(), generator.pick(&[Spread::Wave, Spread::Lane]))).collect()
        })
    }

    fn fill(&mut self, slots: &[Slot]) -> Values {
        self.apart(self.current.limit, |generator| {
            slots.iter().map(|&(ty, limit)| generator.apart(limit, |generator| generator.operand(ty))).collect()
        })
    }

    /// Puts new results or parameters in scope.
    fn receive(&mut self, values: &[Value], slots: &[Slot]) {
        self.apart(self.current.limit, |generator| {
            for (&value, &(ty, spread)) in values.iter().zip(slots) {
                generator.set_facts(value, Facts { spread, loose: ty.is_float() });
                generator.name(value);
            }
        });
    }

    fn open(&mut self, op: Op, args: &[Value], in_step: bool) {
        let construct = self.function.append(self.region, op, args, Location::NONE);
        let passes_checksum = !self.one_in(4) || self.is_in_whole_wave() || matches!(op, Op::WholeWave(_));
        let results = self.slots();
        let params = Vec::new();
        let scope_start = self.scope.len();
        let next_turn = None;
        let completes = false;
        self.frames.push(Frame {
            construct,
            scope_start,
            in_step,
            passes_checksum,
            results,
            params,
            next_turn,
            completes,
        });
    }

    fn close(&mut self) -> bool {
        let frame = self.frames.pop().expect("an open construct");
        let checksum = frame.passes_checksum.then_some((I32, Spread::Lane));
        let slots: Vec<Slot> = checksum.into_iter().chain(frame.results).collect();
        let results: Vec<Value> = slots.iter().map(|&(ty, _)| self.function.add_result(frame.construct, ty)).collect();
        self.receive(&results, &slots);
        frame.completes
    }

    /// Fills a region with what `contents` emits and the exit that it returns.
    pub(super) fn inside(&mut self, region: Region, contents: impl FnOnce(&mut Self) -> Exit) {
        let outer = std::mem::replace(&mut self.region, region);
        let scope = self.scope.len();
        self.function[region].exit = self.apart(self.current.limit, contents);
        self.scope.truncate(scope);
        self.region = outer;
    }

    /// A region that goes somewhere other than its construct's end once in `odds`.
    fn arm(&mut self, region: Region, statements: &[Statement], odds: u32) {
        self.inside(region, |generator| {
            if !generator.statements(statements) {
                return Exit::Unreachable;
            }
            let far = if generator.one_in(odds) { generator.any_exit(generator.is_in_step()) } else { None };
            far.unwrap_or_else(|| generator.break_to(generator.frames.len() - 1))
        });
    }

    fn whole_wave_body(&mut self, statements: &[Statement]) {
        let slots: Vec<Slot> = self.slots().into_iter().map(|(ty, _)| (ty, Spread::Lane)).collect();
        let mut args = Vec::new();
        for (active, &(ty, _)) in self.fill(&slots).into_iter().zip(&slots) {
            args.extend([active, self.apart(Spread::Group, |generator| generator.operand(ty))]);
        }
        let body = self.function.new_region();
        self.open(Op::WholeWave(body), &args, false);
        self.inside(body, |generator| {
            let params: Vec<Value> = slots.iter().map(|&(ty, _)| generator.function.add_param(body, ty)).collect();
            generator.receive(&params, &slots);
            if generator.statements(statements) {
                generator.break_to(generator.frames.len() - 1)
            } else {
                Exit::Unreachable
            }
        });
    }

    fn counted_loop(&mut self, statements: &[Statement], in_step: bool) {
        let ty = if self.one_in(3) && self.has(Features::WIDE) { I64 } else { I32 };
        let is_long = self.one_in(4) && statements.iter().all(|statement| statement.bodies.is_empty());
        let iterations = self.iterations(ty, if is_long { 31 } else { 3 });
        let step = self.pick(&[1, 1, 1, 4, u64::MAX]);
        let start = self.pick(&[0, 0, 0, 1, -2i64 as u64]);
        let span = if step == 1 { iterations } else { self.with_constant(Op::Mul, iterations, step) };
        let end = if start == 0 { span } else { self.with_constant(Op::Add, span, start) };
        let params = self.slots();
        let body = self.function.new_region();
        if self.one_in(4) {
            self.function[body].unroll = self.pick(&[Unroll::By(2), Unroll::By(3), Unroll::Never]);
        }
        let depth = self.frames.len();
        let firsts = self.fill(&params);
        self.open(Op::Loop(body), &[], in_step);
        self.frames[depth].params = params.clone();

        let checksum = self.frames[depth].passes_checksum.then(|| self.word(0));
        let args = [self.function.constant(ty, start)].into_iter().chain(checksum).chain(firsts);
        self.function[self.frames[depth].construct].args = args.collect();
        let counted = (ty, if in_step { Spread::Group } else { Spread::Wave });
        let slots: Vec<Slot> =
            [counted].into_iter().chain(checksum.map(|_| (I32, Spread::Lane))).chain(params).collect();
        let values: Vec<Value> = slots.iter().map(|&(ty, _)| self.function.add_param(body, ty)).collect();
        self.inside(body, |generator| {
            generator.receive(&values, &slots);
            let counter = values[0];
            let tests_first = !generator.one_in(3);
            if tests_first {
                generator.leave_loop_at(counter, end, step, in_step);
                let early = generator.one_in(2).then(|| (generator.with_constant(Op::Add, counter, step), None));
                generator.frames[depth].next_turn = early.or(Some((counter, Some(step))));
            }
            if !generator.statements(statements) {
                return Exit::Unreachable;
            }
            if !tests_first {
                generator.leave_loop_at(counter, end, step, in_step);
                generator.frames[depth].next_turn = Some((counter, Some(step)));
            }
            generator.continue_to(depth)
        });
    }

    fn iterations(&mut self, ty: Type, mask: u32) -> Value {
        let bits = self.variable(ty);
        let count = self.below(mask + 2);
        if self.one_in(3) {
            self.function.constant(ty, count.into())
        } else {
            self.with_constant(Op::And, bits, mask.into())
        }
    }

    fn leave_loop_at(&mut self, counter: Value, end: Value, step: u64, in_step: bool) {
        let reached = self.pick(&[IntCondition::Equal, IntCondition::LessOrEqual(Sign::Signed)]);
        let order = if step == u64::MAX { [counter, end] } else { [end, counter] };
        let done = self.emit(Op::Compare(reached), &order, Bool);
        let depth = self.frames.len() - 1;
        debug_assert!(!in_step || self.facts(done).spread == Spread::Group);
        self.exit_if(done, |generator| Some(generator.break_to(depth)));
    }

    pub(super) fn conditional_exit(&mut self) {
        let condition = if self.one_in(2) || self.frames.is_empty() { self.rarely(4) } else { self.condition() };
        let in_step = self.is_in_step() && self.facts(condition).spread == Spread::Group;
        self.exit_if(condition, |generator| generator.any_exit(in_step));
    }

    /// Emits an `if` that takes `exit`, if there is one, from one of its arms.
    pub(super) fn exit_if(&mut self, condition: Value, exit: impl FnOnce(&mut Self) -> Option<Exit>) {
        let leave = self.function.new_region();
        let stay = self.function.new_region();
        let (op, condition) = match self.one_in(3) {
            true => (Op::If(stay, leave), self.emit(Op::Not, &[condition], Bool)),
            false => (Op::If(leave, stay), condition),
        };
        let onward = Exit::Break(self.function.append(self.region, op, &[condition], Location::NONE), Values::new());
        self.function[stay].exit = onward.clone();
        self.inside(leave, |generator| exit(generator).unwrap_or(onward));
    }

    /// Only work-items that are in step may leave a construct that is, unless they leave for good.
    fn any_exit(&mut self, in_step: bool) -> Option<Exit> {
        let sealed = self.frames.iter().rposition(|frame| self.is_whole_wave(frame));
        let open = self.frames.iter().rposition(|frame| frame.in_step && !in_step).map_or(0, |depth| depth + 1);
        let depths: Vec<usize> = (sealed.unwrap_or(open)..self.frames.len()).collect();
        if (self.one_in(6) || depths.is_empty()) && self.has(Features::RETURNS) && sealed.is_none() {
            return Some(self.report_and_return());
        }
        let depth = (!depths.is_empty()).then(|| self.pick(&depths))?;
        let continues = self.one_in(2) && self.frames[depth].next_turn.is_some();
        Some(if continues { self.continue_to(depth) } else { self.break_to(depth) })
    }

    fn break_to(&mut self, depth: usize) -> Exit {
        self.frames[depth].completes = true;
        Exit::Break(self.frames[depth].construct, self.exit_values(depth, &self.frames[depth].results.clone()))
    }

    fn continue_to(&mut self, depth: usize) -> Exit {
        let (counter, step) = self.frames[depth].next_turn.expect("a loop that tests its counter");
        let mut values = self.exit_values(depth, &self.frames[depth].params.clone());
        values.insert(0, step.map_or(counter, |step| self.with_constant(Op::Add, counter, step)));
        Exit::Continue(self.frames[depth].construct, values)
    }

    /// What this exit uses up still awaits use on the other paths.
    fn exit_values(&mut self, depth: usize, slots: &[Slot]) -> Values {
        let awaiting: Vec<bool> = self.scope.iter().map(|named| named.awaits_use).collect();
        let mut values = self.fill(slots);
        let checksum = self.checksum(self.frames[depth].scope_start);
        if self.frames[depth].passes_checksum {
            values.insert(0, checksum);
        } else {
            let index = 1 + self.below(31);
            self.report(checksum, index);
        }
        self.scope.iter_mut().zip(awaiting).for_each(|(named, awaits_use)| named.awaits_use = awaits_use);
        values
    }

    pub(super) fn report_and_return(&mut self) -> Exit {
        let checksum = self.checksum(0);
        self.report(checksum, 0);
        Exit::Return
    }

    pub(super) fn maybe_panic(&mut self) {
        let condition = self.rarely(8);
        self.panic_if(condition);
    }

    pub(super) fn panic_if(&mut self, condition: Value) {
        let count = self.below(3) as usize;
        let mut args = vec![condition];
        for _ in 0..count {
            let word = self.operand(I32);
            let is_wide = self.has(Features::WIDE) && self.one_in(2);
            args.push(if is_wide { self.operand(I64) } else { self.emit(Op::Extend(Sign::Signed), &[word], I64) });
        }
        let message = ["none", "{0}", "{0} {1}"][count].into();
        let location = self.line(self.function.sites.len() as u32 + 1);
        let site = self.function.sites.push(PanicSite { message, values: vec![Printed::Unsigned; count], location });
        self.effect(Op::PanicIf(site), &args);
    }
}
