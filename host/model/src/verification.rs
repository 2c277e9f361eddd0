//! What `sm verify` says of proposed tests.

use serde::Serialize;

use crate::{CellId, Remains, Share};

#[derive(Serialize)]
pub struct Verification {
    pub module: String,
    pub map_ref: String,
    pub verdicts: Vec<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joint: Option<Joint>,
}

/// The answer to one proposal.
#[derive(Default, Serialize)]
pub struct Ruling {
    pub node_id: String,
    pub level: String,
    pub label: String,
    pub accepted: bool,
    /// Whether the suite with it is green.
    pub valid: bool,
    pub closed: bool,
    /// How many of the mutants that kept its cell open it kills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes: Option<Share>,
    pub regressions: Vec<CellId>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    #[serde(flatten)]
    pub remains: Remains,
}

/// The answer to all the accepted proposals together.
#[derive(Serialize)]
pub struct Joint {
    pub n: usize,
    pub valid: bool,
    pub all_closed: bool,
    pub safe: bool,
    pub regressions: Vec<CellId>,
    pub reason: String,
}

impl Verification {
    pub fn is_success(&self) -> bool {
        self.verdicts.iter().all(|ruling| ruling.accepted)
            && self.joint.as_ref().is_none_or(|joint| joint.safe)
    }
}
