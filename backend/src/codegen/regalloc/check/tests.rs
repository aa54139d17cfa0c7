//! Allocations that are made by hand, right and wrong.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::check;
use crate::codegen::hardware::Hardware;
use crate::codegen::regalloc::Allocation;
use crate::machine::{self, Constraint, Inst, Operand, RegisterClass, Tuple, Word};

/// Checks `lines`, which `;` separates, with word `n` in register `registers[n]`. Each class has 8 registers.
fn verdict(target: &str, lines: &str, registers: &[u16]) -> Result<(), String> {
    let target = target.parse().unwrap();
    let text = format!("machine k {{\nblock0:\n{}\n}}", lines.replace(';', "\n"));
    let (_, machine) = machine::text::parse(&text, target).unwrap();
    let mut allocation = Allocation {
        registers: SecondaryMap::new(),
        counts: vec![(RegisterClass::Scalar, 8), (RegisterClass::Vector, 8), (RegisterClass::Accumulator, 8)],
    };
    for (index, &register) in registers.iter().enumerate() {
        allocation.registers[Word::new(index)] = register;
    }
    check(&machine, &allocation, &Hardware::new(target))
}

#[track_caller]
fn assert_verdicts(target: &str, lines: &str, right: &[u16], wrong: &[u16], problem: &str) {
    assert_eq!(verdict(target, lines, right), Ok(()));
    let error = verdict(target, lines, wrong).unwrap_err();
    assert!(error.contains(problem), "{error}");
}

#[test]
fn a_result_may_not_overwrite_a_live_word() {
    let lines = "%v0 = v_mov_b32 0; %v1 = v_mov_b32 1; %v2 = v_add_u32 %v0, %v1; end";
    let problem = "block0: `%v2 = v_add_u32 %v0, %v1`: %v0 is not in its register";
    assert_verdicts("gfx900", lines, &[0, 1, 0], &[0, 0, 1], problem);
}

#[test]
fn copies_of_one_value_may_share_a_register() {
    let lines =
        "%v0 = v_mov_b32 0; %v1 = v_mov_b32 1; %v2 = copy %v0; %v3 = copy %v2; %v4 = v_add3_u32 %v0, %v1, %v3; end";
    assert_verdicts("gfx900", lines, &[0, 1, 2, 0, 0], &[0, 1, 2, 1, 0], "%v1 is not in its register");
}

#[test]
fn a_parallel_copy_reads_before_it_writes() {
    let lines = "%v0, %v1 = copy 0, 1; %v2, %v3 = copy %v1, %v0; %v4 = v_sub_u32 %v2, %v3; end";
    assert_verdicts("gfx900", lines, &[0, 1, 0, 1, 0], &[0, 1, 2, 2, 0], "%v2 shares a register with another result");
}

#[test]
fn a_word_that_is_overwritten_late_in_a_loop_is_lost_at_its_top() {
    let lines = "%s0 = s_mov_b32 0; jump block1
        block1: loop_depth:1; %s1 = s_mov_b32 %s0; %s2 = s_mov_b32 2; jump block1";
    assert_verdicts("gfx900", lines, &[0, 1, 1], &[0, 1, 0], "%s0 is not in its register");
}

/// `%s1` equals `%s0` in the first iteration only, so copying it into the register of `%s0` destroys that.
#[test]
fn values_that_are_equal_on_one_edge_only_are_not_equal() {
    let lines = "%s0 = s_mov_b32 0; %s1(phi) = copy %s0; jump block1
        block1: loop_depth:1; %s2 = copy %s1; %s3 = s_add_i32 %s2, %s0; %s1 = copy %s3; jump block1";
    assert_verdicts("gfx900", lines, &[0, 1, 1, 1], &[0, 1, 0, 1], "%s0 is not in its register");
}

/// `%s1` and `%s2` are equal on both edges, and `%s0` equals them on the first only.
#[test]
fn values_that_are_equal_on_every_edge_stay_equal() {
    let lines = "%s0 = s_mov_b32 0; %s1(phi), %s2(phi) = copy %s0, %s0; jump block1
        block1: loop_depth:1; %s3 = copy %s1; %s4 = s_add_i32 %s2, %s3; %s5 = s_add_i32 %s4, %s0
        %s1, %s2 = copy %s5, %s5; jump block1";
    assert_verdicts("gfx900", lines, &[0, 1, 2, 2, 3, 3], &[0, 1, 2, 0, 3, 3], "%s0 is not in its register");
}

/// The wave runs both arms, and a lane only one.
#[test]
fn the_arms_of_a_divergent_branch_share_vector_registers_but_no_scalar_ones() {
    let lines = "%v0, %s1 = copy 0, 0; jump block1 lanes block1 block2
        block1:; %v2, %s3 = copy 1, 1; jump block2 lanes none
        block2:; %v4 = v_add_u32 %s1, %v0; end";
    assert_verdicts("gfx900", lines, &[0, 0, 0, 1, 0], &[0, 0, 1, 0, 0], "%s1 is not in its register");
}

#[test]
fn tuples_are_adjacent_and_aligned() {
    let lines = "%v[0:1] = v_cvt_f64_u32 1; end";
    assert_verdicts("gfx900", lines, &[1, 2], &[1, 3], "%v0 starts a tuple");
    assert_verdicts("gfx90a", lines, &[2, 3], &[1, 2], "%v0 starts a tuple");
}

#[test]
fn fixed_words_stay_put_and_others_stay_inside_their_class() {
    let lines = "%v0(fixed:3) = entry; %v1 = copy %v0; end";
    assert_verdicts("gfx900", lines, &[3, 7], &[2, 7], "%v0 starts a tuple");
    assert_verdicts("gfx900", lines, &[3, 7], &[3, 8], "%v1 is beyond the registers");
}

