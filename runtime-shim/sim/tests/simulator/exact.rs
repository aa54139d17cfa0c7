//! clang's sequences for division, square roots and conversions must equal the host's, also with the approximate
//! instructions as far off as they may be.

use std::fmt::Debug;

use bytemuck::Pod;
use wavesmith_sim::Approximation;
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::harness::Machine;

const SOURCE: &str = r#"
#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"
#define MAP(name, T, R, result) KERNEL name(const T *in, R *out, u64 len) { \
    if (global_x() < len) { T a = in[2 * global_x()], b = in[2 * global_x() + 1]; out[global_x()] = result; } }
MAP(divide_f32, float, float, a / b)
MAP(divide_f64, double, double, a / b)
MAP(sqrt_f32, float, float, __builtin_sqrtf(a))
MAP(sqrt_f64, double, double, __builtin_sqrt(a))
MAP(scale_f64, double, double, __builtin_ldexp(a, (short)__builtin_bit_cast(u64, b) % 2200))
MAP(narrow, double, float, a)
MAP(truncate_f32, float, long, __builtin_fabsf(a) < 0x1p63f ? (long)a : 0)
MAP(truncate_f64, double, u64, a >= 0 && a < 0x1p64 ? (u64)a : 0)
MAP(divide_u32, u32, u32, b ? a / b : 0)
MAP(divide_u64, u64, u64, b ? a / b : 0)
MAP(remainder_i64, long, long, b > 0 || b < -1 ? a % b : 0)
MAP(round_i64, long, float, a)
MAP(round_u64, u64, double, a)
MAP(reciprocal, float, float, __builtin_amdgcn_rcpf(a))
"#;

/// Every pair of floats at the ends of the range, and random pairs whose quotients lie there.
fn float_pairs(fraction_bits: u32, exponent_bits: u32) -> Vec<[u64; 2]> {
    let (top, ones) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    let float =
        |exponent: u64, fraction: u64| (fastrand::u64(..2) << exponent_bits | exponent) << fraction_bits | fraction;
    let exponents = [0, 1, 2, fraction_bits.into(), top / 2 - 1, top / 2, top / 2 + 31, top - 3, top - 2, top - 1, top];
    let edges: Vec<u64> = exponents
        .iter()
        .flat_map(|&exponent| [0, 1, 3, ones / 2 + 1, ones].map(|fraction| float(exponent, fraction)))
        .collect();
    let random = (0..4000).map(|index| {
        let low = fastrand::u64(..top / 2 - 60);
        let high = if index % 4 == 0 {
            fastrand::u64(..top)
        } else {
            low + top / 2 + fastrand::u64(..u64::from(fraction_bits) + 6) - 3
        };
        let pair =
            [low, high].map(|exponent| float(exponent, fastrand::u64(..=ones) & !0 << fastrand::u32(..fraction_bits)));
        if index % 3 == 0 { [pair[1], pair[0]] } else { pair }
    });
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).chain(random).collect()
}

fn integer_pairs() -> Vec<[u64; 2]> {
    let near = |bit: u32| [(1u64 << bit) - 1, 1 << bit, (1 << bit) + 1, (1u64 << bit).wrapping_neg(), !(1 << bit)];
    let edges: Vec<u64> = [0, 1, 23, 24, 31, 32, 53, 63].into_iter().flat_map(near).collect();
    let random = (0..1000).map(|_| [(); 2].map(|()| fastrand::u64(..) >> fastrand::u32(..64)));
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).chain(random).collect()
}

fn map<T: Pod, R: Pod>(machine: &Machine, kernel: &str, pairs: &[[T; 2]]) -> Vec<R> {
    let results = machine.zeros::<R>(pairs.len());
    machine.run(
        kernel,
        [pairs.len().div_ceil(256) as u32, 1],
        [256, 1],
        &arguments![machine.upload(pairs).address, results.slice()],
    );
    machine.download(results)
}

