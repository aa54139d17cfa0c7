//! Lays a module out and writes it as an ELF shared object.
//!
//! The file has three segments: headers, note, dynamic symbols and `.rodata`; `.text`; and `.dynamic` with `.bss`.
//! Each lies in the file directly after the one before, and in memory one page further on.

use std::collections::BTreeSet;

use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use wavesmith_isa::{Chip, Features, Generation, Inst, Op, Target};

use crate::metadata::{Metadata, NOTE_OWNER, NOTE_TYPE, TRIPLE, to_message_pack};
use crate::panic::{SITES_SYMBOL, site_table};
use crate::read::{OS_ABI, abi_version};
use crate::{Contents, Descriptor, Half, Kernel, KernelMetadata, Module, PanicRecord, Symbol};

const PAGE: usize = 4096;
pub(crate) const ENTRY_ALIGN: usize = 256;
const DYNAMIC_ENTRIES: usize = 6;

/// A module that no code object can hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("two kernels or variables in one code object are named `{0}`; rename one")]
    DuplicateName(String),
    #[error("{0:?} cannot be a symbol: it is empty or has a quote, a backslash or a control character")]
    BadName(String),
    #[error("`{name}` cannot be written for {target}: {reason}")]
    Unfit { name: String, target: Target, reason: &'static str },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    ReadOnly,
    Text,
    Zeroed,
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    name: &'a str,
    section: Section,
    offset: usize,
    size: usize,
}

/// The three sections that hold symbols, before they have addresses.
#[derive(Default)]
struct Layout<'a> {
    read_only: Vec<u8>,
    text: Vec<u8>,
    zeroed: usize,
    data_align: usize,
    symbols: Vec<Placed<'a>>,
}

