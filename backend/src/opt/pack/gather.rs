//! Bit provenance: a word as the `or` of shifted and masked pieces of other words, and the cheapest code that makes it.
//!
//! The low nibbles of the four bytes of `w`, each moved back to its byte, are four pieces that join to one:
//! `w & 0x0f0f0f0f`.

use smallvec::SmallVec;

use super::editor::Editor;
use crate::ir::builder::Emit;
use crate::ir::fields::{Fields, low_mask};
use crate::ir::{ByteOrder, Op, Sign, Type, Value};

/// How many definitions deep bits are followed, and to how many pieces.
const MAX_DEPTH: u32 = 12;
const MAX_PIECES: usize = 16;

/// `source` shifted left by `shift`, or right if that is negative, and then masked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    pub source: Value,
    pub shift: i32,
    pub mask: u32,
}

impl Piece {
    /// The bits of the source that it takes.
    pub fn source_mask(self) -> u32 {
        shifted(self.mask, -self.shift)
    }
}

/// The `or` of some pieces and a constant.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Pieces {
    pub pieces: SmallVec<[Piece; 4]>,
    pub ones: u32,
}

impl Pieces {
    pub fn add(&mut self, piece: Piece) {
        match self.pieces.iter_mut().find(|other| (other.source, other.shift) == (piece.source, piece.shift)) {
            Some(other) => other.mask |= piece.mask,
            None => self.pieces.push(piece),
        }
    }

    /// Adds `other`, shifted left by so little that no bit is lost.
    pub fn insert(&mut self, other: &Pieces, shift: u32) {
        self.ones |= other.ones << shift;
        for piece in &other.pieces {
            self.add(Piece { shift: piece.shift + shift as i32, mask: piece.mask << shift, ..*piece });
        }
    }
}

fn shifted(bits: u32, left: i32) -> u32 {
    if left >= 0 { bits.unbounded_shl(left as u32) } else { bits.unbounded_shr(left.unsigned_abs()) }
}

/// A value whose pieces have been found.
#[derive(Default)]
pub(super) struct Trace {
    pub pieces: Pieces,
    /// How many instructions would fall out of use with the value.
    pub cost: u32,
}

/// Some bits of a value, and how far left they move on their way to the result.
#[derive(Clone, Copy)]
struct Demand {
    bits: u32,
    shift: i32,
    /// Whether all the instructions between the result and the value have no other user.
    is_exclusive: bool,
    depth: u32,
}

/// One term of the `or` that makes a word: its input, shifted and then perhaps masked.
struct Layer {
    input: Input,
    shift: i32,
    mask: u32,
    needs_mask: bool,
}

enum Input {
    Word(Value),
    /// For each byte, a word and the number of one of its bytes. The others are zero.
    Bytes([Option<(Value, u8)>; 4]),
}

/// Code for a word.
pub(super) struct Plan {
    layers: SmallVec<[Layer; 4]>,
    ones: u32,
}

impl Plan {
    /// In instructions.
    pub fn cost(&self) -> u32 {
        let own = |layer: &Layer| {
            let permutes = match &layer.input {
                Input::Word(_) => 0,
                Input::Bytes(bytes) => sources_of(bytes).len().max(2) as u32 - 1,
            };
            permutes + u32::from(layer.shift != 0) + u32::from(layer.needs_mask)
        };
        // One instruction does an `or` and the mask or the left shift before it.
        let fusing = self.layers.iter().filter(|layer| layer.needs_mask || layer.shift > 0).count();
        let ors = (self.layers.len() + usize::from(self.ones != 0)).saturating_sub(1);
        self.layers.iter().map(own).sum::<u32>() + ors.saturating_sub(fusing) as u32
    }
}

