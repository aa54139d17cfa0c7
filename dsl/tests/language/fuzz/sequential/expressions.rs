//! Expressions of a given type. Each can stand before a `.`, and rustc knows its type without help from around it.

use super::generator::Generator;
use super::types::{Type, U8, U32, U64, USIZE};

const INTEGER_LITERALS: [i128; 16] =
    [0, 1, 1, 2, 3, 5, 7, 8, 31, 32, 64, 100, 0x80, 0xffff, 0x8000_0001, 0x1234_5678_9abc_def0];

impl Generator {
    pub fn expression(&mut self, ty: &Type) -> String {
        if self.one_in(6) || !self.spend() {
            return self.leaf(ty);
        }
        let expression = if self.one_in(2) { self.operation(ty) } else { None };
        let expression = expression.or_else(|| self.of_any_type(ty)).or_else(|| self.operation(ty));
        expression.map_or_else(|| self.leaf(ty), |expression| format!("({expression})"))
    }

    fn leaf(&mut self, ty: &Type) -> String {
        match self.place(ty, false) {
            Some((place, _)) if !self.one_in(6) => place,
            _ => format!("({})", self.construction(ty)),
        }
    }

    /// Made from literals or from the inputs.
    pub fn construction(&mut self, ty: &Type) -> String {
        let mut inputs = self.scope.variables.iter().filter(|variable| matches!(variable.ty, Type::Integer(_)));
        let input = inputs.nth(self.random.usize(..5)).map(|variable| variable.name.clone());
        match (ty, input) {
            (Type::Bool, Some(input)) => format!("{input} & {} == 0", self.word("1 2 5")),
            (Type::Bool, None) => self.random.bool().to_string(),
            (Type::Integer(_), Some(input)) => format!("{input} as {ty}"),
            (Type::Integer(_), None) => format!("{}_{ty}", self.literal(ty)),
            (Type::Float("f32"), Some(input)) if self.one_in(3) => format!("f32::from_bits({input} as u32)"),
            (Type::Float(_), Some(input)) => format!("{input} as i16 as {ty} / 4.0"),
            (Type::Float(_), None) if self.one_in(4) => format!("{ty}::{}", self.word("NAN INFINITY MAX MIN_POSITIVE")),
            (Type::Float(_), None) => format!("{}_{ty}", self.literal(ty)),
            (Type::Parameter, input) => format!("T::of({} as u64)", input.unwrap_or("3".to_owned())),
            (Type::Tuple(types), _) => format!("({}, {})", self.expression(&types[0]), self.expression(&types[1])),
            (Type::Pair(types), _) => {
                let mut fields = [0, 1].map(|at| format!("{}: {}", ty.fields()[at].0, self.expression(&types[at])));
                self.random.shuffle(&mut fields);
                format!("Pair {{ {} }}", fields.join(", "))
            }
            (Type::Array(element, length), _) if self.fuel == 0 || self.one_in(3) => {
                format!("[{}; {length}]", self.expression(element))
            }
            (Type::Array(element, length @ 7..), _) => {
                let name = self.fresh("w");
                let [most, other] = [(); 2].map(|()| self.expression(element));
                format!(
                    "({{ let mut {name} = [{most}; {length}]; {name}[{}] = {other}; {name} }})",
                    self.index(*length)
                )
            }
            (Type::Array(element, length), _) => {
                format!("[{}]", Vec::from_iter((0..*length).map(|_| self.expression(element))).join(", "))
            }
            (Type::Option(inner), _) if self.one_in(5) => format!("None::<{inner}>"),
            (Type::Option(inner), _) if self.fuel == 0 => format!("Some({})", self.expression(inner)),
            (Type::Shape(inner), _) if self.fuel == 0 => format!("Shape::One({})", self.expression(inner)),
            (Type::Option(inner), _) => format!("{}.then_some({})", self.condition(), self.expression(inner)),
            (Type::Result(inner), _) => {
                format!("{}.ok_or({})", self.expression(&Type::Option(inner.clone())), self.expression(&U8))
            }
            (Type::Shape(inner), _) => format!(
                "match {} % 3 {{ 0 => Shape::Empty, 1 => Shape::One({}), _ => Shape::Two {{ tag: {}, value: {} }} }}",
                self.expression(&U8),
                self.expression(inner),
                self.expression(&U8),
                self.expression(inner)
            ),
        }
    }

    /// Without a suffix.
    pub fn literal(&mut self, ty: &Type) -> String {
        let Type::Integer(name) = ty else { return self.word("0.0 -0.0 1.0 0.1 -2.5 3.0 255.5 1e10 1e-40").to_owned() };
        let width = name[1..].parse().unwrap_or(64_u32).min(127) - u32::from(ty.is_signed());
        let magnitude = self.random.choice(INTEGER_LITERALS).unwrap() & i128::MAX >> (127 - width);
        (if ty.is_signed() && self.one_in(3) { -magnitude } else { magnitude }).to_string()
    }

