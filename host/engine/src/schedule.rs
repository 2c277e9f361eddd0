//! Which tests can notice a mutant, which earlier tests those need, and how long they may take.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use sm_sdk::{Baseline, Held, Limits, Reach, Run, RunReport, Test};

/// State that more tests than this read is a registry, a counter or a cache, and would tie the whole suite together.
/// After an edit, it is followed for one step only.
const READERS_OF_BUSY_STATE: usize = 50;
/// So many readers of some state run with a mutant anyway. With more, it is quicker to see whether the state differs.
pub(crate) const FEW_READERS: usize = 10;

/// How far past the baseline a mutant may go before it counts as killed. This is `[limits]` in `sm.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowance {
    pub seconds: f64,
    pub factor: f64,
    pub memory_mb: u32,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { seconds: 1.0, factor: 10.0, memory_mb: 512 }
    }
}

/// The tests of one run, by index, in the suite's order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Batch {
    Only(Vec<usize>),
    /// Whatever the run finds, but for these.
    AllBut(Vec<usize>),
}

impl Batch {
    pub const ALL: Self = Self::AllBut(Vec::new());
}

/// The tests of a baseline, which are known by index, and how they depend on each other.
pub struct Schedule<'a> {
    baseline: &'a Baseline,
    allowance: Allowance,
    /// For each test, the earlier tests that last changed what it reads.
    needs: Vec<Vec<usize>>,
    /// The state that any test leaves.
    written: HashSet<usize>,
    /// How many tests read each piece of state.
    readers: HashMap<usize, usize>,
    groups: HashMap<&'a str, Vec<usize>>,
    indexes: HashMap<&'a str, usize>,
}

impl<'a> Schedule<'a> {
    pub fn new(baseline: &'a Baseline, allowance: Allowance) -> Self {
        let (mut last_writers, mut needs) = (HashMap::new(), Vec::new());
        let (mut groups, mut indexes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let mut readers = HashMap::<_, usize>::new();
        for (index, test) in baseline.tests.iter().enumerate() {
            test.reads.iter().for_each(|&state| *readers.entry(state).or_default() += 1);
            needs.push(test.reads.iter().filter_map(|state| last_writers.get(state).copied()).collect());
            last_writers.extend(test.writes.iter().map(|&state| (state, index)));
            test.group.iter().for_each(|group| groups.entry(&**group).or_default().push(index));
            indexes.insert(&*test.id, index);
        }
        let written = last_writers.into_keys().collect();
        Self { baseline, allowance, needs, written, readers, groups, indexes }
    }

    pub fn test(&self, index: usize) -> &'a Test {
        &self.baseline.tests[index]
    }

    pub(crate) fn test_count(&self) -> usize {
        self.baseline.tests.len()
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    pub fn indexes(&self, batch: &Batch) -> Vec<usize> {
        match batch {
            Batch::Only(tests) => tests.clone(),
            Batch::AllBut(others) => {
                (0..self.baseline.tests.len()).filter(|test| others.binary_search(test).is_err()).collect()
            }
        }
    }

    pub(crate) fn failing_test(&self, report: &RunReport) -> Option<usize> {
        self.index_of(report.test.as_ref()?)
    }

    /// Whether `test` reads a clock or starts a process, and so may fail because the machine is busy.
    pub(crate) fn suffers_from_load(&self, test: usize) -> bool {
        self.test(test).starts_processes || !self.test(test).detected.is_empty()
    }

    /// What a leader holds when it has run `position` tests.
    pub(crate) fn held_at(&self, position: usize) -> Held {
        position.checked_sub(1).map_or(Held::Nothing, |last| self.test(last).held)
    }

    /// The earlier tests whose threads may still be running when `test` begins.
    pub(crate) fn with_threads_at(&self, test: usize) -> impl Iterator<Item = usize> {
        let holding = (0..test).rev().take_while(|&earlier| self.test(earlier).held != Held::Nothing);
        holding.filter(|&earlier| self.test(earlier).leaves_thread)
    }

    /// The part of `batch` that a leader at `position` has not run.
    pub(crate) fn from(&self, position: usize, batch: &Batch) -> Batch {
        if position == 0 {
            return batch.clone();
        }
        Batch::Only(self.indexes(batch).into_iter().filter(|&test| test >= position).collect())
    }

    /// `batch` without those of `unwanted` that have no group. `None` if nothing is left.
    pub(crate) fn without(&self, unwanted: &BTreeSet<usize>, batch: &Batch) -> Option<Batch> {
        let unwanted: BTreeSet<_> =
            unwanted.iter().copied().filter(|&test| self.test(test).group.is_none()).collect();
        match batch {
            Batch::AllBut(others) => {
                Some(Batch::AllBut((&unwanted | &others.iter().copied().collect()).into_iter().collect()))
            }
            Batch::Only(tests) => {
                let left = Vec::from_iter(tests.iter().copied().filter(|test| !unwanted.contains(test)));
                (!left.is_empty()).then_some(Batch::Only(left))
            }
        }
    }

    pub(crate) fn startup_seconds(&self) -> f64 {
        self.baseline.startup_seconds
    }

    /// How long the warmest run takes to come to its first test.
    pub(crate) fn loading_seconds(&self) -> f64 {
        if self.baseline.loads_for_each_run { self.startup_seconds() } else { 0.0 }
    }

    pub(crate) fn tests(&self, batch: &Batch) -> Vec<&'a Test> {
        self.indexes(batch).into_iter().map(|index| self.test(index)).collect()
    }

