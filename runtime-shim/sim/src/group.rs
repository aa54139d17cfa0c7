//! Runs workgroups, one after another, on one thread.

use crate::descriptor::work_item;
use crate::fault::{Fault, Outcome, Problem};
use crate::launch::Launch;
use crate::timing::Totals;
use crate::wave::{State, Wave, Workspace};

/// The instructions that a wave executes before the next has its turn, so that one may spin on another's flag.
const TURN: u64 = 4096;

pub(crate) struct Worker<'a> {
    launch: &'a Launch<'a>,
    waves: Vec<Wave<'a>>,
    workspace: Workspace<'a>,
    /// The wave instructions of all its groups.
    pub instructions: u64,
    pub time: Totals,
}

impl<'a> Worker<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Worker<'a> {
        let waves = (0..launch.waves_per_group()).map(|_| Wave::new(launch)).collect();
        Worker { launch, waves, workspace: Workspace::new(launch), instructions: 0, time: Totals::default() }
    }

    /// Runs the group at `position` in the grid to its end, or until `is_abandoned`.
    pub fn run(&mut self, position: u64, is_abandoned: &dyn Fn() -> bool) -> Result<(), Fault> {
        let group = work_item(position as usize, self.launch.groups);
        self.workspace.start_group(self.launch);
        self.waves.iter_mut().enumerate().for_each(|(index, wave)| wave.start(group, position, index));
        let mut budget = self.launch.options.step_limit;
        while self.waves.iter().any(|wave| wave.state != State::Ended) && !is_abandoned() {
            for index in 0..self.waves.len() {
                self.take_turn(index, &mut budget)
                    .map_err(|problem| self.fault(group, index, self.waves[index].address, *problem))?;
            }
            self.release_barrier(group)?;
        }
        self.instructions += self.launch.options.step_limit - budget;
        self.waves.iter_mut().for_each(|wave| self.time += wave.clock.finish());
        Ok(())
    }

    fn take_turn(&mut self, index: usize, budget: &mut u64) -> Outcome {
        let wave = &mut self.waves[index];
        if *budget == 0 && wave.state == State::Running {
            return Err(problem!(
                StepLimit in wave.first_active_lane(),
                "a group exceeds the step limit of {} instructions",
                self.launch.options.step_limit
            ));
        }
        *budget -= wave.run(&mut self.workspace, TURN.min(*budget))?;
        Ok(())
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
        let last_arrival = self.waves.iter().filter(|wave| may_leave(wave)).map(|wave| wave.clock.elapsed()).max();
        for wave in &mut self.waves {
            if may_leave(wave) {
                wave.clock.stall_until(last_arrival.unwrap_or(0));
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
            let mut skipped =
                barriers.iter().filter(|&&barrier| wave.barriers.0 < arrivals || wave.barrier_address != barrier);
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
