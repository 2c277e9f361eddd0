//! The runs that one mutant goes through: a few likely killers first, and in the end every test that it can affect.

use std::collections::BTreeSet;

use sm_sdk::{Reach, Test};

use crate::guesses::Guess;
use crate::{Batch, Schedule};

/// A try is a short run of tests that are likely to kill. The first may take this long, which is less than it
/// costs to start a warm run.
const FIRST_TRY_SECONDS: f64 = 0.004;
/// If each run must build dear fixtures, the first try may add this share to that.
const SHARE_OF_SET_UP: f64 = 0.15;
/// About what it costs to confirm a kill.
const CONFIRM_SECONDS: f64 = 0.02;
/// Comparing what some tests leave takes this many times as long as they do, since they run on the real code too.
const COMPARING_FACTOR: f64 = 2.5;
/// Each try may take this many times as long as the one before.
const GROWTH: f64 = 4.0;
/// All the tries together may add this share to the time that a survivor takes.
const SHARE_OF_TRIES: f64 = 0.4;
/// A suite this small and quick is run whole, in its own order, so that no selection can go wrong.
const TINY_SUITE_SECONDS: f64 = 0.04;
const TINY_SUITE_TESTS: usize = 20;
/// A test slower than this runs after the quick ones, in a run of its own.
const SLOW_SECONDS: f64 = 0.03;

/// What is known of the tests that are likely to kill a mutant.
pub struct Hints<'a> {
    pub guess: &'a Guess,
    /// Whether tests are selected even in a tiny suite.
    pub always_selects: bool,
    /// How many tests the leader has run, whose copies will make the runs.
    pub position: usize,
    /// Whether there is a leader to confirm a kill.
    pub has_leader: bool,
}

