//! Writes a cooperative kernel's accesses to its arrays, so that they have no race and their order does not matter.
//!
//! From one barrier to the next, each array is in one [`Phase`], which says what any work-item may do to it.

use super::generator::Generator;
use super::tree::{Array, Element, Expr, Statement, Update};
use super::value::{Operator, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Anyone reads any element.
    Read,
    /// A work-item has element `(local id * stride + offset) % group size` to itself.
    Own { stride: usize, offset: usize },
    /// Anyone applies this update, which commutes with itself, to any element, and ignores the old value.
    Combine(Update),
    /// Anyone runs a [`Statement::Ticket`].
    Tickets,
}

const OWN_POSITION: Phase = Phase::Own { stride: 1, offset: 0 };

/// The updates whose order does not matter, to floats and to integers.
const EXTREMES: [Update; 2] = [Update::FetchMin, Update::FetchMax];
const COMMUTING: [Update; 9] = [
    Update::FetchAdd,
    Update::FetchAdd,
    Update::FetchSub,
    Update::FetchMin,
    Update::FetchMax,
    Update::FetchAnd,
    Update::FetchOr,
    Update::FetchXor,
    Update::FetchMultiply,
];

impl Generator {
    /// Gives the kernel its global array and up to two shared ones.
    pub fn declare_arrays(&mut self, usual: Type) {
        for number in 0..self.pick(&[1, 1, 2, 2, 2, 2, 2, 3]) {
            let ty = if number == 0 || !self.one_in(4) { usual } else { self.number_type() };
            let is_atomic = !matches!(ty, Type::U8 | Type::I16) && self.one_in(2);
            let is_device_wide = is_atomic && number == 0 && self.one_in(3);
            let array = Array { number, ty, is_atomic, is_device_wide };
            let phase = match number {
                0 if is_device_wide => self.contended_phase(array),
                0 => self.phase(array),
                _ => OWN_POSITION,
            };
            self.arrays.push(array);
            self.phases.push(phase);
        }
        self.scope.arrays = self.arrays.clone();
    }

    fn contended_phase(&mut self, array: Array) -> Phase {
        match array.ty.is_float() {
            true => Phase::Combine(self.pick(&EXTREMES)),
            false if self.one_in(4) => Phase::Tickets,
            false => Phase::Combine(self.pick(&COMMUTING)),
        }
    }

    fn phase(&mut self, array: Array) -> Phase {
        match self.random.usize(..if array.is_atomic { 7 } else { 4 }) {
            0 => Phase::Read,
            1 => OWN_POSITION,
            2 | 3 => {
                // A prime that does not divide the group size permutes the elements.
                let prime = self.pick(&[3, 7, 31]);
                let stride = if self.group_size.is_multiple_of(prime) { 1 } else { prime };
                Phase::Own { stride, offset: self.random.usize(..self.group_size) }
            }
            _ => self.contended_phase(array),
        }
    }

    /// The barrier that it takes to put the arrays in these phases, if it takes one.
    pub fn enter(&mut self, phases: Vec<Phase>) -> Option<Statement> {
        let is_change = self.phases != phases;
        assert!(self.scope.is_converged || !is_change);
        self.phases = phases;
        is_change.then_some(Statement::Barrier)
    }

    /// A write if the phases allow one, a barrier, and a use of an array in its new phase.
    pub fn communicate(&mut self) -> Vec<Statement> {
        let mut statements = Vec::from_iter(self.write());
        statements.push(Statement::Barrier);
        // A barrier does not hold other groups back, so an array that they use too keeps its phase.
        for array in self.arrays.clone().into_iter().filter(|array| !array.is_device_wide) {
            let was_written = self.phases[array.number] != Phase::Read;
            self.phases[array.number] = if was_written && self.one_in(2) { Phase::Read } else { self.phase(array) };
        }
        let array = *self.random.choice(&self.scope.arrays).unwrap();
        statements.extend(self.read_into_variable(array).or_else(|| self.write()));
        statements
    }

    /// Brings what the shared arrays hold at the kernel's end into the variables, where it shows.
    pub fn read_shared_arrays(&mut self) -> Vec<Statement> {
        let mut phases = self.phases.clone();
        phases[1..].fill(Phase::Read);
        let mut statements = Vec::from_iter(self.enter(phases));
        for array in self.arrays.clone().into_iter().skip(1) {
            let mirrored = Expr::Literal(self.group_size - 1, Type::Usize).binary(Operator::Subtract, Expr::LocalId);
            let value = self.load_at(array, mirrored);
            statements.push(self.accumulate(value));
        }
        statements
    }

