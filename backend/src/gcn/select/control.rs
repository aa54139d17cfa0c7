//! Structured control flow becomes jumps where lanes agree and EXEC masks where they do not.
//!
//! The selector keeps a stack of *stops*: points further on that the wave must not jump over while lanes may be
//! waiting there. An exit with no such stop in its way is a jump. Any other exit parks its lanes in the target's mask,
//! and the wave goes on to the nearest stop. Lanes that return or panic are parked nowhere.
//!
//! Ordinary code never runs with EXEC empty: whenever that can happen the wave skips to the nearest stop. So scalar
//! loads, barriers and uniform loops run only on behalf of some lane.

use smallvec::SmallVec;

use super::Selector;
use super::bits::Bits;
use super::masks::{Lanes, MaskOp};
use crate::gcn::machine::{Block, Condition, Constraint, Inst, Kind, Operand, Pool, Presence, Terminator, Tuple};
use crate::ir::{self, Exit, Meeting, Op, Region, Type, Value};

pub struct Stop {
    /// `None` between the arms of a divergent `if`.
    meeting: Option<Meeting>,
    block: Block,
    rejoin: Rejoin,
    variables: SmallVec<[Variable; 4]>,
    waiting: bool,
    reached: bool,
}

/// How a stop turns its waiting lanes back on.
#[derive(Clone, Copy)]
enum Rejoin {
    /// None ever wait.
    Nothing,
    /// They are collected in this mask and added to those that arrive.
    Add(Tuple, Presence),
    /// This mask was known beforehand and replaces EXEC.
    Replace(Tuple),
}

/// Where an edge leaves one of the values that it carries.
#[derive(Clone, Copy)]
enum Variable {
    Copied(Tuple),
    /// A lane mask that starts empty, to which each arriving group of lanes adds its own bits.
    Blended(Tuple),
    /// Every edge brings this, so the stop reads it directly.
    Always(Value),
}

/// The values that an edge carries, and where each goes.
type Edge = SmallVec<[(Variable, Bits); 4]>;

