//! Identities of floats. Each is exact for every argument, a NaN's sign and payload aside; fusing that rounds
//! differently has to be asked for.

use super::Simplifier;
use crate::ir::builder::Emit;
use crate::ir::pattern::Node::Unary;
use crate::ir::{HalfOp, NarrowFloat, Op, Sign, Type, Value};

impl Simplifier<'_> {
    pub(super) fn float(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        match *args {
            [bits] if let Op::NarrowToFloat(format) = op => self.widen_narrow_float(format, bits),
            [number] if op == Op::FloatToNarrow(NarrowFloat::F16) => self.half_arithmetic(number),
            [a, b] if op == Op::Half(HalfOp::Add) => self.fuse_halves(a, b),
            [a] => self.float_unary(op, a, ty),
            [a, b] if ty.is_float() => self.float_binary(op, a, b, ty).or_else(|| self.fuse(op, a, b, ty)),
            [a, b, c] if op == Op::Fma && self.is_exactly(b, 1.0) => Some(self.binary(Op::FAdd, a, c)),
            [a, b, c] if op == Op::Fma && self.is_exactly(c, -0.0) => Some(self.binary(Op::FMul, a, b)),
            _ => None,
        }
    }

    fn number_of(&self, value: Value) -> Option<f64> {
        let ty = self.f.type_of(value);
        self.f.as_constant(value).filter(|_| ty.is_float()).map(|bits| ty.float(bits))
    }

    fn is_exactly(&self, value: Value, number: f64) -> bool {
        self.number_of(value).is_some_and(|constant| constant.to_bits() == number.to_bits())
    }

    fn float_unary(&mut self, op: Op, a: Value, ty: Type) -> Option<Value> {
        let is_rounding = |op| matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven);
        let Unary(inner, x) = self.node(a) else { return None };
        Some(match (op, inner) {
            (Op::FNeg, Op::FNeg) | (Op::Bitcast, Op::Bitcast) => x,
            (Op::ConvertFloat, Op::ConvertFloat) if ty == Type::F32 => x,
            (Op::FAbs, Op::FNeg | Op::FAbs) => self.unary(op, x),
            (Op::FloatToInt(_), Op::Trunc) => self.emit(op, &[x], ty),
            (Op::IntToFloat(Sign::Unsigned), Op::Extend(Sign::Unsigned)) => self.emit(op, &[x], ty),
            _ if is_rounding(op) && (is_rounding(inner) || matches!(inner, Op::IntToFloat(_))) => a,
            _ => return None,
        })
    }

    fn float_binary(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        Some(match (op, self.node(a), self.node(b)) {
            (Op::FAdd, ..) if self.is_exactly(b, -0.0) => a,
            (Op::FSub, ..) if self.is_exactly(b, 0.0) => a,
            (Op::FSub, ..) if self.is_exactly(a, -0.0) => self.unary(Op::FNeg, b),
            (Op::FMul, ..) if self.is_exactly(b, 1.0) => a,
            (Op::FMul, ..) if self.is_exactly(b, -1.0) => self.unary(Op::FNeg, a),
            (Op::FMin | Op::FMax | Op::CopySign, ..) if a == b => a,
            (Op::Ldexp, ..) if self.f.as_constant(b) == Some(0) => a,
            (Op::FAdd, _, Unary(Op::FNeg, y)) => self.binary(Op::FSub, a, y),
            (Op::FAdd, Unary(Op::FNeg, x), _) => self.binary(Op::FSub, b, x),
            (Op::FSub, _, Unary(Op::FNeg, y)) => self.binary(Op::FAdd, a, y),
            (Op::FMul | Op::FDiv, Unary(Op::FNeg, x), Unary(Op::FNeg, y)) => self.binary(op, x, y),
            (Op::CopySign, Unary(Op::FNeg | Op::FAbs, x), _) => self.binary(op, x, b),
            (Op::FDiv, ..) => {
                let is_power_of_two = |number: f64| number.is_normal() && number.to_bits() << 12 == 0;
                let reciprocal = self.number_of(b).filter(|&divisor| is_power_of_two(divisor))?.recip();
                let bits = ty.float_bits(reciprocal);
                (ty.float(bits) == reciprocal).then(|| self.immediate(Op::FMul, a, bits))?
            }
            _ => return None,
        })
    }

    fn fuse(&mut self, op: Op, a: Value, b: Value, ty: Type) -> Option<Value> {
        if !matches!(op, Op::FAdd | Op::FSub) {
            return None;
        }
        if op == Op::FAdd && a == b && self.may_contract() {
            return Some(self.immediate(Op::FMul, a, ty.float_bits(2.0)));
        }
        // Of two products, the one with fewer uses is the likelier to disappear.
        let is_allowed = |product| self.may_contract() || self.has_one_use(product) && self.is_exact_product(product);
        // A product from before a loop would be taken again in each iteration, by a longer instruction.
        let may_fuse = |product| is_allowed(product) && !self.is_from_before_loop(product);
        let candidates = [(a, b, true), (b, a, false)].into_iter();
        let (_, (mut x, y), mut addend, product_first) = candidates
            .filter_map(|(product, addend, first)| {
                let factors = self.f.operands(Op::FMul, product).filter(|_| may_fuse(product))?;
                Some((self.summary.uses[product], factors, addend, first))
            })
            .min_by_key(|&(uses, ..)| uses)?;
        match (op, product_first) {
            (Op::FSub, true) => addend = self.unary(Op::FNeg, addend),
            (Op::FSub, false) => x = self.unary(Op::FNeg, x),
            _ => {}
        }
        Some(self.emit(Op::Fma, &[x, y, addend], ty))
    }
}
