//! The whole programs among the examples.

#![allow(dead_code, reason = "each has a `main`")]

#[path = "../../examples/conjugate_gradients.rs"]
mod conjugate_gradients;
#[path = "../../examples/mandelbrot.rs"]
mod mandelbrot;
#[path = "../../examples/schroedinger.rs"]
mod schroedinger;
#[path = "../../examples/two_gpus.rs"]
mod two_gpus;

use std::collections::BTreeSet;
use std::io::Cursor;

use wavesmith_harness::{on_one_chip, on_targets, target};

#[test]
fn a_wave_packet_follows_the_exact_solution() {
    on_targets(["gfx90a", "gfx1201"].map(target), |device| Ok(schroedinger::run(device)?));
}

#[test]
fn conjugate_gradients_find_a_known_solution() {
    on_targets(["gfx942", "gfx1100"].map(target), |device| Ok(conjugate_gradients::run(device)?));
}

#[test]
fn a_plate_in_two_halves_is_the_whole_plate() {
    on_one_chip(|device| Ok(two_gpus::run([device.clone(), wavesmith::Device::simulator(target("gfx1100"))])?));
}

#[test]
fn mandelbrot_draws_the_set() {
    on_one_chip(|device| {
        let (file, [height, width]) = (tempfile::NamedTempFile::new()?, [60, 84]);
        mandelbrot::run(device, [height, width], file.path())?;
        let mut pixels = vec![[0; 3]; height * width];
        png::Decoder::new(Cursor::new(std::fs::read(&file)?)).read_info()?.next_frame(pixels.as_flattened_mut())?;

        let rows: Vec<_> = pixels.chunks(width).collect();
        assert!((1..height).all(|y| rows[y] == rows[height - y]), "the set is symmetric about the real axis");
        let area = pixels.iter().filter(|&&pixel| pixel == [0; 3]).count() as f64 * (2.4 / height as f64).powi(2);
        assert!((area - 1.507).abs() < 0.12, "its area is about 1.507, not {area}");
        assert!(BTreeSet::from_iter(&pixels).len() > 100);
        Ok(())
    });
}