impl<'a> Layout<'a> {
    fn place(&mut self, name: &'a str, section: Section, align: usize, bytes: &[u8]) -> Placed<'a> {
        let contents = if section == Section::Text { &mut self.text } else { &mut self.read_only };
        let offset = contents.len().next_multiple_of(align);
        contents.resize(offset, 0);
        contents.extend_from_slice(bytes);
        self.name(Placed { name, section, offset, size: bytes.len() }, align)
    }

    fn place_zeroed(&mut self, name: &'a str, align: usize, size: usize) -> Placed<'a> {
        let offset = self.zeroed.next_multiple_of(align);
        self.zeroed = offset + size;
        self.name(Placed { name, section: Section::Zeroed, offset, size }, align)
    }

    fn name(&mut self, placed: Placed<'a>, align: usize) -> Placed<'a> {
        if placed.section != Section::Text {
            self.data_align = self.data_align.max(align);
        }
        self.symbols.push(placed);
        placed
    }

    /// Pads the text with `op` to a multiple of `align` bytes, and then with `extra` more.
    fn pad_text(&mut self, target: Target, op: Op, align: usize, extra: usize) {
        let end = self.text.len().next_multiple_of(align) + extra;
        let mut filler = Vec::new();
        Inst::control(op, 0).encode(target, &mut filler).expect("the target has its filler");
        self.text.extend(filler.into_iter().cycle().take(end - self.text.len()));
    }

    /// Instruction prefetch must find mapped, harmless code beyond the last kernel.
    fn pad_end(&mut self, target: Target) {
        match target.chip().generation() {
            Generation::Gfx9 if target.chip().has(Features::CDNA2) => self.pad_text(target, Op::SNop, 64, 1024),
            Generation::Gfx9 => {}
            Generation::Gfx10 => self.pad_text(target, Op::SCodeEnd, 64, 192),
            Generation::Gfx11 | Generation::Gfx12 => self.pad_text(target, Op::SCodeEnd, 128, 384),
        }
    }

    fn check_names(&self) -> Result<(), WriteError> {
        let mut seen = BTreeSet::new();
        for &Placed { name, .. } in &self.symbols {
            if name.is_empty() || name.contains(|letter: char| letter.is_control() || "\"\\".contains(letter)) {
                return Err(WriteError::BadName(name.into()));
            }
            if !seen.insert(name) {
                return Err(WriteError::DuplicateName(name.into()));
            }
        }
        Ok(())
    }
}

impl Module {
    /// The bytes of the `.hsaco` file.
    pub fn write(&self) -> Result<Vec<u8>, WriteError> {
        let targets: Vec<Target> = self.kernels.iter().map(|kernel| self.check(kernel)).collect::<Result<_, _>>()?;
        let metadata = Metadata {
            kernels: targets
                .iter()
                .zip(&self.kernels)
                .map(|(&target, kernel)| KernelMetadata::new(target, kernel))
                .collect(),
            target: format!("{TRIPLE}--{}", self.target.chip().target_id()),
            version: [1, 1],
        };

        let mut layout = Layout { data_align: Descriptor::SIZE, ..Layout::default() };
        let mut kernels = Vec::new();
        for (kernel, metadata) in self.kernels.iter().zip(&metadata.kernels) {
            layout.pad_text(self.target, Op::SNop, ENTRY_ALIGN, 0);
            let code = layout.place(&kernel.name, Section::Text, ENTRY_ALIGN, &kernel.code);
            kernels.push((
                code,
                layout.place(&metadata.symbol, Section::ReadOnly, Descriptor::SIZE, &[0; Descriptor::SIZE]),
            ));
        }
        layout.pad_end(self.target);
        let mut data = Vec::new();
        for item in &self.data {
            let align = item.align as usize;
            if !align.is_power_of_two() || align > PAGE {
                return Err(self.unfit(&item.name, "its alignment is not a power of two up to 4096"));
            }
            data.push(match &item.contents {
                Contents::ReadOnly(bytes) => layout.place(&item.name, Section::ReadOnly, align, bytes),
                Contents::Zeroed(size) => layout.place_zeroed(&item.name, align, *size as usize),
            });
        }
        // Wide loads of a table's last entries stay inside the section.
        layout.read_only.resize(layout.read_only.len().next_multiple_of(16), 0);
        let record = (!self.panic_sites.is_empty()).then(|| {
            layout.place(SITES_SYMBOL, Section::ReadOnly, 4, &site_table(&self.panic_sites));
            layout.place_zeroed(PanicRecord::SYMBOL, PanicRecord::SIZE, PanicRecord::SIZE)
        });
        layout.check_names()?;

        let link = |layout: &mut Layout, address: &dyn Fn(Placed) -> i64| {
            for (index, (kernel, &(code, descriptor))) in self.kernels.iter().zip(&kernels).enumerate() {
                let argument_bytes = metadata.kernels[index].kernarg_segment_size;
                let bytes =
                    Descriptor::new(targets[index], kernel, argument_bytes, address(code) - address(descriptor));
                layout.read_only[descriptor.offset..][..Descriptor::SIZE].copy_from_slice(&bytes.0);
                for fixup in &kernel.fixups {
                    let symbol = if let Symbol::Data(index) = fixup.symbol {
                        data[index as usize]
                    } else {
                        record.expect("checked")
                    };
                    let distance = address(symbol) + i64::from(fixup.addend) - address(code) - i64::from(fixup.base);
                    let half = if fixup.half == Half::Low { distance } else { distance >> 32 } as u32;
                    layout.text[code.offset + fixup.offset as usize..][..4].copy_from_slice(&half.to_le_bytes());
                }
            }
        };
        Ok(write_elf(self.target, layout, &note(&metadata), link))
    }

    fn unfit(&self, name: &str, reason: &'static str) -> WriteError {
        WriteError::Unfit { name: name.into(), target: self.target, reason }
    }

    /// The target with the kernel's wave size, if the kernel fits it.
    fn check(&self, kernel: &Kernel) -> Result<Target, WriteError> {
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(self.unfit(&kernel.name, reason)) };
        let target = self.target.chip().with_wave_size(kernel.wave_size);
        let target = target.ok_or_else(|| self.unfit(&kernel.name, "the target lacks its wave size"))?;
        let chip = target.chip();
        let max_agprs = if chip.has(Features::ACCUMULATORS) { Chip::MAX_VGPRS } else { 0 };
        let has_registers =
            kernel.vgprs <= Chip::MAX_VGPRS && kernel.agprs <= max_agprs && kernel.sgprs <= chip.max_sgprs();
        require(has_registers, "it needs more registers than the target has")?;
        let usage = kernel.usage(target);
        require(
            (1..=chip.max_group_size(usage)).contains(&usage.group_size),
            "its group size is 0 or too large for its registers",
        )?;
        require(kernel.lds_bytes <= chip.max_lds_bytes(), "it needs more shared memory than the target has")?;
        require(!kernel.code.is_empty() && kernel.code.len().is_multiple_of(4), "its code is not whole instructions")?;
        let argument_ends =
            kernel.arguments.iter().map(|argument| u64::from(argument.offset) + u64::from(argument.size));
        require(argument_ends.max() < Some(1 << 31), "its arguments are too large")?;
        for fixup in &kernel.fixups {
            let exists = match fixup.symbol {
                Symbol::PanicRecord => !self.panic_sites.is_empty(),
                Symbol::Data(index) => (index as usize) < self.data.len(),
            };
            require(exists && fixup.offset as usize + 4 <= kernel.code.len(), "a fix-up refers to nothing")?;
        }
        Ok(target)
    }
}

fn note(metadata: &Metadata) -> Vec<u8> {
    let contents = to_message_pack(metadata);
    let header = [NOTE_OWNER.len() as u32 + 1, contents.len() as u32, NOTE_TYPE];
    let mut note = header.map(u32::to_le_bytes).concat();
    for part in [&[NOTE_OWNER, &[0]].concat(), &contents] {
        note.extend_from_slice(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

/// `link` fills in whatever depends on the symbols' addresses.
fn write_elf<'a>(
    target: Target,
    mut layout: Layout<'a>,
    note: &[u8],
    link: impl FnOnce(&mut Layout<'a>, &dyn Fn(Placed) -> i64),
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let symbol_count = layout.symbols.len() as u32 + 1;

    writer.reserve_null_section_index();
    let reserve_section = |writer: &mut Writer<'_>, name: &'static str| {
        (writer.add_section_name(name.as_bytes()), writer.reserve_section_index())
    };
    let note_section = reserve_section(&mut writer, ".note");
    writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    let read_only_section = reserve_section(&mut writer, ".rodata");
    let text_section = reserve_section(&mut writer, ".text");
    writer.reserve_dynamic_section_index();
    let zeroed_section = reserve_section(&mut writer, ".bss");
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();

    // ROCr reads `.symtab` and HIP reads `.dynsym`.
    writer.reserve_null_symbol_index();
    writer.reserve_null_dynamic_symbol_index();
    writer.require_strtab();
    writer.require_dynstr();
    let section_index = |section: Section| [read_only_section.1, text_section.1, zeroed_section.1][section as usize];
    let mut names = Vec::new();
    for symbol in &layout.symbols {
        writer.reserve_symbol_index(Some(section_index(symbol.section)));
        writer.reserve_dynamic_symbol_index();
        names.push((writer.add_string(symbol.name.as_bytes()), writer.add_dynamic_string(symbol.name.as_bytes())));
    }

    writer.reserve_file_header();
    writer.reserve_program_headers(5);
    let note_offset = writer.reserve(note.len(), 4);
    let dynsym_offset = writer.reserve_dynsym();
    let hash_offset = writer.reserve_hash(symbol_count, symbol_count);
    let dynstr_offset = writer.reserve_dynstr();
    let read_only_offset = writer.reserve(layout.read_only.len(), layout.data_align);
    let text_offset = writer.reserve(layout.text.len(), ENTRY_ALIGN);
    let dynamic_offset = writer.reserve_dynamic(DYNAMIC_ENTRIES);
    let dynamic_size = writer.reserved_len() - dynamic_offset;
    let zeroed_offset = writer.reserved_len().next_multiple_of(layout.data_align);
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    // HIP takes the end of the section headers for the end of the file.
    writer.reserve_section_headers();

    let (text_address, dynamic_address, zeroed_address) =
        (text_offset + PAGE, dynamic_offset + 2 * PAGE, zeroed_offset + 2 * PAGE);
    let address =
        |placed: Placed| [read_only_offset, text_address, zeroed_address][placed.section as usize] + placed.offset;
    link(&mut layout, &|placed| address(placed) as i64);

    let header = FileHeader {
        os_abi: OS_ABI,
        abi_version: abi_version(4),
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: target.chip().elf_flags(),
    };
    writer.write_file_header(&header).expect("a vector has room");
    writer.write_align_program_headers();
    let read_only_end = read_only_offset + layout.read_only.len();
    let writable_size = zeroed_address + layout.zeroed - dynamic_address;
    for (p_type, p_flags, numbers) in [
        (elf::PT_LOAD, elf::PF_R, [0, 0, read_only_end, read_only_end, PAGE]),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, [text_offset, text_address, layout.text.len(), layout.text.len(), PAGE]),
        (elf::PT_LOAD, elf::PF_R | elf::PF_W, [dynamic_offset, dynamic_address, dynamic_size, writable_size, PAGE]),
        (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, [dynamic_offset, dynamic_address, dynamic_size, dynamic_size, 8]),
        (elf::PT_NOTE, elf::PF_R, [note_offset, note_offset, note.len(), note.len(), 4]),
    ] {
        let [p_offset, p_vaddr, p_filesz, p_memsz, p_align] = numbers.map(|number| number as u64);
        let p_paddr = p_vaddr;
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }

    let symbol = |placed: &Placed, name: StringId| Sym {
        name: Some(name),
        section: Some(section_index(placed.section)),
        st_info: elf::STB_GLOBAL << 4 | if placed.section == Section::Text { elf::STT_FUNC } else { elf::STT_OBJECT },
        st_other: elf::STV_PROTECTED,
        st_shndx: 0,
        st_value: address(*placed) as u64,
        st_size: placed.size as u64,
    };
    let write_at = |writer: &mut Writer<'_>, offset, bytes: &[u8]| {
        writer.pad_until(offset);
        writer.write(bytes);
    };
    write_at(&mut writer, note_offset, note);
    writer.write_null_dynamic_symbol();
    for (placed, names) in layout.symbols.iter().zip(&names) {
        writer.write_dynamic_symbol(&symbol(placed, names.1));
    }
    let hash = |index: u32| Some(elf::hash(layout.symbols[index.checked_sub(1)? as usize].name.as_bytes()));
    writer.write_hash(symbol_count, symbol_count, hash);
    writer.write_dynstr();
    write_at(&mut writer, read_only_offset, &layout.read_only);
    write_at(&mut writer, text_offset, &layout.text);
    writer.write_align_dynamic();
    let dynamic: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, dynsym_offset),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>()),
        (elf::DT_STRTAB, dynstr_offset),
        (elf::DT_STRSZ, writer.dynstr_len()),
        (elf::DT_HASH, hash_offset),
        (elf::DT_NULL, 0),
    ];
    for (tag, value) in dynamic {
        writer.write_dynamic(tag, value as u64);
    }
    writer.write_null_symbol();
    for (placed, names) in layout.symbols.iter().zip(&names) {
        writer.write_symbol(&symbol(placed, names.0));
    }
    writer.write_strtab();
    writer.write_shstrtab();

