//! Bounds on 32-bit values that the kernel compares as signed, such as `i32` counters and clamped neighbours.
//!
//! | Function | Promise, provided that what it has required is true |
//! |---|---|
//! | [`Bounds::signed_ceiling`] | The result is no less than the value, read as signed. |
//! | [`Bounds::require_sign_clear`] | The value is not negative, so its two readings agree. |
//! | [`Bounds::advance_ceiling`] | The result is no less than the distance that a counter has risen. |
//!
//! They use two facts about a polynomial `P` that is congruent to a value. If `P >= -2^31`, the signed value is at most
//! `P`. If `P < 2^31`, the signed value is at least `P`.

use super::{Bounds, End, MAX_TIGHTNESS_DEPTH, MAX_TRUSTED, Sum, Variable};
use crate::analysis::induction::Overflow;
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{Op, Type, Value};
use crate::opt::specialise::symbols::{LoopParam, Meaning, Polynomial};

const SIGN_BIT: i64 = 1 << 31;

impl Bounds<'_> {
    /// Whether a signed comparison on the way here limits `value`, which might be negative.
    pub(super) fn has_signed_limit(&self, value: Value) -> bool {
        self.f.type_of(value) == Type::I32
            && !self.ranges.range(self.f, value).is_non_negative()
            && self
                .ranges
                .signed_branch_limits(self.f, value)
                .any(|(limit, _)| self.symbols.is_group_invariant(self.f, limit))
    }

    /// An upper bound on `value` read as unsigned, from its signed reading.
    pub(super) fn ceiling_as_signed(&mut self, value: Value) -> Option<Polynomial> {
        if self.f.type_of(value) != Type::I32 {
            return None;
        }
        let zeros = self.trailing_zeros(value)?;
        self.require_sign_clear(value)?;
        let bound = self.signed_ceiling(value)?;
        self.rounded_down(bound, zeros)
    }

    /// The first value of a counter that rises by 1 from a shared start that might be negative, as in `-r..=r`. Such a
    /// counter is written as that start plus a [`Variable::Advance`], so that `i + r` is seen not to be negative.
    pub(super) fn signed_start(&self, value: Value) -> Option<Value> {
        let &LoopParam { first, recurrence, .. } = self.symbols.loop_params.get(&value)?;
        let applies = self.f.as_constant(recurrence?.step) == Some(1)
            && self.symbols.is_group_invariant(self.f, first)
            && self.ranges.is_rising(Signed, value)
            && self.has_signed_limit(value);
        applies.then_some(first)
    }

    /// The counter has only risen, so its distance from the start is the difference of their signed readings.
    pub(super) fn advance_ceiling(&mut self, counter: Value) -> Option<Polynomial> {
        let first = self.sum(self.signed_start(counter)?)?;
        self.require_within(&first, 31)?;
        self.signed_ceiling(counter)?.minus(&self.extreme(&first, End::Least)?)
    }

    fn signed_ceiling(&mut self, value: Value) -> Option<Polynomial> {
        self.fuel = self.fuel.checked_sub(1)?;
        let f = self.f;
        // The unsigned reading is never less than the signed one.
        if self.symbols.is_group_invariant(f, value) {
            return self.upper_bound(value);
        }
        let from_branch = self.ranges.signed_branch_limits(f, value).find_map(|(limit, gap)| {
            self.attempt(|this| this.signed_ceiling(limit)?.plus_constant(i64::try_from(-gap).ok()?))
        });
        if let Some(bound) = from_branch {
            return Some(bound);
        }
        if let Some(greatest) = self.small_ceiling(value) {
            return Some(Polynomial::constant(greatest as i64));
        }
        match f.producer(value)? {
            (Op::Min(Signed), &[a, b]) => {
                let (shared, other) = self.shared_side(a, b)?;
                let Some(greatest) = self.small_ceiling(other) else { return self.upper_bound(shared) };
                let bound = Polynomial::variable(self.symbol_of(shared));
                self.reduced(Op::Min(Unsigned), bound, greatest)
            }
            (Op::Max(Signed), &[a, b]) => {
                let small_side = |(small, other)| Some((self.small_ceiling(small)?, other));
                let (greatest, other) = [(b, a), (a, b)].into_iter().find_map(small_side)?;
                if self.symbols.is_group_invariant(f, other) {
                    let symbol = self.symbols.intern(Meaning::Clamped(other, greatest), SIGN_BIT as u64 - 1);
                    return Some(Polynomial::variable(symbol));
                }
                let bound = self.signed_ceiling(other)?;
                self.reduced(Op::Max(Unsigned), bound, greatest)
            }
            _ if self.ranges.range(f, value).is_non_negative() && !self.is_signed_only(value) => {
                self.upper_bound(value)
            }
            _ => {
                let parts = self.parts(value)?;
                self.require_non_negative(&parts.clone().plus_constant(SIGN_BIT)?)?;
                self.extreme(&parts, End::Greatest)
            }
        }
    }

    fn require_sign_clear(&mut self, value: Value) -> Option<()> {
        if self.ranges.range(self.f, value).is_non_negative() {
            return Some(());
        }
        self.fuel = self.fuel.checked_sub(1)?;
        if let Some(&param) = self.symbols.loop_params.get(&value) {
            return self.require_counter_sign_clear(value, param);
        }
        if self.symbols.is_group_invariant(self.f, value) {
            let is_negative_constant = self.f.as_constant(value).is_some();
            let symbol = (!is_negative_constant).then(|| self.symbol_of(value))?;
            return self.required.fit(self.symbols, &Polynomial::variable(symbol), 31, 31);
        }
        match self.f.producer(value)? {
            (Op::Max(Signed), &[a, b]) => self.require_sign_clear(self.shared_side(a, b)?.0),
            (Op::Min(Signed), &[a, b]) => self.require_sign_clear(a).and_then(|()| self.require_sign_clear(b)),
            _ => {
                let parts = self.parts(value)?;
                self.require_non_negative(&parts)?;
                self.require_within(&parts, 31)
            }
        }
    }

    /// By induction: the counter starts at 0 or above, and no step takes it past the greatest signed integer. A step is
    /// taken only from below the loop's limit.
    fn require_counter_sign_clear(&mut self, counter: Value, param: LoopParam) -> Option<()> {
        self.require_sign_clear(param.first)?;
        if self.ranges.is_rising(Signed, counter) {
            return Some(());
        }
        let step = param.recurrence.filter(|recurrence| recurrence.overflow == Overflow::Wraps)?.step;
        let limit = param.signed_limit?;
        if ![step, limit].iter().all(|&value| self.symbols.is_group_invariant(self.f, value)) {
            return None;
        }
        // A negative step would be 2^31 or more here, and would leave no limit that a counter of 0 is below.
        let beyond = self.upper_bound(limit)?.plus(&self.upper_bound(step)?)?;
        self.require(Polynomial::constant(SIGN_BIT).minus(&beyond)?)
    }

    /// The polynomial of the operation that gives `value`, if that says more than `value` itself.
    fn parts(&mut self, value: Value) -> Option<Sum> {
        self.sum_of_parts(value).filter(|parts| *parts != Sum::variable(Variable::Varying(value)))
    }

    /// The greatest signed value from the range alone, if that is small and likely to be reached.
    fn small_ceiling(&self, value: Value) -> Option<u64> {
        let greatest = u64::try_from(self.ranges.range(self.f, value).high(Signed)).ok()?;
        (greatest <= MAX_TRUSTED && self.has_tight_range(value, MAX_TIGHTNESS_DEPTH)).then_some(greatest)
    }

    /// Whether only this file can bound `value`.
    pub(super) fn is_signed_only(&self, value: Value) -> bool {
        matches!(self.f.producer(value), Some((Op::Min(Signed) | Op::Max(Signed), _))) || self.has_signed_limit(value)
    }
}
