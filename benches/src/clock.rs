//! Processor time, which other work on the machine changes less than it does the time of day. Only Unix has it.

use std::time::Duration;

/// The processor time of this process so far.
pub fn own_time() -> Duration {
    cfg_select! {
        unix => {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: `clock_gettime` only fills in `time`.
            unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
            Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
        }
        _ => { std::time::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }
}

/// The user and system time of every child process that has ended.
pub fn children_time() -> Duration {
    cfg_select! {
        unix => {
            // SAFETY: `rusage` is plain integers, and `getrusage` only fills it in.
            let usage = unsafe {
                let mut usage: libc::rusage = std::mem::zeroed();
                libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
                usage
            };
            let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
            duration(usage.ru_utime) + duration(usage.ru_stime)
        }
        _ => { own_time() }
    }
}
