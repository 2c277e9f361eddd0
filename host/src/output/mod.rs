//! What people and other tools are shown.
//!
//! To add a report, write a module in [`report`] with a function from a `Survey` to its text, and give it a flag in
//! `commands/map.rs`.

mod console;
mod heartbeat;
pub mod report;
pub mod terminal;
pub mod text;

pub use console::{Console, Listener, print};

/// A document as a file holds it: canonical JSON, and a line end.
pub fn json_line(document: &impl serde::Serialize) -> String {
    sm_evidence::canonical(&serde_json::json!(document)) + "\n"
}
