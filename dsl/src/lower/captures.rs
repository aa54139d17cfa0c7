//! Which parts of its variables a closure without `move` copies when it is made.
//!
//! rustc captures places, not variables: `*r` where the body goes through a reference, and the value itself where the
//! body consumes it. The variable may then change or die while the closure lives. So a part that the body only reads
//! is copied, which is right for a borrowed `Copy` value too, and any other is reached through a pointer.

use hashbrown::HashSet;
use wavesmith_backend::mir::{Expr, ExprKind, Function, TyKind, Types};

/// The index of a capture, and then of fields within fields.
pub(super) type Path = Vec<u32>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Read,
    /// An element of it is read.
    Indexed,
    /// It is borrowed or changed.
    InPlace,
}

/// What a closure's body does with the captured variables.
pub(super) struct Uses<'a> {
    function: &'a Function,
    types: &'a Types,
    /// The place of each capture.
    variables: &'a [Expr],
    visited: HashSet<(Expr, Use)>,
    /// Each outermost mention of a part, and every expression that is one.
    parts: Vec<(Path, Use)>,
    mentions: Vec<(Path, Expr)>,
}

pub(super) struct Plan {
    /// The parts to copy, each with the expressions that stand for it.
    pub copies: Vec<(Path, Vec<Expr>)>,
    /// For each capture, whether the body needs a pointer to the variable.
    pub pointers: Vec<bool>,
}

impl<'a> Uses<'a> {
    pub fn of(function: &'a Function, types: &'a Types, variables: &'a [Expr]) -> Uses<'a> {
        let (visited, parts, mentions) = Default::default();
        let mut uses = Uses { function, types, variables, visited, parts, mentions };
        uses.visit(function.body, Use::Read);
        uses
    }

    pub fn plan(mut self) -> Plan {
        let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        // A whole sorts before its parts.
        self.parts.sort_by(|a, b| a.0.cmp(&b.0));
        let mut copies: Vec<(Path, Vec<Expr>)> = Vec::new();
        let is_copied = |copies: &[(Path, _)], path: &Path| copies.iter().any(|(whole, _)| path.starts_with(whole));
        for (path, usage) in &self.parts {
            let is_pinned = self.parts.iter().any(|(other, usage)| *usage == Use::InPlace && overlap(path, other));
            if *usage == Use::Read && !is_pinned && !is_copied(&copies, path) {
                let mentions = self.mentions.iter().filter(|(other, _)| other == path);
                copies.push((path.clone(), mentions.map(|&(_, expr)| expr).collect()));
            }
        }
        let mut pointers = vec![false; self.variables.len()];
        self.parts.iter().for_each(|(path, _)| pointers[path[0] as usize] |= !is_copied(&copies, path));
        Plan { copies, pointers }
    }

    fn visit(&mut self, expr: Expr, usage: Use) {
        if !self.visited.insert((expr, usage)) {
            return;
        }
        if let Some(path) = self.path(expr) {
            return self.parts.push((path, usage));
        }
        match self.function[expr].kind {
            ExprKind::Field { base, .. } => self.visit(base, usage),
            ExprKind::Index(base, index) => {
                self.visit(base, if usage == Use::Read { Use::Indexed } else { usage });
                self.visit(index, Use::Read);
            }
            ExprKind::Borrow(place) => self.visit(place, Use::InPlace),
            ExprKind::Assign { place, value } | ExprKind::Update { place, value, .. } => {
                self.visit(place, Use::InPlace);
                self.visit(value, Use::Read);
            }
            ref kind => kind.for_each_operand(|operand| self.visit(operand, Use::Read)),
        }
    }

    /// The part that `expr` is, if it is one. An enum or a union is captured whole.
    fn path(&mut self, expr: Expr) -> Option<Path> {
        let path = match (self.variables.iter().position(|&variable| variable == expr), &self.function[expr].kind) {
            (Some(index), _) => vec![index as u32],
            (None, &ExprKind::Field { base, field, .. }) => {
                let is_struct = matches!(self.types[self.function[base].ty], TyKind::Struct(_));
                [is_struct.then(|| self.path(base))??, vec![field]].concat()
            }
            _ => return None,
        };
        self.mentions.push((path.clone(), expr));
        Some(path)
    }
}
