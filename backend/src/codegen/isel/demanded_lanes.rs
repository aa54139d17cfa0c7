//! Demanded lanes: in which lanes can a value affect what the kernel does?
//!
//! A shuffle has to be right only in those, so it may use an instruction that gives the other lanes something else. Here
//! only lane 63 of `t` is read. `row_bcast:31` gives that lane the right value, though no DPP control is `lane ^ 32`:
//!
//! ```text
//! t = shuffle v, lane ^ 32      ; demanded: 63        of v: 31
//! s = add t, v                  ; demanded: 63        of v: 63
//! r = shuffle s, 63             ; demanded: all
//! ```
//!
//! One backward walk meets every use of a value before its definition. A pure operation demands of its operands the lanes
//! that are demanded of it. Any other operation, and the next iteration of a loop, demands every lane that may be active.

use cranelift_entity::SecondaryMap;

use super::lane_values::{LaneSet, LaneValues, WholeWaveDepth, members};
use crate::ir::{Exit, Function, Inst, Op, Region, Value};

pub fn demanded_lanes(function: &Function, values: &LaneValues) -> SecondaryMap<Value, LaneSet> {
    let demanded = SecondaryMap::with_capacity(function.value_count());
    let mut walk = Walk { function, values, demanded, depth: 0 };
    walk.region(function.body, values.every_lane());
    walk.demanded
}

struct Walk<'a> {
    function: &'a Function,
    values: &'a LaneValues<'a>,
    demanded: SecondaryMap<Value, LaneSet>,
    depth: WholeWaveDepth,
}

impl Walk<'_> {
    /// `active` has every lane that may enter the region.
    fn region(&mut self, region: Region, mut active: LaneSet) {
        let function = self.function;
        let insts = &function[region].insts;
        let mut active_at = Vec::with_capacity(insts.len());
        for &inst in insts {
            active_at.push(active);
            if let Some(guard) = function.as_guard(inst) {
                active &= self.may_be(guard.condition, false);
            }
        }
        match &function[region].exit {
            Exit::Break(target, args) => {
                for (&arg, &result) in args.iter().zip(&function[*target].results) {
                    self.demand(arg, self.demanded[result] & active);
                }
            }
            exit => self.demand_all(exit.args(), active),
        }
        for (&inst, active) in insts.iter().zip(active_at).rev() {
            self.inst(inst, active);
        }
    }

    fn inst(&mut self, inst: Inst, active: LaneSet) {
        let data = &self.function[inst];
        let demanded = data.results.first().map_or(0, |&result| self.demanded[result] & active);
        match (data.op, &data.args[..]) {
            (Op::Select, &[condition, if_true, if_false]) => {
                self.demand(condition, demanded);
                self.demand(if_true, demanded & self.may_be(condition, true));
                self.demand(if_false, demanded & self.may_be(condition, false));
            }
            (Op::Shuffle, &[value, lane]) => {
                let read = match self.values.sources(lane, self.depth) {
                    Some(sources) => members(demanded).fold(0, |read, lane| read | 1 << sources[usize::from(lane)]),
                    None => active,
                };
                self.demand(value, read);
                self.demand(lane, demanded);
            }
            (Op::If(then, otherwise), &[condition]) => {
                self.region(then, active & self.may_be(condition, true));
                self.region(otherwise, active & self.may_be(condition, false));
                self.demand(condition, active);
            }
            (Op::WholeWave(body), args) => {
                self.depth += 1;
                self.region(body, self.values.every_lane());
                self.depth -= 1;
                self.demand_all(args, active);
            }
            (op, args) if op.is_pure() => self.demand_all(args, demanded),
            (op, args) => {
                op.regions().for_each(|inner| self.region(inner, active));
                self.demand_all(args, active);
            }
        }
    }

    fn may_be(&self, condition: Value, sense: bool) -> LaneSet {
        self.values.lanes_that_may_be(condition, sense, self.depth)
    }

    fn demand(&mut self, value: Value, lanes: LaneSet) {
        // A whole-wave region lends an outer value from the first active lane, which may be any.
        let is_outer = self.values.depth_of(value) < self.depth;
        self.demanded[value] |= if is_outer { self.values.every_lane() } else { lanes };
    }

    fn demand_all(&mut self, values: &[Value], lanes: LaneSet) {
        values.iter().for_each(|&value| self.demand(value, lanes));
    }
}
