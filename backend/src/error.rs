//! Why a kernel cannot be compiled.

use std::fmt;

use crate::ir::{Files, Location};

/// A kernel that cannot be compiled, with the source line to blame and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// `file:line:column`, where one is known.
    place: Option<String>,
    message: String,
    /// If the kernel ran out of registers, by how many words.
    excess: Option<usize>,
}

impl Error {
    /// An error about the source at `location`.
    pub fn at(files: &Files, location: Location, message: impl Into<String>) -> Error {
        let place = files.get(location.file).map(|file| format!("{file}:{}:{}", location.line, location.column));
        Error { place, message: message.into(), excess: None }
    }

    /// An error that no one line causes.
    pub fn new(message: impl Into<String>) -> Error {
        Error { place: None, message: message.into(), excess: None }
    }

    /// Marks a refusal for want of registers, which another attempt may avoid.
    pub(crate) fn for_excess(self, words: usize) -> Error {
        Error { excess: Some(words), ..self }
    }

    pub(crate) fn excess(&self) -> Option<usize> {
        self.excess
    }

    /// A broken invariant of the compiler's own, caught before it became wrong code.
    pub fn internal(stage: &str, problem: impl fmt::Display) -> Error {
        Error::new(format!("internal error in {stage}: {problem}; please report this as a Wavesmith bug"))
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
