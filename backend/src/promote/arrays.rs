//! Parts of variables that become arrays of the IR.
//!
//! Whether a variable is still indexed at run time is known only once its loops have been unrolled. So promotion first
//! runs with every variable in slots. If indices remain that choose among more than a few elements, it notes the slots
//! that they may reach in an [`ArrayPlan`], and starts again. This time those *spans* are arrays, and their slots stay
//! unset. The rest of such a variable, like the `len` beside a stack's `items`, is in slots as before.
//!
//! An array has one element for each slot. Where the leaves differ in type, the elements are integers as wide as the
//! widest of them.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Promoter;
use super::control::Jump;
use super::ids::{Declaration, Variable};
use super::leaf::{Kind, Leaf, Leaves};
use super::target::{Base, Target};
use crate::ir::{self, Array, ArrayData, Location, Op, Sign, Space, Subscript, Type, Value, Values, Width};
use crate::mir::Int;

/// The most leaves that a repeated element may have for a fill to write it.
const LONGEST_PATTERN: usize = 16;

/// Slots, counted from the start of their variable.
pub(super) type Span = Range<u32>;

/// What the runs of promotion so far have found out.
#[derive(Default)]
pub(super) struct ArrayPlan {
    /// No two spans of a variable overlap.
    spans: HashMap<Declaration, Vec<Span>>,
    /// The variables that must stay in slots: those that a whole-wave region touches, where idle lanes would have no
    /// array, and those that hold a pointer that is more than a global address.
    pinned: HashSet<Declaration>,
    /// Whether the plan has changed during this run.
    pub has_changed: bool,
}

impl ArrayPlan {
    fn add(&mut self, declaration: Declaration, mut new: Span) {
        let spans = self.spans.entry(declaration).or_default();
        for old in spans.extract_if(.., |old| old.start < new.end && new.start < old.end).collect::<Vec<_>>() {
            new = new.start.min(old.start)..new.end.max(old.end);
        }
        spans.push(new);
        self.has_changed = true;
    }
}

#[derive(Default)]
pub(super) struct Arrays {
    pub plan: ArrayPlan,
    /// Constants, and the variables that promotion makes for itself, have none.
    declarations: SecondaryMap<Variable, Option<Declaration>>,
    of_variables: HashMap<Variable, SmallVec<[(Span, Array); 1]>>,
}

impl Arrays {
    pub fn following(plan: ArrayPlan) -> Arrays {
        Arrays { plan: ArrayPlan { has_changed: false, ..plan }, ..Arrays::default() }
    }
}

/// The narrowest elements that hold leaves of all these kinds.
fn element_for(kinds: &[Kind]) -> (Type, Width) {
    let holds = |sign: Sign, bits: u8| {
        kinds.iter().all(|kind| match *kind {
            Kind::Bool => true,
            Kind::Int(Int { sign: own_sign, bits: own_bits }) if own_sign == sign => own_bits <= bits,
            Kind::Int(int) => sign == Sign::Signed && int.bits < bits,
            _ => false,
        })
    };
    let widths = [
        (Sign::Unsigned, 8, Width::U8),
        (Sign::Signed, 8, Width::I8),
        (Sign::Unsigned, 16, Width::U16),
        (Sign::Signed, 16, Width::I16),
    ];
    if let Some((_, _, width)) = widths.into_iter().find(|&(sign, bits, _)| holds(sign, bits)) {
        return (Type::I32, width);
    }
    let first = kinds[0].ty();
    let element = if kinds.iter().all(|kind| kind.ty() == first) {
        first
    } else if kinds.iter().any(|kind| kind.ty().bits() == 64) {
        Type::I64
    } else {
        Type::I32
    };
    (element, Width::Whole)
}

