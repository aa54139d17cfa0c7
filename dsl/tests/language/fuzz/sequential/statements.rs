//! Statements and patterns. Each statement ends its line, so that a panic's line says which one failed.

use super::generator::{Generator, Line};
use super::types::{Type, U8};

impl Generator {
    /// A `let`, which may shadow a variable.
    pub fn declaration(&mut self) -> Line {
        let ty = self.ty(2);
        let value = self.expression(&ty);
        let fuel = std::mem::take(&mut self.fuel);
        let simplest = self.construction(&ty);
        self.fuel = fuel;
        let shadowed = self.random.choice(&self.scope.variables).map(|variable| variable.name.clone());
        let name = shadowed.filter(|name| name.starts_with('v') && self.one_in(2)).unwrap_or_else(|| self.fresh("v"));
        let annotation = if self.one_in(2) { format!(": {ty}") } else { String::new() };
        self.add(&name, ty, true);
        let [text, simplest] = [value, simplest].map(|value| format!("let mut {name}{annotation} = {value};"));
        Line { text, simplest }
    }

    pub fn any_statement(&mut self) -> String {
        match self.random.usize(..8) {
            0 => self.declaration().text + "\n",
            1 => {
                let ty = self.familiar_type();
                let (value, otherwise) = (self.expression(&ty), self.exit());
                let pattern = self.pattern(&ty, otherwise.is_some());
                format!(
                    "let ({pattern}) = {value}{};\n",
                    otherwise.map_or(String::new(), |exit| format!(" else {{ {exit} }}"))
                )
            }
            _ => self.statement() + "\n",
        }
    }

    /// One that declares nothing.
    pub fn statement(&mut self) -> String {
        let kind = if self.spend() { self.random.usize(..16) } else { 0 };
        let statement = match kind {
            0..=3 => self.update(),
            4 | 5 => self.assignment(),
            6 => Some(format!("if {} {} else {}", self.condition(), self.block(), self.block())),
            7 => Some(self.matching(Self::block)),
            8 => Some(self.conditional_binding()),
            9 | 10 => Some(self.repetition()),
            11 | 12 => self.through_reference(),
            13 => self.in_place(),
            14 => Some(self.stored_closure()),
            _ => Some(self.jump()),
        };
        statement.unwrap_or_else(|| {
            let ty = self.ty(1);
            format!("{}{};", self.expression(&ty), if self.scope.may_log { ".noted(log)" } else { "" })
        })
    }

    fn block(&mut self) -> String {
        self.scoped(|this| {
            let first = if this.fuel > 2 { this.any_statement() } else { String::new() };
            format!("{{\n{first}{}\n}}", this.statement())
        })
    }

    /// `place op= value`. The place is borrowed while the value is evaluated, unless both are primitive.
    fn update(&mut self) -> Option<String> {
        let ty = if self.one_in(10) { Type::Bool } else { self.number() };
        let (place, variable) = self.place(&ty, true)?;
        if ty == Type::Parameter || self.one_in(5) {
            let (operator, value) = self.without(&variable, |this| this.operator(&ty));
            return Some(format!("{place} {operator}= {}{value};", if ty == Type::Parameter { "" } else { "&" }));
        }
        let (operator, value) = self.operator(&ty);
        Some(format!("{place} {operator}= {value};"))
    }

    fn assignment(&mut self) -> Option<String> {
        let mut side = || {
            let ty = if self.one_in(2) { self.number() } else { self.familiar_type() };
            Some((self.place(&ty, true)?.0, self.expression(&ty)))
        };
        let (place, value) = side()?;
        Some(match side() {
            Some((other, second)) if self.one_in(3) => format!("({place}, {other}) = ({value}, {second});"),
            _ => format!("{place} = {value};"),
        })
    }

