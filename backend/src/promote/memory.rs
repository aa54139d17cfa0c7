//! Values as bytes: in memory, in a table, among the kernel's arguments, or in the words of a union.
//!
//! Each scalar is accessed on its own. The optimiser drops the loads that go unused and merges the neighbours.

use super::ids::Variable;
use super::leaf::{Kind, Leaf, Leaves};
use super::target::{Base, Target, Window};
use super::{Flow, Promoter};
use crate::ir::{Access, Op, Sign, Space, Type, Value, Width};
use crate::mir::{Enum, Field, Int, Tag, Ty, TyKind};

/// What holds the bytes.
#[derive(Clone, Copy)]
pub(super) enum Medium {
    /// Any target but a `Base::Local`.
    At(Target),
    Arguments,
}

/// A byte position in a medium.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub medium: Medium,
    pub offset: u64,
    /// A power of two that divides the address before `offset` is added.
    pub align: u64,
    pub volatile: bool,
}

impl Cursor {
    fn plus(self, bytes: u64) -> Cursor {
        Cursor { offset: self.offset.wrapping_add(bytes), ..self }
    }

    fn is_in(self, wanted: Space) -> bool {
        matches!(self.medium, Medium::At(Target { base: Base::Memory { space, .. }, .. }) if space == wanted)
    }

    fn alignment(self) -> u64 {
        1 << (self.align | self.offset).trailing_zeros().min(12)
    }
}

/// The integer that holds the bytes of a leaf.
fn raw(kind: Kind) -> Int {
    match kind {
        Kind::Int(int) => int,
        _ => Int::unsigned(kind.bytes() as u8 * 8),
    }
}

