//! Reads a code object that may be damaged or hostile, in time and memory proportional to its length.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, SymbolIndex, elf};
use wavesmith_isa::{Chip, Generation, Target, Usage};

use crate::debug::{self, DebugInfo, DebugRanges};
use crate::metadata::{Metadata, NOTE_OWNER, NOTE_TYPE, from_message_pack};
use crate::panic::{SITES_SYMBOL, read_site_table};
use crate::write::ENTRY_ALIGN;
use crate::{Bundle, Descriptor, Field, KernelMetadata, PanicRecord, PanicSite};

type Header = elf::FileHeader64<LittleEndian>;
const ENDIAN: LittleEndian = LittleEndian;

pub(crate) const OS_ABI: u8 = 64;
const MAX_IMAGE_BYTES: u64 = 1 << 30;
const MAX_ARGUMENT_BYTES: u32 = 1 << 24;
const MAX_SEGMENTS: usize = 64;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("not a code object: it does not start as an ELF file")]
    NotElf,
    #[error("this is an offload bundle; take the code object out of it with `clang-offload-bundler --unbundle`")]
    Bundle,
    #[error("not a code object: this ELF file is not for AMD GPUs under HSA")]
    Foreign,
    #[error("the code object is not linked; link it with `ld.lld -shared`")]
    NotLinked,
    #[error("code object version {0} is not supported, only 4 to 6")]
    Version(u32),
    #[error("the code object is for an unsupported processor (number {0:#x} in its ELF flags)")]
    Processor(u8),
    #[error("the code object is truncated or damaged: {0}")]
    Damaged(String),
    #[error("the code object is not supported: {0}")]
    Unsupported(String),
    #[error("the code object's panic table has format {0}, which needs a later Wavesmith")]
    PanicFormat(u32),
    #[error("a kernel panicked at site {0}, which its code object does not list")]
    PanicSite(u32),
}

impl ReadError {
    pub(crate) fn damaged(problem: impl ToString) -> ReadError {
        ReadError::Damaged(problem.to_string())
    }
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> ReadError {
        ReadError::damaged(error)
    }
}

/// `EI_ABIVERSION` for a code object version.
pub(crate) const fn abi_version(version: u32) -> u8 {
    version as u8 - 2
}

/// A checked code object. Addresses count from the start of its load image.
#[derive(Clone, Debug)]
pub struct CodeObject {
    bytes: Vec<u8>,
    target: Target,
    version: u32,
    segments: Vec<Segment>,
    /// The address of each `u64` that the loader fills in, and the address that it then holds.
    relocations: Vec<(u64, u64)>,
    symbols: Vec<DefinedSymbol>,
    kernels: Vec<LoadedKernel>,
    panic_sites: Vec<PanicSite>,
    /// Where in the file the lists for the simulator lie.
    pub(crate) atomics: Option<Range<usize>>,
    pub(crate) barrier_loops: Option<Range<usize>>,
    pub(crate) shared_accesses: Option<Range<usize>>,
    pub(crate) shared_occupants: Option<Range<usize>>,
    pub(crate) argument_accesses: Option<Range<usize>>,
    pub(crate) whole_waves: Option<Range<usize>>,
    pub(crate) general_copies: Option<Range<usize>>,
    pub(crate) debug: DebugRanges,
    pub(crate) debug_info: OnceLock<DebugInfo>,
}

/// A part of the load image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub addresses: Range<u64>,
    pub writable: bool,
    pub executable: bool,
    /// Where its first bytes lie in the file. The rest are zero.
    file: Range<usize>,
}

/// A function or variable, which lies within one segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefinedSymbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
    pub is_global: bool,
}

/// A kernel whose entry is aligned and executable, and whose arguments lie inside its argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedKernel {
    pub metadata: KernelMetadata,
    pub descriptor: Descriptor,
    pub descriptor_address: u64,
    /// The address of the first instruction.
    pub entry: u64,
    /// The file's target with this kernel's wave size.
    pub target: Target,
}

impl LoadedKernel {
    /// What limits its occupancy, in its largest group.
    pub fn usage(&self) -> Usage {
        let chip = self.target.chip();
        Usage {
            // A hand-written kernel's metadata may leave the accumulators out.
            vgprs: self.metadata.vgpr_count.max(self.descriptor.vgprs(self.target)),
            agprs: 0,
            // It may also round the scalar registers up, beyond those that can be named.
            sgprs: self.metadata.sgpr_count.saturating_sub(chip.reserved_sgprs()).min(chip.max_sgprs()),
            lds_bytes: self.metadata.group_segment_fixed_size,
            group_size: self.metadata.max_flat_workgroup_size,
        }
    }
}

