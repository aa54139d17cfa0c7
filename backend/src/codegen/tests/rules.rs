//! What LLVM's passes do not judge: where waits go, repairs, hints, addresses and long branches.

use wavesmith_hsaco::Half;
use wavesmith_isa::{Class, File, Inst, Modifiers, Op, Operand, Reg, Target};
use wavesmith_judge::hazard_complaints;
use wavesmith_testkit::Llvm;

use super::{FAMILIES, LINK, assemble, assembled, decoded, end, ret};
use crate::codegen::flat::{Action, Label, Symbol};

fn v(index: u8) -> Operand {
    Reg::vgpr(index, 1).into()
}

fn s(index: u8) -> Operand {
    Reg::sgpr(index, 1).into()
}

fn inst(op: Op, defs: &[Operand], srcs: &[Operand]) -> Inst {
    Inst::new(op, defs, srcs, Modifiers::default())
}

fn plain(op: Op, def: Operand, srcs: &[Operand]) -> Action {
    Action::Inst(inst(op, &[def], srcs))
}

const BASE: Operand = Operand::Reg(Reg::sgpr(8, 2));

fn load(result: u8) -> Action {
    plain(Op::GlobalLoadDword, v(result), &[v(0), BASE])
}

fn store(data: u8) -> Action {
    Action::Inst(inst(Op::GlobalStoreDword, &[], &[v(0), v(data), BASE]))
}

fn copy(to: u8, from: Operand) -> Action {
    plain(Op::VMovB32, v(to), &[from])
}

fn label(number: u32) -> Action {
    Action::Label(Label(number))
}

fn branch(op: Op, number: u32) -> Action {
    Action::Branch(op, Label(number))
}

