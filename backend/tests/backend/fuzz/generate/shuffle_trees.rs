//! Reductions and scans: shuffles of a known pattern that alternate with arithmetic, and of which only some lanes may
//! be used.

use wavesmith_backend::ir::Type::{Bool, F32, F64, I32, I64};
use wavesmith_backend::ir::{Axis, Exit, Inst, IntCondition, Location, Op, Sign, Type, Value, Values};

use super::{Facts, Features, Generator, Spread};

const INTEGER_OPS: [Op; 8] =
    [Op::Add, Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Min(Sign::Signed), Op::Max(Sign::Unsigned)];
const FLOAT_OPS: [Op; 5] = [Op::FAdd, Op::FSub, Op::FMul, Op::FMin, Op::FMax];
const DISTANCES: [u64; 6] = [1, 2, 4, 8, 16, 32];

/// What the steps of one tree have in common.
#[derive(Clone, Copy)]
struct Tree {
    op: Op,
    lane: Value,
    /// How a distance and the lane give the source.
    direction: Op,
    /// A fallback that has nothing to do with the shuffled value.
    unrelated: Value,
}

impl Generator {
    pub(super) fn shuffle_tree(&mut self) {
        let ty = if self.has(Features::FLOATS) && self.one_in(2) { F32 } else { I32 };
        let ty = if self.has(Features::WIDE) && self.one_in(4) { widened(ty) } else { ty };
        let op = if ty.is_float() { self.pick(&FLOAT_OPS) } else { self.pick(&INTEGER_OPS) };
        let lane = self.emit(Op::LaneId, &[], I32);
        let mut value = self.apart(Spread::Lane, |this| this.differing_by_lane(ty, lane));
        let mut distances = DISTANCES[self.below(3) as usize..4 + self.below(3) as usize].to_vec();
        if self.one_in(2) {
            distances.reverse();
        }
        let direction = self.pick(&[Op::Xor, Op::Xor, Op::Add, Op::Sub]);
        let unrelated = self.apart(Spread::Lane, |this| this.operand(ty));
        let tree = Tree { op, lane, direction, unrelated };
        let last_in_branch = distances.pop_if(|_| self.one_in(3));
        for distance in distances {
            value = self.step(tree, value, distance);
        }
        if let Some(distance) = last_in_branch {
            value = self.in_branch(ty, lane, |this| this.step(tree, value, distance));
        }
        let value = self.in_some_lanes(value, lane);
        let value = if ty.is_float() { self.without_nan(value) } else { value };
        let value = if ty.is_float() { self.without_negative_zero(value) } else { value };
        self.name(value);
    }

    fn differing_by_lane(&mut self, ty: Type, lane: Value) -> Value {
        let seed = self.operand(I32);
        let spread = self.with_constant(Op::Mul, lane, 0x9e37_79b9);
        let word = self.emit(Op::Xor, &[seed, spread], I32);
        match ty {
            I32 => word,
            I64 => self.emit(Op::Pair, &[word, spread], I64),
            _ => self.emit(Op::IntToFloat(Sign::Signed), &[word], ty),
        }
    }

    /// Combines `value` with that of `distance` lanes away.
    fn step(&mut self, tree: Tree, value: Value, distance: u64) -> Value {
        let ty = self.type_of(value);
        let moved = self.moved(tree, value, distance);
        let mut operands = if self.one_in(2) { [value, moved] } else { [moved, value] };
        for operand in &mut operands {
            if ty.is_float() && self.one_in(6) {
                let modifier = self.pick(&[Op::FNeg, Op::FAbs]);
                *operand = self.emit(modifier, &[*operand], ty);
            }
        }
        self.emit(tree.op, &operands, ty)
    }

    /// `value` from `distance` lanes away, or a fallback in some lanes and wherever that lane is inactive.
    fn moved(&mut self, tree: Tree, value: Value, distance: u64) -> Value {
        let Tree { lane, direction, unrelated, .. } = tree;
        let ty = self.type_of(value);
        let source = if direction == Op::Sub && distance >= 16 && self.one_in(2) {
            // The last lane of the run below, as in a scan.
            let run = self.with_constant(Op::And, lane, !(distance - 1));
            self.with_constant(Op::Sub, run, 1)
        } else {
            self.with_constant(direction, lane, distance)
        };
        let is_in_range = match self.below(4) {
            0 if distance < 16 => {
                let column = self.with_constant(Op::And, lane, 15);
                let distance = self.word(distance as u32);
                self.emit(Op::Compare(IntCondition::LessOrEqual(Sign::Unsigned)), &[distance, column], Bool)
            }
            0 => {
                let bit = self.with_constant(Op::And, lane, distance);
                self.equals(bit, distance)
            }
            1 => {
                let size = self.emit(Op::WaveSize, &[], I32);
                self.emit(Op::Compare(IntCondition::Less(Sign::Unsigned)), &[source, size], Bool)
            }
            _ => self.function.constant(Bool, 1),
        };
        let zero = self.function.constant(ty, 0);
        let fallback = self.pick(&[value, value, zero, unrelated]);
        self.shuffle_or(value, source, is_in_range, fallback)
    }

