//! Writes a kernel that makes closures, changes what they captured, calls them, and logs all that it can see.
//!
//! A method that gives an `Option` gives `None` if the borrow checker would reject what it chose to write.
//! [`Generator::attempt`] then undoes it and lets it choose again.

use super::borrows::{Borrows, Use, Value};
use super::types::{Place, Type};

/// A variable at the top of the kernel, for one reference to point to.
#[derive(Clone)]
struct Pointee {
    declaration: String,
    /// Its value as a number, if a change to it should be logged.
    digest: Option<String>,
}

/// All that a failed attempt must put back.
#[derive(Clone, Default)]
pub struct State {
    pub borrows: Borrows,
    /// How many closures and functions lie between here and the kernel's own statements.
    pub depth: usize,
    /// How many more closures the program may have.
    pub closures_left: usize,
    /// The places that were used last, which are the likeliest to be used next.
    pub recent: Vec<Place>,
    pub functions: Vec<String>,
    pointees: Vec<Pointee>,
}

pub struct Generator {
    pub random: fastrand::Rng,
    pub state: State,
}

/// The kernel, which is named `case`, and its functions.
pub fn items(seed: u64) -> String {
    let state = State { closures_left: 3, ..State::default() };
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), state };
    let body = generator.kernel_body();
    let State { functions, pointees, .. } = generator.state;
    let declarations = String::from_iter(pointees.iter().map(|pointee| pointee.declaration.as_str()));
    let notes = note_all(pointees.iter().flat_map(|pointee| pointee.digest.clone()).collect());
    // The body has a block of its own, since an `impl Fn` keeps what it borrows until the end of its scope.
    format!(
        "#[kernel]\npub(crate) fn case(logs: &mut [u32]) {{\nlet log = &mut logs[local_id().x];\nlet x = *log;\n\
         {declarations}{{\n{body}}}\n{notes}}}\n{}",
        functions.concat()
    )
}

fn note(value: &str) -> String {
    format!("note(log, {value});\n")
}

/// One statement for them all, which costs rustc less than one for each.
fn note_all(values: Vec<String>) -> String {
    if values.is_empty() { String::new() } else { note(&values.join(" ^ ")) }
}

impl Generator {
    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    /// Runs `write` until it succeeds, at most `tries` times.
    pub fn attempt<T>(&mut self, tries: usize, mut write: impl FnMut(&mut Self) -> Option<T>) -> Option<T> {
        (0..tries).find_map(|_| {
            let before = self.state.clone();
            let written = write(self);
            if written.is_none() {
                self.state = before;
            }
            written
        })
    }

    fn kernel_body(&mut self) -> String {
        let mut body = String::new();
        for _ in 0..2 {
            body.extend(self.attempt(1, Self::declaration));
        }
        for _ in 0..2 {
            body.extend(self.attempt(10, Self::closure_declaration));
            for _ in 0..self.random.usize(..3) {
                body.extend(self.attempt(6, |this| if this.one_in(3) { this.statement() } else { this.assignment() }));
            }
            body.extend(self.attempt(4, Self::any_call).map(|call| note(&call)));
        }
        let (closures, others): (Vec<Place>, _) =
            self.state.borrows.places().into_iter().partition(|place| place.ty.is_closure());
        for place in closures.iter().rev() {
            body.extend(self.attempt(3, |this| this.call(place)).map(|call| note(&call)));
        }
        // What lies behind a reference is logged last, through its own variable.
        let mut digests = Vec::new();
        for place in others.iter().filter(|place| !place.is_behind_reference()) {
            let is_leaf = matches!(place.ty, Type::Number | Type::Array | Type::Optional);
            if is_leaf && self.attempt(1, |this| this.access(place, Use::Read)).is_some() {
                digests.extend(digest(&place.to_string(), &place.ty));
            }
        }
        body + &note_all(digests)
    }

    pub fn ty(&mut self, depth: usize) -> Type {
        let choice = self.random.usize(..if depth == 0 { 8 } else { 20 });
        let mut inner = || self.ty(depth - 1);
        match choice {
            0..3 => Type::Number,
            3..6 => Type::Token,
            6 => Type::Array,
            7 => Type::Optional,
            8..11 => Type::Tuple(Box::new([inner(), inner()])),
            11..13 => Type::Both(Box::new([inner(), inner()])),
            13..15 => Type::Shared(Box::new(inner())),
            15..18 => Type::Mutable(Box::new(inner())),
            _ => Type::Mutable(Box::new(Type::Shared(Box::new(self.ty(0))))),
        }
    }

    pub fn literal(&mut self) -> String {
        format!("{}u32", self.random.u32(2..1000))
    }

