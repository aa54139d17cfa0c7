//! The densities of smoothed-particle hydrodynamics, over a grid of cells, with Wendland's C2 function.

use std::f32::consts::PI;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::{Size, Workload};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
pub struct Particle {
    pub position: [f32; 3],
    pub mass: f32,
}

/// The unit of length is a particle's reach, and the cells are `side`³ unit cubes. The particles are sorted by cell:
/// those of cell `c` are `starts[c]..starts[c + 1]`. So three cells that are neighbours along x make one range.
#[kernel(group_size = 256)]
pub fn sph_density(particles: &[Particle], starts: &[u32], densities: &mut [f32], side: u32) {
    let i = global_id().x;
    let Some(me) = particles.get(i) else { return };
    let cell = me.position.map(|coordinate| coordinate as u32);
    let [x0, y0, z0] = cell.map(|at| at.saturating_sub(1));
    let [x1, y1, z1] = cell.map(|at| (at + 2).min(side));
    let mut sum = 0.0;
    for z in z0..z1 {
        for y in y0..y1 {
            let row = (z * side + y) * side;
            let start = starts[(row + x0) as usize] as usize;
            let end = starts[(row + x1) as usize] as usize;
            for other in &particles[start..end] {
                let dx = me.position[0] - other.position[0];
                let dy = me.position[1] - other.position[1];
                let dz = me.position[2] - other.position[2];
                let r2 = dx * dx + dy * dy + dz * dz;
                if r2 < 1.0 {
                    let r = r2.sqrt();
                    let square = (1.0 - r) * (1.0 - r);
                    sum += other.mass * (square * square) * (1.0 + 4.0 * r);
                }
            }
        }
    }
    densities[i] = sum * (10.5 / PI);
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let side = size.pick([4, 6, 36]);
    let mean_count = size.pick([4, 14, 14]);
    let mut particles = Vec::new();
    let mut starts = vec![0];
    for cell in 0..side * side * side {
        let corner = [cell % side, cell / side % side, cell / side / side];
        for _ in 0..rng.usize(mean_count - 4..=mean_count + 4) {
            let position = corner.map(|at| at as f32 + 0.999 * rng.f32());
            particles.push(Particle { position, mass: 0.5 + rng.f32() });
        }
        starts.push(particles.len() as u32);
    }
    let grid = Grid::cover(particles.len(), 256);
    let densities = vec![0.0; particles.len()];
    let expected = size.after(&densities, |out| sph_density::reference(grid, &particles, &starts, out, side as u32));
    let workload = Workload::new(sph_density::kernel(), grid).input(&particles).input(&starts);
    workload.output(&densities, &expected).leeway(Leeway::F32).value(side as u32)
}
