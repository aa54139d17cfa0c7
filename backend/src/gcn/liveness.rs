//! The words that are live at the end of each block.
//!
//! Each word is traced back from its uses to its definitions, along the lanes' edges if it is per-lane and the wave's
//! otherwise, so the work is proportional to the answer.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::machine::{Block, Program, Word};
use crate::Error;

pub type Predecessors = SecondaryMap<Block, SmallVec<[Block; 2]>>;

pub struct Liveness {
    live_out: SecondaryMap<Block, Vec<Word>>,
}

impl Liveness {
    /// Fails if some path reads a word that it has not written.
    pub fn compute(program: &Program) -> Result<Liveness, Error> {
        let (wave, lane) = (predecessors(program, false), predecessors(program, true));
        let mut live_out: SecondaryMap<Block, Vec<Word>> = SecondaryMap::with_capacity(program.blocks.len());
        // For each block, the last word that was found to be written in it, and live into it.
        let mut writes: SecondaryMap<Block, PackedOption<Word>> = SecondaryMap::with_capacity(program.blocks.len());
        let mut live_in = writes.clone();
        let mut work = Vec::new();

        for mentions in crossing_mentions(program).chunk_by(|a, b| a.0 == b.0) {
            let word = mentions[0].0;
            for &(_, block, mention) in mentions {
                match mention {
                    Mention::Written => writes[block] = word.into(),
                    Mention::ReadFirst => {
                        live_in[block] = word.into();
                        work.push(block);
                    }
                }
            }
            let predecessors = if program[word].pool.is_per_lane() { &lane } else { &wave };
            while let Some(block) = work.pop() {
                if block == program.layout[0] {
                    return Err(Error::internal("liveness", format_args!("{word} may be read before it is written")));
                }
                for &before in &predecessors[block] {
                    if live_out[before].last() != Some(&word) {
                        live_out[before].push(word);
                    }
                    if writes[before] != word.into() && live_in[before] != word.into() {
                        live_in[before] = word.into();
                        work.push(before);
                    }
                }
            }
        }
        Ok(Liveness { live_out })
    }

    pub fn live_out(&self, block: Block) -> &[Word] {
        &self.live_out[block]
    }
}

pub fn predecessors(program: &Program, of_lanes: bool) -> Predecessors {
    let mut predecessors = Predecessors::with_capacity(program.blocks.len());
    for &block in &program.layout {
        if of_lanes {
            program[block].lane_successors.iter().for_each(|&next| predecessors[next].push(block));
        } else {
            program[block].terminator.successors().for_each(|next| predecessors[next].push(block));
        }
    }
    predecessors
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    /// Before any write in the same block.
    ReadFirst,
    Written,
}

/// Where the words that cross a block boundary are mentioned, sorted by word.
fn crossing_mentions(program: &Program) -> Vec<(Word, Block, Mention)> {
    let mut mentions = Vec::new();
    let mut seen_in: SecondaryMap<Word, PackedOption<Block>> = SecondaryMap::with_capacity(program.words.len());
    let mut crosses: SecondaryMap<Word, bool> = SecondaryMap::with_capacity(program.words.len());
    for &block in &program.layout {
        for inst in &program[block].insts {
            for word in inst.read() {
                if std::mem::replace(&mut seen_in[word], block.into()) != block.into() {
                    crosses[word] = true;
                    mentions.push((word, block, Mention::ReadFirst));
                }
            }
            for word in inst.written() {
                seen_in[word] = block.into();
                mentions.push((word, block, Mention::Written));
            }
        }
    }
    mentions.retain(|&(word, ..)| crosses[word]);
    mentions.sort_unstable();
    mentions
}
