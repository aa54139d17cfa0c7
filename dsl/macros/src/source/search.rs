//! Finds the items of source files. It reads tokens and not syntax, so as to see into the rules of macros.

use std::collections::HashSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::attributes::INERT;
use crate::bounds::identifiers;
use crate::paths::lists;

/// The macros that write no `impl`.
const STD_MACROS: &str = "assert assert_eq assert_ne dbg debug_assert debug_assert_eq debug_assert_ne eprint eprintln \
    format matches offset_of panic print println todo unimplemented unreachable vec write writeln";

/// A function of an inherent `impl`.
#[derive(Clone)]
pub struct Method {
    pub name: String,
    /// The last word of its type's path.
    pub owner: String,
    pub is_device: bool,
    pub takes_self: bool,
    /// Whether the whole crate can see it.
    pub is_public: bool,
    /// Whether it has generic parameters or bounds, or its `impl` has bounds.
    pub has_conditions: bool,
}

#[derive(Default)]
pub struct Found {
    pub methods: Vec<Method>,
    /// The structs, enums and unions.
    pub types: HashSet<String>,
    /// The types in the headers of `impl Clone`.
    pub cloned: Vec<String>,
    /// The types of the inherent `impl`s to which a macro may add.
    pub unfinished: Vec<String>,
    /// The words that are passed to macros.
    pub passed: HashSet<String>,
    /// The words after `as`, which are the new names in imports. A macro's parameter gives `$`.
    pub renamed: HashSet<String>,
    pub has_main: bool,
    /// Whether it has a `mod name;`.
    pub has_modules: bool,
    /// Whether it has `#[path]` or `include!`, which bring in code from anywhere.
    pub has_other_files: bool,
}

/// Splits `tokens` after each `;` and each pair of braces.
fn items(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    tokens.split_inclusive(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        token => token.to_string() == ";",
    })
}

/// What is before the keyword, and what is after it.
fn around<'a>(item: &'a [TokenTree], keywords: &str) -> Option<(&'a [TokenTree], &'a [TokenTree])> {
    let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if lists(keywords, &word.to_string()));
    item.iter().position(is_keyword).map(|at| (&item[..at], &item[at + 1..]))
}

/// The words of `tokens` that are outside all brackets, angled ones included.
fn outer_words(tokens: &[TokenTree]) -> Vec<String> {
    let (mut depth, mut previous, mut words) = (0_i32, String::new(), Vec::new());
    for token in tokens.iter().filter(|token| !matches!(token, TokenTree::Group(_))) {
        let text = token.to_string();
        match &*text {
            "<" => depth += 1,
            ">" if previous != "-" => depth -= 1,
            _ if depth == 0 && matches!(token, TokenTree::Ident(_)) => words.push(text.clone()),
            _ => {}
        }
        previous = text;
    }
    words
}

fn all_words(tokens: &[TokenTree]) -> Vec<String> {
    identifiers(&TokenStream::from_iter(tokens.to_vec()))
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punctuation) if punctuation.as_char() == mark)
}

/// Whether an attribute among `tokens` may be a macro other than ours.
fn has_attribute_macro(tokens: &[TokenTree]) -> bool {
    tokens.windows(2).any(|pair| {
        let words = all_words(&pair[1..]);
        let is_known = |word: &String| lists(INERT, word) || lists("cfg device wavesmith", word);
        is_mark(&pair[0], '#') && words.first().is_some_and(|first| !is_known(first))
    })
}

impl Found {
    /// Whether the word `owner` in an `impl`'s header may stand for the type `ty`. One that is not declared may be an
    /// alias, or a macro's parameter.
    pub fn may_mean(&self, owner: &str, ty: &str) -> bool {
        owner == ty || !self.types.contains(owner)
    }

    pub fn search(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for item in items(&tokens) {
            if let Some((_, [name, ..])) = around(item, "struct enum union") {
                self.types.insert(name.to_string());
            }
            self.has_modules |= around(item, "mod").is_some() && item.last().is_some_and(|last| is_mark(last, ';'));
            if let Some((attributes, [header @ .., TokenTree::Group(body)])) = around(item, "impl")
                && around(attributes, "fn").is_none()
            {
                self.note_impl(attributes, header, body.stream());
            }
        }
        for (index, token) in tokens.iter().enumerate() {
            match (&tokens[..index], token) {
                ([.., TokenTree::Ident(word)], name) if word == "as" => self.renamed.extend([name.to_string()]),
                ([.., TokenTree::Ident(word)], TokenTree::Ident(name)) if word == "fn" => {
                    self.has_main |= name == "main"
                }
                ([.., TokenTree::Ident(name), mark], TokenTree::Group(group))
                    if is_mark(mark, '!')
                        && !lists(STD_MACROS, &name.to_string())
                        && !lists("if while", &name.to_string()) =>
                {
                    self.has_other_files |= name == "include";
                    self.passed.extend(identifiers(group));
                }
                ([.., mark], TokenTree::Group(group)) if is_mark(mark, '#') => {
                    self.has_other_files |= identifiers(group).iter().any(|word| word == "path");
                }
                _ => {}
            }
            if let TokenTree::Group(group) = token {
                self.search(group.stream());
            }
        }
    }

    fn note_impl(&mut self, attributes: &[TokenTree], header: &[TokenTree], body: TokenStream) {
        let words = Vec::from_iter(outer_words(header).into_iter().take_while(|word| word != "where"));
        let owner = words.last().cloned().unwrap_or_default();
        if let Some(at) = words.iter().position(|word| word == "for") {
            return self.cloned.extend(words[..at].ends_with(&["Clone".to_owned()]).then_some(owner));
        }
        let count = |text: &str| header.iter().filter(|token| token.to_string() == text).count();
        // A const parameter has a colon too.
        let has_bounds = count(":") > count("const");
        let is_device = all_words(attributes).iter().any(|word| word == "device");
        let body = Vec::from_iter(body);
        let has_macro = body.iter().any(|token| is_mark(token, '$') || is_mark(token, '!'));
        self.unfinished.extend(
            (has_macro || has_attribute_macro(attributes) || has_attribute_macro(&body)).then(|| owner.clone()),
        );
        for item in items(&body) {
            let Some((qualifiers, [name, signature @ .., _body])) = around(item, "fn") else { continue };
            let is_public = around(qualifiers, "pub").is_some_and(|(_, after)| match after.first() {
                Some(TokenTree::Group(scope)) => scope.stream().to_string() == "crate",
                _ => true,
            });
            let has_conditions = has_bounds
                || !matches!(signature.first(), Some(TokenTree::Group(_)))
                || all_words(signature).iter().any(|word| word == "where" || word == "impl");
            let is_parameters =
                |it: &&TokenTree| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Parenthesis);
            let takes_self =
                signature.iter().filter(is_parameters).any(|it| identifiers(it).contains(&"self".to_owned()));
            let name = name.to_string().trim_start_matches("r#").to_owned();
            self.methods.push(Method { name, owner: owner.clone(), is_device, takes_self, is_public, has_conditions });
        }
    }
}
