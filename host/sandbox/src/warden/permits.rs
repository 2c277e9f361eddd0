//! What the real suite has done outside its sandboxes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::{Sharing, lock};

const WROTE: &str = "wrote ";
const REFUSED: &str = "refused ";
const USED: &str = "used ";
/// An address that a relay has stood before, one whose databases are cloned, and one with a database that is not.
const RELAYED: &str = "relayed ";
const CLONED: &str = "cloned ";
const EXPOSED: &str = "exposed ";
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
    pub fn shared(&self, sharing: Sharing) -> Vec<String> {
        let is_shared = |address: &String| sharing != Sharing::ByCommands || !self.is_exposed(address);
        self.all(WROTE).into_iter().chain(self.all(USED).into_iter().filter(is_shared)).collect()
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

    pub(crate) fn note_address(&self, address: &str) {
        self.note(USED, address);
    }

    pub(super) fn addresses(&self) -> Vec<String> {
        self.all(USED)
    }

    pub(super) fn note_relay(&self, address: &str) {
        self.note(RELAYED, address);
    }

    pub(super) fn has_relay(&self, address: &str) -> bool {
        self.has(RELAYED, address)
    }

    pub(crate) fn note_clones(&self, address: &str) {
        self.note(CLONED, address);
    }

    pub(crate) fn has_clones(&self, address: &str) -> bool {
        self.has(CLONED, address)
    }

    /// Whether each sandbox has databases of its own.
    pub fn has_any_clones(&self) -> bool {
        !self.all(CLONED).is_empty()
    }

    pub(crate) fn note_exposed(&self, address: &str, kind: &str) {
        if !self.is_direct(address) {
            self.note(EXPOSED, format!("{address}\t{kind}"));
        }
    }

    /// The address and the kind of each database server that the real code has reached as it is.
    pub fn exposed(&self) -> Vec<(String, String)> {
        self.all(EXPOSED)
            .iter()
            .filter_map(|line| line.split_once('\t'))
            .map(|(address, kind)| (address.into(), kind.into()))
            .collect()
    }

    pub(super) fn is_exposed(&self, address: &str) -> bool {
        self.exposed().iter().any(|(known, _)| known == address)
    }

    /// Whether connections to `address` go straight there.
    pub(super) fn is_direct(&self, address: &str) -> bool {
        self.has(USED, address) || self.is_exposed(address)
    }

    /// A new set, for another try of the suite, which knows the servers that cannot be relayed.
    pub fn for_another_try(&self) -> Self {
        Self(Arc::new(Mutex::new(
            lock(&self.0).iter().filter(|line| line.starts_with(EXPOSED)).cloned().collect(),
        )))
    }

    pub(super) fn note_program(&self) {
        self.note(PROGRAMS, "");
    }

    pub(super) fn has_programs(&self) -> bool {
        self.has(PROGRAMS, "")
    }
}
