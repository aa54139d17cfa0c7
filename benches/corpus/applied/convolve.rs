//! Image convolution through a tile in shared memory.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::singles;
use crate::{Size, Workload};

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

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [height, width] = [size.pick([18, 64, 2048]), size.pick([21, 128, 4096])];
    let [image, out] = [(); 2].map(|()| singles(width * height, rng));
    let weights: [[f32; 5]; 5] = array::from_fn(|_| array::from_fn(|_| rng.f32()));
    let tap = |i: usize, row: usize, column: usize| {
        let y = (i / width + row).saturating_sub(2).min(height - 1);
        let x = (i % width + column).saturating_sub(2).min(width - 1);
        weights[row][column] * image[y * width + x]
    };
    let expected: Vec<f32> =
        size.expected(|| (0..out.len()).map(|i| (0..25).map(|k| tap(i, k / 5, k % 5)).sum()).collect());
    let workload = Workload::new(convolve::kernel(), Grid::cover_shape(shape, [16, 16]));
    workload.input(&image).shape(&shape).input(&weights).output(&out, &expected).shape(&shape).leeway(Leeway::F32)
}
