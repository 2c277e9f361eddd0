//! A place where code can be broken, the ways to break it, and what came of each.

use serde::{Deserialize, Serialize};
use sm_rubric::{Fate, Verdict};
use sm_sdk::{Edit, End, Span};

const UNTRIED: &str = "its mutant was not tried";

/// One place in a function, at one level.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The node that owns it.
    pub node: usize,
    pub level: String,
    /// What it is, in a word, such as `return`.
    pub kind: String,
    pub span: Span,
    /// What coverage is asked about, to know whether it ran.
    pub probe: Span,
    pub ran: bool,
    /// Whether only a mutant of it has shown that, and coverage has not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ran_unseen: bool,
    /// Whether the code already is what its operator would make of it, so that no test could tell.
    pub vacuous: bool,
    /// Whether it is no site after all if none of its mutants builds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tentative: bool,
    /// Whether its mutant only slows the code down. It is then proven or it does not apply, and is never a gap.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_delay: bool,
    /// The reason, if the user asked to leave it out.
    pub ignored: Option<String>,
    pub mutants: Vec<Mutant>,
    /// The tests that ran it, by their indexes in the module.
    pub tests: Vec<usize>,
}

/// One way to break a site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    pub operator: String,
    pub edits: Vec<Edit>,
    /// Words to show in place of the edits, if those are ugly.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// What to do if it survives.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub advice: String,
    /// What coverage is asked about, to know the tests that could notice it, where that is not its site's probe.
    #[serde(skip)]
    pub probe: Option<Span>,
    /// None if it was not tried.
    pub outcome: Option<Outcome>,
}

/// What came of trying a mutant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    Killed {
        test: Option<String>,
        end: End,
        detail: String,
    },
    Survived,
    /// It has survived the tests, and the project's type checker rejects it.
    Rejected,
    NotBuilt {
        detail: String,
    },
    /// It was stopped before it could change the user's files.
    Refused {
        reason: String,
    },
    /// It could not be judged this time.
    Unknown {
        reason: String,
    },
}

impl Outcome {
    /// Whether another run would give the same, so that it may be cached.
    pub fn is_settled(&self) -> bool {
        !matches!(self, Self::Unknown { .. })
    }

    /// Whether a test has found something other than it expected, and has not merely met an error.
    pub fn is_by_assertion(&self) -> bool {
        let Self::Killed { end: End::Failed, test: Some(_), detail } = self else { return false };
        // Jest and Testing Library throw a plain `Error`.
        ["Assert", "Failed", "TestingLibrary"].iter().any(|word| detail.contains(word))
            || matches!(&**detail, "Error" | "it failed")
    }
}

impl Site {
    pub fn verdict(&self) -> Verdict {
        let are_all = |fate| self.mutants.iter().all(|mutant| mutant.fate() == fate);
        if self.is_delay && !are_all(Fate::Killed) || self.is_tentative && are_all(Fate::NotBuilt) {
            return Verdict::NotApplicable;
        }
        Verdict::of_site(
            self.ran,
            self.mutants.iter().map(Mutant::fate).chain(self.vacuous.then_some(Fate::Survived)),
        )
    }

    pub fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().filter(|mutant| mutant.fate() == Fate::Survived && !self.is_delay)
    }

    /// What is wrong with it, unless it is proven or has a surviving edit to show.
    pub fn shortfall(&self) -> Option<String> {
        match self.verdict() {
            Verdict::GapUnasserted if self.vacuous => {
                Some("it does nothing, so no test can miss it".to_owned())
            }
            Verdict::GapUnexercised => Some(format!("no test runs this {}", self.noun())),
            Verdict::NoSignal => Some(self.why_no_signal()),
            _ => None,
        }
    }

    /// Its kind, in words that fit any language.
    fn noun(&self) -> &str {
        match self.kind.as_str() {
            "except" => "handler",
            "raise" => "error path",
            kind => kind,
        }
    }

    /// Whether it has no signal only because a budget ran out before its mutants had their turn.
    pub fn is_untried(&self) -> bool {
        self.verdict() == Verdict::NoSignal && self.why_no_signal() == UNTRIED
    }

    fn why_no_signal(&self) -> String {
        let reason = |mutant: &Mutant| match &mutant.outcome {
            Some(Outcome::Unknown { reason }) => Some(reason.clone()),
            Some(Outcome::Refused { reason }) => Some(format!("sm stopped its mutant: {reason}")),
            None => Some(UNTRIED.to_owned()),
            _ => None,
        };
        self.mutants.iter().find_map(reason).unwrap_or_else(|| match self.mutants.len() {
            0 => format!("this {} has nothing that can be changed", self.noun()),
            _ => "its mutant does not compile".to_owned(),
        })
    }
}

impl Mutant {
    /// From its first edit to its last.
    pub fn span(&self) -> Span {
        let spans = self.edits.iter().map(|edit| edit.span);
        spans.reduce(|all, one| (all.start.min(one.start)..all.end.max(one.end)).into()).unwrap_or_default()
    }

    pub fn fate(&self) -> Fate {
        match self.outcome {
            Some(Outcome::Killed { .. }) => Fate::Killed,
            Some(Outcome::Survived) => Fate::Survived,
            Some(Outcome::Rejected) => Fate::Rejected,
            Some(Outcome::NotBuilt { .. }) => Fate::NotBuilt,
            _ => Fate::Unknown,
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Killed { test, end, detail } => {
                let how = match end {
                    End::OutOfCpu | End::OutOfTime => "it ran out of time",
                    End::OutOfMemory => "it ran out of memory",
                    _ => detail.lines().next().unwrap_or("it failed"),
                };
                write!(f, "killed by {}: {how}", test.as_deref().unwrap_or("loading or ending the suite"))
            }
            Self::Survived => f.write_str("survived"),
            Self::Rejected => f.write_str("survived the tests, and the type checker rejects it"),
            Self::NotBuilt { detail } => {
                write!(f, "does not compile: {}", detail.lines().next().unwrap_or_default())
            }
            Self::Unknown { reason } | Self::Refused { reason } => write!(f, "no signal: {reason}"),
        }
    }
}
