//! The instructions of one function, with labels and symbolic addresses.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Formatter};

use wavesmith_isa::{Decoded, Op, Operand, Target, decode};

use super::{quoted, write_bytes};
use crate::{CodeObject, DefinedSymbol};

struct Line<'a> {
    address: u64,
    bytes: &'a [u8],
    decoded: Option<Decoded>,
}

pub(super) fn function(
    out: &mut Formatter<'_>,
    object: &CodeObject,
    symbol: &DefinedSymbol,
    target: Target,
) -> fmt::Result {
    let code = object.contents(symbol.address, symbol.size);
    let (mut lines, mut rest) = (Vec::new(), code);
    while !rest.is_empty() {
        let (address, decoded) = (symbol.address + (code.len() - rest.len()) as u64, decode(rest, target).ok());
        let bytes;
        (bytes, rest) = rest.split_at(decoded.map_or(rest.len().min(4), |decoded| decoded.size));
        lines.push(Line { address, bytes, decoded });
    }
    let is_line = |address: &u64| lines.binary_search_by_key(address, |line| line.address).is_ok();
    let branch_target = |line: &Line| line.decoded?.inst.branch_target(line.address).filter(is_line);
    let labels: BTreeSet<u64> = lines.iter().filter_map(branch_target).collect();
    let relocations = relocations(object, &lines);

    let mut place = None;
    for line in &lines {
        if labels.contains(&line.address) {
            writeln!(out, ".L{:x}:", line.address - origin(object))?;
        }
        if let Some(source) =
            object.source_line(line.address).filter(|source| Some((source.file, source.line)) != place)
        {
            place = Some((source.file, source.line));
            writeln!(out, "\t; {}:{}", source.file.escape_debug(), source.line)?;
        }
        let Some(decoded) = line.decoded else {
            write_bytes(out, line.bytes, line.bytes.len() as u64)?;
            continue;
        };
        let text = decoded.display(target).to_string();
        // Both a branch's distance and an address's literal are the last operand.
        let last = branch_target(line).map(|address| format!(".L{:x}", address - origin(object)));
        match (last.as_ref().or(relocations.get(&line.address)), text.rsplit_once(' ')) {
            _ if target != object.target()
                || decoded.inst.needs_true16(target)
                || !encodes_to(&decoded, target, line.bytes) =>
            {
                writeln!(out, "\t; {text}")?;
                write_bytes(out, line.bytes, line.bytes.len() as u64)?;
            }
            (Some(last), Some((start, _))) => writeln!(out, "\t{start} {last}")?,
            _ => writeln!(out, "\t{text}")?,
        }
    }
    write_bytes(out, &[], symbol.size - code.len() as u64)
}

/// Labels count from the start of the code, so that they do not depend on the rest of the file.
fn origin(object: &CodeObject) -> u64 {
    object.segments().iter().find(|segment| segment.executable).map_or(0, |segment| segment.addresses.start)
}

/// Whether the instruction's text stands for exactly these bytes.
fn encodes_to(decoded: &Decoded, target: Target, bytes: &[u8]) -> bool {
    let mut encoded = Vec::new();
    let result = match &decoded.second {
        Some(second) => decoded.inst.encode_pair(second, target, &mut encoded),
        None => decoded.inst.encode(target, &mut encoded),
    };
    result.is_ok() && encoded == bytes
}

/// For each addition that turns the result of `s_getpc_b64` into a symbol's address, the expression for its literal.
fn relocations(object: &CodeObject, lines: &[Line]) -> HashMap<u64, String> {
    /// How far the two additions may lie behind `s_getpc_b64`, with waits and a sign extension between.
    const WINDOW: usize = 8;
    let mut expressions = HashMap::new();
    let mut relocate = |lines: &[Line]| {
        let pair = lines[0].decoded.filter(|decoded| decoded.inst.op == Op::SGetpcB64)?.inst.defs[0].reg()?;
        let addition = |op, half| {
            lines.iter().take(WINDOW).find_map(|line| {
                match line.decoded.filter(|decoded| decoded.inst.op == op)?.inst.srcs[..] {
                    [Operand::Reg(reg), Operand::Literal(bits)] if reg == pair.dword(half) => {
                        Some((line.address, bits))
                    }
                    _ => None,
                }
            })
        };
        let (low, high, base) = (addition(Op::SAddU32, 0)?, addition(Op::SAddcU32, 1)?, lines[0].address + 4);
        let address = base.wrapping_add(u64::from(high.1) << 32 | u64::from(low.1));
        let symbol = object.symbols()[..object.symbols().partition_point(|symbol| symbol.address <= address)].last()?;
        let offset = Some(address - symbol.address)
            .filter(|&offset| offset < symbol.size && !symbol.is_function || offset == 0)?;
        for (at, half) in [(low.0, "lo"), (high.0, "hi")] {
            // The relocation counts from the literal itself.
            expressions.insert(at, format!("{}@rel32@{half}+{}", quoted(&symbol.name), offset + at + 4 - base));
        }
        Some(())
    };
    for start in 0..lines.len() {
        relocate(&lines[start..]);
    }
    expressions
}
