//! The methods that put a slice in another order.

use std::cmp::Ordering;

use wavesmith_macros::mirror;

/// By insertion, which is stable and suits the few elements that one work-item sorts. Up to 20 elements, std makes the
/// same comparisons. The indices depend only on the length, so that a local array stays in its registers.
#[mirror]
fn insertion_sort<T, F: FnMut(&T, &T) -> bool>(slice: &mut [T], mut is_less: F) {
    if size_of::<T>() == 0 {
        return;
    }
    for end in 1..slice.len() {
        for step in 0..end {
            let (later, earlier) = (slice.get_unchecked_mut(end - step), slice.get_unchecked_mut(end - step - 1));
            if !is_less(later, earlier) {
                break;
            }
            std::mem::swap(later, earlier);
        }
    }
}

/// How many neighbours std's `is_sorted` compares before it looks at the answers, except in the slice's last block.
const BLOCK: usize = 32;

#[mirror]
impl<T> [T] {
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        insertion_sort(self, move |a, b| compare(a, b).is_lt());
    }

    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        self.sort_by(compare);
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        insertion_sort(self, |a, b| *a < *b);
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }

    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        insertion_sort(self, move |a, b| key(a) < key(b));
    }

    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.sort_by_key(key);
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        let end_of_blocks = self.len().saturating_sub(2) / BLOCK * BLOCK;
        let mut is_sorted = true;
        for index in 1..self.len() {
            is_sorted &= *self.get_unchecked(index - 1) <= *self.get_unchecked(index);
            if !is_sorted & ((index % BLOCK == 0) | (index > end_of_blocks)) {
                break;
            }
        }
        is_sorted
    }

    fn rotate_left(&mut self, mid: usize) {
        let (front, back) = self.split_at_mut(mid);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        self.rotate_left(self.len() - count);
    }
}
