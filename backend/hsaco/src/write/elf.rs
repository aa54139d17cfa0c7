//! The ELF shared object around a module's sections.
//!
//! The file has three segments: headers, note, dynamic symbols and `.rodata`; `.text`; and `.dynamic` with `.bss`.
//! Each lies in the file directly after the one before, and in memory one page further on.

use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use wavesmith_isa::Target;

use super::{ENTRY_ALIGN, Layout, PAGE, Placed, Section};
use crate::read::{OS_ABI, abi_version};

const DYNAMIC_ENTRIES: usize = 6;

/// `link` fills in whatever depends on the symbols' addresses, and returns the sections that are not loaded.
pub(super) fn write<'a>(
    target: Target,
    mut layout: Layout<'a>,
    note: &[u8],
    link: impl FnOnce(&mut Layout<'a>, &dyn Fn(Placed) -> i64) -> Vec<(&'static str, Vec<u8>)>,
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

    let (text_address, dynamic_address, zeroed_address) =
        (text_offset + PAGE, dynamic_offset + 2 * PAGE, zeroed_offset + 2 * PAGE);
    let address =
        |placed: Placed| [read_only_offset, text_address, zeroed_address][placed.section as usize] + placed.offset;
    let mut unloaded = Vec::new();
    for (name, contents) in link(&mut layout, &|placed| address(placed) as i64) {
        unloaded.push((reserve_section(&mut writer, name).0, writer.reserve(contents.len(), 1), contents));
    }
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    // HIP takes the end of the section headers for the end of the file.
    writer.reserve_section_headers();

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
    for (_, offset, contents) in &unloaded {
        write_at(&mut writer, *offset, contents);
    }
    writer.write_null_symbol();
    for (placed, names) in layout.symbols.iter().zip(&names) {
        writer.write_symbol(&symbol(placed, names.0));
    }
    writer.write_strtab();
    writer.write_shstrtab();

    let write_section = |writer: &mut Writer<'_>, name, sh_type, flags: u32, numbers: [usize; 4]| {
        let [sh_offset, sh_addr, sh_size, sh_addralign] = numbers.map(|number| number as u64);
        let (name, sh_flags) = (Some(name), flags.into());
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
    write_section(
        &mut writer,
        note_section.0,
        elf::SHT_NOTE,
        elf::SHF_ALLOC,
        [note_offset, note_offset, note.len(), 4],
    );
    writer.write_dynsym_section_header(dynsym_offset as u64, 1);
    writer.write_hash_section_header(hash_offset as u64);
    writer.write_dynstr_section_header(dynstr_offset as u64);
    let read_only = [read_only_offset, read_only_offset, layout.read_only.len(), layout.data_align];
    write_section(&mut writer, read_only_section.0, elf::SHT_PROGBITS, elf::SHF_ALLOC, read_only);
    let text = [text_offset, text_address, layout.text.len(), ENTRY_ALIGN];
    write_section(&mut writer, text_section.0, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, text);
    writer.write_dynamic_section_header(dynamic_address as u64);
    let zeroed = [dynamic_offset + dynamic_size, zeroed_address, layout.zeroed, layout.data_align];
    write_section(&mut writer, zeroed_section.0, elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE, zeroed);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    for (name, offset, contents) in &unloaded {
        write_section(&mut writer, *name, elf::SHT_PROGBITS, 0, [*offset, 0, contents.len(), 1]);
    }
    bytes
}
