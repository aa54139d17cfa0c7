//! Address-mode formation: gives addresses the form that is cheapest to select. It is part of the simplifier's sweep,
//! in the run that the pipeline calls `address_modes`.
//!
//! An address is multiplied out into terms. If those that differ by lane fit 32 bits, the address becomes a uniform
//! base plus a 32-bit offset, which costs no 64-bit vector arithmetic. Terms are summed from the outermost loop inwards
//! and in one fixed order, so that the early sums are invariant and shared. A base that is only a uniform distance from
//! an earlier one is computed from that one.
//!
//! Requires: legalised code. Ensures: each access has the address that it had. The new base may be another number when
//! the access does not happen; see [`Simplifier::within_small_slice`].
//!
//! ```text
//! load p + extend(group_id * 64 + local_id) * 4    =>    load (p + group_id * 256) + extend(local_id * 4)
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Simplifier;
use super::numbering::Scope;
use crate::analysis::affine::{self, Form, Operand};
use crate::analysis::polynomial::{self, Term, Terms};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::Emit;
use crate::ir::pattern::Node;
use crate::ir::{Access, Axis, Function, Inst, IntCondition, Object, Op, Sign, Type, Value};
use crate::opt::horner::{self, Variables};

/// How many definitions deep an address is taken apart.
const MAX_DEPTH: u32 = 10;
/// How many earlier bases are remembered.
const MAX_KNOWN_BASES: usize = 12;
/// A slice is small if its size in bytes has no more bits. That leaves room in 32 bits for a margin on both sides.
pub(crate) const SMALL_SLICE_BITS: u32 = 31;
/// How far outside a small slice an address may be before the access's own offset is added.
const MARGIN: u16 = 1 << 15;

/// When and where a value changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Variance {
    /// How many loops it has to be computed in.
    loops: u16,
    by_lane: bool,
}

impl Variance {
    fn join(self, other: Variance) -> Variance {
        Variance { loops: self.loops.max(other.loops), by_lane: self.by_lane || other.by_lane }
    }
}

/// It equals the value that it came from modulo the size of that value's type.
type Polynomial = polynomial::Polynomial<Operand>;

/// An address as a 64-bit uniform part and a part that is in `0..2^32`.
struct Split {
    base: Polynomial,
    offset: Polynomial,
}

/// Bounds on a polynomial as an integer. They include 0, so `least` is never positive.
#[derive(Clone, Copy)]
struct Span {
    least: i64,
    greatest: i64,
}

/// A 64-bit address that has been computed.
struct KnownBase {
    sum: Polynomial,
    value: Value,
    object: Option<Object>,
    scope: Scope,
    /// From the base that it was computed from, if any.
    distance: Option<Polynomial>,
}

/// All that the form of an address depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AddressKey {
    address: Value,
    object: Option<Object>,
    reaches_ahead: bool,
    offset_is_far: bool,
}

pub(super) struct AddressModes {
    /// Of the function as it was before this run.
    uniformity: Uniformity,
    variances: SecondaryMap<Value, Variance>,
    known_bases: Vec<KnownBase>,
    /// What each address has become. Unrolled code has many accesses from each.
    formed: HashMap<AddressKey, (Value, Scope)>,
    /// The values that panics record.
    recorded: EntitySet<Value>,
    /// The addresses to which some access adds a positive offset.
    with_positive_offset: EntitySet<Value>,
    /// How many loops the sweep is in.
    pub loops: u16,
}

impl AddressModes {
    pub fn new(f: &Function) -> AddressModes {
        let mut recorded = EntitySet::new();
        let mut with_positive_offset = EntitySet::new();
        f.for_each_inst(f.body, &mut |inst| {
            if f[inst].op.access().is_some_and(|access| access.offset > 0) {
                with_positive_offset.insert(f[inst].args[0]);
            }
            if let Op::PanicIf(_) = f[inst].op {
                recorded.extend(f[inst].args.iter().copied());
            }
        });
        AddressModes {
            uniformity: Uniformity::compute(f),
            variances: SecondaryMap::with_capacity(f.value_count()),
            known_bases: Vec::new(),
            formed: HashMap::new(),
            recorded,
            with_positive_offset,
            loops: 0,
        }
    }

