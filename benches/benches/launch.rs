//! What a repeated launch costs on top of HIP's call: the time of `launch` over a HIP library that does nothing.

use std::path::Path;
use std::time::Instant;

use libloading::Library;
use wavesmith::Error;
use wavesmith::prelude::*;
use wavesmith_benches::Failure;
use wavesmith_testkit::build_idle_hip;

const BATCHES: usize = 201;
const LAUNCHES: usize = 1000;

#[derive(Clone, Copy, DeviceCopy)]
struct Padded {
    steps: u8,
    scale: f64,
}

#[kernel]
fn nothing() {}

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    y[global_id().x] += a * x[global_id().x];
}

#[kernel]
fn constant_saxpy(#[constant] a: f32, x: &[f32], y: &mut [f32]) {
    y[global_id().x] += a * x[global_id().x];
}

#[kernel]
fn many(padded: Padded, z: Complex64, a: View<f32, 2>, b: View<f32, 2>, c: &[f32], d: &[f32], out: &mut [f32]) {
    out[0] = (padded.scale * z.re) as f32 + a[[0, padded.steps.into()]] + b[[0, 0]] + c[0] + d[0];
}

fn idle_hip() -> Result<Library, Failure> {
    let path = build_idle_hip(Path::new(env!("CARGO_TARGET_TMPDIR")), "gfx90a")?;
    // SAFETY: it has no initialisers.
    Ok(unsafe { Library::new(path) }?)
}

fn measure(hip: &Library, name: &str, mut launch: impl FnMut() -> Result<(), Error>) -> Result<(), Failure> {
    // SAFETY: the library's counter is a `uint64_t`, which only this thread's launches change.
    let received = || unsafe { hip.get::<*const u64>(b"launches").map(|counter| counter.read()) };
    launch()?;
    let (before, mut times) = (received()?, Vec::new());
    for _ in 0..BATCHES {
        let start = Instant::now();
        (0..LAUNCHES).try_for_each(|_| launch())?;
        times.push(start.elapsed().as_secs_f64() * 1e6 / LAUNCHES as f64);
    }
    assert_eq!(received()? - before, (BATCHES * LAUNCHES) as u64, "every launch reaches HIP");
    times.sort_by(f64::total_cmp);
    println!("{name:48}{:8.2}{:8.2}", times[BATCHES / 2], times[0]);
    Ok(())
}

fn main() -> Result<(), Failure> {
    let hip = idle_hip()?;
    let device = Device::gpu(0)?;
    let [a, b, c, d, out] = [(); 5].map(|()| device.zeros::<f32>(256));
    let (a, b, c, d, mut out) = (a?, b?, c?, d?, out?);
    let (grid, padded, streams) =
        (Grid::new(1, 256), Padded { steps: 1, scale: 2.0 }, [device.stream()?, device.stream()?]);

    println!("{:48}{:>8}{:>8}", "microseconds per launch", "median", "best");
    measure(&hip, "no arguments", || nothing::launch(&device, grid))?;
    measure(&hip, "saxpy", || saxpy::launch(&device, grid, 2.0, &a, &mut out))?;
    measure(&hip, "saxpy, with a constant", || constant_saxpy::launch(&device, grid, 2.0, &a, &mut out))?;
    let mut turn = 0;
    measure(&hip, "saxpy, on two streams in turn", || {
        turn ^= 1;
        saxpy::launch(&streams[turn], grid, 2.0, &a, &mut out)
    })?;
    measure(&hip, "two structs, two views and three slices", || {
        many::launch(&device, grid, padded, Complex64::I, a.view([16, 16])?, b.view([16, 16])?, &c, &d, &mut out)
    })
}
