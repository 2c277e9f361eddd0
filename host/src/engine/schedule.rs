//! Which tests to run against a mutant, and in which runs.

use std::collections::{BTreeSet, HashMap};

use sm_sdk::{Baseline, Limits, Reach, Test};

use crate::config::Allowance;

/// About what it costs to start a warm run. Tests are tried in batches that grow from this.
const FIRST_BATCH_SECONDS: f64 = 0.004;
const BATCH_GROWTH: f64 = 6.0;
/// A suite this quick is run whole, in its own order, which needs no reasoning at all.
const TINY_SUITE_SECONDS: f64 = 0.04;

/// Tests by index, in the suite's order. `None` is the whole selection.
pub type Batch = Option<Vec<usize>>;

pub struct Schedule<'a> {
    baseline: &'a Baseline,
    allowance: Allowance,
    /// For each test, the earlier tests that last changed what it reads.
    needs: Vec<Vec<usize>>,
    groups: HashMap<&'a str, Vec<usize>>,
    indexes: HashMap<&'a str, usize>,
}

impl<'a> Schedule<'a> {
    pub fn new(baseline: &'a Baseline, allowance: Allowance) -> Self {
        let (mut last_writers, mut needs) = (HashMap::new(), Vec::new());
        let (mut groups, mut indexes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (index, test) in baseline.tests.iter().enumerate() {
            needs.push(test.reads.iter().filter_map(|state| last_writers.get(state).copied()).collect());
            last_writers.extend(test.writes.iter().map(|&state| (state, index)));
            test.group.iter().for_each(|group| groups.entry(&**group).or_default().push(index));
            indexes.insert(&*test.id, index);
        }
        Self { baseline, allowance, needs, groups, indexes }
    }

    pub fn test(&self, index: usize) -> &'a Test {
        &self.baseline.tests[index]
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    pub fn tests(&self, batch: &Batch) -> Vec<&'a Test> {
        match batch {
            Some(indexes) => indexes.iter().map(|&index| self.test(index)).collect(),
            None => self.baseline.tests.iter().collect(),
        }
    }

    pub fn seconds(&self, batch: &Batch) -> f64 {
        self.tests(batch).iter().map(|test| test.seconds).sum()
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

    /// Every test that could notice a change to what `reach` describes: those that it ran for, and those
    /// that read what such a test left behind.
    pub fn witnesses(&self, reach: &Reach) -> Batch {
        if reach.at_load {
            return None;
        }
        let mut witnesses: BTreeSet<_> = reach.tests.iter().chain(&reach.users).copied().collect();
        let mut tainted: BTreeSet<usize> = BTreeSet::new();
        for (index, test) in self.baseline.tests.iter().enumerate().skip(*witnesses.first()?) {
            if witnesses.contains(&index) || test.reads.iter().any(|state| tainted.contains(state)) {
                witnesses.insert(index);
                tainted.extend(&test.writes);
            }
        }
        Some(self.complete(witnesses))
    }

    /// The runs to try in turn: `killers` first, then the nearest and quickest. A mutant that passes them
    /// all has been tried against every witness.
    pub fn batches(&self, reach: &Reach, function: &str, killers: &[usize]) -> Vec<Batch> {
        let witnesses = self.witnesses(reach);
        let mut likely: Vec<_> = reach.tests.iter().chain(&reach.users).copied().collect();
        if reach.at_load {
            likely.extend(killers);
        }
        let function = function.to_lowercase();
        likely.sort_by_cached_key(|&index| {
            let test = self.test(index);
            let is_near = test.name.to_lowercase().contains(&function);
            let cost = test.seconds * if is_near { 0.25 } else { 1.0 };
            (
                killers.iter().position(|&killer| killer == index).unwrap_or(usize::MAX),
                test.exclusive,
                (cost * 1e6) as u64,
                index,
            )
        });
        likely.dedup();
        if !self.groups.is_empty() {
            return self.group_by_group(likely, witnesses);
        }
        if self.seconds(&None) <= TINY_SUITE_SECONDS {
            return vec![None];
        }

        let (mut batches, mut budget, mut rest) = (Vec::new(), FIRST_BATCH_SECONDS, &likely[..]);
        let all_seconds = self.seconds(&witnesses);
        while let Some(first) = rest.first() {
            let mut spent = 0.0;
            let fits = |index: &&usize| {
                spent += self.test(**index).seconds;
                spent <= budget && killers.contains(index) == killers.contains(first)
            };
            let (batch, others) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let batch = Some(self.complete(batch.iter().copied()));
            // The last run repeats these tests, so a batch that is most of it saves nothing.
            if self.seconds(&batch) * 2.0 + FIRST_BATCH_SECONDS > all_seconds {
                break;
            }
            batches.push(batch);
            (rest, budget) = (others, budget.max(self.test(*first).seconds) * BATCH_GROWTH);
            // Loading anew costs more than any order of tests saves.
            if reach.at_load {
                break;
            }
        }
        batches.push(witnesses);
        batches
    }

    fn group_by_group(&self, likely: Vec<usize>, witnesses: Batch) -> Vec<Batch> {
        let witnesses = witnesses.unwrap_or_else(|| (0..self.baseline.tests.len()).collect());
        let mut seen = BTreeSet::new();
        let firsts = likely.into_iter().chain(witnesses).filter(|&test| seen.insert(&self.test(test).group));
        firsts.map(|test| Some(self.complete([test]))).collect()
    }

    /// Limits scaled from the baseline. The clock gets more room than the processor, which does not count
    /// the time that a busy machine takes away.
    pub fn limits(&self, batch: &Batch, patience: f64) -> Limits {
        let Allowance { seconds, factor, memory_mb } = self.allowance;
        let slowest = self.tests(batch).iter().map(|test| test.seconds).fold(0.0, f64::max);
        let whole = 2.0 * seconds + factor * (self.baseline.startup_seconds + self.seconds(batch));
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
            Schedule::new(&baseline, Allowance::default()).witnesses(&run_by(&[1])),
            Some(vec![1, 3, 4])
        );
    }

    #[test]
    fn a_test_runs_after_the_last_one_to_change_what_it_reads() {
        let baseline = baseline(&[(&[], &[1]), (&[], &[1]), (&[1], &[]), (&[], &[1])]);
        assert_eq!(Schedule::new(&baseline, Allowance::default()).complete([2]), [1, 2]);
    }

    #[test]
    fn a_killer_goes_first_and_every_witness_goes_last() {
        let baseline = baseline(&[(&[][..], &[][..]); 6]);
        let batches =
            Schedule::new(&baseline, Allowance::default()).batches(&run_by(&[0, 2, 3, 5]), "f", &[3]);
        assert_eq!((&batches[0], batches.last().unwrap()), (&Some(vec![3]), &Some(vec![0, 2, 3, 5])));
    }
}
