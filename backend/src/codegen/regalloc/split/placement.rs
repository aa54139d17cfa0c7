//! The choices of splitting: which registers a value gets, which value is evicted, and where that goes.
//!
//! Eviction follows Belady: the variable whose next read is furthest off goes first. It goes to the other register file
//! if that has room, and otherwise to scratch memory.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::state::{Places, State};
use super::variables::{File, Loop, NextUse, PerFile, Position, Variable, Variables};
use crate::codegen::regalloc::coalesce::Bundles;

/// There is no place for a value.
pub struct NoRoom;

/// Columns of one bundle that need adjacent registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub file: File,
    pub first: Variable,
    pub len: u16,
    /// The only register that it may start at.
    pub fixed: Option<u16>,
}

impl Run {
    pub fn single(variable: Variable, file: File) -> Run {
        Run { file, first: variable, len: 1, fixed: None }
    }

    pub fn variables(self) -> impl Iterator<Item = Variable> {
        (0..self.len).map(move |column| self.first.plus(column))
    }

    pub fn contains(self, variable: Variable) -> bool {
        (self.first..self.first.plus(self.len)).contains(&variable)
    }
}

/// What the instruction at hand does with a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lock {
    None,
    Source,
    Result,
}

// What a choice of registers is taken to cost. A move that is needed now is 100, and the others are risks of moves.
const MOVE: u32 = 100;
/// A displaced variable may have to return to the other columns of its bundle.
const BROKEN_BUNDLE: u32 = 50;
const MISSED_WISH: u32 = 40;
const APART_FROM_BUNDLE: u32 = 30;
const TAKEN_WISH: u32 = 20;
const NO_ROOM_FOR_BUNDLE: u32 = 8;

/// For how many instructions a load's result is evicted only as a last resort, since that would wait for the load.
const LOAD_GRACE: Position = 12;

pub struct Placer<'a> {
    variables: &'a Variables,
    bundles: &'a Bundles,
    has_scratch: bool,
    pub state: State,
    /// The first instruction whose reads count as future ones, and the loop that it is in.
    pub now: Position,
    pub inside: Option<Loop>,
    /// The last answer for each variable, with the loop and the last position that it holds for.
    next_uses: SecondaryMap<Variable, Option<(NextUse, Option<Loop>, Position)>>,
    /// Before this position, the load that defined a variable is taken to be in flight.
    arrivals: SecondaryMap<Variable, Position>,

    /// The registers that each variable would like, and the variable that last wished for each register.
    wishes: SecondaryMap<Variable, PerFile<Option<u16>>>,
    wished_by: PerFile<Vec<Option<Variable>>>,
    /// Before this position, a variable's wishes are the places that a loop's header or a merge expects it in.
    expected_until: SecondaryMap<Variable, Position>,

    locks: PerFile<Vec<Lock>>,
    /// The variables that may not be evicted, as a set and as a list.
    protected: EntitySet<Variable>,
    protected_list: Vec<Variable>,
    /// The variables that have lost their register in this file: by standing in the way, and by being evicted.
    displaced: Vec<(Variable, File)>,
    evicted: Vec<(Variable, File)>,
}

