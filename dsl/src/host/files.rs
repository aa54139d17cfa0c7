//! Writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};
use wavesmith_runtime::{Error, ErrorKind};

/// Writes every file beside its path first, and renames them only once all are complete.
pub fn write_whole(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<(), Error> {
    let failed =
        |path: &Path, error: io::Error| Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()));
    let staged =
        files.iter().map(|(path, bytes)| stage(path.as_ref(), bytes.as_ref()).map_err(|e| failed(path.as_ref(), e)));
    for (file, path) in staged.collect::<Result<Vec<_>, _>>()? {
        file.persist(&path).map_err(|error| failed(&path, error.error))?;
    }
    Ok(())
}

/// A complete temporary file and the path that it is to replace, past any symbolic link.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = fs::metadata(&path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Renaming would replace it all the same.
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let mut file = Builder::new().make_in(path.parent().unwrap_or(&path), |temporary| File::create_new(temporary))?;
    file.write_all(bytes)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok((file, path))
}
