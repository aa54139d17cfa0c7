//! Calls of a method or an associated function that several types and traits have, behind references and `Deref`s.

use super::draft::{Draft, Site};
use super::lookup::{Candidate, is_instance, method_target, path_target, steps};
use super::planting::{Planter, Signature, data_field, is_struct};

const DERIVES: &str = "#[derive(Clone, Copy, DeviceCopy)]";

/// The variable `x`, whose type dereferences to each of the further layers in turn.
struct Subject {
    layers: Vec<String>,
    value: String,
    has_deref_mut: bool,
}

fn subject(draft: &mut Draft) -> Subject {
    let (core, value, definition) = draft.pick(&[
        ("A", "A(n)", "pub struct A(u32);"),
        ("A", "A(n)", "pub struct A(u32);"),
        ("V<u32>", "V(n, n)", "pub struct V<T>(u32, T);"),
        ("V<u32>", "V(n, n)", "pub struct V<T>(u32, T);"),
        ("u32", "n", ""),
        ("[u32; 2]", "[n, 1]", ""),
    ]);
    if !definition.is_empty() {
        draft.item(format!("{DERIVES}\n{definition}"));
    }
    let mut subject =
        Subject { layers: vec![core.to_owned()], value: value.to_owned(), has_deref_mut: draft.one_in(3) };
    let wrappers: &[&str] =
        draft.pick(&[&[][..], &[], &[], &[], &["W"], &["W"], &["G"], &["G"], &["W", "G"], &["G", "W"]]);
    for &name in wrappers {
        let inner = subject.layers[0].clone();
        let (generics, target) = if name == "G" { ("<T>", "T") } else { ("", inner.as_str()) };
        let field = data_field(name);
        draft.item(format!("{DERIVES}\npub struct {name}{generics} {{ {field}: u32, in_{field}: {target} }}"));
        let header = |attribute, of| format!("{attribute}impl{generics} std::ops::{of} for {name}{generics}");
        let deref = format!("type Target = {target};\nfn deref(&self) -> &{target} {{ &self.in_{field} }}");
        let attribute = if draft.one_in(8) { draft.any_rival() } else { draft.rival(true) };
        draft.item(format!("{} {{\n{deref}\n}}", header(attribute, "Deref")));
        if subject.has_deref_mut {
            let deref_mut = format!("fn deref_mut(&mut self) -> &mut {target} {{ &mut self.in_{field} }}");
            let attribute = if draft.one_in(8) { draft.any_rival() } else { draft.rival(true) };
            draft.item(format!("{} {{\n{deref_mut}\n}}", header(attribute, "DerefMut")));
        }
        subject.value = format!("{name} {{ {field}: {}, in_{field}: {} }}", 32 * subject.layers.len(), subject.value);
        subject.layers.insert(0, format!("{name}{}", generics.replace('T', &inner)));
    }
    subject
}

/// Makes the caller generic over the innermost type, or over the argument of `V`. Gives the bounds of `P`.
fn generalise(draft: &mut Draft, layers: &mut [String], candidates: &mut Vec<Candidate>) -> Option<String> {
    let core = layers.last().unwrap().clone();
    if layers.iter().any(|layer| layer.contains('W')) {
        return None;
    }
    let replaced = if core == "V<u32>" && draft.random.bool() { "u32" } else { &core };
    for layer in layers {
        *layer = layer.replace(replaced, "P");
    }
    let is_bound = |it: &&Candidate| it.of_trait.is_some() && is_instance(replaced, &it.self_type);
    let Some(bound) = candidates.iter().find(is_bound).cloned() else { return Some("Copy".to_owned()) };
    candidates.push(Candidate::new(None, "P", bound.receiver));
    Some(format!("Copy + {}", bound.of_trait?))
}

/// A call by path on `x`, whose type is `ty` and may also be written `spelling`.
pub fn path_call(planter: &mut Planter, ty: &str, spelling: &str, arguments: &str) -> Option<Site> {
    let name = planter.signature.name;
    let (path, receiver) = if planter.draft.one_in(4) {
        let draft = &mut planter.draft;
        let candidate = draft.pick(&planter.candidates);
        (candidate.is_device_code || draft.one_in(8)).then_some(())?;
        let of_trait = candidate.of_trait.filter(|_| candidate.is_callable && is_instance(ty, &candidate.self_type))?;
        match candidate.receiver.is_some() && draft.random.bool() && !of_trait.contains('<') {
            true => (format!("{of_trait}::{name}"), candidate.receiver),
            false => (format!("<{spelling} as {of_trait}>::{name}"), candidate.receiver),
        }
    } else {
        let is_bare = !spelling.starts_with('[') && !planter.draft.one_in(4);
        let prefix = if is_bare { spelling.replacen('<', "::<", 1) } else { format!("<{spelling}>") };
        (format!("{prefix}::{name}"), planter.contested(|candidates| path_target(ty, candidates))?.receiver)
    };
    let arguments = receiver.map_or(String::new(), |receiver| format!("{receiver}x, ")) + arguments;
    Some(match planter.draft.one_in(6) {
        true => Site::new(format!("let function = {path};"), format!("function({arguments})")),
        false => Site::new("", format!("{}({arguments})", planter.draft.fragment("expr", &path))),
    })
}

