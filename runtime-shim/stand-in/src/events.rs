//! Time, and waking threads that wait for a signal. ROCr looks at its signals after every wait, so one bell serves all
//! events.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Status, interrupts};

/// Not every change of a signal rings the bell, so a waiter looks again after this long.
const LONGEST_WAIT: Duration = Duration::from_millis(2);

static BELL: Condvar = Condvar::new();
/// How often the bell has rung.
static RINGS: Mutex<u64> = Mutex::new(0);

thread_local! {
    /// The value of [`RINGS`] at the end of this thread's last wait.
    static HEARD: Cell<u64> = const { Cell::new(0) };
}

/// `HsaEvent`, whose second word is its type.
type Event = [u32; 12];

pub fn nanoseconds() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

pub fn ring() {
    *RINGS.lock() += 1;
    BELL.notify_all();
}

/// Sleeps until the bell rings, unless it has rung since this thread's last wait.
pub fn wait() {
    let mut rings = RINGS.lock();
    if *rings == HEARD.get() {
        BELL.wait_for(&mut rings, LONGEST_WAIT);
    }
    HEARD.set(*rings);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtGetClockCounters(_node: u32, out: *mut [u64; 4]) -> Status {
    interrupts::restore();
    let now = nanoseconds();
    // SAFETY: `out` is an `HsaClockCounters`: three clocks and a frequency.
    unsafe { out.write_unaligned([now, now, now, 1_000_000_000]) };
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtCreateEvent(kind: &u32, _manual: bool, _set: bool, out: *mut Box<Event>) -> Status {
    let mut event = Event::default();
    event[1] = *kind;
    // SAFETY: `out` has room for a pointer.
    unsafe { out.write(Box::new(event)) };
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtDestroyEvent(_event: Option<Box<Event>>) -> Status {
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtSetEvent() -> Status {
    ring();
    Status::Success
}
