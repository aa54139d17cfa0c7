//! What splitting knows of the code before it starts: its variables, where they are live, and when each is next read.
//!
//! A *variable* is one column of a bundle. Its words never hold different values at once, so it needs one place at a
//! time, and the moves that were coalesced stay free wherever that place is.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::codegen::regalloc::coalesce::{Bundle, Bundles};
use crate::machine::liveness::Liveness;
use crate::machine::{Block, Inst, Kind, MachineFunction, RegisterClass, Word};

/// The columns of one bundle have consecutive numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

impl Variable {
    pub fn plus(self, columns: u16) -> Variable {
        Variable(self.0 + u32::from(columns))
    }
}

/// The number of an instruction, counted through the blocks in layout order.
pub type Position = u32;

/// The two register files that splitting hands out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    Vector,
    Accumulator,
}

impl File {
    pub const BOTH: [File; 2] = [File::Vector, File::Accumulator];

    pub fn of(class: RegisterClass) -> Option<File> {
        File::BOTH.into_iter().find(|file| file.class() == class)
    }

    pub fn class(self) -> RegisterClass {
        if self == File::Vector { RegisterClass::Vector } else { RegisterClass::Accumulator }
    }

    pub fn other(self) -> File {
        if self == File::Vector { File::Accumulator } else { File::Vector }
    }
}

/// One `T` for each [`File`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PerFile<T>(pub [T; 2]);

impl<T> std::ops::Index<File> for PerFile<T> {
    type Output = T;

    fn index(&self, file: File) -> &T {
        &self.0[file as usize]
    }
}

impl<T> std::ops::IndexMut<File> for PerFile<T> {
    fn index_mut(&mut self, file: File) -> &mut T {
        &mut self.0[file as usize]
    }
}

pub struct VariableData {
    pub bundle: Bundle,
    pub column: u16,
    /// Where instructions want it.
    pub file: File,
    /// It is never live from here on.
    pub end: Position,
    /// The instructions that read it, outside cold blocks, and those that write it. Coalesced moves do neither.
    reads: Vec<Position>,
    writes: Vec<Position>,
}

impl VariableData {
    pub fn is_written_in(&self, range: Range<Position>) -> bool {
        first_from(&self.writes, range.start).is_some_and(|write| write < range.end)
    }
}

fn first_from(positions: &[Position], start: Position) -> Option<Position> {
    positions.get(positions.partition_point(|&position| position < start)).copied()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub positions: Range<Position>,
    parent: Option<Loop>,
    /// The most variables that are live at once.
    pub peak: PerFile<usize>,
}

#[derive(Clone, Default)]
pub struct BlockFacts {
    pub start: Position,
    /// In order.
    pub live_in: Vec<Variable>,
    pub innermost_loop: Option<Loop>,
}

/// How one instruction changes which variables are live.
#[derive(Clone, Default)]
pub struct Effect {
    /// The sources whose present values nothing needs afterwards.
    pub dying: SmallVec<[Variable; 4]>,
    /// The results that nothing reads.
    pub unused: SmallVec<[Variable; 2]>,
}

/// When a variable is next read. A read outside the present loop comes after any inside it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NextUse {
    pub loops_left: u16,
    /// Past the loop's end, if the read is in its next iteration.
    position: Position,
}

pub struct Variables {
    of_word: SecondaryMap<Word, PackedOption<Variable>>,
    pub data: PrimaryMap<Variable, VariableData>,
    pub blocks: SecondaryMap<Block, BlockFacts>,
    pub loops: PrimaryMap<Loop, LoopData>,
    /// By position.
    pub effects: Vec<Effect>,
    pub peak: PerFile<usize>,
}