impl Selector<'_> {
    pub(super) fn construct(&mut self, construct: ir::Inst) {
        let data = &self.function[construct];
        match data.op {
            Op::If(then, otherwise) if self.uniformity.is_uniform(data.args[0]) => {
                self.open_end(construct, false);
                let arms = [self.new_block(), self.new_block()];
                let when = Condition::Scc(!self.test(data.args[0]));
                self.lane_edges(&arms);
                self.finish(Terminator::Branch { when, taken: arms[1], otherwise: arms[0] });
                for (block, arm) in arms.into_iter().zip([then, otherwise]) {
                    let cold = self.cold || self.only_panics(arm);
                    let was_cold = std::mem::replace(&mut self.cold, cold);
                    self.start(block);
                    self.region(arm);
                    self.cold = was_cold;
                }
            }
            Op::If(then, otherwise) => self.divergent_if(construct, data.args[0], [then, otherwise]),
            Op::Loop(body) => self.loop_construct(construct, body),
            Op::WholeWave(body) => return self.whole_wave(construct, body),
            _ => {
                self.open_end(construct, false);
                data.op.regions().for_each(|body| self.region(body));
            }
        }
        self.close_end(construct);
    }

    /// A block that the wave leaves only at its end, even if no lane gets there.
    pub(super) fn sealed_block(&mut self, construct: ir::Inst, body: Region, loses_lanes: bool) {
        self.open_end(construct, loses_lanes);
        let end = self.stops.len() - 1;
        self.stops[end].waiting = loses_lanes;
        self.region(body);
        let stop = self.stops.pop().expect("the construct opened a stop");
        self.arrive(construct, &stop);
    }

    /// Opens the stop at the end of a construct. `arms_meet` says that both arms of a divergent `if` lead there.
    fn open_end(&mut self, construct: ir::Inst, arms_meet: bool) {
        let meeting = Meeting::End(construct);
        let parks = self.uniformity.has_parked_lanes(meeting);
        let results = &self.function[construct].results;
        let variables = results.iter().map(|&result| self.variable(result, parks || arms_meet)).collect();
        let rejoin = match (parks, self.uniformity.loses_lanes(construct) || arms_meet) {
            (false, _) => Rejoin::Nothing,
            (true, true) => Rejoin::Add(self.empty_mask(), Presence::Always),
            (true, false) => Rejoin::Replace(self.active_lanes()),
        };
        let block = self.new_block();
        self.stops.push(Stop { meeting: Some(meeting), block, rejoin, variables, waiting: false, reached: false });
    }

    fn close_end(&mut self, construct: ir::Inst) {
        let stop = self.stops.pop().expect("the construct opened a stop");
        if !stop.reached && !stop.waiting {
            return;
        }
        self.arrive(construct, &stop);
        if matches!(stop.rejoin, Rejoin::Add(..)) && self.uniformity.loses_lanes(construct) {
            self.go_on_if_any_lanes();
        }
    }

    fn arrive(&mut self, construct: ir::Inst, stop: &Stop) {
        self.start(stop.block);
        self.rejoin(stop.rejoin);
        for (&result, &variable) in self.function[construct].results.iter().zip(&stop.variables) {
            self.define(result, self.variable_bits(variable));
        }
    }

    fn rejoin(&mut self, rejoin: Rejoin) {
        match rejoin {
            Rejoin::Nothing => {}
            Rejoin::Add(lanes, presence) => {
                self.with(presence, |this| this.mask_op(MaskOp::Or, Operand::Exec, &[Operand::Exec, lanes.into()]));
            }
            Rejoin::Replace(lanes) => self.mask_op(MaskOp::Move, Operand::Exec, &[lanes.into()]),
        }
    }

    fn variable(&mut self, value: Value, lanes_meet: bool) -> Variable {
        let ty = self.function.type_of(value);
        if ty == Type::Bool {
            return if lanes_meet { Variable::Blended(self.empty_mask()) } else { self.copied(Pool::Scalar, ty) };
        }
        let is_scalar = self.uniformity.is_uniform(value) && !ty.is_float() && !lanes_meet;
        self.copied(if is_scalar { Pool::Scalar } else { self.vector_pool }, ty)
    }

    fn copied(&mut self, pool: Pool, ty: Type) -> Variable {
        Variable::Copied(self.fresh_with(pool, self.words_of(ty), Constraint::Variable))
    }

    fn variable_bits(&self, variable: Variable) -> Bits {
        match variable {
            Variable::Copied(tuple) | Variable::Blended(tuple) => tuple.into(),
            Variable::Always(value) => self.bits(value),
        }
    }

    fn divergent_if(&mut self, construct: ir::Inst, condition: Value, arms: [Region; 2]) {
        let reaches = arms.map(|arm| self.survey.reaching_end.contains(arm));
        let is_bare = arms.map(|arm| self.function[arm].insts.is_empty());
        // First the arm that goes elsewhere, a bare one for choice; or else one that has work to do.
        let swap = match reaches {
            [true, true] => is_bare[0] && !is_bare[1],
            [false, false] => !is_bare[0] && is_bare[1],
            [then, _] => then,
        };
        let (first, second) = if swap { (arms[1], arms[0]) } else { (arms[0], arms[1]) };
        self.open_end(construct, reaches == [true, true]);
        if reaches == [true, true] {
            return self.both_arms(construct, (condition, !swap), first, second);
        }
        if self.function[first].insts.is_empty() {
            self.leave_if(condition, !swap, &self.function[first].exit);
        } else if self.only_panics(first) {
            let lanes = self.branch_lanes(condition, !swap);
            let lanes = self.test_any(lanes);
            self.out_of_line(true, |this| this.detour(lanes, first));
        } else {
            let lanes = self.branch_lanes(condition, !swap);
            self.detour(lanes, first);
            self.go_on_if_any_lanes();
        }
        self.region(second);
    }

    /// Runs an arm that leads elsewhere for `lanes`, and then turns the others on, of which there may be none.
    fn detour(&mut self, lanes: Lanes, arm: Region) {
        let rest = self.split_off(lanes);
        let between = self.first_arm(arm, Rejoin::Replace(rest));
        self.start(between);
        self.rejoin(Rejoin::Replace(rest));
    }

    /// Whether an arm does nothing but find out which check has failed.
    fn only_panics(&self, arm: Region) -> bool {
        let ops = || self.function[arm].insts.iter().map(|&inst| self.function[inst].op);
        let is_check = |op: Op| matches!(op, Op::PanicIf(_));
        self.target_of(&self.function[arm].exit).is_none()
            && ops().any(is_check)
            && ops().all(|op| op.is_pure() || is_check(op))
    }

    /// Narrows EXEC to `lanes` and returns the lanes that were turned off.
    fn split_off(&mut self, lanes: Lanes) -> Tuple {
        let rest = self.fresh(Pool::Scalar, self.mask_words);
        self.among_active(rest.into(), lanes.complement());
        self.among_active(Operand::Exec, lanes);
        rest
    }

    /// Runs `arm` for the active lanes, if any. Returns the block, not yet started, where the other lanes wait.
    fn first_arm(&mut self, arm: Region, rejoin: Rejoin) -> Block {
        let (block, between) = (self.new_block(), self.new_block());
        self.lane_edges(&[block, between]);
        self.finish(Terminator::Branch { when: Condition::NoLanes, taken: between, otherwise: block });
        let variables = SmallVec::new();
        self.stops.push(Stop { meeting: None, block: between, rejoin, variables, waiting: true, reached: true });
        self.start(block);
        self.region(arm);
        self.stops.pop();
        between
    }

    fn both_arms(&mut self, construct: ir::Inst, (condition, sense): (Value, bool), first: Region, second: Region) {
        let end = self.stops.len() - 1;
        let block = self.new_block();
        let is_bare =
            self.function[second].insts.is_empty() && self.target_of(&self.function[second].exit) == Some(end);
        let (full, short) = if is_bare {
            (Presence::UnlessEmpty(block), Some(Presence::IfEmpty(block)))
        } else {
            (Presence::Always, None)
        };
        let exec = Operand::Exec;
        let brought = is_bare.then(|| self.copy_scalars_early(end, self.function[second].exit.args()));
        let lanes = self.branch_lanes(condition, sense);

        if matches!(self.stops[end].rejoin, Rejoin::Nothing) && !self.uniformity.loses_lanes(construct) {
            let all = self.narrow(lanes);
            let between = self.first_arm(first, Rejoin::Nothing);
            self.start(between);
            self.with(full, |this| this.mask_op(MaskOp::AndNot, exec, &[all.into(), exec]));
            self.stops[end].rejoin = Rejoin::Replace(all);
        } else {
            let rest = self.split_off(lanes);
            let between = self.first_arm(first, Rejoin::Nothing);
            self.start(between);
            if let Rejoin::Add(done, _) = self.stops[end].rejoin {
                self.mask_op(MaskOp::Or, done.into(), &[done.into(), exec]);
                self.mask_op(MaskOp::Move, exec, &[rest.into()]);
            } else {
                let done = self.fresh(Pool::Scalar, self.mask_words);
                if let Some(short) = short {
                    self.with(short, |this| this.mask_op(MaskOp::Or, exec, &[exec, rest.into()]));
                }
                self.with(full, |this| {
                    this.mask_op(MaskOp::Move, done.into(), &[exec]);
                    this.mask_op(MaskOp::Move, exec, &[rest.into()]);
                });
                self.stops[end].rejoin = Rejoin::Add(done, full);
            }
        }
        self.stops[end].waiting = true;
        self.lane_edges(&[block]);
        self.finish(Terminator::Branch { when: Condition::NoLanes, taken: self.stops[end].block, otherwise: block });
        self.start(block);
        match brought {
            Some(edge) => self.go_to(end, self.function[second].exit.args(), edge),
            None => self.region(second),
        }
    }

    /// Makes those moves of an edge that come from scalars, for every active lane, and returns the others. The lanes
    /// that take some other edge will overwrite them.
    fn copy_scalars_early(&mut self, target: usize, args: &[Value]) -> Edge {
        let edge = self.edge(&self.stops[target].variables, args);
        let (late, early): (Edge, Edge) = edge.into_iter().partition(|(_, bits)| self.is_vector(bits));
        self.copy_into(early);
        late
    }

    /// Sends the lanes for which `condition` is `sense` through `exit`, and goes on with the others.
    fn leave_if(&mut self, condition: Value, sense: bool, exit: &Exit) {
        let Some(target) = self.target_of(exit) else {
            let staying = self.branch_lanes(condition, !sense);
            self.among_active(Operand::Exec, staying);
            return self.go_on_if_any_lanes();
        };
        let late = self.copy_scalars_early(target, exit.args());
        let lanes = if matches!(self.stops[target].rejoin, Rejoin::Add(..))
            || self.stops[target].variables.iter().any(|variable| matches!(variable, Variable::Blended(_)))
        {
            let lanes = self.branch_lanes(condition, sense);
            self.exactly(lanes)
        } else {
            self.branch_lanes(condition, !sense).complement()
        };
        self.blend(target, exit.args(), lanes.mask);
        self.park(target, lanes.mask);

        // The other moves need EXEC narrowed to the leaving lanes, but seldom outlive allocation.
        let (edge, after) = (self.new_block(), self.new_block());
        self.with(Presence::IfEmpty(edge), |this| this.among_active(Operand::Exec, lanes.complement()));
        let all = self.with(Presence::UnlessEmpty(edge), |this| this.narrow(lanes));
        self.lane_edges(&[edge, after]);
        self.finish(Terminator::Jump(edge));
        self.start(edge);
        self.carry(target, late);
        self.finish(Terminator::Jump(after));
        self.start(after);
        let exec = Operand::Exec;
        self.with(Presence::UnlessEmpty(edge), |this| this.mask_op(MaskOp::AndNot, exec, &[all.into(), exec]));
        self.go_on_if_any_lanes();
    }

    fn loop_construct(&mut self, construct: ir::Inst, body: Region) {
        self.open_end(construct, false);
        let preheader = self.block();
        self.enter_loop(preheader);
        let params = &self.function[body].params;
        let variables: SmallVec<[Variable; 4]> = params.iter().map(|&param| self.variable(param, false)).collect();
        self.copy_into(self.edge(&variables, &self.function[construct].args));
        let header = self.new_block();
        self.jump(header);
        self.start(header);
        for (&param, &variable) in params.iter().zip(&variables) {
            self.define(param, self.variable_bits(variable));
        }

        let meeting = Meeting::Latch(construct);
        let parks = self.uniformity.has_parked_lanes(meeting);
        let (block, rejoin, carried) = if parks {
            let next = |&param| match self.uniformity.always_carried(param) {
                Some(value) => Variable::Always(value),
                None => self.variable(param, true),
            };
            let carried = params.iter().map(next).collect();
            (self.new_block(), Rejoin::Add(self.empty_mask(), Presence::Always), carried)
        } else {
            (header, Rejoin::Nothing, variables.clone())
        };
        self.stops.push(Stop {
            meeting: Some(meeting),
            block,
            rejoin,
            variables: carried,
            waiting: false,
            reached: false,
        });
        for &meeting in self.uniformity.waiting_on_entry(construct) {
            let stop = self.stop_of(meeting);
            self.stops[stop].waiting = true;
        }
        self.region(body);

        let latch = self.stops.pop().expect("the loop opened a stop");
        if parks && (latch.reached || latch.waiting) {
            self.start(latch.block);
            self.rejoin(latch.rejoin);
            self.go_on_if_any_lanes();
            let nexts = latch.variables.iter().map(|&next| self.variable_bits(next));
            self.copy_into(variables.into_iter().zip(nexts).collect());
            self.jump(header);
        }
        self.leave_loop();
    }

    pub(super) fn exit(&mut self, exit: &Exit) {
        let Some(target) = self.target_of(exit) else { return self.go_on_without_lanes() };
        self.go_to(target, exit.args(), self.edge(&self.stops[target].variables, exit.args()));
    }

    /// Sends every active lane to a stop. `edge` has the moves that are still to be made.
    fn go_to(&mut self, target: usize, args: &[Value], edge: Edge) {
        self.blend(target, args, Operand::Exec);
        self.carry(target, edge);
        // Lanes that finish the first arm of an `if` pass the stop between the arms, which keeps them for the end.
        let between = self.stops.get(target + 1).filter(|next| next.meeting.is_none()).map(|next| next.block);
        let in_the_way = &self.stops[target + 1 + usize::from(between.is_some())..];
        if in_the_way.iter().any(|stop| stop.waiting) {
            self.park(target, Operand::Exec);
            self.go_on_without_lanes();
        } else {
            self.finish(Terminator::Jump(between.unwrap_or(self.stops[target].block)));
        }
    }

    fn target_of(&self, exit: &Exit) -> Option<usize> {
        match *exit {
            Exit::Break(construct, _) => Some(self.stop_of(Meeting::End(construct))),
            Exit::Continue(construct, _) => Some(self.stop_of(Meeting::Latch(construct))),
            Exit::Return | Exit::Unreachable => None,
        }
    }

    fn stop_of(&self, meeting: Meeting) -> usize {
        self.stops.iter().rposition(|stop| stop.meeting == Some(meeting)).expect("an exit's target encloses it")
    }

    fn park(&mut self, target: usize, lanes: Operand) {
        self.stops[target].waiting = true;
        if let Rejoin::Add(parked, _) = self.stops[target].rejoin {
            self.mask_op(MaskOp::Or, parked.into(), &[parked.into(), lanes]);
        }
    }

    /// Adds the bits that exactly `lanes` bring to the stop's lane masks.
    fn blend(&mut self, target: usize, args: &[Value], lanes: Operand) {
        for (variable, &arg) in self.stops[target].variables.clone().into_iter().zip(args) {
            let Variable::Blended(mask) = variable else { continue };
            let brought = match self.function.as_constant(arg) {
                Some(0) => continue,
                Some(_) => lanes,
                None => {
                    let (brought, value) = (self.new_mask().into(), self.mask_operand(self.bits(arg)));
                    self.mask_op(MaskOp::And, brought, &[value, lanes]);
                    brought
                }
            };
            self.mask_op(MaskOp::Or, mask.into(), &[mask.into(), brought]);
        }
    }

    fn edge(&self, variables: &[Variable], args: &[Value]) -> Edge {
        variables.iter().zip(args).map(|(&variable, &arg)| (variable, self.bits(arg))).collect()
    }

    /// Makes the current block the one from which the active lanes go to a stop.
    fn carry(&mut self, target: usize, edge: Edge) {
        self.copy_into(edge);
        self.stops[target].reached = true;
        self.lane_edges(&[self.stops[target].block]);
    }

    fn copy_into(&mut self, edge: Edge) {
        let mut copy = Inst::new(Kind::Copy, &[], &[], self.location);
        for (variable, value) in edge {
            if let Variable::Copied(tuple) = variable {
                copy.defs.extend(tuple.words().map(Operand::from));
                copy.srcs.extend(value.iter().map(|&part| Operand::from(part)));
            }
        }
        if !copy.defs.is_empty() {
            self.push(copy);
        }
    }

    fn nearest_waiting(&self) -> Option<&Stop> {
        self.stops.iter().rfind(|stop| stop.waiting)
    }

    pub(super) fn has_waiting_lanes(&self) -> bool {
        self.nearest_waiting().is_some()
    }

    /// Where the wave goes when it has no lanes left here.
    pub(super) fn skip_target(&self) -> Block {
        self.nearest_waiting().map_or(self.last_block, |stop| stop.block)
    }

    /// Ends a block whose lanes have all gone elsewhere.
    pub(super) fn go_on_without_lanes(&mut self) {
        if self.nearest_waiting().is_some_and(|stop| !matches!(stop.rejoin, Rejoin::Replace(_))) {
            self.mask_op(MaskOp::Move, Operand::Exec, &[Operand::Constant(0)]);
        }
        self.finish(Terminator::Jump(self.skip_target()));
    }

    pub(super) fn go_on_if_any_lanes(&mut self) {
        let next = self.new_block();
        self.lane_edges(&[next]);
        self.finish(Terminator::Branch { when: Condition::NoLanes, taken: self.skip_target(), otherwise: next });
        self.start(next);
    }

    fn empty_mask(&mut self) -> Tuple {
        let mask = self.fresh(Pool::Scalar, self.mask_words);
        self.mask_op(MaskOp::Move, mask.into(), &[Operand::Constant(0)]);
        mask
    }

    fn active_lanes(&mut self) -> Tuple {
        let mask = self.fresh(Pool::Scalar, self.mask_words);
        self.mask_op(MaskOp::Move, mask.into(), &[Operand::Exec]);
        mask
    }

    fn with<T>(&mut self, presence: Presence, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (block, start) = (self.block(), self.program[self.block()].insts.len());
        let result = emit(self);
        self.program[block].insts[start..].iter_mut().for_each(|inst| inst.presence = presence);
        result
    }
}
