//! Arithmetic on `f16`s: single, packed, and mixed with `f32`.
//!
//! An instruction can read an `f16` from either half of a register, so the shifts and masks that take one out of its
//! word are folded in. Of a 16-bit result's register, GFX9 mostly clears the upper half and later chips keep it.
//! [`super::demand`] says whether anything would notice.

use smallvec::SmallVec;
use wavesmith_isa::{self as isa, Generation, Modifiers, Op as Isa, Sdwa, Swizzle};

use super::Selector;
use super::bits::{Bits, Part};
use super::operands::Source;
use crate::ir::fields::{Fields, HALF_SIGN, HalfSource};
use crate::ir::{Function, HalfOp, NarrowFloat, Op, Value};
use crate::machine::{Operand, RegisterClass};

/// A conversion with more users than this is worth an instruction of its own. Its users can then be issued in pairs,
/// which mixed-precision instructions cannot.
const MAX_MIXED_USERS: u8 = 4;

/// An operand that is half of a register, or a constant of 16 bits.
#[derive(Clone, Copy)]
pub(super) struct HalfOperand {
    pub source: Source,
    pub is_high: bool,
}

impl HalfOperand {
    pub fn low(source: impl Into<Source>) -> HalfOperand {
        HalfOperand { source: source.into(), is_high: false }
    }

    /// A constant takes no modifiers, so they are applied here.
    fn new(word: Part, is_high: bool, negate: bool, absolute: bool) -> HalfOperand {
        match word {
            Part::Word(_) => HalfOperand { source: Source { negate, absolute, ..word.into() }, is_high },
            Part::Constant(bits) => {
                let half = bits >> (16 * u32::from(is_high)) & 0xffff;
                HalfOperand::low((half & !(HALF_SIGN * u32::from(absolute))) ^ (HALF_SIGN * u32::from(negate)))
            }
        }
    }
}

/// An operand of a mixed-precision instruction.
#[derive(Clone, Copy)]
pub(super) enum Mixed {
    Single(Source),
    Half(HalfOperand),
}

impl Mixed {
    fn one() -> Mixed {
        Mixed::Single(1f32.to_bits().into())
    }

    /// The one addend that changes no number, not even a zero's sign.
    fn negative_zero() -> Mixed {
        Mixed::Single(Source::from(0).negated())
    }

    fn negated(self) -> Mixed {
        match self {
            Mixed::Single(source) => Mixed::Single(source.negated()),
            Mixed::Half(half) => Mixed::Half(HalfOperand { source: half.source.negated(), ..half }),
        }
    }
}

/// The operands of a multiply-add whose result is `number`.
pub(super) fn unchanged(number: Mixed) -> [Mixed; 3] {
    [Mixed::one(), number, Mixed::negative_zero()]
}

/// A bit for each of `items` that passes `test`, as modifiers have them.
fn per_source<T>(items: &[T], test: impl Fn(&T) -> bool) -> u8 {
    items.iter().rfold(0, |bits, item| bits << 1 | u8::from(test(item)))
}

