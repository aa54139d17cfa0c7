//! Writing to standard output and standard error without the panic of `print!` when the write fails.

use std::cell::Cell;
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_EXITING: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Console {
    Stdout,
    Stderr,
}

impl Console {
    /// A closed pipe is no error: its reader wants no more.
    pub fn write(self, text: &str) -> io::Result<()> {
        let written = if IS_EXITING.load(Ordering::Relaxed) {
            self.file().and_then(|mut file| file.write_all(text.as_bytes()))
        } else {
            self.print(text)
        };
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    /// Runs `work` while no other thread can write, unless the process is exiting.
    pub fn while_locked(self, work: impl FnOnce()) {
        let may_lock = !IS_EXITING.load(Ordering::Relaxed);
        let _stdout = (may_lock && self == Console::Stdout).then(|| io::stdout().lock());
        let _stderr = (may_lock && self == Console::Stderr).then(|| io::stderr().lock());
        work();
    }

    /// Only what goes through the macros is captured by the test harness, as the host's output is.
    fn print(self, text: &str) -> io::Result<()> {
        let quiet = Quiet { text, error: Cell::new(None) };
        match self {
            Console::Stdout => print!("{quiet}"),
            Console::Stderr => eprint!("{quiet}"),
        }
        quiet.error.take().map_or(Ok(()), Err)
    }

    #[cfg(unix)]
    fn file(self) -> io::Result<File> {
        use std::os::fd::AsFd;
        Ok(File::from(match self {
            Console::Stdout => io::stdout().as_fd().try_clone_to_owned()?,
            Console::Stderr => io::stderr().as_fd().try_clone_to_owned()?,
        }))
    }

    #[cfg(windows)]
    fn file(self) -> io::Result<File> {
        use std::os::windows::io::AsHandle;
        Ok(File::from(match self {
            Console::Stdout => io::stdout().as_handle().try_clone_to_owned()?,
            Console::Stderr => io::stderr().as_handle().try_clone_to_owned()?,
        }))
    }
}

/// From now on, writes take none of the standard library's locks, which another thread may never release.
pub(crate) fn note_exit() {
    IS_EXITING.store(true, Ordering::Relaxed);
}

/// Tells the user something, in a line on standard error.
pub(crate) fn notice(text: impl fmt::Display) {
    // There is nowhere else to say that this failed.
    let _ = Console::Stderr.write(&notice_line(text));
}

pub(crate) fn notice_line(text: impl fmt::Display) -> String {
    format!("wavesmith: {text}\n")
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
