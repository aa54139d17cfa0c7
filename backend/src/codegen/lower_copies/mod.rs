//! Lowering after register allocation: from machine IR to flat code on physical registers.
//!
//! Requires an allocation of the function. Ensures that every instruction has an encoding, that no parallel copy or
//! block is left, and that the code would be right if each instruction took effect at once.
//!
//! ```text
//! block1: v0, v1, v2 = copy v1, v0, v2            L1: v_swap_b32 v0, v1
//!         jump block2                       =>    L2: ...
//! block2: ...
//! ```
//!
//! [`instructions`] rewrites each instruction, [`copies`] turns parallel copies into moves, and [`layout`] orders the
//! blocks and removes needless jumps. Of the two versions of an EXEC update that selection may have emitted, the right
//! one is kept here. The [`panic_routine`] goes last.

mod copies;
mod indexed;
mod instructions;
mod layout;
mod panic_routine;
mod registers;
mod scratch;

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};
use wavesmith_hsaco::EntryState;
use wavesmith_isa::{Class, File, Generation, Op, Reg, Usage};

use self::copies::MoveSource;
use self::layout::{Blocks, Code, Ending};
pub use self::registers::Registers;
use self::registers::Storage;
use super::flat::{Action, Item, Label, Origin};
use super::hardware::Hardware;
use super::mask_op::MaskOp;
use super::regalloc::Allocation;
use crate::Error;
use crate::machine::{Block, Condition, Inst, Kind, MachineFunction, Operand, Presence, Terminator, Word};

/// A branch around a block with no active lane is dropped if the block has at most this many cheap instructions.
const MAX_UNSKIPPED: usize = 4;

pub struct Lowered {
    pub items: Vec<Item>,
    pub usage: Usage,
    /// A pair of scalar registers that is free at every branch, for long branches. `usage` does not count it.
    pub spare: Reg,
}

pub fn lower_copies(
    machine: &MachineFunction,
    allocation: &Allocation,
    hardware: &Hardware,
    entry: &EntryState,
    group_size: Option<[u32; 3]>,
) -> Result<Lowered, Error> {
    let registers = Registers::new(machine, allocation, hardware);
    let mut lowerer = Lowerer {
        machine,
        hardware,
        usage: registers.usage(),
        registers,
        panic_routine: Label(machine.blocks.len() as u32),
        reads: SecondaryMap::with_capacity(machine.words.len()),
        items: Vec::new(),
        origin: Default::default(),
        illegal: None,
    };
    for inst in machine.insts() {
        if lowerer.is_present(inst) {
            for word in inst.read() {
                lowerer.reads[word] = lowerer.reads[word].saturating_add(1);
            }
        }
    }
    let mut blocks = Blocks::with_capacity(machine.blocks.len());
    if let Some(buffer) = entry.scratch {
        lowerer.scratch_prologue(buffer);
    }
    let barrier_loops = machine.blocks_of_barrier_loops();
    for &block in &machine.layout {
        lowerer.origin.in_barrier_loop = barrier_loops.contains(block);
        lowerer.origin.in_whole_wave = machine[block].in_whole_wave;
        lowerer.origin.in_general_copy = machine[block].in_general_copy;
        blocks[block] = lowerer.block(block);
    }
    let order = layout::arrange(&mut blocks, &machine.layout);
    lowerer.concatenate(&mut blocks, &order);
    if machine.may_panic() {
        lowerer.panic_routine(entry, group_size);
    }
    match lowerer.illegal {
        Some(problem) => Err(Error::internal("lower_copies", problem)),
        None => {
            Ok(Lowered { items: lowerer.items, usage: lowerer.usage, spare: lowerer.registers.scalar_temporaries(1) })
        }
    }
}

struct Lowerer<'a> {
    machine: &'a MachineFunction,
    hardware: &'a Hardware,
    registers: Registers<'a>,
    usage: Usage,
    panic_routine: Label,
    /// How often each word is read, saturating.
    reads: SecondaryMap<Word, u8>,
    items: Vec<Item>,
    origin: Origin,
    /// The first instruction that had no encoding.
    illegal: Option<String>,
}

