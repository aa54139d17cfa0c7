//! Writes the ways to read, change, move and call a place.

use super::borrows::Use;
use super::generator::Generator;
use super::types::{Kind, Place, Type};

/// How many uses a place stays recent for.
const MEMORY: usize = 4;

impl Generator {
    pub fn access(&mut self, place: &Place, usage: Use) -> Option<()> {
        self.state.borrows.access(place, usage)?;
        self.state.recent.insert(0, place.clone());
        self.state.recent.truncate(MEMORY);
        Some(())
    }

    /// A place of such a type. Half the time it overlaps a recent one, so that uses meet.
    fn place(&mut self, accepts: impl Fn(&Type) -> bool) -> Option<Place> {
        let mut places = self.state.borrows.places();
        places.retain(|place| accepts(&place.ty));
        let is_recent = |place: &Place| self.state.recent.iter().any(|recent| recent.overlaps(place));
        if places.iter().any(is_recent) && self.random.bool() {
            places.retain(is_recent);
        }
        self.random.choice(places)
    }

    pub fn used_place(&mut self, accepts: impl Fn(&Type) -> bool, usage: Use) -> Option<Place> {
        let place = self.place(accepts)?;
        self.access(&place, usage)?;
        Some(place)
    }

    /// Picks one of the ways to use the place.
    fn one_of(&mut self, place: &Place, ways: Vec<(Use, String)>) -> Option<String> {
        let (usage, text) = self.random.choice(ways)?;
        self.access(place, usage)?;
        Some(text)
    }

    /// A `u32` that comes from one place, or from a closure that is passed as it is written.
    pub fn term(&mut self) -> Option<String> {
        if self.one_in(12) {
            let (text, value) = self.closure_literal()?;
            return Some(format!("{}({text})", self.caller(&value.ty)));
        }
        let is_leaf = |ty: &Type| matches!(ty, Type::Number | Type::Array | Type::Optional | Type::Token);
        let place = self.place(|ty| is_leaf(ty) || ty.is_closure())?;
        let receiver = place.receiver();
        let ways = match place.ty {
            Type::Number => vec![
                (Use::Read, format!("{place}")),
                (Use::Read, format!("{place}")),
                (Use::Read, format!("read(&{place})")),
            ],
            Type::Array => {
                vec![
                    (Use::Read, format!("{receiver}[1]")),
                    (Use::Read, format!("({{ let [_, last] = {place}; last }})")),
                ]
            }
            Type::Token => vec![
                (Use::Read, format!("{receiver}.peek()")),
                (Use::Read, format!("Token::peek(&{place})")),
                (Use::Consume, format!("{receiver}.finish()")),
                (Use::Consume, format!("spend({place})")),
            ],
            Type::Optional => vec![
                (Use::Read, format!("(match {place} {{ Some(ref token) => token.0, None => 3 }})")),
                (Use::Change, format!("{receiver}.take().map_or(4, spend)")),
                (Use::Consume, format!("(match {place} {{ Some(token) => token.finish(), None => 5 }})")),
            ],
            _ => return self.call(&place),
        };
        self.one_of(&place, ways)
    }

    pub fn change(&mut self) -> Option<String> {
        let place = self.place(|ty| matches!(ty, Type::Number | Type::Array | Type::Optional | Type::Token))?;
        let (receiver, amount) = (place.receiver(), self.literal());
        let ways = match place.ty {
            Type::Number => vec![format!("{place} += {amount}"), format!("note(&mut {place}, {amount})")],
            Type::Array => vec![format!("{receiver}[1] += {amount}")],
            Type::Token => vec![format!("{receiver}.bump()")],
            _ => vec![format!("if let Some(token) = &mut {place} {{ token.bump() }}")],
        };
        self.access(&place, Use::Change)?;
        Some(self.random.choice(ways)? + ";\n")
    }

    /// Gives a place a new value, or that of another place.
    pub fn assignment(&mut self) -> Option<String> {
        let place = self.place(|ty| !ty.is_closure())?;
        // A `&mut` would be reborrowed and not moved.
        let value = if !matches!(place.ty, Type::Mutable(_)) && self.one_in(4) {
            self.used_place(|ty| *ty == place.ty, Use::Consume).filter(|source| *source != place)?.to_string()
        } else {
            self.construction(&place.ty)?
        };
        self.access(&place, Use::Assign)?;
        Some(format!("{place} = {value};\n"))
    }

    /// Moves or copies a place to a new variable, by itself or through a pattern that ignores the rest.
    pub fn rebinding(&mut self) -> Option<String> {
        let place = self.place(|_| true)?;
        let (part, before, after) = match place.ty {
            Type::Tuple(_) if self.one_in(2) => (place.clone().and_descendants().swap_remove(1), "(", ", _)"),
            Type::Both(_) if self.one_in(2) => {
                (place.clone().and_descendants().swap_remove(1), "Both { left: ", ", .. }")
            }
            _ => (place.clone(), "", ""),
        };
        self.access(&part, Use::Consume)?;
        let variable = self.state.borrows.declare(self.state.borrows.value_of(&part));
        Some(format!("let {before}mut {variable}{after} = {place};\n"))
    }

    pub fn any_call(&mut self) -> Option<String> {
        let place = self.place(Type::is_closure)?;
        self.call(&place)
    }

    /// Calls the closure, or passes it or a reference to it to a function that does.
    pub fn call(&mut self, place: &Place) -> Option<String> {
        let Type::Closure { kind, .. } = place.ty else { unreachable!("only closures are called") };
        let direct = match kind {
            Kind::Fn => Use::Read,
            Kind::FnMut => Use::Change,
            Kind::FnOnce => Use::Consume,
        };
        let mut ways = vec![(direct, format!("{place}({})", self.literal())); 2];
        ways.push((Use::Consume, format!("{}({place})", self.caller(&place.ty))));
        if kind == Kind::Fn {
            ways.push((Use::Read, format!("{}(&{place})", self.caller(&Type::Closure { kind, is_copy: true }))));
        } else if kind == Kind::FnMut {
            ways.push((Use::Change, format!("{}(&mut {place})", self.caller(&Type::Closure { kind, is_copy: false }))));
        }
        self.one_of(place, ways)
    }

    /// A function of `support.rs` that takes such a closure.
    fn caller(&mut self, ty: &Type) -> &'static str {
        let callers = [
            ("call_fn", Kind::Fn, false),
            ("call_fn_mut", Kind::FnMut, false),
            ("call_and_copy", Kind::FnMut, true),
            ("call_fn_once", Kind::FnOnce, false),
            ("call_copies", Kind::FnOnce, true),
        ];
        let &Type::Closure { kind, is_copy } = ty else { unreachable!("only closures are called") };
        let fitting = callers.into_iter().filter(|&(_, bound, needs_copy)| kind <= bound && (is_copy || !needs_copy));
        self.random.choice(Vec::from_iter(fitting)).unwrap().0
    }
}
