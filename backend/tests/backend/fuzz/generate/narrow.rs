//! Numbers that share words, written as a front end would write them and also with the packed operations themselves.
//!
//! The bits of a narrow NaN are not specified. So the `f16`s here start below 2, and go through too few operations to
//! overflow.

use fastrand::Rng;
use wavesmith_backend::ir::NarrowFloat::{Bf16, E4M3, E4M3Fnuz, E5M2, E5M2Fnuz, F16};
use wavesmith_backend::ir::Sign::{Signed, Unsigned};
use wavesmith_backend::ir::Type::{Bool, F32, I32};
use wavesmith_backend::ir::{
    ByteOrder, DotKind, Exit, FloatCondition, HalfOp, IntCondition, Location, NarrowFloat, Op, Sign, Value, Values,
};

use super::{Facts, Generator, Spread};

/// How the small integers of an array lie in two words, and what is done to each.
#[derive(Clone, Copy)]
struct Integers {
    words: [Value; 2],
    /// The bits from one to the next, and to the first.
    stride: u32,
    start: u32,
    width: u32,
    sign: Sign,
    /// A word that gives each two more bits.
    upper_bits: Option<Value>,
    subtrahend: Option<Value>,
}

impl Generator {
    fn field(&mut self, word: Value, offset: u32, width: u32, sign: Sign) -> Value {
        let shift = Op::Shr(self.pick(&[Unsigned, Unsigned, Unsigned, Signed]));
        let low = self.with_constant(shift, word, offset.into());
        match sign {
            Unsigned => self.with_constant(Op::And, low, (1 << width) - 1),
            Signed => self.emit(Op::SignExtendLow(width as u8), &[low], I32),
        }
    }

    fn integers(&mut self) -> Integers {
        let (stride, width) =
            self.pick(&[(8, 8), (8, 8), (8, 8), (8, 4), (8, 4), (4, 4), (8, 2), (16, 16), (16, 7), (3, 3)]);
        let start = self.pick(&[0, 0, stride - width, stride]);
        let sign = self.pick(&[Unsigned, Signed]);
        let upper_bits = (sign == Unsigned && width == 4 && self.one_in(4)).then(|| self.variable(I32));
        let subtrahend = match self.below(8) {
            0 | 1 => Some(self.word(1 << (width - 1))),
            2 => {
                let constant = self.pick(&[3, 127, 200, -5i32 as u32]);
                Some(self.word(constant))
            }
            3 => {
                let word = self.variable(I32);
                Some(self.field(word, 4, width, sign))
            }
            _ => None,
        };
        Integers { words: [self.variable(I32), self.operand(I32)], stride, start, width, sign, upper_bits, subtrahend }
    }

    fn element(&mut self, integers: Integers, index: u32) -> Value {
        let Integers { words, stride, start, width, sign, upper_bits, subtrahend } = integers;
        let offset = start + index * stride;
        let mut value = self.field(words[offset as usize / 32 % 2], offset % 32, width, sign);
        if let Some(word) = upper_bits {
            let upper = self.field(word, index * stride % 32, 2, Unsigned);
            let upper = self.with_constant(Op::Shl, upper, width.into());
            value = self.emit(Op::Or, &[value, upper], I32);
        }
        subtrahend.map_or(value, |subtrahend| self.emit(Op::Sub, &[value, subtrahend], I32))
    }