fn sources_of(bytes: &[Option<(Value, u8)>; 4]) -> SmallVec<[Value; 4]> {
    let mut sources = SmallVec::new();
    for &(source, _) in bytes.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

impl Editor<'_> {
    /// The pieces of `value & bits`.
    pub fn trace(&mut self, value: Value, bits: u32) -> Trace {
        let mut trace = Trace::default();
        self.follow(value, Demand { bits, shift: 0, is_exclusive: true, depth: 0 }, &mut trace);
        trace.pieces.pieces.sort_by_key(|piece| piece.mask.trailing_zeros());
        trace
    }

    fn follow(&mut self, value: Value, demand: Demand, trace: &mut Trace) {
        if let Some(constant) = self.f.word_of(value) {
            trace.pieces.ones |= shifted(constant & demand.bits, demand.shift);
            return;
        }
        let possible = self.range(value).bits as u32;
        let bits = demand.bits & possible;
        if bits == 0 {
            return;
        }
        let is_exclusive = demand.is_exclusive && (demand.depth == 0 || self.has_one_use(value));
        let has_room = demand.depth < MAX_DEPTH && trace.pieces.pieces.len() < MAX_PIECES;
        // A word that is built for other users too is a good source of its parts.
        let may_split = bits == possible || self.has_one_use(value);
        let Some(origins) = self.origins(value, bits).filter(|origins| has_room && (origins.len() < 2 || may_split))
        else {
            trace.cost += u32::from(self.needs_clearing(value));
            return trace.pieces.add(Piece { source: value, shift: demand.shift, mask: shifted(bits, demand.shift) });
        };
        trace.cost += u32::from(is_exclusive && !self.is_free(value));
        for (argument, bits, shift) in origins {
            let demand = Demand { bits, shift: demand.shift + shift, is_exclusive, depth: demand.depth + 1 };
            self.follow(argument, demand, trace);
        }
    }

    /// The arguments from which `value` takes `bits` unchanged: for each, which of its bits, and how far left they move.
    fn origins(&self, value: Value, bits: u32) -> Option<SmallVec<[(Value, u32, i32); 4]>> {
        let origin = match self.f.producer(value)? {
            (Op::Or, &[a, b]) => return Some([(a, bits, 0), (b, bits, 0)].into_iter().collect()),
            (Op::Permute(ByteOrder(order)), args) => {
                let origin = |(to, from): (i32, u8)| {
                    let shift = 8 * (to - i32::from(from % 4));
                    Some((*args.get(usize::from(from / 4))?, shifted(bits & 0xff << (8 * to), -shift), shift))
                };
                return Some((0..).zip(order).filter_map(origin).filter(|origin| origin.1 != 0).collect());
            }
            (Op::Select, &[_, a, b]) if a == b => (a, bits, 0),
            (Op::SignExtendLow(width), &[inner]) if bits <= low_mask(width.into()) => (inner, bits, 0),
            _ => match self.f.with_constant(value)? {
                (Op::And, inner, mask) => (inner, bits & mask, 0),
                (Op::Shl, inner, count @ 0..32) => (inner, bits >> count, count as i32),
                (Op::Shr(sign), inner, count @ 0..32) if sign == Sign::Unsigned || bits.leading_zeros() >= count => {
                    (inner, bits << count, -(count as i32))
                }
                _ => return None,
            },
        };
        Some([origin].into_iter().collect())
    }

    /// Whether `value` is a copy, or an `or` that shares an instruction with the mask or the left shift before it.
    fn is_free(&self, value: Value) -> bool {
        let fuses =
            |&arg: &Value| matches!(self.f.producer(arg), Some((Op::And | Op::Shl, _))) && self.has_one_use(arg);
        match self.f.producer(value) {
            Some((Op::Or, args)) => args.iter().any(fuses),
            other => matches!(other, Some((Op::Select, _))),
        }
    }

    /// Whether the zeros in the upper half of `value` cost an instruction, since the hardware does not write that half.
    fn needs_clearing(&self, value: Value) -> bool {
        match self.f.producer(value) {
            Some((Op::PackFloats(format), _)) => format.bits() == 8,
            other => matches!(other, Some((Op::Half(_) | Op::FloatToNarrow(_), _))),
        }
    }

    /// The cheapest code for a word that agrees with `pieces` in the bits of `care`.
    pub fn plan(&mut self, pieces: &Pieces, care: u32) -> Plan {
        let as_layer = |piece: &Piece| Layer {
            input: Input::Word(piece.source),
            shift: piece.shift,
            mask: piece.mask,
            needs_mask: true,
        };
        let by_shifts = pieces.pieces.iter().map(as_layer).collect();
        let [by_shifts, by_bytes] = [by_shifts, byte_layers(pieces)].map(|mut layers: SmallVec<[Layer; 4]>| {
            for layer in &mut layers {
                layer.needs_mask = shifted(self.possible_bits(&layer.input), layer.shift) & care & !layer.mask != 0;
            }
            Plan { layers, ones: pieces.ones }
        });
        if by_bytes.cost() < by_shifts.cost() { by_bytes } else { by_shifts }
    }

    fn possible_bits(&mut self, input: &Input) -> u32 {
        match *input {
            Input::Word(word) => self.range(word).bits as u32 | if self.needs_clearing(word) { 0xffff_0000 } else { 0 },
            Input::Bytes(bytes) => u32::from_le_bytes(
                bytes.map(|byte| byte.map_or(0, |(word, number)| (self.range(word).bits >> (8 * number)) as u8)),
            ),
        }
    }

    pub fn build(&mut self, plan: &Plan) -> Value {
        let mut terms: SmallVec<[Value; 4]> = SmallVec::new();
        for layer in &plan.layers {
            let mut term = match &layer.input {
                Input::Word(word) => *word,
                Input::Bytes(bytes) => self.permute(bytes),
            };
            if layer.shift != 0 {
                let op = if layer.shift > 0 { Op::Shl } else { Op::Shr(Sign::Unsigned) };
                term = self.immediate(op, term, layer.shift.unsigned_abs().into());
            }
            terms.push(if layer.needs_mask { self.immediate(Op::And, term, layer.mask.into()) } else { term });
        }
        if plan.ones != 0 || terms.is_empty() {
            terms.push(self.word(plan.ones));
        }
        terms[1..].iter().fold(terms[0], |word, &term| self.binary(Op::Or, word, term))
    }

    /// A word of these bytes. The first permutation takes two sources, and each further one adds another.
    fn permute(&mut self, bytes: &[Option<(Value, u8)>; 4]) -> Value {
        let sources = sources_of(bytes);
        let mut word = sources[0];
        let mut in_word = bytes.map(|byte| byte.filter(|byte| byte.0 == word).map_or(ByteOrder::ZERO, |byte| byte.1));
        for &next in &sources[usize::from(sources.len() > 1)..] {
            let pick =
                |index: usize| bytes[index].filter(|byte| byte.0 == next).map_or(in_word[index], |byte| 4 + byte.1);
            let order: [u8; 4] = std::array::from_fn(pick);
            word = self.emit(Op::Permute(ByteOrder(order)), &[word, next], Type::I32);
            in_word =
                std::array::from_fn(|index| if order[index] == ByteOrder::ZERO { order[index] } else { index as u8 });
        }
        word
    }
}