impl Variables {
    pub fn new(machine: &MachineFunction, liveness: &Liveness, bundles: &Bundles) -> Variables {
        let mut this = Variables {
            of_word: SecondaryMap::with_capacity(machine.words.len()),
            data: PrimaryMap::new(),
            blocks: SecondaryMap::with_capacity(machine.blocks.len()),
            loops: PrimaryMap::new(),
            effects: vec![Effect::default(); machine.insts().count()],
            peak: PerFile::default(),
        };
        this.number(bundles);
        this.find_mentions(machine);
        this.find_loops(machine);
        this.find_liveness(machine, liveness);
        this
    }

    /// `None` for a word of a class that has its registers already.
    pub fn of(&self, word: Word) -> Option<Variable> {
        self.of_word[word].expand()
    }

    /// The first column of the bundle of `variable`.
    pub fn first_column(&self, variable: Variable) -> Variable {
        Variable::new(variable.index() - usize::from(self.data[variable].column))
    }

    /// Whether `second` is the column after `first` in one bundle.
    pub fn are_neighbours(&self, first: Variable, second: Variable) -> bool {
        second == first.plus(1) && self.data[second].column > 0
    }

    /// The first read of `variable` from `now` on, which is in the loop `inside`. The second result is the last position
    /// in that loop for which the answer holds.
    pub fn next_use(&self, variable: Variable, now: Position, mut inside: Option<Loop>) -> (NextUse, Position) {
        let reads = &self.data[variable].reads;
        let next = first_from(reads, now).unwrap_or(Position::MAX);
        let mut loops_left = 0;
        while let Some(LoopData { positions, parent, .. }) = inside.map(|it| &self.loops[it]) {
            if next < positions.end {
                break;
            }
            if let Some(first) = first_from(reads, positions.start).filter(|&first| first < now) {
                return (NextUse { loops_left, position: positions.end + (first - positions.start) }, next);
            }
            inside = *parent;
            loops_left += 1;
        }
        (NextUse { loops_left, position: next }, next)
    }

    fn number(&mut self, bundles: &Bundles) {
        for (bundle, data) in &bundles.bundles {
            let Some(file) = File::of(data.class) else { continue };
            let first = self.data.next_key();
            for (column, spans) in (0..).zip(&data.columns) {
                let end = spans.last().map_or(0, |(span, _)| span.end.div_ceil(2));
                self.data.push(VariableData { bundle, column, file, end, reads: Vec::new(), writes: Vec::new() });
            }
            for &word in &data.words {
                self.of_word[word] = first.plus(bundles.positions[word].1.into()).into();
            }
        }
    }

    fn find_mentions(&mut self, machine: &MachineFunction) {
        let mut position = 0;
        for &block in &machine.layout {
            self.blocks[block].start = position;
            for inst in &machine[block].insts {
                let (read, written) = self.mentions(inst);
                for variable in read.into_iter().filter(|_| !machine[block].cold) {
                    self.data[variable].reads.push(position);
                }
                for variable in written {
                    self.data[variable].writes.push(position);
                }
                position += 1;
            }
        }
    }

    /// The variables that `inst` reads, and those that it writes, apart from coalesced moves.
    fn mentions(&self, inst: &Inst) -> (Vec<Variable>, Vec<Variable>) {
        if inst.kind != Kind::Copy {
            let read = inst.read().filter_map(|word| self.of(word)).collect();
            return (read, inst.written().filter_map(|word| self.of(word)).collect());
        }
        let ends = inst.moves().map(|(to, from)| (from.words().find_map(|word| self.of(word)), self.of(to)));
        let real_moves: Vec<_> = ends.filter(|(from, to)| from != to).collect();
        (real_moves.iter().filter_map(|it| it.0).collect(), real_moves.iter().filter_map(|it| it.1).collect())
    }

