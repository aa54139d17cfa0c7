//! Keeps a signal from ending the command while it has temporary files.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM];

/// The signal that came, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: c_int) {
    // The write that passed the limit on a file's size fails too, and its error says more.
    #[cfg(unix)]
    if signal == libc::SIGXFSZ {
        return;
    }
    CAUGHT.store(signal, Ordering::Relaxed);
}

/// Runs `work`, and only then lets a signal that came meanwhile take effect. Ctrl-C also goes to the programs that
/// `work` has started, so it soon fails.
pub fn postponed<R>(work: impl FnOnce() -> R) -> R {
    let mut earlier_handlers = Vec::new();
    for &signal in SIGNALS {
        // SAFETY: the handler only stores to an atomic.
        let earlier = unsafe { libc::signal(signal, note as extern "C" fn(c_int) as libc::sighandler_t) };
        if earlier == libc::SIG_IGN {
            // SAFETY: ignoring runs no code. The programs that `work` starts inherit it, as `nohup` means them to.
            unsafe { libc::signal(signal, earlier) };
        }
        earlier_handlers.push((signal, earlier));
    }
    let result = work();
    for (signal, earlier) in earlier_handlers {
        // SAFETY: it was this signal's handler before.
        unsafe { libc::signal(signal, earlier) };
    }
    let caught = CAUGHT.swap(0, Ordering::Relaxed);
    if caught != 0 {
        // SAFETY: the signal does what it would have done when it came.
        unsafe { libc::raise(caught) };
    }
    result
}
