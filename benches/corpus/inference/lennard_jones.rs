//! The forces of molecular dynamics, over neighbour lists as in LAMMPS.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

/// The force on each atom, and last its energy, in reduced units. Positions are padded to four numbers. Column `i` of
/// `neighbours` lists the `counts[i]` atoms that may be within `cutoff` of atom `i`.
#[kernel(group_size = 256)]
pub fn lennard_jones(
    positions: &[[f32; 4]],
    counts: &[u32],
    neighbours: View<u32, 2>,
    forces: &mut [[f32; 4]],
    cutoff: f32,
) {
    let i = global_id().x;
    let Some(me) = positions.get(i) else { return };
    let mut force = [0.0f32; 3];
    let mut energy = 0.0;
    for slot in 0..counts[i] as usize {
        let other = positions[neighbours[[slot, i]] as usize];
        let apart: [f32; 3] = array::from_fn(|axis| me[axis] - other[axis]);
        let r2: f32 = apart.iter().map(|d| d * d).sum();
        if r2 < cutoff * cutoff {
            let inverse2 = 1.0 / r2;
            let inverse6 = inverse2 * inverse2 * inverse2;
            let strength = inverse6 * (48.0 * inverse6 - 24.0) * inverse2;
            for (force, d) in force.iter_mut().zip(apart) {
                *force += d * strength;
            }
            energy += 2.0 * inverse6 * (inverse6 - 1.0);
        }
    }
    forces[i] = [force[0], force[1], force[2], energy];
}

/// The atoms lie near the points of a cubic lattice that has this many along x and along y.
const SIDE: usize = 32;

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let atoms = size.pick([300, 1 << 12, 5 << 17]);
    let grid = Grid::cover(atoms, 256);
    let cutoff = 1.8;
    // In 64ths, so that fusing cannot change which atoms are within the cutoff.
    let mut near = |point: usize| point as f32 + f32::from(rng.i8(-8..=8)) / 64.0;
    let positions: Vec<[f32; 4]> =
        (0..atoms).map(|i| [near(i % SIDE), near(i / SIDE % SIDE), near(i / SIDE / SIDE), 0.0]).collect();

    let offsets = offsets_of_neighbours();
    let slots = offsets.len();
    let counts = random(atoms, || rng.u32(slots as u32 - 8..=slots as u32));
    let mut neighbours = vec![0; slots * atoms];
    for i in 0..atoms {
        // Real lists are in no order, so each atom's starts at another offset.
        let first = rng.usize(..slots);
        for slot in 0..slots {
            neighbours[slot * atoms + i] =
                (i as isize + offsets[(first + slot) % slots]).rem_euclid(atoms as isize) as u32;
        }
    }

    let forces = vec![[0.0; 4]; atoms];
    let expected = size.after(&forces, |forces| {
        let neighbours = neighbours.view([slots, atoms]).expect("its shape");
        lennard_jones::reference(grid, &positions, &counts, neighbours, forces, cutoff);
    });
    let workload = Workload::new(lennard_jones::kernel(), grid).input(&positions).input(&counts);
    workload.input(&neighbours).shape(&[slots, atoms]).output(&forces, &expected).leeway(Leeway::F32).value(cutoff)
}

/// How far apart in the list an atom is from the 32 whose lattice points are within 2 of its own.
fn offsets_of_neighbours() -> Vec<isize> {
    let side = SIDE as isize;
    let steps = (0..125).map(|i: isize| [i % 5 - 2, i / 5 % 5 - 2, i / 25 - 2]);
    steps
        .filter(|[x, y, z]| (1..=4).contains(&(x * x + y * y + z * z)))
        .map(|[x, y, z]| (z * side + y) * side + x)
        .collect()
}
