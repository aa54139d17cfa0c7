//! The text form of machine IR, and what its verifier rejects.

use wavesmith_backend::{Options, Pass, Trace, compile_traced, run_machine_passes};
use wavesmith_isa::Target;
use wavesmith_testkit::FAMILIES;

use crate::fuzz::random_kernel;

/// Why a function is rejected whose entry block goes on with `lines`, which `;` separates.
fn rejection(target: &str, lines: &str) -> String {
    let entry = "%s[0:1](fixed:0), %v2(fixed:0) = entry";
    let text = format!("machine k {{\nblock0:\n{entry}\n{}\n}}", lines.replace(';', "\n"));
    match run_machine_passes(&text, &[], target.parse().unwrap(), &Options::default()) {
        Ok(_) => panic!("accepted on {target}:\n{text}"),
        Err(error) => error.to_string(),
    }
}

fn assert_rejected(cases: &[(&str, &str)]) {
    for (lines, expected) in cases {
        let error = rejection("gfx900", lines);
        assert!(error.contains(expected), "`{lines}` gives `{error}`");
    }
}

#[test]
fn an_error_names_the_block_and_the_instruction() {
    assert_eq!(
        rejection("gfx900", "jump block7; block7:; %s3 = s_add_i32 %v2, 1; end"),
        "block7: `%s3 = s_add_i32 %v2, 1`: a scalar operation names a vector register"
    );
}

#[test]
fn operands_must_suit_the_instruction_table() {
    assert_rejected(&[
        ("%s3 = v_add_u32 %v2, %v2; end", "a result is in the wrong kind of register"),
        ("%v3 = v_add_u32 %v2; end", "takes 1 results and 2 sources"),
        ("%v3 = v_add_u32 %s[0:1], %v2; end", "a register has the wrong width"),
        ("%s3 = v_cmp_lt_u32 %v2, %v2; end", "a register has the wrong width"),
        ("%v3 = v_fma_f32 %s0, %s1, %v2; end", "too many scalar registers"),
        ("%v3 = v_fma_f32 0x12345678, %v2, %v2; end", "takes no literal"),
        ("%v3 = v_add_u32 neg(%v2), %v2; end", "does not take these modifiers"),
        ("%v[4:5] = v_pk_mul_f32 %v2, %v2; end", "the target has no such operation"),
        ("%v3 = global_load_dword %v2, %s[0:1] offset:99999 access:global; end", "the offset is out of range"),
        ("%v3 = global_load_dword %v2, %s[0:1]; end", "needs an access"),
        ("%v3 = ds_read_b32 %v2 access:global; end", "cannot reach that address space"),
        ("%v3 = v_div_fmas_f32 %v2, %v2, %v2, %s[0:1]; end", "must be fixed to VCC"),
        ("%v3 = v_add_u32 %v2, %v2, %v2; end", "reads its destination"),
        ("%v3 = v_mac_f32 %v2, %v2, %s[0:1]; end", "as wide as its result"),
        ("%v3 = scratch_load_dword %v2, null; end", "has no frame"),
        ("frame 8; %v3 = scratch_load_dword null, %s0; end", "in a vector register"),
        ("frame 8; %v[4:5] = scratch_load_dwordx2 %v2, null; end", "no such operation"),
        ("s_branch; end", "only a terminator may branch"),
    ]);
    let product = "%v[4:7] = v_mfma_f32_16x16x4f32 %v2, %v2, 0; end";
    assert!(rejection("gfx908", product).contains("must be in accumulator registers"));
    assert!(rejection("gfx90a", "%a3 = copy 0; %v4 = v_add_u32 %a3, %v2; end").contains("v_add_u32 %a3"));
    // RDNA's lane masks are one word.
    assert!(rejection("gfx1030", "%s[4:5] = v_cmp_lt_u32 %v2, %v2; end").contains("wrong width"));
}

#[test]
fn pseudo_instructions_have_their_own_rules() {
    assert_rejected(&[
        ("%v3, %v4 = copy %v2; end", "one source for each result"),
        ("%s[4:5] = copy %s[0:1]; end", "results are single words"),
        ("%v3 = copy 0x100000000; end", "32-bit constants"),
        ("%s3, %s3 = copy %s0, %s1; end", "writes one word twice"),
        ("%s3(fixed:4) = entry; end", "first instruction"),
        ("%v3 = v_mov_b32 0; record_panic %v3; end", "needs a fixed register"),
        ("test_mask %s0; end", "no lane mask"),
        ("%v[4:5] = address.data0.0; end", "two scalars"),
        ("barrier %v2; end", "number of operands"),
        ("%l3 = copy %s0; end", "only the allocator"),
        ("%m3 = copy %v2; end", "only the allocator"),
        ("%a3 = copy %v2; end", "no accumulator registers"),
    ]);
}