    /// A statement on a `&mut` that is chosen at run time.
    fn through_reference(&mut self) -> Option<String> {
        let ty = if self.one_in(2) { self.number() } else { self.familiar_type() };
        let (condition, first, second) = (self.condition(), self.place(&ty, true)?, self.place(&ty, true)?);
        let name = self.fresh("r");
        self.scoped(|this| {
            this.hide(&first.1);
            this.hide(&second.1);
            let value = this.expression(&ty);
            this.add_indirect(&format!("(*{name})"), ty.clone());
            let choice = format!("if {condition} {{ &mut {} }} else {{ &mut {} }}", first.0, second.0);
            let write = if ty.is_number() { "+=" } else { "=" };
            Some(format!("{{\nlet {name} = {choice};\n{}\n*{name} {write} {value};\n}}", this.statement()))
        })
    }

    /// What borrows a whole aggregate mutably.
    fn in_place(&mut self) -> Option<String> {
        let ty = self.familiar_type();
        let (place, variable) = self.place(&ty, true)?;
        self.without(&variable, |this| match (&ty, this.random.usize(..3)) {
            (Type::Array(_, length), 0) => {
                Some(format!("{place}.swap({}, {});", this.index(*length), this.index(*length)))
            }
            (Type::Array(element, length), 1) => {
                Some(format!("{place}[{}..].fill({});", this.index(length + 1), this.expression(element)))
            }
            (Type::Pair(types), 0) => Some(format!("{place}.exchange({});", this.expression(&types[0]))),
            (Type::Pair(types), _) => Some(format!("{place} <<= {};", this.expression(&types[0]))),
            (Type::Array(inner, _) | Type::Option(inner) | Type::Result(inner) | Type::Shape(inner), _) => {
                let name = this.fresh("r");
                let head = match ty {
                    Type::Array(..) => format!("for {name} in &mut {place}"),
                    Type::Option(_) => format!("if let Some({name}) = &mut {place}"),
                    Type::Result(_) => format!("if let Ok(ref mut {name}) = {place}"),
                    _ => format!("if let Shape::One({name}) | Shape::Two {{ value: {name}, .. }} = &mut {place}"),
                };
                this.add_indirect(&format!("(*{name})"), (**inner).clone());
                Some(format!("{head} {{\n*{name} = {};\n}}", this.expression(inner)))
            }
            _ => None,
        })
    }

    /// A closure that is called twice, so that it shows what it keeps.
    fn stored_closure(&mut self) -> String {
        let ty = self.ty(1);
        let (start, closure) = (self.expression(&ty), self.closure(std::slice::from_ref(&ty), &ty));
        let end = if self.scope.may_log { ".noted(log)" } else { "" };
        format!("{{\nlet start = {start};\nlet mut step = {closure};\nlet once = step(start);\nstep(once){end};\n}}")
    }

    fn repetition(&mut self) -> String {
        let (label, turns) = (self.fresh("'turn"), self.fresh("n"));
        self.scoped(|this| {
            let (head, end) = match this.random.usize(..4) {
                0 => (format!("{{ let mut {turns} = {}; {label}: while {turns} > 0 {{ {turns} -= 1;", this.few()), "}}"),
                1 => {
                    let count = this.few();
                    (format!("{{ let mut {turns} = 0; let end = {count}; {label}: loop {{ {turns} += 1; if {turns} > end {{ break; }}"), "}}")
                }
                _ => {
                    let chain = this.chain();
                    (format!("{label}: for {} in {} {{", this.pattern(&chain.item, false), chain.text), "}")
                }
            };
            this.scope.labels.push((label, None));
            this.fuel += 2;
            let jump = if this.one_in(2) { this.jump() } else { String::new() };
            format!("{head}\n{}\n{jump}\n{}{end}", this.statement(), this.any_statement())
        })
    }

    /// An expression that leaves, if there is anywhere to go.
    fn exit(&mut self) -> Option<String> {
        Some(match self.random.choice(&self.scope.labels).cloned().filter(|_| !self.one_in(6)) {
            Some((label, Some(ty))) => format!("break {label} {}", self.expression(&ty)),
            Some((label, None)) => format!("{} {label}", self.word("break continue")),
            None => format!("return {}", self.scope.result.clone().map(|ty| self.expression(&ty))?),
        })
    }

