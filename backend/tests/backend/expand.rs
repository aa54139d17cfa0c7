//! Each expansion, run by the interpreter with its approximations skewed either way, against `evaluate`.

use fastrand::Rng;
use wavesmith_backend::ir::Sign::{Signed, Unsigned};
use wavesmith_backend::ir::Type::{F32, F64, I32, I64};
use wavesmith_backend::ir::{Buffer, Dispatch, Function, Op, Type, evaluate, interpret, verify};
use wavesmith_backend::legalize::expand;

use crate::values::{interesting, pick};

/// Multiplies the number of seeded cases.
fn effort() -> usize {
    std::env::var("WAVESMITH_EXPAND_EFFORT").map_or(1, |text| text.parse().expect("a number"))
}

fn operations(function: &Function) -> Vec<Op> {
    let mut operations = Vec::new();
    function.for_each_inst(function.body, &mut |inst| operations.push(function[inst].op));
    operations
}

fn expanded(text: &str, target: &str) -> Function {
    let mut function: Function = text.parse().unwrap();
    expand(&mut function, target.parse().unwrap());
    verify(&function).unwrap();
    function
}

/// Checks `body`, which computes `r` from `a` and `b` and ought to mean `op`, on each pair.
fn check_body(body: &str, op: Op, [operand, result]: [Type; 2], pairs: &[[u64; 2]]) {
    let second = if op == Op::RotateRight { I32 } else { operand };
    let text = format!(
        "kernel k() {{
            at: i32 = global_id.x; at: i32 = mul at, 16; at: i64 = extend.u at
            a: {operand} = load.global at; b: {second} = load.global.+8 at
            {body}
            store.global at, r
        }}"
    );
    let function = expanded(&text, "gfx900");
    function.for_each_inst(function.body, &mut |inst| {
        let data = &function[inst];
        let is_wide = data.args.iter().chain(&data.results).any(|&value| function.type_of(value) == I64);
        let must_go = is_wide || matches!(op, Op::Div(_) | Op::Rem(_) | Op::Sqrt | Op::CopySign);
        assert!(!(data.op == op && must_go), "{function}");
    });
    let arity = if body.contains(',') { 2 } else { 1 };
    let approximates = operations(&function).iter().any(|op| matches!(op, Op::Approximate(_)));
    for skew in if approximates { -1..=1 } else { 0..=0 } {
        let bytes = pairs.iter().flatten().flat_map(|bits| bits.to_le_bytes()).collect();
        let mut buffers = [Buffer { address: 0, bytes }];
        let dispatch = Dispatch { skew, ..Dispatch::new(1, pairs.len() as u32, Vec::new()) };
        interpret(&function, &dispatch, &mut buffers).unwrap();
        for (pair, bytes) in pairs.iter().zip(buffers[0].bytes.as_chunks::<16>().0) {
            let found = u128::from_le_bytes(*bytes) as u64 & result.mask();
            let args = [pair[0], pair[1] & second.mask()];
            let expected = evaluate(op, operand, &args[..arity], result).unwrap();
            assert_eq!(found, expected, "`{body}` of {pair:x?}, skewed by {skew}");
        }
    }
}

fn check(op: Op, arity: usize, types: [Type; 2], mut case: impl FnMut(&mut Rng) -> [u64; 2]) {
    let mut random = Rng::with_seed(7);
    let body = format!("r: {} = {op} {}", types[1], ["a", "a, b"][arity - 1]);
    for _ in 0..effort() {
        check_body(&body, op, types, &(0..1024).map(|_| case(&mut random)).collect::<Vec<_>>());
    }
}

fn check_seeded(op: Op, arity: usize, types: [Type; 2]) {
    check(op, arity, types, |random| [(); 2].map(|()| interesting(random, types[0])));
}

const DIVISIONS: [Op; 4] = [Op::Div(Unsigned), Op::Rem(Unsigned), Op::Div(Signed), Op::Rem(Signed)];

