//! Rematerialisation, and the spilling of scalars. Both lower the register pressure of one class.
//!
//! Wherever too many words are live, the word that frees the most room for the fewest reloads is evicted, for its whole
//! life. If it is a copy of a constant or of a scalar, it is rematerialised at each use. Any other scalar is spilled to
//! one lane of a vector register. Each instruction that mentions it gets a short-lived temporary:
//!
//! ```text
//! %a = s_mul_i32 %x, %y                   %t = s_mul_i32 %x, %y
//! ...                               =>    %a = copy %t            ; %a is now a spill lane
//! %b = s_add_i32 %a, %z                   ...
//!                                         %u = copy %a
//!                                         %b = s_add_i32 %u, %z
//! ```
//!
//! Vector words are spilled by [`split`](mod@super::split).

use cranelift_entity::{EntitySet, SecondaryMap};

use super::intervals::{Intervals, Point};
use crate::ir::Location;
use crate::machine::{Constraint, Inst, Kind, MachineFunction, Operand, RegisterClass, Tuple, Word};

/// The most words that are live at once, and where.
#[derive(Clone, Copy)]
pub struct Peak {
    pub words: usize,
    pub location: Location,
}

/// Where each evicted word's value is now: in the word itself, which has changed class, or in the operand that it is
/// rematerialised from.
pub type Homes = SecondaryMap<Word, Option<Operand>>;

/// How many of `words` are live at each point.
fn pressure(machine: &MachineFunction, intervals: &Intervals, words: impl Iterator<Item = Word>) -> Vec<usize> {
    let mut changes = vec![0isize; 2 * machine.insts().count() + 1];
    for span in words.flat_map(|word| &intervals[word]) {
        changes[span.start as usize] += 1;
        changes[span.end as usize] -= 1;
    }
    let add = |live: &mut usize, change: isize| {
        *live = live.wrapping_add_signed(change);
        Some(*live)
    };
    changes.into_iter().scan(0, add).collect()
}

/// The first peak of the words of the `counted` classes.
pub fn peak(machine: &MachineFunction, intervals: &Intervals, counted: impl Fn(RegisterClass) -> bool) -> Peak {
    let pressure = pressure(machine, intervals, machine.words.keys().filter(|&word| counted(machine[word].class)));
    let words = pressure.iter().copied().max().unwrap_or(0);
    let at = pressure.iter().position(|&live| live == words).unwrap_or(0);
    let located = machine.insts().skip(at / 2).find(|inst| inst.location != Location::NONE);
    Peak { words, location: located.map_or(Location::NONE, |inst| inst.location) }
}

/// Aims for at most `target` live words of `class`. With no `spill_class` it can only rematerialise. Returns whether
/// anything was evicted.
pub fn spill(
    machine: &mut MachineFunction,
    intervals: &Intervals,
    class: RegisterClass,
    spill_class: Option<RegisterClass>,
    target: usize,
) -> bool {
    let sources = rematerialisable(machine, class);
    let mut reloads: SecondaryMap<Word, u64> = SecondaryMap::with_default(1);
    for block in machine.layout.iter().map(|&block| &machine[block]) {
        for word in block.insts.iter().flat_map(|inst| inst.read().chain(inst.written())) {
            reloads[word] += u64::from(block.weight());
        }
    }
    // The inverse of a spill weight: length of life for each reload, and four times that if no register is needed
    // elsewhere. 0 means that the word cannot be evicted.
    let benefit = |word: Word| {
        let length: u64 = intervals[word].iter().map(|span| u64::from(span.end - span.start)).sum();
        let is_bound = matches!(
            machine[word].constraint,
            Constraint::Unspillable | Constraint::Tied | Constraint::Indexed | Constraint::Fixed(_)
        );
        let movable = !is_bound && length > 2;
        let factor = if sources[word].is_some() { 4 } else { u64::from(spill_class.is_some()) };
        if movable { factor * ((length << 24) / reloads[word]).max(1) } else { 0 }
    };

    let words = machine.words.keys().filter(|&word| machine[word].class == class);
    let (candidates, others): (Vec<_>, Vec<_>) = words.map(|word| (benefit(word), word)).partition(|entry| entry.0 > 0);
    let staying = pressure(machine, intervals, others.into_iter().map(|(_, word)| word));
    // The ends of the candidates' spans, as `(point, is_start, candidate)`. At one point, ends precede starts.
    let mut events: Vec<(Point, bool, (u64, Word))> = Vec::new();
    for candidate @ (_, word) in candidates {
        events.extend(
            intervals[word].iter().flat_map(|span| [(span.start, true, candidate), (span.end, false, candidate)]),
        );
    }
    events.sort_unstable();

    let mut evicted = EntitySet::new();
    // The live candidates, sorted by benefit.
    let mut live: Vec<(u64, Word)> = Vec::new();
    let mut previous = 0;
    for (point, starts, candidate @ (_, word)) in events {
        if let Some(&most) = staying[previous..point as usize].iter().max() {
            let kept = target.saturating_sub(most).min(live.len());
            evicted.extend(live.drain(kept..).map(|(_, victim)| victim));
        }
        previous = point as usize;
        match live.binary_search(&candidate) {
            Ok(index) if !starts => _ = live.remove(index),
            Err(index) if starts && !evicted.contains(word) => live.insert(index, candidate),
            _ => {}
        }
    }
    if evicted.is_empty() {
        return false;
    }

    let mut homes: Homes = SecondaryMap::new();
    for word in evicted.iter() {
        homes[word] = sources[word].or(Some(word.into()));
        if let (None, Some(spill_class)) = (sources[word], spill_class) {
            machine.words[word].class = spill_class;
        }
    }
    rewrite(machine, &homes, class, |_, _| false, |_| false);
    true
}

