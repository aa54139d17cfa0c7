//! The gradient of layer normalisation with respect to its input, in `bf16`.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Bfloat8, eights};
use crate::agreement::Leeway;
use crate::corpus::sums::{group_sum, pairwise_sum};
use crate::inputs::{random, real};
use crate::{Size, Workload};

const GROUP: usize = 256;

/// What the forward pass kept of a row.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Moments {
    pub mean: f32,
    pub inverse_deviation: f32,
}

/// Eight normalised inputs, and the loss's gradients with respect to them.
#[derive(Clone, Copy, DeviceCopy)]
struct Piece {
    normalised: [f32; 8],
    gradients: [f32; 8],
}

#[device]
impl Piece {
    fn new(x: Bfloat8, dy: Bfloat8, gain: Bfloat8, moments: Moments) -> Piece {
        Piece {
            normalised: x.map(|x| (x.to_f32() - moments.mean) * moments.inverse_deviation),
            gradients: array::from_fn(|j| dy[j].to_f32() * gain[j].to_f32()),
        }
    }

    fn gradient_sum(&self) -> f32 {
        self.gradients.iter().sum()
    }

    fn product_sum(&self) -> f32 {
        self.gradients.iter().zip(&self.normalised).map(|(gradient, x)| gradient * x).sum()
    }

    fn dx(&self, mean_gradient: f32, mean_product: f32, moments: Moments) -> Bfloat8 {
        array::from_fn(|j| {
            let projected = self.gradients[j] - mean_gradient - self.normalised[j] * mean_product;
            bf16::from_f32(projected * moments.inverse_deviation)
        })
    }
}

/// A group takes a row.
#[kernel(group_size = GROUP)]
pub fn layer_norm_backward(
    x: View<Bfloat8, 2>,
    dy: View<Bfloat8, 2>,
    gain: &[Bfloat8],
    moments: &[Moments],
    mut dx: ViewMut<Bfloat8, 2>,
) {
    let row = group_id().x;
    let columns = x.shape()[1];
    let moments = moments[row];
    let mut gradients = 0.0;
    let mut products = 0.0;
    for i in (local_id().x..columns).step_by(GROUP) {
        let piece = Piece::new(x[[row, i]], dy[[row, i]], gain[i], moments);
        gradients += piece.gradient_sum();
        products += piece.product_sum();
    }
    let count = (8 * columns) as f32;
    let mean_gradient = group_sum(gradients) / count;
    let mean_product = group_sum(products) / count;
    for i in (local_id().x..columns).step_by(GROUP) {
        let piece = Piece::new(x[[row, i]], dy[[row, i]], gain[i], moments);
        dx[[row, i]] = piece.dx(mean_gradient, mean_product, moments);
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [rows, columns] = [size.pick([2, 16, 8192]), size.pick([300, 512, 512])];
    let [x, dy, dx] = [(); 3].map(|()| eights(rows * columns, bf16::from_f64, rng));
    let gain = eights(columns, bf16::from_f64, rng);
    let moments = random(rows, || Moments { mean: 0.1 * real(rng) as f32, inverse_deviation: 1.5 + rng.f32() });
    let of_row = |row: usize| {
        let piece = |i: usize| Piece::new(x[row * columns + i], dy[row * columns + i], gain[i], moments[row]);
        let pieces = Vec::from_iter((0..columns).map(piece));
        let mean = |term: fn(&Piece) -> f32| {
            pairwise_sum(GROUP, &Vec::from_iter(pieces.iter().map(term))) / (8 * columns) as f32
        };
        let mean_gradient = mean(Piece::gradient_sum);
        let mean_product = mean(Piece::product_sum);
        Vec::from_iter(pieces.iter().map(|piece| piece.dx(mean_gradient, mean_product, moments[row])))
    };
    let expected = size.expected(|| (0..rows).flat_map(of_row).collect());
    let workload = Workload::new(layer_norm_backward::kernel(), Grid::new(rows, GROUP));
    let workload = workload.input(&x).shape(&shape).input(&dy).shape(&shape).input(&gain).input(&moments);
    workload.output(&dx, &expected).shape(&shape).leeway(Leeway::Bf16)
}
