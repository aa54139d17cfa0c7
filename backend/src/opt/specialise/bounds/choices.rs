//! Upper bounds on a `select`, such as the neighbour on a periodic grid: `if x == 0 { width - 1 } else { x - 1 }`.
//!
//! The result is one of the arms, so the greater of their bounds is a bound. Each arm has to be bounded only where the
//! condition chooses it.

use super::{Bounds, End, MAX_TRUSTED};
use crate::analysis::ranges::inverse;
use crate::ir::IntCondition::{self, Less, LessOrEqual, NotEqual};
use crate::ir::Sign::Unsigned;
use crate::ir::pattern::Node;
use crate::ir::{Op, Value};
use crate::opt::specialise::symbols::Polynomial;

/// A comparison that holds, and its two sides.
type Fact = (IntCondition, Value, Value);

impl Bounds<'_> {
    pub(super) fn ceiling_of_choice(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Option<Polynomial> {
        let facts = match self.f.producer(condition) {
            Some((Op::Compare(comparison), &[a, b])) => [Some((comparison, a, b)), Some(inverse(comparison, a, b))],
            _ => [None, None],
        };
        let first = self.bound_of_arm(if_true, facts[0])?;
        let second = self.bound_of_arm(if_false, facts[1])?;
        if let Some(excess) = first.clone().minus(&second)?.as_constant() {
            return Some(if excess >= 0 { first } else { second });
        }
        match (first.as_constant(), second.as_constant()) {
            (Some(0), _) => self.require(second.clone()).map(|()| second),
            (_, Some(0)) => self.require(first.clone()).map(|()| first),
            (Some(constant), _) => self.at_least(second, constant),
            (_, Some(constant)) => self.at_least(first, constant),
            (None, None) => None,
        }
    }

    fn at_least(&mut self, bound: Polynomial, constant: i64) -> Option<Polynomial> {
        let constant = u64::try_from(constant).ok().filter(|&constant| constant <= MAX_TRUSTED)?;
        self.reduced(Op::Max(Unsigned), bound, constant)
    }

    /// An upper bound on `arm` wherever `fact` holds.
    fn bound_of_arm(&mut self, arm: Value, fact: Option<Fact>) -> Option<Polynomial> {
        let f = self.f;
        if self.symbols.is_group_invariant(f, arm) {
            return self.upper_bound(arm);
        }
        let arm = self.unextended(arm);
        if let Some(bound) = fact.and_then(|fact| self.attempt(|this| this.bound_from_fact(arm, fact))) {
            return Some(bound);
        }
        // The condition may be what keeps this arm from wrapping. To require that of every work-item would be too much.
        let sum = self.sum(arm)?;
        let is_plain_sum = self.extreme(&sum, End::Least)?.terms().iter().all(|term| term.coefficient > 0);
        if is_plain_sum { self.upper_bound(arm) } else { None }
    }

    fn bound_from_fact(&mut self, arm: Value, (comparison, left, right): Fact) -> Option<Polynomial> {
        let f = self.f;
        let left = self.unextended(left);
        let right = self.unextended(right);
        let is_at_most = |a, b| self.ranges.is_at_most(f, Unsigned, a, b);
        // The fact as `lesser + gap <= greater`.
        let (lesser, gap, greater) = match comparison {
            Less(Unsigned) => (left, 1, right),
            LessOrEqual(Unsigned) => (left, 0, right),
            NotEqual if is_at_most(left, right) => (left, 1, right),
            NotEqual if is_at_most(right, left) => (right, 1, left),
            _ => return None,
        };
        if arm == lesser {
            return self.upper_bound(greater)?.plus_constant(-gap);
        }
        match f.node(arm) {
            // A constant is taken from a value that is no less than it.
            Node::Immediate(Op::Add, minuend, bits) if self.unextended(minuend) == greater => {
                let amount = bits.wrapping_neg() & f.type_of(arm).mask();
                let least = f.as_constant(lesser)?.checked_add(gap as u64)?;
                let amount = i64::try_from(amount).ok().filter(|_| amount <= least)?;
                self.upper_bound(greater)?.plus_constant(-amount)
            }
            Node::Binary(Op::Sub, a, b) if (self.unextended(a), self.unextended(b)) == (greater, lesser) => {
                self.bound_of_difference(a, b)
            }
            _ => None,
        }
    }

    /// The value that equals `value` as an unsigned integer, without an extension around it.
    fn unextended(&self, value: Value) -> Value {
        if let Node::Unary(Op::Extend(Unsigned), narrow) = self.f.node(value) { narrow } else { value }
    }
}