#[test]
fn an_early_result_may_not_overlap_a_source() {
    let lines = "%v0 = v_mov_b32 0; %v[1:2], null = v_mad_u64_u32 %v0, %v0, 0; end";
    assert_verdicts("gfx1100", lines, &[0, 1, 2], &[1, 1, 2], "%v1 shares a register with a source");
}

#[test]
fn a_tied_source_is_in_its_results_register() {
    let lines = "%v0, %v1 = copy 0, 1; %v2 = v_fmac_f32 %v0, %v0, %v1; end";
    assert_verdicts("gfx906", lines, &[0, 1, 1], &[0, 1, 2], "%v2 is not in the registers of the source");
}

#[test]
fn an_addend_is_its_result_or_apart_from_it() {
    let lines = "%a0, %a1, %a2, %a3, %v8 = copy 0, 1, 2, 3, 4; %a[4:7] = v_mfma_f32_16x16x4f32 %v8, %v8, %a[0:3]; end";
    let overlapping = [0, 1, 2, 3, 2, 3, 4, 5, 0];
    assert_verdicts("gfx90a", lines, &[0, 1, 2, 3, 0, 1, 2, 3, 0], &overlapping, "%a4 shares a register with a source");
    assert_verdicts("gfx90a", lines, &[0, 1, 2, 3, 4, 5, 6, 7, 0], &overlapping, "%a4 shares a register with a source");
}

#[test]
fn a_matrix_result_is_apart_from_its_factors() {
    let lines = "%v4 = copy 1; %v[0:3] = v_mfma_f32_16x16x4f32 %v4, %v4, 0; end";
    assert_verdicts("gfx90a", lines, &[0, 1, 2, 3, 4], &[0, 1, 2, 3, 3], "%v3 shares a register with a source");
}

/// Checks `lines` with every per-lane operand as a piece: `%v31` stands for word 3 in register 1, and `%m31` for the same
/// word in slot 1. The last digit of the number is the place.
fn split_verdict(lines: &str) -> Result<(), String> {
    let target = "gfx1030".parse().unwrap();
    let text = format!("machine k {{\nblock0:\n{}\n}}", lines.replace(';', "\n"));
    let (_, mut machine) = machine::text::parse(&text, target).unwrap();
    let counts = [RegisterClass::Scalar, RegisterClass::Vector, RegisterClass::SpillSlot].map(|class| (class, 10));
    let mut allocation = Allocation { registers: SecondaryMap::new(), counts: counts.into() };
    for block in machine.layout.clone() {
        let mut insts: Vec<Inst> = std::mem::take(&mut machine[block].insts);
        for operand in insts.iter_mut().flat_map(|inst| inst.defs.iter_mut().chain(&mut inst.srcs)) {
            let Some(word) = operand.words().next() else { continue };
            let original = Tuple { first: Word::new(word.index() / 10), len: 1 };
            let piece = machine.new_piece(original, machine[word].class, Constraint::None);
            allocation.registers[piece.first] = (word.index() % 10) as u16;
            *operand = Operand::from(piece);
        }
        machine[block].insts = insts;
    }
    check(&machine, &allocation, &Hardware::new(target))
}

#[track_caller]
fn assert_split_verdicts(right: &str, wrong: &str, problem: &str) {
    assert_eq!(split_verdict(right), Ok(()));
    let error = split_verdict(wrong).unwrap_err();
    assert!(error.contains(problem), "{error}");
}

#[test]
fn a_value_is_followed_through_its_slot() {
    let lines = |slot: &str| {
        format!(
            "%v10 = v_mov_b32 1; %m15 = copy %v10; %v20 = v_mov_b32 2; %v11 = copy {slot}; %v30 = v_or_b32 %v11, %v20; end"
        )
    };
    assert_split_verdicts(&lines("%m15"), &lines("%m16"), "%v1 is not in its register");
}

#[test]
fn a_slot_goes_stale_when_its_word_is_written_again() {
    let lines = |store: &str| {
        format!(
            "%v10 = copy 1; %m15 = copy %v10; %v10 = copy 2; {store} %v20 = v_mov_b32 2
            %v11 = copy %m15; %v30 = v_or_b32 %v11, %v20; end"
        )
    };
    assert_split_verdicts(&lines("%m15 = copy %v10;"), &lines(""), "%v1 is not in its register");
}

/// The lanes of `block2` were off when `block1` moved the word.
#[test]
fn a_move_in_one_arm_misses_the_lanes_of_the_other() {
    let lines = |other_arm: &str| {
        format!(
            "%v10 = v_mov_b32 1; jump block1 lanes block1 block2
            block1:; %v11 = copy %v10; %v20 = v_mov_b32 2; jump block2 lanes block3
            block2:; {other_arm}; jump block3
            block3:; %v30 = v_mov_b32 %v11; end"
        )
    };
    assert_split_verdicts(&lines("%v11 = copy %v10"), &lines(""), "%v1 is not in its register");
    let too_late = lines("exec = s_mov_b32 0; %v11 = copy %v10");
    assert_split_verdicts(&lines("%v11 = copy %v10; exec = s_mov_b32 0"), &too_late, "EXEC may have other lanes");
}

#[test]
fn a_split_copy_waits_until_exec_is_restored() {
    let lines = |middle: &str| format!("%v10 = v_mov_b32 1; {middle}; %v20 = v_mov_b32 %v11; end");
    let too_early = lines("%v11 = copy %v10; exec = s_mov_b32 1");
    assert_split_verdicts(&lines("exec = s_mov_b32 1; %v11 = copy %v10"), &too_early, "EXEC may have other lanes");
}
