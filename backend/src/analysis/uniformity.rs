//! Uniformity (divergence) analysis: which values are the same in every active lane, and where lanes reconverge.
//!
//! A wave runs a region for the lanes that are in it. Lanes that leave early wait at a [`Reconvergence`] point until
//! the wave gets there. An exit that would jump over waiting lanes cannot be a jump, so its lanes are *parked* at the
//! target. Lanes then arrive there at different times, and what they bring differs by lane even if each brought a
//! uniform value:
//!
//! ```text
//! r = 'l loop 0 { |i|                  i is uniform: the active lanes are all in the same iteration
//!     if id <= i { break 'l i }        r is not: lanes leave in different iterations
//!     continue 'l i + 1
//! }
//! ```
//!
//! The analysis is optimistic, and sweeps the tree until nothing changes. It never looks at the group size.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::ir::{Exit, Function, Inst, Op, Region, Value};

/// A point where lanes that took different paths come together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconvergence {
    /// After this construct.
    End(Inst),
    /// Before the next iteration of this loop.
    Latch(Inst),
}

#[derive(Default)]
pub struct Uniformity {
    divergent: EntitySet<Value>,
    constructs: SecondaryMap<Inst, Construct>,
    carried: SecondaryMap<Value, Carried>,
}

#[derive(Clone, Default)]
struct Construct {
    parks_at_end: bool,
    parks_at_latch: bool,
    loses_lanes: bool,
    /// Of a loop: where lanes from earlier iterations may be waiting when an iteration starts.
    waiting_on_entry: SmallVec<[Reconvergence; 2]>,
}

/// What the continues of a loop pass to one parameter.
#[derive(Clone, Copy, Default, PartialEq)]
enum Carried {
    #[default]
    Nothing,
    /// Always this value, which is computed at most once an iteration.
    Always(Value),
    Several,
}

impl Uniformity {
    pub fn compute(function: &Function) -> Uniformity {
        Uniformity::sweep(function, false)
    }

    /// The same analysis, as if a group were one wave. So a uniform value is the same in all the work-items that meet
    /// at a barrier. Only [`Self::is_uniform`] means anything then.
    pub fn in_group(function: &Function) -> Uniformity {
        Uniformity::sweep(function, true)
    }

    fn sweep(function: &Function, spans_group: bool) -> Uniformity {
        let result = Uniformity::default();
        let depths = SecondaryMap::with_capacity(function.value_count());
        let mut sweep = Sweep { function, spans_group, result, frames: Vec::new(), depths, changed: true };
        while std::mem::take(&mut sweep.changed) {
            sweep.region(function.body);
        }
        sweep.result
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.divergent.contains(value)
    }

    /// Whether any exit parks lanes at `point`.
    pub fn has_parked_lanes(&self, point: Reconvergence) -> bool {
        match point {
            Reconvergence::End(construct) => self.constructs[construct].parks_at_end,
            Reconvergence::Latch(construct) => self.constructs[construct].parks_at_latch,
        }
    }

    /// Whether some of the lanes that enter `construct` may fail to reach its end while others do.
    pub fn loses_lanes(&self, construct: Inst) -> bool {
        self.constructs[construct].loses_lanes
    }

    /// Where lanes from earlier iterations of a loop may be waiting when an iteration starts.
    pub fn waiting_on_entry(&self, construct: Inst) -> &[Reconvergence] {
        &self.constructs[construct].waiting_on_entry
    }

    /// The value that every continue passes to a loop's parameter, if it is one that the latch can still read.
    pub fn always_carried(&self, param: Value) -> Option<Value> {
        match self.carried[param] {
            Carried::Always(value) => Some(value),
            Carried::Nothing | Carried::Several => None,
        }
    }
}

/// An enclosing construct, and whether lanes are waiting in it.
struct Frame {
    construct: Inst,
    /// An `if` whose lanes disagree, so that one arm waits while the other runs.
    split: bool,
    waiting_at_end: bool,
    waiting_at_latch: bool,
}

impl Frame {
    fn has_waiting_lanes(&self) -> bool {
        self.split || self.waiting_at_end || self.waiting_at_latch
    }
}

struct Sweep<'a> {
    function: &'a Function,
    spans_group: bool,
    result: Uniformity,
    frames: Vec<Frame>,
    /// How many constructs enclose each value's definition.
    depths: SecondaryMap<Value, u16>,
    /// Whether something was learned that an earlier part of the tree depends on.
    changed: bool,
}

