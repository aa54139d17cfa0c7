//! LLVM's assembler, disassembler and ELF reader as judges of a code object.

use std::fmt::Write as _;
use std::io::Write as _;

use wavesmith_hsaco::{CodeObject, DefinedSymbol, LoadedKernel};
use wavesmith_isa::Generation;
use wavesmith_testkit::Llvm;

use crate::hazards::judge_hazards;

/// How much further on than ours the linker puts each section, which leaves room for its own tables.
const SHIFT: u64 = 1 << 20;

/// Checks a code object of Wavesmith's four ways, and says what is wrong:
///
/// - its listing is all instructions, and `llvm-mc` makes the same code, data, descriptors and metadata of it;
/// - `llvm-objdump` decodes each kernel into as many instructions as the listing has;
/// - `llvm-readelf` reads its metadata;
/// - `llc` adds no wait or no-op to it.
pub fn judge_code_object(llvm: Llvm, bytes: &[u8]) -> Result<(), String> {
    let object = CodeObject::read(bytes).map_err(|error| error.to_string())?;
    for lanes in [32, 64] {
        if let Some(kernel) = object.kernels().iter().find(|kernel| kernel.target.wave_size() == lanes) {
            let object = object.with_wave_size_of(kernel);
            let listing = object.listing();
            judge_listing(llvm, &object, &listing)?;
            judge_disassembly(llvm, &object, &listing)?;
        }
    }
    judge_notes(llvm, &object)?;
    judge_hazards(llvm, bytes)
}

/// Checks that `listing`, linked with the sections as far apart as in `ours`, gives the same contents.
pub fn judge_listing(llvm: Llvm, ours: &CodeObject, listing: &str) -> Result<(), String> {
    let mut arguments = ours.assembler_arguments();
    arguments.extend(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"].map(String::from));
    let unlinked =
        llvm.run("llvm-mc", &arguments.iter().map(String::as_str).collect::<Vec<_>>(), listing.as_bytes())?;
    let mut script = tempfile::NamedTempFile::new().expect("a temporary file");
    script.write_all(linker_script(ours).as_bytes()).expect("room for a temporary file");
    let linked = llvm.run("ld.lld", &["-shared", "-T", &script.path().to_string_lossy(), "-o", "-"], &unlinked)?;
    let theirs = CodeObject::read(&linked).map_err(|error| format!("LLVM's code object: {error}"))?;

    for symbol in ours.symbols() {
        let expected = DefinedSymbol { address: symbol.address + SHIFT, ..symbol.clone() };
        same("symbols", &Some(&expected), &theirs.symbol(&symbol.name))?;
        compare_bytes(ours, &theirs, &symbol.name, symbol.address, symbol.size)?;
    }
    for code in ours.segments().iter().filter(|segment| segment.executable) {
        compare_bytes(ours, &theirs, ".text", code.addresses.start, code.addresses.end - code.addresses.start)?;
    }
    let metadata =
        |object: &CodeObject| object.kernels().iter().map(|kernel| kernel.metadata.clone()).collect::<Vec<_>>();
    same("metadata", &metadata(ours), &metadata(&theirs))?;
    same("target", &ours.target().chip().elf_flags(), &theirs.target().chip().elf_flags())
}

/// Each instruction's address and text. `features` follow the wave size in LLVM's list.
fn disassemble(llvm: Llvm, object: &CodeObject, features: &str) -> Result<Vec<(u64, String)>, String> {
    let features = format!("--mattr=+wavefrontsize{}{features}", object.target().wave_size());
    let output = llvm.run("llvm-objdump", &["--disassemble", &features], object.bytes())?;
    // Each line is the instruction, then `// ADDRESS: DWORDS`.
    let parse = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        Some((u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?, text.trim().to_owned()))
    };
    Ok(String::from_utf8_lossy(&output).lines().filter_map(parse).collect())
}

