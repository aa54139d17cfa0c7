//! What a thread records in place of queueing it, while it is in the closure of `Stream::capture`.

use std::cell::RefCell;
use std::sync::Arc;

use crate::allocation::Use;
use crate::context::Context;
use crate::driver::Command;
use crate::program::Program;
use crate::queue::Queue;
use crate::{Arguments, Error, ErrorKind, Grid};

thread_local!(static CAPTURE: RefCell<Option<Capture>> = const { RefCell::new(None) });

struct Capture {
    context: Arc<Context>,
    queue: Arc<Queue>,
    steps: Vec<Step>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Launch(Arc<CapturedLaunch>),
    /// A copy or a fill.
    Commands {
        commands: Vec<Command>,
        uses: Vec<Use>,
    },
}

/// A launch whose grid and arguments have been checked.
pub(crate) struct CapturedLaunch {
    pub program: Arc<Program>,
    /// An index into the program's kernels.
    pub kernel: usize,
    pub grid: Grid,
    pub arguments: Arguments<'static>,
    pub segment: Vec<u8>,
    /// The buffers that raw pointers among the arguments point into.
    pub pointed_to: Vec<Use>,
}

impl Step {
    pub fn uses(&self) -> Vec<Use> {
        match self {
            Step::Launch(launch) => launch.arguments.buffers().chain(launch.pointed_to.iter().cloned()).collect(),
            Step::Commands { uses, .. } => uses.clone(),
        }
    }
}

/// The steps that `work` takes on `queue`.
pub(crate) fn record(
    context: &Arc<Context>,
    queue: &Arc<Queue>,
    work: impl FnOnce() -> Result<(), Error>,
) -> Result<Vec<Step>, Error> {
    /// Ends the capture even if `work` fails or panics.
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            CAPTURE.take();
        }
    }

    refuse("begin another capture", "finish this one first")?;
    CAPTURE.set(Some(Capture { context: context.clone(), queue: queue.clone(), steps: Vec::new() }));
    let _end = End;
    work()?;
    Ok(CAPTURE.take().map_or(Vec::new(), |capture| capture.steps))
}

pub(crate) fn is_active() -> bool {
    // A thread whose variables are being destroyed is in no closure of ours.
    CAPTURE.try_with(|capture| capture.borrow().is_some()).unwrap_or(false)
}

/// Fails during a capture. `action` is something that a replay could not repeat.
pub(crate) fn refuse(action: &str, way_out: &str) -> Result<(), Error> {
    if is_active() { Err(refusal(action, way_out)) } else { Ok(()) }
}

fn refusal(action: &str, way_out: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("cannot {action} while a graph is being captured; {way_out}"))
}

/// Adds steps that were given to `queue` to the active capture.
pub(crate) fn add(queue: &Arc<Queue>, steps: &[Step]) -> Result<(), Error> {
    add_if(|capture| Arc::ptr_eq(&capture.queue, queue), steps)
        .ok_or_else(|| refusal("queue work on another stream", "give it the stream that `capture` was called on"))
}

/// Adds a fill to the active capture. It may come from any of the device's streams, since `BufferSlice::fill` has none.
pub(crate) fn add_fill(context: &Arc<Context>, fill: Step) -> Result<(), Error> {
    add_if(|capture| Arc::ptr_eq(&capture.context, context), &[fill])
        .ok_or_else(|| refusal("fill another device's buffer", "do that before the capture"))
}

fn add_if(belongs: impl FnOnce(&Capture) -> bool, steps: &[Step]) -> Option<()> {
    CAPTURE.with_borrow_mut(|capture| {
        capture.as_mut().filter(|capture| belongs(capture)).map(|capture| capture.steps.extend_from_slice(steps))
    })
}
