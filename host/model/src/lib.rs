//! What `sm` knows of a project, as plain data, and the documents that are made from it.
//!
//! A [`Survey`] holds all that a run found out. A [`Map`], a [`Plan`] and a [`Delta`] are views of it.
//! Nothing here reads a file, runs a test or prints.

mod cell;
mod changes;
mod delta;
mod finding;
mod focus;
mod ignoring;
mod inventory;
mod map;
mod module;
mod plan;
pub mod ratchet;
#[doc(hidden)]
pub mod sample;
mod site;
mod survey;
mod triage;
mod verification;

pub use cell::{Cell, CellId, Share};
pub use changes::ChangedLines;
pub use delta::{Delta, Move};
pub use finding::{Finding, Flaw};
pub use focus::{Focus, MutantId, Shard};
pub use ignoring::{IgnoreError, IgnoreRule, lacks_reason};
pub use map::Map;
pub use module::{Change, Module, Node, TestName, Unmeasured};
pub use plan::{Draft, Example, Item, Plan, Remains, Unproven};
pub use site::{Mutant, Outcome, Site};
pub use survey::{LeftOut, Omission, SuiteSummary, Survey};
pub use triage::Cause;
pub use verification::{Joint, Ruling, Verification};

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sm_evidence::reference_of_bytes(bytes.as_ref()).split_off("sha256:".len())
}
