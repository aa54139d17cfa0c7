//! An electrostatic potential by direct summation, as in VMD, with a fast reciprocal square root.

use std::array;

use fastrand::Rng;
use wavesmith::approx;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// The points of a row that one work-item takes, 16 apart.
const POINTS: usize = 4;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Atom {
    pub position: [f32; 3],
    pub charge: f32,
}

/// Adds the atoms' potential to a map of the plane z = 0. The map is made of whole groups.
#[kernel(group_size = [16, 16], contract)]
pub fn coulomb(atoms: &[Atom], mut map: ViewMut<f32, 2>, spacing: f32) {
    let row = global_id().y;
    let first = group_id().x * 16 * POINTS + local_id().x;
    let y = row as f32 * spacing;
    let xs: [f32; POINTS] = array::from_fn(|j| (first + 16 * j) as f32 * spacing);
    let mut potentials = [0.0f32; POINTS];
    for atom in atoms {
        let dy = y - atom.position[1];
        let off_row = dy * dy + atom.position[2] * atom.position[2];
        for (potential, x) in potentials.iter_mut().zip(xs) {
            let dx = x - atom.position[0];
            *potential += atom.charge * approx::rsqrt(dx * dx + off_row);
        }
    }
    for (j, potential) in potentials.into_iter().enumerate() {
        map[[row, first + 16 * j]] += potential;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [height, width] = [size.pick([16, 16, 2048]), size.pick([64, 128, 2048])];
    let grid = Grid::cover([width / POINTS, height], [16, 16]);
    let spacing = 0.1;
    let atom = || Atom { position: array::from_fn(|_| 0.5 + 10.0 * rng.f32()), charge: real(rng) as f32 };
    let atoms = random(size.pick([11, 500, 500]), atom);
    let map = vec![1.0; width * height];
    let expected =
        size.after(&map, |map| coulomb::reference(grid, &atoms, map.view_mut(shape).expect("its shape"), spacing));
    let workload = Workload::new(coulomb::kernel(), grid).inexact().input(&atoms);
    workload.output(&map, &expected).shape(&shape).leeway(Leeway::F32).value(spacing)
}
