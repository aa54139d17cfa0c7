//! Values taken apart.
//!
//! A struct or an array is the leaves of its members in order. An enum is its tag and then the fields of *all* its
//! variants side by side. A union is its bytes, in 32-bit words. A 128-bit integer is its low and high halves, and a
//! pointer to a slice is a pointer and a length.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use super::constant::Table;
use super::identity::Mention;
use super::limits::MAX_SCALARS;
use super::shared::Allocation;
use super::slots::Variable;
use super::{Flow, Promoter};
use crate::ir::{Object, Space, Type, Value, entities};
use crate::mir::{Enum, Field, Int, Ty, TyKind, Types};

entities! {
    Pointer "pointer";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leaf {
    /// Nothing will look at it, as with the fields of a variant that an enum does not hold. It agrees with any other
    /// leaf where control flow meets, and is zero if it must be something.
    Unset,
    Scalar(Value),
    Pointer(Pointer),
}

pub(super) type Leaves = SmallVec<[Leaf; 4]>;

pub(super) fn scalar_leaves(value: Value) -> Leaves {
    smallvec![Leaf::Scalar(value)]
}

/// The places that a pointer may point to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PointerData {
    /// The [class](Base::class) of the target that it does point to, if there is more than one.
    pub selector: Option<Value>,
    /// In the order of their classes, which all differ.
    pub targets: SmallVec<[Target; 1]>,
}

impl PointerData {
    pub fn to(base: Base, address: Value) -> PointerData {
        PointerData { selector: None, targets: smallvec![Target { base, address }] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub base: Base,
    pub address: Value,
}

/// What is known of a target at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// The address is the hardware's. `newest` is the last call of `shared` that it may come from.
    Memory { space: Space, object: Option<Object>, read_only: bool, newest: Option<Allocation> },
    /// The address counts bytes from the start of the table. It comes from this mention of a constant, or from several.
    Table(Table, Option<Mention>),
    /// The address counts the variable's slots, and is one of those in the window.
    Local(Variable, Window),
    /// Inside a union: the address counts bytes, four to a slot, and the window has every slot that may be touched.
    Words(Variable, Window),
}

impl Base {
    /// Global memory about which nothing is known.
    pub const RAW: Base = Base::Memory { space: Space::Global, object: None, read_only: false, newest: None };

    /// Targets of one class can be told apart by their addresses alone.
    pub fn class(self) -> u32 {
        match self {
            Base::Memory { space, .. } => u32::from(space == Space::Shared),
            Base::Table(table, _) => 2 + 3 * table.as_u32(),
            Base::Local(variable, _) => 3 + 3 * variable.as_u32(),
            Base::Words(variable, _) => 4 + 3 * variable.as_u32(),
        }
    }

    pub fn address_type(self) -> Type {
        match self {
            Base::Memory { space: Space::Shared, .. } | Base::Local(..) | Base::Words(..) => Type::I32,
            Base::Memory { .. } | Base::Table(..) => Type::I64,
        }
    }

    /// What holds of both `self` and `other`, which are of one class.
    pub fn or(self, other: Base) -> Base {
        match (self, other) {
            (
                Base::Memory { space, object, read_only, newest },
                Base::Memory { object: their_object, read_only: also_read_only, newest: their_newest, .. },
            ) => {
                let object = object.filter(|_| object == their_object);
                Base::Memory { space, object, read_only: read_only && also_read_only, newest: newest.max(their_newest) }
            }
            (Base::Table(table, ours), Base::Table(_, theirs)) => Base::Table(table, ours.filter(|_| ours == theirs)),
            (Base::Local(variable, ours), Base::Local(_, theirs)) => Base::Local(variable, ours.or(theirs)),
            (Base::Words(variable, ours), Base::Words(_, theirs)) => Base::Words(variable, ours.or(theirs)),
            _ => self,
        }
    }
}

/// The positions `first`, `first + step` and so on up to `last`. A step of 0 means one position, in no array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Window {
    pub first: u32,
    pub last: u32,
    pub step: u32,
}

impl Window {
    pub fn at(position: u32) -> Window {
        Window { first: position, last: position, step: 0 }
    }

    pub fn shifted(self, by: u32) -> Window {
        Window { first: self.first.saturating_add(by), last: self.last.saturating_add(by), ..self }
    }

    /// The positions of the elements of arrays that are at these positions and are `span` slots long.
    pub fn elements(self, stride: u32, span: u32) -> Window {
        Window { last: self.last.saturating_add(span.saturating_sub(stride)), step: gcd(self.step, stride), ..self }
    }

