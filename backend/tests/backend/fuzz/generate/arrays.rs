//! Local arrays. Their lengths, and the kernel's group size and `spill`, lead to each of the forms that they can take.

use wavesmith_backend::ir::Type::I32;
use wavesmith_backend::ir::{Array, ArrayData, Op, Subscript, Value, Width};

use super::{Generator, Named};

/// The most words that the arrays of a kernel without `spill` have together, so that it is seldom refused.
const WORDS_WITHOUT_SPILL: u32 = 100;

impl Generator {
    /// Declares an array, which later statements of the region may use, and writes all of it.
    pub(super) fn declare_array(&mut self) -> Array {
        let narrow = self.pick(&[Width::U8, Width::I8, Width::U16, Width::I16]);
        let (element, width) = if self.one_in(4) { (I32, narrow) } else { (self.storable_type(), Width::Whole) };
        let length = self.pick(&[2, 5, 6, 8, 8, 12, 18, 33, 48, 90, 90, 300, 701]);
        let array = self.function.arrays.push(ArrayData { element, width, length, home: None });
        let words: u32 = self.function.arrays.values().map(ArrayData::words).sum();
        self.function.signature.spill |= words > WORDS_WITHOUT_SPILL;
        // The array can be used for as long as this entry is in scope.
        let name = self.current.random.u64(..);
        let value = self.word(length);
        self.scope.push(Named { value, name, awaits_use: false });
        self.arrays.push((array, name));
        self.rewrite_array(array);
        array
    }

    fn rewrite_array(&mut self, array: Array) {
        let data = self.function.arrays[array];
        if data.length > 48 || self.one_in(2) {
            let period = self.pick(&[1, 1, 2, 3]);
            let pattern = self.elements(array, if data.length.is_multiple_of(period) { period } else { 1 });
            return self.effect(Op::ArrayFill(array), &pattern);
        }
        let choices = self.elements(array, 5);
        let values: Vec<Value> = (0..data.length).map(|_| self.pick(&choices)).collect();
        let run = self.run_length(array) as usize;
        for (first, values) in (0..).step_by(run).zip(values.chunks(run)) {
            let args = [&[self.word(0)], values].concat();
            self.effect(Op::ArraySet(Subscript::at(array, first)), &args);
        }
    }

    fn elements(&mut self, array: Array, count: u32) -> Vec<Value> {
        let element = |_| {
            let value = self.operand(self.function.arrays[array].element);
            self.settled(value)
        };
        (0..count).map(element).collect()
    }

    /// How many elements an access moves.
    fn run_length(&mut self, array: Array) -> u32 {
        let data = self.function.arrays[array];
        self.pick(&[1, 1, 1, 2, 3, 4]).min(data.widest_access() as u32).min(data.length)
    }

    fn array_in_scope(&mut self) -> Array {
        let is_in_scope = |&&(_, name): &&(Array, u64)| self.scope.iter().any(|named| named.name == name);
        let arrays: Vec<Array> = self.arrays.iter().filter(is_in_scope).map(|&(array, _)| array).collect();
        if arrays.is_empty() || self.one_in(12) { self.declare_array() } else { self.pick(&arrays) }
    }

    /// A subscript for `run` elements, and an index that it admits. Most are near the start, so that accesses overlap.
    fn subscript(&mut self, array: Array, run: u32) -> (Subscript, Value) {
        let last = self.function.arrays[array].length - run;
        let first = if self.one_in(8) { last } else { self.below(last.min(3) + 1) };
        if self.one_in(3) {
            return (Subscript::at(array, first), self.word(0));
        }
        let step = self.pick(&[1, 1, 1, 2, 3, 4]);
        let count = (last - first) / step + 1;
        let reached = if self.one_in(2) { count } else { count.min(4) };
        let number = self.apart(self.current.limit, |generator| generator.index_below(reached));
        (Subscript { array, first, step, count }, self.with_constant(Op::Mul, number, step.into()))
    }

    pub(super) fn read_array(&mut self) {
        let array = self.array_in_scope();
        let run = self.run_length(array);
        let (subscript, index) = self.subscript(array, run);
        let types = vec![self.function.arrays[array].element; run as usize];
        for value in self.emit_many(Op::ArrayGet(subscript), &[index], &types) {
            self.name(value);
        }
    }

    pub(super) fn write_array(&mut self) {
        let array = self.array_in_scope();
        if self.one_in(10) {
            return self.rewrite_array(array);
        }
        let run = self.run_length(array);
        let (subscript, index) = self.subscript(array, run);
        let args = [vec![index], self.elements(array, run)].concat();
        self.effect(Op::ArraySet(subscript), &args);
    }
}