    /// A dot product, in any order and association.
    pub(super) fn sum_of_products(&mut self) {
        let first = self.integers();
        let second = if self.one_in(3) { Integers { words: self.integers().words, ..first } } else { self.integers() };
        let has_weights = self.one_in(6);
        let mut terms = vec![self.operand(I32)];
        for index in 0..self.pick(&[2, 3, 4, 4, 8, 8, 11]) {
            let a = self.element(first, index);
            let weight = self.pick(&[1, 1, 2, 77, 150, -3i32 as u32]);
            let b = if has_weights { self.word(weight) } else { self.element(second, index) };
            terms.push(self.emit(Op::Mul, &[a, b], I32));
        }
        let is_chain = self.one_in(2);
        let op = self.pick(&[Op::Add, Op::Add, Op::Add, Op::Sub]);
        while terms.len() > 1 {
            let at = if is_chain { 0 } else { self.below(terms.len() as u32 - 1) as usize };
            let next = terms.remove(at + 1);
            terms[at] = self.emit(op, &[terms[at], next], I32);
        }
        self.name(terms[0]);
    }

    /// A word of the low `width` bits of each part.
    fn joined(&mut self, parts: &[Value], width: u32) -> Value {
        let mut word = self.word(0);
        for (index, &part) in (0..).zip(parts) {
            let part = self.with_constant(Op::And, part, (1 << width) - 1);
            let part = self.with_constant(Op::Shl, part, (index * width).into());
            word = self.emit(Op::Or, &[word, part], I32);
        }
        word
    }

