//! The tests of a suite: their order, their groups, and how long they may take.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sm_sdk::{Baseline, Held, Limits, Reach, Run, RunReport, Test};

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

    pub(crate) fn without(&self, unwanted: &BTreeSet<usize>) -> Self {
        match self {
            Self::AllBut(others) => {
                Self::AllBut(Vec::from_iter(unwanted | &others.iter().copied().collect()))
            }
            Self::Only(tests) => {
                Self::Only(tests.iter().copied().filter(|test| !unwanted.contains(test)).collect())
            }
        }
    }
}

/// The tests of a baseline, which are known by index.
pub struct Schedule<'a> {
    baseline: &'a Baseline,
    allowance: Allowance,
    groups: HashMap<&'a str, Vec<usize>>,
    has_groups: bool,
    indexes: HashMap<&'a str, usize>,
    /// For each position, how long the tests before it take, without the set-up that they share.
    elapsed: Vec<f64>,
}

impl<'a> Schedule<'a> {
    pub fn new(baseline: &'a Baseline, allowance: Allowance) -> Self {
        let (mut groups, mut indexes, mut elapsed) = (HashMap::<_, Vec<_>>::new(), HashMap::new(), vec![0.0]);
        for (index, test) in baseline.tests.iter().enumerate() {
            test.group.iter().for_each(|group| groups.entry(&**group).or_default().push(index));
            indexes.insert(&*test.id, index);
            elapsed.push(elapsed[index] + (test.seconds - test.shared_seconds).max(0.0));
        }
        let has_groups = baseline.tests.iter().all(|test| test.group.is_some());
        Self { baseline, allowance, groups, has_groups, indexes, elapsed }
    }

    pub fn test(&self, index: usize) -> &'a Test {
        &self.baseline.tests[index]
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

    /// How often a failure of `test` is repeated while nothing else runs. One that starts a process may fail because the
    /// machine is busy, and one that reads a clock even when it is not.
    pub(crate) fn quiet_repeats(&self, test: usize) -> usize {
        if self.test(test).detected.is_empty() { usize::from(self.test(test).starts_processes) } else { 2 }
    }

    /// What a leader holds when it has run `position` tests.
    pub(crate) fn held_at(&self, position: usize) -> Held {
        position.checked_sub(1).map_or(Held::Nothing, |last| self.test(last).held)
    }

    /// Whether `test` uses a wide fixture, and the suite holds something once it is over.
    pub(crate) fn keeps_set_up(&self, test: usize) -> bool {
        self.test(test).held != Held::Nothing && self.test(test).shared_seconds > 0.0
    }

    /// Whether a leader ever waits with a port or a database that no other run may use meanwhile.
    pub(crate) fn holds_shared(&self) -> bool {
        self.baseline.tests.iter().any(|test| test.held == Held::Shared)
    }

    fn tests(&self, batch: &Batch) -> Vec<&'a Test> {
        self.indexes(batch).into_iter().map(|index| self.test(index)).collect()
    }

    pub(crate) fn ids(&self, tests: &[usize]) -> Vec<String> {
        tests.iter().map(|&test| self.test(test).id.clone()).collect()
    }

    /// Whether each test is in a group, which no other group can affect.
    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    pub(crate) fn is_exclusive(&self, batch: &Batch) -> bool {
        self.tests(batch).iter().any(|test| test.exclusive)
    }

    /// How long some tests in a row take, once the set-up that they share is there.
    pub(crate) fn seconds_of(&self, tests: Range<usize>) -> f64 {
        (self.elapsed[tests.end] - self.elapsed[tests.start]).max(0.0)
    }

    /// About how long the tests of `batch` take in one run, which does their shared set-up once.
    pub fn seconds(&self, batch: &Batch) -> f64 {
        let shared = self.tests(batch).into_iter().map(|test| test.shared_seconds).fold(0.0, f64::max);
        shared + self.indexes(batch).into_iter().map(|test| self.seconds_of(test..test + 1)).sum::<f64>()
    }

    /// The groups of `tests`, each once. A test with no group is one by itself.
    pub(crate) fn groups_of(&self, tests: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        let group = |test: usize| self.test(test).group.as_ref().map(|group| &self.groups[&**group]);
        let firsts =
            BTreeSet::from_iter(tests.into_iter().map(|test| group(test).map_or(test, |all| all[0])));
        firsts.into_iter().map(|first| group(first).cloned().unwrap_or(vec![first])).collect()
    }

    /// `tests`, with the rest of their groups.
    pub fn complete(&self, tests: impl IntoIterator<Item = usize>) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(self.groups_of(tests).concat()))
    }

    /// The tests that run what `reach` describes, or that have it loaded.
    pub fn affected(&self, reach: &Reach) -> Batch {
        if reach.at_load || reach.tests.is_empty() && reach.users.is_empty() {
            return Batch::ALL;
        }
        Batch::Only(self.complete(reach.tests.iter().chain(&reach.users).copied()))
    }

    /// A run of `batch` within its limits, which `patience` widens.
    pub fn request(&self, batch: &Batch, patience: f64) -> Run {
        let (tests, skip) = match batch {
            Batch::Only(tests) => (Some(self.ids(tests)), Vec::new()),
            Batch::AllBut(others) => (None, self.ids(others)),
        };
        let may_start_processes = self.tests(batch).iter().any(|test| test.starts_processes);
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
            slack_seconds: Some(2.0 * seconds / factor),
            memory_bytes: Some(2 * self.baseline.memory_bytes + (u64::from(memory_mb) << 20)),
            ..Default::default()
        }
    }
}
