//! A step of the acoustic wave equation, of eighth order in space, as in seismic imaging. A plane is in shared memory,
//! and each work-item keeps its column's neighbours in registers, after Micikevicius.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, singles};
use crate::{Size, Workload};

const RADIUS: usize = 4;
const WIDTH: usize = 32;
const HEIGHT: usize = 16;
/// Of the second derivative, by distance. The first is for all three axes.
const WEIGHTS: [f32; RADIUS + 1] = [-205.0 / 24.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];

/// Replaces the pressure of the step before, in `other`, by that of the next. `courant` is each cell's squared Courant
/// number. A group takes `planes` planes. Each field is made of whole groups, within a margin of `RADIUS` cells.
#[kernel(group_size = [WIDTH, HEIGHT])]
pub fn acoustic(now: View<f32, 3>, courant: View<f32, 3>, mut other: ViewMut<f32, 3>, planes: u32) {
    let mut tile = shared::<[[f32; WIDTH + 2 * RADIUS]; HEIGHT + 2 * RADIUS]>();
    let x = global_id().x + RADIUS;
    let y = global_id().y + RADIUS;
    let column = local_id().x + RADIUS;
    let row = local_id().y + RADIUS;
    let first = group_id().z * planes as usize + RADIUS;
    let mut window = [0.0f32; 2 * RADIUS + 1];
    for i in 0..2 * RADIUS {
        window[i + 1] = now[[first - RADIUS + i, y, x]];
    }
    for z in first..first + planes as usize {
        window.rotate_left(1);
        window[2 * RADIUS] = now[[z + RADIUS, y, x]];
        let centre = window[RADIUS];
        tile[row][column] = centre;
        if local_id().y < RADIUS {
            tile[row - RADIUS][column] = now[[z, y - RADIUS, x]];
            tile[row + HEIGHT][column] = now[[z, y + HEIGHT, x]];
        }
        if local_id().x < RADIUS {
            tile[row][column - RADIUS] = now[[z, y, x - RADIUS]];
            tile[row][column + WIDTH] = now[[z, y, x + WIDTH]];
        }
        barrier();
        let mut laplacian = WEIGHTS[0] * centre;
        for r in 1..=RADIUS {
            let along_x = tile[row][column - r] + tile[row][column + r];
            let along_y = tile[row - r][column] + tile[row + r][column];
            let along_z = window[RADIUS - r] + window[RADIUS + r];
            laplacian += WEIGHTS[r] * (along_x + along_y + along_z);
        }
        other[[z, y, x]] = 2.0 * centre - other[[z, y, x]] + courant[[z, y, x]] * laplacian;
        barrier();
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let planes = size.pick([3, 24, 24]);
    let groups = [size.pick([2, 2, 16]), size.pick([1, 2, 32]), size.pick([2, 1, 3])];
    let inner = [groups[2] * planes, groups[1] * HEIGHT, groups[0] * WIDTH];
    let shape @ [depth, height, width] = inner.map(|extent| extent + 2 * RADIUS);
    let cells = depth * height * width;
    let [now, other] = [(); 2].map(|()| singles(cells, rng));
    let courant = random(cells, || 0.1 + 0.1 * rng.f32());
    let strides = [height * width, width, 1];
    let is_inner = |i: &usize| {
        let place: [usize; 3] = array::from_fn(|axis| i / strides[axis] % shape[axis]);
        (0..3).all(|axis| (RADIUS..RADIUS + inner[axis]).contains(&place[axis]))
    };
    let expected = size.after(&other, |other| {
        for i in (0..cells).filter(is_inner) {
            let mut laplacian = WEIGHTS[0] * now[i];
            for r in 1..=RADIUS {
                let [along_z, along_y, along_x] = strides.map(|stride| now[i - r * stride] + now[i + r * stride]);
                laplacian += WEIGHTS[r] * (along_x + along_y + along_z);
            }
            other[i] = 2.0 * now[i] - other[i] + courant[i] * laplacian;
        }
    });
    let workload = Workload::new(acoustic::kernel(), Grid::new(groups, [WIDTH, HEIGHT, 1]));
    let workload = workload.input(&now).shape(&shape).input(&courant).shape(&shape);
    workload.output(&other, &expected).shape(&shape).leeway(Leeway::F32).value(planes as u32)
}
