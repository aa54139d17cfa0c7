//! Searches the user's source files for `impl`s and imports, where no question to rustc would do.
//!
//! It goes by names, and cannot see what another crate's macro writes. So finding nothing counts only where the search
//! knows that it has seen the whole crate, and that no macro is given the name.

mod search;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs};

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use walkdir::{DirEntry, WalkDir};

use self::search::Found;
pub use self::search::Method;

/// The methods without `#[device]` and with one of these names that a caller at `span` may see and a trait's `impl` may
/// not. They stand in the caller's top-level module. An empty owner is any type.
pub fn private_methods(span: Span, names: &[String]) -> Vec<Method> {
    if names.is_empty() {
        return Vec::new();
    }
    let found = searched(top_module(span));
    let methods = found.methods.iter().filter(|it| !it.is_device && !it.is_public && it.takes_self);
    let owner = |method: &Method| found.types.get(&method.owner).cloned().unwrap_or_default();
    methods.filter(|it| names.contains(&it.name)).map(|it| Method { owner: owner(it), ..it.clone() }).collect()
}

/// The inherent functions of the type `ty` that are called `name`.
pub fn methods_called(ty: &Ident, name: &Ident) -> Vec<Method> {
    let (found, ty, name) = (around_type(ty), ty.to_string(), name.unraw().to_string());
    found.methods.iter().filter(|method| method.owner == ty && method.name == name).cloned().collect()
}

/// The names of all inherent methods of `ty` that lack `#[device]`. `None` if a macro or another file may add one.
pub fn host_methods(ty: &Ident) -> Option<Vec<String>> {
    let (found, ty) = (whole_crate(ty.span())?, ty.to_string());
    let is_complete = !found.passed.contains(&ty) && !found.unfinished.iter().any(|owner| found.may_mean(owner, &ty));
    let methods = found.methods.iter().filter(|it| !it.is_device && it.takes_self && found.may_mean(&it.owner, &ty));
    is_complete.then(|| methods.map(|method| method.name.clone()).collect())
}

/// Whether the crate has a type of its own with this name.
pub fn declares(ty: &Ident) -> bool {
    around_type(ty).types.contains(&ty.to_string())
}

/// Whether the crate has no `impl Clone` that may be for `ty`.
pub fn lacks_written_clone(ty: &Ident) -> bool {
    whole_crate(ty.span()).is_some_and(|found| !found.cloned.iter().any(|owner| found.may_mean(owner, &ty.to_string())))
}

/// Whether no import in the crate gives anything this name.
pub fn is_original(name: &Ident) -> bool {
    let (found, name) = (whole_crate(name.span()), name.to_string());
    let by_macro = |found: &Found| found.renamed.contains("$") && found.passed.contains(&name);
    found.is_some_and(|found| !found.renamed.contains(&name) && !by_macro(&found))
}

/// The path, without an extension, of the top-level module around `span`.
fn top_module(span: Span) -> Option<PathBuf> {
    let is_module = |directory: &&Path| directory.join("mod.rs").is_file() || directory.with_extension("rs").is_file();
    let file = std::path::absolute(span.unwrap().local_file()?).ok()?;
    Some(file.ancestors().skip(1).take_while(is_module).last().map_or_else(|| file.with_extension(""), Path::to_owned))
}

/// The directory of the crate around `span`, if it has one of its own.
fn crate_directory(span: Span) -> Option<PathBuf> {
    let is_root = |directory: &&Path| ["lib.rs", "main.rs"].iter().any(|root| directory.join(root).is_file());
    top_module(span)?.parent().filter(is_root).map(Path::to_owned)
}

/// What the crate around `span` has, if all of its files are known.
fn whole_crate(span: Span) -> Option<Rc<Found>> {
    let as_one_file = || {
        let module = top_module(span)?;
        let name = module.file_name()?.to_string_lossy().replace('-', "_");
        let found = searched(Some(module));
        let is_root = found.has_main || env::var("CARGO_CRATE_NAME") == Ok(name);
        (is_root && !found.has_modules).then_some(found)
    };
    let found = crate_directory(span).map(|directory| searched(Some(directory))).or_else(as_one_file);
    found.filter(|found| !found.has_other_files)
}

/// What the module around `ty` has if it declares the type, and otherwise what the crate has.
fn around_type(ty: &Ident) -> Rc<Found> {
    let near = searched(top_module(ty.span()));
    let far = crate_directory(ty.span()).filter(|_| !near.types.contains(&ty.to_string()));
    if far.is_some() { searched(far) } else { near }
}

/// What the files have that are below `module`, or are it with an extension. Each is searched once for a build.
fn searched(module: Option<PathBuf>) -> Rc<Found> {
    thread_local!(static SEARCHED: RefCell<HashMap<Option<PathBuf>, Rc<Found>>> = RefCell::default());
    let search = |module: &Option<PathBuf>| {
        let files = module.iter().flat_map(WalkDir::new).flatten().map(DirEntry::into_path);
        let files = files.filter(|file| file.extension() == Some("rs".as_ref()));
        let mut found = Found::default();
        for file in files.chain(module.iter().map(|module| module.with_extension("rs"))) {
            found.search(fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default());
        }
        Rc::new(found)
    };
    SEARCHED.with_borrow_mut(|searched| searched.entry(module).or_insert_with_key(search).clone())
}
