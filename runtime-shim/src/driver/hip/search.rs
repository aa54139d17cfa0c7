//! Where the HIP library is looked for.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// Newest first. The last has no version: on Linux it comes with development packages only.
const NAMES: &[&str] = if cfg!(windows) {
    &["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"]
} else {
    &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"]
};

/// Where in an installation the library may be.
const FOLDERS: &[&str] = if cfg!(windows) { &["bin"] } else { &["lib", "lib64"] };

/// The libraries to try, in order. If the process has one already, that is the only one: a second would not know the
/// first one's streams and memory.
pub(super) fn libraries() -> Vec<PathBuf> {
    if let Some(loaded) = already_loaded() {
        return vec![loaded];
    }
    let variables = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(std::env::var_os);
    let chosen = Vec::from_iter(variables.filter(|value| !value.is_empty()).map(PathBuf::from));
    in_order(&chosen, &installations(Path::new("/opt")))
}

/// The libraries of the `chosen` installations, and then the newest of those that the system's loader finds by name
/// and those of the `other` installations.
fn in_order(chosen: &[PathBuf], other: &[PathBuf]) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    for root in chosen {
        libraries.extend(NAMES.iter().filter_map(|name| library_in(root, name)));
    }
    for name in NAMES {
        libraries.push(name.into());
        libraries.extend(other.iter().filter_map(|root| library_in(root, name)));
    }
    libraries
}

fn library_in(root: &Path, name: &str) -> Option<PathBuf> {
    FOLDERS.iter().map(|folder| root.join(folder).join(name)).find(|path| path.exists())
}

/// `rocm` in `opt`, and then each `rocm-VERSION` and `rocm/core-VERSION`, newest first.
fn installations(opt: &Path) -> Vec<PathBuf> {
    let default = opt.join("rocm");
    let mut versioned: Vec<(Vec<u32>, PathBuf)> = Vec::new();
    for (folder, prefix) in [(opt, "rocm-"), (&default, "core-")] {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if let Some(version) = entry.file_name().to_string_lossy().strip_prefix(prefix) {
                versioned.push((version.split('.').map_while(|number| number.parse().ok()).collect(), entry.path()));
            }
        }
    }
    versioned.sort_by_key(|(version, _)| Reverse(version.clone()));
    std::iter::once(default).chain(versioned.into_iter().map(|(_, root)| root)).collect()
}

/// It goes by the start of the file's name, since Python's packages bring copies with other endings.
#[cfg(target_os = "linux")]
fn already_loaded() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _size: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `found` is the variable below.
        let (name, found) = unsafe { ((*object).dlpi_name, &mut *found.cast::<Option<PathBuf>>()) };
        if name.is_null() {
            return 0;
        }
        // SAFETY: the name is terminated, and lasts for this call.
        let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
        if path.file_name().is_some_and(|file| file.as_bytes().starts_with(b"libamdhip64")) {
            *found = Some(path.into());
        }
        found.is_some().into()
    }

    let mut found: Option<PathBuf> = None;
    // SAFETY: `visit` takes a pointer to such a variable, and does not unwind.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

#[cfg(windows)]
fn already_loaded() -> Option<PathBuf> {
    NAMES.iter().find(|name| libloading::os::windows::Library::open_already_loaded(name).is_ok()).map(PathBuf::from)
}

#[cfg(not(any(target_os = "linux", windows)))]
fn already_loaded() -> Option<PathBuf> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn what_was_chosen_comes_before_the_newest() -> std::io::Result<()> {
        let opt = tempfile::tempdir()?;
        let expected = [
            "chosen/lib64/libamdhip64.so.5",
            "libamdhip64.so.7",
            "rocm/core-7.14/lib/libamdhip64.so.7",
            "rocm-7.2.4/lib/libamdhip64.so.7",
            "libamdhip64.so.6",
            "rocm/lib/libamdhip64.so.6",
            "libamdhip64.so.5",
            "libamdhip64.so",
        ];
        for file in expected.iter().filter(|file| file.contains('/')).map(|file| opt.path().join(file)) {
            std::fs::create_dir_all(file.with_file_name(""))?;
            std::fs::write(file, "")?;
        }
        let found = in_order(&["absent", "chosen"].map(|root| opt.path().join(root)), &installations(opt.path()));
        let relative = Vec::from_iter(found.iter().map(|path| path.strip_prefix(opt.path()).unwrap_or(path)));
        assert_eq!(relative, expected.map(Path::new));
        Ok(())
    }
}