/// For each word of `class` that can be rematerialised, the constant or the scalar that it is a copy of.
fn rematerialisable(machine: &MachineFunction, class: RegisterClass) -> SecondaryMap<Word, Option<Operand>> {
    let mut sources = SecondaryMap::new();
    let is_cheaper = |word: Word| class.is_per_lane() && !machine[word].class.is_per_lane();
    for (to, from) in machine.insts().flat_map(|inst| inst.moves()) {
        if machine[to].constraint == Constraint::Rematerialisable
            && machine[to].class == class
            && from.words().all(is_cheaper)
        {
            sources[to] = Some(from);
        }
    }
    sources
}

/// Inserts the reloads and the spills. The last two arguments say which sources and results need none.
pub fn rewrite(
    machine: &mut MachineFunction,
    homes: &Homes,
    class: RegisterClass,
    reads_in_place: impl Fn(&Inst, usize) -> bool,
    writes_in_place: impl Fn(&Inst) -> bool,
) {
    let home = |word: Word| homes[word].unwrap_or(word.into());
    let is_evicted = |tuple: &Tuple| tuple.words().any(|word| homes[word].is_some());
    for block in machine.layout.clone() {
        for mut inst in std::mem::take(&mut machine[block].insts) {
            let empty_copy = || Inst { presence: inst.presence, ..Inst::new(Kind::Copy, &[], &[], inst.location) };
            let mut reloads = empty_copy();
            let mut spills = empty_copy();
            if inst.kind == Kind::Copy {
                // A copy can move between any classes, so it needs no temporary.
                for src in &mut inst.srcs {
                    *src = src.words().next().map_or(*src, home);
                }
            } else {
                let class = temporary_class(machine, &inst, class);
                let mut reloaded: Vec<(Tuple, Tuple)> = Vec::new();
                for index in 0..inst.srcs.len() {
                    let evicted = inst.srcs[index].tuple().filter(is_evicted);
                    let Some(tuple) = evicted.filter(|_| !reads_in_place(&inst, index)) else { continue };
                    let src = &mut inst.srcs[index];
                    // A repeated operand keeps one temporary, so that it still counts once on the constant bus.
                    if let Some(&(_, temporary)) = reloaded.iter().find(|&&(other, _)| other == tuple) {
                        *src = temporary.into();
                        continue;
                    }
                    let temporary = machine.new_tuple(class, tuple.len, Constraint::Unspillable);
                    *src = temporary.into();
                    reloaded.push((tuple, temporary));
                    reloads.defs.extend(temporary.words().map(Operand::from));
                    reloads.srcs.extend(tuple.words().map(home));
                }
                let stays = writes_in_place(&inst);
                for def in inst.defs.iter_mut().filter(|_| !stays) {
                    let Some(tuple) = def.tuple().filter(is_evicted) else { continue };
                    let temporary = machine.new_tuple(class, tuple.len, Constraint::Unspillable);
                    *def = temporary.into();
                    spills.defs.extend(tuple.words().map(Operand::from));
                    spills.srcs.extend(temporary.words().map(Operand::from));
                }
            }
            let wanted = |inst: &Inst| inst.kind != Kind::Copy || !inst.defs.is_empty();
            machine[block].insts.extend([reloads, inst, spills].into_iter().filter(wanted));
        }
    }
}

/// The class for the temporaries of `inst`, when words of `class` are evicted. An instruction that runs with every lane
/// on must not reload into an ordinary vector register, where that would overwrite what waiting lanes keep.
fn temporary_class(machine: &MachineFunction, inst: &Inst, class: RegisterClass) -> RegisterClass {
    inst.whole_wave_class(machine).filter(|_| class.is_per_lane()).unwrap_or(class)
}
