//! The rubric file, and the rules that turn what was measured into verdicts. Nothing here does I/O.

mod file;
mod verdict;

pub use file::{Entry, Level, Rubric, RubricError, Signal, Table, Triage};
pub use verdict::{Fate, Verdict};