    fn shuffle_or(&mut self, value: Value, source: Value, is_in_range: Value, fallback: Value) -> Value {
        let shuffled = self.shuffle_words(value, source);
        let is_active = self.emit(Op::IsLaneActive, &[source], Bool);
        let is_taken = self.emit(Op::And, &[is_in_range, is_active], Bool);
        self.emit(Op::Select, &[is_taken, shuffled, fallback], self.type_of(value))
    }

    fn shuffle_words(&mut self, value: Value, source: Value) -> Value {
        match self.type_of(value) {
            I64 => {
                let halves = [Op::Low, Op::High].map(|half| {
                    let half = self.emit(half, &[value], I32);
                    self.shuffle_words(half, source)
                });
                self.emit(Op::Pair, &halves, I64)
            }
            ty @ (F32 | F64) => {
                let bits = self.emit(Op::Bitcast, &[value], if ty == F32 { I32 } else { I64 });
                let bits = self.shuffle_words(bits, source);
                self.emit(Op::Bitcast, &[bits], ty)
            }
            _ => self.emit(Op::Shuffle, &[value, source], I32),
        }
    }

    /// What `compute` gives in the lanes on one side of a test of the lane, and zero in the others.
    fn in_branch(&mut self, ty: Type, lane: Value, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        let (within, _) = self.position_in_run(lane);
        let bound = self.pick(&[1, 4, 8, 12, 16, 32]);
        let condition = self.with_constant(Op::Compare(IntCondition::Less(Sign::Unsigned)), within, bound);
        let zero = self.function.constant(ty, 0);
        let mut arms = [(); 2].map(|()| self.function.new_region());
        let leave = |construct: Inst, value: Value| Exit::Break(construct, Values::from_slice(&[value]));
        let construct = if self.one_in(2) {
            let branch = self.function.append(self.region, Op::If(arms[0], arms[1]), &[condition], Location::NONE);
            self.current.random.shuffle(&mut arms);
            self.inside(arms[0], |this| leave(branch, compute(this)));
            self.inside(arms[1], |_| leave(branch, zero));
            branch
        } else {
            // The other lanes leave a block early.
            let body = self.function.new_region();
            let block = self.function.append(self.region, Op::Block(body), &[], Location::NONE);
            self.inside(body, |this| {
                let guard = this.function.append(body, Op::If(arms[0], arms[1]), &[condition], Location::NONE);
                this.inside(arms[0], |_| leave(block, zero));
                this.inside(arms[1], |_| Exit::Break(guard, Values::new()));
                leave(block, compute(this))
            });
            block
        };
        let result = self.function.add_result(construct, ty);
        self.set_facts(result, Facts { spread: Spread::Lane, loose: ty.is_float() });
        result
    }

    /// The work-item's position in a run of 16, 32 or 64, and the last such position.
    fn position_in_run(&mut self, lane: Value) -> (Value, u64) {
        let position = if self.one_in(3) { self.emit(Op::LocalId(Axis::X), &[], I32) } else { lane };
        let last = self.pick(&[15, 31, 63]);
        (self.with_constant(Op::And, position, last), last)
    }

    /// A value that depends on `value` in every lane, in one lane, or in one lane of each run.
    fn in_some_lanes(&mut self, value: Value, lane: Value) -> Value {
        let ty = self.type_of(value);
        let zero = self.function.constant(ty, 0);
        match self.below(4) {
            0 => value,
            1 => {
                let source = self.pick(&[0, 31, 63, 63]);
                let source = self.word(source);
                let always = self.function.constant(Bool, 1);
                self.shuffle_or(value, source, always, zero)
            }
            _ => {
                let (within, last) = self.position_in_run(lane);
                let chosen = self.pick(&[0, last]);
                let is_chosen = self.equals(within, chosen);
                self.emit(Op::Select, &[is_chosen, value, zero], ty)
            }
        }
    }
}

fn widened(ty: Type) -> Type {
    if ty == F32 { F64 } else { I64 }
}
