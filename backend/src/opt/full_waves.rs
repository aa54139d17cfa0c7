//! Folds tests for inactive lanes where every lane of the wave is known to be on.
//!
//! There, a ballot of `true` is a constant, every lane is active, and a whole-wave region is an ordinary block.
//!
//! Requires: nothing. Ensures: a wave counts as full only if the group size is fixed and a multiple of the wave size,
//! or inside a whole-wave body, and only while no lane can have left, panicked or taken another arm.
//!
//! ```text
//! is_on = is_lane_active source         is_on = true
//! whole_wave v, 0 { |x| .. }      =>    block { x = v; .. }
//! ```

use crate::analysis::uniformity::{Reconvergence, Uniformity};
use crate::ir::{Function, Inst, Op, Region, Type, Value};

/// Returns whether anything changed.
pub(crate) fn assume_full_waves(f: &mut Function, wave_size: u32) -> bool {
    if !f.insts.values().any(|data| matches!(data.op, Op::Ballot | Op::IsLaneActive | Op::WholeWave(_))) {
        return false;
    }
    let starts_full = f.signature.group_size.is_some_and(|size| size.iter().product::<u32>() % wave_size == 0);
    let uniformity = Uniformity::compute(f);
    let body = f.body;
    let every_lane = f.constant(Type::I64, u64::MAX >> (64 - wave_size));
    let mut sweep = FullWaves { f, uniformity, every_lane, changed: false };
    sweep.region(body, starts_full);
    sweep.changed
}

struct FullWaves<'a> {
    f: &'a mut Function,
    uniformity: Uniformity,
    every_lane: Value,
    changed: bool,
}

impl FullWaves<'_> {
    fn region(&mut self, region: Region, mut is_full: bool) {
        for index in 0..self.f[region].insts.len() {
            let inst = self.f[region].insts[index];
            let op = self.f[inst].op;
            let first = self.f[inst].args.first().copied();
            let is_uniform = first.is_none_or(|first| self.uniformity.is_uniform(first));
            let keeps_lanes = !self.uniformity.loses_lanes(inst);
            match op {
                Op::Ballot if is_full && first.and_then(|first| self.f.as_constant(first)) == Some(1) => {
                    self.f.replace_with_copy(inst, self.every_lane);
                    self.changed = true;
                }
                Op::IsLaneActive if is_full => {
                    let always = self.f.constant(Type::Bool, 1);
                    self.f.replace_with_copy(inst, always);
                    self.changed = true;
                }
                Op::PanicIf(_) => is_full &= is_uniform,
                Op::WholeWave(body) => {
                    self.region(body, true);
                    if is_full {
                        self.make_block(inst, body);
                    }
                }
                Op::Loop(body) => {
                    let leaves_together = !self.uniformity.has_parked_lanes(Reconvergence::End(inst));
                    self.region(body, is_full && keeps_lanes && leaves_together);
                }
                _ => op.regions().for_each(|inner| self.region(inner, is_full && is_uniform)),
            }
            is_full &= keeps_lanes;
        }
    }

    /// Turns a whole-wave region that has no lane to turn on into a block. Each parameter becomes a copy of its value in
    /// the active lanes.
    fn make_block(&mut self, construct: Inst, body: Region) {
        let f = &mut *self.f;
        let args = std::mem::take(&mut f[construct].args);
        f[construct].op = Op::Block(body);
        let mut copies = Vec::new();
        for (param, &active) in std::mem::take(&mut f[body].params).into_iter().zip(args.iter().step_by(2)) {
            let copy = f.new_inst(Op::Select, &[], f[construct].location);
            f.adopt_result(copy, param);
            f.replace_with_copy(copy, active);
            copies.push(copy);
        }
        f[body].insts.splice(..0, copies);
        self.changed = true;
    }
}
