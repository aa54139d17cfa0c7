//! Fourier transforms of any length, by Stockham's algorithm: one pass per factor, and no reordering pass.

use wavesmith::Error;
use wavesmith::prelude::*;

use crate::launches::{MOST_ITEMS, pieces};
use crate::{GROUP, require};

/// How many roots of unity the host holds at a time, so that a long plan needs little of its memory.
const ROOTS_PER_UPLOAD: usize = if cfg!(test) { 100 } else { 1 << 16 };

/// A plan for discrete Fourier transforms of one length.
///
/// A transform costs its length times the sum of that length's prime factors, so a large prime factor is slow.
#[derive(Debug)]
pub struct Fft<T> {
    device: Device,
    /// `exp(-2πik / len)` for each `k`.
    roots: Buffer<Complex<T>>,
    radices: Vec<u32>,
    scratch: Buffer<Complex<T>>,
}

#[derive(Clone, Copy, DeviceCopy)]
struct Pass {
    radix: u32,
    /// The length of the transforms that earlier passes have finished.
    done: u32,
    inverse: bool,
}

impl<T: Real> Fft<T> {
    /// A plan for `len` points on `device`.
    pub fn new(device: &Device, len: usize) -> Result<Fft<T>, Error> {
        require((1..1 << 31).contains(&len), || format!("an FFT has from 1 to 2^31 - 1 points, not {len}"))?;
        let mut roots = device.zeros(len)?;
        let scratch = device.zeros(len)?;
        let root = |k| {
            let root = Complex64::cis(-std::f64::consts::TAU * k as f64 / len as f64);
            Complex::new(T::from_f64(root.re), T::from_f64(root.im))
        };
        for piece in pieces(len, ROOTS_PER_UPLOAD) {
            roots.slice_mut(piece.clone())?.copy_from(&Vec::from_iter(piece.map(root)))?;
        }
        Ok(Fft { device: device.clone(), roots, radices: radices(len as u32), scratch })
    }

    /// Queues `X[k] = Σ x[j] exp(-2πijk / len)`, in place, for each run of `len` elements in `data`.
    pub fn forward(&mut self, stream: &Stream, data: &mut BufferSlice<Complex<T>>) -> Result<(), Error> {
        self.transform(stream, data, false)
    }

    /// Queues the inverse of [`forward`](Self::forward), which includes dividing by the length.
    pub fn inverse(&mut self, stream: &Stream, data: &mut BufferSlice<Complex<T>>) -> Result<(), Error> {
        self.transform(stream, data, true)
    }

    fn transform(&mut self, stream: &Stream, data: &mut BufferSlice<Complex<T>>, inverse: bool) -> Result<(), Error> {
        let (len, total) = (self.roots.len(), data.len());
        require(total.is_multiple_of(len), || format!("{total} elements are no whole number of {len}-point signals"))?;
        // A launch takes whole signals, which also bounds the scratch buffer.
        let batch = total.min((MOST_ITEMS / len).max(1) * len).max(len);
        if self.scratch.len() < batch {
            self.scratch = self.device.zeros(batch)?;
        }
        self.scratch.discard();
        pieces(total, batch).try_for_each(|piece| self.transform_batch(stream, data.slice_mut(piece)?, inverse))
    }

    fn transform_batch(
        &mut self,
        stream: &Stream,
        data: &mut BufferSlice<Complex<T>>,
        inverse: bool,
    ) -> Result<(), Error> {
        let grid = Grid::cover(data.len(), GROUP);
        let mut to = self.scratch.slice_mut(..data.len())?;
        let mut from = data;
        let mut done = 1;
        for &radix in &self.radices {
            combine::launch::<T>(stream, grid, from, to, &self.roots, Pass { radix, done, inverse })?;
            (from, to) = (to, from);
            done *= radix;
        }
        if self.radices.len().is_multiple_of(2) { Ok(()) } else { stream.copy(from, to) }
    }
}

/// The factors of `len`: fours, which cost what two twos do in half the passes, and then primes.
fn radices(mut len: u32) -> Vec<u32> {
    let mut radices = Vec::new();
    for radix in [4].into_iter().chain(2..=len.isqrt()) {
        while len.is_multiple_of(radix) {
            radices.push(radix);
            len /= radix;
        }
    }
    radices.extend((len > 1).then_some(len));
    radices
}

/// Joins `radix` transforms of length `done` into one. Each work-item makes one element.
#[kernel(group_size = GROUP, contract)]
fn combine<T: Real>(from: &[Complex<T>], to: &mut [Complex<T>], roots: &[Complex<T>], pass: Pass) {
    let i = global_id().x;
    if i >= to.len() {
        return;
    }
    let (len, joined) = (roots.len() as u32, pass.done * pass.radix);
    let point = i as u32 % len;
    let first = i - point as usize + (point / joined * pass.done + point % pass.done) as usize;
    let (stride, turn) = (len / pass.radix, point % joined * (len / joined));
    let (mut sum, mut angle) = (from[first], 0);
    for part in 1..pass.radix {
        angle += turn;
        if angle >= len {
            angle -= len;
        }
        let root = roots[angle as usize];
        sum += from[first + (part * stride) as usize] * if pass.inverse { root.conj() } else { root };
    }
    to[i] = if pass.inverse { sum / T::from_f64(pass.radix as f64) } else { sum };
}

#[cfg(test)]
wavesmith::export!(combine<f32>, combine<f64>);