impl Sweep<'_> {
    fn region(&mut self, region: Region) {
        let function = self.function;
        for &param in &function[region].params {
            self.depths[param] = self.frames.len() as u16;
        }
        for &inst in &function[region].insts {
            let data = &function[inst];
            if data.op.is_construct() {
                self.construct(inst);
            } else if self.diverges(data.op, &data.args) {
                self.mark_all(&data.results);
            }
            if matches!(data.op, Op::PanicIf(_)) && (!self.result.is_uniform(data.args[0]) || self.has_other_lanes()) {
                self.lose_lanes_from(0);
            }
            for &result in &data.results {
                self.depths[result] = self.frames.len() as u16;
            }
        }
        self.exit(region);
    }

    /// Whether the wave may have work-items besides the active lanes.
    fn has_other_lanes(&self) -> bool {
        self.frames
            .iter()
            .any(|frame| frame.has_waiting_lanes() || matches!(self.function[frame.construct].op, Op::WholeWave(_)))
    }

    fn diverges(&self, op: Op, args: &[Value]) -> bool {
        match op {
            Op::Atomic(..) => true,
            _ if op.reads_lane() => true,
            Op::Load(access) if access.volatile => true,
            // Each wave has its own result, and reads memory that may be written at its own time.
            _ if self.spans_group && op.is_convergent() => true,
            _ if self.spans_group && !op.is_pure() && !op.access().is_some_and(|access| access.read_only) => true,
            Op::Ballot | Op::ReadFirstLane => false,
            Op::Shuffle => args.iter().all(|&arg| !self.result.is_uniform(arg)),
            _ => args.iter().any(|&arg| !self.result.is_uniform(arg)),
        }
    }

    fn construct(&mut self, construct: Inst) {
        let data = &self.function[construct];
        let split = matches!(data.op, Op::If(..)) && !self.result.is_uniform(data.args[0]);
        self.frames.push(Frame { construct, split, waiting_at_end: false, waiting_at_latch: false });
        match data.op {
            Op::Loop(body) => {
                self.pass(&data.args, &self.function[body].params);
                for point in self.result.constructs[construct].waiting_on_entry.clone() {
                    self.wait_at(point);
                }
            }
            Op::WholeWave(body) => self.mark_all(&self.function[body].params),
            _ => {}
        }
        data.op.regions().for_each(|region| self.region(region));
        self.frames.pop();
        if split || self.result.constructs[construct].parks_at_end {
            self.mark_all(&data.results);
        }
    }

    fn exit(&mut self, region: Region) {
        let function = self.function;
        match function[region].exit {
            Exit::Break(target, ref args) => {
                self.leave(Reconvergence::End(target));
                self.pass(args, &function[target].results);
            }
            Exit::Continue(target, ref args) => {
                self.leave(Reconvergence::Latch(target));
                self.carry(target, args);
            }
            Exit::Return if self.frames.iter().any(Frame::has_waiting_lanes) => {
                self.lose_lanes_from(0);
            }
            Exit::Return | Exit::Unreachable => {}
        }
    }

    /// Handles an exit to `point`, and parks its lanes if it would pass waiting ones.
    fn leave(&mut self, point: Reconvergence) {
        let depth = self.depth_of(point);
        let to_end = matches!(point, Reconvergence::End(_));
        let passes_latch = to_end && self.frames[depth].waiting_at_latch;
        if !passes_latch && !self.frames[depth + 1..].iter().any(Frame::has_waiting_lanes) {
            return;
        }
        self.lose_lanes_from(depth + 1);
        self.wait_at(point);
        let result = &mut self.result.constructs[self.frames[depth].construct];
        result.parks_at_end |= to_end;
        result.parks_at_latch |= !to_end;

        // If a loop repeats before the wave gets to `point`, the parked lanes are waiting when its next iteration
        // starts.
        let mut repeated = self.frames[depth + usize::from(!to_end)..].iter().map(|frame| frame.construct);
        if let Some(outermost) = repeated.find(|&construct| matches!(self.function[construct].op, Op::Loop(_))) {
            let waiting = &mut self.result.constructs[outermost].waiting_on_entry;
            if !waiting.contains(&point) {
                waiting.push(point);
                self.changed = true;
            }
        }
    }

    /// Passes the arguments of a continue to the loop's parameters.
    fn carry(&mut self, target: Inst, args: &[Value]) {
        let Op::Loop(body) = self.function[target].op else { return };
        let body_depth = self.depth_of(Reconvergence::Latch(target)) + 1;
        let parks = self.result.constructs[target].parks_at_latch;
        for (&arg, &param) in args.iter().zip(&self.function[body].params) {
            let once_an_iteration = usize::from(self.depths[arg]) <= body_depth;
            let agrees = [Carried::Nothing, Carried::Always(arg)].contains(&self.result.carried[param]);
            self.result.carried[param] =
                if once_an_iteration && agrees { Carried::Always(arg) } else { Carried::Several };
            if !self.result.is_uniform(arg) || (parks && self.result.carried[param] == Carried::Several) {
                self.changed |= self.result.divergent.insert(param);
            }
        }
    }

    fn depth_of(&self, (Reconvergence::End(target) | Reconvergence::Latch(target)): Reconvergence) -> usize {
        self.frames.iter().rposition(|frame| frame.construct == target).expect("an exit's target encloses it")
    }

    fn wait_at(&mut self, point: Reconvergence) {
        let depth = self.depth_of(point);
        match point {
            Reconvergence::End(_) => self.frames[depth].waiting_at_end = true,
            Reconvergence::Latch(_) => self.frames[depth].waiting_at_latch = true,
        }
    }

    fn lose_lanes_from(&mut self, depth: usize) {
        for frame in &self.frames[depth..] {
            self.result.constructs[frame.construct].loses_lanes = true;
        }
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            if !self.result.is_uniform(from) {
                self.result.divergent.insert(to);
            }
        }
    }

    fn mark_all(&mut self, values: &[Value]) {
        for &value in values {
            self.result.divergent.insert(value);
        }
    }
}