    pub fn condition(&mut self) -> String {
        self.expression(&Type::Bool)
    }

    /// An operator and its right operand, which is seldom a divisor of zero.
    pub fn operator(&mut self, ty: &Type) -> (&'static str, String) {
        let operator = self.word(match ty {
            Type::Integer(_) => "+ + - - * * / % & | ^ ^ << >>",
            Type::Float(_) => "+ + + - - * * * / / %",
            Type::Bool => "& | ^",
            _ => "+ - *",
        });
        let right = if ["<<", ">>"].contains(&operator) { self.integer() } else { ty.clone() };
        let divides = ["/", "%"].contains(&operator) && matches!(ty, Type::Integer(_));
        let operand = match self.expression(&right) {
            _ if right == *ty && ty.is_primitive_number() && !divides && self.one_in(5) => self.literal(ty),
            operand if divides && !self.one_in(8) => format!("({operand} | 1)"),
            operand => operand,
        };
        (operator, operand)
    }

    /// What is particular to the type.
    fn operation(&mut self, ty: &Type) -> Option<String> {
        let kind = self.random.usize(..10);
        Some(match ty {
            Type::Bool => self.test(),
            _ if ty.is_number() && kind < 4 || *ty == Type::Parameter => {
                let (left, (operator, right)) = (self.expression(ty), self.operator(ty));
                format!("{left} {operator} {right}")
            }
            _ if ty.is_number() && kind < 6 => {
                let from = self.number_that(Type::is_primitive_number);
                let from = if matches!(ty, Type::Integer(_)) && self.one_in(5) { Type::Bool } else { from };
                format!("{} as {ty}", self.expression(&from))
            }
            Type::Integer(_) if kind == 6 => {
                let operator = if ty.is_signed() { self.word("- !") } else { "!" };
                format!("{operator}{}", self.expression(ty))
            }
            Type::Integer(_) => self.integer_method(ty),
            Type::Float(_) => self.float_method(ty),
            Type::Option(inner) if matches!(**inner, Type::Integer(_)) && kind < 4 => {
                let method = self.word("checked_add checked_sub checked_mul checked_div checked_rem");
                format!("{}.{method}({})", self.expression(inner), self.expression(inner))
            }
            Type::Option(inner) if matches!(**inner, Type::Integer(_)) && kind == 4 => {
                let from = self.integer();
                format!("{inner}::try_from({}).ok()", self.expression(&from))
            }
            Type::Option(inner) if kind < 8 => return self.search(inner),
            Type::Option(inner) | Type::Result(inner) => {
                let from = Box::new(self.ty(0));
                let whole =
                    if matches!(ty, Type::Option(_)) { Type::Option(from.clone()) } else { Type::Result(from.clone()) };
                let (method, result) = if self.one_in(2) { ("map", &**inner) } else { ("and_then", ty) };
                format!("{}.{method}({})", self.expression(&whole), self.closure(&[*from], result))
            }
            Type::Array(element, length) if kind < 3 => {
                let from = self.ty(0);
                let array = self.expression(&Type::Array(Box::new(from.clone()), *length));
                format!("{array}.map({})", self.closure(&[from], element))
            }
            Type::Array(element, length) if kind < 5 => {
                format!("std::array::from_fn::<_, {length}, _>({})", self.closure(&[USIZE], element))
            }
            Type::Pair(types) if kind < 3 => {
                format!("{}.swapped()", self.expression(&Type::Pair(Box::new([types[1].clone(), types[0].clone()]))))
            }
            Type::Pair(types) if kind < 6 => {
                format!("Pair {{ second: {}, ..{} }}", self.expression(&types[1]), self.expression(ty))
            }
            _ => self.construction(ty),
        })
    }

    fn integer_method(&mut self, ty: &Type) -> String {
        let value = self.expression(ty);
        match self.random.usize(..8) {
            0 => format!("{value}.{}()", self.word("swap_bytes reverse_bits wrapping_neg")),
            1 => format!("{value}.{}() as {ty}", self.word("count_ones leading_zeros trailing_zeros leading_ones")),
            2 => format!("{value}.{}({})", self.word("rotate_left rotate_right wrapping_shl"), self.expression(&U32)),
            3 => format!("{value}.{}({} | 1)", self.word("rem_euclid div_euclid wrapping_div"), self.expression(ty)),
            4 => format!("{value}.abs_diff({}) as {ty}", self.expression(ty)),
            5 => format!("{value}.{}({} % 6)", self.word("pow saturating_pow"), self.expression(&U32)),
            _ => {
                let method = self.word("min max midpoint saturating_add saturating_sub saturating_mul");
                format!("{value}.{method}({})", self.expression(ty))
            }
        }
    }

