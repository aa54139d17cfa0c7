//! The kernel descriptor, and the state in which it has each wave start (LLVM's `AMDGPUUsage`).

use crate::chip::{Chip, Generation};
use crate::execute::scratch::{self, ScratchRing};
use crate::execute::vector::FloatMode;
use crate::fault::Outcome;
use crate::registers::{Bits, Register, Registers};
use crate::{Approximation, arithmetic::MAX_LANES};

pub(crate) struct Descriptor([u8; 64]);

/// What the user scalar registers hold, in their order, with their words. Bit n of the properties enables entry n.
const USER_REGISTERS: [(User, usize); 7] = [
    (User::PrivateSegment, 4),
    (User::Packet, 2),
    (User::Queue, 2),
    (User::Arguments, 2),
    (User::DispatchId, 2),
    (User::Scratch, 2),
    (User::Scratch, 1),
];

#[derive(Clone, Copy)]
enum User {
    PrivateSegment,
    Scratch,
    Packet,
    Queue,
    Arguments,
    DispatchId,
}

impl Descriptor {
    pub fn new(bytes: [u8; 64]) -> Descriptor {
        Descriptor(bytes)
    }

    fn field(&self, byte: usize, shift: u32, bits: u32) -> usize {
        (u32::from_le_bytes(self.0.as_chunks().0[byte / 4]) >> shift) as usize & ((1 << bits) - 1)
    }

    fn rsrc1(&self, shift: u32, bits: u32) -> usize {
        self.field(48, shift, bits)
    }

    fn rsrc2(&self, shift: u32, bits: u32) -> usize {
        self.field(52, shift, bits)
    }

    /// The vector registers that a wave takes from its SIMD.
    pub fn allocated_vectors(&self, chip: &Chip) -> usize {
        (self.rsrc1(0, 6) + 1) * if chip.cdna >= 2 || chip.lanes == 32 { 8 } else { 4 }
    }

    /// How many ordinary vector registers and accumulators the kernel may name.
    pub fn vectors(&self, chip: &Chip) -> (usize, usize) {
        let allocated = self.allocated_vectors(chip);
        let ordinary = if chip.cdna >= 2 { (self.field(44, 0, 6) + 1) * 4 } else { 256 }.min(allocated);
        (ordinary, if chip.cdna == 1 { ordinary } else { (allocated - ordinary).min(256) })
    }

    /// The scalar registers that a GFX9 wave takes from its SIMD.
    pub fn allocated_scalars(&self) -> usize {
        (self.rsrc1(6, 4) + 1) * 8
    }

    /// How many numbered scalar registers the kernel may name. On GFX9, VCC, the XNACK mask and the scratch base take
    /// the last of those allocated.
    pub fn scalars(&self, chip: &Chip) -> usize {
        let reserved = if chip.cdna >= 3 { 6 } else { 4 * usize::from(chip.replays_loads) };
        match chip.generation {
            Generation::Gfx9 => (self.allocated_scalars() - reserved).min(102),
            _ => 106,
        }
    }

    /// The private segment of each work-item.
    pub fn private_bytes(&self) -> usize {
        if self.rsrc2(0, 1) == 1 { u32::from_le_bytes(self.0.as_chunks().0[1]) as usize } else { 0 }
    }

    pub fn float_mode(&self, chip: &Chip, approximation: Approximation) -> FloatMode {
        let is_gfx12 = chip.generation == Generation::Gfx12;
        FloatMode {
            subnormals: self.rsrc1(16, 4) as u8,
            ieee: self.rsrc1(23, 1) == 1 || is_gfx12,
            clamp_nan_to_zero: self.rsrc1(21, 1) == 1 || is_gfx12,
            approximation,
        }
    }

    /// Whether all waves of a group run on one compute unit, and so use one vector cache.
    pub fn keeps_group_together(&self, chip: &Chip) -> bool {
        match chip.generation {
            Generation::Gfx9 => chip.cdna < 2 || self.field(44, 16, 1) == 0,
            _ => self.rsrc1(29, 1) == 0,
        }
    }

    fn user_registers(&self) -> impl Iterator<Item = (User, usize)> {
        (0..).zip(USER_REGISTERS).filter(|&(bit, _)| self.field(56, bit, 1) == 1).map(|(_, entry)| entry)
    }

    /// The first word and the number of words of the arguments that start in registers.
    fn preloaded(&self) -> (usize, usize) {
        (self.field(56, 23, 9), self.field(56, 16, 7))
    }

    /// The bytes at the entry that load arguments for firmware that cannot, and that other firmware skips.
    pub fn skipped_prologue(&self) -> u64 {
        if self.preloaded().1 == 0 { 0 } else { 256 }
    }

