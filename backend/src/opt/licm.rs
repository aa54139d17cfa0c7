//! Loop-invariant code motion: moves an instruction in front of the outermost loop in which it is invariant.
//!
//! Requires: nothing, but a load after the exit test can move only once `rotate` has put that test at the bottom.
//! Ensures: pure instructions are speculated, except from arms that leave. A load moves only if the first iteration is
//! sure to make it and the loop cannot modify what it reads. A check moves only if the first iteration makes it before
//! any effect or cross-lane operation, so a work-item panics having done the same. A hoisted value holds a register
//! for the whole loop, so cheap ones stop moving when the spare registers are spent, and the others when no more fit.
//! The ranges of hoisted values go stale.
//!
//! ```text
//! loop { |i|                 t = a * b
//!     t = a * b        =>    loop { |i|
//!     use t + i                  use t + i
//! }                          }
//! ```

use cranelift_entity::SecondaryMap;

use crate::analysis::alias::ModSet;
use crate::analysis::cost::cost;
use crate::analysis::pressure::{LiveWords, Pressure, RegisterBudget};
use crate::analysis::summary::FunctionSummary;
use crate::ir::{Function, Inst, Op, Region, Value};

/// How many words of cheap values, scalar ones included, may leave one loop.
const MAX_CHEAP_WORDS: i32 = 48;
/// From this cost on, a value is worth a register even if that costs a wave.
const EXPENSIVE: u32 = 8;

/// Returns whether anything moved.
pub(crate) fn hoist_invariants(f: &mut Function, budget: RegisterBudget) -> bool {
    if budget.pressure == Pressure::Lowest || !f.has_loop(f.body) {
        return false;
    }
    let summary = FunctionSummary::new(f);
    let levels = SecondaryMap::with_capacity(f.value_count());
    let live = LiveWords::of(f, budget);
    let mut hoister = Hoister { summary, budget, live, levels, loops: Vec::new(), changed: false, f };
    hoister.region(hoister.f.body, 0, None);
    hoister.changed
}

/// Where a value is defined.
#[derive(Clone, Copy, Default)]
struct Level {
    /// How many loops enclose the definition.
    loops: usize,
    has_moved: bool,
}

/// What goes in front of a loop.
struct Preheader {
    insts: Vec<Inst>,
    /// How many more words are live through the loop because of hoisting.
    words: i32,
    /// The most vector registers that are live in the loop, with what has been hoisted.
    peak: u32,
}

struct Hoister<'a> {
    f: &'a mut Function,
    summary: FunctionSummary,
    budget: RegisterBudget,
    live: LiveWords,
    levels: SecondaryMap<Value, Level>,
    /// One for each enclosing loop, the innermost last.
    loops: Vec<Preheader>,
    changed: bool,
}

impl Hoister<'_> {
    /// Nothing may move out of the outermost `floor` loops. If the region is a loop's body, `modified` is what the loop
    /// modifies. It becomes `None` after the first instruction that might leave, and from there on loads stay.
    fn region(&mut self, region: Region, floor: usize, mut modified: Option<ModSet>) {
        let here = Level { loops: self.loops.len(), has_moved: false };
        self.f[region].params.iter().for_each(|&param| self.levels[param] = here);
        let mut is_before_effects = modified.is_some();
        let mut kept = Vec::with_capacity(self.f[region].insts.len());
        for inst in std::mem::take(&mut self.f[region].insts) {
            let op = self.f[inst].op;
            let needed = self.f[inst].args.iter().map(|&arg| self.levels[arg].loops).fold(floor, usize::max);
            let level = match op {
                Op::Load(access)
                    if !access.volatile && modified.is_some_and(|modified| !modified.may_modify(access)) =>
                {
                    needed.max(here.loops - 1)
                }
                Op::PanicIf(_) if is_before_effects => needed.max(here.loops - 1),
                _ if op.is_pure() => needed,
                _ => here.loops,
            };
            if level < here.loops && self.try_move(inst, level) {
                continue;
            }
            if op.is_construct() || op.may_stop() {
                modified = None;
            }
            let is_trap = matches!(op, Op::TrapIf(..));
            is_before_effects &= is_trap || !(op.has_effect() || op.is_convergent() || op.is_construct());
            self.construct(inst, floor, &mut kept);
            self.f[inst].results.iter().for_each(|&result| self.levels[result] = here);
            kept.push(inst);
        }
        self.f[region].insts = kept;
    }

    fn construct(&mut self, inst: Inst, floor: usize, before: &mut Vec<Inst>) {
        let op = self.f[inst].op;
        match op {
            Op::Loop(body) => {
                self.loops.push(Preheader { insts: Vec::new(), words: 0, peak: self.live.peak(inst) });
                self.region(body, floor, Some(self.summary.regions[body].modified));
                before.extend(self.loops.pop().into_iter().flat_map(|preheader| preheader.insts));
            }
            // Outside the body, the lanes that it turns on would not compute the value.
            Op::WholeWave(body) => self.region(body, self.loops.len(), None),
            _ => op.regions().for_each(|arm| {
                let leaves = matches!(op, Op::If(..)) && self.summary.regions[arm].breaks.is_empty();
                self.region(arm, if leaves { self.loops.len() } else { floor }, None);
            }),
        }
    }

    fn try_move(&mut self, inst: Inst, level: usize) -> bool {
        let f = &*self.f;
        let data = &self.f[inst];
        // An argument that was hoisted for this instruction alone no longer lives through the loop.
        let is_freed = |arg: &&Value| self.levels[**arg].has_moved && self.summary.uses[**arg] == 1;
        let growth_in = |words: &dyn Fn(Value) -> u32| {
            let added: u32 = data.results.iter().map(|&result| words(result)).sum();
            let freed: u32 = data.args.iter().filter(is_freed).map(|&arg| words(arg)).sum();
            added as i32 - freed as i32
        };
        let growth = growth_in(&|value| f.type_of(value).bits().div_ceil(32));
        let vector_growth = growth_in(&|value| self.live.words(f, value));

        let innermost = self.loops.len() - 1;
        let is_cheap = data.op.is_pure() && !data.args.is_empty() && cost(f, inst) < EXPENSIVE;
        if is_cheap && growth > 0 && self.loops[innermost].words + growth > MAX_CHEAP_WORDS {
            return false;
        }
        let peak = self.loops[level].peak;
        let available = if is_cheap { self.budget.spare(peak) } else { self.budget.room(peak) };
        if vector_growth > available as i32 {
            return false;
        }
        self.loops[innermost].words += growth;
        for preheader in &mut self.loops[level..] {
            preheader.peak = preheader.peak.saturating_add_signed(vector_growth);
        }
        self.loops[level].insts.push(inst);
        data.results.iter().for_each(|&result| self.levels[result] = Level { loops: level, has_moved: true });
        self.changed = true;
        true
    }
}
