//! Chains of iterator adaptors. Their closures are `move`, so that they borrow nothing.

use super::generator::Generator;
use super::types::{Type, U8, USIZE};

pub struct Chain {
    pub text: String,
    pub item: Type,
    /// Whether it is double-ended and knows its length.
    is_reversible: bool,
}

impl Generator {
    /// A count of a few, which mostly differs between work-items.
    pub fn few(&mut self) -> String {
        if self.one_in(3) { self.word("1 2 3").to_owned() } else { format!("({} % 4) as usize", self.expression(&U8)) }
    }

    fn source(&mut self) -> Chain {
        if self.one_in(2) {
            let ty = self.integer();
            let (start, operator) = (self.expression(&ty), self.word(".. ..="));
            let text =
                format!("({{ let start = {start}; start{operator}start.saturating_add({} as {ty}) }})", self.few());
            return Chain { text, is_reversible: ty == U8 || ty == Type::Integer("i16"), item: ty };
        }
        let array = match self.familiar_type() {
            array @ Type::Array(..) => array,
            _ => Type::Array(Box::new(self.ty(0)), 3),
        };
        let text = format!("{}.into_iter()", self.expression(&array));
        let Type::Array(item, _) = array else { unreachable!() };
        Chain { text, item: *item, is_reversible: true }
    }

    pub fn chain(&mut self) -> Chain {
        let Chain { mut text, mut item, mut is_reversible } = self.source();
        for _ in 0..self.random.usize(..3) {
            let kind = self.random.usize(..10);
            text += &match kind {
                0 | 1 if is_reversible => ".rev()".to_owned(),
                2 => format!(".{}({})", self.word("take skip"), self.few()),
                3 => format!(".step_by({} + 1)", self.few()),
                4 => {
                    item = Type::Tuple(Box::new([USIZE, item]));
                    ".enumerate()".to_owned()
                }
                5 => {
                    let other = self.source();
                    (item, is_reversible) =
                        (Type::Tuple(Box::new([item, other.item])), is_reversible && other.is_reversible);
                    format!(".zip({})", other.text)
                }
                6 | 7 => {
                    is_reversible = false;
                    let test = self.closure_that(true, std::slice::from_ref(&item), &Type::Bool);
                    format!(".{}({})", self.word("filter filter take_while skip_while"), by_reference(&test))
                }
                _ => {
                    let from = std::mem::replace(&mut item, self.ty(0));
                    let change = self.closure_that(true, &[from], &item);
                    format!(".map({change})")
                }
            };
        }
        Chain { text, item, is_reversible }
    }

    pub fn fold(&mut self, ty: &Type) -> Option<String> {
        let Chain { text, item, .. } = self.chain();
        let item = std::slice::from_ref(&item);
        Some(match ty {
            Type::Bool => format!("{text}.{}({})", self.word("any all"), self.closure(item, ty)),
            _ if ty.is_primitive_number() && self.one_in(2) => {
                format!("{text}.map({}).{}::<{ty}>()", self.closure(item, ty), self.word("sum sum product"))
            }
            _ => format!("{text}.fold({}, {})", self.expression(ty), self.closure(&[ty.clone(), item[0].clone()], ty)),
        })
    }

    /// An `Option` of `ty`.
    pub fn search(&mut self, ty: &Type) -> Option<String> {
        let Chain { text, item, .. } = self.chain();
        let found = self.closure(&[item], &Type::Option(Box::new(ty.clone())));
        Some(match self.random.usize(..4) {
            0 if matches!(ty, Type::Integer(_)) => format!("{text}.filter_map({found}).{}()", self.word("min max")),
            1 => format!("{text}.filter_map({found}).{}()", self.word("last next")),
            _ => format!("{text}.find_map({found})"),
        })
    }
}

/// A closure of one parameter, changed to take a reference to it.
fn by_reference(closure: &str) -> String {
    let (pattern, rest) = closure["move |".len()..].split_once("| -> ").unwrap();
    let (pattern, ty) = pattern.rsplit_once(": ").unwrap();
    format!("move |&({pattern}): &{ty}| -> {rest}")
}
