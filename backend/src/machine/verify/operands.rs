//! The rules for one instruction's operands.

use wavesmith_isa::{self as isa, Class, Features, File, Flags, Format, Op, Reg, Target};

use super::{Verdict, require};
use crate::ir::Space;
use crate::machine::function::MachineFunction;
use crate::machine::inst::{Inst, Kind, Tie, listed_sources};
use crate::machine::operand::{Constraint, Operand, RegisterClass, TTMP, Tuple, VCC, Word};
use crate::machine::scratch;

/// No operand is wider, except the tuple of an indexed move.
const WIDEST_TUPLE: u8 = 32;
const WIDEST_SCALAR_TUPLE: u8 = 16;

pub(super) fn check(machine: &MachineFunction, inst: &Inst, target: Target) -> Verdict {
    for tuple in inst.defs.iter().chain(&inst.srcs).filter_map(|operand| operand.tuple()) {
        let widest = if matches!(inst.kind, Kind::ReadIndexed | Kind::WriteIndexed) { u8::MAX } else { WIDEST_TUPLE };
        require((1..=widest).contains(&tuple.len), "a tuple has 1 to 32 words")?;
        let class = machine[tuple.first].class;
        require(tuple.words().all(|word| machine[word].class == class), "a tuple's words differ in class")?;
        let exists = class != RegisterClass::Accumulator || target.chip().has(Features::ACCUMULATORS);
        require(exists, "the target has no accumulator registers")?;
    }
    let is_scalar_tuple = |operand: Operand, len: u8| {
        operand.tuple().is_some_and(|tuple| tuple.len == len && machine[tuple.first].class == RegisterClass::Scalar)
    };
    let is_fixed = |word: Word| matches!(machine[word].constraint, Constraint::Fixed(_));
    match (inst.kind, &inst.defs[..], &inst.srcs[..]) {
        (Kind::Plain(op), _, &[vector_offset, .., scalar_offset]) if inst.accesses_scratch() => {
            require(machine.frame_bytes > 0, "the function has no frame")?;
            // GFX11 miscomputes some sums of two registers, and a buffer's scalar offset has another unit.
            let takes_scalar = vector_offset == Operand::Null && target.chip().has_architected_scratch();
            require(takes_scalar || scalar_offset == Operand::Null, "the offset must be in a vector register")?;
            against_table(machine, inst, op, target)
        }
        (Kind::Plain(op), ..) => {
            // An image never changes during a dispatch, so a fetch needs no `Access`.
            require(spaces(op).is_empty() || op.format() == Format::Image, "the operation needs an access")?;
            against_table(machine, inst, op, target)
        }
        (Kind::Memory(op, access, _), ..) => {
            require(spaces(op).contains(&access.space), "the operation cannot reach that address space")?;
            against_table(machine, inst, op, target)
        }
        (Kind::Copy, ..) => copy(inst),
        (Kind::ReadIndexed, &[word], &[array, index]) | (Kind::WriteIndexed, &[_], &[array, index, word]) => {
            require((0..array.words().count() as i32).contains(&inst.modifiers.offset), "the offset is outside")?;
            require(is_scalar_tuple(index, 1), "an index is one scalar")?;
            require(word.words().count() <= 1, "an indexed move moves one word")?;
            require(inst.kind == Kind::ReadIndexed || inst.defs[0] == array, "a tuple is written in place")
        }
        (Kind::Entry, _, []) => require(inst.written().all(is_fixed), "each input needs a fixed register"),
        (Kind::RecordPanic, [], _) => require(inst.read().all(is_fixed), "each source needs a fixed register"),
        (Kind::DataAddress(..), &[address], []) => require(is_scalar_tuple(address, 2), "an address is two scalars"),
        (Kind::TestMask { .. }, [], &[mask]) => {
            let is_mask = mask.tuple().is_none() || is_scalar_tuple(mask, target.chip().mask_dwords());
            require(is_mask, "the source is no lane mask")
        }
        (Kind::Fence(..) | Kind::Barrier, [], []) => Ok(()),
        _ => Err("the number of operands is wrong".into()),
    }
}

