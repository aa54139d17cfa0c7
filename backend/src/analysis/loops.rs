//! Loops in normal form, and what is invariant in them.
//!
//! A loop is in normal form if it continues only at the end of its body, which the simplifier sees to. Each parameter
//! then has one first value, the loop's argument, and one next value, the argument of the body's exit.

use hashbrown::HashSet;

use super::summary::{FunctionSummary, RegionSummary};
use crate::ir::{Function, Inst, Op, Region, Value};

/// A loop in normal form.
#[derive(Clone, Copy)]
pub(crate) struct Loop<'a> {
    pub inst: Inst,
    pub body: Region,
    /// That of the body, from before the current pass changed anything.
    pub summary: &'a RegionSummary,
}

impl<'a> Loop<'a> {
    /// `inst`, if it is a loop in normal form.
    pub fn of(f: &Function, summary: &'a FunctionSummary, inst: Inst) -> Option<Loop<'a>> {
        let Op::Loop(body) = f[inst].op else { return None };
        let summary = &summary.regions[body];
        (summary.continues[..] == [body]).then_some(Loop { inst, body, summary })
    }
}

/// Tells which values are invariant in one loop.
///
/// A value counts as invariant only if it is defined outside the loop, so it can also be used in front of the loop.
/// `licm` moves invariant computations there.
pub(crate) struct Invariants {
    defined_inside: HashSet<Value>,
}

impl Invariants {
    pub fn of(f: &Function, body: Region) -> Invariants {
        let mut defined_inside = HashSet::new();
        f.for_each_region(body, &mut |region| {
            defined_inside.extend(&f[region].params);
            defined_inside.extend(f[region].insts.iter().flat_map(|&inst| &f[inst].results));
        });
        Invariants { defined_inside }
    }

    /// Notes that `value` has been moved in front of the loop.
    pub fn add(&mut self, value: Value) {
        self.defined_inside.remove(&value);
    }

    pub fn contains(&self, value: Value) -> bool {
        !self.defined_inside.contains(&value)
    }
}
