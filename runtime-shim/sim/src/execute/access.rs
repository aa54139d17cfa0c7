//! Vector loads, stores and atomics, in global, shared and private memory.

use std::ops::Range;

use std::sync::atomic::AtomicU64;

use wavesmith_hsaco::Occupant;

use super::atomic::AtomicOp;
use super::buffer::BufferAddress;
use super::transpose::Transpose;
use super::vector::Field;
use crate::arithmetic::MAX_LANES;
use crate::buffers::{Buffer, Finder};
use crate::fault::Outcome;
use crate::memory;
use crate::registers::{Lanes, Operand, Register, Registers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    /// With a scalar base the vector address is a 32-bit offset from it.
    Global {
        base: Option<Register>,
    },
    Buffer(BufferAddress),
    Shared,
    Scratch {
        scalar_offset: Operand,
        immediate: i32,
    },
}

/// What becomes of the data of a load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Plain,
    Transposed(Transpose),
    /// A direct load. The lanes' data lands side by side in shared memory, `offset` bytes after the `m0_bits` of M0.
    ToShared {
        offset: u32,
        m0_bits: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// Of fewer than four bytes: they are extended as `signed` says, and fill `field`.
    Load {
        signed: bool,
        field: Field,
        preserve: bool,
    },
    /// From the bits above `shift`.
    Store {
        shift: u32,
    },
    Atomic {
        op: AtomicOp,
        expected: Register,
        returns: Option<Register>,
    },
}

#[derive(Clone)]
pub(crate) struct Access {
    pub space: Space,
    /// The vector address. A buffer or scratch access may have none.
    pub address: Option<Register>,
    pub direction: Direction,
    pub route: Route,
    /// The bytes that each lane moves at each offset.
    pub bytes: usize,
    /// One or two offsets from the address, each with its first data register.
    pub parts: Vec<(i64, Register)>,
    /// The array in shared memory that each of those must stay in, if the code object says.
    pub arrays: Option<[Range<u32>; 2]>,
    /// What those arrays are.
    pub occupants: [Occupant; 2],
    /// Whether it is known to be atomic or volatile: by its operation, its cache bits, or the code object's list.
    pub is_atomic: bool,
}

/// Each lane's address, or its offset in a buffer.
pub(crate) type Addresses = [u64; MAX_LANES];

/// The memory that one execution of an access touches.
pub(crate) struct Reach {
    /// Without the offsets of [`Access::parts`].
    pub addresses: Addresses,
    /// The active lanes, less those whose access is not wholly in the range of a buffer's descriptor.
    pub lanes: u64,
    /// Those of the others that have one, two or three words in range.
    pub cut_short: [u64; 3],
    /// Whether the addresses are offsets in each lane's private segment.
    pub is_private: bool,
    /// If they go through a buffer descriptor too, the address that they count from.
    pub private_base: Option<u64>,
}

impl Reach {
    /// The lanes that touch memory.
    pub fn all_lanes(&self) -> u64 {
        self.cut_short.iter().fold(self.lanes, |all, lanes| all | lanes)
    }
}

impl Access {
    #[inline(always)]
    pub fn reach(&self, registers: &Registers) -> Outcome<Reach> {
        let exec = registers.exec();
        let mut reach =
            Reach { addresses: [0; MAX_LANES], lanes: exec, cut_short: [0; 3], is_private: false, private_base: None };
        let scalar = |operand: Operand, words: usize| match exec {
            0 => Ok(0),
            _ => registers.uniform(operand, words).deciding("an address"),
        };
        let low = registers.address_terms(self.address)?;
        let addresses = reach.addresses.iter_mut().zip(low);
        match self.space {
            Space::Shared => addresses.for_each(|(address, &low)| *address = low.into()),
            Space::Global { base: Some(base) } => {
                let base = scalar(Operand::Register(base), 2)?;
                addresses.for_each(|(address, &low)| *address = base.wrapping_add(low.into()));
            }
            Space::Global { base: None } => {
                let high = registers.address_terms(self.address.map(|low| low.plus(1)))?;
                addresses.zip(high).for_each(|((address, &low), &high)| *address = (high as u64) << 32 | low as u64);
            }
            Space::Scratch { scalar_offset, immediate } => {
                let base = (scalar(scalar_offset, 1)? as u32).wrapping_add_signed(immediate);
                addresses.for_each(|(address, &low)| *address = base.wrapping_add(low).into());
                reach.is_private = true;
            }
            Space::Buffer(buffer) => self.reach_buffer(&buffer, registers, &mut reach)?,
        }
        if matches!(self.route, Route::Transposed(transpose) if transpose.shares_addresses(registers.lanes)) {
            for lane in 0..32 {
                reach.addresses[32 + lane] = reach.addresses[lane].wrapping_add(self.bytes as u64);
            }
        }
        Ok(reach)
    }

