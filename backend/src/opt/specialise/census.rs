//! Finds a kernel's checks, and estimates how often each part of the kernel runs.

use cranelift_entity::SecondaryMap;

use crate::analysis::cost::cost;
use crate::ir::{Exit, Function, Inst, Op, Region};

/// A guess at how often the body of an outermost loop runs. Each further level adds half as much again.
const ITERATIONS: u32 = 8;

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
    /// The loop around it, if that holds no other loop.
    pub innermost_loop: Option<Inst>,
}

impl Census {
    pub fn of(f: &Function) -> Census {
        let mut census = Census::default();
        census.region(f, f.body, None, 1);
        census
    }

    fn region(&mut self, f: &Function, region: Region, innermost_loop: Option<Inst>, weight: u32) {
        for &inst in &f[region].insts {
            self.cost += weight * cost(f, inst);
            match f[inst].op {
                _ if is_check(f, inst) => self.checks[inst] = Some(Check { weight, innermost_loop }),
                Op::Ballot | Op::IsLaneActive => self.ballots += weight,
                Op::Loop(body) => {
                    let innermost_loop = (!f.has_loop(body)).then_some(inst);
                    self.region(f, body, innermost_loop, ITERATIONS.max(weight + ITERATIONS / 2));
                }
                op => op.regions().for_each(|inner| self.region(f, inner, innermost_loop, weight)),
            }
        }
    }
}

fn is_check(f: &Function, inst: Inst) -> bool {
    let is_panic = |inst: Inst| matches!(f[inst].op, Op::PanicIf(_));
    let Some(guard) = f.as_guard(inst) else { return is_panic(inst) };
    let arm = &f[guard.leaving];
    let always_panics = |&last: &Inst| is_panic(last) && f.as_constant(f[last].args[0]) == Some(1);
    arm.exit == Exit::Return && arm.insts.last().is_some_and(always_panics)
}
