//! One run of a kernel over a grid.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread::{self, Scope};

use crate::fault::Fault;
use crate::group::Worker;
use crate::launch::Launch;
use crate::standstill::{Member, Standstill};
use crate::timing::Totals;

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
    /// The argument segment, at least to the end of the last explicit argument. Hidden ones are filled in.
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
}

impl Default for Options {
    fn default() -> Options {
        Options {
            step_limit: DEFAULT_STEP_LIMIT,
            approximation: Approximation::Nearest,
            parallel: true,
            sanitize: true,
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

/// What a dispatch cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// Wave instructions executed.
    pub instructions: u64,
    /// Waves launched.
    pub waves: u64,
    /// The waves that a SIMD can hold at once.
    pub occupancy: u32,
    /// An estimate of the cycles that one compute unit, or on RDNA one work-group processor, needs for the whole grid.
    pub cycles: u64,
}

/// Hands out groups in order, so that one may wait for an earlier one, and the first fault is the same in every run.
pub(crate) fn run(launch: &Launch) -> Result<Profile, Fault> {
    let groups: u64 = launch.groups.iter().map(|&count| u64::from(count)).product();
    let (next, first_fault) = (AtomicU64::new(0), AtomicU64::new(groups));
    let outcomes = Mutex::new(Vec::new());
    let standstill = Standstill::default();
    let work = |member: &Member| {
        let (mut worker, mut fault) = (Worker::new(launch), None);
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
        outcomes.lock().expect("no worker panics").push(((worker.instructions, worker.time), fault));
    };
    let helpers = if launch.options.parallel { groups.min(*CORES).saturating_sub(1) } else { 0 };
    let has_more = || next.load(Ordering::Relaxed) < groups;
    thread::scope(|scope| share(scope, helpers, &has_more, &work, standstill.join()));
    let (counts, faults): (Vec<_>, Vec<_>) = outcomes.into_inner().expect("no worker panics").into_iter().unzip();
    if let Some((_, fault)) = faults.into_iter().flatten().min_by_key(|&(index, _)| index) {
        return Err(fault);
    }
    let (mut time, waves, occupancy) =
        (Totals::default(), groups * launch.waves_per_group() as u64, launch.occupancy());
    counts.iter().for_each(|&(_, share)| time += share);
    let instructions = counts.iter().map(|(instructions, _)| instructions).sum();
    Ok(Profile { instructions, waves, occupancy, cycles: time.estimate(&launch.program.chip, waves, occupancy) })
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
