//! Normalisation by the root mean square, in `f16` as in vLLM. The launch chooses the group size.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Half8, halves};
use crate::agreement::Leeway;
use crate::corpus::sums::{group_sum, pairwise_sum};
use crate::{Size, Workload};

#[device]
fn sum_of_squares(values: Half8) -> f32 {
    values.iter().map(|value| value.to_f32() * value.to_f32()).sum()
}

#[device]
fn scaled(values: Half8, scale: f32, gain: Half8) -> Half8 {
    array::from_fn(|j| f16::from_f32(values[j].to_f32() * scale) * gain[j])
}

/// Divides each row by its root mean square, and multiplies each column by its gain. A group takes a row.
#[kernel]
pub fn rms_norm(x: View<Half8, 2>, gain: &[Half8], mut y: ViewMut<Half8, 2>, epsilon: f32) {
    let row = group_id().x;
    let columns = x.shape()[1];
    let mut squares = 0.0;
    for i in (local_id().x..columns).step_by(group_size().x) {
        squares += sum_of_squares(x[[row, i]]);
    }
    let scale = (group_sum(squares) / (8 * columns) as f32 + epsilon).sqrt().recip();
    for i in (local_id().x..columns).step_by(group_size().x) {
        y[[row, i]] = scaled(x[[row, i]], scale, gain[i]);
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [rows, columns] = [size.pick([2, 16, 8192]), size.pick([300, 512, 512])];
    let group = 256;
    let epsilon = 1e-5;
    let [x, gain, y] = [rows * columns, columns, rows * columns].map(|len| halves(len, rng));
    let normalise = |row: &[Half8]| {
        let squares = pairwise_sum(group, &Vec::from_iter(row.iter().copied().map(sum_of_squares)));
        let scale = (squares / (8 * columns) as f32 + epsilon).sqrt().recip();
        Vec::from_iter(row.iter().zip(&gain).map(|(&values, &gain)| scaled(values, scale, gain)))
    };
    let expected = size.expected(|| x.chunks(columns).flat_map(normalise).collect());
    let workload = Workload::new(rms_norm::kernel(), Grid::new(rows, group)).input(&x).shape(&shape).input(&gain);
    workload.output(&y, &expected).shape(&shape).leeway(Leeway::F16).value(epsilon)
}
