//! Transposes of row-major matrices.

use wavesmith::prelude::*;
use wavesmith::{BufferView, BufferViewMut, Error};

use crate::launches::{MOST_ITEMS, PER_ITEM, SIDE, TILE, pieces, place_in_tile, tile_corner, tile_grids};
use crate::{GROUP, require};

/// The largest element that goes through a tile. Larger ones fill a cache line or so each, and gain nothing from one.
const LARGEST_TILED: usize = 32;

/// Queues `to[[c, r]] = from[[r, c]]`.
pub fn transpose<T: DeviceCopy>(
    stream: &Stream,
    from: BufferView<T, 2>,
    mut to: BufferViewMut<T, 2>,
) -> Result<(), Error> {
    let [rows, columns] = from.shape();
    require(to.shape() == [columns, rows], || {
        format!("transpose: {:?} does not become {:?}", from.shape(), to.shape())
    })?;
    match size_of::<T>() {
        0 => Ok(()),
        1..=LARGEST_TILED => tile_grids(from.shape())
            .try_for_each(|(grid, origin)| transpose_tiles::launch::<T>(stream, grid, origin, from, to.reborrow())),
        _ if align_of::<T>() >= align_of::<u32>() => transpose_by_words::<T, u32>(stream, from, to),
        _ => transpose_by_words::<T, u8>(stream, from, to),
    }
}

#[kernel(group_size = [SIDE, SIDE])]
fn transpose_tiles<T: DeviceCopy>(origin: [usize; 2], from: View<T, 2>, mut to: ViewMut<T, 2>) {
    // The spare column spreads a column's elements over the banks.
    let mut tile = shared::<[[T; TILE + 1]; TILE]>();
    let [rows, columns] = from.shape();
    let (top, left) = tile_corner(origin);
    for k in 0..PER_ITEM * PER_ITEM {
        let (y, x) = place_in_tile(k);
        if top + y < rows && left + x < columns {
            tile[y][x] = from[[top + y, left + x]];
        }
    }
    barrier();
    for k in 0..PER_ITEM * PER_ITEM {
        let (y, x) = place_in_tile(k);
        if top + x < rows && left + y < columns {
            to[[left + y, top + x]] = tile[x][y];
        }
    }
}

/// Moves each element as a run of `Word`s, so that none has to fit in registers. `T` is aligned for a `Word`.
fn transpose_by_words<T: DeviceCopy, Word: DeviceCopy>(
    stream: &Stream,
    from: BufferView<T, 2>,
    mut to: BufferViewMut<T, 2>,
) -> Result<(), Error> {
    let [rows, columns] = from.shape();
    let words = rows * columns * (size_of::<T>() / size_of::<Word>());
    pieces(words, MOST_ITEMS).try_for_each(|piece| {
        move_words::launch::<T, Word>(stream, Grid::cover(piece.len(), GROUP), piece.start, from, to.reborrow())
    })
}

/// Each work-item writes one word of `to`, from the word `first` on.
#[kernel(group_size = GROUP)]
fn move_words<T: DeviceCopy, Word: DeviceCopy>(first: usize, from: View<T, 2>, mut to: ViewMut<T, 2>) {
    let [rows, columns] = from.shape();
    let words_per_element = size_of::<T>() / size_of::<Word>();
    let element = (first + global_id().x) / words_per_element;
    let word = (first + global_id().x) % words_per_element;
    let (column, row) = (element / rows, element % rows);
    if column < columns {
        let source = &from[[row, column]] as *const T as *const Word;
        let destination = &mut to[[column, row]] as *mut T as *mut Word;
        // SAFETY: the word lies within both elements, which are aligned for it, and on the device padding can be read.
        unsafe { *destination.add(word) = *source.add(word) };
    }
}

#[cfg(test)]
wavesmith::export!(transpose_tiles<u16>, transpose_tiles<Complex64>, move_words<[f64; 8], u32>);
