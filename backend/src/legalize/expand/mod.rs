//! Expansion: rewrites each operation that the hardware lacks into simpler IR, whose pieces the optimiser can share and
//! hoist.
//!
//! ```text
//! q = div.u x, 10                   =>    h = mul_high.u x, 0xcccccccd
//!                                         q = shr.u h, 3
//! ```
//!
//! Requires valid IR. Ensures that there is:
//!
//! - no `AddSaturating`, `Div`, `Rem`, `Sqrt` or `CopySign`;
//! - no `I64` form of `MulHigh`, `Min`, `Max`, `RotateRight`, `ReverseBits`, a bit count, or a conversion to or from a
//!   float;
//! - no float atomic that the target lacks.
//!
//! Every result is exact as long as the approximate operations keep to their documented error. An atomic becomes a
//! loop, two constructs deep; everything else stays straight-line and pure.

mod atomic;
mod builder;
mod divide;
mod divide_by_constant;
mod float;
mod wide;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use wavesmith_isa::Target;

use crate::analysis::ranges::Ranges;
use crate::ir::{Function, InstData, Op, Region, Sign, Type, Value};
use builder::Builder;

pub fn expand(function: &mut Function, target: Target) {
    let body = function.body;
    let mut divides_by_constant = false;
    function.for_each_inst(body, &mut |inst| {
        let InstData { op, args, .. } = &function[inst];
        divides_by_constant |= matches!(op, Op::Div(_) | Op::Rem(_)) && function.as_constant(args[1]).is_some();
    });
    let ranges = divides_by_constant.then(|| Ranges::compute(function, target.wave_size()));
    Expander { function, target, ranges, replacements: SecondaryMap::new() }.region(body);
}

struct Expander<'a> {
    function: &'a mut Function,
    target: Target,
    /// The ranges of the values before expansion. They are computed only if something is divided by a constant.
    ranges: Option<Ranges>,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
}

impl Expander<'_> {
    fn region(&mut self, region: Region) {
        for inst in std::mem::take(&mut self.function[region].insts) {
            let InstData { op, args, .. } = &self.function[inst];
            let ranges = self.ranges.as_ref().filter(|_| matches!(op, Op::Div(_) | Op::Rem(_)));
            let greatest = ranges.map(|ranges| ranges.unsigned_max(args[0]));
            replace(&self.replacements, &mut self.function[inst].args);
            let data = self.function[inst].clone();
            if let [result] = *data.results {
                let ty = self.function.type_of(result);
                let mut builder = Builder { function: self.function, region, location: data.location };
                let expansion = match data.op {
                    Op::Atomic(op, ordering, access) if !atomic::is_native(self.target, op, access.space, ty) => {
                        Some(builder.compare_and_swap_loop(op, ordering, access, data.args[0], data.args[1]))
                    }
                    op @ (Op::Div(Sign::Unsigned) | Op::Rem(Sign::Unsigned))
                        if let Some(answer) = greatest.and_then(|it| builder.divide_small(op, &data.args, it)) =>
                    {
                        Some(answer)
                    }
                    op => builder.expansion(op, &data.args, ty),
                };
                if expansion.is_some() {
                    self.replacements[result] = expansion.into();
                    continue;
                }
            }
            self.function[region].insts.push(inst);
            for inner in data.op.regions() {
                self.region(inner);
            }
        }
        replace(&self.replacements, self.function[region].exit.args_mut());
    }
}

fn replace(replacements: &SecondaryMap<Value, PackedOption<Value>>, values: &mut [Value]) {
    for value in values {
        *value = replacements[*value].expand().unwrap_or(*value);
    }
}

impl Builder<'_> {
    /// Emits the expansion of a pure operation. `None` if the hardware has the operation itself.
    fn expansion(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let is_wide = args.first().is_some_and(|&arg| self.type_of(arg) == Type::I64);
        Some(match (op, args) {
            (Op::Div(sign), &[dividend, divisor]) => self.divide(sign, dividend, divisor, divide::Part::Quotient),
            (Op::Rem(sign), &[dividend, divisor]) => self.divide(sign, dividend, divisor, divide::Part::Remainder),
            (Op::AddSaturating, &[a, b]) => {
                let sum = self.binary(Op::Add, a, b);
                let has_wrapped = self.less(Sign::Unsigned, sum, a);
                let greatest = self.function.constant(ty, u64::MAX);
                self.select(has_wrapped, greatest, sum)
            }
            (Op::MulHigh(sign), &[a, b]) if is_wide => self.wide_mul_high(sign, a, b),
            (Op::Min(Sign::Unsigned), &[a, b]) if self.fits_word(a) || self.fits_word(b) => {
                // If one operand fits 32 bits, so does the minimum. The other operand is clamped to 32 bits first.
                let (word, wide) = if self.fits_word(a) { (a, b) } else { (b, a) };
                let [low, high] = self.halves(wide);
                let greatest = self.word(u32::MAX);
                let word = self.low(word);
                let fits = self.is_zero(high);
                let clamped = self.select(fits, low, greatest);
                let least = self.binary(op, word, clamped);
                self.zero_extend(least)
            }
            (Op::Min(sign) | Op::Max(sign), &[a, b]) if is_wide => {
                let is_less = self.less(sign, a, b);
                if op == Op::Min(sign) { self.select(is_less, a, b) } else { self.select(is_less, b, a) }
            }
            (Op::RotateRight, &[value, count]) if is_wide => self.wide_rotate_right(value, count),
            (Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros, &[value]) if is_wide => self.wide_count(op, value),
            (Op::ReverseBits, &[value]) if is_wide => {
                let [low, high] = self.halves(value).map(|half| self.unary(op, half));
                self.pair(high, low)
            }
            (Op::Sqrt, &[x]) if ty == Type::F32 => self.single_sqrt(x),
            (Op::Sqrt, &[x]) => self.double_sqrt(x),
            (Op::IntToFloat(sign), &[value]) if is_wide => self.wide_to_float(sign, value, ty),
            (Op::FloatToInt(sign), &[x]) if ty == Type::I64 => self.float_to_wide(sign, x),
            (Op::CopySign, &[magnitude, sign]) => self.copy_sign(magnitude, sign),
            _ => return None,
        })
    }
}
