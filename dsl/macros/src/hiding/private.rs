//! Finds the inherent methods that a caller can see and a trait's `impl` perhaps cannot.
//!
//! An `impl` asks from its own module, where a method that is private to another does not exist, and a caller cannot
//! name the type to ask. Such a method stands in the same top-level module as its caller, so that module's source is
//! searched for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use crate::bounds::identifiers;
use crate::paths::lists;

/// A method of an `impl` without `#[device]` that only a part of its crate can see.
struct Method {
    name: String,
    /// The last word of its type's path.
    owner: String,
}

#[derive(Default)]
struct Found {
    methods: Vec<Method>,
    types: Vec<String>,
}

/// Each such method with one of these names, and its type's name, for a caller at `span`. An empty name is any type's.
pub fn methods(span: Span, names: &[String]) -> Vec<(String, String)> {
    if names.is_empty() {
        return Vec::new();
    }
    let found = Vec::from_iter(span.unwrap().local_file().iter().flat_map(|file| module_files(file)).map(searched));
    let methods = found.iter().flat_map(|found| &found.methods).filter(|method| names.contains(&method.name));
    // Any other name may be an alias, or a macro's parameter.
    let is_declared = |owner: &&String| found.iter().any(|found| found.types.contains(owner));
    let owner = |method: &Method| Some(&method.owner).filter(is_declared).cloned().unwrap_or_default();
    methods.map(|method| (method.name.clone(), owner(method))).collect()
}

/// The files of the top-level module that `file` is a part of.
fn module_files(file: &Path) -> Vec<PathBuf> {
    let is_module = |directory: &&Path| directory.join("mod.rs").is_file() || directory.with_extension("rs").is_file();
    let outermost = file.ancestors().skip(1).take_while(is_module).last();
    let directory = outermost.map_or_else(|| file.with_extension(""), Path::to_owned);
    let files = walkdir::WalkDir::new(&directory).into_iter().flatten().map(walkdir::DirEntry::into_path);
    files.filter(|file| file.extension() == Some("rs".as_ref())).chain([directory.with_extension("rs")]).collect()
}

fn searched(file: PathBuf) -> Rc<Found> {
    thread_local!(static SEARCHED: RefCell<HashMap<String, Rc<Found>>> = RefCell::default());
    SEARCHED.with_borrow_mut(|searched| {
        let search = |text: &String| {
            let mut found = Found::default();
            found.search(text.parse().unwrap_or_default());
            Rc::new(found)
        };
        searched.entry(fs::read_to_string(file).unwrap_or_default()).or_insert_with_key(search).clone()
    })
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

impl Found {
    /// Reads tokens and not syntax, so as to see into the rules of macros.
    fn search(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for item in items(&tokens) {
            if let Some((_, [name, ..])) = around(item, "struct enum union") {
                self.types.push(name.to_string());
            }
            if let Some((attributes, [header @ .., TokenTree::Group(body)])) = around(item, "impl") {
                let header = Vec::from_iter(outer_words(header).into_iter().take_while(|word| word != "where"));
                let has_attribute =
                    identifiers(&TokenStream::from_iter(attributes.to_vec())).contains(&"device".into());
                if !has_attribute && around(attributes, "fn").is_none() && !header.contains(&"for".into()) {
                    self.note_methods(header.last().map_or("", |owner| owner), body.stream());
                }
            }
        }
        for token in tokens {
            if let TokenTree::Group(group) = token {
                self.search(group.stream());
            }
        }
    }

    fn note_methods(&mut self, owner: &str, body: TokenStream) {
        for item in items(&Vec::from_iter(body)) {
            let Some((qualifiers, [name, ..])) = around(item, "fn") else { continue };
            let is_public = around(qualifiers, "pub").is_some_and(|(_, after)| match after.first() {
                Some(TokenTree::Group(scope)) => scope.stream().to_string() == "crate",
                _ => true,
            });
            if !is_public {
                let name = name.to_string().trim_start_matches("r#").to_owned();
                self.methods.push(Method { name, owner: owner.to_owned() });
            }
        }
    }
}
