//! Products of row-major matrices.

// The loops index several arrays alike.
#![allow(clippy::needless_range_loop)]

use wavesmith::prelude::*;
use wavesmith::{BufferView, BufferViewMut, Error};

use crate::launches::{MOST_TERMS, PER_ITEM, SIDE, TILE, pieces, place_in_tile, tile_corner, tile_grids};
use crate::require;

/// Queues `c = alpha * a * b + beta * c`, fusing multiplications and additions.
///
/// As in BLAS, `a` and `b` are not read if `alpha` is zero, and `c` is not read if `beta` is zero.
pub fn gemm<T: Scalar>(
    stream: &Stream,
    alpha: T,
    a: BufferView<T, 2>,
    b: BufferView<T, 2>,
    beta: T,
    mut c: BufferViewMut<T, 2>,
) -> Result<(), Error> {
    let fits = a.shape()[1] == b.shape()[0] && c.shape() == [a.shape()[0], b.shape()[1]];
    require(fits, || format!("gemm: {:?} times {:?} is not {:?}", a.shape(), b.shape(), c.shape()))?;
    let has_product = alpha != T::ZERO && a.shape()[1] > 0;
    if !has_product && beta == T::ONE {
        return Ok(());
    }
    tile_grids(c.shape()).try_for_each(|(grid, origin)| {
        if !has_product {
            return scale_tiles::launch::<T>(stream, grid, origin, beta, c.reborrow());
        }
        pieces(a.shape()[1], MOST_TERMS).try_for_each(|terms| {
            let beta = if terms.start == 0 { beta } else { T::ONE };
            multiply_tiles::launch::<T>(stream, grid, origin, [terms.start, terms.end], alpha, a, b, beta, c.reborrow())
        })
    })
}

/// Takes the terms of each dot product from `terms[0]` up to `terms[1]`, which is a multiple of `SIDE` or their end.
#[kernel(group_size = [SIDE, SIDE], contract)]
fn multiply_tiles<T: Scalar>(
    origin: [usize; 2],
    terms: [usize; 2],
    alpha: T,
    a: View<T, 2>,
    b: View<T, 2>,
    beta: T,
    mut c: ViewMut<T, 2>,
) {
    let (mut a_tile, mut b_tile) = (shared::<[[T; SIDE]; TILE]>(), shared::<[[T; TILE]; SIDE]>());
    let (top, left) = tile_corner(origin);
    let (y, x) = (local_id().y, local_id().x);
    let mut sums = [T::ZERO; PER_ITEM * PER_ITEM];
    for base in (terms[0]..terms[1]).step_by(SIDE) {
        for i in 0..PER_ITEM {
            a_tile[y + i * SIDE][x] = element_or_zero(a, top + y + i * SIDE, base + x);
            b_tile[y][x + i * SIDE] = element_or_zero(b, base + y, left + x + i * SIDE);
        }
        barrier();
        for inner in 0..SIDE {
            for k in 0..PER_ITEM * PER_ITEM {
                let (row, column) = place_in_tile(k);
                sums[k] += a_tile[row][inner] * b_tile[inner][column];
            }
        }
        barrier();
    }
    for k in 0..PER_ITEM * PER_ITEM {
        let (row, column) = place_in_tile(k);
        let at = [top + row, left + column];
        if at[0] < c.shape()[0] && at[1] < c.shape()[1] {
            let product = alpha * sums[k];
            // A complex 1 times an infinity would give NaN.
            c[at] = if beta == T::ZERO {
                product
            } else if beta == T::ONE {
                product + c[at]
            } else {
                product + beta * c[at]
            };
        }
    }
}

#[kernel(group_size = [SIDE, SIDE], contract)]
fn scale_tiles<T: Scalar>(origin: [usize; 2], beta: T, mut c: ViewMut<T, 2>) {
    let (top, left) = tile_corner(origin);
    for k in 0..PER_ITEM * PER_ITEM {
        let (row, column) = place_in_tile(k);
        let at = [top + row, left + column];
        if at[0] < c.shape()[0] && at[1] < c.shape()[1] {
            c[at] = if beta == T::ZERO { T::ZERO } else { beta * c[at] };
        }
    }
}

#[device]
fn element_or_zero<T: Scalar>(matrix: View<T, 2>, row: usize, column: usize) -> T {
    if row < matrix.shape()[0] && column < matrix.shape()[1] { matrix[[row, column]] } else { T::ZERO }
}

#[cfg(test)]
wavesmith::export!(multiply_tiles<f32>, multiply_tiles<Complex64>, scale_tiles<Complex32>);
