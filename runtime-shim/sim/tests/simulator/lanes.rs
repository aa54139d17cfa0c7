//! Instructions that cross lanes or pick words apart, against the manuals' descriptions.

use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::checks::prologue;
use crate::harness::Machine;

/// What v2 holds before each case. v0 holds the lane's number.
const OLD: u32 = 0xaaaa_bbbb;

/// Instructions, and what they leave in v2 of each lane.
type Case = (&'static str, fn(u32) -> u32);

fn check(target: &str, cases: &[Case]) {
    let Some(llvm) = Llvm::find("cross-lane instructions") else { return };
    let wait = if target.starts_with("gfx12") { "s_wait_dscnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let program = |(body, _): &Case| {
        format!(
            "{} v_mov_b32 v2, {OLD}; s_nop 4; {body}; {wait}; s_mov_b64 exec, -1; s_nop 4; global_store_dword v1, v2, s[2:3]",
            prologue(target)
        )
    };
    let programs: Vec<String> = cases.iter().map(program).collect();
    let machine = Machine::assemble(llvm, target, &programs.iter().map(String::as_str).collect::<Vec<_>>());
    for (index, (body, expected)) in cases.iter().enumerate() {
        let result = machine.zeros::<u32>(64);
        machine.run(&format!("k{index}"), [1, 1], [64, 1], &arguments![result.address]);
        assert_eq!(machine.download(result), (0..64).map(expected).collect::<Vec<_>>(), "{target}: {body}");
    }
}

#[test]
#[rustfmt::skip]
fn gfx9() {
    check("gfx950", &[
        ("v_mov_b32_dpp v2, v0 quad_perm:[1,0,3,2]", |lane| lane ^ 1),
        ("v_mov_b32_dpp v2, v0 row_shr:3", |lane| if lane % 16 < 3 { OLD } else { lane - 3 }),
        ("v_add_u32_dpp v2, v0, v0 row_shl:2 bound_ctrl:1", |lane| if lane % 16 > 13 { lane } else { 2 * lane + 2 }),
        ("v_mov_b32_dpp v2, v0 row_ror:1 bank_mask:1", |lane| [lane + 15, lane.max(1) - 1, OLD][(lane % 16).div_ceil(3).min(2) as usize]),
        ("v_mov_b32_dpp v2, v0 row_bcast:15 row_mask:0xa", |lane| if lane & 16 == 0 { OLD } else { lane / 16 * 16 - 1 }),
        ("v_mov_b32_dpp v2, v0 row_bcast:31 row_mask:0xc", |lane| if lane < 32 { OLD } else { 31 }),
        ("v_mov_b32_dpp v2, v0 wave_shr:1", |lane| lane.checked_sub(1).unwrap_or(OLD)),
        ("s_mov_b64 exec, -2; v_mov_b32_dpp v2, v0 row_mirror", |lane| if lane == 0 || lane == 15 { OLD } else { lane ^ 15 }),
        ("ds_bpermute_b32 v2, v1, v0 offset:132", |lane| (lane + 33) % 64),
        ("s_mov_b64 exec, -2; ds_bpermute_b32 v2, v1, v1 offset:4", |lane| if lane == 0 { OLD } else { (lane + 1) % 64 * 4 }),
        ("ds_permute_b32 v2, v1, v0 offset:4", |lane| (lane + 63) % 64),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,16)", |lane| lane ^ 16),
        ("ds_swizzle_b32 v2, v0 offset:swizzle(QUAD_PERM,2,2,2,2)", |lane| lane / 4 * 4 + 2),
        ("v_permlane32_swap_b32 v2, v0", |lane| if lane < 32 { OLD } else { lane - 32 }),
        ("v_readlane_b32 s4, v1, 9; s_nop 1; v_writelane_b32 v2, s4, 40", |lane| if lane == 40 { 36 } else { OLD }),
        ("s_mov_b64 exec, 48; v_readfirstlane_b32 s4, v0; s_mov_b64 exec, -1; s_nop 0; v_mov_b32 v2, s4", |_| 4),
        ("v_mov_b32_sdwa v2, v0 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE", |lane| 0xaaaa_00bb | lane << 8),
        ("v_mov_b32_sdwa v2, v1 dst_sel:BYTE_2 dst_unused:UNUSED_SEXT", |lane| ((lane * 4) as i8 as u32) << 16),
        ("v_add_u16 v2, 1, v0", |lane| lane + 1),
        ("v_mad_u16 v2, v0, 2, v2 op_sel:[0,0,1,1]", |lane| (0xaaaa + 2 * lane) << 16 | 0xbbbb),
        ("v_pk_sub_u16 v2, v2, v0 op_sel:[1,0] op_sel_hi:[0,0]", |lane| (0xbbbb - lane) << 16 | (0xaaaa - lane)),
        ("v_swap_b32 v0, v2", |lane| lane),
        (".amdhsa_next_free_vgpr 24; v_accvgpr_write_b32 a3, v0; v_accvgpr_mov_b32 a7, a3; v_accvgpr_read_b32 v2, a7", |lane| lane),
        ("s_call_b64 s[4:5], 1f; s_branch 2f; 1: v_mov_b32 v2, 7; s_setpc_b64 s[4:5]; 2: v_add_u32 v2, v2, v0", |lane| lane + 7),
        ("v_mul_f32 v2, 1.0, v0", |lane| lane),
        (".amdhsa_float_denorm_mode_32 0; v_mul_f32 v2, 1.0, v0", |_| 0),
    ]);
}

#[test]
#[rustfmt::skip]
fn rdna() {
    check("gfx1100:wave64", &[
        ("ds_bpermute_b32 v2, v1, v0 offset:132", |lane| lane / 32 * 32 + (lane + 1) % 32),
        ("v_permlane64_b32 v2, v0", |lane| lane ^ 32),
        ("s_mov_b32 s4, 0x76543210; v_permlanex16_b32 v2, v0, s4, 0xfedcba98", |lane| lane ^ 16),
        ("s_mov_b64 exec, -2; v_permlane16_b32 v2, v0, 0, 0", |lane| if lane < 16 { OLD } else { lane / 16 * 16 }),
        ("s_mov_b64 exec, -3; v_permlane16_b32 v2, v0, 1, 0 op_sel:[1,0]", |lane| if lane == 1 { OLD } else { lane / 16 * 16 + u32::from(lane % 16 == 0) }),
        ("v_mov_b32_dpp v2, v0 row_xmask:5", |lane| lane ^ 5),
        ("v_mov_b32_dpp v2, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
        ("v_add_nc_u16 v2, 1, v0", |lane| 0xaaaa_0001 + lane),
        // v_swap_b16 v2.h, v0.l, and v_swap_b16 v0.l, v2.h
        (".long 0x7f04cd00", |lane| lane << 16 | 0xbbbb),
        (".long 0x7e00cd82", |lane| lane << 16 | 0xbbbb),
        ("s_mov_b32 m0, 1; v_movrels_b32 v2, v0", |lane| 4 * lane),
    ]);
    check("gfx1201:wave64", &[("ds_bpermute_b32 v2, v1, v0 offset:132", |lane| (lane + 33) % 64)]);
}
