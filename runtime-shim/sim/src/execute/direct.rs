//! A short way through the instructions that inner loops are made of: arithmetic from whole vector registers to one
//! word, with no modifiers.

use super::vector::{FloatMode, Results, VectorOp, ZEROS};
use crate::arithmetic::{Inputs, Outputs, Settings};
use crate::registers::{Register, Registers};

#[derive(Clone, Copy)]
struct Operation {
    run: fn(&Inputs, &mut Outputs),
    table: u8,
    sources: [Register; 3],
    destination: Register,
}

/// One operation, or two that both read before either writes.
pub(crate) struct Direct(Operation, Option<Operation>);

impl Operation {
    fn of(op: &VectorOp) -> Option<Operation> {
        let (shortcut, destination) = (op.shortcut?, op.destination?);
        let is_narrow = shortcut.sources.iter().all(|[low, high]| low == high) && op.arithmetic.result.words() == 1;
        (is_narrow && destination.is_plain() && op.flags.is_empty() && !op.is_scalar).then_some(Operation {
            run: op.arithmetic.run,
            table: op.arithmetic.table,
            sources: shortcut.sources.map(|[low, _]| low),
            destination: destination.register,
        })
    }

    /// Returns the lanes in which a source is undefined.
    #[inline(always)]
    fn compute(&self, registers: &Registers, mode: FloatMode, results: &mut Results) -> u64 {
        let [a, b, c] = self.sources;
        let (a, b, c) = (registers.vector(a), registers.vector(b), registers.vector(c));
        let settings = Settings { approximation: mode.approximation, ieee: mode.ieee, table: self.table };
        let sources = [[&a.lanes; 2], [&b.lanes; 2], [&c.lanes; 2], [&ZEROS; 2]];
        (self.run)(&Inputs { sources, lanes: registers.lanes, settings }, &mut results.outputs);
        a.undefined | b.undefined | c.undefined
    }
}

impl Direct {
    pub fn of(ops: &[VectorOp]) -> Option<Direct> {
        match ops {
            [only] => Some(Direct(Operation::of(only)?, None)),
            [first, second] => Some(Direct(Operation::of(first)?, Some(Operation::of(second)?))),
            _ => None,
        }
    }

    /// Changes no register and returns false unless every lane is on and defined, and subnormals are kept.
    #[inline]
    pub fn try_execute(&self, registers: &mut Registers, mode: FloatMode, results: &mut [Results; 2]) -> bool {
        let lanes = registers.all_lanes();
        if registers.exec() != lanes || mode.subnormals != FloatMode::KEEP_ALL {
            return false;
        }
        let mut undefined = self.0.compute(registers, mode, &mut results[0]);
        if let Some(second) = &self.1 {
            undefined |= second.compute(registers, mode, &mut results[1]);
        }
        if undefined & lanes != 0 {
            return false;
        }
        registers.set_vector(self.0.destination, lanes, &results[0].outputs[0], 0);
        if let Some(second) = &self.1 {
            registers.set_vector(second.destination, lanes, &results[1].outputs[0], 0);
        }
        true
    }
}
