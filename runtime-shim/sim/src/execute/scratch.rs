//! A wave's private segment, which holds spilled registers and arrays.
//!
//! It is kept as more vector registers, so what is unwritten stays so through a spill and its reload. If a runtime has
//! provided a [`ScratchRing`], the values themselves are in that memory, where hardware would have them.

use super::access::{Access, Addresses, Direction, Route};
use super::vector::Field;
use crate::arithmetic::MAX_LANES;
use crate::chip::{Chip, Generation};
use crate::fault::Outcome;
use crate::memory::{self, Memory, Region};
use crate::registers::{Lanes, Registers, Vector, garbage};

/// The most that the simulator gives a work-item, which is GFX9's limit.
pub(crate) const MAX_BYTES: usize = 128 << 10;

/// The memory that a runtime has set aside for the private segments of a queue's waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchRing {
    /// A buffer descriptor for all of it.
    pub descriptor: [u32; 4],
    /// The size of one wave's part.
    pub wave_bytes: u32,
    /// How many such parts there are.
    pub waves: u32,
}

impl ScratchRing {
    /// In the descriptor's last word: each lane adds its number to the index.
    const ADDS_LANE: u32 = 1 << 23;

    /// The simulator's own, at an address beyond those of any process.
    fn imagined(wave_bytes: u32) -> ScratchRing {
        // More than any chip runs at once, as far as a wave's offset can count.
        let waves = (u32::MAX / wave_bytes.max(1)).min(1 << 14);
        let swizzled = 1 << 31;
        ScratchRing { descriptor: [0, swizzled | 0xfe00, u32::MAX, ScratchRing::ADDS_LANE], wave_bytes, waves }
    }

    fn address(&self) -> u64 {
        u64::from(self.descriptor[1] & 0xffff) << 32 | u64::from(self.descriptor[0])
    }

    fn bytes(&self) -> u64 {
        u64::from(self.wave_bytes) * u64::from(self.waves)
    }

    /// Whether the descriptor lays the lanes' words side by side, as `scratch_` instructions and the simulator do. On
    /// RDNA the hardware fills in the number of lanes.
    fn interleaves_words(&self, chip: &Chip) -> bool {
        const WORDS_OF_64_LANES: u32 = 0b1101;
        let [_, high, _, settings] = self.descriptor;
        let is_swizzled = high >> 30 != 0;
        let has_layout = chip.generation != Generation::Gfx9 || settings >> 19 & 0xf == WORDS_OF_64_LANES;
        is_swizzled && settings & ScratchRing::ADDS_LANE != 0 && has_layout
    }
}

/// The private segments of all the waves of a dispatch.
pub(crate) struct Segments {
    pub ring: ScratchRing,
    lane_bytes: usize,
    /// The memory of a ring that the runtime provided.
    region: Option<Region>,
}

impl Segments {
    pub fn new(
        given: Option<ScratchRing>,
        memory: &dyn Memory,
        chip: &Chip,
        lane_bytes: usize,
        waves_per_group: usize,
    ) -> Outcome<Segments> {
        let wave_bytes = lane_bytes.next_multiple_of(4) * chip.lanes;
        let Some(ring) = given else {
            return Ok(Segments { ring: ScratchRing::imagined(wave_bytes as u32), lane_bytes, region: None });
        };
        let region = memory.region(ring.address()).filter(|it| it.offset_of(ring.address(), ring.bytes()).is_some());
        Err(if (ring.wave_bytes as usize) < wave_bytes || (ring.waves as usize) < waves_per_group {
            problem!(InvalidDispatch, "{waves_per_group} waves of {wave_bytes} bytes of scratch do not fit {ring:x?}")
        } else if !ring.interleaves_words(chip) || u64::from(ring.descriptor[2]) < ring.wave_bytes.into() {
            problem!(InvalidDispatch, "{ring:x?} has no descriptor of a private segment")
        } else if region.is_none() {
            problem!(InvalidDispatch, "{ring:x?} is not in the GPU's memory")
        } else {
            return Ok(Segments { ring, lane_bytes, region });
        })
    }
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// Of each lane.
    bytes: usize,
    lanes: usize,
    /// Up to the last word that was used.
    words: Vec<Vector>,
    /// The wave's place in memory.
    base: u64,
    region: Option<Region>,
}

impl Scratch {
    /// Becomes the segment of the wave that comes at `position` in the grid, and gives its offset in the ring. Later
    /// waves reuse the memory of earlier ones.
    pub fn start(&mut self, segments: &Segments, position: u64, lanes: usize) -> u32 {
        let ring = &segments.ring;
        let offset = position % u64::from(ring.waves) * u64::from(ring.wave_bytes);
        self.bytes = segments.lane_bytes;
        self.lanes = lanes;
        self.words.clear();
        self.base = ring.address() + offset;
        self.region.clone_from(&segments.region);
        offset as u32
    }