impl<'a> Placer<'a> {
    pub fn new(
        variables: &'a Variables,
        bundles: &'a Bundles,
        capacity: PerFile<u16>,
        has_scratch: bool,
    ) -> Placer<'a> {
        Placer {
            variables,
            bundles,
            has_scratch,
            state: State::new(capacity),
            now: 0,
            inside: None,
            next_uses: SecondaryMap::new(),
            arrivals: SecondaryMap::new(),
            wishes: SecondaryMap::new(),
            wished_by: PerFile(capacity.0.map(|registers| vec![None; registers.into()])),
            expected_until: SecondaryMap::new(),
            locks: PerFile(capacity.0.map(|registers| vec![Lock::None; registers.into()])),
            protected: EntitySet::new(),
            protected_list: Vec::new(),
            displaced: Vec::new(),
            evicted: Vec::new(),
        }
    }

    pub fn has_scratch(&self) -> bool {
        self.has_scratch
    }

    pub fn next_use(&mut self, variable: Variable) -> NextUse {
        match self.next_uses[variable] {
            Some((next_use, inside, until)) if inside == self.inside && self.now <= until => next_use,
            _ => {
                let (next_use, until) = self.variables.next_use(variable, self.now, self.inside);
                self.next_uses[variable] = Some((next_use, self.inside, until));
                next_use
            }
        }
    }

    /// Keeps `variable` from being evicted until the next [`Placer::settle`].
    pub fn protect(&mut self, variable: Variable) {
        if self.protected.insert(variable) {
            self.protected_list.push(variable);
        }
    }

    /// The variable in `file` that is best evicted.
    pub fn furthest(&mut self, file: File) -> Option<(NextUse, Variable)> {
        let mut furthest = None;
        for register in 0..self.state.capacity(file) {
            let Some(variable) = self.state.occupant(file, register) else { continue };
            if !self.protected.contains(variable) && self.lock(file, register) == Lock::None {
                let has_arrived = self.arrivals[variable] <= self.now;
                furthest = furthest.max(Some((has_arrived, self.next_use(variable), variable)));
            }
        }
        furthest.map(|(_, next_use, variable)| (next_use, variable))
    }

    /// Notes that the instruction at hand loads `variable`.
    pub fn note_load(&mut self, variable: Variable) {
        // In a small file, loads in flight would leave too little to choose from.
        let capacity = self.state.capacity(self.variables.data[variable].file);
        self.arrivals[variable] = self.now + LOAD_GRACE.min(Position::from(capacity) / 16);
    }

    pub fn evict(&mut self, variable: Variable, file: File) {
        self.state.set_register(variable, file, None);
        self.evicted.push((variable, file));
    }

    /// Evicts until `count` registers of `file` are free, as far as that is possible.
    pub fn make_room(&mut self, file: File, count: usize) {
        while self.state.free(file) < count
            && let Some((_, victim)) = self.furthest(file)
        {
            self.evict(victim, file);
        }
    }

    /// The first register of `run`, if its variables are where an instruction can name them together.
    pub fn base_of(&self, run: Run) -> Option<u16> {
        let base = self.state.register(run.first, run.file)?;
        let is_adjacent =
            run.variables().zip(base..).all(|(it, register)| self.state.register(it, run.file) == Some(register));
        (is_adjacent && self.allows(run, base)).then_some(base)
    }

    /// Brings each of `runs` into adjacent registers, and keeps it there until the next [`Placer::settle`]. Goes on after
    /// one that finds none.
    pub fn gather(&mut self, runs: &mut [Run]) -> Result<(), NoRoom> {
        // Tuples that are in place stay. A single word is cheaper to move, so it waits its turn.
        runs.sort_by_key(|&run| (run.fixed.is_none(), run.len == 1 || self.base_of(run).is_none(), u16::MAX - run.len));
        let mut outcome = Ok(());
        for &run in &*runs {
            let Some(base) = self.base_of(run).or_else(|| self.choose(run, &[], true)) else {
                outcome = Err(NoRoom);
                continue;
            };
            for variable in run.variables() {
                self.state.set_register(variable, run.file, None);
            }
            for (variable, register) in run.variables().zip(base..) {
                self.displace(run.file, register);
                self.state.set_register(variable, run.file, Some(register));
                self.locks[run.file][usize::from(register)] = Lock::Source;
            }
            self.wish_for(run, base);
        }
        outcome
    }

    /// Clears adjacent registers for a result, and returns the first. It may overlay the sources in `reusable`.
    pub fn reserve(&mut self, run: Run, reusable: &[Variable]) -> Result<u16, NoRoom> {
        let base = self.choose(run, reusable, true).ok_or(NoRoom)?;
        for register in base..base + run.len {
            if self.lock(run.file, register) == Lock::None {
                self.displace(run.file, register);
            }
            self.locks[run.file][usize::from(register)] = Lock::Result;
        }
        self.wish_for(run, base);
        Ok(base)
    }

    /// Finds a place for each variable that has lost its own, and lifts the locks.
    pub fn settle(&mut self) -> Result<(), NoRoom> {
        for (variable, file) in std::mem::take(&mut self.displaced) {
            if self.state.register(variable, file).is_none() && !self.put_in(variable, file) {
                self.evicted.push((variable, file));
            }
        }
        for (variable, file) in std::mem::take(&mut self.evicted) {
            if self.state.places(variable).is_empty() {
                self.put_outside(variable, file, true)?;
            }
        }
        for variable in self.protected_list.drain(..) {
            self.protected.remove(variable);
        }
        for file in File::BOTH {
            self.locks[file].fill(Lock::None);
        }
        Ok(())
    }

    /// Gives `variable` a free register of `file`. Returns whether there was one.
    pub fn put_in(&mut self, variable: Variable, file: File) -> bool {
        let run = Run::single(variable, file);
        let Some(register) = self.choose(run, &[], false) else { return false };
        self.state.set_register(variable, file, Some(register));
        self.wish_for(run, register);
        true
    }

    /// Finds a place for a variable that is nowhere, outside `file` if possible. `may_move_others` allows pushing a
    /// variable that is needed later from the other file into scratch memory.
    pub fn put_outside(&mut self, variable: Variable, file: File, may_move_others: bool) -> Result<(), NoRoom> {
        let other = file.other();
        if self.put_in(variable, other) || (self.drop_duplicate(other) && self.put_in(variable, other)) {
            return Ok(());
        }
        if !self.has_scratch {
            let is_back = self.put_in(variable, file) || (self.drop_duplicate(file) && self.put_in(variable, file));
            return if is_back { Ok(()) } else { Err(NoRoom) };
        }
        let next_use = self.next_use(variable);
        match self.furthest(other).filter(|furthest| may_move_others && furthest.0 > next_use) {
            Some((_, later)) => {
                let register = self.state.register(later, other);
                self.state.set(later, Places { in_slot: true, ..Places::default() });
                self.state.set_register(variable, other, register);
            }
            None => self.state.store(variable),
        }
        Ok(())
    }

    /// Notes that a block at `until`, or a loop that ends there, expects `variable` in `places`.
    pub fn expect(&mut self, variable: Variable, places: Places, until: Position) {
        for file in File::BOTH {
            self.set_wish(variable, file, places.registers[file]);
        }
        self.expected_until[variable] = self.expected_until[variable].max(until);
    }

    /// Suggests `register` for a variable that nothing expects elsewhere.
    pub fn suggest(&mut self, variable: Variable, file: File, register: u16) {
        if self.expected_until[variable] < self.now {
            self.set_wish(variable, file, Some(register));
        }
    }

    pub fn has_wish(&self, variable: Variable, file: File) -> bool {
        self.wishes[variable][file].is_some()
    }

    fn set_wish(&mut self, variable: Variable, file: File, register: Option<u16>) {
        let register = register.filter(|&register| register < self.state.capacity(file));
        self.wishes[variable][file] = register;
        if let Some(register) = register {
            self.wished_by[file][usize::from(register)] = Some(variable);
        }
    }

    /// Has the whole bundle of `run` wish for the registers that go with `base`, apart from columns that are elsewhere.
    fn wish_for(&mut self, run: Run, base: u16) {
        for (variable, register) in self.bundle_at(run, base) {
            let is_elsewhere = !run.contains(variable) && self.state.register(variable, run.file).is_some();
            if let Some(register) = register.filter(|_| !is_elsewhere) {
                self.suggest(variable, run.file, register);
            }
        }
    }

    /// Each column of the bundle of `run`, with its register if `run` starts at `base` and the file reaches that far.
    fn bundle_at(&self, run: Run, base: u16) -> impl Iterator<Item = (Variable, Option<u16>)> + use<> {
        let data = &self.variables.data[run.first];
        let skipped = data.column;
        let width = self.bundles.bundles[data.bundle].columns.len() as u16;
        let first = self.variables.first_column(run.first);
        let capacity = self.state.capacity(run.file);
        let register = move |column: u16| (base + column).checked_sub(skipped).filter(|&register| register < capacity);
        (0..width).map(move |column| (first.plus(column), register(column)))
    }

    /// Frees a register of `file` whose variable is in the other file too. Returns whether there was one.
    fn drop_duplicate(&mut self, file: File) -> bool {
        let unlocked = (0..self.state.capacity(file)).filter(|&register| self.lock(file, register) == Lock::None);
        let mut occupants = unlocked.filter_map(|register| self.state.occupant(file, register));
        let duplicate = occupants.find(|&variable| self.state.register(variable, file.other()).is_some());
        duplicate.inspect(|&variable| self.state.set_register(variable, file, None)).is_some()
    }

    fn displace(&mut self, file: File, register: u16) {
        if let Some(occupant) = self.state.occupant(file, register) {
            self.state.set_register(occupant, file, None);
            self.displaced.push((occupant, file));
        }
    }

    fn lock(&self, file: File, register: u16) -> Lock {
        self.locks[file][usize::from(register)]
    }

    /// Whether the bundle of `run` is aligned if `run` starts at `base`.
    fn is_aligned(&self, run: Run, base: u16) -> bool {
        let data = &self.variables.data[run.first];
        self.bundles.bundles[data.bundle].alignment.allows(base.wrapping_sub(data.column))
    }

    fn allows(&self, run: Run, base: u16) -> bool {
        run.fixed.is_none_or(|fixed| fixed == base) && (run.len == 1 || self.is_aligned(run, base))
    }

    /// Whether a variable other than `variable`, which is yet to die, wishes for `register`.
    fn is_wished_by_another(&self, file: File, register: u16, variable: Variable) -> bool {
        self.wished_by[file][usize::from(register)].is_some_and(|other| {
            other != variable && self.wishes[other][file] == Some(register) && self.variables.data[other].end > self.now
        })
    }

    /// The cheapest first register for `run`.
    fn choose(&self, run: Run, reusable: &[Variable], may_displace: bool) -> Option<u16> {
        if !may_displace && self.state.free(run.file) == 0 {
            return None;
        }
        let bases = 0..(self.state.capacity(run.file) + 1).saturating_sub(run.len);
        let moves = |base: u16| self.cost_now(run, base, reusable).filter(|&cost| may_displace || cost == 0);
        let wish = self.wishes[run.first][run.file].filter(|wish| bases.contains(wish));
        if wish.is_some_and(|wish| moves(wish) == Some(0)) {
            return wish;
        }
        let mut best: Option<(u32, u16)> = None;
        for base in bases {
            let Some(cost) = moves(base).filter(|&cost| best.is_none_or(|best| cost < best.0)) else { continue };
            let candidate = (cost + self.cost_later(run, base), base);
            best = Some(best.map_or(candidate, |best| best.min(candidate)));
        }
        best.map(|(_, base)| base)
    }

    /// The cost of the moves that it takes to have `run` at `base`. `None` if it cannot be there.
    fn cost_now(&self, run: Run, base: u16, reusable: &[Variable]) -> Option<u32> {
        if !self.allows(run, base) {
            return None;
        }
        let mut cost = 0;
        for (variable, register) in run.variables().zip(base..) {
            let occupant = self.state.occupant(run.file, register);
            match self.lock(run.file, register) {
                Lock::None => {}
                Lock::Source if occupant.is_some_and(|source| reusable.contains(&source)) => continue,
                Lock::Source | Lock::Result => return None,
            }
            if occupant != Some(variable) && self.state.register(variable, run.file).is_some() {
                cost += MOVE;
            }
            if let Some(other) = occupant.filter(|&other| !run.contains(other)) {
                let is_in_bundle = self.bundles.bundles[self.variables.data[other].bundle].columns.len() > 1;
                cost += if is_in_bundle { MOVE + BROKEN_BUNDLE } else { MOVE };
            }
        }
        Some(cost)
    }

    /// The risk that having `run` at `base` causes moves later.
    fn cost_later(&self, run: Run, base: u16) -> u32 {
        let file = run.file;
        let is_free =
            |register: u16| register < self.state.capacity(file) && self.state.occupant(file, register).is_none();
        let mut cost = if self.is_aligned(run, base) { 0 } else { APART_FROM_BUNDLE };
        for (variable, register) in self.bundle_at(run, base) {
            let is_wished = register.is_some_and(|register| self.is_wished_by_another(file, register, variable));
            if run.contains(variable) {
                let wish = self.wishes[variable][file];
                cost += if wish.is_some() && wish != register { MISSED_WISH } else { 0 };
                cost += if is_wished { TAKEN_WISH } else { 0 };
                // A dying source's register is better than a free one, which a displaced variable could use.
                cost += u32::from(register.is_some_and(is_free));
            } else if let Some(present) = self.state.register(variable, file) {
                cost += if Some(present) == register { 0 } else { APART_FROM_BUNDLE };
            } else if self.variables.data[variable].end > self.now && (is_wished || !register.is_some_and(is_free)) {
                cost += NO_ROOM_FOR_BUNDLE;
            }
        }
        // Filling a hole exactly leaves the larger ones whole. The end of the file does not count as an edge, so that
        // high registers stay unused.
        let is_free_below = base.checked_sub(1).is_some_and(is_free);
        let is_free_above = self.state.occupant(file, base + run.len).is_none();
        cost + u32::from(is_free_below) + u32::from(is_free_above)
    }
}
