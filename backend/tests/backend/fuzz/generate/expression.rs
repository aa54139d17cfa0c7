//! Pure expressions. Whatever the IR leaves unspecified is covered up on the spot.

use std::sync::LazyLock;

use wavesmith_backend::ir::Sign::{Signed, Unsigned};
use wavesmith_backend::ir::Type::{Bool, F32, F64, I32, I64};
use wavesmith_backend::ir::{Approximation, Axis, FloatCondition, IntCondition, NarrowFloat, Op, Type, Value};

use super::{BUFFERS, Facts, Features, Generator, SCALAR_BYTES, Spread};
use crate::values::interesting;

/// An operation, the types of its arguments and that of its result.
type Form = (Op, Vec<Type>, Type);

/// An operation that is listed again is chosen more often.
static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    use Op::*;
    let mut forms = Vec::new();
    let mut add = |ops: &[Op], args: &[Type], result| forms.extend(ops.iter().map(|&op| (op, args.to_vec(), result)));
    for sign in [Unsigned, Signed] {
        for ty in [I32, I64] {
            add(&[Add, Add, Add, Sub, Sub, Mul, Mul, And, And, Or, Xor], &[ty; 2], ty);
            add(&[AddSaturating, MulHigh(sign), Div(sign), Rem(sign), Min(sign), Max(sign)], &[ty; 2], ty);
            add(&[Shl, Shr(sign), Shr(sign)], &[ty, I32], ty);
            let equality = if sign == Signed { IntCondition::Equal } else { IntCondition::NotEqual };
            add(&[equality, IntCondition::Less(sign), IntCondition::LessOrEqual(sign)].map(Compare), &[ty; 2], Bool);
            for float in [F32, F64] {
                add(&[IntToFloat(sign)], &[ty], float);
                add(&[FloatToInt(sign)], &[float], ty);
            }
        }
        add(&[Extend(sign); 5], &[I32], I64);
    }
    for (integer, ty) in [(I32, F32), (I64, F64)] {
        add(&[Not, ReverseBits], &[integer], integer);
        add(&[RotateRight], &[integer, I32], integer);
        add(&[CountOnes, LeadingZeros, TrailingZeros], &[integer], I32);
        add(&[FAdd, FAdd, FAdd, FSub, FSub, FMul, FMul, FMul, FDiv, CopySign, FMin, FMax], &[ty; 2], ty);
        add(&[Fma; 3], &[ty; 3], ty);
        add(&[Sqrt, FNeg, FNeg, FNeg, FAbs, FAbs, Floor, Ceil, Trunc, RoundEven, FrexpMantissa], &[ty], ty);
        add(&[Ldexp], &[ty, I32], ty);
        add(&[FrexpExponent], &[ty], I32);
        add(&[FClass(0)], &[ty], Bool);
        use FloatCondition::*;
        add(&[Equal, NotEqual, Less, LessOrEqual, Unordered].map(FCompare), &[ty; 2], Bool);
        add(&[Bitcast], &[integer], ty);
        add(&[Bitcast], &[ty], integer);
    }
    for ty in [Bool, I32, I32, I64, F32, F64] {
        add(&[Select; 2], &[Bool, ty, ty], ty);
    }
    add(&[And, And, Or, Or, Xor], &[Bool; 2], Bool);
    add(&[Not; 3], &[Bool], Bool);
    add(&[SignExtendLow(0); 2], &[I32], I32);
    add(&[Low, Low, High, High], &[I64], I32);
    add(&[Pair; 3], &[I32; 2], I64);
    add(&[ConvertFloat], &[F32], F64);
    add(&[ConvertFloat], &[F64], F32);
    add(&[NarrowToFloat(NarrowFloat::F16)], &[I32], F32);
    add(&[FloatToNarrow(NarrowFloat::F16)], &[F32], I32);
    forms
});

impl Generator {
    fn allows(&self, ty: Type) -> bool {
        (!ty.is_float() || self.has(Features::FLOATS)) && (ty.bits() < 64 || self.has(Features::WIDE))
    }

    pub(super) fn storable_type(&mut self) -> Type {
        Some(self.pick(&[I32, I32, I64, F32, F64])).filter(|&ty| self.allows(ty)).unwrap_or(I32)
    }

