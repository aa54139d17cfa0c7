//! The estimated time of a simulated device, which its events read.
//!
//! Work counts as if it ran on one stream. It is timed only while an event is alive, since only then can a program ask
//! for its time.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use wavesmith_sim::{Gpu, Profile};

/// Entries hold traces, so they are timed once they stand for this many instructions.
const MOST_PENDING: u64 = 1 << 20;
/// What any entry counts as.
const ENTRY: u64 = 64;
/// The nominal rate of sixteen lanes of PCIe 4.
const HOST_BYTES_PER_SECOND: f64 = 32e9;

enum Entry {
    Launch(Profile),
    Copy(Duration),
    Event(Weak<OnceLock<Duration>>),
}

pub(crate) struct Timeline {
    gpu: Gpu,
    /// Each [`Moment`] has a clone.
    watchers: Arc<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The time before the pending entries.
    now: Duration,
    pending: Vec<Entry>,
    pending_instructions: u64,
}

/// An event's place in the timeline.
pub(crate) struct Moment {
    time: Arc<OnceLock<Duration>>,
    _watcher: Arc<()>,
}

impl Timeline {
    pub fn new(gpu: Gpu) -> Timeline {
        Timeline { gpu, watchers: Arc::new(()), state: Mutex::default() }
    }

    pub fn mark(&self) -> Moment {
        let mut state = self.state.lock();
        self.forget_unwatched(&mut state);
        let moment = Moment { time: Arc::default(), _watcher: self.watchers.clone() };
        state.push(Entry::Event(Arc::downgrade(&moment.time)), 0);
        moment
    }

    pub fn note_launch(&self, profile: &Profile) {
        self.note(Entry::Launch(profile.clone()), profile.instructions);
    }

    /// Notes a copy within the device.
    pub fn note_copy(&self, bytes: usize) {
        // Each byte is read and written.
        self.note_copy_at(self.gpu.peak_dram_bytes() / 2.0, bytes);
    }

    /// Notes a copy to or from the host or another device.
    pub fn note_host_copy(&self, bytes: usize) {
        self.note_copy_at(HOST_BYTES_PER_SECOND, bytes);
    }

    fn note_copy_at(&self, rate: f64, bytes: usize) {
        self.note(Entry::Copy(self.gpu.launch_time() + Duration::from_secs_f64(bytes as f64 / rate)), 0);
    }

    /// It is zero if they are the wrong way round.
    pub fn elapsed(&self, start: &Moment, end: &Moment) -> Duration {
        self.state.lock().settle();
        let [start, end] = [start, end].map(|moment| *moment.time.get().expect("every entry has been timed"));
        end.saturating_sub(start)
    }

    fn note(&self, entry: Entry, instructions: u64) {
        let mut state = self.state.lock();
        if !self.forget_unwatched(&mut state) {
            state.push(entry, instructions);
        }
    }

    /// Drops what is pending if no event is alive, and says whether that is so.
    fn forget_unwatched(&self, state: &mut State) -> bool {
        let is_unwatched = Arc::strong_count(&self.watchers) == 1;
        if is_unwatched {
            *state = State::default();
        }
        is_unwatched
    }
}

impl State {
    fn push(&mut self, entry: Entry, instructions: u64) {
        if self.pending_instructions > MOST_PENDING {
            self.settle();
        }
        self.pending.push(entry);
        self.pending_instructions = self.pending_instructions.saturating_add(instructions).saturating_add(ENTRY);
    }

    fn settle(&mut self) {
        self.pending_instructions = 0;
        for entry in self.pending.drain(..) {
            match entry {
                Entry::Launch(profile) => self.now = self.now.saturating_add(profile.time),
                Entry::Copy(time) => self.now = self.now.saturating_add(time),
                Entry::Event(time) => {
                    if let Some(time) = time.upgrade() {
                        time.get_or_init(|| self.now);
                    }
                }
            }
        }
    }
}
