//! Gives addresses the form that is cheapest to select.
//!
//! An address is taken apart into terms. If those that differ by lane fit 32 bits, it becomes a uniform base plus
//! their extension, which costs no 64-bit vector arithmetic. In any case terms are summed from the outermost loop
//! inwards and in one fixed order, so that the early sums are invariant and shared between accesses.

use cranelift_entity::SecondaryMap;

use super::Simplifier;
use crate::ir::{Function, Inst, Op, Sign, Type, Uniformity, Value};

/// How many definitions deep an address is taken apart.
const REACH: u32 = 8;

/// When and where a value changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Variance {
    /// How many loops it has to be computed in.
    loops: u16,
    by_lane: bool,
}

pub(super) struct Shaper {
    /// Of the function before the walk.
    uniformity: Uniformity,
    variances: SecondaryMap<Value, Variance>,
    /// How many loops the walk is in.
    pub loops: u16,
}

impl Shaper {
    pub fn new(f: &Function) -> Shaper {
        Shaper { uniformity: Uniformity::compute(f), variances: SecondaryMap::with_capacity(f.value_count()), loops: 0 }
    }

    /// Notes values that are not a function of others.
    pub fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.variances[value] = Variance { loops: self.loops, by_lane: !self.uniformity.is_uniform(value) };
        }
    }

    pub fn define_results(&mut self, f: &Function, inst: Inst) {
        if !f[inst].op.is_pure() {
            return self.define(&f[inst].results);
        }
        let own = Variance { loops: 0, by_lane: matches!(f[inst].op, Op::LocalId(_) | Op::GlobalId(_) | Op::LaneId) };
        self.variances[f[inst].results[0]] = f[inst]
            .args
            .iter()
            .map(|&arg| self.variances[arg])
            .fold(own, |a, b| Variance { loops: a.loops.max(b.loops), by_lane: a.by_lane || b.by_lane });
    }
}

/// `factor` times `value`, which is first extended if it has to be.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    extension: Option<Sign>,
    factor: u64,
}

