//! The applied suite's workloads. Where `reference` cannot run a kernel, plain loops round in the same order.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Size, after, random, real};
use crate::agreement::Leeway;
use crate::{Workload, twins};

pub fn stencil(size: Size, rng: &mut Rng) -> Workload {
    let shape = [size.pick([5, 16, 256]), size.pick([6, 16, 256]), size.pick([35, 64, 256])];
    let (grid, rate) = (Grid::cover_shape(shape, [32, 4, 2]), 0.1);
    let [u, next] = [(); 2].map(|()| singles(shape.iter().product(), rng));
    let expected = after(&next, |next| {
        let (u, next) = (u.view(shape).expect("its shape"), next.view_mut(shape).expect("its shape"));
        twins::stencil::reference(grid, u, next, rate);
    });
    let workload = Workload::new(twins::stencil::kernel(), grid).input(&u).shape(&shape);
    workload.output(&next, &expected).shape(&shape).leeway(Leeway::F32).value(rate)
}

pub fn kmeans(size: Size, rng: &mut Rng) -> Workload {
    let (len, clusters, dimensions) = (size.pick([300, 1 << 11, 1 << 20]), size.pick([3, 16, 64]), 12);
    let (grid, labels) = (Grid::cover(len, 256), vec![0; len]);
    // Whole numbers, so that fusing cannot change which centroid is nearest.
    let [points, centroids] = [len, clusters].map(|count| random(count * dimensions, || f32::from(rng.u8(..))));
    let expected = after(&labels, |labels| twins::kmeans::reference(grid, &points, &centroids, labels, dimensions));
    let workload = Workload::new(twins::kmeans::kernel(), grid).input(&points).input(&centroids);
    workload.output(&labels, &expected).value(dimensions)
}

pub fn search(size: Size, rng: &mut Rng) -> Workload {
    let (len, values) = (size.pick([300, 1 << 12, 1 << 22]), size.pick([100, 10_000, 1_000_000]));
    let (grid, ranks) = (Grid::cover(len, 256), vec![0; len]);
    let [mut sorted, keys] = [values, len].map(|count| random(count, || rng.u32(..4 * values as u32)));
    sorted.sort_unstable();
    let expected = after(&ranks, |ranks| twins::search::reference(grid, &sorted, &keys, ranks));
    Workload::new(twins::search::kernel(), grid).input(&sorted).input(&keys).output(&ranks, &expected)
}

pub fn grey(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([1500, 1 << 15, 1 << 24]);
    let (grid, pixels, luma) = (Grid::cover(len / 4, 256), random(len, || rng.u32(..).to_le_bytes()), vec![0; len]);
    let expected = after(&luma, |luma| twins::grey::reference(grid, &pixels, luma));
    Workload::new(twins::grey::kernel(), grid).input(&pixels).output(&luma, &expected)
}

pub fn crc32(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 11, 1 << 20]);
    let (grid, sums) = (Grid::cover(len, 256), vec![0; len]);
    let starts: Vec<u32> =
        std::iter::successors(Some(0), |start| Some(start + rng.u32(0..=48))).take(len + 1).collect();
    let bytes = random(starts[len] as usize, || rng.u8(..));
    let expected = after(&sums, |sums| twins::crc32::reference(grid, &bytes, &starts, sums));
    Workload::new(twins::crc32::kernel(), grid).input(&bytes).input(&starts).output(&sums, &expected)
}

pub fn particles(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 13, 1 << 22]);
    // A power of two for the step, so that fusing cannot change which particles bounce.
    let (grid, dt, wall) = (Grid::cover(len, 256), 0.0625, 1.0);
    let all = random(len, || twins::Particle {
        position: array::from_fn(|_| real(rng) as f32),
        velocity: array::from_fn(|_| 3.0 * real(rng) as f32),
        life: rng.f32() - 0.2,
        drag: rng.f32(),
    });
    let expected = after(&all, |all| twins::particles::reference(grid, all, dt, wall));
    Workload::new(twins::particles::kernel(), grid).output(&all, &expected).value(dt).value(wall)
}

pub fn compact(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([1500, 1 << 15, 1 << 24]);
    let (grid, values, threshold) = (Grid::cover(len / 4, 256), singles(len, rng), 0.4);
    let (kept, mut count) = (vec![u32::MAX; len], [0]);
    let expected = after(&kept, |kept| twins::compact::reference(grid, &values, kept, &mut count, threshold));
    let workload = Workload::new(twins::compact::kernel(), grid).input(&values).output(&kept, &expected);
    workload.leeway(Leeway::Order { words: count[0] as usize }).output(&[0], &count).value(threshold)
}