    pub(super) fn parts_of_words(&mut self) {
        let integers = self.integers();
        let [a, b] = integers.words;
        let value = match self.below(5) {
            0 => {
                let order = [(); 4].map(|()| self.below(9) as u8);
                self.emit(Op::Permute(ByteOrder(order)), &[a, b], I32)
            }
            1 => {
                let kind = DotKind::Integers(self.pick(&[4, 8, 16]), integers.sign, self.pick(&[Unsigned, Signed]));
                let sum = self.operand(I32);
                self.emit(Op::Dot(kind), &[a, b, sum], I32)
            }
            2 => {
                let op = self.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::Shr(Signed), Op::Xor, Op::Max(Signed)]);
                let other = self.integers();
                let [first, second] = [(integers, 1), (other, 2)].map(|(from, index)| self.element(from, index));
                self.emit(op, &[first, second], I32)
            }
            _ => {
                let width = self.pick(&[8, 8, 16]);
                let indices: Vec<u32> = (0..32 / width).map(|_| self.below(8)).collect();
                let parts: Vec<Value> = indices.into_iter().map(|index| self.element(integers, index)).collect();
                self.joined(&parts, width)
            }
        };
        self.name(value);
    }

    /// A word of two `f16`s or `bf16`s whose magnitudes are below 2.
    fn small_halves(&mut self) -> Value {
        let word = self.variable(I32);
        self.with_constant(Op::And, word, 0xbfff_bfff)
    }

    fn widened(&mut self, format: NarrowFloat, bits: Value) -> Value {
        self.emit(Op::NarrowToFloat(format), &[bits], F32)
    }

    /// The same random expression, for each half of `words`.
    fn in_both_halves(&mut self, words: &[Value], depth: u32) -> [Value; 2] {
        let integers = Integers { width: 3, subtrahend: None, upper_bits: None, ..self.integers() };
        let integers = Integers { subtrahend: self.one_in(2).then(|| self.word(2)), ..integers };
        let seed = self.current.random.u64(..);
        [0, 1].map(|half| self.half_expression(&mut Rng::with_seed(seed), (words, integers), half, depth))
    }

    fn half_expression(&mut self, random: &mut Rng, from: (&[Value], Integers), half: u32, depth: u32) -> Value {
        if depth == 0 || random.u8(..8) == 0 {
            return self.half_leaf(random, from, half);
        }
        let [a, b, c] = [depth - 1, depth - 1, 0].map(|depth| self.half_expression(random, from, half, depth));
        let op = [Op::FAdd, Op::FSub, Op::FMul, Op::FMul, Op::FMin, Op::FMax, Op::Fma][random.usize(..7)];
        let result = match op {
            Op::Fma if random.bool() => return self.emit(Op::Half(HalfOp::Fma), &[a, b, c], I32),
            Op::Fma => {
                let args = [a, b, c].map(|bits| self.widened(F16, bits));
                let product = self.emit(Op::FMul, &args[..2], F32);
                self.emit(Op::FAdd, &[product, args[2]], F32)
            }
            _ => {
                let args = [a, b].map(|bits| self.widened(F16, bits));
                self.emit(op, &args, F32)
            }
        };
        self.emit(Op::FloatToNarrow(F16), &[result], I32)
    }

    fn half_leaf(&mut self, random: &mut Rng, (words, integers): (&[Value], Integers), half: u32) -> Value {
        let word = words[random.usize(..words.len())];
        let place = [half, half, half, 1 - half, 0, 1][random.usize(..6)];
        let bits = self.field(word, 16 * place, 16, Unsigned);
        match random.u8(..12) {
            0 => self.word([[0x3c00, 0x3c00], [0x3555, 0x3555], [0x8000, 0x0001]][random.usize(..3)][half as usize]),
            1 => self.with_constant(Op::Xor, bits, 0x8000),
            2 => self.with_constant(Op::Xor, bits, 0x8000 * u64::from(half)),
            3 => self.with_constant(Op::And, bits, 0x7fff),
            4 | 5 => {
                let integer = self.element(integers, half);
                let number = self.emit(Op::IntToFloat(Signed), &[integer], F32);
                self.emit(Op::FloatToNarrow(F16), &[number], I32)
            }
            _ => bits,
        }
    }

    pub(super) fn half_arithmetic(&mut self) {
        let words = [(); 3].map(|()| self.small_halves());
        let depth = self.below(3);
        let halves = self.in_both_halves(&words, depth);
        let [a, b] = halves.map(|bits| self.widened(F16, bits));
        let value = match self.below(10) {
            0 => halves[1],
            1 => {
                let condition = self.pick(&[FloatCondition::Less, FloatCondition::LessOrEqual, FloatCondition::Equal]);
                let holds = self.emit(Op::FCompare(condition), &[a, b], Bool);
                self.emit(Op::Select, &[holds, halves[0], halves[1]], I32)
            }
            2 | 3 => {
                let op = self.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::Fma]);
                let other = self.operand(F32);
                let negated = self.emit(Op::FNeg, &[b], F32);
                self.emit(op, &[negated, other, a][..if op == Op::Fma { 3 } else { 2 }], F32)
            }
            4 => {
                let op = self.pick(&[HalfOp::Add, HalfOp::Mul, HalfOp::Fma, HalfOp::Min, HalfOp::Max]);
                self.emit(Op::Packed(op), &words[..op.arguments()], I32)
            }
            5 => {
                let quotient = self.emit(Op::FDiv, &[a, b], F32);
                let bits = self.emit(Op::FloatToNarrow(F16), &[quotient], I32);
                self.widened(F16, bits)
            }
            _ => self.joined(&halves, 16),
        };
        self.name(value);
    }

    /// A loop that adds to two `f16`s.
    pub(super) fn half_sums(&mut self) {
        let words = [(); 3].map(|()| self.small_halves());
        let count = self.variable(I32);
        let count = self.with_constant(Op::And, count, 7);
        // One that starts with bits above its 16 must not share a word.
        let first = if self.one_in(4) { words[2] } else { self.field(words[2], 0, 16, Unsigned) };
        let args = [self.word(0), words[0], first, self.word(0x3c00)];
        let body = self.function.new_region();
        let construct = self.function.append(self.region, Op::Loop(body), &args, Location::NONE);
        let [index, word, low, high] = [(); 4].map(|()| self.function.add_param(body, I32));
        self.inside(body, |this| {
            let is_done = this.emit(Op::Compare(IntCondition::LessOrEqual(Unsigned)), &[count, index], Bool);
            let [leaving, staying] = [(); 2].map(|()| this.function.new_region());
            let guard = this.function.append(this.region, Op::If(leaving, staying), &[is_done], Location::NONE);
            this.function[leaving].exit = Exit::Break(construct, Values::from_slice(&[low, high]));
            this.function[staying].exit = Exit::Break(guard, Values::new());
            let terms = this.in_both_halves(&[word, words[1]], 1);
            let [low, high] = [(low, terms[0]), (high, terms[1])].map(|(sum, term)| {
                let args = [sum, term].map(|bits| this.widened(F16, bits));
                let sum = this.emit(Op::FAdd, &args, F32);
                this.emit(Op::FloatToNarrow(F16), &[sum], I32)
            });
            let next_word = this.with_constant(Op::Xor, word, 0x0123_8765);
            Exit::Continue(
                construct,
                Values::from_slice(&[this.with_constant(Op::Add, index, 1), next_word, low, high]),
            )
        });
        let sums = [(); 2].map(|()| self.function.add_result(construct, I32));
        sums.iter().for_each(|&sum| self.set_facts(sum, Facts { spread: Spread::Lane, loose: false }));
        let value = if self.one_in(3) { sums[0] } else { self.joined(&sums, 16) };
        self.name(value);
    }

    /// A float that `format` rounds to no NaN.
    fn roundable(&mut self, format: NarrowFloat) -> Value {
        if self.one_in(3) {
            let words = [(); 2].map(|()| self.small_halves());
            let args = words.map(|word| self.widened(Bf16, word));
            let op = self.pick(&[Op::FAdd, Op::FMul]);
            return self.emit(op, &args, F32);
        }
        let number = self.operand(F32);
        let number = self.without_nan(number);
        if format != E4M3 {
            return number;
        }
        let capped = self.with_constant(Op::FMin, number, F32.float_bits(460.0));
        self.with_constant(Op::FMax, capped, F32.float_bits(-460.0))
    }

    pub(super) fn narrow_conversions(&mut self) {
        let format = self.pick(&[F16, Bf16, Bf16, E4M3, E5M2, E4M3Fnuz, E5M2Fnuz]);
        let count = self.pick(&[1, 2, 32 / format.bits()]);
        let values: Vec<Value> = match self.below(6) {
            0 => {
                let word = self.variable(I32);
                let widen = |index| {
                    let bits = self.field(word, 32 - (index + 1) * format.bits(), format.bits(), Unsigned);
                    self.widened(format, bits)
                };
                (0..count).map(widen).collect()
            }
            1 => {
                let integers = self.integers();
                let convert = |index| {
                    let integer = self.element(integers, index);
                    self.emit(Op::IntToFloat(Signed), &[integer], F32)
                };
                (0..4).map(convert).collect()
            }
            2 => vec![self.dot_of_floats()],
            3 => {
                let numbers = [(); 2].map(|()| self.roundable(format));
                vec![self.emit(Op::PackFloats(format), &numbers, I32)]
            }
            _ => {
                let round = |_| {
                    let number = self.roundable(format);
                    self.emit(Op::FloatToNarrow(format), &[number], I32)
                };
                let parts: Vec<Value> = (0..count).map(round).collect();
                vec![if self.one_in(4) { self.widened(format, parts[0]) } else { self.joined(&parts, format.bits()) }]
            }
        };
        values.into_iter().for_each(|value| self.name(value));
    }

    /// A dot product of small whole numbers, rounded so that its error cannot show.
    fn dot_of_floats(&mut self) -> Value {
        let (kind, format) = self.pick(&[(DotKind::F16, F16), (DotKind::Bf16, Bf16)]);
        let [a, b] = [(); 2].map(|()| {
            let numbers = [(); 2].map(|()| self.small_float(F32, -3.0));
            self.emit(Op::PackFloats(format), &numbers, I32)
        });
        let sum = self.small_float(F32, -1.0);
        let sum = self.emit(Op::Dot(kind), &[a, b, sum], F32);
        let whole = self.emit(Op::RoundEven, &[sum], F32);
        self.emit(Op::FloatToInt(Signed), &[whole], I32)
    }
}