/// The address spaces that an operation can access.
fn spaces(op: Op) -> &'static [Space] {
    match op.class() {
        Class::ScalarLoad | Class::VectorLoad => &[Space::Global, Space::Constant],
        Class::VectorStore | Class::VectorAtomic => &[Space::Global],
        Class::LdsLoad | Class::LdsStore | Class::LdsAtomic => &[Space::Shared],
        _ => &[],
    }
}

fn copy(inst: &Inst) -> Verdict {
    require(inst.defs.len() == inst.srcs.len(), "a copy has one source for each result")?;
    let is_word = |operand: &Operand| operand.tuple().is_some_and(|tuple| tuple.len == 1);
    let is_constant = |operand: &Operand| matches!(*operand, Operand::Constant(bits) if bits <= u32::MAX.into());
    require(inst.defs.iter().all(is_word), "a copy's results are single words")?;
    let are_narrow = inst.srcs.iter().all(|src| is_word(src) || is_constant(src));
    require(are_narrow, "a copy's sources are single words or 32-bit constants")?;
    let mut results: Vec<_> = inst.written().collect();
    results.sort_unstable();
    require(results.windows(2).all(|pair| pair[0] != pair[1]), "a copy writes one word twice")
}

/// Selection promises instructions that are legal wherever they are allocated. So this gives each tuple registers of
/// its own, and leaves classes, widths, constants, the constant bus and the modifiers to the instruction table.
fn against_table(machine: &MachineFunction, inst: &Inst, op: Op, target: Target) -> Verdict {
    require(op.class() != Class::Branch, "only a terminator may branch")?;
    let returns_nothing = inst.defs.is_empty() && op.class() == Class::VectorAtomic;
    let reads_vcc = op.has(Flags::READS_VCC);
    let sources = listed_sources(op);
    let is_tied = inst.tie() == Some(Tie::Same);
    if inst.srcs.len() != sources + usize::from(is_tied) || (inst.defs.len() != op.defs().len() && !returns_nothing) {
        return Err(format!("the operation takes {} results and {sources} sources", op.defs().len()));
    }

    let register_of = |tuple: Tuple| {
        let mut operands = inst.defs.iter().chain(&inst.srcs);
        let own = operands.position(|&operand| operand == tuple.into()).unwrap_or(0) as u8;
        match (machine[tuple.first].class, machine[tuple.first].constraint) {
            (RegisterClass::Scalar, Constraint::Fixed(number @ VCC..TTMP)) => {
                Reg::new(File::Vcc, (number - VCC) as u8, tuple.len)
            }
            (RegisterClass::Scalar, _) => Reg::sgpr(own * WIDEST_SCALAR_TUPLE, tuple.len),
            (RegisterClass::Accumulator, _) => Reg::new(File::Agpr, own * WIDEST_TUPLE, tuple.len),
            _ => Reg::vgpr(own * WIDEST_TUPLE, tuple.len),
        }
    };
    if reads_vcc {
        let last = inst.srcs[sources - 1].tuple().map(register_of);
        require(last == Some(Reg::vcc(target)), "the last source must be fixed to VCC")?;
    }
    if op.format() == Format::Image {
        require(inst.srcs[0].words().count() == 2, "the coordinates are two words")?;
    }
    let physical = inst.physical(op, target, register_of);
    let (op, physical) = match inst.accesses_scratch() {
        true => scratch::real_instruction(op, physical, target.chip()).ok_or("the target has no such operation")?,
        false => (op, physical),
    };
    let real = isa::Inst::new(op, &physical.defs, &physical.srcs, physical.modifiers);
    if is_tied {
        let width = inst.defs.first().and_then(|def| def.tuple()).map(|result| result.len);
        let matches = match inst.srcs[sources] {
            Operand::Registers(old) => width == Some(old.len),
            old => matches!(old, Operand::Constant(_)) && width.is_some_and(|words| words <= 2),
        };
        require(real.reads_destination(), "only an instruction that reads its destination takes a tied source")?;
        require(matches, "a tied source is as wide as its result")?;
    }
    // Most instructions are legal as they stand, which is quicker to find out.
    if real.is_legal(target) {
        return Ok(());
    }
    match isa::Inst::shortest(op, &physical.defs, &physical.srcs, physical.modifiers, target) {
        Ok(_) => Ok(()),
        Err(illegal) => Err(illegal.reason.to_string()),
    }
}
