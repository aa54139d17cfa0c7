//! Writing files whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};
use wavesmith_runtime::{Error, ErrorKind};

/// Writes every file beside its path first, and renames them only once all are complete.
pub fn write_whole(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<(), Error> {
    let failed =
        |path: &Path, error: io::Error| Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()));
    let mut drafts = Vec::new();
    for (path, bytes) in files {
        drafts.push(Draft::new(path.as_ref(), bytes.as_ref()).map_err(|error| failed(path.as_ref(), error))?);
    }
    let mut temporaries = Vec::new();
    for draft in &drafts {
        temporaries.push(draft.temporary().map_err(|error| failed(&draft.path, error))?);
    }
    for (temporary, Draft { path, .. }) in temporaries.into_iter().zip(&drafts) {
        temporary.persist(path).map_err(|error| failed(path, error.error))?;
    }
    Ok(())
}

/// The next contents of a file.
struct Draft<'a> {
    /// Past any symbolic link.
    path: PathBuf,
    bytes: &'a [u8],
    /// Those of the file that is replaced.
    permissions: Option<Permissions>,
    /// The contents in a file with no name, where the system has such files. A process that is killed leaves none behind.
    unnamed: Option<File>,
}

impl<'a> Draft<'a> {
    fn new(path: &Path, bytes: &'a [u8]) -> io::Result<Draft<'a>> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = fs::metadata(&path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let permissions = existing.map(|existing| existing.permissions());
        // Renaming would replace it all the same.
        if permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(io::Error::other("it is read-only"));
        }
        let mut draft = Draft { path, bytes, permissions, unnamed: None };
        if let Ok(file) = unnamed::create_in(draft.directory()) {
            draft.fill(&file)?;
            draft.unnamed = Some(file);
        }
        Ok(draft)
    }

    fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn fill(&self, mut file: &File) -> io::Result<()> {
        file.write_all(self.bytes)?;
        self.permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions))
    }

    /// The complete contents, under a temporary name.
    fn temporary(&self) -> io::Result<TempPath> {
        if let Some(file) = &self.unnamed
            && let Ok(linked) = Builder::new().make_in(self.directory(), |name| unnamed::link(file, name))
        {
            return Ok(linked.into_temp_path());
        }
        let file = Builder::new().make_in(self.directory(), |name| File::create_new(name))?;
        self.fill(file.as_file())?;
        Ok(file.into_temp_path())
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    pub fn create_in(directory: &Path) -> io::Result<File> {
        File::options().write(true).custom_flags(libc::O_TMPFILE).open(directory)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        // SAFETY: both paths are terminated, and outlive the call.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create_in(_directory: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
