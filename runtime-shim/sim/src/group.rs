//! Runs workgroups, one after another, on one thread.

use crate::check::livelock::{self, Footprint, Trace};
use crate::descriptor::work_item;
use crate::fault::{Fault, Outcome, Problem};
use crate::launch::Launch;
use crate::standstill::{Member, Verdict};
use crate::timing::recorder::Both;
use crate::timing::sample::Sample;
use crate::timing::trace::GroupTrace;
use crate::wave::{State, Wave, Workspace};

/// The instructions that a wave executes before the next has its turn, so that one may spin on another's flag.
const TURN: u64 = 4096;

/// A group is first probed for an endless loop after this many instructions. Then the interval doubles, up to a limit.
const FIRST_PROBE: u64 = 1 << 19;
const LONGEST_PROBE_INTERVAL: u64 = 1 << 23;
/// The instructions that a probe follows, of all waves together. A longer cycle is left to the step limit.
const PROBE_LENGTH: u64 = 1 << 19;

pub(crate) struct Worker<'a> {
    launch: &'a Launch<'a>,
    waves: Vec<Wave<'a>>,
    workspace: Workspace<'a>,
    /// The wave instructions of the present group.
    executed: u64,
    /// The instructions of a wave's turn.
    turn: u64,
    samples: &'a Both<Sample>,
}

impl<'a> Worker<'a> {
    pub fn new(launch: &'a Launch<'a>, samples: &'a Both<Sample>) -> Worker<'a> {
        let waves = (0..launch.waves_per_group()).map(|_| Wave::new(launch)).collect();
        Worker { launch, waves, workspace: Workspace::new(launch), executed: 0, turn: TURN, samples }
    }

    /// Runs the group at `position` in the grid to its end, or until `is_abandoned`.
    pub fn run(&mut self, position: u64, member: &Member, is_abandoned: &dyn Fn() -> bool) -> Result<(), Fault> {
        let limits = Both { spread: self.samples.spread.wants(position), window: self.samples.window.wants(position) };
        let group = self.start(position, limits, TURN);
        let mut next_probe = FIRST_PROBE;
        while self.live_waves() > 0 && !is_abandoned() {
            self.run_round(group, &mut [])?;
            if self.executed >= next_probe && !self.probe(group, member)? {
                next_probe = self.executed + self.executed.min(LONGEST_PROBE_INTERVAL);
            }
        }
        self.submit_traces(position, limits);
        Ok(())
    }

    /// Runs the group at `position` only until its traces for the window are full.
    pub fn run_for_window(&mut self, position: u64) -> Result<(), Fault> {
        let limit = self.samples.window.wave_limit;
        let limits = Both { spread: None, window: Some(limit) };
        let group = self.start(position, limits, TURN.min(limit / 8 + 1));
        while self.waves.iter().any(|wave| wave.state == State::Running && wave.recorder.is_recording()) {
            self.run_round(group, &mut [])?;
        }
        self.submit_traces(position, limits);
        Ok(())
    }

    /// How often each instruction has run since the last call, by its number.
    pub fn take_counts(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.workspace.counts)
    }

    /// Returns the group's id. Its waves are traced for the samples that have a limit.
    fn start(&mut self, position: u64, limits: Both<Option<u64>>, turn: u64) -> [u32; 3] {
        let group = work_item(position as usize, self.launch.groups);
        self.workspace.start_group(self.launch);
        for (index, wave) in self.waves.iter_mut().enumerate() {
            wave.start(group, position, index);
            wave.recorder.start(limits);
        }
        self.executed = 0;
        self.turn = turn;
        group
    }

    fn submit_traces(&self, position: u64, limits: Both<Option<u64>>) {
        let traces = self.waves.iter().map(|wave| wave.recorder.traces());
        if limits.spread.is_some() {
            let group = GroupTrace::new(position, self.executed, traces.clone().map(|traces| traces.spread));
            self.samples.spread.add(group, self.executed);
        }
        if limits.window.is_some() {
            let group = GroupTrace::new(position, self.executed, traces.map(|traces| traces.window));
            let traced = group.traced();
            self.samples.window.add(group, traced);
        }
    }

    fn live_waves(&self) -> usize {
        self.waves.iter().filter(|wave| wave.state != State::Ended).count()
    }

