//! Operands, guards and indices that change what stands beside them.

#![allow(unused_assignments, reason = "the tests are about which assignment is seen")]

use crate::harness::conform;

conform! {
    fn a_float_remainder_takes_its_value_before_its_place(a: f32, b: f32) -> [f32; 2] {
        let (mut cells, mut index) = ([a, b], 0);
        cells[index] %= {
            index += 1;
            3.0
        };
        cells
    }

    fn a_later_arm_sees_what_a_guard_assigned(a: u32, b: u32) -> [u32; 2] {
        let (mut pair, mut cells) = ((a, 0), [a, a]);
        let first = match pair {
            _ if { pair.0 = b; pair.1 != 0 } => 0,
            (value, _) => value,
        };
        let second = match cells[b as usize % 2] {
            _ if { cells[0] = b; a == 7 } => 0,
            value => value,
        };
        [first, second]
    }

    fn a_guard_runs_for_each_alternative_that_matches(a: u8, b: u8) -> (u32, bool) {
        let mut runs = 0;
        let is_taken = match (a, b) {
            (0..=9, _) | (_, 0..=9) if { runs += 1; runs == 2 } => true,
            (_, other) => other == 100,
        };
        (runs, is_taken)
    }

    fn an_index_may_redirect_the_reference_that_it_indexes(a: u32, b: u32) -> u32 {
        let (first, second) = ([a, a], [b, b]);
        let mut cells = &first;
        cells[{ cells = &second; 0 }]
    }

    fn a_cast_types_a_literal_through_a_labelled_block(a: bool, _b: bool) -> u64 {
        ('chosen: {
            if a {
                break 'chosen 1;
            }
            3_000_000_000
        }) as u64
    }
}
