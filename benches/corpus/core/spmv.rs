//! A sparse matrix times a vector: indirect loads in a divergent loop.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::{random, real, unrepeated};
use crate::{Size, Workload};

/// `y = A * x` for a matrix in compressed sparse rows, one row per work-item.
#[kernel(group_size = 256)]
pub fn spmv(starts: &[u32], cols: &[u32], values: &[f64], x: &[f64], y: &mut [f64]) {
    let row = global_id().x;
    if row >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for k in starts[row]..starts[row + 1] {
        sum = values[k as usize].mul_add(x[cols[k as usize] as usize], sum);
    }
    y[row] = sum;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([300, 1 << 12, 1 << 20]);
    let grid = Grid::cover(rows, 256);
    let starts: Vec<u32> =
        std::iter::successors(Some(0), |start| Some(start + rng.u32(0..=16))).take(rows + 1).collect();
    let entries = starts[rows] as usize;
    let cols = unrepeated(entries, || rng.u32(..rows as u32));
    let [values, x, y] = [entries, rows, rows].map(|len| random(len, || real(rng)));
    let expected = size.after(&y, |y| spmv::reference(grid, &starts, &cols, &values, &x, y));
    let matrix = Workload::new(spmv::kernel(), grid).input(&starts).input(&cols).input(&values);
    matrix.input(&x).output(&y, &expected)
}
