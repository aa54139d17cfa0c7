//! The names of instructions that a processor has and the decoder does not take, for error messages.
//!
//! `unsupported.txt` lists them, each with the first dword of an example, under the processors that have them. The test
//! `unknown_instructions_are_named` checks the list against LLVM's disassembler, and can write it anew.

use crate::layout::{self, Field, Header, Word, bits};
use crate::table::ShortForm;
use crate::{Chip, Features, Generation};

const LIST: &str = include_str!("unsupported.txt");

/// The mnemonic of the instruction that starts with `word`, if it is one that the list has for `chip`.
pub(crate) fn name(word: u32, chip: Chip) -> Option<&'static str> {
    let wanted = operation(word, chip);
    let processor = representative(chip);
    let mut applies = false;
    LIST.lines().find_map(|line| {
        if let Some(processors) = line.strip_prefix("# ") {
            applies = processors.split(' ').any(|listed| listed == processor);
        }
        let (example, name) = line.split_once(' ').filter(|_| applies)?;
        (operation(u32::from_str_radix(example, 16).ok()?, chip) == wanted).then_some(name)
    })
}

/// The listed processor that has the same instructions.
fn representative(chip: Chip) -> &'static str {
    match chip.generation() {
        Generation::Gfx9 if chip.has(Features::MAD_MIX) => "gfx900",
        Generation::Gfx9 => chip.model().name,
        Generation::Gfx10 if chip.has(Features::RDNA1) => "gfx1010",
        Generation::Gfx10 => "gfx1030",
        Generation::Gfx11 if chip.has(Features::SCALAR_FLOAT) => "gfx1151",
        Generation::Gfx11 => "gfx1100",
        Generation::Gfx12 => "gfx1201",
    }
}

/// An instruction's first dword without its operands. The 32-bit vector encodings give that of the 64-bit one.
fn operation(word: u32, chip: Chip) -> Word {
    let word = Word::from(word);
    let generation = chip.generation();
    let long = layout::vop3(generation);
    let short = [(layout::VOP1, ShortForm::Vop1), (layout::VOPC, ShortForm::Vopc), (layout::VOP2, ShortForm::Vop2)];
    if let Some((header, form)) = short.into_iter().find(|(header, _)| header.matches(word)) {
        return long.put(form.opcodes(generation).start + header.opcode.get(word) as u16);
    }
    let keep = |field: Field| field.put(field.get(word));
    let global = layout::global(generation);
    let headers = [
        layout::SOP1,
        layout::SOPC,
        layout::SOPP,
        layout::SOPK,
        layout::SOP2,
        layout::vop3p(generation),
        long,
        layout::scalar_load(generation).header,
        layout::lds(generation).header,
        global.header,
        layout::buffer(chip).header,
        layout::typed_buffer(generation),
        layout::image(generation, false).header,
        layout::image(generation, true).header,
    ];
    let opcode = |header: Header| header.put(header.opcode.get(word) as u16);
    match headers.into_iter().find(|header| header.matches(word)) {
        Some(header) if global.header.matches(word) => opcode(header) | keep(global.segment),
        Some(header) => opcode(header),
        None => keep(bits(31, 24)),
    }
}
