//! The decoder's errors name what LLVM's disassembler knows.

use std::collections::{BTreeMap, BTreeSet};

use wavesmith_isa::{Generation, Op, Target, decode};
use wavesmith_testkit::Llvm;

use crate::target;

const PROCESSORS: [&str; 12] = [
    "gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1151",
    "gfx1201",
];

/// An instruction of every opcode of the encodings that compute kernels use, with a few choices of operands.
fn probes(generation: Generation) -> Vec<Vec<u32>> {
    use Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
    let mut probes = Vec::new();
    // The first dword without the opcode, the opcode's position and count, and what may follow.
    let mut sweep = |first: u32, shift: u32, count: u32, rests: &[&[u32]]| {
        for opcode in 0..count {
            probes.extend(rests.iter().map(|rest| [&[first | opcode << shift], *rest].concat()));
        }
    };
    sweep(0xbe80_0000, 8, 256, &[&[]]);
    sweep(0xbf00_0000, 16, 128, &[&[]]);
    sweep(0xbf80_0000, 16, 128, &[&[]]);
    sweep(0xb000_0000, 23, 29, &[&[], &[1]]);
    sweep(0x8000_0000, 23, 96, &[&[]]);
    sweep(0x7e00_0100, 9, 128, &[&[]]);
    sweep(0x7e00_0000, 9, 128, &[&[]]);
    sweep(0x0000_0100, 25, 62, &[&[], &[1]]);
    let [three, two, one] = [256 | 264 << 9 | 288 << 18, 256 | 264 << 9, 256];
    let sources: &[&[u32]] = &[&[three], &[two], &[one], &[0]];
    sweep(if generation == Gfx9 { 0xd000_0000 } else { 0xd400_0000 }, 16, 0x380, sources);
    sweep(if generation == Gfx9 { 0xd380_0000 } else { 0xcc00_0000 }, 16, 128, sources);
    match generation {
        Gfx9 => sweep(0xc002_0000, 18, 256, &[&[0]]),
        Gfx10 | Gfx11 => sweep(0xf400_0000, 18, 256, &[&[0]]),
        Gfx12 => sweep(0xf400_0000, 13, 64, &[&[0]]),
    }
    sweep(0xd800_0000, if generation == Gfx9 { 17 } else { 18 }, 256, &[&[0]]);
    for segment in 0..3 {
        match generation {
            Gfx9 | Gfx10 => sweep(0xdc00_0000 | segment << 14, 18, 128, &[&[0], &[0x7d << 16]]),
            Gfx11 => sweep(0xdc00_0000 | segment << 16, 18, 128, &[&[0], &[0x7c << 16]]),
            Gfx12 => sweep(0xec00_007c | segment << 24, 14, 256, &[&[0, 0]]),
        }
    }
    if generation == Gfx12 {
        sweep(0xc400_0000, 14, 256, &[&[1 << 23, 0]]);
        sweep(0xd040_0000, 14, 256, &[&[0, 0]]);
        sweep(0xe440_0000, 14, 256, &[&[0, 0]]);
    } else {
        sweep(0xe000_0000, 18, if generation == Gfx9 { 128 } else { 256 }, &[&[0]]);
        sweep(0xe800_0000, 15, 16, &[&[0]]);
        sweep(0xf000_0100, 18, if generation == Gfx11 { 256 } else { 128 }, &[&[0]]);
    }
    probes
}

/// The mnemonic and bytes of each probe that LLVM decodes.
fn disassemble(llvm: Llvm, target: Target) -> Vec<(String, Vec<u8>)> {
    let bytes = |words: &Vec<u32>| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let input: String =
        probes(target.chip().generation()).iter().map(|words| format!("{:?}\n", bytes(words))).collect();
    let processor = format!("-mcpu={}", target.processor());
    let listing = llvm.run_past_errors(
        "llvm-mc",
        &["-triple=amdgcn", &processor, "--disassemble", "-show-encoding"],
        input.as_bytes(),
    );
    let read = |line: &str| {
        let (text, encoding) = line.split_once("; encoding: [")?;
        let name = text.split_whitespace().next()?.trim_end_matches("_e32").trim_end_matches("_e64");
        let bytes = encoding.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap());
        Some((name.to_owned(), bytes.collect()))
    };
    String::from_utf8(listing).unwrap().lines().filter_map(read).collect()
}

/// With `WAVESMITH_WRITE_UNSUPPORTED` set, it writes `src/unsupported.txt` anew instead.
#[test]
fn unknown_instructions_are_named() {
    let Some(llvm) = Llvm::find("unknown_instructions_are_named") else { return };
    let mut owners: BTreeMap<(String, u32), Vec<&str>> = BTreeMap::new();
    let mut problems = Vec::new();
    for processor in PROCESSORS {
        let target = target(processor);
        let ours: BTreeSet<&str> =
            Op::ALL.iter().filter(|op| op.exists_on(target)).map(|op| op.mnemonic(target)).collect();
        let mut seen = BTreeSet::new();
        for (name, bytes) in disassemble(llvm, target) {
            if ours.contains(name.as_str()) || !seen.insert(name.clone()) {
                continue;
            }
            match decode(&bytes, target) {
                Err(error) if error.mnemonic() == Some(&name) => {}
                other => problems.push(format!("{processor}: {name} gives {other:?}")),
            }
            owners.entry((name, u32::from_le_bytes(*bytes.first_chunk().unwrap()))).or_default().push(processor);
        }
        assert!(seen.len() > 100, "LLVM knows only {} more instructions of {processor}", seen.len());
    }
    if std::env::var_os("WAVESMITH_WRITE_UNSUPPORTED").is_none() {
        return assert!(problems.is_empty(), "{}", problems.join("\n"));
    }
    let mut sections: BTreeMap<Vec<&str>, String> = BTreeMap::new();
    for ((name, word), processors) in owners {
        *sections.entry(processors).or_default() += &format!("{word:08x} {name}\n");
    }
    let text: String =
        sections.iter().map(|(processors, lines)| format!("# {}\n{lines}", processors.join(" "))).collect();
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/unsupported.txt"), text).unwrap();
}

#[test]
fn the_messages_have_the_names() {
    // flat_load_dword v1, v[2:3] offset:4
    let error = decode(&0x0100_0002_dc50_0004u64.to_le_bytes(), target("gfx902")).unwrap_err();
    assert_eq!(error.to_string(), "`flat_load_dword` is not supported");
    // ds_write_b32 v0, v0 gds
    let error = decode(&0xd81b_0000u64.to_le_bytes(), target("gfx902")).unwrap_err();
    assert_eq!(error.to_string(), "`ds_write_b32` is not supported with these operands or modifiers");
}
