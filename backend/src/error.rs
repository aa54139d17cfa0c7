//! Why a kernel cannot be compiled.

use std::fmt;

use crate::ir::{Files, Location};

/// A kernel that cannot be compiled, with the source line to blame and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// `file:line:column`, where one is known.
    place: Option<String>,
    message: String,
    cause: Cause,
}

/// What decides whether the kernel is compiled again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// By `excess` words.
    OutOfRegisters {
        excess: usize,
    },
    OtherRefusal,
    Internal,
}

impl Error {
    /// An error about the source at `location`.
    pub fn at(files: &Files, location: Location, message: impl Into<String>) -> Error {
        let place = files.get(location.file).map(|file| format!("{file}:{}:{}", location.line, location.column));
        Error { place, message: message.into(), cause: Cause::OtherRefusal }
    }

    /// An error that no one line causes.
    pub fn new(message: impl Into<String>) -> Error {
        Error { place: None, message: message.into(), cause: Cause::OtherRefusal }
    }

    /// Marks a refusal for want of registers, which another attempt may avoid.
    pub(crate) fn for_excess(self, excess: usize) -> Error {
        Error { cause: Cause::OutOfRegisters { excess }, ..self }
    }

    pub(crate) fn cause(&self) -> Cause {
        self.cause
    }

    /// A broken invariant of the compiler's own, caught before it became wrong code.
    pub fn internal(stage: &str, problem: impl fmt::Display) -> Error {
        let message = format!("internal error in {stage}: {problem}; please report this as a Wavesmith bug");
        Error { place: None, message, cause: Cause::Internal }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
