//! Choosing among HIP's GPUs, which it lists in no useful order, and opening one.

use std::cmp::Reverse;
use std::ffi::c_int;
use std::sync::Once;

use wavesmith_isa::{Generation, Target};

use super::Hip;
use super::api::{self, Api};
use super::discover::{started, unusable};
use crate::driver::Identity;
use crate::{Error, ErrorKind, console};

/// The chips that are part of a CPU. Not every release of HIP calls them integrated.
const INTEGRATED: [&str; 11] = [
    "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1151", "gfx1152",
    "gfx1153",
];

/// Makes ROCm report another chip than the GPU's. With a suffix, it does that for one GPU.
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// What a GPU is. An error has its cause and the next step.
fn identify(api: &Api, index: usize) -> Result<Identity, Error> {
    let [product, processor] = api.names(index as c_int).map_err(|error| failed(index, &error))?;
    let target: Target = processor.parse().map_err(|error| {
        let message = format!(
            "GPU {index} ({product}) is a chip that is not supported: {error}; use a GPU that docs/targets.md lists"
        );
        Error::new(ErrorKind::Target, message)
    })?;
    let reported = api.attribute(index as c_int, api::COMPUTE_UNITS).map_err(|error| failed(index, &error))?;
    // On RDNA, HIP counts work-group processors of two compute units each, unless it is told not to.
    let counts_pairs = target.chip().generation() != Generation::Gfx9
        && std::env::var_os("GPU_ENABLE_WGP_MODE").is_none_or(|value| value != "0" && value != "false");
    let compute_units = reported as usize * if counts_pairs { 2 } else { 1 };
    Ok(Identity { target, product, compute_units })
}

fn failed(index: usize, cause: &Error) -> Error {
    let next_step = "see whether `rocminfo` lists it, and whether another program has taken its memory";
    Error::new(cause.kind(), format!("GPU {index} cannot be opened: {cause}; {next_step}"))
}

/// The error for a GPU on which a call failed while it was being opened.
pub fn cannot_open(index: usize, cause: &Error) -> Error {
    unusable(cause.kind(), &failed(index, cause).to_string())
}

/// The greater is the better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_discrete: bool,
    compute_units: usize,
    index: Reverse<usize>,
}

fn rank(api: &Api, index: usize) -> Result<Rank, Error> {
    let Identity { target, compute_units, .. } = identify(api, index)?;
    let says_integrated = api.attribute(index as c_int, api::INTEGRATED).map_err(|error| failed(index, &error))? != 0;
    let is_integrated = says_integrated || INTEGRATED.contains(&target.processor());
    Ok(Rank { is_discrete: !is_integrated, compute_units, index: Reverse(index) })
}

/// The indices of the GPUs that are supported, best first. There is at least one.
pub fn ranking() -> Result<Vec<usize>, Error> {
    let (api, count) = started()?;
    let mut ranks = Vec::from_iter((1..count).filter_map(|index| rank(api, index).ok()));
    match rank(api, 0) {
        Ok(first) => ranks.push(first),
        Err(error) if ranks.is_empty() => return Err(unusable(error.kind(), &error.to_string())),
        Err(_) => {}
    }
    ranks.sort();
    Ok(ranks.iter().rev().map(|rank| rank.index.0).collect())
}

/// The GPU at `index`.
pub fn open(index: usize) -> Result<(Hip, Identity), Error> {
    let (api, count) = started()?;
    if index >= count {
        let message = format!(
            "there is no GPU {index}: HIP finds {count}, numbered from 0; choose one of those, or see whether \
             HIP_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES hides others"
        );
        return Err(unusable(ErrorKind::NoDevice, &message));
    }
    let identity = identify(api, index).map_err(|error| match ranking() {
        Ok(others) => unusable(error.kind(), &format!("{error}; GPU {} is supported", others[0])),
        Err(_) => unusable(error.kind(), &error.to_string()),
    })?;
    let disguise = override_variable();
    if let Some(variable) = &disguise {
        static NOTICE: Once = Once::new();
        NOTICE.call_once(|| {
            console::notice(format!(
                "{variable} is set, so GPU {index} may not be the {} that HIP reports. Kernels keep within the smaller \
                 register file, but do not avoid another chip's errata; unset it if ROCm supports the GPU",
                identity.target.processor()
            ));
        });
    }
    Ok((Hip { api, version: api.version(), device: index as c_int, is_disguised: disguise.is_some() }, identity))
}

fn override_variable() -> Option<String> {
    let set = std::env::vars_os().filter(|(_, value)| !value.is_empty());
    set.filter_map(|(name, _)| name.into_string().ok()).find(|name| name.starts_with(OVERRIDE))
}