fn compare<T: Pod + Debug, R: Pod + PartialOrd + Debug>(
    machine: &Machine,
    kernel: &str,
    pairs: &[[T; 2]],
    host: fn(T, T) -> R,
) {
    let is_nan = |value: R| value.partial_cmp(&value).is_none();
    for (&[a, b], found) in pairs.iter().zip(map::<T, R>(machine, kernel, pairs)) {
        let (expected, target, approximation) = (host(a, b), machine.module.target(), machine.options.approximation);
        let is_same = bytemuck::bytes_of(&found) == bytemuck::bytes_of(&expected) || is_nan(found) && is_nan(expected);
        assert!(is_same, "{target}, {approximation:?}: {kernel}({a:?}, {b:?}) is {found:?}, not {expected:?}");
    }
}

/// `a * 2^by`: exact steps, then one that may round.
fn scale(a: f64, by: i32) -> f64 {
    match by {
        0.. => (0..by).fold(a, |a, _| a * 2.0),
        _ if a.abs() >= 2f64.powi(-500) && by < -500 => scale(a * 2f64.powi(-500), by + 500),
        ..-1074 => a * 0.0 * if a.is_infinite() { f64::NAN } else { 1.0 },
        _ => a * (by..0).fold(1.0, |power, _| power / 2.0),
    }
}

#[test]
fn division_roots_and_conversions_are_exact() {
    let Some(llvm) = Llvm::find("exact arithmetic") else { return };
    fastrand::seed(2);
    let singles: Vec<[f32; 2]> =
        float_pairs(23, 8).iter().map(|pair| pair.map(|bits| f32::from_bits(bits as u32))).collect();
    let doubles: Vec<[f64; 2]> = float_pairs(52, 11).iter().map(|pair| pair.map(f64::from_bits)).collect();
    let wide = integer_pairs();
    let (signed, narrow): (&[[i64; 2]], Vec<[u32; 2]>) =
        (bytemuck::cast_slice(&wide), wide.iter().map(|pair| pair.map(|bits| bits as u32)).collect());
    for target in ["gfx900", "gfx1201"] {
        let mut machine = Machine::compile(llvm, target, &[], SOURCE);
        machine.options.sanitize = false;
        compare(&machine, "scale_f64", &doubles[..3000], |a, b| scale(a, i32::from(b.to_bits() as i16) % 2200));
        compare(&machine, "narrow", &doubles, |a, _| a as f32);
        compare(&machine, "truncate_f32", &singles, |a, _| if a.abs() < 2f32.powi(63) { a as i64 } else { 0 });
        compare(&machine, "truncate_f64", &doubles, |a, _| if a < 2f64.powi(64) { a as u64 } else { 0 });
        compare(&machine, "round_i64", signed, |a, _| a as f32);
        compare(&machine, "round_u64", &wide, |a, _| a as f64);
        for approximation in [Approximation::Nearest, Approximation::Larger, Approximation::Smaller] {
            machine.options.approximation = approximation;
            compare(&machine, "divide_f32", &singles, |a, b| a / b);
            compare(&machine, "sqrt_f32", &singles, |a, _| a.sqrt());
            compare(&machine, "divide_u32", &narrow, |a, b| a.checked_div(b).unwrap_or(0));
            compare(&machine, "divide_u64", &wide, |a, b| a.checked_div(b).unwrap_or(0));
            compare(&machine, "remainder_i64", signed, |a, b| a.checked_rem(b).unwrap_or(0));
            compare(&machine, "divide_f64", &doubles, |a, b| a / b);
            compare(&machine, "sqrt_f64", &doubles, |a, _| a.sqrt());
        }
    }
}

#[test]
fn approximations_lie_on_either_side_and_flush_subnormals() {
    let Some(llvm) = Llvm::find("approximate instructions") else { return };
    let mut machine = Machine::compile(llvm, "gfx1100", &[], SOURCE);
    let third = 1.0f32 / 3.0;
    for (approximation, expected) in
        [(Approximation::Nearest, third), (Approximation::Larger, third), (Approximation::Smaller, third.next_down())]
    {
        machine.options.approximation = approximation;
        let inputs = [3.0, -3.0, 4.0, 1e-39, 3e38].map(|a| [a, 0.0]);
        assert_eq!(map::<f32, f32>(&machine, "reciprocal", &inputs), [expected, -expected, 0.25, f32::INFINITY, 0.0]);
    }
    machine.options.approximation = Approximation::Larger;
    assert_eq!(map::<f32, f32>(&machine, "reciprocal", &[[25.0, 0.0]]), [0.04f32.next_up()]);
}
