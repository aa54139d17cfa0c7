//! Plants inherent methods and traits that all have one name.

use super::draft::Draft;
use super::lookup::{Candidate, is_instance, overlap};

/// What the rivals have in common, so that a call suits any of them.
pub struct Signature {
    pub name: &'static str,
    /// Those after `self`.
    pub parameters: String,
    pub returns: String,
    /// The body, with `@` for a `u32` that shows which rival ran.
    pub result: String,
}

pub struct Planter<'a> {
    pub draft: &'a mut Draft,
    pub signature: Signature,
    pub candidates: Vec<Candidate>,
}

/// Whether the type is one of the program's structs.
pub fn is_struct(ty: &str) -> bool {
    ty.starts_with(['A', 'V', 'W', 'G'])
}

/// The `u32` field of a struct. Those along a chain of `Deref`s differ, or they would be rivals too.
pub fn data_field(ty: &str) -> &'static str {
    match &ty[..1] {
        "W" => "w",
        "G" => "g",
        _ => "0",
    }
}

fn without_references(ty: &str) -> &str {
    ty.rsplit(['&']).next().unwrap().trim_start_matches("mut ")
}

/// `V<T>` for `V<u32>`.
fn generalised(ty: &str) -> String {
    ty.split_once('<').map_or(ty.to_owned(), |(name, _)| format!("{name}<T>"))
}

fn generics(self_type: &str) -> &'static str {
    if self_type.contains('T') { "<T>" } else { "" }
}

