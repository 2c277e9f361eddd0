//! The rule for a copy of a copy.

use std::fs::{self, FileType};
use std::io;
use std::path::Path;

use super::{Rule, Way, git};
use crate::paths::{real, within};

/// All is copied as it is, but for the paths that would lead back.
#[derive(Clone, Copy)]
pub(crate) enum Verbatim<'a> {
    /// Between a sandbox and a checkpoint of it.
    Exactly,
    /// From a moment to a sandbox. `settings` rewrites the text of a `.env` file.
    Moving { from: &'a Path, to: &'a Path, settings: &'a dyn Fn(&str) -> String },
}

impl Rule for Verbatim<'_> {
    fn way(&self, entry: &Path, kind: FileType) -> io::Result<Way<Self>> {
        let moved = |path: &Path| match self {
            Self::Moving { from, to, .. } => {
                real(from, path).map_or(path.to_owned(), |real| within(to, &real))
            }
            Self::Exactly => path.to_owned(),
        };
        if kind.is_dir() {
            return Ok(Way::Folder(*self));
        }
        if kind.is_symlink() {
            return Ok(Way::Link(moved(&entry.read_link()?)));
        }
        if !kind.is_file() {
            return Ok(Way::Nothing);
        }
        let is_settings = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
        if let Self::Moving { settings, .. } = self
            && (is_settings || git::may_hold_paths(entry))
            && let Ok(text) = fs::read_to_string(entry)
        {
            let new = if is_settings { settings(&text) } else { git::with_paths(&text, moved) };
            if new != text {
                return Ok(Way::Text(new));
            }
        }
        Ok(Way::File(entry.symlink_metadata()?))
    }
}
