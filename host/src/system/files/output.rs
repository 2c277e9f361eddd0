//! Writes outputs atomically.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

pub const STANDARD_OUTPUT: &str = "/dev/stdout";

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

    /// Writes plain files. None is replaced until all their bytes are on the disk.
    pub fn write_together(writes: &[(Self, Vec<u8>)]) -> Result<()> {
        let prepare = |(output, bytes): &(Self, Vec<u8>)| {
            let draft = output.draft().and_then(|mut draft| draft.write_all(bytes).map(|()| draft));
            draft.map_err(|error| Error::in_file(&output.0, error))
        };
        let drafts = writes.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        drafts.into_iter().zip(writes).try_for_each(|(draft, (output, _))| {
            draft.persist(&output.0).map(drop).map_err(|error| Error::in_file(&output.0, error.error))
        })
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
