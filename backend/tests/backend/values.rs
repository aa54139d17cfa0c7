//! Seeded values that favour the edges of each type.

use fastrand::Rng;
use wavesmith_backend::ir::Type;

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// The bits of some value of type `ty`.
pub fn interesting(random: &mut Rng, ty: Type) -> u64 {
    let bits = if ty.is_float() { float(random, ty) } else { integer(random, ty) };
    bits & ty.mask()
}

fn integer(random: &mut Rng, ty: Type) -> u64 {
    let power = |random: &mut Rng| 1u64 << random.u32(..ty.bits());
    let magnitude = match random.u8(..8) {
        0 => random.u64(..4),
        1 => random.u64(..70),
        2 => power(random),
        3 => power(random).wrapping_add(power(random)),
        4 => pick(random, &[ty.sign_bit(), 1 << 32, 1 << 31, 1 << 24, 1 << 23, 1 << 16]),
        5 | 6 => (random.u64(..) & ty.mask()) >> random.u32(..ty.bits()),
        _ => random.u64(..),
    };
    let nudged = magnitude.wrapping_add_signed(pick(random, &[0, 0, 0, 1, -1]));
    if random.u8(..4) == 0 { nudged.wrapping_neg() } else { nudged }
}

fn float(random: &mut Rng, ty: Type) -> u64 {
    let magnitude = match random.u8(..10) {
        0 => ty.float_bits(pick(random, &[0.0, f64::INFINITY, f64::NAN, 0.5, 1.0, 2.0, 4.0])),
        1 | 2 => ty.float_bits(f64::from(random.u8(..20)) / 2.0),
        3 | 4 => ty.float_bits(integer(random, Type::I64) as f64),
        5 | 6 => ty.float_bits(random.f64() * 100.0),
        7 => integer(random, if ty == Type::F32 { Type::I32 } else { Type::I64 }),
        _ => random.u64(..),
    };
    let nudged = magnitude.wrapping_add_signed(pick(random, &[0, 0, 0, 0, 0, 0, 1, -1]));
    if random.u8(..3) == 0 { nudged ^ ty.sign_bit() } else { nudged }
}
