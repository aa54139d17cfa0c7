//! Twins that use shared memory or shuffles.

use wavesmith::prelude::*;

/// A 5 by 5 filter, with the image's edge repeated. Each group keeps its 16 by 16 pixels and their halo in a tile.
#[kernel(group_size = [16, 16])]
pub fn convolve(image: View<f32, 2>, weights: &[[f32; 5]], mut out: ViewMut<f32, 2>) {
    let mut tile = shared::<[[f32; 20]; 20]>();
    let [height, width] = image.shape();
    let (local, left, top) = (local_id(), group_id().x * 16, group_id().y * 16);
    for i in (local.y * 16 + local.x..400).step_by(256) {
        let (row, column) = (i / 20, i % 20);
        let y = (top + row).saturating_sub(2).min(height - 1);
        let x = (left + column).saturating_sub(2).min(width - 1);
        tile[row][column] = image[[y, x]];
    }
    barrier();
    let (x, y) = (left + local.x, top + local.y);
    if x < width && y < height {
        let mut sum = 0.0;
        for row in 0..5 {
            for column in 0..5 {
                sum += weights[row][column] * tile[local.y + row][local.x + column];
            }
        }
        out[[y, x]] = sum;
    }
}

/// The sum over each run of 32 lanes, in all of them.
#[device]
fn sum_of_32(mut value: f32) -> f32 {
    for mask in [16, 8, 4, 2, 1] {
        value += wave::shuffle_xor(value, mask);
    }
    value
}

/// 32 numbers, each `scale` times a byte.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(4))]
pub struct Block {
    pub values: [i8; 32],
    pub scale: f16,
}

/// `y = A * x` for a quantised matrix, with 32 work-items to a row.
#[kernel(group_size = [32, 8])]
pub fn gemv_q8(a: &[Block], x: &[[f32; 32]], y: &mut [f32]) {
    let (lane, row) = (local_id().x, global_id().y);
    if row >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for k in (lane..x.len()).step_by(32) {
        let block = &a[row * x.len() + k];
        let dot: f32 = block.values.iter().zip(&x[k]).map(|(&a, x)| a as f32 * x).sum();
        sum += block.scale.to_f32() * dot;
    }
    let sum = sum_of_32(sum);
    if lane == 0 {
        y[row] = sum;
    }
}

/// The sum over a group of 256, in all of it.
#[device]
fn group_sum(value: f32) -> f32 {
    let mut partial = shared::<[f32; 8]>();
    let (t, sum) = (local_id().x, sum_of_32(value));
    if t % 32 == 0 {
        partial[t / 32] = sum;
    }
    barrier();
    partial.iter().sum()
}

/// Brings each row to mean 0 and variance 1, then scales and shifts each column. A group takes a row.
#[kernel(group_size = 256)]
pub fn layer_norm(x: &[f32], gain: &[f32], bias: &[f32], y: &mut [f32], epsilon: f32) {
    let (t, n) = (local_id().x, gain.len());
    let start = group_id().x * n;
    let (x, y) = (&x[start..start + n], &mut y[start..start + n]);
    let mean = group_sum((t..n).step_by(256).map(|i| x[i]).sum()) / n as f32;
    let variance = group_sum((t..n).step_by(256).map(|i| (x[i] - mean) * (x[i] - mean)).sum()) / n as f32;
    let scale = 1.0 / (variance + epsilon).sqrt();
    for i in (t..n).step_by(256) {
        y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
    }
}

/// Each group sorts 512 keys with a bitonic network.
#[kernel(group_size = 256)]
pub fn bitonic(keys: &mut [u32]) {
    let mut tile = shared::<[u32; 512]>();
    let (t, base) = (local_id().x, group_id().x * 512);
    tile[t] = keys[base + t];
    tile[t + 256] = keys[base + t + 256];
    let mut size = 2;
    while size <= 512 {
        let mut stride = size / 2;
        while stride > 0 {
            barrier();
            let i = 2 * t - (t & (stride - 1));
            let ascending = i & size == 0;
            if (tile[i] > tile[i + stride]) == ascending {
                tile.swap(i, i + stride);
            }
            stride /= 2;
        }
        size *= 2;
    }
    barrier();
    keys[base + t] = tile[t];
    keys[base + t + 256] = tile[t + 256];
}