    pub fn validate(&self, chip: &Chip) -> Outcome {
        let user = self.rsrc2(1, 5);
        let enabled = self.user_registers().map(|(_, words)| words).sum::<usize>() + self.preloaded().1;
        let system = self.rsrc2(7, 4).count_ones() as usize;
        Err(if user < enabled {
            problem!(InvalidDispatch, "its descriptor enables {enabled} user scalar registers but counts {user}")
        } else if chip.generation == Generation::Gfx9 && user + system > self.allocated_scalars() {
            problem!(BadRegister, "its descriptor sets up more scalar registers than it allocates")
        } else if self.private_bytes() > scratch::MAX_BYTES {
            problem!(Unsupported, "the simulator has at most {} bytes of private memory", scratch::MAX_BYTES)
        } else if self.rsrc1(26, 1) != 0 {
            problem!(Unsupported, "the simulator has no mode in which narrow floats saturate")
        } else if self.rsrc1(12, 4) != 0 {
            problem!(Unsupported, "the simulator only rounds to nearest")
        } else {
            return Ok(());
        })
    }

    pub fn check_padding(&self, chip: &Chip) -> Outcome {
        let scalars = self.rsrc2(1, 5) + self.rsrc2(7, 4).count_ones() as usize;
        if chip.needs_16_initial_scalars && chip.lanes == 32 && scalars < 16 {
            return Err(problem!(
                Hazard("USER_SGPR_PADDING"),
                "its descriptor sets up {scalars} scalar registers, not 16"
            ));
        }
        Ok(())
    }

    /// Sets the registers that are the same in every wave of a dispatch.
    pub fn start_dispatch(
        &self,
        registers: &mut Registers,
        scratch: &ScratchRing,
        packet: u64,
        arguments_address: u64,
        arguments: &[u8],
    ) {
        let mut next = Register(0);
        for (user, words) in self.user_registers() {
            let value = match user {
                User::PrivateSegment => scratch.descriptor.iter().rfold(0, |bits, &word| bits << 32 | u128::from(word)),
                User::Packet => packet.into(),
                User::Arguments => arguments_address.into(),
                User::Scratch | User::Queue | User::DispatchId => 0,
            };
            for word in 0..words {
                registers.set_scalar(next, 1, Bits::known((value >> (32 * word)) as u64));
                next = next.plus(1);
            }
        }
        let (first, count) = self.preloaded();
        for (index, word) in arguments.as_chunks().0.iter().skip(first).take(count).enumerate() {
            registers.set_scalar(next.plus(index), 1, Bits::known(u32::from_le_bytes(*word).into()));
        }
    }

    /// Sets the exec mask and the ids of wave number `wave` of a group.
    pub fn start_wave(
        &self,
        chip: &Chip,
        registers: &mut Registers,
        group: [u32; 3],
        group_size: [u32; 3],
        wave: usize,
        scratch_offset: u32,
    ) {
        let items = group_size.iter().product::<u32>() as usize;
        let lanes = (items - wave * chip.lanes).min(chip.lanes);
        let exec = u64::MAX >> (MAX_LANES - lanes);
        registers.set_scalar(Register::EXEC, 2, Bits::known(exec));

        let mut set = |register: Register, value: u32| registers.set_scalar(register, 1, Bits::known(value.into()));
        let is_enabled = |axis: usize| self.rsrc2(7 + axis as u32, 1) == 1;
        if chip.generation == Generation::Gfx12 {
            set(Register::TTMP0.plus(8), (wave as u32) << 25);
            set(Register::TTMP0.plus(9), group[0]);
            if is_enabled(1) || is_enabled(2) {
                set(Register::TTMP0.plus(7), if is_enabled(2) { group[1] & 0xffff | group[2] << 16 } else { group[1] });
            }
        } else {
            let information = u32::from(wave == 0) << 31 | items.div_ceil(chip.lanes) as u32;
            let enabled = [group[0], group[1], group[2], information]
                .into_iter()
                .enumerate()
                .filter(|&(axis, _)| is_enabled(axis));
            let scratch_offset = (self.rsrc2(0, 1) == 1).then_some(scratch_offset);
            for (index, value) in enabled.map(|(_, value)| value).chain(scratch_offset).enumerate() {
                set(Register(0).plus(self.rsrc2(1, 5) + index), value);
            }
        }

        let mut id = work_item(wave * chip.lanes, group_size);
        let ids: [[u32; 3]; MAX_LANES] = std::array::from_fn(|lane| {
            let this = id;
            id[0] += 1;
            if id[0] == group_size[0] {
                id = work_item(wave * chip.lanes + lane + 1, group_size);
            }
            this
        });
        let axes = (self.rsrc2(11, 2) + 1).min(3);
        if chip.packs_ids {
            let enabled = (1 << (10 * axes)) - 1;
            registers.set_vector(Register::V0, exec, &ids.map(|[x, y, z]| (x | y << 10 | z << 20) & enabled), 0);
        } else {
            (0..axes).for_each(|axis| registers.set_vector(Register::V0.plus(axis), exec, &ids.map(|id| id[axis]), 0));
        }
    }
}

/// The id that comes at `index` in a box of `size`, x first.
pub(crate) fn work_item(index: usize, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(|extent| extent as usize);
    [index % x, index / x % y, index / x / y].map(|id| id as u32)
}
