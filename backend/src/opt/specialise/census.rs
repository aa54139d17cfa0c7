//! Finds a kernel's checks, and estimates how often each part of the kernel runs.

use cranelift_entity::SecondaryMap;

use crate::analysis::cost::cost;
use crate::ir::{Exit, Function, Inst, IntCondition, Op, Region, Sign};

/// A guess at how often the body of an outermost loop runs. Each further level doubles it, up to a limit.
const ITERATIONS: u32 = 8;
const MAX_WEIGHT: u32 = 32;

/// Partial unrolling takes no larger loop.
const MAX_SIMPLE_SIZE: u32 = 128;

/// Counts here are weighted by how often the code runs.
#[derive(Default)]
pub(super) struct Census {
    /// For each `PanicIf`, and each guard whose arm always panics. The first argument of either is its condition.
    pub checks: SecondaryMap<Inst, Option<Check>>,
    pub ballots: u32,
    /// That of the whole kernel.
    pub cost: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Check {
    /// How often it runs.
    pub weight: u32,
    /// The loop around it, if versioning and partial unrolling are likely to take that.
    pub versioned_loop: Option<Inst>,
}

impl Census {
    pub fn of(f: &Function) -> Census {
        let mut census = Census::default();
        census.region(f, f.body, None, 1);
        census
    }

    fn region(&mut self, f: &Function, region: Region, versioned_loop: Option<Inst>, weight: u32) {
        for &inst in &f[region].insts {
            self.cost += weight * cost(f, inst);
            match f[inst].op {
                _ if is_check(f, inst) => self.checks[inst] = Some(Check { weight, versioned_loop }),
                Op::Ballot | Op::IsLaneActive => self.ballots += weight,
                Op::Loop(body) => {
                    let versioned_loop = is_simple(f, inst, body).then_some(inst);
                    self.region(f, body, versioned_loop, (2 * weight).clamp(ITERATIONS, MAX_WEIGHT));
                }
                op => op.regions().for_each(|inner| self.region(f, inner, versioned_loop, weight)),
            }
        }
    }
}

/// Whether a loop is small, has no loop or barrier in it, and begins by comparing a parameter that does not start below 0.
fn is_simple(f: &Function, lp: Inst, body: Region) -> bool {
    let mut size = 0;
    let mut is_plain = true;
    f.for_each_inst(body, &mut |inst| {
        size += 1;
        is_plain &= !matches!(f[inst].op, Op::Loop(_) | Op::Barrier);
    });
    let test = f[body].insts.iter().find(|&&inst| !f[inst].op.is_pure()).and_then(|&inst| f.as_guard(inst));
    let Some((Op::Compare(comparison), &[_, counter])) = test.and_then(|test| f.producer(test.condition)) else {
        return false;
    };
    let Some(index) = f[body].params.iter().position(|&param| param == counter) else { return false };
    let is_signed = matches!(comparison, IntCondition::Less(Sign::Signed) | IntCondition::LessOrEqual(Sign::Signed));
    let is_negated = matches!(f.producer(f[lp].args[index]), Some((Op::Sub, _)));
    is_plain && size <= MAX_SIMPLE_SIZE && !(is_signed && is_negated)
}

fn is_check(f: &Function, inst: Inst) -> bool {
    let is_panic = |inst: Inst| matches!(f[inst].op, Op::PanicIf(_));
    let Some(guard) = f.as_guard(inst) else { return is_panic(inst) };
    let arm = &f[guard.leaving];
    let always_panics = |&last: &Inst| is_panic(last) && f.as_constant(f[last].args[0]) == Some(1);
    arm.exit == Exit::Return && arm.insts.last().is_some_and(always_panics)
}
