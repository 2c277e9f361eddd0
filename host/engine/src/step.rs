//! What is to be done next with a mutation.

use sm_model::Outcome;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Look for its killer among the tests that run it, or among these of them.
    Search(Option<Vec<usize>>),
    /// This test has failed with it, and must do so in an unbroken run too.
    Confirm(usize),
    /// Run the suite unbroken, from its first test to the first failure.
    Unbroken,
    /// Do so in a fresh process.
    Fresh,
    /// Run its timing tests, for it is a delay.
    Time,
    /// Have it meet the whole suite in the gaps' run. If it `was_searched` in vain, another survivor of its site may do
    /// so in its place.
    Gaps { was_searched: bool },
    /// With the index of the test that has killed it.
    Done(Outcome, Option<usize>),
}

impl Step {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::Done(Outcome::Unknown { reason: reason.into() }, None)
    }
}
