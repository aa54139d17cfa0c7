//! Which memory a launch's results have reached, through the launches and copies that came after it.

use std::ops::Range;

use super::ranges::Ranges;
use crate::ordering::Access;

/// Memory that a launch or a copy was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub addresses: Range<u64>,
    pub access: Access,
}

/// The memory that a launch could write, and all that has been computed from it.
#[derive(Clone, Default)]
pub(super) struct Reach {
    reached: Ranges,
    /// Memory through which the launch's failure has been reported. It is not reached again: a program that retries
    /// with the same buffers would otherwise pass the failure back and forth between them for ever.
    reported: Ranges,
}

impl Reach {
    pub fn of_outputs(operands: &[Operand]) -> Reach {
        let mut reach = Reach::default();
        reach.add_outputs(operands);
        reach
    }

    pub fn is_empty(&self) -> bool {
        self.reached.is_empty()
    }

    pub fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.reached.overlaps(addresses)
    }

    pub fn add_outputs(&mut self, operands: &[Operand]) {
        for Operand { addresses, access } in operands {
            if *access == Access::Write && !self.reported.covers(addresses) {
                self.reached.insert(addresses);
            }
        }
    }

    /// Follows later work. A kernel can read what it may write, so every operand counts as an input.
    pub fn follow(&mut self, operands: &[Operand]) {
        for operand in operands {
            if self.overlaps(&operand.addresses) {
                return self.add_outputs(operands);
            }
        }
    }

    /// Notes that a read of `addresses` has reported the failure.
    pub fn report(&mut self, addresses: &Range<u64>) {
        for member in self.reached.overlapping(addresses) {
            self.reported.insert(member);
        }
        self.reached.remove_overlapping(addresses);
    }

    /// Notes that what was at `addresses` is gone.
    pub fn forget(&mut self, addresses: &Range<u64>) {
        self.reached.remove_overlapping(addresses);
        self.reported.remove_overlapping(addresses);
    }

    /// Stands for another failure too from now on, of which nothing counts as reported.
    pub fn absorb(&mut self, other: &Reach) {
        self.reported = Ranges::default();
        for member in other.reached.iter() {
            self.reached.insert(member);
        }
    }
}

/// Memory whose address the program has asked for, so that a kernel may be given it as a raw pointer.
#[derive(Default)]
pub(super) struct Exposed {
    readable: Ranges,
    writable: Ranges,
}

impl Exposed {
    pub fn is_empty(&self) -> bool {
        self.readable.is_empty() && self.writable.is_empty()
    }

    pub fn add(&mut self, operand: &Operand) {
        match operand.access {
            Access::Read => self.readable.insert(&operand.addresses),
            Access::Write => self.writable.insert(&operand.addresses),
        }
    }

    pub fn writable(&self) -> impl Iterator<Item = &Range<u64>> {
        self.writable.iter()
    }

    pub fn forget(&mut self, addresses: &Range<u64>) {
        self.readable.remove_overlapping(addresses);
        self.writable.remove_overlapping(addresses);
    }

    /// The memory that `word` points into, if any, for a kernel that is allowed `access` through it.
    pub fn behind(&self, word: u64, access: Access) -> Option<Operand> {
        let byte = word..word.saturating_add(1);
        match (self.writable.overlapping(&byte), self.readable.overlapping(&byte)) {
            ([addresses], _) => Some(Operand { addresses: addresses.clone(), access }),
            (_, [addresses]) => Some(Operand { addresses: addresses.clone(), access: Access::Read }),
            _ => None,
        }
    }
}
