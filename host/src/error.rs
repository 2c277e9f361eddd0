//! Expected failures, each with its exit code and the way out.

use std::fmt::Display;
use std::path::Path;

use sm_sdk::ErrorKind;

pub type Result<T> = std::result::Result<T, Error>;

/// What the system says of a full disk.
pub const NO_SPACE: &str = "no space left on device";
pub const OWN_FAULT: &str =
    "this is a fault of sm or of its adapter, and not of your tests; please report it";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bad usage, configuration or input; an adapter that cannot be loaded.
    Input,
    /// A source file that its adapter cannot read.
    Unreadable,
    /// A fault of `sm` or of an adapter.
    Fault,
    /// The project's suite cannot run, or is red, on the real code.
    Suite,
    /// The suite failed while it was being measured. It may yet pass when it is not.
    Measuring,
    /// The suite needs a tool that its adapter provides when it is asked to.
    Mendable,
    /// A rule that the user asked to have enforced was broken.
    Refused,
    /// The adapter does not do this job.
    Unsupported,
    Interrupted,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// More than most people want, shown under `-v`.
    pub detail: Option<String>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, detail: None }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(Kind::Input, message)
    }

    pub fn in_file(file: &Path, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self::input(format!("{}: {}", file.display(), cause.split(" (os error").next().unwrap_or(&cause)))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The same, with `change` made to each of its texts.
    pub fn reworded(self, change: impl Fn(&str) -> String) -> Self {
        let (hint, detail) = (self.hint.as_deref().map(&change), self.detail.as_deref().map(&change));
        Self { kind: self.kind, message: change(&self.message), hint, detail }
    }

    pub fn from_adapter(name: &str, error: sm_sdk::Error) -> Self {
        if error.message.to_lowercase().contains(NO_SPACE) {
            let folder = std::env::temp_dir();
            return Self::input(format!("a disk is full, perhaps that of {}", folder.display()))
                .hint("make room, or set TMPDIR to a folder on another");
        }
        let (kind, message) = match error.kind {
            ErrorKind::Input => (Kind::Input, error.message),
            ErrorKind::Suite if error.is_while_measuring => (Kind::Measuring, error.message),
            ErrorKind::Suite if error.is_mendable => (Kind::Mendable, error.message),
            ErrorKind::Suite => (Kind::Suite, error.message),
            ErrorKind::Cancelled => (Kind::Interrupted, "interrupted".into()),
            ErrorKind::Unsupported => (Kind::Unsupported, format!("{name}: {}", error.message)),
            _ => (Kind::Fault, format!("the {name} adapter failed: {}", error.message)),
        };
        let hint = error.hint.or_else(|| (kind == Kind::Fault).then(|| OWN_FAULT.to_owned()));
        Self { hint, ..Self::new(kind, message) }
    }

    /// The message, and the hint on a line of its own.
    pub fn with_hint(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |message, hint| format!("{message}\nhint: {hint}"))
    }
}

impl From<sm_engine::Interrupted> for Error {
    fn from(_: sm_engine::Interrupted) -> Self {
        Self::new(Kind::Interrupted, "interrupted")
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // One measure forgives swapped letters, and the other a word that was cut short.
        strsim::normalized_damerau_levenshtein(&word, &candidate) * 2.0
            + strsim::jaro_winkler(&word, &candidate)
    };
    candidates.into_iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}
