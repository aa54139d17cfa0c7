//! Twins that use shared memory, atomics or shuffles.

// The loops index several arrays alike, as their peers do.
#![allow(clippy::needless_range_loop)]

use wavesmith::prelude::*;

/// The sum of each group's 256 values.
#[kernel(group_size = 256)]
pub fn reduce(x: &[f32], sums: &mut [f32]) {
    let mut tile = shared::<[f32; 256]>();
    let (t, i) = (local_id().x, global_id().x);
    tile[t] = if i < x.len() { x[i] } else { 0.0 };
    let mut step = 128;
    while step > 0 {
        barrier();
        if t < step {
            tile[t] += tile[t + step];
        }
        step /= 2;
    }
    if t == 0 {
        sums[group_id().x] = tile[0];
    }
}

/// Inclusive prefix sums of each run of 32 values. The length is a multiple of 256.
#[kernel(group_size = 256)]
pub fn scan(data: &mut [u32]) {
    let i = global_id().x;
    let mut v = data[i];
    let mut step = 1;
    while step < 32 {
        let earlier = wave::shuffle_up(v, step);
        if wave::lane() % 32 >= step {
            v = v.wrapping_add(earlier);
        }
        step *= 2;
    }
    data[i] = v;
}

/// Each group counts 4096 bytes into 256 bins.
#[kernel(group_size = 256)]
pub fn histogram(data: &[u8], bins: &[AtomicU32]) {
    let counts = shared::<[AtomicU32; 256]>();
    let t = local_id().x;
    counts[t].store(0, Ordering::Relaxed);
    barrier();
    for k in 0..16 {
        let i = group_id().x * 4096 + k * 256 + t;
        if i < data.len() {
            counts[data[i] as usize].fetch_add(1, Ordering::Relaxed);
        }
    }
    barrier();
    bins[t].fetch_add(counts[t].load(Ordering::Relaxed), Ordering::Relaxed);
}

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

/// `c = a * b` for complex matrices. `n` is a multiple of 16.
#[kernel(group_size = [16, 16])]
pub fn zgemm(a: &[Complex64], b: &[Complex64], c: &mut [Complex64], n: usize) {
    let mut a_tile = shared::<[[Complex64; 16]; 16]>();
    let mut b_tile = shared::<[[Complex64; 16]; 16]>();
    let (x, y) = (local_id().x, local_id().y);
    let (col, row) = (global_id().x, global_id().y);
    let mut acc = Complex64::new(0.0, 0.0);
    for base in (0..n).step_by(16) {
        a_tile[y][x] = a[row * n + base + x];
        b_tile[y][x] = b[(base + y) * n + col];
        barrier();
        for k in 0..16 {
            acc += a_tile[y][k] * b_tile[k][x];
        }
        barrier();
    }
    c[row * n + col] = acc;
}

/// One 512-point radix-2 transform per group, in place. `twiddles[k]` is `exp(-2πik / 512)`.
#[kernel(group_size = 256)]
pub fn fft(data: &mut [Complex32], twiddles: &[Complex32]) {
    let mut tile = shared::<[Complex32; 512]>();
    let (t, base) = (local_id().x, group_id().x * 512);
    for k in 0..2 {
        let i = t + k * 256;
        tile[((i as u32).reverse_bits() >> 23) as usize] = data[base + i];
    }
    for stage in 0..9 {
        barrier();
        let span = 1 << stage;
        let j = t & (span - 1);
        let i = (t >> stage << (stage + 1)) + j;
        let (a, b) = (tile[i], tile[i + span] * twiddles[j << (8 - stage)]);
        tile[i] = a + b;
        tile[i + span] = a - b;
    }
    barrier();
    for k in 0..2 {
        data[base + t + k * 256] = tile[t + k * 256];
    }
}
