//! Data-parallel primitives (DPP): the first source of an instruction, taken from another lane.

use wavesmith_isa::DppControl;

use crate::arithmetic::Row;
use crate::registers::{Lanes, Registers};

#[derive(Clone)]
pub(crate) struct Swizzle {
    /// The lane that each lane reads, if any.
    pub from: Vec<Option<u8>>,
    /// The lanes that the row and bank masks leave on.
    pub enabled: u64,
    /// Whether a lane with nothing to read gets zero. Otherwise it is switched off.
    pub zero_if_missing: bool,
    pub fetch_inactive: bool,
}

impl Swizzle {
    /// Permutes `rows` and their undefined lanes, and returns the lanes that go on to write.
    pub fn apply(&self, registers: &Registers, rows: &mut [Row], undefined: &mut [u64; 2]) -> u64 {
        let readable = if self.fetch_inactive { registers.all_lanes() } else { registers.exec() };
        let mut writing = self.enabled;
        for (word, row) in rows.iter_mut().enumerate() {
            let (old, old_undefined) = (*row, std::mem::take(&mut undefined[word]));
            for lane in Lanes(registers.exec()) {
                match self.from[lane].filter(|from| readable >> from & 1 != 0) {
                    Some(from) => {
                        row[lane] = old[from as usize];
                        undefined[word] |= (old_undefined >> from & 1) << lane;
                    }
                    None if self.zero_if_missing => row[lane] = 0,
                    None => writing &= !(1 << lane),
                }
            }
        }
        if rows.len() == 1 {
            undefined[1] = 0;
        }
        writing
    }
}

/// The lane that `lane` reads.
pub(crate) fn source_lane(control: DppControl, lane: u8) -> Option<u8> {
    let (row, column) = (lane & !15, lane & 15);
    match control {
        DppControl::QuadPerm(lanes) => Some(lane & !3 | lanes >> (2 * (lane & 3)) & 3),
        DppControl::RowShl(count) => (column + count < 16).then_some(lane + count),
        DppControl::RowShr(count) => column.checked_sub(count).map(|column| row | column),
        DppControl::RowRor(count) => Some(row | column.wrapping_sub(count) & 15),
        DppControl::WaveShl => (lane < 63).then_some(lane + 1),
        DppControl::WaveRol => Some((lane + 1) & 63),
        DppControl::WaveShr => lane.checked_sub(1),
        DppControl::WaveRor => Some(lane.wrapping_sub(1) & 63),
        DppControl::RowMirror => Some(lane ^ 15),
        DppControl::RowHalfMirror => Some(lane ^ 7),
        DppControl::RowBcast15 => row.checked_sub(1),
        DppControl::RowBcast31 => (lane >= 32).then_some(31),
        DppControl::RowShare(column) => Some(row | column),
        DppControl::RowXmask(mask) => Some(lane ^ mask),
    }
}
