//! Local arrays: each work-item's own rows of scalars, which are read and written by index.
//!
//! An array has no address, and no value stands for one. Each element is written before it is read, on every path:
//! [`reads_before_writes`] is the rule, and the verifier enforces it.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Array, Exit, Function, Inst, Op, Region, Type, Value, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayData {
    /// Not `Bool`.
    pub element: Type,
    /// A narrow element is an `I32`, which a write truncates and a read extends.
    pub width: Width,
    pub length: u32,
    /// `None` until `place_arrays` has run.
    pub home: Option<Home>,
}

/// Where instruction selection is to keep an array. It does not change what the array means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Adjacent vector registers, with a word for each narrow element.
    Registers,
    /// The area of scratch memory with this number. Arrays whose lives do not overlap may have the same one.
    Scratch(u32),
}

impl ArrayData {
    pub const MAX_LENGTH: u32 = 1 << 16;
    /// The most that one read or write moves.
    pub const MAX_ACCESS_BYTES: u32 = 16;

    /// The size of an element in memory.
    pub fn element_bytes(&self) -> u32 {
        self.width.narrow_bytes().unwrap_or(self.element.bytes())
    }

    pub fn bytes(&self) -> u32 {
        self.length * self.element_bytes()
    }

    /// The registers that an element takes.
    pub fn element_words(&self) -> u32 {
        self.element.bytes() / 4
    }

    pub fn words(&self) -> u32 {
        self.length * self.element_words()
    }

    /// How many neighbouring elements one read or write may move.
    pub fn widest_access(&self) -> usize {
        if self.width == Width::Whole { (ArrayData::MAX_ACCESS_BYTES / self.element.bytes()) as usize } else { 1 }
    }
}

/// The operand of a read or a write. The access starts at the element `first + index`, where the index is one of the
/// `count` numbers 0, `step`, `2 * step` and so on.
///
/// In a `[(u32, u32); 8]`, `a[i].1` has `first` 1, `step` 2 and `count` 8, and its index is `2 * i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subscript {
    pub array: Array,
    pub first: u32,
    pub step: u32,
    pub count: u32,
}

impl Subscript {
    /// One position, for the index 0.
    pub fn at(array: Array, position: u32) -> Subscript {
        Subscript { array, first: position, step: 1, count: 1 }
    }

    /// Whether the index may have these bits.
    pub fn admits(self, index: u64) -> bool {
        index.is_multiple_of(self.step.into()) && index / u64::from(self.step) < self.count.into()
    }

    /// Each index that is admitted, in order.
    pub fn indices(self) -> impl Iterator<Item = u32> {
        (0..self.count).map(move |number| number * self.step)
    }

    /// The element at which the access starts, if that is known at compile time.
    pub fn position(self, function: &Function, index: Value) -> Option<u32> {
        let index = if self.count == 1 { 0 } else { function.as_constant(index)? };
        self.admits(index).then(|| self.first + index as u32)
    }
}

impl Op {
    /// The array that the operation reads or writes.
    pub fn array(self) -> Option<Array> {
        match self {
            Op::ArrayFill(array) => Some(array),
            Op::ArrayGet(subscript) | Op::ArraySet(subscript) => Some(subscript.array),
            _ => None,
        }
    }
}

/// The accesses that some path reaches too early, in program order.
///
/// A read at a known position needs its own elements to have been written. Any access at a run-time index needs all
/// of the array to have been. Only a fill, and a write at a known position, count as writing.
pub(crate) fn reads_before_writes(function: &Function) -> Vec<Inst> {
    if function.arrays.is_empty() {
        return Vec::new();
    }
    let mut first_bits = SecondaryMap::new();
    let mut bits = 0;
    for (array, data) in &function.arrays {
        first_bits[array] = bits;
        bits += data.length as usize;
    }
    let mut walk = Walk { function, first_bits, at_end: SecondaryMap::new(), early: Vec::new() };
    walk.region(function.body, Written { elements: vec![0; bits.div_ceil(64)], arrays: EntitySet::new() });
    walk.early
}

/// What has certainly been written.
#[derive(Clone)]
struct Written {
    /// A bit for each element of each array.
    elements: Vec<u64>,
    /// Some of the arrays whose bits are all set, so that those need not be searched again.
    arrays: EntitySet<Array>,
}

impl Written {
    fn add(&mut self, bits: std::ops::Range<usize>) {
        bits.for_each(|bit| self.elements[bit / 64] |= 1 << (bit % 64));
    }

    fn has(&self, mut bits: std::ops::Range<usize>) -> bool {
        bits.all(|bit| self.elements[bit / 64] >> (bit % 64) & 1 != 0)
    }

    fn intersect(&mut self, other: &Written) {
        self.elements.iter_mut().zip(&other.elements).for_each(|(ours, theirs)| *ours &= theirs);
        let arrays: Vec<Array> = self.arrays.iter().filter(|&array| !other.arrays.contains(array)).collect();
        arrays.into_iter().for_each(|array| _ = self.arrays.remove(array));
    }
}

struct Walk<'a> {
    function: &'a Function,
    /// The bit of each array's first element.
    first_bits: SecondaryMap<Array, usize>,
    /// For each open construct, what all the breaks to it so far have written.
    at_end: SecondaryMap<Inst, Option<Box<Written>>>,
    early: Vec<Inst>,
}

impl Walk<'_> {
    /// One visit of a loop is enough, since a later iteration starts with at least what the first one had.
    fn region(&mut self, region: Region, mut written: Written) {
        let function = self.function;
        for &inst in &function[region].insts {
            let op = function[inst].op;
            if let Some(array) = op.array() {
                self.access(inst, array, &mut written);
            } else if op.is_construct() {
                op.regions().for_each(|inner| self.region(inner, written.clone()));
                let Some(after) = self.at_end[inst].take() else { return };
                written = *after;
            }
        }
        if let Exit::Break(target, _) = function[region].exit {
            match &mut self.at_end[target] {
                Some(earlier) => earlier.intersect(&written),
                none => *none = Some(Box::new(written)),
            }
        }
    }

    fn access(&mut self, inst: Inst, array: Array, written: &mut Written) {
        let data = &self.function[inst];
        if written.arrays.contains(array) {
            return;
        }
        let start = self.first_bits[array];
        let whole = start..start + self.function.arrays[array].length as usize;
        let (Op::ArrayGet(subscript) | Op::ArraySet(subscript)) = data.op else {
            written.arrays.insert(array);
            return written.add(whole);
        };
        match subscript.position(self.function, data.args[0]).map(|position| start + position as usize) {
            Some(first) if data.results.is_empty() => written.add(first..first + data.args.len() - 1),
            Some(first) if written.has(first..first + data.results.len()) => {}
            None if written.has(whole) => _ = written.arrays.insert(array),
            _ => self.early.push(inst),
        }
    }
}
