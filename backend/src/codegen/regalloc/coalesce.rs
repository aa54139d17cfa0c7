//! Coalescing: groups words that should get their registers together.
//!
//! A *bundle* is a row of columns, and each column will be one register. At first each tuple is a bundle, with a column
//! for each word. Then, for each move, the most frequent first, the two bundles are laid over each other so that the
//! move's source and destination are in one column. If no column then has two different values live at once, the
//! bundles are merged and the move costs nothing.
//!
//! ```text
//! %t0, %t1 = copy %a, %b          [%t0 | %t1]  [%a]  [%b]    =>    [%t0 %a | %t1 %b]
//! ```
//!
//! A tied source and its result are merged before any move, while nothing can stand in their way.
//!
//! Words that hold the same value may overlap in a column. That is the value-based interference of Boissinot and
//! others, "Revisiting out-of-SSA translation for correctness, code quality, and efficiency" (2009).

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::{SmallVec, smallvec};

use super::intervals::{Intervals, Span};
use crate::codegen::hardware::Hardware;
use crate::machine::{Constraint, Inst, MachineFunction, Operand, RegisterClass, Word};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bundle(u32);
entity_impl!(Bundle, "bundle");

/// The spans in which one register is in use, in order, each with the word that names the value in it.
pub type Column = SmallVec<[(Span, Word); 2]>;

pub struct BundleData {
    pub class: RegisterClass,
    /// Empty once the bundle has been merged into another.
    pub columns: SmallVec<[Column; 2]>,
    pub words: SmallVec<[Word; 4]>,
    pub alignment: Alignment,
    pub fixed: Option<u16>,
    pub prefers_vcc: bool,
    /// Hints from the moves that could not be coalesced: a column, and the word at the move's other end.
    pub partners: SmallVec<[(u8, Word); 2]>,
}

/// The first register is `remainder` more than a multiple of `modulus`, which is a power of two.
#[derive(Clone, Copy)]
pub struct Alignment {
    pub modulus: u8,
    pub remainder: u8,
}

impl Alignment {
    /// What a bundle's first register must satisfy, for its column `column` to have this alignment.
    fn at(self, column: u8) -> Alignment {
        Alignment { remainder: self.remainder.wrapping_sub(column) & (self.modulus - 1), ..self }
    }

    /// Both alignments at once, unless they contradict each other.
    fn and(self, other: Alignment) -> Option<Alignment> {
        let (weak, strong) = if self.modulus < other.modulus { (self, other) } else { (other, self) };
        (strong.remainder % weak.modulus == weak.remainder).then_some(strong)
    }

    pub fn allows(self, register: u16) -> bool {
        register % u16::from(self.modulus) == u16::from(self.remainder)
    }
}

pub struct Bundles {
    pub bundles: PrimaryMap<Bundle, BundleData>,
    /// Each live word's bundle and column.
    pub positions: SecondaryMap<Word, (Bundle, u8)>,
}

/// A merged bundle may be wider than both of its parts only up to this many columns. Wide bundles are hard to place.
const WIDEST_OVERHANG: usize = 4;

impl Bundles {
    pub fn build(machine: &MachineFunction, intervals: &Intervals, hardware: &Hardware) -> Bundles {
        let mut this = Bundles::of_tuples(machine, intervals, hardware);
        for inst in machine.insts().filter(|inst| inst.is_tied(machine)) {
            let (result, source) = result_and_last_source(inst).expect("tied operands are registers");
            let is_merged = this.merge(result, source);
            debug_assert!(is_merged, "a tied source dies where its result is written");
        }
        let mut moves = Vec::new();
        for block in machine.layout.iter().map(|&block| &machine[block]).filter(|block| !block.cold) {
            for inst in &block.insts {
                // A multiply-add has a shorter encoding if its result replaces its addend, so the two count as a move
                // of the lowest priority.
                if inst.op().is_some_and(|op| hardware.accumulates(op)) {
                    moves.extend(result_and_last_source(inst).map(|(to, from)| (0, to, from)));
                }
                for (to, from) in inst.moves() {
                    moves.extend(from.words().map(|from| (block.weight(), to, from)));
                }
            }
        }
        moves.retain(|&(_, to, from)| machine[to].class == machine[from].class);
        moves.sort_by_key(|&(weight, ..)| Reverse(weight));
        moves.retain(|&(_, to, from)| !this.merge(to, from));
        for (_, to, from) in moves {
            for (ours, theirs) in [(to, from), (from, to)] {
                let (bundle, column) = this.positions[ours];
                this.bundles[bundle].partners.push((column, theirs));
            }
        }
        this
    }