impl Planter<'_> {
    /// Half of the rivals take `self` as the one before does, since those are the hardest to tell apart.
    fn receiver(&mut self) -> Option<&'static str> {
        if let Some(last) = self.candidates.last().filter(|_| self.draft.random.bool()) {
            return last.receiver;
        }
        self.draft.pick(&[Some(""), Some(""), Some(""), Some("&"), Some("&"), Some("&"), Some("&mut "), None])
    }

    fn header(&self, receiver: Option<&str>, is_generic: bool) -> String {
        let Signature { name, parameters, returns, .. } = &self.signature;
        let receiver = receiver.map_or(String::new(), |receiver| format!("{receiver}self, "));
        match is_generic && parameters == "k: u32" {
            true => format!("fn {name}<U: Copy>({receiver}k: U) -> {returns}"),
            false => format!("fn {name}({receiver}{parameters}) -> {returns}"),
        }
    }

    /// A body that reads its receiver, and changes it if it may.
    fn body(&mut self, self_type: &str, receiver: Option<&str>) -> String {
        let has_data = receiver.is_some() && is_struct(without_references(self_type));
        let changes = has_data && receiver == Some("&mut ") && is_struct(self_type);
        let data =
            if has_data { format!("self.{}", data_field(without_references(self_type))) } else { "0".to_owned() };
        let change = if changes { format!("{data} += 16; ") } else { String::new() };
        format!("{{ {change}{} }}", self.signature.result.replace('@', &self.draft.marked(&data)))
    }

    /// A body for a trait's method that calls the inherent one of the same name, if there is one to call.
    fn forwarding_body(&mut self, self_type: &str, receiver: Option<&str>) -> Option<String> {
        let is_target = |it: &Candidate| {
            it.of_trait.is_none() && it.is_in_reach && it.receiver == receiver && is_instance(self_type, &it.self_type)
        };
        let Signature { name, parameters, returns, .. } = &self.signature;
        (returns == "u32" && !self_type.contains('T') && self.candidates.iter().any(is_target)).then_some(())?;
        let argument = if parameters.is_empty() { "" } else { "0u32" };
        let call = match receiver {
            Some(_) if self.draft.random.bool() => format!("self.{name}({argument})"),
            Some(_) => format!("Self::{name}(self, {argument})"),
            None => format!("Self::{name}({argument})"),
        };
        Some(format!("{{ {} }}", self.draft.marked(&call)))
    }

    /// Writes an `impl`, whose function may come from a macro.
    fn implementation(&mut self, attribute: &str, header: &str, mut function: String) -> String {
        let mut definition = String::new();
        if !function.is_empty() && self.draft.one_in(6) && self.draft.omits_device() {
            let name = format!("function_{}", self.draft.number());
            definition = format!("macro_rules! {name} {{ () => {{ {function} }} }}\n");
            function = format!("{name}!();");
            self.draft.rivals.last_mut().unwrap().is_device_code = false;
        }
        format!("{definition}{attribute}{header} {{\n{function}\n}}")
    }

    /// Records the latest rival.
    fn add(&mut self, candidate: Candidate, is_in_reach: bool) {
        let is_device_code = self.draft.rivals.last().unwrap().is_device_code;
        self.candidates.push(Candidate { is_in_reach, is_device_code, ..candidate });
    }

    /// What `lookup` finds, but seldom unless it would find another device function in that one's absence. Only then
    /// could the device run the wrong one. Besides, rustc takes a second to report a method that it cannot find.
    pub fn contested(&mut self, lookup: impl Fn(&[Candidate]) -> Option<&Candidate>) -> Option<Candidate> {
        let winner = lookup(&self.candidates)?;
        let others = self.candidates.iter().filter(|&other| !std::ptr::eq(other, winner));
        let others = Vec::from_iter(others.filter(|other| other.is_device_code || winner.is_device_code).cloned());
        let odds = if winner.is_device_code { 3 } else { 30 };
        (lookup(&others).is_some() || self.draft.one_in(odds)).then(|| winner.clone())
    }

    /// An attribute that removes an item.
    fn removal(&mut self) -> &'static str {
        self.draft.pick(&["#[cfg(any())] ", "#[cfg_attr(all(), cfg(any()))] "])
    }

    /// An inherent function of a struct: of this instance, of all, of those that meet a bound, or of another.
    pub fn inherent(&mut self, ty: &str) {
        let (self_type, generics, applies) = match self.draft.random.usize(..8) {
            0..3 if ty.contains('<') => (generalised(ty), "<T>", true),
            3 if ty.contains('<') => (generalised(ty), "<T: Copy>", true),
            4 if ty.contains('<') => (generalised(ty), "<T: Into<i8>>", false),
            5 if ty.contains('<') => (generalised(ty).replace('T', "i8"), "", true),
            _ => (ty.to_owned(), "", true),
        };
        if self.candidates.iter().any(|other| other.of_trait.is_none() && overlap(&other.self_type, &self_type)) {
            return;
        }
        let receiver = self.receiver();
        let is_in_module = self.draft.one_in(4);
        let visibility = self.draft.pick(&["", "", "pub ", "pub(super) "]);
        let removal = if self.draft.one_in(16) { self.removal() } else { "" };
        let is_generic = self.draft.one_in(6);
        let attribute = self.draft.any_rival();
        let function =
            format!("{removal}{visibility}{} {}", self.header(receiver, is_generic), self.body(ty, receiver));
        let mut item = self.implementation(attribute, &format!("impl{generics} {self_type}"), function);
        if is_in_module {
            item = format!("mod inherent_{} {{\nuse super::*;\n{item}\n}}", self.candidates.len());
        }
        self.draft.item(item);
        let is_in_reach = applies && removal.is_empty() && !(is_in_module && visibility.is_empty());
        self.add(Candidate::new(None, &self_type, receiver), is_in_reach);
    }

    /// A trait, with an `impl` for one or two of `types` or for something more general.
    pub fn with_trait(&mut self, types: &[String]) {
        let name = format!("Rival{}", self.candidates.len());
        let receiver = self.receiver();
        let is_generic = self.draft.one_in(5);
        let header = self.header(receiver, is_generic);
        let is_device_code = !self.draft.omits_device();
        let attribute = self.draft.rival(is_device_code);
        let has_default = self.draft.random.bool();
        let default = if has_default { self.body("Self", receiver) } else { ";".to_owned() };
        let mut declaration = format!("{attribute}pub trait {name}: Sized {{\n{header}{default}\n}}");

        let (mut path, mut is_in_reach) = (name.clone(), true);
        if self.draft.one_in(5) {
            let module = name.to_lowercase();
            path = format!("{module}::{name}");
            let imports = [String::new(), format!("use {path} as _;"), format!("use {module}::*;")];
            let import = self.draft.pick(&imports);
            is_in_reach = !import.is_empty();
            declaration = format!("mod {module} {{\nuse super::*;\n{declaration}\n}}\n{import}");
        }
        self.draft.item(declaration);

        let first = self.candidates.len();
        for _ in 0..self.draft.pick(&[1, 1, 2]) {
            let ty = self.draft.pick(types);
            let self_type = match self.draft.random.usize(..10) {
                0 => "T".to_owned(),
                1 => self.draft.pick(&["&T", "&&T", "&mut T"]).to_owned(),
                2 => format!("&{ty}"),
                3..7 => generalised(&ty),
                _ => ty,
            };
            if self.candidates[first..].iter().any(|other| overlap(&other.self_type, &self_type)) {
                continue;
            }
            // Without a default, an `impl` that lacks the attribute is refused whatever the site is.
            let may_differ = is_device_code && (has_default || self.draft.one_in(8));
            let attribute = if may_differ { self.draft.any_rival() } else { self.draft.rival(is_device_code) };
            let function = match self.draft.random.usize(..8) {
                0..3 if has_default => String::new(),
                3 if has_default => format!("{}{header} {}", self.removal(), self.body(&self_type, receiver)),
                _ => {
                    let forwarding = self.draft.random.bool().then(|| self.forwarding_body(&self_type, receiver));
                    format!("{header} {}", forwarding.flatten().unwrap_or_else(|| self.body(&self_type, receiver)))
                }
            };
            let header = format!("impl{} {path} for {self_type}", generics(&self_type));
            let item = self.implementation(attribute, &header, function);
            self.draft.item(item);
            self.add(Candidate::new(Some(&path), &self_type, receiver), is_in_reach);
        }
    }
}
