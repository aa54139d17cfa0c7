//! Searches the user's source files for `impl`s, where no question to rustc would do.
//!
//! It goes by names, and cannot see what another crate's macro writes. So it serves beside those questions, for what
//! they miss or would fail on.

mod search;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use walkdir::{DirEntry, WalkDir};

use self::search::Found;
pub use self::search::Method;

/// What several files have.
struct Sources {
    files: Vec<Rc<Found>>,
    /// Whether they are all of their crate's.
    are_whole_crate: bool,
}

impl Sources {
    /// Those of the top-level module around `span`.
    fn of_module(span: Span) -> Sources {
        Sources { files: files_of(top_module(span).as_deref()), are_whole_crate: false }
    }

    /// Those of the crate around `span`, or of the module if the crate has no directory of its own.
    fn of_crate(span: Span) -> Sources {
        let module = top_module(span);
        let is_root = |directory: &&Path| ["lib.rs", "main.rs"].iter().any(|root| directory.join(root).is_file());
        let root = module.as_deref().and_then(Path::parent).filter(is_root);
        // A test or an example in one file is its own root, and any other file without such a directory is a module.
        let is_alone = |module: &PathBuf| {
            let file = searched(module.with_extension("rs"));
            file.is_program && !file.has_modules
        };
        let files = files_of(root.or(module.as_deref()));
        let is_closed = files.iter().all(|file| !file.has_other_files);
        Sources { are_whole_crate: is_closed && (root.is_some() || module.iter().any(is_alone)), files }
    }

    /// Those of the module around `ty` if that declares it, and otherwise those of the crate.
    fn around_type(ty: &Ident) -> Sources {
        let near = Sources::of_module(ty.span());
        if near.declare(&ty.to_string()) { near } else { Sources::of_crate(ty.span()) }
    }

    fn all<'a, T: 'a>(&'a self, list: impl Fn(&'a Found) -> &'a Vec<T>) -> impl Iterator<Item = &'a T> {
        self.files.iter().flat_map(move |file| list(file))
    }

    /// Whether the word `owner` in an `impl`'s header may stand for the type `ty`.
    fn may_mean(&self, owner: &str, ty: &Ident) -> bool {
        ty == owner || !self.declare(owner)
    }

    /// Any other name may be an alias, or a macro's parameter.
    fn declare(&self, ty: &str) -> bool {
        self.all(|file| &file.types).any(|name| name == ty)
    }

    fn methods(&self) -> impl Iterator<Item = &Method> {
        self.all(|file| &file.methods)
    }
}

/// The methods without `#[device]` and with one of these names that a caller at `span` may see and a trait's `impl` may
/// not. They stand in the caller's top-level module. An empty owner is any type.
pub fn private_methods(span: Span, names: &[String]) -> Vec<Method> {
    if names.is_empty() {
        return Vec::new();
    }
    let sources = Sources::of_module(span);
    let methods =
        sources.methods().filter(|it| !it.is_device && !it.is_public && it.takes_self && names.contains(&it.name));
    let owner = |method: &Method| if sources.declare(&method.owner) { method.owner.clone() } else { String::new() };
    methods.map(|method| Method { owner: owner(method), ..method.clone() }).collect()
}

/// The inherent functions of the type `ty` that are called `name`.
pub fn methods_called(ty: &Ident, name: &Ident) -> Vec<Method> {
    Sources::around_type(ty).methods().filter(|it| *ty == it.owner && name.unraw() == it.name).cloned().collect()
}

/// The names of all inherent methods of `ty` that lack `#[device]`. `None` if a macro or another file may add one.
pub fn host_methods(ty: &Ident) -> Option<Vec<String>> {
    let sources = Sources::of_crate(ty.span());
    let is_complete = sources.are_whole_crate
        && sources.all(|file| &file.passed).all(|word| ty != word)
        && sources.all(|file| &file.unfinished).all(|owner| !sources.may_mean(owner, ty));
    let methods = sources.methods().filter(|it| !it.is_device && it.takes_self && sources.may_mean(&it.owner, ty));
    is_complete.then(|| methods.map(|method| method.name.clone()).collect())
}

/// Whether the crate has a type of its own with this name.
pub fn declares(ty: &Ident) -> bool {
    Sources::around_type(ty).declare(&ty.to_string())
}

/// Whether the crate has no `impl Clone` that may be for `ty`.
pub fn lacks_written_clone(ty: &Ident) -> bool {
    let sources = Sources::of_crate(ty.span());
    sources.are_whole_crate && sources.all(|file| &file.cloned).all(|owner| !sources.may_mean(owner, ty))
}

/// Whether no import in the crate gives anything this name.
pub fn is_original(name: &Ident) -> bool {
    let sources = Sources::of_crate(name.span());
    let is_passed = sources.all(|file| &file.passed).any(|word| name == word);
    sources.are_whole_crate && sources.all(|file| &file.renamed).all(|word| name != word && !(is_passed && word == "$"))
}

/// The path, without an extension, of the top-level module around `span`.
fn top_module(span: Span) -> Option<PathBuf> {
    let is_module = |directory: &&Path| directory.join("mod.rs").is_file() || directory.with_extension("rs").is_file();
    let file = std::path::absolute(span.unwrap().local_file()?).ok()?;
    Some(file.ancestors().skip(1).take_while(is_module).last().map_or_else(|| file.with_extension(""), Path::to_owned))
}

/// The files of the module that has this path without an extension.
fn files_of(module: Option<&Path>) -> Vec<Rc<Found>> {
    let files = module.into_iter().flat_map(WalkDir::new).flatten().map(DirEntry::into_path);
    let files = files.filter(|file| file.extension() == Some("rs".as_ref()));
    files.chain(module.map(|module| module.with_extension("rs"))).map(searched).collect()
}

/// Each file is searched once, until it changes.
fn searched(file: PathBuf) -> Rc<Found> {
    thread_local!(static SEARCHED: RefCell<HashMap<(PathBuf, Option<SystemTime>), Rc<Found>>> = RefCell::default());
    let search = |(file, _): &(PathBuf, _)| {
        let mut found = Found::default();
        found.search(fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default());
        Rc::new(found)
    };
    let version = file.metadata().and_then(|metadata| metadata.modified()).ok();
    SEARCHED.with_borrow_mut(|searched| searched.entry((file, version)).or_insert_with_key(search).clone())
}
