//! Canonical forms of integer comparisons. These rules see only comparisons that range analysis could not decide.

use super::Simplifier;
use crate::analysis::ranges::SIGNS;
use crate::ir::IntCondition::{self, Equal, Less, LessOrEqual, NotEqual};
use crate::ir::builder::Emit;
use crate::ir::pattern::Node::{Binary, Constant, Immediate};
use crate::ir::{Op, Sign, Type, Value};

impl Simplifier<'_> {
    pub(super) fn comparison(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(condition), &[a, b], Type::Bool)
    }

    pub(super) fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Option<Value> {
        let left = self.range(a);
        let right = self.range(b);
        let ty = left.ty;
        if ty == Type::I64
            && let Some(fit) = SIGNS.into_iter().find(|&sign| left.fits(sign, 32) && right.fits(sign, 32))
        {
            // Sign extension keeps both orders; zero extension leaves only the unsigned one.
            let condition = if fit == Sign::Unsigned { unsigned(condition) } else { condition };
            let a = self.low(a);
            let b = self.low(b);
            return Some(self.comparison(condition, a, b));
        }
        if unsigned(condition) != condition && left.is_non_negative() && right.is_non_negative() {
            return Some(self.comparison(unsigned(condition), a, b));
        }
        if ty == Type::I64 && self.address_modes.is_some() {
            match condition {
                Less(Sign::Unsigned) if let Some(is_below) = self.is_below_narrowly(a, b) => return Some(is_below),
                LessOrEqual(Sign::Unsigned) if let Some(is_below) = self.is_below_narrowly(b, a) => {
                    return Some(self.unary(Op::Not, is_below));
                }
                _ => {}
            }
        }
        if condition == Less(Sign::Unsigned)
            && let Some(wraps) = self.canonical_wrap_test(a, b)
        {
            return Some(wraps);
        }
        let mut constant = |bits: u64| self.f.constant(ty, bits);
        // `x <= c` becomes `x < c + 1`. That sum does not wrap, or the comparison would have been decided.
        let (condition, a, b) = match (condition, left.as_constant(), right.as_constant()) {
            (LessOrEqual(sign), _, Some(bits)) => (Less(sign), a, constant(bits.wrapping_add(1))),
            (LessOrEqual(sign), Some(bits), _) => (Less(sign), constant(bits.wrapping_sub(1)), b),
            (Less(Sign::Unsigned), _, Some(1)) => (Equal, a, constant(0)),
            (Less(Sign::Unsigned), Some(0), _) => (NotEqual, b, constant(0)),
            (Equal | NotEqual, ..) => return self.equality(condition, a, b),
            _ => return None,
        };
        Some(self.comparison(condition, a, b))
    }

    fn equality(&mut self, condition: IntCondition, a: Value, b: Value) -> Option<Value> {
        let opposite = Op::Compare(if condition == Equal { NotEqual } else { Equal });
        if let Some(known) = self.find(opposite, &[a, b], Type::Bool).and_then(|found| self.ranges.as_constant(found)) {
            return Some(self.f.constant(Type::Bool, !known));
        }
        let (a, b) = match (self.node(a), self.node(b)) {
            (Binary(Op::Sub | Op::Xor, x, y), Constant(0)) if self.has_one_use(a) => (x, y),
            (Immediate(Op::Add, x, step), Constant(_)) if self.has_one_use(a) => {
                (x, self.immediate(Op::Add, b, step.wrapping_neg()))
            }
            (Immediate(Op::Xor, x, bits), Constant(_)) => (x, self.immediate(Op::Xor, b, bits)),
            _ => return None,
        };
        Some(self.comparison(condition, a, b))
    }
}

fn unsigned(condition: IntCondition) -> IntCondition {
    match condition {
        Less(_) => Less(Sign::Unsigned),
        LessOrEqual(_) => LessOrEqual(Sign::Unsigned),
        Equal | NotEqual => condition,
    }
}
