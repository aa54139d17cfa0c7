//! Values that depend only on constants and the lane's number, such as `lane ^ 4` or `local_id.x % 32 == 0`.
//!
//! Such a value is evaluated for every lane, so it does not matter how a shuffle's pattern or a condition was written.

use std::cell::RefCell;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ir::{Axis, Function, Op, Region, Value, evaluate};

/// One bit for each lane, lane 0 lowest.
pub type LaneSet = u64;

/// The lane that each lane reads. A wave of 32 uses the first half.
pub type Sources = [u8; 64];

/// How many whole-wave regions enclose a place. Inside one, a value from outside is no longer a function of the lane: the
/// lanes that the region turned on have the first active lane's.
pub type WholeWaveDepth = usize;

/// How many operations deep an expression of the lane's number may be.
const MAX_HEIGHT: u8 = 8;
/// How deep a tree of `and`, `or` and `not` is searched for such expressions.
const MAX_LOGIC_DEPTH: u8 = 3;

/// A value for each work-item along x. It repeats: a table is one entry long, one wave long or one row of a group long.
type Table = Rc<[u64]>;

pub struct LaneValues<'a> {
    function: &'a Function,
    wave_size: usize,
    /// The group's extent along x, if it is fixed and a whole number of waves. `local_id.x` then tells the lane.
    row_length: Option<usize>,
    depths: SecondaryMap<Value, WholeWaveDepth>,
    /// For a function of the lane, the height of its expression. 0 for any other value.
    heights: SecondaryMap<Value, u8>,
    /// Filled on demand.
    tables: RefCell<HashMap<Value, Option<Table>>>,
}

