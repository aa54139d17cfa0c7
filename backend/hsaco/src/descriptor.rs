//! The 64 bytes from which the hardware sets up a kernel's waves.

use wavesmith_isa::{Chip, Features, Generation, Target};

use crate::{EntryState, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; Descriptor::SIZE]);

/// Some bits of one of a descriptor's dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    dword: usize,
    shift: u32,
    width: u32,
}

const ENTRY_OFFSET: std::ops::Range<usize> = 16..24;
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const RSRC2: usize = 52;
const PROPERTIES: usize = 56;

const fn field(byte: usize, shift: u32, width: u32) -> Field {
    Field { dword: byte / 4, shift, width }
}

impl Field {
    pub const LDS_BYTES: Field = field(0, 0, 32);
    pub const PRIVATE_BYTES: Field = field(4, 0, 32);
    pub const ARGUMENT_BYTES: Field = field(8, 0, 32);
    /// From gfx90a on: where the accumulator registers start, in fours, less one.
    pub const ACCUMULATOR_OFFSET: Field = field(RSRC3, 0, 6);
    pub const SPLIT_GROUPS: Field = field(RSRC3, 16, 1);
    /// From GFX11 on: how much code is fetched before a wave starts, in 128 bytes. GFX12 has two more bits.
    pub const PREFETCH: Field = field(RSRC3, 4, 6);
    const WIDE_PREFETCH: Field = field(RSRC3, 4, 8);
    pub const VGPR_GRANULES: Field = field(RSRC1, 0, 6);
    /// GFX9 only.
    pub const SGPR_GRANULES: Field = field(RSRC1, 6, 4);
    pub const ROUND_MODE_32: Field = field(RSRC1, 12, 2);
    pub const ROUND_MODE_16_64: Field = field(RSRC1, 14, 2);
    pub const DENORM_MODE_32: Field = field(RSRC1, 16, 2);
    pub const DENORM_MODE_16_64: Field = field(RSRC1, 18, 2);
    /// Before GFX12.
    pub const DX10_CLAMP: Field = field(RSRC1, 21, 1);
    /// Before GFX12.
    pub const IEEE_MODE: Field = field(RSRC1, 23, 1);
    pub const FP16_OVERFLOW: Field = field(RSRC1, 26, 1);
    pub const WORKGROUP_PROCESSOR_MODE: Field = field(RSRC1, 29, 1);
    pub const MEMORY_ORDERED: Field = field(RSRC1, 30, 1);
    pub const FORWARD_PROGRESS: Field = field(RSRC1, 31, 1);
    pub const PRIVATE_SEGMENT: Field = field(RSRC2, 0, 1);
    pub const USER_SGPRS: Field = field(RSRC2, 1, 5);
    pub const GROUP_IDS: [Field; 3] = [field(RSRC2, 7, 1), field(RSRC2, 8, 1), field(RSRC2, 9, 1)];
    pub const GROUP_INFO: Field = field(RSRC2, 10, 1);
    /// The last dimension of the local id that is given.
    pub const LAST_LOCAL_ID: Field = field(RSRC2, 11, 2);
    /// This and the next six enable user SGPRs, in the order in which they arrive.
    pub const PRIVATE_SEGMENT_BUFFER: Field = field(PROPERTIES, 0, 1);
    pub const DISPATCH_PACKET: Field = field(PROPERTIES, 1, 1);
    pub const QUEUE: Field = field(PROPERTIES, 2, 1);
    pub const ARGUMENTS: Field = field(PROPERTIES, 3, 1);
    pub const DISPATCH_ID: Field = field(PROPERTIES, 4, 1);
    pub const FLAT_SCRATCH_INIT: Field = field(PROPERTIES, 5, 1);
    pub const PRIVATE_SEGMENT_SIZE: Field = field(PROPERTIES, 6, 1);
    pub const WAVE32: Field = field(PROPERTIES, 10, 1);
    pub const DYNAMIC_STACK: Field = field(PROPERTIES, 11, 1);
    /// Dwords of the argument segment that arrive in SGPRs.
    pub const PRELOAD_LENGTH: Field = field(PROPERTIES, 16, 7);
    pub const PRELOAD_OFFSET: Field = field(PROPERTIES, 23, 9);

    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    pub(crate) fn prefetch(chip: Chip) -> Field {
        if chip.generation() >= Generation::Gfx12 { Field::WIDE_PREFETCH } else { Field::PREFETCH }
    }
}

