//! Rematerialisation: computes a cheap integer again where it is needed, so that it holds no register in between.
//!
//! Value numbering shares an index between all its checks, messages and accesses, however far apart they are. This
//! pass undoes that in two cases:
//!
//! - A value that only the message of a panic needs is computed on the way to the panic.
//! - A value that would be live where registers are short is computed again after that place. It is made from
//!   constants, inputs and *roots*, values with so many uses that keeping one live frees several others.
//!
//! Requires: that no value numbering follows. Ensures: only pure instructions are added. `dce` removes the originals.
//!
//! ```text
//! wide = extend.s i                       if fails {
//! panic_if fails, wide            =>          wide = extend.s i
//!                                             panic_if true, wide
//!                                         }
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::cost::cost;
use crate::analysis::pressure::{LiveWords, RegisterBudget};
use crate::analysis::summary::FunctionSummary;
use crate::ir::pattern::Guard;
use crate::ir::{Definition, Exit, Function, Inst, Op, Region, Type, Value, Values};

/// A value with this many uses is a root.
const ROOT_USES: u32 = 8;
/// How many definitions deep a value is computed again.
const MAX_DEPTH: u8 = 6;
/// A value that was used this few instructions ago is taken as it is.
const NEAR: u32 = 24;

/// `is_general_copy` says that the code seldom runs, so that work may be added to its loops. Returns whether
/// anything changed.
pub(crate) fn recompute(f: &mut Function, budget: RegisterBudget, is_general_copy: bool) -> bool {
    let values_before = f.value_count();
    let summary = FunctionSummary::new(f);
    let live = LiveWords::of(f, budget);
    let mut needed = EntitySet::with_capacity(f.value_count());
    mark_needed(f, f.body, &mut needed);
    let mut pass = Recomputer {
        may_add_guards: summary.has_headroom(f),
        summary,
        live,
        free_words: budget.free(),
        is_general_copy,
        needed,
        states: SecondaryMap::with_capacity(f.value_count()),
        operands: SecondaryMap::new(),
        replaced: Vec::new(),
        now: 0,
        last_shortage: 0,
        loops: 0,
        f,
    };
    pass.region(pass.f.body, Mode::Hot);
    f.value_count() > values_before
}

/// Marks the values that something other than the message of a panic needs.
fn mark_needed(f: &Function, region: Region, needed: &mut EntitySet<Value>) {
    needed.extend(f[region].exit.args().iter().copied());
    for &inst in f[region].insts.iter().rev() {
        let data = &f[inst];
        data.op.regions().for_each(|inner| mark_needed(f, inner, needed));
        let args = match data.op {
            Op::PanicIf(_) => &data.args[..1],
            op if op.is_pure() && !needed.contains(data.results[0]) => &[],
            _ => &data.args[..],
        };
        needed.extend(args.iter().copied());
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Hot,
    /// In an arm that ends in a panic, from this position on.
    Cold(u32),
}

/// What is known about a value of the original function.
#[derive(Clone, Copy, Default)]
struct State {
    /// Its latest copy that is in scope, if it has one.
    copy: Option<Value>,
    /// The position of the latest definition or use.
    touched: u32,
    /// How many loops enclose the latest definition.
    loops: u16,
    /// How many definitions deep computing it again would go. 0 if it is not to be computed again.
    depth: u8,
}

struct Recomputer<'a> {
    f: &'a mut Function,
    summary: FunctionSummary,
    live: LiveWords,
    /// Registers are short where more words than this are live.
    free_words: u32,
    is_general_copy: bool,
    may_add_guards: bool,
    needed: EntitySet<Value>,
    states: SecondaryMap<Value, State>,
    /// The original arguments of each value that can be computed again.
    operands: SecondaryMap<Value, Values>,
    /// The states from before each copy, to return to at the end of the copy's region.
    replaced: Vec<(Value, State)>,
    /// Positions count instructions in program order.
    now: u32,
    last_shortage: u32,
    loops: u16,
}