    /// Only those whose result is exact, and does not show a NaN's sign.
    fn float_method(&mut self, ty: &Type) -> String {
        let value = self.expression(ty);
        match self.random.usize(..5) {
            0 => format!("-{value}"),
            1 => format!("{value}.mul_add({}, {})", self.expression(ty), self.expression(ty)),
            // Either zero may be the lesser, and a signalling NaN may be passed on.
            2 => format!("({value} + 0.0).{}({} + 0.0)", self.word("min max"), self.expression(ty)),
            _ => format!("{value}.{}()", self.word("abs sqrt floor ceil round trunc fract recip signum")),
        }
    }

    fn test(&mut self) -> String {
        match self.random.usize(..9) {
            0 => format!("!{}", self.condition()),
            1 | 2 => format!("{} {} {}", self.condition(), self.word("&& || && || & | ^"), self.condition()),
            3 => {
                let ty = self.familiar_type();
                format!("matches!({}, {})", self.expression(&ty), self.scoped(|this| this.pattern(&ty, true)))
            }
            4 => {
                // The operator borrows its left operand, unless that is a copy.
                let ty = self.familiar_type();
                let (left, operator) = (self.expression(&ty), self.word("== != < >="));
                format!("({{ {left} }}) {operator} {}", self.expression(&ty))
            }
            _ => {
                let ty = self.number_that(Type::is_primitive_number);
                format!("{} {} {}", self.expression(&ty), self.word("== != < <= > >="), self.expression(&ty))
            }
        }
    }

    fn of_any_type(&mut self, ty: &Type) -> Option<String> {
        Some(match self.random.usize(..18) {
            0 | 1 => {
                format!("if {} {{ {} }} else {{ {} }}", self.condition(), self.expression(ty), self.expression(ty))
            }
            2 => self.matching(|this| this.expression(ty)),
            3..=5 => self.scoped(|this| format!("{{ {} {} }}", this.any_statement(), this.expression(ty))),
            6 | 7 if self.scope.may_log => format!("{}.noted(log)", self.expression(ty)),
            8 => self.scoped(|this| {
                let label = this.fresh("'block");
                this.scope.labels.push((label.clone(), Some(ty.clone())));
                format!("{label}: {{ {} {} {} }}", this.jump(), this.any_statement(), this.expression(ty))
            }),
            9 | 10 => {
                let inner = Box::new(ty.clone());
                match self.scope.result.clone() {
                    Some(Type::Option(_)) => format!("{}?", self.expression(&Type::Option(inner))),
                    Some(Type::Result(_)) => format!("{}?", self.expression(&Type::Result(inner))),
                    _ if self.one_in(12) => format!("{}.unwrap()", self.expression(&Type::Option(inner))),
                    _ => format!("{}.unwrap_or({})", self.expression(&Type::Option(inner)), self.expression(ty)),
                }
            }
            11 => format!("twice({}, {})", self.expression(ty), self.closure(std::slice::from_ref(ty), ty)),
            12 => {
                let result = if self.one_in(2) { Type::Option } else { Type::Result }(Box::new(ty.clone()));
                format!("({})().unwrap_or({})", self.closure(&[], &result), self.expression(ty))
            }
            13 => return self.fold(ty),
            14 => {
                let length = self.random.usize(1..4);
                format!("({})[{}]", self.construction(&Type::Array(Box::new(ty.clone()), length)), self.index(length))
            }
            15 => {
                let (place, variable) = self.place(ty, true)?;
                format!("std::mem::replace(&mut {place}, {})", self.without(&variable, |this| this.expression(ty)))
            }
            16 | 17 if self.has_generic && self.scope.may_log && ty.is_primitive_number() => {
                let arguments = [ty.clone(), Type::Array(Box::new(ty.clone()), 2), U64].map(|ty| self.expression(&ty));
                format!("generic({}, log)", arguments.join(", "))
            }
            _ => return None,
        })
    }

    /// Runs `write` while `variable` is mutably borrowed.
    pub fn without<T>(&mut self, variable: &str, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.hide(variable);
            write(this)
        })
    }

    pub fn closure(&mut self, parameters: &[Type], result: &Type) -> String {
        let is_move = self.one_in(4);
        self.closure_that(is_move, parameters, result)
    }

    pub fn closure_that(&mut self, is_move: bool, parameters: &[Type], result: &Type) -> String {
        self.scoped(|this| {
            (this.scope.labels, this.scope.result) = (Vec::new(), Some(result.clone()));
            if is_move {
                this.scope.variables.retain(|variable| !variable.is_indirect);
                this.scope.may_log = false;
            }
            let parameters = Vec::from_iter(parameters.iter().map(|ty| format!("{}: {ty}", this.pattern(ty, false))));
            let keyword = if is_move { "move " } else { "" };
            format!("{keyword}|{}| -> {result} {{ {} }}", parameters.join(", "), this.expression(result))
        })
    }
}