    /// One bundle for each run of words that some operand needs to be adjacent, and one for each other live word.
    fn of_tuples(machine: &MachineFunction, intervals: &Intervals, hardware: &Hardware) -> Bundles {
        let mut follows_previous: SecondaryMap<Word, bool> = SecondaryMap::with_capacity(machine.words.len());
        let mut moduli: SecondaryMap<Word, u8> = SecondaryMap::with_default(1);
        for tuple in machine.insts().flat_map(|inst| inst.defs.iter().chain(&inst.srcs)).filter_map(|it| it.tuple()) {
            if tuple.len > 1 {
                for word in tuple.words().skip(1) {
                    follows_previous[word] = true;
                }
                moduli[tuple.first] =
                    moduli[tuple.first].max(hardware.alignment(machine[tuple.first].class, tuple.len));
            }
        }

        let values = copied_values(machine);
        let mut bundles: PrimaryMap<Bundle, BundleData> = PrimaryMap::with_capacity(machine.words.len() / 2);
        let mut positions = SecondaryMap::with_default((Bundle::new(0), 0));
        positions.resize(machine.words.len());
        for (word, data) in machine.words.iter().filter(|&(word, _)| !intervals[word].is_empty()) {
            if !follows_previous[word] {
                bundles.push(BundleData {
                    class: data.class,
                    columns: SmallVec::new(),
                    words: SmallVec::new(),
                    alignment: Alignment { modulus: 1, remainder: 0 },
                    fixed: if let Constraint::Fixed(register) = data.constraint { Some(register) } else { None },
                    prefers_vcc: data.constraint == Constraint::PrefersVcc,
                    partners: SmallVec::new(),
                });
            }
            let (bundle, data) = bundles.last_mut().expect("a tuple's first word comes first");
            let column = data.columns.len() as u8;
            let alignment = Alignment { modulus: moduli[word], remainder: 0 }.at(column);
            data.alignment = data.alignment.and(alignment).expect("selection uses only aligned parts of a tuple");
            data.columns.push(intervals[word].iter().map(|&span| (span, values[word.index()])).collect());
            data.words.push(word);
            positions[word] = (bundle, column);
        }
        Bundles { bundles, positions }
    }

    /// Merges the bundles of two words so that the words are in one column. Returns whether that was possible.
    fn merge(&mut self, a: Word, b: Word) -> bool {
        let (mut kept, mut kept_column) = self.positions[a];
        let (mut gone, mut gone_column) = self.positions[b];
        if kept == gone {
            return kept_column == gone_column;
        }
        if self.bundles[kept].words.len() < self.bundles[gone].words.len() {
            std::mem::swap(&mut kept, &mut gone);
            std::mem::swap(&mut kept_column, &mut gone_column);
        }
        let ours = &self.bundles[kept];
        let theirs = &self.bundles[gone];
        // How far each bundle's columns move to the right.
        let our_shift = gone_column.saturating_sub(kept_column);
        let their_shift = kept_column.saturating_sub(gone_column);
        let width = (ours.columns.len() + usize::from(our_shift)).max(theirs.columns.len() + usize::from(their_shift));
        let Some(alignment) = ours.alignment.at(our_shift).and(theirs.alignment.at(their_shift)) else { return false };
        let mut shared = ours.columns[usize::from(their_shift)..].iter().zip(&theirs.columns[usize::from(our_shift)..]);
        if ours.fixed.or(theirs.fixed).is_some()
            || width > ours.columns.len().max(theirs.columns.len()).max(WIDEST_OVERHANG)
            || shared.any(|(ours, theirs)| interfere(ours, theirs))
        {
            return false;
        }

        let theirs = &mut self.bundles[gone];
        let columns = std::mem::take(&mut theirs.columns);
        let words = std::mem::take(&mut theirs.words);
        let prefers_vcc = theirs.prefers_vcc;
        let ours = &mut self.bundles[kept];
        if our_shift > 0 {
            let padding: SmallVec<[Column; 2]> = smallvec![Column::new(); our_shift.into()];
            ours.columns.insert_many(0, padding);
            for &word in &ours.words {
                self.positions[word].1 += our_shift;
            }
        }
        ours.columns.resize(width, Column::new());
        for (into, column) in ours.columns[usize::from(their_shift)..].iter_mut().zip(columns) {
            for entry in column {
                insert(into, entry);
            }
        }
        for word in words {
            self.positions[word] = (kept, self.positions[word].1 + their_shift);
            ours.words.push(word);
        }
        ours.alignment = alignment;
        ours.prefers_vcc |= prefers_vcc;
        true
    }
}

/// The first word of each.
fn result_and_last_source(inst: &Inst) -> Option<(Word, Word)> {
    inst.written().next().zip(inst.srcs.last()?.words().next())
}

/// For each word, the word that names its value: a word whose only definition is a move has that of its source.
fn copied_values(machine: &MachineFunction) -> Vec<Word> {
    let mut values: Vec<Word> = machine.words.keys().collect();
    let definitions = definition_counts(machine);
    for (to, from) in machine.insts().flat_map(|inst| inst.moves()) {
        if let (1, Operand::Registers(from)) = (definitions[to], from)
            && machine[to].class == machine[from.first].class
        {
            values[to.index()] = values[from.first.index()];
        }
    }
    values
}

/// The entries of `column` that overlap `span`.
fn overlapping(column: &Column, span: Span) -> std::ops::Range<usize> {
    let first = column.partition_point(|(other, _)| other.end <= span.start);
    first..first + column[first..].iter().take_while(|(other, _)| other.start < span.end).count()
}

fn interfere(ours: &Column, theirs: &Column) -> bool {
    theirs.iter().any(|&(span, value)| ours[overlapping(ours, span)].iter().any(|&(_, other)| other != value))
}

fn insert(column: &mut Column, (mut span, value): (Span, Word)) {
    let replaced = overlapping(column, span);
    let at = replaced.start;
    for (other, _) in column.drain(replaced) {
        span = Span { start: span.start.min(other.start), end: span.end.max(other.end) };
    }
    column.insert(at, (span, value));
}

/// How many definitions each word has, saturating.
fn definition_counts(machine: &MachineFunction) -> SecondaryMap<Word, u8> {
    let mut counts: SecondaryMap<Word, u8> = SecondaryMap::with_capacity(machine.words.len());
    for word in machine.insts().flat_map(|inst| inst.written()) {
        counts[word] = counts[word].saturating_add(1);
    }
    counts
}