fn judge_disassembly(llvm: Llvm, object: &CodeObject, listing: &str) -> Result<(), String> {
    // On GFX12 LLVM reads the halves of registers only when asked to.
    let has_halves = object.target().chip().generation() >= Generation::Gfx12;
    let instructions = disassemble(llvm, object, if has_halves { ",+real-true16" } else { "" })?;
    for kernel in object.kernels().iter().filter(|kernel| kernel.target == object.target()) {
        let name = &kernel.metadata.name;
        let size = object.symbol(name).ok_or_else(|| format!("`{name}` has no symbol"))?.size;
        let theirs = instructions.iter().filter(|(address, _)| (kernel.entry..kernel.entry + size).contains(address));
        let is_undecoded = |text: &str| text.starts_with(['.', '<']) || text.contains("/*");
        if let Some((address, text)) = theirs.clone().find(|(_, text)| is_undecoded(text)) {
            return Err(format!("llvm-objdump cannot decode `{name}` at {address:#x}: {text}"));
        }
        same(&format!("count of instructions in `{name}`"), &listed_instructions(listing, kernel), &theirs.count())?;
    }
    Ok(())
}

fn judge_notes(llvm: Llvm, object: &CodeObject) -> Result<(), String> {
    let notes = llvm.run("llvm-readelf", &["--notes"], object.bytes())?;
    let notes = String::from_utf8_lossy(&notes);
    // It says so when the note breaks AMD's schema.
    if notes.contains("Invalid") || !notes.contains("amdhsa.version") {
        return Err(format!("llvm-readelf does not accept the metadata:\n{notes}"));
    }
    same("count of kernels in the note", &object.kernels().len(), &notes.matches(" .symbol: ").count())
}

/// The lines from the kernel's label up to the first directive, which would be padding or undecoded bytes.
fn listed_instructions(listing: &str, kernel: &LoadedKernel) -> usize {
    let is_label =
        |line: &str| line.strip_suffix(':').is_some_and(|name| name.trim_matches('"') == kernel.metadata.name);
    // An instruction that LLVM would misread is listed as a line of bytes.
    let is_code = |line: &&str| !line.starts_with("\t.") || line.starts_with("\t.byte");
    let body = listing.lines().skip_while(|line| !is_label(line)).take_while(is_code);
    body.filter(|line| line.starts_with('\t') && !line.starts_with("\t;")).count()
}

fn linker_script(object: &CodeObject) -> String {
    let mut script = String::from("SECTIONS {\n. = SIZEOF_HEADERS;\n");
    for own in [".note", ".dynsym", ".gnu.hash", ".hash", ".dynstr", ".dynamic"] {
        writeln!(script, "{own} : {{ *({own}) }}").expect("a string has room");
    }
    for segment in object.segments() {
        let Some(first) = object.symbols().iter().find(|symbol| segment.addresses.contains(&symbol.address)) else {
            continue;
        };
        let name = if segment.executable {
            ".text"
        } else if segment.writable {
            ".bss"
        } else {
            ".rodata"
        };
        writeln!(script, "{name} {} : {{ *({name}) }}", (first.address & !63) + SHIFT).expect("a string has room");
    }
    script + "}\n"
}

fn compare_bytes(ours: &CodeObject, theirs: &CodeObject, name: &str, address: u64, size: u64) -> Result<(), String> {
    let (ours, theirs) = (ours.contents(address, size), theirs.contents(address + SHIFT, size));
    match ours.chunks(4).zip(theirs.chunks(4)).enumerate().find(|(_, (ours, theirs))| ours != theirs) {
        Some((dword, (ours, theirs))) => same(&format!("bytes at `{name}` + {:#x}", 4 * dword), ours, theirs),
        None => same(&format!("length of `{name}`"), &ours.len(), &theirs.len()),
    }
}

fn same<T: PartialEq + std::fmt::Debug + ?Sized>(what: &str, ours: &T, theirs: &T) -> Result<(), String> {
    if ours == theirs { Ok(()) } else { Err(format!("LLVM disagrees on the {what}: ours {ours:x?}, its {theirs:x?}")) }
}
