//! When a kernel's output counts as the expected one.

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
    /// It holds 32-bit counts of a chaotic iteration, and one in a hundred may differ.
    Chaotic,
}

/// Enough for the longest sum, which has 16,384 terms.
const ULPS: f64 = 1024.0;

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
            (Leeway::F32, _) => first_far(got, expected, |bytes| f32::from_le_bytes(bytes).into(), f32::EPSILON.into()),
            (Leeway::F64, _) => first_far(got, expected, f64::from_le_bytes, f64::EPSILON),
            (Leeway::Chaotic, _) => differences::<4>(got, expected).nth(got.len() / 4 / 100),
        }
    }
}

/// The offsets of the `SIZE`-byte elements that differ.
fn differences<const SIZE: usize>(got: &[u8], expected: &[u8]) -> impl Iterator<Item = usize> {
    let pairs = got.as_chunks::<SIZE>().0.iter().zip(expected.as_chunks::<SIZE>().0);
    pairs.enumerate().filter(|(_, (got, expected))| got != expected).map(|(index, _)| index * SIZE)
}

fn first_far<const SIZE: usize>(
    got: &[u8],
    expected: &[u8],
    read: fn([u8; SIZE]) -> f64,
    epsilon: f64,
) -> Option<usize> {
    let [got, expected] = [got, expected].map(|bytes| bytes.as_chunks().0.iter().copied().map(read));
    let tolerance = ULPS * epsilon * expected.clone().map(f64::abs).fold(0.0, f64::max);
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
