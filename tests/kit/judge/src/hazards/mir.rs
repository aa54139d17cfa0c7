//! Machine code as LLVM's machine IR.
//!
//! The disassembler's opcodes carry the flags that the passes classify instructions by. Only where a pass compares
//! opcodes does it need the generation-neutral one.

use std::collections::HashMap;
use std::fmt::Write;

use wavesmith_isa::{Class, Encoding, File, Flags, Format, Generation, Inst, Kind, Op, Swizzle, Target};

use super::paths::Node;

/// An instruction as LLVM's disassembler sees it, with operands in the syntax of machine IR.
pub struct Meaning {
    opcode: String,
    operands: Vec<String>,
}

/// Reads the output of `llvm-mc --show-inst`.
pub fn parse_disassembly(listing: &str) -> Vec<Meaning> {
    let word =
        |text: &'_ str| text.split(|c: char| c == '>' || c.is_whitespace()).next().unwrap_or_default().to_owned();
    let operand = |text: &str| match word(text).split_once(':') {
        // Without its suffix, any of these has the number of s0 in the pass that tracks SGPRs.
        Some(("Reg", name)) if name.starts_with("TTMP") => format!("${}", name.to_lowercase()),
        Some(("Reg", name)) => {
            let parts = name.split('_').filter(|part| !part.starts_with("gfx") && *part != "vi");
            format!("${}", parts.collect::<Vec<_>>().join("_").to_lowercase())
        }
        Some(("Imm", value)) => value.into(),
        _ => "0".into(),
    };
    let meaning = |text: &str| Meaning {
        opcode: word(text.split_once(' ').unwrap_or_default().1),
        operands: text.split("<MCOperand ").skip(1).map(operand).collect(),
    };
    listing.split("<MCInst #").skip(1).map(meaning).collect()
}

pub fn module(kernels: &[Vec<Node>], meanings: &HashMap<&[u8], Meaning>, target: Target) -> String {
    let mut text = String::from("--- |\n");
    for index in 0..kernels.len() {
        let _ = writeln!(text, "  define amdgpu_kernel void @k{index}() {{ ret void }}");
    }
    for (index, nodes) in kernels.iter().enumerate() {
        // `failedISel` turns the verifier off, which would miss operands that the disassembler leaves out.
        let _ = write!(text, "...\n---\nname: k{index}\nfailedISel: true\n");
        text += "machineFunctionInfo:\n  isEntryFunction: true\nbody: |\n";
        body(nodes, meanings, target, &mut text);
    }
    text + "...\n"
}

fn body(nodes: &[Node], meanings: &HashMap<&[u8], Meaning>, target: Target, text: &mut String) {
    // The entry block is an empty one, since nothing may branch to it.
    let ends = nodes.iter().enumerate().filter(|(_, node)| node.jump.is_some() || !node.falls_through);
    let mut starts: Vec<usize> = ends.flat_map(|(index, node)| [index + 1, node.jump.unwrap_or(0)]).collect();
    starts.extend([0, nodes.len()]);
    starts.sort_unstable();
    starts.dedup();
    let block = |node: usize| format!("%bb.{}", starts.partition_point(|&start| start <= node));
    *text += "  bb.0:\n    successors: %bb.1\n";
    for (number, bounds) in starts.windows(2).enumerate() {
        let last = &nodes[bounds[1] - 1];
        let mut successors: Vec<String> =
            last.jump.into_iter().chain(last.falls_through.then_some(bounds[1])).map(block).collect();
        successors.dedup();
        // With an edge to an empty block, none is a preheader, where LLVM would wait early for speed alone.
        successors.push(block(nodes.len()));
        let _ = writeln!(text, "  bb.{}:\n    successors: {}", number + 1, successors.join(", "));
        for (index, node) in nodes.iter().enumerate().take(bounds[1]).skip(bounds[0]) {
            let (results, opcode, mut operands) =
                instruction(node, &meanings[node.bytes], node.jump.map(block), target);
            operands.push(format!("debug-instr-number {}", index + 1));
            let equals = if results.is_empty() { "" } else { " = " };
            let _ = writeln!(text, "    {}{equals}{opcode} {}", results.join(", "), operands.join(", "));
        }
    }
    let _ = writeln!(text, "  bb.{}:", starts.len());
}

