//! The simplifier: constant folding, instruction combining, global value numbering, load forwarding, the removal of
//! implied checks and the clean-up of control flow. It is one sweep in program order, which knows the ranges of values
//! and the conditions that hold.
//!
//! Requires: nothing. Ensures: no float result changes unless the kernel allows contraction. Control flow is in the
//! normal form of [`control`], unless the pass says that it needs another run. What falls out of use is left for `dce`.
//!
//! ```text
//! check i + 1 < n                   check i + 1 < n
//! check i < n                 =>    a = i << 2
//! a = i * 4; b = i << 2             use a, a
//! use a, b
//! ```
//!
//! Each region is emptied and filled again. An instruction is either kept, with its arguments brought up to date, or
//! its results are replaced by values from [`Simplifier::emit`], which simplifies them too. So a rule that looks at an
//! argument's definition always sees a simplified one.

mod address_modes;
mod bits;
mod compare;
mod control;
mod float;
mod half;
mod integer;
mod memory;
mod numbering;
mod offsets;
mod saturating;
mod select;
mod wide;

use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

pub(crate) use self::address_modes::SMALL_SLICE_BITS;
use crate::analysis::ranges::{Range, RangeAnalysis};
use crate::analysis::summary::FunctionSummary;
use crate::ir::builder::Emit;
use crate::ir::pattern::Node;
use crate::ir::{Exit, Function, Inst, Location, Op, Region, Type, Value, Values};

/// How deep rules may call upon rules.
const MAX_REWRITE_DEPTH: u32 = 12;

/// How far compilation has come, which decides the rules that apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// Operations mean what the source asked for.
    Source,
    /// Division and the like have become exact sequences, which must not be fused.
    Legalized,
    /// Addresses also take their final form.
    AddressModes,
}

/// Uses what `ranges` has proved about loops, and leaves its own ranges there. Returns whether control flow is in
/// normal form.
pub(crate) fn simplify(f: &mut Function, stage: Stage, ranges: &mut RangeAnalysis) -> bool {
    ranges.start_sweep(f);
    let summary = FunctionSummary::new(f);
    let mut simplifier = Simplifier {
        stage,
        ranges,
        address_modes: (stage == Stage::AddressModes).then(|| address_modes::AddressModes::new(f)),
        replacements: SecondaryMap::with_capacity(f.value_count()),
        depths: SecondaryMap::with_capacity(f.value_count()),
        numbering: numbering::ValueNumbering::with_capacity(summary.regions[f.body].size as usize),
        available: memory::Available::default(),
        scopes: Vec::new(),
        frames: Vec::new(),
        location: Location::NONE,
        rewrite_depth: 0,
        is_settled: true,
        summary,
        f,
    };
    simplifier.region(simplifier.f.body, |_| {});
    simplifier.is_settled
}

/// `Continue` if the code after an instruction can be reached. Otherwise `Break`, with the exit that ends the region.
type Flow = ControlFlow<Exit>;

struct Simplifier<'a> {
    f: &'a mut Function,
    stage: Stage,
    /// The function as it was before this run.
    summary: FunctionSummary,
    ranges: &'a mut RangeAnalysis,
    /// Present at [`Stage::AddressModes`].
    address_modes: Option<address_modes::AddressModes>,
    /// What stands for each value whose definition was dropped.
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    /// For each value, an upper bound on how many regions enclose its definition.
    depths: SecondaryMap<Value, u16>,
    numbering: numbering::ValueNumbering,
    available: memory::Available,
    /// The regions being filled, the innermost last.
    scopes: Vec<Region>,
    /// The enclosing constructs, the innermost last.
    frames: Vec<control::Frame>,
    /// Where new instructions are said to come from.
    location: Location,
    rewrite_depth: u32,
    /// False once a construct turns out to have a simpler form after its regions have been rewritten.
    is_settled: bool,
}

