//! Blocks, their edges, and the function that they make up.

use std::ops::{Index, IndexMut};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::inst::{Block, Inst, Kind, Tie};
use super::operand::{Constraint, RegisterClass, Tuple, Word, WordData};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// SCC, as the block's last instruction left it.
    Scc(bool),
    /// EXEC is empty.
    NoLanes,
}

/// Where the wave goes after a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Block),
    Branch {
        when: Condition,
        taken: Block,
        otherwise: Block,
    },
    #[default]
    End,
}

impl Terminator {
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let (first, second) = match self {
            Terminator::Jump(target) => (Some(target), None),
            Terminator::Branch { taken, otherwise, .. } => (Some(taken), Some(otherwise)),
            Terminator::End => (None, None),
        };
        first.into_iter().chain(second)
    }

    pub fn reads_scc(self) -> bool {
        matches!(self, Terminator::Branch { when: Condition::Scc(_), .. })
    }
}

/// One of the two graphs over the blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    Wave,
    Lanes,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// The blocks that a lane which is active in this one may be active in next.
    pub lane_successors: SmallVec<[Block; 2]>,
    pub loop_depth: u16,
    /// The block runs only on the way to a panic.
    pub cold: bool,
    /// The block is inside a whole-wave region, so lanes that were off outside the region run it too.
    pub in_whole_wave: bool,
    /// Only the groups that leave a specialised kernel for its general copy run the block.
    pub in_general_copy: bool,
}

impl BlockData {
    pub fn successors(&self, edges: Edges) -> SmallVec<[Block; 2]> {
        match edges {
            Edges::Wave => self.terminator.successors().collect(),
            Edges::Lanes => self.lane_successors.clone(),
        }
    }

    /// A guess at how often the block runs.
    pub fn weight(&self) -> u32 {
        if self.cold { 0 } else { 1 << (3 * self.loop_depth.min(6)) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct MachineFunction {
    pub words: PrimaryMap<Word, WordData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in use, entry first. Only a loop's back edge points to an earlier one.
    pub layout: Vec<Block>,
    /// How much of each lane's scratch memory has been given out as areas. Spill slots come after the areas.
    pub frame_bytes: u32,
    /// For each piece that splitting has made of a word, that word.
    originals: SecondaryMap<Word, PackedOption<Word>>,
}

impl MachineFunction {
    /// Reserves an area of each lane's scratch memory, and returns its offset. That is a multiple of 16.
    pub fn new_frame_area(&mut self, bytes: u32) -> u32 {
        let offset = self.end_of_frame();
        self.frame_bytes = offset.saturating_add(bytes);
        offset
    }

    /// Where the next area, or the first spill slot, starts.
    pub fn end_of_frame(&self) -> u32 {
        self.frame_bytes.checked_next_multiple_of(16).unwrap_or(u32::MAX)
    }

    /// Words that stand for those of `original` in one operand, and can have other registers than its other operands.
    pub fn new_piece(&mut self, original: Tuple, class: RegisterClass, constraint: Constraint) -> Tuple {
        let piece = self.new_tuple(class, original.len, constraint);
        for (word, original) in piece.words().zip(original.words()) {
            self.originals[word] = original.into();
        }
        piece
    }

    /// The word that `word` is a piece of, or else itself.
    pub fn original(&self, word: Word) -> Word {
        self.originals[word].expand().unwrap_or(word)
    }

    /// Whether any word is a piece of another.
    pub fn is_split(&self) -> bool {
        !self.originals.is_empty()
    }

    pub fn new_tuple(&mut self, class: RegisterClass, len: u8, constraint: Constraint) -> Tuple {
        let first = self.words.next_key();
        for position in 0..len {
            let constraint = match constraint {
                Constraint::Fixed(base) => Constraint::Fixed(base + u16::from(position)),
                other => other,
            };
            self.words.push(WordData { class, position, constraint });
        }
        Tuple { first, len }
    }

    /// The blocks of the outermost loops that hold a barrier, including those that lead out of them.
    pub fn blocks_of_barrier_loops(&self) -> EntitySet<Block> {
        let is_in_loop = |&block: &Block| self[block].loop_depth > 0;
        let has_barrier = |&block: &Block| self[block].insts.iter().any(|inst| inst.kind == Kind::Barrier);
        let loops = self.layout.split(|block| !is_in_loop(block));
        let mut blocks = EntitySet::new();
        blocks.extend(loops.filter(|body| body.iter().any(has_barrier)).flatten().copied());
        blocks
    }

    pub fn may_panic(&self) -> bool {
        self.insts().any(|inst| inst.kind == Kind::RecordPanic)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout.iter().flat_map(|&block| &self[block].insts)
    }
}

impl Inst {
    /// Whether the last source must get the registers of the result. For a matrix instruction, the allocator decides.
    pub fn is_tied(&self, machine: &MachineFunction) -> bool {
        let is_chosen = || self.read().last().is_some_and(|word| machine[word].constraint == Constraint::Tied);
        self.tie().is_some_and(|tie| tie == Tie::Same || is_chosen())
    }

    /// The class of the results, if the instruction runs with waiting lanes turned on.
    pub fn whole_wave_class(&self, machine: &MachineFunction) -> Option<RegisterClass> {
        self.written().map(|word| machine[word].class).find(|class| matches!(class, RegisterClass::WholeWave(_)))
    }
}

impl Index<Word> for MachineFunction {
    type Output = WordData;

    fn index(&self, word: Word) -> &WordData {
        &self.words[word]
    }
}

impl Index<Block> for MachineFunction {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for MachineFunction {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
