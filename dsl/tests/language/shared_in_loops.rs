//! Which calls of `shared` in loops and closures have memory of their own.

use wavesmith::prelude::*;

use crate::harness::{assert_refused, simulators};

type Tile = Shared<[u32; 64]>;

#[device]
fn tile() -> Tile {
    shared()
}

/// Writes another digit to each tile, and reads them all back.
#[device]
fn digits<const N: usize>(mut tiles: [Tile; N]) -> u32 {
    let i = local_id().x;
    for (index, tile) in tiles.iter_mut().enumerate() {
        tile[i] = index as u32 + 1;
    }
    barrier();
    tiles.iter().fold(0, |number, tile| 10 * number + tile[63 - i])
}

#[test]
fn memory_that_outlives_its_turn_is_distinct() {
    #[kernel(group_size = 64)]
    fn make(wanted: bool, out: &mut [[u32; 5]]) {
        let from_fn: [Tile; 3] = std::array::from_fn(|_| shared());
        let mapped = [(); 2].map(|()| tile());
        let [[a, b], [c, d]] = [(); 2].map(|()| [(); 2].map(|()| tile()));
        let (mut older, mut newer) = (tile(), tile());
        for _ in 0..2 {
            if wanted {
                older = newer;
                newer = tile();
            }
        }
        let make = || tile();
        out[local_id().x] =
            [digits(from_fn), digits(mapped), digits([a, b, c, d]), digits([older, newer]), digits([make(), make()])];
    }
    for device in simulators() {
        let mut out = device.zeros(64).unwrap();
        make::launch(&device, Grid::new(1, 64), true, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [[123, 12, 1234, 12, 12]; 64]);
    }
}

#[test]
fn memory_that_ends_with_its_turn_is_used_again() {
    #[kernel(group_size = 64)]
    fn rotate(turns: usize, out: &mut [u32]) {
        let (mut from, mut to, i) = (tile(), tile(), local_id().x);
        from[i] = i as u32;
        for _ in 0..turns {
            // Two of these would not fit.
            let mut scratch = shared::<[u32; 10_000]>();
            scratch[i] = from[i];
            barrier();
            to[i] = scratch[(i + 1) % 64];
            barrier();
            (from, to) = (to, from);
        }
        out[i] = from[i];
    }
    for device in simulators() {
        let mut out = device.zeros(64).unwrap();
        rotate::launch(&device, Grid::new(1, 64), 3, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..64).map(|i| (i + 3) % 64)));
    }
}

#[test]
fn a_loop_that_keeps_its_memory_needs_a_known_number_of_turns() {
    const LINE: u32 = line!() + 6;
    #[kernel(group_size = 64)]
    fn chain(turns: usize, out: &mut [u32]) {
        let (mut last, i) = (tile(), local_id().x);
        last[i] = 1;
        for _ in 0..turns {
            let mut next = shared::<[u32; 64]>();
            barrier();
            next[i] = last[63 - i] + 1;
            last = next;
        }
        out[i] = last[i];
    }
    assert_refused(chain::kernel(), LINE, "call `shared` before the loop");
}
