//! Symbolic bounds on an index over a whole group.
//!
//! Bounds have to be near the truth as well as sound, since a loose one sends a correct launch to the general copy. A
//! value without such bounds ends the attempt, and its check stays.
//!
//! # Step 1 of the proof
//!
//! Everything here is about one work-item at one check. Variables are unsigned integers. Each function below keeps one
//! promise, provided that the inequalities which it has required are true:
//!
//! | Function | Promise |
//! |---|---|
//! | [`Bounds::sum`] | The polynomial equals the value modulo the size of the value's type. |
//! | [`Bounds::extreme`] | The result, in symbols only, bounds the polynomial as an integer. |
//! | [`Bounds::upper_bound`], [`Bounds::ceiling`] | The result is no less than the value, read as unsigned. |
//!
//! A check fails if `a < b`, or if `a <= b`, with both of `w` bits. Let `A` and `B` be their polynomials.
//! [`Bounds::rule_out`] requires `0 <= B`, `A < 2^w`, and `B <= A` or `B < A`. Both polynomials are then in `0..2^w`,
//! so they are not just congruent to `a` and `b` but equal to them, and the check passes. Intermediate results may wrap
//! without harm.
//!
//! For example, take `check row * n + column < len` under `if column < n`, with `row = group_id`. `column` has the
//! ceiling `n - 1`, so the requirement is `len - (group_id * n + n - 1) - 1 >= 0`.

mod choices;
mod signed;

use super::preconditions::{MULTIPLIER_BITS, Preconditions};
use super::symbols::{LoopParam, Meaning, Polynomial, Symbol, Symbols};
use crate::analysis::affine::{self, Form, Operand};
use crate::analysis::induction::Overflow;
use crate::analysis::polynomial;
use crate::analysis::ranges::RangeAnalysis;
use crate::analysis::uniformity::Uniformity;
use crate::ir::pattern::Node;
use crate::ir::{Axis, Definition, Function, IntCondition, Length, Op, Sign, Type, Value};
use crate::opt::simplify::SMALL_SLICE_BITS;

/// How many definitions one attempt may look at.
const FUEL: u32 = 96;
/// A range beyond this says what a type can hold, not what a kernel does.
const MAX_TRUSTED: u64 = 1 << 20;
/// Roughly how many instructions a division saves by having 32 bits, by a variable and by a constant.
const DIVISION_GAIN: u32 = 64;
const CONSTANT_DIVISION_GAIN: u32 = 8;
/// How many definitions deep a value is followed to see that it does not wrap.
const MAX_WRAP_DEPTH: u32 = 8;
/// How many definitions deep a value is followed to see that its range is tight.
const MAX_TIGHTNESS_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Symbol(Symbol),
    /// A value that is not group-invariant, read as unsigned.
    Varying(Value),
    /// How far this signed counter has risen from its first value.
    Advance(Value),
    /// The local id within a global id.
    LocalId(Axis),
}

type Sum = polynomial::Polynomial<Variable>;

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// The result is trusted. A value that a branch bounds is one variable, and is not multiplied out.
    RemoveCheck,
    /// The result only chooses limits. Values are multiplied out as `address_modes` will, and no further.
    NarrowAddress,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

/// Limits under which an address or a division needs only 32-bit vector arithmetic.
pub(super) struct Narrowing {
    /// Roughly how many instructions that saves.
    pub savings: u32,
    pub limits: Preconditions,
}

/// One attempt, at the point in the kernel that `ranges` describes.
pub(super) struct Bounds<'a> {
    f: &'a Function,
    ranges: &'a RangeAnalysis,
    symbols: &'a mut Symbols,
    goal: Goal,
    required: Preconditions,
    fuel: u32,
}