impl Schedule<'_> {
    /// A mutant that passes all of these has met every test that it can affect, unless they end
    /// [without the readers](Self::without_readers).
    pub(crate) fn batches(&self, reach: &Reach, hints: &Hints<'_>) -> Vec<Batch> {
        let (affected, likely) = (self.affected(reach), hints.guess.tests.clone());
        if self.has_groups() {
            return self.group_by_group(likely, &affected);
        }
        if self.is_run_whole(hints.always_selects) {
            return vec![Batch::ALL];
        }
        if self.is_best_in_order(reach, &likely, hints) {
            return self.in_parts(Batch::ALL);
        }
        let parts = match self.without_readers(reach, hints.position) {
            Some(batch) => vec![batch],
            None => self.in_parts(self.from(hints.position, &affected)),
        };
        let set_up = likely.first().map_or(0.0, |&test| self.test(test).shared_seconds);
        let first_seconds = FIRST_TRY_SECONDS.max(SHARE_OF_SET_UP * (set_up + self.loading_seconds()));
        let mut batches = self.tries(likely, hints, first_seconds, &parts[0]);
        batches.extend(parts);
        batches
    }

    /// The tests that a mutant affects directly, if the others would take much longer. Those need run only
    /// if the mutant leaves them something else than the real code does. Files and the values of fixtures cannot be compared so.
    pub(crate) fn without_readers(&self, reach: &Reach, position: usize) -> Option<Batch> {
        let [own, all] =
            [self.affected_directly(reach), self.affected(reach)].map(|batch| self.from(position, &batch));
        let (seconds, set_up) = (self.seconds(&own), self.shared_seconds(&own));
        let is_quicker =
            COMPARING_FACTOR * (seconds - set_up) + 2.0 * set_up + CONFIRM_SECONDS < self.seconds(&all);
        let is_comparable =
            |test: &&Test| !test.exclusive && (test.fixtures.is_empty() || test.writes.is_empty());
        let tests = self.tests(&own);
        let can_compare = !reach.at_load && !tests.is_empty() && tests.iter().all(is_comparable);
        (is_quicker && can_compare).then_some(own)
    }

    /// The first of `batches`, for as long as together they take less time than loading the project does.
    pub(crate) fn quicker_than_loading(&self, mut batches: Vec<Batch>) -> Vec<Batch> {
        let mut left = self.startup_seconds();
        let fitting = batches.iter().take_while(|batch| {
            left -= self.seconds(batch);
            left >= 0.0
        });
        batches.truncate(fitting.count().max(1));
        batches
    }

    /// The runs for a survivor that can affect these tests, of which only the `stale` ones may now go another way.
    /// Those run after all that leads up to them. The tests that read what they leave have met the rest before.
    pub(crate) fn batches_again(
        &self,
        affected: &BTreeSet<usize>,
        stale: &BTreeSet<usize>,
        always_selects: bool,
    ) -> Vec<Batch> {
        if self.is_run_whole(always_selects) {
            return vec![Batch::ALL];
        }
        let batch = self.around(stale, affected);
        if self.has_groups() { self.group_by_group(Vec::new(), &batch) } else { self.in_parts(batch) }
    }

    /// A kill in the suite's own order needs no other run. That is the quickest way for a mutant that runs at load.
    /// It is so too if another kill would be dear to confirm, and the likeliest killer comes soon enough.
    fn is_best_in_order(&self, reach: &Reach, likely: &[usize], hints: &Hints<'_>) -> bool {
        let comes_soon =
            |&test: &usize| self.seconds(&Batch::Only((0..test).collect())) <= self.startup_seconds();
        let is_dear = !hints.has_leader || self.loading_seconds() > 0.0;
        reach.at_load || is_dear && likely.first().is_none_or(comes_soon)
    }

    pub(crate) fn is_run_whole(&self, always_selects: bool) -> bool {
        let is_tiny =
            self.test_count() <= TINY_SUITE_TESTS && self.seconds(&Batch::ALL) <= TINY_SUITE_SECONDS;
        is_tiny && !always_selects && !self.has_groups()
    }

    /// The tries, which grow in length for as long as they are short beside the `full` run after them.
    fn tries(
        &self,
        mut likely: Vec<usize>,
        hints: &Hints<'_>,
        first_seconds: f64,
        full: &Batch,
    ) -> Vec<Batch> {
        let full_seconds = self.seconds(full);
        let Some(mut lead) = likely.first().copied() else { return Vec::new() };
        // A kill by the leader's next test needs no other run.
        let next = hints.position;
        if likely.contains(&next) && self.own_seconds(next) <= 2.0 * self.own_seconds(lead) + CONFIRM_SECONDS
        {
            lead = next;
        }
        // The lead runs first, so that one control serves every kill by it.
        let first = self.take(&mut likely, lead, first_seconds, |test| test > lead);
        let mut spent = self.seconds(&first) + first_seconds;
        if spent > full_seconds
            && !(hints.guess.killers.contains(&lead) && self.seconds(&first) > full_seconds)
        {
            return Vec::new();
        }
        let (mut tries, mut budget) = (vec![first], spent * GROWTH);
        while let Some(&next) = likely.first() {
            let batch = self.take(&mut likely, next, budget, |_| true);
            spent += self.seconds(&batch) + first_seconds + self.loading_seconds();
            if spent > SHARE_OF_TRIES * full_seconds {
                break;
            }
            tries.push(batch);
            budget *= GROWTH;
        }
        tries
    }

    /// Takes `first` out of `likely`, with as many others as `may_join` and fit in `seconds`.
    fn take(
        &self,
        likely: &mut Vec<usize>,
        first: usize,
        mut seconds: f64,
        may_join: impl Fn(usize) -> bool,
    ) -> Batch {
        seconds -= self.own_seconds(first);
        let joins = |&mut index: &mut usize| {
            let more_set_up = (self.test(index).shared_seconds - self.test(first).shared_seconds).max(0.0);
            let cost = self.own_seconds(index) + more_set_up;
            let fits = index != first && may_join(index) && !self.test(index).exclusive && cost <= seconds;
            seconds -= if fits { cost } else { 0.0 };
            fits || index == first
        };
        Batch::Only(self.complete(likely.extract_if(.., joins)))
    }

    /// Keeps slow tests for after the quick ones, and exclusive ones apart from those that can run beside others.
    /// Each part repeats the tests whose leftovers it reads, so tests that depend on each other are not parted.
    fn in_parts(&self, whole: Batch) -> Vec<Batch> {
        let all: BTreeSet<_> = self.indexes(&whole).into_iter().collect();
        let is_listed = matches!(whole, Batch::Only(_));
        let exclusive = self.with_readers(all.iter().copied().filter(|&test| self.test(test).exclusive));
        let class = |test: usize| {
            let is_exclusive = exclusive.contains(&test);
            (is_exclusive, is_listed && !is_exclusive && self.own_seconds(test) > SLOW_SECONDS)
        };
        let classes: BTreeSet<_> = all.iter().copied().map(class).collect();
        if classes.len() < 2 || self.seconds(&whole) < 2.0 * SLOW_SECONDS {
            return vec![whole];
        }
        let part = |own| {
            let members = all.iter().copied().filter(|&test| class(test) == own);
            Batch::Only(self.with_history(members, &all))
        };
        let mut parts: Vec<_> = classes.into_iter().map(part).collect();
        let seconds: f64 = parts.iter().map(|part| self.seconds(part)).sum();
        if seconds > 1.2 * self.seconds(&whole) || self.is_exclusive(&parts[0]) {
            return vec![whole];
        }
        if !is_listed {
            // A mutant that runs at load may bring tests that the baseline did not have.
            let listed = self.indexes(&parts[0]);
            parts[0] =
                Batch::AllBut(all.into_iter().filter(|test| listed.binary_search(test).is_err()).collect());
        }
        parts
    }

    /// One run for each group, the likeliest first. The tests that have no group run together, at the end.
    fn group_by_group(&self, likely: Vec<usize>, affected: &Batch) -> Vec<Batch> {
        let all = likely.into_iter().chain(self.indexes(affected));
        let (grouped, loose): (Vec<_>, Vec<_>) = all.partition(|&test| self.test(test).group.is_some());
        let mut seen = BTreeSet::new();
        let firsts = grouped.into_iter().filter(|&test| seen.insert(&self.test(test).group));
        let runs = firsts.map(|test| vec![test]).chain((!loose.is_empty()).then_some(loose));
        runs.map(|tests| Batch::Only(self.complete(tests))).collect()
    }
}

