//! What the real suite has done outside its sandboxes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::lock;

const WROTE: &str = "wrote ";
const REFUSED: &str = "refused ";
const USED: &str = "used ";
const PROGRAMS: &str = "programs";

/// The sandboxes of one suite share these. Each is a line of text, so that they can be cached with a baseline.
#[derive(Clone, Default)]
pub struct Permits(Arc<Mutex<BTreeSet<String>>>);

impl Permits {
    pub fn lines(&self) -> Vec<String> {
        lock(&self.0).iter().cloned().collect()
    }

    pub fn add_lines(&self, lines: &[String]) {
        lock(&self.0).extend(lines.iter().cloned());
    }

    fn all(&self, kind: &str) -> Vec<String> {
        lock(&self.0).iter().filter_map(|line| Some(line.strip_prefix(kind)?.to_owned())).collect()
    }

    /// The paths and the addresses that two runs could meet at.
    pub fn shared(&self) -> Vec<String> {
        [self.all(WROTE), self.all(USED)].concat()
    }

    /// The paths that the real code was kept from changing.
    pub fn refused(&self) -> Vec<PathBuf> {
        self.all(REFUSED).into_iter().map(PathBuf::from).collect()
    }

    fn note(&self, kind: &str, what: impl std::fmt::Display) {
        lock(&self.0).insert(format!("{kind}{what}"));
    }

    fn has(&self, kind: &str, what: impl std::fmt::Display) -> bool {
        lock(&self.0).contains(&format!("{kind}{what}"))
    }

    pub(super) fn note_write(&self, path: &Path) {
        self.note(WROTE, path.display());
    }

    pub(super) fn has_write(&self, path: &Path) -> bool {
        self.has(WROTE, path.display())
    }

    /// Whether the real code has written a file in the same folder as `path`.
    pub(super) fn has_write_beside(&self, path: &Path) -> bool {
        self.all(WROTE).iter().any(|other| Path::new(other).parent() == path.parent())
    }

    pub(super) fn note_refusal(&self, path: &Path) {
        self.note(REFUSED, path.display());
    }

    pub(super) fn has_refusal(&self, path: &Path) -> bool {
        self.has(REFUSED, path.display())
    }

    pub(super) fn note_address(&self, address: &str) {
        self.note(USED, address);
    }

    pub(super) fn addresses(&self) -> Vec<String> {
        self.all(USED)
    }

    pub(super) fn note_program(&self) {
        self.note(PROGRAMS, "");
    }

    pub(super) fn has_programs(&self) -> bool {
        self.has(PROGRAMS, "")
    }
}
