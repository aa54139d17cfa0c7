//! A borrow checker for generated code, which follows the Rust Reference's rules for what a closure captures.
//!
//! It decides only which programs are written: rustc has the last word on each, and on what it means. Only closures
//! hold loans. References point to variables that nothing else mentions until the kernel's end.

use super::types::{Kind, Place, Step, Type};

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// It is borrowed with `&`, or copied.
    Read,
    Assign,
    /// It is borrowed with `&mut`, or changed in place.
    Change,
    /// It is moved, unless it is `Copy`.
    Consume,
}

#[derive(Clone)]
pub struct Loan {
    place: Place,
    is_mutable: bool,
}

/// What the checker knows about the value of an expression.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub loans: Vec<Loan>,
}

#[derive(Clone)]
struct Variable {
    value: Value,
    /// Whether something has conflicted with one of its loans, so that it cannot be used again.
    is_dead: bool,
    /// Nothing may conflict with the loans of a closure before its first use, so that each closure is used.
    is_used: bool,
}

/// The state at one point of a function.
#[derive(Clone, Default)]
pub struct Borrows {
    variables: Vec<Variable>,
    moved: Vec<Place>,
    /// Every use so far in the innermost closure.
    uses: Vec<(Place, Use)>,
}

impl Value {
    pub fn without_loans(ty: Type) -> Value {
        Value { ty, loans: Vec::new() }
    }
}

impl Loan {
    /// Whether the loan is of what a reference in `place` points to, and so survives an assignment to `place`.
    fn is_beyond(&self, place: &Place) -> bool {
        place.leads_to(&self.place) && self.place.steps[place.steps.len()..].iter().any(Step::is_dereference)
    }

    fn forbids(&self, place: &Place, usage: Use) -> bool {
        self.place.overlaps(place)
            && match usage {
                Use::Read => self.is_mutable,
                Use::Assign => !self.is_beyond(place),
                Use::Change | Use::Consume => true,
            }
    }
}

impl Borrows {
    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub fn declare(&mut self, value: Value) -> Place {
        let place = Place::whole(self.variables.len(), value.ty.clone());
        self.variables.push(Variable { value, is_dead: false, is_used: false });
        place
    }

    fn whole(&self, variable: usize) -> Place {
        Place::whole(variable, self.variables[variable].value.ty.clone())
    }

    /// Every place in scope, whether or not it can be used.
    pub fn places(&self) -> Vec<Place> {
        (0..self.variables.len()).flat_map(|variable| self.whole(variable).and_descendants()).collect()
    }

    pub fn value_of(&self, place: &Place) -> Value {
        Value { ty: place.ty.clone(), loans: self.variables[place.variable].value.loans.clone() }
    }

    /// Records the use, or gives `None` if it is not allowed. The state is then spoilt.
    pub fn access(&mut self, place: &Place, usage: Use) -> Option<()> {
        let usage = if usage == Use::Consume && place.ty.is_copy() { Use::Read } else { usage };
        let is_allowed = match usage {
            Use::Read => true,
            Use::Assign | Use::Change => !place.is_read_only(),
            Use::Consume => !place.is_behind_reference(),
        };
        if usage == Use::Assign {
            self.moved.retain(|moved| !place.leads_to(moved));
        }
        let is_moved = self.moved.iter().any(|moved| moved.overlaps(place));
        if !is_allowed || is_moved || self.variables[place.variable].is_dead {
            return None;
        }
        self.variables[place.variable].is_used = true;
        for variable in &mut self.variables {
            if variable.value.loans.iter().any(|loan| loan.forbids(place, usage)) {
                variable.is_used.then_some(())?;
                variable.is_dead = true;
            }
            if usage == Use::Assign {
                variable.value.loans.retain(|loan| !loan.is_beyond(place));
            }
        }
        if usage == Use::Consume {
            self.moved.push(place.clone());
        }
        self.uses.push((place.clone(), usage));
        Some(())
    }

    /// Ends the scope of all but the first `count` variables.
    pub fn end_scope(&mut self, count: usize) {
        self.variables.truncate(count);
        self.moved.retain(|place| place.variable < count);
        self.uses.retain(|(place, _)| place.variable < count);
    }

    /// The same, for a scope that gives a value. `None` if that borrows a variable of the scope.
    pub fn escape(&mut self, count: usize, mut value: Value) -> Option<Value> {
        self.end_scope(count);
        value.loans.retain(|loan| loan.place.variable < count || !loan.place.is_behind_reference());
        value.loans.iter().all(|loan| loan.place.variable < count).then_some(value)
    }

    /// Ends a branch that began in the state `before`, and that may not be taken.
    pub fn end_branch(&mut self, before: Borrows) {
        self.end_scope(before.variables.len());
        self.moved.extend(before.moved);
        for (variable, earlier) in self.variables.iter_mut().zip(before.variables) {
            variable.value = earlier.value;
        }
    }

    /// Begins the body of a closure, and gives the state around it.
    pub fn begin_closure(&mut self) -> Borrows {
        let outside = self.clone();
        self.uses.clear();
        outside
    }

    /// Ends the body, and makes the closure in the state `outside`.
    pub fn end_closure(&mut self, outside: Borrows, is_move: bool) -> Option<Value> {
        self.end_scope(outside.variables.len());
        let uses = std::mem::replace(self, outside).uses;
        let kind = match uses.iter().map(|&(_, usage)| usage).max() {
            None | Some(Use::Read) => Kind::Fn,
            Some(Use::Assign | Use::Change) => Kind::FnMut,
            Some(Use::Consume) => Kind::FnOnce,
        };
        let captures = self.captures(uses, is_move);
        let mut is_copy = true;
        let mut loans = Vec::new();
        for (place, usage) in &captures {
            self.access(place, *usage)?;
            is_copy &= *usage == Use::Read || *usage == Use::Consume && place.ty.is_copy();
            loans.extend(self.value_of(place).loans);
            // What a `&` points to outlives the `&`, whatever happens to that.
            if *usage != Use::Consume && !place.is_read_only() {
                loans.push(Loan { place: place.clone(), is_mutable: *usage == Use::Change });
            }
        }
        let captures_conflict = captures.iter().any(|(place, _)| self.variables[place.variable].is_dead);
        (!captures_conflict).then_some(Value { ty: Type::Closure { kind, is_copy }, loans })
    }

    /// The disjoint places that a closure captures, each with the strongest use of anything in it.
    fn captures(&self, uses: Vec<(Place, Use)>, is_move: bool) -> Vec<(Place, Use)> {
        let capture = |(place, usage): (Place, Use)| match usage {
            _ if is_move => (self.before_first_dereference(&place), Use::Consume),
            Use::Assign => (place, Use::Change),
            _ => (place, usage),
        };
        let mut wanted = Vec::from_iter(uses.into_iter().map(capture));
        wanted.sort_by_key(|(place, _)| place.steps.len());
        let mut captures: Vec<(Place, Use)> = Vec::new();
        for (place, usage) in wanted {
            match captures.iter_mut().find(|(ancestor, _)| ancestor.leads_to(&place)) {
                Some((_, strongest)) => *strongest = usage.max(*strongest),
                None => captures.push((place, usage)),
            }
        }
        captures
    }

    fn before_first_dereference(&self, place: &Place) -> Place {
        let ancestors = self.whole(place.variable).and_descendants().into_iter();
        ancestors.rev().find(|ancestor| ancestor.leads_to(place) && !ancestor.is_behind_reference()).unwrap()
    }
}
