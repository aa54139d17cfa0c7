//! Proofs that one integer is below another. They remove the bounds checks that other conditions imply.
//!
//! Every goal and every fact has the form `a + gap <= b`, over mathematical integers, with both values read with one
//! sign. A proof searches backwards from the goal through ranges, through the facts that conditions on the way gave,
//! and through definitions that are known not to wrap. For example, `i + 1 < n` proves `i < n` if `i + 1` cannot wrap.
//! A search that runs out of fuel proves nothing, which is safe.

use super::{Range, RangeAnalysis, SIGNS, Undo, transfer};
use crate::ir::pattern::Node;
use crate::ir::{Function, IntCondition, Op, Sign, Value};

/// How many steps one proof may take.
const FUEL: u32 = 16;

/// `value + gap <= limit`, as integers, for the value whose list this is in.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    sign: Sign,
    limit: Value,
    gap: i128,
    /// Whether it comes from a branch's condition, and not from a check or a monotonic parameter.
    is_from_branch: bool,
    /// The bound of the same value that was learned before.
    pub older: Option<u32>,
}

impl RangeAnalysis {
    /// The outcome of a comparison, if it is the same whenever this point is reached.
    pub fn decide(&self, f: &Function, condition: IntCondition, a: Value, b: Value) -> Option<bool> {
        match condition {
            IntCondition::Less(sign) if self.is_less(f, sign, a, b) => Some(true),
            IntCondition::Less(sign) => self.is_at_most(f, sign, b, a).then_some(false),
            IntCondition::LessOrEqual(sign) => self.decide(f, IntCondition::Less(sign), b, a).map(|less| !less),
            IntCondition::NotEqual => self.decide(f, IntCondition::Equal, a, b).map(|equal| !equal),
            IntCondition::Equal if a == b => Some(true),
            IntCondition::Equal => {
                if let Some((a, b)) = self.range(f, a).as_constant().zip(self.range(f, b).as_constant()) {
                    return Some(a == b);
                }
                let lacks_bit = f.as_constant(b).is_some_and(|bits| bits & !self.range(f, a).bits != 0);
                let ordered = |sign| self.is_less(f, sign, a, b) || self.is_less(f, sign, b, a);
                (lacks_bit || SIGNS.into_iter().any(ordered)).then_some(false)
            }
        }
    }

    pub fn is_less(&self, f: &Function, sign: Sign, a: Value, b: Value) -> bool {
        self.prove(f, sign, a, 1, b, &mut { FUEL })
    }

    pub fn is_at_most(&self, f: &Function, sign: Sign, a: Value, b: Value) -> bool {
        self.prove(f, sign, a, 0, b, &mut { FUEL })
    }

    /// Whether an addition, subtraction, multiplication or left shift gives its true result.
    pub fn is_exact(&self, f: &Function, sign: Sign, op: Op, a: Value, b: Value) -> bool {
        let left = self.range(f, a);
        let right = self.range(f, b);
        let bounds = match op {
            Op::Add => Some((left.low(sign) + right.low(sign), left.high(sign) + right.high(sign))),
            Op::Sub if sign == Sign::Unsigned => return self.is_at_most(f, sign, b, a),
            Op::Sub => Some((left.low(sign) - right.high(sign), left.high(sign) - right.low(sign))),
            Op::Mul => transfer::product(sign, left, right),
            Op::Shl if right.max < u64::from(left.ty.bits() - 1) => {
                Some((left.low(sign).min(0) << right.max, left.high(sign).max(0) << right.max))
            }
            _ => None,
        };
        bounds.is_some_and(|(low, high)| Range::holds(left.ty, sign, low, high))
    }

    /// `value` as an operand plus a constant, if the two are equal as integers when read with `sign`. The operand of an
    /// extension or a truncation has the other width.
    pub fn peel(&self, f: &Function, sign: Sign, value: Value) -> Option<(Value, i128)> {
        match f.node(value) {
            Node::Immediate(Op::Add, inner, bits) => {
                let range = self.range(f, inner);
                let fits = |&step: &i128| Range::holds(range.ty, sign, range.low(sign) + step, range.high(sign) + step);
                // Adding 0xffffffff wraps, but the same instruction read as adding -1 may not.
                SIGNS.into_iter().map(|reading| range.ty.integer(reading, bits)).find(fits).map(|step| (inner, step))
            }
            Node::Unary(Op::Extend(extension), inner) => {
                (extension == sign || self.range(f, inner).is_non_negative()).then_some((inner, 0))
            }
            Node::Unary(Op::Low, inner) => self.range(f, inner).fits(sign, 32).then_some((inner, 0)),
            _ => None,
        }
    }

    /// [`Self::peel`] for an addition only, so that the operand has the type of `value`.
    pub fn as_exact_sum(&self, f: &Function, sign: Sign, value: Value) -> Option<(Value, i64)> {
        f.operands(Op::Add, value)?;
        self.peel(f, sign, value).map(|(operand, constant)| (operand, constant as i64))
    }

    /// The end of a short chain of [`Self::peel`], with the sum of the constants.
    pub fn root(&self, f: &Function, sign: Sign, value: Value) -> (Value, i128) {
        let step = |&(value, sum): &(Value, i128)| self.peel(f, sign, value).map(|(inner, step)| (inner, sum + step));
        std::iter::successors(Some((value, 0)), step).take(4).last().unwrap_or((value, 0))
    }