    /// The offsets in each lane's segment of a buffer access, whose scalar terms add up to `base`. Those count the
    /// bytes of a whole wave.
    pub fn through_buffer(&self, base: u64, offsets: &Addresses) -> Outcome<Addresses> {
        let skipped = base.wrapping_sub(self.base) / self.lanes as u64;
        if skipped > self.bytes as u64 {
            return Err(problem!(OutOfBounds, "out of bounds: a swizzled buffer is not the wave's private memory"));
        }
        Ok(offsets.map(|offset| (offset as u32).wrapping_add(skipped as u32).into()))
    }

    /// Where a byte of a lane's segment lies in the runtime's memory.
    fn position_in(&self, region: &Region, offset: usize, lane: usize) -> usize {
        (self.base - region.addresses().start) as usize + (offset & !3) * self.lanes + 4 * lane + offset % 4
    }

    /// Addresses with the footprint that an access has in memory, where the lanes' words alternate.
    pub fn footprint(&self, access: &Access, offsets: &Addresses, lanes: usize) -> Addresses {
        std::array::from_fn(|lane| {
            self.base + (offsets[lane] & !3) * lanes as u64 + (lane * access.bytes.max(4)) as u64
        })
    }

    pub fn execute(&mut self, access: &Access, offsets: &Addresses, registers: &mut Registers) -> Outcome {
        let data = access.parts[0].1;
        let size = access.bytes.min(4);
        for lane in Lanes(registers.exec()) {
            let offset = offsets[lane] as usize;
            self.reach(access, offset, lane)?;
            for word in 0..access.bytes.div_ceil(4) {
                let vector = registers.vector_mut(data.plus(word));
                match access.direction {
                    Direction::Load { signed, field, preserve } if access.route == Route::Plain => {
                        let (value, is_undefined) = self.load(offset + 4 * word, size, lane);
                        let value = Field { shift: 0, bits: 8 * size as u32, signed }.extract(value);
                        let kept = if preserve { !field.mask() } else { 0 };
                        vector.lanes[lane] = vector.lanes[lane] & kept | field.place(value);
                        mark(vector, lane, is_undefined, preserve);
                    }
                    Direction::Store { shift } => {
                        let is_undefined = vector.undefined >> lane & 1 != 0;
                        self.store(offset + 4 * word, size, lane, vector.lanes[lane] >> shift, is_undefined);
                    }
                    _ => {
                        return Err(problem!(
                            Unsupported,
                            "the simulator has no atomics or direct loads in the private segment"
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    fn reach(&mut self, access: &Access, offset: usize, lane: usize) -> Outcome {
        if offset + access.bytes > self.bytes {
            let verb = if access.writes() { "write" } else { "read" };
            let place = format!("offset {} of {} bytes of private memory", offset as i32, self.bytes);
            return Err(problem!(OutOfBounds in lane, "out of bounds: a {verb} of {} bytes at {place}", access.bytes));
        }
        let unwritten =
            |word: usize| Vector { lanes: std::array::from_fn(|lane| garbage(word * MAX_LANES + lane)), undefined: !0 };
        self.words.extend((self.words.len()..(offset + access.bytes).div_ceil(4)).map(unwritten));
        Ok(())
    }

    /// The value, and whether any of it is undefined.
    fn load(&self, offset: usize, size: usize, lane: usize) -> (u32, bool) {
        (offset..offset + size).rfold((0, false), |(value, is_undefined), at| {
            let word = &self.words[at / 4];
            let byte = match &self.region {
                Some(region) => memory::load(region.cells(), self.position_in(region, at, lane), 1) as u32,
                None => word.lanes[lane] >> (8 * (at % 4)) & 0xff,
            };
            (value << 8 | byte, is_undefined || word.undefined >> lane & 1 != 0)
        })
    }

    fn store(&mut self, offset: usize, size: usize, lane: usize, value: u32, is_undefined: bool) {
        let is_partial = size < 4 || !offset.is_multiple_of(4);
        for (at, byte) in (offset..offset + size).zip(value.to_le_bytes()) {
            if let Some(region) = &self.region {
                memory::store(region.cells(), self.position_in(region, at, lane), 1, byte.into());
            }
            let word = &mut self.words[at / 4];
            let shift = 8 * (at % 4);
            word.lanes[lane] = word.lanes[lane] & !(0xff << shift) | u32::from(byte) << shift;
            mark(word, lane, is_undefined, is_partial);
        }
    }
}

/// Notes what was written to a lane's word. As in registers, a word counts as written when a part of it is.
fn mark(vector: &mut Vector, lane: usize, is_undefined: bool, is_partial: bool) {
    if !is_undefined {
        vector.undefined &= !(1 << lane);
    } else if !is_partial {
        vector.undefined |= 1 << lane;
    }
}
