//! Solves Poisson's equation on a square by conjugate gradients, with the matrix in compressed sparse rows.

use wavesmith::Error;
use wavesmith::prelude::*;
use wavesmith_kernels::{axpy, sum};

const SIDE: usize = 16;
const UNKNOWNS: usize = SIDE * SIDE;

/// `y = A x`, with a row for each work-item.
#[kernel]
fn apply(starts: &[u32], columns: &[u32], values: &[f64], x: &[f64], y: &mut [f64]) {
    let row = global_id().x;
    if row < y.len() {
        let mut sum = 0.0;
        for k in starts[row] as usize..starts[row + 1] as usize {
            sum = values[k].mul_add(x[columns[k] as usize], sum);
        }
        y[row] = sum;
    }
}

#[kernel]
fn multiply(x: &[f64], y: &[f64], out: &mut [f64]) {
    let i = global_id().x;
    if i < out.len() {
        out[i] = x[i] * y[i];
    }
}

#[kernel]
fn next_direction(residual: &[f64], beta: f64, direction: &mut [f64]) {
    let i = global_id().x;
    if i < direction.len() {
        direction[i] = beta.mul_add(direction[i], residual[i]);
    }
}

/// The five-point Laplacian: where each row starts, its columns and its values.
fn laplacian() -> (Vec<u32>, Vec<u32>, Vec<f64>) {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for (y, x) in (0..UNKNOWNS).map(|row| (row / SIDE, row % SIDE)) {
        for (dy, dx, value) in [(-1, 0, -1.0), (0, -1, -1.0), (0, 0, 4.0), (0, 1, -1.0), (1, 0, -1.0)] {
            if let (y @ ..SIDE, x @ ..SIDE) = (y.wrapping_add_signed(dy), x.wrapping_add_signed(dx)) {
                columns.push((y * SIDE + x) as u32);
                values.push(value);
            }
        }
        starts.push(columns.len() as u32);
    }
    (starts, columns, values)
}

/// Panics unless it finds the known solution.
pub fn run(device: &Device) -> Result<(), Error> {
    let (grid, (starts, columns, values)) = (Grid::cover(UNKNOWNS, 256), laplacian());
    // The right-hand side comes from a solution that we choose.
    let known: Vec<f64> = (0..UNKNOWNS).map(|i| (i as f64).sin()).collect();
    let mut right_side = vec![0.0; UNKNOWNS];
    apply::reference(grid, &starts, &columns, &values, &known, &mut right_side);

    let (starts, columns, values) = (device.upload(&starts)?, device.upload(&columns)?, device.upload(&values)?);
    let (mut residual, mut direction) = (device.upload(&right_side)?, device.upload(&right_side)?);
    let (mut x, mut image, mut products) = (device.zeros(UNKNOWNS)?, device.zeros(UNKNOWNS)?, device.zeros(UNKNOWNS)?);
    let mut dot = |a: &Buffer<f64>, b: &Buffer<f64>| {
        multiply::launch(device, grid, a, b, &mut products)?;
        sum(device, &products)
    };

    let (mut square, mut steps) = (dot(&residual, &residual)?, 0);
    while square.sqrt() > 1e-10 && steps < UNKNOWNS {
        apply::launch(device, grid, &starts, &columns, &values, &direction, &mut image)?;
        let alpha = square / dot(&direction, &image)?;
        axpy(device, alpha, &direction, &mut x)?;
        axpy(device, -alpha, &image, &mut residual)?;
        let previous = std::mem::replace(&mut square, dot(&residual, &residual)?);
        next_direction::launch(device, grid, &residual, square / previous, &mut direction)?;
        steps += 1;
    }

    let error = x.to_vec()?.iter().zip(&known).map(|(x, known)| (x - known).abs()).sum::<f64>();
    println!("{UNKNOWNS} unknowns, {steps} steps, total error {error:.1e}");
    assert!(error < 1e-8);
    Ok(())
}

fn main() -> Result<(), Error> {
    run(&Device::open()?)
}