#[test]
fn scc_is_read_right_after_it_is_written() {
    assert_rejected(&[
        ("%s3 = s_add_u32 %s0, 1; %v4 = v_mov_b32 0; %s5 = s_addc_u32 %s1, 0; end", "it reads SCC"),
        ("%s3 = s_add_u32 %s0, 1; %v4 = copy 0; %s5 = s_addc_u32 %s1, 0; end", "it reads SCC"),
        ("s_cmp_eq_u32 %s0, 0; jump block1; block1:; %s3 = s_cselect_b32 1, 0; end", "it reads SCC"),
        ("%s3 = s_mov_b32 0; branch scc1 block1 else block1; block1:; end", "the branch reads SCC"),
    ]);
}

#[test]
fn words_are_written_before_they_are_read() {
    let around = "branch execz block2 else block1; block1:";
    assert_rejected(&[
        ("%v3 = v_mov_b32 %v4; end", "%v4 may be read before it is written"),
        (&format!("{around}; %s3 = s_mov_b32 0; jump block2; block2:; %s4 = s_mov_b32 %s3; end"), "%s3 may be read"),
        // The wave always runs `block1`, but a lane need not.
        (
            "jump block1 lanes block1 block2; block1:; %v3 = copy 0; jump block2; block2:; %v4 = copy %v3; end",
            "%v3 may",
        ),
        ("%v3 = v_mov_b32 0; %v3 = v_mov_b32 1; end", "second definition"),
        ("%v3(phi) = v_mov_b32 0; end", "only a copy may define a phi"),
        ("%s3(remat) = copy 0; %s3 = copy 1; end", "defined by one copy"),
    ]);
}

#[test]
fn edges_agree_with_the_layout() {
    assert_rejected(&[
        ("jump block1", "block0 leads to block1, which is not in the layout"),
        ("end lanes block1", "block0 leads to block1, which is not in the layout"),
        ("jump block0", "is the entry"),
        ("jump block1; block1:; jump block1", "is no later, and in no loop"),
        ("jump block1; block1:; end; block1:; end", "in the layout twice"),
        ("jump block1 lanes block2; block1:; end; block2:; end", "lanes go from block0 to block2, but the wave cannot"),
        ("exec = s_mov_b64 0 if_empty:block9; end", "a block that does not exist"),
    ]);
}

#[test]
fn malformed_text_is_an_error_with_its_line() {
    assert_rejected(&[
        ("%v3 = v_frobnicate %v2; end", "line 4: `v_frobnicate` is not a machine operation"),
        ("barrier; %v3 = v_mov_b32 %x2; end", "line 5: `%x2` is not a valid operand"),
        ("%v3 = v_mov_b32 %v2 offset:many; end", "`offset:many` is not a valid operand or attribute"),
        ("%v3 = v_mov_b32 %v[5:4]; end", "`%v[5:4]` is not"),
        ("%v3 = v_mov_b32 %v99999999999; end", "`%v99999999999` is not"),
        ("%v3 = v_mov_b32 %v1; end", "%1 is named with two classes"),
        ("%v3(sticky) = copy 0; end", "`sticky` is not a constraint"),
        ("branch vccz block1 else block1", "`vccz` is not a condition"),
        ("barrier", "block0 has no terminator"),
        ("end; barrier", "expected a block's label"),
    ]);
}

#[test]
fn the_manuals_example_is_valid_and_printed_as_written() {
    let mut blocks =
        include_str!("../../../docs/ir.md").split("```text\n").map(|rest| rest.split("```").next().unwrap());
    let text = blocks.find(|block| block.starts_with("machine ")).unwrap();
    assert_eq!(run_machine_passes(text, &[], "gfx1030".parse().unwrap(), &Options::default()).unwrap(), text);
}

#[test]
fn random_kernels_round_trip_as_text() {
    for (seed, name) in (0..).zip(FAMILIES.iter().cycle().take(18)) {
        let target: Target = name.parse().unwrap();
        let function = random_kernel(seed, target);
        let target = target.chip().with_wave_size(function.signature.wave_size.unwrap_or(target.wave_size())).unwrap();
        let options = Options { optimize: false, ..Options::default() };
        let mut trace = Trace::default().dumping(&[Pass::Schedule]);
        compile_traced(vec![function], target, &options, &mut trace).unwrap();
        let text = trace.text().strip_prefix("== schedule ==\n").unwrap().trim_end();
        assert_eq!(run_machine_passes(text, &[], target, &options).unwrap().trim_end(), text, "seed {seed}");
    }
}
