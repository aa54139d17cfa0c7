//! The methods that put a slice in another order.

use std::cmp::Ordering;

use wavesmith_macros::mirror;

#[mirror]
impl<T> [T] {
    /// By insertion, which is stable and suits the few elements that one work-item sorts. The indices depend only on
    /// the length, so that a local array stays in its registers.
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        for end in 1..self.len() {
            for step in 0..end {
                let (later, earlier) = (self.get_unchecked_mut(end - step), self.get_unchecked_mut(end - step - 1));
                if compare(later, earlier).is_ge() {
                    break;
                }
                std::mem::swap(later, earlier);
            }
        }
    }

    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        self.sort_by(compare);
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        self.sort_by(|a, b| Ord::cmp(a, b));
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }

    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        self.sort_by(|a, b| Ord::cmp(&key(a), &key(b)));
    }

    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.sort_by_key(key);
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        (1..self.len()).all(|index| *self.get_unchecked(index - 1) <= *self.get_unchecked(index))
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
