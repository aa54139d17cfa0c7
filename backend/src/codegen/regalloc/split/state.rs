//! Where each variable is, at one point of the walk.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::variables::{File, PerFile, Variable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Register(File, u16),
    /// The variable's own slot in scratch memory.
    Slot,
}

/// Every place that holds a variable's present value. A reload leaves the value where it was too, so that a second
/// eviction costs nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Places {
    pub registers: PerFile<Option<u16>>,
    pub in_slot: bool,
}

impl Places {
    /// The cheapest to read comes first.
    pub fn iter(self) -> impl Iterator<Item = Place> {
        let registers =
            File::BOTH.into_iter().filter_map(move |file| Some(Place::Register(file, self.registers[file]?)));
        registers.chain(self.in_slot.then_some(Place::Slot))
    }

    pub fn is_empty(self) -> bool {
        self == Places::default()
    }

    /// Just one of the places: that in `file` if there is one, or else the cheapest.
    pub fn without_duplicates(self, file: File) -> Places {
        let mut single = Places::default();
        match [file, file.other()].into_iter().find(|&file| self.registers[file].is_some()) {
            Some(file) => single.registers[file] = self.registers[file],
            None => single.in_slot = self.in_slot,
        }
        single
    }

    /// The moves that take a variable from these places to those of `goal`.
    pub fn moves_to(self, goal: Places, variable: Variable) -> impl Iterator<Item = Move> {
        let missing = goal.iter().filter(move |&to| self.iter().all(|place| place != to));
        missing.filter_map(move |to| Some(Move { variable, from: self.iter().next()?, to }))
    }
}

#[derive(Clone, Copy)]
pub struct Move {
    pub variable: Variable,
    pub from: Place,
    pub to: Place,
}

/// Changes are made here first, in any order and with variables left nowhere in between. [`State::take_moves`] then
/// gives the one parallel copy that has the same effect.
pub struct State {
    occupants: PerFile<Vec<Option<Variable>>>,
    free: PerFile<usize>,
    places: SecondaryMap<Variable, Places>,
    /// The variables that have changed since the last moves were taken, and where each was then.
    journal: Vec<(Variable, Places)>,
    in_journal: EntitySet<Variable>,
}

impl State {
    pub fn new(capacity: PerFile<u16>) -> State {
        State {
            occupants: PerFile(capacity.0.map(|registers| vec![None; registers.into()])),
            free: PerFile(capacity.0.map(usize::from)),
            places: SecondaryMap::new(),
            journal: Vec::new(),
            in_journal: EntitySet::new(),
        }
    }

    pub fn capacity(&self, file: File) -> u16 {
        self.occupants[file].len() as u16
    }

    pub fn free(&self, file: File) -> usize {
        self.free[file]
    }

    /// `None` also for a register beyond the file.
    pub fn occupant(&self, file: File, register: u16) -> Option<Variable> {
        *self.occupants[file].get(usize::from(register))?
    }

    pub fn places(&self, variable: Variable) -> Places {
        self.places[variable]
    }

    pub fn register(&self, variable: Variable, file: File) -> Option<u16> {
        self.places[variable].registers[file]
    }

    /// The registers of `places` must be free, or the variable's own.
    pub fn set(&mut self, variable: Variable, places: Places) {
        let before = std::mem::replace(&mut self.places[variable], places);
        if self.in_journal.insert(variable) {
            self.journal.push((variable, before));
        }
        for file in File::BOTH {
            if let Some(register) = before.registers[file] {
                self.occupants[file][usize::from(register)] = None;
                self.free[file] += 1;
            }
            if let Some(register) = places.registers[file] {
                let evicted = self.occupants[file][usize::from(register)].replace(variable);
                debug_assert!(evicted.is_none(), "two variables are in one register");
                self.free[file] -= 1;
            }
        }
    }

    pub fn set_register(&mut self, variable: Variable, file: File, register: Option<u16>) {
        let mut places = self.places[variable];
        places.registers[file] = register;
        self.set(variable, places);
    }

    pub fn store(&mut self, variable: Variable) {
        self.set(variable, Places { in_slot: true, ..self.places[variable] });
    }

    pub fn release(&mut self, variable: Variable) {
        self.set(variable, Places::default());
    }

    /// The moves for all changes since the last call. A variable that was nowhere then needs none.
    pub fn take_moves(&mut self) -> Vec<Move> {
        let mut moves = Vec::new();
        for (variable, before) in self.journal.drain(..) {
            self.in_journal.remove(variable);
            moves.extend(before.moves_to(self.places[variable], variable));
        }
        moves
    }

    /// For changes that the code makes by itself, such as the definition of a result.
    pub fn forget_changes(&mut self) {
        for (variable, _) in self.journal.drain(..) {
            self.in_journal.remove(variable);
        }
    }
}
