//! How a kernel reports a panic: a record that it fills in, and a table in the file that explains the record.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::metadata::{from_message_pack, to_message_pack};
use crate::{CodeObject, ReadError};

/// The symbol of the site table: the format version as a `u32`, then the sites in MessagePack.
pub(crate) const SITES_SYMBOL: &str = "__wavesmith_panic_sites";
const FORMAT_VERSION: u32 = 1;

/// The layout of the global variable that the first work-item to panic fills in.
pub enum PanicRecord {}

impl PanicRecord {
    pub const SYMBOL: &str = "__wavesmith_panic";
    pub const SIZE: usize = 32;
    /// A `u32`: 0, or one more than an index into the site table. A work-item claims the record by swapping it for 0.
    pub const SITE: usize = 0;
    /// Three `u32`: x, y and z.
    pub const GLOBAL_ID: usize = 4;
    /// Two `u64`.
    pub const VALUES: usize = 16;
}

/// The global variable that lets a host learn of a panic without copying the [`PanicRecord`].
///
/// It is a `u64`: 0, or the address of a `u32` that the work-item which claims the record sets to its site number.
/// Files from before it was added have only the record.
pub enum PanicFlag {}

impl PanicFlag {
    pub const SYMBOL: &str = "__wavesmith_panic_flag";
    pub const SIZE: usize = 8;
    /// How far it lies past the start of the record.
    pub const OFFSET: usize = PanicRecord::SIZE;
}

/// A place in a kernel that may panic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PanicSite {
    pub kernel: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// `{0}` and `{1}` stand for the recorded values; `{{` and `}}` for braces.
    pub message: String,
    /// How each recorded value prints; at most two.
    pub values: Vec<Printed>,
    /// The calls that lead from the kernel to this place, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Caller>,
}

/// One call on the way to a panic. It displays as a line of the panic's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The function that is called.
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Caller { function, file, line, column } = self;
        write!(formatter, "    in `{function}`, called from {file}:{line}:{column}")
    }
}

/// How the 64 bits of a recorded value are read. `F32` and `Bool` use only the low 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Printed {
    Unsigned,
    Signed,
    F32,
    F64,
    Bool,
}

impl Printed {
    fn text(self, bits: u64) -> String {
        match self {
            Printed::Unsigned => bits.to_string(),
            Printed::Signed => (bits as i64).to_string(),
            Printed::F32 => f32::from_bits(bits as u32).to_string(),
            Printed::F64 => f64::from_bits(bits).to_string(),
            Printed::Bool => (bits as u32 != 0).to_string(),
        }
    }
}

/// A panic that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    pub kernel: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// With the recorded values filled in.
    pub message: String,
    pub global_id: [u32; 3],
    /// Innermost first.
    pub callers: Vec<Caller>,
}

impl fmt::Display for Panic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Panic { kernel, file, line, column, message, global_id: [x, y, z], callers } = self;
        write!(
            formatter,
            "kernel `{kernel}` panicked at {file}:{line}:{column} in work-item ({x}, {y}, {z}): {message}"
        )?;
        callers.iter().try_for_each(|caller| write!(formatter, "\n{caller}"))
    }
}

impl PanicSite {
    /// The message, with `value(index, how it prints)` in place of each recorded value, called from left to right.
    pub fn fill(&self, mut value: impl FnMut(usize, Printed) -> String) -> String {
        let (mut message, mut rest) = (String::new(), self.message.as_str());
        while let Some(first) = rest.chars().next() {
            let mut holes = ["{0}", "{1}"].into_iter().zip(&self.values).enumerate();
            if let Some((index, (hole, &printed))) = holes.find(|(_, (hole, _))| rest.starts_with(hole)) {
                message += &value(index, printed);
                rest = &rest[hole.len()..];
            } else {
                message.push(first);
                rest = rest.strip_prefix("{{").or(rest.strip_prefix("}}")).unwrap_or(&rest[first.len_utf8()..]);
            }
        }
        message
    }
}

pub(crate) fn site_table(sites: &[PanicSite]) -> Vec<u8> {
    [&FORMAT_VERSION.to_le_bytes(), to_message_pack(sites).as_slice()].concat()
}

pub(crate) fn read_site_table(bytes: &[u8]) -> Result<Vec<PanicSite>, ReadError> {
    let (version, sites) = bytes.split_first_chunk().ok_or(ReadError::damaged("the panic table is empty"))?;
    match u32::from_le_bytes(*version) {
        FORMAT_VERSION => from_message_pack(sites).map_err(|error| ReadError::damaged(format!("panic table: {error}"))),
        version => Err(ReadError::PanicFormat(version)),
    }
}

impl CodeObject {
    /// What the bytes of this file's panic record say; `None` if no work-item has panicked.
    pub fn decode_panic(&self, record: &[u8; PanicRecord::SIZE]) -> Result<Option<Panic>, ReadError> {
        let dword = |offset: usize| u32::from_le_bytes(record.as_chunks().0[offset / 4]);
        let Some(index) = dword(PanicRecord::SITE).checked_sub(1) else { return Ok(None) };
        let site = self.panic_sites().get(index as usize).ok_or(ReadError::PanicSite(index))?;
        let values: [u64; 2] =
            std::array::from_fn(|index| u64::from_le_bytes(record[PanicRecord::VALUES..].as_chunks().0[index]));
        Ok(Some(Panic {
            kernel: site.kernel.clone(),
            file: site.file.clone(),
            line: site.line,
            column: site.column,
            message: site.fill(|index, printed| printed.text(values[index])),
            global_id: std::array::from_fn(|axis| dword(PanicRecord::GLOBAL_ID + 4 * axis)),
            callers: site.callers.clone(),
        }))
    }
}
