//! Evidence that anyone can verify: canonical JSON, and the receipts and bundles that refer to it.
//!
//! ```
//! use sm_evidence::{Bundle, Outcome, Phase, Receipt, reference};
//!
//! let evidence = serde_json::json!({ "latency_ms": [12, 14, 11] });
//! let mut receipt = Receipt::new(Phase::Review, Outcome::Verified, "2030-01-02T03:04:05Z", reference(&evidence));
//! receipt.hypothesis = "a lookup takes under 20 ms".into();
//!
//! let mut bundle = Bundle { receipt, evidence };
//! assert!(bundle.verify().is_ok());
//! bundle.evidence["latency_ms"][0] = 9.into();
//! assert!(bundle.verify().is_err());
//! ```
#![warn(missing_docs)]

mod canonical;
mod receipt;

pub use canonical::{canonical, reference, reference_of_bytes};
pub use receipt::{Bundle, Flaw, Outcome, Phase, Receipt, SCHEMA_VERSION};
