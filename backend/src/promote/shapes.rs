//! The leaves that each type is taken apart into.
//!
//! | Type | Leaves |
//! |---|---|
//! | Struct, array | Those of its members, in order |
//! | Enum | Its tag, and then the fields of *all* its variants side by side |
//! | Union | Its bytes, in 32-bit words |
//! | 128-bit integer | Its low and high halves |
//! | Pointer to a slice | A pointer and a length |

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::leaf::Kind;
use super::limits::MAX_SCALARS;
use super::{Flow, Promoter};
use crate::mir::{Field, Ty, TyKind, Types};

/// The leaves of each type, worked out when first needed.
#[derive(Default)]
pub(super) struct Shapes {
    counts: SecondaryMap<Ty, Option<u32>>,
    ranges: SecondaryMap<Ty, Option<Range<usize>>>,
    pub kinds: Vec<Kind>,
}

impl Shapes {
    fn append(&mut self, types: &Types, ty: Ty) {
        match &types[ty] {
            TyKind::Never | TyKind::Slice(_) => {}
            TyKind::Text => self.kinds.push(Kind::WORD),
            TyKind::Pointer(_, pointee) if types.is_slice(*pointee) => self.kinds.extend([Kind::Pointer, Kind::LONG]),
            TyKind::Pointer(..) => self.kinds.push(Kind::Pointer),
            TyKind::Struct(record) => {
                for field in &record.fields {
                    self.append(types, field.ty);
                }
            }
            TyKind::Union(record) => self.kinds.extend((0..record.layout.size.div_ceil(4)).map(|_| Kind::WORD)),
            TyKind::Enum(data) => {
                self.kinds.push(Kind::tag(data));
                for field in data.variants.iter().flat_map(|variant| &variant.fields) {
                    self.append(types, field.ty);
                }
            }
            // Only an array of empty elements can be longer than the limit, and it adds no leaves.
            TyKind::Array(element, length) => {
                for _ in 0..(*length).min(MAX_SCALARS.into()) {
                    self.append(types, *element);
                }
            }
            number => match Kind::of(number) {
                Some(kind) => self.kinds.push(kind),
                None => self.kinds.extend([Kind::LONG; 2]),
            },
        }
    }
}

impl Promoter<'_> {
    /// How many leaves a value of `ty` has, saturating.
    pub(super) fn count(&mut self, ty: Ty) -> u32 {
        if let Some(count) = self.shapes.counts[ty] {
            return count;
        }
        let saturate = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let count = match &self.types[ty] {
            TyKind::Never | TyKind::Slice(_) => 0,
            TyKind::Int(int) if int.bits == 128 => 2,
            TyKind::Pointer(_, pointee) if self.types.is_slice(*pointee) => 2,
            TyKind::Struct(record) => self.count_fields(&record.fields),
            TyKind::Union(record) => saturate(record.layout.size.div_ceil(4)),
            TyKind::Enum(data) => self.first_leaf(ty, data.variants.len() as u32, 0),
            TyKind::Array(element, length) => saturate(length.saturating_mul(self.count(*element).into())),
            _ => 1,
        };
        self.shapes.counts[ty] = Some(count);
        count
    }

    pub(super) fn count_fields(&mut self, fields: &[Field]) -> u32 {
        fields.iter().fold(0, |sum, field| self.count(field.ty).saturating_add(sum))
    }

    /// Where a field starts among the leaves of a struct or an enum.
    pub(super) fn first_leaf(&mut self, ty: Ty, variant: u32, field: u32) -> u32 {
        let types = self.types;
        let tag = u32::from(matches!(types[ty], TyKind::Enum(_)));
        let before =
            (0..variant).fold(tag, |sum, earlier| self.count_fields(types.fields(ty, earlier)).saturating_add(sum));
        before.saturating_add(self.count_fields(&types.fields(ty, variant)[..field as usize]))
    }

    /// How many leaves a value of `ty` has, or an error if that is more than a variable may hold.
    pub(super) fn checked_count(&mut self, ty: Ty) -> Flow<usize> {
        let count = self.count(ty);
        if count > MAX_SCALARS {
            return self.fail(format!(
                "a value of type `{}` is too large for a variable, which holds at most {MAX_SCALARS} numbers; \
                 keep it in `shared` memory, a buffer or a `static`, and use it element by element",
                self.types.name(ty)
            ));
        }
        self.work += u64::from(count);
        Ok(count as usize)
    }

    /// Where in `self.shapes.kinds` the kinds of the leaves of `ty` are.
    pub(super) fn kinds(&mut self, ty: Ty) -> Flow<Range<usize>> {
        if let Some(range) = self.shapes.ranges[ty].clone() {
            return Ok(range);
        }
        let start = self.shapes.kinds.len();
        let range = start..start + self.checked_count(ty)?;
        self.shapes.append(self.types, ty);
        self.shapes.ranges[ty] = Some(range.clone());
        Ok(range)
    }

    /// The kinds of `count` words.
    pub(super) fn word_kinds(&mut self, count: usize) -> Range<usize> {
        let start = self.shapes.kinds.len();
        self.shapes.kinds.resize(start + count, Kind::WORD);
        start..start + count
    }
}
