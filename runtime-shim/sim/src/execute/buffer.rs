//! The addresses of buffer accesses, and which of them the descriptor lets through.
//!
//! Out of range, a load gives zero and a store does nothing. A load or store of several words is judged word by word.

use crate::arithmetic::MAX_LANES;
use crate::chip::Generation;
use crate::fault::Outcome;
use crate::registers::{Lanes, Operand, Register, Registers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct BufferAddress {
    pub descriptor: Register,
    pub scalar_offset: Operand,
    /// The vector register of the record's index.
    pub index: Option<Register>,
    pub immediate: u32,
    pub generation: Generation,
}

/// Where each active lane's access begins, and how many bytes from there on are in range.
pub(crate) struct Window {
    pub addresses: [u64; MAX_LANES],
    pub room: [u64; MAX_LANES],
    /// The sum of the scalar terms, if the descriptor is a private segment's. The addresses are then each lane's own.
    pub private_base: Option<u64>,
}

/// How the range is checked. RDNA's descriptors choose, in `OOB_SELECT`.
#[derive(Clone, Copy)]
enum Bounds {
    IndexAndOffset,
    Index,
    NotEmpty,
    Bytes,
}

impl BufferAddress {
    /// `offsets` is the vector register of the byte offset.
    pub fn resolve(&self, offsets: Option<Register>, registers: &Registers) -> Outcome<Window> {
        let mut window = Window { addresses: [0; MAX_LANES], room: [0; MAX_LANES], private_base: None };
        if registers.exec() == 0 {
            return Ok(window);
        }
        let low = registers.scalar(self.descriptor, 2).deciding("an address")?;
        let high = registers.scalar(self.descriptor.plus(2), 2).deciding("an address")?;
        let scalar_offset = registers.uniform(self.scalar_offset, 1).deciding("an address")?;
        let base = (low & 0xffff_ffff_ffff) + scalar_offset;
        let stride = low >> 48 & 0x3fff;
        let records = high & 0xffff_ffff;
        let settings = high >> 32;

        let is_swizzled = low >> if self.generation >= Generation::Gfx11 { 62 } else { 63 } != 0;
        let adds_lane = settings >> 23 & 1 != 0;
        let is_private = is_swizzled && adds_lane && self.index.is_none();
        window.private_base = is_private.then_some(base);
        if (is_swizzled || adds_lane) && !is_private {
            return Err(problem!(Unsupported, "the simulator swizzles no buffer but the private segment"));
        }
        // A descriptor without a format is unbound, and has no range.
        let format = match self.generation {
            Generation::Gfx9 => settings >> 15 & 0xf,
            Generation::Gfx10 => settings >> 12 & 0x7f,
            Generation::Gfx11 | Generation::Gfx12 => settings >> 12 & 0x3f,
        };
        let bounds = match (self.generation, settings >> 28 & 3) {
            (Generation::Gfx9, _) if self.index.is_some() && stride != 0 => Bounds::Index,
            (Generation::Gfx9, _) | (_, 3) => Bounds::Bytes,
            (Generation::Gfx10, 0) if stride == 0 => Bounds::Bytes,
            (_, 0) => Bounds::IndexAndOffset,
            (_, 1) => Bounds::Index,
            _ => Bounds::NotEmpty,
        };
        let indices = registers.address_terms(self.index)?;
        let offsets = registers.address_terms(offsets)?;
        for lane in Lanes(registers.exec()) {
            let index = u64::from(indices[lane]);
            let offset = offsets[lane].wrapping_add(self.immediate);
            if is_private {
                window.addresses[lane] = offset.into();
                window.room[lane] = u64::MAX;
                continue;
            }
            window.addresses[lane] = base + index * stride + u64::from(offset);
            window.room[lane] = match bounds {
                _ if format == 0 => 0,
                Bounds::IndexAndOffset if index < records => stride.saturating_sub(offset.into()),
                Bounds::Index if index < records => u64::MAX,
                Bounds::NotEmpty if records != 0 => u64::MAX,
                Bounds::Bytes => records.saturating_sub(scalar_offset + u64::from(offset)),
                _ => 0,
            };
        }
        Ok(window)
    }
}
