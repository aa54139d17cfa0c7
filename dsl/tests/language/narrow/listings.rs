//! The instructions that small kernels on narrow numbers become.

use std::array;

use wavesmith::prelude::*;
use wavesmith::{F8E4M3, F8E4M3Fnuz, Options, dot2};

const TUNED: [&str; 4] = ["gfx90a", "gfx942", "gfx1100", "gfx1201"];

/// The vector arithmetic from the kernel's first load to its last store.
fn arithmetic(kernel: Kernel, target: &str) -> Vec<String> {
    let code = kernel.compile_with(target.parse().unwrap(), &Options::default().bounds_checks(false)).unwrap();
    let listing = code.assembly();
    let mnemonics = Vec::from_iter(listing.lines().filter_map(|line| line.split_whitespace().next()));
    let first = mnemonics.iter().position(|name| name.starts_with("global_load")).unwrap();
    let last = mnemonics.iter().rposition(|name| name.starts_with("global_store")).unwrap();
    mnemonics[first..last].iter().filter(|name| name.starts_with("v_")).map(|&name| name.to_owned()).collect()
}

/// Makes a test that a function of two loaded values takes at most so many instructions, one of them with this stem.
macro_rules! takes {
    ($($name:ident($targets:expr, $most:literal, $stem:literal) |$a:tt: $first:ty, $b:tt: $second:ty| -> $result:ty $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            fn case($a: $first, $b: $second) -> $result $body

            #[kernel(group_size = 64)]
            fn each(firsts: &[$first], seconds: &[$second], results: &mut [$result]) {
                let i = local_id().x;
                results[i] = case(firsts[i], seconds[i]);
            }
            for target in $targets {
                let found = arithmetic(each::kernel(), target);
                // An address that is computed late does not count.
                let count = found.iter().filter(|name| !name.starts_with("v_lshlrev_b32")).count();
                assert!(count <= $most && found.iter().any(|name| name.starts_with($stem)), "{target}: {found:?}");
            }
        }
    )*};
}

takes! {
    one_f16_sum(TUNED, 1, "v_add_f16") |a: f16, b: f16| -> f16 { a + b }
    two_f16_sums(TUNED, 1, "v_pk_add_f16") |a: [f16; 2], b: [f16; 2]| -> [f16; 2] { [a[0] + b[0], a[1] + b[1]] }
    eight_f16_products_and_sums(TUNED, 8, "v_pk_mul_f16") |a: [f16; 8], b: [f16; 8]| -> [f16; 8] {
        array::from_fn(|k| a[k] * b[k] - a[k])
    }
    a_rotation_of_f16s(TUNED, 3, "v_pk_mul_f16") |x: [f16; 2], w: [f16; 2]| -> [f16; 2] {
        [x[0] * w[0] - x[1] * w[1], x[0] * w[1] + x[1] * w[0]]
    }
    f16_products_into_f32(TUNED, 8, "v_fma_mix_f32") |a: [f16; 8], b: [f16; 8]| -> f32 {
        (0..8).map(|k| a[k].to_f32() * b[k].to_f32()).sum()
    }
    an_f16_quotient(TUNED, 7, "v_div_fixup_f16") |a: f16, b: f16| -> f16 { a / b }
    dot2_of_f16s(TUNED, 1, "v_dot2") |a: [f16; 2], b: [f16; 2]| -> f32 { dot2(a, b, 0.0) }

    four_signed_bytes(TUNED, 1, "v_dot4") |x: [i8; 4], w: [i8; 4]| -> i32 {
        (0..4).map(|k| x[k] as i32 * w[k] as i32).sum()
    }
    bytes_of_both_signs(TUNED, 4, "v_dot4") |x: [u8; 4], w: [i8; 4]| -> i32 {
        (0..4).map(|k| x[k] as i32 * w[k] as i32).sum()
    }
    two_halves(["gfx90a", "gfx942"], 1, "v_dot2") |x: [i16; 2], w: [i16; 2]| -> i32 {
        x[0] as i32 * w[0] as i32 + x[1] as i32 * w[1] as i32
    }
    eight_nibbles(TUNED, 1, "v_dot8") |x: u32, w: u32| -> u32 {
        (0..8u32).map(|k| (x >> (4 * k) & 15) * (w >> (4 * k) & 15)).sum()
    }
    nibbles_with_an_offset(TUNED, 8, "v_dot4") |q: [u8; 4], x: [i8; 8]| -> i32 {
        (0..4).map(|k| ((q[k] & 15) as i32 - 8) * x[k] as i32 + ((q[k] >> 4) as i32 - 8) * x[k + 4] as i32).sum()
    }
    nibbles_to_f16s(TUNED, 10, "v_pk_mul_f16") |q: [u8; 4], scale: f16| -> [f16; 4] {
        q.map(|q| f16::from_f32(scale.to_f32() * ((q & 15) as i32 - 8) as f32))
    }
    interleaved_bytes(TUNED, 1, "v_perm_b32") |a: [u8; 4], b: [u8; 4]| -> [u8; 4] { [a[0], b[0], a[1], b[1]] }

    eight_bf16s_at_once(["gfx950"], 4, "v_cvt_pk_bf16_f32") |a: [f32; 8], _unused: f32| -> [bf16; 8] { a.map(bf16::from_f32) }
    two_bf16_sums(TUNED, 9, "v_add3_u32") |a: [bf16; 2], b: [bf16; 2]| -> [bf16; 2] { [a[0] + b[0], a[1] + b[1]] }
    four_ocp_floats(["gfx950", "gfx1201"], 2, "v_cvt_pk_fp8_f32") |a: [f32; 4], _unused: f32| -> [F8E4M3; 4] {
        a.map(F8E4M3::from_f32)
    }
    four_fnuz_floats(["gfx942"], 2, "v_cvt_pk_f32_fp8") |a: [F8E4M3Fnuz; 4], _unused: f32| -> [f32; 4] { a.map(f32::from) }
}
