//! Register demand: the live words, counted for each register file.

use std::ops::{Add, Sub};

use crate::machine::RegisterClass;

/// Numbers of live words. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Demand {
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
}

impl Demand {
    /// That of one word.
    pub fn of(class: RegisterClass) -> Demand {
        let none = Demand::default();
        match class {
            RegisterClass::Scalar => Demand { scalars: 1, ..none },
            RegisterClass::Vector | RegisterClass::WholeWave(_) => Demand { vectors: 1, ..none },
            RegisterClass::Accumulator => Demand { accumulators: 1, ..none },
            RegisterClass::SpillSlot | RegisterClass::SpillLane => none,
        }
    }

    pub fn max(self, other: Demand) -> Demand {
        self.zip(other, u16::max)
    }

    /// Whether every file that `growth` adds to then stays within `ceiling`.
    pub fn has_room(self, growth: Demand, ceiling: Demand) -> bool {
        let room = ceiling - self;
        growth.scalars <= room.scalars && growth.vectors <= room.vectors && growth.accumulators <= room.accumulators
    }

    fn zip(self, other: Demand, combine: impl Fn(u16, u16) -> u16) -> Demand {
        Demand {
            scalars: combine(self.scalars, other.scalars),
            vectors: combine(self.vectors, other.vectors),
            accumulators: combine(self.accumulators, other.accumulators),
        }
    }
}

impl Add for Demand {
    type Output = Demand;

    fn add(self, other: Demand) -> Demand {
        self.zip(other, u16::saturating_add)
    }
}

impl Sub for Demand {
    type Output = Demand;

    fn sub(self, other: Demand) -> Demand {
        self.zip(other, u16::saturating_sub)
    }
}
