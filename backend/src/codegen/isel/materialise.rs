//! Materialises operands: puts constants and scattered words in the registers where an instruction can read them.
//!
//! The optimiser never sees these copies, nor the small computations that selection adds for addresses and ids. So
//! they get their own value numbering here, by region, and the copies are hoisted out of loops within a budget. Under
//! pressure the register allocator can undo both, by rematerialising a copy at each use.

use hashbrown::HashMap;
use smallvec::SmallVec;
use wavesmith_isa::Op as Isa;

use super::Selector;
use super::bits::{Bits, Part};
use crate::ir::{Op, Sign};
use crate::machine::{Block, Constraint, Inst, Operand, RegisterClass, Tuple, Word};

/// What a cached operand was made from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    /// These parts, copied to adjacent registers of this class.
    Copy(SmallVec<[Part; 4]>, RegisterClass),
    /// An address plus a constant.
    Displaced(Bits, u64),
    /// An index times a power of two.
    Scaled(Part, u32),
    /// The bit field at this shift in an input register.
    Field(Part, u8),
    /// A lane's number minus a constant, times 4.
    LaneAddress(Part, u32),
    /// What this instruction makes of the two 8-bit floats in the low or the high half of a word.
    Widened(Isa, Part, bool),
}

type Moves = SmallVec<[(Word, Operand); 4]>;

/// The operands that have been made so far and dominate the code being selected.
#[derive(Default)]
pub struct OperandCache {
    tuples: HashMap<Key, Tuple>,
    derived: HashMap<Key, Bits>,
    /// What to forget at the end of each open region.
    scopes: Vec<Vec<Key>>,
    /// The enclosing loops that a copy may be hoisted out of, outermost first.
    loops: Vec<OpenLoop>,
}

struct OpenLoop {
    preheader: Block,
    /// The loop depth of the preheader, and the index of its scope.
    depth: u16,
    scope: usize,
    /// How many scalar words, and how many vector words, have been hoisted to the preheader.
    hoisted: [u8; 2],
}

/// The most scalar registers, and the most vector registers, that hoisted copies may hold across a nest of loops.
const HOISTING_BUDGET: [usize; 2] = [32, 12];

impl OperandCache {
    pub fn has_copy(&self, parts: &[Part], class: RegisterClass) -> bool {
        self.tuples.contains_key(&Key::Copy(SmallVec::from_slice(parts), class))
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close_scope(&mut self) {
        for key in self.scopes.pop().unwrap_or_default() {
            self.tuples.remove(&key);
            self.derived.remove(&key);
        }
    }
}

impl Selector<'_> {
    pub(super) fn enter_loop(&mut self, preheader: Block) {
        let scope = self.operand_cache.scopes.len() - 1;
        self.operand_cache.loops.push(OpenLoop { preheader, depth: self.loop_depth, scope, hoisted: [0; 2] });
        self.loop_depth += 1;
    }

    pub(super) fn leave_loop(&mut self) {
        self.operand_cache.loops.pop();
        self.loop_depth -= 1;
    }

    pub(super) fn in_scalars(&mut self, parts: &[Part]) -> Operand {
        self.registers(parts, RegisterClass::Scalar).into()
    }

    pub(super) fn in_vectors(&mut self, parts: &[Part]) -> Operand {
        self.registers(parts, self.vector_class).into()
    }

    /// `parts` in adjacent, aligned registers of `class`, or of any per-lane class if `class` is one.
    pub(super) fn registers(&mut self, parts: &[Part], class: RegisterClass) -> Tuple {
        if let Some(tuple) = self.as_tuple(parts, class) {
            return tuple;
        }
        let key = Key::Copy(SmallVec::from_slice(parts), class);
        if let Some(&tuple) = self.operand_cache.tuples.get(&key) {
            return tuple;
        }

        let tuple = self.fresh_with(class, parts.len() as u8, Constraint::Rematerialisable);
        let moves = || tuple.words().zip(parts.iter().map(|&part| Operand::from(part)));
        let varies_at = parts.iter().filter_map(|part| part.word()).map(|word| self.word_depths[word]).max();
        let scope = self.hoist(moves().collect(), varies_at.unwrap_or(0), class).unwrap_or_else(|| {
            // The constant half of a value that varies can still be set up once.
            let (constant, varying): (Moves, Moves) = moves().partition(|(_, from)| from.tuple().is_none());
            let is_split = !constant.is_empty() && self.hoist(constant, 0, class).is_some();
            self.push(Inst::copy(if is_split { varying } else { moves().collect() }, self.location));
            self.operand_cache.scopes.len() - 1
        });
        self.operand_cache.scopes[scope].push(key.clone());
        self.operand_cache.tuples.insert(key, tuple);
        tuple
    }

