//! Forms `AddSaturating`, and simplifies it. No other part of the compiler knows how the library spells it.
//!
//! ```text
//! sum = a + b
//! r = select (sum < a), MAX, sum    =>    r = add_saturating a, b
//! ```

use super::{Simplifier, Stage};
use crate::ir::builder::Emit;
use crate::ir::{IntCondition, Op, Sign, Value};

const UNSIGNED_LESS: IntCondition = IntCondition::Less(Sign::Unsigned);

impl Simplifier<'_> {
    /// `select has_wrapped, greatest, sum` as a saturating addition, or the same with the opposite condition. An
    /// unsigned sum has wrapped exactly if it is below either operand.
    pub(super) fn form_saturating_add(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        // Legalisation turns the operation back into this select, so it must not be formed afterwards.
        if self.stage != Stage::Source {
            return None;
        }
        let (greatest, sum, lesser, greater) = match self.f.producer(condition)? {
            (Op::Compare(UNSIGNED_LESS), &[x, y]) => (if_true, if_false, x, y),
            (Op::Compare(IntCondition::LessOrEqual(Sign::Unsigned)), &[x, y]) => (if_false, if_true, y, x),
            _ => return None,
        };
        let (a, b) = self.f.operands(Op::Add, sum)?;
        let saturates = self.f.as_constant(greatest) == Some(self.f.type_of(sum).mask());
        (saturates && lesser == sum && [a, b].contains(&greater)).then(|| self.binary(Op::AddSaturating, a, b))
    }

    /// Rewrites `x + k < x + 1` as `x + k < x`, if `k` is not 0 and `x + 1` does not wrap. Both then ask whether
    /// `x + k` wraps. `step_by` gives the first form, since it takes one step and then jumps `k - 1`.
    pub(super) fn canonical_wrap_test(&mut self, sum: Value, successor: Value) -> Option<Value> {
        let (start, 1) = self.ranges.as_exact_sum(self.f, Sign::Unsigned, successor)? else { return None };
        let (a, b) = self.f.operands(Op::Add, sum)?;
        let adds_to_start = [(a, b), (b, a)].into_iter().any(|(x, step)| x == start && self.range(step).min > 0);
        adds_to_start.then(|| self.comparison(UNSIGNED_LESS, sum, start))
    }

    /// A saturating addition that cannot wrap is a plain one.
    pub(super) fn saturating_add(&mut self, a: Value, b: Value) -> Option<Value> {
        self.ranges.is_exact(self.f, Sign::Unsigned, Op::Add, a, b).then(|| self.binary(Op::Add, a, b))
    }
}