/// The results, opcode and other operands of `node`.
fn instruction(
    node: &Node,
    meaning: &Meaning,
    jump: Option<String>,
    target: Target,
) -> (Vec<String>, String, Vec<String>) {
    let inst = &node.decoded.inst;
    let mut operands = meaning.operands.clone();
    let halves = || std::iter::once(inst).chain(&node.decoded.second);
    let named: usize = halves().map(|half| named_results(half, target)).sum();
    let results: Vec<String> = operands.drain(..named).collect();
    // An offset of `null` is no read, but RDNA 1's rules would take it for one that a discarded result overwrites.
    if inst.op.format() == Format::Smem || inst.op.is_vmem() {
        operands.iter_mut().filter(|operand| *operand == "$sgpr_null").for_each(|operand| *operand = "0".into());
    }
    // The disassembler leaves out some accumulators, and immediates that repeat the sources' modifiers.
    if inst.reads_destination() {
        operands.push(results[0].clone());
    }
    if inst.op.is_valu() || inst.op.format() == Format::Ds {
        operands.extend(["0"; 4].map(String::from));
    }
    match (inst.op, jump) {
        (Op::SCallB64 | Op::SSwappcB64, _) => return (results, "S_GETPC_B64".into(), Vec::new()),
        (Op::SSetpcB64, Some(block)) => {
            return (results, "S_BRANCH".into(), vec![block, format!("implicit {}", operands[0])]);
        }
        (_, Some(block)) => operands = vec![block],
        _ => {}
    }
    let mut implicit: Vec<&str> = halves().flat_map(|half| implicit_operands(half, target)).collect();
    implicit.sort_unstable();
    implicit.dedup();
    operands.extend(implicit.into_iter().map(String::from));
    (results, opcode(inst, &meaning.opcode, target), operands)
}

/// Whether the encoding has fields for lane masks.
fn names_masks(inst: &Inst, target: Target) -> bool {
    let is_sdwa_compare = inst.op.is_compare() && matches!(inst.modifiers.swizzle, Swizzle::Sdwa(_));
    inst.encoding == Encoding::E64
        || is_sdwa_compare && (target.chip().generation() == Generation::Gfx9 || !inst.op.has(Flags::WRITES_EXEC))
}

fn named_results(inst: &Inst, target: Target) -> usize {
    let only_writes_exec = inst.op.has(Flags::WRITES_EXEC) && target.chip().generation() > Generation::Gfx9;
    let is_named = |kind: &&Kind| **kind != Kind::Mask || names_masks(inst, target) && !only_writes_exec;
    inst.op.defs()[..inst.defs.len()].iter().filter(is_named).count() + usize::from(inst.op.has(Flags::WRITES_SOURCE))
}

fn implicit_operands(inst: &Inst, target: Target) -> impl Iterator<Item = &'static str> {
    let op = inst.op;
    let implies = |kinds: &[Kind]| kinds.contains(&Kind::Mask) && !names_masks(inst, target);
    let only_writes_exec = op.has(Flags::WRITES_EXEC) && target.chip().generation() > Generation::Gfx9;
    let is_scalar = op.is_salu() || op.format() == Format::Smem;
    let sets_indexing = matches!(op, Op::SSetGprIdxOn | Op::SSetGprIdxOff);
    let candidates = [
        (op == Op::SSetGprIdxOn, "implicit-def $m0"),
        (op == Op::SSetGprIdxOn, "implicit $m0"),
        (sets_indexing, "implicit-def $mode"),
        (sets_indexing, "implicit $mode"),
        (op.has(Flags::WRITES_SCC), "implicit-def $scc"),
        (op.has(Flags::WRITES_EXEC), "implicit-def $exec"),
        (implies(op.defs()) && !only_writes_exec, "implicit-def $vcc"),
        (op.has(Flags::READS_SCC), "implicit $scc"),
        (op.has(Flags::READS_VCC) || implies(op.srcs()), "implicit $vcc"),
        (op.has(Flags::READS_M0) || op.format() == Format::Ds, "implicit $m0"),
        (op.format() == Format::Scratch, "implicit $flat_scr"),
        (op.reads_exec() || !is_scalar || op == Op::SSendmsg, "implicit $exec"),
        (op.is_valu() || op.class() == Class::SaluFloat || op == Op::SGetregB32, "implicit $mode"),
    ];
    candidates.into_iter().filter(|candidate| candidate.0).map(|candidate| candidate.1)
}

