//! A Fourier transform in shared memory.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// One 512-point radix-2 transform per group, in place. `twiddles[k]` is `exp(-2πik / 512)`.
#[kernel(group_size = 256)]
pub fn fft(data: &mut [Complex32], twiddles: &[Complex32]) {
    let mut tile = shared::<[Complex32; 512]>();
    let (t, base) = (local_id().x, group_id().x * 512);
    for k in 0..2 {
        let i = t + k * 256;
        tile[((i as u32).reverse_bits() >> 23) as usize] = data[base + i];
    }
    for stage in 0..9 {
        barrier();
        let span = 1 << stage;
        let j = t & (span - 1);
        let i = (t >> stage << (stage + 1)) + j;
        let (a, b) = (tile[i], tile[i + span] * twiddles[j << (8 - stage)]);
        tile[i] = a + b;
        tile[i + span] = a - b;
    }
    barrier();
    for k in 0..2 {
        data[base + t + k * 256] = tile[t + k * 256];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let transforms = size.pick([2, 16, 1 << 14]);
    let data = random(transforms * 512, || Complex32::new(real(rng) as f32, real(rng) as f32));
    let twiddles: Vec<_> = (0..256).map(|k| Complex32::cis(-std::f32::consts::PI * k as f32 / 256.0)).collect();
    let expected: Vec<_> = size.expected(|| data.chunks(512).flat_map(|signal| transform(signal, &twiddles)).collect());
    let workload = Workload::new(fft::kernel(), Grid::new(transforms, 256));
    workload.output(&data, &expected).leeway(Leeway::F32).input(&twiddles)
}

/// Decimation in time, recursively.
fn transform(signal: &[Complex32], twiddles: &[Complex32]) -> Vec<Complex32> {
    if signal.len() == 1 {
        return signal.to_vec();
    }
    let [even, odd] =
        [0, 1].map(|first| transform(&Vec::from_iter(signal[first..].iter().copied().step_by(2)), twiddles));
    let turned = odd.iter().zip(twiddles.iter().step_by(512 / signal.len())).map(|(odd, twiddle)| odd * twiddle);
    let (low, high): (Vec<_>, Vec<_>) = even.iter().zip(turned).map(|(a, b)| (a + b, a - b)).unzip();
    [low, high].concat()
}
