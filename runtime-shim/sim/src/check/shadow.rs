//! The last reader and writer of each byte of some memory, for finding races.

/// One access by one work-item.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp {
    /// The group's position in the grid, from 1. In the stamp of no access it is 0.
    pub group: u32,
    /// The barriers that its wave had arrived at.
    pub barriers: u32,
    /// The instruction's address.
    pub address: u32,
    /// The work-item's position in its group.
    pub item: u16,
    pub wave: u8,
    kind: Kind,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Plain,
    /// A write of the value that was there, which no read can tell from none.
    Silent,
    Atomic,
}

/// Who accesses memory, and which earlier accesses are known to come before.
#[derive(Clone, Copy, Default)]
pub(crate) struct Actor {
    pub stamp: Stamp,
    /// The barriers that its wave has left.
    pub barriers_left: u32,
    /// Whether an atomic may have ordered it after other waves of its group, and after other groups.
    pub follows_waves: bool,
    pub follows_groups: bool,
}

impl Actor {
    #[inline]
    fn is_unordered_with(&self, earlier: &Stamp) -> bool {
        if earlier.group == self.stamp.group {
            earlier.wave != self.stamp.wave && earlier.barriers >= self.barriers_left && !self.follows_waves
        } else {
            earlier.group != 0 && !self.follows_groups
        }
    }
}

pub(crate) enum Finding {
    Unwritten,
    RaceWithRead(Stamp),
    RaceWithWrite(Stamp),
}

/// The stamps are kept by the word until the first access to part of one.
pub(crate) struct Shadow {
    len: usize,
    /// The base-2 logarithm of the bytes that one stamp covers.
    shift: u32,
    /// Each is empty until it is needed.
    readers: Vec<Stamp>,
    writers: Vec<Stamp>,
    /// What the writers wrote. Memory itself may lag behind, since another thread's store follows its stamp.
    values: Vec<u8>,
}

impl Shadow {
    pub fn new(len: usize) -> Shadow {
        Shadow { len: len.next_multiple_of(4), shift: 2, readers: Vec::new(), writers: Vec::new(), values: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.shift = 2;
        self.readers.clear();
        self.writers.clear();
    }

    /// The stamps of `bytes` at `offset`.
    #[inline]
    fn span(&mut self, offset: usize, bytes: usize) -> std::ops::Range<usize> {
        if self.shift != 0 && !(offset | bytes).is_multiple_of(4) {
            self.split_into_bytes();
        }
        offset >> self.shift..(offset + bytes) >> self.shift
    }

    #[cold]
    fn split_into_bytes(&mut self) {
        self.shift = 0;
        for stamps in [&mut self.readers, &mut self.writers] {
            *stamps = stamps.iter().flat_map(|&stamp| [stamp; 4]).collect();
        }
    }

    /// Whether some word of these bytes has no byte that was ever written.
    pub fn has_unwritten_word(&mut self, offset: usize, bytes: usize) -> bool {
        let span = self.span(offset, bytes);
        let Some(writers) = self.writers.get(span) else { return true };
        let is_unwritten = |writer: &Stamp| writer.group == 0;
        writers.iter().any(is_unwritten) && writers.chunks(4 >> self.shift).any(|word| word.iter().all(is_unwritten))
    }

    #[inline]
    pub fn read(&mut self, offset: usize, bytes: usize, actor: &Actor) -> Result<(), Finding> {
        let span = self.span(offset, bytes);
        for writer in self.writers.get(span.clone()).unwrap_or_default() {
            if writer.kind == Kind::Plain && actor.is_unordered_with(writer) {
                return Err(Finding::RaceWithWrite(*writer));
            }
        }
        if self.readers.is_empty() {
            self.readers.resize(self.len >> self.shift, Stamp::default());
        }
        for reader in &mut self.readers[span] {
            // Of two readers the earlier stays, so that it is found if this one goes on to write.
            if !actor.is_unordered_with(reader) {
                *reader = actor.stamp;
            }
        }
        Ok(())
    }

    /// `original` fills in what the memory held before any write.
    fn prepare_for_writes(&mut self, original: &dyn Fn(&mut [u8])) {
        if self.writers.is_empty() {
            self.writers.resize(self.len >> self.shift, Stamp::default());
            self.values.resize(self.len, 0);
            original(&mut self.values);
        }
    }

    pub fn write(
        &mut self,
        offset: usize,
        value: &[u8],
        actor: &Actor,
        original: &dyn Fn(&mut [u8]),
    ) -> Result<(), Finding> {
        self.prepare_for_writes(original);
        let (span, shift) = (self.span(offset, value.len()), self.shift);
        for (index, new) in span.zip(value.chunks(1 << shift)) {
            let (writer, old) = (&mut self.writers[index], &mut self.values[index << shift..][..new.len()]);
            if writer.kind == Kind::Atomic {
                continue;
            }
            if old.iter().eq(new) {
                // A wave that repeats its own write must not hide it.
                let is_own = (writer.group, writer.wave, writer.barriers)
                    == (actor.stamp.group, actor.stamp.wave, actor.stamp.barriers);
                *writer = Stamp { kind: if is_own { writer.kind } else { Kind::Silent }, ..actor.stamp };
                continue;
            }
            if actor.is_unordered_with(writer) {
                return Err(Finding::RaceWithWrite(*writer));
            }
            if let Some(reader) = self.readers.get(index).filter(|reader| actor.is_unordered_with(reader)) {
                return Err(Finding::RaceWithRead(*reader));
            }
            *writer = actor.stamp;
            old.copy_from_slice(new);
        }
        Ok(())
    }

    /// From now on these bytes cannot race: machine code does not tell an atomic load or store from a plain one.
    pub fn mark_atomic(&mut self, offset: usize, bytes: usize, actor: &Actor, original: &dyn Fn(&mut [u8])) {
        self.prepare_for_writes(original);
        let span = self.span(offset, bytes);
        self.writers[span].fill(Stamp { kind: Kind::Atomic, ..actor.stamp });
    }
}