pub fn site(draft: &mut Draft) -> Option<Site> {
    let Subject { mut layers, value, has_deref_mut } = subject(draft);
    let core = layers.last().unwrap().clone();
    let depth = draft.pick(&[0, 0, 0, 1, 1, 2, 3, 4]);
    let references = Vec::from_iter((0..depth).map(|_| draft.pick(&["&", "&", "&mut "])));

    // std's own methods of the innermost type are rivals too.
    let (name, parameters, argument, of_std) = match core.as_str() {
        "u32" if draft.random.bool() => ("rotate_right", "k: u32", "0u32", Some(("u32", ""))),
        "[u32; 2]" if draft.random.bool() => ("len", "", "", Some(("[u32]", "&"))),
        _ if draft.random.bool() => ("size", "k: u32", "n", None),
        _ => (draft.pick(&["size", "size", "abs", "get", "sqrt", "unwrap"]), "", "", None),
    };
    if core == "[u32; 2]" && name == "get" {
        return None;
    }
    let (returns, result) = if name == "len" { ("usize", "@ as usize") } else { ("u32", "@") };
    let signature = Signature { name, parameters: parameters.into(), returns: returns.into(), result: result.into() };
    let candidates = Vec::from_iter(of_std.map(|(ty, receiver)| Candidate::new(None, ty, Some(receiver))));
    let mut planter = Planter { draft, signature, candidates };
    let mut types = Vec::from_iter(steps(&references, &layers, has_deref_mut).into_iter().map(|step| step.ty));
    types.extend(layers.clone());
    for _ in 0..planter.draft.pick(&[2, 2, 2, 2, 2, 3]) {
        let layer = planter.draft.pick(&layers);
        if is_struct(&layer) && planter.draft.random.bool() {
            planter.inherent(&layer);
        } else {
            planter.with_trait(&types);
        }
    }

    let caller = planter.draft.random.usize(..8);
    let bounds = if caller < 2 { Some(generalise(planter.draft, &mut layers, &mut planter.candidates)?) } else { None };
    let is_in_impl = caller == 2 && is_struct(&layers[0]);
    let outermost = layers[0].clone();
    let call = if planter.draft.one_in(4) {
        path_call(&mut planter, &outermost, if is_in_impl { "Self" } else { &outermost }, argument)?
    } else {
        let mut reached = layers.clone();
        reached.extend((layers.last().unwrap() == "[u32; 2]").then(|| "[u32]".to_owned()));
        let steps = steps(&references, &reached, has_deref_mut);
        planter.contested(|candidates| method_target(&steps, candidates))?;
        let receiver = planter.draft.fragment("expr", &format!("{}x", references.concat()));
        Site::new("", format!("{receiver}.{}({argument})", planter.draft.fragment("ident", name)))
    };

    // What a method did to its receiver must show in the variable.
    let changes = planter.candidates.iter().any(|candidate| candidate.receiver == Some("&mut "));
    let (mut afterwards, mut place) = (String::new(), "x".to_owned());
    for field in layers.iter().take_while(|layer| changes && is_struct(layer)).map(|layer| data_field(layer)) {
        afterwards += &format!(" + {place}.{field}");
        place += &format!(".in_{field}");
    }
    let cast = if name == "len" { " as u32" } else { "" };
    let call = Site::new(call.statements, format!("{}{cast}{afterwards}", call.value));
    Some(if let Some(bounds) = bounds {
        draft.item(format!("#[device]\nfn caller<P: {bounds}>(mut x: {outermost}, n: u32) -> u32 {}", call.body()));
        Site::new("", format!("caller({value}, n)"))
    } else if is_in_impl {
        let body = Site::new(format!("let mut x = self;\n{}", call.statements), call.value).body();
        draft.item(format!("#[device]\nimpl {outermost} {{\nfn caller(self, n: u32) -> u32 {body}\n}}"));
        Site::new("", format!("{value}.caller(n)"))
    } else {
        Site::new(format!("let mut x = {value};\n{}", call.statements), call.value)
    })
}