impl Selector<'_> {
    /// The `f16` in the low half of `value`, with the changes of sign that compute it folded into modifiers.
    pub(super) fn half(&self, value: Value) -> HalfOperand {
        let HalfSource { word, is_high, is_negated } = self.half_source(value, false);
        let offset = 16 * u32::from(is_high);
        let (word, offset, absolute) = match self.with_constant(word) {
            Some((Op::And, inner, mask)) if mask >> offset & 0xffff == HALF_SIGN - 1 => {
                let (word, offset) = self.locate(inner, offset, 16, 16);
                (word, offset, true)
            }
            _ => (word, offset, false),
        };
        HalfOperand::new(self.bits(word).low(), offset != 0, is_negated, absolute)
    }

    /// An `f32` as an `f16` operand, if it is a widened one or a constant that an `f16` holds.
    pub(super) fn as_half(&self, number: Value) -> Option<HalfOperand> {
        let (magnitude, outer) = self.without_signs(number);
        let HalfOperand { source: inner, is_high } = match self.producer(magnitude) {
            Some((Op::NarrowToFloat(NarrowFloat::F16), &[bits])) => self.half(bits),
            _ => {
                let constant = f32::from_bits(self.word_of(magnitude)?);
                let bits = NarrowFloat::F16.round(constant);
                (NarrowFloat::F16.to_f32(bits) == constant).then(|| HalfOperand::low(bits))?
            }
        };
        let negate = outer.negate ^ (inner.negate && !outer.absolute);
        Some(HalfOperand::new(inner.bits.low(), is_high, negate, inner.absolute || outer.absolute))
    }

    /// Emits an instruction whose sources are halves. It picks them by SDWA if it can, and otherwise by `op_sel`.
    pub(super) fn on_halves(&mut self, op: Isa, defs: &[Operand], operands: &[HalfOperand]) {
        let mut operands: SmallVec<[HalfOperand; 3]> = SmallVec::from_slice(operands);
        for HalfOperand { source, is_high } in &mut operands {
            // From GFX11 on, only vector registers have halves.
            if *is_high && !self.is_vector(&source.bits) {
                source.bits = self.upper_half(source.bits.low()).into();
                *is_high = false;
            }
        }
        let high = per_source(&operands, |operand| operand.is_high);
        let sources: SmallVec<[Source; 3]> = operands.iter().map(|operand| operand.source).collect();
        if high != 0 && self.has_sdwa() && op.has_e32(self.hardware.target()) {
            let part = |index: u8| if high >> index & 1 != 0 { isa::Part::Word1 } else { isa::Part::Dword };
            return self.with_sdwa(op, defs, &sources, Sdwa { srcs: [part(0), part(1)], ..Sdwa::default() });
        }
        self.vector_into(op, defs, &sources);
        self.last_modifiers().op_sel = high;
    }

    /// The same, for an instruction with one result.
    pub(super) fn half_instruction(&mut self, op: Isa, operands: &[HalfOperand]) -> Part {
        let result = self.fresh(self.vector_class, 1);
        self.on_halves(op, &[result.into()], operands);
        Part::Word(result.first)
    }

    /// The last instruction's 16-bit result `half`, with zeros above it if a user of `value` needs them.
    pub(super) fn zero_extended(&mut self, value: Value, half: Part) -> Part {
        use Isa::*;
        let last = self.machine[self.block()].insts.last().expect("an instruction has been emitted");
        let clears = self.hardware.generation() == Generation::Gfx9
            && last.modifiers.swizzle == Swizzle::None
            && matches!(last.op(), Some(VAddF16 | VSubF16 | VMulF16 | VMinF16 | VMaxF16 | VCvtF16F32));
        if clears || !self.demand.is_exact(value) { half } else { self.binary(Op::And, half, Part::Constant(0xffff)) }
    }

    pub(super) fn half_arithmetic(&mut self, result: Value, op: HalfOp, args: &[Value]) -> Part {
        let mut operands: SmallVec<[HalfOperand; 3]> = args.iter().map(|&arg| self.half(arg)).collect();
        let isa = match op {
            HalfOp::Add if operands[0].source.negate != operands[1].source.negate => {
                operands.sort_by_key(|operand| operand.source.negate);
                operands[1].source.negate = false;
                Isa::VSubF16
            }
            HalfOp::Add => Isa::VAddF16,
            HalfOp::Mul => Isa::VMulF16,
            HalfOp::Fma => Isa::VFmaF16,
            HalfOp::Min => Isa::VMinF16,
            HalfOp::Max => Isa::VMaxF16,
        };
        for (operand, _) in operands.iter_mut().zip(args).filter(|(_, arg)| needs_quieting(self.function, op, **arg, 1))
        {
            *operand = HalfOperand::low(self.half_instruction(Isa::VMaxF16, &[*operand; 2]));
        }
        let half = self.half_instruction(isa, &operands);
        self.zero_extended(result, half)
    }

    pub(super) fn packed_arithmetic(&mut self, op: HalfOp, args: &[Value]) -> Part {
        let mut operands: SmallVec<[[HalfOperand; 2]; 3]> = SmallVec::new();
        for &arg in args {
            let mut operand = self.packed_operand(arg);
            if needs_quieting(self.function, op, arg, 2) {
                let source = self.packed_instruction(Isa::VPkMaxF16, &[operand; 2]).into();
                operand = [false, true].map(|is_high| HalfOperand { source, is_high });
            }
            operands.push(operand);
        }
        let isa = match op {
            HalfOp::Add => Isa::VPkAddF16,
            HalfOp::Mul => Isa::VPkMulF16,
            HalfOp::Fma => Isa::VPkFmaF16,
            HalfOp::Min => Isa::VPkMinF16,
            HalfOp::Max => Isa::VPkMaxF16,
        };
        self.packed_instruction(isa, &operands)
    }

    /// What the two halves of a packed operation read. Both have the same `bits`.
    fn packed_operand(&mut self, value: Value) -> [HalfOperand; 2] {
        let (value, signs) = match self.with_constant(value) {
            Some((Op::Xor, inner, signs)) if signs & 0x7fff_7fff == 0 => (inner, signs),
            _ => (value, 0),
        };
        let mut places = [0, 16].map(|offset| self.locate(value, offset, 16, 16));
        if places[0].0 != places[1].0 {
            places = [(value, 0), (value, 16)];
        }
        let word = self.bits(places[0].0).low();
        let halves = [0, 1]
            .map(|half| HalfOperand::new(word, places[half].1 != 0, signs >> (16 * half) & HALF_SIGN != 0, false));
        match halves.map(|half| half.source.bits.as_constant()) {
            // Generations differ in what the upper half of a constant operand is.
            [Some(low), Some(high)] if low != high => {
                let source = self.registers(&[Part::Constant((high << 16 | low) as u32)], RegisterClass::Scalar).into();
                [false, true].map(|is_high| HalfOperand { source, is_high })
            }
            _ => halves,
        }
    }

    fn packed_instruction(&mut self, op: Isa, operands: &[[HalfOperand; 2]]) -> Part {
        let sources: SmallVec<[Source; 3]> = operands.iter().map(|[low, _]| low.source).collect();
        let result = self.vector(op, 1, &sources);
        let modifiers = self.last_modifiers();
        modifiers.op_sel = per_source(operands, |[low, _]| low.is_high);
        modifiers.op_sel_hi = per_source(operands, |[_, high]| high.is_high);
        modifiers.neg_hi = per_source(operands, |[_, high]| high.source.negate);
        result.low()
    }

    /// `number` as an operand of a mixed-precision instruction.
    pub(super) fn mixed(&self, number: Value) -> Mixed {
        let half = self.as_half(number).filter(|half| half.source.bits.as_constant().is_none());
        half.map_or_else(|| Mixed::Single(self.float(number)), Mixed::Half)
    }

    /// The operands of the multiply-add that equals an `f32` operation.
    pub(super) fn as_multiply_add(&self, op: Op, args: &[Value]) -> Option<[Mixed; 3]> {
        let mut operands = match (op, args) {
            (Op::FAdd, &[a, b]) => [Mixed::one(), self.mixed(a), self.mixed(b)],
            (Op::FSub, &[a, b]) => [Mixed::one(), self.mixed(a), self.mixed(b).negated()],
            (Op::FMul, &[a, b]) => [self.mixed(a), self.mixed(b), Mixed::negative_zero()],
            (Op::Fma, &[a, b, c]) => [self.mixed(a), self.mixed(b), self.mixed(c)],
            _ => return None,
        };
        // With a half as its first source, the instruction has the hazard `PartialWriteForwarding`.
        operands[..2].sort_by_key(|operand| matches!(operand, Mixed::Half(_)));
        Some(operands)
    }

    /// An `f32` operation as one instruction that also widens its operands, if that saves a conversion.
    ///
    /// The older `v_mad_mix_f32` is never used, since it flushes subnormals.
    pub(super) fn mixed_precision(&mut self, op: Op, args: &[Value]) -> Option<Bits> {
        let saves_conversion = |&arg: &Value| {
            let (number, _) = self.without_signs(arg);
            matches!(self.producer(number), Some((Op::NarrowToFloat(NarrowFloat::F16), _)))
                && self.prescan.use_count(number) <= MAX_MIXED_USERS
                && self.prescan.loop_depths[number] == self.loop_depth
        };
        if !args.iter().any(saves_conversion) || !self.hardware.supports(Isa::VFmaMixF32) {
            return None;
        }
        let operands = self.as_multiply_add(op, args)?;
        Some(self.mixed_instruction(Isa::VFmaMixF32, operands).into())
    }

    pub(super) fn mixed_instruction(&mut self, op: Isa, operands: [Mixed; 3]) -> Part {
        let mut sources = operands.map(|(Mixed::Single(source) | Mixed::Half(HalfOperand { source, .. }))| source);
        for source in &mut sources {
            // LLVM takes a literal here for one of 16 bits.
            if source.bits.as_constant().is_some() && self.as_inline(source.bits).is_none() {
                source.bits = self.registers(&source.bits, RegisterClass::Scalar).into();
            }
        }
        let result = self.vector(op, 1, &sources);
        let modifiers: &mut Modifiers = self.last_modifiers();
        modifiers.op_sel = per_source(&operands, |operand| matches!(operand, Mixed::Half(half) if half.is_high));
        modifiers.op_sel_hi = per_source(&operands, |operand| matches!(operand, Mixed::Half(_)));
        result.low()
    }

    /// The `f16` nearest to the `f32` quotient of two `f16`s.
    ///
    /// Such a quotient is either a tie between two `f16`s or at least 2^-23 of itself away from one. One Newton-Raphson
    /// step brings the estimate closer than that, and the fix-up supplies zeros, infinities and NaN.
    pub(super) fn divide_halves(&mut self, dividend: Value, divisor: Value) -> Option<Part> {
        let halves = [self.as_half(divisor)?, self.as_half(dividend)?];
        let [b, a] = [divisor, dividend].map(|number| self.float(number));
        let inverse = Source::from(self.vector(Isa::VRcpF32, 1, &[b]));
        let (estimate, residual) = if self.hardware.supports(Isa::VFmaMixF32) {
            let [b, a] = [divisor, dividend].map(|number| self.mixed(number));
            let zero = Mixed::Single(0.into());
            let estimate = Source::from(self.mixed_instruction(Isa::VFmaMixF32, [Mixed::Single(inverse), a, zero]));
            (estimate, self.mixed_instruction(Isa::VFmaMixF32, [Mixed::Single(estimate), b.negated(), a]))
        } else {
            let estimate = Source::from(self.vector(Isa::VMulF32, 1, &[inverse, a]));
            (estimate, self.vector(Isa::VFmaF32, 1, &[estimate, b.negated(), a]).low())
        };
        let quotient = self.vector(Isa::VFmaF32, 1, &[residual.into(), inverse, estimate]);
        let quotient = HalfOperand::low(self.convert_to_half(quotient.into()));
        Some(self.half_instruction(Isa::VDivFixupF16, &[quotient, halves[0], halves[1]]))
    }
}

/// Whether an operand has to be made quiet first, as for `FMin`. `halves` is how many of them `op` reads.
fn needs_quieting(function: &Function, op: HalfOp, value: Value, halves: usize) -> bool {
    let may_signal = |is_high: bool| {
        let source = function.half_source(value, is_high);
        match function.word_of(source.word) {
            Some(bits) => NarrowFloat::F16.to_f32(bits >> (16 * u32::from(source.is_high))).is_nan(),
            None => !matches!(
                function.producer(source.word),
                Some((
                    Op::Half(_)
                        | Op::Packed(_)
                        | Op::FloatToNarrow(NarrowFloat::F16)
                        | Op::PackFloats(NarrowFloat::F16),
                    _
                ))
            ),
        }
    };
    matches!(op, HalfOp::Min | HalfOp::Max) && [false, true].into_iter().take(halves).any(may_signal)
}
