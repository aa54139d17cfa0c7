//! Offload bundles: what `hipcc --genco` writes, with a code object for each `--offload-arch`.
//!
//! After the magic string come the number of entries and, for each, the offset and size of its contents and the length
//! and text of its id. The numbers are little-endian `u64`s.

use crate::ReadError;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// An id is such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`, with the processor after this and one or two dashes.
const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// The code objects in an offload bundle.
#[derive(Clone, Debug)]
pub struct Bundle<'a> {
    entries: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Bundle<'a> {
    pub fn is_bundle(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
    }

    pub fn read(bytes: &'a [u8]) -> Result<Bundle<'a>, ReadError> {
        if bytes.starts_with(COMPRESSED_MAGIC) {
            let why = "it is a compressed offload bundle; build it with `--no-offload-compress`";
            return Err(ReadError::Unsupported(why.into()));
        }
        let entries = read_entries(bytes).ok_or(ReadError::damaged("the offload bundle's table does not fit it"))?;
        Ok(Bundle { entries })
    }

    /// Each code object's target id, such as `gfx90a:xnack-`, and its bytes, which have not been checked.
    pub fn entries(&self) -> &[(&'a str, &'a [u8])] {
        &self.entries
    }
}

fn read_entries(bytes: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut table = bytes.strip_prefix(MAGIC)?;
    let mut entries = Vec::new();
    for _ in 0..take_number(&mut table)? {
        let offset = take_number(&mut table)?;
        let size = take_number(&mut table)?;
        let id_length = take_number(&mut table)?;
        let id = str::from_utf8(table.split_off(..id_length)?).ok()?;
        let contents = bytes.get(offset..)?.get(..size)?;
        // The other entries are the host's.
        if let Some((_, target)) = id.split_once(TRIPLE) {
            entries.push((target.trim_start_matches('-'), contents));
        }
    }
    Some(entries)
}

fn take_number(table: &mut &[u8]) -> Option<usize> {
    let (number, rest) = table.split_first_chunk()?;
    *table = rest;
    u64::from_le_bytes(*number).try_into().ok()
}