    pub(crate) fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    pub(crate) fn starts_processes(&self, batch: &Batch) -> bool {
        self.tests(batch).iter().any(|test| test.starts_processes)
    }

    /// Whether one of `runs` left state that no test leaves on the real code.
    pub(crate) fn leaks(&self, runs: &[(Batch, RunReport)]) -> bool {
        runs.iter().flat_map(|(_, report)| &report.writes).any(|state| !self.written.contains(state))
    }

    /// The earlier tests that last changed what `test` reads.
    pub(crate) fn needs(&self, test: usize) -> &[usize] {
        &self.needs[test]
    }

    pub(crate) fn is_busy(&self, state: usize) -> bool {
        self.readers_of(&state) > READERS_OF_BUSY_STATE
    }

    fn readers_of(&self, state: &usize) -> usize {
        self.readers.get(state).copied().unwrap_or(0)
    }

    pub(crate) fn is_exclusive(&self, batch: &Batch) -> bool {
        self.tests(batch).iter().any(|test| test.exclusive)
    }

    /// How long `test` takes once the set-up that it shares is there.
    pub(crate) fn own_seconds(&self, test: usize) -> f64 {
        (self.test(test).seconds - self.test(test).shared_seconds).max(0.0)
    }

    /// About how long the tests of `batch` take in one run, which does their shared set-up once.
    pub fn seconds(&self, batch: &Batch) -> f64 {
        self.shared_seconds(batch)
            + self.indexes(batch).into_iter().map(|test| self.own_seconds(test)).sum::<f64>()
    }

    pub(crate) fn shared_seconds(&self, batch: &Batch) -> f64 {
        self.tests(batch).into_iter().map(|test| test.shared_seconds).fold(0.0, f64::max)
    }

    /// `tests`, with the rest of their groups and with the tests that prepare their state.
    pub fn complete(&self, tests: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut all = BTreeSet::new();
        for test in tests {
            match &self.test(test).group {
                Some(_) if all.contains(&test) => {}
                Some(group) => all.extend(&self.groups[&**group]),
                None => all.extend(self.needs[test].iter().chain([&test])),
            }
        }
        all.into_iter().collect()
    }

    /// `tests`, with those of `among` whose leftovers can reach them, over any number of steps.
    pub(crate) fn with_history(
        &self,
        tests: impl IntoIterator<Item = usize>,
        among: &BTreeSet<usize>,
    ) -> Vec<usize> {
        self.history_through(usize::MAX, tests.into_iter().collect(), among)
    }

    /// It follows only the state that has up to `most_readers`.
    fn history_through(
        &self,
        most_readers: usize,
        mut all: BTreeSet<usize>,
        among: &BTreeSet<usize>,
    ) -> Vec<usize> {
        let mut wanted = BTreeSet::<usize>::new();
        for &index in among.iter().rev() {
            let test = self.test(index);
            if all.contains(&index) || test.writes.iter().any(|state| wanted.contains(state)) {
                all.insert(index);
                wanted.extend(test.reads.iter().filter(|state| self.readers_of(state) <= most_readers));
            }
        }
        self.complete(all)
    }

    /// `tests`, with those that read what they leave behind, over any number of steps.
    pub(crate) fn with_readers(&self, tests: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        self.readers_through(usize::MAX, tests.into_iter().collect())
    }

    /// It follows only the state that has up to `most_readers`.
    fn readers_through(&self, most_readers: usize, mut all: BTreeSet<usize>) -> BTreeSet<usize> {
        if all.iter().all(|&test| self.test(test).writes.is_empty()) {
            return all;
        }
        let mut tainted = BTreeSet::<usize>::new();
        for (index, test) in self.baseline.tests.iter().enumerate() {
            if all.contains(&index) || test.reads.iter().any(|state| tainted.contains(state)) {
                all.insert(index);
                tainted.extend(test.writes.iter().filter(|state| self.readers_of(state) <= most_readers));
            }
        }
        all
    }

    /// The `edited` tests, with those that read what they leave. Busy state leads to its next readers only.
    pub(crate) fn with_near_readers(&self, edited: &BTreeSet<usize>) -> BTreeSet<usize> {
        let is_next = |&test: &usize| self.needs[test].iter().any(|writer| edited.contains(writer));
        let next = (0..self.test_count()).filter(is_next);
        self.readers_through(READERS_OF_BUSY_STATE, edited.iter().copied().chain(next).collect())
    }

    /// `tests`, with all that may go another way if they do, and with what those need.
    pub(crate) fn leaning_on(&self, tests: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut all = BTreeSet::from_iter(tests);
        let fixtures: BTreeSet<_> = all.iter().flat_map(|&test| &self.test(test).fixtures).collect();
        all.extend(
            (0..self.test_count())
                .filter(|&test| self.test(test).fixtures.iter().any(|one| fixtures.contains(one))),
        );
        self.complete(self.with_near_readers(&all))
    }

