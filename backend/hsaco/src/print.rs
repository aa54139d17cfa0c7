//! How a kernel prints: a buffer that it adds records to, and formats in the file that explain the records.

use serde::{Deserialize, Serialize};

use crate::metadata::{from_message_pack, to_message_pack};
use crate::{CodeObject, ReadError};

const FORMAT_VERSION: u32 = 1;

/// The layout of the global variable that collects what work-items print. All of it is `u64` words.
///
/// A record is two halves of a word each for its format's address less the buffer's, the local id as
/// `x | y << 10 | z << 20`, the group id's x, y and z, and 0; then a word for each scalar.
pub enum PrintBuffer {}

impl PrintBuffer {
    pub const SYMBOL: &str = "__wavesmith_print";
    pub const SIZE: usize = 1 << 20;
    /// How many bytes of records have been asked for, including those that did not fit.
    pub const RESERVED: usize = 0;
    /// How many records did not fit.
    pub const DROPPED: usize = 8;
    pub const RECORDS: usize = 16;
    /// The words of a record before its scalars.
    pub const HEADER_WORDS: usize = 3;
    /// The bits of each axis in a packed local id.
    pub const LOCAL_ID_BITS: u32 = 10;
}

/// One use of `println!` or its kin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintFormat {
    /// Whether it goes to standard error.
    pub stderr: bool,
    pub pieces: Vec<PrintPiece>,
    /// The types of the values in a record.
    pub values: Vec<Printable>,
    /// The strings that a [`Printable::Str`] may be.
    pub texts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrintPiece {
    Text(String),
    Placeholder(Placeholder),
}

/// What stands between braces in one of Rust's format strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placeholder {
    /// An index into the values.
    pub value: u32,
    pub fill: char,
    /// `<`, `^` or `>`.
    pub align: Option<char>,
    pub plus: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: Option<Count>,
    pub precision: Option<Count>,
    /// `x`, `X`, `o`, `b`, `e` or `E`.
    pub style: Option<char>,
    /// Whether it ends in `?`.
    pub debug: bool,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    Fixed(u16),
    /// An index into the values.
    Value(u32),
}

/// A type that can be printed. Each scalar has a word to itself, and lies in its low bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Printable {
    Bool,
    /// Of this many bits. 128 take two words, the low one first.
    Unsigned(u8),
    Signed(u8),
    F16,
    Bf16,
    F32,
    F64,
    /// The real part, then the imaginary part.
    Complex32,
    Complex64,
    /// An index into [`PrintFormat::texts`].
    Str,
    Array(Box<Printable>, u16),
    Tuple(Vec<Printable>),
    /// With a derived `Debug`: the name and the fields.
    Struct(String, Vec<(String, Printable)>),
    /// A word that is 0 for `None`, then the payload in any case.
    Option(Box<Printable>),
}

impl Printable {
    /// How many words it takes in a record.
    pub fn words(&self) -> usize {
        let total = |parts: &mut dyn Iterator<Item = &Printable>| parts.map(Self::words).fold(0, usize::saturating_add);
        match self {
            Printable::Unsigned(128) | Printable::Signed(128) | Printable::Complex32 | Printable::Complex64 => 2,
            Printable::Array(element, length) => element.words().saturating_mul((*length).into()),
            Printable::Tuple(members) => total(&mut members.iter()),
            Printable::Struct(_, fields) => total(&mut fields.iter().map(|(_, field)| field)),
            Printable::Option(payload) => payload.words().saturating_add(1),
            _ => 1,
        }
    }
}

impl PrintFormat {
    /// How many words the values take in a record.
    pub fn words(&self) -> usize {
        self.values.iter().map(Printable::words).fold(0, usize::saturating_add)
    }

    /// As it is kept in read-only data: the format version as a `u32`, then MessagePack.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&FORMAT_VERSION.to_le_bytes(), to_message_pack(self).as_slice()].concat()
    }
}

/// What one work-item printed with one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintRecord<'a> {
    /// An index into the formats that come with the records.
    pub format: usize,
    /// These two sort as a loop over the grid goes: group by group, x fastest.
    pub group_id_zyx: [u32; 3],
    pub packed_local_id: u32,
    /// As many as the format's values take.
    pub words: &'a [u64],
}

impl CodeObject {
    /// The records in `words`, which start at [`PrintBuffer::RECORDS`] of this file's buffer, and their formats.
    pub fn decode_prints<'a>(
        &self,
        mut words: &'a [u64],
    ) -> Result<(Vec<PrintFormat>, Vec<PrintRecord<'a>>), ReadError> {
        let buffer = self.symbol(PrintBuffer::SYMBOL).ok_or(ReadError::damaged("there is no print buffer"))?.address;
        let (mut offsets, mut formats, mut records) = (Vec::new(), Vec::new(), Vec::new());
        // A record that did not fit leaves zeros.
        while let Some((&[first @ 1..=u64::MAX, group_xy, group_z], rest)) = words.split_first_chunk() {
            let offset = first as i32;
            let format = offsets.iter().position(|&known| known == offset).unwrap_or(offsets.len());
            if format == offsets.len() {
                offsets.push(offset);
                formats.push(self.print_format(buffer.wrapping_add_signed(offset.into()))?);
            }
            let values;
            (values, words) = rest
                .split_at_checked(formats[format].words())
                .ok_or(ReadError::damaged("a print record is cut off"))?;
            records.push(PrintRecord {
                format,
                group_id_zyx: [group_z as u32, (group_xy >> 32) as u32, group_xy as u32],
                packed_local_id: (first >> 32) as u32,
                words: values,
            });
        }
        Ok((formats, records))
    }

    fn print_format(&self, address: u64) -> Result<PrintFormat, ReadError> {
        let bytes = self.contents(address, u64::MAX);
        let (version, bytes) = bytes.split_first_chunk().ok_or(ReadError::damaged("a print record has no format"))?;
        let version = u32::from_le_bytes(*version);
        if version != FORMAT_VERSION {
            return Err(ReadError::Unsupported(format!(
                "it prints in format {version}, which needs a later Wavesmith"
            )));
        }
        let format: PrintFormat =
            from_message_pack(bytes).map_err(|error| ReadError::damaged(format!("print format: {error}")))?;
        let exists = |index: u32| (index as usize) < format.values.len();
        let is_sound = |piece: &PrintPiece| match *piece {
            PrintPiece::Text(_) => true,
            PrintPiece::Placeholder(Placeholder { value, width, precision, .. }) => {
                let names_nothing = |count| matches!(count, Some(Count::Value(index)) if !exists(index));
                exists(value) && !names_nothing(width) && !names_nothing(precision)
            }
        };
        if !format.pieces.iter().all(is_sound) {
            return Err(ReadError::damaged("a print format names a value that it lacks"));
        }
        Ok(format)
    }
}