impl CodeObject {
    pub fn read(bytes: &[u8]) -> Result<CodeObject, ReadError> {
        let (header, version, target) = read_header(bytes)?;
        let sections = header.sections(ENDIAN, bytes)?;
        let segments = read_segments(header, bytes)?;
        let debug = debug::SECTIONS.map(|id| find_section(&sections, bytes, id.name()).unwrap_or_default());
        let (relocations, symbols, kernels, panic_sites, debug_info) = Default::default();
        let mut object = CodeObject {
            bytes: bytes.into(),
            target,
            version,
            segments,
            relocations,
            symbols,
            kernels,
            panic_sites,
            atomics: find_section(&sections, bytes, crate::annotations::ATOMICS),
            barrier_loops: find_section(&sections, bytes, crate::annotations::BARRIER_LOOPS),
            shared_occupants: find_section(&sections, bytes, crate::annotations::SHARED_OCCUPANTS),
            shared_accesses: find_section(&sections, bytes, crate::annotations::SHARED_ACCESSES),
            argument_accesses: find_section(&sections, bytes, crate::annotations::ARGUMENT_ACCESSES),
            whole_waves: find_section(&sections, bytes, crate::annotations::WHOLE_WAVES),
            general_copies: find_section(&sections, bytes, crate::annotations::GENERAL_COPIES),
            debug,
            debug_info,
        };
        object.symbols = object.read_symbols(&sections, bytes)?;
        object.relocations = object.read_relocations(&sections, bytes)?;
        let by_name: HashMap<&str, &DefinedSymbol> =
            object.symbols.iter().map(|symbol| (&*symbol.name, symbol)).collect();
        let kernels =
            read_metadata(&sections, bytes)?.into_iter().map(|metadata| object.read_kernel(metadata, &by_name));
        object.kernels = kernels.collect::<Result<_, _>>()?;
        if let Some(table) = object.symbol(SITES_SYMBOL) {
            object.panic_sites = read_site_table(object.contents(table.address, table.size))?;
            if object.symbol(PanicRecord::SYMBOL).is_none_or(|record| record.size != PanicRecord::SIZE as u64) {
                return Err(ReadError::damaged("there is a panic table but no panic record"));
            }
        }
        object.target = object.kernels.first().map_or(target, |kernel| kernel.target);
        Ok(object)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// With the wave size of the first kernel.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The same file, taken to have the wave size of `kernel`, so that its listing shows that kernel as instructions.
    pub fn with_wave_size_of(&self, kernel: &LoadedKernel) -> CodeObject {
        CodeObject { target: kernel.target, ..self.clone() }
    }

    /// 4, 5 or 6.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn kernels(&self) -> &[LoadedKernel] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&LoadedKernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// In order of address.
    pub fn symbols(&self) -> &[DefinedSymbol] {
        &self.symbols
    }

    pub fn symbol(&self, name: &str) -> Option<&DefinedSymbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// In order of address, without overlap.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Empty unless the file is Wavesmith's and can panic.
    pub fn panic_sites(&self) -> &[PanicSite] {
        &self.panic_sites
    }

    /// At most 1 GiB.
    pub fn image_size(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.addresses.end as usize)
    }

    /// The load image as it is in memory at `base`, which must be a multiple of 4096.
    pub fn image(&self, base: u64) -> Vec<u8> {
        let mut image = vec![0; self.image_size()];
        for Segment { addresses, file, .. } in &self.segments {
            image[addresses.start as usize..][..file.len()].copy_from_slice(&self.bytes[file.clone()]);
        }
        for &(address, value) in &self.relocations {
            image[address as usize..][..8].copy_from_slice(&base.wrapping_add(value).to_le_bytes());
        }
        image
    }

    /// As many of the `size` bytes at `address` as the file holds.
    pub fn contents(&self, address: u64, size: u64) -> &[u8] {
        let Some(segment) = self.segment(address, 1) else { return &[] };
        let rest = self.bytes[segment.file.clone()].get((address - segment.addresses.start) as usize..).unwrap_or(&[]);
        &rest[..size.min(rest.len() as u64) as usize]
    }

    /// The segment that holds all of these bytes.
    pub(crate) fn segment(&self, address: u64, size: u64) -> Option<&Segment> {
        let end = address.checked_add(size)?;
        self.segments.iter().find(|segment| segment.addresses.start <= address && end <= segment.addresses.end)
    }

