//! Delivers what kernels print.
//!
//! At most one launch's output is on a device at a time: the next kernel that can print first collects it. So each
//! launch has the whole buffer, and launches print in order even though each module has a buffer of its own.

mod render;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use wavesmith_hsaco::PrintBuffer;

use crate::console::{self, Console};
use crate::driver::{Idle, Owned};
use crate::failure::{Failures, Launched, Origin};
use crate::program::Program;
use crate::{Error, ErrorKind};

#[derive(Default)]
pub(crate) struct Printer {
    pending: Mutex<Option<Pending>>,
    all_to_stderr: AtomicBool,
}

/// A launch that may have printed.
struct Pending {
    program: Arc<Program>,
    /// An index into the program's kernels.
    kernel: usize,
    origin: Origin,
    /// The address of its print buffer.
    buffer: u64,
    finished: Owned,
    all_to_stderr: bool,
}

/// What a launch printed.
pub(crate) struct Output {
    origin: Origin,
    kernel: String,
    texts: Vec<(Console, String)>,
    /// How many calls had room in the buffer, and how many did not.
    kept: u64,
    dropped: u64,
}

impl Printer {
    pub fn send_all_to_stderr(&self) {
        self.all_to_stderr.store(true, Ordering::Relaxed);
    }

    /// Runs `launch`, which makes the launch and gives its origin and the address of its print buffer.
    pub fn around_launch(
        &self,
        launched: &Launched<'_>,
        failures: &Failures,
        launch: impl FnOnce() -> Result<(Origin, Option<u64>), Error>,
    ) -> Result<(), Error> {
        if !launched.program.can_print() {
            return launch().map(drop);
        }
        let mut pending = self.pending.lock();
        if let Some(earlier) = pending.take() {
            earlier.collect(|output| output.write(failures))?;
        }
        let (origin, Some(buffer)) = launch()? else { return Ok(()) };
        *pending = Some(Pending {
            program: launched.program.clone(),
            kernel: launched.kernel,
            origin,
            buffer,
            finished: launched.queue.record()?,
            all_to_stderr: self.all_to_stderr.load(Ordering::Relaxed),
        });
        Ok(())
    }

    /// Waits for the last launch that can print. If it did, `deliver` gets the output before any later launch's.
    pub fn collect(&self, deliver: impl FnOnce(Output)) -> Result<(), Error> {
        let mut pending = self.pending.lock();
        pending.take().map_or(Ok(()), |last| last.collect(deliver))
    }
}

impl Pending {
    fn collect(self, deliver: impl FnOnce(Output)) -> Result<(), Error> {
        let driver = &self.finished.driver;
        driver.wait(Idle::Event(self.finished.handle))?;
        let read = |bytes: usize| {
            let mut bytes = vec![0; bytes];
            driver.read(self.buffer, &mut bytes)?;
            Ok::<Vec<u64>, Error>(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
        };
        let counters = read(PrintBuffer::RECORDS)?;
        let [reserved, dropped] = [PrintBuffer::RESERVED, PrintBuffer::DROPPED].map(|offset| counters[offset / 8]);
        if reserved == 0 {
            return Ok(());
        }
        let used = PrintBuffer::RECORDS.saturating_add(reserved as usize).min(PrintBuffer::SIZE);
        let words = read(used)?;
        driver.write(self.buffer, &vec![0; used])?;

        let (formats, mut records) = self.program.file().decode_prints(&words[counters.len()..])?;
        // Stable, so that each work-item's lines stay in order.
        records.sort_by_key(|record| (record.group_id_zyx, record.packed_local_id));
        let mut texts = Vec::new();
        for run in records.chunk_by(|a, b| formats[a.format].stderr == formats[b.format].stderr) {
            let text: String = run.iter().map(|record| render::render(&formats[record.format], record.words)).collect();
            let is_stderr = self.all_to_stderr || formats[run[0].format].stderr;
            texts.push((if is_stderr { Console::Stderr } else { Console::Stdout }, text));
        }
        let kernel = self.program.kernel(self.kernel).metadata.name.clone();
        deliver(Output { origin: self.origin, kernel, texts, kept: records.len() as u64, dropped });
        Ok(())
    }
}

impl Output {
    /// Text that cannot be written, as to a full disk, is a failure of its launch.
    pub fn write(self, failures: &Failures) {
        let Output { origin, kernel, texts, kept, dropped } = self;
        let mut written = Ok(());
        for (console, text) in texts {
            written = written.and(console.write(&text));
        }
        if let Err(error) = written {
            failures.add(origin, Error::new(ErrorKind::Io, format!("cannot write what `{kernel}` printed: {error}")));
        }
        if dropped > 0 {
            let total = kept + dropped;
            let mebibytes = PrintBuffer::SIZE >> 20;
            console::notice(format!(
                "dropped {dropped} of the {total} lines that `{kernel}` printed, since a launch has room for \
                 {mebibytes} MiB; print from fewer work-items"
            ));
        }
    }
}
