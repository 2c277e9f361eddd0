//! From the fates of mutants to the verdicts of sites and cells.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What the tests show about a site or a cell. The order is from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    GapUnasserted,
    NoSignal,
    GapUnexercised,
    Proven,
    #[serde(rename = "n/a")]
    NotApplicable,
}

/// What became of one mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Killed,
    Survived,
    /// It does not compile, so it is no mutant: it neither proves nor refutes.
    NotBuilt,
    /// No test noticed it, and the project's type checker would have. It neither proves nor refutes.
    Rejected,
    /// It could not be judged.
    Unknown,
}

impl Verdict {
    pub const ALL: [Self; 5] =
        [Self::GapUnasserted, Self::NoSignal, Self::GapUnexercised, Self::Proven, Self::NotApplicable];

    /// The verdict of a site, from whether it ran and the fates of its mutants.
    pub fn of_site(ran: bool, fates: impl IntoIterator<Item = Fate>) -> Self {
        if !ran {
            return Self::GapUnexercised;
        }
        let verdicts = fates.into_iter().filter_map(|fate| match fate {
            Fate::Rejected => Some(Self::NotApplicable),
            Fate::Killed => Some(Self::Proven),
            Fate::Survived => Some(Self::GapUnasserted),
            Fate::Unknown => Some(Self::NoSignal),
            Fate::NotBuilt => None,
        });
        verdicts.min().unwrap_or(Self::NoSignal)
    }

    /// The verdict of a cell at a mutation level: the worst of its sites'.
    pub fn of_cell(sites: impl IntoIterator<Item = Self>) -> Self {
        sites.into_iter().min().unwrap_or(Self::NotApplicable)
    }

    /// The verdict of a cell at a detection level, which is never a gap.
    pub fn of_detection(detected: bool) -> Self {
        if detected { Self::Proven } else { Self::NotApplicable }
    }

    pub fn is_gap(self) -> bool {
        matches!(self, Self::GapUnasserted | Self::GapUnexercised)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GapUnasserted => "gap-unasserted",
            Self::NoSignal => "no-signal",
            Self::GapUnexercised => "gap-unexercised",
            Self::Proven => "proven",
            Self::NotApplicable => "n/a",
        }
    }

    pub fn mark(self) -> char {
        match self {
            Self::GapUnasserted => '▲',
            Self::NoSignal => '?',
            Self::GapUnexercised => '·',
            Self::Proven => '✓',
            Self::NotApplicable => '–',
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::Fate::*;
    use super::Verdict::{self, *};

    #[test]
    fn a_site_is_proven_only_when_every_mutant_that_builds_dies() {
        assert_eq!(Verdict::of_site(true, [Killed, NotBuilt]), Proven);
        assert_eq!(Verdict::of_site(true, [Killed, Unknown]), NoSignal);
        assert_eq!(Verdict::of_site(true, [Unknown, Survived]), GapUnasserted);
        assert_eq!(Verdict::of_site(true, [NotBuilt]), NoSignal);
        assert_eq!(
            [Killed, Rejected].map(|other| Verdict::of_site(true, [Rejected, other])),
            [Proven, NotApplicable]
        );
        assert_eq!(Verdict::of_site(true, []), NoSignal);
        assert_eq!(Verdict::of_site(false, [Killed]), GapUnexercised);
    }

    #[test]
    fn a_cell_takes_its_worst_site() {
        assert_eq!(Verdict::of_cell([Proven, GapUnexercised, NoSignal]), NoSignal);
        assert_eq!(Verdict::of_cell([Proven, GapUnexercised]), GapUnexercised);
        assert_eq!(Verdict::of_cell([]), NotApplicable);
    }

    #[test]
    fn detection_is_never_a_gap_and_nor_is_no_signal() {
        assert_eq!([true, false].map(Verdict::of_detection), [Proven, NotApplicable]);
        assert_eq!(Verdict::ALL.map(Verdict::is_gap), [true, false, true, false, false]);
    }

    #[test]
    fn a_verdict_is_shown_as_it_is_stored() {
        assert_eq!(Verdict::ALL.map(|one| serde_json::json!(one)), Verdict::ALL.map(|one| one.to_string()));
        assert_eq!(String::from_iter(Verdict::ALL.map(Verdict::mark)), "▲?·✓–");
    }
}
