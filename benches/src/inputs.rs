//! What workloads make their inputs with.

use fastrand::Rng;
use wavesmith::Complex64;

/// A prime, so that no tile or row of an input is like its neighbour.
const PERIOD: usize = 65_537;

/// `len` values, which repeat after [`PERIOD`], since copying is much quicker than drawing.
pub fn random<T: Copy>(len: usize, value: impl FnMut() -> T) -> Vec<T> {
    let mut values = unrepeated(len.min(PERIOD), value).repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

/// For values that decide addresses in global memory, where repeats would be hits in the caches.
pub fn unrepeated<T>(len: usize, value: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(value).take(len).collect()
}

pub fn real(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

pub fn complex(rng: &mut Rng) -> Complex64 {
    Complex64::new(real(rng), real(rng))
}

pub fn singles(len: usize, rng: &mut Rng) -> Vec<f32> {
    random(len, || real(rng) as f32)
}
