//! The types of what closures capture, and the places inside a variable.

use std::fmt::{self, Display};

#[derive(Clone, PartialEq)]
pub enum Type {
    /// `u32`
    Number,
    /// `[u32; 2]`, which is captured whole.
    Array,
    /// `Option<Token>`, which is captured whole.
    Optional,
    Token,
    Tuple(Box<[Type; 2]>),
    Both(Box<[Type; 2]>),
    Shared(Box<Type>),
    Mutable(Box<Type>),
    /// From `u32` to `u32`.
    Closure {
        kind: Kind,
        is_copy: bool,
    },
}

/// The traits that call a closure. One of an earlier kind has the later ones too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Fn,
    FnMut,
    FnOnce,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Field(&'static str),
    ThroughShared,
    ThroughMutable,
}

/// A variable, or what fields and references lead to from one.
#[derive(Clone, PartialEq)]
pub struct Place {
    /// The variable's position among those in scope, which also names it.
    pub variable: usize,
    pub steps: Vec<Step>,
    pub ty: Type,
}

impl Type {
    pub fn is_copy(&self) -> bool {
        match self {
            Type::Number | Type::Array | Type::Shared(_) => true,
            Type::Optional | Type::Token | Type::Both(_) | Type::Mutable(_) => false,
            Type::Tuple(fields) => fields.iter().all(Type::is_copy),
            Type::Closure { is_copy, .. } => *is_copy,
        }
    }

    pub fn is_closure(&self) -> bool {
        matches!(self, Type::Closure { .. })
    }

    fn children(&self) -> Vec<(Step, &Type)> {
        match self {
            Type::Token => vec![(Step::Field("0"), &Type::Number)],
            Type::Tuple(fields) => vec![(Step::Field("0"), &fields[0]), (Step::Field("1"), &fields[1])],
            Type::Both(fields) => vec![(Step::Field("left"), &fields[0]), (Step::Field("right"), &fields[1])],
            Type::Shared(pointee) => vec![(Step::ThroughShared, pointee)],
            Type::Mutable(pointee) => vec![(Step::ThroughMutable, pointee)],
            Type::Number | Type::Array | Type::Optional | Type::Closure { .. } => Vec::new(),
        }
    }
}

/// As a signature writes it, with the lifetime `'a`.
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Number => write!(f, "u32"),
            Type::Array => write!(f, "[u32; 2]"),
            Type::Optional => write!(f, "Option<Token>"),
            Type::Token => write!(f, "Token"),
            Type::Tuple(fields) => write!(f, "({}, {})", fields[0], fields[1]),
            Type::Both(fields) => write!(f, "Both<{}, {}>", fields[0], fields[1]),
            Type::Shared(pointee) => write!(f, "&'a {pointee}"),
            Type::Mutable(pointee) => write!(f, "&'a mut {pointee}"),
            Type::Closure { kind, is_copy: true } => write!(f, "impl {kind:?}(u32) -> u32 + Copy"),
            Type::Closure { kind, is_copy: false } => write!(f, "impl {kind:?}(u32) -> u32"),
        }
    }
}

impl Step {
    pub fn is_dereference(&self) -> bool {
        !matches!(self, Step::Field(_))
    }
}

impl Place {
    pub fn whole(variable: usize, ty: Type) -> Place {
        Place { variable, steps: Vec::new(), ty }
    }

    /// Itself, and every place that it leads to.
    pub fn and_descendants(self) -> Vec<Place> {
        let mut places = vec![self.clone()];
        for (step, ty) in self.ty.children() {
            let steps = [&self.steps[..], &[step]].concat();
            places.extend(Place { variable: self.variable, steps, ty: ty.clone() }.and_descendants());
        }
        places
    }

    /// Whether `other` is this place or a descendant.
    pub fn leads_to(&self, other: &Place) -> bool {
        self.variable == other.variable && other.steps.starts_with(&self.steps)
    }

    pub fn overlaps(&self, other: &Place) -> bool {
        self.leads_to(other) || other.leads_to(self)
    }

    pub fn is_behind_reference(&self) -> bool {
        self.steps.iter().any(Step::is_dereference)
    }

    pub fn is_read_only(&self) -> bool {
        self.steps.contains(&Step::ThroughShared)
    }

    /// As the receiver of a method, which rustc dereferences by itself.
    pub fn receiver(&self) -> String {
        let mut text = format!("v{}", self.variable);
        for step in &self.steps {
            if let Step::Field(name) = step {
                text = format!("{text}.{name}");
            }
        }
        text
    }
}

/// Spells out the dereferences after the last field, and leaves the others to rustc.
impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.steps.iter().rev().take_while(|step| step.is_dereference()).count() {
            0 => write!(f, "{}", self.receiver()),
            stars => write!(f, "({}{})", "*".repeat(stars), self.receiver()),
        }
    }
}