impl<'a> Bounds<'a> {
    fn new(f: &'a Function, ranges: &'a RangeAnalysis, symbols: &'a mut Symbols, goal: Goal) -> Bounds<'a> {
        Bounds { f, ranges, symbols, goal, required: Preconditions::default(), fuel: FUEL }
    }

    /// Preconditions under which `condition` is false here.
    pub fn refute(
        f: &Function,
        ranges: &RangeAnalysis,
        symbols: &mut Symbols,
        condition: Value,
    ) -> Option<Preconditions> {
        let mut bounds = Bounds::new(f, ranges, symbols, Goal::RemoveCheck);
        bounds.rule_out(condition)?;
        Some(bounds.required)
    }

    /// Limits that narrow `address`. They are on the length of its slice if that is given, and otherwise on the strides
    /// in the part of the address that differs by lane.
    pub fn narrow(
        f: &Function,
        ranges: &RangeAnalysis,
        symbols: &mut Symbols,
        uniformity: &Uniformity,
        address: Value,
        length: Option<Length>,
    ) -> Option<Narrowing> {
        let mut bounds = Bounds::new(f, ranges, symbols, Goal::NarrowAddress);
        let is_divergent = |variable: &Variable| match *variable {
            Variable::Symbol(_) => false,
            Variable::Varying(value) | Variable::Advance(value) => !uniformity.is_uniform(value),
            Variable::LocalId(_) => true,
        };
        let (offset, _) = bounds.sum(address)?.partition(|term| term.variables.iter().any(is_divergent));
        let products = offset.terms().iter().filter(|term| term.variables.len() > 1).count() as u32;
        match length {
            Some(length) => Some(Narrowing { savings: 2 + 6 * products, limits: bounds.limit_length(length)? }),
            None if products > 0 => {
                Some(Narrowing { savings: 2 + 4 * products, limits: bounds.limit_strides(&offset)? })
            }
            None => None,
        }
    }

    /// Limits under which a 64-bit division by an invariant needs only 32 bits.
    pub fn narrow_division(
        f: &Function,
        ranges: &RangeAnalysis,
        symbols: &mut Symbols,
        operands: [Value; 2],
    ) -> Option<Narrowing> {
        let mut bounds = Bounds::new(f, ranges, symbols, Goal::NarrowAddress);
        let mut limits = Preconditions::default();
        for operand in operands.into_iter().filter(|&operand| !ranges.range(f, operand).fits(Sign::Unsigned, 32)) {
            let mut candidates = [operand].into_iter().chain(ranges.branch_limits(f, operand).map(|(limit, _)| limit));
            let limited = candidates.find(|&value| bounds.symbols.is_group_invariant(f, value))?;
            // A large constant is meant to be large.
            if f.as_constant(limited).is_some() {
                return None;
            }
            let symbol = bounds.symbol_of(limited);
            limits.fit(bounds.symbols, &Polynomial::variable(symbol), 32, 32)?;
        }
        let savings = if f.as_constant(operands[1]).is_some() { CONSTANT_DIVISION_GAIN } else { DIVISION_GAIN };
        (!limits.is_empty()).then_some(Narrowing { savings, limits })
    }

    /// A limit under which the whole slice is small.
    fn limit_length(&mut self, length: Length) -> Option<Preconditions> {
        let elements = self.input(Op::Argument(length.offset), Type::I64);
        let bits = SMALL_SLICE_BITS.checked_sub(length.element_bytes.checked_next_power_of_two()?.ilog2())?;
        let mut limits = Preconditions::default();
        limits.fit(self.symbols, &Polynomial::variable(elements), bits, bits)?;
        Some(limits)
    }

    /// Limits under which `offset` varies by less than 2^32 over the group, unless it does so without any.
    fn limit_strides(&mut self, offset: &Sum) -> Option<Preconditions> {
        let span = self.extreme(offset, End::Greatest)?.minus(&self.extreme(offset, End::Least)?)?;
        let mut limits = Preconditions::default();
        limits.fit(self.symbols, &span, 32, MULTIPLIER_BITS)?;
        (!limits.is_empty()).then_some(limits)
    }

    /// Requires what makes `condition` false.
    fn rule_out(&mut self, condition: Value) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        // The condition is false if `lesser + gap <= greater`.
        let (greater, gap, lesser) = match self.f.producer(condition)? {
            (Op::Or, &[a, b]) => return self.rule_out(a).and_then(|()| self.rule_out(b)),
            (Op::And, &[a, b]) => return self.attempt(|this| this.rule_out(b)).or_else(|| self.rule_out(a)),
            (Op::Compare(IntCondition::Less(Sign::Unsigned)), &[a, b]) => (a, 0, b),
            (Op::Compare(IntCondition::LessOrEqual(Sign::Unsigned)), &[a, b]) => (a, 1, b),
            (Op::Compare(IntCondition::Equal), &[a, b]) if self.f.as_constant(b) == Some(0) => (a, 1, b),
            _ => return None,
        };
        let bits = self.f.type_of(greater).bits();
        let greater = self.sum(greater)?;
        let lesser = self.sum(lesser)?;
        self.require_non_negative(&lesser)?;
        self.require_within(&greater, bits)?;
        self.require_non_negative(&greater.minus(&lesser)?.plus_constant(-gap)?)
    }

