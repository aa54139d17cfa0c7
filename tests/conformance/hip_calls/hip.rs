//! The variables of `idle_hip.c`.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use libloading::Library;
use wavesmith::Error;
use wavesmith_testkit::build_idle_hip;

pub const TOTAL_BYTES: usize = 1 << 30;
/// The calls that block the host.
pub const WAITS: [&str; 6] = [
    "hipDeviceSynchronize",
    "hipStreamSynchronize",
    "hipEventSynchronize",
    "hipFree",
    "hipHostFree",
    "hipModuleUnload",
];

/// It is on no search path, so the runtime finds it only by asking what the process has loaded.
static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let directory = tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    // SAFETY: it has no initialisers.
    unsafe { Library::new(build_idle_hip(directory.path(), "gfx906").unwrap()) }.unwrap()
});

/// The library, for one test at a time. It is made before the test's devices, and so outlives them.
pub struct Hip {
    _turn: MutexGuard<'static, ()>,
}

/// The names of the functions that were called, in order.
#[derive(Debug)]
pub struct Calls(pub Vec<&'static str>);

impl Hip {
    /// HIP 7.2, on GPUs that are never seen to finish anything unless they are waited for.
    pub fn take() -> Hip {
        static TURN: Mutex<()> = Mutex::new(());
        let hip = Hip { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
        for (name, value) in [("version", 70_200_000), ("is_busy", 1), ("is_stuck", 0), ("next_launch_panics", 0)] {
            set(name, value);
        }
        hip
    }

    pub fn calls(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<Calls, Error> {
        set("call_count", 0);
        set("is_listing", 1);
        let outcome = work();
        set("is_listing", 0);
        // SAFETY: `calls` is an array of static strings, of which that many have been set.
        let names = unsafe {
            let calls = *LIBRARY.get::<*const *const c_char>(b"calls").unwrap();
            (0..get("call_count") as usize).map(|index| CStr::from_ptr(*calls.add(index)).to_str().unwrap()).collect()
        };
        outcome.map(|()| Calls(names))
    }
}

impl Calls {
    pub fn count(&self, name: &str) -> usize {
        self.0.iter().filter(|&&call| call == name).count()
    }

    /// Those but `hipSetDevice`, which only sets a variable of the thread.
    pub fn work(&self) -> Vec<&'static str> {
        self.0.iter().copied().filter(|&call| call != "hipSetDevice").collect()
    }

    #[track_caller]
    pub fn assert_none_of(&self, names: &[&str]) {
        assert!(!self.0.iter().any(|call| names.contains(call)), "{self:?}");
    }
}

fn variable(name: &str) -> &'static AtomicU64 {
    // SAFETY: each of the variables that the tests name is an atomic `uint64_t`, and the library is never unloaded.
    unsafe { &**LIBRARY.get::<*const AtomicU64>(name.as_bytes()).unwrap() }
}

pub fn get(name: &str) -> u64 {
    variable(name).load(SeqCst)
}

pub fn set(name: &str, value: u64) {
    variable(name).store(value, SeqCst);
}