    fn reach_buffer(&self, buffer: &BufferAddress, registers: &Registers, reach: &mut Reach) -> Outcome {
        let window = buffer.resolve(self.address, registers)?;
        reach.addresses = window.addresses;
        reach.is_private = window.private_base.is_some();
        reach.private_base = window.private_base;
        for lane in Lanes(reach.lanes).filter(|&lane| window.room[lane] < self.bytes as u64) {
            reach.lanes &= !(1 << lane);
            let words = window.room[lane] as usize / 4;
            if words > 0 && !matches!(self.direction, Direction::Atomic { .. }) {
                reach.cut_short[words - 1] |= 1 << lane;
            }
        }
        Ok(())
    }

    /// Gives `lanes` the result of an access that is out of range.
    pub fn return_zeros(&self, lanes: u64, registers: &mut Registers) {
        let (first, kept) = match self.direction {
            Direction::Load { field, preserve: true, .. } => (self.parts[0].1, !field.mask()),
            Direction::Load { .. } => (self.parts[0].1, 0),
            Direction::Atomic { returns: Some(first), .. } => (first, 0),
            _ => return,
        };
        for word in 0..self.bytes.div_ceil(4) {
            let vector = registers.vector_mut(first.plus(word));
            Lanes(lanes).for_each(|lane| vector.lanes[lane] &= kept);
            vector.undefined &= !lanes;
        }
    }

    pub fn writes(&self) -> bool {
        !matches!(self.direction, Direction::Load { .. })
    }

    pub fn execute_global(
        &self,
        addresses: &Addresses,
        lanes: u64,
        registers: &mut Registers,
        finder: &mut Finder,
    ) -> Outcome {
        let (offset, data) = self.parts[0];
        let (mut remaining, mut offsets) = (lanes, [0; MAX_LANES]);
        while let Some(first) = Lanes(remaining).next() {
            let (buffer, _) =
                finder.find(addresses[first].wrapping_add_signed(offset), self.bytes, self.writes(), first)?;
            let mut lanes = 0;
            for lane in Lanes(remaining) {
                if let Some(at) =
                    buffer.region.offset_of(addresses[lane].wrapping_add_signed(offset), self.bytes as u64)
                {
                    offsets[lane] = at;
                    lanes |= 1 << lane;
                }
            }
            if self.writes() {
                preserve(buffer, &offsets, lanes, self.bytes);
            }
            self.transfer(&mut Global(buffer.region.cells()), &offsets, lanes, data, registers)?;
            remaining &= !lanes;
        }
        Ok(())
    }

    pub fn execute_shared(
        &self,
        addresses: &Addresses,
        lanes: u64,
        registers: &mut Registers,
        shared: &mut [u8],
    ) -> Outcome {
        let mut offsets = [0; MAX_LANES];
        let len = shared.len();
        for &(offset, data) in &self.parts {
            let mut room = 0;
            for (at, &address) in offsets.iter_mut().zip(addresses).take(registers.lanes) {
                *at = (address as u32).wrapping_add(offset as u32) as usize;
                room |= len.wrapping_sub(*at).wrapping_sub(self.bytes);
            }
            if room > isize::MAX as usize
                && let Some(lane) = Lanes(lanes).find(|&lane| offsets[lane] + self.bytes > len)
            {
                let (verb, at, bytes) = (if self.writes() { "write" } else { "read" }, offsets[lane], self.bytes);
                let place = format!("at offset {at} of {len} bytes of shared memory");
                return Err(problem!(OutOfBounds in lane, "out of bounds: a {verb} of {bytes} bytes {place}"));
            }
            if self.bytes == 16 && lanes == registers.all_lanes() && !self.writes() {
                load_quads(shared, &offsets[..registers.lanes], data, registers);
            } else {
                self.transfer(shared, &offsets, lanes, data, registers)?;
            }
        }
        Ok(())
    }