    /// Runs `run`, and forgets what it required if it fails.
    fn attempt<T>(&mut self, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.required.clone();
        let outcome = run(self);
        if outcome.is_none() {
            self.required = before;
        }
        outcome
    }

    /// Requires `slack >= 0`.
    fn require(&mut self, slack: Polynomial) -> Option<()> {
        let floor = |symbol| self.symbols.value(symbol).map_or(0, |value| self.ranges.range(self.f, value).min);
        self.required.require(self.symbols, slack, floor)
    }

    fn require_non_negative(&mut self, sum: &Sum) -> Option<()> {
        let least = self.extreme(sum, End::Least)?;
        self.require(least)
    }

    /// Requires that `sum` is below two to the power of `bits`.
    fn require_within(&mut self, sum: &Sum, bits: u32) -> Option<()> {
        let greatest = self.extreme(sum, End::Greatest)?;
        if bits == 64 {
            return self.required.fit(self.symbols, &greatest, bits, 32);
        }
        if self.required.fits(self.symbols, &greatest, bits) {
            return Some(());
        }
        // Limits on the factors of a 32-bit product would be far too tight, so it gets a test of its own.
        self.require(Polynomial::constant((1 << bits) - 1).minus(&greatest)?)
    }

    /// A polynomial that equals `value` modulo its type's size. Any value may stand for itself as a variable, so where
    /// to stop is a matter of precision only.
    fn sum(&mut self, value: Value) -> Option<Sum> {
        if self.goal == Goal::RemoveCheck && !self.symbols.is_group_invariant(self.f, value) {
            if let Some(first) = self.signed_start(value) {
                return self.sum(first)?.plus(&Sum::variable(Variable::Advance(value)));
            }
            if self.is_better_bounded_whole(value) {
                return Some(Sum::variable(Variable::Varying(value)));
            }
        }
        self.sum_of_parts(value)
    }

    /// Like [`Self::sum`], but takes the outermost operation apart if that is possible at all.
    fn sum_of_parts(&mut self, value: Value) -> Option<Sum> {
        let f = self.f;
        let ty = f.type_of(value);
        self.fuel = self.fuel.checked_sub(1)?;
        match affine::decompose(f, self.ranges, Operand::wrapping(value)) {
            Form::Constant(constant) => return Sum::constant(0).plus_constant(constant),
            Form::Arithmetic(op, a, b) => return self.sum(a.value)?.apply(op, &self.sum(b.value)?, ty),
            Form::Extended(narrow) => return self.extended_sum(narrow),
            Form::Offset(..) | Form::Opaque => {}
        }
        let variable = match f.node(value) {
            // What is congruent modulo 2^64 is congruent modulo 2^32.
            Node::Unary(Op::Low, wide) if self.goal == Goal::RemoveCheck => return self.sum(wide),
            // A global id never wraps.
            Node::Leaf(Op::GlobalId(axis)) => {
                let group = Sum::variable(Variable::Symbol(self.input(Op::GroupId(axis), ty)));
                return group.times(&self.group_size(axis))?.plus(&Sum::variable(Variable::LocalId(axis)));
            }
            _ if self.symbols.is_group_invariant(f, value) => Variable::Symbol(self.symbol_of(value)),
            _ => Variable::Varying(value),
        };
        Some(Sum::variable(variable))
    }

    /// Whether multiplying `value` out would lose what a condition says about it.
    fn is_better_bounded_whole(&self, value: Value) -> bool {
        let f = self.f;
        // A limit from memory has no symbolic bound itself.
        let is_loaded = |limit| matches!(f.producer(limit), Some((Op::Load(_) | Op::Atomic(..), _)));
        let is_limited = self.ranges.branch_limits(f, value).any(|(limit, _)| !is_loaded(limit));
        // Bounding `a` and `b` apart would forget that `a - b` is not negative.
        let is_ordered_difference =
            |(a, b)| !self.symbols.is_group_invariant(f, a) && self.ranges.is_at_most(f, Sign::Unsigned, b, a);
        is_limited || self.has_signed_limit(value) || f.operands(Op::Sub, value).is_some_and(is_ordered_difference)
    }

    /// A polynomial that equals an extended 32-bit value. Congruence modulo 2^32 is not enough for that, so the narrow
    /// value's polynomial must be in the range on which the extension changes nothing.
    fn extended_sum(&mut self, narrow: Operand) -> Option<Sum> {
        let sign = narrow.extension?;
        let sum = self.sum(narrow.value)?;
        if self.is_exact(sign, narrow.value, &sum) {
            return Some(sum);
        }
        if self.goal == Goal::NarrowAddress {
            return None;
        }
        self.require_non_negative(&sum)?;
        self.require_within(&sum, if sign == Sign::Signed { 31 } else { 32 })?;
        Some(sum)
    }

