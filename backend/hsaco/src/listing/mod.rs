//! A code object as source for `llvm-mc`.
//!
//! Descriptors are given as directives with register counts, and addresses as relocations, so that the assembler
//! derives them afresh. One run of the assembler knows one wave size: kernels with another are given as bytes.

mod code;
mod directives;

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use wavesmith_isa::Generation;

use crate::metadata::TRIPLE;
use crate::{CodeObject, DefinedSymbol, LoadedKernel};

impl CodeObject {
    /// The whole file in LLVM's syntax. Its first line says how to assemble it.
    pub fn listing(&self) -> String {
        fmt::from_fn(|out| self.write_listing(out)).to_string()
    }

    /// The arguments, besides the triple, that `llvm-mc` needs for the listing.
    pub fn assembler_arguments(&self) -> Vec<String> {
        let target = self.target();
        let id = target.chip().target_id();
        let settings = id.split(':').skip(1).map(|setting| {
            let (name, sign) = setting.split_at(setting.len() - 1);
            format!("-mattr={sign}{name}")
        });
        let is_rdna = target.chip().generation() > Generation::Gfx9;
        let wave = is_rdna.then(|| format!("-mattr=+wavefrontsize{}", target.wave_size()));
        [format!("-mcpu={}", target.processor())].into_iter().chain(settings).chain(wave).collect()
    }

    fn write_listing(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "; llvm-mc -triple={TRIPLE} {} -filetype=obj", self.assembler_arguments().join(" "))?;
        writeln!(out, "\t.amdhsa_code_object_version {}", self.version())?;
        writeln!(out, "\t.amdgcn_target \"{TRIPLE}--{}\"", self.target().chip().target_id())?;
        let by_entry: HashMap<u64, &LoadedKernel> =
            self.kernels().iter().map(|kernel| (kernel.entry, kernel)).collect();
        let by_descriptor: HashMap<u64, &LoadedKernel> =
            self.kernels().iter().map(|kernel| (kernel.descriptor_address, kernel)).collect();

        // Code comes first, because a descriptor's directive needs its kernel's symbol.
        let mut segments: Vec<_> = self.segments().iter().collect();
        segments.sort_by_key(|segment| !segment.executable);
        for segment in segments {
            let inside = |symbol: &&DefinedSymbol| segment.addresses.contains(&symbol.address);
            let mut symbols = self.symbols().iter().filter(inside).peekable();
            let Some(mut end) = symbols.peek().map(|first| first.address) else { continue };
            let (section, align) = match (segment.executable, segment.writable) {
                (true, _) => (".text", 8),
                (_, true) if self.contents(end, 1).is_empty() => (".bss", 6),
                (_, true) => (".data", 6),
                _ => (".rodata", 6),
            };
            writeln!(out, "\n\t.section {section}\n\t.p2align {align}")?;
            end &= u64::MAX << align;
            for symbol in symbols {
                // An alias, or a symbol inside another.
                let Some(gap) = symbol.address.checked_sub(end) else { continue };
                self.write_padding(out, end, gap, segment.executable)?;
                end = symbol.address + symbol.size;
                let kernel = by_descriptor.get(&symbol.address).filter(|kernel| kernel.metadata.symbol == symbol.name);
                if let Some(kernel) = kernel.filter(|kernel| kernel.target == self.target()) {
                    directives::descriptor(out, kernel, self.version())?;
                    continue;
                }
                let name = quoted(&symbol.name);
                writeln!(out)?;
                if symbol.is_global {
                    writeln!(out, "\t.globl {name}\n\t.protected {name}")?;
                }
                writeln!(out, "\t.type {name},@{}", if symbol.is_function { "function" } else { "object" })?;
                writeln!(out, "\t.size {name}, {}\n{name}:", symbol.size)?;
                if symbol.is_function && segment.executable {
                    let target = by_entry.get(&symbol.address).map_or(self.target(), |kernel| kernel.target);
                    code::function(out, self, symbol, target)?;
                } else {
                    self.write_data(out, symbol.address, symbol.size)?;
                }
            }
            if !segment.writable {
                self.write_padding(out, end, segment.addresses.end.saturating_sub(end), segment.executable)?;
            }
        }
        directives::metadata(out, self)
    }

    /// The bytes between symbols, which matter only in code.
    fn write_padding(&self, out: &mut Formatter<'_>, address: u64, size: u64, is_code: bool) -> fmt::Result {
        let (dwords, rest) = self.contents(address, if is_code { size } else { 0 }).as_chunks::<4>();
        for run in dwords.chunk_by(|first, second| first == second) {
            writeln!(out, "\t.fill {}, 4, {:#x}", run.len(), u32::from_le_bytes(run[0]))?;
        }
        write_bytes(out, rest, size - 4 * dwords.len() as u64)
    }

    fn write_data(&self, out: &mut Formatter<'_>, address: u64, size: u64) -> fmt::Result {
        write_bytes(out, self.contents(address, size), size)
    }
}

/// `bytes`, and zeros after them up to `size`.
fn write_bytes(out: &mut Formatter<'_>, bytes: &[u8], size: u64) -> fmt::Result {
    for line in bytes.chunks(16) {
        let numbers: Vec<String> = line.iter().map(|byte| format!("{byte:#04x}")).collect();
        writeln!(out, "\t.byte {}", numbers.join(", "))?;
    }
    match size - bytes.len() as u64 {
        0 => Ok(()),
        zeros => writeln!(out, "\t.zero {zeros}"),
    }
}

fn is_plain(name: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphabetic() || letter == '_';
    name.starts_with(is_letter)
        && name.chars().all(|letter| is_letter(letter) || letter.is_ascii_digit() || letter == '.')
}

/// A string in double quotes that cannot end early or break its line, for the assembler and for YAML.
fn string(text: &str) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_str("\"")?;
        for letter in text.chars() {
            match letter {
                '"' | '\\' => write!(out, "\\{letter}")?,
                _ if letter.is_control() => write!(out, "\\x{:02x}", u32::from(letter))?,
                _ => write!(out, "{letter}")?,
            }
        }
        out.write_str("\"")
    })
}

/// A symbol's name as the assembler reads it.
fn quoted(name: &str) -> impl Display {
    fmt::from_fn(move |out| if is_plain(name) { out.write_str(name) } else { string(name).fmt(out) })
}
