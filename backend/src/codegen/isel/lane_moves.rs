//! Finds the instruction that moves a word between lanes in a given pattern: DPP, `v_permlanex16` or `ds_swizzle`.
//!
//! A *row* is 16 lanes, and a *bank* is 4 lanes of a row. DPP writes only the rows and banks that its masks name. Without
//! `bound_ctrl` it also skips each lane whose source is out of range or inactive, and with it such a lane reads 0.

use smallvec::{SmallVec, smallvec};
use wavesmith_isa::{Dpp, DppControl, Generation};

use super::lane_values::{LaneSet, Sources, members};

/// What a move has to do. The lanes in neither set may get anything.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub sources: Sources,
    /// The lanes that have to read their source.
    pub reading: LaneSet,
    /// The lanes that must not be written.
    pub keeping: LaneSet,
}

/// The lanes of banks 0 and 2, and those of banks 0 and 1.
const HALVES_OF_ROWS: [LaneSet; 2] = [0x0f0f_0f0f_0f0f_0f0f, 0x00ff_00ff_00ff_00ff];

impl Pattern {
    /// Each reading lane with its source.
    fn moves(&self) -> impl Iterator<Item = (u8, u8)> + Clone {
        members(self.reading).map(|lane| (lane, self.sources[usize::from(lane)]))
    }

    /// Whether every reading lane has the source that `source` gives.
    pub fn is(&self, source: impl Fn(u8) -> u8) -> bool {
        self.moves().all(|(lane, from)| from == source(lane))
    }

    /// The lane that all read, if there is one.
    pub fn only_source(&self) -> Option<u8> {
        self.moves().next().map(|(_, from)| from).filter(|&from| self.is(|_| from))
    }

    /// One DPP move that does it, without `bound_ctrl`. Its masks are full if they can be.
    pub fn as_dpp(&self, generation: Generation) -> Option<Dpp> {
        let control = self.controls(generation)?.into_iter().find(|&control| {
            self.moves().all(|(lane, from)| dpp_source(control, lane) == Some(from)) && self.masks(control).is_some()
        })?;
        self.masks(control)
    }

    /// Two DPP moves into one register, each for half of the banks. GFX9 has no single one for `lane ^ 4`.
    pub fn as_two_dpps(&self, generation: Generation, keeps_if_inactive: bool) -> Option<[Dpp; 2]> {
        HALVES_OF_ROWS.into_iter().find_map(|half| {
            let early = self.reading & half;
            let late = self.reading & !half;
            // The second move may skip a lane, which then shows what the first left there.
            let spared = if keeps_if_inactive { late } else { 0 };
            let first = Pattern { reading: early, keeping: self.keeping | spared, ..*self };
            let second = Pattern { reading: late, keeping: self.keeping | early, ..*self };
            Some([first.as_dpp(generation)?, second.as_dpp(generation)?])
        })
    }

    /// The controls of `generation` that might fit, judging by the first reading lane.
    fn controls(&self, generation: Generation) -> Option<SmallVec<[DppControl; 12]>> {
        use DppControl::*;
        let (lane, from) = self.moves().next()?;
        let mut quad = [0, 1, 2, 3];
        self.moves().for_each(|(lane, from)| quad[usize::from(lane % 4)] = from % 4);
        let quad = quad.iter().rfold(0, |bits, from| bits << 2 | from);
        let mut controls = smallvec![QuadPerm(quad), RowHalfMirror, RowMirror];
        let rotation = lane.wrapping_sub(from) % 16;
        if rotation != 0 {
            controls.extend([RowShr(rotation), RowShl(16 - rotation), RowRor(rotation)]);
        }
        if generation == Generation::Gfx9 {
            controls.extend([WaveShr, WaveShl, WaveRor, WaveRol, RowBcast15, RowBcast31]);
        } else {
            controls.extend([RowXmask((lane ^ from) % 16), RowShare(from % 16)]);
        }
        Some(controls)
    }

