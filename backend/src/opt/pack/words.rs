//! Rebuilds a word that is put together from parts, with fewer instructions.
//!
//! | The parts are | The word becomes |
//! |---|---|
//! | Bytes or fields of other words | Permutations, shifts and masks, or just one of those words |
//! | Two rounded floats | `PackFloats` |
//! | Two like operations on `f16`s | A packed operation, on words of their operands |
//! | Two small integers as `f16`s | A packed subtraction |
//!
//! ```text
//! a = shr.u x, 16
//! b = and y, 0xffff0000    =>    w = permute.2.3.6.7 x, y
//! w = or a, b
//! ```

use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use wavesmith_isa::Target;

use super::editor::Editor;
use super::gather::{Piece, Pieces};
use super::halves::join;
use super::lanes::{Difference, Lanes};
use crate::ir::builder::Emit;
use crate::ir::fields::{Fields, HalfSource, low_mask};
use crate::ir::{Definition, Function, HalfOp, Inst, NarrowFloat, Op, Sign, Type, Value, Values};
use crate::legalize::native::converts;

/// How many operations deep a word of two `f16`s is packed. All of them move to where the word is built.
const MAX_DEPTH: u32 = 4;
/// 1024 in both halves. Its last place is 1, so it takes an integer below 1024 as its fraction.
const MAGIC: u32 = 0x6400_6400;

/// Whether an `or` has an operand that is shifted by whole bytes, or masked to them.
pub(super) fn joins_bytes(f: &Function, or: Inst) -> bool {
    let is_bytes = |&arg: &Value| match f.with_constant(arg) {
        Some((Op::And, _, mask)) => mask.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)),
        other => matches!(other, Some((Op::Shl | Op::Shr(_), _, 8 | 16 | 24))),
    };
    f.type_of(f[or].results[0]) == Type::I32 && f[or].args.iter().any(is_bytes)
}

pub(super) fn rebuild_words(editor: &mut Editor, target: Target) {
    let mut joining = EntitySet::new();
    let mut inner = EntitySet::new();
    let mut roots = Vec::new();
    for &inst in &editor.insts {
        let op = editor.f[inst].op;
        let mut joins = matches!(op, Op::Permute(_)) || op == Op::Or && joins_bytes(editor.f, inst);
        for &arg in editor.f[inst].args.iter().filter(|_| op == Op::Or) {
            if let Some(part) = editor.owned_by(arg, inst).filter(|&part| joining.contains(part)) {
                inner.insert(part);
                joins = true;
            }
        }
        if joins {
            joining.insert(inst);
            roots.push(inst);
        }
    }
    for root in roots.into_iter().filter(|&root| !inner.contains(root)) {
        if let Some(word) = (Builder { editor, target, root }).rebuild() {
            editor.f.replace_with_copy(root, word);
        }
    }
}

struct Builder<'a, 'f> {
    editor: &'a mut Editor<'f>,
    target: Target,
    root: Inst,
}

/// A way to compute a word of two `f16`s that does not compute them one by one.
enum Packing {
    Operation(HalfOp, SmallVec<[[HalfSource; 2]; 3]>),
    Integers(Box<Difference>),
}

impl Builder<'_, '_> {
    fn rebuild(&mut self) -> Option<Value> {
        let value = self.editor.f[self.root].results[0];
        let trace = self.editor.trace(value, u32::MAX);
        let packs_floats = trace.pieces.pieces.windows(2).any(|pair| self.rounded_pair(pair).is_some());
        let packs_halves = two_halves(&trace.pieces).is_some_and(|halves| self.packing(halves, MAX_DEPTH).is_some());
        let is_cheaper = self.editor.plan(&trace.pieces, u32::MAX).cost() < trace.cost;
        // Asked first, since the editor can tell only while no code has been replaced.
        let is_scalar = self.editor.is_uniform(value) && self.editor.f[self.root].op == Op::Or;
        if !(packs_floats || packs_halves || is_cheaper && !is_scalar) {
            return None;
        }
        self.editor.move_to(self.root);
        Some(self.build(&trace.pieces, MAX_DEPTH))
    }