impl<'a> LaneValues<'a> {
    pub fn compute(function: &'a Function, wave_size: usize) -> LaneValues<'a> {
        let row_length = function.signature.group_size.map(|[x, _, _]| x as usize);
        let mut values = LaneValues {
            function,
            wave_size,
            row_length: row_length.filter(|length| length.is_multiple_of(wave_size)),
            depths: SecondaryMap::new(),
            heights: SecondaryMap::new(),
            tables: RefCell::default(),
        };
        values.visit(function.body, 0);
        values
    }

    fn visit(&mut self, region: Region, depth: WholeWaveDepth) {
        let function = self.function;
        for &param in &function[region].params {
            self.depths[param] = depth;
        }
        for &inst in &function[region].insts {
            let data = &function[inst];
            for inner in data.op.regions() {
                self.visit(inner, depth + usize::from(matches!(data.op, Op::WholeWave(_))));
            }
            for &result in &data.results {
                self.depths[result] = depth;
            }
            if data.op.is_pure() && !function.type_of(data.results[0]).is_float() {
                self.heights[data.results[0]] = self.height(data.op, &data.args, depth).unwrap_or(0);
            }
        }
    }

    /// The height of the result of a pure operation, if that is a function of the lane.
    fn height(&self, op: Op, args: &[Value], depth: WholeWaveDepth) -> Option<u8> {
        match op {
            Op::LaneId | Op::WaveSize => Some(1),
            Op::LocalId(Axis::X) if depth == 0 && self.row_length.is_some() => Some(1),
            _ if args.is_empty() || op.reads_lane() || !args.iter().all(|&arg| self.is_known(arg, depth)) => None,
            _ => args.iter().map(|&arg| self.heights[arg] + 1).max().filter(|&height| height <= MAX_HEIGHT),
        }
    }

    fn is_known(&self, value: Value, depth: WholeWaveDepth) -> bool {
        match self.function.as_constant(value) {
            Some(_) => !self.function.type_of(value).is_float(),
            None => self.heights[value] > 0 && self.depths[value] == depth,
        }
    }

    pub fn depth_of(&self, value: Value) -> WholeWaveDepth {
        self.depths[value]
    }

    pub fn every_lane(&self) -> LaneSet {
        LaneSet::MAX >> (64 - self.wave_size)
    }

    /// `value` is a constant or a function of the lane.
    fn table(&self, value: Value) -> Option<Table> {
        let Some((op, args)) = self.function.producer(value) else {
            return self.function.as_constant(value).map(|bits| Table::from([bits]));
        };
        if let Some(table) = self.tables.borrow().get(&value) {
            return table.clone();
        }
        let table = match op {
            Op::WaveSize => Some(Table::from([self.wave_size as u64])),
            Op::LaneId => Some((0..self.wave_size as u64).collect()),
            Op::LocalId(_) => self.row_length.map(|length| (0..length as u64).collect()),
            _ => self.apply(op, args, value),
        };
        self.tables.borrow_mut().insert(value, table.clone());
        table
    }

    fn apply(&self, op: Op, args: &[Value], result: Value) -> Option<Table> {
        let tables: SmallVec<[Table; 3]> = args.iter().map(|&arg| self.table(arg)).collect::<Option<_>>()?;
        let arg_type = self.function.type_of(args[0]);
        let result_type = self.function.type_of(result);
        let entry = |item: usize| {
            let operands: SmallVec<[u64; 3]> = tables.iter().map(|table| table[item % table.len()]).collect();
            evaluate(op, arg_type, &operands, result_type)
        };
        (0..tables.iter().map(|table| table.len()).max()?).map(entry).collect()
    }

    /// Calls `visit` with each lane and each value that `value` has there in some wave, if those are known at `depth`.
    fn for_each_lane(&self, value: Value, depth: WholeWaveDepth, mut visit: impl FnMut(usize, u64)) -> Option<()> {
        let table = self.is_known(value, depth).then(|| self.table(value))??;
        for item in 0..table.len().max(self.wave_size) {
            visit(item % self.wave_size, table[item % table.len()]);
        }
        Some(())
    }

    /// The pattern of a shuffle from `lane`, if it is known and the same in every wave.
    pub fn sources(&self, lane: Value, depth: WholeWaveDepth) -> Option<Sources> {
        let mut sources = [0; 64];
        let mut seen: LaneSet = 0;
        let mut waves_agree = true;
        self.for_each_lane(lane, depth, |lane, source| {
            let source = (source % self.wave_size as u64) as u8;
            waves_agree &= seen >> lane & 1 == 0 || sources[lane] == source;
            sources[lane] = source;
            seen |= 1 << lane;
        })?;
        waves_agree.then_some(sources)
    }

    /// The lanes in which `condition` may be `sense`, in some wave. In the others it is not.
    pub fn lanes_that_may_be(&self, condition: Value, sense: bool, depth: WholeWaveDepth) -> LaneSet {
        self.search(condition, sense, depth, MAX_LOGIC_DEPTH)
    }

    fn search(&self, condition: Value, sense: bool, depth: WholeWaveDepth, levels: u8) -> LaneSet {
        let mut lanes = 0;
        let note = |lane: usize, holds: u64| lanes |= LaneSet::from((holds != 0) == sense) << lane;
        if self.for_each_lane(condition, depth, note).is_some() {
            return lanes;
        }
        let operand = |operand: Value, sense: bool| self.search(operand, sense, depth, levels - 1);
        match self.function.producer(condition).filter(|_| levels > 0) {
            Some((Op::Not, &[inner])) => operand(inner, !sense),
            // `a & b` is true, and `a | b` is false, only where both operands are.
            Some((op @ (Op::And | Op::Or), &[a, b])) if (op == Op::And) == sense => {
                operand(a, sense) & operand(b, sense)
            }
            Some((Op::And | Op::Or, &[a, b])) => operand(a, sense) | operand(b, sense),
            _ => self.every_lane(),
        }
    }

    /// The lanes in which `condition` holds, if it is known in every lane.
    pub fn lanes_where(&self, condition: Value, depth: WholeWaveDepth) -> Option<LaneSet> {
        let [if_true, if_false] = [true, false].map(|sense| self.lanes_that_may_be(condition, sense, depth));
        (if_true & if_false == 0).then_some(if_true)
    }
}

/// The members of `set`, in ascending order.
pub fn members(set: LaneSet) -> impl Iterator<Item = u8> + Clone {
    (0..64).filter(move |lane| set >> lane & 1 != 0)
}
