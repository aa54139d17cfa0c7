//! Writing to standard output and standard error without the panic of `print!` when the write fails.

use std::cell::Cell;
use std::fmt;
use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Console {
    Stdout,
    Stderr,
}

impl Console {
    /// A closed pipe is no error: its reader wants no more.
    pub fn write(self, text: &str) -> io::Result<()> {
        let quiet = Quiet { text, error: Cell::new(None) };
        // Only what goes through the macros is captured by the test harness, as the host's output is.
        match self {
            Console::Stdout => print!("{quiet}"),
            Console::Stderr => eprint!("{quiet}"),
        }
        match quiet.error.take() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// Tells the user something, in a line on standard error.
pub(crate) fn notice(text: impl fmt::Display) {
    // There is nowhere else to say that this failed.
    let _ = Console::Stderr.write(&format!("wavesmith: {text}\n"));
}

/// Text that keeps a failure to write it from the macro, which would panic.
struct Quiet<'a> {
    text: &'a str,
    error: Cell<Option<io::Error>>,
}

impl fmt::Display for Quiet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.write_str(self.text).is_err() {
            self.error.set(Some(io::Error::last_os_error()));
        }
        Ok(())
    }
}
