//! How long the addresses of one access occupy the shared memory or the vector cache.

use crate::arithmetic::MAX_LANES;
use crate::execute::access::{Access, Addresses, Direction, Space};
use crate::registers::Lanes;

/// Thirty-two banks of one word.
const BANK_BYTES: usize = 128;

/// What decides the bank conflicts of an access, and their cycles.
struct Pattern {
    addresses: Addresses,
    /// The active lanes, the bytes of each, and whether it is an atomic.
    shape: (u64, usize, bool),
    cycles: u64,
}

/// Remembers the last two patterns, since unrolled loops repeat them at different offsets.
#[derive(Default)]
pub(crate) struct Conflicts {
    recent: [Option<Pattern>; 2],
    oldest: usize,
}

impl Conflicts {
    pub fn cycles(&mut self, access: &Access, addresses: &Addresses, exec: u64, line_bytes: u64) -> u64 {
        let is_atomic = matches!(access.direction, Direction::Atomic { .. });
        if access.space != Space::Shared {
            return if is_atomic { exec.count_ones().into() } else { lines(access, addresses, exec, line_bytes) };
        }
        let shape = (exec, access.bytes, is_atomic);
        let known = self.recent.iter().flatten().find(|known| known.shape == shape && known.addresses == *addresses);
        let cycles = known.map(|known| known.cycles).unwrap_or_else(|| {
            let cycles = bank_cycles(access.bytes, addresses, exec, is_atomic);
            self.recent[self.oldest] = Some(Pattern { addresses: *addresses, shape, cycles });
            self.oldest ^= 1;
            cycles
        });
        cycles * access.parts.len() as u64
    }
}

/// The cache lines that the lanes start in. The cache delivers one a cycle.
fn lines(access: &Access, addresses: &Addresses, exec: u64, line_bytes: u64) -> u64 {
    let (mut lines, mut count, shift) = ([0; MAX_LANES], 0, line_bytes.trailing_zeros());
    for lane in Lanes(exec) {
        let line = addresses[lane].wrapping_add_signed(access.parts[0].0) >> shift;
        if count == 0 || lines[count - 1] != line {
            lines[count] = line;
            count += 1;
        }
    }
    lines[..count].sort_unstable();
    lines[..count].chunk_by(|a, b| a == b).count() as u64
}

/// Each pass serves as many lanes as fill the banks, and is repeated for every further address in its busiest bank.
/// Lanes at one address share a cycle unless the access is atomic.
fn bank_cycles(bytes: usize, addresses: &Addresses, exec: u64, is_atomic: bool) -> u64 {
    let shift = bytes.max(4).next_power_of_two().trailing_zeros();
    let width = BANK_BYTES >> shift;
    let mut cycles = 0;
    for first in (0..MAX_LANES).step_by(width) {
        // For each bank, a lane for each of its different addresses.
        let (mut users, mut most) = ([0u64; 32], 0);
        for lane in Lanes(exec & ((1 << width) - 1) << first) {
            let element = addresses[lane] >> shift;
            let users = &mut users[element as usize & (width - 1)];
            if *users == 0 {
                (*users, most) = (1 << lane, most.max(1));
            } else if is_atomic || Lanes(*users).all(|other| addresses[other] >> shift != element) {
                *users |= 1 << lane;
                most = most.max(users.count_ones());
            }
        }
        cycles += u64::from(most);
    }
    cycles
}
