//! Sets of addresses.

use std::ops::Range;

/// Ranges in ascending order, none of them empty. Those that overlap are joined. Those that only touch stay apart,
/// since they may be different buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges(Vec<Range<u64>>);

impl Ranges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Range<u64>> {
        self.0.iter()
    }

    /// The members that share an address with `range`.
    pub fn overlapping(&self, range: &Range<u64>) -> &[Range<u64>] {
        &self.0[self.positions(range)]
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        !self.positions(range).is_empty()
    }

    /// Whether all of `range` is within one member.
    pub fn covers(&self, range: &Range<u64>) -> bool {
        matches!(self.overlapping(range), [member] if member.start <= range.start && range.end <= member.end)
    }

    pub fn insert(&mut self, range: &Range<u64>) {
        if range.is_empty() || self.covers(range) {
            return;
        }
        let positions = self.positions(range);
        let mut joined = range.clone();
        for member in &self.0[positions.clone()] {
            joined = joined.start.min(member.start)..joined.end.max(member.end);
        }
        self.0.splice(positions, [joined]);
    }

    /// Removes the whole of each member that shares an address with `range`.
    pub fn remove_overlapping(&mut self, range: &Range<u64>) {
        self.0.drain(self.positions(range));
    }

    /// Where the members that overlap `range` are, or where it would go.
    fn positions(&self, range: &Range<u64>) -> Range<usize> {
        let first = self.0.partition_point(|member| member.end <= range.start);
        let mut end = first;
        while !range.is_empty() && end < self.0.len() && self.0[end].start < range.end {
            end += 1;
        }
        first..end
    }
}

#[cfg(test)]
mod tests {
    use super::Ranges;

    #[test]
    fn only_ranges_that_overlap_are_joined() {
        let mut set = Ranges::default();
        for range in [30..40, 10..20, 20..30, 50..60, 35..55, 70..70] {
            set.insert(&range);
        }
        assert_eq!(set.0, [10..20, 20..30, 30..60]);
        assert!(set.overlaps(&(59..90)) && !set.overlaps(&(60..90)) && !set.overlaps(&(15..15)));
        assert!(set.covers(&(30..60)) && !set.covers(&(29..60)) && !set.covers(&(30..61)));
        set.remove_overlapping(&(20..21));
        assert_eq!(set.0, [10..20, 30..60]);
    }
}
