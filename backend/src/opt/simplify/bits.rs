//! Identities of bitwise operations and shifts.

use super::Simplifier;
use crate::analysis::ranges::inverse;
use crate::ir::builder::Emit;
use crate::ir::pattern::Node::{Binary, Constant, Immediate, Unary};
use crate::ir::{FloatCondition, Op, Sign, Type, Value};

/// How many definitions deep to look for masks and extensions whose work is thrown away.
const MAX_DEMAND_DEPTH: u32 = 3;

const SHIFT_RIGHT: Op = Op::Shr(Sign::Unsigned);

impl Simplifier<'_> {
    pub(super) fn invert(&mut self, a: Value) -> Option<Value> {
        let (op, x, y) = match self.f.producer(a)? {
            (Op::Not, &[inner]) => return Some(inner),
            (Op::Compare(comparison), &[x, y]) => {
                let (comparison, x, y) = inverse(comparison, x, y);
                (Op::Compare(comparison), x, y)
            }
            (Op::FCompare(FloatCondition::Equal), &[x, y]) => (Op::FCompare(FloatCondition::NotEqual), x, y),
            (Op::FCompare(FloatCondition::NotEqual), &[x, y]) => (Op::FCompare(FloatCondition::Equal), x, y),
            (op @ (Op::And | Op::Or), &[x, y]) if self.has_one_use(a) && self.inverts_freely(a, MAX_DEMAND_DEPTH) => {
                (if op == Op::And { Op::Or } else { Op::And }, self.unary(Op::Not, x), self.unary(Op::Not, y))
            }
            _ => return None,
        };
        Some(self.emit(op, &[x, y], self.f.type_of(a)))
    }

    /// Whether `!value` takes no more instructions than `value`.
    fn inverts_freely(&self, value: Value, depth: u32) -> bool {
        match self.f.producer(value) {
            Some((Op::Not, _)) => true,
            Some((Op::Compare(_) | Op::FCompare(_), _)) => self.has_one_use(value),
            Some((Op::And | Op::Or, args)) if depth > 0 && self.has_one_use(value) => {
                args.iter().all(|&arg| self.inverts_freely(arg, depth - 1))
            }
            _ => false,
        }
    }

    pub(super) fn bitwise(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let ty = self.f.type_of(a);
        Some(match (op, self.node(a), self.node(b)) {
            (Op::Xor, ..) if a == b => self.f.constant(ty, 0),
            _ if a == b => a,
            (Op::Or | Op::Xor, _, Constant(0)) => a,
            (Op::Xor, _, Constant(bits)) if bits == ty.mask() => self.unary(Op::Not, a),
            (Op::And, _, Constant(mask)) if self.range(a).bits & !mask == 0 => a,
            (_, Immediate(inner, x, bits), Constant(_)) if inner == op => {
                let both = self.immediate(op, b, bits);
                self.binary(op, x, both)
            }
            (Op::And, _, Constant(mask)) => {
                let simpler = self.low_bits(a, 64 - mask.leading_zeros())?;
                self.binary(op, simpler, b)
            }
            (_, _, Unary(Op::Not, x)) if x == a => self.f.constant(ty, if op == Op::And { 0 } else { u64::MAX }),
            (Op::Xor, Binary(Op::Xor, x, y), _) if x == b => y,
            (Op::Xor, Binary(Op::Xor, x, y), _) if y == b => x,
            (Op::Xor, _, Binary(Op::Xor, x, y)) if x == a => y,
            (Op::Xor, _, Binary(Op::Xor, x, y)) if y == a => x,
            // `a & (a & y)` is `a & y`, and `a & (a | y)` is `a`.
            (Op::And | Op::Or, _, Binary(inner @ (Op::And | Op::Or), x, y)) if x == a || y == a => {
                if inner == op {
                    b
                } else {
                    a
                }
            }
            (Op::Or | Op::Xor, Immediate(Op::Shl, x, left), Immediate(SHIFT_RIGHT, y, right))
            | (Op::Or | Op::Xor, Immediate(SHIFT_RIGHT, y, right), Immediate(Op::Shl, x, left))
                if x == y && left + right == ty.bits().into() && self.may_form_compound(ty) =>
            {
                self.immediate(Op::RotateRight, x, right)
            }
            _ => return None,
        })
    }

    pub(super) fn shift(&mut self, op: Op, a: Value, count: Value) -> Option<Value> {
        let ty = self.f.type_of(a);
        let width = u64::from(ty.bits());
        if op == Op::Shr(Sign::Signed) && self.range(a).is_non_negative() {
            return Some(self.binary(SHIFT_RIGHT, a, count));
        }
        let Some(count) = self.f.as_constant(count) else {
            let count = self.low_bits(count, width.ilog2())?;
            return Some(self.binary(op, a, count));
        };
        Some(match (op, self.node(a)) {
            _ if count == 0 => a,
            _ if count >= width => self.immediate(op, a, count % width),
            // The rules below need an inner shift count that is less than the width.
            (_, Immediate(Op::Shl | Op::Shr(_) | Op::RotateRight, _, first)) if first >= width => return None,
            (_, Immediate(inner, x, first)) if inner == op => match op {
                Op::Shr(Sign::Signed) => self.immediate(op, x, (first + count).min(width - 1)),
                Op::Shl | SHIFT_RIGHT if first + count >= width => self.f.constant(ty, 0),
                _ => self.immediate(op, x, first + count),
            },
            (Op::Shl, Immediate(Op::Mul, x, factor)) if self.has_one_use(a) => {
                self.immediate(Op::Mul, x, factor << count)
            }
            (Op::Shl, Immediate(Op::Shr(_), x, first)) if first == count => {
                self.immediate(Op::And, x, u64::MAX << count)
            }
            (SHIFT_RIGHT, Immediate(Op::Shl, x, first)) if first == count => {
                self.immediate(Op::And, x, ty.mask() >> count)
            }
            (Op::Shr(_), Immediate(Op::Shl, x, first)) if first == count && ty == Type::I32 => {
                self.unary(Op::SignExtendLow((width - count) as u8), x)
            }
            (Op::Shl, Immediate(Op::And, ..) | Unary(Op::SignExtendLow(_), _)) if ty == Type::I32 => {
                let simpler = self.low_bits(a, (width - count) as u32)?;
                self.immediate(op, simpler, count)
            }
            _ => return None,
        })
    }

    pub(super) fn sign_extend_low(&mut self, a: Value, bits: u8) -> Option<Value> {
        if self.range(a).fits(Sign::Signed, bits.into()) {
            return Some(a);
        }
        let simpler = self.low_bits(a, bits.into())?;
        Some(self.unary(Op::SignExtendLow(bits), simpler))
    }

    /// A simpler value that agrees with `value` in its lowest `count` bits.
    pub(super) fn low_bits(&mut self, value: Value, count: u32) -> Option<Value> {
        self.low_bits_within(value, count, MAX_DEMAND_DEPTH)
    }

    fn low_bits_within(&mut self, value: Value, count: u32, depth: u32) -> Option<Value> {
        let inner = match self.f.producer(value).filter(|_| depth > 0)? {
            (Op::And, &[x, mask]) if self.f.as_constant(mask).is_some_and(|mask| mask.trailing_ones() >= count) => x,
            (Op::SignExtendLow(bits), &[x]) if u32::from(bits) >= count => x,
            (op @ (Op::Add | Op::Sub | Op::Or | Op::Xor), &[x, y]) if self.has_one_use(value) => {
                let simpler = [x, y].map(|arg| self.low_bits_within(arg, count, depth - 1));
                return (simpler != [None; 2])
                    .then(|| self.binary(op, simpler[0].unwrap_or(x), simpler[1].unwrap_or(y)));
            }
            _ => return None,
        };
        Some(self.low_bits_within(inner, count, depth - 1).unwrap_or(inner))
    }
}
