//! Collects the code objects that tests come across, for `.ci/forms`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

/// If `WAVESMITH_KEEP_CODE` names a directory, saves a code object in its subdirectory `origin`.
pub fn keep_code(origin: &str, code_object: &[u8]) {
    let Some(directory) = std::env::var_os("WAVESMITH_KEEP_CODE") else { return };
    let folder = Path::new(&directory).join(origin);
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(code_object);
    let saved = std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(folder.join(format!("{hash:016x}.hsaco")), code_object));
    saved.expect("WAVESMITH_KEEP_CODE names a writable directory");
}
