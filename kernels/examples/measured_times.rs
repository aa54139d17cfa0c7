//! Times a copy, a matrix product and an FFT on the GPU, and prints each time beside the time model's estimate.
//!
//! Each problem grows until it takes long enough to measure or memory runs out, so this suits a GPU of any size.

use std::time::{Duration, Instant};

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind, Gpu, SimulatorOptions};
use wavesmith_kernels::{Fft, gemm};

/// A problem that takes this long grows no further.
const LONG_ENOUGH: Duration = Duration::from_millis(10);
/// For the GPU's clocks to rise.
const WARM_UP: Duration = Duration::from_millis(200);
const REPEATS: u32 = 10;
const GROUP: usize = 256;
/// An FFT of this length is all launches. One with an odd number of passes ends in a copy, which a profile leaves out.
const POINTS: usize = 4096;

/// Queues one run of a problem.
type Run = Box<dyn FnMut() -> Result<(), Error>>;

struct Problem {
    /// From small to large.
    sizes: &'static [usize],
    describe: fn(usize) -> String,
    prepare: fn(&Device, usize) -> Result<Run, Error>,
}

const PROBLEMS: [Problem; 3] = [
    Problem {
        sizes: &[1, 16, 128, 1024],
        describe: |mebibytes| format!("copy of {mebibytes} MiB"),
        prepare: prepare_copy,
    },
    Problem {
        sizes: &[64, 256, 1024, 2048, 4096],
        describe: |side| format!("f32 product, {side} x {side}"),
        prepare: prepare_product,
    },
    Problem {
        sizes: &[1, 64, 1024, 8192],
        describe: |signals| format!("FFT and back, {signals} x {POINTS}"),
        prepare: prepare_fft,
    },
];

#[kernel(group_size = GROUP)]
fn copy(from: &[[f32; 4]], to: &mut [[f32; 4]]) {
    to[global_id().x] = from[global_id().x];
}

#[kernel(group_size = GROUP)]
fn scramble(values: &mut [f32]) {
    let bits = (global_id().x as u32).wrapping_mul(0x9e37_79b9);
    values[global_id().x] = bits as i32 as f32 / i32::MAX as f32;
}

fn prepare_copy(device: &Device, mebibytes: usize) -> Result<Run, Error> {
    let len = (mebibytes << 20) / size_of::<[f32; 4]>();
    let from = device.zeros(len)?;
    let mut to = device.zeros(len)?;
    let device = device.clone();
    Ok(Box::new(move || copy::launch(&device, Grid::cover(len, GROUP), &from, &mut to)))
}

fn prepare_product(device: &Device, side: usize) -> Result<Run, Error> {
    let mut factor = device.zeros::<f32>(side * side)?;
    // A GPU multiplies zeros with less power, and so at a higher clock.
    if !device.is_simulator() {
        scramble::launch(device, Grid::cover(side * side, GROUP), &mut factor)?;
    }
    let mut product = device.zeros(side * side)?;
    let device = device.clone();
    let shape = [side, side];
    Ok(Box::new(move || gemm(&device, 1.0, factor.view(shape)?, factor.view(shape)?, 0.0, product.view_mut(shape)?)))
}

fn prepare_fft(device: &Device, signals: usize) -> Result<Run, Error> {
    let mut fft = Fft::<f32>::new(device, POINTS)?;
    let mut data = device.zeros(signals * POINTS)?;
    let device = device.clone();
    Ok(Box::new(move || {
        fft.forward(&device, &mut data)?;
        fft.inverse(&device, &mut data)
    }))
}

/// The mean time of `repeats` runs that are queued back to back.
fn measure(device: &Device, run: &mut Run, repeats: u32) -> Result<Duration, Error> {
    let start = device.record()?;
    (0..repeats).try_for_each(|_| run())?;
    let end = device.record()?;
    end.synchronize()?;
    Ok(end.elapsed_since(&start)? / repeats)
}

/// The size that suits `device`, and the time of one run.
fn measure_largest(device: &Device, problem: &Problem) -> Result<(usize, Duration), Error> {
    let try_size = |size: usize| -> Result<(Run, Duration), Error> {
        let mut run = (problem.prepare)(device, size)?;
        // The first run compiles the kernels.
        run()?;
        let time = measure(device, &mut run, 1)?;
        Ok((run, time))
    };
    let mut size = problem.sizes[0];
    let (mut run, mut time) = try_size(size)?;
    for &larger in &problem.sizes[1..] {
        if time >= LONG_ENOUGH {
            break;
        }
        (run, time) = match try_size(larger) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => break,
            outcome => outcome?,
        };
        size = larger;
    }
    let warming = Instant::now();
    while warming.elapsed() < WARM_UP {
        measure(device, &mut run, 1)?;
    }
    let repeats = if time > WARM_UP / 2 { 1 } else { REPEATS };
    Ok((size, measure(device, &mut run, repeats)?))
}

fn main() -> Result<(), Error> {
    let device = Device::open()?;
    if device.is_simulator() {
        println!("There is no GPU to time.");
        return Ok(());
    }
    let units = device.compute_units();
    let relatives = Gpu::all().filter(|gpu| gpu.models(device.target()));
    let model = relatives.min_by_key(|gpu| units.abs_diff(gpu.compute_units() as usize)).expect("each target has one");
    let options = SimulatorOptions::default().gpu(model).estimate_only(true);
    let simulator = Device::simulator_with(device.target(), &options);

    println!("measured on    {}, {units} compute units", device.name());
    println!("estimated for  {}, {} compute units", model.product(), model.compute_units());
    println!("{:<32}{:>12}{:>12}{:>10}", "", "measured", "estimated", "ratio");
    for problem in &PROBLEMS {
        let (size, measured) = measure_largest(&device, problem)?;
        let estimated = simulator.profile((problem.prepare)(&simulator, size)?)?.time();
        let ratio = measured.div_duration_f64(estimated);
        println!("{:<32}{measured:>12.1?}{estimated:>12.1?}{ratio:>10.2}", (problem.describe)(size));
    }
    Ok(())
}
