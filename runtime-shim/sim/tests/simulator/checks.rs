//! Each check fires on a broken program, names the instruction, and is silent once the program is mended.

use wavesmith_sim::FaultKind::{self, *};
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::harness::Machine;

/// Leaves the buffer's address in s[2:3] and each work-item's offset into it in v1.
pub fn prologue(target: &str) -> String {
    let wait = if target.starts_with("gfx12") { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    format!("s_load_dwordx2 s[2:3], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; {wait};")
}

/// In each program, `<broken|mended>` gives the two versions of a part, and `!` marks the instruction at fault. Two
/// groups of 128 work-items run it on a buffer of 4096 bytes.
pub fn check(target: &str, cases: &[(FaultKind, &str)]) {
    let Some(llvm) = Llvm::find("the simulator's checks") else { return };
    let version = |program: &str, mended: usize| {
        let parts = program.split(['<', '>']).enumerate();
        let chosen =
            parts.map(|(index, part)| if index % 2 == 0 { part } else { part.split('|').nth(mended).unwrap() });
        prologue(target) + &chosen.collect::<String>().replace('!', "")
    };
    let bodies: Vec<String> =
        cases.iter().flat_map(|(_, program)| [version(program, 0), version(program, 1)]).collect();
    let mut machine = Machine::assemble(llvm, target, &bodies.iter().map(String::as_str).collect::<Vec<_>>());
    (machine.options.step_limit, machine.options.parallel) = (100_000, false);
    for (index, (kind, program)) in cases.iter().enumerate() {
        machine.options.sanitize = matches!(kind, Race | Uninitialised);
        let run = |kernel: usize| {
            machine.try_run(&format!("k{kernel}"), [2, 1], [128, 1], &arguments![machine.zeros::<u8>(4096).address])
        };
        let fault = run(2 * index).expect_err(program);
        assert_eq!(fault.kind, *kind, "{program}: {fault}");
        let culprit = program.split_once('!').and_then(|(_, rest)| rest.split([' ', ';', '|']).next());
        match (&fault.site, culprit) {
            (Some(site), Some(culprit)) => {
                assert!(site.instruction.starts_with(culprit), "{program}: {fault}")
            }
            (site, culprit) => assert!(site.is_none() && culprit.is_none(), "{program}: {fault}"),
        }
        run(2 * index + 1).unwrap_or_else(|fault| panic!("{program}: {fault}"));
    }
}

#[test]
#[rustfmt::skip]
fn instructions_and_registers() {
    check("gfx900", &[
        // v_fmac_f32 came with gfx906.
        (IllegalInstruction, "<.long 0x76020100 /* !v_fmac_f32 */|v_mac_f32 v1, v0, v0>"),
        // v_add_f32_e64 v1, s2, s3
        (IllegalInstruction, "<.long 0xd1010001, 0x00000602 /* !v_add_f32 */|v_add_f32_e64 v1, s2, s2>"),
        (BadRegister, "!v_mov_b32 <v16|v15>, 0"),
        (BadRegister, "!s_mov_b32 <s28|s27>, 0"),
        // s_mov_b64 s[5:6], 0
        (BadRegister, "<.long 0xbe850180 /* !s_mov_b64 */|s_mov_b64 s[4:5], 0>"),
        (BadRegister, "s_mov_b32 s4, <12|11>; s_set_gpr_idx_on s4, gpr_idx(DST); !v_mov_b32 v4, 0; s_set_gpr_idx_off"),
        (Unsupported, "<flat_load_dword v1, v[0:1] /* !.long */|>"),
        (Trap, "<!s_trap 2|>"),
        (StepLimit, "1: <!s_branch 1b|>"),
    ]);
    check("gfx90a", &[
        // v_lshlrev_b64 v[3:4], 0, v[0:1]
        (BadRegister, "<.long 0xd28f0003, 0x00020080 /* !v_lshlrev_b64 */|v_lshlrev_b64 v[2:3], 0, v[0:1]>"),
        // With preloaded arguments, the first 256 bytes are skipped.
        (Trap, "<|.amdhsa_user_sgpr_kernarg_preload_length 2>; !s_trap 2; .p2align 8"),
        (BadRegister, "<|.amdhsa_next_free_vgpr 24;> !v_accvgpr_write_b32 a0, v0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn waits() {
    check("gfx900", &[
        (MissingWait, "global_load_dword v2, v1, s[2:3]; <|s_waitcnt vmcnt(0)>; !v_mov_b32 v3, v2"),
        (MissingWait, "global_load_dword v2, v1, s[2:3]; <|s_waitcnt vmcnt(0)>; !v_mov_b32 v2, 0"),
        (MissingWait, "global_load_dword v2, v1, s[2:3]; global_load_dword v3, v1, s[2:3]; s_waitcnt vmcnt(1); !v_mov_b32 v4, <v3|v2>"),
        (MissingWait, "s_load_dword s4, s[2:3], 0; s_load_dword s5, s[2:3], 4; s_waitcnt lgkmcnt(<1|0>); !s_mov_b32 s6, s4"),
        (MissingWait, "ds_bpermute_b32 v2, v1, v0; <s_load_dword s4, s[2:3], 0|ds_bpermute_b32 v3, v1, v0>; s_waitcnt lgkmcnt(1); !v_mov_b32 v4, v2"),
    ]);
    check("gfx1030", &[
        (MissingWait, "global_load_dword v2, v1, s[2:3]; global_store_dword v1, v0, s[2:3]; s_waitcnt vmcnt(<1|0>); !v_mov_b32 v3, v2"),
    ]);
    check("gfx1201", &[
        (MissingWait, "global_load_b32 v2, v1, s[2:3]; <|s_wait_loadcnt 0>; !global_load_b32 v2, v1, s[2:3]"),
        (MissingWait, "s_load_b32 s4, s[2:3], 0; <s_wait_dscnt|s_wait_kmcnt> 0; !s_mov_b32 s5, s4"),
    ]);
}

#[test]
#[rustfmt::skip]
fn errata_of_rdna_1() {
    let store = "global_store_dword v1, v0, s[2:3]";
    check("gfx1010", &[
        (Hazard("MemoryToScalarWrite"), &format!("{store}; <s_nop 7|v_nop>; !s_mov_b32 s2, 0")),
        (Hazard("MemoryToScalarWrite"), "ds_write_b8 v0, v0; s_waitcnt_depctr <0xfffe|0xffe3>; !s_mov_b32 exec_lo, 1"),
        (Hazard("ScalarLoadToVectorWrite"), "s_load_dword s4, s[2:3], 0; <s_nop 7|s_mov_b32 null, 0>; !v_readfirstlane_b32 s2, v0"),
        (Hazard("ExecReadToCompare"), "s_mov_b32 s4, exec_lo; <v_nop|s_waitcnt_depctr 0xfffe>; !v_cmpx_le_u32 0, v0"),
        (Hazard("CompareToPermute"), "v_cmpx_le_u32 0, v0; <v_nop|v_mov_b32 v0, v0>; !v_permlane16_b32 v1, v0, 0, 0"),
        (Hazard("AccessAcrossBranch"), &format!("ds_write_b8 v0, v0; s_branch 1f; 1: <s_waitcnt 0|s_waitcnt_vscnt null, 0>; !{store}")),
        (Hazard("AccessAcrossBranch"), &format!("{store}; <s_cbranch_execz 0|s_nop 0>; !ds_write_b8 v0, v0")),
        (Hazard("BranchOf63"), "!s_branch <63|64>; .fill 64, 4, 0xbf800000"),
        (Hazard("MisalignedShared"), "v_mov_b32 v2, <4|8>; !ds_write_b64 v2, v[0:1]"),
        (Hazard("MisalignedShared"), "<|.amdhsa_workgroup_processor_mode 0>; v_mov_b32 v2, 8; !ds_write_b96 v2, v[0:2]"),
        (Hazard("ClauseReplay"), "s_load_dword s4, s[2:3], 0; <|s_nop 0>; !s_load_dword s2, s[0:1], 0"),
        // v_dot2_f32_f16 v1, v0, v0, v0
        (IllegalInstruction, "<.long 0xcc134001, 0x1c020100 /* !v_dot2_f32_f16 */|v_mad_f32 v1, v0, v0, v0>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn wait_states() {
    check("gfx900", &[
        (Hazard("SgprToMemory"), "v_mov_b32 v2, s2; v_readfirstlane_b32 s2, v2; s_nop <3|4>; !global_load_dword v2, v1, s[2:3]"),
        (Hazard("SgprToMemory"), "v_cmpx_le_u32 vcc, 0, v0; s_nop <3|4>; !global_load_dword v2, v1, s[2:3]"),
        (Hazard("LaneSelect"), "v_readfirstlane_b32 s4, v0; s_nop <2|3>; !v_readlane_b32 s5, v0, s4"),
        (Hazard("DivFmasVcc"), "v_cmp_eq_u32 vcc, 0, v0; s_branch 1f; s_nop 7; 1: s_nop <1|2>; !v_div_fmas_f32 v2, v0, v0, v0"),
        (Hazard("DppSource"), "v_mov_b32 v2, 0; s_nop <0|1>; !v_mov_b32_dpp v3, v2 row_shr:1"),
        (Hazard("DppSource"), "v_mov_b32 v3, 0; s_nop <0|1>; !v_mov_b32_dpp v3, v0 row_shr:1"),
        (Hazard("DppExec"), "v_cmpx_le_u32 vcc, 0, v0; s_nop <3|4>; !v_mov_b32_dpp v3, v0 row_shr:1"),
        (Hazard("WideStoreData"), "global_store_dwordx3 v1, v[4:6], s[2:3]; <|s_nop 0>; !v_mov_b32 v6, 0"),
        (Hazard("MoveRelativeM0"), "s_mov_b32 m0, 1; <|s_nop 0>; !s_movrels_b32 s4, s2"),
        (Hazard("StaleVccz"), "s_mov_b32 vcc_lo, 0; s_mov_b32 vcc_hi, 0; <|s_mov_b64 vcc, vcc>; !s_cbranch_vccz 0"),
        (Hazard("BarrierWithoutBackOff"), "global_store_dword v1, v0, s[2:3]; <|s_waitcnt vmcnt(0)>; !s_barrier"),
        (Hazard("LoadAcrossInvalidate"), "global_load_dword v2, v1, s[2:3]; <|s_waitcnt vmcnt(0)>; !buffer_wbinvl1_vol"),
        (Hazard("ClauseReplay"), "global_load_dword v2, v1, s[2:3]; <|s_nop 0>; !global_load_dword v1, v1, s[2:3]"),
    ]);
    check("gfx908", &[
        (Hazard("AccumulatorSource"), "v_mov_b32 v2, 0; s_nop <0|1>; !v_accvgpr_write_b32 a0, v2"),
        (Hazard("AccumulatorExec"), "v_cmpx_le_u32 vcc, 0, v0; s_nop <2|3>; !v_accvgpr_write_b32 a0, v0"),
        (Hazard("AccumulatorReuse"), "v_accvgpr_write_b32 a0, v0; s_nop <1|2>; !v_accvgpr_read_b32 v2, a0"),
        (Hazard("AccumulatorToMemory"), "v_accvgpr_read_b32 v2, a0; s_nop <0|1>; !global_store_dword v1, v2, s[2:3]"),
    ]);
    check("gfx90a", &[(Hazard("ShiftAmountRegister"), "!v_lshlrev_b64 v[2:3], <v15|v14>, v[0:1]")]);
    check("gfx950", &[
        (Hazard("WideStoreData"), "global_store_dwordx4 v1, v[4:7], s[2:3]; s_nop <0|1>; !v_mov_b32 v6, 0"),
        (Hazard("SgprToVector"), "v_cmp_eq_u32 vcc, 0, v0; s_nop <0|1>; !v_cndmask_b32 v2, v0, v1, vcc"),
        (Hazard("VgprToReadLane"), "v_mov_b32 v2, 0; <|s_nop 0>; !v_readfirstlane_b32 s4, v2"),
        (Hazard("ExecToLane"), "v_cmpx_le_u32 vcc, 0, v0; s_nop <2|3>; !v_readfirstlane_b32 s4, v0"),
        (Hazard("TranscendentalForwarding"), "v_rcp_f32 v2, v0; <|s_nop 0>; !v_mov_b32 v3, v2"),
        (Hazard("PartialWriteForwarding"), "v_mov_b32_sdwa v2, v0 dst_sel:WORD_1; <|s_nop 0>; !v_mov_b32 v3, v2"),
        (Hazard("PartialWriteForwarding"), "v_cvt_pk_fp8_f32 v2, v0, v0; <|s_nop 0>; !v_cvt_pk_fp8_f32 v2, v0, v0 op_sel:[0,0,1]"),
        (Hazard("SwapLanesExec"), "v_cmpx_le_u32 vcc, 0, v0; s_nop <2|3>; !v_permlane32_swap_b32 v2, v0"),
        (Hazard("SwapLanesSource"), "v_mov_b32 v2, 0; s_nop <0|1>; !v_permlane32_swap_b32 v2, v0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn rdna_hazards() {
    check("gfx1100", &[
        (Hazard("CompareToPermute"), "v_cmpx_le_u32 0, v0; <v_nop|v_mov_b32 v0, v0>; !v_permlane16_b32 v2, v0, 0, 0"),
        (Hazard("TranscendentalUse"), "v_rcp_f32 v2, v0; <|s_waitcnt_depctr 0xfff>; !v_mov_b32 v3, v2"),
        (Hazard("TranscendentalUse"), "v_rcp_f32 v2, v0; .rept <5|6>; v_mov_b32 v4, 0; .endr; !v_mov_b32 v3, v2"),
        (Hazard("TranscendentalUse"), "v_rcp_f32 v2, v0; .rept <1|2>; v_rcp_f32 v4, v0; .endr; !v_mov_b32 v3, v2"),
        (Hazard("TranscendentalUse"), "v_rcp_f16 v2.l, v0.l; !v_add_f16 v3.l, <v2.l|v2.h>, v0.l"),
        (Hazard("WIDE_MAD_OVERLAP"), "!v_mad_u64_u32 v[2:3], null, <v3|v4>, v0, 0"),
        (Undefined, "v_mov_b32 v2, 0; v_mad_u64_u32 v[2:3], null, 0, 0, v[1:2]; !global_load_b32 v4, <v3|v2>, s[2:3]"),
        (Hazard("USER_SGPR_PADDING"), ".amdhsa_user_sgpr_count <14|15>"),
    ]);
    check("gfx1151:wave64", &[
        (Hazard("PartialForwarding"), "v_mov_b32 v2, 0; s_mov_b64 exec, -1; v_mov_b32 v3, 0; <|s_waitcnt_depctr 0xfff>; !v_add_f32 v4, v2, v3"),
        (Hazard("PartialForwarding"), "v_mov_b32 v2, 0; .rept <2|3>; v_mov_b32 v5, 0; .endr; s_mov_b64 exec, -1; v_mov_b32 v3, 0; !v_add_f32 v4, v2, v3"),
        (Hazard("MaskRewrite"), "v_cndmask_b32 v2, 0, 1, s[2:3]; s_mov_b64 s[2:3], 0; <|s_waitcnt_depctr 0xfffe>; !s_mov_b32 s4, s2"),
        (Hazard("MaskRewrite"), "v_cndmask_b32 v2, 0, 1, s[2:3]; v_cmp_eq_u32 s[2:3], 0, v0; <|s_waitcnt_depctr 0xf1ff>; !s_mov_b32 s4, s2"),
    ]);
    check("gfx1201", &[
        (Hazard("SgprRewrite"), "v_mov_b32 v2, s3; s_mov_b32 s2, 0; <|s_wait_alu 0xff9e>; !s_mov_b32 s4, s2"),
        (Hazard("SgprRewrite"), "v_mov_b32 v2, s2; .rept <3|4>; ds_nop; .endr; s_mov_b32 s2, 0; !s_mov_b32 s4, s2"),
        (Hazard("SgprRewrite"), "v_mov_b32 v2, s2; v_readfirstlane_b32 s2, v0; s_wait_alu <0xff9e|0xf19f>; !v_mov_b32 v2, s2"),
        (Hazard("SgprRewrite"), "v_mov_b32 v2, vcc_lo; v_cmp_eq_u32 vcc_lo, 0, v0; s_wait_alu <0xf19f|0xff9d>; !v_cndmask_b32 v2, v0, v1, vcc_lo"),
        (Undefined, "s_getpc_b64 s[4:5]; <|s_sext_i32_i16 s5, s5>; !s_load_b32 s6, s[4:5], 0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn unwritten_registers() {
    check("gfx900", &[
        (Undefined, "v_and_b32 v2, <4|0>, v9; !global_load_dword v3, v2, s[2:3]"),
        (Undefined, "v_or_b32 v2, <-5|-1>, v9; v_not_b32 v2, v2; !ds_write_b32 v2, v0"),
        (Undefined, "v_cmp_gt_u32 vcc, <127|128>, v0; v_cndmask_b32 v2, v9, v1, vcc; !global_load_dword v3, v2, s[2:3]"),
        (Undefined, "v_mov_b32 v8, 0; v_mad_u64_u32 v[2:3], vcc, v0, 4, v[8:9]; !global_load_dword v4, <v3|v2>, s[2:3]"),
        (Undefined, "s_mov_b64 exec, 1; v_mov_b32 v2, 0; s_mov_b64 exec, <3|1>; !global_load_dword v3, v2, s[2:3]"),
        (Undefined, "!s_load_dword s4, s[2:3], <s20|0>"),
        (Undefined, "s_cmp_eq_u32 <s20|s2>, 5; !s_cbranch_scc0 0"),
        (Undefined, "v_cmp_eq_u32 vcc, 5, <v9|v0>; !s_cbranch_vccz 0"),
        (Undefined, "s_andn2_b64 s[4:5], s[20:21], 15; s_or_b64 s[4:5], s[4:5], 3; !s_and_b64 exec, s[4:5], <31|15>"),
    ]);
}

#[test]
#[rustfmt::skip]
fn addresses() {
    check("gfx900", &[
        (OutOfBounds, "!global_store_dword v1, v0, s[2:3] offset:<3585|3584>"),
        (OutOfBounds, "!global_load_ubyte v2, v1, s[2:3] offset:<-1|0>"),
        (OutOfBounds, "v_mov_b32 v2, s2; v_mov_b32 v3, <0|s3>; !global_load_dword v4, v[2:3], off"),
        (OutOfBounds, "!s_load_dwordx4 s[4:7], s[0:1], <4|0>"),
        (OutOfBounds, "v_mov_b32 v2, 0; !global_store_dword v2, v0, <s[0:1]|s[2:3]>"),
        (OutOfBounds, "!ds_write_b8 v0, v0 offset:<129|128>"),
        (Misaligned, "!global_atomic_add v1, v0, s[2:3] offset:<2|4>"),
        (Misaligned, "!s_load_dword s4, s[2:3], <2|4>"),
        (Misaligned, "s_mov_b32 s5, <2|4>; s_add_u32 s2, s2, s5; !s_load_dword s4, s[2:3], s5"),
    ]);
}

#[test]
#[rustfmt::skip]
fn missed_barriers() {
    const PANIC_RECORD: &str = "s_getpc_b64 s[2:3]; s_add_u32 s2, s2, __wavesmith_panic@rel32@lo+4; \
        s_addc_u32 s3, s3, __wavesmith_panic@rel32@hi+12; v_mov_b32 v1, 0";
    let skipping = |first: u32| format!("v_cmp_gt_u32 vcc, {first}, v0; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz 1f; s_barrier; 1: s_mov_b64 exec, s[4:5]");
    let (lanes, wave) = (skipping(100), skipping(64));
    check("gfx900", &[
        (MissedBarrier, &format!("{lanes}; <|{PANIC_RECORD}>; !global_store_dword v1, v0, s[2:3]")),
        (MissedBarrier, &format!("{wave}; <|{PANIC_RECORD}>; !global_store_dword v1, v0, s[2:3]")),
        (MissedBarrier, &format!("{lanes}; <|s_and_b64 exec, exec, vcc>; !ds_write_b8 v0, v0")),
    ]);
    check("gfx1201", &[(MissedBarrier, "<|s_barrier_signal -1>; !s_barrier_wait -1")]);
}

#[test]
#[rustfmt::skip]
fn sanitizer() {
    // Both groups have their id in s15.
    const OWN_WORD: &str = "v_lshl_add_u32 v1, s15, 9, v1";
    const OTHER_WAVE: &str = "v_xor_b32 v2, 64, v0";
    const BARRIER: &str = "s_waitcnt 0; s_barrier";
    check("gfx900", &[
        (Uninitialised, &format!("ds_write_b8 v0, v0; {BARRIER}; !ds_read_u8 v2, v0 offset:<1|0>")),
        (Uninitialised, &format!("v_mov_b32 v2, 0; v_mov_b32 v3, 0; <|ds_write_b32 v2, v3; {BARRIER}>; !ds_add_u32 v2, v3")),
        (Race, &format!("ds_write_b8 v0, v0; {BARRIER}; {OTHER_WAVE}; !ds_read_u8 v3, v2; <|{BARRIER}>; ds_write_b8 v0, v2")),
        (Race, "v_and_b32 v2, 63, v0; !ds_write_b8 v2, <v0|v2>"),
        // Within a wave, only one store's lanes can race in a file that is not ours.
        (Race, "v_lshrrev_b32 v2, 1, v0; !ds_write_b8 <v2|v0>, v0; v_xor_b32 v2, 1, v0; ds_read_u8 v3, v2; ds_write_b8 v0, v2"),
        (Race, &format!("<|{OWN_WORD}>; v_add_u32 v2, s15, v0; !global_store_dword v1, v2, s[2:3]")),
        (Race, "v_lshl_add_u32 v2, v0, 1, s15; v_add_u32 v3, 1, v2; <!global_store_short|global_store_byte> v2, v3, s[2:3]"),
        (Race, &format!("{OWN_WORD}; v_xor_b32 v2, 256, v1; global_load_dword v3, v2, s[2:3]; s_waitcnt vmcnt(0); <|s_barrier>; \
            v_cmp_le_u32 vcc, 64, v0; s_mov_b64 exec, vcc; !global_store_dword v1, v0, s[2:3]")),
        (Race, &format!("{OWN_WORD}; s_load_dword s4, s[2:3], <0|1024>; s_waitcnt 0; v_add_u32 v2, 1, v0; \
            v_xor_b32 v1, 512, v1; !global_store_dword v1, v2, s[2:3]")),
        // Both waves read in their first turn, and the first then writes.
        (Race, &format!("{OWN_WORD}; v_and_b32 v1, 0x2ff, v1; global_load_dword v3, v1, s[2:3]; s_waitcnt 0; \
            s_mov_b32 s4, 2000; 1: s_sub_u32 s4, s4, 1; s_cmp_eq_u32 s4, 0; s_cbranch_scc0 1b; <|s_barrier>; \
            v_cmp_gt_u32 vcc, 64, v0; s_mov_b64 exec, vcc; !global_store_dword v1, v0, s[2:3]")),
    ]);
    let exchange = |wait: &str, invalidate: &str| format!("{OWN_WORD}; v_xor_b32 v2, 256, v1; v_add_nc_u32 v3, 1, v0; \
        global_store_dword v1, v3, s[2:3]; {wait}; s_barrier; {invalidate}; !global_load_dword v3, v2, s[2:3]");
    let stores_done = "s_waitcnt_vscnt null, 0";
    check("gfx1030", &[
        (Race, &format!("ds_write_b8 v0, v0; <|s_waitcnt lgkmcnt(0)>; s_barrier; {OTHER_WAVE}; !ds_read_u8 v3, v2")),
        (Race, &exchange(&format!("<|{stores_done}>"), "buffer_gl0_inv")),
        (Race, &exchange(stores_done, "<|buffer_gl0_inv>")),
        (Race, &exchange("<|.amdhsa_workgroup_processor_mode 0>", "")),
    ]);
}