    /// Hoists `moves`, whose sources are defined at loop depth `varies_at`, out of as many loops as possible. Returns
    /// the scope of the preheader that they went to, or `None` if there is no such loop or the budget is spent.
    fn hoist(&mut self, moves: Moves, varies_at: u16, class: RegisterClass) -> Option<usize> {
        let kind = usize::from(class.is_per_lane());
        let loops = &mut self.operand_cache.loops;
        let spent: usize = loops.iter().map(|open| usize::from(open.hoisted[kind])).sum();
        if self.cold || spent + moves.len() > HOISTING_BUDGET[kind] {
            return None;
        }
        let open = loops.iter_mut().find(|open| open.depth >= varies_at)?;
        open.hoisted[kind] += moves.len() as u8;
        for &(word, _) in &moves {
            self.word_depths[word] = open.depth;
        }
        self.machine[open.preheader].insts.push(Inst::copy(moves, self.location));
        Some(open.scope)
    }

    /// `base` plus a constant, computed once in a scope.
    pub(super) fn displaced(&mut self, base: Bits, by: i64) -> Bits {
        if by == 0 {
            return base;
        }
        self.once(Key::Displaced(base, by as u64), |this| match base.words() {
            1 => this.binary(Op::Add, base.low(), Part::Constant(by as u32)).into(),
            _ => this.add_wide(base, Bits::constant(by as u64, 2)),
        })
    }

    /// `index` times a power of two, computed once in a scope.
    pub(super) fn scaled(&mut self, index: Part, factor: u32) -> Part {
        if factor == 1 {
            return index;
        }
        let shift = Part::Constant(factor.ilog2());
        self.once(Key::Scaled(index, factor), |this| this.binary(Op::Shl, index, shift).into()).low()
    }

    /// A field of a register that the hardware fills in, extracted once in a scope.
    pub(super) fn field(&mut self, register: Part, shift: u8, width: u8) -> Part {
        let extract = |this: &mut Self| this.bit_field(Sign::Unsigned, register, shift.into(), width.into()).into();
        self.once(Key::Field(register, shift), extract).low()
    }

    /// The number of the lane `back` places below `lane`, in bytes, computed once in a scope.
    pub(super) fn lane_address(&mut self, lane: Part, back: u32) -> Part {
        let compute = |this: &mut Self| match back {
            0 => this.binary(Op::Shl, lane, Part::Constant(2)).into(),
            _ => this.vector(Isa::VAddLshlU32, 1, &[lane.into(), back.wrapping_neg().into(), 2.into()]),
        };
        self.once(Key::LaneAddress(lane, back), compute).low()
    }

    /// The two 8-bit floats in one half of `word`, widened once in a scope.
    pub(super) fn widened_bytes(&mut self, op: Isa, word: Part, is_high: bool) -> Bits {
        self.once(Key::Widened(op, word, is_high), |this| this.widen_bytes(op, word, is_high))
    }

    fn once(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Bits) -> Bits {
        if let Some(&known) = self.operand_cache.derived.get(&key) {
            return known;
        }
        let bits = compute(self);
        self.operand_cache.scopes.last_mut().expect("a region is open").push(key.clone());
        self.operand_cache.derived.insert(key, bits);
        bits
    }

    /// The tuple that `parts` already are, if it is suitably aligned and on the same unit as `class`.
    fn as_tuple(&self, parts: &[Part], class: RegisterClass) -> Option<Tuple> {
        let tuple = Tuple { first: parts[0].word()?, len: parts.len() as u8 };
        let first = self.machine[tuple.first];
        let in_order = parts.iter().zip(0..).all(|(&part, index)| {
            part == Part::Word(tuple.word(index)) && self.machine[tuple.word(index)].position == first.position + index
        });
        let aligned = first.position.is_multiple_of(self.hardware.alignment(first.class, tuple.len));
        (in_order && aligned && first.class.is_per_lane() == class.is_per_lane()).then_some(tuple)
    }
}
