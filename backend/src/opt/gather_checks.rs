//! Check hoisting and merging: gathers the checks of straight-line code in front of it, so that its loads and stores
//! can be merged and issued together.
//!
//! Checks simply move above loads. Where there are many, or stores come between them, one guard asks whether any will
//! fail, and if so runs a copy of the code with its checks in place. In that guard, one comparison stands for the
//! checks of consecutive indices, and one test for all the checks that are invariant in the loop around them.
//!
//! Requires: nothing. Ensures: a work-item panics at the same site, having stored the same.
//!
//! ```text
//! check i < n;     store a[i]            if n.saturating_sub(2) <= i { the original code; return }
//! check i + 1 < n; store a[i + 1]   =>   store a[i]; store a[i + 1]; store a[i + 2]
//! check i + 2 < n; store a[i + 2]
//! ```

use cranelift_entity::EntitySet;
use hashbrown::HashSet;

use crate::analysis::affine::{self, Form, Operand};
use crate::analysis::loops::Invariants;
use crate::analysis::ranges::RangeAnalysis;
use crate::analysis::summary::FunctionSummary;
use crate::ir::builder::Cursor;
use crate::ir::pattern::{BoundsCheck, Guard};
use crate::ir::{Copier, Exit, Function, Inst, IntCondition, Op, Sign, Value};

/// A guard pays if it saves this many comparisons, or takes this many checks from between stores.
const MIN_GAIN: usize = 3;

pub(crate) fn gather_checks(f: &mut Function) {
    let summary = FunctionSummary::new(f);
    // The guard ends in a return, which may not stand in a whole-wave body.
    let may_guard = summary.has_headroom(f) && !summary.has_whole_wave;
    let invariant = invariant_checks(f, &summary);
    f.rewrite_lists(f.body, &mut |f, insts| {
        if insts.iter().filter(|&&inst| is_check(f, inst)).count() < 2 {
            return;
        }
        let all = std::mem::take(insts);
        let mut run = Run::default();
        for inst in all {
            if !run.admits(f, inst) {
                std::mem::take(&mut run).finish(f, insts, may_guard, &invariant);
            }
            if run.admits(f, inst) {
                run.push(f, inst);
            } else {
                insts.push(inst);
            }
        }
        run.finish(f, insts, may_guard, &invariant);
    });
}

/// The checks in innermost loops whose conditions are computed outside.
fn invariant_checks(f: &Function, summary: &FunctionSummary) -> EntitySet<Inst> {
    let mut found = EntitySet::new();
    f.for_each_inst(f.body, &mut |inst| {
        let Op::Loop(body) = f[inst].op else { return };
        if !summary.regions[body].has_loop {
            let mut invariants = None;
            f.for_each_inst(body, &mut |inner| {
                if is_check(f, inner)
                    && invariants.get_or_insert_with(|| Invariants::of(f, body)).contains(f[inner].args[0])
                {
                    found.insert(inner);
                }
            });
        }
    });
    found
}

fn is_check(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::PanicIf(_))
}

/// Consecutive instructions, among which no check depends on a load.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    /// The values that depend on a load of this run.
    loaded: HashSet<Value>,
}

impl Run {
    fn admits(&self, f: &Function, inst: Inst) -> bool {
        match f[inst].op {
            Op::PanicIf(_) => !self.depends_on_load(f, inst),
            Op::Load(access) | Op::Store(access) => !access.volatile,
            Op::TrapIf(..) => true,
            op => op.is_pure(),
        }
    }

    fn depends_on_load(&self, f: &Function, inst: Inst) -> bool {
        f[inst].args.iter().any(|arg| self.loaded.contains(arg))
    }

    fn push(&mut self, f: &Function, inst: Inst) {
        if matches!(f[inst].op, Op::Load(_)) || self.depends_on_load(f, inst) {
            self.loaded.extend(&f[inst].results);
        }
        self.insts.push(inst);
    }