    /// Gives each wave a turn. There is a trace for each, or none.
    fn run_round(&mut self, group: [u32; 3], traces: &mut [Trace<'a>]) -> Result<(), Fault> {
        for index in 0..self.waves.len() {
            self.take_turn(index, traces.get_mut(index))
                .map_err(|problem| self.fault(group, index, self.waves[index].address, *problem))?;
        }
        self.release_barrier(group)
    }

    fn take_turn(&mut self, index: usize, trace: Option<&mut Trace<'a>>) -> Outcome {
        let (wave, step_limit) = (&mut self.waves[index], self.launch.options.step_limit);
        if self.executed == step_limit && wave.state == State::Running {
            return Err(problem!(
                StepLimit in wave.first_active_lane(),
                "a group exceeds the step limit of {step_limit} instructions"
            ));
        }
        if self.workspace.watchdog.has_expired() && wave.state == State::Running {
            return Err(problem!(
                StepLimit in wave.first_active_lane(),
                "a loop seems never to end: its group has long worked in the same memory; \
                 if it does end, raise the simulator's step limit from {step_limit}"
            ));
        }
        let limit = self.turn.min(step_limit - self.executed);
        self.executed += match trace {
            Some(trace) => wave.run_traced(&mut self.workspace, limit, trace)?,
            None => wave.run(&mut self.workspace, limit)?,
        };
        Ok(())
    }

    /// Fails if the group can never end. Otherwise returns whether it only waits for another group.
    fn probe(&mut self, group: [u32; 3], member: &Member) -> Result<bool, Fault> {
        let mut since = None;
        // The second proof is the one that begins at a meeting.
        for _ in 0..2 {
            let Some(footprint) = self.find_cycles(group)?.filter(Footprint::is_stable) else { return Ok(false) };
            if !footprint.is_open_to_others {
                return Err(self.endless(group, "nothing that decides its way changes"));
            }
            match member.meet(&footprint, since) {
                Verdict::Stuck => return Err(self.endless(group, "it waits for memory that no running group changes")),
                Verdict::ProveAgain(meeting) => since = Some(meeting),
                Verdict::OthersRun => break,
            }
        }
        Ok(true)
    }

    /// Runs on until every wave is seen to repeat itself, and gives up after a while.
    fn find_cycles(&mut self, group: [u32; 3]) -> Result<Option<Footprint>, Fault> {
        let mut traces: Vec<Trace<'a>> = self.waves.iter().map(Wave::start_trace).collect();
        let (live_waves, end) = (self.live_waves(), self.executed + PROBE_LENGTH);
        while self.executed < end && live_waves > 0 {
            self.run_round(group, &mut traces)?;
            let live = traces.iter().zip(&self.waves).filter(|(_, wave)| wave.state != State::Ended);
            let live: Vec<_> = live.map(|(trace, wave)| (trace, wave.state == State::AtBarrier)).collect();
            if live.len() < live_waves {
                break;
            }
            if let Some(footprint) = livelock::cycles_of(&live) {
                return Ok(Some(footprint));
            }
        }
        Ok(None)
    }

    #[cold]
    fn endless(&self, group: [u32; 3], reason: &str) -> Fault {
        let index = self.waves.iter().position(|wave| wave.state == State::Running).unwrap_or(0);
        let wave = &self.waves[index];
        let problem = problem!(StepLimit in wave.first_active_lane(), "a loop never ends: {reason}");
        self.fault(group, index, wave.address, *problem)
    }

    /// Lets waves leave a barrier at which all have arrived. As on hardware, those that have ended do not count.
    fn release_barrier(&mut self, group: [u32; 3]) -> Result<(), Fault> {
        let live = self.waves.iter().filter(|wave| wave.state != State::Ended);
        let arrivals = live.map(|wave| wave.barriers.0).min().unwrap_or(0);
        let may_leave = |wave: &Wave| wave.state == State::AtBarrier && wave.barriers.0 <= arrivals;
        let Some(first) = self.waves.iter().find(|wave| may_leave(wave)) else { return Ok(()) };
        let mut barriers: Vec<u64> =
            self.waves.iter().filter(|wave| may_leave(wave)).map(|wave| wave.barrier_address).collect();
        barriers.dedup();
        if barriers.len() > 1 || self.waves.iter().any(|wave| wave.barriers.0 < first.barriers.0) {
            self.check_skipped(&barriers, arrivals, group)?;
        }
        for wave in &mut self.waves {
            if may_leave(wave) {
                wave.leave_barrier(&self.workspace);
            } else if wave.state == State::Ended {
                wave.last_access = None;
            }
        }
        Ok(())
    }

    /// Finds a whole wave that branched around one of `barriers` and used memory in the code that follows it.
    fn check_skipped(&self, barriers: &[u64], arrivals: u64, group: [u32; 3]) -> Result<(), Fault> {
        let program = self.launch.program;
        for (index, wave) in self.waves.iter().enumerate() {
            let Some((access, lane)) = wave.last_access else { continue };
            let has_arrived = wave.barriers.0 >= arrivals;
            // To the hardware all barriers are alike, and Triton runs two teams of waves one barrier apart.
            if has_arrived && self.launch.options.lenient {
                continue;
            }
            let mut skipped = barriers.iter().filter(|&&barrier| !has_arrived || wave.barrier_address != barrier);
            if let Some(barrier) = skipped.find(|&&barrier| program.only_follows(access, barrier)) {
                return Err(self.fault(group, index, access, *wave.missed(*barrier, lane)));
            }
        }
        Ok(())
    }

    fn fault(&self, group: [u32; 3], wave: usize, address: u64, problem: Problem) -> Fault {
        let program = self.launch.program;
        let work_item = work_item(wave * program.chip.lanes + problem.lane, self.launch.group_size);
        let site = crate::Site {
            address,
            instruction: program.text_at(address),
            line: program.line_at(address),
            group,
            work_item,
        };
        Fault {
            kind: problem.kind,
            message: problem.message,
            kernel: self.launch.kernel.into(),
            site: Some(Box::new(site)),
        }
    }
}
