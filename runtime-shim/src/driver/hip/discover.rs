//! Starting HIP, and telling apart the ways in which there may be no GPU to use.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::api::Api;
use super::search;
use crate::{Error, ErrorKind};

/// HIP and the number of its devices.
static HIP: LazyLock<Result<(Api, usize), Failure>> = LazyLock::new(|| {
    // On Windows the driver and the SDK each bring a library, and the newer may lack a GPU that the older has. On Linux
    // two libraries would share one ROCr.
    let tries_all = cfg!(windows);
    first_with_devices(&search::libraries(), tries_all, |name| {
        let api = Api::load(name).map_err(|error| Failure::NoLibrary(error.to_string()))?;
        let count = api.start().map_err(|error| Failure::NotStarted(format!("{}: {error}", name.display())))?;
        Ok((api, count))
    })
});

/// Why HIP offers no device.
#[derive(Debug, PartialEq, Eq)]
enum Failure {
    NoLibrary(String),
    NotStarted(String),
}

/// What `start` gives for the first of `libraries` that loads or, if `tries_all`, for the first that has a device.
fn first_with_devices<T>(
    libraries: &[PathBuf],
    tries_all: bool,
    start: impl Fn(&Path) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut not_loaded = Vec::new();
    let mut not_started = Vec::new();
    for name in libraries {
        match start(name) {
            Ok(started) => return Ok(started),
            Err(Failure::NoLibrary(why)) => not_loaded.push(why),
            Err(Failure::NotStarted(why)) => not_started.push(why),
        }
        if !tries_all && !not_started.is_empty() {
            break;
        }
    }
    if not_started.is_empty() {
        return Err(Failure::NoLibrary(not_loaded.join("; ")));
    }
    Err(Failure::NotStarted(not_started.join("; ")))
}

/// What the operating system shows, which decides whether a failure means "no GPU" or "a GPU that we cannot use".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    /// Linux with no sign of a GPU.
    Bare,
    /// Linux with the compute driver for AMD GPUs, `/dev/kfd`.
    Driver,
    /// The same, but this user may not open it.
    ForbiddenDriver,
    /// Linux that runs AMD's kernel module and has no `/dev/kfd`, as in a container that was not given it.
    HiddenDriver,
    /// WSL2 with a GPU, which may be any vendor's.
    Wsl,
    Windows,
}

impl System {
    fn of_this_machine() -> System {
        if cfg!(windows) { System::Windows } else { System::of_linux(Path::new("/")) }
    }

    fn of_linux(root: &Path) -> System {
        let driver = std::fs::File::options().read(true).write(true).open(root.join("dev/kfd"));
        match driver.map_err(|error| error.kind()) {
            Err(io::ErrorKind::NotFound) if root.join("dev/dxg").exists() => System::Wsl,
            Err(io::ErrorKind::NotFound) if root.join("sys/module/amdgpu").exists() => System::HiddenDriver,
            Err(io::ErrorKind::NotFound) => System::Bare,
            Err(io::ErrorKind::PermissionDenied) => System::ForbiddenDriver,
            _ => System::Driver,
        }
    }
}

/// The error for a GPU that cannot be used, which ends with the way to do without one.
pub(super) fn unusable(kind: ErrorKind, cause_and_next_step: &str) -> Error {
    Error::new(kind, format!("{cause_and_next_step}; WAVESMITH_DEVICE=sim makes `Device::open()` choose the simulator"))
}