    /// Adds the run to `out`, with its checks gathered if that pays.
    fn finish(mut self, f: &mut Function, out: &mut Vec<Inst>, may_guard: bool, invariant: &EntitySet<Inst>) {
        let start = self.insts.iter().position(|&inst| is_check(f, inst)).unwrap_or(0);
        let end = self.insts.iter().rposition(|&inst| is_check(f, inst)).map_or(0, |last| last + 1);
        out.extend(self.insts.drain(..start));
        let (checked, after) = self.insts.split_at(end - start);
        let checks: Vec<Inst> = checked.iter().copied().filter(|&inst| is_check(f, inst)).collect();
        // The invariant conditions come first, so that `licm` can take what joins them out of the loop.
        let (fixed, varying): (Vec<Inst>, Vec<Inst>) = checks.iter().partition(|&&check| invariant.contains(check));
        let mut tests: Vec<Test> = fixed.iter().map(|&check| Test::Condition(f[check].args[0])).collect();
        tests.extend(tests_for(f, &varying));
        let has_stores = checked.iter().any(|&inst| matches!(f[inst].op, Op::Store(_)));
        let gain = if has_stores { checks.len() } else { checks.len() - tests.len() };
        let is_guarded = may_guard && (gain >= MIN_GAIN || fixed.len() > 1);
        // Without the guard's copy, a check must not move above a store.
        if !is_guarded && (checks.len() < 2 || has_stores) {
            return out.extend(self.insts);
        }

        let (early, late) = partition_for_checks(f, checked);
        if is_guarded {
            let leaving = f.exit_region(Exit::Return);
            let mut copy = Vec::new();
            Copier::default().copy_all(f, checked, &mut copy);
            f[leaving].insts = copy;
            out.extend(early.into_iter().filter(|&inst| !is_check(f, inst)));
            let mut at = Cursor { location: f[checks[0]].location, f, insts: out };
            let failures: Vec<Value> = tests.iter().map(|test| test.fails(&mut at)).collect();
            let condition = at.any(failures);
            out.push(f.new_guard(Guard { condition, leaving }, checks[0]));
        } else {
            out.extend(early);
        }
        out.extend(late.iter().chain(after));
    }
}

/// The checks with what they need, and the other instructions, both in order.
fn partition_for_checks(f: &Function, insts: &[Inst]) -> (Vec<Inst>, Vec<Inst>) {
    let mut needed: HashSet<Value> = HashSet::new();
    let mut early = Vec::new();
    let mut late = Vec::new();
    for &inst in insts.iter().rev() {
        if is_check(f, inst) || f[inst].results.iter().any(|result| needed.contains(result)) {
            needed.extend(&f[inst].args);
            early.push(inst);
        } else {
            late.push(inst);
        }
    }
    early.reverse();
    late.reverse();
    (early, late)
}

/// Stands for one check, or for those of consecutive indices.
enum Test {
    Condition(Value),
    /// The checks of `first` to `first + more`. One fails exactly if `length.saturating_sub(more) <= first`. That holds
    /// even if the indices wrap: one of them is then the greatest integer, which fails any check.
    Span {
        first: Value,
        more: u64,
        length: Value,
    },
}

impl Test {
    fn fails(&self, at: &mut Cursor) -> Value {
        match *self {
            Test::Condition(condition) => condition,
            Test::Span { first, more, length } => {
                let more = at.f.constant(at.f.type_of(length), more);
                let limit = at.saturating_sub(Sign::Unsigned, length, more);
                at.compare(IntCondition::LessOrEqual(Sign::Unsigned), limit, first)
            }
        }
    }
}

/// Tests of which one fails exactly when one of the checks does.
fn tests_for(f: &mut Function, checks: &[Inst]) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut bounded = Vec::new();
    for &check in checks {
        let condition = f[check].args[0];
        match f.as_bounds_check(condition) {
            Some(BoundsCheck { index, length }) => {
                let (base, offset) = base_and_offset(f, index);
                bounded.push(Bounded { length, base, offset, index, condition });
            }
            None => tests.push(Test::Condition(condition)),
        }
    }
    bounded.sort_unstable();
    let chains = bounded.chunk_by(|a, b| (a.length, a.base) == (b.length, b.base) && b.offset.abs_diff(a.offset) <= 1);
    tests.extend(chains.map(|chain| match chain[chain.len() - 1].offset.abs_diff(chain[0].offset) {
        0 => Test::Condition(chain[0].condition),
        more => Test::Span { first: chain[0].index, more, length: chain[0].length },
    }));
    tests
}

/// A bounds check, ordered so that its neighbours are beside it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Bounded {
    length: Value,
    base: Option<Value>,
    offset: i64,
    index: Value,
    condition: Value,
}

/// `index` as a base plus an offset, modulo the size of its type. A constant has no base.
fn base_and_offset(f: &Function, index: Value) -> (Option<Value>, i64) {
    let form = |operand| affine::decompose(f, &RangeAnalysis::default(), operand);
    match form(Operand::wrapping(index)) {
        Form::Constant(offset) => (None, offset),
        Form::Arithmetic(Op::Add, base, addend) if let Form::Constant(offset) = form(addend) => {
            (Some(base.value), offset)
        }
        _ => (Some(index), 0),
    }
}
