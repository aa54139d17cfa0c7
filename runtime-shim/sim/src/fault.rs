//! What the simulator reports.

use std::fmt;

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The dispatch does not fit the kernel, or the kernel's descriptor does not fit the target.
    InvalidDispatch,
    /// The target has no such instruction, or not with these operands.
    IllegalInstruction,
    /// The hardware can do this, but the simulator cannot.
    Unsupported,
    /// A register was read or overwritten before the wait for its load.
    MissingWait,
    /// Two instructions are too close together, or an erratum applies. It holds the hazard's name.
    Hazard(&'static str),
    /// A register is beyond the descriptor's count, or a tuple is misaligned.
    BadRegister,
    /// A register that was never written decides an address or a branch.
    Undefined,
    /// An access is outside every buffer, its argument's [`Extent`](crate::Extent), or the group's shared memory.
    OutOfBounds,
    /// An atomic or a scalar load is not aligned to its size.
    Misaligned,
    /// A work-item missed a barrier and went on to use memory.
    MissedBarrier,
    /// Two work-items use one byte, at least one of them to change it, and nothing orders them.
    Race,
    /// Shared memory is read before it is written.
    Uninitialised,
    /// The kernel trapped or halted.
    Trap,
    /// A group can never end, or ran for longer than [`Options::step_limit`](crate::Options::step_limit).
    StepLimit,
}

/// Why a dispatch stopped. Of several groups' faults it is that of the first group, in x, y, z order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The particulars.
    pub message: String,
    /// The kernel's name.
    pub kernel: String,
    /// Where it happened, unless the kernel never started.
    pub site: Option<Box<Site>>,
}

/// The instruction and the work-item at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The instruction's address in the code object, as `llvm-objdump` shows it.
    pub address: u64,
    /// The instruction in LLVM's syntax.
    pub instruction: String,
    /// Its `file:line:column`, if the code object has a line table.
    pub line: Option<String>,
    /// The group's id.
    pub group: [u32; 3],
    /// The work-item's id within its group. Where a whole wave is at fault, this is its first work-item.
    pub work_item: [u32; 3],
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "kernel `{}`: {}", self.kernel, self.message)?;
        let Some(Site { address, instruction, line, group, work_item }) = self.site.as_deref() else { return Ok(()) };
        let line = line.as_ref().map_or(String::new(), |line| format!("{line}, "));
        write!(f, ", at {line}`{instruction}` ({address:#x}), in work-item {work_item:?} of group {group:?}")
    }
}

impl std::error::Error for Fault {}

/// A fault that does not know its place yet.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub kind: FaultKind,
    pub message: String,
    pub lane: usize,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<Problem>>;

impl FaultKind {
    #[cold]
    pub(crate) fn in_lane(self, lane: usize, message: fmt::Arguments) -> Box<Problem> {
        let message = match self {
            FaultKind::Hazard(name) => format!("hazard {name}: {message}"),
            _ => message.to_string(),
        };
        Box::new(Problem { kind: self, message, lane })
    }
}

/// A boxed [`Problem`] of the given kind, in the whole wave or `in` one lane.
macro_rules! problem {
    ($kind:ident $(($name:expr))? in $lane:expr, $($message:tt)*) => {
        $crate::FaultKind::$kind$(($name))?.in_lane($lane, format_args!($($message)*))
    };
    ($kind:ident $(($name:expr))?, $($message:tt)*) => { problem!($kind $(($name))? in 0, $($message)*) };
}
