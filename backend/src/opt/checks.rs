//! Gathers the checks of straight-line code in front of it, so that its loads and stores can be merged and issued
//! together.
//!
//! Checks simply move above loads. Where there are many, or stores come between them, one guard asks whether any will
//! fail, and if so runs a copy of the code with its checks in place. So a work-item panics at the same site, having
//! stored the same. In that guard, one comparison stands for the checks of consecutive indices.

use hashbrown::{HashMap, HashSet};

use super::edit::{Copier, Cursor};
use super::node::{Guard, Node};
use crate::ir::{Exit, Function, Inst, IntCondition, Op, Sign, Value};

/// From this many checks on, a guard is cheaper than they are.
const MIN_GUARDED_CHECKS: usize = 3;

/// Returns whether anything changed.
pub(super) fn gather_checks(f: &mut Function) -> bool {
    let mut has_whole_wave = false;
    f.for_each_inst(f.body, &mut |inst| has_whole_wave |= matches!(f[inst].op, Op::WholeWave(_)));
    let mut changed = false;
    f.rewrite_lists(f.body, &mut |f, insts| {
        if insts.iter().filter(|&&inst| is_check(f, inst)).count() < 2 {
            return;
        }
        let (all, mut run) = (std::mem::take(insts), Run::default());
        for inst in all {
            if !run.admits(f, inst) {
                // The guard's copy ends in a return, which cannot stand in a whole-wave body.
                changed |= std::mem::take(&mut run).finish(f, insts, !has_whole_wave);
            }
            if run.admits(f, inst) { run.push(f, inst) } else { insts.push(inst) }
        }
        changed |= run.finish(f, insts, !has_whole_wave);
    });
    changed
}

fn is_check(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::PanicIf(_))
}

/// The index and the length of a bounds check that fails when `condition` holds.
pub(super) fn index_and_length(f: &mut Function, condition: Value) -> Option<(Value, Value)> {
    match f.producer(condition)? {
        (Op::Compare(IntCondition::LessOrEqual(Sign::Unsigned)), &[length, index]) => Some((index, length)),
        (Op::Compare(IntCondition::Less(Sign::Unsigned)), &[last, index]) => {
            let length = f.as_constant(last).filter(|&last| last < f.type_of(index).mask())? + 1;
            Some((index, f.constant(f.type_of(index), length)))
        }
        _ => None,
    }
}

/// Instructions among which no check depends on a load.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    loaded: HashSet<Value>,
}

impl Run {
    fn admits(&self, f: &Function, inst: Inst) -> bool {
        match f[inst].op {
            Op::PanicIf(_) => !self.depends_on_load(f, inst),
            Op::Load(access) | Op::Store(access) => !access.volatile,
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

    fn finish(mut self, f: &mut Function, out: &mut Vec<Inst>, may_guard: bool) -> bool {
        let end = self.insts.iter().rposition(|&inst| is_check(f, inst)).map_or(0, |last| last + 1);
        let start = self.insts.iter().position(|&inst| is_check(f, inst)).unwrap_or(0);
        out.extend(self.insts.drain(..start));
        let (checked, after) = self.insts.split_at(end - start);
        let checks: Vec<Inst> = checked.iter().copied().filter(|&inst| is_check(f, inst)).collect();
        let is_guarded = may_guard && checks.len() >= MIN_GUARDED_CHECKS;
        if !is_guarded && (checks.len() < 2 || checked.iter().any(|&inst| matches!(f[inst].op, Op::Store(_)))) {
            out.extend(self.insts);
            return false;
        }

        let mut needed: HashSet<Value> = HashSet::new();
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for &inst in checked.iter().rev() {
            if is_check(f, inst) || f[inst].results.iter().any(|result| needed.contains(result)) {
                needed.extend(&f[inst].args);
                early.push(inst);
            } else {
                late.push(inst);
            }
        }
        if is_guarded {
            let (leaving, mut copy) = (f.exit_region(Exit::Return), Vec::new());
            Copier::default().copy_all(f, checked, &mut copy);
            f[leaving].insts = copy;
            out.extend(early.into_iter().rev().filter(|&inst| !is_check(f, inst)));
            let condition = any_fails(&mut Cursor { location: f[checks[0]].location, f, insts: out }, &checks);
            out.push(f.new_guard(Guard { condition, leaving }, checks[0]));
        } else {
            out.extend(early.into_iter().rev());
        }
        out.extend(late.iter().rev().chain(after));
        true
    }
}

/// A condition that holds exactly when one of the checks fails.
fn any_fails(at: &mut Cursor, checks: &[Inst]) -> Value {
    struct Bounded {
        offset: i64,
        index: Value,
        condition: Value,
    }
    let mut conditions = Vec::new();
    let mut families: Vec<(Value, Vec<Bounded>)> = Vec::new();
    let mut family_of = HashMap::new();
    for &check in checks {
        let condition = at.f[check].args[0];
        let Some((index, length)) = index_and_length(at.f, condition) else {
            conditions.push(condition);
            continue;
        };
        let (base, offset) = base_and_offset(at.f, index);
        let family = *family_of.entry((base, length)).or_insert_with(|| {
            families.push((length, Vec::new()));
            families.len() - 1
        });
        families[family].1.push(Bounded { offset, index, condition });
    }
    for (length, mut members) in families {
        members.sort_by_key(|member| member.offset);
        // Consecutive indices cannot wrap without one of them being the greatest integer, which fails any check.
        for chain in members.chunk_by(|a, b| b.offset.abs_diff(a.offset) <= 1) {
            let span = chain[chain.len() - 1].offset.abs_diff(chain[0].offset);
            conditions.push(if span == 0 {
                chain[0].condition
            } else {
                let limit = at.saturating_sub(Sign::Unsigned, length, span);
                at.compare(IntCondition::LessOrEqual(Sign::Unsigned), limit, chain[0].index)
            });
        }
    }
    at.any(conditions)
}

/// `index` as a base, which is `None` for a constant, plus an offset.
fn base_and_offset(f: &Function, index: Value) -> (Option<Value>, i64) {
    let signed = |bits| f.type_of(index).integer(Sign::Signed, bits) as i64;
    match f.node(index) {
        Node::Constant(bits) => (None, signed(bits)),
        Node::Immediate(Op::Add, base, bits) => (Some(base), signed(bits)),
        _ => (Some(index), 0),
    }
}