    /// The positions, in a variable of `length` slots, that steps of `stride` may reach. They stay inside an array of
    /// such elements if that is where they start.
    pub fn walked(self, stride: u32, length: u32) -> Window {
        let step = gcd(self.step, stride);
        if step == self.step { self } else { Window { first: self.first % step, last: length, step } }
    }

    /// Without the positions past `length`, so that a window cannot grow for ever around a loop.
    pub fn clamped(self, length: u32) -> Window {
        Window { first: self.first.min(length), last: self.last.min(length), ..self }
    }

    fn or(self, other: Window) -> Window {
        let step = gcd(gcd(self.step, other.step), self.first.abs_diff(other.first));
        Window { first: self.first.min(other.first), last: self.last.max(other.last), step }
    }

    pub fn positions(self) -> impl Iterator<Item = u32> {
        (self.first..=self.last).step_by(self.step.max(1) as usize)
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// What a leaf holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    /// Of at most 64 bits. One of fewer than 32 is kept extended, according to its sign.
    Int(Int),
    Float(Type),
    Pointer,
}

impl Kind {
    pub const WORD: Kind = Kind::Int(Int::unsigned(32));
    pub const LONG: Kind = Kind::Int(Int::unsigned(64));

    /// The leaf in which an enum keeps its discriminant.
    pub fn tag(data: &Enum) -> Kind {
        let mut discriminants = data.variants.iter().map(|variant| variant.discriminant);
        if discriminants.clone().eq([0, 1]) {
            Kind::Bool
        } else {
            Kind::Int(Int::signed(if discriminants.all(|value| i32::try_from(value).is_ok()) { 32 } else { 64 }))
        }
    }

    /// The kind of a type that is one number or `bool`.
    pub fn of(ty: &TyKind) -> Option<Kind> {
        match *ty {
            TyKind::Bool => Some(Kind::Bool),
            TyKind::Int(int) if int.bits <= 64 => Some(Kind::Int(int)),
            TyKind::F32 => Some(Kind::Float(Type::F32)),
            TyKind::F64 => Some(Kind::Float(Type::F64)),
            _ => None,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Kind::Bool => Type::Bool,
            Kind::Int(int) if int.bits <= 32 => Type::I32,
            Kind::Int(_) | Kind::Pointer => Type::I64,
            Kind::Float(ty) => ty,
        }
    }

    /// Its size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Kind::Bool => 1,
            Kind::Int(int) => u32::from(int.bits / 8),
            _ => self.ty().bytes(),
        }
    }
}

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
            TyKind::Struct(record) => record.fields.iter().for_each(|field| self.append(types, field.ty)),
            TyKind::Union(record) => self.kinds.extend((0..record.layout.size.div_ceil(4)).map(|_| Kind::WORD)),
            TyKind::Enum(data) => {
                self.kinds.push(Kind::tag(data));
                data.variants.iter().flat_map(|variant| &variant.fields).for_each(|field| self.append(types, field.ty));
            }
            // Only an array of empty elements can be longer.
            TyKind::Array(element, length) => {
                (0..(*length).min(MAX_SCALARS.into())).for_each(|_| self.append(types, *element))
            }
            number => match Kind::of(number) {
                Some(kind) => self.kinds.push(kind),
                None => self.kinds.extend([Kind::LONG; 2]),
            },
        }
    }
}

impl Promoter<'_> {
    /// How many leaves a value of `ty` has; `u32::MAX` if more.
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

    /// How many leaves a value of `ty` has, or an error if registers could never hold them.
    pub(super) fn checked_count(&mut self, ty: Ty) -> Flow<usize> {
        let count = self.count(ty);
        if count > MAX_SCALARS {
            return self.fail(format!(
                "a value of type `{}` is too large for registers, which hold every variable; \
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

    pub(super) fn unset(&mut self, ty: Ty) -> Flow<Leaves> {
        Ok(smallvec![Leaf::Unset; self.checked_count(ty)?])
    }

    /// The value of a leaf that is no pointer.
    pub(super) fn value(&mut self, leaf: Leaf, ty: Type) -> Value {
        match leaf {
            Leaf::Scalar(value) => value,
            Leaf::Unset | Leaf::Pointer(_) => self.function.constant(ty, 0),
        }
    }

    /// The targets of a leaf that is a pointer. An unset one has none.
    pub(super) fn pointer(&self, leaf: Leaf) -> PointerData {
        match leaf {
            Leaf::Pointer(pointer) => self.pointers[pointer].clone(),
            Leaf::Unset | Leaf::Scalar(_) => PointerData::default(),
        }
    }

    pub(super) fn pointer_leaf(&mut self, pointer: PointerData) -> Leaf {
        if pointer.targets.is_empty() { Leaf::Unset } else { Leaf::Pointer(self.pointers.push(pointer)) }
    }
}
