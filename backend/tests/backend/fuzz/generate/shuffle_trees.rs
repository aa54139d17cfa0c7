//! Reductions and scans: shuffles of a known pattern that alternate with arithmetic, and of which only some lanes may
//! be used.

use wavesmith_backend::ir::Type::{Bool, F32, F64, I32, I64};
use wavesmith_backend::ir::{Axis, IntCondition, Op, Sign, Type, Value};

use super::{Features, Generator, Spread};

const INTEGER_OPS: [Op; 8] =
    [Op::Add, Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Min(Sign::Signed), Op::Max(Sign::Unsigned)];
const FLOAT_OPS: [Op; 5] = [Op::FAdd, Op::FSub, Op::FMul, Op::FMin, Op::FMax];
const DISTANCES: [u64; 6] = [1, 2, 4, 8, 16, 32];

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
        for distance in distances {
            let moved = self.step(value, lane, direction, distance);
            let operands = if self.one_in(2) { [value, moved] } else { [moved, value] };
            value = self.emit(op, &operands, ty);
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

    /// `value` from `distance` lanes away, or a fallback in some lanes and wherever that lane is inactive.
    fn step(&mut self, value: Value, lane: Value, direction: Op, distance: u64) -> Value {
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
        let fallback = self.pick(&[value, value, zero]);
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
                let position = if self.one_in(3) { self.emit(Op::LocalId(Axis::X), &[], I32) } else { lane };
                let last = self.pick(&[15, 31, 63]);
                let within = self.with_constant(Op::And, position, last);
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
