//! Finding out whether the groups that are running all wait for each other, or for a group that cannot start.
//!
//! A group that spins on global memory is stuck only if no other will change that memory. So its worker waits here
//! for the others to get stuck too. Their proofs date from different moments, and one group may have answered another
//! in between, so once all have met, each proves it again from that common moment.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::check::livelock::Footprint;

/// How long a worker waits for the others before it looks whether its own group can go on.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Standstill {
    state: Mutex<State>,
    adjourned: Condvar,
}

#[derive(Default)]
struct State {
    workers: usize,
    /// How many meetings have ended, because all came or because a worker left for good.
    meetings: u64,
    /// What the workers that wait in the present meeting have brought.
    waiting: usize,
    footprint: Footprint,
    has_stale_proof: bool,
    /// The last meeting that all came to, and whether any has found them stuck.
    last_full: Option<Meeting>,
    is_stuck: bool,
}

/// A moment at which every worker had stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Meeting(u64);

pub(crate) enum Verdict {
    Stuck,
    /// All have met. A proof that begins now will count.
    ProveAgain(Meeting),
    /// Another group may still change something.
    OthersRun,
}

/// One worker's part in the meetings, which ends when this is dropped.
pub(crate) struct Member<'a>(&'a Standstill);

impl Standstill {
    pub fn join(&self) -> Member<'_> {
        self.lock().workers += 1;
        Member(self)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn adjourn(&self, state: &mut State) {
        if state.waiting > 0 {
            self.adjourned.notify_all();
        }
        state.meetings += 1;
        state.waiting = 0;
        state.footprint = Footprint::default();
        state.has_stale_proof = false;
    }
}

impl<'a> Member<'a> {
    /// The part of another worker, which counts from now although its thread has yet to start.
    pub fn invite(&self) -> Member<'a> {
        self.0.join()
    }

    /// Brings the proof that its group repeats itself, and the meeting at which that proof began, if it began at one.
    pub fn meet(&self, footprint: &Footprint, since: Option<Meeting>) -> Verdict {
        let mut state = self.0.lock();
        let present = state.meetings;
        state.waiting += 1;
        state.footprint.add(footprint);
        state.has_stale_proof |= since.is_none_or(|Meeting(number)| number + 1 != present);
        if state.waiting == state.workers {
            state.is_stuck |= !state.has_stale_proof && state.footprint.is_stable();
            state.last_full = Some(Meeting(present));
            self.0.adjourn(&mut state);
        } else {
            let waited = self.0.adjourned.wait_timeout_while(state, PATIENCE, |state| state.meetings == present);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        if state.is_stuck {
            return Verdict::Stuck;
        }
        if state.meetings == present {
            state.waiting -= 1;
        }
        state.last_full.filter(|&full| full == Meeting(present)).map_or(Verdict::OthersRun, Verdict::ProveAgain)
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.workers -= 1;
        // Its last group may have changed what the others wait for.
        self.0.adjourn(&mut state);
    }
}
