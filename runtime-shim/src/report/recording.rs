//! Collects a device's launches while a closure is profiled.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use wavesmith_hsaco::{CodeObject, LoadedKernel};
use wavesmith_sim::{Gpu, Profile};

use super::kernel::{Activity, KernelReport};
use super::launch::{LaunchReport, general_groups, limit_with_share};
use super::lines::flatten;
use super::source::Sources;
use super::whole::Report;
use crate::driver::{Idle, Owned, Progress};
use crate::queue::Queue;
use crate::{Error, Grid};

/// The recordings that are open on a device. There are several if profiles nest, or threads profile at once.
#[derive(Default)]
pub(crate) struct Recordings(RwLock<Vec<Arc<Mutex<Log>>>>);

/// An open recording. Dropping it closes it.
pub(crate) struct Recording<'a> {
    all: &'a Recordings,
    log: Arc<Mutex<Log>>,
}

/// What is about to be launched.
pub(crate) struct Subject<'a> {
    pub file: &'a Arc<CodeObject>,
    /// The index of the kernel in the file.
    pub kernel: usize,
    pub grid: Grid,
    pub queue: &'a Queue,
}

#[derive(Default)]
struct Log {
    kernels: Vec<LoggedKernel>,
    launches: Vec<LaunchReport>,
    /// On a GPU, one for each launch. An event that could not be recorded fails the profile and not the launch.
    events: Vec<Result<Arc<Events>, Error>>,
    faulted: usize,
}

/// The events on either side of a launch.
struct Events {
    start: Owned,
    end: Owned,
}

struct LoggedKernel {
    file: Arc<CodeObject>,
    index: usize,
    activity: Option<Activity>,
}

impl Recordings {
    pub fn open(&self) -> Recording<'_> {
        let log = Arc::default();
        self.0.write().push(Arc::clone(&log));
        Recording { all: self, log }
    }

    pub fn is_any_open(&self) -> bool {
        !self.0.read().is_empty()
    }

    /// Has `launch` make a launch, and adds that to each open recording.
    pub fn observe(
        &self,
        subject: &Subject<'_>,
        launch: impl FnOnce() -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        let logs = self.0.read().clone();
        if logs.is_empty() {
            return launch();
        }
        let start = subject.queue.record();
        let progress = launch()?;
        match &progress {
            Progress::Queued => {
                let events = start.and_then(|start| Ok(Arc::new(Events { start, end: subject.queue.record()? })));
                logs.iter().for_each(|log| log.lock().add_queued(subject, events.clone()));
            }
            Progress::Finished(Ok(profile)) => logs.iter().for_each(|log| log.lock().add_simulated(subject, profile)),
            Progress::Finished(Err(_)) => logs.iter().for_each(|log| log.lock().faulted += 1),
        }
        Ok(progress)
    }
}

impl Log {
    fn add_queued(&mut self, subject: &Subject<'_>, events: Result<Arc<Events>, Error>) {
        let launch = self.untimed_launch(subject);
        self.launches.push(launch);
        self.events.push(events);
    }

    /// Runs the time model now, so that the launch's traces can be freed.
    fn add_simulated(&mut self, subject: &Subject<'_>, profile: &Profile) {
        let mut launch = self.untimed_launch(subject);
        let logged = &mut self.kernels[launch.kernel_index];
        logged.activity.get_or_insert_default().add(profile);
        launch.time = profile.estimate().time;
        launch.limit = Some(limit_with_share(profile));
        let has_general_copy = subject.file.has_general_copy(logged.kernel());
        launch.general_groups = has_general_copy.then(|| general_groups(subject.file, subject.grid, profile));
        self.launches.push(launch);
    }

    fn untimed_launch(&mut self, subject: &Subject<'_>) -> LaunchReport {
        let is_subject =
            |logged: &LoggedKernel| Arc::ptr_eq(&logged.file, subject.file) && logged.index == subject.kernel;
        let kernel_index = self.kernels.iter().position(is_subject).unwrap_or_else(|| {
            self.kernels.push(LoggedKernel { file: subject.file.clone(), index: subject.kernel, activity: None });
            self.kernels.len() - 1
        });
        LaunchReport {
            kernel: self.kernels[kernel_index].kernel().metadata.name.clone(),
            grid: subject.grid,
            time: Duration::ZERO,
            limit: None,
            general_groups: None,
            kernel_index,
        }
    }
}

impl LoggedKernel {
    fn kernel(&self) -> &LoadedKernel {
        &self.file.kernels()[self.index]
    }

    fn report(mut self, time: Duration) -> KernelReport {
        let activity = self.activity.take();
        KernelReport::new(&self.file, self.kernel(), time, activity)
    }
}

impl Events {
    /// Waits for the launch.
    fn elapsed(&self) -> Result<Duration, Error> {
        let driver = &self.end.driver;
        driver.wait(Idle::Event(self.end.handle))?;
        driver.elapsed(self.start.handle, self.end.handle)
    }
}

impl Recording<'_> {
    /// Closes the recording, and reads the source files that it needs. `modelled_gpu` is `None` on a GPU.
    pub fn into_report(self, device: &str, modelled_gpu: Option<Gpu>) -> Result<Report, Error> {
        let Log { kernels, mut launches, events, faulted } = std::mem::take(&mut *self.log.lock());
        drop(self);
        for (launch, events) in launches.iter_mut().zip(events) {
            launch.time = events?.elapsed()?;
        }
        let mut times = vec![Duration::ZERO; kernels.len()];
        for launch in &launches {
            times[launch.kernel_index] = times[launch.kernel_index].saturating_add(launch.time);
        }
        let kernels = Vec::from_iter(kernels.into_iter().zip(times).map(|(kernel, time)| kernel.report(time)));
        let lines = kernels.iter().flat_map(|kernel| flatten(&kernel.lines)).map(|nested| nested.line);
        let sources = Sources::read(lines.filter(|line| line.has_place()).map(|line| &*line.file));
        Ok(Report { device: device.into(), modelled_gpu, launches, kernels, faulted, sources })
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.all.0.write().retain(|log| !Arc::ptr_eq(log, &self.log));
    }
}
