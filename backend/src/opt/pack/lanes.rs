//! Small integers as the lanes of a word.
//!
//! Subtracting from every lane would borrow from its neighbour. So `(q & 15) - 8` is kept as two sets of lanes, the
//! nibbles and the eights, and the user takes the difference after it has widened them.

use super::editor::Editor;
use super::gather::{Pieces, Plan};
use crate::ir::builder::Emit;
use crate::ir::fields::{Fields, low_mask};
use crate::ir::{Op, Sign, Value};

/// The word `pieces ^ flips`, whose lanes stand for integers from `least` to `greatest`.
#[derive(Clone, Default)]
pub(super) struct Lanes {
    pub pieces: Pieces,
    pub flips: u32,
    pub least: i64,
    pub greatest: i64,
}

impl Lanes {
    /// Adds the one lane of `other` at this offset.
    pub fn insert(&mut self, other: &Lanes, offset: u32) {
        self.pieces.insert(&other.pieces, offset);
        self.flips |= other.flips << offset;
        self.least = self.least.min(other.least);
        self.greatest = self.greatest.max(other.greatest);
    }

    /// Whether each lane of this width gives its integer when it is read with `sign`.
    pub fn fit(&self, sign: Sign, width: u32) -> bool {
        let least = if sign == Sign::Signed { -(1 << (width - 1)) } else { 0 };
        self.least >= least && self.greatest < least + (1 << width)
    }

    pub fn is_zero(&self) -> bool {
        (self.least, self.greatest) == (0, 0)
    }
}

/// Integers that are each a lane of `minuend` less the same lane of `subtrahend`.
#[derive(Clone, Default)]
pub(super) struct Difference {
    pub minuend: Lanes,
    pub subtrahend: Lanes,
}

impl Difference {
    pub fn insert(&mut self, other: &Difference, offset: u32) {
        self.minuend.insert(&other.minuend, offset);
        self.subtrahend.insert(&other.subtrahend, offset);
    }
}

impl Editor<'_> {
    /// `value` as the lowest lane of a word, with either sign.
    pub fn lane(&mut self, value: Value, width: u32) -> Option<Lanes> {
        let range = self.range(value);
        if !range.fits(Sign::Unsigned, width) && !range.fits(Sign::Signed, width) {
            return None;
        }
        let pieces = self.trace(value, low_mask(width)).pieces;
        Some(Lanes {
            pieces,
            flips: 0,
            least: range.low(Sign::Signed) as i64,
            greatest: range.high(Sign::Signed) as i64,
        })
    }

    /// The two operands of `value`, if it is a subtraction or adds a constant.
    pub fn as_subtraction(&mut self, value: Value) -> Option<(Value, Value)> {
        match self.f.with_constant(value) {
            Some((Op::Add, minuend, constant)) => Some((minuend, self.word(constant.wrapping_neg()))),
            _ => self.f.operands(Op::Sub, value),
        }
    }

    /// `value` as a difference of two lanes of this width.
    pub fn difference(&mut self, value: Value, width: u32) -> Option<Difference> {
        if let Some((minuend, subtrahend)) = self.as_subtraction(value)
            && let Some(minuend) = self.lane(minuend, width)
            && let Some(subtrahend) = self.lane(subtrahend, width)
        {
            // Flipping the top bit of an unsigned lane takes half of its range off, and makes it signed.
            let half = 1 << (width - 1);
            if minuend.least >= 0 && (subtrahend.least, subtrahend.greatest) == (half, half) {
                let flipped = Lanes { flips: half as u32, least: -half, greatest: half - 1, ..minuend };
                return Some(Difference { minuend: flipped, subtrahend: Lanes::default() });
            }
            return Some(Difference { minuend, subtrahend });
        }
        let lane = self.lane(value, width)?;
        let Some(narrow) = (1..width).find(|&narrow| lane.least < 0 && lane.fit(Sign::Signed, narrow)) else {
            return Some(Difference { minuend: lane, subtrahend: Lanes::default() });
        };
        // A signed field would have to be extended to fill its lane. The same flip makes it unsigned instead.
        let half = 1 << (narrow - 1);
        let pieces = self.trace(value, low_mask(narrow)).pieces;
        let minuend = Lanes { pieces, flips: half, least: 0, greatest: low_mask(narrow).into() };
        let half = self.word(half);
        Some(Difference { minuend, subtrahend: self.lane(half, width)? })
    }

    pub fn build_lanes(&mut self, plan: &Plan, flips: u32) -> Value {
        let word = self.build(plan);
        if flips == 0 { word } else { self.immediate(Op::Xor, word, flips.into()) }
    }
}
