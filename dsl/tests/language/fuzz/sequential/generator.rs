//! Writes a kernel that rustc accepts and that ends. It keeps to the borrow checker's rules by hiding a variable, or
//! forbidding writes to it, wherever it is borrowed.

use super::types::{Type, U32, U64};

/// The 32-bit types are the most common, as they are in kernels, and the 128-bit ones make the most code.
const INTEGERS: &str = "u8 u8 i8 i8 u16 u16 i16 i16 u32 u32 u32 u32 i32 i32 i32 u64 u64 i64 i64 usize isize u128 i128";

#[derive(Clone)]
pub struct Variable {
    /// Its place, which is `(*name)` for a reference.
    pub name: String,
    pub ty: Type,
    pub is_writable: bool,
    /// Whether it is behind a `&mut`, which a `move` closure would take away.
    pub is_indirect: bool,
}

/// What code may mention where it stands.
#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Whether `log`, a `&mut u64`, is free.
    pub may_log: bool,
    /// Each with the type of its value, or none if it is a loop that can also be continued.
    pub labels: Vec<(String, Option<Type>)>,
    /// What `return` takes, in a function or closure that gives a value.
    pub result: Option<Type>,
}

pub struct Generator {
    pub random: fastrand::Rng,
    pub scope: Scope,
    /// How many more operations the statement may have.
    pub fuel: usize,
    /// Whether the function `generic` has been written.
    pub has_generic: bool,
    may_spill: bool,
    /// The numbers that the function mostly uses, so that its variables meet.
    favourites: Vec<Type>,
    names: usize,
}

/// A statement at the top of a function, and the simplest one that can take its place.
#[derive(Clone)]
pub struct Line {
    pub text: String,
    pub simplest: String,
}

/// The source of one seed: a generic function, a plain one, and a kernel that calls both.
pub fn lines(seed: u64) -> Vec<Line> {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        scope: Scope::default(),
        fuel: 0,
        has_generic: false,
        may_spill: false,
        favourites: vec![U32],
        names: 0,
    };
    generator.favourites = (0..3).map(|_| generator.any_number()).collect();
    generator.may_spill = generator.one_in(3);
    let (generic, (plain, parameters)) = (generator.generic(), generator.plain());
    [generic, plain, generator.kernel(&parameters)].concat()
}

fn fixed(text: &str) -> Line {
    Line { text: text.to_owned(), simplest: text.to_owned() }
}

fn removable(text: String) -> Line {
    Line { text, simplest: String::new() }
}

impl Generator {
    fn generic(&mut self) -> Vec<Line> {
        self.favourites.extend([Type::Parameter, Type::Parameter, Type::Parameter]);
        self.scope = Scope { may_log: true, result: Some(Type::Parameter), ..Scope::default() };
        self.add("x", Type::Parameter, true);
        self.add("all", Type::Array(Box::new(Type::Parameter), 2), true);
        self.add("a", U64, false);
        let mut lines =
            vec![fixed("#[device]\nfn generic<T: Number>(mut x: T, mut all: [T; 2], a: u64, log: &mut u64) -> T {")];
        lines.extend(self.body(0, 2));
        lines.push(fixed("x\n}"));
        self.favourites.retain(|ty| *ty != Type::Parameter);
        self.has_generic = true;
        lines
    }

    /// With the types of its first two parameters.
    fn plain(&mut self) -> (Vec<Line>, [Type; 2]) {
        let (value, pointee, result) = (self.ty(2), self.ty(1), self.ty(0));
        let result = self.random.choice([Type::Option, Type::Result, |ty: Box<Type>| *ty]).unwrap()(Box::new(result));
        self.scope = Scope { may_log: true, result: Some(result.clone()), ..Scope::default() };
        self.add("a", U64, false);
        self.add("x", value.clone(), true);
        self.add_indirect("(*y)", pointee.clone());
        let signature = format!("fn plain(mut x: {value}, y: &mut {pointee}, a: u64, log: &mut u64) -> {result}");
        let mut lines = vec![fixed(&format!("#[device]\n{signature} {{"))];
        lines.extend(self.body(0, 2));
        self.fuel = 2;
        lines.extend([Line { text: self.expression(&result), simplest: "panic!()".to_owned() }, fixed("}")]);
        (lines, [value, pointee])
    }

    fn kernel(&mut self, [value, pointee]: &[Type; 2]) -> Vec<Line> {
        self.scope = Scope { may_log: true, ..Scope::default() };
        ["a", "b", "uniform"].into_iter().for_each(|name| self.add(name, U64, false));
        let in_memory = [
            ("row.bytes", Type::Array(Box::new(Type::Integer("i8")), 3)),
            ("row.words", Type::Array(Box::new(U32), 4)),
            ("row.pair", Type::Pair(Box::new([Type::Integer("u16"), Type::Integer("i64")]))),
        ];
        in_memory.into_iter().for_each(|(name, ty)| self.add_indirect(name, ty));
        let (log, end) = if self.one_in(2) { ("&mut row.log", "}") } else { ("&mut 0_u64", "row.log = *log;\n}") };
        // With a group size, arrays may go to shared memory. The host runs that group on one row at a time.
        let options = [self.random.bool().then_some("group_size = 40"), self.may_spill.then_some("spill")];
        let options = Vec::from_iter(options.into_iter().flatten()).join(", ");
        let mut lines = vec![fixed(&format!(
            "#[kernel({options})]\npub(crate) fn case(uniform: u64, rows: &mut [Row]) {{\n\
             if global_id().x >= rows.len() {{ return; }}\n\
             let row = &mut rows[global_id().x];\nlet ([a, b], log) = (row.inputs, {log});"
        ))];
        self.fuel = 1;
        let (number, start) = (self.number(), self.construction(pointee));
        lines.push(fixed(&format!("let mut y = {start};")));
        self.fuel = 2;
        let calls = [
            format!("plain({}, &mut y, b, log).noted(log);", self.construction(value)),
            format!("generic(a as {number}, [b as _, uniform as _], a ^ b, log).noted(log);"),
        ];
        lines.extend(calls.map(removable));
        self.add("y", pointee.clone(), true);
        lines.extend(self.body(1, 2));
        lines.push(fixed(end));
        lines
    }

