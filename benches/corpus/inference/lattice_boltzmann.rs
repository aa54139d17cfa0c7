//! A step of a fluid on the D2Q9 lattice, with the BGK collision.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

const VELOCITIES: [[i32; 2]; 9] = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
const OPPOSITES: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS: [f32; 9] =
    [4.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0];

/// Where a population comes from, on an axis that wraps round.
#[device]
fn upstream(at: usize, velocity: i32, extent: usize) -> usize {
    match velocity {
        1 if at == 0 => extent - 1,
        1 => at - 1,
        -1 if at + 1 == extent => 0,
        -1 => at + 1,
        _ => at,
    }
}

/// Each cell pulls nine populations from its neighbours. A solid cell turns them back, and a fluid one relaxes them.
#[kernel(group_size = [64, 4])]
pub fn lattice_boltzmann(before: View<f32, 3>, solid: View<u8, 2>, mut after: ViewMut<f32, 3>, omega: f32) {
    let Dim3 { x, y, .. } = global_id();
    let [height, width] = solid.shape();
    if x >= width || y >= height {
        return;
    }
    let f: [f32; 9] =
        array::from_fn(|d| before[[d, upstream(y, VELOCITIES[d][1], height), upstream(x, VELOCITIES[d][0], width)]]);
    if solid[[y, x]] != 0 {
        for d in 0..9 {
            after[[d, y, x]] = f[OPPOSITES[d]];
        }
        return;
    }
    let density: f32 = f.iter().sum();
    let ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density;
    let uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density;
    let base = 1.0 - 1.5 * (ux * ux + uy * uy);
    for d in 0..9 {
        let along = VELOCITIES[d][0] as f32 * ux + VELOCITIES[d][1] as f32 * uy;
        let equilibrium = WEIGHTS[d] * density * (base + along * (3.0 + 4.5 * along));
        after[[d, y, x]] = f[d] + omega * (equilibrium - f[d]);
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let plane @ [height, width] = [size.pick([6, 32, 1000]), size.pick([70, 192, 1920])];
    let shape = [9, height, width];
    let grid = Grid::cover_shape(plane, [64, 4]);
    let omega = 1.7;
    let [before, after] = [(); 2].map(|()| random(9 * height * width, || 0.1 + 0.02 * rng.f32()));
    let solid = random(height * width, || u8::from(rng.u8(..) < 2));
    let expected = size.after(&after, |after| {
        let before = before.view(shape).expect("its shape");
        let solid = solid.view(plane).expect("its shape");
        lattice_boltzmann::reference(grid, before, solid, after.view_mut(shape).expect("its shape"), omega);
    });
    let workload = Workload::new(lattice_boltzmann::kernel(), grid).input(&before).shape(&shape);
    workload.input(&solid).shape(&plane).output(&after, &expected).shape(&shape).leeway(Leeway::F32).value(omega)
}
