//! Time, and waking threads that wait for a signal. ROCr looks at its signals after every wait, so one bell serves all
//! events.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::Status;

/// A waiter that missed the bell sleeps no longer than this.
const LONGEST_WAIT: Duration = Duration::from_millis(2);

static BELL: Condvar = Condvar::new();
static WAITERS: Mutex<()> = Mutex::new(());

/// `HsaEvent`, whose second word is its type.
type Event = [u32; 12];

pub fn nanoseconds() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}

pub fn ring() {
    BELL.notify_all();
}

pub fn wait() {
    BELL.wait_for(&mut WAITERS.lock(), LONGEST_WAIT);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtGetClockCounters(_node: u32, out: *mut [u64; 4]) -> Status {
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

#[unsafe(no_mangle)]
extern "C" fn hsaKmtWaitOnEvent() -> Status {
    wait();
    Status::WaitTimeout
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtWaitOnMultipleEvents() -> Status {
    hsaKmtWaitOnEvent()
}
