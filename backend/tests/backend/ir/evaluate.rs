use wavesmith_backend::ir::Approximation::{Cos, Exp2, Log2, Sin};
use wavesmith_backend::ir::Type::{Bool, F32, F64, I32, I64};
use wavesmith_backend::ir::{NarrowFloat, Op, Sign::*, evaluate};

#[test]
fn edges_have_the_documented_meaning() {
    let single = |x: f32| u64::from(x.to_bits());
    let double = f64::to_bits;
    let cases: &[(Op, _, &[u64], _, u64)] = &[
        (Op::Div(Signed), I32, &[0x8000_0000, 0xffff_ffff], I32, 0x8000_0000),
        (Op::AddSaturating, I32, &[0x8000_0000, 0x8000_0000], I32, 0xffff_ffff),
        (Op::AddSaturating, I64, &[u64::MAX - 2, 1], I64, u64::MAX - 1),
        (Op::Rem(Signed), I64, &[-7i64 as u64, 2], I64, u64::MAX),
        (Op::MulHigh(Unsigned), I64, &[u64::MAX, u64::MAX], I64, u64::MAX - 1),
        (Op::MulHigh(Signed), I32, &[0xffff_ffff, 2], I32, 0xffff_ffff),
        (Op::Shr(Signed), I32, &[0x8000_0000, 33], I32, 0xc000_0000),
        (Op::RotateRight, I32, &[3, 1], I32, 0x8000_0001),
        (Op::RotateRight, I64, &[3, 64], I64, 3),
        (Op::TrailingZeros, I32, &[0], I32, 32),
        (Op::LeadingZeros, I32, &[1], I32, 31),
        (Op::SignExtendLow(8), I32, &[0x180], I32, 0xffff_ff80),
        (Op::Not, Bool, &[1], Bool, 0),
        (Op::IntToFloat(Unsigned), I64, &[(1 << 63) + (1 << 39) + 1], F32, 0x5f00_0001),
        (Op::FloatToInt(Signed), F32, &[single(1e30)], I32, 0x7fff_ffff),
        (Op::FloatToInt(Unsigned), F64, &[double(f64::NAN)], I64, 0),
        (Op::FSub, F32, &[single(f32::INFINITY); 2], F32, 0x7fc0_0000),
        (Op::FMax, F64, &[double(f64::NAN), double(-1.0)], F64, double(-1.0)),
        (Op::Ldexp, F64, &[1, 2097], F64, 0x7fe << 52),
        (Op::Ldexp, F64, &[double(1.5), -1074i32 as u32 as u64], F64, 2),
        (Op::Ldexp, F32, &[single(1.0), 0x7fff_ffff], F32, single(f32::INFINITY)),
        (Op::Ldexp, F64, &[double(-1.0), 0x8000_0000], F64, double(-0.0)),
        (Op::FrexpExponent, F64, &[double(f64::INFINITY)], I32, 0),
        (Op::FrexpExponent, F32, &[single(f32::NAN)], I32, 0),
        (Op::FrexpMantissa, F64, &[double(-0.0)], F64, double(-0.0)),
        (Op::FrexpExponent, F64, &[1], I32, -1073i32 as u32 as u64),
        (Op::FrexpMantissa, F32, &[3], F32, single(0.75)),
        (Op::Approximate(Exp2), F32, &[single(0.5)], F32, single(std::f32::consts::SQRT_2)),
        (Op::Approximate(Log2), F32, &[single(10.0)], F32, single(std::f32::consts::LOG2_10)),
        (Op::Approximate(Sin), F32, &[single(3.125)], F32, single(std::f32::consts::FRAC_1_SQRT_2)),
        (Op::Approximate(Cos), F32, &[single(-0.5)], F32, single(-1.0)),
        (Op::FClass(1 << 4), F32, &[0x8000_0001], Bool, 1),
        (Op::FClass(1), F32, &[0x7f80_0001], Bool, 1),
        (Op::FClass(1), F32, &[0x7fc0_0000], Bool, 0),
        (Op::FloatToNarrow(NarrowFloat::F16), F32, &[single(65520.0)], I32, 0x7c00),
        (Op::NarrowToFloat(NarrowFloat::F16), I32, &[0xffff_3c00], F32, single(1.0)),
    ];
    for &(op, operand, args, result, expected) in cases {
        assert_eq!(evaluate(op, operand, args, result), Some(expected), "{op} {args:x?}");
    }
    assert_eq!(evaluate(Op::ReadFirstLane, I32, &[1], I32), None);
}
