//! The hazard `ClauseReplay`. A clause is a run of adjacent scalar, or adjacent vector, memory instructions. A page
//! fault replays all of it, so it must not overwrite a register that it reads.

use wavesmith_isa::{Class, Format};

use crate::codegen::flat::registers::RegSet;
use crate::codegen::flat::stream::Issue;

/// The clause that the last instruction belongs to, if any.
#[derive(Clone, Default)]
pub struct OpenClause(Option<Clause>);

#[derive(Clone, Default)]
struct Clause {
    is_scalar: bool,
    reads: RegSet,
    writes: RegSet,
}

impl Clause {
    /// Adds `issue`, and says whether the clause can still be replayed.
    fn add(&mut self, issue: &Issue) -> bool {
        let had_results = !self.writes.is_empty();
        self.reads.extend(issue.access.reads.iter().copied());
        self.writes.extend(issue.access.writes.iter().copied());
        let stores = matches!(issue.inst.op.class(), Class::VectorStore | Class::VectorAtomic);
        !(had_results && (stores || self.writes.intersects(&self.reads)))
    }
}

impl OpenClause {
    /// For any instruction that is not replayed.
    pub fn close(&mut self) {
        self.0 = None;
    }

    /// Moves past a memory instruction, and says whether another instruction has to go before it, to end the clause.
    pub fn needs_break_before(&mut self, issue: &Issue) -> bool {
        let is_scalar = issue.inst.op.format() == Format::Smem;
        let continued = self.0.as_mut().filter(|clause| clause.is_scalar == is_scalar);
        let is_sound = continued.map(|clause| clause.add(issue));
        if is_sound != Some(true) {
            self.0.insert(Clause { is_scalar, ..Clause::default() }).add(issue);
        }
        is_sound == Some(false)
    }

    /// Says whether `self` changed. A branch ends a clause, so only the path that falls into a label has one.
    pub fn join(&mut self, other: &OpenClause) -> bool {
        match (&mut self.0, &other.0) {
            (Some(ours), Some(theirs)) => ours.reads.join(&theirs.reads) | ours.writes.join(&theirs.writes),
            (ours, theirs) => theirs.as_ref().is_some_and(|theirs| ours.replace(theirs.clone()).is_none()),
        }
    }
}
