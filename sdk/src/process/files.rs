//! The files that a worker is started with.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Result;

/// Writes `files`, each a name and a text, into `folder`.
pub fn unpack(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    for (name, text) in files {
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(folder))?;
        std::fs::write(file, text)?;
    }
    Ok(())
}

/// The size and the time of change of each of `files`, for an adapter's fingerprint.
pub fn stamps(files: impl IntoIterator<Item = PathBuf>) -> String {
    use std::os::unix::fs::MetadataExt;
    let stamp = |file: PathBuf| {
        let state = file.metadata().ok().map(|meta| (meta.len(), meta.ctime(), meta.ctime_nsec()));
        format!("{} {state:?}\n", file.display())
    };
    let mut lines: Vec<_> = files.into_iter().map(stamp).collect();
    lines.sort();
    lines.concat()
}

/// A hash of what `files` hold, for a fingerprint that is the same on another machine. It leaves out where they are,
/// and each line that is not `is_portable`. A program is known by its size and its beginning.
pub fn contents(files: impl IntoIterator<Item = PathBuf>, is_portable: impl Fn(&str) -> bool) -> String {
    const START_BYTES: u64 = 1 << 16;
    let hash_of = |file: PathBuf| {
        let (mut bytes, name) = (Vec::new(), file.file_name().unwrap_or_default().as_encoded_bytes());
        let size = File::open(&file).and_then(|mut opened| {
            opened.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
            if !bytes.contains(&0) {
                opened.read_to_end(&mut bytes)?;
            }
            Ok(opened.metadata()?.len())
        });
        let hash = Sha256::new().chain_update(name);
        match str::from_utf8(&bytes).ok() {
            Some(text) => text.lines().filter(|line| is_portable(line)).fold(hash, Sha256::chain_update),
            None => hash.chain_update(size.unwrap_or_default().to_le_bytes()).chain_update(&bytes),
        }
        .finalize()
    };
    let mut hashes = Vec::from_iter(files.into_iter().map(hash_of));
    hashes.sort();
    hashes
        .into_iter()
        .fold(Sha256::new(), Sha256::chain_update)
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Gives a folder under `parent` that holds `files`, and is named for their content.
pub fn unpack_once(parent: &Path, files: &[(&str, &str)]) -> Result<PathBuf> {
    let hash =
        files.iter().fold(Sha256::new(), |hash, (name, text)| hash.chain_update(name).chain_update(text));
    let name: String = hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let folder = parent.join(format!("worker-{name}"));
    let is_whole = || {
        files
            .iter()
            .all(|(name, text)| std::fs::read(folder.join(name)).is_ok_and(|bytes| bytes == text.as_bytes()))
    };
    if !is_whole() {
        std::fs::create_dir_all(parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        unpack(draft.path(), files)?;
        // Another run may have got there first.
        std::fs::rename(draft.path(), &folder)
            .or_else(|error| if is_whole() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

/// Puts `text` in a new file called `name` in `folder`, for a worker to read when it needs it.
pub fn stash(folder: &Path, name: &str, text: &str) -> Result<PathBuf> {
    let file = folder.join(name);
    // Writing over a file makes some file systems flush it.
    let _ = std::fs::remove_file(&file);
    std::fs::write(&file, text)?;
    Ok(file)
}

/// The real path of `path` in the project at `root`, by which a worker should know it.
pub fn real_path(root: &Path, path: &str) -> PathBuf {
    let file = root.join(path);
    file.canonicalize().unwrap_or(file)
}