/// The instructions that come out: in full if they are waits or hints, otherwise the first two words of the mnemonic.
fn outline(target: &str, actions: &[Action]) -> String {
    let target: Target = target.parse().unwrap();
    let word = |inst: Inst| {
        let text = inst.display(target).to_string();
        let is_remedy = ["s_wait", "s_nop", "s_delay"].iter().any(|start| text.starts_with(start));
        if is_remedy { text } else { text.split([' ', '_']).take(2).collect::<Vec<_>>().join("_") }
    };
    let insts = decoded(&assembled(actions, target).code, target).into_iter().map(|(_, it)| it.inst);
    insts.map(word).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_wait_counts_only_what_every_path_issues() {
    let actions = [load(1), load(2), branch(Op::SCbranchExecz, 0), load(3), label(0), copy(4, v(1)), end()];
    let expected = "global_load; global_load; s_cbranch; global_load; s_waitcnt vmcnt(1); v_mov; s_endpgm";
    assert_eq!(outline("gfx906", &actions), expected);
}

#[test]
fn a_full_counter_still_gets_a_wait() {
    let actions: Vec<_> = (1..100).map(load).chain([copy(200, v(1)), end()]).collect();
    assert!(outline("gfx1030", &actions).ends_with("global_load; s_waitcnt vmcnt(62); v_mov; s_endpgm"));
}

#[test]
fn a_loop_waits_once_for_what_was_loaded_before_it() {
    let actions = [load(1), label(0), copy(2, v(1)), branch(Op::SCbranchScc1, 0), end()];
    let target = "gfx906".parse().unwrap();
    let insts = decoded(&assembled(&actions, target).code, target);
    assert_eq!([insts[1].1.inst.op, insts[2].1.inst.op], [Op::SWaitcnt, Op::VMovB32]);
    assert_eq!(insts[3].1.inst.branch_target(insts[3].0 as u64), Some(insts[2].0 as u64));
}

#[test]
fn an_early_scalar_load_completes_before_a_store() {
    let scalar = inst(Op::SLoadDword, &[s(0)], &[BASE, Operand::Off]);
    let waited = outline("gfx1201", &[Action::EarlyScalarLoad(scalar), load(2), store(1), end()]);
    assert_eq!(waited, "s_load; global_load; s_wait_kmcnt 0x0; global_store; s_endpgm");
    assert_eq!(outline("gfx1201", &[Action::Inst(scalar), store(1), end()]), "s_load; global_store; s_endpgm");
}

#[test]
fn a_barrier_does_only_what_is_needed() {
    assert_eq!(outline("gfx1030", &[Action::Barrier, store(1), end()]), "s_barrier; global_store; s_endpgm");
    let repeated = [label(0), Action::Barrier, store(1), branch(Op::SCbranchScc1, 0), end()];
    let expected = "s_waitcnt_vscnt null, 0x0; s_barrier; buffer_gl0; global_store; s_cbranch; s_endpgm";
    assert_eq!(outline("gfx1030", &repeated), expected);
}

#[test]
fn cold_blocks_add_nothing_to_the_hot_path() {
    let hot = [load(1), load(2), branch(Op::SCbranchScc1, 1), label(0), plain(Op::SMovB32, s(4), &[s(5)]), store(1)];
    let hot = [&hot[..], &[copy(3, s(4)), end()]].concat();
    let call = [label(1), copy(0, s(4)), Action::Call(LINK, Label(2)), plain(Op::VReadfirstlaneB32, s(8), &[v(0)])];
    let cold = [&call[..], &[branch(Op::SBranch, 0), label(2), load(3), ret()]].concat();
    for target in FAMILIES {
        let without = outline(target, &[&hot[..], &[label(1), end()]].concat());
        let with = outline(target, &[&hot[..], &cold].concat());
        assert_eq!(with.split("s_endpgm").next(), without.split("s_endpgm").next(), "{target}");
    }
}

#[test]
fn vccz_is_refreshed_after_half_of_vcc_is_written() {
    let half = plain(Op::SMovB32, Reg::new(File::Vcc, 1, 1).into(), &[s(0)]);
    let actions = [half, branch(Op::SCbranchScc1, 0), label(0), branch(Op::SCbranchVccz, 1), label(1), end()];
    assert_eq!(outline("gfx900", &actions), "s_mov; s_cbranch; s_mov; s_cbranch; s_endpgm");
    assert_eq!(outline("gfx900", &actions[1..]), "s_cbranch; s_cbranch; s_endpgm");
}

#[test]
fn a_shift_amount_leaves_the_last_register() {
    let shifted = |result: u8, value: u8, more: &[Action]| {
        let target = "gfx90a".parse().unwrap();
        let shift = plain(Op::VLshlrevB64, Reg::vgpr(result, 2).into(), &[v(7), Reg::vgpr(value, 2).into()]);
        let insts = decoded(&assembled(&[&[shift, end()], more].concat(), target).code, target);
        let texts =
            insts.iter().take_while(|it| it.1.inst.op != Op::SEndpgm).map(|it| it.1.display(target).to_string());
        texts.collect::<Vec<_>>().join("; ")
    };
    assert_eq!(shifted(2, 4, &[copy(8, v(0))]), "v_lshlrev_b64 v[2:3], v7, v[4:5]");
    assert_eq!(shifted(2, 6, &[]), "v_mov_b32_e32 v2, v7; v_lshlrev_b64 v[2:3], v2, v[6:7]");
    assert_eq!(shifted(0, 0, &[]), "v_swap_b32 v2, v7; v_lshlrev_b64 v[0:1], v2, v[0:1]; v_swap_b32 v2, v7");
    let swaps = "v_swap_b32 v0, v6; v_swap_b32 v1, v7";
    assert_eq!(shifted(6, 6, &[]), format!("{swaps}; v_lshlrev_b64 v[0:1], v1, v[0:1]; {swaps}"));
}

#[test]
fn one_hint_serves_two_dependencies() {
    let actions = [copy(1, v(0)), copy(2, v(0)), copy(3, v(2)), copy(4, v(1)), copy(5, v(3)), end()];
    let hint = "s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_2)";
    assert_eq!(outline("gfx1100", &actions), format!("v_mov; v_mov; {hint}; v_mov; v_mov; v_mov; s_endpgm"));
}

#[test]
fn independent_instructions_pair_up() {
    let target: Target = "gfx1100".parse().unwrap();
    let short = |op, def, srcs: &[Operand]| {
        Action::Inst(Inst::shortest(op, &[def], srcs, Modifiers::default(), target).unwrap())
    };
    let add = |to, left, right| short(Op::VAddF32, v(to), &[v(left), v(right)]);
    // Only with the sources of one exchanged are the banks different.
    assert_eq!(outline("gfx1100", &[add(10, 0, 1), add(11, 4, 5), end()]), "v_dual; s_endpgm");
    assert_eq!(outline("gfx1100:wave64", &[add(10, 0, 1), add(11, 4, 5), end()]), "v_add; v_add; s_endpgm");
    let sunk = outline("gfx1100", &[load(1), load(4), add(10, 0, 1), add(11, 4, 5), end()]);
    assert_eq!(sunk, "global_load; global_load; s_waitcnt vmcnt(0); v_dual; s_endpgm");
    let narrow = short(Op::SMovB32, Reg::exec(target).into(), &[s(0)]);
    let apart: [&[Action]; 4] = [
        &[add(10, 0, 1), add(12, 2, 3)],
        &[add(10, 0, 1), add(11, 10, 3)],
        &[add(10, 0, 1), narrow, add(11, 2, 3)],
        &[add(10, 0, 1), copy(2, v(10)), add(11, 2, 3)],
    ];
    for actions in apart {
        assert!(!outline("gfx1100", &[actions, &[end()]].concat()).contains("v_dual"), "{actions:?}");
    }
}

#[test]
fn fixups_find_their_literals() {
    for target in FAMILIES.map(|name| name.parse::<Target>().unwrap()) {
        let actions = [copy(0, s(2)), Action::Address(Reg::sgpr(2, 2), Symbol::Data(1), 24), end()];
        let assembled = assembled(&actions, target);
        let insts = decoded(&assembled.code, target);
        let after = |op| insts.iter().find(|it| it.1.inst.op == op).map(|it| (it.0 + it.1.size) as u32).unwrap();
        let found: Vec<_> = assembled.fixups.iter().map(|it| (it.half, it.offset + 4, it.base, it.addend)).collect();
        let pc = after(Op::SGetpcB64);
        assert_eq!(found, [(Half::Low, after(Op::SAddU32), pc, 24), (Half::High, after(Op::SAddcU32), pc, 24)]);
        assert_eq!(insts.iter().any(|it| it.1.inst.op == Op::SSextI32I16), target.processor() == "gfx1201");
    }
}

/// Instructions that take this many dwords.
fn filler(dwords: usize) -> Vec<Action> {
    vec![Action::Inst(Inst::control(Op::SSetprio, 0)); dwords]
}

#[test]
fn a_branch_grows_only_when_it_must() {
    let target = "gfx906".parse().unwrap();
    let forward = |dwords| [&[branch(Op::SBranch, 0)], &filler(dwords)[..], &[label(0), end()]].concat();
    let backward = |dwords| [&[label(0)], &filler(dwords)[..], &[branch(Op::SCbranchScc0, 0), end()]].concat();
    assert!(!assembled(&forward(32767), target).used_spare && assembled(&forward(32768), target).used_spare);
    assert!(!assembled(&backward(32767), target).used_spare && assembled(&backward(32768), target).used_spare);
}

#[test]
fn no_branch_of_rdna_1_skips_63_dwords() {
    // Padding the second branch brings the first one to 63.
    let branches = [branch(Op::SCbranchScc1, 0), branch(Op::SCbranchScc0, 1)];
    let actions = [&branches[..], &filler(61), &[label(0)], &filler(2), &[label(1), end()]].concat();
    let distances = |name: &str| {
        let target = name.parse().unwrap();
        let insts = decoded(&assembled(&actions, target).code, target).into_iter().map(|(_, it)| it.inst);
        Vec::from_iter(insts.filter(|inst| inst.op.class() == Class::Branch).map(|inst| inst.modifiers.simm16))
    };
    assert_eq!(distances("gfx1030"), [62, 63]);
    assert_eq!(distances("gfx1010"), [64, 64]);
}

#[test]
fn rdna_1_waits_between_memories_only_across_a_branch() {
    let write = Action::Inst(inst(Op::DsWriteB32, &[], &[v(0), v(1)]));
    assert_eq!(outline("gfx1010", &[write, store(1), end()]), "ds_write; global_store; s_endpgm");
    let across = [write, branch(Op::SCbranchScc1, 0), write, label(0), store(1), end()];
    let expected = "ds_write; s_cbranch; ds_write; s_waitcnt_vscnt null, 0x0; global_store; s_endpgm";
    assert_eq!(outline("gfx1010", &across), expected);
}

#[test]
fn a_discarded_carry_does_not_protect_exec_on_rdna_1() {
    let target: Target = "gfx1010".parse().unwrap();
    let shortest =
        |op, defs: &[Operand]| Inst::shortest(op, defs, &[v(0), v(1)], Modifiers::default(), target).unwrap();
    let waits_after = |carry: Operand| {
        let add = shortest(Op::VAddCoU32, &[v(2), carry]);
        let compare = shortest(Op::VCmpxLtF32, &[Reg::exec(target).into()]);
        outline("gfx1010", &[store(1), Action::Inst(add), Action::Inst(compare), end()]).contains("s_waitcnt_depctr")
    };
    assert!(waits_after(Reg::new(File::Null, 0, 1).into()) && !waits_after(s(4)));
}

#[test]
fn long_branches_and_calls_arrive() {
    let mark = |priority| Action::Inst(Inst::control(Op::SSetprio, priority));
    // The first branch fits until the second one grows.
    let start = [label(0), mark(1), branch(Op::SCbranchScc1, 1), branch(Op::SCbranchExecz, 2)];
    let middle =
        [label(1), mark(2), Action::Call(LINK, Label(3)), branch(Op::SCbranchVccnz, 0), label(2), mark(3), end()];
    let actions = [&start[..], &filler(32766), &middle, &filler(32768), &[label(3), mark(4), ret()]].concat();
    for target in ["gfx900", "gfx1201"].map(|name| name.parse::<Target>().unwrap()) {
        let code = assembled(&actions, target).code;
        let insts = decoded(&code, target);
        let mut arrivals = Vec::new();
        for (index, (offset, _)) in insts.iter().enumerate().filter(|it| it.1.1.inst.op == Op::SGetpcB64) {
            let next = |ops: &[Op]| insts[index..].iter().find(|it| ops.contains(&it.1.inst.op)).unwrap();
            let [low, high] = [Op::SAddU32, Op::SAddcU32].map(|op| u64::from(next(&[op]).1.inst.literal().unwrap()));
            let destination = (*offset as u64 + 4).wrapping_add(high << 32 | low) as usize;
            let before = &insts[index - 1];
            let jump = next(&[Op::SSetpcB64, Op::SSwappcB64]);
            let skipped =
                before.1.inst.branch_target(before.0 as u64).map(|to| (before.1.inst.op, to as usize - jump.0));
            arrivals.push((skipped, insts.iter().find(|it| it.0 == destination).unwrap().1.inst.modifiers.simm16));
        }
        let skips = |op| Some((op, 4));
        let expected =
            [(skips(Op::SCbranchScc0), 2), (skips(Op::SCbranchExecnz), 3), (None, 4), (skips(Op::SCbranchVccz), 1)];
        assert_eq!(arrivals, expected, "{target}");
        if let Some(llvm) = Llvm::find("long_branches_and_calls_arrive") {
            assert_eq!(hazard_complaints(llvm, &[&code], target), Ok(vec![vec![]]), "{target}");
        }
    }
}

#[test]
fn code_that_cannot_be_followed_is_an_error() {
    let error = |actions: &[Action]| assemble(actions, "gfx1030".parse().unwrap()).unwrap_err().to_string();
    assert!(error(&[branch(Op::SBranch, 3), end()]).contains("label 3 is placed 0 times"));
    assert!(error(&[label(0), label(0), branch(Op::SBranch, 0)]).contains("label 0 is placed 2 times"));
    assert!(error(&[plain(Op::VMovrelsB32, v(0), &[v(1)]), end()]).contains("cannot follow `v_movrels"));
    assert!(error(&[plain(Op::SMovB32, v(0), &[v(1)]), end()]).contains("s_mov_b32"));
}

#[test]
fn a_barrier_invalidates_after_an_atomic() {
    let add = Action::Atomic(inst(Op::GlobalAtomicAdd, &[], &[v(0), v(1), BASE]), crate::ir::Ordering::Relaxed);
    let expected = "global_atomic; s_waitcnt_vscnt null, 0x0; s_barrier; buffer_gl0; global_load; s_endpgm";
    assert_eq!(outline("gfx1030", &[add, Action::Barrier, load(2), end()]), expected);
}
