//! Operations across the lanes of a wave: ballots, lane numbers and shuffles.

use wavesmith_isa::{Generation, Modifiers, Op as Isa};

use super::Selector;
use super::bits::{Bits, Part};
use super::masks::Lanes;
use crate::codegen::mask_op::MaskOp;
use crate::ir::{Function, Op, Sign, Value};
use crate::machine::{Inst, Kind, Operand, RegisterClass};

/// Shuffles from up to this many lanes below share one address register, that of `lane - BACK`, and differ in their
/// offsets. -16 is the lowest inline constant.
const BACK: u32 = 16;

impl Selector<'_> {
    pub(super) fn lane_id(&mut self) -> Bits {
        self.count_below_lane(Bits::constant(u64::MAX, 2))
    }

    pub(super) fn count_below_lane(&mut self, mask: Bits) -> Bits {
        let low = self.vector(Isa::VMbcntLoU32B32, 1, &[mask.low().into(), 0.into()]);
        if self.mask_words == 1 { low } else { self.vector(Isa::VMbcntHiU32B32, 1, &[mask.high().into(), low.into()]) }
    }

    pub(super) fn ballot(&mut self, value: Value) -> Bits {
        let lanes = self.lanes(value, true);
        let mask = self.exactly(lanes).mask;
        let bits = self.mask_bits(mask);
        Bits::pair(bits.low(), bits.high())
    }

    /// `bits` as the first active lane has them, in scalar registers or as constants.
    pub(super) fn first_lane(&mut self, bits: Bits) -> Bits {
        bits.map(|_, part| {
            if !self.is_vector(&[part]) {
                return part;
            }
            let result = self.fresh(RegisterClass::Scalar, 1);
            self.emit(Isa::VReadfirstlaneB32, &[result.into()], &[part.into()]);
            Part::Word(result.first)
        })
    }

    pub(super) fn read_lane(&mut self, data: Part, lane: Operand) -> Part {
        let result = self.fresh(RegisterClass::Scalar, 1);
        self.emit(Isa::VReadlaneB32, &[result.into()], &[data.into(), lane]);
        Part::Word(result.first)
    }

    /// The lanes for which the lane that `source` names is active.
    pub(super) fn lanes_with_active_source(&mut self, source: Value) -> Lanes {
        let active = self.fresh(RegisterClass::Scalar, self.mask_words);
        self.mask_op(MaskOp::Move, active.into(), &[Operand::Exec]);
        let active = Bits::from(active);
        let index = self.bits(source).low();
        let is_wave32 = self.mask_words == 1;
        if !self.is_vector(&[index]) {
            self.scalar(if is_wave32 { Isa::SBitcmp1B32 } else { Isa::SBitcmp1B64 }, 0, &[active, index.into()]);
            return Lanes { mask: self.mask_of_scc(true), inverted: false, exact: false };
        }

        // The two exchanges that DPP cannot do are cheap to do to the mask.
        let size = 32 * self.mask_words;
        let sources = self.sources(source);
        let flips =
            |bit: u8| sources.is_some_and(|sources| (0..size).all(|lane| sources[usize::from(lane)] == lane ^ bit));
        if flips(16) || flips(32) {
            let exchanged = match flips(32) {
                true => Bits::pair(active.high(), active.low()),
                false => active.map(|_, word| {
                    let upper = self.binary(Op::Shr(Sign::Unsigned), word, Part::Constant(16));
                    self.scalar(Isa::SPackLlB32B16, 1, &[upper.into(), word.into()]).low()
                }),
            };
            return Lanes { mask: self.mask_operand(exchanged), inverted: false, exact: false };
        }

        let bit = if is_wave32 {
            self.vector(Isa::VBfeU32, 1, &[active.into(), index.into(), 1.into()]).low()
        } else {
            let shifted = self.vector(Isa::VLshrrevB64, 2, &[index.into(), active.into()]);
            self.binary(Op::And, shifted.low(), Part::Constant(1))
        };
        let mask = self.new_mask().into();
        self.vector_into(Isa::VCmpNeU32, &[mask], &[0.into(), bit.into()]);
        Lanes { mask, inverted: false, exact: true }
    }

    /// `value` as lane `lane` has it, by the cheapest instruction that applies.
    pub(super) fn shuffle(&mut self, result: Value, value: Value, lane: Value) -> Bits {
        let data = self.bits(value);
        let index = self.bits(lane);
        if self.uniformity.is_uniform(value) || !self.is_vector(&data) {
            return data;
        }
        let size = 32 * u32::from(self.mask_words);
        if self.uniformity.is_uniform(lane) {
            let index = match index.as_constant() {
                Some(index) => Operand::Constant(index % u64::from(size)),
                None => self.in_scalars(&index),
            };
            return self.read_lane(data.low(), index).into();
        }
        if let Some(permuted) = self.permute(result, data.low(), lane) {
            return permuted.into();
        }

        if size == 32 || self.hardware.generation() != Generation::Gfx11 {
            let sum = self.producer(lane).filter(|(op, _)| *op == Op::Add);
            let step = sum.and_then(|(_, args)| Some((self.bits(args[0]), self.function.as_constant(args[1])?)));
            // A constant step goes in the instruction's offset. The hardware would take the sum modulo the wave's size,
            // but tinygrad's emulator does not, so a negative step is not wrapped into a positive one.
            let (index, back, offset) = match step.map(|(base, step)| (base, step as u32)) {
                Some((base, step)) if step < size => (base, 0, step),
                Some((base, step)) if step.wrapping_neg() <= BACK => (base, BACK, step.wrapping_add(BACK)),
                _ => (index, 0, 0),
            };
            let address = self.lane_address(index.low(), back);
            return self.gather(address, 4 * offset, data.low()).into();
        }
        self.gather_across_halves(data, index).into()
    }

    /// A general shuffle in a wave of 64 on GFX11, where `ds_bpermute` reads only from a lane's own half of the wave.
    /// It gathers from the data, and from the data with its halves exchanged, and each lane picks one result.
    fn gather_across_halves(&mut self, data: Bits, index: Bits) -> Part {
        let address = self.lane_address(index.low(), 0);
        let outside = self.turn_every_lane_on();
        let address = self.select_word(outside.lanes.into(), address.into(), 0.into());
        let exchanged = self.vector(Isa::VPermlane64B32, 1, &[data.into()]);
        let near = self.gather(address, 0, data.low());
        let far = self.gather(address, 0, exchanged.low());
        self.restore_lanes(outside, false);
        let own = self.lane_id();
        let distance = self.binary(Op::Xor, own.low(), index.low());
        let crosses = self.new_mask();
        let half = self.binary(Op::And, distance, Part::Constant(32));
        self.vector_into(Isa::VCmpNeU32, &[crosses.into()], &[0.into(), half.into()]);
        self.select_word(crosses.into(), far.into(), near.into())
    }

    fn gather(&mut self, byte_address: Part, offset: u32, data: Part) -> Part {
        let result = self.fresh(self.vector_class, 1);
        let address = self.in_vectors(&[byte_address]);
        let gather =
            Inst::new(Kind::Plain(Isa::DsBpermuteB32), &[result.into()], &[address, data.into()], self.location);
        self.push(Inst { modifiers: Modifiers::offset(offset as i32), ..gather });
        Part::Word(result.first)
    }
}

/// The float that the float `value` is another lane's copy of, if it is one.
pub(super) fn shuffled_float(function: &Function, value: Value) -> Option<Value> {
    let operand = |op: Op, value: Value| function.producer(value).filter(|it| it.0 == op).map(|(_, args)| args[0]);
    let bits = operand(Op::Bitcast, value)?;
    let original_bits = match function.operands(Op::Pair, bits) {
        None => operand(Op::Shuffle, bits)?,
        Some((low, high)) => {
            let (low, low_lane) = function.operands(Op::Shuffle, low)?;
            let (high, high_lane) = function.operands(Op::Shuffle, high)?;
            let whole = operand(Op::Low, low)?;
            (low_lane == high_lane && operand(Op::High, high) == Some(whole)).then_some(whole)?
        }
    };
    operand(Op::Bitcast, original_bits)
}
