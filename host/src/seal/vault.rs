//! The vault: the sealed files, their canary, and the envelope that records all that happened.

use std::fs::{File, FileTimes};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::disclosure::Secret;
use super::family::Author;
use crate::error::{Error, Result};
use crate::seal::score::Results;
use crate::system::files;

const ENVELOPE: &str = "envelope.json";
const SEALED: &str = "sealed";
const CANARY: &str = "CANARY.txt";
const FORMAT: u32 = 1;
/// The canary's access time, until somebody reads it.
const UNREAD_SECONDS: u64 = 1_000_000_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    pub format: u32,
    pub id: String,
    pub specification: String,
    pub specification_hash: String,
    /// Whether either side was given less than the whole specification.
    pub specification_cut: bool,
    pub specifier: Option<Author>,
    pub suites: Vec<SealedSuite>,
    /// The folder of the workspace that a suite is put in.
    pub mount: String,
    pub sealed_hash: String,
    /// False where the file system keeps no access times.
    pub canary_works: bool,
    /// Why the seal is broken, once it has been found so.
    pub broken: Option<String>,
    pub head_at_sealing: Option<String>,
    pub max_cycles: usize,
    pub assignments: Vec<Assignment>,
    pub criteria: Option<usize>,
    /// The criteria that two suites contradict each other about.
    pub contradictions: Vec<String>,
    pub validations: Vec<Validation>,
    pub max_reveal: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SealedSuite {
    pub name: String,
    pub author: Author,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub implementer: Author,
    /// Why the implementer is not independent, if it is not.
    pub violation: Option<String>,
    pub head: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Validation {
    pub commit: String,
    pub timestamp: String,
    pub sealed: Results,
    pub open: Option<Results>,
    /// The names of the sealed suites that failed to run.
    pub unrun: Vec<String>,
    /// Why the commit may have steered the sealed tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    pub is_after_sealing: bool,
    pub is_after_assignment: bool,
    pub proof: Option<Proof>,
}

/// What each side's tests prove of the implementation. It is for the validator alone.
#[derive(Serialize, Deserialize)]
pub struct Proof {
    pub applicable: usize,
    pub proven_by_sealed: usize,
    pub proven_by_open: usize,
    pub only_sealed: Vec<(String, String)>,
}

pub struct Vault {
    folder: PathBuf,
    pub envelope: Envelope,
}

impl Vault {
    /// Copies each of `sources` in under its suite's name. The vault appears whole, or not at all.
    ///
    /// Folders with a name in `leave_out` hold what running a suite leaves behind, and are not sealed.
    pub fn create(
        folder: &Path,
        sources: &[PathBuf],
        leave_out: &[String],
        envelope: Envelope,
    ) -> Result<Self> {
        let failed = |error| Error::in_file(folder, error);
        let parent = folder.parent().unwrap_or(folder);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(parent).map_err(failed)?;
        let draft = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)
            .map_err(failed)?;
        let mut vault =
            Self { folder: draft.path().to_owned(), envelope: Envelope { format: FORMAT, ..envelope } };
        for (suite, source) in vault.envelope.suites.iter().zip(sources) {
            let base = if source.is_dir() { source } else { source.parent().unwrap_or(source) };
            let found = list(source, leave_out)?;
            if found.is_empty() {
                return Err(Error::in_file(source, "it holds no file to seal"));
            }
            for file in found {
                files::write(
                    &vault.suite_folder(suite).join(file.strip_prefix(base).unwrap_or(&file)),
                    files::read_bytes(&file)?,
                )?;
            }
        }
        vault.envelope.sealed_hash = vault.hash()?;
        files::write(&vault.canary(), "Reading this file shows that the seal was broken.\n")?;
        vault.arm_canary().and_then(|()| std::fs::read(vault.canary())).map_err(failed)?;
        vault.envelope.canary_works = vault.was_canary_read();
        vault.arm_canary().map_err(failed)?;
        vault.save()?;
        std::fs::rename(draft.path(), folder).map_err(|_| {
            Error::in_file(folder, "it exists already").hint("name a new folder for the vault")
        })?;
        Ok(Self { folder: folder.to_owned(), ..vault })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(ENVELOPE);
        let envelope: Envelope = files::read_json(&file, "an envelope")
            .map_err(|error| error.hint("`sm seal create` makes a vault"))?;
        if envelope.format != FORMAT || envelope.suites.is_empty() {
            return Err(Error::in_file(&file, format!("it is no envelope of format {FORMAT}"))
                .hint("a newer sm may read it"));
        }
        Ok(Self { folder: folder.to_owned(), envelope })
    }

    pub fn save(&self) -> Result<()> {
        files::write(&self.folder.join(ENVELOPE), format!("{:#}\n", serde_json::json!(self.envelope)))
    }

    fn suite_folder(&self, suite: &SealedSuite) -> PathBuf {
        self.folder.join(SEALED).join(&suite.name)
    }

    /// Each file of a suite, by its path in the suite.
    pub fn files_of(&self, suite: &SealedSuite) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let folder = self.suite_folder(suite);
        list(&folder, &[])?
            .iter()
            .map(|file| Ok((file.strip_prefix(&folder).unwrap_or(file).to_owned(), files::read_bytes(file)?)))
            .collect()
    }

    /// The text of all the sealed files.
    pub fn secret(&self) -> Result<Secret> {
        let mut source = String::new();
        for suite in &self.envelope.suites {
            source
                .extend(self.files_of(suite)?.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes) + "\n"));
        }
        Ok(Secret::new(source))
    }

    /// The hash of what `sha256sum` prints for the sorted files, the canary apart.
    pub fn hash(&self) -> Result<String> {
        let (folder, mut lines) = (self.folder.join(SEALED), Vec::new());
        for file in list(&folder, &[])?.into_iter().filter(|file| *file != self.canary()) {
            lines.push((
                format!("./{}", file.strip_prefix(&folder).unwrap_or(&file).display()),
                sm_model::digest(files::read_bytes(&file)?),
            ));
        }
        lines.sort();
        Ok(sm_evidence::reference_of_bytes(
            lines.iter().map(|(path, hash)| format!("{hash}  {path}\n")).collect::<String>().as_bytes(),
        ))
    }

    fn canary(&self) -> PathBuf {
        self.folder.join(SEALED).join(CANARY)
    }

    /// An access time before the time of change is updated by a read even under `relatime`.
    fn arm_canary(&self) -> std::io::Result<()> {
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(UNREAD_SECONDS);
        File::options().write(true).open(self.canary())?.set_times(FileTimes::new().set_accessed(long_ago))
    }

    pub fn was_canary_read(&self) -> bool {
        !self.canary().metadata().is_ok_and(|meta| meta.atime().unsigned_abs() == UNREAD_SECONDS)
    }
}

/// Every file at or under `place`, whatever git would ignore.
fn list(place: &Path, leave_out: &[String]) -> Result<Vec<PathBuf>> {
    if place.is_symlink() || place.to_str().is_none_or(|path| path.contains(['\n', '\r', '\\'])) {
        return Err(Error::in_file(
            place,
            "a link, or a name with a line end or a backslash, cannot be sealed",
        ));
    }
    if !place.metadata().map_err(|error| Error::in_file(place, error))?.is_dir() {
        return Ok(vec![place.to_owned()]);
    }
    let inside =
        sm_sdk::process::entries(place).filter(|entry| !leave_out.iter().any(|name| entry.ends_with(name)));
    Ok(inside.map(|entry| list(&entry, leave_out)).collect::<Result<Vec<_>>>()?.concat())
}
