//! Failures that an adapter reports to the user.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The result of anything that an adapter does.
pub type Result<T> = std::result::Result<T, Error>;

/// Whose failure it is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a setting is wrong.
    Input,
    /// The project's suite cannot run on the real code.
    Suite,
    /// The adapter does not do this job.
    Unsupported,
    /// The host cancelled the session.
    Cancelled,
    /// The adapter itself failed.
    #[serde(other)]
    Fault,
}

/// What failed, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// Whose failure it is.
    pub kind: ErrorKind,
    /// What failed, and where.
    pub message: String,
    /// The way out.
    #[serde(default)]
    pub hint: Option<String>,
    /// Whether the suite failed while it was being measured. The host then runs it unmeasured, to find out
    /// whose fault that is.
    #[serde(default)]
    pub is_while_measuring: bool,
    /// Whether a tool is missing that the adapter provides. The host then has it [fix](crate::Adapter::diagnose) that.
    #[serde(default)]
    pub is_mendable: bool,
}

impl Error {
    /// An error with no hint yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, is_while_measuring: false, is_mendable: false }
    }

    /// A file or a setting is wrong.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// The project's suite cannot run on the real code.
    pub fn suite(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Suite, message)
    }

    /// The adapter itself failed.
    pub fn fault(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fault, message)
    }

    /// The adapter does not do `job`.
    pub fn unsupported(job: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format!("this adapter cannot {job}"))
    }

    /// The baseline did not reach its end: it crashed or passed a limit, as `report` says.
    pub fn stopped(report: &crate::RunReport, output: &str) -> Self {
        let what = if report.end == crate::End::OutOfTime { "hung" } else { "crashed" };
        let place = report.test.as_ref().map(|test| format!(" in {test}")).unwrap_or_default();
        let message = format!("the suite {what}{place}\n{output}");
        Self::while_measuring(message.trim_end()).hint("see that it passes by itself")
    }

    /// The project's suite failed in the baseline, and measuring it may have been the cause.
    pub fn while_measuring(message: impl Into<String>) -> Self {
        Self { is_while_measuring: true, ..Self::suite(message) }
    }

    /// Marks it as [mendable](Self::is_mendable).
    #[must_use]
    pub fn mendable(self) -> Self {
        Self { is_mendable: true, ..self }
    }

    /// Adds the way out.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::fault(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::fault(format!("a message could not be read: {error}"))
    }
}
