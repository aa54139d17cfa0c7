//! LLVM's wait and hazard passes against ours. `WAVESMITH_HAZARD_EFFORT` multiplies the number of programs.

use fastrand::Rng;
use wavesmith_isa::{Class, Counter, Decoded, Dependency, Flags, Generation, Inst, Op, Target, Waits, decode};
use wavesmith_judge::hazard_complaints;
use wavesmith_testkit::Llvm;

use super::random::Generator;
use super::{Action, FAMILIES, assembled, decoded, end, listing};
use crate::codegen::flat::events::Events;

fn generators(target: Target, count: u64) -> impl Iterator<Item = Generator> {
    let effort: u64 = std::env::var("WAVESMITH_HAZARD_EFFORT").map_or(1, |text| text.parse().expect("a number"));
    let first = u64::from(target.chip().elf_flags()) << 32;
    (first..first + count * effort).map(move |seed| Generator { rng: Rng::with_seed(seed), target })
}

fn complaints(llvm: Llvm, codes: &[Vec<u8>], target: Target) -> Vec<Vec<String>> {
    hazard_complaints(llvm, &codes.iter().map(Vec::as_slice).collect::<Vec<_>>(), target).unwrap()
}

#[test]
fn llvm_adds_nothing_on_any_chip() {
    let Some(llvm) = Llvm::find("llvm_adds_nothing_on_any_chip") else { return };
    let recent = Target::all().filter(|target| target.chip().generation() >= Generation::Gfx11);
    let wide = recent.filter_map(|target| target.chip().with_wave_size(64));
    for target in Target::all().chain(wide).chain(["gfx90a:xnack-", "gfx1012:xnack-"].map(|name| name.parse().unwrap()))
    {
        let count = if FAMILIES.contains(&&*target.to_string()) { 30 } else { 6 };
        let codes: Vec<_> = generators(target, count).map(|mut it| assembled(&it.program(5), target).code).collect();
        for (code, complaints) in codes.iter().zip(complaints(llvm, &codes, target)) {
            assert!(complaints.is_empty(), "{target}: {complaints:#?}\n{}", listing(code, target));
        }
    }
}

/// What stands for a wait or no-op that is weaker by the least amount.
fn weaker(inst: &Inst, target: Target) -> Option<Vec<Inst>> {
    let mut replacement = Vec::new();
    if inst.op == Op::SNop {
        replacement.extend(inst.modifiers.simm16.checked_sub(1).map(|fewer| Inst::control(Op::SNop, fewer)));
    } else if inst.op.class() == Class::Wait {
        let waits = Waits::of(inst, target);
        let mut weaker = Waits::default();
        let counts = Counter::ALL.into_iter().filter_map(|counter| Some((counter, waits.get(counter)?)));
        counts.enumerate().for_each(|(index, (counter, count))| weaker.require(counter, count + u8::from(index == 0)));
        weaker.instructions(target, |wait| replacement.push(wait));
    } else {
        return None;
    }
    Some(replacement)
}

/// This shows both that the judge notices, and that we insert no more than LLVM would.
#[test]
fn llvm_misses_any_wait_or_no_op_that_is_weakened() {
    let Some(llvm) = Llvm::find("llvm_misses_any_wait_or_no_op_that_is_weakened") else { return };
    for target in FAMILIES.map(|name| name.parse::<Target>().unwrap()) {
        let mut weakened = Vec::new();
        let mut codes = Vec::new();
        for mut generator in generators(target, 24) {
            // In a kernel that samples images, we never let one load overwrite another's pending result.
            let insts = (0..12).map(|_| generator.inst()).filter(|inst| Events::of(inst) != Events::SAMPLE);
            // GFX9's encoding does not count coordinates, so LLVM's disassembler, and the judge, see only the first.
            let insts = insts.filter(|inst| inst.op != Op::ImageLoad || target.chip().generation() > Generation::Gfx9);
            let actions: Vec<_> = insts.map(Action::Inst).chain([end()]).collect();
            let code = assembled(&actions, target).code;
            for (offset, Decoded { inst, size, .. }) in decoded(&code, target) {
                let Some(replacement) = weaker(&inst, target) else { continue };
                let mut variant = code[..offset].to_vec();
                replacement.iter().for_each(|inst| inst.encode(target, &mut variant).unwrap());
                variant.extend(&code[offset + size..]);
                weakened.push((offset, inst));
                codes.push(variant);
            }
        }
        assert!(codes.len() > 20, "{target} has only {} waits and no-ops", codes.len());
        for ((code, (offset, inst)), complaints) in codes.iter().zip(weakened).zip(complaints(llvm, &codes, target)) {
            // We take `PartialForwarding` to hold for any two sources, and LLVM for the latest two.
            let is_stricter = target.wave_size() == 64 && Dependency::VectorWritesVgpr.is_awaited_by(&inst);
            // And we take `MemoryToScalarWrite` to hold for a write of EXEC that is not named.
            let precedes_exec_write = || decode(&code[offset..], target).unwrap().inst.op.has(Flags::WRITES_EXEC);
            let is_stricter =
                is_stricter || Dependency::MemoryReadsSources.is_awaited_by(&inst) && precedes_exec_write();
            let inst = inst.display(target);
            let code = listing(code, target);
            assert!(is_stricter || !complaints.is_empty(), "{target} does without `{inst}` at {offset:#x}:\n{code}");
        }
    }
}

/// The two generations encode alike, so code for RDNA 2 is code for RDNA 1 without its remedies.
#[test]
fn llvm_misses_each_remedy_of_rdna_1() {
    let Some(llvm) = Llvm::find("llvm_misses_each_remedy_of_rdna_1") else { return };
    let [rdna1, rdna2] = ["gfx1010", "gfx1030"].map(|name| name.parse::<Target>().unwrap());
    let codes: Vec<_> = generators(rdna2, 150).map(|mut it| assembled(&it.program(5), rdna2).code).collect();
    let complaints = complaints(llvm, &codes, rdna1).concat();
    let wait_for = |dependency: Dependency| format!("S_WAITCNT_DEPCTR {}", 0xff1f & !dependency.mask());
    let waits = [Dependency::MemoryReadsSources, Dependency::ScalarWritesSgpr].map(wait_for);
    for remedy in [&waits[0], &waits[1], "$sgpr_null = S_MOV_B32 0", "S_WAITCNT_VSCNT", "V_MOV_B32", "S_NOP"] {
        assert!(complaints.iter().any(|complaint| complaint.contains(remedy)), "no {remedy} in {complaints:#?}");
    }
}
