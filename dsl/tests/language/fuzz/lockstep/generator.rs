//! Writes the statements of a cooperative kernel that ends, and in which no work-item misses a barrier.
//!
//! A barrier stands only where the group is *converged*: every work-item that has not ended comes there. So the
//! conditions around it are the same in the whole group, and so are those around any exit that could skip it.

use super::memory::Phase;
use super::tree::{Array, Callee, Expr, Kernel, LoopKind, Name, Statement, Variable};
use super::value::{Operator, Type};

/// What an exit can leave.
#[derive(Clone)]
struct Enclosure {
    kind: EnclosureKind,
    /// Whether its body may hold barriers.
    is_converged: bool,
    /// What the code at its start and behind its end takes the arrays' phases to be.
    phases: Vec<Phase>,
}

#[derive(Clone, Copy)]
enum EnclosureKind {
    Loop(Name),
    Block(Name),
    /// The body of a function or closure, with its parameter.
    Body(Variable),
}

/// What code may mention where it stands.
#[derive(Clone, Default)]
pub struct Scope {
    /// Those that can be assigned.
    pub variables: Vec<Variable>,
    /// A loop's counter is the same in all the lanes that are in the loop.
    pub counters: Vec<Variable>,
    pub arrays: Vec<Array>,
    /// Whether lanes without a work-item may be on, inside `wave::whole`.
    pub is_whole_wave: bool,
    pub is_converged: bool,
    enclosures: Vec<Enclosure>,
}

pub struct Generator {
    pub random: fastrand::Rng,
    pub scope: Scope,
    pub group_size: usize,
    /// All of the kernel's, and the phase of each.
    pub arrays: Vec<Array>,
    pub phases: Vec<Phase>,
    /// How many more statements the kernel may have.
    fuel: usize,
    names: Name,
}

pub fn kernel(mut random: fastrand::Rng) -> Kernel {
    let any_size = random.usize(2..150);
    let group_size = random.choice([32, 33, 64, 65, 96, 128, any_size, any_size, any_size]).unwrap();
    let scope = Scope { is_converged: true, ..Scope::default() };
    let mut generator = Generator { random, scope, group_size, arrays: vec![], phases: vec![], fuel: 6, names: 0 };

    let usual = generator.number_type();
    let variables = [Type::U32, usual, usual].map(|ty| generator.fresh(ty));
    generator.scope.variables = variables.to_vec();
    generator.declare_arrays(usual);

    let mut body = Vec::new();
    while generator.fuel > 0 {
        body.extend(generator.statement());
    }
    body.extend(generator.read_shared_arrays());
    let groups = generator.pick(&[1, 1, 2]);
    Kernel { groups, group_size, declares_group_size: generator.one_in(2), variables, arrays: generator.arrays, body }
}

impl Generator {
    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn number_type(&mut self) -> Type {
        use Type::{F32, F64, I16, I32, I64, U8, U32, U64};
        self.pick(&[U32, U32, U32, I32, I32, U64, I64, U8, I16, F32, F32, F64])
    }

    fn fresh_name(&mut self) -> Name {
        self.names += 1;
        self.names
    }

    pub fn fresh(&mut self, ty: Type) -> Variable {
        Variable { name: self.fresh_name(), ty }
    }

    pub fn variable(&mut self) -> Variable {
        *self.random.choice(&self.scope.variables).unwrap()
    }

    /// One of this type if there is one. Every cast that it saves shortens rustc's work.
    pub fn variable_like(&mut self, ty: Type) -> Variable {
        let fitting = Vec::from_iter(self.scope.variables.iter().copied().filter(|variable| variable.ty == ty));
        self.random.choice(fitting).unwrap_or_else(|| self.variable())
    }

    /// Runs `write`, and then puts the scope back.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }

    fn statement(&mut self) -> Vec<Statement> {
        self.fuel = self.fuel.saturating_sub(1);
        let kinds = if self.fuel > 0 { 40 } else { 21 };
        let statement = match self.random.usize(..kinds) {
            0..9 => self.assignment(),
            9 => self.exchange(),
            10..16 => self.write().unwrap_or_else(|| self.assignment()),
            16..20 if self.scope.is_converged => return self.communicate(),
            16..20 => self.assignment(),
            20 => self.assertion(),
            21..28 => self.branch(),
            28..30 => self.selection(),
            30..35 => self.repetition(),
            35 => {
                let label = self.fresh_name();
                let is_converged = self.may_stay_converged();
                Statement::Block(label, self.enclosed(EnclosureKind::Block(label), is_converged))
            }
            _ => self.call(),
        };
        vec![statement]
    }

    /// Mostly a compound one, so that earlier results stay in the variable.
    fn assignment(&mut self) -> Statement {
        let variable = self.variable();
        let operator = (!self.one_in(6)).then(|| self.accumulator(variable.ty));
        let value = if self.one_in(4) { self.number(variable.ty, 1) } else { self.cross_lane(variable.ty, 1) };
        Statement::Assign(variable, operator, value)
    }

    fn exchange(&mut self) -> Statement {
        let (function, others) = self.shuffle();
        Statement::Exchange(self.scope.variables.clone(), function, others)
    }

