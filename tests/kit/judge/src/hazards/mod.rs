//! LLVM's own wait and hazard passes as a judge of finished machine code.
//!
//! The code is printed as LLVM's machine IR, with the opcodes and operands that LLVM's disassembler finds in it.
//! Whatever `llc` then inserts or tightens is a complaint. Cache bits are not judged.

mod mir;
mod paths;

use std::collections::HashMap;

use wavesmith_hsaco::CodeObject;
use wavesmith_isa::{Dependency, File, Generation, Op, Reg, Setting, Target};
use wavesmith_testkit::{Llvm, keep_code};

use paths::Node;

const PASSES: &str = "-run-pass=si-insert-waitcnts,post-RA-hazard-rec,amdgpu-wait-sgpr-hazards";

/// Checks that LLVM would add no wait or no-op to any kernel of a code object.
pub fn judge_hazards(llvm: Llvm, code_object: &[u8]) -> Result<(), String> {
    keep_code("judged", code_object);
    let object = CodeObject::read(code_object).map_err(|error| error.to_string())?;
    for kernels in object.kernels().chunk_by(|one, other| one.target == other.target) {
        let code = |entry: u64| {
            let mut functions = object.symbols().iter().filter(|symbol| symbol.address == entry);
            functions.find(|symbol| symbol.size > 0).map_or(&[][..], |symbol| object.contents(entry, symbol.size))
        };
        let codes: Vec<&[u8]> = kernels.iter().map(|kernel| code(kernel.entry)).collect();
        for (kernel, complaints) in kernels.iter().zip(hazard_complaints(llvm, &codes, kernels[0].target)?) {
            if !complaints.is_empty() {
                return Err(format!("{} on {}:\n{}", kernel.metadata.name, kernel.target, complaints.join("\n")));
            }
        }
    }
    Ok(())
}

/// What LLVM would change in each of these kernels, which start at their first byte.
pub fn hazard_complaints(llvm: Llvm, kernels: &[&[u8]], target: Target) -> Result<Vec<Vec<String>>, String> {
    let kernels: Vec<Vec<Node>> = kernels.iter().map(|code| paths::follow(code, target)).collect::<Result<_, _>>()?;
    let cpu = format!("-mcpu={}", target.processor());
    let setting = match target.chip().generation() {
        _ if target.chip().xnack() == Setting::Off => ",-xnack",
        Generation::Gfx9 | Generation::Gfx10 => "",
        Generation::Gfx11 | Generation::Gfx12 => ",+real-true16",
    };
    let features = format!("-mattr=+wavefrontsize{}{setting}", target.wave_size());
    let run = |tool: &str, args: &[&str], input: String| {
        let output = llvm.run(tool, &[args, &[&cpu, &features]].concat(), input.as_bytes())?;
        String::from_utf8(output).map_err(|error| error.to_string())
    };

    let mut distinct: Vec<&[u8]> = kernels.iter().flatten().map(|node| node.bytes).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let bytes = distinct.iter().map(|bytes| format!("{bytes:?}\n")).collect();
    let listing = run("llvm-mc", &["-triple=amdgcn-amd-amdhsa", "--disassemble", "--show-inst"], bytes)?;
    let disassembled = mir::parse_disassembly(&listing);
    if disassembled.len() != distinct.len() {
        return Err(format!("LLVM decodes {} of {} instructions", disassembled.len(), distinct.len()));
    }
    let meanings: HashMap<_, _> = distinct.into_iter().zip(disassembled).collect();

    let module = mir::module(&kernels, &meanings, target);
    let output = run("llc", &["-mtriple=amdgcn-amd-amdhsa", "-x=mir", PASSES, "-o", "-"], module)?;
    let bodies: Vec<&str> = output.split("\nbody: ").skip(1).collect();
    if bodies.len() != kernels.len() {
        return Err(format!("llc printed {} of {} kernels", bodies.len(), kernels.len()));
    }
    Ok(kernels.iter().zip(bodies).map(|(nodes, body)| complaints(nodes, body, target)).collect())
}

/// Compares the instructions that went in, which are numbered, with those that came out.
fn complaints(nodes: &[Node], body: &str, target: Target) -> Vec<String> {
    let lines = body.lines().skip(1).take_while(|&line| line != "...").filter_map(|line| line.strip_prefix("    "));
    let mut complaints = Vec::new();
    // The next node, and the dependencies of the waits that LLVM has taken out to merge them into a later one.
    let (mut next, mut merged) = (0, 0);
    for line in lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("successors:")) {
        let (text, number) = line
            .rsplit_once("debug-instr-number ")
            .map_or((line, None), |(text, number)| (text.trim_end_matches([' ', ',']), number.parse::<usize>().ok()));
        let immediate = text.rsplit(' ').next().and_then(|last| last.parse::<i32>().ok()).map(|last| last as u16);
        let is_dependency_wait = text.starts_with("S_WAITCNT_DEPCTR");
        if let Some(number) = number {
            merged |= nodes[next..number - 1].iter().fold(0, |all, node| all | dependencies(node));
            next = number;
            let inst = &nodes[number - 1].decoded.inst;
            if text.starts_with("S_WAIT") && immediate != Some(inst.modifiers.simm16) {
                complaints.push(format!("{:#x}: `{}` becomes {text}", nodes[number - 1].offset, inst.display(target)));
            }
            continue;
        }
        let ahead = || nodes[next..].iter();
        let is_excused = if is_dependency_wait {
            // The repair of `MaskRewrite` follows each write with a wait without looking for one.
            let waits = ahead().take_while(|node| node.decoded.inst.op.class() == wavesmith_isa::Class::Wait);
            let ours = waits.fold(merged, |all, node| all | dependencies(node));
            target.chip().generation() == Generation::Gfx11 && Dependency::NONE & !immediate.unwrap_or(0) & !ours == 0
        } else if text.starts_with("$vcc = S_MOV_B64 $vcc") {
            // LLVM does not follow VCCZ into a block; it assumes that an earlier one wrote half of VCC.
            let is_half = |reg: Reg| reg.file == File::Vcc && reg.dwords == 1;
            !nodes.iter().flat_map(|node| node.decoded.inst.defs.iter()).filter_map(|def| def.reg()).any(is_half)
        } else {
            // Releasing the vector registers early is an optimisation.
            (text == "S_NOP 0" || text.starts_with("S_SENDMSG 3"))
                && ahead().next().is_some_and(|node| node.decoded.inst.op == Op::SEndpgm)
        };
        if !is_excused {
            let node = &nodes[next.min(nodes.len() - 1)];
            complaints.push(format!("{:#x}: {text} is missing before `{}`", node.offset, node.decoded.display(target)));
        }
    }
    complaints
}

/// The masks of the ALU dependencies that `node` waits for.
fn dependencies(node: &Node) -> u16 {
    let inst = &node.decoded.inst;
    if inst.op == Op::SWaitcntDepctr { Dependency::NONE & !inst.modifiers.simm16 } else { 0 }
}
