//! A matrix product, tiled in shared memory and in registers.

// The loops index several arrays alike, as the peer's do.
#![allow(clippy::needless_range_loop)]

use fastrand::Rng;
use wavesmith::prelude::*;

use super::product;
use crate::inputs::real;
use crate::{Size, Workload};

/// `c = a * b` in tiles of 64 by 64, with 4 by 4 results per work-item. `n` is a multiple of 64.
#[kernel(group_size = [16, 16])]
pub fn sgemm(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let mut a_tile = shared::<[[f32; 64]; 16]>();
    let mut b_tile = shared::<[[f32; 64]; 16]>();
    let (x, y) = (local_id().x, local_id().y);
    let (col, row) = (group_id().x * 64, group_id().y * 64);
    let mut acc = [[0.0f32; 4]; 4];
    for base in (0..n).step_by(16) {
        for i in 0..4 {
            a_tile[x][y * 4 + i] = a[(row + y * 4 + i) * n + base + x];
            b_tile[y][x * 4 + i] = b[(base + y) * n + col + x * 4 + i];
        }
        barrier();
        for k in 0..16 {
            for i in 0..4 {
                for j in 0..4 {
                    acc[i][j] = a_tile[k][y * 4 + i].mul_add(b_tile[k][x * 4 + j], acc[i][j]);
                }
            }
        }
        barrier();
    }
    for i in 0..4 {
        for j in 0..4 {
            c[(row + y * 4 + i) * n + col + x * 4 + j] = acc[i][j];
        }
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let n = if size == Size::Estimate { 4096 } else { size.pick([64, 128, 1024]) };
    let workload = Workload::new(sgemm::kernel(), Grid::new([n / 64; 2], [16, 16]));
    product(workload, size, n, || real(rng) as f32, f32::mul_add).value(n)
}
