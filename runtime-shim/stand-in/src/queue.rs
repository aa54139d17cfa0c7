//! The command processor: a thread for each ring of AQL packets, as the HSA specification lays them out.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU16, AtomicU64};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use parking_lot::Mutex;

use crate::scratch::QueueState;
use crate::{Status, dispatch, events};

const COMPUTE_AQL: u32 = 21;
const INVALID: u16 = 1;
const KERNEL_DISPATCH: u16 = 2;
const BARRIER_AND: u16 = 3;
/// Under ROCm 5.2 a doorbell is a plain store, so a ring is polled as long as nobody waits for it.
const POLL: Duration = Duration::from_millis(2);

static PROCESSORS: Mutex<Vec<Processor>> = Mutex::new(Vec::new());

/// The thread of a queue, and the counts of the packets that have been written to its ring and read from it.
struct Processor {
    thread: Thread,
    written: &'static AtomicU64,
    read: &'static AtomicU64,
}

pub fn wake_those_with_work() {
    for processor in &*PROCESSORS.lock() {
        if processor.read.load(Acquire) < processor.written.load(Acquire) {
            processor.thread.unpark();
        }
    }
}

/// `HsaQueueResource`.
#[repr(C, packed(4))]
struct Resource {
    id: *mut Queue,
    doorbell: *const AtomicU64,
    written: *const AtomicU64,
    read: *const AtomicU64,
}

struct Queue {
    doorbell: AtomicU64,
    stop: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

#[repr(C)]
struct Packet {
    /// The type is in the low byte.
    header: AtomicU16,
    /// For a barrier, the first five are the signals that it waits for.
    body: [u64; 6],
    completion: Option<&'static Signal>,
}

/// `amd_signal_t`.
#[repr(C)]
struct Signal {
    kind: i64,
    value: AtomicI64,
    event: [u64; 2],
    start_time: AtomicU64,
    end_time: AtomicU64,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtCreateQueue(
    node: u32,
    kind: u32,
    _percentage: u32,
    _priority: i32,
    ring: usize,
    ring_bytes: usize,
    _event: usize,
    resource: &mut Resource,
) -> Status {
    if kind != COMPUTE_AQL {
        return Status::NotSupported;
    }
    // SAFETY: ROCr keeps the indices until it has destroyed the queue, which ends the thread.
    let (written, read) = unsafe { (&*resource.written, &*resource.read) };
    let state = resource.read as usize;
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    let thread = std::thread::spawn(move || {
        while !stopped.load(Acquire) {
            let index = read.load(Acquire);
            let packet = (ring + index as usize * size_of::<Packet>() % ring_bytes) as *const Packet;
            // SAFETY: the ring lives as long as the indices, and a packet with a valid header is ours to read. The
            // read index is a field of ROCr's `amd_queue_t`, which is complete before the first packet.
            unsafe {
                if index < written.load(Acquire) && (*packet).header.load(Acquire) & 0xff != INVALID {
                    process(node, &*(state as *const QueueState), packet, || read.store(index + 1, Release));
                } else {
                    std::thread::park_timeout(POLL);
                }
            }
        }
    });
    PROCESSORS.lock().push(Processor { thread: thread.thread().clone(), written, read });
    let queue = Box::leak(Box::new(Queue { doorbell: AtomicU64::new(0), stop, thread }));
    (resource.doorbell, resource.id) = (&raw const queue.doorbell, queue);
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsaKmtCreateQueueExt(
    node: u32,
    kind: u32,
    percentage: u32,
    priority: i32,
    _dma_engine: u32,
    ring: usize,
    ring_bytes: usize,
    event: usize,
    resource: &mut Resource,
) -> Status {
    // SAFETY: the other arguments mean the same.
    unsafe { hsaKmtCreateQueue(node, kind, percentage, priority, ring, ring_bytes, event, resource) }
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtQueueRingDoorbell(queue: &Queue) -> Status {
    queue.thread.thread().unpark();
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn hsaKmtDestroyQueue(queue: Box<Queue>) -> Status {
    PROCESSORS.lock().retain(|processor| processor.thread.id() != queue.thread.thread().id());
    queue.stop.store(true, Release);
    queue.thread.thread().unpark();
    if queue.thread.join().is_ok() { Status::Success } else { Status::Error }
}

/// Does what a packet says, hands its slot back through `release`, and signals its completion.
///
/// # Safety
/// ROCr or HIP has published the packet.
unsafe fn process(node: u32, queue: &QueueState, packet: *const Packet, release: impl FnOnce()) {
    let start = events::nanoseconds();
    // SAFETY: nobody changes the packet before its release, and its signals outlive it.
    let completion = unsafe {
        match (*packet).header.load(Acquire) & 0xff {
            KERNEL_DISPATCH => dispatch::run(node, queue, &*packet.cast()),
            BARRIER_AND => {
                for signal in (&(*packet).body)[..5].iter().filter_map(|&signal| (signal as *const Signal).as_ref()) {
                    while signal.value.load(Acquire) != 0 {
                        events::wait();
                    }
                }
            }
            // The rest flush caches, of which there are none.
            _ => {}
        }
        (*packet).header.store(INVALID, Release);
        (*packet).completion
    };
    release();
    if let Some(signal) = completion {
        signal.start_time.store(start, Release);
        signal.end_time.store(events::nanoseconds(), Release);
        signal.value.fetch_sub(1, SeqCst);
        events::ring();
    }
}