    fn transfer<S: Storage + ?Sized>(
        &self,
        storage: &mut S,
        offsets: &[usize; MAX_LANES],
        lanes: u64,
        data: Register,
        registers: &mut Registers,
    ) -> Outcome {
        let bytes = self.bytes;
        match self.direction {
            Direction::Load { signed, field, preserve } if bytes < 4 => {
                let (loaded, vector) = (Field { shift: 0, bits: 8 * bytes as u32, signed }, registers.vector_mut(data));
                let kept = if preserve { !field.mask() } else { 0 };
                for lane in Lanes(lanes) {
                    let value = loaded.extract(storage.load(offsets[lane], bytes) as u32);
                    vector.lanes[lane] = vector.lanes[lane] & kept | field.place(value);
                }
                vector.undefined &= !lanes;
            }
            Direction::Load { .. } => {
                // By pairs, so that a 64-bit value is never torn.
                for word in (0..bytes / 4).step_by(2) {
                    if bytes / 4 - word == 1 {
                        let vector = registers.vector_mut(data.plus(word));
                        for lane in Lanes(lanes) {
                            vector.lanes[lane] = storage.load(offsets[lane] + 4 * word, 4) as u32;
                        }
                        vector.undefined &= !lanes;
                    } else {
                        let [low, high] = registers.run_mut(data.plus(word));
                        for lane in Lanes(lanes) {
                            let value = storage.load(offsets[lane] + 4 * word, 8);
                            (low.lanes[lane], high.lanes[lane]) = (value as u32, (value >> 32) as u32);
                        }
                        (low.undefined, high.undefined) = (low.undefined & !lanes, high.undefined & !lanes);
                    }
                }
            }
            Direction::Store { shift } => {
                for start in (0..bytes).step_by(8) {
                    let size = (bytes - start).min(8);
                    let low = &registers.vector(data.plus(start / 4)).lanes;
                    let high = &registers.vector(data.plus((start + size - 1) / 4)).lanes;
                    let mut rest = Lanes(lanes);
                    while let Some(lane) = rest.next() {
                        let (at, next) = (offsets[lane] + start, (lane + 1) % MAX_LANES);
                        // Two neighbours' words fill a cell, which is much faster to store than part of one.
                        if bytes == 4 && at % 8 == 0 && rest.0 >> next & 1 != 0 && offsets[next] == at + 4 {
                            storage.store(at, 8, (low[next] as u64) << 32 | low[lane] as u64);
                            rest.next();
                        } else {
                            storage.store(at, size, ((high[lane] as u64) << 32 | low[lane] as u64) >> shift);
                        }
                    }
                }
            }
            Direction::Atomic { op, expected, returns } => {
                for lane in Lanes(lanes) {
                    if !offsets[lane].is_multiple_of(bytes) {
                        return Err(
                            problem!(Misaligned in lane, "an atomic of {bytes} bytes is not aligned to its size"),
                        );
                    }
                    let (data, expected) =
                        (registers.lane(data, lane, bytes / 4), registers.lane(expected, lane, bytes / 4));
                    let old = storage.update(offsets[lane], bytes, &|old| op.apply(bytes, old, data, expected));
                    for (word, returns) in (0..bytes / 4).filter_map(|word| Some((word, returns?))) {
                        let vector = registers.vector_mut(returns.plus(word));
                        vector.lanes[lane] = (old >> (32 * word)) as u32;
                        vector.undefined &= !(1 << lane);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The inner loop of tiled kernels: every lane loads four words.
fn load_quads(shared: &[u8], offsets: &[usize], data: Register, registers: &mut Registers) {
    let mut rows = registers.run_mut::<4>(data).each_mut().map(|vector| {
        vector.undefined = 0;
        vector.lanes.as_chunks_mut::<4>().0
    });
    // Four lanes at a time, which the compiler turns into a transposition in vector registers.
    for (index, offsets) in offsets.as_chunks::<4>().0.iter().enumerate().take(MAX_LANES / 4) {
        let quad = |lane: usize| shared[offsets[lane]..][..16].as_chunks::<4>().0;
        let quads = [quad(0), quad(1), quad(2), quad(3)];
        for (word, row) in rows.iter_mut().enumerate() {
            let of = |lane: usize| u32::from_le_bytes(quads[lane][word]);
            row[index] = [of(0), of(1), of(2), of(3)];
        }
    }
}

fn preserve(buffer: &Buffer, offsets: &[usize; MAX_LANES], lanes: u64, bytes: usize) {
    let mut preserved = usize::MAX;
    for lane in Lanes(lanes) {
        let (first, last) = (offsets[lane], offsets[lane] + bytes - 1);
        if !Buffer::share_page(first, preserved) || !Buffer::share_page(last, preserved) {
            buffer.preserve(first);
            buffer.preserve(last);
            preserved = last;
        }
    }
}

/// Memory that is accessed up to eight bytes at a time.
trait Storage {
    fn load(&self, offset: usize, size: usize) -> u64;
    fn store(&mut self, offset: usize, size: usize, value: u64);
    fn update(&mut self, offset: usize, size: usize, change: &dyn Fn(u64) -> u64) -> u64;
}

struct Global<'a>(&'a [AtomicU64]);

impl Storage for Global<'_> {
    #[inline(always)]
    fn load(&self, offset: usize, size: usize) -> u64 {
        memory::load(self.0, offset, size)
    }

    #[inline(always)]
    fn store(&mut self, offset: usize, size: usize, value: u64) {
        memory::store(self.0, offset, size, value);
    }

    fn update(&mut self, offset: usize, size: usize, change: &dyn Fn(u64) -> u64) -> u64 {
        memory::update(self.0, offset, size, change)
    }
}

impl Storage for [u8] {
    #[inline(always)]
    fn load(&self, offset: usize, size: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(&self[offset..offset + size]);
        u64::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn store(&mut self, offset: usize, size: usize, value: u64) {
        match size {
            8 => self[offset..offset + 8].copy_from_slice(&value.to_le_bytes()),
            _ => self[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]),
        }
    }

    fn update(&mut self, offset: usize, size: usize, change: &dyn Fn(u64) -> u64) -> u64 {
        let old = self.load(offset, size);
        self.store(offset, size, change(old));
        old
    }
}
