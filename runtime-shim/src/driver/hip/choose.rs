//! Choosing among HIP's GPUs, which it lists in no useful order, and opening one.

use std::cmp::Reverse;
use std::ffi::c_int;
use std::sync::Once;

use wavesmith_isa::Target;

use super::Hip;
use super::api::{self, Api};
use super::discover::started;
use crate::{Error, ErrorKind, console};

/// The chips that are part of a CPU. Not every release of HIP calls them integrated.
const INTEGRATED: [&str; 11] = [
    "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1151", "gfx1152",
    "gfx1153",
];

/// Makes ROCm report another chip than the GPU's. With a suffix, it does that for one GPU.
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// A GPU's target and product name.
fn identify(api: &Api, index: usize) -> Result<(Target, String), Error> {
    let [product, processor] = api.names(index as c_int)?;
    let target = processor.parse().map_err(|error| {
        Error::new(ErrorKind::Target, format!("GPU {index} ({product}) is a chip that is not supported: {error}"))
    })?;
    Ok((target, product))
}

/// The greater is the better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_discrete: bool,
    compute_units: c_int,
    index: Reverse<usize>,
}

fn rank(api: &Api, index: usize) -> Result<Rank, Error> {
    let (target, _) = identify(api, index)?;
    let is_integrated =
        api.attribute(index as c_int, api::INTEGRATED)? != 0 || INTEGRATED.contains(&target.processor());
    let compute_units = api.attribute(index as c_int, api::COMPUTE_UNITS)?;
    Ok(Rank { is_discrete: !is_integrated, compute_units, index: Reverse(index) })
}

/// The index of the best GPU that is supported.
pub fn best() -> Result<usize, Error> {
    let (api, count) = started()?;
    let best_of_the_rest = (1..count).filter_map(|index| rank(api, index).ok()).max();
    let best = match (rank(api, 0), best_of_the_rest) {
        (Ok(first), Some(other)) => first.max(other),
        (Ok(only), None) | (Err(_), Some(only)) => only,
        (Err(error), None) => {
            return Err(Error::new(error.kind(), format!("{error}; WAVESMITH_DEVICE=sim chooses the simulator")));
        }
    };
    Ok(best.index.0)
}

/// The GPU at `index`, with its target and product name.
pub fn open(index: usize) -> Result<(Hip, Target, String), Error> {
    let (api, count) = started()?;
    if index >= count {
        return Err(Error::new(ErrorKind::NoDevice, format!("there is no GPU {index}: HIP finds {count}")));
    }
    let (target, product) = identify(api, index).map_err(|error| match best() {
        Ok(other) => Error::new(error.kind(), format!("{error}; GPU {other} is supported")),
        Err(_) => error,
    })?;
    let disguise = override_variable();
    if let Some(variable) = &disguise {
        static NOTICE: Once = Once::new();
        NOTICE.call_once(|| {
            console::notice(format!(
                "{variable} is set, so GPU {index} may not be the {} that HIP reports. Kernels keep within the smaller \
                 register file, but do not avoid another chip's errata; unset it if ROCm supports the GPU",
                target.processor()
            ));
        });
    }
    Ok((Hip { api, device: index as c_int, is_disguised: disguise.is_some() }, target, product))
}

fn override_variable() -> Option<String> {
    let set = std::env::vars_os().filter(|(_, value)| !value.is_empty());
    set.filter_map(|(name, _)| name.into_string().ok()).find(|name| name.starts_with(OVERRIDE))
}