    /// The `stale` tests, with those of `among` that lead up to them, and those that read what they leave.
    pub(crate) fn around(&self, stale: &BTreeSet<usize>, among: &BTreeSet<usize>) -> Batch {
        let readers = self.complete(&self.with_near_readers(stale) & among);
        let history = self.history_through(READERS_OF_BUSY_STATE, stale.clone(), among);
        Batch::Only(BTreeSet::from_iter(history.into_iter().chain(readers)).into_iter().collect())
    }

    /// The state that has many readers, of which one comes after the first test of `batch` and is not in it.
    pub(crate) fn read_beside(&self, batch: &Batch) -> BTreeSet<usize> {
        let tests = self.indexes(batch);
        let later = tests.first().map_or(0..0, |&first| first..self.test_count());
        let others = later.filter(|test| tests.binary_search(test).is_err());
        others
            .flat_map(|test| &self.test(test).reads)
            .copied()
            .filter(|state| self.readers_of(state) > FEW_READERS)
            .collect()
    }

    /// The tests that could notice a change to what `reach` describes, other than through state with many readers.
    pub(crate) fn affected_directly(&self, reach: &Reach) -> Batch {
        let own = reach.tests.iter().chain(&reach.users).copied().collect();
        Batch::Only(self.complete(self.readers_through(FEW_READERS, own)))
    }

    /// Every test that could notice a change to what `reach` describes.
    pub fn affected(&self, reach: &Reach) -> Batch {
        if reach.at_load || reach.tests.is_empty() && reach.users.is_empty() {
            return Batch::ALL;
        }
        Batch::Only(self.complete(self.with_readers(reach.tests.iter().chain(&reach.users).copied())))
    }

    /// A run of `batch` within its limits, which `patience` widens.
    pub fn request(&self, batch: &Batch, patience: f64) -> Run {
        let ids = |tests: &[usize]| tests.iter().map(|&test| self.test(test).id.clone()).collect();
        let (tests, skip) = match batch {
            Batch::Only(tests) => (Some(ids(tests)), Vec::new()),
            Batch::AllBut(others) => (None, ids(others)),
        };
        let may_start_processes = self.starts_processes(batch);
        Run { tests, skip, limits: self.limits(batch, patience), may_start_processes, ..Default::default() }
    }

    /// Limits scaled from the baseline. The clock gets more room than the processor, which does not count
    /// the time that a busy machine takes away.
    fn limits(&self, batch: &Batch, patience: f64) -> Limits {
        let Allowance { seconds, factor, memory_mb } = self.allowance;
        let alone = self.tests(batch).into_iter().map(|test| test.seconds);
        let slowest = alone.clone().fold(0.0, f64::max);
        let whole = 2.0 * seconds + factor * (self.baseline.startup_seconds + alone.sum::<f64>());
        let one = seconds + factor * slowest;
        Limits {
            cpu_seconds: Some(whole),
            wall_seconds: Some(2.0 * whole * patience),
            test_cpu_seconds: Some(one),
            test_wall_seconds: Some((one + seconds) * patience),
            memory_bytes: Some(2 * self.baseline.memory_bytes + (u64::from(memory_mb) << 20)),
            ..Default::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests of 10 ms each, given by what they read and write.
    fn baseline(tests: &[(&[usize], &[usize])]) -> Baseline {
        let test = |&(reads, writes): &(&[usize], &[usize])| Test {
            seconds: 0.01,
            reads: reads.into(),
            writes: writes.into(),
            ..Default::default()
        };
        Baseline { tests: tests.iter().map(test).collect(), ..Default::default() }
    }

    fn run_by(tests: &[usize]) -> Reach {
        Reach { tests: tests.into(), ..Default::default() }
    }

    #[test]
    fn state_carries_a_mutant_to_later_tests() {
        let baseline = baseline(&[(&[1], &[]), (&[], &[1]), (&[], &[]), (&[1], &[2]), (&[2], &[])]);
        assert_eq!(
            Schedule::new(&baseline, Allowance::default()).affected(&run_by(&[1])),
            Batch::Only(vec![1, 3, 4])
        );
    }

    #[test]
    fn after_an_edit_busy_state_is_followed_for_one_step() {
        let around = |count: usize| {
            let baseline = baseline(&vec![(&[1][..], &[1][..]); count]);
            Schedule::new(&baseline, Allowance::default()).around(&[20].into(), &(0..count).collect())
        };
        assert_eq!(around(READERS_OF_BUSY_STATE), Batch::Only((0..READERS_OF_BUSY_STATE).collect()));
        assert_eq!(around(READERS_OF_BUSY_STATE + 1), Batch::Only(vec![19, 20, 21]));
    }

    #[test]
    fn a_test_runs_after_the_last_one_to_change_what_it_reads() {
        let baseline = baseline(&[(&[], &[1]), (&[], &[1]), (&[1], &[]), (&[], &[1])]);
        assert_eq!(Schedule::new(&baseline, Allowance::default()).complete([2]), [1, 2]);
    }
}
