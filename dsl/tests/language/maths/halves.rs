//! The conversions of `f16` and `bf16` against `half`'s, bit for bit and with the payloads of NaN.

use std::fmt::Debug;

use wavesmith::Error;
use wavesmith::prelude::*;

use crate::harness::simulators;

/// Asserts that a kernel and its reference give the same row for each input.
fn compare<T: DeviceCopy + Debug, const N: usize>(
    inputs: &[T],
    reference: fn(Grid, &[T], &mut [[u64; N]]),
    launch: impl Fn(&Device, Grid, &Buffer<T>, &mut Buffer<[u64; N]>) -> Result<(), Error>,
) {
    let grid = Grid::cover(inputs.len(), 64);
    let mut expected = vec![[0; N]; inputs.len()];
    reference(grid, inputs, &mut expected);
    for device in simulators() {
        let mut rows = device.zeros(inputs.len()).unwrap();
        launch(&device, grid, &device.upload(inputs).unwrap(), &mut rows).unwrap();
        for ((input, found), expected) in inputs.iter().zip(rows.to_vec().unwrap()).zip(&expected) {
            assert!(found == *expected, "{input:x?} gives {found:x?}, not {expected:x?}");
        }
    }
}

/// The bits of `f64` values around the ties of both formats, at every exponent that either has, and of other NaNs.
fn hard_doubles() -> Vec<u64> {
    let exponents = (1023 - 152..1023 - 124).chain(1023 - 27..1023 - 12).chain(1022..1025);
    let exponents = exponents.chain([0, 1, 1023 + 15, 1023 + 16, 1023 + 127, 1023 + 128, 2046, 2047]);
    let ties = (41..=52).flat_map(|bit| [1u64 << bit, 3 << bit, u64::MAX << bit]);
    let nudges = [0, 1, 1 << 28, 1 << 29, 1 << 32, 1 << 35];
    let near_ties = ties.flat_map(|tie| nudges.into_iter().flat_map(move |nudge| [tie + nudge, tie - nudge]));
    let fractions = Vec::from_iter(near_ties.map(|fraction| fraction % (1 << 52)));
    let magnitudes =
        exponents.flat_map(|exponent: u64| fractions.iter().map(move |fraction| exponent << 52 | fraction));
    let mut random = fastrand::Rng::with_seed(3);
    magnitudes.map(|magnitude| magnitude | u64::from(random.bool()) << 63).collect()
}

macro_rules! conversions {
    ($($module:ident $type:ident;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn every_value_widens() {
                #[kernel]
                fn widen(values: &[u16], rows: &mut [[u64; 7]]) {
                    let i = global_id().x;
                    let value = $type::from_bits(values[i]);
                    rows[i] = [
                        value.to_f32().to_bits() as u64,
                        value.to_f32_const().to_bits() as u64,
                        f64::from(value).to_bits(),
                        value.to_f64_const().to_bits(),
                        $type::from_be_bytes(value.to_le_bytes()).to_bits() as u64,
                        value.clamp($type::NEG_ONE, $type::PI).to_bits() as u64,
                        ($type::from(i as u8).to_bits() as u64) << 16 | $type::from(i as i8).to_bits() as u64,
                    ];
                }
                let values = Vec::from_iter(0..=u16::MAX);
                compare(&values, widen::reference, |device, grid, values, rows| {
                    widen::launch(device, grid, values, rows)
                });
            }

            #[test]
            fn hard_values_narrow() {
                #[kernel]
                fn narrow(values: &[(u64, u32)], rows: &mut [[u64; 4]]) {
                    let i = global_id().x;
                    if i < values.len() {
                        let double = f64::from_bits(values[i].0);
                        let single = f32::from_bits(values[i].1);
                        rows[i] = [
                            $type::from_f64(double).to_bits() as u64,
                            $type::from_f64_const(double).to_bits() as u64,
                            $type::from_f32(single).to_bits() as u64,
                            $type::from_f32_const(single).to_bits() as u64,
                        ];
                    }
                }
                // A cast would make every NaN quiet.
                let single = |bits: u64| match f64::from_bits(bits) {
                    value if value.is_nan() => (bits >> 32) as u32 & 0xff80_0000 | (bits >> 29) as u32,
                    value => (value as f32).to_bits(),
                };
                let values = Vec::from_iter(hard_doubles().into_iter().map(|bits| (bits, single(bits))));
                compare(&values, narrow::reference, |device, grid, values, rows| {
                    narrow::launch(device, grid, values, rows)
                });
            }
        }
    )*};
}

conversions! {
    binary16 f16;
    bfloat16 bf16;
}
