//! A few files of one kind, of which the oldest are thrown away. Each is some lines of JSON, and the first is its label.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use sm_model::digest;

use super::checksum;
use crate::error::Result;
use crate::system::files;

const KEPT: usize = 8;

pub struct RecentFiles<'a> {
    pub folder: &'a Path,
    pub extension: &'static str,
}

pub fn latest_first(folder: &Path) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(sm_sdk::process::entries(folder));
    all.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|meta| meta.modified()).ok()));
    all
}

impl RecentFiles<'_> {
    /// The latest first.
    fn files(&self) -> Vec<PathBuf> {
        let is_own = |file: &PathBuf| file.extension().is_some_and(|extension| extension == self.extension);
        latest_first(self.folder).into_iter().filter(is_own).collect()
    }

    /// The label of each file, with its other lines still to be read. The latest comes first.
    pub fn labelled<L: DeserializeOwned>(
        &self,
    ) -> impl Iterator<Item = (L, impl Iterator<Item = String> + use<L>)> + use<L> {
        self.files().into_iter().filter_map(|file| {
            let mut lines =
                BufReader::new(std::fs::File::open(file).ok()?).lines().map_while(std::io::Result::ok);
            Some((checksum::from_line(&lines.next()?)?, lines))
        })
    }

    /// It takes the place of the file that was put under the same `name`.
    pub fn put(&self, name: &str, lines: String) -> Result<()> {
        let written =
            files::write(&self.folder.join(&digest(name)[..16]).with_extension(self.extension), lines);
        self.keep_only(KEPT);
        written
    }

    pub fn keep_only(&self, count: usize) {
        self.files().iter().skip(count).for_each(|old| drop(std::fs::remove_file(old)));
    }
}
