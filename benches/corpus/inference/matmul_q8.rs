//! A product of eight-bit matrices without matrix cores, as llama.cpp takes it for a prompt.

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Q8, dot_of_bytes};
use crate::inputs::random;
use crate::{Size, Workload};

/// The side of a group's tile of results.
const TILE: usize = 64;
/// The blocks of each row that are in shared memory at once.
const DEPTH: usize = 4;

#[device]
fn add_product(sum: f32, a: &Q8, b: &Q8) -> f32 {
    (a.scale.to_f32() * b.scale.to_f32()).mul_add(dot_of_bytes(&a.values, &b.values) as f32, sum)
}

/// `c = a * bᵀ` for matrices of whole tiles, with 4 by 4 results to a work-item.
#[kernel(group_size = [16, 16])]
pub fn matmul_q8(a: View<Q8, 2>, b: View<Q8, 2>, mut c: ViewMut<f32, 2>) {
    let mut a_tile = shared::<[[Q8; TILE]; DEPTH]>();
    let mut b_tile = shared::<[[Q8; TILE]; DEPTH]>();
    let Dim3 { x, y, .. } = local_id();
    let t = y * 16 + x;
    let top = group_id().y * TILE;
    let left = group_id().x * TILE;
    let mut sums = [[0.0f32; 4]; 4];
    for start in (0..a.shape()[1]).step_by(DEPTH) {
        a_tile[t % DEPTH][t / DEPTH] = a[[top + t / DEPTH, start + t % DEPTH]];
        b_tile[t % DEPTH][t / DEPTH] = b[[left + t / DEPTH, start + t % DEPTH]];
        barrier();
        for k in 0..DEPTH {
            for (i, row) in sums.iter_mut().enumerate() {
                for (j, sum) in row.iter_mut().enumerate() {
                    *sum = add_product(*sum, &a_tile[k][y + 16 * i], &b_tile[k][x + 16 * j]);
                }
            }
        }
        barrier();
    }
    for (i, row) in sums.iter().enumerate() {
        for (j, &sum) in row.iter().enumerate() {
            c[[top + y + 16 * i, left + x + 16 * j]] = sum;
        }
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let n = size.pick([64, 64, 4096]);
    let blocks = size.pick([4, 32, 32]);
    let [a, b] = [(); 2].map(|()| random(n * blocks, || Q8::random(rng)));
    let entry =
        |i: usize| (0..blocks).fold(0.0, |sum, k| add_product(sum, &a[i / n * blocks + k], &b[i % n * blocks + k]));
    let expected = size.expected(|| (0..n * n).map(entry).collect());
    let workload = Workload::new(matmul_q8::kernel(), Grid::new([n / TILE; 2], [16, 16]));
    let workload = workload.input(&a).shape(&[n, blocks]).input(&b).shape(&[n, blocks]);
    workload.output(&vec![0.0; n * n], &expected).shape(&[n, n])
}