fn opcode(inst: &Inst, real: &str, target: Target) -> String {
    let form = match (inst.modifiers.swizzle, inst.encoding) {
        (Swizzle::Sdwa(_), _) => "sdwa",
        (Swizzle::Dpp(_), Encoding::E32) => "dpp",
        (Swizzle::Dpp(_), _) => "e64_dpp",
        (Swizzle::Dpp8 { .. }, _) | (_, Encoding::Dual) => return real.into(),
        (_, Encoding::E32) => "e32",
        _ => "e64",
    };
    let stem = match inst.op {
        Op::VAddcCoU32 => "V_ADDC_U32".into(),
        Op::VSubbCoU32 => "V_SUBB_U32".into(),
        Op::VSubbrevCoU32 => "V_SUBBREV_U32".into(),
        Op::VAccvgprReadB32 => "V_ACCVGPR_READ_B32".into(),
        Op::VAccvgprWriteB32 => "V_ACCVGPR_WRITE_B32".into(),
        Op::VFmaF64 | Op::VFmacF64 if target.chip().generation() == Generation::Gfx9 => {
            inst.op.mnemonic(target).to_uppercase()
        }
        // The tables that say which unit runs an MFMA list only the generation-neutral opcodes.
        op if op.format() == Format::Mfma => {
            let suffix = if inst.defs[0].is_in(File::Vgpr) { "_vgprcd" } else { "" };
            without_generation(real) + suffix
        }
        Op::VCndmaskB16 => "V_CNDMASK_B16_t16".into(),
        Op::VReadlaneB32
        | Op::VReadfirstlaneB32
        | Op::VWritelaneB32
        | Op::VPermlane64B32
        | Op::DsNop
        | Op::DsPermuteB32
        | Op::DsBpermuteB32
        | Op::GlobalInv
        | Op::GlobalWb => {
            return inst.op.mnemonic(target).to_uppercase();
        }
        Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64 if target.chip().generation() == Generation::Gfx9 => {
            inst.op.mnemonic(target).to_uppercase()
        }
        // The encoded form does not say that it is a comparison, which one rule asks.
        op if op.is_compare() && op.has(Flags::WRITES_EXEC) && form == "e64" && !op.srcs()[0].is_16_bit() => {
            let suffix = if target.chip().generation() == Generation::Gfx9 { "" } else { "_nosdst" };
            op.mnemonic(target).to_uppercase() + suffix
        }
        op if op.has(Flags::PERMUTES)
            || matches!(op, Op::VNop | Op::VCndmaskB32 | Op::VDivFmasF32 | Op::VDivFmasF64) =>
        {
            op.mnemonic(target).to_uppercase()
        }
        op if matches!(op.format(), Format::Sopp | Format::Cache) || op.class() == Class::Wait => {
            return without_generation(real);
        }
        _ => return real.into(),
    };
    format!("{stem}_{form}")
}

fn without_generation(real: &str) -> String {
    let parts = real.split('_').take_while(|part| !part.starts_with("gfx") && *part != "vi");
    parts.collect::<Vec<_>>().join("_")
}