    /// Whether a 32-bit `value`, read with `sign`, equals its polynomial `sum` without any precondition.
    fn is_exact(&self, sign: Sign, value: Value, sum: &Sum) -> bool {
        let is_unsigned = sign == Sign::Unsigned || self.ranges.range(self.f, value).is_non_negative();
        let is_own_variable = match sum.terms() {
            [term] if term.coefficient == 1 => match term.variables[..] {
                [Variable::Varying(only)] => only == value,
                [Variable::Symbol(only)] => self.symbols.value(only) == Some(value),
                _ => false,
            },
            _ => false,
        };
        is_unsigned && (is_own_variable || self.never_wraps(value, MAX_WRAP_DEPTH))
    }

    /// Whether each step that [`Self::sum`] takes through a 32-bit `value` also holds over the unsigned integers.
    fn never_wraps(&self, value: Value, depth: u32) -> bool {
        let deeper = |operand: Operand| depth > 0 && self.never_wraps(operand.value, depth - 1);
        let form = |operand| affine::decompose(self.f, self.ranges, operand);
        // `sum` reads constants as signed, so both readings have to agree.
        let is_signed_too = |constant: i64| i32::try_from(constant).is_ok();
        match form(Operand::extended(value, Sign::Unsigned)) {
            Form::Constant(constant) => is_signed_too(constant),
            Form::Offset(inner, constant) => is_signed_too(constant) && deeper(inner),
            Form::Arithmetic(_, a, b) => deeper(a) && deeper(b),
            // `sum` looks through a truncation, which may drop bits.
            _ if matches!(self.f.node(value), Node::Unary(Op::Low, _)) => self.goal == Goal::NarrowAddress,
            // The start of such a counter may be negative.
            _ if self.signed_start(value).is_some() => false,
            // Either `sum` stops here too, or it takes apart something that may wrap.
            _ => form(Operand::wrapping(value)) == Form::Opaque,
        }
    }

    /// The symbol that equals a group-invariant value.
    fn symbol_of(&mut self, value: Value) -> Symbol {
        let ty = self.f.type_of(value);
        match self.f.node(value) {
            Node::Leaf(op) => self.input(op, ty),
            _ => self.symbols.intern(Meaning::Value(value), ty.mask()),
        }
    }

    /// The symbol for an operation without arguments, whose range holds everywhere.
    fn input(&mut self, op: Op, ty: Type) -> Symbol {
        self.symbols.intern(Meaning::Input(op, ty), self.ranges.range_of(self.f, op, &[], ty).max)
    }

    fn group_size(&mut self, axis: Axis) -> Sum {
        match self.f.signature.group_size {
            Some(size) => Sum::constant(size[axis as usize].into()),
            None => Sum::variable(Variable::Symbol(self.input(Op::GroupSize(axis), Type::I32))),
        }
    }

    /// A polynomial in symbols that bounds `sum` at one end. No variable is negative, so a term with a positive
    /// coefficient grows with each of its variables, and one with a negative coefficient shrinks.
    fn extreme(&mut self, sum: &Sum, end: End) -> Option<Polynomial> {
        let mut total = Polynomial::constant(0);
        for term in sum.terms() {
            let wants_greatest = (end == End::Greatest) == (term.coefficient > 0);
            let mut product = Polynomial::constant(1);
            for &variable in &term.variables {
                let bound = match variable {
                    Variable::Symbol(symbol) => Polynomial::variable(symbol),
                    Variable::Varying(value) if wants_greatest => self.ceiling(value)?,
                    Variable::Varying(value) => {
                        Polynomial::constant(self.ranges.range(self.f, value).min.min(MAX_TRUSTED) as i64)
                    }
                    Variable::Advance(counter) if wants_greatest => self.advance_ceiling(counter)?,
                    Variable::LocalId(axis) if wants_greatest => {
                        let size = self.group_size(axis);
                        self.extreme(&size, End::Greatest)?.plus_constant(-1)?
                    }
                    Variable::Advance(_) | Variable::LocalId(_) => Polynomial::constant(0),
                };
                product = product.times(&bound)?;
            }
            total = total.plus_multiple(&product, term.coefficient)?;
        }
        Some(total)
    }