fn divisor(random: &mut Rng, ty: Type) -> u64 {
    let bits = interesting(random, ty);
    // Just under 2^N / k, the inverse is barely above an integer.
    let near_a_fraction = (ty.mask() / bits.max(1)).wrapping_add_signed(random.i64(-1..=1)) & ty.mask();
    pick(random, &[bits, bits, near_a_fraction]).max(1)
}

/// Often a multiple of `divisor` or next to one, where a quotient is first to go wrong.
fn dividend(random: &mut Rng, ty: Type, divisor: u64) -> u64 {
    let any = interesting(random, ty);
    let bound = pick(random, &[any, ty.mask(), ty.sign_bit()]);
    let multiple = (bound - bound % divisor).wrapping_add_signed(random.i64(-1..=1));
    pick(random, &[any, multiple, multiple, multiple.wrapping_neg()]) & ty.mask()
}

#[test]
fn division_is_exact() {
    for (op, ty) in DIVISIONS.into_iter().flat_map(|op| [(op, I32), (op, I64)]) {
        check(op, 2, [ty, ty], |random| {
            let divisor = divisor(random, ty);
            [dividend(random, ty, divisor), divisor]
        });
    }
}

#[test]
fn division_by_constants_is_exact() {
    let mut random = Rng::with_seed(8);
    for ty in [I32, I64] {
        let edges =
            [1, 2, 3, 7, 14, 641, ty.sign_bit() - 1, ty.sign_bit(), ty.sign_bit() + 1, ty.mask() - 6, ty.mask()];
        let seeded: Vec<u64> = (0..30 * effort()).map(|_| divisor(&mut random, ty)).collect();
        for divisor in edges.into_iter().chain(seeded) {
            let pairs: Vec<_> = (0..64).map(|_| [dividend(&mut random, ty, divisor), divisor]).collect();
            for op in DIVISIONS {
                check_body(&format!("r: {ty} = {op} a, {divisor}_{ty}"), op, [ty, ty], &pairs);
            }
        }
    }
}

#[test]
fn division_of_extended_words_is_exact() {
    let mut random = Rng::with_seed(9);
    let narrow = "a: i32 = low a; a: i64 = extend.u a";
    for op in DIVISIONS {
        let mut case = |ty| {
            let divisor = divisor(&mut random, ty);
            [dividend(&mut random, I32, divisor), divisor]
        };
        let [words, wide] = [I32, I64].map(|ty| (0..512).map(|_| case(ty)).collect::<Vec<_>>());
        check_body(&format!("{narrow}; r: i64 = {op} a, b"), op, [I64, I64], &wide);
        check_body(&format!("{narrow}; b: i64 = and b, 0xffffffff_i64; r: i64 = {op} a, b"), op, [I64, I64], &words);
        let pairs: Vec<_> = words.iter().map(|&[dividend, _]| [dividend, 1 << 32 | 5]).collect();
        check_body(&format!("{narrow}; r: i64 = {op} a, 0x100000005_i64"), op, [I64, I64], &pairs);
    }
}

#[test]
fn saturating_addition_is_exact() {
    for ty in [I32, I64] {
        check_seeded(Op::AddSaturating, 2, [ty, ty]);
    }
}

#[test]
fn wide_integer_operations_are_exact() {
    for sign in [Unsigned, Signed] {
        for op in [Op::MulHigh(sign), Op::Min(sign), Op::Max(sign)] {
            check_seeded(op, 2, [I64, I64]);
        }
    }
    for op in [Op::CountOnes, Op::LeadingZeros, Op::TrailingZeros] {
        check_seeded(op, 1, [I64, I32]);
    }
    check_seeded(Op::ReverseBits, 1, [I64, I64]);
    check_seeded(Op::RotateRight, 2, [I64, I64]);
    check_body("r: i64 = rotate_right a, 96", Op::RotateRight, [I64, I64], &[[0x1_0000_0002, 96]]);
}

