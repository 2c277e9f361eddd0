//! Undoes what tests do to the user's files, and nothing that anybody else does to them.
//!
//! A worker announces each [`Change`] before it makes it, and waits. The first announcement about a file
//! copies that file into a [`record`] on disk. From then on [`authorship`] holds what the system reports
//! against what was announced. When the run has ended, the [`journal`] puts back the files that only the
//! tests changed. Any other file is left as it is, and its earlier version is kept for the user.

mod authorship;
mod change;
mod database;
mod folders;
mod journal;
mod ledger;
mod leftovers;
mod record;
mod snapshot;
#[cfg(test)]
mod tests;

pub(crate) use change::{Change, tree};
pub(crate) use folders::Folders;
pub use journal::Journal;
pub use record::finish_undoing;
pub(crate) use snapshot::Snapshot;
