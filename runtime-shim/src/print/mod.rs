//! Delivers what kernels print.
//!
//! At most one launch's output is on a device at a time: the next kernel that can print first collects it. So each
//! launch has the whole buffer, and launches print in order even though each module has a buffer of its own.

mod render;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use wavesmith_hsaco::PrintBuffer;

use crate::Error;
use crate::driver::{Handle, Idle, Owned, Progress, Resource};
use crate::module::Program;

#[derive(Default)]
pub(crate) struct Printer {
    pending: Mutex<Option<Pending>>,
    all_to_stderr: AtomicBool,
}

/// A launch that may have printed.
struct Pending {
    program: Arc<Program>,
    kernel: String,
    /// The address of the program's print buffer.
    buffer: u64,
    finished: Owned,
    all_to_stderr: bool,
}

impl Printer {
    pub fn send_all_to_stderr(&self) {
        self.all_to_stderr.store(true, Ordering::Relaxed);
    }

    /// Runs `launch`, which queues `kernel` of `program` on `queue`.
    pub fn around_launch(
        &self,
        program: &Arc<Program>,
        kernel: &str,
        queue: Handle,
        launch: impl FnOnce() -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        let Some(buffer) = program.print_buffer else { return launch() };
        let mut pending = self.pending.lock();
        pending.take().map_or(Ok(()), Pending::deliver)?;
        let (progress, driver) = (launch()?, &program.module.driver);
        let finished = Owned::new(driver, Resource::Event, driver.record(queue)?);
        let all_to_stderr = self.all_to_stderr.load(Ordering::Relaxed);
        *pending =
            Some(Pending { program: program.clone(), kernel: kernel.to_owned(), buffer, finished, all_to_stderr });
        Ok(progress)
    }

    /// Waits for the last launch that can print, and prints what it did.
    pub fn deliver(&self) -> Result<(), Error> {
        let mut pending = self.pending.lock();
        pending.take().map_or(Ok(()), Pending::deliver)
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        // A drop cannot report a failure.
        let _ = self.deliver();
    }
}

impl Pending {
    fn deliver(self) -> Result<(), Error> {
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

        let (formats, mut records) = self.program.file.decode_prints(&words[counters.len()..])?;
        // Stable, so that each work-item's lines stay in order.
        records.sort_by_key(|record| (record.group_id_zyx, record.packed_local_id));
        for run in records.chunk_by(|a, b| formats[a.format].stderr == formats[b.format].stderr) {
            let text: String = run.iter().map(|record| render::render(&formats[record.format], record.words)).collect();
            // Through the macros, so that the test harness captures it as it does the host's output.
            if self.all_to_stderr || formats[run[0].format].stderr { eprint!("{text}") } else { print!("{text}") }
        }
        if dropped > 0 {
            let (kernel, mebibytes, total) = (self.kernel, PrintBuffer::SIZE >> 20, dropped + records.len() as u64);
            eprintln!(
                "wavesmith: dropped {dropped} of the {total} lines that `{kernel}` printed, since a launch has room for \
                 {mebibytes} MiB; print from fewer work-items"
            );
        }
        Ok(())
    }
}