impl Lowerer<'_> {
    fn block(&mut self, block: Block) -> Code {
        let data = &self.machine[block];
        let mut insts = &data.insts[..];
        // A branch can test VCC directly, which saves setting SCC from it.
        let tests_vcc = data.terminator.reads_scc()
            && insts.last().is_some_and(|last| {
                last.kind == Kind::TestMask { exact: true }
                    && last.srcs[0].tuple().is_some_and(|mask| self.registers.of(mask).file == File::Vcc)
            });
        if tests_vcc {
            insts = &insts[..insts.len() - 1];
        }
        let present: SmallVec<[&Inst; 16]> = insts.iter().filter(|inst| self.is_present(inst)).collect();
        self.items.reserve(present.len());
        let mut present = present.into_iter().peekable();
        while let Some(inst) = present.next() {
            self.origin.location = inst.location;
            self.origin.objects = inst.objects();
            match present.peek().and_then(|next| self.narrowing_compare(inst, next)) {
                Some(fused) => {
                    self.inst(&fused);
                    present.next();
                }
                None => self.inst(inst),
            }
        }
        let ending = match data.terminator {
            Terminator::Jump(target) => Ending::Jump(target),
            Terminator::End => Ending::End,
            Terminator::Branch { when, taken, otherwise } => {
                let op = match when {
                    Condition::NoLanes => Op::SCbranchExecz,
                    Condition::Scc(true) if tests_vcc => Op::SCbranchVccnz,
                    Condition::Scc(false) if tests_vcc => Op::SCbranchVccz,
                    Condition::Scc(true) => Op::SCbranchScc1,
                    Condition::Scc(false) => Op::SCbranchScc0,
                };
                Ending::Branch(op, taken, otherwise)
            }
        };
        let items = std::mem::take(&mut self.items);
        let need_not_skip = is_cheap_without_lanes(&items) && !insts.iter().any(Inst::writes_exec);
        Code { items, ending, loop_depth: data.loop_depth, cold: data.cold, need_not_skip }
    }

    /// One `v_cmpx` for a comparison followed by `EXEC &= result`, if nothing else reads the result.
    fn narrowing_compare(&self, compare: &Inst, narrow: &Inst) -> Option<Inst> {
        let op = compare.op().filter(|op| op.is_compare())?;
        let mask = compare.defs[0];
        let narrows = narrow.op() == Some(MaskOp::And.for_mask_of(self.hardware.mask_dwords()))
            && narrow.defs[..] == [Operand::Exec]
            && narrow.srcs[..] == [Operand::Exec, mask];
        let is_only_use = mask.words().all(|word| self.reads[word] == 1);
        // On GFX9 we avoid `v_cmpx`, as clang does, so that outside emulators can still run our code.
        if !narrows || !is_only_use || self.hardware.generation() == Generation::Gfx9 {
            return None;
        }
        let kind = Kind::Plain(op.writing_exec()?);
        Some(Inst { kind, defs: smallvec![Operand::Exec], ..compare.clone() })
    }

    /// Whether `inst` belongs to the version of the code that applies, now that it is known which copies were
    /// coalesced.
    fn is_present(&self, inst: &Inst) -> bool {
        let is_empty = |block: Block| {
            self.machine[block].insts.iter().all(|inst| inst.kind == Kind::Copy && self.moves(inst).next().is_none())
        };
        match inst.presence {
            Presence::Always => true,
            Presence::IfEmpty(block) => is_empty(block),
            Presence::UnlessEmpty(block) => !is_empty(block),
        }
    }

    /// The moves of a copy whose source and destination differ.
    fn moves(&self, copy: &Inst) -> impl Iterator<Item = (Storage, MoveSource)> {
        let origin = |source: Operand| match source {
            Operand::Constant(bits) => MoveSource::Constant(bits as u32),
            _ => MoveSource::Storage(
                self.registers.storage(source.words().next().expect("a move reads a word or a constant")),
            ),
        };
        let moves = copy.moves().map(move |(to, from)| (self.registers.storage(to), origin(from)));
        moves.filter(|&(to, from)| MoveSource::Storage(to) != from)
    }

    fn push(&mut self, action: Action) {
        self.items.push(Item { action, origin: self.origin });
    }
}

/// Whether running `items` with EXEC empty is harmless, and no slower than a branch around them. Vector instructions
/// do nothing without lanes.
fn is_cheap_without_lanes(items: &[Item]) -> bool {
    let is_cheap = |(index, item): (usize, &Item)| match item.action {
        Action::Inst(inst) => match inst.op.class() {
            Class::Salu | Class::Valu | Class::LdsStore | Class::VectorStore => true,
            // A load must come last, or the block would also hold a wait for it.
            Class::LdsLoad | Class::VectorLoad => index + 1 == items.len(),
            _ => false,
        },
        _ => false,
    };
    items.len() <= MAX_UNSKIPPED && items.iter().enumerate().all(is_cheap)
}
