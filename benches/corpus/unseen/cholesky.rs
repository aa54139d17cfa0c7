//! Many small positive definite systems in `f64`, such as those of rigid bodies, each solved in a work-item's registers.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

const N: usize = 6;
const TRIANGLE: usize = N * (N + 1) / 2;

/// A column of `matrices` has one system's lower triangle, row by row. The same column of `vectors` has its right-hand
/// side, which the solution replaces.
#[kernel(group_size = 256)]
pub fn cholesky(matrices: View<f64, 2>, mut vectors: ViewMut<f64, 2>) {
    let system = global_id().x;
    if system >= vectors.shape()[1] {
        return;
    }
    // The factor, with the reciprocals of its diagonal.
    let mut lower = [[0.0f64; N]; N];
    for i in 0..N {
        for j in 0..=i {
            let mut rest = matrices[[i * (i + 1) / 2 + j, system]];
            for k in 0..j {
                rest -= lower[i][k] * lower[j][k];
            }
            lower[i][j] = if i == j { rest.sqrt().recip() } else { rest * lower[j][j] };
        }
    }
    let mut x: [f64; N] = array::from_fn(|i| vectors[[i, system]]);
    for i in 0..N {
        for k in 0..i {
            x[i] -= lower[i][k] * x[k];
        }
        x[i] *= lower[i][i];
    }
    for i in (0..N).rev() {
        for k in i + 1..N {
            x[i] -= lower[k][i] * x[k];
        }
        x[i] *= lower[i][i];
    }
    for i in 0..N {
        vectors[[i, system]] = x[i];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let systems = size.pick([300, 1 << 12, 600_000]);
    let grid = Grid::cover(systems, 256);
    let mut matrices = random(TRIANGLE * systems, || real(rng));
    // A dominant diagonal makes a symmetric matrix positive definite.
    for diagonal in (0..N).map(|i| i * (i + 1) / 2 + i) {
        matrices[diagonal * systems..][..systems].iter_mut().for_each(|value| *value += N as f64 + 1.0);
    }
    let vectors = random(N * systems, || real(rng));
    let expected = size.after(&vectors, |vectors| {
        let matrices = matrices.view([TRIANGLE, systems]).expect("its shape");
        cholesky::reference(grid, matrices, vectors.view_mut([N, systems]).expect("its shape"));
    });
    let workload = Workload::new(cholesky::kernel(), grid).input(&matrices).shape(&[TRIANGLE, systems]);
    workload.output(&vectors, &expected).shape(&[N, systems]).leeway(Leeway::F64)
}