    fn build(&mut self, pieces: &Pieces, depth: u32) -> Value {
        match two_halves(pieces).and_then(|halves| self.packing(halves, depth)) {
            Some(Packing::Operation(op, operands)) => {
                let args: Values = operands.into_iter().map(|halves| self.operand(halves, depth - 1)).collect();
                self.editor.emit(Op::Packed(op), &args, Type::I32)
            }
            Some(Packing::Integers(integers)) => {
                let minuend = self.biased(&integers.minuend, 0);
                let subtrahend = self.biased(&integers.subtrahend, 0x8000_8000);
                self.editor.binary(Op::Packed(HalfOp::Add), minuend, subtrahend)
            }
            None => {
                let pieces = self.with_floats_packed(pieces);
                let plan = self.editor.plan(&pieces, u32::MAX);
                self.editor.build(&plan)
            }
        }
    }

    fn operand(&mut self, [low, high]: [HalfSource; 2], depth: u32) -> Value {
        if self.are_together([low, high]) {
            return join(self.editor, low, high);
        }
        let pieces = self.pieces_of([low, high]);
        let word = self.build(&pieces, depth);
        join(self.editor, HalfSource { word, is_high: false, ..low }, HalfSource { word, is_high: true, ..high })
    }

    /// The pieces of a word of these halves, whatever their signs.
    fn pieces_of(&mut self, halves: [HalfSource; 2]) -> Pieces {
        let mut pieces = Pieces::default();
        for (half, to) in halves.into_iter().zip([0, 16]) {
            let from = 16 * i32::from(half.is_high);
            let traced = self.editor.trace(half.word, 0xffff << from).pieces;
            pieces.ones |= traced.ones >> from << to;
            for piece in traced.pieces {
                pieces.add(Piece { shift: piece.shift - from + to, mask: piece.mask >> from << to, ..piece });
            }
        }
        pieces
    }

    /// Whether a packed operation can read both halves without an instruction to join them.
    fn are_together(&self, [low, high]: [HalfSource; 2]) -> bool {
        low.word == high.word || [low, high].iter().all(|half| self.editor.f.as_constant(half.word).is_some())
    }

    fn packing(&mut self, halves: [Value; 2], depth: u32) -> Option<Packing> {
        let [low, high] = halves.map(|half| self.editor.owned_by(half, self.root));
        let insts = [low?, high?];
        let [op, other] = insts.map(|inst| self.editor.f[inst].op);
        match op {
            _ if op != other || depth == 0 => None,
            Op::Half(op) => self.packed_operation(op, insts, depth),
            Op::FloatToNarrow(NarrowFloat::F16) => self.packed_integers(insts),
            _ => None,
        }
    }

    /// Packing saves an operation and the joining of the results. So it pays if at most one word has to be joined.
    fn packed_operation(&mut self, op: HalfOp, insts: [Inst; 2], depth: u32) -> Option<Packing> {
        let f = &*self.editor.f;
        let [low, mut high]: [SmallVec<[HalfSource; 3]>; 2] =
            insts.map(|inst| f[inst].args.iter().map(|&arg| f.half_source(arg, false)).collect());
        // The first two operands commute, so like ones can be put side by side.
        let kind = |source: HalfSource| f.producer(source.word).map(|(op, _)| op);
        let likeness = |a, b| 2 * u32::from(self.are_together([a, b])) + u32::from(kind(a) == kind(b));
        if likeness(low[0], high[1]) + likeness(low[1], high[0]) > likeness(low[0], high[0]) + likeness(low[1], high[1])
        {
            high.swap(0, 1);
        }
        let operands: SmallVec<[[HalfSource; 2]; 3]> = low.into_iter().zip(high).map(Into::into).collect();
        let mut joins = 0;
        for &halves in &operands {
            let is_packed = !halves[0].is_high
                && !halves[1].is_high
                && self.packing(halves.map(|half| half.word), depth - 1).is_some();
            joins += u32::from(!is_packed && !self.are_together(halves));
        }
        (joins <= 1).then_some(Packing::Operation(op, operands))
    }

