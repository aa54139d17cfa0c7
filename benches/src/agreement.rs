//! When a kernel's output counts as the expected one.

use wavesmith::{bf16, f16};

/// Whether a build may fuse a multiplication and an addition, and so round differently from rustc's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Exact,
    Fused,
}

/// How a slice may differ from the expected bytes. All but `Order` apply only to [`Rounding::Fused`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Leeway {
    None,
    /// The first 32-bit words may come in any order.
    Order {
        words: usize,
    },
    /// It holds `f32`s, each within [`ULPS`] of the largest one's last place.
    F32,
    /// The same for `f64`s.
    F64,
    /// The same for `f16`s, within [`F16_ULPS`].
    F16,
    /// The same for `bf16`s, within one such place.
    Bf16,
    /// It holds 32-bit results that rounding can tip, such as counts of a chaotic iteration. One in a hundred may differ.
    Chaotic,
}

/// Enough for the longest sum, which has thousands of terms.
const ULPS: f64 = 1024.0;
/// Enough for the longest sum that is kept in `f16`, which has 512 terms.
const F16_ULPS: f64 = 16.0;

impl Leeway {
    /// The offset of the first byte or element that is wrong. The slices are equally long.
    pub(crate) fn first_wrong(self, rounding: Rounding, got: &[u8], expected: &[u8]) -> Option<usize> {
        match (self, rounding) {
            (Leeway::Order { words }, _) => {
                let [got, expected] = [got, expected].map(|bytes| {
                    let mut bytes = bytes.to_vec();
                    bytes.as_chunks_mut::<4>().0[..words].sort_unstable();
                    bytes
                });
                differences::<1>(&got, &expected).next()
            }
            (Leeway::None, _) | (_, Rounding::Exact) => differences::<1>(got, expected).next(),
            (Leeway::F32, _) => {
                first_far(got, expected, |bytes| f32::from_le_bytes(bytes).into(), ULPS * f64::from(f32::EPSILON))
            }
            (Leeway::F16, _) => {
                first_far(got, expected, |bytes| f16::from_le_bytes(bytes).into(), F16_ULPS * f16::EPSILON.to_f64())
            }
            (Leeway::Bf16, _) => {
                first_far(got, expected, |bytes| bf16::from_le_bytes(bytes).into(), bf16::EPSILON.into())
            }
            (Leeway::F64, _) => first_far(got, expected, f64::from_le_bytes, ULPS * f64::EPSILON),
            (Leeway::Chaotic, _) => differences::<4>(got, expected).nth(got.len() / 4 / 100),
        }
    }
}

/// The offsets of the `SIZE`-byte elements that differ.
fn differences<const SIZE: usize>(got: &[u8], expected: &[u8]) -> impl Iterator<Item = usize> {
    let pairs = got.as_chunks::<SIZE>().0.iter().zip(expected.as_chunks::<SIZE>().0);
    pairs.enumerate().filter(|(_, (got, expected))| got != expected).map(|(index, _)| index * SIZE)
}

/// The offset of the first element that is off by more than `share` of the largest expected one.
fn first_far<const SIZE: usize>(got: &[u8], expected: &[u8], read: fn([u8; SIZE]) -> f64, share: f64) -> Option<usize> {
    let [got, expected] = [got, expected].map(|bytes| bytes.as_chunks().0.iter().copied().map(read));
    let tolerance = share * expected.clone().map(f64::abs).fold(0.0, f64::max);
    let mut errors = got.zip(expected).map(|(got, expected)| (got - expected).abs());
    errors.position(|error| error > tolerance || error.is_nan()).map(|index| index * SIZE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn singles(values: [f32; 2]) -> Vec<u8> {
        values.map(f32::to_le_bytes).concat()
    }

    #[test]
    fn only_fused_builds_may_round_differently() {
        let wrong = |rounding, got| Leeway::F32.first_wrong(rounding, &singles([1.0, got]), &singles([1.0, 0.5]));
        assert_eq!(wrong(Rounding::Exact, 0.5f32.next_up()), Some(4));
        assert_eq!(wrong(Rounding::Fused, 0.5f32.next_up()), None);
        assert_eq!(wrong(Rounding::Fused, 0.501), Some(4));
        assert_eq!(wrong(Rounding::Fused, f32::NAN), Some(4));
    }

    #[test]
    fn narrow_floats_may_be_a_few_places_off() {
        let wrong =
            |leeway: Leeway, got: [u8; 2], one: [u8; 2]| leeway.first_wrong(Rounding::Fused, &got, &one).is_some();
        let half = |got| wrong(Leeway::F16, f16::from_f32(got).to_le_bytes(), f16::ONE.to_le_bytes());
        let brain = |got| wrong(Leeway::Bf16, bf16::from_f32(got).to_le_bytes(), bf16::ONE.to_le_bytes());
        assert_eq!([1.008, 1.02].map(half), [false, true]);
        assert_eq!([1.008, 1.02].map(brain), [false, true]);
    }

    #[test]
    fn only_the_first_words_may_change_places() {
        let wrong = |got: [u32; 3]| {
            let [got, expected] = [got, [1, 2, 3]].map(|words| words.map(u32::to_le_bytes).concat());
            Leeway::Order { words: 2 }.first_wrong(Rounding::Exact, &got, &expected).is_some()
        };
        assert_eq!([[2, 1, 3], [1, 3, 2], [1, 1, 3]].map(wrong), [false, true, true]);
    }

    #[test]
    fn few_chaotic_counts_may_differ() {
        let wrong = |count: usize| {
            let got = [vec![1; 4 * count], vec![0; 400 - 4 * count]].concat();
            Leeway::Chaotic.first_wrong(Rounding::Fused, &got, &[0; 400]).is_some()
        };
        assert_eq!([1, 2].map(wrong), [false, true]);
    }
}
