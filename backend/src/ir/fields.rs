//! Recognising the parts of a word: which bits of which earlier value an `I32` consists of.

use super::{ByteOrder, Function, Op, Sign, Value};

/// How many definitions deep bits are followed.
const MAX_DEPTH: usize = 8;

/// The sign bit of an `f16`.
pub(crate) const HALF_SIGN: u32 = 0x8000;

/// A word with its lowest `count` bits set.
pub(crate) fn low_mask(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// `width` bits of `word` from bit `offset` on, extended to 32.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub word: Value,
    pub offset: u32,
    pub width: u32,
    pub sign: Sign,
}

/// Where an `f16` comes from: a half of `word`, perhaps with its sign flipped.
#[derive(Clone, Copy)]
pub(crate) struct HalfSource {
    pub word: Value,
    pub is_high: bool,
    pub is_negated: bool,
}

/// Something that knows how values are computed.
pub(crate) trait Fields {
    /// The operation and arguments that compute `value`, if those may be used in its place.
    fn definition_of(&self, value: Value) -> Option<(Op, &[Value])>;

    /// The bits of an `I32` constant.
    fn word_of(&self, value: Value) -> Option<u32>;

    /// The operation, the first argument and the constant, if `value` is computed from those two.
    fn with_constant(&self, value: Value) -> Option<(Op, Value, u32)> {
        match self.definition_of(value)? {
            (op, &[first, second]) => Some((op, first, self.word_of(second)?)),
            _ => None,
        }
    }

    /// The earliest value that holds `width` bits of `value` from `offset` on, at a multiple of `align`, and their
    /// offset in it. The low 8 bits of `(x >> 16) & 0xfff` are in `x` at 16.
    fn locate(&self, value: Value, offset: u32, width: u32, align: u32) -> (Value, u32) {
        let step = |&(value, offset): &(Value, u32)| moved_from(self, value, offset, width);
        let places = std::iter::successors(Some((value, offset)), step).take(MAX_DEPTH);
        places.filter(|(_, offset)| offset % align == 0).last().unwrap_or((value, offset))
    }

    /// `value` as a field. If it is no narrower one, that is all of itself.
    fn as_field(&self, value: Value) -> Field {
        let field = extent(self, value, MAX_DEPTH / 2);
        let (word, offset) = self.locate(field.word, field.offset, field.width, 1);
        Field { word, offset, ..field }
    }

    /// Where the `f16` in one half of `value` comes from.
    fn half_source(&self, value: Value, is_high: bool) -> HalfSource {
        let (word, offset) = self.locate(value, 16 * u32::from(is_high), 16, 16);
        match self.with_constant(word) {
            Some((Op::Xor, inner, bits)) if bits >> offset & 0xffff == HALF_SIGN => {
                let (word, offset) = self.locate(inner, offset, 16, 16);
                HalfSource { word, is_high: offset != 0, is_negated: true }
            }
            _ => HalfSource { word, is_high: offset != 0, is_negated: false },
        }
    }
}

impl Fields for Function {
    fn definition_of(&self, value: Value) -> Option<(Op, &[Value])> {
        self.producer(value)
    }

    fn word_of(&self, value: Value) -> Option<u32> {
        self.as_constant(value).map(|bits| bits as u32)
    }
}

/// The argument from which `value` takes these bits unchanged, and their offset in it.
fn moved_from(f: &(impl Fields + ?Sized), value: Value, offset: u32, width: u32) -> Option<(Value, u32)> {
    let end = offset + width;
    let mask = low_mask(width) << offset;
    match f.definition_of(value)? {
        (Op::SignExtendLow(bits), &[inner]) => (end <= bits.into()).then_some((inner, offset)),
        // A copy.
        (Op::Select, &[_, a, b]) => (a == b).then_some((a, offset)),
        (Op::Permute(ByteOrder(order)), args) => {
            let bytes = &order[offset as usize / 8..end.div_ceil(8) as usize];
            let are_adjacent = bytes.windows(2).all(|pair| pair[1] == pair[0] + 1 && pair[1] % 4 != 0);
            let argument = *args.get(usize::from(bytes[0] / 4)).filter(|_| are_adjacent)?;
            Some((argument, 8 * u32::from(bytes[0] % 4) + offset % 8))
        }
        _ => match f.with_constant(value)? {
            (Op::And, inner, bits) if bits & mask == mask => Some((inner, offset)),
            (Op::Or | Op::Xor, inner, bits) if bits & mask == 0 => Some((inner, offset)),
            (Op::Shl, inner, count) if count <= offset => Some((inner, offset - count)),
            (Op::Shr(_), inner, count) if count <= 32 - end => Some((inner, offset + count)),
            _ => None,
        },
    }
}

/// The field that the masks, right shifts and extensions at the top of `value` cut out.
fn extent(f: &(impl Fields + ?Sized), value: Value, depth: usize) -> Field {
    let whole = |word| Field { word, offset: 0, width: 32, sign: Sign::Unsigned };
    if depth == 0 {
        return whole(value);
    }
    let keep_low = |inner, width, sign| match extent(f, inner, depth - 1) {
        field if width <= field.width => Field { width, sign, ..field },
        // The bits between the two widths are the field's extension, which only a mask of a signed field changes.
        field if field.sign == Sign::Unsigned || sign == Sign::Signed => field,
        _ => Field { width, sign, ..whole(inner) },
    };
    if let Some((Op::SignExtendLow(bits), &[inner])) = f.definition_of(value) {
        return keep_low(inner, bits.into(), Sign::Signed);
    }
    match f.with_constant(value) {
        Some((Op::And, inner, mask @ 1..)) if mask == low_mask(mask.count_ones()) => {
            keep_low(inner, mask.count_ones(), Sign::Unsigned)
        }
        Some((Op::Shr(sign), inner, count @ 1..32)) => {
            let field = extent(f, inner, depth - 1);
            let keeps_extension = field.width < 32 && (field.sign == Sign::Unsigned || sign == Sign::Signed);
            let field = if keeps_extension && count < field.width { field } else { Field { sign, ..whole(inner) } };
            Field { offset: field.offset + count, width: field.width - count, ..field }
        }
        _ => whole(value),
    }
}