const SGPR_GRANULE: u32 = 8;
const KEEP_SUBNORMALS: u32 = 3;

impl Descriptor {
    pub const SIZE: usize = 64;

    /// `target` has the kernel's wave size, and the kernel fits it.
    pub(crate) fn new(target: Target, kernel: &Kernel, argument_bytes: u32, entry_offset: i64) -> Descriptor {
        let (chip, generation, inputs) = (target.chip(), target.chip().generation(), kernel.inputs);
        let usage = kernel.usage(target);
        let granules = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        let mut descriptor = Descriptor([0; Descriptor::SIZE]);
        descriptor.0[ENTRY_OFFSET].copy_from_slice(&entry_offset.to_le_bytes());
        let mut set = |field: Field, value: u32| {
            let dword = &mut descriptor.0.as_chunks_mut().0[field.dword];
            *dword = (u32::from_le_bytes(*dword) | value << field.shift).to_le_bytes();
        };
        set(Field::LDS_BYTES, kernel.lds_bytes);
        set(Field::PRIVATE_BYTES, kernel.private_bytes);
        set(Field::ARGUMENT_BYTES, argument_bytes);
        set(Field::VGPR_GRANULES, granules(chip.total_vgprs(usage.vgprs, usage.agprs), chip.vgpr_encoding_granule()));
        set(Field::DENORM_MODE_32, KEEP_SUBNORMALS);
        set(Field::DENORM_MODE_16_64, KEEP_SUBNORMALS);
        let entry = EntryState::new(target, inputs);
        set(Field::USER_SGPRS, entry.user_sgprs);
        set(Field::PRIVATE_SEGMENT, inputs.scratch.into());
        set(Field::PRIVATE_SEGMENT_BUFFER, entry.scratch.is_some().into());
        set(Field::DISPATCH_PACKET, inputs.dispatch_packet.into());
        set(Field::ARGUMENTS, inputs.arguments.into());
        set(Field::LAST_LOCAL_ID, inputs.last_local_id() as u32);
        for (field, wanted) in Field::GROUP_IDS.into_iter().zip(inputs.group_ids) {
            set(field, wanted.into());
        }
        if chip.has(Features::CDNA2) {
            set(Field::ACCUMULATOR_OFFSET, granules(usage.vgprs, 4));
        }
        if generation == Generation::Gfx9 {
            set(Field::SGPR_GRANULES, granules(usage.sgprs + chip.reserved_sgprs(), SGPR_GRANULE));
        } else {
            set(Field::WORKGROUP_PROCESSOR_MODE, 1);
            set(Field::MEMORY_ORDERED, 1);
            set(Field::FORWARD_PROGRESS, 1);
            set(Field::WAVE32, (target.wave_size() == 32).into());
        }
        if generation >= Generation::Gfx11 {
            let field = Field::prefetch(chip);
            set(field, kernel.code.len().div_ceil(128).min(field.mask() as usize) as u32);
        }
        if generation < Generation::Gfx12 {
            set(Field::DX10_CLAMP, 1);
            set(Field::IEEE_MODE, 1);
        }
        descriptor
    }

    pub fn get(&self, field: Field) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[field.dword]) >> field.shift & field.mask()
    }

    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// From the descriptor to the first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(std::array::from_fn(|index| self.0[ENTRY_OFFSET][index]))
    }

    /// The vector registers that a wave may use, accumulators included where they share the file. `target` must have
    /// the kernel's wave size.
    pub fn vgprs(&self, target: Target) -> u32 {
        (self.get(Field::VGPR_GRANULES) + 1) * target.chip().vgpr_encoding_granule()
    }

    /// The scalar registers that a wave may use. On GFX9 that includes VCC and the other reserved ones.
    pub fn sgprs(&self, target: Target) -> u32 {
        match target.chip().generation() {
            Generation::Gfx9 => (self.get(Field::SGPR_GRANULES) + 1) * SGPR_GRANULE,
            _ => target.chip().max_sgprs(),
        }
    }
}
