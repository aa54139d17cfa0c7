//! Divides work of any size among launches, since a grid has fewer than 2^32 work-items along x and at most 65,536
//! groups along y. This crate's unit tests get small limits, so that they reach the seams with little data.

use std::ops::Range;

use wavesmith::prelude::*;

use crate::GROUP;

/// The work-items in a launch of one dimension. It is a whole number of groups.
pub const MOST_ITEMS: usize = if cfg!(test) { 2 * GROUP } else { 1 << 26 };
/// The tiles along each side of a launch of two dimensions.
const MOST_TILES: usize = if cfg!(test) { 2 } else { 1 << 16 };
/// The terms of a dot product that one launch adds. A group that ran for much longer could be taken for stuck.
pub const MOST_TERMS: usize = if cfg!(test) { 2 * SIDE } else { 1 << 18 };

/// A group of `SIDE` by `SIDE` work-items handles a square of this side.
pub const TILE: usize = 32;
pub const SIDE: usize = 16;
pub const PER_ITEM: usize = TILE / SIDE;

/// `0..len` in consecutive ranges of at most `most`.
pub fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(most).map(move |start| start..start + most.min(len - start))
}

/// Grids with a group for each tile of a matrix, each with the row and column at which its first tile starts.
pub fn tile_grids([rows, columns]: [usize; 2]) -> impl Iterator<Item = (Grid, [usize; 2])> {
    // An empty matrix may have any number of rows.
    let rows = if columns == 0 { 0 } else { rows };
    pieces(rows, MOST_TILES * TILE).flat_map(move |rows| {
        pieces(columns, MOST_TILES * TILE).map(move |columns| {
            let groups = [columns.len().div_ceil(TILE), rows.len().div_ceil(TILE)];
            (Grid::new(groups, [SIDE, SIDE]), [rows.start, columns.start])
        })
    })
}

/// The row and column at which this group's tile starts, in a grid that starts at `origin`.
#[device]
pub fn tile_corner(origin: [usize; 2]) -> (usize, usize) {
    (origin[0] + group_id().y * TILE, origin[1] + group_id().x * TILE)
}

/// The row and column in a tile of this work-item's `k`th element. Neighbours in x get neighbouring columns.
#[device]
pub fn place_in_tile(k: usize) -> (usize, usize) {
    (local_id().y + k / PER_ITEM * SIDE, local_id().x + k % PER_ITEM * SIDE)
}

#[cfg(test)]
mod tests;
