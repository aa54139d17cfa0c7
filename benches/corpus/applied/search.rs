//! Binary search.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::unrepeated;
use crate::{Size, Workload};

/// For each key, how many of the sorted values are below it.
#[kernel(group_size = 256)]
pub fn search(sorted: &[u32], keys: &[u32], ranks: &mut [u32]) {
    let i = global_id().x;
    let Some(&key) = keys.get(i) else { return };
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if sorted[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    ranks[i] = low as u32;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let (len, values) = (size.pick([300, 1 << 12, 1 << 22]), size.pick([100, 10_000, 1_000_000]));
    let (grid, ranks) = (Grid::cover(len, 256), vec![0; len]);
    let [mut sorted, keys] = [values, len].map(|count| unrepeated(count, || rng.u32(..4 * values as u32)));
    sorted.sort_unstable();
    let expected = size.after(&ranks, |ranks| search::reference(grid, &sorted, &keys, ranks));
    Workload::new(search::kernel(), grid).input(&sorted).input(&keys).output(&ranks, &expected)
}