impl Recomputer<'_> {
    fn region(&mut self, region: Region, mode: Mode) {
        let outer_copies = self.replaced.len();
        let mut insts = Vec::with_capacity(self.f[region].insts.len());
        for mut inst in std::mem::take(&mut self.f[region].insts) {
            self.now += 1;
            if self.live.peak(inst) > self.free_words {
                self.last_shortage = self.now;
            }
            if mode == Mode::Hot && self.has_costly_message(inst) {
                inst = self.guard_around(inst);
            }
            let originals = self.f[inst].args.clone();
            self.f[inst].args = originals.iter().map(|&arg| self.fetch(arg, mode, &mut insts)).collect();
            self.contents(inst, mode);
            self.define(inst, &originals);
            insts.push(inst);
        }
        self.f[region].insts = insts;
        for (value, state) in self.replaced.drain(outer_copies..).rev() {
            self.states[value] = state;
        }
    }

    fn contents(&mut self, inst: Inst, mode: Mode) {
        match self.f[inst].op {
            // The lanes that the body turns on see an outer value as another lane has it, and no return may stand there.
            Op::WholeWave(_) => {}
            Op::Loop(body) => {
                self.loops += 1;
                self.region(body, mode);
                self.loops -= 1;
            }
            op => {
                for arm in op.regions() {
                    let is_cold = mode == Mode::Hot && self.ends_in_panic(arm);
                    self.region(arm, if is_cold { Mode::Cold(self.now) } else { mode });
                }
            }
        }
    }

    fn ends_in_panic(&self, arm: Region) -> bool {
        let is_panic = |&last: &Inst| matches!(self.f[last].op, Op::PanicIf(_));
        self.f[arm].exit == Exit::Return && self.f[arm].insts.last().is_some_and(is_panic)
    }

    /// Notes the results of `inst`, which had these arguments in the original function.
    fn define(&mut self, inst: Inst, args: &[Value]) {
        let data = &self.f[inst];
        let is_cheap =
            matches!(data.op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Extend(_) | Op::Low | Op::Compare(_));
        let is_kept_anyway = |arg: Value| {
            let is_input = matches!(self.f.producer(arg), Some((_, [])));
            is_input || self.f.as_constant(arg).is_some() || self.summary.uses[arg] >= ROOT_USES
        };
        for &result in &data.results {
            // The operands of a value for a message may have few uses, since they take its place.
            let is_for_message = !self.needed.contains(result);
            let has_operands =
                args.iter().all(|&arg| is_for_message || is_kept_anyway(arg) || self.states[arg].depth > 0);
            let is_root = !is_for_message && self.summary.uses[result] >= ROOT_USES;
            let depth = 1 + args.iter().map(|&arg| self.states[arg].depth).max().unwrap_or(0);
            let depth = if is_cheap && has_operands && !is_root && depth <= MAX_DEPTH { depth } else { 0 };
            self.states[result] = State { copy: None, touched: self.now, loops: self.loops, depth };
            if depth > 0 {
                self.operands[result] = Values::from_slice(args);
            }
        }
    }

    /// A value that equals `value` for use here. What it takes is added to `insts`.
    fn fetch(&mut self, value: Value, mode: Mode, insts: &mut Vec<Inst>) -> Value {
        let state = self.states[value];
        let Definition::Result(original) = self.f.definition(value) else { return value };
        let is_across_shortage = state.touched < self.last_shortage && state.touched + NEAR < self.now;
        let is_worth_it = match mode {
            Mode::Cold(start) => state.touched < start && (!self.needed.contains(value) || is_across_shortage),
            Mode::Hot if self.is_general_copy => is_across_shortage,
            Mode::Hot => is_across_shortage && state.loops == self.loops && self.live.words(self.f, value) > 0,
        };
        if state.depth == 0 || !is_worth_it {
            // A use on the way to a panic does not keep the value at hand for the code after it.
            if mode == Mode::Hot {
                self.states[value].touched = self.now;
            }
            return state.copy.unwrap_or(value);
        }
        let args: Values = self.operands[value].clone().into_iter().map(|arg| self.fetch(arg, mode, insts)).collect();
        let inst = self.f.new_inst(self.f[original].op, &args, self.f[original].location);
        let copy = self.f.add_result(inst, self.f.type_of(value));
        insts.push(inst);
        self.replaced.push((value, state));
        self.states[value] = State { copy: Some(copy), touched: self.now, loops: self.loops, ..state };
        copy
    }

    /// Whether `inst` is a check whose message takes work that nothing else needs.
    fn has_costly_message(&self, inst: Inst) -> bool {
        let is_costly = |&value: &Value| self.is_costly_for_message(value);
        self.may_add_guards && matches!(self.f[inst].op, Op::PanicIf(_)) && self.f[inst].args[1..].iter().any(is_costly)
    }

    fn is_costly_for_message(&self, value: Value) -> bool {
        let Definition::Result(inst) = self.f.definition(value) else { return false };
        !self.needed.contains(value)
            && self.states[value].depth > 0
            && (cost(self.f, inst) > 0 || self.operands[value].iter().any(|&arg| self.is_costly_for_message(arg)))
    }

    /// Makes a check a guard around a certain panic, which gives the check a place for cold code.
    fn guard_around(&mut self, check: Inst) -> Inst {
        let always = self.f.constant(Type::Bool, 1);
        let condition = std::mem::replace(&mut self.f[check].args[0], always);
        let leaving = self.f.exit_region(Exit::Return);
        self.f[leaving].insts.push(check);
        self.f.new_guard(Guard { condition, leaving }, check)
    }
}