impl Promoter<'_> {
    pub(super) fn tag_layout(&self, data: &Enum) -> Flow<Tag> {
        data.tag.map_or_else(
            || {
                self.fail(format!(
                    "`{}` has no fixed layout, so it cannot be in memory, in a union or an argument; \
                     add `#[repr(u32)]` or `#[repr(C)]` to it, or use an enum of your own that has one",
                    data.name
                ))
            },
            Ok,
        )
    }

    pub(super) fn load(&mut self, cursor: Cursor, ty: Ty) -> Flow<Leaves> {
        let mut leaves = Leaves::with_capacity(self.checked_count(ty)?);
        self.load_into(cursor, ty, &mut leaves)?;
        Ok(leaves)
    }

    fn load_into(&mut self, cursor: Cursor, ty: Ty, leaves: &mut Leaves) -> Flow<()> {
        let types = self.types;
        let fields = |this: &mut Self, fields: &[Field], leaves: &mut Leaves| {
            fields.iter().try_for_each(|field| this.load_into(cursor.plus(field.offset), field.ty, leaves))
        };
        match &types[ty] {
            _ if self.count(ty) == 0 => {}
            TyKind::Text => return self.fail("a string cannot be in memory"),
            _ if self.is_word_of_parts(cursor, ty) => {
                let word = self.load_scalar(cursor, Kind::WORD)?;
                leaves.extend(self.reinterpret(&[Leaf::Scalar(word)], Ty::U32, 0, ty)?);
            }
            TyKind::Struct(record) => fields(self, &record.fields, leaves)?,
            TyKind::Enum(data) => {
                let tag = self.load_tag(cursor, data)?;
                leaves.push(tag);
                for variant in data.variants.iter().filter(|variant| !variant.fields.is_empty()) {
                    // In shared memory only the variant that the tag names is read. The sanitizer would report the
                    // bytes of another as uninitialised.
                    let is_read = match (cursor.is_in(Space::Shared), tag) {
                        (true, Leaf::Scalar(tag)) => self.equals(tag, variant.discriminant as u64),
                        _ => self.truth(true),
                    };
                    leaves.extend(self.branch(is_read, &mut |this, is_read| {
                        let mut own = Leaves::new();
                        match is_read {
                            true => fields(this, &variant.fields, &mut own)?,
                            false => own.resize(this.count_fields(&variant.fields) as usize, Leaf::Unset),
                        }
                        Ok(own)
                    })?);
                }
            }
            TyKind::Array(element, length) => {
                let size = types.layout(*element).size;
                (0..*length).try_for_each(|index| self.load_into(cursor.plus(index * size), *element, leaves))?;
            }
            TyKind::Union(record) => {
                for start in (0..record.layout.size).step_by(4) {
                    let word = self.load_pieces(cursor.plus(start), (record.layout.size - start).min(4))?;
                    leaves.push(Leaf::Scalar(word));
                }
            }
            _ => {
                for (index, kind) in self.kinds(ty)?.enumerate() {
                    let kind = self.shapes.kinds[kind];
                    let value = self.load_scalar(cursor.plus(8 * index as u64), kind)?;
                    self.note_origin(value, cursor.plus(8 * index as u64), kind);
                    leaves.push(if kind == Kind::Pointer { self.raw_pointer(value) } else { Leaf::Scalar(value) });
                }
            }
        }
        Ok(())
    }

    /// Whether `ty` is four single bytes in global memory, such as a pixel. One load of the word is then best, even if
    /// some bytes go unused.
    fn is_word_of_parts(&mut self, cursor: Cursor, ty: Ty) -> bool {
        cursor.is_in(Space::Global) && !cursor.volatile && self.types.layout(ty).size == 4 && self.count(ty) == 4
    }

    pub(super) fn load_tag(&mut self, cursor: Cursor, data: &Enum) -> Flow<Leaf> {
        let tag = self.tag_layout(data)?;
        let value = self.load_scalar(cursor.plus(tag.offset), Kind::Int(tag.int))?;
        let value = self.convert(value, Kind::Int(tag.int), Kind::tag(data));
        self.note_origin(value, cursor.plus(tag.offset), Kind::Int(tag.int));
        Ok(Leaf::Scalar(value))
    }

    /// One to four bytes as a word, read in pieces that are aligned.
    fn load_pieces(&mut self, cursor: Cursor, bytes: u64) -> Flow<Value> {
        let piece = 1 << (cursor.alignment() | bytes).trailing_zeros();
        let mut word = self.word(0);
        for start in (0..bytes).step_by(piece) {
            let part = self.load_scalar(cursor.plus(start), Kind::Int(Int::unsigned(8 * piece as u8)))?;
            let part = self.immediate(Op::Shl, part, 8 * start);
            word = self.binary(Op::Or, word, part);
        }
        Ok(word)
    }

    pub(super) fn load_scalar(&mut self, mut cursor: Cursor, kind: Kind) -> Flow<Value> {
        if kind == Kind::Bool {
            let byte = self.load_scalar(cursor, Kind::Int(raw(kind)))?;
            return Ok(self.is_nonzero(byte));
        }
        let is_whole = kind.bytes() >= 4 && cursor.alignment() >= 4;
        match cursor.medium {
            Medium::Arguments if is_whole => Ok(self.emit(Op::Argument(cursor.offset as u32), &[], kind.ty())),
            Medium::At(Target { base: Base::Table(table, _), address }) => {
                if let Some(address) = self.function.as_constant(address) {
                    let bits = self.constants.bits(table, address.wrapping_add(cursor.offset), kind.bytes());
                    return Ok(self.number(kind, bits));
                }
                let (object, address) = self.table_address(table, address);
                let base = Base::Memory { space: Space::Constant, object: Some(object), read_only: true, newest: None };
                cursor.medium = Medium::At(Target { base, address });
                self.load_scalar(cursor, kind)
            }
            Medium::At(target @ Target { base: Base::Memory { .. }, .. }) => {
                let (access, address) = self.access(cursor, target, kind)?;
                Ok(self.emit(Op::Load(access), &[address], kind.ty()))
            }
            _ => self.load_from_words(cursor, kind),
        }
    }

    /// Loads from the arguments or from a union, which can be read only a whole word at a time.
    fn load_from_words(&mut self, cursor: Cursor, kind: Kind) -> Flow<Value> {
        let bytes = u64::from(kind.bytes());
        let bits = if bytes == 8 {
            let halves = [self.load_from_words(cursor, Kind::WORD)?, self.load_from_words(cursor.plus(4), Kind::WORD)?];
            self.emit(Op::Pair, &halves, Type::I64)
        } else if cursor.alignment() < bytes {
            self.load_pieces(cursor, bytes)?
        } else if let Medium::At(Target { base: Base::Words(variable, window), address }) = cursor.medium {
            let (index, shift) = self.word_position(address, cursor);
            let word = self.read_word(variable, window, index)?;
            self.binary(Op::Shr(Sign::Unsigned), word, shift)
        } else {
            let word = self.emit(Op::Argument(cursor.offset as u32 & !3), &[], Type::I32);
            self.immediate(Op::Shr(Sign::Unsigned), word, cursor.offset % 4 * 8)
        };
        Ok(match kind {
            Kind::Float(ty) => self.emit(Op::Bitcast, &[bits], ty),
            _ => self.wrap(bits, raw(kind)),
        })
    }

    /// The slot that holds a byte of a union, and the bit at which the byte starts.
    fn word_position(&mut self, address: Value, cursor: Cursor) -> (Value, Value) {
        let byte = self.immediate(Op::Add, address, cursor.offset);
        let within = if cursor.alignment() >= 4 { self.word(0) } else { self.immediate(Op::And, byte, 3) };
        (self.immediate(Op::Shr(Sign::Unsigned), byte, 2), self.immediate(Op::Shl, within, 3))
    }

    fn read_word(&mut self, variable: Variable, window: Window, index: Value) -> Flow<Value> {
        let kinds = self.word_kinds(1);
        let word = self.read_local(variable, window, index, 0, kinds)?;
        Ok(self.value(word[0], Type::I32))
    }

    /// The memory operand and the address of an access to a leaf at `cursor`, which is at `target`.
    pub(super) fn access(&mut self, cursor: Cursor, target: Target, kind: Kind) -> Flow<(Access, Value)> {
        let Base::Memory { space, object, read_only, .. } = target.base else {
            return self.fail("a `const` or `static` cannot be written in a kernel; pass a buffer instead");
        };
        let (offset, address) = match i32::try_from(cursor.offset) {
            Ok(offset) if offset < 1 << 30 => (offset, target.address),
            _ => (0, self.immediate(Op::Add, target.address, cursor.offset)),
        };
        let width = match raw(kind) {
            Int { sign: Sign::Unsigned, bits: 8 } => Width::U8,
            Int { sign: Sign::Signed, bits: 8 } => Width::I8,
            Int { sign: Sign::Unsigned, bits: 16 } => Width::U16,
            Int { sign: Sign::Signed, bits: 16 } => Width::I16,
            _ => Width::Whole,
        };
        let Cursor { volatile, .. } = cursor;
        let read_only = read_only && (!volatile || space == Space::Constant);
        Ok((
            Access {
                space,
                object,
                offset,
                align: cursor.alignment() as u16,
                width,
                read_only,
                volatile,
                non_temporal: false,
            },
            address,
        ))
    }

    pub(super) fn store(&mut self, cursor: Cursor, ty: Ty, leaves: &[Leaf]) -> Flow<()> {
        let types = self.types;
        match &types[ty] {
            _ if leaves.is_empty() => Ok(()),
            TyKind::Text => self.fail("a string cannot be in memory"),
            TyKind::Struct(record) => self.store_fields(cursor, &record.fields, leaves),
            TyKind::Enum(data) => self.store_enum(cursor, data, leaves),
            TyKind::Array(element, _) => {
                let size = types.layout(*element).size;
                let count = self.count(*element) as usize;
                (0..)
                    .zip(leaves.chunks(count))
                    .try_for_each(|(index, leaves)| self.store(cursor.plus(index * size), *element, leaves))
            }
            TyKind::Union(record) => (0..).step_by(4).zip(leaves).try_for_each(|(start, &leaf)| {
                let word = self.value(leaf, Type::I32);
                self.store_pieces(cursor.plus(start), (record.layout.size - start).min(4), word)
            }),
            _ => (0..).zip(self.kinds(ty)?.zip(leaves)).try_for_each(|(index, (kind, &leaf))| {
                let kind = self.shapes.kinds[kind];
                let value = match kind {
                    Kind::Pointer => self.address_to_store(leaf, cursor.medium)?,
                    _ => self.value(leaf, kind.ty()),
                };
                self.store_scalar(cursor.plus(8 * index), kind, value)
            }),
        }
    }

    fn store_fields(&mut self, cursor: Cursor, fields: &[Field], mut leaves: &[Leaf]) -> Flow<()> {
        for field in fields {
            let (own, later) = leaves.split_at(self.count(field.ty) as usize);
            self.store(cursor.plus(field.offset), field.ty, own)?;
            leaves = later;
        }
        Ok(())
    }

    fn store_enum(&mut self, cursor: Cursor, data: &Enum, leaves: &[Leaf]) -> Flow<()> {
        let layout = self.tag_layout(data)?;
        let kind = Kind::tag(data);
        let tag = self.value(leaves[0], kind.ty());
        let stored = self.convert(tag, kind, Kind::Int(layout.int));
        self.store_scalar(cursor.plus(layout.offset), Kind::Int(layout.int), stored)?;
        let mut rest = &leaves[1..];
        for variant in &data.variants {
            let own;
            (own, rest) = rest.split_at(self.count_fields(&variant.fields) as usize);
            if own.iter().all(|&leaf| leaf == Leaf::Unset) {
                continue;
            }
            let holds = self.equals(tag, variant.discriminant as u64);
            self.branch(holds, &mut |this, holds| {
                if holds {
                    this.store_fields(cursor, &variant.fields, own)?;
                }
                Ok(Leaves::new())
            })?;
        }
        Ok(())
    }

    /// The low one to four bytes of a word, written in pieces that are aligned.
    fn store_pieces(&mut self, cursor: Cursor, bytes: u64, word: Value) -> Flow<()> {
        let piece = 1 << (cursor.alignment() | bytes).trailing_zeros();
        (0..bytes).step_by(piece).try_for_each(|start| {
            let part = self.immediate(Op::Shr(Sign::Unsigned), word, 8 * start);
            self.store_scalar(cursor.plus(start), Kind::Int(Int::unsigned(8 * piece as u8)), part)
        })
    }

    fn store_scalar(&mut self, cursor: Cursor, kind: Kind, mut value: Value) -> Flow<()> {
        let Medium::At(target) = cursor.medium else { return self.malformed("a write to the arguments") };
        if kind == Kind::Bool {
            value = self.convert(value, kind, Kind::WORD);
        }
        let Base::Words(variable, window) = target.base else {
            let (access, address) = self.access(cursor, target, kind)?;
            self.check_writable(access)?;
            self.push(Op::Store(access), &[address, value]);
            return Ok(());
        };

        let bytes = u64::from(kind.bytes());
        let bits = self.float_bits(value);
        if bytes == 8 {
            let [low, high] = [Op::Low, Op::High].map(|half| self.emit(half, &[bits], Type::I32));
            self.store_scalar(cursor, Kind::WORD, low)?;
            return self.store_scalar(cursor.plus(4), Kind::WORD, high);
        }
        if cursor.alignment() < bytes {
            return self.store_pieces(cursor, bytes, bits);
        }
        let (index, shift) = self.word_position(target.address, cursor);
        let mut word = bits;
        if bytes < 4 {
            let mask = self.word((1 << (8 * bytes)) - 1);
            let bits = self.binary(Op::And, bits, mask);
            let [bits, mask] = [bits, mask].map(|value| self.binary(Op::Shl, value, shift));
            let old = self.read_word(variable, window, index)?;
            let keep = self.not(mask);
            let kept = self.binary(Op::And, old, keep);
            word = self.binary(Op::Or, kept, bits);
        }
        let kinds = self.word_kinds(1);
        self.write_local(variable, window, index, 0, kinds, &[Leaf::Scalar(word)]);
        Ok(())
    }

    pub(super) fn check_writable(&self, access: Access) -> Flow<()> {
        if access.read_only {
            return self
                .fail("this writes memory that a `&` or a `ReadOnly` promised would not change; take it as `&mut`");
        }
        Ok(())
    }

    /// The `to` whose bytes from `offset` on are those of `value`, a `from`. Its other bytes are zero.
    pub(super) fn reinterpret(&mut self, value: &[Leaf], from: Ty, offset: u64, to: Ty) -> Flow<Leaves> {
        self.checked_count(to)?;
        let words = self.types.layout(to).size.div_ceil(4) as usize;
        let kinds = self.word_kinds(words);
        let variable = self.slots.add(kinds, &[]);
        self.slots.begin(variable, &[]);
        let target = Target { base: Base::Words(variable, Window::at(0)), address: self.word(0) };
        let cursor = Cursor { medium: Medium::At(target), offset: 0, align: 4, volatile: false };
        self.store(cursor.plus(offset), from, value)?;
        self.load(cursor, to)
    }
}