    /// Declarations, then other statements, and then what logs each variable.
    fn body(&mut self, declarations: usize, others: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        for index in 0..declarations + others {
            self.fuel = self.random.usize(1..7);
            lines.push(if index < declarations { self.declaration() } else { removable(self.statement()) });
        }
        let changed = self.scope.variables.iter().filter(|variable| variable.is_writable && !variable.is_indirect);
        lines.extend(changed.map(|variable| removable(format!("{}.noted(log);", variable.name))));
        lines
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.random.choice(Vec::from_iter(words.split_whitespace())).unwrap()
    }

    /// Uses up one operation, if there is one left.
    pub fn spend(&mut self) -> bool {
        let had_fuel = self.fuel > 0;
        self.fuel -= usize::from(had_fuel);
        had_fuel
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn add(&mut self, name: &str, ty: Type, is_writable: bool) {
        self.hide(name);
        self.scope.variables.push(Variable { name: name.to_owned(), ty, is_writable, is_indirect: false });
    }

    pub fn add_indirect(&mut self, name: &str, ty: Type) {
        self.scope.variables.push(Variable { name: name.to_owned(), ty, is_writable: true, is_indirect: true });
    }

    pub fn hide(&mut self, name: &str) {
        self.scope.variables.retain(|variable| variable.name != name);
    }

    /// Runs `write`, and then puts the scope back.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }

    /// The same, with every variable borrowed.
    pub fn read_only<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.scope.variables.iter_mut().for_each(|variable| variable.is_writable = false);
            write(this)
        })
    }

    fn any_number(&mut self) -> Type {
        if self.one_in(4) { Type::Float(self.word("f32 f32 f64")) } else { Type::Integer(self.word(INTEGERS)) }
    }

    pub fn number(&mut self) -> Type {
        if self.one_in(6) { self.any_number() } else { self.random.choice(&self.favourites).unwrap().clone() }
    }

    pub fn number_that(&mut self, accepts: fn(&Type) -> bool) -> Type {
        std::iter::repeat_with(|| self.number()).find(accepts).unwrap()
    }

    pub fn integer(&mut self) -> Type {
        self.number_that(|ty| matches!(ty, Type::Integer(_)))
    }

    /// A type with up to `depth` levels around its numbers.
    pub fn ty(&mut self, depth: usize) -> Type {
        let kind = if depth == 0 { self.random.usize(7..14) } else { self.random.usize(..14) };
        let mut inner = || self.ty(depth.saturating_sub(1));
        match kind {
            0 => Type::Tuple(Box::new([inner(), inner()])),
            1 => Type::Pair(Box::new([inner(), inner()])),
            2 => Type::Array(Box::new(inner()), self.random.usize(1..5)),
            3 => self.long_array(depth),
            4 => Type::Option(Box::new(inner())),
            5 => Type::Result(Box::new(inner())),
            6 => Type::Shape(Box::new(inner())),
            7 => Type::Bool,
            _ => self.number(),
        }
    }

    /// An array that is too long for promotion's own selects. Only a kernel that may spill gets the longest.
    fn long_array(&mut self, depth: usize) -> Type {
        let element = self.ty(depth - 1);
        let lengths: &[usize] = match element {
            Type::Bool | Type::Integer(_) | Type::Float(_) if self.may_spill => &[5, 9, 20, 33, 90, 230],
            Type::Bool | Type::Integer(_) | Type::Float(_) => &[5, 6, 9, 12],
            Type::Array(..) => &[2],
            _ => &[3, 5, 6],
        };
        Type::Array(Box::new(element), lengths[self.random.usize(..lengths.len())])
    }

    /// The type of a variable, or else any.
    pub fn familiar_type(&mut self) -> Type {
        let variable = self.random.choice(&self.scope.variables).map(|variable| variable.ty.clone());
        variable.filter(|_| !self.one_in(3)).unwrap_or_else(|| self.ty(1))
    }

    /// A place of this type, and the variable that it is part of.
    pub fn place(&mut self, ty: &Type, is_written: bool) -> Option<(String, String)> {
        let fits = |variable: &&Variable| variable.ty.holds(ty) && (variable.is_writable || !is_written);
        let variable = self.random.choice(Vec::from_iter(self.scope.variables.iter().filter(fits)))?.clone();
        let (mut place, mut whole) = (variable.name.clone(), variable.ty);
        while whole != *ty {
            (place, whole) = if let Type::Array(element, length) = whole {
                (format!("{place}[{}]", self.index(length)), *element)
            } else {
                let fields = Vec::from_iter(whole.fields().into_iter().filter(|(_, field)| field.holds(ty)));
                let (name, field) = self.random.choice(fields)?;
                (format!("{place}.{name}"), field.clone())
            };
        }
        Some((place, variable.name))
    }

    /// Now and then it is out of bounds.
    pub fn index(&mut self, length: usize) -> String {
        if self.one_in(if self.fuel == 0 { 2 } else { 4 }) {
            return self.random.usize(..length).to_string();
        }
        let (ty, bound) = (self.integer(), length + usize::from(self.one_in(30)));
        format!("({} as usize) % {bound}", self.expression(&ty))
    }
}