    pub(super) fn any_type(&mut self) -> Type {
        let ty = self.storable_type();
        if self.one_in(5) { Bool } else { ty }
    }

    pub(super) fn compute(&mut self) {
        let ty = self.any_type();
        let depth = self.below(3);
        let value = self.apart(self.current.limit, |generator| generator.operation(ty, depth));
        self.name(value);
    }

    /// Some value of type `ty`, most often one in scope.
    pub(super) fn operand(&mut self, ty: Type) -> Value {
        let depth = u32::from(self.one_in(4));
        self.expression(ty, depth)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        self.apart(self.current.limit, |generator| match generator.below(10) {
            0 | 1 if ty != Bool => generator.constant(ty),
            2 => generator.source(ty),
            3..=7 if depth > 0 && !generator.current.plain => generator.operation(ty, depth - 1),
            _ => generator.existing(ty).unwrap_or_else(|| generator.source(ty)),
        })
    }

    fn constant(&mut self, ty: Type) -> Value {
        let bits = interesting(&mut self.current.random, ty);
        self.function.constant(ty, bits)
    }

    /// An argument, an id, or something loaded by id.
    fn source(&mut self, ty: Type) -> Value {
        let by_lane = self.current.limit == Spread::Lane && !self.one_in(4);
        let axis = self.pick(&[Axis::X, Axis::X, Axis::X, Axis::X, Axis::Y, Axis::Z]);
        match ty {
            Bool if self.one_in(6) => self.constant(Bool),
            Bool => {
                let bits = self.source(I32);
                let bit = 1 << self.below(4);
                let masked = self.with_constant(Op::And, bits, bit);
                self.equals(masked, 0)
            }
            I32 if self.one_in(3) => {
                let uniform = [Op::GroupId, Op::GroupSize, Op::GroupCount, Op::GlobalSize].map(|op| op(axis));
                let op = match by_lane {
                    true => self.pick(&[Op::LocalId(axis), Op::GlobalId(axis), Op::LaneId]),
                    false => self.pick(&[uniform.as_slice(), &[Op::WaveSize]].concat()),
                };
                self.emit(op, &[], I32)
            }
            // The body turns on lanes that may have left before a barrier, and those must not use memory.
            _ if by_lane && self.is_in_whole_wave() && self.has(Features::BARRIERS) => {
                let lane = self.emit(Op::LaneId, &[], I32);
                let conversion = if ty == I64 { Op::Extend(Unsigned) } else { Op::IntToFloat(Unsigned) };
                if ty == I32 { lane } else { self.emit(conversion, &[lane], ty) }
            }
            _ if by_lane => self.input_by_id(ty),
            _ => {
                let offset = 8 * BUFFERS.len() as u32 + 4 * self.below((SCALAR_BYTES - ty.bytes()) / 4 + 1);
                self.emit(Op::Argument(offset), &[], ty)
            }
        }
    }

    /// A condition that tends to go both ways.
    pub(super) fn condition(&mut self) -> Value {
        self.apart(self.current.limit, |generator| match generator.below(3) {
            0 => generator.operand(Bool),
            1 => generator.operation(Bool, 1),
            _ => generator.rarely(2),
        })
    }

    /// A condition that holds about once in `count`, a power of two.
    pub(super) fn rarely(&mut self, count: u32) -> Value {
        let bits = self.variable(I32);
        let wanted = self.below(count);
        let masked = self.with_constant(Op::And, bits, (count - 1).into());
        self.equals(masked, wanted.into())
    }