    /// Notes the variance of values that are not pure functions of others.
    pub fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.variances[value] = Variance { loops: self.loops, by_lane: !self.uniformity.is_uniform(value) };
        }
    }

    /// Notes the variance of the results of any instruction.
    pub fn define_results(&mut self, f: &Function, inst: Inst) {
        if !f[inst].op.is_pure() {
            return self.define(&f[inst].results);
        }
        let own = Variance { loops: 0, by_lane: f[inst].op.reads_lane() };
        self.variances[f[inst].results[0]] =
            f[inst].args.iter().map(|&arg| self.variances[arg]).fold(own, Variance::join);
    }
}

impl Simplifier<'_> {
    fn variance(&self, value: Value) -> Variance {
        self.address_modes.as_ref().map_or(Variance::default(), |modes| modes.variances[value])
    }

    fn term_variance(&self, term: &Term<Operand>) -> Variance {
        term.variables.iter().map(|factor| self.variance(factor.value)).fold(Variance::default(), Variance::join)
    }

    /// The value that replaces `address` in this access.
    pub(super) fn form_address(&mut self, address: Value, access: Access) -> Value {
        let key = AddressKey {
            address,
            object: access.object,
            reaches_ahead: self.reaches_ahead(address, access),
            offset_is_far: access.offset.unsigned_abs() > u32::from(MARGIN),
        };
        if let Some(&(formed, scope)) = self.address_modes.as_ref().and_then(|modes| modes.formed.get(&key))
            && self.is_open(scope)
        {
            return formed;
        }
        let formed = self.form_afresh(address, access);
        let scope = self.scope();
        if let Some(modes) = &mut self.address_modes {
            modes.formed.insert(key, (formed, scope));
        }
        formed
    }

    /// Whether this access or a neighbour adds a positive offset to `address`. Neighbours get one form, so that they
    /// can be merged.
    fn reaches_ahead(&self, address: Value, access: Access) -> bool {
        access.offset > 0
            || self.address_modes.as_ref().is_some_and(|modes| modes.with_positive_offset.contains(address))
    }

    fn form_afresh(&mut self, address: Value, access: Access) -> Value {
        let sum = self.multiply_out(Operand::wrapping(address), None, MAX_DEPTH);
        if self.f.type_of(address) == Type::I32 {
            return self.emit_sum(&sum, Type::I32);
        }
        if self.variance(address).by_lane
            && let Some(split) = self.split_address(address, &sum, access)
        {
            let base = self.emit_base(split.base, access);
            let offset = self.emit_sum(&split.offset, Type::I32);
            let offset = self.extend(Sign::Unsigned, offset);
            return self.binary(Op::Add, base, offset);
        }
        self.emit_base(sum, access)
    }

    fn split_address(&mut self, address: Value, sum: &Polynomial, access: Access) -> Option<Split> {
        if let Some(split) = self.within_small_slice(address, sum, access).or_else(|| self.split_by_range(sum)) {
            return Some(split);
        }
        // A global id may be too large where its local part is not. Each id that is taken apart is work for the scalar
        // unit, so start with the axis that usually has the largest stride.
        Axis::ALL.into_iter().rev().find_map(|axis| {
            let is_id = |factor: &Operand| self.f.node(factor.value) == Node::Leaf(Op::GlobalId(axis));
            if !sum.terms().iter().any(|term| term.variables.iter().any(is_id)) {
                return None;
            }
            let sum = self.multiply_out(Operand::wrapping(address), Some(axis), MAX_DEPTH);
            self.split_by_range(&sum)
        })
    }

    /// Splits `sum` at about the start of its slice, if the slice is small.
    ///
    /// This needs no range for the index. An access stays inside its slice, so whenever the access happens, its
    /// distance from the slice's start is below 2^31. Computing that distance modulo 2^32 therefore loses nothing.
    fn within_small_slice(&mut self, address: Value, sum: &Polynomial, access: Access) -> Option<Split> {
        let (pointer, length) = self.f.slice_of(access.object?)?;
        let pointer = self.find(Op::Argument(pointer), &[], Type::I64)?;
        let elements = self.find(Op::Argument(length.offset), &[], Type::I64)?;
        let bytes = self.range(elements).max.checked_mul(length.element_bytes)?;
        if bytes >> SMALL_SLICE_BITS != 0 || access.offset.unsigned_abs() > u32::from(MARGIN) {
            return None;
        }
        let start = Polynomial::variable(Operand::wrapping(pointer));
        let distance = sum.clone().minus(&start)?;
        // `sum` leaves out the access's own offset. If that is positive, `sum` may be in front of the slice, as in
        // `a[i + 1]` with `i = -1`. The base then moves back by the margin, so that the distance is not negative.
        let is_never_in_front =
            !self.reaches_ahead(address, access) || self.span(&distance).is_some_and(|span| span.least == 0);
        let margin = if is_never_in_front { 0 } else { MARGIN.into() };
        Some(Split { base: start.plus_constant(-margin)?, offset: distance.plus_constant(margin)? })
    }

    /// Splits off the terms that differ by lane, if their ranges show that their sum varies by less than 2^32.
    fn split_by_range(&self, sum: &Polynomial) -> Option<Split> {
        let (by_lane, uniform) = sum.partition(|term| self.term_variance(term).by_lane);
        let Span { least, greatest } = self.span(&by_lane)?;
        if greatest.checked_sub(least)? > u32::MAX.into() {
            return None;
        }
        // The hardware reads the offset as unsigned, so the least value moves into the base.
        Some(Split { base: uniform.plus_constant(least)?, offset: by_lane.plus_constant(-least)? })
    }

    /// Rewrites a 64-bit `index < limit`, where `index = start + rest` and only `rest` differs by lane, so that the
    /// vector unit compares 32 bits: `rest < min(limit.saturating_sub(start), u32::MAX)`.
    fn is_below_remainder(&mut self, index: Value, limit: Value) -> Option<Value> {
        // Outside loops, the scalar work for a check would cost more than it saves.
        let is_lone_check = self.address_modes.as_ref()?.recorded.contains(index) && self.variance(index).loops == 0;
        let is_sum = self.f.operands(Op::Add, index).is_some();
        if is_lone_check || !is_sum || !self.variance(index).by_lane || self.variance(limit).by_lane {
            return None;
        }
        let sum = self.multiply_out(Operand::wrapping(index), None, MAX_DEPTH);
        let (rest, start) = sum.partition(|term| term.variables.is_empty() || self.term_variance(term).by_lane);
        let rest_span = self.span(&rest)?;
        let start_span = self.span(&start)?;
        // Neither part is negative and their sum is below 2^63. So `index` is `start + rest` as integers, and `start`
        // may move to the other side of the comparison.
        let never_wraps = rest_span.least == 0 && start_span.least == 0 && self.span(&sum).is_some();
        // `rest` is strictly below `u32::MAX`, so it is still below a remainder that was clamped to that.
        let survives_clamp = rest_span.greatest < u32::MAX.into();
        // It pays only if there is a start, and the scalar work can be done outside every loop.
        let pays = start_span.greatest > 0 && start.terms().iter().all(|term| self.term_variance(term).loops == 0);
        if !(never_wraps && survives_clamp && pays) {
            return None;
        }

        let start = self.emit_sum(&start, Type::I64);
        let rest = self.emit_sum(&rest, Type::I32);
        let is_beyond = self.comparison(IntCondition::Less(Sign::Unsigned), limit, start);
        let remainder = self.binary(Op::Sub, limit, start);
        let zero = self.f.constant(Type::I32, 0);
        let greatest = self.f.constant(Type::I32, u64::MAX);
        let low = self.low(remainder);
        let high = self.emit(Op::High, &[remainder], Type::I32);
        let fits = self.comparison(IntCondition::Equal, high, zero);
        let clamped = self.emit(Op::Select, &[fits, low, greatest], Type::I32);
        let clamped = self.emit(Op::Select, &[is_beyond, zero, clamped], Type::I32);
        Some(self.comparison(IntCondition::Less(Sign::Unsigned), rest, clamped))
    }

    /// Rewrites `extend(index) < limit` as a 32-bit `index < min(limit, clamp)`, if that saves vector work in a loop.
    ///
    /// The clamp is the first index that the comparison may take as too large. For a signed index that is 2^31: those
    /// from there on extend to 2^63 or more, which the limit is not above. An unsigned index has to be below its clamp.
    fn is_below_clamped(&mut self, extended: Value, limit: Value) -> Option<Value> {
        let Node::Unary(Op::Extend(sign), index) = self.node(extended) else { return None };
        let clamp = match sign {
            Sign::Signed if self.range(limit).is_non_negative() => 1 << 31,
            Sign::Unsigned if self.range(index).max < u32::MAX.into() => u32::MAX.into(),
            _ => return None,
        };
        let pays = self.variance(index).loops > 0 && self.variance(limit) == Variance::default();
        if !pays {
            return None;
        }
        let zero = self.f.constant(Type::I32, 0);
        let clamp = self.f.constant(Type::I32, clamp);
        let low = self.low(limit);
        let low = self.binary(Op::Min(Sign::Unsigned), low, clamp);
        let high = self.emit(Op::High, &[limit], Type::I32);
        let fits = self.comparison(IntCondition::Equal, high, zero);
        let clamped = self.emit(Op::Select, &[fits, low, clamp], Type::I32);
        Some(self.comparison(IntCondition::Less(Sign::Unsigned), index, clamped))
    }

    /// Whether `index < limit`, by a comparison of 32 bits if that is cheaper than one of 64.
    pub(super) fn is_below_narrowly(&mut self, index: Value, limit: Value) -> Option<Value> {
        self.is_below_remainder(index, limit).or_else(|| self.is_below_clamped(index, limit))
    }

    /// Gives `None` if a variable may be negative, or a bound does not fit an `i64`.
    fn span(&self, sum: &Polynomial) -> Option<Span> {
        let mut span = Span { least: 0, greatest: 0 };
        for term in sum.terms() {
            // Each variable is between 0 and its greatest value, so the term is between 0 and this product.
            let mut extreme = term.coefficient;
            for factor in &term.variables {
                let range = self.range(factor.value);
                if factor.extension != Some(Sign::Unsigned) && !range.is_non_negative() {
                    return None;
                }
                extreme = extreme.checked_mul(range.max as i64)?;
            }
            span.least = span.least.checked_add(extreme.min(0))?;
            span.greatest = span.greatest.checked_add(extreme.max(0))?;
        }
        Some(span)
    }

    /// `whole` as a polynomial. The global ids of `split_from` and later axes become
    /// `group_id * group_size + local_id`.
    fn multiply_out(&mut self, whole: Operand, split_from: Option<Axis>, depth: u32) -> Polynomial {
        let ty = self.f.type_of(whole.value);
        let sum = match affine::decompose(self.f, self.ranges, whole) {
            Form::Constant(constant) => Polynomial::constant(0).plus_constant(constant),
            _ if depth == 0 => None,
            Form::Extended(narrow) => Some(self.multiply_out(narrow, split_from, depth - 1)),
            Form::Offset(inner, constant) => self.multiply_out(inner, split_from, depth - 1).plus_constant(constant),
            Form::Arithmetic(op, a, b) => {
                let a = self.multiply_out(a, split_from, depth - 1);
                let b = self.multiply_out(b, split_from, depth - 1);
                a.apply(op, &b, ty).filter(|sum| self.is_better_apart(whole.value, sum))
            }
            Form::Opaque => split_from.and_then(|first| self.split_global_id(whole, first)),
        };
        sum.unwrap_or_else(|| Polynomial::variable(whole))
    }

    /// A global id never wraps as an unsigned integer, so an unsigned extension distributes over its parts.
    fn split_global_id(&mut self, id: Operand, first: Axis) -> Option<Polynomial> {
        let Node::Leaf(Op::GlobalId(axis)) = self.f.node(id.value) else { return None };
        if axis < first || id.extension != Some(Sign::Unsigned) {
            return None;
        }
        let [group, size, local] = [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| {
            let part = self.emit(op(axis), &[], Type::I32);
            self.multiply_out(Operand::extended(part, Sign::Unsigned), None, 0)
        });
        group.times(&size)?.plus(&local)
    }

    /// Whether `sum` is a better stand-in for `whole` than one variable would be.
    fn is_better_apart(&self, whole: Value, sum: &Polynomial) -> bool {
        // Nothing is gained from plain addends that all change together, and the whole may be needed anyway.
        let varies_like_whole = |term: &Term<Operand>| {
            term.variables.len() == 1 && term.coefficient.abs() == 1 && self.term_variance(term) == self.variance(whole)
        };
        // Multiplying out a product of two per-lane values only makes more vector multiplications.
        let is_product_of_lanes = |term: &Term<Operand>| {
            term.variables.iter().filter(|factor| self.variance(factor.value).by_lane).count() > 1
        };
        !sum.terms().iter().all(varies_like_whole) && !sum.terms().iter().any(is_product_of_lanes)
    }

    /// Computes a 64-bit address, from a known base if that is cheaper, and remembers it.
    fn emit_base(&mut self, sum: Polynomial, access: Access) -> Value {
        let nearest = self.nearest_base(&sum, access);
        let value = match &nearest {
            Some((base, distance)) => horner::add(*base, distance.terms(), self),
            None => self.emit_sum(&sum, Type::I64),
        };
        let distance = nearest.map(|(_, distance)| distance);
        let known = KnownBase { sum, value, object: access.object, scope: self.scope(), distance };
        if let Some(AddressModes { known_bases, .. }) = &mut self.address_modes {
            known_bases.retain(|base| base.value != value);
            if known_bases.len() == MAX_KNOWN_BASES {
                known_bases.remove(0);
            }
            known_bases.push(known);
        }
        value
    }

    /// The known base from which `sum` is cheapest to reach, and the uniform distance from it.
    fn nearest_base(&self, sum: &Polynomial, access: Access) -> Option<(Value, Polynomial)> {
        let bases = &self.address_modes.as_ref()?.known_bases;
        let loops = |sum: &Polynomial| sum.terms().iter().map(|term| self.term_variance(term).loops).max();
        // A base that varies in a deeper loop would keep the address from being hoisted.
        let is_usable = |base: &&KnownBase| {
            base.object == access.object && self.is_open(base.scope) && loops(&base.sum) <= loops(sum)
        };
        let (_, uniform) = sum.partition(|term| self.term_variance(term).by_lane);
        let cost_afresh = uniform.cost();
        let routes = bases.iter().rev().filter(is_usable).filter_map(|base| {
            let distance = sum.clone().minus(&base.sum)?;
            // A distance that has been computed before, such as the stride between rows, costs one addition.
            let is_known = bases.iter().any(|other| other.distance.as_ref() == Some(&distance));
            let cost = if is_known { distance.cost().min(1) } else { distance.cost() };
            let is_uniform = distance.terms().iter().all(|term| !self.term_variance(term).by_lane);
            (is_uniform && cost < cost_afresh).then_some((cost, base.value, distance))
        });
        routes.min_by_key(|&(cost, ..)| cost).map(|(_, base, distance)| (base, distance))
    }

    /// Computes `sum`, wrapped to `ty`, one class of terms after another.
    fn emit_sum(&mut self, sum: &Polynomial, ty: Type) -> Value {
        let is_shared_object = |factor: &Operand| matches!(self.f.producer(factor.value), Some((Op::AddressOf(_), _)));
        let class = |term: &Term<Operand>| {
            let Variance { loops, by_lane } = self.term_variance(term);
            // The address of a shared object comes last of all, where it can join the access's offset.
            let is_last = ty == Type::I32 && term.variables.iter().any(is_shared_object);
            // In 32 bits the uniform terms come later, so that neighbours share the per-lane sum. In 64 bits they come
            // first, so that the scalar unit adds them.
            let is_later = if ty == Type::I32 { !by_lane } else { by_lane };
            (is_last, loops, is_later)
        };
        let mut terms: SmallVec<[_; 6]> = sum.terms().iter().map(|term| (class(term), term.clone())).collect();
        terms.sort();
        let mut total = self.f.constant(ty, 0);
        for class in terms.chunk_by(|(a, _), (b, _)| a == b) {
            let class: Terms<Operand> = class.iter().map(|(_, term)| term.clone()).collect();
            total = horner::add(total, &class, self);
        }
        total
    }
}

impl Variables<Operand> for Simplifier<'_> {
    fn value_of(&mut self, Operand { value, extension }: Operand, ty: Type) -> Value {
        match (self.f.type_of(value), ty) {
            (Type::I32, Type::I64) => self.extend(extension.unwrap_or(Sign::Unsigned), value),
            (Type::I64, Type::I32) => self.low(value),
            _ => value,
        }
    }

    fn rank(&self, factor: Operand) -> impl Ord {
        self.variance(factor.value)
    }
}