impl Simplifier<'_> {
    fn variance(&self, value: Value) -> Variance {
        self.shaper.as_ref().map_or(Variance::default(), |shaper| shaper.variances[value])
    }

    pub(super) fn shape(&mut self, address: Value) -> Value {
        let (whole, ty) = (Term { value: address, extension: None, factor: 1 }, self.f.type_of(address));
        if ty == Type::I64 && self.variance(address).by_lane {
            let mut terms = Vec::new();
            self.take_apart(whole, true, REACH, &mut terms);
            let (by_lane, uniform): (Vec<Term>, _) =
                terms.into_iter().partition(|term| self.variance(term.value).by_lane);
            let greatest = by_lane.iter().try_fold(0u64, |sum, term| {
                let range = self.range(term.value);
                sum.checked_add(range.is_non_negative().then_some(range.max)?.checked_mul(term.factor)?)
            });
            if greatest.is_some_and(|greatest| greatest <= u32::MAX.into()) {
                let (base, offset) = (self.sum(uniform, ty), self.sum(by_lane, Type::I32));
                let offset = self.extend(Sign::Unsigned, offset);
                return self.binary(Op::Add, base, offset);
            }
        }
        let mut terms = Vec::new();
        self.take_apart(whole, false, REACH, &mut terms);
        self.sum(terms, ty)
    }

    /// Adds terms whose sum is `term`. A global id is split into its group's part and its lane's only on request.
    fn take_apart(&mut self, term: Term, split_ids: bool, reach: u32, terms: &mut Vec<Term>) {
        let Term { value, extension, factor } = term;
        let Some(reach) = reach.checked_sub(1) else { return terms.push(term) };
        let part = |value, scale: u64| Term { value, extension, factor: factor.wrapping_mul(scale) };
        let ty = self.f.type_of(value);
        let constant = |this: &Self, value| {
            this.f.as_constant(value).map(|bits| ty.integer(extension.unwrap_or(Sign::Signed), bits) as u64)
        };
        match (self.f.producer(value), self.linear_step(value, extension)) {
            (Some((Op::Extend(sign), &[narrow])), _) => {
                self.take_apart(Term { value: narrow, extension: Some(sign), factor }, split_ids, reach, terms)
            }
            (Some((Op::GlobalId(axis), _)), _) if split_ids && extension == Some(Sign::Unsigned) => {
                let [group, size, local] =
                    [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| self.emit(op(axis), &[], ty));
                let start = match self.f.as_constant(size) {
                    Some(size) => part(group, size),
                    None => part(self.binary(Op::Mul, group, size), 1),
                };
                terms.extend([start, part(local, 1)]);
            }
            (_, Some((op @ (Op::Mul | Op::Shl), a, b))) => {
                let scale =
                    constant(self, b).map_or(1, |b| if op == Op::Mul { b } else { 1 << (b % u64::from(ty.bits())) });
                self.take_apart(part(a, scale), split_ids, reach, terms);
            }
            (_, Some((op, a, b))) => {
                let start = terms.len();
                self.take_apart(part(a, 1), split_ids, reach, terms);
                self.take_apart(part(b, if op == Op::Sub { u64::MAX } else { 1 }), split_ids, reach, terms);
                if terms[start..].iter().all(|inner| self.variance(inner.value) == self.variance(value)) {
                    terms.truncate(start);
                    terms.push(term);
                }
            }
            (Some((Op::Mul, &[a, b])), _) if extension.is_none() => self.distribute(term, [a, b], reach, terms),
            _ => terms.push(term),
        }
    }

    /// Multiplies out a sum times a uniform value, as far as its parts are constant or belong to different loops.
    fn distribute(&mut self, term: Term, factors: [Value; 2], reach: u32, terms: &mut Vec<Term>) {
        for [sum, multiplier] in [factors, [factors[1], factors[0]]] {
            let mut parts = Vec::new();
            let Variance { loops, by_lane: false } = self.variance(multiplier) else { continue };
            self.take_apart(Term { value: sum, extension: None, factor: 1 }, false, reach, &mut parts);
            let class = |this: &Self, part: &Term| {
                this.f.as_constant(part.value).is_none().then(|| this.variance(part.value).loops.max(loops))
            };
            parts.sort_by_key(|part| class(self, part));
            let classes: Vec<&[Term]> = parts.chunk_by(|a, b| class(self, a) == class(self, b)).collect();
            if classes.len() > 1 {
                for class in classes {
                    let part = self.sum(class.to_vec(), self.f.type_of(sum));
                    terms.push(Term { value: self.binary(Op::Mul, part, multiplier), ..term });
                }
                return;
            }
        }
        terms.push(term);
    }

    /// The sum of `terms`, wrapped to `ty`.
    fn sum(&mut self, mut terms: Vec<Term>, ty: Type) -> Value {
        // The address of a shared object comes last, where it can join the access's offset.
        let is_shared =
            |term: &Term| ty == Type::I32 && matches!(self.f.producer(term.value), Some((Op::AddressOf(_), _)));
        let class = |term: &Term| (is_shared(term), self.variance(term.value));
        let scale = |term: &Term| (term.factor as i64).unsigned_abs();
        terms.sort_by_key(|term| (class(term), term.factor, term.value));
        let classes: Vec<&[Term]> = terms.chunk_by(|a, b| class(a) == class(b)).collect();
        let mut total = self.f.constant(ty, 0);
        for class in classes {
            let mut subtotal = self.f.constant(ty, 0);
            let mut by_factor: Vec<&[Term]> = class.chunk_by(|a, b| a.factor == b.factor).collect();
            // Older values first: their sum is the likelier to serve other accesses too.
            by_factor.sort_by_key(|alike| alike[alike.len() - 1].value);
            for alike in by_factor {
                let mut unscaled = self.f.constant(ty, 0);
                for term in alike {
                    let value = match (self.f.type_of(term.value), ty) {
                        (Type::I32, Type::I64) => self.extend(term.extension.unwrap_or(Sign::Unsigned), term.value),
                        (Type::I64, Type::I32) => self.low(term.value),
                        _ => term.value,
                    };
                    unscaled = self.binary(Op::Add, unscaled, value);
                }
                let scaled = self.immediate(Op::Mul, unscaled, scale(&alike[0]));
                subtotal = self.binary(if (alike[0].factor as i64) < 0 { Op::Sub } else { Op::Add }, subtotal, scaled);
            }
            total = self.binary(Op::Add, total, subtotal);
        }
        total
    }
}
