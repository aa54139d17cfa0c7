//! Twins whose work-items do not wait for each other, so that `reference` can run them.

use wavesmith::prelude::*;

/// One explicit step of the heat equation on the inside of a volume.
#[kernel(group_size = [32, 4, 2])]
pub fn stencil(u: View<f32, 3>, mut next: ViewMut<f32, 3>, rate: f32) {
    let Dim3 { x, y, z } = global_id();
    let [depth, height, width] = u.shape();
    if x == 0 || y == 0 || z == 0 || x + 1 >= width || y + 1 >= height || z + 1 >= depth {
        return;
    }
    let centre = u[[z, y, x]];
    let around =
        u[[z, y, x - 1]] + u[[z, y, x + 1]] + u[[z, y - 1, x]] + u[[z, y + 1, x]] + u[[z - 1, y, x]] + u[[z + 1, y, x]];
    next[[z, y, x]] = centre + rate * (around - 6.0 * centre);
}

/// Labels each point with its nearest centroid. Both have `dimensions` coordinates.
#[kernel(group_size = 256)]
pub fn kmeans(points: &[f32], centroids: &[f32], labels: &mut [u32], dimensions: usize) {
    let i = global_id().x;
    if i >= labels.len() {
        return;
    }
    let point = &points[i * dimensions..(i + 1) * dimensions];
    let (mut nearest, mut least) = (0, f32::INFINITY);
    for (label, centroid) in centroids.chunks_exact(dimensions).enumerate() {
        let distance: f32 = point.iter().zip(centroid).map(|(p, c)| (p - c) * (p - c)).sum();
        if distance < least {
            (nearest, least) = (label as u32, distance);
        }
    }
    labels[i] = nearest;
}

/// For each key, how many of the sorted values are below it.
#[kernel(group_size = 256)]
pub fn search(sorted: &[u32], keys: &[u32], ranks: &mut [u32]) {
    let i = global_id().x;
    let Some(&key) = keys.get(i) else { return };
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if sorted[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    ranks[i] = low as u32;
}

/// The luma of each RGBA pixel, in a grid-stride loop.
#[kernel(group_size = 256)]
pub fn grey(pixels: &[[u8; 4]], luma: &mut [u8]) {
    for i in (global_id().x..pixels.len()).step_by(global_size().x) {
        let [r, g, b, _] = pixels[i];
        luma[i] = ((77 * r as u32 + 150 * g as u32 + 29 * b as u32 + 128) >> 8) as u8;
    }
}

const CRC_TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut crc, mut bit) = (byte as u32, 0);
        while bit < 8 {
            crc = if crc & 1 != 0 { crc >> 1 ^ 0xEDB8_8320 } else { crc >> 1 };
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    table
};

/// The CRC-32 of each record. Record `i` is the bytes from `starts[i]` to `starts[i + 1]`.
#[kernel(group_size = 256)]
pub fn crc32(bytes: &[u8], starts: &[u32], sums: &mut [u32]) {
    let i = global_id().x;
    if i < sums.len() {
        let record = &bytes[starts[i] as usize..starts[i + 1] as usize];
        sums[i] = !record.iter().fold(!0u32, |crc, &byte| CRC_TABLE[(crc as u8 ^ byte) as usize] ^ crc >> 8);
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Particle {
    pub position: [f32; 3],
    pub velocity: [f32; 3],
    pub life: f32,
    pub drag: f32,
}

/// Moves the living particles under gravity and drag, and bounces them off the walls of a cube.
#[kernel(group_size = 256)]
pub fn particles(all: &mut [Particle], dt: f32, wall: f32) {
    let Some(particle) = all.get_mut(global_id().x) else { return };
    if particle.life <= 0.0 {
        return;
    }
    particle.life -= dt;
    particle.velocity[1] -= 9.81 * dt;
    let damping = 1.0 / (1.0 + particle.drag * dt);
    for (position, velocity) in particle.position.iter_mut().zip(&mut particle.velocity) {
        *velocity *= damping;
        *position += *velocity * dt;
        if position.abs() > wall {
            *position = wall.copysign(*position);
            *velocity *= -0.5;
        }
    }
}

/// Appends the index of each value above `threshold` to `kept`, in any order.
#[kernel(group_size = 256)]
pub fn compact(values: &[f32], kept: &mut [u32], count: &[AtomicU32], threshold: f32) {
    for i in (global_id().x..values.len()).step_by(global_size().x) {
        if values[i] > threshold {
            let slot = count[0].fetch_add(1, Ordering::Relaxed);
            kept[slot as usize] = i as u32;
        }
    }
}

/// The greatest value in each `window` by `window` square of each plane, with squares `stride` apart.
#[kernel(group_size = 256)]
pub fn max_pool(input: &[f32], output: &mut [f32], width: u32, height: u32, window: u32, stride: u32) {
    let i = global_id().x as u32;
    if i as usize >= output.len() {
        return;
    }
    let (columns, rows) = ((width - window) / stride + 1, (height - window) / stride + 1);
    let (column, row, plane) = (i % columns, i / columns % rows, i / columns / rows);
    let mut greatest = f32::NEG_INFINITY;
    for y in row * stride..row * stride + window {
        for x in column * stride..column * stride + window {
            greatest = greatest.max(input[((plane * height + y) * width + x) as usize]);
        }
    }
    output[i as usize] = greatest;
}
