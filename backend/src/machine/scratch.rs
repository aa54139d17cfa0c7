//! Accesses to scratch memory, which is private to each lane.
//!
//! Machine IR has `scratch_` instructions on every target. Their address is the sum of the immediate offset and at most
//! one register, in bytes from the start of the lane's frame. Processors without architected scratch get a buffer
//! instruction in the end, whose descriptor is kept in the first four SGPRs:
//!
//! ```text
//! scratch_load_dword v1, v0, off offset:8    =>    buffer_load_dword v1, v0, s[0:3], 0 offen offset:8
//! ```
//!
//! That buffer interleaves the lanes word by word, so an instruction there moves one word at most.

use smallvec::SmallVec;
use wavesmith_isa::{self as isa, Addressing, Chip, Modifiers, Op, Reg};

use super::physical::Physical;

/// Where a kernel keeps the descriptor of its wave's scratch memory, if it needs one.
pub const DESCRIPTOR: Reg = Reg::sgpr(0, 4);

/// The loads and stores of 1 to 4 words.
const WORD_OPS: [(Op, Op); 4] = [
    (Op::ScratchLoadDword, Op::ScratchStoreDword),
    (Op::ScratchLoadDwordx2, Op::ScratchStoreDwordx2),
    (Op::ScratchLoadDwordx3, Op::ScratchStoreDwordx3),
    (Op::ScratchLoadDwordx4, Op::ScratchStoreDwordx4),
];

/// The load and the store of so many words.
pub fn word_ops(words: u8) -> (Op, Op) {
    WORD_OPS[usize::from(words) - 1]
}

/// The most words that one instruction moves.
pub fn widest_access(chip: Chip) -> u8 {
    if chip.has_architected_scratch() { 4 } else { 1 }
}

/// Splits a constant offset into a part for a register and an immediate. The first part is a round number, so that
/// neighbouring accesses share it.
pub fn split_offset(offset: u32, chip: Chip) -> (u32, i32) {
    const BUFFER_REACH: u32 = 1 << 12;
    let reach =
        if chip.has_architected_scratch() { chip.global_offsets().end().unsigned_abs() + 1 } else { BUFFER_REACH };
    let near = offset % reach;
    (offset - near, near as i32)
}

/// The instruction that does the work of the `scratch_` instruction `op` on `chip`, if there is one. In a buffer
/// instruction, the scalar offset counts the bytes of all lanes together.
pub fn real_instruction(op: Op, access: Physical, chip: Chip) -> Option<(Op, Physical)> {
    if chip.has_architected_scratch() {
        return Some((op, access));
    }
    let op = match op {
        Op::ScratchLoadUbyte => Op::BufferLoadUbyte,
        Op::ScratchLoadSbyte => Op::BufferLoadSbyte,
        Op::ScratchLoadUshort => Op::BufferLoadUshort,
        Op::ScratchLoadSshort => Op::BufferLoadSshort,
        Op::ScratchLoadDword => Op::BufferLoadDword,
        Op::ScratchStoreByte => Op::BufferStoreByte,
        Op::ScratchStoreShort => Op::BufferStoreShort,
        Op::ScratchStoreDword => Op::BufferStoreDword,
        _ => return None,
    };
    let &[vector_offset, ref data @ .., scalar_offset] = &access.srcs[..] else { return None };
    let scalar_offset = if scalar_offset == isa::Operand::Off { isa::Operand::b32(0) } else { scalar_offset };
    let addressing = if vector_offset == isa::Operand::Off { Addressing::empty() } else { Addressing::OFFSET };
    let mut srcs = SmallVec::from_slice(data);
    srcs.extend([vector_offset, DESCRIPTOR.into(), scalar_offset]);
    Some((op, Physical { defs: access.defs, srcs, modifiers: Modifiers { addressing, ..access.modifiers } }))
}
