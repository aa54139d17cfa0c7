//! Transposes and products of row-major matrices.

// The loops index several arrays alike.
#![allow(clippy::needless_range_loop)]

use wavesmith::prelude::*;
use wavesmith::{BufferView, BufferViewMut, Error};

use crate::require;

/// A group of 16 by 16 work-items handles a square of this side.
const TILE: usize = 32;
const SIDE: usize = 16;
const PER_ITEM: usize = TILE / SIDE;

/// A group for each tile of a matrix, or `None` if it is empty.
fn tiles([rows, columns]: [usize; 2]) -> Option<Grid> {
    (rows > 0 && columns > 0).then(|| Grid::new([columns.div_ceil(TILE), rows.div_ceil(TILE)], [SIDE, SIDE]))
}

/// Queues `to[[c, r]] = from[[r, c]]`.
pub fn transpose<T: DeviceCopy>(stream: &Stream, from: BufferView<T, 2>, to: BufferViewMut<T, 2>) -> Result<(), Error> {
    let [rows, columns] = from.shape();
    require(to.shape() == [columns, rows], || {
        format!("transpose: {:?} does not become {:?}", from.shape(), to.shape())
    })?;
    tiles(from.shape()).map_or(Ok(()), |grid| transpose_tiles::launch::<T>(stream, grid, from, to))
}

#[kernel(group_size = [SIDE, SIDE])]
fn transpose_tiles<T: DeviceCopy>(from: View<T, 2>, mut to: ViewMut<T, 2>) {
    // The spare column spreads a column's elements over the banks.
    let mut tile = shared::<[[T; TILE + 1]; TILE]>();
    let ([rows, columns], top, left) = (from.shape(), group_id().y * TILE, group_id().x * TILE);
    for k in 0..PER_ITEM * PER_ITEM {
        let (y, x) = place(k);
        if top + y < rows && left + x < columns {
            tile[y][x] = from[[top + y, left + x]];
        }
    }
    barrier();
    for k in 0..PER_ITEM * PER_ITEM {
        let (y, x) = place(k);
        if top + x < rows && left + y < columns {
            to[[left + y, top + x]] = tile[x][y];
        }
    }
}

/// The row and column in a tile of this work-item's `k`th element. Neighbours in x get neighbouring columns.
#[device]
fn place(k: usize) -> (usize, usize) {
    (local_id().y + k / PER_ITEM * SIDE, local_id().x + k % PER_ITEM * SIDE)
}

/// Queues `c = alpha * a * b + beta * c`, fusing multiplications and additions. If `beta` is zero, `c` is not read.
pub fn gemm<T: Scalar>(
    stream: &Stream,
    alpha: T,
    a: BufferView<T, 2>,
    b: BufferView<T, 2>,
    beta: T,
    c: BufferViewMut<T, 2>,
) -> Result<(), Error> {
    let fits = a.shape()[1] == b.shape()[0] && c.shape() == [a.shape()[0], b.shape()[1]];
    require(fits, || format!("gemm: {:?} times {:?} is not {:?}", a.shape(), b.shape(), c.shape()))?;
    tiles(c.shape()).map_or(Ok(()), |grid| multiply_tiles::launch::<T>(stream, grid, alpha, a, b, beta, c))
}

#[kernel(group_size = [SIDE, SIDE], contract)]
fn multiply_tiles<T: Scalar>(alpha: T, a: View<T, 2>, b: View<T, 2>, beta: T, mut c: ViewMut<T, 2>) {
    let (mut a_tile, mut b_tile) = (shared::<[[T; SIDE]; TILE]>(), shared::<[[T; TILE]; SIDE]>());
    let (top, left, y, x) = (group_id().y * TILE, group_id().x * TILE, local_id().y, local_id().x);
    let mut sums = [T::ZERO; PER_ITEM * PER_ITEM];
    for base in (0..a.shape()[1]).step_by(SIDE) {
        for i in 0..PER_ITEM {
            a_tile[y + i * SIDE][x] = element_or_zero(a, top + y + i * SIDE, base + x);
            b_tile[y][x + i * SIDE] = element_or_zero(b, base + y, left + x + i * SIDE);
        }
        barrier();
        for inner in 0..SIDE {
            for k in 0..PER_ITEM * PER_ITEM {
                let (row, column) = place(k);
                sums[k] += a_tile[row][inner] * b_tile[inner][column];
            }
        }
        barrier();
    }
    for k in 0..PER_ITEM * PER_ITEM {
        let (row, column) = place(k);
        let at = [top + row, left + column];
        if at[0] < c.shape()[0] && at[1] < c.shape()[1] {
            c[at] = if beta == T::ZERO { alpha * sums[k] } else { alpha * sums[k] + beta * c[at] };
        }
    }
}

#[device]
fn element_or_zero<T: Scalar>(matrix: View<T, 2>, row: usize, column: usize) -> T {
    if row < matrix.shape()[0] && column < matrix.shape()[1] { matrix[[row, column]] } else { T::ZERO }
}

#[cfg(test)]
wavesmith::export!(transpose_tiles<u16>, transpose_tiles<Complex64>, multiply_tiles<f32>, multiply_tiles<Complex64>);
