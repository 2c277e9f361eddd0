//! Reads the files that people write, and writes outputs atomically.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

use crate::error::{Error, Result};

/// The largest input file. Nesting is limited by the parsers: 128 levels of JSON, and 80 of TOML.
const MAX_INPUT_BYTES: u64 = 256 << 20;

pub const STANDARD_OUTPUT: &str = "/dev/stdout";

pub fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    let too_large = || Error::in_file(file, format!("it is larger than {} MiB", MAX_INPUT_BYTES >> 20));
    let opened = std::fs::File::open(file).map_err(|error| Error::in_file(file, error))?;
    if opened.metadata().is_ok_and(|meta| meta.len() > MAX_INPUT_BYTES) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    opened.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Error::in_file(file, error))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// The text of a file in UTF-8 or UTF-16, with a byte order mark or without.
pub fn read_text(file: &Path) -> Result<String> {
    let bytes = read_bytes(file)?;
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
            .ok()
            .filter(|_| rest.is_empty())
    };
    let text = match bytes[..] {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text =
        text.ok_or_else(|| Error::in_file(file, "it is neither UTF-8 nor UTF-16").hint("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads `file` as `what`, such as "a map".
pub fn read_json<T: DeserializeOwned>(file: &Path, what: &str) -> Result<T> {
    parse_json(file, &read_text(file)?, what)
}

pub fn parse_json<T: DeserializeOwned>(file: &Path, text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| match error.classify() {
        _ if text.trim().is_empty() => Error::in_file(file, format!("it is empty, and should be {what}")),
        serde_json::error::Category::Eof => Error::in_file(file, format!("it is cut short: {error}")),
        serde_json::error::Category::Data => Error::in_file(file, format!("it is not {what}: {error}")),
        _ => Error::in_file(file, format!("it is not JSON: {error}")),
    })
}

/// A file that is known to be writable, and that is replaced in one step.
pub struct Output(PathBuf);

impl Output {
    pub fn check(file: &Path) -> Result<Self> {
        if file == Path::new(STANDARD_OUTPUT) {
            return Ok(Self(file.to_owned()));
        }
        let output = Self(file.canonicalize().unwrap_or_else(|_| file.to_owned()));
        match file.metadata() {
            Ok(meta) if meta.is_dir() => {
                return Err(Error::in_file(file, "it is a folder").hint("name a file"));
            }
            Ok(meta) if meta.permissions().readonly() => return Err(Error::in_file(file, "it is read-only")),
            Ok(meta) if !meta.is_file() => return Ok(Self(file.to_owned())),
            _ => {}
        }
        output.draft().map_err(|error| {
            Error::in_file(file, format!("it cannot be written: {}", error.kind()))
                .hint("choose a folder that exists and that you may write to")
        })?;
        Ok(output)
    }

    fn draft(&self) -> std::io::Result<NamedTempFile> {
        let folder =
            self.0.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let permissions =
            self.0.metadata().map_or(PermissionsExt::from_mode(0o666), |meta| meta.permissions());
        tempfile::Builder::new().prefix(".sm-").permissions(permissions).tempfile_in(folder)
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let write = || {
            if self.0 == Path::new(STANDARD_OUTPUT) {
                return std::io::stdout().write_all(bytes.as_ref());
            }
            // A device or a pipe must not be replaced.
            if self.0.metadata().is_ok_and(|meta| !meta.is_file()) {
                return std::fs::write(&self.0, &bytes);
            }
            let mut draft = self.draft()?;
            draft.write_all(bytes.as_ref())?;
            draft.persist(&self.0).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error| Error::in_file(&self.0, error))
    }
}

/// Writes `file` in one step, with the folders that it needs.
pub fn write(file: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    Output(file.to_owned()).write(bytes)
}

/// A private folder that is removed on drop, or after this process is killed. Its path is a real one.
pub fn scratch() -> Result<TempDir> {
    let parent = std::env::temp_dir();
    let private = PermissionsExt::from_mode(0o700);
    let folder = parent
        .canonicalize()
        .and_then(|parent| tempfile::Builder::new().prefix("sm-").permissions(private).tempdir_in(parent))
        .map_err(|error| {
            Error::in_file(&parent, error).hint("set TMPDIR to a folder that you may write to")
        })?;
    sm_sdk::process::remove_if_killed(folder.path());
    Ok(folder)
}

/// The project's `.sm/`, which ignores itself in git. A read-only checkout has none.
pub fn state_folder(root: &Path) -> Option<PathBuf> {
    let folder = root.join(".sm");
    let ignore = folder.join(".gitignore");
    (ignore.is_file() || write(&ignore, "*\n").is_ok()).then_some(folder)
}

/// `sm`'s folder under the XDG base that `variable` names, or else under `fallback` in the home folder.
fn user_folder(variable: &str, fallback: &str) -> PathBuf {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.unwrap_or_else(|| std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(fallback)).join("sm")
}

/// Where adapters keep the tools that they install.
pub fn tools() -> PathBuf {
    user_folder("XDG_CACHE_HOME", ".cache").join("tools")
}

pub fn user_data() -> PathBuf {
    user_folder("XDG_DATA_HOME", ".local/share")
}

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sm_evidence::reference_of_bytes(bytes.as_ref()).split_off("sha256:".len())
}
