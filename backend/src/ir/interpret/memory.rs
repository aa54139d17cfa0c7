//! The three address spaces. An access is held to what it claims about its object and its alignment.

use cranelift_entity::SecondaryMap;
use wavesmith_hsaco::PrintBuffer;

use super::{Buffer, Fault};
use crate::ir::{Access, AtomicOp, Function, Object, ObjectData, Op, Space, Type, Width, evaluate};

/// Unlike any address that a test would give a buffer, and with a carry into the upper half close by.
const FIRST_TABLE: u64 = 0x7ab1_ffff_ff00;
const PRINT_BUFFER: u64 = 0x7ab2_4000_0000;

pub(super) struct Memory<'a> {
    global: &'a mut [Buffer],
    shared: Vec<Buffer>,
    constant: Vec<Buffer>,
    /// Global memory that the caller does not see.
    variables: Vec<Buffer>,
    addresses: SecondaryMap<Object, u64>,
}

impl<'a> Memory<'a> {
    pub fn new(function: &Function, arguments: &[u8], global: &'a mut [Buffer]) -> Memory<'a> {
        let (shared, constant, variables) = Default::default();
        let mut memory = Memory { global, shared, constant, variables, addresses: SecondaryMap::new() };
        for (object, data) in &function.objects {
            memory.addresses[object] = match *data {
                ObjectData::Argument(index) => {
                    let offset = function.signature.arguments[index as usize].offset;
                    read_argument(arguments, offset, Type::I64).unwrap_or(0)
                }
                ObjectData::Shared { size, align } => place(&mut memory.shared, 0, vec![0; size as usize], align),
                ObjectData::Interleaved { size } => place(&mut memory.shared, 0, vec![0; size as usize], 8),
                ObjectData::ArgumentSegment => place(&mut memory.constant, FIRST_TABLE, arguments.to_vec(), 16),
                ObjectData::PrintBuffer => place(&mut memory.variables, PRINT_BUFFER, vec![0; PrintBuffer::SIZE], 8),
                ObjectData::Table { ref bytes, align } => {
                    place(&mut memory.constant, FIRST_TABLE, bytes.clone(), align)
                }
            };
        }
        memory
    }

    pub fn scramble_shared(&mut self) {
        self.shared.iter_mut().for_each(|buffer| buffer.bytes.fill(0xcd));
    }

    pub fn address_of(&self, object: Object) -> u64 {
        self.addresses[object]
    }

    /// Runs a load, store or atomic for one lane. `types` are those of the values in memory.
    pub fn access(&mut self, op: Op, args: &[u64], types: &[Type], results: &mut [u64]) -> Result<(), Fault> {
        let access = op.access().expect("a memory operation");
        let size = |ty: Type| access.width.narrow_bytes().unwrap_or(ty.bytes()) as usize;
        let mut bytes = self.bytes(op, access, args[0], types.iter().map(|&ty| size(ty)).sum())?;
        for (index, &ty) in types.iter().enumerate() {
            let slot;
            (slot, bytes) = bytes.split_at_mut(size(ty));
            let old = little_endian(slot);
            let new = match op {
                Op::Store(_) => args[1 + index],
                Op::Atomic(op, ..) => combine(op, ty, old, &args[1..]),
                _ => old,
            };
            slot.copy_from_slice(&new.to_le_bytes()[..size(ty)]);
            if let Some(result) = results.get_mut(index) {
                *result = match access.width {
                    Width::I8 => (old as i8 as u32).into(),
                    Width::I16 => (old as i16 as u32).into(),
                    Width::Whole | Width::U8 | Width::U16 => old,
                };
            }
        }
        Ok(())
    }

    fn bytes(&mut self, op: Op, access: Access, base: u64, length: usize) -> Result<&mut [u8], Fault> {
        let address = base.wrapping_add_signed(access.offset.into()) & access.space.address_type().mask();
        if !address.is_multiple_of(access.align.into()) {
            return Err(Fault::Misaligned { operation: op.to_string(), address });
        }
        let object = access.object.map(|object| self.addresses[object]);
        let buffers = match access.space {
            Space::Global if object == Some(PRINT_BUFFER) => &mut self.variables,
            Space::Global => &mut *self.global,
            Space::Shared => &mut self.shared,
            Space::Constant => &mut self.constant,
        };
        let found = buffers.iter_mut().find_map(|Buffer { address: start, bytes }| {
            let is_claimed = object.is_none_or(|object| object.wrapping_sub(*start) <= bytes.len() as u64);
            let offset = usize::try_from(address.checked_sub(*start)?).ok().filter(|_| is_claimed)?;
            bytes.get_mut(offset..)?.get_mut(..length)
        });
        found.ok_or_else(|| Fault::OutOfBounds { operation: op.to_string(), address })
    }
}

/// Adds a buffer after the others, leaving a gap so that an overrun shows.
fn place(buffers: &mut Vec<Buffer>, first: u64, bytes: Vec<u8>, align: u32) -> u64 {
    let free = buffers.last().map_or(first, |last| last.address + last.bytes.len() as u64 + 1);
    let address = free.next_multiple_of(align.into());
    buffers.push(Buffer { address, bytes });
    address
}

/// The last word of the segment may be only partly there.
pub(super) fn read_argument(arguments: &[u8], offset: u32, ty: Type) -> Option<u64> {
    let start = offset as usize;
    let end = offset as usize + ty.bytes() as usize;
    (end <= arguments.len().next_multiple_of(4)).then(|| little_endian(&arguments[start..end.min(arguments.len())]))
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// What an atomic leaves in memory.
fn combine(op: AtomicOp, ty: Type, old: u64, operands: &[u64]) -> u64 {
    match op.arithmetic() {
        Some(op) => evaluate(op, ty, &[old, operands[0]], ty).expect("a pure operation"),
        None if op == AtomicOp::CompareSwap && old != operands[0] => old,
        None => operands.last().copied().unwrap_or(old),
    }
}