    fn read_symbols(&self, sections: &SectionTable<Header>, bytes: &[u8]) -> Result<Vec<DefinedSymbol>, ReadError> {
        let mut table = sections.symbols(ENDIAN, bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = sections.symbols(ENDIAN, bytes, elf::SHT_DYNSYM)?;
        }
        // Names may share their bytes, so their total length needs a limit of its own.
        let mut room = 4 * bytes.len();
        let mut symbols = Vec::new();
        for symbol in table.iter().filter(|symbol| matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT)) {
            if symbol.is_undefined(ENDIAN) || symbol.is_absolute(ENDIAN) {
                continue;
            }
            let name = String::from_utf8_lossy(table.symbol_name(ENDIAN, symbol)?).into_owned();
            room = room.checked_sub(name.len()).ok_or(ReadError::damaged("the symbols' names are too long"))?;
            let (address, size) = (symbol.st_value(ENDIAN), symbol.st_size(ENDIAN));
            if self.segment(address, size).is_none() {
                return Err(ReadError::damaged(format!("{name:?} lies outside every segment")));
            }
            let (is_function, is_global) = (symbol.st_type() == elf::STT_FUNC, !symbol.is_local());
            symbols.push(DefinedSymbol { name, address, size, is_function, is_global });
        }
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size));
        Ok(symbols)
    }

    fn read_relocations(&self, sections: &SectionTable<Header>, bytes: &[u8]) -> Result<Vec<(u64, u64)>, ReadError> {
        let is_dynamic = |section: &&elf::SectionHeader64<_>| {
            section.sh_type(ENDIAN) == elf::SHT_RELA && section.sh_flags(ENDIAN) & u64::from(elf::SHF_ALLOC) != 0
        };
        let Some(section) = sections.iter().find(is_dynamic) else { return Ok(Vec::new()) };
        let symbols = sections.symbols(ENDIAN, bytes, elf::SHT_DYNSYM)?;
        let relocations = section.data_as_array::<elf::Rela64<LittleEndian>, _>(ENDIAN, bytes)?;
        let resolve = |relocation: &elf::Rela64<LittleEndian>| {
            let symbol = match relocation.r_type(ENDIAN, false) {
                R_AMDGPU_RELATIVE64 => 0,
                R_AMDGPU_ABS64 => match symbols.symbol(SymbolIndex(relocation.r_sym(ENDIAN, false) as usize))? {
                    symbol if symbol.is_undefined(ENDIAN) => {
                        let name = String::from_utf8_lossy(symbols.symbol_name(ENDIAN, symbol)?);
                        return Err(ReadError::Unsupported(format!("it uses {name:?} without defining it")));
                    }
                    symbol => symbol.st_value(ENDIAN),
                },
                other => return Err(ReadError::Unsupported(format!("it has a relocation of type {other}"))),
            };
            let address = relocation.r_offset(ENDIAN);
            self.segment(address, 8).ok_or(ReadError::damaged("a relocation lies outside every segment"))?;
            Ok((address, symbol.wrapping_add_signed(relocation.r_addend(ENDIAN))))
        };
        relocations.iter().map(resolve).collect()
    }

    fn read_kernel(
        &self,
        metadata: KernelMetadata,
        symbols: &HashMap<&str, &DefinedSymbol>,
    ) -> Result<LoadedKernel, ReadError> {
        let damaged = |problem| ReadError::damaged(format!("kernel {:?} {problem}", metadata.name));
        let descriptor_address = symbols.get(&*metadata.symbol).ok_or_else(|| damaged("has no descriptor"))?.address;
        let descriptor = self.contents(descriptor_address, Descriptor::SIZE as u64).try_into();
        let descriptor = Descriptor(descriptor.map_err(|_| damaged("has only part of a descriptor"))?);
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset());
        if !self.segment(entry, 4).is_some_and(|segment| segment.executable) {
            return Err(damaged("starts outside the code"));
        }
        if !entry.is_multiple_of(ENTRY_ALIGN as u64) || !descriptor_address.is_multiple_of(Descriptor::SIZE as u64) {
            return Err(damaged("is misaligned"));
        }
        let size = metadata.kernarg_segment_size;
        let is_inside = |offset: u32, length| offset.checked_add(length).is_some_and(|end| end <= size);
        if size > MAX_ARGUMENT_BYTES || !metadata.args.iter().all(|argument| is_inside(argument.offset, argument.size))
        {
            return Err(damaged("has arguments that do not fit"));
        }
        let chip = self.target.chip();
        let is_wave32 = chip.generation() > Generation::Gfx9 && descriptor.is_set(Field::WAVE32);
        let target = chip.with_wave_size(if is_wave32 { 32 } else { 64 }).expect("the generation has this wave size");
        Ok(LoadedKernel { metadata, descriptor, descriptor_address, entry, target })
    }
}

