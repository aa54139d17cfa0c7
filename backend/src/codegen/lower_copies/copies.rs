//! Sequentialises a parallel copy into moves. None of them touches SCC.
//!
//! A move is emitted once no other move still has to read its destination. What is then left forms cycles, each of
//! which is broken by `v_swap_b32` or through a temporary register.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};
use wavesmith_isa::{File, Kind, Op, Operand, Reg};

use super::Lowerer;
use super::registers::Storage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MoveSource {
    Storage(Storage),
    Constant(u32),
}

impl MoveSource {
    fn is_scalar(self) -> bool {
        match self {
            MoveSource::Storage(Storage::Register(register)) => !register.is_vector(),
            MoveSource::Storage(Storage::Slot(_)) => false,
            MoveSource::Storage(Storage::Lane(..)) | MoveSource::Constant(_) => true,
        }
    }
}

/// Takes the first move whose destination no other has to read, for as long as there is one. `moves` are sorted by
/// destination. With spill slots there can be thousands, so the readers of each destination are counted only once.
fn take_ready(moves: &mut Vec<(Storage, MoveSource)>, ready: &mut Vec<(Storage, MoveSource)>) {
    let overwriting = |from: MoveSource| match from {
        MoveSource::Storage(read) => {
            moves.partition_point(|&(to, _)| to < read)..moves.partition_point(|&(to, _)| to <= read)
        }
        MoveSource::Constant(_) => 0..0,
    };
    let mut readers: SmallVec<[u32; 16]> = smallvec![0; moves.len()];
    for index in moves.iter().flat_map(|&(_, from)| overwriting(from)) {
        readers[index] += 1;
    }
    let mut free: BinaryHeap<_> = (0..moves.len()).filter(|&index| readers[index] == 0).map(Reverse).collect();
    while let Some(Reverse(next)) = free.pop() {
        ready.push(moves[next]);
        for index in overwriting(moves[next].1) {
            readers[index] -= 1;
            free.extend((readers[index] == 0).then_some(Reverse(index)));
        }
    }
    let mut readers = readers.into_iter();
    moves.retain(|_| readers.next() != Some(0));
}