pub fn max_pool(size: Size, rng: &mut Rng) -> Workload {
    let (planes, width, height) = (size.pick([3, 8, 4096]), size.pick([23, 57, 57]), size.pick([19, 55, 55]));
    let (window, stride) = (3, 2);
    let len = planes * ((width - window) / stride + 1) * ((height - window) / stride + 1);
    let (grid, input, output) = (Grid::cover(len, 256), singles(planes * width * height, rng), vec![0.0; len]);
    let [width, height, window, stride] = [width, height, window, stride].map(|value| value as u32);
    let expected =
        after(&output, |output| twins::max_pool::reference(grid, &input, output, width, height, window, stride));
    let workload = Workload::new(twins::max_pool::kernel(), grid).input(&input).output(&output, &expected);
    workload.value(width).value(height).value(window).value(stride)
}

pub fn convolve(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [height, width] = [size.pick([18, 64, 2048]), size.pick([21, 128, 4096])];
    let [image, out] = [(); 2].map(|()| singles(width * height, rng));
    let weights: [[f32; 5]; 5] = array::from_fn(|_| array::from_fn(|_| rng.f32()));
    let tap = |i: usize, row: usize, column: usize| {
        let y = (i / width + row).saturating_sub(2).min(height - 1);
        let x = (i % width + column).saturating_sub(2).min(width - 1);
        weights[row][column] * image[y * width + x]
    };
    let expected: Vec<f32> = (0..out.len()).map(|i| (0..25).map(|k| tap(i, k / 5, k % 5)).sum()).collect();
    let workload = Workload::new(twins::convolve::kernel(), Grid::cover_shape(shape, [16, 16]));
    workload.input(&image).shape(&shape).input(&weights).output(&out, &expected).shape(&shape).leeway(Leeway::F32)
}

pub fn gemv_q8(size: Size, rng: &mut Rng) -> Workload {
    let (rows, blocks) = (size.pick([11, 128, 1 << 14]), size.pick([40, 128, 128]));
    let block = || twins::Block { values: array::from_fn(|_| rng.i8(..)), scale: f16::from_f32(rng.f32()) };
    let a = random(rows * blocks, block);
    let x: Vec<[f32; 32]> = random(blocks, || array::from_fn(|_| real(rng) as f32));
    let product = |(block, x): (&twins::Block, &[f32; 32])| {
        block.scale.to_f32() * block.values.iter().zip(x).map(|(&a, x)| f32::from(a) * x).sum::<f32>()
    };
    let expected: Vec<f32> =
        a.chunks(blocks).map(|row| cooperative_sum(32, &Vec::from_iter(row.iter().zip(&x).map(product)))).collect();
    let workload = Workload::new(twins::gemv_q8::kernel(), Grid::cover([32, rows], [32, 8]));
    workload.input(&a).input(&x).output(&vec![0.0; rows], &expected).leeway(Leeway::F32)
}

pub fn layer_norm(size: Size, rng: &mut Rng) -> Workload {
    let (rows, n, epsilon) = (size.pick([2, 32, 1 << 14]), size.pick([300, 768, 768]), 1e-5);
    let [x, gain, bias, y] = [rows * n, n, n, rows * n].map(|len| singles(len, rng));
    let normalise = |row: &[f32]| {
        let mean = cooperative_sum(256, row) / n as f32;
        let variance = cooperative_sum(256, &Vec::from_iter(row.iter().map(|x| (x - mean) * (x - mean)))) / n as f32;
        let scale = 1.0 / (variance + epsilon).sqrt();
        Vec::from_iter((0..n).map(|i| (row[i] - mean) * scale * gain[i] + bias[i]))
    };
    let expected: Vec<f32> = x.chunks(n).flat_map(normalise).collect();
    let workload = Workload::new(twins::layer_norm::kernel(), Grid::new(rows, 256)).input(&x).input(&gain).input(&bias);
    workload.output(&y, &expected).leeway(Leeway::F32).value(epsilon)
}

pub fn bitonic(size: Size, rng: &mut Rng) -> Workload {
    let groups = size.pick([2, 16, 1 << 14]);
    let keys = random(groups * 512, || rng.u32(..));
    let expected = after(&keys, |keys| keys.chunks_mut(512).for_each(<[u32]>::sort_unstable));
    Workload::new(twins::bitonic::kernel(), Grid::new(groups, 256)).output(&keys, &expected)
}

fn singles(len: usize, rng: &mut Rng) -> Vec<f32> {
    random(len, || real(rng) as f32)
}

/// The sum as `work_items` take it: each adds its share of the terms, each run of 32 adds as a tree, and the runs add
/// in order.
fn cooperative_sum(work_items: usize, terms: &[f32]) -> f32 {
    let mut shares: Vec<f32> = (0..work_items).map(|t| terms.iter().skip(t).step_by(work_items).sum()).collect();
    let tree = |run: &mut [f32]| {
        for step in [16, 8, 4, 2, 1] {
            (0..step).for_each(|t| run[t] += run[t + step]);
        }
        run[0]
    };
    shares.chunks_mut(32).map(tree).sum()
}
