//! One run of a kernel over a grid.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread::{self, Scope};

use crate::execute::scratch::ScratchRing;
use crate::fault::{Fault, FaultKind};
use crate::group::Worker;
use crate::launch::Launch;
use crate::profile::Profile;
use crate::standstill::{Member, Standstill};
use crate::timing::gpu::Gpu;
use crate::timing::model::Recording;
use crate::timing::recorder::Both;
use crate::timing::sample::Sample;

static CORES: LazyLock<u64> = LazyLock::new(|| thread::available_parallelism().map_or(1, |count| count.get() as u64));

/// What to run.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// The groups along x, y and z.
    pub groups: [u32; 3],
    /// The work-items of a group along x, y and z.
    pub group_size: [u32; 3],
    /// The argument segment, at least to the end of the last explicit argument. Hidden ones are filled in, unless
    /// [`Options::by_runtime`] is set.
    pub arguments: &'a [u8],
    /// Shared memory beyond what the kernel declares.
    pub dynamic_shared_bytes: u32,
}

pub(crate) const DEFAULT_STEP_LIMIT: u64 = 1 << 28;

/// How to run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The most wave instructions that one group may execute. One that seems stuck is stopped sooner, and a higher
    /// limit than the default gives it longer.
    pub step_limit: u64,
    /// What the approximate instructions return.
    pub approximation: Approximation,
    /// Whether groups run on several threads. If not, they run in order, and even atomics are deterministic.
    pub parallel: bool,
    /// Whether to look for races, reads of unwritten shared memory, and accesses that leave their array or extent.
    pub sanitize: bool,
    /// Whether another compiler's code may do what vendors' kernels ship with. Wavesmith's code never may. rocBLAS has the
    /// hazards `USER_SGPR_PADDING`, and `MatrixSource` where the wait state that is present is an MFMA. Triton's waves
    /// meet at different barrier instructions. LLVM has `PartialWriteForwarding` between conversions to 8-bit floats.
    pub lenient: bool,
    /// The GPU whose time is estimated, if not the [default](Gpu::default_for) for the code's target.
    pub gpu: Option<Gpu>,
    /// Whether to run only the groups that the estimate needs, on one thread and without the sanitizer. What the
    /// kernel leaves in memory is then meaningless.
    pub estimate_only: bool,
    /// Whether the dispatch comes from a real runtime. The argument segment is then taken as it is, hidden arguments
    /// included. And as on hardware, another compiler's kernel may get a larger group than its metadata allows, as
    /// HIP's own do.
    pub by_runtime: bool,
    /// Where the private segments are, if a runtime has provided them. Groups then run on one thread.
    pub scratch: Option<ScratchRing>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            step_limit: DEFAULT_STEP_LIMIT,
            approximation: Approximation::Nearest,
            parallel: true,
            sanitize: true,
            lenient: true,
            gpu: None,
            estimate_only: false,
            by_runtime: false,
            scratch: None,
        }
    }
}

/// The results of `v_rcp`, `v_rsq`, `v_sqrt`, `v_exp`, `v_log`, `v_sin` and `v_cos`, which AMD only bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approximation {
    /// Rounded to nearest.
    Nearest,
    /// As large in magnitude as the documented error allows.
    Larger,
    /// As small in magnitude as the documented error allows.
    Smaller,
}

/// With `estimate_only`, no further group starts once so many pages have been written. Each costs the host 8 KiB.
const MOST_WRITTEN_PAGES: usize = 1 << 16;

pub(crate) fn run(launch: &Launch) -> Result<Profile, Fault> {
    let shape = launch.shape();
    let samples = Sample::both(&shape, launch.gpu.spec());
    let is_sampled = launch.options.estimate_only;
    let counts = if is_sampled {
        run_samples(launch, shape.groups, &samples)?
    } else {
        run_all(launch, shape.groups, &samples)?
    };
    let usage = launch.buffers.usage();
    let written = usage.iter().filter(|(_, pages)| *pages > 0).map(|(addresses, _)| addresses.clone()).collect();
    let recording = Recording {
        program: launch.program.clone(),
        gpu: launch.gpu,
        shape,
        samples: Both { spread: samples.spread.finish(), window: samples.window.finish() },
        counts,
        is_sampled,
        buffers: usage.into_iter().map(|(addresses, _)| addresses).collect(),
    };
    Ok(Profile::new(recording, launch.occupancy(), written))
}

