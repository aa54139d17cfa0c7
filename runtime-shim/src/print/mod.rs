//! Delivers what kernels print.
//!
//! At most one launch's output is on a device at a time: the next kernel that can print first collects it. So each
//! launch has the whole buffer, and launches print in order even though each module has a buffer of its own.

mod backlog;
mod render;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use wavesmith_hsaco::PrintBuffer;

use self::backlog::Backlog;
use crate::Error;
use crate::console::{self, Console};
use crate::driver::{Idle, Owned};
use crate::failure::{Failures, Launched, Origin};
use crate::program::Program;

#[derive(Default)]
pub(crate) struct Printer {
    pending: Mutex<Option<Pending>>,
    backlog: Backlog,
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

impl Printer {
    pub fn send_all_to_stderr(&self) {
        self.all_to_stderr.store(true, Ordering::Relaxed);
    }

    /// Runs `launch`, which makes the launch and gives its origin and the address of its print buffer.
    pub fn around_launch(
        &self,
        launched: &Launched<'_>,
        launch: impl FnOnce() -> Result<(Origin, Option<u64>), Error>,
    ) -> Result<(), Error> {
        if !launched.program.can_print() {
            return launch().map(drop);
        }
        let mut pending = self.pending.lock();
        if let Some(earlier) = pending.take() {
            earlier.collect(&self.backlog)?;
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

    /// Waits for the last launch that can print, and fetches what it printed.
    pub fn collect(&self) -> Result<(), Error> {
        let mut pending = self.pending.lock();
        pending.take().map_or(Ok(()), |last| last.collect(&self.backlog))
    }

    /// Writes what has been fetched. The caller holds no lock of the device.
    pub fn write(&self, failures: &Failures) {
        self.backlog.write(failures);
    }
}

impl Pending {
    fn collect(self, backlog: &Backlog) -> Result<(), Error> {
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
        let kernel = &self.program.kernel(self.kernel).metadata.name;
        if dropped > 0 {
            let total = records.len() as u64 + dropped;
            let mebibytes = PrintBuffer::SIZE >> 20;
            let notice = console::notice_line(format!(
                "dropped {dropped} of the {total} lines that `{kernel}` printed, since a launch has room for \
                 {mebibytes} MiB; print from fewer work-items"
            ));
            texts.push((Console::Stderr, notice));
        }
        backlog.push(self.origin, kernel, texts);
        Ok(())
    }
}
