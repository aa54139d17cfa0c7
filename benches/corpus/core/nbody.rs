//! Gravity by direct summation: uniform loads of structs, with a square root and a division.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// A point mass.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Body {
    /// Where it is.
    pub position: Vec3,
    /// Its mass.
    pub mass: f32,
}

/// A vector in space.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The pull of all bodies at each point.
#[kernel(group_size = 256)]
pub fn nbody(points: &[Vec3], bodies: &[Body], force: &mut [Vec3], softening: f32) {
    let i = global_id().x;
    if i >= points.len() {
        return;
    }
    let me = points[i];
    let mut f = Vec3 { x: 0.0, y: 0.0, z: 0.0 };
    for other in bodies {
        let (dx, dy, dz) = (other.position.x - me.x, other.position.y - me.y, other.position.z - me.z);
        let r2 = dx * dx + dy * dy + dz * dz + softening;
        let s = other.mass / (r2 * r2.sqrt());
        f.x += dx * s;
        f.y += dy * s;
        f.z += dz * s;
    }
    force[i] = f;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    // Points that fill a GPU would be too many bodies to simulate.
    let len = size.pick([70, 256, 5 << 18]);
    let count = size.pick([70, 256, 2048]);
    let (grid, softening, force) = (Grid::cover(len, 256), 0.01, vec![Vec3::default(); len]);
    let place = |rng: &mut Rng| Vec3 { x: real(rng) as f32, y: real(rng) as f32, z: real(rng) as f32 };
    let points = random(len, || place(rng));
    let bodies = random(count, || Body { position: place(rng), mass: rng.f32() });
    let expected = size.after(&force, |force| nbody::reference(grid, &points, &bodies, force, softening));
    let workload = Workload::new(nbody::kernel(), grid).input(&points).input(&bodies);
    workload.output(&force, &expected).leeway(Leeway::F32).value(softening)
}