#[cfg(test)]
mod tests {
    use sm_sdk::Baseline;

    use super::*;
    use crate::Allowance;

    /// Twelve tests of 10 ms each.
    fn baseline() -> Baseline {
        Baseline { tests: vec![Test { seconds: 0.01, ..Default::default() }; 12], ..Default::default() }
    }

    fn batches(baseline: &Baseline, reach: &Reach, killers: &[usize]) -> Vec<Batch> {
        let others = reach.tests.iter().filter(|test| !killers.contains(test));
        let guess = Guess { tests: killers.iter().chain(others).copied().collect(), killers: killers.into() };
        let hints = Hints { guess: &guess, always_selects: true, position: 0, has_leader: true };
        Schedule::new(baseline, Allowance::default()).batches(reach, &hints)
    }

    fn run_by(tests: impl IntoIterator<Item = usize>) -> Reach {
        Reach { tests: tests.into_iter().collect(), ..Default::default() }
    }

    fn only(tests: impl IntoIterator<Item = usize>) -> Batch {
        Batch::Only(tests.into_iter().collect())
    }

    #[test]
    fn a_killer_goes_first_and_every_affected_test_goes_last() {
        assert_eq!(batches(&baseline(), &run_by([1, 2, 3, 5]), &[3]), [only([3]), only([1, 2, 3, 5])]);
    }

    #[test]
    fn tests_that_share_a_dear_set_up_are_tried_many_at_a_time() {
        let mut baseline = baseline();
        baseline.tests.iter_mut().for_each(|test| (test.seconds, test.shared_seconds) = (0.31, 0.3));
        baseline.tests[11].seconds = 5.0;
        assert_eq!(batches(&baseline, &run_by(1..12), &[])[0], only(1..5));
    }

    #[test]
    fn where_each_run_loads_the_project_only_a_late_killer_is_tried_apart() {
        let baseline = Baseline { loads_for_each_run: true, startup_seconds: 0.05, ..baseline() };
        assert_eq!(batches(&baseline, &run_by([2]), &[]), [Batch::ALL]);
        assert_eq!(batches(&baseline, &run_by([9]), &[]), [only([9])]);
    }

    #[test]
    fn the_leaders_next_test_goes_before_a_killer() {
        assert_eq!(batches(&baseline(), &run_by(0..6), &[3])[0], only([0]));
    }

    #[test]
    fn slow_and_exclusive_tests_run_apart_with_those_that_they_lean_on() {
        let mut baseline = baseline();
        (baseline.tests[0].writes, baseline.tests[1].reads) = (vec![1], vec![1]);
        (baseline.tests[1].writes, baseline.tests[2].reads) = (vec![2], vec![2]);
        baseline.tests[2].seconds = 1.0;
        baseline.tests[3].exclusive = true;
        assert_eq!(batches(&baseline, &run_by(0..5), &[])[1..], [only([0, 1, 4]), only(0..3), only([3])]);
        let at_load = Reach { at_load: true, ..Default::default() };
        assert_eq!(batches(&baseline, &at_load, &[]), [Batch::AllBut(vec![3]), only([3])]);
    }

    #[test]
    fn each_group_runs_whole_and_no_test_without_a_group_is_lost() {
        let mut baseline = baseline();
        for (test, group) in [(0, "a"), (1, "a"), (2, "b"), (3, "b")] {
            baseline.tests[test].group = Some(group.into());
        }
        assert_eq!(
            batches(&baseline, &run_by([0, 3, 6, 7]), &[3]),
            [only([2, 3]), only([0, 1]), only([6, 7])]
        );
    }

    #[test]
    fn a_survivor_meets_again_a_stale_test_with_its_history_and_its_readers() {
        let mut baseline = baseline();
        for (writer, reader, state) in [(0, 1, 1), (1, 2, 2), (2, 5, 3), (4, 5, 4), (3, 4, 5)] {
            baseline.tests[writer].writes.push(state);
            baseline.tests[reader].reads.push(state);
        }
        let again = Schedule::new(&baseline, Allowance::default()).batches_again(
            &(0..8).collect(),
            &[2].into(),
            true,
        );
        assert_eq!(again, [only([0, 1, 2, 4, 5])]);
    }
}
