//! Reading and writing parts of variables.
//!
//! An index that is known only at run time chooses among *candidate* elements. The access takes the first of these
//! forms that applies:
//!
//! | The candidates | The access |
//! |---|---|
//! | Are in one array of the IR | Reads or writes that array; see `arrays` |
//! | Are many, and still hold what a by-value argument brought | Loads from the argument segment |
//! | Are many, and may become an array | Is a placeholder, since promotion will start again |
//! | Are any others | A read is a tree of selects, and a write is one select for each candidate |

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::arrays::Span;
use super::ids::Variable;
use super::leaf::{Leaf, Leaves};
use super::limits::MAX_CANDIDATES;
use super::target::Window;
use super::{Flow, Promoter};
use crate::Error;
use crate::ir::{Location, Op, Subscript, Value};

/// Among this many elements, selects are as quick as any other form.
const FEW_CANDIDATES: usize = 4;
/// The sizes, in words, of arrays that cannot be indexed in registers, yet may fit in them if every index is constant.
const UNROLLED_OR_REFUSED: Range<u32> = 192..513;
/// How many operations deep two addresses are compared.
const FINGERPRINT_DEPTH: u32 = 6;

/// An access at a run-time index. It counts only if it remains once loops have been unrolled.
pub(super) struct IndexedAccess {
    /// Equal for accesses that the optimiser is likely to merge.
    pub fingerprint: u64,
    /// How many rolled loops are around it.
    pub loop_depth: u32,
    /// Whether the kernel may well be refused unless unrolling removes it.
    pub is_costly: bool,
    sequel: Sequel,
}

/// What is left to do about an access that remains.
enum Sequel {
    Nothing,
    /// These slots are to be an array.
    Array(Variable, Span),
    /// There are too many candidates for selects, and no other form applies.
    Refusal(Location),
}

/// A value that an access's address may have, and the first slot of the variable that the access then touches.
pub(super) type Candidate = (u32, u32);

type Candidates = SmallVec<[Candidate; 1]>;

/// An access with several candidates.
struct Choice {
    variable: Variable,
    address: Value,
    /// The distance between neighbouring addresses in the window.
    step: u32,
    candidates: Candidates,
    /// How many leaves it moves.
    width: u32,
    is_write: bool,
}

impl Choice {
    /// The slots from the first candidate to the last.
    fn span(&self) -> Span {
        self.candidates[0].1..self.candidates[self.candidates.len() - 1].1 + self.width
    }
}

