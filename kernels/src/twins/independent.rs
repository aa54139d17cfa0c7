//! Twins whose work-items do not talk to each other, so that `reference` can run them.

use wavesmith::prelude::*;

/// `y = a * x + y`.
#[kernel(group_size = 256)]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = a.mul_add(x[i], y[i]);
    }
}

/// `y += a * op(x)`, where `op` 0 is the identity, 1 the conjugate and any other the negation.
#[kernel(group_size = 256)]
pub fn zaxpy(a: Complex64, x: &[Complex64], y: &mut [Complex64], op: i64) {
    let i = global_id().x;
    if i >= y.len() {
        return;
    }
    let v = match op {
        0 => x[i],
        1 => x[i].conj(),
        _ => -x[i],
    };
    y[i] += a * v;
}

/// For each pixel, the iterations until it leaves the Mandelbrot set, up to `limit`.
#[kernel(group_size = [16, 16])]
pub fn mandelbrot(out: &mut [u32], width: u32, height: u32, limit: u32) {
    let (x, y) = (global_id().x as u32, global_id().y as u32);
    if x >= width || y >= height {
        return;
    }
    let c = Complex64::new(3.0 * x as f64 / width as f64 - 2.0, 2.0 * y as f64 / height as f64 - 1.0);
    let mut z = Complex64::new(0.0, 0.0);
    let mut n = 0;
    while n < limit && z.norm_sqr() <= 4.0 {
        z = z * z + c;
        n += 1;
    }
    out[y as usize * width as usize + x as usize] = n;
}

/// One Jacobi step of Laplace's equation on the inside of a grid.
#[kernel(group_size = [64, 4])]
pub fn jacobi(u: &[f64], next: &mut [f64], width: usize, height: usize) {
    let (x, y) = (global_id().x, global_id().y);
    if x == 0 || y == 0 || x + 1 >= width || y + 1 >= height {
        return;
    }
    let i = y * width + x;
    next[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - width] + u[i + width]);
}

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

/// `base` to each exponent, modulo a `modulus` that fits 32 bits.
#[kernel(group_size = 256)]
pub fn modpow(exponents: &[u64], out: &mut [u64], base: u64, modulus: u64) {
    let i = global_id().x;
    if i >= out.len() {
        return;
    }
    let (mut result, mut square) = (1, base % modulus);
    let mut e = exponents[i];
    while e != 0 {
        if e & 1 != 0 {
            result = result * square % modulus;
        }
        square = square * square % modulus;
        e >>= 1;
    }
    out[i] = result;
}
