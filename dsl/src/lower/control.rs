//! Blocks, conditions, loops and jumps.

use wavesmith_backend::mir::{Constant, Expr, ExprKind, Exprs, Label, PointerKind, Ty, UnaryOp};

use super::guard::needs_place;
use super::pattern::{Alternative, borrows};
use super::{Builder, Expect, Result};
use crate::stage::Probe;
use crate::stage::tree::{self, Binding, Kind, Pattern, ProbeId, Statement};

/// A `match` with more arms than this is a flat list of them, so that its depth does not grow with its length.
const NESTED_ARMS: usize = 16;

/// A loop or a labelled block.
pub(super) struct Target {
    label: Label,
    /// Of the value that a `break` gives it.
    expect: Expect,
    is_left: bool,
}

/// A test, and the variables that begin where it has held.
#[derive(Default)]
pub(super) struct Condition {
    /// `None` if it always holds.
    pub test: Option<Expr>,
    pub bindings: Vec<(Binding, Expr)>,
}

/// Everything that a condition needs is declared in `statements`, which stand before the construct that tests it.
impl Builder<'_> {
    fn boolean(&mut self, value: bool) -> Expr {
        self.bits(value.into(), Ty::BOOL)
    }

    pub(super) fn and(&mut self, left: Expr, right: Expr) -> Expr {
        let otherwise = Some(self.boolean(false));
        self.add(ExprKind::If { condition: left, then: right, otherwise }, Ty::BOOL)
    }

    pub(super) fn or(&mut self, left: Expr, right: Expr) -> Expr {
        let then = self.boolean(true);
        self.add(ExprKind::If { condition: left, then, otherwise: Some(right) }, Ty::BOOL)
    }

    pub(super) fn both(&mut self, left: Option<Expr>, right: Option<Expr>) -> Option<Expr> {
        left.zip(right).map(|(left, right)| self.and(left, right)).or(left).or(right)
    }

    pub(super) fn lazy(
        &mut self,
        left: &tree::Expr,
        right: &tree::Expr,
        join: fn(&mut Self, Expr, Expr) -> Expr,
    ) -> Result<Expr> {
        let left = self.expression(left, Expect::Type(Ty::BOOL))?;
        let right = self.expression(right, Expect::Type(Ty::BOOL))?;
        Ok(join(self, left, right))
    }

    /// The condition that one of the alternatives matches.
    pub(super) fn matched(&mut self, mut alternatives: Vec<Alternative>, statements: &mut Vec<Expr>) -> Condition {
        if alternatives.len() == 1
            && let Some(Alternative { test, bindings, .. }) = alternatives.pop()
        {
            return Condition { test, bindings };
        }
        self.declare_unassigned(&alternatives, statements);
        let tests = self.binding_tests(&alternatives);
        Condition { test: self.any(&tests), bindings: Vec::new() }
    }

    pub(super) fn declare_unassigned(&mut self, alternatives: &[Alternative], statements: &mut Vec<Expr>) {
        for &(binding, value) in alternatives.iter().take(1).flat_map(|first| &first.bindings) {
            self.declare_binding(binding, self.ty(value), None, statements);
        }
    }

    /// For each alternative, a test that assigns the variables if it holds.
    pub(super) fn binding_tests(&mut self, alternatives: &[Alternative]) -> Vec<Expr> {
        let test = |alternative: &Alternative| {
            let assigned = self.assigning(&alternative.bindings);
            self.both(alternative.test, assigned).unwrap_or_else(|| self.boolean(true))
        };
        alternatives.iter().map(test).collect()
    }

    /// A test that assigns the variables and holds.
    pub(super) fn assigning(&mut self, bindings: &[(Binding, Expr)]) -> Option<Expr> {
        let mut assignments = Vec::new();
        for &(binding, value) in bindings {
            let place = self.variables[binding as usize]?;
            assignments.push(self.add(ExprKind::Assign { place, value }, Ty::UNIT));
        }
        let holds = self.boolean(true);
        (!assignments.is_empty()).then(|| self.sequence(assignments, holds))
    }

    /// The test alone, which now assigns the variables too, so that a later test can use them.
    fn closed(&mut self, condition: Condition, statements: &mut Vec<Expr>) -> Option<Expr> {
        for &(binding, value) in &condition.bindings {
            self.declare_binding(binding, self.ty(value), None, statements);
        }
        let assigned = self.assigning(&condition.bindings);
        self.both(condition.test, assigned)
    }

    /// Declares the variables of a condition that has held.
    pub(super) fn enter(&mut self, condition: Condition, statements: &mut Vec<Expr>) {
        for (binding, value) in condition.bindings {
            self.declare_binding(binding, self.ty(value), Some(value), statements);
        }
    }

    /// `is_first` says that the condition is evaluated whenever `statements` are.
    pub(super) fn condition(
        &mut self,
        condition: &tree::Expr,
        is_first: bool,
        statements: &mut Vec<Expr>,
    ) -> Result<Condition> {
        match condition.2 {
            Kind::And(left, right) if has_let(condition) => {
                let left = self.condition(left, is_first, statements)?;
                let left = self.closed(left, statements);
                let right = self.condition(right, false, statements)?;
                Ok(Condition { test: self.both(left, right.test), ..right })
            }
            Kind::Test(pattern, value) => {
                let value = self.expression(value, Expect::Any)?;
                let mut evaluation = Vec::new();
                if self.ty(value) == Ty::NEVER {
                    return Err(self.error("this `let` tests a value that is never reached; remove the dead code"));
                }
                let place =
                    self.settle(value, borrows([pattern]), if is_first { statements } else { &mut evaluation })?;
                let evaluated = self.deferred(evaluation, statements);
                let alternatives = self.alternatives(pattern, place, None)?;
                let matched = self.matched(alternatives, statements);
                Ok(Condition { test: self.both(evaluated, matched.test), ..matched })
            }
            _ => Ok(Condition {
                test: Some(self.expression(condition, Expect::Type(Ty::BOOL))?),
                ..Condition::default()
            }),
        }
    }

    /// Splits the `Let` of a scrutinee into a declaration and a test that assigns it and holds.
    fn deferred(&mut self, evaluation: Vec<Expr>, statements: &mut Vec<Expr>) -> Option<Expr> {
        let ExprKind::Let(local, Some(value)) = self.function[*evaluation.first()?].kind else { return None };
        statements.push(self.add(ExprKind::Let(local, None), Ty::UNIT));
        let place = self.add(ExprKind::Local(local), self.ty(value));
        let assignment = self.add(ExprKind::Assign { place, value }, Ty::UNIT);
        let holds = self.boolean(true);
        Some(self.sequence(vec![assignment], holds))
    }

    /// `body`, with the variables of a condition that has held.
    fn guarded(&mut self, condition: Condition, body: &tree::Expr, expect: Expect) -> Result<Expr> {
        let mut statements = Vec::new();
        self.enter(condition, &mut statements);
        let body = self.expression(body, expect)?;
        Ok(self.then(statements, body))
    }

    fn branch(&mut self, test: Option<Expr>, then: Expr, otherwise: Option<Expr>) -> Expr {
        let Some(condition) = test else {
            self.skips_code |= otherwise.is_some_and(|it| !matches!(self.function[it].kind, ExprKind::Unreachable));
            return self.sequence(Vec::new(), then);
        };
        let ty = match otherwise {
            Some(otherwise) if self.ty(then) == Ty::NEVER => self.ty(otherwise),
            Some(_) => self.ty(then),
            None => Ty::UNIT,
        };
        self.add(ExprKind::If { condition, then, otherwise }, ty)
    }

    fn unless(&mut self, test: Expr, otherwise: Expr) -> Expr {
        let failed = self.add(ExprKind::Unary(UnaryOp::Not, test), Ty::BOOL);
        self.branch(Some(failed), otherwise, None)
    }

    /// The value of a test that constants decide before anything else in it is evaluated.
    fn known_truth(&self, test: Expr) -> Option<bool> {
        match self.function[test].kind {
            ExprKind::Constant(Constant::Bits(bits)) => Some(bits != 0),
            ExprKind::Unary(UnaryOp::Not, operand) => self.known_truth(operand).map(|holds| !holds),
            ExprKind::If { condition, then, otherwise: Some(otherwise) } => {
                self.known_truth(if self.known_truth(condition)? { then } else { otherwise })
            }
            _ => None,
        }
    }

    pub(super) fn conditional(
        &mut self,
        condition: &tree::Expr,
        then: &tree::Expr,
        otherwise: Option<&tree::Expr>,
        expect: Expect,
    ) -> Result<Expr> {
        let mut statements = Vec::new();
        let condition = self.condition(condition, true, &mut statements)?;
        // The library chooses its algorithms by type, and those that it does not choose must not count as code.
        if let Some(holds) = condition.test.filter(|_| self.tree.is_library).and_then(|test| self.known_truth(test)) {
            let taken = match (holds, otherwise) {
                (true, _) => self.guarded(condition, then, expect)?,
                (false, Some(otherwise)) => self.expression(otherwise, expect)?,
                (false, None) => self.unit(),
            };
            return Ok(self.sequence(statements, taken));
        }
        let test = condition.test;
        let then = self.guarded(condition, then, expect)?;
        let otherwise = otherwise.map(|otherwise| self.expression(otherwise, expect)).transpose()?;
        let branch = self.branch(test, then, otherwise);
        Ok(self.then(statements, branch))
    }

    pub(super) fn assertion(&mut self, condition: &tree::Expr, panic: &tree::Expr) -> Result<Expr> {
        let condition = self.expression(condition, Expect::Type(Ty::BOOL))?;
        let panic = self.expression(panic, Expect::Nothing)?;
        Ok(self.unless(condition, panic))
    }

    pub(super) fn match_arms(
        &mut self,
        scrutinee: &tree::Expr,
        arms: &[(Pattern, Option<&tree::Expr>, tree::Expr)],
        expect: Expect,
    ) -> Result<Expr> {
        let value = self.expression(scrutinee, Expect::Any)?;
        let mut statements = Vec::new();
        if self.ty(value) == Ty::NEVER {
            self.skips_code = true;
            return Ok(value);
        }
        let borrowed = borrows(arms.iter().map(|(pattern, ..)| pattern));
        let place = if arms.iter().filter_map(|(_, guard, _)| *guard).any(needs_place) {
            // Later arms see what a guard assigns.
            let value = if borrowed == Some(PointerKind::Mut) { self.changeable(value)? } else { value };
            self.pinned(value, &mut statements)
        } else {
            self.settle(value, borrowed, &mut statements)?
        };
        let mut lowered = Vec::with_capacity(arms.len());
        for (index, (pattern, guard, body)) in arms.iter().enumerate() {
            let condition = match guard {
                Some(guard) => self.guard(pattern, place, guard, &mut statements)?,
                None => {
                    let mut alternatives = self.alternatives(pattern, place, None)?;
                    // rustc has checked that what reaches the last arm matches it.
                    if let ([only], true) = (&mut *alternatives, index + 1 == arms.len()) {
                        only.test = None;
                    }
                    self.matched(alternatives, &mut statements)
                }
            };
            lowered.push((condition.test, self.guarded(condition, body, expect)?));
        }
        let unreachable = self.add(ExprKind::Unreachable, Ty::NEVER);
        let chosen = if arms.len() <= NESTED_ARMS {
            lowered.into_iter().rfold(unreachable, |otherwise, (test, body)| self.branch(test, body, Some(otherwise)))
        } else {
            let ty = lowered.iter().map(|&(_, body)| self.ty(body)).find(|&ty| ty != Ty::NEVER).unwrap_or(Ty::NEVER);
            let label = self.function.add_label();
            let arm = |(test, body)| {
                let leave = self.add(ExprKind::Break(label, Some(body)), Ty::NEVER);
                self.branch(test, leave, None)
            };
            let list = lowered.into_iter().map(arm).collect();
            let list = self.sequence(list, unreachable);
            self.add(ExprKind::Labelled(label, list), ty)
        };
        Ok(self.then(statements, chosen))
    }

    pub(super) fn block(&mut self, written: &[Statement], tail: Option<&tree::Expr>, expect: Expect) -> Result<Expr> {
        let mut statements = Vec::with_capacity(written.len() + 1);
        for (index, statement) in written.iter().enumerate() {
            // What follows a jump is never run, and rustc may have given it types that nothing here could.
            if let Some(jump) = self.statement(statement, &mut statements)? {
                self.skips_code |= index + 1 < written.len() || tail.is_some();
                return Ok(self.sequence(statements, jump));
            }
        }
        let last = match (tail, expect) {
            (Some(tail), _) => self.expression(tail, expect)?,
            (None, Expect::Type(ty)) if ty != Ty::UNIT => self.add(ExprKind::Unreachable, Ty::NEVER),
            (None, _) => self.unit(),
        };
        Ok(self.sequence(statements, last))
    }

    /// Adds the statement, or returns the part of it that never finishes.
    fn statement(&mut self, statement: &Statement, statements: &mut Vec<Expr>) -> Result<Option<Expr>> {
        let (value, expect) = match statement {
            Statement::Declare(variables) => {
                for &(binding, probe) in *variables {
                    let ty = self.probed_type(probe)?;
                    self.declare_binding(binding, ty, None, statements);
                }
                return Ok(None);
            }
            Statement::Let(_, value, _) => (value, Expect::Any),
            Statement::Evaluate(value) => (value, Expect::Nothing),
        };
        let value = self.expression(value, expect)?;
        self.location = self.function[value].location;
        match statement {
            _ if self.ty(value) == Ty::NEVER => {
                self.skips_code |= matches!(statement, Statement::Let(_, _, Some(_)));
                return Ok(Some(value));
            }
            Statement::Let(pattern, _, None) => self.bind(pattern, value, statements)?,
            Statement::Let(pattern, _, Some(otherwise)) => {
                let place = self.settle(value, borrows([pattern]), statements)?;
                let alternatives = self.alternatives(pattern, place, None)?;
                let condition = self.matched(alternatives, statements);
                let otherwise = self.expression(otherwise, Expect::Nothing)?;
                self.skips_code |= condition.test.is_none();
                statements.extend(condition.test.map(|test| self.unless(test, otherwise)));
                self.enter(condition, statements);
            }
            _ => statements.push(value),
        }
        Ok(None)
    }

    /// Builds the body of a loop or a labelled block. Gives its label, its body, and its type if it is ever left.
    fn target(
        &mut self,
        expect: Expect,
        body: impl FnOnce(&mut Self, Label) -> Result<Expr>,
    ) -> Result<(Label, Expr, Option<Ty>)> {
        let label = self.function.add_label();
        self.targets.push(Target { label, expect, is_left: false });
        let body = body(self, label)?;
        let is_left = self.targets.pop().is_some_and(|target| target.is_left);
        Ok((label, body, is_left.then_some(if let Expect::Type(ty) = expect { ty } else { Ty::UNIT })))
    }

    pub(super) fn labelled(&mut self, body: &tree::Expr, expect: Expect) -> Result<Expr> {
        let (label, body, ty) = self.target(expect, |this, _| this.expression(body, expect))?;
        Ok(self.add(ExprKind::Labelled(label, body), ty.unwrap_or(self.ty(body))))
    }

    pub(super) fn endless_loop(&mut self, unroll: tree::Unroll, body: &tree::Expr, expect: Expect) -> Result<Expr> {
        let (label, body, ty) = self.target(expect, |this, _| this.expression(body, Expect::Nothing))?;
        self.function.unrolling[label] = unroll;
        Ok(self.add(ExprKind::Loop(label, body), ty.unwrap_or(Ty::NEVER)))
    }

    pub(super) fn while_loop(
        &mut self,
        unroll: tree::Unroll,
        condition: &tree::Expr,
        body: &tree::Expr,
    ) -> Result<Expr> {
        let (label, body, _) = self.target(Expect::Nothing, |this, label| {
            let mut statements = Vec::new();
            let condition = this.condition(condition, true, &mut statements)?;
            let leave = this.add(ExprKind::Break(label, None), Ty::NEVER);
            statements.extend(condition.test.map(|test| this.unless(test, leave)));
            let body = this.guarded(condition, body, Expect::Nothing)?;
            Ok(this.then(statements, body))
        })?;
        self.function.unrolling[label] = unroll;
        Ok(self.add(ExprKind::Loop(label, body), Ty::UNIT))
    }

    /// `loop { if it.is_done() { break } match it.step() { Item(pattern) => body, Skip => {} End => break } }`.
    /// Which variant a step gives is known at compile time for most iterators, which leaves the hand-written loop.
    pub(super) fn for_loop(
        &mut self,
        unroll: tree::Unroll,
        probe: ProbeId,
        pattern: &Pattern,
        items: &tree::Expr,
        body: &tree::Expr,
    ) -> Result<Expr> {
        let Probe::Iteration { into_iterator, is_done, step } = self.probe(probe)? else {
            return Err(self.internal("a probe is not an iteration"));
        };
        let [into_iterator, is_done, step] = [into_iterator, is_done, step].map(|stage| self.function_of(stage));
        let items = self.argument(&into_iterator, 0, items)?;
        let mut before = Vec::new();
        let iterator = self.apply(&into_iterator, [items].into_iter().collect())?;
        let iterator = self.temporary(iterator, &mut before);
        let (label, body, _) = self.target(Expect::Nothing, |this, label| {
            let leave = this.add(ExprKind::Break(label, None), Ty::NEVER);
            let is_done = this.call_on(&is_done, iterator, &[])?;
            let mut statements = vec![this.branch(Some(is_done), leave, None)];
            let step = this.call_on(&step, iterator, &[])?;
            let step = this.temporary(step, &mut statements);
            let end = this.variant_index(this.ty(step), "End")?;
            let item = this.variant_index(this.ty(step), "Item")?;
            let has_ended = this.is_variant(step, end);
            statements.push(this.branch(has_ended, leave, None));
            let has_item = this.is_variant(step, item);
            let item = this.field(step, item, 0);
            let mut inner = Vec::new();
            this.bind(pattern, item, &mut inner)?;
            let body = this.expression(body, Expect::Nothing)?;
            let body = this.then(inner, body);
            let body = this.branch(has_item, body, None);
            Ok(this.sequence(statements, body))
        })?;
        self.function.unrolling[label] = unroll;
        let repeated = self.add(ExprKind::Loop(label, body), Ty::UNIT);
        Ok(self.sequence(before, repeated))
    }

    pub(super) fn break_to(&mut self, target: tree::Target, value: Option<&tree::Expr>) -> Result<Expr> {
        let Some(target) = self.targets.get_mut(target as usize) else {
            return Err(self.internal("a `break` has no target"));
        };
        target.is_left = true;
        let label = target.label;
        let expect = target.expect;
        let value = value.map(|value| self.expression(value, expect)).transpose()?;
        Ok(self.add(ExprKind::Break(label, value), Ty::NEVER))
    }

    pub(super) fn continue_at(&mut self, target: tree::Target) -> Result<Expr> {
        let target = self.targets.get(target as usize).ok_or_else(|| self.internal("a `continue` has no target"))?;
        Ok(self.add(ExprKind::Continue(target.label), Ty::NEVER))
    }

    pub(super) fn return_with(&mut self, value: Option<&tree::Expr>) -> Result<Expr> {
        let value = value.map(|value| self.expression(value, self.result)).transpose()?;
        if let (Expect::Any, Some(value)) = (self.result, value) {
            self.result = Expect::Type(self.ty(value));
        }
        Ok(self.add(ExprKind::Return(value), Ty::NEVER))
    }

    /// `?` on an `Option` or a `Result`.
    pub(super) fn attempt(&mut self, conversion: ProbeId, operand: &tree::Expr) -> Result<Expr> {
        let value = self.expression(operand, Expect::Any)?;
        let mut statements = Vec::new();
        let Expect::Type(result) = self.result else { return Err(self.unknown_closure()) };
        let ty = self.ty(value);
        let place = self.settle(value, None, &mut statements)?;
        let success = self.variant_index(ty, "Some").or_else(|_| self.variant_index(ty, "Ok"))?;
        let failure = 1 - success;
        let has_error = !self.types().fields(ty, failure).is_empty();
        let mut fields: Exprs = has_error.then(|| self.field(place, failure, 0)).into_iter().collect();
        if !matches!(self.probe(conversion)?, Probe::NoConversion) {
            let convert = self.probed_function(conversion)?;
            fields = [self.apply(&convert, fields)?].into_iter().collect();
        }
        let failed = self.add(ExprKind::Aggregate { variant: failure, fields }, result);
        let has_failed = self.is_variant(place, failure);
        let leave = self.add(ExprKind::Return(Some(failed)), Ty::NEVER);
        statements.push(self.branch(has_failed, leave, None));
        let value = self.field(place, success, 0);
        Ok(self.sequence(statements, value))
    }
}

pub(super) fn has_let(condition: &tree::Expr) -> bool {
    match condition.2 {
        Kind::And(left, right) => has_let(right) || has_let(left),
        Kind::Test(..) => true,
        _ => false,
    }
}