fn read_header(bytes: &[u8]) -> Result<(&Header, u32, Target), ReadError> {
    if Bundle::is_bundle(bytes) {
        return Err(ReadError::Bundle);
    }
    match bytes.strip_prefix(&elf::ELFMAG).ok_or(ReadError::NotElf)? {
        [class, data, ..] if (*class, *data) != (elf::ELFCLASS64, elf::ELFDATA2LSB) => return Err(ReadError::Foreign),
        _ => {}
    }
    let header = Header::parse(bytes)?;
    if header.e_machine(ENDIAN) != elf::EM_AMDGPU || header.e_ident.os_abi != OS_ABI {
        return Err(ReadError::Foreign);
    }
    if header.e_type(ENDIAN) == elf::ET_REL {
        return Err(ReadError::NotLinked);
    }
    let found = header.e_ident.abi_version;
    let version =
        (4..=6).find(|&version| abi_version(version) == found).ok_or(ReadError::Version(u32::from(found) + 2))?;
    let flags = header.e_flags(ENDIAN);
    Ok((header, version, Chip::from_elf_flags(flags).ok_or(ReadError::Processor(flags as u8))?))
}

fn read_segments(header: &Header, bytes: &[u8]) -> Result<Vec<Segment>, ReadError> {
    let mut segments: Vec<Segment> = Vec::new();
    for segment in
        header.program_headers(ENDIAN, bytes)?.iter().filter(|segment| segment.p_type(ENDIAN) == elf::PT_LOAD)
    {
        let length =
            segment.data(ENDIAN, bytes).map_err(|()| ReadError::damaged("a segment lies outside the file"))?.len();
        let (start, size) = (segment.p_vaddr(ENDIAN), segment.p_memsz(ENDIAN));
        if start.saturating_add(size) > MAX_IMAGE_BYTES || segments.len() == MAX_SEGMENTS {
            return Err(ReadError::Unsupported("it takes more than 1 GiB or 64 segments when loaded".into()));
        }
        if length as u64 > size || segments.last().is_some_and(|last| last.addresses.end > start) {
            return Err(ReadError::damaged("its segments overlap"));
        }
        let offset = if length == 0 { 0 } else { segment.p_offset(ENDIAN) as usize };
        let (writable, executable) =
            (segment.p_flags(ENDIAN) & elf::PF_W != 0, segment.p_flags(ENDIAN) & elf::PF_X != 0);
        segments.push(Segment { addresses: start..start + size, writable, executable, file: offset..offset + length });
    }
    Ok(segments)
}

/// Where a section's contents lie in the file.
fn find_section(sections: &SectionTable<Header>, bytes: &[u8], name: &str) -> Option<Range<usize>> {
    let (_, section) = sections.section_by_name(ENDIAN, name.as_bytes())?;
    let (offset, length) = (section.sh_offset(ENDIAN) as usize, section.data(ENDIAN, bytes).ok()?.len());
    Some(if length > 0 { offset..offset + length } else { 0..0 })
}

/// A file linked from several objects has a note from each.
fn read_metadata(sections: &SectionTable<Header>, bytes: &[u8]) -> Result<Vec<KernelMetadata>, ReadError> {
    let (mut kernels, mut room) = (None, bytes.len() as u64);
    for section in sections.iter() {
        let Some(mut notes) = section.notes(ENDIAN, bytes)? else { continue };
        room = room.checked_sub(section.sh_size(ENDIAN)).ok_or(ReadError::damaged("its notes overlap"))?;
        while let Some(note) = notes.next()? {
            if note.name() == NOTE_OWNER && note.n_type(ENDIAN) == NOTE_TYPE {
                let metadata: Metadata =
                    from_message_pack(note.desc()).map_err(|error| ReadError::damaged(format!("metadata: {error}")))?;
                kernels.get_or_insert_with(Vec::new).extend(metadata.kernels);
            }
        }
    }
    kernels.ok_or(ReadError::damaged("it has no metadata note"))
}