impl Promoter<'_> {
    /// The positions that an access to leaves of these `kinds` may have, `offset` slots past an address in `window`.
    fn candidates(
        &mut self,
        variable: Variable,
        window: Window,
        address: Value,
        offset: u32,
        kinds: Range<usize>,
    ) -> Candidates {
        let all = &self.shapes.kinds[self.slots.kinds(variable)];
        let wanted = &self.shapes.kinds[kinds];
        let candidate = |address: u32| {
            let position = address.wrapping_add(offset);
            all.get(position as usize..)?.starts_with(wanted).then_some((address, position))
        };
        if let Some(address) = self.function.as_constant(address) {
            return candidate(address as u32).into_iter().collect();
        }
        if wanted.is_empty() {
            return SmallVec::new();
        }
        let candidates: Candidates = window.positions().filter_map(candidate).collect();
        self.work += (candidates.len().min(MAX_CANDIDATES) * wanted.len()) as u64;
        candidates
    }

    /// Reads leaves of these `kinds`. Outside the variable, where only unchecked code can reach, they are unset.
    pub(super) fn read_local(
        &mut self,
        variable: Variable,
        window: Window,
        address: Value,
        offset: u32,
        kinds: Range<usize>,
    ) -> Flow<Leaves> {
        let width = kinds.len() as u32;
        let candidates = self.candidates(variable, window, address, offset, kinds.clone());
        match candidates[..] {
            [] => return Ok(smallvec![Leaf::Unset; kinds.len()]),
            [(_, start)] => return Ok(self.read_slots(variable, start..start + width)),
            _ => {}
        }
        let mut choice = Choice { variable, address, step: window.step, candidates, width, is_write: false };
        if let Some((subscript, index)) = self.subscript(&choice) {
            return Ok(self.read_array(subscript, index, kinds));
        }
        if choice.candidates.len() > FEW_CANDIDATES
            && let Some(leaves) = self.read_in_arguments(variable, address, &choice.candidates, kinds)?
        {
            self.note_access(&choice, false, Sequel::Nothing);
            return Ok(leaves);
        }
        self.prepare_selects(&mut choice);
        Ok(self.read_among(&choice, &choice.candidates, &mut [None; 32]))
    }

    /// Halves the candidates by one bit of the address at a time. `tests` caches the test of each bit, so there are
    /// only as many tests as bits.
    fn read_among(&mut self, choice: &Choice, candidates: &[Candidate], tests: &mut [Option<Value>; 32]) -> Leaves {
        let (lowest, start) = candidates[0];
        let (highest, _) = candidates[candidates.len() - 1];
        if lowest == highest {
            return self.read_slots(choice.variable, start..start + choice.width);
        }
        let bit = (lowest ^ highest).ilog2();
        let (clear, set) = candidates.split_at(candidates.partition_point(|&(address, _)| address >> bit & 1 == 0));
        let clear = self.read_among(choice, clear, tests);
        let set = self.read_among(choice, set, tests);
        let is_set = *tests[bit as usize].get_or_insert_with(|| {
            let masked = self.immediate(Op::And, choice.address, 1 << bit);
            self.is_nonzero(masked)
        });
        self.select_leaves(is_set, &set, &clear)
    }

    pub(super) fn write_local(
        &mut self,
        variable: Variable,
        window: Window,
        address: Value,
        offset: u32,
        kinds: Range<usize>,
        value: &[Leaf],
    ) {
        let width = value.len() as u32;
        let candidates = self.candidates(variable, window, address, offset, kinds);
        match candidates[..] {
            [] => return,
            [(_, start)] => return self.write_slots(variable, start, value),
            _ => {}
        }
        let mut choice = Choice { variable, address, step: window.step, candidates, width, is_write: true };
        if let Some((subscript, index)) = self.subscript(&choice) {
            return self.write_array(variable, subscript, index, value);
        }
        self.prepare_selects(&mut choice);
        for (candidate, start) in choice.candidates {
            let is_here = self.equals(address, candidate.into());
            let old = self.read_slots(variable, start..start + width);
            let chosen = self.select_leaves(is_here, value, &old);
            self.write_slots(variable, start, &chosen);
        }
    }

    /// The operands of the access, if all its candidates are in one array.
    fn subscript(&mut self, choice: &Choice) -> Option<(Subscript, Value)> {
        let (array, first) = self.array_around(choice.variable, &choice.span())?;
        self.note_access(choice, self.is_too_large_to_index(self.function.arrays[array].words()), Sequel::Nothing);
        let (lowest, _) = choice.candidates[0];
        let (highest, _) = choice.candidates[choice.candidates.len() - 1];
        let subscript = Subscript { array, first, step: choice.step, count: (highest - lowest) / choice.step + 1 };
        Some((subscript, self.immediate(Op::Sub, choice.address, lowest.into())))
    }

    fn is_too_large_to_index(&self, words: u32) -> bool {
        UNROLLED_OR_REFUSED.contains(&words) && !self.program.spill
    }

    /// Notes an access that is about to become selects. If those are only a placeholder, it keeps two candidates, which
    /// are enough to keep the result from looking like a constant.
    fn prepare_selects(&mut self, choice: &mut Choice) {
        let (is_costly, sequel) = if choice.candidates.len() <= FEW_CANDIDATES {
            (false, Sequel::Nothing)
        } else if self.may_hold_array(choice.variable) {
            let words = self.words_in(choice.variable, choice.span());
            (self.is_too_large_to_index(words), Sequel::Array(choice.variable, choice.span()))
        } else if choice.candidates.len() <= MAX_CANDIDATES {
            (true, Sequel::Nothing)
        } else {
            (true, Sequel::Refusal(self.location))
        };
        let is_placeholder = !matches!(sequel, Sequel::Nothing);
        self.note_access(choice, is_costly, sequel);
        if is_placeholder {
            choice.candidates.truncate(2);
        }
    }

    fn note_access(&mut self, choice: &Choice, is_costly: bool, sequel: Sequel) {
        let mut hasher = DefaultHasher::new();
        (choice.variable, choice.span(), choice.is_write).hash(&mut hasher);
        self.hash_expression(choice.address, FINGERPRINT_DEPTH, &mut hasher);
        let loop_depth = self.plans.rolled_depth;
        self.indexed.push(IndexedAccess { fingerprint: hasher.finish(), loop_depth, is_costly, sequel });
    }

    fn hash_expression(&self, value: Value, depth: u32, hasher: &mut DefaultHasher) {
        match self.function.producer(value) {
            Some((op, args)) if op.is_pure() && depth > 0 => {
                op.hash(hasher);
                args.iter().for_each(|&arg| self.hash_expression(arg, depth - 1, hasher));
            }
            _ => value.hash(hasher),
        }
    }

    /// Plans an array for each placeholder that remains. If the plan stays as it is, refuses an access that has no form.
    pub(super) fn follow_up_accesses(&mut self) -> Result<(), Error> {
        let mut refused = None;
        for access in std::mem::take(&mut self.indexed) {
            match access.sequel {
                Sequel::Nothing => {}
                Sequel::Array(variable, span) => self.plan_array(variable, span),
                Sequel::Refusal(location) => refused = refused.or(Some(location)),
            }
        }
        let Some(location) = refused.filter(|_| !self.arrays.plan.has_changed) else { return Ok(()) };
        let message = format!(
            "an index that is known only at run time may choose among at most {MAX_CANDIDATES} elements of this array, \
             because it holds references to variables, constants or shared memory, is used in whole-wave code, or is a \
             constant that holds a reference or an enum without a `repr`; keep indices or plain numbers in it, and \
             index it outside whole-wave code"
        );
        Err(Error::at(&self.program.files, location, message))
    }
}