/// The kind is `NoDevice`, after which `Device::open` simulates, unless the machine is plainly meant to use an AMD GPU:
/// it has the compute driver, or both HIP and a sign of a GPU.
fn explain(failure: &Failure, system: System) -> Error {
    use ErrorKind::{Driver, NoDevice};
    use Failure::{NoLibrary, NotStarted};

    let (kind, advice) = match (system, failure) {
        (System::Bare, NoLibrary(_)) => {
            let advice = "the HIP library is not installed, and neither is a GPU driver; an AMD GPU needs the amdgpu \
                          driver and ROCm 5.2 or later";
            return unusable(NoDevice, advice);
        }
        (System::Bare, NotStarted(_)) => {
            (NoDevice, "HIP finds no AMD GPU, and there is no /dev/kfd; if the machine has one, load the amdgpu driver")
        }
        (System::ForbiddenDriver, _) => {
            (Driver, "no permission to open /dev/kfd; join the group that owns it, usually `render`, and log in again")
        }
        (System::Driver, NoLibrary(_)) => (
            Driver,
            "there is an AMD GPU, but the HIP library cannot be loaded; install ROCm 5.2 or later, or set ROCM_PATH \
             to where it is",
        ),
        (System::Driver, NotStarted(_)) => (
            Driver,
            "there is an AMD GPU, but HIP cannot use it: this release may not support the chip, /dev/dri/renderD* may \
             be missing or forbidden, or HIP_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES hides it; \
             see whether `rocminfo` lists it",
        ),
        (System::HiddenDriver, NoLibrary(_)) => (
            NoDevice,
            "the amdgpu driver is loaded, but there is neither /dev/kfd nor the HIP library; to use its GPU, install \
             ROCm 5.2 or later, and start a container with `--device /dev/kfd --device /dev/dri`",
        ),
        (System::HiddenDriver, NotStarted(_)) => (
            Driver,
            "the amdgpu driver is loaded and HIP is installed, but there is no /dev/kfd; start a container with \
             `--device /dev/kfd --device /dev/dri`",
        ),
        (System::Wsl, NoLibrary(_)) => {
            (NoDevice, "the HIP library cannot be loaded; if the GPU that WSL2 shows is AMD's, install ROCm for WSL")
        }
        (System::Wsl, NotStarted(_)) => (
            Driver,
            "WSL2 shows a GPU and HIP is installed, but HIP cannot use it; it needs AMD's Windows driver for WSL, and \
             some releases need librocdxg and HSA_ENABLE_DXG_DETECTION=1",
        ),
        (System::Windows, NoLibrary(_)) => {
            (NoDevice, "the HIP library cannot be loaded; if there is an AMD GPU, install its driver or the HIP SDK")
        }
        (System::Windows, NotStarted(_)) => (
            Driver,
            "AMD's HIP library is installed, but finds no GPU that it can use: this release may not support the \
             chip, the driver may be too old, or HIP_VISIBLE_DEVICES hides it; see whether `hipInfo` lists it",
        ),
    };
    let (NoLibrary(cause) | NotStarted(cause)) = failure;
    unusable(kind, &format!("{advice} ({cause})"))
}

/// HIP and the number of its devices, which is not 0.
pub(super) fn started() -> Result<(&'static Api, usize), Error> {
    match &*HIP {
        Ok((api, count)) => Ok((api, *count)),
        Err(failure) => Err(explain(failure, System::of_this_machine())),
    }
}

/// How many GPUs HIP offers.
pub fn count() -> Result<usize, Error> {
    started().map(|(_, count)| count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_that_is_meant_to_use_a_gpu_does_not_simulate() {
        use ErrorKind::{Driver, NoDevice};
        for (system, without_library, without_device) in [
            (System::Bare, (NoDevice, "not installed"), (NoDevice, "finds no AMD GPU")),
            (System::ForbiddenDriver, (Driver, "no permission"), (Driver, "no permission")),
            (System::Driver, (Driver, "install ROCm"), (Driver, "cannot use it")),
            (System::HiddenDriver, (NoDevice, "--device /dev/kfd"), (Driver, "--device /dev/kfd")),
            (System::Wsl, (NoDevice, "ROCm for WSL"), (Driver, "HSA_ENABLE_DXG_DETECTION")),
            (System::Windows, (NoDevice, "HIP SDK"), (Driver, "finds no GPU")),
        ] {
            let no_library = explain(&Failure::NoLibrary(String::new()), system);
            let not_started = explain(&Failure::NotStarted("hipInit failed".into()), system);
            assert!(not_started.to_string().contains("hipInit failed"), "{not_started:?}");
            for (error, (kind, phrase)) in [(no_library, without_library), (not_started, without_device)] {
                assert!(error.kind() == kind && error.to_string().contains(phrase), "{error:?}");
                assert!(error.to_string().contains("WAVESMITH_DEVICE=sim"), "{error:?}");
            }
        }
    }

    #[test]
    fn a_system_is_known_by_its_files() -> io::Result<()> {
        let root = tempfile::tempdir()?;
        assert_eq!(System::of_linux(root.path()), System::Bare);
        for (file, system) in
            [("sys/module/amdgpu", System::HiddenDriver), ("dev/dxg", System::Wsl), ("dev/kfd", System::Driver)]
        {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.with_file_name(""))?;
            std::fs::write(path, "")?;
            assert_eq!(System::of_linux(root.path()), system);
        }
        Ok(())
    }

    #[test]
    fn an_older_library_may_have_the_gpu() {
        let start = |name: &Path| match name.to_str().unwrap() {
            "absent" => Err(Failure::NoLibrary("absent".into())),
            "blind" => Err(Failure::NotStarted("blind".into())),
            _ => Ok(()),
        };
        let first = |names: &[&str], tries_all| {
            first_with_devices(&Vec::from_iter(names.iter().map(PathBuf::from)), tries_all, start)
        };
        assert_eq!(first(&["absent", "blind", "good"], true), Ok(()));
        assert_eq!(first(&["absent", "blind", "good"], false), start(Path::new("blind")));
        assert_eq!(first(&["blind", "absent"], true), start(Path::new("blind")));
        assert_eq!(first(&["absent"], true), start(Path::new("absent")));
    }
}
