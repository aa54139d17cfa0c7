//! What the kernels of a file have besides code: tables, panic sites and the print buffer.

use hashbrown::HashMap;
use wavesmith_hsaco as hsaco;

use crate::ir::{CallData, Function, Location, Site};

/// What the kernels of one file share.
#[derive(Default)]
pub struct Statics {
    tables: Vec<u8>,
    table_alignment: u32,
    table_offsets: HashMap<(Vec<u8>, u32), u32>,
    sites: Vec<hsaco::PanicSite>,
    site_numbers: HashMap<(String, Site), u32>,
    prints: bool,
}

/// How much the [`Statics`] held at some time.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    table_bytes: usize,
    table_alignment: u32,
    sites: usize,
    prints: bool,
}

impl Statics {
    pub const TABLES: hsaco::Symbol = hsaco::Symbol::Data(0);

    /// Gives the file a print buffer.
    pub fn print_buffer(&mut self) -> hsaco::Symbol {
        self.prints = true;
        hsaco::Symbol::Data(1)
    }

    /// The offset in the read-only data of a table with these contents.
    pub fn table(&mut self, bytes: &[u8], align: u32) -> u32 {
        self.table_alignment = self.table_alignment.max(align);
        *self.table_offsets.entry((bytes.to_vec(), align)).or_insert_with(|| {
            let offset = self.tables.len().next_multiple_of(align as usize);
            self.tables.resize(offset, 0);
            self.tables.extend_from_slice(bytes);
            offset as u32
        })
    }

    /// The number, from 1, by which a panic record names this site.
    pub fn site_number(&mut self, function: &Function, site: Site) -> u32 {
        let kernel = &function.signature.name;
        let data = &function.sites[site];
        let file_of = |location: Location| function.files.get(location.file).cloned().unwrap_or_default();
        let caller = |call: &CallData| hsaco::Caller {
            function: call.function.clone(),
            file: file_of(call.location),
            line: call.location.line,
            column: call.location.column,
        };
        *self.site_numbers.entry((kernel.clone(), site)).or_insert_with(|| {
            self.sites.push(hsaco::PanicSite {
                kernel: kernel.clone(),
                file: file_of(data.location),
                line: data.location.line,
                column: data.location.column,
                message: data.message.clone(),
                values: data.values.clone(),
                callers: function.callers(data.location).map(caller).collect(),
            });
            self.sites.len() as u32
        })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            table_bytes: self.tables.len(),
            table_alignment: self.table_alignment,
            sites: self.sites.len(),
            prints: self.prints,
        }
    }

    /// Forgets what has been added since `checkpoint`, so that a kernel can be compiled again.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.tables.truncate(checkpoint.table_bytes);
        self.table_alignment = checkpoint.table_alignment;
        self.table_offsets.retain(|(bytes, _), &mut offset| offset as usize + bytes.len() <= checkpoint.table_bytes);
        self.sites.truncate(checkpoint.sites);
        self.site_numbers.retain(|_, &mut number| number as usize <= checkpoint.sites);
        self.prints = checkpoint.prints;
    }

    pub fn into_data_and_sites(self) -> (Vec<hsaco::Data>, Vec<hsaco::PanicSite>) {
        let contents = hsaco::Contents::ReadOnly(self.tables);
        let tables = hsaco::Data { name: "__wavesmith_tables".into(), align: self.table_alignment.max(1), contents };
        let mut data = Vec::from_iter((self.prints || !self.table_offsets.is_empty()).then_some(tables));
        data.extend(self.prints.then(|| hsaco::Data {
            name: hsaco::PrintBuffer::SYMBOL.into(),
            align: 16,
            contents: hsaco::Contents::Zeroed(hsaco::PrintBuffer::SIZE as u32),
        }));
        (data, self.sites)
    }
}