    /// A conditional exit or panic.
    pub fn jump(&mut self) -> String {
        match self.exit() {
            Some(exit) => format!("if {} {{ {exit}; }}", self.condition()),
            None if self.one_in(2) => format!("if {} % 8 == 3 {{ return; }}", self.expression(&U8)),
            None => format!("assert!({} % 8 != 3);", self.expression(&U8)),
        }
    }

    fn conditional_binding(&mut self) -> String {
        let ty = self.familiar_type();
        let value = self.expression(&ty);
        let then = self.scoped(|this| {
            let pattern = this.pattern(&ty, true);
            let chained = if this.one_in(2) { format!(" && {}", this.condition()) } else { String::new() };
            format!("if let {pattern} = {value}{chained} {}", this.block())
        });
        format!("{then} else {}", self.block())
    }

    pub fn matching(&mut self, mut body: impl FnMut(&mut Self) -> String) -> String {
        let ty = self.familiar_type();
        let (value, count) = (self.expression(&ty), self.random.usize(2..4));
        let arms = (1..=count).map(|arm| {
            self.scoped(|this| {
                let pattern = this.pattern(&ty, arm < count);
                let guard = if arm < count && this.one_in(3) {
                    format!(" if {}", this.read_only(Self::condition))
                } else {
                    String::new()
                };
                format!("{pattern}{guard} => {},\n", body(this))
            })
        });
        format!("match {value} {{\n{}}}", arms.collect::<String>())
    }

    /// Adds its variables to the scope.
    pub fn pattern(&mut self, ty: &Type, may_fail: bool) -> String {
        let kind = self.random.usize(..6);
        match ty {
            _ if kind == 0 && !may_fail => "_".to_owned(),
            Type::Tuple(types) if kind > 1 => {
                format!("({}, {})", self.part(&types[0], may_fail), self.part(&types[1], may_fail))
            }
            Type::Pair(types) if kind > 3 => format!("Pair {{ second: {}, .. }}", self.part(&types[1], may_fail)),
            Type::Array(element, length) if kind > 2 && *length > 1 => {
                format!("[{}, .., {}]", self.part(element, may_fail), self.part(element, may_fail))
            }
            Type::Bool if may_fail => self.random.bool().to_string(),
            Type::Integer(_) if may_fail && kind < 2 => format!("({} | {})", self.literal(ty), self.literal(ty)),
            Type::Integer(_) if may_fail => format!("{} @ ({})", self.binding(ty), self.word("1..=9 ..64 3.. 0..2")),
            Type::Float(_) if may_fail && kind < 3 => format!("({})", self.word("0.0 ..=1.5 -1.0..100.0")),
            Type::Option(_) if may_fail && kind == 0 => "None".to_owned(),
            Type::Option(inner) if may_fail => format!("Some({})", self.part(inner, true)),
            Type::Result(_) if may_fail && kind < 2 => format!("Err({})", self.part(&U8, true)),
            Type::Result(inner) if may_fail => format!("Ok({})", self.part(inner, true)),
            Type::Shape(inner) if may_fail && kind < 3 => {
                let value = self.part(inner, true);
                format!("(Shape::One({value}) | Shape::Two {{ value: {value}, tag: 2.. }})")
            }
            Type::Shape(_) if may_fail => format!("Shape::Two {{ tag: {}, .. }}", self.part(&U8, true)),
            _ => self.binding(ty),
        }
    }

    fn part(&mut self, ty: &Type, may_fail: bool) -> String {
        let may_fail = may_fail && self.one_in(2);
        self.pattern(ty, may_fail)
    }

    fn binding(&mut self, ty: &Type) -> String {
        let name = self.fresh("v");
        self.add(&name, ty.clone(), false);
        name
    }
}
