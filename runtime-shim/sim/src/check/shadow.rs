//! The last reader and writer of each byte of some memory, for finding races.

use wavesmith_hsaco::Occupant;

use super::order::{Actor, Event, Gap, Publications, Stream};

/// One instruction's access to one place.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp {
    pub event: Event,
    /// The instruction's address.
    pub address: u32,
    /// Two of the lanes that made it, or the only one twice.
    pub lanes: [u8; 2],
    pub stream: Stream,
    kind: Kind,
}

impl Stamp {
    /// An access that `is_by_whole_wave` is not compared with those of the wave's lanes.
    pub fn new(event: Event, stream: Stream, address: u32, is_by_whole_wave: bool) -> Stamp {
        let kind = if is_by_whole_wave { Kind::WholeWave } else { Kind::Plain };
        Stamp { event, address, lanes: [0; 2], stream, kind }
    }

    #[inline]
    fn has_one_lane(&self) -> bool {
        self.lanes[0] == self.lanes[1]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Plain,
    /// A read by lanes that may hold no active work-item.
    WholeWave,
    /// A wave's write of the value that it wrote before, and that its own lanes, but no other wave's, come after.
    Repeated,
    /// A write of the value that was there, which no read can tell from none.
    Silent,
    /// The same, in place of others that are forgotten.
    Crowded,
    Atomic,
}

/// One instruction's access, and what it has come across.
pub(crate) struct Visit<'a> {
    pub actor: &'a Actor,
    pub publications: &'a Publications,
    pub stamp: Stamp,
    /// Whether it is a load that the vector cache may serve.
    pub is_cached: bool,
    /// Whether the code object lists its atomic loads and stores, and reads no bytes but the program's.
    pub is_exact: bool,
    /// Whether, as a plain access, it met bytes that an atomic has used.
    pub met_atomic: bool,
    /// Whether, as an atomic, it met a plain write by another wave of its group.
    pub met_plain_write: bool,
}

impl Visit<'_> {
    #[inline]
    fn follows(&self, earlier: &Stamp) -> Result<(), Gap> {
        self.actor.follows(earlier.event, earlier.stream, self.is_cached, self.publications)
    }

    /// `earlier` as one lane's access, if that is another lane of this wave and nothing orders the two.
    #[inline]
    fn by_other_lane(&self, earlier: &Stamp) -> Option<Stamp> {
        if !self.actor.is_private_to_lanes(earlier.event, earlier.stream)
            || [earlier.kind, self.stamp.kind].contains(&Kind::WholeWave)
        {
            return None;
        }
        let other = earlier.lanes.into_iter().find(|&lane| self.stamp.lanes != [lane; 2])?;
        Some(Stamp { lanes: [other; 2], ..*earlier })
    }

    /// `earlier`, and what is missing, unless every lane of this access comes after every lane of that one.
    #[inline]
    fn conflict(&self, earlier: &Stamp) -> Option<(Stamp, Gap)> {
        match self.follows(earlier) {
            Err(gap) => Some((*earlier, gap)),
            Ok(()) => Some((self.by_other_lane(earlier)?, Gap::Unordered)),
        }
    }

    /// The stamp that takes the place of `writer`, which it supersedes, when it writes the same value.
    fn agreeing_with(&self, writer: &Stamp) -> Stamp {
        let is_private = self.actor.is_private_to_lanes(writer.event, writer.stream);
        // A wave that repeats its own write must not hide it.
        let kind = match writer.kind {
            _ if !self.actor.has_kept(writer.event, writer.stream) => Kind::Silent,
            Kind::Plain if !is_private => Kind::Repeated,
            kind => kind,
        };
        let [lane, _] = self.stamp.lanes;
        let other = self.by_other_lane(writer).map_or(lane, |other| other.lanes[0]);
        Stamp { kind, lanes: [other, lane], ..self.stamp }
    }
}

pub(crate) enum Finding {
    Unwritten,
    RaceWithRead(Stamp, Gap),
    RaceWithWrite(Stamp, Gap),
}

/// The stamps are kept by the word until the first access to part of one.
pub(crate) struct Shadow {
    len: usize,
    /// The base-2 logarithm of the bytes that one stamp covers.
    shift: u32,
    /// Each is empty until it is needed.
    readers: Vec<Stamp>,
    /// The last reader that is not ordered after the one in `readers`. If either goes on to write, it meets the other.
    other_readers: Vec<Stamp>,
    writers: Vec<Stamp>,
    /// The last to write the same value as the one in `writers` without being ordered after it.
    other_writers: Vec<Stamp>,
    /// What the writers wrote. Memory itself may lag behind, since another thread's store follows its stamp.
    values: Vec<u8>,
    /// For each byte, the array as part of which it was last written. Empty unless some arrays are overlaid.
    occupants: Vec<Occupant>,
}

