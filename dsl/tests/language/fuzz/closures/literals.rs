//! Writes closures, and the blocks and functions that they escape from.

use super::borrows::Value;
use super::generator::Generator;
use super::types::{Kind, Type};

/// An expression's text and its value.
type Written = (String, Value);

impl Generator {
    /// An expression that gives a closure.
    pub fn closure(&mut self) -> Option<Written> {
        match self.random.usize(..12) {
            0 | 1 => self.block_that_gives_closure(),
            2 | 3 if self.state.depth == 0 => self.returned_by_function(),
            4 => self.with_weaker_kind(),
            5 => self.wrapped(),
            _ => self.closure_literal(),
        }
    }

    /// A closure that captures something.
    pub fn closure_literal(&mut self) -> Option<Written> {
        self.state.closures_left = self.state.closures_left.checked_sub(1)?;
        let is_move = self.random.usize(..5) < 2;
        let outside = self.state.borrows.begin_closure();
        self.state.depth += 1;
        let statements = self.statements(2);
        let count = self.random.usize(1..3);
        let terms = Vec::from_iter((0..count).flat_map(|_| self.attempt(4, Self::term)));
        self.state.depth -= 1;
        let value = self.state.borrows.end_closure(outside, is_move).filter(|_| !terms.is_empty())?;
        let keyword = if is_move { "move " } else { "" };
        Some((format!("{keyword}|n: u32| {{\n{statements}n + {}\n}}", terms.join(" - ")), value))
    }

    /// A block whose closure outlives the block's variables, and all of those after the first `outer_count`.
    fn escaping(&mut self, outer_count: usize, mut statements: String) -> Option<Written> {
        statements += &self.statements(1);
        // The closure is likely to use the newest variable.
        self.state.recent = Vec::from_iter(self.state.borrows.places().pop());
        let (text, value) = self.attempt(6, |this| {
            let (text, value) = this.closure_literal()?;
            Some((text, this.state.borrows.escape(outer_count, value)?))
        })?;
        Some((format!("{{\n{statements}{text}\n}}"), value))
    }

    fn block_that_gives_closure(&mut self) -> Option<Written> {
        let outer_count = self.state.borrows.variable_count();
        let local = if self.one_in(3) { self.rebinding()? } else { self.declaration()? };
        self.escaping(outer_count, local)
    }

    fn returned_by_function(&mut self) -> Option<Written> {
        let types = Vec::from_iter((0..self.random.usize(1..3)).map(|_| self.ty(2)));
        let arguments = types.iter().map(|ty| self.construction(ty)).collect::<Option<Vec<_>>>()?;

        let caller = std::mem::take(&mut self.state.borrows);
        let declare = |ty: &Type| format!("mut {}: {ty}", self.state.borrows.declare(Value::without_loans(ty.clone())));
        let parameters = Vec::from_iter(types.iter().map(declare)).join(", ");
        self.state.depth += 1;
        let (body, value) = self.escaping(0, String::new())?;
        self.state.depth -= 1;
        self.state.borrows = caller;

        let Type::Closure { kind, is_copy } = value.ty else { unreachable!("the block gives a closure") };
        // Without `move`, a returned closure that is declared `Copy` may not build, and would cost the batch a second try.
        let is_move = body.matches("|n: u32|").count() == body.matches("move |n: u32|").count();
        let bound = self.random.choice([Kind::Fn, Kind::Fn, Kind::FnMut, Kind::FnOnce])?;
        let result = Type::Closure { kind: kind.max(bound), is_copy: is_copy && is_move && !self.one_in(3) };
        let name = format!("make{}", self.state.functions.len());
        self.state.functions.push(format!("\n#[device]\nfn {name}<'a>({parameters}) -> {result} {body}\n"));
        Some((format!("{name}({})", arguments.join(", ")), Value::without_loans(result)))
    }

    /// A closure that takes its kind from the bound of the parameter that it is written for.
    fn with_weaker_kind(&mut self) -> Option<Written> {
        let (text, mut value) = self.closure_literal()?;
        let Type::Closure { kind, .. } = &mut value.ty else { unreachable!("a literal is a closure") };
        *kind = (*kind).max(self.random.choice([Kind::FnMut, Kind::FnOnce])?);
        let function = if *kind == Kind::FnMut { "as_fn_mut" } else { "as_fn_once" };
        Some((format!("{function}({text})"), value))
    }

    /// A closure inside one that a generic function returns. That would keep any loan until the end of its scope.
    fn wrapped(&mut self) -> Option<Written> {
        let (text, value) = self.closure_literal().filter(|(_, value)| value.loans.is_empty())?;
        let (function, kind) = match value.ty {
            Type::Closure { kind: Kind::Fn | Kind::FnMut, .. } if !self.one_in(3) => ("counted", Kind::FnMut),
            _ => ("deferred", Kind::FnOnce),
        };
        Some((format!("{function}({text})"), Value::without_loans(Type::Closure { kind, is_copy: false })))
    }
}