    /// `q - z` as an `f16` is `(1024 + q) - (1024 + z)`, and an `or` makes each of those.
    fn packed_integers(&mut self, insts: [Inst; 2]) -> Option<Packing> {
        let mut integers = Difference::default();
        for (inst, offset) in insts.into_iter().zip([0, 16]) {
            let (Op::IntToFloat(sign), &[integer]) = self.editor.f.producer(self.editor.f[inst].args[0])? else {
                return None;
            };
            if self.editor.f.type_of(integer) != Type::I32 {
                return None;
            }
            let reads_as_signed = sign == Sign::Signed || self.editor.range(integer).is_non_negative();
            integers.insert(&self.editor.difference(integer, 16).filter(|_| reads_as_signed)?, offset);
        }
        let fit = [&integers.minuend, &integers.subtrahend].iter().all(|lanes| lanes.fit(Sign::Unsigned, 10));
        fit.then(|| Packing::Integers(Box::new(integers)))
    }

    /// 1024 more than each lane, as `f16`s with these signs.
    fn biased(&mut self, lanes: &Lanes, signs: u32) -> Value {
        let plan = self.editor.plan(&lanes.pieces, u32::MAX);
        let word = self.editor.build(&plan);
        // The lanes have none of these bits, so `xor` sets them as well. Only `or` shares an instruction with a mask.
        let op = if lanes.flips == 0 { Op::Or } else { Op::Xor };
        self.editor.immediate(op, word, (MAGIC | signs | lanes.flips).into())
    }

    /// The format and the two floats, if these pieces are all of two rounded floats, side by side.
    fn rounded_pair(&self, pair: &[Piece]) -> Option<(NarrowFloat, [Value; 2])> {
        let rounded = |piece: &Piece| {
            let Definition::Result(inst) = self.editor.f.definition(piece.source) else { return None };
            let Op::FloatToNarrow(format) = self.editor.f[inst].op else { return None };
            let is_local = self.editor.region_of(inst) == self.editor.region_of(self.root);
            (is_local && piece.source_mask() == low_mask(format.bits())).then(|| (format, self.editor.f[inst].args[0]))
        };
        let [low, high] = pair else { return None };
        let (format, first) = rounded(low)?;
        let (other, second) = rounded(high)?;
        let are_adjacent = format == other && high.shift == low.shift + format.bits() as i32;
        let are_unshared = self.editor.has_one_use(low.source) && self.editor.has_one_use(high.source);
        (are_adjacent && are_unshared && converts(format, self.target)).then_some((format, [first, second]))
    }

    fn with_floats_packed(&mut self, pieces: &Pieces) -> Pieces {
        let mut packed = Pieces { ones: pieces.ones, ..Pieces::default() };
        let mut rest = &pieces.pieces[..];
        while let [first, later @ ..] = rest {
            match rest.get(..2).and_then(|pair| self.rounded_pair(pair)) {
                Some((format, floats)) => {
                    let source = self.editor.emit(Op::PackFloats(format), &floats, Type::I32);
                    packed.add(Piece { source, shift: first.shift, mask: first.mask | later[0].mask });
                    rest = &later[1..];
                }
                None => {
                    packed.add(*first);
                    rest = later;
                }
            }
        }
        packed
    }
}

/// The two values whose low halves make up the word, if it is no more than that.
fn two_halves(pieces: &Pieces) -> Option<[Value; 2]> {
    match pieces.pieces[..] {
        [Piece { source: low, shift: 0, mask: 0xffff }, Piece { source: high, shift: 16, mask: 0xffff_0000 }] => {
            (pieces.ones == 0).then_some([low, high])
        }
        _ => None,
    }
}
