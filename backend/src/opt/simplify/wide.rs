//! Narrowing of 64-bit integers. The hardware computes them by halves, so a half that is unused or known is left out.

use super::Simplifier;
use crate::analysis::ranges::{Range, SIGNS};
use crate::ir::builder::Emit;
use crate::ir::pattern::Node::{self, Binary, Constant, Immediate, Unary};
use crate::ir::{Definition, Op, Sign, Type, Value};

impl Simplifier<'_> {
    pub(super) fn low(&mut self, value: Value) -> Value {
        self.emit(Op::Low, &[value], Type::I32)
    }

    fn high(&mut self, value: Value) -> Value {
        self.emit(Op::High, &[value], Type::I32)
    }

    pub(super) fn extend(&mut self, sign: Sign, value: Value) -> Value {
        self.emit(Op::Extend(sign), &[value], Type::I64)
    }

    /// `Low`, `High`, `Pair` and `Extend`.
    pub(super) fn halves(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let a = args[0];
        Some(match (op, self.f.producer(a), args.get(1).map(|&high| self.node(high))) {
            (Op::Low, Some((Op::Extend(_) | Op::Pair, &[low, ..])), _) => low,
            (Op::High, Some((Op::Pair, &[_, high])), _) => high,
            (Op::High, Some((Op::Extend(sign @ Sign::Signed), &[low])), _) => self.immediate(Op::Shr(sign), low, 31),
            (Op::Low, Some((op, &[x, y])), _) if self.has_one_use(a) => return self.low_half_of(op, x, y),
            (Op::Pair, _, Some(Constant(0))) => self.extend(Sign::Unsigned, a),
            (Op::Pair, Some((Op::Low, &[whole])), Some(Unary(Op::High, other))) if whole == other => whole,
            (Op::Extend(Sign::Signed), ..) if self.range(a).is_non_negative() => self.extend(Sign::Unsigned, a),
            _ => return None,
        })
    }

    /// The low half of a 64-bit operation, if the low halves of its arguments decide it.
    fn low_half_of(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let b = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => self.low(b),
            Op::Shl if self.range(b).max < 32 => b,
            _ => return None,
        };
        let a = self.low(a);
        Some(self.binary(op, a, b))
    }

    /// A 64-bit operation, whose result is in `range`, by 32-bit ones.
    pub(super) fn narrow(&mut self, op: Op, args: &[Value], range: Range) -> Option<Value> {
        if self.f.type_of(*args.last()?) != Type::I64 && range.ty != Type::I64 {
            return None;
        }
        let fits = |this: &Self, sign, values: &[Value]| values.iter().all(|&value| this.range(value).fits(sign, 32));
        let fit = SIGNS.into_iter().find(|&sign| range.fits(sign, 32));
        let (sign, narrow) = match (op, args) {
            (Op::IntToFloat(sign), &[a]) => {
                let sign = [Sign::Unsigned, sign].into_iter().find(|&sign| fits(self, sign, args))?;
                let a = self.low(a);
                return Some(self.emit(Op::IntToFloat(sign), &[a], range.ty));
            }
            (Op::CountOnes, &[a]) if fits(self, Sign::Unsigned, args) => {
                let a = self.low(a);
                return Some(self.unary(op, a));
            }
            (Op::Select, &[condition, a, b]) => {
                let sign = fit?;
                let a = self.low(a);
                let b = self.low(b);
                (sign, self.emit(op, &[condition, a, b], Type::I32))
            }
            (Op::Shl | Op::Shr(_) | Op::RotateRight, &[a, count])
                if self.f.as_constant(count).is_some_and(|count| (32..64).contains(&count)) =>
            {
                return self.shift_across_halves(op, a, count);
            }
            (Op::Shr(sign), &[a, count]) if fits(self, sign, &[a]) && self.range(count).max < 32 => {
                let a = self.low(a);
                (sign, self.binary(op, a, count))
            }
            (Op::Div(sign) | Op::Rem(sign) | Op::Min(sign) | Op::Max(sign), &[a, b]) if fits(self, sign, args) => {
                // `i32::MIN / -1` needs 33 bits.
                if op == Op::Div(Sign::Signed) && self.range(a).low(sign) == i32::MIN.into() {
                    return None;
                }
                let a = self.low(a);
                let b = self.low(b);
                (sign, self.binary(op, a, b))
            }
            (Op::Add, &[a, b]) if fit.is_none() => {
                let whole = self.widened_sum(a, b).or_else(|| self.widened_sum(b, a));
                return whole.or_else(|| self.by_halves(op, a, b));
            }
            (Op::And | Op::Or | Op::Xor, &[a, b]) if fit.is_none() => return self.by_halves(op, a, b),
            // Selection leaves out the cross products of a factor that it can see to be an extension.
            (Op::Mul, &[a, b]) if fit.is_none() => {
                let is_hidden = |&it: &Value| {
                    fits(self, Sign::Unsigned, &[it]) && !matches!(self.node(it), Constant(_) | Unary(Op::Extend(_), _))
                };
                let (hidden, other) = [(a, b), (b, a)].into_iter().find(|pair| is_hidden(&pair.0))?;
                let low = self.low(hidden);
                let extended = self.extend(Sign::Unsigned, low);
                return Some(self.binary(op, extended, other));
            }
            (_, &[a, b]) if range.ty == Type::I64 => (fit?, self.low_half_of(op, a, b)?),
            _ => return None,
        };
        Some(self.extend(sign, narrow))
    }

    /// `extend(low(x) + c) + addend` as `x + (addend + c)`, if nothing is lost in 32 bits and `c` folds into the addend.
    /// So a counter whose first small step was narrowed is still seen to be a counter.
    fn widened_sum(&mut self, narrowed: Value, addend: Value) -> Option<Value> {
        let Unary(Op::Extend(Sign::Unsigned), _) = self.node(narrowed) else { return None };
        let (whole, step) = self.ranges.root(self.f, Sign::Unsigned, narrowed);
        let folds = matches!(self.node(addend), Constant(_) | Immediate(Op::Add, ..) | Unary(Op::Extend(_), _));
        if step == 0 || !folds || !matches!(self.f.definition(whole), Definition::Parameter(_)) {
            return None;
        }
        (self.f.type_of(whole) == Type::I64).then(|| {
            let stride = self.immediate(Op::Add, addend, step as u64);
            self.binary(Op::Add, whole, stride)
        })
    }

    /// A shift by a constant of 32 or more.
    fn shift_across_halves(&mut self, op: Op, a: Value, count: Value) -> Option<Value> {
        let count = self.f.as_constant(count)? - 32;
        let halves = match op {
            Op::Shr(sign) => {
                let high = self.high(a);
                let shifted = self.immediate(op, high, count);
                return Some(self.extend(sign, shifted));
            }
            Op::Shl => {
                let low = self.low(a);
                [self.f.constant(Type::I32, 0), self.immediate(op, low, count)]
            }
            _ if count == 0 => [self.high(a), self.low(a)],
            _ => return None,
        };
        Some(self.emit(Op::Pair, &halves, Type::I64))
    }

    /// An operation without carries, on values that were put together from halves.
    fn by_halves(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let is_pair = |node: Node| matches!(node, Binary(Op::Pair, ..) | Immediate(Op::Pair, ..));
        let is_apart = |node: Node| is_pair(node) || matches!(node, Constant(_) | Unary(Op::Extend(Sign::Unsigned), _));
        let nodes = [self.node(a), self.node(b)];
        let carries = op == Op::Add && [a, b].iter().all(|&arg| self.range(arg).trailing_zeros() < 32);
        if carries || !nodes.into_iter().all(is_apart) || !nodes.into_iter().any(is_pair) {
            return None;
        }
        let halves = [Self::low, Self::high].map(|half| {
            let a = half(self, a);
            let b = half(self, b);
            self.binary(op, a, b)
        });
        Some(self.emit(Op::Pair, &halves, Type::I64))
    }
}