    let write_section = |writer: &mut Writer<'_>, name, sh_type, flags: u32, numbers: [usize; 4]| {
        let [sh_offset, sh_addr, sh_size, sh_addralign] = numbers.map(|number| number as u64);
        let (name, sh_flags) = (Some(name), (elf::SHF_ALLOC | flags).into());
        let (sh_link, sh_info, sh_entsize) = (0, 0, 0);
        let header = SectionHeader {
            name,
            sh_type,
            sh_flags,
            sh_addr,
            sh_offset,
            sh_size,
            sh_link,
            sh_info,
            sh_addralign,
            sh_entsize,
        };
        writer.write_section_header(&header);
    };
    writer.write_null_section_header();
    write_section(&mut writer, note_section.0, elf::SHT_NOTE, 0, [note_offset, note_offset, note.len(), 4]);
    writer.write_dynsym_section_header(dynsym_offset as u64, 1);
    writer.write_hash_section_header(hash_offset as u64);
    writer.write_dynstr_section_header(dynstr_offset as u64);
    let read_only = [read_only_offset, read_only_offset, layout.read_only.len(), layout.data_align];
    write_section(&mut writer, read_only_section.0, elf::SHT_PROGBITS, 0, read_only);
    let text = [text_offset, text_address, layout.text.len(), ENTRY_ALIGN];
    write_section(&mut writer, text_section.0, elf::SHT_PROGBITS, elf::SHF_EXECINSTR, text);
    writer.write_dynamic_section_header(dynamic_address as u64);
    let zeroed = [dynamic_offset + dynamic_size, zeroed_address, layout.zeroed, layout.data_align];
    write_section(&mut writer, zeroed_section.0, elf::SHT_NOBITS, elf::SHF_WRITE, zeroed);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    bytes
}
