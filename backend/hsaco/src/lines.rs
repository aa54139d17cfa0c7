//! The DWARF line table, which says where in the source each instruction comes from.

use std::fmt;
use std::ops::Range;

use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use gimli::{DebugLineOffset, Encoding, EndianSlice, Format, LineEncoding, LittleEndian};

use crate::{CodeObject, Kernel};

const ADDRESS_BYTES: u8 = 8;

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    pub file: &'a str,
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
}

impl fmt::Display for SourceLine<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(formatter, ":{}", self.column) }
    }
}

/// The names and contents of the debugging sections for kernels at these addresses, in ascending order.
pub(crate) fn debug_sections(kernels: &[(&Kernel, u64)]) -> Vec<(&'static str, Vec<u8>)> {
    let described: Vec<_> = kernels.iter().filter(|(kernel, _)| !kernel.lines.is_empty()).collect();
    let (Some(&&(first, start)), Some(&&(last, last_start))) = (described.first(), described.last()) else {
        return Vec::new();
    };
    let string = |text: &str| LineString::String(text.into());
    let encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: ADDRESS_BYTES };
    let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
    let mut program = LineProgram::new(encoding, steps, string(""), None, string(&first.name), None);
    for &&(kernel, address) in &described {
        let directory = program.default_directory();
        let mut files = vec![None; kernel.files.len()];
        program.begin_sequence(Some(Address::Constant(address)));
        for start in &kernel.lines {
            if start.line != 0 {
                let add = || program.add_file(string(&kernel.files[start.file as usize]), directory, None);
                program.row().file = *files[start.file as usize].get_or_insert_with(add);
            }
            let row = program.row();
            (row.address_offset, row.line, row.column) = (start.offset.into(), start.line.into(), start.column.into());
            program.generate_row();
        }
        program.end_sequence(kernel.code.len() as u64);
    }

    // Tools find a line table through the unit that covers an address.
    let mut dwarf = DwarfUnit::new(encoding);
    dwarf.unit.line_program = program;
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(gimli::DW_AT_producer, AttributeValue::String(b"Wavesmith".into()));
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_Rust));
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(start)));
    root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(last_start + last.code.len() as u64 - start));
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    dwarf.write(&mut sections).expect("constant addresses and plain strings can be written");
    vec![
        (".debug_abbrev", sections.debug_abbrev.0.into_vec()),
        (".debug_info", sections.debug_info.0.into_vec()),
        (".debug_line", sections.debug_line.0.into_vec()),
    ]
}

/// Where in the file the sections lie that a line table needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct DebugRanges {
    pub lines: Range<usize>,
    pub line_strings: Range<usize>,
    pub strings: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LineTable {
    files: Vec<String>,
    /// In order of address.
    rows: Vec<Row>,
}

#[derive(Clone, Debug)]
struct Row {
    addresses: Range<u64>,
    file: usize,
    line: u32,
    column: u32,
}

impl LineTable {
    /// A kernel runs without its line table, so damage only ends the table early.
    fn read(bytes: &[u8], ranges: &DebugRanges) -> LineTable {
        let section = |range: &Range<usize>| EndianSlice::new(&bytes[range.clone()], LittleEndian);
        let dwarf = gimli::Dwarf {
            debug_line: section(&ranges.lines).into(),
            debug_line_str: section(&ranges.line_strings).into(),
            debug_str: section(&ranges.strings).into(),
            ..gimli::Dwarf::default()
        };
        // Names may share their bytes, so their total length needs a limit of its own.
        let (mut table, mut offset, mut room) = (LineTable::default(), 0, 4 * bytes.len());
        while let Some(length) = table.read_program(&dwarf, offset, &mut room) {
            offset += length;
        }
        table.rows.sort_by_key(|row| row.addresses.start);
        table
    }

    /// Adds the program at `offset` and returns its length.
    fn read_program(
        &mut self,
        dwarf: &gimli::Dwarf<EndianSlice<LittleEndian>>,
        offset: usize,
        room: &mut usize,
    ) -> Option<usize> {
        let program = dwarf.debug_line.program(DebugLineOffset(offset), ADDRESS_BYTES, None, None).ok()?;
        let (header, first_file) = (program.header(), self.files.len());
        for file in header.file_names() {
            // Directory 0 is where the compiler ran; paths stay relative to it.
            let directory = file.directory(header).filter(|_| file.directory_index() != 0);
            let mut path = String::new();
            for part in directory.into_iter().chain([file.path_name()]) {
                let part = dwarf.attr_line_string(part).ok()?.to_string_lossy();
                *room = room.checked_sub(part.len() + 1)?;
                path = if path.is_empty() || part.starts_with('/') { part.into() } else { format!("{path}/{part}") };
            }
            self.files.push(path);
        }
        let length = usize::from(header.format().initial_length_size()) + header.unit_length();
        let first_index = if header.version() < 5 { 1 } else { 0 };

        let (mut rows, mut open) = (program.rows(), None::<Row>);
        while let Some((_, row)) = rows.next_row().ok()? {
            let ended = open.take().map(|open| Row { addresses: open.addresses.start..row.address(), ..open });
            self.rows.extend(ended.filter(|row| !row.addresses.is_empty()));
            let file =
                row.file_index().checked_sub(first_index).and_then(|index| first_file.checked_add(index as usize));
            let column = if let gimli::ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 };
            if let (Some(file), Some(line), false) =
                (file.filter(|&file| file < self.files.len()), row.line(), row.end_sequence())
            {
                open = Some(Row { addresses: row.address()..row.address(), file, line: line.get() as u32, column });
            }
        }
        Some(length)
    }
}

impl CodeObject {
    /// Where the instruction at `address` comes from, if the file has a line table that says.
    pub fn source_line(&self, address: u64) -> Option<SourceLine<'_>> {
        let table = self.lines.get_or_init(|| LineTable::read(self.bytes(), &self.debug));
        let before = &table.rows[..table.rows.partition_point(|row| row.addresses.start <= address)];
        let row = before.last().filter(|row| row.addresses.contains(&address))?;
        Some(SourceLine { file: &table.files[row.file], line: row.line, column: row.column })
    }
}
