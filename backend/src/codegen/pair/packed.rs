//! Two `f32` operations become one packed operation, such as `v_pk_fma_f32`, where that needs no moves.
//!
//! A packed operand is an aligned pair of registers, and each half of the operation may read either of them. So two
//! words can be one operand in three cases: they are the same word, they are already a pair, or neither is in a pair
//! yet and both are free to become one.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_isa::{Kind as OperandKind, Modifiers, Op, Swizzle};

use super::Pairing;
use crate::machine::{Constraint, Inst, Kind, MachineFunction, Operand, Word};

#[derive(Default)]
pub struct Packer {
    /// The pair that a word has been made a half of.
    pairs: SecondaryMap<Word, Option<[Word; 2]>>,
}

fn packed_form(inst: &Inst) -> Option<Op> {
    match inst.op()? {
        Op::VAddF32 | Op::VSubF32 => Some(Op::VPkAddF32),
        Op::VMulF32 => Some(Op::VPkMulF32),
        Op::VFmaF32 => Some(Op::VPkFmaF32),
        _ => None,
    }
}

/// Which sources are negated, one bit each. A subtraction is an addition with its second source negated.
fn negations(inst: &Inst) -> u8 {
    inst.modifiers.neg ^ if inst.op() == Some(Op::VSubF32) { 2 } else { 0 }
}

impl Packer {
    /// The pair that `word` is in, either from an earlier pairing or because it was defined as part of a tuple.
    fn pair_of(&self, machine: &MachineFunction, word: Word) -> Option<[Word; 2]> {
        let low = word.index() - usize::from(machine[word].position % 2);
        let has_high = machine.words.get(Word::new(low + 1)).is_some_and(|high| high.position % 2 == 1);
        self.pairs[word].or(has_high.then(|| [Word::new(low), Word::new(low + 1)]))
    }

    /// The pair that can hold two different words, if any. `planned` has the pairs that this instruction's other
    /// operands need.
    fn join(&self, machine: &MachineFunction, words: [Word; 2], planned: &[[Word; 2]]) -> Option<[Word; 2]> {
        let is_free = |word: Word| {
            machine[word].class.is_per_lane()
                && machine[word].position == 0
                && matches!(machine[word].constraint, Constraint::None | Constraint::Phi)
        };
        let known =
            |word: Word| planned.iter().copied().find(|pair| pair.contains(&word)).or(self.pair_of(machine, word));
        match words.map(known) {
            [None, None] => {
                (words.into_iter().all(is_free) && machine[words[0]].class == machine[words[1]].class).then_some(words)
            }
            [first, second] => first.filter(|_| first == second),
        }
    }
}

impl Pairing for Packer {
    fn is_candidate(&self, inst: &Inst) -> bool {
        let is_literal = |src: &Operand| match *src {
            Operand::Constant(bits) => wavesmith_isa::Operand::inline(bits, OperandKind::F32).is_none(),
            _ => false,
        };
        let is_plain = inst.modifiers.abs == 0 && inst.modifiers.swizzle == Swizzle::None;
        packed_form(inst).is_some() && is_plain && !inst.srcs.iter().any(is_literal)
    }

    fn pair(&mut self, machine: &mut MachineFunction, first: &Inst, second: &Inst) -> Option<Vec<Inst>> {
        let op = packed_form(first).filter(|&op| packed_form(second) == Some(op))?;
        let words = |a: Operand, b: Operand| Some([a.words().next()?, b.words().next()?]);
        let results = words(first.defs[0], second.defs[0])?;
        let mut planned = Vec::new();
        let mut operands = Vec::new();
        for (&a, &b) in first.srcs.iter().zip(&second.srcs) {
            let pair = if a == b { None } else { Some(self.join(machine, words(a, b)?, &planned)?) };
            planned.extend(pair);
            operands.push(pair);
        }
        // An instruction that reads one scalar twice uses the constant bus once. Packed, the two operands may differ,
        // and would exceed its limit.
        let on_bus = |inst: &Inst| {
            inst.srcs.iter().filter(|src| src.words().any(|word| !machine[word].class.is_per_lane())).count()
        };
        if on_bus(first) > 1 || self.join(machine, results, &planned) != Some(results) {
            return None;
        }

        let modifiers = Modifiers { neg: negations(first), neg_hi: negations(second), ..Modifiers::default() };
        let mut packed = Inst { kind: Kind::Plain(op), modifiers, ..first.clone() };
        let mut gather = Vec::new();
        for (index, pair) in operands.into_iter().enumerate() {
            // One word for both halves stays a single register, whose pair is known only after allocation.
            let Some(pair) = pair else { continue };
            let tuple = machine.new_tuple(machine[pair[0]].class, 2, Constraint::None);
            gather.extend(tuple.words().zip(pair.map(Operand::from)));
            packed.srcs[index] = tuple.into();
            // `op_sel` makes the low half of the operation read the pair's high register. `op_sel_hi` does so for the
            // high half.
            let halves = if first.srcs[index] == pair[0].into() {
                &mut packed.modifiers.op_sel_hi
            } else {
                &mut packed.modifiers.op_sel
            };
            *halves |= 1 << index;
        }
        for pair in planned.into_iter().chain([results]) {
            for word in pair {
                self.pairs[word] = Some(pair);
            }
        }
        let tuple = machine.new_tuple(machine[results[0]].class, 2, Constraint::None);
        packed.defs[0] = tuple.into();
        let scatter = Inst::copy(results.into_iter().zip(tuple.words().map(Operand::from)), first.location);
        Some(vec![Inst::copy(gather, first.location), packed, scatter])
    }
}
