//! A matrix transpose through a padded tile in shared memory.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::random;
use crate::{Size, Workload};

/// `b` is the transpose of the `n` by `n` matrix `a`. `n` is a multiple of 32.
#[kernel(group_size = [32, 8])]
pub fn transpose(a: &[f32], b: &mut [f32], n: usize) {
    let mut tile = shared::<[[f32; 33]; 32]>();
    let (x, y) = (local_id().x, local_id().y);
    let (col, row) = (group_id().x * 32, group_id().y * 32);
    for k in (0..32).step_by(8) {
        tile[y + k][x] = a[(row + y + k) * n + col + x];
    }
    barrier();
    for k in (0..32).step_by(8) {
        b[(col + y + k) * n + row + x] = tile[x][y + k];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let n = size.pick([64, 128, 4096]);
    let [a, b] = [(); 2].map(|()| random(n * n, || rng.f32()));
    let expected: Vec<f32> = size.expected(|| (0..n * n).map(|i| a[i % n * n + i / n]).collect());
    Workload::new(transpose::kernel(), Grid::new([n / 32; 2], [32, 8])).input(&a).output(&b, &expected).value(n)
}
