//! What can be known or done before an iteration of a loop begins.

use hashbrown::HashSet;

use crate::analysis::affine::Element;
use crate::analysis::alias::ModSet;
use crate::analysis::induction::InductionVariable;
use crate::analysis::loops::Invariants;
use crate::ir::pattern::Node;
use crate::ir::{Access, Function, Inst, IntCondition, Op, Region, Sign, Space, Value};

/// A step has at most 40 bits and a batch at most 64 iterations, so elements smaller than this cannot wrap an address.
const ELEMENT_BYTES_BOUND: u64 = 1 << 16;

pub(super) struct Iteration<'a> {
    invariants: &'a Invariants,
    /// The induction variables, and what the body's own pure instructions compute from them and from invariants.
    derived: HashSet<Value>,
}

impl<'a> Iteration<'a> {
    pub fn new(f: &Function, body: Region, invariants: &'a Invariants, variables: &[InductionVariable]) -> Self {
        let mut iteration = Iteration { invariants, derived: variables.iter().map(|it| it.param).collect() };
        for &inst in &f[body].insts {
            if f[inst].op.is_pure() && f[inst].args.iter().all(|&arg| iteration.is_predictable(arg)) {
                iteration.derived.insert(f[inst].results[0]);
            }
        }
        iteration
    }

    pub fn is_predictable(&self, value: Value) -> bool {
        self.derived.contains(&value) || self.invariants.contains(value)
    }

    /// Whether `inst` is an `if` around a load that is likely to be taken until the last iterations, as
    /// `if base + lane < n` is.
    pub fn guards_tail(&self, f: &Function, inst: Inst) -> bool {
        let Op::If(then, otherwise) = f[inst].op else { return false };
        let condition = f[inst].args[0];
        let (Some((Op::Compare(IntCondition::Less(_)), &[index, limit])), true) =
            (f.producer(condition), self.derived.contains(&condition))
        else {
            return false;
        };
        // The length of a chunk is the least of its size and what is left of the slice.
        let whole_limit = if let Node::Unary(Op::Low, whole) = f.node(limit) { whole } else { limit };
        let is_in_chunk = self.invariants.contains(index) && f.operands(Op::Min(Sign::Unsigned), whole_limit).is_some();
        let is_load = |&inner: &Inst| matches!(f[inner].op, Op::Load(Access { space: Space::Global, .. }));
        (self.invariants.contains(limit) || is_in_chunk)
            && f.passes_through(otherwise, inst).is_some()
            && f.falls_through(then, inst).is_some()
            && f[then].insts.iter().any(is_load)
    }

    /// The loads among `insts` that may go in front of all earlier iterations, as far as they fit in `words_left`. Each
    /// of `counters` rises by a small step in every iteration.
    pub fn loads_ahead(
        &self,
        f: &Function,
        insts: &[Inst],
        is_in_bounds: impl Fn(Inst) -> bool,
        counters: &[Value],
        mut words_left: u32,
    ) -> Vec<Inst> {
        let mut all = Vec::new();
        for &inst in insts {
            all.push(inst);
            f[inst].op.regions().for_each(|arm| f.for_each_inst(arm, &mut |inner| all.push(inner)));
        }
        // If an iteration may stop the work-item or never end, the later ones might never have made their loads.
        let has_loop = all.iter().any(|&inst| matches!(f[inst].op, Op::Loop(_)));
        let may_stop = has_loop || insts.iter().any(|&inst| !f.always_completes(inst));

        let mut loads = Vec::new();
        for &load in insts {
            let Op::Load(access @ Access { volatile: false, space: Space::Global, .. }) = f[load].op else { continue };
            let words = f.bytes_of(access, &f[load].results).div_ceil(4);
            if words > words_left || !self.is_predictable(f[load].args[0]) || may_stop && !is_in_bounds(load) {
                continue;
            }
            let mut is_after_load = false;
            let is_unmodified = all.iter().all(|&other| {
                is_after_load |= other == load;
                !ModSet::of(f[other].op).may_modify(access)
                    || is_after_load && self.keep_to_own_element(f, load, other, counters)
            });
            if is_unmodified {
                words_left -= words;
                loads.push(load);
            }
        }
        loads
    }

    /// Whether `load` and `store` both stay within an element that differs in each iteration of a batch, as in
    /// `a[row + i] += 1`. The store then cannot change what a later iteration loads.
    fn keep_to_own_element(&self, f: &Function, load: Inst, store: Inst, counters: &[Value]) -> bool {
        let (Op::Load(read), Op::Store(written)) = (f[load].op, f[store].op) else { return false };
        let address = f[load].args[0];
        let Some(element) = Element::of(f, address) else { return false };
        f[store].args[0] == address
            && self.follows_counter(f, element.index, counters)
            && self.invariants.contains(element.start)
            && element.bytes < ELEMENT_BYTES_BOUND
            && element.covers(read, f.bytes_of(read, &f[load].results))
            && element.covers(written, f.bytes_of(written, &f[store].args[1..]))
    }

    /// Whether `index` is a counter with invariants added. Adding and extending map different values to different ones,
    /// and leave them less than 2^47 apart.
    fn follows_counter(&self, f: &Function, index: Value, counters: &[Value]) -> bool {
        let inner = match f.producer(index) {
            Some((Op::Extend(_), &[narrow])) => narrow,
            Some((Op::Add, &[a, b])) if self.invariants.contains(a) => b,
            Some((Op::Add, &[a, b])) if self.invariants.contains(b) => a,
            _ => return counters.contains(&index),
        };
        !self.invariants.contains(inner) && self.follows_counter(f, inner, counters)
    }
}