impl Lowerer<'_> {
    pub(super) fn parallel_copy(&mut self, mut moves: Vec<(Storage, MoveSource)>) {
        moves.sort_by_key(|&(to, _)| to);
        moves.dedup();
        let mut ready = Vec::with_capacity(moves.len());
        loop {
            moves.retain(|&(to, from)| MoveSource::Storage(to) != from);
            take_ready(&mut moves, &mut ready);
            self.sequence(&ready);
            ready.clear();
            if moves.is_empty() {
                return;
            }
            self.break_cycle(&mut moves);
        }
    }

    /// Frees one destination. Every one of `moves` is on a cycle.
    fn break_cycle(&mut self, moves: &mut [(Storage, MoveSource)]) {
        let is_vgpr = |storage: Storage| matches!(storage, Storage::Register(register) if register.file == File::Vgpr);
        let needs_temporary =
            |&(_, from): &(Storage, MoveSource)| !matches!(from, MoveSource::Storage(storage) if is_vgpr(storage));
        if let Some((_, from)) = moves.iter_mut().find(|entry| needs_temporary(entry)) {
            let temporaries = if from.is_scalar() {
                self.registers.scalar_temporaries(0)
            } else {
                self.registers.vector_temporaries()
            };
            let saved = Storage::Register(temporaries.dword(1));
            self.single(saved, std::mem::replace(from, MoveSource::Storage(saved)));
        } else if let (Storage::Register(a), MoveSource::Storage(Storage::Register(b))) = moves[0] {
            self.op(Op::VSwapB32, &[a.into()], &[b.into()]);
            let [a, b] = [a, b].map(|register| MoveSource::Storage(Storage::Register(register)));
            for (_, from) in moves {
                *from = if *from == a {
                    b
                } else if *from == b {
                    a
                } else {
                    *from
                };
            }
        }
    }

    fn sequence(&mut self, mut moves: &[(Storage, MoveSource)]) {
        while let [(to, from), rest @ ..] = moves {
            let transferred = self.spill_or_reload(moves);
            if transferred > 0 {
                moves = &moves[transferred..];
                continue;
            }
            moves = match rest.split_first() {
                Some((&next, after)) if self.double((*to, *from), next) => after,
                _ => {
                    self.single(*to, *from);
                    rest
                }
            };
        }
    }

    /// Emits two moves as one 64-bit move, if they are the halves of an aligned pair. Returns whether it did.
    fn double(&mut self, low: (Storage, MoveSource), high: (Storage, MoveSource)) -> bool {
        let pair = |low: Storage, high: Storage| match (low, high) {
            (Storage::Register(low), Storage::Register(high)) if low.index % 2 == 0 && high == low.dword(1) => {
                Some(Reg { dwords: 2, ..low }).filter(|pair| pair.file != File::Agpr)
            }
            _ => None,
        };
        let source = match (low.1, high.1) {
            (MoveSource::Storage(low), MoveSource::Storage(high)) => pair(low, high).map(Operand::from),
            (MoveSource::Constant(low), MoveSource::Constant(high)) => {
                Operand::inline(u64::from(high) << 32 | u64::from(low), Kind::B64)
            }
            _ => None,
        };
        let Some((to, from)) = pair(low.0, high.0).zip(source) else { return false };
        let op = if to.is_vector() { Op::VMovB64 } else { Op::SMovB64 };
        let exists = self.hardware.supports(op) && (to.is_vector() || low.1.is_scalar());
        if exists {
            self.op(op, &[to.into()], &[from]);
        }
        exists
    }

    /// Emits one move, through a temporary where no instruction connects the two register files.
    fn single(&mut self, to: Storage, from: MoveSource) {
        if self.spill_or_reload(&[(to, from)]) > 0 {
            return;
        }
        let scalar = self.registers.scalar_temporaries(0).dword(0);
        let vector = self.registers.vector_temporaries().dword(0);
        let source = match from {
            MoveSource::Constant(bits) => Operand::b32(bits),
            MoveSource::Storage(Storage::Register(register)) => register.into(),
            MoveSource::Storage(Storage::Slot(_)) => return self.by_way_of(vector, to, from),
            MoveSource::Storage(Storage::Lane(register, lane)) => match to {
                Storage::Register(to) if !to.is_vector() => {
                    return self.op(Op::VReadlaneB32, &[to.into()], &[register.into(), Operand::b32(lane.into())]);
                }
                _ => return self.by_way_of(scalar, to, from),
            },
        };
        let is_inline = matches!(source, Operand::Inline(_));
        let is_accumulator = source.is_in(File::Agpr);
        match to {
            Storage::Lane(register, lane) if from.is_scalar() && !matches!(source, Operand::Literal(_)) => {
                self.op(Op::VWritelaneB32, &[register.into()], &[source, Operand::b32(lane.into())]);
            }
            Storage::Lane(..) => self.by_way_of(scalar, to, from),
            Storage::Slot(_) => self.by_way_of(vector, to, from),
            Storage::Register(register) => {
                let op = match register.file {
                    File::Vgpr if is_accumulator => Op::VAccvgprReadB32,
                    File::Vgpr => Op::VMovB32,
                    File::Agpr if is_inline || source.is_in(File::Vgpr) => Op::VAccvgprWriteB32,
                    _ if is_accumulator || register.file == File::Agpr => return self.by_way_of(vector, to, from),
                    _ if from.is_scalar() => Op::SMovB32,
                    _ => Op::VReadfirstlaneB32,
                };
                self.op(op, &[register.into()], &[source]);
            }
        }
    }

    fn by_way_of(&mut self, temporary: Reg, to: Storage, from: MoveSource) {
        self.single(Storage::Register(temporary), from);
        self.single(to, MoveSource::Storage(Storage::Register(temporary)));
    }
}
