//! A product of `f16` matrices without matrix cores, with sums in `f16`.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Half8, halves};
use crate::agreement::Leeway;
use crate::{Size, Workload};

/// `c = a * b` for matrices of whole tiles. A group takes 64 by 128 results, in steps of 32 terms, and a work-item 4 by 8.
#[kernel(group_size = [16, 16], contract)]
pub fn matmul_f16(a: View<Half8, 2>, b: View<Half8, 2>, mut c: ViewMut<Half8, 2>) {
    let mut a_tile = shared::<[[Half8; 4]; 64]>();
    let mut b_tile = shared::<[[Half8; 16]; 32]>();
    let Dim3 { x, y, .. } = local_id();
    let t = y * 16 + x;
    let top = group_id().y * 64;
    let column = global_id().x;
    let mut sums = [[f16::ZERO; 8]; 4];
    for start in (0..b.shape()[0]).step_by(32) {
        a_tile[t / 4][t % 4] = a[[top + t / 4, start / 8 + t % 4]];
        b_tile[y][x] = b[[start + y, column]];
        b_tile[y + 16][x] = b[[start + y + 16, column]];
        barrier();
        for piece in 0..4 {
            let lefts: [Half8; 4] = array::from_fn(|i| a_tile[y + 16 * i][piece]);
            for k in 0..8 {
                let right = b_tile[piece * 8 + k][x];
                for (row, left) in sums.iter_mut().zip(&lefts) {
                    for j in 0..8 {
                        row[j] += left[k] * right[j];
                    }
                }
            }
        }
        barrier();
    }
    for (i, &row) in sums.iter().enumerate() {
        c[[top + y + 16 * i, column]] = row;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let m = size.pick([64, 64, 8192]);
    let n = size.pick([128, 128, 4096]);
    let k = size.pick([32, 128, 512]);
    let a = halves(m * k / 8, rng);
    let b = halves(k * n / 8, rng);
    let c = halves(m * n / 8, rng);
    let expected = size.expected(|| {
        let (a, b) = (a.as_flattened(), b.as_flattened());
        let entry = |i: usize| (0..k).fold(f16::ZERO, |sum, term| sum + a[i / n * k + term] * b[term * n + i % n]);
        (0..c.len()).map(|i| array::from_fn(|j| entry(8 * i + j))).collect()
    });
    let workload = Workload::new(matmul_f16::kernel(), Grid::new([n / 128, m / 64], [16, 16])).inexact();
    let workload = workload.input(&a).shape(&[m, k / 8]).input(&b).shape(&[k, n / 8]);
    workload.output(&c, &expected).shape(&[m, n / 8]).leeway(Leeway::F16)
}