    /// An operand that is not a constant.
    pub(super) fn variable(&mut self, ty: Type) -> Value {
        self.apart(self.current.limit, |generator| generator.existing(ty).unwrap_or_else(|| generator.source(ty)))
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Value {
        let (op, types) = loop {
            let (op, types, result) = &FORMS[self.below(FORMS.len() as u32) as usize];
            let is_long = matches!(op, Op::Div(_) | Op::Rem(_) | Op::FDiv | Op::Sqrt);
            let is_allowed =
                types.iter().all(|&ty| self.allows(ty)) && (!is_long || self.has(Features::LONG_EXPANSIONS));
            if *result == ty && is_allowed {
                break (*op, types);
            }
        };
        let op = match op {
            Op::SignExtendLow(_) => Op::SignExtendLow(self.pick(&[1, 5, 8, 8, 16, 16, 24, 31])),
            // Nothing promises whether a NaN signals.
            Op::FClass(_) => Op::FClass(self.below(256) as u16 * 4 + self.pick(&[0, 3])),
            _ => op,
        };
        let mut args: Vec<Value> = types.iter().map(|&ty| self.expression(ty, depth)).collect();
        match op {
            Op::Shl | Op::Shr(_) | Op::RotateRight | Op::Ldexp if self.one_in(2) => {
                let count = self.below(ty.bits() + 2);
                args[1] = self.word(count);
            }
            Op::Div(_) | Op::Rem(_) if self.function.as_constant(args[1]).is_none_or(|bits| bits == 0) => {
                let is_zero = self.equals(args[1], 0);
                let three = self.function.constant(ty, 3);
                args[1] = self.emit(Op::Select, &[is_zero, three, args[1]], ty);
            }
            Op::CopySign => args[1] = self.settled(args[1]),
            Op::Bitcast => args[0] = self.settled(args[0]),
            Op::FloatToNarrow(_) => args[0] = self.without_nan(args[0]),
            _ => {}
        }
        let value = self.emit(op, &args, ty);
        if matches!(op, Op::FMin | Op::FMax) { self.without_negative_zero(value) } else { value }
    }

    /// An approximation of a small number, scaled and truncated so that its error cannot show.
    pub(super) fn approximate(&mut self) {
        use Approximation::*;
        let function = self.pick(&[Reciprocal, ReciprocalSqrt, Sqrt, Exp2, Log2, Sin, Cos]);
        let ty = if matches!(function, Reciprocal | ReciprocalSqrt | Sqrt) { self.pick(&[F32, F64]) } else { F32 };
        let x = self.small_float(ty, 1.0);
        let x = if matches!(function, Sin | Cos) { self.with_constant(Op::FMul, x, ty.float_bits(0.11)) } else { x };
        let y = self.emit(Op::Approximate(function), &[x], ty);
        let scaled = self.with_constant(Op::FMul, y, ty.float_bits(7.3));
        let value = self.emit(Op::FloatToInt(Signed), &[scaled], I32);
        self.name(value);
    }

    /// `least` plus an integer below 8.
    pub(super) fn small_float(&mut self, ty: Type, least: f64) -> Value {
        let bits = self.operand(I32);
        let small = self.with_constant(Op::And, bits, 7);
        let small = self.emit(Op::IntToFloat(Unsigned), &[small], ty);
        self.with_constant(Op::FAdd, small, ty.float_bits(least))
    }

    /// Either zero may be the minimum of the two.
    pub(super) fn without_negative_zero(&mut self, x: Value) -> Value {
        self.with_constant(Op::FAdd, x, 0)
    }

    pub(super) fn without_nan(&mut self, x: Value) -> Value {
        let ty = self.type_of(x);
        let is_nan = self.emit(Op::FCompare(FloatCondition::Unordered), &[x, x], Bool);
        let stand_in = self.function.constant(ty, ty.float_bits(-77.0));
        let number = self.emit(Op::Select, &[is_nan, stand_in, x], ty);
        self.set_facts(number, Facts { loose: false, ..self.facts(x) });
        number
    }

    /// `value`, or a stand-in where its bits are unspecified.
    pub(super) fn settled(&mut self, value: Value) -> Value {
        if self.facts(value).loose { self.without_nan(value) } else { value }
    }

    /// The bits of any value.
    pub(super) fn words(&mut self, value: Value) -> Vec<Value> {
        match self.type_of(value) {
            Bool => {
                let one = self.word(1);
                let zero = self.word(0);
                vec![self.emit(Op::Select, &[value, one, zero], I32)]
            }
            I32 => vec![value],
            I64 => [Op::Low, Op::High].map(|op| self.emit(op, &[value], I32)).into(),
            ty => {
                let settled = self.settled(value);
                let bits = self.emit(Op::Bitcast, &[settled], if ty == F32 { I32 } else { I64 });
                self.words(bits)
            }
        }
    }
}