    /// A loop reaches from the target of a lane's edge that leads backwards to the last source of such an edge.
    fn find_loops(&mut self, machine: &MachineFunction) {
        let mut last_latch: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
        let mut passed = EntitySet::new();
        for (index, &block) in machine.layout.iter().enumerate() {
            passed.insert(block);
            for &next in machine[block].lane_successors.iter().filter(|&&next| passed.contains(next)) {
                last_latch[next] = Some(index);
            }
        }

        let mut open: Vec<(Loop, usize)> = Vec::new();
        for (index, &block) in machine.layout.iter().enumerate() {
            let start = self.blocks[block].start;
            if let Some(latch) = last_latch[block] {
                let parent = open.last().map(|entry| entry.0);
                let data = LoopData { header: block, positions: start..start, parent, peak: PerFile::default() };
                open.push((self.loops.push(data), latch));
            }
            self.blocks[block].innermost_loop = open.last().map(|entry| entry.0);
            while let Some((closed, _)) = open.pop_if(|(_, latch)| *latch <= index) {
                self.loops[closed].positions.end = start + machine[block].insts.len() as Position;
            }
        }
    }

    fn find_liveness(&mut self, machine: &MachineFunction, liveness: &Liveness) {
        let mut live = LiveSet::default();
        for &block in &machine.layout {
            let insts = &machine[block].insts;
            let start = self.blocks[block].start as usize;
            for &word in liveness.live_out(block) {
                live.insert(self, word);
            }
            for (position, inst) in (start..start + insts.len()).zip(insts).rev() {
                let unused = live.dead_among(self, inst.written());
                for word in inst.written() {
                    live.remove(self, word);
                }
                let dying = live.dead_among(self, inst.read());
                for word in inst.read() {
                    live.insert(self, word);
                }
                self.effects[position] = Effect { dying, unused };
            }

            let mentioned = liveness.live_out(block).iter().copied().chain(insts.iter().flat_map(Inst::read));
            let mut live_in: Vec<Variable> = mentioned.filter_map(|word| live.remove(self, word)).collect();
            live_in.sort_unstable();
            self.blocks[block].live_in = live_in;
            self.note_peak(block, std::mem::take(&mut live.peak));
        }
    }

    fn note_peak(&mut self, block: Block, peak: PerFile<usize>) {
        for file in File::BOTH {
            self.peak[file] = self.peak[file].max(peak[file]);
            let mut inside = self.blocks[block].innermost_loop;
            while let Some(data) = inside.map(|it| &mut self.loops[it]) {
                data.peak[file] = data.peak[file].max(peak[file]);
                inside = data.parent;
            }
        }
    }
}

/// The words that are live during a backward walk. A variable is live while any of its words is.
#[derive(Default)]
struct LiveSet {
    words: EntitySet<Word>,
    words_in: SecondaryMap<Variable, u32>,
    count: PerFile<usize>,
    peak: PerFile<usize>,
}

impl LiveSet {
    fn insert(&mut self, variables: &Variables, word: Word) {
        let Some(variable) = variables.of(word).filter(|_| self.words.insert(word)) else { return };
        self.words_in[variable] += 1;
        if self.words_in[variable] == 1 {
            let file = variables.data[variable].file;
            self.count[file] += 1;
            self.peak[file] = self.peak[file].max(self.count[file]);
        }
    }

    /// Returns the variable, if `word` was the last of its words to be live.
    fn remove(&mut self, variables: &Variables, word: Word) -> Option<Variable> {
        let variable = variables.of(word).filter(|_| self.words.remove(word))?;
        self.words_in[variable] -= 1;
        if self.words_in[variable] > 0 {
            return None;
        }
        self.count[variables.data[variable].file] -= 1;
        Some(variable)
    }

    /// In order, and each once.
    fn dead_among<A>(&self, variables: &Variables, words: impl Iterator<Item = Word>) -> SmallVec<A>
    where
        A: smallvec::Array<Item = Variable>,
    {
        let mut dead: SmallVec<A> =
            words.filter_map(|word| variables.of(word)).filter(|&variable| self.words_in[variable] == 0).collect();
        dead.sort_unstable();
        dead.dedup();
        dead
    }
}
