//! Which earlier tests a suspect must be run after, with the mutant in them, before the leader is asked about it.

use crate::judge::Judgement;
use crate::mutation::Mutation;
use crate::{Batch, Schedule};

/// Running all the tests up to a suspect is quicker than asking the leader, if they take no longer than this.
const SHORT_SPAN_SECONDS: f64 = 0.01;
/// The leader's tests have run the real code, and so cannot show what the mutant would leave. Those that run the
/// mutant are run with it, if they take no longer than this.
const EARLIER_SECONDS: f64 = 0.5;

/// A run from `position` that ends in the test that failed, and is closer to the whole suite than its run was.
pub fn fuller_history(
    schedule: &Schedule<'_>,
    mutation: &Mutation<'_>,
    position: usize,
    suspect: &Judgement,
) -> Option<Batch> {
    let (test, (batch, _)) = (suspect.killer.filter(|_| !mutation.reach.at_load)?, suspect.runs.last()?);
    let span = Batch::Only((position..=test).collect());
    if schedule.seconds(&span) <= SHORT_SPAN_SECONDS {
        return Some(span);
    }
    let (ran, mut earlier) = (schedule.indexes(batch), schedule.indexes(&schedule.affected(mutation.reach)));
    earlier.retain(|other| (position..test).contains(other));
    let left_out = Vec::from_iter(earlier.iter().copied().filter(|other| ran.binary_search(other).is_err()));
    let is_wanted = !left_out.is_empty() && schedule.seconds(&Batch::Only(left_out)) <= EARLIER_SECONDS;
    let fuller = || Batch::Only(schedule.complete(earlier.into_iter().chain([test])));
    is_wanted.then(|| schedule.from(position, &fuller()))
}