    /// Each limit and gap for which a branch on the way here says that `value + gap <= limit`, read as unsigned. The
    /// nearest branch comes first.
    pub fn branch_limits(&self, f: &Function, value: Value) -> impl Iterator<Item = (Value, i128)> {
        let applies = move |bound: &Bound| bound.sign == Sign::Unsigned || self.range(f, value).is_non_negative();
        self.branch_bounds(value).filter(applies).map(|bound| (bound.limit, bound.gap))
    }

    /// The same for the branches that compare as signed, with both sides read as signed.
    pub fn signed_branch_limits(&self, f: &Function, value: Value) -> impl Iterator<Item = (Value, i128)> {
        let applies = move |bound: &Bound| bound.sign == Sign::Signed && f.type_of(bound.limit) == f.type_of(value);
        self.branch_bounds(value).filter(applies).map(|bound| (bound.limit, bound.gap))
    }

    fn branch_bounds(&self, value: Value) -> impl Iterator<Item = Bound> {
        let bound = |index: Option<u32>| index.map(|index| self.bounds[index as usize]);
        let bounds = std::iter::successors(bound(self.newest_bound[value]), move |newer| bound(newer.older));
        bounds.take(FUEL as usize).filter(|bound| bound.is_from_branch)
    }

    /// Learns that `a + gap <= b`, as integers.
    pub(super) fn order(&mut self, f: &Function, sign: Sign, a: Value, gap: i128, b: Value) {
        let left = self.range(f, a);
        let right = self.range(f, b);
        self.refine(f, a, left.clamped(sign, i128::MIN, right.high(sign) - gap));
        self.refine(f, b, right.clamped(sign, left.low(sign) + gap, i128::MAX));
        if f.as_constant(a).is_none() && f.as_constant(b).is_none() {
            let (root, step) = self.root(f, sign, a);
            self.bounds.push(Bound {
                sign,
                limit: b,
                gap: gap + step,
                is_from_branch: self.is_in_branch,
                older: self.newest_bound[root],
            });
            self.newest_bound[root] = Some(self.bounds.len() as u32 - 1);
            self.trail.push(Undo::Bound(root));
        }
    }

    /// Whether `a + gap <= b`, as integers.
    fn prove(&self, f: &Function, sign: Sign, a: Value, gap: i128, b: Value, fuel: &mut u32) -> bool {
        let left = self.range(f, a);
        let right = self.range(f, b);
        if left.high(sign) + gap <= right.low(sign) || a == b && gap <= 0 {
            return true;
        }
        // A comparison with a constant has already narrowed the range, so a search would find nothing more.
        if *fuel == 0 || left.min == left.max || right.min == right.max || left.low(sign) + gap > right.high(sign) {
            return false;
        }
        *fuel -= 1;
        if let Some((inner, step)) = self.peel(f, sign, b) {
            return self.prove(f, sign, a, gap - step, inner, fuel);
        }
        let mut next = self.newest_bound[a];
        while let Some(bound) = next.filter(|_| *fuel > 0).map(|index| self.bounds[index as usize]) {
            *fuel -= 1;
            // The signed and the unsigned order agree on values that are not negative.
            let applies = bound.sign == sign || left.is_non_negative() && self.range(f, bound.limit).is_non_negative();
            if applies && self.prove(f, sign, bound.limit, gap - bound.gap, b, fuel) {
                return true;
            }
            next = bound.older;
        }
        match self.peel(f, sign, a) {
            Some((inner, step)) => self.prove(f, sign, inner, gap + step, b, fuel),
            None => self.prove_by_definitions(f, sign, a, gap, b, fuel),
        }
    }

    /// Replaces one side by an operand that bounds it, as `x` bounds `min(x, y)` and `x >> k` from above.
    fn prove_by_definitions(&self, f: &Function, sign: Sign, a: Value, gap: i128, b: Value, fuel: &mut u32) -> bool {
        let mut prove = |a, gap, b| self.prove(f, sign, a, gap, b, fuel);
        let range = |value| self.range(f, value);
        let unsigned = sign == Sign::Unsigned;
        let by_left = match f.producer(a) {
            Some((Op::Min(of), &[x, y])) if of == sign => prove(x, gap, b) || prove(y, gap, b),
            Some((Op::And, &[x, y])) if unsigned => prove(x, gap, b) || prove(y, gap, b),
            Some((Op::Shr(Sign::Unsigned), &[x, _])) if unsigned => prove(x, gap, b),
            Some((Op::Div(Sign::Unsigned), &[x, y])) if unsigned && range(y).min > 0 => prove(x, gap, b),
            Some((Op::Rem(Sign::Unsigned), &[_, y])) if unsigned && range(y).min > 0 => prove(y, gap - 1, b),
            Some((Op::Sub, &[x, y])) if unsigned => prove(y, 0, x) && prove(x, gap - range(y).low(sign), b),
            _ => false,
        };
        by_left
            || match f.producer(b) {
                Some((Op::Max(of), &[x, y])) if of == sign => prove(a, gap, x) || prove(a, gap, y),
                Some((Op::Min(of), &[x, y])) if of == sign => prove(a, gap, x) && prove(a, gap, y),
                Some((Op::Add, &[x, y])) if self.is_exact(f, sign, Op::Add, x, y) => {
                    prove(a, gap - range(y).low(sign), x) || prove(a, gap - range(x).low(sign), y)
                }
                _ => false,
            }
    }
}
