//! What happens when a thread of the host waits for a signal.

use std::ffi::c_void;
use std::sync::LazyLock;

use crate::{Status, events, queue, rocr};

/// ROCr looks at its signals after every wait, so this need not say which event came, or whether any did.
fn sleep() -> Status {
    queue::wake_those_with_work();
    events::wait();
    Status::WaitTimeout
}

macro_rules! sleeping {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            sleep()
        }
    )*};
}

sleeping!(hsaKmtWaitOnEvent hsaKmtWaitOnEvent_Ext hsaKmtWaitOnMultipleEvents hsaKmtWaitOnMultipleEvents_Ext);

/// Comes between HIP and ROCr. HIP asks ROCr to spin, which would take a core from the simulator, so this asks it to
/// sleep.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_signal_wait_scacquire(signal: u64, condition: u32, value: i64, timeout: u64, _: u32) -> i64 {
    type Wait = unsafe extern "C" fn(u64, u32, i64, u64, u32) -> i64;
    const BLOCKED: u32 = 0;
    static WAIT: LazyLock<Wait> = LazyLock::new(|| {
        // SAFETY: that is the function's type in `hsa.h`.
        unsafe { std::mem::transmute::<*mut c_void, Wait>(rocr::function(c"hsa_signal_wait_scacquire")) }
    });
    queue::wake_those_with_work();
    // SAFETY: the arguments are the caller's, but for a hint.
    unsafe { WAIT(signal, condition, value, timeout, BLOCKED) }
}
