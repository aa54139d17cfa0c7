//! What code is compiled for, and its name.

use std::fmt;
use std::str::FromStr;

use target_lexicon::{Architecture, OperatingSystem, Triple};

use crate::chip::{Chip, Features, Generation, MODELS};

/// An AMD GPU to compile for: a processor, its memory settings and a wave size.
///
/// It parses from and prints as LLVM's target ID: `gfx90a`, `gfx90a:sramecc+:xnack-`, or with the triple,
/// `amdgcn-amd-amdhsa--gfx90a`. A setting that is not named means that the code runs either way. RDNA processors
/// run waves of 32 unless the name asks for 64: `gfx1100:wave64`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target(pub(crate) Chip);

/// A mode of the device that code may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Setting {
    /// The processor has no such mode.
    Unsupported,
    /// The code runs either way.
    Any,
    Off,
    On,
}

/// The text names no supported [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{text}`: {reason}")]
pub struct ParseTargetError {
    text: String,
    reason: String,
}

impl Target {
    /// Every supported processor, with its default settings.
    pub fn all() -> impl ExactSizeIterator<Item = Target> + Clone {
        (0..MODELS.len() as u8).map(|model| Target(Chip::new(model)))
    }

    /// The processor's name without settings, such as `gfx90a`.
    pub fn processor(self) -> &'static str {
        self.0.model().name
    }

    /// The number of work-items in a wave: 32 or 64.
    pub fn wave_size(self) -> u32 {
        self.0.wave_size.into()
    }

    /// What a compiler or simulator needs to know.
    #[doc(hidden)]
    pub fn chip(self) -> Chip {
        self.0
    }
}

impl FromStr for Target {
    type Err = ParseTargetError;

    fn from_str(text: &str) -> Result<Target, ParseTargetError> {
        parse(&text.trim().to_ascii_lowercase()).map_err(|reason| ParseTargetError { text: text.into(), reason })
    }
}

fn parse(text: &str) -> Result<Target, String> {
    let is_hsa = |triple: Triple| {
        triple.architecture == Architecture::AmdGcn && triple.operating_system == OperatingSystem::AmdHsa
    };
    let id = match text.split_once("--") {
        Some((triple, id)) if triple.parse().is_ok_and(is_hsa) => id,
        Some(_) => return Err("the triple must be amdgcn-amd-amdhsa".into()),
        None => text,
    };
    let mut parts = id.split(':');
    let processor = parts.next().unwrap_or(id);
    let Some(Target(mut chip)) = Target::all().find(|target| target.processor() == processor) else {
        let names: Vec<&str> = Target::all().map(Target::processor).collect();
        return Err(format!("the supported processors are {}", names.join(", ")));
    };
    let mut seen = Vec::new();
    for part in parts {
        let setting = if part.ends_with('+') { Setting::On } else { Setting::Off };
        let (name, supported) = match part {
            "xnack+" | "xnack-" => {
                chip.xnack = setting;
                ("xnack", chip.has(Features::XNACK))
            }
            "sramecc+" | "sramecc-" => {
                chip.sramecc = setting;
                ("sramecc", chip.has(Features::SRAMECC))
            }
            "wave32" | "wave64" => {
                chip.wave_size = if part == "wave32" { 32 } else { 64 };
                ("the wave size", part == "wave64" || chip.generation() > Generation::Gfx9)
            }
            _ => return Err("the settings are xnack+, xnack-, sramecc+, sramecc-, wave32 and wave64".into()),
        };
        if !supported {
            return Err(format!("{processor} does not support `{part}`"));
        }
        if seen.contains(&name) {
            return Err(format!("{name} is set twice"));
        }
        seen.push(name);
    }
    Ok(Target(chip))
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked_for_64 = self.0.generation() > Generation::Gfx9 && self.wave_size() == 64;
        formatter.pad(&(self.0.target_id() + if asked_for_64 { ":wave64" } else { "" }))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
