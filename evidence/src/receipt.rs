//! Receipts, which record one phase of testing a hypothesis, and bundles, which add the evidence.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::reference;

/// The only receipt schema there is. It is frozen.
pub const SCHEMA_VERSION: &str = "1.0";

/// The seven phases of the method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// State a claim that could be falsified.
    #[serde(rename = "SM-0")]
    Hypothesize,
    /// Choose the probes.
    #[serde(rename = "SM-1")]
    Instrument,
    /// Write the predicates.
    #[serde(rename = "SM-2")]
    Assert,
    /// Run, and collect.
    #[serde(rename = "SM-3")]
    Execute,
    /// Store a receipt by its hash.
    #[serde(rename = "SM-4")]
    Document,
    /// Judge the evidence.
    #[serde(rename = "SM-5")]
    Review,
    /// Refine the hypothesis, or finish.
    #[serde(rename = "SM-6")]
    Iterate,
}

impl Phase {
    /// Every phase, from `SM-0` to `SM-6`.
    pub const ALL: [Self; 7] = [
        Self::Hypothesize,
        Self::Instrument,
        Self::Assert,
        Self::Execute,
        Self::Document,
        Self::Review,
        Self::Iterate,
    ];
}

/// What the evidence says of the hypothesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// A predicate that could have failed held. Code that merely ran is not verified.
    Verified,
    /// A predicate failed.
    Falsified,
    /// The evidence decides nothing.
    Inconclusive,
}

/// The record of one phase. Unknown keys are ignored when one is read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// [`SCHEMA_VERSION`].
    pub schema_version: String,
    /// The phase recorded.
    pub phase: Phase,
    /// The claim under test.
    pub hypothesis: String,
    /// The tools that took the evidence.
    pub instrumentation: Vec<String>,
    /// What was checked.
    pub assertion: String,
    /// What came of it.
    pub outcome: Outcome,
    /// When: ISO 8601 in UTC, ending in `Z`.
    pub ts: String,
    /// The [`reference`](crate::reference()) of the evidence.
    pub evidence_ref: String,
}

impl Receipt {
    /// A receipt whose prose is still to be filled in.
    pub fn new(phase: Phase, outcome: Outcome, ts: impl Into<String>, evidence_ref: String) -> Self {
        Self {
            schema_version: SCHEMA_VERSION.to_owned(),
            phase,
            hypothesis: String::new(),
            instrumentation: Vec::new(),
            assertion: String::new(),
            outcome,
            ts: ts.into(),
            evidence_ref,
        }
    }

    /// Checks what can be checked without the evidence.
    pub fn verify(&self) -> Result<(), Flaw> {
        if self.schema_version != SCHEMA_VERSION {
            return Err(Flaw::Version(self.schema_version.clone()));
        }
        let is_digest =
            |hex: &str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        if !self.evidence_ref.strip_prefix("sha256:").is_some_and(is_digest) {
            return Err(Flaw::Malformed("evidence_ref"));
        }
        if !is_timestamp(&self.ts) {
            return Err(Flaw::Malformed("ts"));
        }
        Ok(())
    }
}

/// Whether it is a time of ISO 8601, with `Z`, an offset or no zone.
fn is_timestamp(text: &str) -> bool {
    let shape = text.replace(|letter: char| letter.is_ascii_digit(), "0");
    let Some(rest) = shape.strip_prefix("0000-00-00T00:00:00") else { return false };
    let zone = rest.strip_prefix(".0").map_or(rest, |fraction| fraction.trim_start_matches('0'));
    ["", "Z"].contains(&zone)
        || zone.strip_prefix(['+', '-']).is_some_and(|offset| ["00:00", "0000", "00"].contains(&offset))
}

/// A receipt with the evidence that it refers to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    /// The receipt.
    pub receipt: Receipt,
    /// Any JSON. Every key of it is hashed.
    pub evidence: Value,
}

impl Bundle {
    /// Checks that the evidence is what the receipt refers to. That shows consistency, not authorship.
    pub fn verify(&self) -> Result<(), Flaw> {
        self.receipt.verify()?;
        match reference(&self.evidence) {
            found if found == self.receipt.evidence_ref => Ok(()),
            found => Err(Flaw::Altered { found }),
        }
    }
}

/// Why a receipt or a bundle does not verify.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// The receipt has this other schema version.
    Version(String),
    /// This field of the receipt is not of the right form.
    Malformed(&'static str),
    /// The evidence is not what the receipt refers to.
    Altered {
        /// The reference of the evidence as it is now.
        found: String,
    },
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(found) => {
                write!(f, "its schema_version is {found:?}, and only {SCHEMA_VERSION:?} is known")
            }
            Self::Malformed(field) => write!(f, "its {field} is malformed"),
            Self::Altered { found } => {
                write!(f, "the evidence hashes to {found}, which is not the evidence_ref")
            }
        }
    }
}

impl std::error::Error for Flaw {}
