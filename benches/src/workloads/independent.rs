//! Workloads whose expected outputs come from `reference`.

use fastrand::Rng;
use wavesmith::prelude::*;
use wavesmith_kernels::twins;

use super::{Size, after, complex, random, real};
use crate::Workload;
use crate::agreement::Leeway;

pub fn saxpy(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 14, 1 << 24]);
    let (grid, a) = (Grid::cover(len, 256), 1.7);
    let [x, y] = [(); 2].map(|()| random(len, || real(rng) as f32));
    let expected = after(&y, |y| twins::saxpy::reference(grid, a, &x, y));
    Workload::new(twins::saxpy::kernel(), grid).value(a).input(&x).output(&y, &expected)
}

pub fn zaxpy(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 14, 1 << 22]);
    let (grid, a, conjugate) = (Grid::cover(len, 256), complex(rng), 1);
    let [x, y] = [(); 2].map(|()| random(len, || complex(rng)));
    let expected = after(&y, |y| twins::zaxpy::reference(grid, a, &x, y, conjugate));
    Workload::new(twins::zaxpy::kernel(), grid)
        .value(a)
        .input(&x)
        .output(&y, &expected)
        .leeway(Leeway::F64)
        .value(conjugate)
}

pub fn mandelbrot(size: Size, _: &mut Rng) -> Workload {
    let (width, height) = (size.pick([21, 96, 3072]), size.pick([18, 64, 2048]));
    let (grid, out) = (Grid::cover([width, height], [16, 16]), vec![0; width * height]);
    let (width, height, limit) = (width as u32, height as u32, size.pick([20, 64, 256]) as u32);
    let expected = after(&out, |out| twins::mandelbrot::reference(grid, out, width, height, limit));
    let workload = Workload::new(twins::mandelbrot::kernel(), grid).output(&out, &expected).leeway(Leeway::Chaotic);
    workload.value(width).value(height).value(limit)
}

pub fn jacobi(size: Size, rng: &mut Rng) -> Workload {
    let (width, height) = (size.pick([70, 256, 4096]), size.pick([7, 64, 2048]));
    let grid = Grid::cover([width, height], [64, 4]);
    let [u, next] = [(); 2].map(|()| random(width * height, || real(rng)));
    let expected = after(&next, |next| twins::jacobi::reference(grid, &u, next, width, height));
    Workload::new(twins::jacobi::kernel(), grid).input(&u).output(&next, &expected).value(width).value(height)
}

pub fn spmv(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([300, 1 << 12, 1 << 20]);
    let grid = Grid::cover(rows, 256);
    let starts: Vec<u32> =
        std::iter::successors(Some(0), |start| Some(start + rng.u32(0..=16))).take(rows + 1).collect();
    let entries = starts[rows] as usize;
    let cols = random(entries, || rng.u32(..rows as u32));
    let [values, x, y] = [entries, rows, rows].map(|len| random(len, || real(rng)));
    let expected = after(&y, |y| twins::spmv::reference(grid, &starts, &cols, &values, &x, y));
    let matrix = Workload::new(twins::spmv::kernel(), grid).input(&starts).input(&cols).input(&values);
    matrix.input(&x).output(&y, &expected)
}

pub fn modpow(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 10, 1 << 20]);
    let (grid, base, modulus) = (Grid::cover(len, 256), rng.u64(..), 4_294_967_291);
    let bits = size.pick([6, 32, 32]);
    let (exponents, out) = (random(len, || rng.u64(..1 << bits)), vec![0; len]);
    let expected = after(&out, |out| twins::modpow::reference(grid, &exponents, out, base, modulus));
    Workload::new(twins::modpow::kernel(), grid).input(&exponents).output(&out, &expected).value(base).value(modulus)
}

pub fn nbody(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([70, 256, 1 << 14]);
    let (grid, softening, force) = (Grid::cover(len, 256), 0.01, vec![twins::Vec3::default(); len]);
    let bodies = random(len, || {
        let [x, y, z] = [(); 3].map(|()| real(rng) as f32);
        twins::Body { position: twins::Vec3 { x, y, z }, mass: rng.f32() }
    });
    let expected = after(&force, |force| twins::nbody::reference(grid, &bodies, force, softening));
    let workload = Workload::new(twins::nbody::kernel(), grid).input(&bodies);
    workload.output(&force, &expected).leeway(Leeway::F32).value(softening)
}

pub fn philox(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 14, 1 << 22]);
    let (grid, out, key0, key1) = (Grid::cover(len, 256), vec![[0; 4]; len], rng.u32(..), rng.u32(..));
    let expected = after(&out, |out| twins::philox::reference(grid, out, key0, key1));
    Workload::new(twins::philox::kernel(), grid).output(&out, &expected).value(key0).value(key1)
}
