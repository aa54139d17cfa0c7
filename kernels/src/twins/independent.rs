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

/// A point mass.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Body {
    /// Where it is.
    pub position: Vec3,
    /// Its mass.
    pub mass: f32,
}

/// A vector in space.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The pull of all bodies on each one.
#[kernel(group_size = 256)]
pub fn nbody(bodies: &[Body], force: &mut [Vec3], softening: f32) {
    let i = global_id().x;
    if i >= bodies.len() {
        return;
    }
    let me = bodies[i].position;
    let mut f = Vec3 { x: 0.0, y: 0.0, z: 0.0 };
    for other in bodies {
        let (dx, dy, dz) = (other.position.x - me.x, other.position.y - me.y, other.position.z - me.z);
        let r2 = dx * dx + dy * dy + dz * dz + softening;
        let s = other.mass / (r2 * r2.sqrt());
        f.x += dx * s;
        f.y += dy * s;
        f.z += dz * s;
    }
    force[i] = f;
}

/// Philox4x32-10 of the counter `(i, 0, 0, 0)`.
#[kernel(group_size = 256)]
pub fn philox(out: &mut [[u32; 4]], mut key0: u32, mut key1: u32) {
    let i = global_id().x;
    if i >= out.len() {
        return;
    }
    let (mut a, mut b, mut c, mut d) = (i as u32, 0, 0u32, 0);
    for _ in 0..10 {
        let (p, q) = (a as u64 * 0xD251_1F53, c as u64 * 0xCD9E_8D57);
        (a, b, c, d) = ((q >> 32) as u32 ^ b ^ key0, q as u32, (p >> 32) as u32 ^ d ^ key1, p as u32);
        key0 = key0.wrapping_add(0x9E37_79B9);
        key1 = key1.wrapping_add(0xBB67_AE85);
    }
    out[i] = [a, b, c, d];
}
