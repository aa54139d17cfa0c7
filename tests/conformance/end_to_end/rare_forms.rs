//! Cases for self-check: instructions that we emit and clang does not, and those whose results AMD only bounds.
//!
//! `.ci/forms` finds the former, and says which of them no launched kernel has. `docs/self-check.md` lists them.

use wavesmith::prelude::*;
use wavesmith::{Error, approx};
use wavesmith_harness::{on_each_family, on_one_chip, one_group, output, per_lane};

/// The lane that `lane` reads in each pattern, in a wave of `size`.
#[device]
fn source(pattern: usize, lane: usize, size: usize) -> usize {
    match pattern {
        // Rotations of the wave, and of each row of 16.
        0 => (lane + 1) % size,
        1 => (lane + size - 1) % size,
        2 => lane & !15 | (lane + 3) & 15,
        // One lane of each 16, and of each 8.
        3 => lane & !15 | 5,
        4 => lane & !7 | 2,
        // Mirrors and exchanges.
        5 => lane ^ 15,
        6 => lane ^ 7,
        7 => lane ^ 4,
        8 => lane ^ 16,
        _ => lane ^ 21,
    }
}

#[kernel(group_size = 64)]
fn permute<const PATTERN: usize>(out: &mut [u32]) {
    out[local_id().x] = wave::shuffle(local_id().x as u32, source(PATTERN, wave::lane(), wave::size()));
}

fn check_pattern<const PATTERN: usize>(device: &Device) -> Result<(), Error> {
    let size = device.target().wave_size() as usize;
    let found = output(device, 64, |out| permute::launch::<PATTERN>(device, one_group(), out))?;
    assert_eq!(found, per_lane(|i| (i / size * size + source(PATTERN, i % size, size)) as u32), "pattern {PATTERN}");
    Ok(())
}

#[test]
fn patterns_of_lanes() {
    macro_rules! checks {
        ($($pattern:literal)*) => { [$(check_pattern::<$pattern>),*] };
    }
    on_each_family(|device| Ok(checks!(0 1 2 3 4 5 6 7 8 9).iter().try_for_each(|check| check(device))?));
}

#[test]
fn constants_in_wide_packed_and_paired_instructions() {
    #[kernel]
    fn mix(wide: &[i64], narrow: &[[f32; 4]], out: &mut [(i64, i64, [f32; 4], [f32; 2])]) {
        let i = global_id().x;
        let (x, [a, b, c, d]) = (wide[i], narrow[i]);
        // Two lane masks are live at once, so one comparison needs the long encoding.
        let (is_small, is_large) = (x < 100_000, x > 7_000_000);
        let chosen = if is_small ^ is_large { x } else { !x };
        let counted = i64::from(is_small) + 2 * i64::from(is_large);
        let fused = [a.mul_add(1.25, b), c.mul_add(1.25, d), b.mul_add(1.25, a), d.mul_add(1.25, c)];
        out[i] = (chosen, counted, fused, [a * 2.0, b * 2.0]);
    }
    let edges = [i64::MIN, -1, 99_999, 100_000, 7_000_000, 7_000_001, 1 << 32, (1 << 32) + 100_000];
    let wide = per_lane(|i| edges[i % edges.len()]);
    let narrow = per_lane(|i| [1.0, -0.3, 7.5, 0.01].map(|factor| factor * i as f32));
    let mut expected = vec![Default::default(); 64];
    mix::reference(one_group(), &wide, &narrow, &mut expected);
    on_each_family(|device| {
        let (wide, narrow) = (device.upload(&wide)?, device.upload(&narrow)?);
        assert_eq!(output(device, 64, |out| mix::launch(device, one_group(), &wide, &narrow, out))?, expected);
        Ok(())
    });
}

/// From 0.05 to 6.35.
fn arguments() -> Vec<f64> {
    per_lane(|i| 0.05 + 0.1 * i as f64)
}

/// The largest of the differences, each as a share of the expected value or of `floor`, whichever is larger.
fn worst_error<const N: usize>(found: &[[f64; N]], expected: &[[f64; N]], floor: f64) -> f64 {
    let pairs = found.as_flattened().iter().zip(expected.as_flattened());
    let errors = pairs.map(|(found, expected)| (found - expected).abs() / expected.abs().max(floor));
    errors.map(f64::abs).max_by(f64::total_cmp).expect("there are results")
}

/// The maths library's own tests skew the simulator's approximate instructions, and so never run on a GPU.
#[test]
fn functions_that_start_from_approximate_instructions() {
    #[kernel]
    fn evaluate<T: Real>(arguments: &[f64], out: &mut [[f64; 8]]) {
        let x = T::from_f64(arguments[global_id().x]);
        let results = [x.sqrt(), x.recip(), x.exp(), x.ln(), x.sin(), x.tanh(), x.cbrt(), x.powf(x)];
        out[global_id().x] = results.map(|result| result.as_f64());
    }
    fn ulps<T: Real>(device: &Device, epsilon: f64) -> Result<f64, Error> {
        let mut expected = vec![[0.0; 8]; 64];
        evaluate::reference::<T>(one_group(), &arguments(), &mut expected);
        let arguments = device.upload(&arguments())?;
        let found = output(device, 64, |out| evaluate::launch::<T>(device, one_group(), &arguments, out))?;
        Ok(worst_error(&found, &expected, 0.0) / epsilon)
    }
    on_one_chip(|device| {
        let errors = [ulps::<f32>(device, f32::EPSILON.into())?, ulps::<f64>(device, f64::EPSILON)?];
        // Ours are within 2, and so are the host's.
        assert!(errors.iter().all(|&error| error <= 4.0), "{errors:?} ulps");
        Ok(())
    });
}

#[test]
fn approximate_instructions() {
    #[kernel]
    fn evaluate(arguments: &[f64], out: &mut [[f64; 7]]) {
        let x = arguments[global_id().x] as f32;
        let roots = [approx::sqrt(x), approx::rsqrt(x), approx::recip(x)];
        let results = [approx::exp2(x), approx::log2(x), approx::sin(x), approx::cos(x), roots[0], roots[1], roots[2]];
        out[global_id().x] = results.map(|result| result as f64);
    }
    let exact = |x: f64| [x.exp2(), x.log2(), x.sin(), x.cos(), x.sqrt(), x.sqrt().recip(), x.recip()];
    let expected = Vec::from_iter(arguments().into_iter().map(exact));
    on_one_chip(|device| {
        let arguments = device.upload(&arguments())?;
        let found = output(device, 64, |out| evaluate::launch(device, one_group(), &arguments, out))?;
        let error = worst_error(&found, &expected, 1.0);
        assert!(error < 1e-4, "an error of {error}");
        Ok(())
    });
}
