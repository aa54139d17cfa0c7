//! Finding a GPU, and telling apart the ways in which there may be none to use.

use std::ffi::c_int;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use wavesmith_isa::Target;

use super::Hip;
use super::api::Api;
use crate::{Error, ErrorKind};

/// Linux's compute driver for AMD GPUs.
const DRIVER: &str = "/dev/kfd";

/// How many devices HIP has, or why it did not start.
type Devices = Result<usize, Error>;

/// HIP, or why it did not load.
static HIP: LazyLock<Result<(Api, Devices), String>> = LazyLock::new(|| {
    let api = Api::load()?;
    let mut count = 0;
    // SAFETY: the flags must be 0, and `count` is writable.
    let started = unsafe {
        api.check("hipInit", (api.hipInit)(0))
            .and_then(|()| api.check("hipGetDeviceCount", (api.hipGetDeviceCount)(&mut count)))
    };
    Ok((api, started.map(|()| count as usize)))
});

/// What the operating system says, which decides whether a failure means "no GPU" or "a GPU that we cannot use".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum KernelDriver {
    Absent,
    Forbidden,
    Present,
}

impl KernelDriver {
    fn at(path: &Path) -> KernelDriver {
        match std::fs::File::options().read(true).write(true).open(path).map_err(|error| error.kind()) {
            Err(io::ErrorKind::NotFound) => KernelDriver::Absent,
            Err(io::ErrorKind::PermissionDenied) => KernelDriver::Forbidden,
            _ => KernelDriver::Present,
        }
    }
}

/// Why HIP offers no device.
enum Failure<'a> {
    NoLibrary(&'a str),
    NotStarted(&'a Error),
}

fn explain(failure: Failure<'_>, driver: KernelDriver) -> Error {
    let (kind, message) = match (driver, failure) {
        (KernelDriver::Forbidden, _) => (
            ErrorKind::Driver,
            format!("no permission to open {DRIVER}; join the group that owns it, usually `render`, and log in again"),
        ),
        (KernelDriver::Absent, Failure::NoLibrary(why)) => {
            (ErrorKind::NoDevice, format!("the HIP library is not installed, and neither is a GPU driver ({why})"))
        }
        (KernelDriver::Present, Failure::NoLibrary(why)) => (
            ErrorKind::Driver,
            format!("there is an AMD GPU, but the HIP library cannot be loaded; install ROCm 5.2 or later ({why})"),
        ),
        (KernelDriver::Absent, Failure::NotStarted(error)) => {
            (ErrorKind::NoDevice, format!("HIP finds no AMD GPU ({error})"))
        }
        (KernelDriver::Present, Failure::NotStarted(error)) => (
            ErrorKind::Driver,
            format!(
                "there is an AMD GPU, but HIP cannot use it: this release may not support the chip, or a variable \
                 such as HIP_VISIBLE_DEVICES hides it ({error})"
            ),
        ),
    };
    Error::new(kind, message)
}

fn started() -> Result<(&'static Api, usize), Error> {
    let failure = match &*HIP {
        Ok((api, Ok(count))) => return Ok((api, *count)),
        Ok((_, Err(error))) => Failure::NotStarted(error),
        Err(why) => Failure::NoLibrary(why),
    };
    Err(explain(failure, KernelDriver::at(Path::new(DRIVER))))
}

/// How many GPUs HIP offers.
pub fn count() -> Result<usize, Error> {
    started().map(|(_, count)| count)
}

/// The GPU at `index`, with its target and product name.
pub fn open(index: usize) -> Result<(Hip, Target, String), Error> {
    let (api, count) = started()?;
    if index >= count {
        return Err(Error::new(ErrorKind::NoDevice, format!("there is no GPU {index}: HIP finds {count}")));
    }
    let device = index as c_int;
    let [product, processor] = api.names(device)?;
    let target = processor.parse().map_err(|error| {
        Error::new(ErrorKind::Target, format!("GPU {index} ({product}) is a chip that is not supported: {error}"))
    })?;
    Ok((Hip { api, device }, target, product))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_machine_without_the_driver_has_no_device() {
        let refused = Error::new(ErrorKind::Driver, "hipInit failed");
        for (driver, without_library, without_device, kind) in [
            (KernelDriver::Absent, "not installed", "finds no AMD GPU", ErrorKind::NoDevice),
            (KernelDriver::Forbidden, "no permission", "no permission", ErrorKind::Driver),
            (KernelDriver::Present, "install ROCm", "cannot use it", ErrorKind::Driver),
        ] {
            for (failure, text) in
                [(Failure::NoLibrary(""), without_library), (Failure::NotStarted(&refused), without_device)]
            {
                let error = explain(failure, driver);
                assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
            }
        }
    }
}
