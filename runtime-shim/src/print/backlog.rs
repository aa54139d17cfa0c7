//! Text that has been fetched from a device and is yet to be written.
//!
//! A thread may wait for the device while it holds the lock of standard output, as when a `Display` downloads a
//! buffer. So no lock of ours is held while that one is waited for, and whichever thread has it writes the text.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::console::Console;
use crate::failure::{Failures, Origin};
use crate::{Error, ErrorKind};

/// A text stays at the front until it has been written, which holds the later ones back.
#[derive(Default)]
pub(super) struct Backlog(Mutex<VecDeque<Arc<Text>>>);

struct Text {
    console: Console,
    text: String,
    source: Arc<Source>,
    /// Some thread has begun to write it.
    is_taken: AtomicBool,
}

/// The launch that printed.
struct Source {
    origin: Origin,
    kernel: String,
    /// One of its texts could not be written.
    has_failed: AtomicBool,
}

impl Backlog {
    /// Adds what one launch printed.
    pub fn push(&self, origin: Origin, kernel: &str, texts: Vec<(Console, String)>) {
        let source = Arc::new(Source { origin, kernel: kernel.to_owned(), has_failed: AtomicBool::new(false) });
        let mut backlog = self.0.lock();
        for (console, text) in texts {
            backlog.push_back(Arc::new(Text {
                console,
                text,
                source: source.clone(),
                is_taken: AtomicBool::new(false),
            }));
        }
    }

    /// Returns once every text has been written, by this thread or another.
    pub fn write(&self, failures: &Failures) {
        while let Some(first) = self.first() {
            first.console.while_locked(|| first.write_once(failures));
            self.0.lock().pop_front_if(|text| Arc::ptr_eq(text, &first));
        }
    }

    fn first(&self) -> Option<Arc<Text>> {
        self.0.lock().front().cloned()
    }
}

impl Text {
    /// Text that cannot be written, as to a full disk, is a failure of its launch.
    fn write_once(&self, failures: &Failures) {
        if self.is_taken.swap(true, Ordering::Relaxed) {
            return;
        }
        let Source { origin, kernel, has_failed } = &*self.source;
        if let Err(error) = self.console.write(&self.text)
            && !has_failed.swap(true, Ordering::Relaxed)
        {
            let message = format!("cannot write what `{kernel}` printed: {error}");
            failures.add(origin.clone(), Error::new(ErrorKind::Io, message));
        }
    }
}
