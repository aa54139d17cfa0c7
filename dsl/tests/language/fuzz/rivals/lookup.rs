//! The Rust Reference's rules for finding a method, on types as text. They serve only to write calls that rustc
//! accepts; what a call means is always asked of rustc.
//!
//! In an `impl`'s type, `T` stands for any type. `P` is the type parameter of a generic caller.

#[derive(Clone)]
pub struct Candidate {
    /// `None` for an inherent method, or one that a bound gives to `P`.
    pub of_trait: Option<String>,
    pub self_type: String,
    /// What precedes `Self` in the type of `self`. `None` for an associated function.
    pub receiver: Option<&'static str>,
    /// False if it is private, its trait is not in scope, or its `impl` has a bound that fails.
    pub is_in_reach: bool,
    /// False if the site's arguments do not suit it.
    pub is_callable: bool,
    pub is_device_code: bool,
}

impl Candidate {
    pub fn new(of_trait: Option<&str>, self_type: &str, receiver: Option<&'static str>) -> Candidate {
        let (of_trait, self_type) = (of_trait.map(str::to_owned), self_type.to_owned());
        Candidate { of_trait, self_type, receiver, is_in_reach: true, is_callable: true, is_device_code: true }
    }
}

/// A type that dereferencing the receiver gives.
pub struct Step {
    pub ty: String,
    pub is_mutable: bool,
}

pub fn is_instance(ty: &str, pattern: &str) -> bool {
    let Some((before, after)) = pattern.split_once('T') else { return ty == pattern };
    let argument = ty.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
    argument.is_some_and(|argument| !argument.starts_with("mut "))
}

pub fn overlap(first: &str, second: &str) -> bool {
    is_instance(first, second) || is_instance(second, first)
}

/// The steps from a variable behind `references`, outermost first. Each of `layers` dereferences to the next.
pub fn steps(references: &[&str], layers: &[String], has_deref_mut: bool) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut is_mutable = true;
    for (depth, &reference) in references.iter().enumerate() {
        steps.push(Step { ty: references[depth..].concat() + &layers[0], is_mutable });
        is_mutable &= reference == "&mut ";
    }
    for layer in layers {
        steps.push(Step { ty: layer.clone(), is_mutable });
        is_mutable &= has_deref_mut;
    }
    steps
}

/// Those that match: the inherent ones if there are any, or else the traits'.
fn best(candidates: &[Candidate], matches: impl Fn(&Candidate) -> bool) -> Vec<&Candidate> {
    let found = candidates.iter().filter(|candidate| candidate.is_in_reach && matches(candidate));
    let (inherent, of_traits): (Vec<_>, Vec<_>) = found.partition(|candidate| candidate.of_trait.is_none());
    if inherent.is_empty() { of_traits } else { inherent }
}

/// What `receiver.name(..)` means, if that is just one method and it may borrow the receiver as it needs.
pub fn method_target<'a>(steps: &[Step], candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    for (depth, step) in steps.iter().enumerate() {
        for borrow in ["", "&", "&mut "] {
            let adjusted = format!("{borrow}{}", step.ty);
            let takes_it = |candidate: &Candidate| {
                let pattern = candidate.receiver.map(|receiver| format!("{receiver}{}", candidate.self_type));
                pattern.is_some_and(|pattern| is_instance(&adjusted, &pattern))
            };
            // A reference that is passed as it stands is borrowed again from its target.
            let borrowed = if borrow.is_empty() { depth + 1 } else { depth };
            match best(candidates, takes_it)[..] {
                [] => {}
                [only] if only.is_callable && (!adjusted.starts_with("&mut ") || steps[borrowed].is_mutable) => {
                    return Some(only);
                }
                _ => return None,
            }
        }
    }
    None
}

/// What `<ty>::name` means, if it means just one thing.
pub fn path_target<'a>(ty: &str, candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    match best(candidates, |candidate| is_instance(ty, &candidate.self_type))[..] {
        [only] if only.is_callable => Some(only),
        _ => None,
    }
}
