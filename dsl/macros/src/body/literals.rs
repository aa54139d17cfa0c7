//! A copy of the body that says which literals rustc leaves to fall back to `i32` or `f64`.
//!
//! The probed copy cannot say. It needs each `impl` to have `#[device]`, so beside a device `Mul<f32>` and a host
//! `Mul<f64>` it makes the `2.0` in `v * 2.0` an `f32`, where rustc has a choice and takes `f64`. This copy calls the
//! real functions, in a function of its own, and lowering refuses a literal on which the two disagree.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, Lit, Macro, Pat, Token, Type, UnOp, parse_quote};

use super::expression::{head, last_name};
use super::operator::is_destructuring;
use super::{position, unwrapped};
use crate::paths::generated;

/// The rewritten body, and what it needs around it.
pub struct Literals {
    pub body: Block,
    pub slots: Vec<Ident>,
    /// An array of each literal's line, its column, and whether it is an `i32` or an `f64`.
    pub answers: TokenStream,
}

/// `None` if every literal has a suffix. `start` is where the function is.
pub fn probed(body: &Block, start: Span, may_return_closure: bool) -> Option<Literals> {
    let (mut body, mut rewrite) = (body.clone(), Rewrite { may_return_closure, ..Rewrite::default() });
    rewrite.visit_block_mut(&mut body);
    // A macro may put one token in several places.
    let passed_over = Vec::from_iter(rewrite.passed_over.iter().map(|&span| position(span, start)));
    let answers = rewrite.slots.iter().filter_map(|(slot, span)| {
        let (line, column) = Some(position(*span, start)).filter(|position| !passed_over.contains(position))?;
        Some(quote!((#line, #column, __twin::is_fallback(#slot))))
    });
    let answers = quote!([#(#answers),*]);
    let slots = Vec::from_iter(rewrite.slots.into_iter().map(|(slot, _)| slot));
    (!slots.is_empty()).then_some(Literals { body, slots, answers })
}

#[derive(Default)]
struct Rewrite {
    may_return_closure: bool,
    /// Whether a cast's type would reach a literal here. A call around the literal would hide it.
    is_under_cast: bool,
    slots: Vec<(Ident, Span)>,
    /// The numbers that get no slot.
    passed_over: Vec<Span>,
}

/// The suffix of a number, which may have a minus sign.
fn suffix_of_number(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Unary(unary) if matches!((unary.op, unwrapped(&unary.expr)), (UnOp::Neg(_), Expr::Lit(_))) => {
            suffix_of_number(unwrapped(&unary.expr))
        }
        Expr::Lit(number) if matches!(number.lit, Lit::Int(_) | Lit::Float(_)) => Some(number.lit.suffix()),
        Expr::Lit(byte) if matches!(byte.lit, Lit::Byte(_)) => Some("u8"),
        _ => None,
    }
}

impl VisitMut for Rewrite {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if let Some(suffix) = suffix_of_number(expression) {
            let span = head(expression);
            if self.is_under_cast || !suffix.is_empty() {
                return self.passed_over.push(span);
            }
            let slot = format_ident!("__literal{}", self.slots.len(), span = Span::mixed_site());
            *expression = Expr::Verbatim(quote_spanned!(generated(span)=> __gate.value(#slot, #expression)));
            return self.slots.push((slot, span));
        }
        let (outer, earlier_slots) = (self.is_under_cast, self.slots.len());
        match expression {
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            Expr::Assign(assignment) if is_destructuring(&assignment.left) => {
                return self.visit_expr_mut(&mut assignment.right);
            }
            Expr::Cast(_) => self.is_under_cast = true,
            Expr::Binary(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Index(_) => self.is_under_cast = false,
            // As in the probed copy.
            Expr::Closure(closure) if self.may_return_closure => closure.capture = Some(parse_quote!(move)),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Closure(syn::ExprClosure { body, .. }) = expression {
            **body = Expr::Verbatim(quote_spanned!(Span::mixed_site()=> { loop {} #body }));
        }
        // Behind the gate, a wrong call gives no second error.
        if let Expr::Call(syn::ExprCall { func, .. }) = expression
            && matches!(**func, Expr::Path(_))
            && self.slots.len() > earlier_slots
        {
            **func = Expr::Verbatim(quote_spanned!(generated(head(func))=> (__gate.pass(#func))));
        }
        self.is_under_cast = outer;
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let name = last_name(&invocation.path);
        let rewritten = |input: ParseStream| {
            if name == "matches" {
                let (mut value, comma, pattern): (Expr, Token![,], _) =
                    (input.parse()?, input.parse()?, Pat::parse_multi_with_leading_vert(input)?);
                let mut guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
                input.parse::<Option<Token![,]>>()?;
                [&mut value].into_iter().chain(&mut guard).for_each(|expression| self.visit_expr_mut(expression));
                let guard = guard.iter();
                return Ok(quote!(#value #comma #pattern #(if #guard)*));
            }
            let mut arguments = Punctuated::<Expr, Token![,]>::parse_terminated(input)?;
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            Ok(quote!(#arguments))
        };
        if name != "cfg"
            && let Ok(tokens) = invocation.parse_body_with(rewritten)
        {
            invocation.tokens = tokens;
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_pat_mut(&mut self, _: &mut Pat) {}

    fn visit_type_mut(&mut self, _: &mut Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
