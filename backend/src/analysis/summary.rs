//! Region summaries: what a pass needs to know about a region before it enters it.
//!
//! A summary describes the function as it was when the summary was made. A region made later has an empty summary.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::alias::ModSet;
use crate::ir::{Exit, Function, Inst, MAX_NESTING, Op, Region, Value};

/// Regions whose exits go to one place, in program order.
pub(crate) type Edges = SmallVec<[Region; 2]>;

/// A region with everything inside it.
#[derive(Clone, Default)]
pub(crate) struct RegionSummary {
    /// The exits in here that break to the construct that owns the region.
    pub breaks: Edges,
    /// The exits in here that continue the loop that owns the region.
    pub continues: Edges,
    pub modified: ModSet,
    /// The number of instructions.
    pub size: u32,
    /// How deep constructs nest in here.
    pub height: u32,
    pub has_loop: bool,
    pub has_convergent: bool,
    pub has_barrier: bool,
}

/// The summaries of all regions.
pub(crate) struct FunctionSummary {
    pub regions: SecondaryMap<Region, RegionSummary>,
    /// How often each value is used.
    pub uses: SecondaryMap<Value, u32>,
    /// Whether there is a whole-wave body anywhere. No return may stand in one.
    pub has_whole_wave: bool,
    /// The region of each enclosing construct that the sweep is in.
    open: Vec<(Inst, Region)>,
}

impl FunctionSummary {
    pub fn new(f: &Function) -> FunctionSummary {
        let mut summary = FunctionSummary {
            regions: SecondaryMap::new(),
            uses: SecondaryMap::new(),
            has_whole_wave: false,
            open: Vec::new(),
        };
        summary.regions.resize(f.regions.len());
        summary.uses.resize(f.value_count());
        summary.region(f, f.body);
        summary
    }

    fn region(&mut self, f: &Function, region: Region) {
        let mut total = RegionSummary { size: f[region].insts.len() as u32, ..RegionSummary::default() };
        for &inst in &f[region].insts {
            let op = f[inst].op;
            self.count_uses(&f[inst].args);
            total.modified.add(ModSet::of(op));
            total.has_convergent |= op.is_convergent();
            total.has_barrier |= op == Op::Barrier;
            self.has_whole_wave |= matches!(op, Op::WholeWave(_));
            total.has_loop |= matches!(op, Op::Loop(_));
            for inner in op.regions() {
                self.open.push((inst, inner));
                self.region(f, inner);
                self.open.pop();
                let inner = &self.regions[inner];
                total.modified.add(inner.modified);
                total.size += inner.size;
                total.height = total.height.max(inner.height + 1);
                total.has_barrier |= inner.has_barrier;
                total.has_loop |= inner.has_loop;
                total.has_convergent |= inner.has_convergent;
            }
        }
        self.exit(&f[region].exit, region);
        let RegionSummary { breaks, continues, .. } = std::mem::take(&mut self.regions[region]);
        self.regions[region] = RegionSummary { breaks, continues, ..total };
    }

    fn exit(&mut self, exit: &Exit, from: Region) {
        self.count_uses(exit.args());
        let (Exit::Break(target, _) | Exit::Continue(target, _)) = exit else { return };
        let &(_, arm) = self.open.iter().rfind(|(open, _)| open == target).expect("an exit's target encloses it");
        let summary = &mut self.regions[arm];
        let edges = if matches!(exit, Exit::Break(..)) { &mut summary.breaks } else { &mut summary.continues };
        edges.push(from);
    }

    fn count_uses(&mut self, values: &[Value]) {
        for &value in values {
            self.uses[value] += 1;
        }
    }

    /// Whether a pass may nest the function's constructs a few times deeper than they are.
    pub fn has_headroom(&self, f: &Function) -> bool {
        self.regions[f.body].height as usize <= MAX_NESTING / 8
    }
}
