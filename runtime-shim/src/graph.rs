//! Graphs: sequences of launches, copies and fills that are captured once and replayed.
//!
//! On a GPU a replay is one launch of a HIP graph, and counts as one launch that has all the graph's buffers. Where
//! each launch needs attention of its own, the steps are queued one by one: on the simulator, in a profile, and if a
//! kernel prints.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::allocation::{Allocation, Turn, Use};
use crate::capture::{self, CapturedLaunch, Step};
use crate::context::Context;
use crate::driver::hip::{GraphBuilder, Hip, HipGraph};
use crate::failure::{Operand, Records};
use crate::launch::Checked;
use crate::ordering::{Access, Usage};
use crate::program::Instance;
use crate::{Error, ErrorKind, Stream};

/// Launches, copies and fills from [`Stream::capture`], which [`launch`](Self::launch) replays.
///
/// It keeps the memory of its buffers and images, so they may be read, changed and dropped between replays. Dropping it
/// waits for its replays.
pub struct Graph {
    /// Dropped before the modules and the memory that they refer to.
    executables: Mutex<Vec<Executable>>,
    steps: Vec<Step>,
    /// Each allocation once, with the strongest access to it, in the order in which their turns are taken.
    allocations: Vec<(Arc<Allocation>, Access)>,
    operands: Vec<Operand>,
    can_print: bool,
    context: Arc<Context>,
}

/// A HIP graph, whose nodes are bound to panic records. Replays that may not share records need one each.
struct Executable {
    graph: HipGraph,
    records: Arc<Records>,
    usage: Usage,
}

impl Stream {
    /// Records the launches, copies and fills that `work` gives this stream, without running them.
    ///
    /// Arguments by value are fixed from now on. Only this thread's calls are recorded, and those that a replay could
    /// not repeat fail: waits, events, copies to or from the host, and work for other streams.
    pub fn capture(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<Graph, Error> {
        Graph::new(&self.context, capture::record(&self.context, &self.queue, work)?)
    }
}

impl Graph {
    fn new(context: &Arc<Context>, steps: Vec<Step>) -> Result<Graph, Error> {
        let uses: Vec<Use> = steps.iter().flat_map(Step::uses).collect();
        let mut operands = Vec::from_iter(uses.iter().map(|used| used.operand.clone()));
        operands.sort_by_key(|operand| (operand.addresses.start, operand.addresses.end, operand.access));
        operands.dedup();
        let mut allocations = Vec::from_iter(uses.into_iter().map(|used| (used.allocation, used.operand.access)));
        allocations.sort_by_key(|(allocation, access)| (Arc::as_ptr(allocation), *access != Access::Write));
        allocations.dedup_by_key(|(allocation, _)| Arc::as_ptr(allocation));

        let can_print = launches(&steps).any(|launch| launch.program.can_print());
        let executables = Mutex::default();
        let graph = Graph { executables, steps, allocations, operands, can_print, context: context.clone() };
        if let Some(hip) = graph.replayer() {
            graph.executables.lock().push(graph.build(hip)?);
        }
        Ok(graph)
    }

    /// Queues the captured work on `stream`, which may be any stream of the same device.
    ///
    /// It is ordered with other work on the graph's buffers, and a panic in it is reported as that of a launch is.
    pub fn launch(&self, stream: &Stream) -> Result<(), Error> {
        stream.context.require_own(&self.context.driver, "the graph")?;
        if capture::is_active() {
            return capture::add(&stream.queue, &self.steps);
        }
        let turns = self.take_turns()?;
        if let Some(hip) = self.replayer().filter(|_| !self.context.recordings.is_any_open()) {
            return self.replay_at_once(hip, stream);
        }
        let outcome = self.replay_by_steps(stream);
        drop(turns);
        self.context.printer.write(&self.context.failures);
        outcome
    }

    /// HIP, if it is to replay the graph.
    fn replayer(&self) -> Option<&Hip> {
        self.context.driver.hip().filter(|_| !self.can_print && !self.steps.is_empty())
    }

    /// A graph does not borrow its buffers, so this keeps the host's copies and other replays off them.
    fn take_turns(&self) -> Result<Vec<Turn<'_>>, Error> {
        let turns = self.allocations.iter().map(|(allocation, access)| allocation.take_turn(*access)).collect();
        if self.allocations.iter().any(|(allocation, _)| allocation.is_given_back()) {
            let message = "the graph uses a buffer from `Buffer::from_raw` that has been dropped, so its memory may be \
                           gone; keep that buffer for as long as the graph is launched";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(turns)
    }

    fn replay_by_steps(&self, stream: &Stream) -> Result<(), Error> {
        let _alone = self.context.keep_all_but_replay_out();
        self.steps.iter().try_for_each(|step| match step {
            // SAFETY: whoever made the launch in the capture vouched for its replays.
            Step::Launch(launch) => unsafe { Checked::of(launch).queue(stream) },
            // SAFETY: the commands were made for these buffers.
            Step::Commands { commands, uses } => unsafe { stream.queue_commands(commands, uses) },
        })
    }

    fn replay_at_once(&self, hip: &Hip, stream: &Stream) -> Result<(), Error> {
        let failures = &self.context.failures;
        let mut executables = self.executables.lock();
        let try_replay = |executable: &Executable| {
            failures.replay(&stream.queue, &executable.records, &self.operands, || {
                executable.usage.claim(&stream.queue, Access::Write)?;
                // SAFETY: as for each step, and every buffer now knows of this use.
                unsafe { executable.graph.launch(stream.queue.handle()) }
            })
        };
        stream.submit(self.allocations.iter().map(|(allocation, access)| (&allocation.usage, *access)), || {
            for executable in executables.iter() {
                if try_replay(executable)? {
                    return Ok(());
                }
            }
            // Threads and streams that went without a wait would otherwise keep theirs for ever.
            for executable in executables.iter() {
                failures.reclaim(&executable.records)?;
                if try_replay(executable)? {
                    return Ok(());
                }
            }
            let executable = self.build(hip)?;
            let outcome = try_replay(&executable);
            executables.push(executable);
            outcome.map(|is_queued| assert!(is_queued, "nobody else has the new records"))
        })
    }

    fn build(&self, hip: &Hip) -> Result<Executable, Error> {
        let records = self.context.failures.lend_records(launches(&self.steps).map(|launch| &launch.program))?;
        records.instances().try_for_each(Instance::connect_flag)?;
        let mut builder = GraphBuilder::new(hip);
        for step in &self.steps {
            match step {
                Step::Launch(launch) => {
                    let instance = records.instance_of(&launch.program);
                    builder.add_launch(&Checked::of(launch).for_driver(instance, &Vec::new)?)?;
                }
                Step::Commands { commands, .. } => {
                    commands.iter().try_for_each(|&command| builder.add_command(command))?;
                }
            }
        }
        Ok(Executable { graph: builder.finish()?, records: Arc::new(records), usage: Usage::default() })
    }
}

fn launches(steps: &[Step]) -> impl Iterator<Item = &CapturedLaunch> {
    steps.iter().filter_map(|step| if let Step::Launch(launch) = step { Some(&**launch) } else { None })
}

impl Drop for Executable {
    fn drop(&mut self) {
        // Not every release of HIP keeps a graph that is destroyed while it runs. A broken device fails its next call.
        let _ = self.usage.finish();
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a graph of {} steps on {}", self.steps.len(), self.context.name)
    }
}
