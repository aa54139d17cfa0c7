//! Value-range analysis: what is known about integers at one point of a sweep in program order.
//!
//! A value gets a [`Range`] where it is defined, which holds wherever the value is visible. A condition narrows ranges
//! and orders values for as long as it holds: inside an arm of an `if`, or after a guard or a check. A trail undoes
//! that when the sweep leaves the condition's scope.
//!
//! The simplifier drives the analysis while it rewrites, and [`RangeAnalysis::observe`] drives it without rewriting.
//! After either, the ranges are those at the definitions. They go stale when a pass moves a definition out of a
//! condition's scope, as `licm` does.
//!
//! | File | Job |
//! |---|---|
//! | `range` | The lattice: two intervals and the bits that may be set |
//! | `transfer` | The range of each operation's result |
//! | `order` | Proofs that one value is below another |
//! | `loops` | Ranges and monotonicity of loop parameters |

mod loops;
mod order;
mod range;
mod transfer;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

pub(crate) use range::{Range, SIGNS};

use self::loops::Evolutions;
use crate::ir::pattern::Node;
use crate::ir::{Exit, Function, Inst, InstData, IntCondition, Op, Region, Sign, Type, Value};

/// How many definitions deep a new fact is propagated to operands.
const MAX_DEPTH: u32 = 6;
/// To how many operands of one tree of `or`s a new fact is propagated.
const MAX_PARTS: u32 = 32;

#[derive(Default)]
pub(crate) struct RangeAnalysis {
    wave_size: u32,
    /// `None` for a value that the sweep has not defined.
    values: SecondaryMap<Value, Option<Range>>,
    /// The inequalities that hold here, linked into one list for each value.
    bounds: Vec<order::Bound>,
    newest_bound: SecondaryMap<Value, Option<u32>>,
    trail: Vec<Undo>,
    /// What has been proved about loop parameters. It is kept from one sweep to the next.
    proved: Evolutions,
    /// What this sweep has seen so far of the parameters of the loops that it is in.
    proving: Evolutions,
    /// Whether the condition being assumed is that of a branch, and not of a check.
    is_in_branch: bool,
}

enum Undo {
    Range(Value, Option<Range>),
    Bound(Value),
}

/// A point on the trail to return to.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

impl RangeAnalysis {
    pub fn new(wave_size: u32) -> RangeAnalysis {
        RangeAnalysis { wave_size, ..RangeAnalysis::default() }
    }

    /// Forgets all but what was proved about loops.
    pub fn start_sweep(&mut self, f: &Function) {
        self.values.clear();
        self.values.resize(f.value_count());
    }

    /// The values that `value` can have here.
    pub fn range(&self, f: &Function, value: Value) -> Range {
        let ty = f.type_of(value);
        if let Some(bits) = f.as_constant(value) {
            return Range::constant(ty, bits);
        }
        match f.producer(value) {
            // Comparisons are made on the narrow value, so that is where they leave their facts.
            Some((Op::Extend(sign), &[narrow])) => self.range(f, narrow).converted(sign, ty),
            _ => self.values[value].unwrap_or_else(|| Range::full(ty)),
        }
    }