/// Layers that first bring whole bytes to their places, and then shift by less than a byte.
fn byte_layers(pieces: &Pieces) -> SmallVec<[Layer; 4]> {
    /// For each byte of a word, the value and the byte of it that goes there.
    type Sources = [Option<(Value, u8)>; 4];
    let mut found: SmallVec<[(Sources, i32, u32); 4]> = SmallVec::new();
    for piece in &pieces.pieces {
        for (to, from) in (0..4).flat_map(|to| (0..4).map(move |from| (to, from))) {
            let mask = piece.mask & 0xff << (8 * to) & shifted(0xff << (8 * from), piece.shift);
            if mask == 0 {
                continue;
            }
            let shift = piece.shift - 8 * (to - from);
            let free = found.iter().position(|layer| layer.1 == shift && layer.0[to as usize].is_none());
            let index = free.unwrap_or(found.len());
            if free.is_none() {
                found.push(([None; 4], shift, 0));
            }
            found[index].0[to as usize] = Some((piece.source, from as u8));
            found[index].2 |= mask;
        }
    }
    let as_layer = |(bytes, shift, mask): ([Option<(Value, u8)>; 4], i32, u32)| {
        let mut moves = (0..).zip(bytes).filter_map(|(to, byte)| byte.map(|(word, from)| (word, to - i32::from(from))));
        match moves.next() {
            // Bytes of one word that all move equally far need only a longer shift.
            Some(first) if moves.all(|other| other == first) => {
                Layer { input: Input::Word(first.0), shift: shift + 8 * first.1, mask, needs_mask: true }
            }
            _ => Layer { input: Input::Bytes(bytes), shift, mask, needs_mask: true },
        }
    };
    found.into_iter().map(as_layer).collect()
}
