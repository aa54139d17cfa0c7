//! Queues a launch that has been checked, and keeps track of its failure and what it prints.

use std::ops::Range;
use std::sync::Arc;

use crate::allocation::{self, Use};
use crate::capture::CapturedLaunch;
use crate::context::{Context, LastLaunch};
use crate::driver::{Launch, Progress};
use crate::failure::{Launched, Origin};
use crate::program::{Instance, Program};
use crate::report::recording::Subject;
use crate::{Arguments, Error, Grid, Stream};

/// A launch whose grid has groups, and whose arguments fit the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Checked<'a> {
    pub program: &'a Arc<Program>,
    /// An index into the program's kernels.
    pub kernel: usize,
    pub grid: Grid,
    pub arguments: &'a Arguments<'a>,
    pub segment: &'a [u8],
    /// In a replay, the buffers behind raw pointers. The program orders those itself for any other launch.
    pub pointed_to: &'a [Use],
}

impl<'a> Checked<'a> {
    pub fn of(captured: &'a CapturedLaunch) -> Checked<'a> {
        let CapturedLaunch { program, kernel, grid, arguments, segment, pointed_to } = captured;
        Checked { program, kernel: *kernel, grid: *grid, arguments, segment, pointed_to }
    }

    /// A copy that keeps its buffers alive.
    pub fn captured(self, stream: &Stream) -> CapturedLaunch {
        let operands = stream.context.failures.operands(&self.launched(stream));
        let behind_pointers = &operands[self.arguments.operands().len()..];
        CapturedLaunch {
            program: self.program.clone(),
            kernel: self.kernel,
            grid: self.grid,
            arguments: self.arguments.detached(),
            segment: self.segment.into(),
            pointed_to: behind_pointers
                .iter()
                .flat_map(|operand| allocation::owners(&stream.context, operand))
                .collect(),
        }
    }

    /// # Safety
    /// The kernel is sound for these arguments.
    pub unsafe fn queue(self, stream: &Stream) -> Result<(), Error> {
        let context = &stream.context;
        let launched = self.launched(stream);
        let start = |instance: &Instance| {
            let outputs = || context.failures.outputs(&launched);
            let launch = self.for_driver(instance, &outputs)?;
            let subject =
                Subject { file: self.program.file(), kernel: self.kernel, grid: self.grid, queue: &stream.queue };
            context.recordings.observe(&subject, || {
                // SAFETY: the caller vouches for the kernel and its arguments.
                unsafe { context.driver.launch(stream.queue.handle(), &launch) }
            })
        };
        let uses = self.arguments.uses().chain(self.pointed_to.iter().map(Use::usage));
        // The printer may wait for an earlier launch, so it comes before the submission's lock.
        let submit = || stream.submit(uses, || run(context, &launched, start));
        context.printer.around_launch(&launched, submit)
    }

    pub fn for_driver(
        self,
        instance: &Instance,
        outputs: &'a dyn Fn() -> Vec<Range<u64>>,
    ) -> Result<Launch<'a>, Error> {
        Ok(Launch {
            module: instance.module.handle,
            function: instance.function(self.kernel)?,
            kernel: &self.program.kernel(self.kernel).metadata,
            groups: self.grid.groups().map(|count| count as u32),
            group_size: self.grid.group_size().map(|size| size as u32),
            arguments: self.segment,
            extents: &self.arguments.extents,
            dynamic_shared_bytes: self.arguments.dynamic_shared,
            outputs,
        })
    }

    fn launched(self, stream: &'a Stream) -> Launched<'a> {
        Launched {
            queue: &stream.queue,
            program: self.program,
            kernel: self.kernel,
            buffers: self.arguments.operands(),
            extents: &self.arguments.extents,
            arguments: self.segment,
        }
    }
}

/// Has `start` make a launch, whose failure is kept track of. Gives its origin and the address of its print buffer.
fn run(
    context: &Context,
    launched: &Launched<'_>,
    start: impl FnOnce(&Instance) -> Result<Progress, Error>,
) -> Result<(Origin, Option<u64>), Error> {
    let mut print_buffer = None;
    let fault = |instance: &Instance| {
        print_buffer = instance.print_buffer;
        let Progress::Finished(outcome) = start(instance)? else { return Ok(None) };
        *context.last_launch.lock() = outcome.as_ref().map_or(LastLaunch::Unknown, |ran| LastLaunch::Ran(ran.clone()));
        if let (Some(timeline), Ok(profile)) = (&context.timeline, &outcome) {
            timeline.note_launch(profile);
        }
        Ok(outcome.err())
    };
    let origin = if context.driver.is_asynchronous() {
        context.failures.launch_queued(launched, |instance| fault(instance).map(drop))?
    } else {
        context.failures.launch_at_once(launched, fault)?
    };
    Ok((origin, print_buffer))
}