    /// The one value that `value` can have here, without looking at its definition.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.values[value].as_ref().and_then(|range| range.as_constant())
    }

    /// Sets the range of `value` at its definition.
    pub fn define(&mut self, value: Value, range: Range) {
        self.values[value] = Some(range);
    }

    /// Replaces the range of `value` until [`Self::forget_since`] undoes that.
    pub fn suppose(&mut self, f: &Function, value: Value, range: Range) {
        if f.as_constant(value).is_none() {
            self.trail.push(Undo::Range(value, self.values[value].replace(range)));
        }
    }

    /// Gives ranges to the results of an instruction that is no construct.
    pub fn define_results(&mut self, f: &Function, inst: Inst) {
        for &result in &f[inst].results {
            self.define(result, self.range_of(f, f[inst].op, &f[inst].args, f.type_of(result)));
        }
    }

    /// Joins the values that an exit passes into the ranges of its target's results or parameters.
    pub fn take_exit(&mut self, f: &Function, exit: &Exit) {
        match *exit {
            Exit::Break(target, ref args) => {
                for (&result, &arg) in f[target].results.iter().zip(args) {
                    let range = self.range(f, arg);
                    self.values[result] = Some(self.values[result].map_or(range, |earlier| earlier.join(range)));
                }
            }
            Exit::Continue(target, ref args) => {
                f[target].op.regions().for_each(|body| self.continue_loop(f, &f[body].params, args));
            }
            Exit::Return | Exit::Unreachable => {}
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    /// Undoes all that was assumed, refined or supposed since `mark`.
    pub fn forget_since(&mut self, mark: Mark) {
        for undo in self.trail.drain(mark.0..).rev() {
            match undo {
                Undo::Range(value, range) => self.values[value] = range,
                Undo::Bound(value) => self.newest_bound[value] = self.bounds.pop().and_then(|bound| bound.older),
            }
        }
    }

    /// Learns that `condition` is as `holds` says, and what follows for its operands.
    pub fn assume(&mut self, f: &Function, condition: Value, holds: bool) {
        self.assume_within(f, condition, holds, MAX_DEPTH);
    }

    fn assume_within(&mut self, f: &Function, condition: Value, holds: bool, depth: u32) {
        self.suppose(f, condition, Range::constant(Type::Bool, holds.into()));
        let Some((op, args)) = f.producer(condition).filter(|_| depth > 0) else { return };
        match (op, args, holds) {
            (Op::Not, &[inner], _) => self.assume_within(f, inner, !holds, depth - 1),
            (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => {
                self.assume_within(f, a, holds, depth - 1);
                self.assume_within(f, b, holds, depth - 1);
            }
            (Op::Compare(comparison), &[a, b], _) => {
                let (comparison, a, b) = if holds { (comparison, a, b) } else { inverse(comparison, a, b) };
                self.assume_comparison(f, comparison, a, b);
            }
            _ => {}
        }
    }

    fn assume_comparison(&mut self, f: &Function, comparison: IntCondition, a: Value, b: Value) {
        match comparison {
            IntCondition::Less(sign) => self.order(f, sign, a, 1, b),
            IntCondition::LessOrEqual(sign) => self.order(f, sign, a, 0, b),
            IntCondition::Equal => {
                self.order(f, Sign::Unsigned, a, 0, b);
                self.order(f, Sign::Unsigned, b, 0, a);
            }
            IntCondition::NotEqual => match f.as_constant(b) {
                Some(bits) => self.refine(f, a, self.range(f, a).without(bits)),
                None if self.is_at_most(f, Sign::Unsigned, a, b) => self.order(f, Sign::Unsigned, a, 1, b),
                None if self.is_at_most(f, Sign::Unsigned, b, a) => self.order(f, Sign::Unsigned, b, 1, a),
                None => {}
            },
        }
    }

    /// Learns that `value` is in `range`, and what follows for the values that it is made from.
    pub fn refine(&mut self, f: &Function, value: Value, range: Range) {
        self.refine_within(f, value, range, MAX_DEPTH);
    }

    fn refine_within(&mut self, f: &Function, mut value: Value, mut range: Range, depth: u32) {
        for depth in (0..depth).rev() {
            let known = self.range(f, value);
            range = range.meet(known);
            if range == known {
                return;
            }
            self.suppose(f, value, range);
            // The operand's range, if `value` is `operand + constant` as integers.
            let shifted = |sign, operand, constant| {
                (operand, Range::wrapping(f.type_of(operand), range.low(sign) - constant, range.high(sign) - constant))
            };
            (value, range) = match f.node(value) {
                // Neither operand of an `or` exceeds the result.
                Node::Binary(Op::Or, a, b) if range.max < known.max => {
                    return self.refine_parts(f, [a, b], range.max, depth);
                }
                // An operand of an `and` is at least the result.
                Node::Immediate(Op::And, operand, _) if range.min > known.min => {
                    (operand, Range::wrapping(range.ty, range.min.into(), range.ty.mask().into()))
                }
                Node::Unary(Op::Extend(sign), narrow) => shifted(sign, narrow, 0),
                _ => match SIGNS.into_iter().find_map(|sign| Some((sign, self.peel(f, sign, value)?))) {
                    Some((sign, (operand, constant))) => shifted(sign, operand, constant),
                    None => return,
                },
            };
        }
    }

    /// Learns that no part of a tree of `or`s is above `greatest`.
    fn refine_parts(&mut self, f: &Function, parts: [Value; 2], greatest: u64, depth: u32) {
        let mut pending: SmallVec<[Value; 8]> = SmallVec::from_slice(&parts);
        for _ in 0..MAX_PARTS {
            let Some(part) = pending.pop() else { break };
            match f.operands(Op::Or, part) {
                Some((a, b)) => pending.extend([a, b]),
                None => self.refine_within(f, part, Range::up_to(f.type_of(part), greatest), depth),
            }
        }
    }

    /// Sweeps the function without changing it, and shows `visit` what is known in front of each instruction.
    pub fn observe(&mut self, f: &Function, visit: &mut impl FnMut(&RangeAnalysis, Inst)) {
        self.start_sweep(f);
        let start = self.mark();
        self.observe_region(f, f.body, visit);
        self.forget_since(start);
    }

    fn assume_branch(&mut self, f: &Function, condition: Value, holds: bool) {
        self.is_in_branch = true;
        self.assume(f, condition, holds);
        self.is_in_branch = false;
    }

    fn observe_region(&mut self, f: &Function, region: Region, visit: &mut impl FnMut(&RangeAnalysis, Inst)) {
        for &inst in &f[region].insts {
            visit(self, inst);
            let args = &f[inst].args;
            match f[inst].op {
                Op::If(then, otherwise) => {
                    for (arm, holds) in [(then, true), (otherwise, false)] {
                        let mark = self.mark();
                        self.assume_branch(f, args[0], holds);
                        self.observe_region(f, arm, visit);
                        self.forget_since(mark);
                    }
                    if f.as_guard(inst).is_some() {
                        self.assume_branch(f, args[0], false);
                    }
                }
                op @ (Op::Block(body) | Op::Loop(body) | Op::WholeWave(body)) => {
                    let mark = self.mark();
                    let params = if op == Op::Loop(body) { &f[body].params[..] } else { &[] };
                    self.enter_loop(f, params, args);
                    self.observe_region(f, body, visit);
                    self.forget_since(mark);
                    self.leave_loop(f, params, args);
                }
                Op::PanicIf(_) | Op::SideExitIf => self.assume(f, args[0], false),
                _ => self.define_results(f, inst),
            }
        }
        self.take_exit(f, &f[region].exit);
    }
}

/// The comparison that holds exactly when this one does not.
pub(crate) fn inverse(comparison: IntCondition, a: Value, b: Value) -> (IntCondition, Value, Value) {
    match comparison {
        IntCondition::Equal => (IntCondition::NotEqual, a, b),
        IntCondition::NotEqual => (IntCondition::Equal, a, b),
        IntCondition::Less(sign) => (IntCondition::LessOrEqual(sign), b, a),
        IntCondition::LessOrEqual(sign) => (IntCondition::Less(sign), b, a),
    }
}

/// The finished analysis: bounds on every integer of a function, which hold in the active lanes wherever the value is
/// visible.
pub struct Ranges {
    ranges: SecondaryMap<Value, Option<Range>>,
    small_products: EntitySet<Value>,
}

impl Ranges {
    pub fn compute(f: &Function, wave_size: u32) -> Ranges {
        let mut analysis = RangeAnalysis::new(wave_size);
        let mut small_products = EntitySet::with_capacity(f.value_count());
        // The second sweep uses what the first proved about loops.
        for _ in 0..2 {
            analysis.observe(f, &mut |analysis, inst| {
                let InstData { op, args, results, .. } = &f[inst];
                if *op == Op::Mul && args.iter().all(|&arg| analysis.range(f, arg).max < 1 << 24) {
                    small_products.insert(results[0]);
                }
            });
            if analysis.proved.is_empty() {
                break;
            }
        }
        let mut ranges = analysis.values;
        for value in (0..f.value_count() as u32).map(Value::from_u32) {
            let ty = f.type_of(value);
            ranges[value]
                .get_or_insert_with(|| f.as_constant(value).map_or(Range::full(ty), |bits| Range::constant(ty, bits)));
        }
        Ranges { ranges, small_products }
    }

    /// No less than the greatest value that `value` has, read as unsigned.
    pub fn unsigned_max(&self, value: Value) -> u64 {
        self.ranges[value].map_or(u64::MAX, |range| range.max)
    }

    /// Whether `value` is a product of two unsigned 24-bit integers.
    pub fn is_small_product(&self, value: Value) -> bool {
        self.small_products.contains(value)
    }

    /// How many low bits of `value` are always zero.
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.ranges[value].map_or(0, Range::trailing_zeros)
    }

    /// Whether `value` is always the extension of its low `bits`.
    pub fn fits(&self, value: Value, sign: Sign, bits: u32) -> bool {
        self.ranges[value].is_some_and(|range| range.fits(sign, bits))
    }
}