impl Simplifier<'_> {
    /// Rewrites a region in a scope of its own, after `enter` has said what holds in it.
    fn region(&mut self, region: Region, enter: impl FnOnce(&mut Self)) {
        let mark = self.ranges.mark();
        let available = self.available.clone();
        let insts = self.take_insts(region);
        self.f[region].insts.reserve(insts.len());
        self.scopes.push(region);
        enter(self);
        let exit = self.rewrite_all(insts, region);
        self.end_region(region, exit);
        self.scopes.pop();
        self.available = available;
        self.ranges.forget_since(mark);
    }

    fn take_insts(&mut self, region: Region) -> Vec<Inst> {
        std::mem::take(&mut self.f[region].insts)
    }

    /// Rewrites the instructions of `source` into the current region, and returns the exit that follows them.
    fn rewrite_all(&mut self, insts: Vec<Inst>, source: Region) -> Exit {
        match insts.into_iter().try_for_each(|inst| self.visit(inst)) {
            Flow::Break(exit) => exit,
            Flow::Continue(()) => {
                let mut exit = std::mem::take(&mut self.f[source].exit);
                exit.args_mut().iter_mut().for_each(|arg| *arg = self.resolve(*arg));
                exit
            }
        }
    }

    fn visit(&mut self, inst: Inst) -> Flow {
        self.location = self.f[inst].location;
        // A trap's operands must not be simplified on the assumption that the check before it has passed.
        let is_trap = matches!(self.f[inst].op, Op::TrapIf(..));
        for index in 0..self.f[inst].args.len() {
            let arg = self.f[inst].args[index];
            self.f[inst].args[index] = if is_trap { self.replacement(arg) } else { self.resolve(arg) };
        }
        match self.f[inst].op {
            Op::If(then, otherwise) => return self.visit_if(inst, then, otherwise),
            Op::Block(body) => return self.visit_block(inst, body),
            Op::Loop(body) => return self.visit_loop(inst, body),
            Op::WholeWave(body) => return self.visit_whole_wave(inst, body),
            Op::PanicIf(_) => return self.visit_panic(inst),
            Op::SideExitIf => self.visit_may_stop(inst),
            Op::Load(access) => self.visit_load(inst, access),
            Op::Store(access) => self.visit_store(inst, access),
            Op::Atomic(..) | Op::Fence(..) | Op::Barrier => self.visit_synchronising(inst),
            Op::Image(_) => self.keep_unless_repeated(inst),
            Op::Ballot | Op::ReadFirstLane | Op::Shuffle => self.visit_convergent(inst),
            op if op.is_pure() => self.visit_pure(inst),
            _ => self.keep(inst),
        }
        Flow::Continue(())
    }

    fn visit_pure(&mut self, inst: Inst) {
        let op = self.f[inst].op;
        let result = self.f[inst].results[0];
        let mut args = std::mem::take(&mut self.f[inst].args);
        match self.simplest(op, &mut args, self.f.type_of(result)) {
            Ok(value) => self.replace(result, value),
            Err(range) => {
                self.f[inst].args = args;
                self.number(inst);
                self.ranges.define(result, range);
            }
        }
    }

    /// A cross-lane operation stays where it is, unless every lane has the same constant for it.
    fn visit_convergent(&mut self, inst: Inst) {
        let first = self.f[inst].args[0];
        let result = self.f[inst].results[0];
        match (self.f[inst].op, self.f.as_constant(first)) {
            (Op::ReadFirstLane | Op::Shuffle, Some(_)) => self.replace(result, first),
            (Op::Ballot, Some(0)) => {
                let none = self.f.constant(Type::I64, 0);
                self.replace(result, none);
            }
            _ => self.keep(inst),
        }
    }

    /// A value that can stand for a pure operation, or else the range of its result. Puts `args` in order.
    fn simplest(&mut self, op: Op, args: &mut [Value], ty: Type) -> Result<Value, Range> {
        if let Some(constant) = self.f.fold(op, args, ty) {
            return Ok(constant);
        }
        numbering::order_arguments(self.f, op, args);
        let range = self.ranges.range_of(self.f, op, args, ty);
        if let Some(bits) = range.as_constant() {
            return Ok(self.f.constant(ty, bits));
        }
        if self.rewrite_depth < MAX_REWRITE_DEPTH {
            self.rewrite_depth += 1;
            let rewritten = self.apply_rules(op, args, range);
            self.rewrite_depth -= 1;
            if let Some(value) = rewritten {
                return Ok(value);
            }
        }
        let earlier = self.find(op, args, ty).ok_or(range)?;
        if !ty.is_float() {
            self.ranges.refine(self.f, earlier, range);
        }
        Ok(self.resolve(earlier))
    }

    fn apply_rules(&mut self, op: Op, args: &[Value], range: Range) -> Option<Value> {
        let ty = range.ty;
        let by_operation = match (op, args) {
            (Op::Select, &[condition, a, b]) => {
                self.form_saturating_add(condition, a, b).or_else(|| self.select(condition, a, b))
            }
            (Op::AddSaturating, &[a, b]) => self.saturating_add(a, b),
            (Op::Compare(condition), &[a, b]) => self.compare(condition, a, b),
            (Op::Not, &[a]) => self.invert(a),
            (Op::And | Op::Or | Op::Xor, &[a, b]) => self.bitwise(op, a, b),
            (Op::Shl | Op::Shr(_) | Op::RotateRight, &[a, count]) => self.shift(op, a, count),
            (Op::SignExtendLow(bits), &[a]) => self.sign_extend_low(a, bits),
            (Op::Low | Op::High | Op::Pair | Op::Extend(_), _) => self.halves(op, args),
            (Op::Add | Op::Sub | Op::Mul | Op::MulHigh(_), &[a, b]) => self.arithmetic(op, a, b),
            (Op::Div(sign) | Op::Rem(sign) | Op::Min(sign) | Op::Max(sign), &[a, b]) => self.ordered(op, sign, a, b),
            _ => self.float(op, args, ty),
        };
        by_operation.or_else(|| self.narrow(op, args, range)).or_else(|| self.through_select(op, args, ty))
    }

    /// What stands for `value` wherever it is visible.
    fn replacement(&self, value: Value) -> Value {
        self.replacements[value].expand().unwrap_or(value)
    }

    /// What stands for `value` here, given the conditions that hold.
    fn resolve(&mut self, value: Value) -> Value {
        let mut value = self.replacement(value);
        if let Some((Op::Select, &[condition, a, b])) = self.f.producer(value)
            && let Some(holds) = self.outcome(condition)
        {
            value = if holds { a } else { b };
        }
        self.ranges.as_constant(value).map_or(value, |bits| self.f.constant(self.f.type_of(value), bits))
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements[old] = new.into();
        self.summary.uses[new] += self.summary.uses[old].saturating_sub(1);
    }

    fn replace_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.replace(old, new));
    }

    /// Adds an instruction to the current region.
    fn append(&mut self, inst: Inst) {
        for &result in &self.f[inst].results {
            self.depths[result] = self.scopes.len() as u16;
        }
        if let Some(address_modes) = &mut self.address_modes {
            address_modes.define_results(self.f, inst);
        }
        let current = self.scopes[self.scopes.len() - 1];
        self.f[current].insts.push(inst);
    }

    /// Adds an instruction that is no construct to the current region.
    fn keep(&mut self, inst: Inst) {
        self.append(inst);
        self.ranges.define_results(self.f, inst);
    }

    fn range(&self, value: Value) -> Range {
        self.ranges.range(self.f, value)
    }

    fn node(&self, value: Value) -> Node {
        self.f.node(value)
    }

    /// Whether a minimum, a maximum or a rotation of this type may be formed. Legalisation takes apart the 64-bit ones,
    /// so none may be formed after it.
    fn may_form_compound(&self, ty: Type) -> bool {
        ty == Type::I32 || self.stage == Stage::Source
    }

    /// Use counts are only estimates. So the answer may decide which form is cheaper, but never whether one is correct.
    fn has_one_use(&self, value: Value) -> bool {
        self.summary.uses[value] <= 1
    }

    fn unary(&mut self, op: Op, a: Value) -> Value {
        self.emit(op, &[a], self.f.type_of(a))
    }
}

impl Emit for Simplifier<'_> {
    fn function(&mut self) -> &mut Function {
        self.f
    }

    /// Simplifies the operation, and adds an instruction to the current region only if no existing value equals it.
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let mut args = Values::from_slice(args);
        self.simplest(op, &mut args, ty).unwrap_or_else(|range| {
            let inst = self.f.new_inst(op, &args, self.location);
            let result = self.f.add_result(inst, ty);
            self.number(inst);
            self.ranges.define(result, range);
            result
        })
    }
}