    /// An upper bound on any `value`, read as unsigned. A value is its polynomial modulo a power of two, and reducing
    /// an integer that is not negative can only make it smaller.
    fn upper_bound(&mut self, value: Value) -> Option<Polynomial> {
        let sum = self.sum(value)?;
        self.require_non_negative(&sum)?;
        self.extreme(&sum, End::Greatest)
    }

    /// An upper bound on a value that is a variable: from a branch, from its range, or else from its operation.
    fn ceiling(&mut self, value: Value) -> Option<Polynomial> {
        self.fuel = self.fuel.checked_sub(1)?;
        let greatest = self.ranges.range(self.f, value).max;
        let is_tight = greatest <= MAX_TRUSTED && self.has_tight_range(value, MAX_TIGHTNESS_DEPTH);
        let from_branch =
            if is_tight && self.goal == Goal::NarrowAddress { None } else { self.ceiling_from_branch(value) };
        match from_branch {
            Some((bound, _)) if is_tight => self.reduced(Op::Min(Sign::Unsigned), bound, greatest),
            Some((bound, zeros)) => self.rounded_down(bound, zeros),
            None if is_tight => Some(Polynomial::constant(greatest as i64)),
            None if self.is_signed_only(value) && self.f.type_of(value) == Type::I32 => self.ceiling_as_signed(value),
            None => self.ceiling_from_operation(value),
        }
    }

    /// A tighter bound on a value with this many trailing zeros: a multiple of 4 is at most `bound & !3`.
    fn rounded_down(&mut self, bound: Polynomial, zeros: u32) -> Option<Polynomial> {
        if zeros == 0 { Some(bound) } else { self.reduced(Op::And, bound, u64::MAX.unbounded_shl(zeros)) }
    }

    /// The operand that is group-invariant, and the other.
    fn shared_side(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        [(a, b), (b, a)].into_iter().find(|&(side, _)| self.symbols.is_group_invariant(self.f, side))
    }

    /// The bound from the nearest branch that gives one, and how many trailing zeros `value` has.
    fn ceiling_from_branch(&mut self, value: Value) -> Option<(Polynomial, u32)> {
        let zeros = self.trailing_zeros(value)?;
        let bound = self.ranges.branch_limits(self.f, value).find_map(|(limit, gap)| {
            self.attempt(|this| this.upper_bound(limit)?.plus_constant(i64::try_from(-gap).ok()?))
        })?;
        Some((bound, zeros))
    }

    fn ceiling_from_operation(&mut self, value: Value) -> Option<Polynomial> {
        let f = self.f;
        let ranges = self.ranges;
        let is_non_negative = |value| ranges.range(f, value).is_non_negative();
        if let Some(param) = self.symbols.loop_params.get(&value).filter(|_| ranges.is_falling(Sign::Unsigned, value)) {
            return self.upper_bound(param.first);
        }
        match f.node(value) {
            // None of these exceeds either operand.
            Node::Binary(Op::And | Op::Min(Sign::Unsigned), a, b) => self.upper_bound(self.shared_side(a, b)?.0),
            Node::Binary(Op::Min(Sign::Signed), a, b) if is_non_negative(a) && is_non_negative(b) => {
                self.upper_bound(self.shared_side(a, b)?.0)
            }
            Node::Binary(Op::Rem(Sign::Unsigned), _, divisor) if ranges.range(f, divisor).min > 0 => {
                self.upper_bound(divisor)?.plus_constant(-1)
            }
            Node::Binary(Op::Sub, a, b) if ranges.is_at_most(f, Sign::Unsigned, b, a) => self.bound_of_difference(a, b),
            Node::Immediate(op @ Op::Max(Sign::Unsigned), a, constant) if constant <= MAX_TRUSTED => {
                let bound = self.upper_bound(a)?;
                self.reduced(op, bound, constant)
            }
            Node::Binary(Op::Div(Sign::Unsigned), a, divisor)
                if ranges.range(f, divisor).min > 0 && self.symbols.is_group_invariant(f, divisor) =>
            {
                let bound = self.upper_bound(a)?;
                self.quotient(bound, divisor)
            }
            Node::Select(condition, a, b) => self.ceiling_of_choice(condition, a, b),
            Node::Immediate(op @ Op::Div(Sign::Unsigned), a, divisor) if divisor != 0 => {
                let bound = self.upper_bound(a)?;
                self.reduced(op, bound, divisor)
            }
            // The bound is shifted in 64 bits, so the count must be one that the value's own width does not wrap.
            Node::Immediate(op @ Op::Shr(Sign::Unsigned), a, count)
                if (1..f.type_of(value).bits().into()).contains(&count) =>
            {
                let bound = self.upper_bound(a)?;
                self.reduced(op, bound, count)
            }
            _ => None,
        }
    }