    /// A new value of the type.
    pub fn construction(&mut self, ty: &Type) -> Option<String> {
        let is_in_kernel = self.state.depth == 0;
        Some(match ty {
            Type::Number if is_in_kernel && self.one_in(3) => format!("x ^ {}", self.literal()),
            Type::Number => self.literal(),
            Type::Array => format!("[{}, {}]", self.construction(&Type::Number)?, self.literal()),
            Type::Token => format!("Token({})", self.construction(&Type::Number)?),
            Type::Optional => format!("Some({})", self.construction(&Type::Token)?),
            Type::Tuple(fields) => format!("({}, {})", self.construction(&fields[0])?, self.construction(&fields[1])?),
            Type::Both(fields) => {
                format!(
                    "Both {{ left: {}, right: {} }}",
                    self.construction(&fields[0])?,
                    self.construction(&fields[1])?
                )
            }
            Type::Shared(pointee) if is_in_kernel => format!("&{}", self.pointee(pointee, false)?),
            Type::Mutable(pointee) if is_in_kernel => format!("&mut {}", self.pointee(pointee, true)?),
            // A constant lives for ever.
            Type::Shared(pointee) if **pointee == Type::Number => format!("&{}", self.literal()),
            Type::Shared(_) | Type::Mutable(_) | Type::Closure { .. } => return None,
        })
    }

    fn pointee(&mut self, ty: &Type, may_change: bool) -> Option<String> {
        let value = self.construction(ty)?;
        let name = format!("p{}", self.state.pointees.len());
        let digest = digest(&name, ty).filter(|_| may_change);
        self.state.pointees.push(Pointee { declaration: format!("let mut {name} = {value};\n"), digest });
        Some(name)
    }

    fn bind(&mut self, text: String, value: Value) -> String {
        format!("let mut {} = {text};\n", self.state.borrows.declare(value))
    }

    pub fn declaration(&mut self) -> Option<String> {
        let ty = self.ty(2);
        let text = self.construction(&ty)?;
        Some(self.bind(text, Value::without_loans(ty)))
    }

    fn closure_declaration(&mut self) -> Option<String> {
        let (text, value) = self.closure()?;
        Some(self.bind(text, value))
    }

    /// A closure that is made, and then called if it still can be.
    fn inner_closure(&mut self) -> Option<String> {
        let mut text = self.closure_declaration()?;
        let closure = self.state.borrows.places().pop()?;
        text.extend(self.attempt(2, Self::assignment));
        let call = self.attempt(3, |this| this.call(&closure))?;
        Some(text + &self.keep(&call)?)
    }

    /// A statement that makes the number matter.
    fn keep(&mut self, number: &str) -> Option<String> {
        if self.state.depth == 0 {
            return Some(note(number));
        }
        let total = self.attempt(4, |this| this.used_place(|ty| *ty == Type::Number, Use::Change))?;
        Some(format!("{total} += {number};\n"))
    }

    pub fn statements(&mut self, most: usize) -> String {
        let count = self.random.usize(..=most);
        (0..count).flat_map(|_| self.attempt(4, Self::statement)).collect()
    }

    fn statement(&mut self) -> Option<String> {
        match self.random.usize(..14) {
            0..5 => self.change(),
            5..7 => self.assignment(),
            7..9 => self.rebinding(),
            9..11 => self.inner_closure(),
            11 => self.branch(),
            _ => {
                let term = self.term()?;
                self.keep(&term)
            }
        }
    }

    fn branch(&mut self) -> Option<String> {
        let condition = self.term()?;
        let before = self.state.borrows.clone();
        let body = self.statement()?;
        self.state.borrows.end_branch(before);
        Some(format!("if {condition} % 2 == 0 {{\n{body}}};\n"))
    }
}

/// A number that depends on the value at `place`, if the type holds no references.
fn digest(place: &str, ty: &Type) -> Option<String> {
    let of_fields = |names: [&str; 2], fields: &[Type; 2]| {
        let first = digest(&format!("{place}.{}", names[0]), &fields[0])?;
        let second = digest(&format!("{place}.{}", names[1]), &fields[1])?;
        Some(format!("({first} ^ {second})"))
    };
    match ty {
        Type::Number => Some(place.to_owned()),
        Type::Token => Some(format!("{place}.0")),
        Type::Array => Some(format!("{place}[1]")),
        Type::Optional => Some(format!("contents(&{place})")),
        Type::Tuple(fields) => of_fields(["0", "1"], fields),
        Type::Both(fields) => of_fields(["left", "right"], fields),
        Type::Shared(_) | Type::Mutable(_) | Type::Closure { .. } => None,
    }
}