impl Promoter<'_> {
    /// A new variable for `declaration`, with the arrays that the plan gives it.
    pub(super) fn add_variable(&mut self, declaration: Declaration, kinds: Range<usize>) -> Variable {
        let variable = self.slots.add(kinds, &[]);
        self.arrays.declarations[variable] = Some(declaration);
        let plan = &self.arrays.plan;
        if let Some(spans) = plan.spans.get(&declaration).filter(|_| !plan.pinned.contains(&declaration)).cloned() {
            let add_array = |span: Span| {
                let (element, width) = element_for(self.kinds_in(variable, span.clone()));
                let data = ArrayData { element, width, length: span.len() as u32, home: None };
                (span, self.function.arrays.push(data))
            };
            let arrays = spans.into_iter().map(add_array).collect();
            self.arrays.of_variables.insert(variable, arrays);
        }
        variable
    }

    fn kinds_in(&self, variable: Variable, span: Span) -> &[Kind] {
        &self.shapes.kinds[self.slots.kinds(variable)][span.start as usize..span.end as usize]
    }

    /// How many registers an array of these slots would take.
    pub(super) fn words_in(&self, variable: Variable, span: Span) -> u32 {
        span.len() as u32 * element_for(self.kinds_in(variable, span)).0.bytes() / 4
    }

    pub(super) fn may_hold_array(&self, variable: Variable) -> bool {
        let is_free = |declaration| !self.arrays.plan.pinned.contains(&declaration);
        self.arrays.declarations[variable].is_some_and(is_free) && !self.is_inside(Jump::Whole)
    }

    /// Makes these slots an array in the next run.
    pub(super) fn plan_array(&mut self, variable: Variable, span: Span) {
        if let Some(declaration) = self.arrays.declarations[variable] {
            self.arrays.plan.add(declaration, span);
        }
    }

    /// Keeps `variable` in slots from the next run on. The code of this run is dropped.
    fn pin(&mut self, variable: Variable) {
        self.arrays.plan.pinned.extend(self.arrays.declarations[variable]);
        self.arrays.plan.has_changed = true;
    }

    /// The arrays of `variable` that have any of these slots.
    fn arrays_in(&mut self, variable: Variable, span: &Span) -> SmallVec<[(Span, Array); 1]> {
        if self.arrays.of_variables.is_empty() {
            return SmallVec::new();
        }
        let all = self.arrays.of_variables.get(&variable).into_iter().flatten();
        let found: SmallVec<_> = all.filter(|(own, _)| own.start < span.end && span.start < own.end).cloned().collect();
        if !found.is_empty() && self.is_inside(Jump::Whole) {
            self.pin(variable);
        }
        found
    }

    /// The array that has all of these slots, and the position in it of the first.
    pub(super) fn array_around(&mut self, variable: Variable, span: &Span) -> Option<(Array, u32)> {
        let (own, array) = self.arrays_in(variable, span).pop()?;
        (own.start <= span.start && span.end <= own.end).then(|| (array, span.start - own.start))
    }

    /// Begins a life of `variable`. Without a value it is only declared.
    pub(super) fn begin_variable(&mut self, variable: Variable, value: &[Leaf]) {
        if self.arrays_in(variable, &(0..value.len() as u32)).is_empty() {
            return self.slots.begin(variable, value);
        }
        self.slots.begin(variable, &[]);
        self.write_slots(variable, 0, value);
    }

    /// The leaves of these slots, wherever they are.
    pub(super) fn read_slots(&mut self, variable: Variable, span: Span) -> Leaves {
        let first = self.slots.range(variable).start;
        let mut leaves = self.slots.read(first + span.start as usize..first + span.end as usize);
        for (own, array) in self.arrays_in(variable, &span) {
            let common = own.start.max(span.start)..own.end.min(span.end);
            let first_kind = self.slots.kinds(variable).start + common.start as usize;
            let zero = self.word(0);
            let subscript = Subscript::at(array, common.start - own.start);
            let read = self.read_array(subscript, zero, first_kind..first_kind + common.len());
            leaves[(common.start - span.start) as usize..][..read.len()].copy_from_slice(&read);
        }
        leaves
    }

    /// Writes the slots from `start` on, wherever they are.
    pub(super) fn write_slots(&mut self, variable: Variable, start: u32, value: &[Leaf]) {
        let span = start..start + value.len() as u32;
        let arrays = self.arrays_in(variable, &span);
        let first = self.slots.range(variable).start;
        for (position, &leaf) in span.clone().zip(value) {
            if !arrays.iter().any(|(own, _)| own.contains(&position)) {
                self.slots.set(first + position as usize, leaf);
            }
        }
        for (own, array) in arrays {
            let common = own.start.max(span.start)..own.end.min(span.end);
            let leaves = &value[(common.start - start) as usize..][..common.len()];
            if let Some(pattern) = repeated_part(leaves).filter(|_| common == own) {
                let values = self.as_elements(variable, array, pattern);
                self.push(Op::ArrayFill(array), &values);
            } else {
                let zero = self.word(0);
                self.write_array(variable, Subscript::at(array, common.start - own.start), zero, leaves);
            }
        }
    }

    /// Reads leaves of these `kinds` from neighbouring elements.
    pub(super) fn read_array(&mut self, mut subscript: Subscript, index: Value, kinds: Range<usize>) -> Leaves {
        let data = self.function.arrays[subscript.array];
        let mut leaves = Leaves::with_capacity(kinds.len());
        for first in kinds.clone().step_by(data.widest_access()) {
            let read = self.push(Op::ArrayGet(subscript), &[index]);
            for kind in (first..kinds.end).take(data.widest_access()) {
                let element = self.function.add_result(read, data.element);
                leaves.push(self.as_leaf(element, self.shapes.kinds[kind]));
                subscript.first += 1;
            }
        }
        leaves
    }

    pub(super) fn write_array(&mut self, variable: Variable, mut subscript: Subscript, index: Value, value: &[Leaf]) {
        for leaves in value.chunks(self.function.arrays[subscript.array].widest_access()) {
            let mut args = self.as_elements(variable, subscript.array, leaves);
            args.insert(0, index);
            self.push(Op::ArraySet(subscript), &args);
            subscript.first += leaves.len() as u32;
        }
    }

    fn as_elements(&mut self, variable: Variable, array: Array, leaves: &[Leaf]) -> Values {
        let element = self.function.arrays[array].element;
        let as_element = |&leaf: &Leaf| {
            let mut value = self.value(leaf, element);
            if let Leaf::Pointer(pointer) = leaf {
                match self.pointers[pointer].targets[..] {
                    [Target { base: Base::Memory { space: Space::Global, .. }, address }] => value = address,
                    _ => self.pin(variable),
                }
            }
            if self.function.type_of(value) == Type::Bool {
                value = self.convert(value, Kind::Bool, Kind::WORD);
            }
            if !element.is_float() {
                value = self.float_bits(value);
            }
            if self.function.type_of(value) != element {
                value = self.emit(Op::Extend(Sign::Unsigned), &[value], element);
            }
            value
        };
        leaves.iter().map(as_element).collect()
    }

    fn as_leaf(&mut self, mut element: Value, kind: Kind) -> Leaf {
        if self.function.type_of(element).bits() > kind.ty().bits().max(32) {
            element = self.emit(Op::Low, &[element], Type::I32);
        }
        match kind {
            Kind::Pointer => self.raw_pointer(element),
            Kind::Bool => Leaf::Scalar(self.is_nonzero(element)),
            _ if self.function.type_of(element) == kind.ty() => Leaf::Scalar(element),
            _ => Leaf::Scalar(self.emit(Op::Bitcast, &[element], kind.ty())),
        }
    }

    /// Fills with zeros, at the kernel's entry, each array that some path seems to read before writing it. No such path
    /// can run, but the IR does not show that. In `let r = if c { &mut [x; 9] } else { &mut other }`, the temporary is
    /// written only if `c` holds, and a read through `r` tests the selector of `r` instead.
    pub(super) fn fill_unwritten_arrays(&mut self) {
        let function = &mut self.function;
        let early = ir::reads_before_writes(function);
        let mut arrays: Vec<Array> = early.into_iter().filter_map(|inst| function[inst].op.array()).collect();
        arrays.sort_unstable();
        arrays.dedup();
        for array in arrays {
            let zero = function.constant(function.arrays[array].element, 0);
            let fill = function.new_inst(Op::ArrayFill(array), &[zero], Location::NONE);
            let body = function.body;
            function[body].insts.insert(0, fill);
        }
    }
}

/// The shortest start of `leaves` that gives all of them when it is repeated, as in `[(0, x); 64]`.
fn repeated_part(leaves: &[Leaf]) -> Option<&[Leaf]> {
    let mut patterns = (1..=LONGEST_PATTERN.min(leaves.len() / 2)).map(|length| &leaves[..length]);
    patterns.find(|&pattern| leaves.chunks(pattern.len()).all(|chunk| chunk == pattern))
}
