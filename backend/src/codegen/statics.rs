//! What a kernel has besides code: its shared memory, and the tables, panic sites and print buffer of its file.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use wavesmith_hsaco as hsaco;

use super::flat::Objects;
use super::hardware::Hardware;
use crate::Error;
use crate::ir::{CallData, Function, Location, Object, ObjectData, Site};

/// The alignment that the widest accesses need. An object whose size is a multiple of it leaves the next one aligned.
const SHARED_ALIGNMENT: u32 = 16;

/// Where a kernel's arrays lie in shared memory.
#[derive(Default)]
pub struct SharedLayout {
    /// The bytes of each object.
    pub extents: SecondaryMap<Object, Range<u32>>,
    pub bytes: u32,
}

impl SharedLayout {
    pub fn of(
        function: &Function,
        used: impl Iterator<Item = Object>,
        hardware: &Hardware,
    ) -> Result<SharedLayout, Error> {
        let shared = |object: Object| match function.objects[object] {
            ObjectData::Shared { size, align } => Some((object, size, align)),
            _ => None,
        };
        let mut objects: Vec<_> = used.filter_map(shared).collect();
        // Aligned objects go first, so that there is next to no padding.
        objects.sort_by_key(|&(_, size, align)| std::cmp::Reverse((align, size % SHARED_ALIGNMENT == 0)));
        let mut extents = SecondaryMap::new();
        let mut end = 0u64;
        for (object, size, align) in objects {
            end = end.next_multiple_of(align.into());
            extents[object] = end as u32..(end as u32).wrapping_add(size);
            end += u64::from(size);
        }
        let name = &function.signature.name;
        let target = hardware.target();
        let limit = hardware.max_lds_bytes();
        if end > limit.into() {
            let message = format!(
                "`{name}` needs {end} bytes of shared memory, but a group on {target} has {limit}; make its `shared` arrays smaller"
            );
            return Err(Error::at(&function.files, function.location, message));
        }
        Ok(SharedLayout { extents, bytes: end as u32 })
    }

    /// The bounds that the sanitizer checks the instruction at `offset` against. `None` if they are all of shared
    /// memory.
    pub fn confine(&self, (offset, objects): (u32, Objects)) -> Option<hsaco::SharedAccess> {
        let arrays = objects.map(|object| object.expand().map_or(0..self.bytes, |object| self.extents[object].clone()));
        arrays.iter().any(|array| *array != (0..self.bytes)).then_some(hsaco::SharedAccess { offset, arrays })
    }
}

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

    /// Forgets the sites of the kernel that was selected last, so that it can be compiled again.
    pub fn forget_sites_of(&mut self, kernel: &str) {
        while self.sites.pop_if(|site| site.kernel == kernel).is_some() {}
        self.site_numbers.retain(|_, &mut number| number as usize <= self.sites.len());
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