    /// Fails in few lanes.
    fn assertion(&mut self) -> Statement {
        Statement::Assert(self.below(23).with(Operator::Unequal, 5))
    }

    fn may_stay_converged(&mut self) -> bool {
        self.scope.is_converged && self.one_in(2)
    }

    fn branch(&mut self) -> Statement {
        let is_uniform = self.one_in(4);
        let condition = if is_uniform { self.uniform_condition() } else { self.condition(1) };
        self.scoped(|this| {
            this.scope.is_converged &= is_uniform;
            let then = this.arm();
            let otherwise = if this.one_in(3) { this.block() } else { Vec::new() };
            Statement::If(condition, [then, otherwise])
        })
    }

    fn selection(&mut self) -> Statement {
        let scrutinee = self.below(5);
        let guard = self.condition(1);
        self.scoped(|this| {
            this.scope.is_converged = false;
            Statement::Match { scrutinee, guard, arms: [this.block(), this.arm(), this.arm()] }
        })
    }

    /// A number of turns, which is the same in the whole group if the body is to be converged.
    fn turns(&mut self, is_converged: bool) -> Expr {
        match self.random.usize(..4) {
            0 => Expr::Literal(self.random.usize(2..4), Type::U32),
            1 => self.uniform_below(3).with(Operator::Add, 1),
            _ if is_converged => self.uniform_below(4),
            _ => self.below(4).cast(Type::U32),
        }
    }

    fn repetition(&mut self) -> Statement {
        let is_converged = self.may_stay_converged();
        let counter = self.fresh(Type::U32);
        let limit = self.turns(is_converged);
        let kind = match self.one_in(3) {
            true if is_converged => LoopKind::While(self.uniform_condition()),
            true => LoopKind::While(self.condition(1)),
            false => LoopKind::For,
        };
        let body = self.scoped(|this| {
            this.scope.counters.push(counter);
            this.enclosed(EnclosureKind::Loop(counter.name), is_converged)
        });
        Statement::Loop { counter, kind, limit, body }
    }

    fn call(&mut self) -> Statement {
        let is_converged = self.may_stay_converged();
        let variable = self.variable();
        let parameter = self.fresh(variable.ty);
        let callee = match self.random.usize(..3) {
            0 => Callee::Function(*self.random.choice(&self.scope.arrays).unwrap(), self.random.usize(1..3)),
            1 => Callee::Twice,
            _ => Callee::Fold(self.turns(is_converged)),
        };
        let body = self.scoped(|this| {
            if let Callee::Function(array, _) = callee {
                this.scope = Scope { arrays: vec![array], ..Scope::default() };
            }
            // The call's result replaces whatever a closure would assign to the variable.
            this.scope.variables.retain(|other| other.name != variable.name);
            this.scope.variables.push(parameter);
            this.scope.enclosures.clear();
            this.enclosed(EnclosureKind::Body(parameter), is_converged)
        });
        Statement::Call { variable, callee, parameter, body }
    }

    /// A body that often has a branch, which may leave it.
    fn enclosed(&mut self, kind: EnclosureKind, is_converged: bool) -> Vec<Statement> {
        self.scoped(|this| {
            this.scope.is_converged = is_converged;
            this.scope.enclosures.push(Enclosure { kind, is_converged, phases: this.phases.clone() });
            let mut body = if this.one_in(2) { this.block() } else { Vec::new() };
            if this.fuel > 0 && !this.one_in(3) {
                this.fuel -= 1;
                body.push(this.branch());
            }
            body.extend(this.block());
            body
        })
    }

    /// Leaves the arrays in the phases that it found them in.
    fn block(&mut self) -> Vec<Statement> {
        let phases = self.phases.clone();
        let mut block = self.statement();
        while self.fuel > 0 && self.one_in(3) {
            block.extend(self.statement());
        }
        block.extend(self.enter(phases));
        block
    }

    /// A block that may end in an exit.
    fn arm(&mut self) -> Vec<Statement> {
        let may_leave = |enclosure: &&Enclosure| self.scope.is_converged || !enclosure.is_converged;
        let enclosures = Vec::from_iter(self.scope.enclosures.iter().filter(may_leave).cloned());
        let is_in_body = self.scope.enclosures.iter().any(|enclosure| matches!(enclosure.kind, EnclosureKind::Body(_)));
        if !is_in_body && !self.scope.is_converged && self.one_in(6) {
            return [self.block(), vec![Statement::Finish]].concat();
        }
        let Some(enclosure) = self.random.choice(enclosures).filter(|_| !self.one_in(4)) else { return self.block() };
        let mut block = if self.one_in(3) { Vec::new() } else { self.block() };
        let phases = self.phases.clone();
        block.extend(self.enter(enclosure.phases));
        block.push(match enclosure.kind {
            EnclosureKind::Loop(label) if self.one_in(2) => Statement::Continue(label),
            EnclosureKind::Loop(label) | EnclosureKind::Block(label) => Statement::Break(label),
            EnclosureKind::Body(parameter) => Statement::Return(parameter, self.number(parameter.ty, 0)),
        });
        self.phases = phases;
        block
    }
}