    /// An upper bound on `a - b`, where `b` is at most `a`.
    fn bound_of_difference(&mut self, a: Value, b: Value) -> Option<Polynomial> {
        let bound = self.upper_bound(a)?;
        if !self.symbols.is_group_invariant(self.f, b) {
            return Some(bound);
        }
        // A polynomial that is below the size of the type is no more than the value that it is congruent to.
        let subtrahend = self.sum(b)?;
        self.require_within(&subtrahend, self.f.type_of(b).bits())?;
        bound.minus(&self.extreme(&subtrahend, End::Least)?)
    }

    /// How many trailing zeros `value` always has. Gives `None` for a counter whose last value they do not tell: with
    /// a step of 3, the branch's limit would be a loose bound.
    fn trailing_zeros(&self, value: Value) -> Option<u32> {
        let f = self.f;
        let zeros = |value| self.ranges.range(f, value).trailing_zeros();
        let Some(&LoopParam { first, recurrence, .. }) = self.symbols.loop_params.get(&value) else {
            return Some(zeros(value));
        };
        // Wrapping keeps trailing zeros, but saturating does not. A 32-bit counter that has saturated can still pass a
        // branch with a 64-bit limit, so its range has to rule that out.
        let is_below_greatest = self.ranges.range(f, value).max < f.type_of(value).mask();
        let step = recurrence
            .filter(|recurrence| recurrence.overflow == Overflow::Wraps || is_below_greatest)
            .and_then(|recurrence| f.as_constant(recurrence.step));
        match (f.as_constant(first), step) {
            (Some(first), Some(step)) => (step.is_power_of_two() && first % step == 0).then(|| step.ilog2()),
            (None, Some(step)) => Some(zeros(first).min(step.trailing_zeros())),
            (Some(_), None) => None,
            (None, None) => (zeros(first) == 0).then_some(0),
        }
    }

    /// A symbol for `op(bound, constant)`. `op` is monotonic in its first operand, so it maps an upper bound to an
    /// upper bound, as long as the tests compute `bound` without wrapping.
    fn reduced(&mut self, op: Op, bound: Polynomial, constant: u64) -> Option<Polynomial> {
        self.require(bound.clone())?;
        self.required.fit(self.symbols, &bound, 64, 32)?;
        let greatest = if matches!(op, Op::Min(_)) { constant } else { u64::MAX };
        Some(Polynomial::variable(self.symbols.intern(Meaning::Reduced(op, bound, constant), greatest)))
    }

    /// A symbol for `bound / divisor`, where the divisor is not 0. Both are limited to 32 bits, which makes the test's
    /// own division cheap and exact.
    fn quotient(&mut self, bound: Polynomial, divisor: Value) -> Option<Polynomial> {
        if self.goal == Goal::NarrowAddress {
            return None;
        }
        let divisor = self.symbol_of(divisor);
        self.require(bound.clone())?;
        self.required.fit(self.symbols, &bound, 32, 32)?;
        self.required.fit(self.symbols, &Polynomial::variable(divisor), 32, 32)?;
        Some(Polynomial::variable(self.symbols.intern(Meaning::Quotient(bound, divisor), u64::MAX)))
    }

    /// Whether `value` is likely to reach the top of its range. A wrong guess costs only precision.
    fn has_tight_range(&self, value: Value, depth: u32) -> bool {
        let deeper = |inner| depth > 0 && self.has_tight_range(inner, depth - 1);
        match self.f.node(value) {
            Node::Leaf(Op::LocalId(_)) => self.f.signature.group_size.is_some(),
            Node::Constant(_) | Node::Leaf(Op::LaneId) | Node::Immediate(Op::And | Op::Rem(_) | Op::Min(_), ..) => true,
            Node::Immediate(
                Op::Add | Op::Mul | Op::Div(_) | Op::Shl | Op::Shr(_) | Op::Xor | Op::Or | Op::Max(_),
                inner,
                _,
            )
            | Node::Unary(Op::Extend(_) | Op::Low | Op::ReverseBits, inner) => deeper(inner),
            Node::Select(_, a, b) | Node::Binary(Op::Add, a, b) => deeper(a) && deeper(b),
            _ => matches!(self.f.definition(value), Definition::Parameter(_)),
        }
    }
}
