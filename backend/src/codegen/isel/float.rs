//! Floating-point arithmetic and conversions. Negations and absolute values become operand modifiers.

use smallvec::SmallVec;
use wavesmith_isa::Op as Isa;

use super::Selector;
use super::bits::{Bits, Part};
use super::operands::Source;
use super::wave::shuffled_float;
use crate::ir::{Approximation, Function, NarrowFloat, Op, Sign, Type, Value};
use crate::machine::{Constraint, Inst, Operand, RegisterClass, VCC};

const SIGN_BIT: u32 = 1 << 31;

impl Selector<'_> {
    /// `value` as an operand, with the negation and absolute value that compute it folded into modifiers.
    pub(super) fn float(&self, value: Value) -> Source {
        self.without_signs(value).1
    }

    /// The value under that negation and absolute value, and the operand.
    pub(super) fn without_signs(&self, mut value: Value) -> (Value, Source) {
        let mut negate = false;
        let mut absolute = false;
        // The optimiser leaves no longer chain than the negation of an absolute value.
        for _ in 0..2 {
            match self.producer(value) {
                Some((Op::FNeg, &[inner])) => {
                    // A negation inside an absolute value has no effect.
                    negate ^= !absolute;
                    value = inner;
                }
                Some((Op::FAbs, &[inner])) => {
                    absolute = true;
                    value = inner;
                }
                _ => break,
            }
        }
        (value, Source { negate, absolute, ..self.bits(value).into() })
    }

    /// Selects an operation that takes or gives a float.
    pub(super) fn floating(&mut self, op: Op, args: &[Value], ty: Type) -> Bits {
        let first = self.bits(args[0]);
        let words = self.words_of(ty);
        let is_double = ty == Type::F64 || self.function.type_of(args[0]) == Type::F64;
        let mut sources: SmallVec<[Source; 3]> = args.iter().map(|&arg| self.float(arg)).collect();
        if let Some(isa) = self.scalar_float(op, &sources).filter(|_| !is_double) {
            let operands: SmallVec<[Bits; 3]> = sources.iter().map(|source| source.bits).collect();
            return self.scalar(isa, 1, &operands);
        }
        if let (Op::IntToFloat(sign), Type::F32) = (op, ty)
            && let Some(converted) = self.convert_sub_word(sign, args[0])
        {
            return converted.into();
        }
        if let Some(result) = self.mixed_precision(op, args) {
            return result;
        }
        let [single, double] = match op {
            Op::FNeg => return first.with_top(self.binary(Op::Xor, first.top(), Part::Constant(SIGN_BIT))),
            Op::FAbs => return first.with_top(self.binary(Op::And, first.top(), Part::Constant(!SIGN_BIT))),
            Op::FDiv => return self.divide(first, self.bits(args[1])),
            Op::FAdd => [Isa::VAddF32, Isa::VAddF64],
            Op::FSub => {
                sources[1].negate ^= is_double;
                [Isa::VSubF32, Isa::VAddF64]
            }
            Op::FMul => match self.as_scaling(&sources).filter(|_| is_double) {
                Some(scaling) => return self.vector(Isa::VLdexpF64, 2, &scaling),
                None => [Isa::VMulF32, Isa::VMulF64],
            },
            Op::Fma => [Isa::VFmaF32, Isa::VFmaF64],
            Op::FMin | Op::FMax => {
                let max = if is_double { Isa::VMaxF64 } else { Isa::VMaxF32 };
                // `max(x, NaN)` is `x`, made quiet. A reduction begins so, and then has no signalling NaN to allow for.
                if is_nan(self.function, args[1]) {
                    let is_quiet = !may_signal(self.function, args[0]);
                    return if is_quiet { first } else { self.vector(max, words, &[sources[0]; 2]) };
                }
                // The hardware returns a NaN if either operand is a signalling NaN, where Rust wants the other operand.
                // `max(x, x)` makes a NaN quiet, and a quiet NaN is ignored.
                for (source, _) in sources.iter_mut().zip(args).filter(|(_, arg)| may_signal(self.function, **arg)) {
                    *source = self.vector(max, words, &[*source, *source]).into();
                }
                if op == Op::FMin { [Isa::VMinF32, Isa::VMinF64] } else { [max; 2] }
            }
            Op::Floor => [Isa::VFloorF32, Isa::VFloorF64],
            Op::Ceil => [Isa::VCeilF32, Isa::VCeilF64],
            Op::Trunc => [Isa::VTruncF32, Isa::VTruncF64],
            Op::RoundEven => [Isa::VRndneF32, Isa::VRndneF64],
            Op::Ldexp => [Isa::VLdexpF32, Isa::VLdexpF64],
            Op::FrexpMantissa => [Isa::VFrexpMantF32, Isa::VFrexpMantF64],
            Op::FrexpExponent => [Isa::VFrexpExpI32F32, Isa::VFrexpExpI32F64],
            Op::Approximate(Approximation::Reciprocal) => [Isa::VRcpF32, Isa::VRcpF64],
            Op::Approximate(Approximation::ReciprocalSqrt) => [Isa::VRsqF32, Isa::VRsqF64],
            Op::Approximate(Approximation::Sqrt) => [Isa::VSqrtF32, Isa::VSqrtF64],
            Op::Approximate(Approximation::Exp2) => [Isa::VExpF32; 2],
            Op::Approximate(Approximation::Log2) => [Isa::VLogF32; 2],
            Op::Approximate(Approximation::Sin) => [Isa::VSinF32; 2],
            Op::Approximate(Approximation::Cos) => [Isa::VCosF32; 2],
            Op::ConvertFloat => [if ty == Type::F64 { Isa::VCvtF64F32 } else { Isa::VCvtF32F64 }; 2],
            Op::IntToFloat(Sign::Unsigned) => [Isa::VCvtF32U32, Isa::VCvtF64U32],
            Op::IntToFloat(Sign::Signed) => [Isa::VCvtF32I32, Isa::VCvtF64I32],
            Op::FloatToInt(Sign::Unsigned) => [Isa::VCvtU32F32, Isa::VCvtU32F64],
            Op::FloatToInt(Sign::Signed) => [Isa::VCvtI32F32, Isa::VCvtI32F64],
            _ => unreachable!("{op:?} should have been expanded"),
        };
        let result = self.vector(if is_double { double } else { single }, words, &sources);
        // A uniform integer moves to a scalar register, so that what is computed from it runs on the scalar unit.
        if !ty.is_float() && args.iter().all(|&arg| self.uniformity.is_uniform(arg)) {
            return self.first_lane(result);
        }
        result
    }

    /// The scalar unit's `f32` instruction for `op`, if it has one that can read `sources`.
    fn scalar_float(&self, op: Op, sources: &[Source]) -> Option<Isa> {
        let isa = match op {
            Op::FAdd => Isa::SAddF32,
            Op::FSub => Isa::SSubF32,
            Op::FMul => Isa::SMulF32,
            Op::Floor => Isa::SFloorF32,
            Op::Ceil => Isa::SCeilF32,
            Op::Trunc => Isa::STruncF32,
            Op::RoundEven => Isa::SRndneF32,
            Op::IntToFloat(Sign::Unsigned) => Isa::SCvtF32U32,
            Op::IntToFloat(Sign::Signed) => Isa::SCvtF32I32,
            Op::FloatToInt(Sign::Unsigned) => Isa::SCvtU32F32,
            Op::FloatToInt(Sign::Signed) => Isa::SCvtI32F32,
            _ => return None,
        };
        let is_plain = |source: &Source| !(source.negate || source.absolute || self.is_vector(&source.bits));
        (self.hardware.supports(isa) && sources.iter().all(is_plain)).then_some(isa)
    }

    /// The operands of an `ldexp` that equals this `f64` product, if one factor is a power of two that is not an inline
    /// constant but whose exponent is.
    fn as_scaling(&self, factors: &[Source]) -> Option<[Source; 2]> {
        [(factors[0], factors[1]), (factors[1], factors[0])].into_iter().find_map(|(value, factor)| {
            let bits = factor.bits.as_constant().filter(|_| !factor.negate && self.as_inline(factor.bits).is_none())?;
            let exponent = (bits >> 52) as i32 - 1023;
            (bits << 12 == 0 && (-16..=64).contains(&exponent)).then(|| [value, (exponent as u32).into()])
        })
    }

    /// The correctly rounded quotient: Newton-Raphson steps between the hardware's scaling and fix-up instructions.
    fn divide(&mut self, dividend: Bits, divisor: Bits) -> Bits {
        use Isa::*;
        let words = dividend.words();
        let ([scale, reciprocal, multiply, fma, scaled_fma, fix_up], one) = match words {
            1 => ([VDivScaleF32, VRcpF32, VMulF32, VFmaF32, VDivFmasF32, VDivFixupF32], 1f32.to_bits().into()),
            _ => ([VDivScaleF64, VRcpF64, VMulF64, VFmaF64, VDivFmasF64, VDivFixupF64], 1f64.to_bits()),
        };
        let a = Source::from(dividend);
        let b = Source::from(divisor);
        let one = Source::from(Bits::constant(one, words));
        let denominator = self.fresh(self.vector_class, words);
        let numerator = self.fresh(self.vector_class, words);
        let unused = self.unused_mask();
        let was_scaled = self.new_mask();
        self.vector_into(scale, &[denominator.into(), unused], &[b, b, a]);
        let n = Source::from(numerator);
        let minus_d = Source::from(denominator).negated();

        let mut inverse = Source::from(self.vector(reciprocal, words, &[denominator.into()]));
        self.vector_into(scale, &[numerator.into(), was_scaled.into()], &[a, b, a]);
        let mut step = |op: Isa, sources: &[Source]| Source::from(self.vector(op, words, sources));
        for _ in 0..words {
            let error = step(fma, &[minus_d, inverse, one]);
            inverse = step(fma, &[error, inverse, inverse]);
        }
        let mut quotient = step(multiply, &[n, inverse]);
        if words == 1 {
            let residual = step(fma, &[minus_d, quotient, n]);
            quotient = step(fma, &[residual, inverse, quotient]);
        }
        let residual = step(fma, &[minus_d, quotient, n]);

        // `v_div_fmas` reads its flag from VCC and nowhere else.
        let vcc = self.fresh_with(RegisterClass::Scalar, self.mask_words, Constraint::Fixed(VCC));
        self.push(Inst::copy(vcc.words().zip(was_scaled.words().map(Operand::from)), self.location));
        let quotient = self.vector(scaled_fma, words, &[residual, inverse, quotient, Source::mask(vcc)]);
        self.vector(fix_up, words, &[quotient.into(), b, a])
    }
}

/// Whether `value` is a constant NaN.
fn is_nan(function: &Function, value: Value) -> bool {
    function.as_constant(value).is_some_and(|bits| function.type_of(value).float(bits).is_nan())
}

/// Whether `value` might be a signalling NaN, which arithmetic never produces.
pub(super) fn may_signal(function: &Function, value: Value) -> bool {
    let is_quiet = |value: Value| {
        let value = shuffled_float(function, value).unwrap_or(value);
        match function.producer(value) {
            Some((Op::NarrowToFloat(format), _)) => format == NarrowFloat::F16,
            Some((op, _)) => {
                matches!(
                    op,
                    Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMin | Op::FMax | Op::IntToFloat(_)
                )
            }
            None => function.as_constant(value).is_some() && !is_nan(function, value),
        }
    };
    match function.producer(value) {
        Some((Op::Select, &[_, a, b])) => !(is_quiet(a) && is_quiet(b)),
        Some((Op::FNeg | Op::FAbs, &[inner])) => !is_quiet(inner),
        _ => !is_quiet(value),
    }
}
