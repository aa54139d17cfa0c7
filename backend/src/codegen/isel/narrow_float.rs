//! Conversions between `f32` and the floats of 16 and 8 bits.

use wavesmith_isa::{self as isa, Generation, Op as Isa, Sdwa};

use super::Selector;
use super::bits::{Bits, Part};
use super::float::may_signal;
use super::half::{HalfOperand, Mixed, unchanged};
use super::operands::Source;
use crate::ir::{ByteOrder, Function, NarrowFloat, Op, Sign, Type, Value};
use crate::legalize::native::{Float8Instructions, float8_instructions};

/// The bit that makes an `f32` NaN quiet.
const QUIET: u32 = 1 << 22;
/// How many operations deep a number is known to be made of `bf16`s.
const MAX_DEPTH: u32 = 3;

impl Selector<'_> {
    pub(super) fn widen(&mut self, result: Value, format: NarrowFloat, bits: Value) -> Part {
        match format {
            NarrowFloat::F16 => match self.half(bits) {
                half if self.converts_by_mixing() && half.source.bits.as_constant().is_none() => {
                    self.mixed_instruction(Isa::VFmaMixF32, unchanged(Mixed::Half(half)))
                }
                half => self.half_instruction(Isa::VCvtF32F16, &[half]),
            },
            NarrowFloat::Bf16 => {
                let number = match self.part_at(bits, 0, 16, 16) {
                    (word, 0) => self.binary(Op::Shl, word, Part::Constant(16)),
                    (word, _) => self.binary(Op::And, word, Part::Constant(0xffff_0000)),
                };
                // `max(x, x)` makes a NaN quiet.
                let is_exact = self.demand.is_exact(result);
                if is_exact { self.vector(Isa::VMaxF32, 1, &[number.into(); 2]).low() } else { number }
            }
            _ => {
                let (word, offset) = self.part_at(bits, 0, 8, 8);
                self.widened_bytes(self.float8(format).widen, word, offset >= 16)[offset as usize / 8 % 2]
            }
        }
    }

    /// Widens both 8-bit floats in one half of `word`.
    pub(super) fn widen_bytes(&mut self, op: Isa, word: Part, is_high: bool) -> Bits {
        let source = Source::from(self.registers(&[word], self.vector_class));
        let result = self.fresh(self.vector_class, 2);
        if self.has_sdwa() {
            // Also for the low half: LLVM finds the plain encoding unreliable on gfx942 (`cvt-fp8-vop1-bug`).
            let part = if is_high { isa::Part::Word1 } else { isa::Part::Word0 };
            self.with_sdwa(op, &[result.into()], &[source], Sdwa { srcs: [part, isa::Part::Dword], ..Sdwa::default() });
        } else {
            self.on_halves(op, &[result.into()], &[HalfOperand { source, is_high }]);
        }
        result.into()
    }

    /// Rounds two `f32`s to 8-bit floats. The CDNA manuals allow only vector registers here, though LLVM takes anything.
    fn round_bytes(&mut self, op: Isa, numbers: [Bits; 2]) -> Part {
        let sources = numbers.map(|number| Source::from(self.registers(&number, self.vector_class)));
        self.vector(op, 1, &sources).low()
    }

    fn float8(&self, format: NarrowFloat) -> Float8Instructions {
        float8_instructions(format, self.hardware.target()).expect("other formats have been expanded")
    }

    pub(super) fn round(&mut self, result: Value, format: NarrowFloat, number: Value) -> Part {
        let half = match format {
            NarrowFloat::F16 => self.round_to_half(number),
            NarrowFloat::Bf16 if self.hardware.supports(Isa::VCvtPkBf16F32) => {
                return self.vector(Isa::VCvtPkBf16F32, 1, &[self.float(number), 0.into()]).low();
            }
            NarrowFloat::Bf16 => {
                let rounded = self.round_to_upper_half(number);
                self.unshifted[result] = Some(rounded);
                return self.upper_half(rounded);
            }
            _ => self.round_bytes(self.float8(format).round, [self.bits(number), 0.into()]),
        };
        self.zero_extended(result, half)
    }

    pub(super) fn pack_floats(&mut self, result: Value, format: NarrowFloat, numbers: [Value; 2]) -> Part {
        let op = match format {
            NarrowFloat::F16 => Isa::VCvtPkF16F32,
            NarrowFloat::Bf16 => Isa::VCvtPkBf16F32,
            _ => {
                let half = self.round_bytes(self.float8(format).round, numbers.map(|number| self.bits(number)));
                return self.zero_extended(result, half);
            }
        };
        if self.hardware.supports(op) {
            return self.vector(op, 1, &numbers.map(|number| self.float(number))).low();
        }
        if format == NarrowFloat::Bf16 {
            let rounded = numbers.map(|number| self.round_to_upper_half(number));
            return self.permute_parts(ByteOrder::halves(true, true), rounded);
        }
        let low = self.round_to_half(numbers[0]);
        let has_shortcut = matches!(self.absorbable(numbers[1]), Some((Op::FDiv | Op::IntToFloat(_), _)));
        if has_shortcut || !self.hardware.supports(Isa::VFmaMixhiF16) {
            let high = self.round_to_half(numbers[1]);
            return self.permute_parts(ByteOrder::halves(false, false), [low, high]);
        }
        let operands = self.fused_operands(numbers[1]).unwrap_or(unchanged(Mixed::Single(self.float(numbers[1]))));
        let both = self.mixed_instruction(Isa::VFmaMixhiF16, operands);
        self.keep_rest_of(low);
        both
    }

    /// The low half of `low` with `high` above it, if `high` is two 8-bit floats that can be rounded straight to there.
    pub(super) fn round_into_upper_half(&mut self, low: Value, high: Value) -> Option<Part> {
        let (Op::PackFloats(format), &[first, second]) = self.absorbable(high)? else { return None };
        let op = float8_instructions(format, self.hardware.target())?.round;
        let low = self.registers(&self.bits(low), self.vector_class);
        let both = self.round_bytes(op, [first, second].map(|number| self.bits(number)));
        self.last_modifiers().op_sel = isa::Modifiers::RESULT_HIGH;
        self.keep_rest_of(Part::Word(low.first));
        Some(both)
    }

    /// Makes the last instruction, which writes half of a register, take the other half from `old`.
    fn keep_rest_of(&mut self, old: Part) {
        let block = self.block();
        self.machine[block].insts.last_mut().expect("an instruction has been emitted").srcs.push(old.into());
    }

    /// The operands of a mixed-precision instruction that computes `number` and rounds it to `f16`. It is not certain
    /// that every chip rounds to `f32` first, so the kernel has to ask to fuse.
    fn fused_operands(&self, number: Value) -> Option<[Mixed; 3]> {
        let may_fuse = self.function.signature.contract && self.hardware.supports(Isa::VFmaMixloF16);
        let (op, args) = self.absorbable(number).filter(|_| may_fuse)?;
        self.as_multiply_add(op, args)
    }

    /// The upper half of the result is not defined.
    fn round_to_half(&mut self, number: Value) -> Part {
        match self.absorbable(number) {
            Some((Op::FDiv, &[dividend, divisor])) if let Some(quotient) = self.divide_halves(dividend, divisor) => {
                quotient
            }
            Some((Op::IntToFloat(sign), &[integer]))
                if self.function.type_of(integer) == Type::I32 && self.ranges.fits(integer, sign, 16) =>
            {
                let op = if sign == Sign::Signed { Isa::VCvtF16I16 } else { Isa::VCvtF16U16 };
                let (word, offset) = self.part_at(integer, 0, 16, 16);
                // What a 16-bit integer operand makes of a constant differs between generations.
                let source = self.registers(&[word], self.vector_class).into();
                self.half_instruction(op, &[HalfOperand { source, is_high: offset != 0 }])
            }
            _ if let Some(operands) = self.fused_operands(number) => {
                self.mixed_instruction(Isa::VFmaMixloF16, operands)
            }
            _ => self.convert_to_half(self.float(number)),
        }
    }

    pub(super) fn convert_to_half(&mut self, number: Source) -> Part {
        if self.converts_by_mixing() {
            return self.mixed_instruction(Isa::VFmaMixloF16, unchanged(Mixed::Single(number)));
        }
        self.vector(Isa::VCvtF16F32, 1, &[number]).low()
    }

    /// GFX9 converts at a quarter of the rate at which it multiplies by 1.
    fn converts_by_mixing(&self) -> bool {
        self.hardware.generation() == Generation::Gfx9 && self.hardware.supports(Isa::VFmaMixF32)
    }

    /// A word whose upper half is the `bf16` nearest to `number`. Its lower half is not defined.
    fn round_to_upper_half(&mut self, number: Value) -> Part {
        let bits = self.bits(number).low();
        // Half a unit is added, less one if the number below is even. For a NaN that could carry into the sign.
        let is_odd = self.bit_field(Sign::Unsigned, bits, 16, 1);
        let rounded = self.vector(Isa::VAdd3U32, 1, &[bits.into(), is_odd.into(), 0x7fff.into()]).low();
        let is_quiet = !may_signal(self.function, number);
        if is_quiet && has_short_nans(self.function, number, MAX_DEPTH) {
            return rounded;
        }
        let is_nan = self.new_mask();
        self.vector_into(Isa::VCmpUF32, &[is_nan.into()], &[bits.into(); 2]);
        let nan = if is_quiet { bits } else { self.binary(Op::Or, bits, Part::Constant(QUIET)) };
        self.select_word(is_nan.into(), nan.into(), rounded.into())
    }
}

/// Whether the lower half of `number` is zero when it is a NaN. An operation's NaN is either an operand's or the
/// default one, so this holds of arithmetic on `bf16`s.
fn has_short_nans(function: &Function, number: Value, depth: u32) -> bool {
    match function.producer(number) {
        Some((Op::NarrowToFloat(NarrowFloat::Bf16) | Op::IntToFloat(_), _)) => true,
        Some((Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FNeg | Op::FAbs | Op::FMin | Op::FMax, args)) => {
            depth > 0 && args.iter().all(|&arg| has_short_nans(function, arg, depth - 1))
        }
        _ => function.as_constant(number).is_some_and(|bits| !Type::F32.float(bits).is_nan()),
    }
}
