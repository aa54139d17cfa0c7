//! Branches, loops and jumps, which the probed copy keeps as they are.

use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Arm, BinOp, Block, Error, Expr, ExprForLoop, ExprIf, ExprWhile, Ident, Label, Lifetime, Result};

use super::pattern::Refutable;
use super::scope::same_context;
use super::{Body, Piece, Use, unwrapped};
use crate::paths::generated;
use crate::unroll;

/// A loop or a labelled block. The tree names one by how many others enclose it in its function or closure.
pub struct Target {
    label: Option<Ident>,
    is_loop: bool,
    /// Of the value that a `break` gives it.
    usage: Use,
}

impl Body<'_> {
    /// An `if`, a `match`, a `loop` or a labelled block.
    pub(super) fn branching(&mut self, expression: &Expr, usage: Use) -> Result<Piece> {
        match expression {
            Expr::If(conditional) => self.conditional(conditional, usage),
            Expr::Match(matched) => {
                let Piece { probed, tree } = self.expression(&matched.expr, Use::Value)?;
                let mut ties = TokenStream::new();
                let arms =
                    matched.arms.iter().map(|arm| self.arm(arm, usage, &mut ties).map(|it| (it.probed, it.tree)));
                let (arms, trees): (Vec<_>, Vec<_>) = arms.collect::<Result<_>>()?;
                self.ties = ties;
                let keyword = matched.match_token;
                let probed = self.matched(probed);
                Ok(Piece {
                    probed: quote!(#keyword (#probed) { #(#arms)* }),
                    tree: quote!(Match(&#tree, &[#(#trees),*])),
                })
            }
            Expr::Loop(looped) => {
                let label = &looped.label;
                let unroll = unroll::tree(&looped.attrs)?;
                self.enter(label, true, usage);
                let Piece { probed, tree } = self.leave(&looped.body, Use::Discarded)?;
                Ok(Piece { probed: quote!(#label loop #probed), tree: quote!(Loop(#unroll, &#tree)) })
            }
            Expr::Block(block) => {
                let label = &block.label;
                // A cast's hint reaches the block's last expression, but no `break`.
                self.enter(label, false, if usage == Use::Cast { Use::Expected } else { usage });
                let Piece { probed, tree } = self.leave(&block.block, usage)?;
                Ok(Piece { probed: quote!(#label #probed), tree: quote!(Labelled(&#tree)) })
            }
            _ => Err(Error::new_spanned(expression, "expected a branch or a loop")),
        }
    }

    fn enter(&mut self, label: &Option<Label>, is_loop: bool, usage: Use) {
        self.targets.push(Target { label: label.as_ref().map(|label| label.name.ident.clone()), is_loop, usage });
    }

    /// Rewrites the body of the innermost target, and leaves it.
    fn leave(&mut self, body: &Block, usage: Use) -> Result<Piece> {
        let piece = self.block(body, usage);
        self.targets.pop();
        piece
    }

    fn conditional(&mut self, conditional: &ExprIf, usage: Use) -> Result<Piece> {
        let mark = self.scope.mark();
        let Piece { probed: condition, tree: condition_tree } = self.condition(&conditional.cond)?;
        let Piece { probed: then, tree: then_tree } = self.block(&conditional.then_branch, usage)?;
        self.scope.restore(mark);
        let mut otherwise = None;
        let mut otherwise_tree = quote!(None);
        if let Some((keyword, branch)) = &conditional.else_branch {
            let Piece { probed, tree } = self.expression(branch, usage)?;
            (otherwise, otherwise_tree) = (Some(quote!(#keyword { #probed })), quote!(Some(&#tree)));
        }
        let keyword = conditional.if_token;
        Ok(Piece {
            probed: quote!(#keyword #condition #then #otherwise),
            tree: quote!(If(&#condition_tree, &#then_tree, #otherwise_tree)),
        })
    }

    /// A `bool`, a `let` or a chain of them. The bindings stay in scope.
    fn condition(&mut self, condition: &Expr) -> Result<Piece> {
        match unwrapped(condition) {
            Expr::Let(test) => {
                let Piece { probed, tree } = self.expression(&test.expr, Use::Value)?;
                let Piece { probed: pattern, tree: pattern_tree } = self.pattern(&test.pat, Refutable::Yes)?;
                let keyword = test.let_token;
                let probed = self.matched(probed);
                let tree = self.node(keyword.span, quote!(Test(&#pattern_tree, &#tree)));
                Ok(Piece { probed: quote!(#keyword #pattern = (#probed)), tree })
            }
            Expr::Binary(syn::ExprBinary { op: BinOp::And(and), left, right, .. }) => {
                let Piece { probed: left, tree: left_tree } = self.condition(left)?;
                let Piece { probed: right, tree: right_tree } = self.condition(right)?;
                let tree = self.node(and.spans[0], quote!(And(&#left_tree, &#right_tree)));
                Ok(Piece { probed: quote!(#left #and #right), tree })
            }
            _ => {
                let Piece { probed, tree } = self.expression(condition, Use::Expected)?;
                Ok(Piece { probed: quote!((#probed)), tree })
            }
        }
    }

    /// Adds to `ties` what the pattern asks of the matched value.
    fn arm(&mut self, arm: &Arm, usage: Use, ties: &mut TokenStream) -> Result<Piece> {
        let mark = self.scope.mark();
        let Piece { probed: pattern, tree: pattern_tree } = self.pattern(&arm.pat, Refutable::Yes)?;
        ties.extend(std::mem::take(&mut self.ties));
        let mut guard = None;
        let mut guard_tree = quote!(None);
        if let Some((keyword, condition)) = &arm.guard {
            let Piece { probed, tree } = self.condition(condition)?;
            (guard, guard_tree) = (Some(quote!(#keyword #probed)), quote!(Some(&#tree)));
        }
        let Piece { probed, tree } = self.in_chunk(|body| body.expression(&arm.body, usage))?;
        self.scope.restore(mark);
        Ok(Piece { probed: quote!(#pattern #guard => { #probed }), tree: quote!((#pattern_tree, #guard_tree, #tree)) })
    }

    pub(super) fn while_loop(&mut self, looped: &ExprWhile) -> Result<Piece> {
        let mark = self.scope.mark();
        let label = &looped.label;
        let keyword = looped.while_token;
        let unroll = unroll::tree(&looped.attrs)?;
        self.enter(label, true, Use::Discarded);
        let Piece { probed: condition, tree: condition_tree } = self.condition(&looped.cond)?;
        let Piece { probed, tree } = self.leave(&looped.body, Use::Discarded)?;
        self.scope.restore(mark);
        Ok(Piece {
            probed: quote!((#label #keyword #condition #probed)),
            tree: quote!(While(#unroll, &#condition_tree, &#tree)),
        })
    }

    pub(super) fn for_loop(&mut self, looped: &ExprForLoop) -> Result<Piece> {
        let unroll = unroll::tree(&looped.attrs)?;
        let span = super::expression::head(&looped.expr);
        let Piece { probed: items, tree: items_tree } = self.expression(&looped.expr, Use::Expected)?;
        let (slot, number) = self.probe(span, "iteration");
        let mark = self.scope.mark();
        let label = &looped.label;
        let Piece { probed: pattern, tree: pattern_tree } = self.pattern(&looped.pat, Refutable::No)?;
        let item = self.matched(quote_spanned!(generated(span)=> __item));
        self.enter(label, true, Use::Discarded);
        let Piece { probed, tree } = self.leave(&looped.body, Use::Discarded)?;
        self.scope.restore(mark);
        Ok(Piece {
            probed: quote_spanned! {generated(span)=>
                (#label for __item in __gate.value(#slot, #items) { let #pattern = #item; #probed })
            },
            tree: quote!(For(#unroll, #number, &#pattern_tree, &#items_tree, &#tree)),
        })
    }

    /// `break`, `continue`, `return` or `?`.
    pub(super) fn jump(&mut self, expression: &Expr) -> Result<Piece> {
        match expression {
            Expr::Break(jump) => {
                let (depth, usage) = self.target(&jump.label);
                let keyword = jump.break_token;
                let label = &jump.label;
                let (value, tree) = self.carried(&jump.expr, usage)?;
                Ok(Piece { probed: quote!((#keyword #label #value)), tree: quote!(Break(#depth, #tree)) })
            }
            Expr::Continue(jump) => {
                let (depth, _) = self.target(&jump.label);
                Ok(Piece { probed: quote!((#jump)), tree: quote!(Continue(#depth)) })
            }
            Expr::Return(jump) => {
                let keyword = jump.return_token;
                let (value, tree) = self.carried(&jump.expr, Use::Expected)?;
                Ok(Piece { probed: quote!((#keyword #value)), tree: quote!(Return(#tree)) })
            }
            Expr::Try(attempt) => {
                let Piece { probed, tree } = self.expression(&attempt.expr, Use::Value)?;
                let mark = attempt.question_token;
                let span = generated(mark.span);
                let slot = self.slot(mark.span);
                let number = self.record(span, "no_conversion", &[&slot]);
                self.refine(&slot, "__convert_error", &number);
                let operand = quote_spanned! {span=>
                    ({ if false { return __gate.get_right(#slot); } __gate.left(#slot, #probed) })
                };
                Ok(Piece { probed: quote!(#operand #mark), tree: quote!(Try(#number, &#tree)) })
            }
            _ => Err(Error::new_spanned(expression, "expected a jump")),
        }
    }

    fn carried(&mut self, value: &Option<Box<Expr>>, usage: Use) -> Result<(Option<TokenStream>, TokenStream)> {
        let Some(value) = value else { return Ok((None, quote!(None))) };
        let Piece { probed, tree } = self.expression(value, usage)?;
        Ok((Some(quote!((#probed))), quote!(Some(&#tree))))
    }

    /// A jump without a target is rustc's to report.
    fn target(&self, label: &Option<Lifetime>) -> (Literal, Use) {
        let find = |accepts: &dyn Fn(&Target) -> bool| self.targets.iter().rposition(accepts);
        let depth = match label {
            None => find(&|target| target.is_loop),
            Some(Lifetime { ident: label, .. }) => {
                let is_namesake = |name: &Ident| name.unraw() == label.unraw();
                find(&|target| target.label.as_ref().is_some_and(|name| is_namesake(name) && same_context(name, label)))
                    .or_else(|| find(&|target| target.label.as_ref().is_some_and(is_namesake)))
            }
        };
        (Literal::usize_unsuffixed(depth.unwrap_or(0)), depth.map_or(Use::Discarded, |depth| self.targets[depth].usage))
    }
}