impl Shadow {
    pub fn new(len: usize) -> Shadow {
        Shadow {
            len: len.next_multiple_of(4),
            shift: 2,
            readers: Vec::new(),
            other_readers: Vec::new(),
            writers: Vec::new(),
            other_writers: Vec::new(),
            values: Vec::new(),
            occupants: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.shift = 2;
        self.readers.clear();
        self.other_readers.clear();
        self.writers.clear();
        self.other_writers.clear();
        self.occupants.clear();
    }

    /// Notes an access to these bytes as part of `occupant`. Returns whether one of them still holds what was written to
    /// another array in the same place, so that this array has not been written there.
    #[inline]
    pub fn change_occupant(&mut self, offset: usize, bytes: usize, occupant: Occupant, writes: bool) -> bool {
        let is_overlaid = |occupant: Occupant| matches!(occupant, Occupant::Overlaid(_));
        if self.occupants.is_empty() && !is_overlaid(occupant) {
            return false;
        }
        self.occupants.resize(self.len, Occupant::Plain);
        let earlier = &mut self.occupants[offset..offset + bytes];
        let is_stale = is_overlaid(occupant) && earlier.iter().any(|&other| is_overlaid(other) && other != occupant);
        if writes {
            earlier.fill(occupant);
        }
        is_stale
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
        for stamps in [&mut self.readers, &mut self.other_readers, &mut self.writers, &mut self.other_writers] {
            *stamps = stamps.iter().flat_map(|&stamp| [stamp; 4]).collect();
        }
    }

    /// Whether one of these bytes was never written. Unless the read `is_exact` it may include padding, and only a
    /// whole word counts.
    #[inline]
    pub fn is_unwritten(&mut self, offset: usize, bytes: usize, is_exact: bool) -> bool {
        let span = self.span(offset, bytes);
        let Some(writers) = self.writers.get(span) else { return true };
        let is_unwritten = |writer: &Stamp| writer.event.group == 0;
        writers.iter().any(is_unwritten)
            && (is_exact || writers.chunks(4 >> self.shift).any(|word| word.iter().all(is_unwritten)))
    }

    #[inline]
    pub fn read(&mut self, offset: usize, bytes: usize, visit: &mut Visit) -> Result<(), Finding> {
        let span = self.span(offset, bytes);
        for (index, writer) in span.clone().zip(self.writers.get(span.clone()).unwrap_or_default()) {
            // It is enough to come after one of those that wrote this value.
            let follows_other =
                |other: &Stamp| other.kind == Kind::Crowded || other.event.group != 0 && visit.follows(other).is_ok();
            match writer.kind {
                Kind::Plain | Kind::Repeated => {
                    let conflict = match writer.kind == Kind::Plain && writer.has_one_lane() {
                        true => visit.conflict(writer),
                        false => visit.follows(writer).err().map(|gap| (*writer, gap)),
                    };
                    if let Some((writer, gap)) = conflict
                        && !self.other_writers.get(index).is_some_and(follows_other)
                    {
                        return Err(Finding::RaceWithWrite(writer, gap));
                    }
                }
                Kind::Silent | Kind::Crowded | Kind::WholeWave => {}
                Kind::Atomic => visit.met_atomic = true,
            }
        }
        if self.readers.is_empty() {
            self.readers.resize(self.len >> self.shift, Stamp::default());
        }
        for (index, reader) in span.clone().zip(&mut self.readers[span]) {
            // Whichever lane goes on to write meets one of two, but not itself.
            let hides_lane = visit.stamp.has_one_lane() && visit.by_other_lane(reader).is_some();
            if visit.actor.supersedes(reader.event, reader.stream) && !hides_lane {
                *reader = visit.stamp;
            } else {
                if self.other_readers.is_empty() {
                    self.other_readers.resize(self.len >> self.shift, Stamp::default());
                }
                self.other_readers[index] = visit.stamp;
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
        visit: &mut Visit,
        original: &dyn Fn(&mut [u8]),
    ) -> Result<(), Finding> {
        self.prepare_for_writes(original);
        let (span, shift) = (self.span(offset, value.len()), self.shift);
        for (index, new) in span.zip(value.chunks(1 << shift)) {
            let (writer, old) = (&mut self.writers[index], &mut self.values[index << shift..][..new.len()]);
            if writer.kind == Kind::Atomic {
                visit.met_atomic = true;
            } else if !old.iter().eq(new) {
                let other = self.other_writers.get_mut(index).map(std::mem::take).unwrap_or_default();
                if let Some((earlier, gap)) = visit.conflict(writer).or_else(|| visit.conflict(&other)) {
                    return Err(Finding::RaceWithWrite(earlier, gap));
                }
                let mut readers = self.readers.get(index).into_iter().chain(self.other_readers.get(index));
                if let Some((reader, gap)) = readers.find_map(|reader| visit.conflict(reader)) {
                    return Err(Finding::RaceWithRead(reader, gap));
                }
                *writer = visit.stamp;
                old.copy_from_slice(new);
            } else if visit.actor.supersedes(writer.event, writer.stream) {
                *writer = visit.agreeing_with(writer);
            } else {
                self.other_writers.resize(self.len >> shift, Stamp::default());
                let other = &mut self.other_writers[index];
                let is_alone = other.event.group == 0
                    || other.kind == Kind::Silent && visit.actor.has_kept(other.event, other.stream);
                *other = Stamp { kind: if is_alone { Kind::Silent } else { Kind::Crowded }, ..visit.stamp };
            }
        }
        Ok(())
    }

    /// From now on these bytes cannot race.
    pub fn mark_atomic(&mut self, offset: usize, bytes: usize, visit: &mut Visit, original: &dyn Fn(&mut [u8])) {
        self.prepare_for_writes(original);
        let span = self.span(offset, bytes);
        for writer in &mut self.writers[span] {
            // That write may have been an atomic store, and a release.
            if !visit.is_exact && writer.kind != Kind::Atomic && visit.follows(writer).is_err() {
                match writer.event.group {
                    group if group == visit.actor.group => visit.met_plain_write = true,
                    group => visit.actor.trust_group(group, visit.publications),
                }
            }
            *writer = Stamp { kind: Kind::Atomic, ..visit.stamp };
        }
    }
}
