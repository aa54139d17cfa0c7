//! Indexes a by-value argument where it lies, in the argument segment.
//!
//! Promotion remembers the bytes that each leaf of an argument came from. If every candidate of a read still holds such
//! a leaf, and those lie at equal distances, the read is a load. That goes by value, so it holds of a copy of the
//! argument too, and no longer holds once the kernel has written an element.
//!
//! ```text
//! fn kernel(table: [u32; 256]) { table[i] }      =>      load arguments + 4 * i
//! ```

use std::ops::Range;

use hashbrown::HashMap;

use super::ids::Variable;
use super::leaf::{Kind, Leaf, Leaves};
use super::local::Candidate;
use super::memory::{Cursor, Medium};
use super::target::{Base, Target};
use super::{Flow, Promoter};
use crate::ir::{Object, ObjectData, Op, Sign, Space, Type, Value};

#[derive(Default)]
pub(super) struct ArgumentBytes {
    origins: HashMap<Value, Origin>,
    segment: Option<Object>,
}

/// Where in the segment a value came from, and what lies there.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Origin {
    offset: u64,
    kind: Kind,
}

impl Promoter<'_> {
    /// Records that `value` stands for the `kind` at `cursor`, if that is in the arguments.
    pub(super) fn note_origin(&mut self, value: Value, cursor: Cursor, kind: Kind) {
        if matches!(cursor.medium, Medium::Arguments) {
            self.argument_bytes.origins.insert(value, Origin { offset: cursor.offset, kind });
        }
    }

    fn origin(&self, variable: Variable, position: u32) -> Option<Origin> {
        let value = match self.slots.get(self.slots.range(variable).start + position as usize) {
            Leaf::Scalar(value) => value,
            Leaf::Pointer(pointer) => match self.pointers[pointer].targets[..] {
                [Target { base: Base::RAW, address }] => address,
                _ => return None,
            },
            Leaf::Unset => return None,
        };
        self.argument_bytes.origins.get(&value).copied()
    }

    /// The origins of the first candidate's leaves, and the bytes from one candidate to the next, if the candidates
    /// are evenly spaced both in the variable and in the segment.
    fn layout(&self, variable: Variable, candidates: &[Candidate], width: u32) -> Option<(Vec<Origin>, u64)> {
        let [(_, first), (_, second), ..] = *candidates else { return None };
        let origins = (first..first + width).map(|position| self.origin(variable, position));
        let origins: Vec<Origin> = origins.collect::<Option<_>>()?;
        let stride = self.origin(variable, second)?.offset.checked_sub(origins[0].offset)?;
        let is_in_line = |(number, &(_, start)): (u32, &Candidate)| {
            let displaced = |origin: &Origin| Origin { offset: origin.offset + u64::from(number) * stride, ..*origin };
            start == first + number * (second - first)
                && (start..).zip(&origins).all(|(at, origin)| self.origin(variable, at) == Some(displaced(origin)))
        };
        (0..).zip(candidates).all(is_in_line).then_some((origins, stride))
    }

    /// Reads leaves of these `kinds` from the candidate that `address` names, if that can be a load.
    pub(super) fn read_in_arguments(
        &mut self,
        variable: Variable,
        address: Value,
        candidates: &[Candidate],
        kinds: Range<usize>,
    ) -> Flow<Option<Leaves>> {
        let Some((origins, stride)) = self.layout(variable, candidates, kinds.len() as u32) else { return Ok(None) };
        let step = u64::from(candidates[1].0 - candidates[0].0);
        let slots = self.immediate(Op::Sub, address, candidates[0].0.into());
        let distance = if stride.is_multiple_of(step) {
            self.immediate(Op::Mul, slots, stride / step)
        } else {
            let number = self.immediate(Op::Div(Sign::Unsigned), slots, step);
            self.immediate(Op::Mul, number, stride)
        };
        let distance = self.emit(Op::Extend(Sign::Unsigned), &[distance], Type::I64);

        let objects = &mut self.function.objects;
        let segment = *self.argument_bytes.segment.get_or_insert_with(|| objects.push(ObjectData::ArgumentSegment));
        let start = self.emit(Op::AddressOf(segment), &[], Type::I64);
        let base = Base::Memory { space: Space::Constant, object: Some(segment), read_only: true, newest: None };
        let medium = Medium::At(Target { base, address: self.binary(Op::Add, start, distance) });
        // The segment is aligned to 16 bytes.
        let align = 1 << (stride | 16).trailing_zeros();
        let mut leaves = Leaves::new();
        for (origin, kind) in origins.into_iter().zip(kinds) {
            let kind = self.shapes.kinds[kind];
            let value =
                self.load_scalar(Cursor { medium, offset: origin.offset, align, volatile: false }, origin.kind)?;
            leaves.push(match kind {
                Kind::Pointer => self.raw_pointer(value),
                _ if kind.ty() == origin.kind.ty() => Leaf::Scalar(value),
                // Only an enum's tag has another type in a variable than in memory.
                _ => Leaf::Scalar(self.convert(value, origin.kind, kind)),
            });
        }
        Ok(Some(leaves))
    }
}