    /// `control` with masks under which it writes the reading lanes and none of the keeping ones.
    fn masks(&self, control: DppControl) -> Option<Dpp> {
        let row = |lane: u8| 1 << (lane / 16);
        let bank = |lane: u8| 1 << (lane / 4 % 4);
        let rows = members(self.reading).fold(0, |mask, lane| mask | row(lane));
        let banks = members(self.reading).fold(0, |mask, lane| mask | bank(lane));
        // AMD does not say what a broadcast does in the rows that have no source, so only a mask spares those.
        let skips_sourceless = !matches!(control, DppControl::RowBcast15 | DppControl::RowBcast31);
        let full = Dpp::new(control);
        [full, Dpp { row_mask: rows, ..full }, Dpp { row_mask: rows, bank_mask: banks, ..full }].into_iter().find(
            |dpp| {
                members(self.keeping).all(|lane| {
                    let is_masked = dpp.row_mask & row(lane) == 0 || dpp.bank_mask & bank(lane) == 0;
                    is_masked || (skips_sourceless && dpp_source(control, lane).is_none())
                })
            },
        )
    }

    /// The two selectors of `v_permlanex16`, in which each row reads its neighbour: a nibble for each column.
    pub fn as_row_exchange(&self) -> Option<[u32; 2]> {
        let (_, first) = self.moves().next().filter(|_| self.keeping == 0)?;
        let is_one_column = self.moves().all(|(_, from)| from % 16 == first % 16);
        // Repeating column 0 or column 15 gives inline constants.
        let mut columns: [u8; 16] = std::array::from_fn(|column| if is_one_column { first % 16 } else { column as u8 });
        self.moves().for_each(|(lane, from)| columns[usize::from(lane % 16)] = from % 16);
        let nibbles = |half: &[u8]| half.iter().rfold(0, |bits, &column| bits << 4 | u32::from(column));
        let fits = self.is(|lane| (lane ^ 16) & !15 | columns[usize::from(lane % 16)]);
        fits.then(|| [nibbles(&columns[..8]), nibbles(&columns[8..])])
    }

    /// The offset of a `ds_swizzle`, which reads lane `(lane & keep) ^ flip` of the same 32.
    pub fn as_swizzle(&self) -> Option<u16> {
        let (first_lane, first) = self.moves().next()?;
        // A bit of the lane's number is kept unless it differs from the source's bit in more than one way.
        let dropped = self.moves().fold(0, |bits, (lane, from)| bits | (lane ^ from) ^ (first_lane ^ first));
        let keep = !dropped & 31;
        let flip = (first ^ (first_lane & keep)) & 31;
        self.is(|lane| (lane & (32 | keep)) ^ flip).then(|| u16::from(flip) << 10 | u16::from(keep))
    }
}

/// The lane that `lane` reads under `control`, if any.
fn dpp_source(control: DppControl, lane: u8) -> Option<u8> {
    let row = lane & !15;
    let column = lane % 16;
    match control {
        DppControl::QuadPerm(quad) => Some(lane & !3 | quad >> (2 * (lane % 4)) & 3),
        DppControl::RowShl(count) => (column + count < 16).then_some(lane + count),
        DppControl::RowShr(count) => (column >= count).then(|| lane - count),
        DppControl::RowRor(count) => Some(row + (column + 16 - count) % 16),
        DppControl::WaveShl => (lane < 63).then_some(lane + 1),
        DppControl::WaveShr => lane.checked_sub(1),
        DppControl::WaveRol => Some((lane + 1) % 64),
        DppControl::WaveRor => Some((lane + 63) % 64),
        DppControl::RowMirror => Some(lane ^ 15),
        DppControl::RowHalfMirror => Some(lane ^ 7),
        // Only as LLVM uses it: into rows 1 and 3.
        DppControl::RowBcast15 => (lane & 16 != 0).then(|| row - 1),
        DppControl::RowBcast31 => (lane >= 32).then_some(31),
        DppControl::RowShare(column) => Some(row + column),
        DppControl::RowXmask(mask) => Some(lane ^ mask),
    }
}