/// Hands out groups in order, so that one may wait for an earlier one, and the first fault is the same in every run.
/// Gives how often each instruction ran, by its number.
fn run_all(launch: &Launch, groups: u64, samples: &Both<Sample>) -> Result<Vec<u64>, Fault> {
    let (next, first_fault) = (AtomicU64::new(0), AtomicU64::new(groups));
    let outcomes = Mutex::new(Vec::new());
    let standstill = Standstill::default();
    let work = |member: &Member| {
        let (mut worker, mut fault) = (Worker::new(launch, samples), None);
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let is_abandoned = || index >= first_fault.load(Ordering::Relaxed);
            if is_abandoned() {
                break;
            }
            if let Err(found) = worker.run(index, member, &is_abandoned) {
                first_fault.fetch_min(index, Ordering::Relaxed);
                fault = Some((index, found));
            }
        }
        outcomes.lock().expect("no worker panics").push((worker.take_counts(), fault));
    };
    let helpers = if launch.options.parallel { groups.min(*CORES).saturating_sub(1) } else { 0 };
    let has_more = || next.load(Ordering::Relaxed) < groups;
    thread::scope(|scope| share(scope, helpers, &has_more, &work, standstill.join()));
    let (counts, faults): (Vec<_>, Vec<_>) = outcomes.into_inner().expect("no worker panics").into_iter().unzip();
    if let Some((_, fault)) = faults.into_iter().flatten().min_by_key(|&(index, _)| index) {
        return Err(fault);
    }
    let mut sums = vec![0; counts.iter().map(Vec::len).max().unwrap_or(0)];
    for counts in counts {
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    Ok(sums)
}

/// Runs only the groups of the samples, each at most once. The counts are scaled up from those of the spread.
fn run_samples(launch: &Launch, groups: u64, samples: &Both<Sample>) -> Result<Vec<u64>, Fault> {
    let standstill = Standstill::default();
    let member = standstill.join();
    let mut worker = Worker::new(launch, samples);
    let has_room = || launch.buffers.usage().iter().map(|(_, pages)| pages).sum::<usize>() < MOST_WRITTEN_PAGES;
    let explain = |mut fault: Fault| {
        if fault.kind == FaultKind::StepLimit {
            fault.message += " (only a sample of the groups runs in an estimate, so none may wait for another)";
        }
        fault
    };
    let mut finished = BTreeSet::new();
    for position in samples.spread.wanted().take_while(|_| has_room()) {
        worker.run(position, &member, &|| false).map_err(explain)?;
        finished.insert(position);
    }
    let scale = |count: u64| u128::from(count) * u128::from(groups) / finished.len() as u128;
    let mut counts =
        Vec::from_iter(worker.take_counts().into_iter().map(|count| scale(count).try_into().unwrap_or(u64::MAX)));
    for position in samples.window.wanted() {
        if !has_room() {
            samples.window.stop_at(position);
        } else if !finished.contains(&position) {
            worker.run_for_window(position)?;
        }
    }
    counts.resize(counts.len().max(worker.take_counts().len()), 0);
    Ok(counts)
}

/// Does `work` here and on up to `helpers` new threads, each of which starts the next while there is more to do.
///
/// A pool would not do: while it waits it may run a job of the caller's, which wants a lock that this launch holds.
fn share<'a>(
    scope: &'a Scope<'a, '_>,
    helpers: u64,
    has_more: &'a (impl Fn() -> bool + Sync),
    work: &'a (impl Fn(&Member) + Sync),
    member: Member<'a>,
) {
    if helpers > 0 && has_more() {
        let next = member.invite();
        // Without another thread it only takes longer.
        let _ = thread::Builder::new().spawn_scoped(scope, move || share(scope, helpers - 1, has_more, work, next));
    }
    work(&member);
}
