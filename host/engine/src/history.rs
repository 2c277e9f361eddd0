//! Which earlier tests a suspect must be run after, with the mutant in them, before the leader is asked about it.
//! Also, whether it has failed the same way after each of those histories.

use sm_sdk::{End, RunReport};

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
    // A copy of the leader lacks the threads that earlier tests have left, so only this run can show what those do.
    let with_threads = Vec::from_iter(schedule.with_threads_at(test));
    let affordable = if with_threads.is_empty() {
        SHORT_SPAN_SECONDS
    } else {
        EARLIER_SECONDS + schedule.own_seconds(test)
    };
    if schedule.seconds(&span) - schedule.test(test).shared_seconds <= affordable {
        return Some(span);
    }
    let (ran, mut earlier) = (schedule.indexes(batch), schedule.indexes(&schedule.affected(mutation.reach)));
    earlier.retain(|other| (position..test).contains(other));
    let left_out = Vec::from_iter(earlier.iter().copied().filter(|other| ran.binary_search(other).is_err()));
    let seconds: f64 = left_out.iter().map(|&other| schedule.own_seconds(other)).sum();
    if seconds > EARLIER_SECONDS {
        earlier.retain(|other| !left_out.contains(other));
    }
    earlier.extend(with_threads);
    let is_wanted = earlier.iter().any(|other| ran.binary_search(other).is_err());
    let fuller = || Batch::Only(schedule.complete(earlier.into_iter().chain([test])));
    is_wanted.then(|| schedule.from(position, &fuller()))
}

/// Whether one test failed in both runs, for whatever cause.
pub fn fail_in_one_test(one: &RunReport, other: &RunReport) -> bool {
    (one.end, other.end) == (End::Failed, End::Failed) && one.test.is_some() && one.test == other.test
}

/// Whether one test failed in both runs, and for the same cause.
pub fn fail_alike(one: &RunReport, other: &RunReport) -> bool {
    fail_in_one_test(one, other) && words(one) == words(other)
}

/// Whether `one` failed as the `twins` did, which are two tries of one run. What they differ in is chance, so `one`
/// need hold only the words that they share, in their order.
pub fn fail_alike_but_for_chance(one: &RunReport, twins: [&RunReport; 2]) -> bool {
    let ([first, second], mut own) = (twins.map(words), words(one).into_iter());
    twins.iter().all(|twin| fail_in_one_test(one, twin))
        && first != second
        && first.iter().filter(|word| second.contains(word)).all(|shared| own.any(|word| word == *shared))
}

/// Words with digits are left out, since they may be addresses or times.
fn words(report: &RunReport) -> Vec<&str> {
    let words = report.detail.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !word.contains(|letter: char| letter.is_ascii_digit())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(test: &str, detail: &str) -> RunReport {
        RunReport { end: End::Failed, test: Some(test.into()), detail: detail.into(), ..Default::default() }
    }

    #[test]
    fn failures_are_alike_whatever_their_addresses() {
        let first = failure("a", "assert <Cart at 0x7f3a> is None");
        assert!(fail_alike(&first, &failure("a", "assert <Cart at 0x55e0> is None")));
        assert!(!fail_alike(&first, &failure("b", &first.detail)));
        assert!(!fail_alike(&first, &failure("a", "KeyError: 'cart'")));
    }

    #[test]
    fn only_the_words_that_change_between_two_tries_are_chance() {
        let is_alike = |details: [&str; 3]| {
            let [one, first, second] = details.map(|detail| failure("a", detail));
            fail_alike_but_for_chance(&one, [&first, &second])
        };
        assert!(is_alike(["token qx-z is spent", "token abc is spent", "token k is spent"]));
        assert!(!is_alike(["token qx is unknown", "token abc is spent", "token k is spent"]));
        assert!(!is_alike(["user qx is spent", "token abc is spent", "token k is spent"]));
        assert!(!is_alike(["qx is unknown: qx", "abc is spent: abc", "k is spent: k"]));
        assert!(!is_alike(["token abc token abc", "token abc", "token abc"]));
    }
}