    fn read_into_variable(&mut self, array: Array) -> Option<Statement> {
        let value = self.load_from(array)?;
        Some(self.accumulate(value))
    }

    fn accumulate(&mut self, value: Expr) -> Statement {
        let variable = self.variable_like(value.ty());
        Statement::Assign(variable, Some(Operator::Add), value.cast(variable.ty))
    }

    fn own_index(&self, stride: usize, offset: usize) -> Expr {
        if (stride, offset) == (1, 0) {
            return Expr::LocalId;
        }
        let scaled = if stride == 1 { Expr::LocalId } else { Expr::LocalId.with(Operator::Multiply, stride) };
        scaled.with(Operator::Add, offset).with(Operator::Remainder, self.group_size)
    }

    /// An index below `bound`.
    fn any_index(&mut self, bound: usize) -> Expr {
        match self.random.usize(..4) {
            0 => Expr::Literal(self.random.usize(..bound), Type::Usize),
            1 => Expr::Uniform.cast(Type::Usize).with(Operator::Remainder, bound),
            _ => self.below(bound).cast(Type::Usize),
        }
    }

    fn load_at(&mut self, array: Array, index: Expr) -> Expr {
        let ordering = self.pick(&["Relaxed", "Relaxed", "Acquire", "SeqCst"]);
        Expr::Load(Element { array, index: Box::new(index), ordering })
    }

    fn load_from(&mut self, array: Array) -> Option<Expr> {
        let index = match self.phases[array.number] {
            Phase::Read => self.any_index(self.group_size),
            Phase::Own { stride, offset } => self.own_index(stride, offset),
            Phase::Combine(_) | Phase::Tickets => return None,
        };
        Some(self.load_at(array, index))
    }

    pub fn load(&mut self) -> Option<Expr> {
        let array = *self.random.choice(&self.scope.arrays)?;
        self.load_from(array)
    }

    /// A load that gives the whole group one value.
    pub fn uniform_load(&mut self) -> Option<Expr> {
        let array = *self.random.choice(&self.scope.arrays)?;
        let index = Expr::Literal(self.random.usize(..self.group_size), Type::Usize);
        (self.phases[array.number] == Phase::Read).then(|| self.load_at(array, index))
    }

    pub fn write(&mut self) -> Option<Statement> {
        let writable = self.scope.arrays.iter().filter(|array| self.phases[array.number] != Phase::Read);
        let array = *self.random.choice(Vec::from_iter(writable))?;
        let ordering = self.pick(&["Relaxed", "Relaxed", "Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"]);
        let element = |index| Element { array, index: Box::new(index), ordering };
        Some(match self.phases[array.number] {
            Phase::Read => unreachable!(),
            Phase::Own { stride, offset } => self.write_own(element(self.own_index(stride, offset))),
            Phase::Combine(update) => {
                let bound = self.pick(&[2, 5, self.group_size]).min(self.group_size);
                let element = element(self.any_index(bound));
                Statement::Update { element, update, operands: vec![self.number(array.ty, 0)], result: None }
            }
            Phase::Tickets => Statement::Ticket(array),
        })
    }

    fn write_own(&mut self, element: Element) -> Statement {
        let Array { ty, is_atomic, .. } = element.array;
        let depth = usize::from(self.one_in(3));
        let value = self.number(ty, depth);
        if !is_atomic {
            let operator = self.one_in(2).then(|| self.accumulator(ty));
            return Statement::Store(element, operator, value);
        }
        if self.one_in(5) {
            let ordering = self.pick(&["Relaxed", "Release", "SeqCst"]);
            return Statement::Store(Element { ordering, ..element }, None, value);
        }
        let update = match ty.is_float() {
            true => self.pick(&[Update::Swap, Update::FetchAdd, Update::FetchSub, Update::FetchMin, Update::FetchMax]),
            false if self.one_in(3) => self.pick(&[Update::Swap, Update::FetchNand, Update::CompareExchange]),
            false => self.pick(&COMMUTING),
        };
        let mut operands = vec![value];
        if update == Update::CompareExchange {
            // It succeeds where the element is odd.
            operands.insert(0, self.load_at(element.array, *element.index.clone()).with(Operator::Or, 1));
        }
        Statement::Update { element, update, operands, result: Some(self.variable_like(ty)) }
    }
}
