//! Turns a print record into text, with each type's own formatting traits.

use std::fmt::{self, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal, UpperExp, UpperHex, Write};

use half::{bf16, f16};
use num_complex::Complex;
use wavesmith_hsaco::{Count, Placeholder, PrintFormat, PrintPiece, Printable};

/// A formatter's fill must be known at compile time, so this noncharacter stands in for it.
const FILL: &str = "\u{ffff}";

/// `words` are as many as the format's values take.
pub(super) fn render(format: &PrintFormat, words: &[u64]) -> String {
    let values: Vec<_> = split(format.values.iter(), words).collect();
    let count = |count| match count {
        Count::Fixed(count) => usize::from(count),
        // `format!` panics on more.
        Count::Value(index) => values[index as usize].1.first().map_or(0, |&count| count.min(u16::MAX.into()) as usize),
    };
    let mut text = String::new();
    for piece in &format.pieces {
        match piece {
            PrintPiece::Text(literal) => text += literal,
            PrintPiece::Placeholder(placeholder) => {
                let (ty, words) = values[placeholder.value as usize];
                let value = Value { ty, words, placeholder, texts: &format.texts };
                let padded = value.with_options(placeholder.width.map_or(0, count), placeholder.precision.map(count));
                text += &padded.replace(FILL, placeholder.fill.encode_utf8(&mut [0; 4]));
            }
        }
    }
    text
}

/// Gives each type its words.
fn split<'a>(
    types: impl Iterator<Item = &'a Printable>,
    mut words: &'a [u64],
) -> impl Iterator<Item = (&'a Printable, &'a [u64])> {
    types.map(move |ty| {
        let own;
        (own, words) = words.split_at(ty.words());
        (ty, own)
    })
}

#[derive(Clone, Copy)]
struct Value<'a> {
    ty: &'a Printable,
    words: &'a [u64],
    placeholder: &'a Placeholder,
    texts: &'a [String],
}

impl<'a> Value<'a> {
    /// Stable Rust cannot build a `Formatter`, so this chooses among format strings with every combination of flags.
    fn with_options(self, width: usize, precision: Option<usize>) -> String {
        let (&Placeholder { align, plus, alternate, zero, .. }, mut text) = (self.placeholder, String::new());
        macro_rules! choose {
            ([$($flags:literal)*] $is_set:ident $flag:literal $($rest:tt)*) => {
                if $is_set { choose!([$($flags)* $flag] $($rest)*) } else { choose!([$($flags)*] $($rest)*) }
            };
            ([$($flags:literal)*]) => {
                match precision {
                    Some(precision) => write!(text, concat!("{:", $($flags,)* "1$.2$?}"), self, width, precision),
                    None => write!(text, concat!("{:", $($flags,)* "1$?}"), self, width),
                }
            };
        }
        // Only a damaged file asks for a trait that the type lacks, and the value is then left out.
        let _ = match align {
            None => choose!([] plus "+" alternate "#" zero "0"),
            Some('<') => choose!(["\u{ffff}<"] plus "+" alternate "#" zero "0"),
            Some('^') => choose!(["\u{ffff}^"] plus "+" alternate "#" zero "0"),
            Some(_) => choose!(["\u{ffff}>"] plus "+" alternate "#" zero "0"),
        };
        text
    }

    fn parts(self, types: impl Iterator<Item = &'a Printable>) -> impl Iterator<Item = Value<'a>> {
        split(types, self.words).map(move |(ty, words)| Value { ty, words, ..self })
    }

    fn text(self, value: impl Display + Debug, f: &mut Formatter<'_>) -> fmt::Result {
        if self.placeholder.debug { Debug::fmt(&value, f) } else { Display::fmt(&value, f) }
    }

    fn float(self, value: impl Display + Debug + LowerExp + UpperExp, f: &mut Formatter<'_>) -> fmt::Result {
        match self.placeholder.style {
            Some('e') => LowerExp::fmt(&value, f),
            Some('E') => UpperExp::fmt(&value, f),
            _ => self.text(value, f),
        }
    }

    fn integer<T>(self, value: T, f: &mut Formatter<'_>) -> fmt::Result
    where
        T: Display + Debug + LowerExp + UpperExp + LowerHex + UpperHex + Octal + Binary,
    {
        match self.placeholder.style {
            Some('x') => LowerHex::fmt(&value, f),
            Some('X') => UpperHex::fmt(&value, f),
            Some('o') => Octal::fmt(&value, f),
            Some('b') => Binary::fmt(&value, f),
            _ => self.float(value, f),
        }
    }
}

/// Whichever trait the placeholder asks for.
impl Debug for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [low, high] = [0, 1].map(|index| self.words.get(index).copied().unwrap_or(0));
        let wide = u128::from(high) << 64 | u128::from(low);
        let single = |bits: u64| f32::from_bits(bits as u32);
        match self.ty {
            Printable::Bool => self.text(low != 0, f),
            // An unsigned number prints the same at any width, and a negative one in hexadecimal does not.
            Printable::Unsigned(_) => self.integer(wide, f),
            Printable::Signed(8) => self.integer(low as i8, f),
            Printable::Signed(16) => self.integer(low as i16, f),
            Printable::Signed(32) => self.integer(low as i32, f),
            Printable::Signed(64) => self.integer(low as i64, f),
            Printable::Signed(_) => self.integer(wide as i128, f),
            Printable::F16 if self.placeholder.debug => Debug::fmt(&f16::from_bits(low as u16), f),
            Printable::F16 => self.integer(f16::from_bits(low as u16), f),
            Printable::Bf16 if self.placeholder.debug => Debug::fmt(&bf16::from_bits(low as u16), f),
            Printable::Bf16 => self.integer(bf16::from_bits(low as u16), f),
            Printable::F32 => self.float(single(low), f),
            Printable::F64 => self.float(f64::from_bits(low), f),
            Printable::Complex32 => self.float(Complex::new(single(low), single(high)), f),
            Printable::Complex64 => self.float(Complex::new(f64::from_bits(low), f64::from_bits(high)), f),
            Printable::Str => self.text(self.texts.get(low as usize).ok_or(fmt::Error)?, f),
            Printable::Array(element, length) => {
                f.debug_list().entries(self.parts(std::iter::repeat_n(&**element, (*length).into()))).finish()
            }
            Printable::Tuple(members) if members.is_empty() => Debug::fmt(&(), f),
            Printable::Tuple(members) => {
                self.parts(members.iter()).fold(&mut f.debug_tuple(""), |tuple, member| tuple.field(&member)).finish()
            }
            Printable::Struct(name, fields) => {
                let named = fields.iter().zip(self.parts(fields.iter().map(|(_, ty)| ty)));
                named.fold(&mut f.debug_struct(name), |out, ((name, _), value)| out.field(name, &value)).finish()
            }
            Printable::Option(ty) => {
                Debug::fmt(&(low != 0).then_some(Value { ty, words: &self.words[1..], ..*self }), f)
            }
        }
    }
}
