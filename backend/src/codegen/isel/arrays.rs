//! Accesses to local arrays, in indexed registers or in scratch memory.
//!
//! An array in registers is one tuple that is updated in place. Its run-time indices are uniform, since `waterfall` has
//! run.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use wavesmith_isa::{Modifiers, Op as Isa};

use super::Selector;
use super::bits::{Bits, Part};
use super::memory::Parts;
use super::scratch::FrameAddress;
use crate::ir::{self, Array, ArrayData, Home, Op, Subscript, Value, Width};
use crate::machine::{Condition, Constraint, Inst, Kind, Operand, RegisterClass, Terminator, Tuple};

/// A fill of scratch memory that takes more stores than this is a loop, with about half as many in each iteration.
const MAX_UNROLLED_STORES: u32 = 32;

#[derive(Default)]
pub struct ArrayHomes {
    /// The tuple of each array in the specialised copy of the kernel, and in the general one.
    tuples: SecondaryMap<Array, [Option<Tuple>; 2]>,
    /// The offset in the frame of each area.
    areas: HashMap<u32, u32>,
}

/// What a fill stores: `parts` over and over, until there are `count` of them.
struct Filling {
    parts: Parts,
    width: Width,
    count: u32,
}

impl Selector<'_> {
    #[inline(never)]
    pub(super) fn array_access(&mut self, inst: ir::Inst, array: Array) {
        let ir::InstData { op, ref args, ref results, .. } = self.function[inst];
        let data = self.function.arrays[array];
        let subscript = match op {
            Op::ArrayGet(subscript) | Op::ArraySet(subscript) => Some(subscript),
            _ => None,
        };
        let values = &args[usize::from(subscript.is_some())..];
        let written: Parts = values.iter().flat_map(|&value| Parts::from_slice(&self.bits(value))).collect();
        let words_read = (results.len() as u32 * data.element_words()) as u8;
        let read = match (data.home, subscript) {
            (Some(Home::Registers), Some(subscript)) => self.access_registers(subscript, args[0], &written, words_read),
            (Some(Home::Scratch(area)), Some(subscript)) => {
                let address = self.frame_address(area, subscript, args[0]);
                self.store_to_frame(address, data.width, &written);
                self.load_from_frame(address, data.width, words_read)
            }
            (Some(Home::Scratch(area)), None) => return self.fill_frame(area, Filling::new(data, written)),
            _ => unreachable!("`place_arrays` gives an array a home, and leaves no fill of registers"),
        };
        self.define_all(results, &read);
    }

    /// Writes `written` and reads `words_read` words, of which one is none.
    fn access_registers(&mut self, subscript: Subscript, index: Value, written: &[Part], words_read: u8) -> Parts {
        let data = self.function.arrays[subscript.array];
        let copy = usize::from(self.in_general_copy);
        let tuple = self.array_homes.tuples[subscript.array][copy]
            .unwrap_or_else(|| self.fresh_with(RegisterClass::Vector, data.words() as u8, Constraint::Indexed));
        self.array_homes.tuples[subscript.array][copy] = Some(tuple);
        // Each element gets a tuple of its own, so that a wide one is an aligned pair.
        let element_words = data.element_words() as u8;
        let results: Vec<_> = (0..words_read / element_words)
            .flat_map(|_| self.fresh(RegisterClass::Vector, element_words).words())
            .collect();

        if let Some(position) = subscript.position(self.function, index) {
            let words = || tuple.words().skip((position * data.element_words()) as usize);
            if !written.is_empty() {
                self.push(Inst::copy(words().zip(written.iter().map(|&part| part.into())), self.location));
            }
            // A copy would tell the allocator that the result equals the element for good.
            for (&result, word) in results.iter().zip(words()) {
                self.emit(Isa::VMovB32, &[result.into()], &[word.into()]);
            }
        } else {
            let index = self.first_lane(self.bits(index)).low();
            let index = self.scaled(index, data.element_words());
            let index = self.in_scalars(&[index]);
            let offsets = || (subscript.first * data.element_words()..).map(|word| Modifiers::offset(word as i32));
            for (&part, modifiers) in written.iter().zip(offsets()) {
                let srcs = [tuple.into(), index, part.into()];
                self.push(Inst { modifiers, ..Inst::new(Kind::WriteIndexed, &[tuple.into()], &srcs, self.location) });
            }
            for (&result, modifiers) in results.iter().zip(offsets()) {
                let srcs = [tuple.into(), index];
                self.push(Inst { modifiers, ..Inst::new(Kind::ReadIndexed, &[result.into()], &srcs, self.location) });
            }
        }
        results.into_iter().map(Part::Word).collect()
    }

    /// The offset of an area, which is as large as its largest array.
    fn area_offset(&mut self, area: u32) -> u32 {
        *self.array_homes.areas.entry(area).or_insert_with(|| {
            let arrays = self.function.arrays.values().filter(|data| data.home == Some(Home::Scratch(area)));
            self.machine.new_frame_area(arrays.map(ArrayData::bytes).max().unwrap_or(0).next_multiple_of(4))
        })
    }

    fn frame_address(&mut self, area: u32, subscript: Subscript, index: Value) -> FrameAddress {
        let element_bytes = self.function.arrays[subscript.array].element_bytes();
        let (variable, first) = match subscript.position(self.function, index) {
            Some(position) => (Part::ZERO, position),
            None => (self.scaled(self.bits(index).low(), element_bytes), subscript.first),
        };
        FrameAddress { variable, constant: self.area_offset(area) + first * element_bytes }
    }

    fn fill_frame(&mut self, area: u32, filling: Filling) {
        let start = self.area_offset(area);
        let part_bytes = filling.width.narrow_bytes().unwrap_or(4);
        let parts_in_store = if filling.width == Width::Whole { 4 } else { 1 };
        let period = filling.parts.len() as u32;
        let store = |this: &mut Self, variable: Part, numbers: std::ops::Range<u32>| {
            for first in numbers.clone().step_by(parts_in_store as usize) {
                let numbers = first..numbers.end.min(first + parts_in_store);
                let parts: Parts = numbers.map(|number| filling.parts[(number % period) as usize]).collect();
                let address = FrameAddress { variable, constant: start + first * part_bytes };
                this.store_to_frame(address, filling.width, &parts);
            }
        };
        let in_iteration = parts_in_store * (MAX_UNROLLED_STORES / 2).next_multiple_of(period);
        if filling.count <= 2 * in_iteration {
            return store(self, Part::ZERO, 0..filling.count);
        }

        // The first iteration stands before the loop, so that the loop finds the values in vector registers.
        store(self, Part::ZERO, 0..in_iteration);
        let looped = filling.count - filling.count % in_iteration;
        let step = in_iteration * part_bytes;
        let distance = self.fresh_with(RegisterClass::Scalar, 1, Constraint::Phi).first;
        self.push(Inst::copy([(distance, Operand::Constant(step.into()))], self.location));
        self.loop_depth += 1;
        self.next_block();
        let body = self.block();
        store(self, Part::Word(distance), 0..in_iteration);
        let next = self.binary(Op::Add, Part::Word(distance), Part::Constant(step));
        self.push(Inst::copy([(distance, next.into())], self.location));
        self.scalar(Isa::SCmpLtU32, 0, &[next.into(), Bits::from(looped * part_bytes)]);
        let after = self.new_block();
        self.lane_edges(&[body, after]);
        self.terminate(Terminator::Branch { when: Condition::Scc(true), taken: body, otherwise: after });
        self.loop_depth -= 1;
        self.start(after);
        store(self, Part::ZERO, looped..filling.count);
    }
}

impl Filling {
    /// Packs narrow constants into words. The last word may go beyond the array, but not beyond its area.
    fn new(data: ArrayData, pattern: Parts) -> Filling {
        let constant = |part: &Part| Bits::from(*part).as_constant();
        let constants: Option<Vec<u64>> = pattern.iter().map(constant).collect();
        let Some((constants, size)) = constants.zip(data.width.narrow_bytes()) else {
            return Filling { parts: pattern, width: data.width, count: data.words() };
        };
        let element_bytes = constants.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size as usize));
        let bytes: Vec<u8> = element_bytes.cycle().take(4 * constants.len()).collect();
        let parts = bytes.as_chunks().0.iter().map(|&word| Part::Constant(u32::from_le_bytes(word))).collect();
        Filling { parts, width: Width::Whole, count: data.bytes().div_ceil(4) }
    }
}
