//! Queued fills: a memset where the value allows one, and otherwise a first part from the host that copies then double.

use crate::allocation::{Allocation, Use, size_of_elements};
use crate::capture::{self, Step};
use crate::device_copy::to_bytes;
use crate::driver::{Command, Memset, Transfer};
use crate::ordering::Access;
use crate::pool::Writer;
use crate::queue::Mark;
use crate::staging::{SLOT_BYTES, Slot};
use crate::{Buffer, BufferSlice, DeviceCopy, Error, Stream};

impl Stream {
    /// A new buffer of `len` elements whose bytes are all zero. The zeroing is queued on this stream, so this is the way
    /// to get work space for its launches: on a GPU it reuses a dropped buffer's memory without a wait.
    pub fn zeros<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<T>, Error> {
        let size = size_of_elements::<T>(len)?;
        let buffer = Buffer::new(Allocation::new(&self.context, size, Writer::Queue(&self.queue))?, len)?;
        if size == 0 {
            return Ok(buffer);
        }
        let target = buffer.used(Access::Write);
        let memset = Command::Set(Memset { to: target.address(), size, word: 0 });
        // Even in a capture, since the buffer may be read before any replay.
        if self.context.driver.is_asynchronous() {
            self.queue_fill(&target, None, &[memset])?;
        }
        if capture::is_active() {
            capture::add_fill(&self.context, Step::Commands { commands: vec![memset], uses: vec![target] })?;
        }
        Ok(buffer)
    }

    /// Queues the setting of every element of `buffer` to `value`.
    pub fn fill<T: DeviceCopy>(&self, buffer: &mut BufferSlice<T>, value: T) -> Result<(), Error> {
        let target = buffer.used(Access::Write);
        self.context.require_own(&target.allocation.context.driver, "the buffer")?;
        let element = to_bytes(std::slice::from_ref(&value))?;
        let size = target.size();
        if size == 0 {
            return Ok(());
        }
        let memset = Memset::repeating(&element, target.address(), size);
        if let Some(memset) = memset.filter(|&memset| self.context.driver.can_set(memset)) {
            let commands = vec![Command::Set(memset)];
            if capture::is_active() {
                return capture::add_fill(&self.context, Step::Commands { commands, uses: vec![target] });
            }
            return self.queue_fill(&target, None, &commands).map(drop);
        }

        let seed = element.repeat(buffer.len().min((SLOT_BYTES / element.len()).max(1)));
        let doublings = doublings(target.address(), seed.len(), size);
        if capture::is_active() {
            return self.capture_seeded_fill(target, &seed, doublings);
        }
        let slot = self.context.staging.take(&self.context.driver, &seed)?;
        let end = self.queue_fill(&target, Some((&slot, seed.len())), &doublings)?;
        self.context.staging.give_back(slot, end);
        Ok(())
    }

    /// The graph keeps the seed in a buffer of its own.
    fn capture_seeded_fill(&self, target: Use, seed: &[u8], doublings: Vec<Command>) -> Result<(), Error> {
        let source = Buffer::holding(&self.context, seed)?.used(Access::Read);
        let first = Command::Copy { from: source.address(), to: target.address(), size: seed.len() };
        let commands = std::iter::once(first).chain(doublings).collect();
        capture::add_fill(&self.context, Step::Commands { commands, uses: vec![source, target] })
    }

    /// Queues a copy of so many bytes of `seed` to the start of `target`, and then `commands`, which stay within it.
    fn queue_fill(&self, target: &Use, seed: Option<(&Slot, usize)>, commands: &[Command]) -> Result<Mark, Error> {
        let driver = &self.context.driver;
        let usage = &target.allocation.usage;
        let _between_replays = self.context.keep_replays_out();
        self.submit([(usage, Access::Write)], || {
            if let Some((slot, size)) = seed {
                let upload = Transfer::Upload { from: slot.bytes(), to: target.address() };
                // SAFETY: the target knows of this use, and the slot is neither reused nor freed before the copy.
                unsafe { driver.transfer(self.queue.handle(), upload, size) }?;
            }
            // SAFETY: the target knows of this use.
            commands.iter().try_for_each(|&command| unsafe { driver.run(self.queue.handle(), command) })?;
            let end = Mark::new(&self.queue)?;
            usage.note_fill(end.clone());
            Ok(end)
        })
    }
}

/// The copies that spread the first `done` bytes at `address` over `size` bytes.
fn doublings(address: u64, mut done: usize, size: usize) -> Vec<Command> {
    let mut copies = Vec::new();
    while done < size {
        let part = done.min(size - done);
        copies.push(Command::Copy { from: address, to: address + done as u64, size: part });
        done += part;
    }
    copies
}
