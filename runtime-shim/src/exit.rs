//! Delivers the printed lines and the failures of devices that are never dropped: one in a `static`, one that was
//! leaked, or any when `process::exit` is called.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::console;
use crate::context::Context;

/// How long the exit waits for running kernels. A program may be exiting because one is stuck.
const PATIENCE: Duration = Duration::from_secs(5);

/// Each device, with the id of the process that opened it: the child of a `fork` has nothing to deliver.
static DEVICES: Mutex<Vec<(u32, Weak<Context>)>> = Mutex::new(Vec::new());

pub(crate) fn watch(context: &Arc<Context>) {
    let mut devices = DEVICES.lock();
    devices.retain(|(_, device)| device.strong_count() > 0);
    devices.push((std::process::id(), Arc::downgrade(context)));
}

/// Called once a module has been loaded. Exit handlers run in the reverse order of their registration, so ours runs
/// before those with which HIP takes apart what it has built by then.
pub(crate) fn register_handler(context: &Context) {
    static FOR_GPUS: Once = Once::new();
    static FOR_SIMULATORS: Once = Once::new();
    let once = if context.driver.is_asynchronous() { &FOR_GPUS } else { &FOR_SIMULATORS };
    // SAFETY: the handler takes nothing and does not unwind.
    once.call_once(|| _ = unsafe { libc::atexit(deliver) });
}

extern "C" fn deliver() {
    let Some(mut watched) = DEVICES.try_lock_for(PATIENCE) else { return };
    let ours = watched.drain(..).filter(|(process, _)| *process == std::process::id());
    let devices: Vec<Arc<Context>> = ours.filter_map(|(_, device)| device.upgrade()).collect();
    drop(watched);

    console::note_exit();
    let deadline = Instant::now() + PATIENCE;
    // Other threads call the driver, since this one may not wait for ever, and HIP's data for it is destroyed by now.
    // This one writes, since a slow reader is no reason to give up.
    let collections = Vec::from_iter(devices.iter().cloned().map(start_collecting));
    for (device, collection) in devices.iter().zip(collections) {
        let outcome = collection.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        device.deliver_remains();
        if outcome == Err(RecvTimeoutError::Timeout) {
            console::notice(format!("exiting while {} is busy; its kernels' output and panics are lost", device.name));
        }
    }
}

/// Has a new thread wait for the device. The receiver hears when it is done.
fn start_collecting(device: Arc<Context>) -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    // Without a thread, what is known already is still delivered.
    let _ = std::thread::Builder::new().spawn(move || {
        device.collect_remains();
        sender.send(())
    });
    receiver
}
