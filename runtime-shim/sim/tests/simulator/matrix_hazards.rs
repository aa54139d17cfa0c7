//! The simulator asks for exactly the wait states that LLVM's hazard pass inserts, around matrix and dot instructions.

use wavesmith_isa::{Op, Target};
use wavesmith_judge::hazard_complaints;
use wavesmith_sim::FaultKind;
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::checks::{check, prologue};
use crate::harness::{Machine, forty_registers};

/// The wait states that LLVM adds to each kernel. On RDNA a `v_nop` counts as one.
fn states_added(llvm: Llvm, machine: &Machine) -> Vec<usize> {
    let object = machine.module.object();
    let codes: Vec<&[u8]> = object.kernels().iter().map(|kernel| object.contents(kernel.entry, u64::MAX)).collect();
    let states = |complaint: &String| match complaint.split_once("S_NOP ") {
        Some((_, rest)) => 1 + rest.split(' ').next().unwrap().parse::<usize>().unwrap(),
        None => usize::from(complaint.contains("V_NOP")),
    };
    let complaints = hazard_complaints(llvm, &codes, object.target()).unwrap();
    complaints.iter().map(|complaints| complaints.iter().map(states).sum()).collect()
}

/// Each pair must pass with as many wait states between its halves as LLVM wants, and fail with one fewer.
fn compare(target: &str, pairs: &[(String, String)]) {
    let Some(llvm) = Llvm::find("hazards against LLVM") else { return };
    let is_cdna = target.starts_with("gfx9");
    let start = format!(
        "{} {} s_mov_b64 s[4:5], s[2:3]; s_movk_i32 s6, 1024; s_mov_b32 s7, 0x20000; s_mov_b32 s8, 0; s_mov_b32 m0, 0; s_nop 7",
        forty_registers(target),
        prologue(target)
    );
    let nop = if is_cdna { "s_nop 0" } else { "v_nop" };
    let assemble = |states: &[usize]| {
        let body = |((first, second), states): (&(String, String), &usize)| {
            format!("{start}; {first}; .rept {states}; {nop}; .endr; {second}")
        };
        let bodies: Vec<String> = pairs.iter().zip(states).map(body).collect();
        let mut machine = Machine::assemble(llvm, target, &bodies.iter().map(String::as_str).collect::<Vec<_>>());
        machine.options.sanitize = false;
        machine
    };
    let needed = states_added(llvm, &assemble(&vec![0; pairs.len()]));
    assert!(needed.contains(&0) && needed.iter().any(|&states| states > 0));
    let enough = assemble(&needed);
    let too_few = assemble(&needed.iter().map(|states| states.saturating_sub(1)).collect::<Vec<_>>());
    let mut problems = Vec::new();
    for (index, ((first, second), states)) in pairs.iter().zip(needed).enumerate() {
        let run = |machine: &Machine| {
            let arguments = arguments![machine.zeros::<u8>(1024).address];
            machine.try_run(&format!("k{index}"), [1, 1], [machine.module.target().wave_size(), 1], &arguments).err()
        };
        let is_noticed = states == 0 || run(&too_few).is_some_and(|fault| matches!(fault.kind, FaultKind::Hazard(_)));
        let fault = run(&enough).map(|fault| fault.message);
        if fault.is_some() || !is_noticed {
            problems.push(format!("{target}: LLVM puts {states} between `{first}` and `{second}`; {fault:?}"));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// An MFMA whose D, A and C begin at these accumulators.
fn mfma(op: Op, target: Target, [result, factors, addend]: [u8; 3]) -> String {
    let [factor_last, sum_last] = [0, 2].map(|source| op.srcs()[source].dwords(target) - 1);
    let sums = |first: u8| format!("a[{first}:{first}+{sum_last}]");
    let factors = format!("a[{factors}:{factors}+{factor_last}], v[8:8+{factor_last}]");
    format!("{} {}, {factors}, {}", op.mnemonic(target), sums(result), sums(addend))
}

#[test]
fn around_mfma() {
    for name in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        let target: Target = name.parse().unwrap();
        let kinds = [
            Op::VMfmaF32_16x16x16F16,
            Op::VMfmaF32_32x32x8F16,
            Op::VMfmaF32_16x16x4F32,
            Op::VMfmaF32_32x32x2F32,
            Op::VMfmaF64_16x16x4F64,
            Op::VMfmaI32_16x16x64I8,
            Op::VMfmaF32_32x32x64F8f6f4,
        ];
        let ops = || kinds.into_iter().filter(|op| op.exists_on(target));
        let mut others = vec!["v_accvgpr_read_b32 v2, a1", "v_accvgpr_write_b32 a1, 0", "v_accvgpr_write_b32 a17, 0"];
        if name != "gfx908" {
            others.extend(["global_store_dword v1, a1, s[2:3]", "ds_read_b32 a1, v1", "ds_read_b32 a17, v1"]);
            others.push("v_fma_f64 v[2:3], v[2:3], v[2:3], v[2:3]");
        }
        let before = [
            "v_mov_b32 v8, 0",
            "v_accvgpr_write_b32 a16, 0",
            "v_accvgpr_write_b32 a32, 0",
            "v_cmpx_eq_u32 vcc, v0, v0",
        ];
        let mut pairs = Vec::new();
        for op in ops() {
            let first = mfma(op, target, [0, 32, 16]);
            pairs.extend(others.iter().map(|&second| (first.clone(), second.into())));
            // The second takes the result as its addend, a part of it as its addend, and the result as a factor.
            let seconds = ops()
                .take(5)
                .step_by(2)
                .flat_map(|op| [[0, 32, 0], [2, 32, 2], [16, 0, 16]].map(|at| mfma(op, target, at)));
            pairs.extend(seconds.map(|second| (first.clone(), second)));
        }
        pairs.extend(before.map(|first| (first.into(), mfma(kinds[0], target, [0, 32, 16]))));
        if name != "gfx908" {
            let double = mfma(Op::VMfmaF64_16x16x4F64, target, [0, 32, 16]);
            pairs.push((format!("v_mov_b32 v2, 0; {double}"), "global_store_dword v1, v2, s[2:3]".into()));
        }
        compare(name, &pairs);
    }
}

#[test]
fn around_dots_and_buffers() {
    let dot = "v_dot4_i32_i8 v8, v2, v3, v4";
    let pairs = [
        (dot, "v_dot4_i32_i8 v8, v2, v3, v8"),
        (dot, "v_dot4_i32_i8 v9, v8, v3, v4"),
        (dot, "v_dot4_u32_u8 v9, v2, v3, v8"),
        (dot, "v_mov_b32 v8, 0"),
        (dot, "global_store_dword v1, v8, s[2:3]"),
        (dot, "v_mfma_f32_16x16x4f32 a[0:3], v8, v9, a[0:3]"),
        ("buffer_store_dwordx4 v[8:11], v1, s[4:7], 0 offen", "v_mov_b32 v9, 0"),
        ("buffer_store_dwordx4 v[8:11], v1, s[4:7], s8 offen", "v_mov_b32 v9, 0"),
        ("v_readfirstlane_b32 s8, v0", "buffer_load_dword v8, v1, s[4:7], s8 offen"),
        ("s_mov_b32 m0, 0", "buffer_load_dword v1, s[4:7], 0 offen lds"),
    ];
    for target in ["gfx908", "gfx90a", "gfx950"] {
        compare(target, &pairs.map(|(first, second)| (first.into(), second.into())));
    }
}

#[test]
fn around_wmma() {
    for (target, last) in [("gfx1100", 7), ("gfx1201", 3)] {
        let wmma = |sums: u8, a: u8, b: u8| {
            format!(
                "v_wmma_f32_16x16x16_f16 v[{sums}:{sums}+7], v[{a}:{a}+{last}], v[{b}:{b}+{last}], v[{sums}:{sums}+7]"
            )
        };
        let seconds = [wmma(24, 8, 16), wmma(32, 24, 16), wmma(8, 16, 28), "v_mov_b32 v2, v24".into()];
        compare(target, &seconds.map(|second| (wmma(24, 8, 16), second)));
    }
}

#[test]
#[rustfmt::skip]
fn a_matrix_needs_its_whole_wave() {
    use FaultKind::{Hazard, Undefined};
    let zeros = ".irp n,4,5,6,7,8,9,10,11; v_mov_b32 v\\n, 0; .endr";
    check("gfx942", &[
        (Hazard("PartialWave"), "s_mov_b32 exec_hi, <0|-1>; !v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0"),
        (Undefined, "v_mov_b32 v2, 0; s_nop 1; v_mfma_f32_16x16x4_f32 v[4:7], v2, <v3|v2>, 0; s_nop 15; !ds_write_b32 v4, v2"),
    ]);
    check("gfx1100", &[
        (Hazard("ReplicatedFactors"), &format!("{zeros}; v_and_b32 v5, <31|15>, v0; !v_wmma_i32_16x16x16_iu8 v[8:15], v[4:7], v[4:7], 0")),
    ]);
}

#[test]
fn leniency_lets_waves_run_one_barrier_apart() {
    let Some(llvm) = Llvm::find("leniency") else { return };
    // The second wave has one more barrier before the load, and the first has one more after it.
    let body = "v_readfirstlane_b32 s4, v0; s_cmp_eq_u32 s4, 0; s_cbranch_scc1 1; s_barrier; \
        s_barrier; v_mov_b32 v1, 0; global_load_dword v1, v1, s[0:1]; s_waitcnt vmcnt(0); s_barrier; \
        s_cbranch_scc0 1; s_barrier";
    let mut machine = Machine::assemble(llvm, "gfx90a", &[body]);
    let outcomes = [false, true].map(|lenient| {
        machine.options.lenient = lenient;
        machine.try_run("k0", [1, 1], [128, 1], &[0; 8]).err().map(|fault| fault.kind)
    });
    assert_eq!(outcomes, [Some(FaultKind::MissedBarrier), None]);
}

#[test]
fn leniency_excuses_only_what_rocblas_does() {
    let Some(llvm) = Llvm::find("leniency") else { return };
    let after = |between: &str| format!("v_mov_b32 v2, 0; {between}; v_mfma_f32_16x16x4f32 v[4:7], v2, v2, 0");
    for (target, body, hazard, is_excused) in [
        ("gfx90a", after("v_mfma_f32_16x16x4f32 v[8:11], v0, v0, 0"), "MatrixSource", true),
        ("gfx90a", after("s_nop 0"), "MatrixSource", false),
        ("gfx1100", ".amdhsa_user_sgpr_count 2".into(), "USER_SGPR_PADDING", true),
    ] {
        let mut machine = Machine::assemble(llvm, target, &[&body]);
        let outcomes = [false, true].map(|lenient| {
            machine.options.lenient = lenient;
            machine.try_run("k0", [1, 1], [64, 1], &[0; 8]).err().map(|fault| fault.kind)
        });
        let fault = Some(FaultKind::Hazard(hazard));
        assert_eq!(outcomes, [fault, fault.filter(|_| !is_excused)], "{body}");
    }
}