#[test]
fn conversions_round_and_saturate() {
    for (sign, ty) in [(Unsigned, F32), (Signed, F32), (Unsigned, F64), (Signed, F64)] {
        check_seeded(Op::FloatToInt(sign), 1, [ty, I64]);
        check_seeded(Op::IntToFloat(sign), 1, [I64, ty]);
        check(Op::IntToFloat(sign), 1, [I64, ty], |random| {
            let digits = if ty == F32 { 24 } else { 53 };
            let tie = (random.u64(1 << digits..2 << digits) | 1) << random.u32(..64 - digits);
            [tie.wrapping_add_signed(random.i64(-1..=1)), 0]
        });
        let body = format!("a: i32 = low a; a: i64 = extend.s a; r: {ty} = {} a", Op::IntToFloat(sign));
        check_body(&body, Op::IntToFloat(sign), [I64, ty], &[[u64::MAX, 0], [0x7fff_ffff, 0]]);
    }
}

#[test]
fn signs_are_copied() {
    check_seeded(Op::CopySign, 2, [F32, F32]);
    check_seeded(Op::CopySign, 2, [F64, F64]);
}

/// A float whose root is all but halfway between two floats: an odd square of `digits + 1` bits, less a small `k`.
fn hard_radicand(random: &mut Rng, digits: u32) -> Option<f64> {
    let k = 8 * random.i128(-40..40) + 1;
    let lift = |root: i128, bit: u32| if (root * root - k) >> bit & 1 == 0 { root } else { root + (1 << (bit - 1)) };
    let root = (3..digits + 2).fold(1, lift);
    let midpoint = (root * pick(random, &[1, -1])).rem_euclid(1 << digits) | 1 << digits;
    let square = midpoint * midpoint - k;
    (128 - square.leading_zeros() - square.trailing_zeros() <= digits).then_some(square as f64)
}

#[test]
fn square_roots_are_correctly_rounded() {
    for (ty, digits, exponents) in [(F32, 24, -90..39), (F64, 53, -570..458)] {
        check_seeded(Op::Sqrt, 1, [ty, ty]);
        check(Op::Sqrt, 1, [ty, ty], |random| [random.u64(..2 << digits) >> random.u32(..digits), 0]);
        check(Op::Sqrt, 1, [ty, ty], |random| {
            let radicand = std::iter::repeat_with(|| hard_radicand(random, digits)).flatten().next().unwrap();
            [ty.float_bits(radicand * 4f64.powi(random.i32(exponents.clone()) / 2).powi(2)), 0]
        });
    }
}

#[test]
fn float_atomics_loop_only_where_they_must() {
    for (op, ty, start, end, is_native_on_gfx942) in [
        ("fadd", F32, 1.0, 1.0 + 2016.0, true),
        ("fadd", F64, f64::NAN, f64::NAN, true),
        ("fmin", F32, f64::NAN, 0.0, false),
        ("fmax", F64, 5.0, 63.0, false),
    ] {
        let text = format!(
            "kernel k() {{ t: i32 = local_id.x; x: {ty} = int_to_float.u t
                old: {ty} = atomic.{op}.relaxed.global.align8 0_i64, x
                first: bool = compare.eq t, 0; if first {{ store.global 8_i64, old }}
            }}"
        );
        let loops = |function: &Function| operations(function).iter().any(|op| matches!(op, Op::Loop(_)));
        assert_eq!(loops(&expanded(&text, "gfx942")), !is_native_on_gfx942);
        let function = expanded(&text, "gfx900");
        assert!(loops(&function));
        let bytes = |numbers: [f64; 2]| numbers.map(|number| ty.float_bits(number).to_le_bytes()).concat();
        let mut buffers = [Buffer { address: 0, bytes: bytes([start, 0.0]) }];
        interpret(&function, &Dispatch::new(1, 64, Vec::new()), &mut buffers).unwrap();
        assert_eq!(buffers[0].bytes, bytes([end, start]), "{op} {ty}");
    }
}
