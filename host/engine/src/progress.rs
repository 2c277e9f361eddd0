//! Counts each mutant once, and guesses what share of the work is done.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::Batch;
use crate::mutation::Mutation;
use crate::runs::Runs;
use crate::search::RUN_SECONDS;
use crate::threads::lock;

/// About how many runs a mutant takes, and how many the gaps' run does.
const RUNS: f64 = 3.0;
/// About what share of its own tests a mutant meets.
const SEARCHED_SHARE: f64 = 0.25;

pub struct Progress {
    /// The seconds that each uncounted mutation should take, and the sum of the others.
    seconds: Mutex<(BTreeMap<usize, f64>, f64)>,
    total: f64,
}

impl Progress {
    /// `open` are the indexes of the mutations that are to be counted.
    // sm: ignore[behavioral] these are rough guesses
    pub fn new(runs: &Runs<'_>, mutations: &[Mutation<'_>], open: impl Iterator<Item = usize>) -> Self {
        let (schedule, start) = (&runs.schedule, runs.baseline.startup_seconds);
        let suite = schedule.seconds(&Batch::ALL);
        let seconds_for = |mutation: &Mutation<'_>| match mutation.first_test() {
            _ if mutation.reach.at_load || runs.options.isolate => start + suite / 2.0,
            first => {
                let own = schedule.seconds(&Batch::Only(mutation.tests()));
                RUNS * (RUN_SECONDS + first.map_or(0.0, |test| schedule.seconds_of(test..test + 1)))
                    + SEARCHED_SHARE * own
            }
        };
        let seconds = BTreeMap::from_iter(open.map(|index| (index, seconds_for(&mutations[index]))));
        Self {
            total: seconds.values().sum::<f64>() + RUNS * (start + suite),
            seconds: Mutex::new((seconds, 0.0)),
        }
    }

    /// The share of the work that is done once the mutation at `index` has taken a step that is not its last.
    pub fn count_step(&self, index: usize) -> Option<f64> {
        let (open, done) = &mut *lock(&self.seconds);
        let left = open.get_mut(&index)?;
        *left /= 2.0;
        *done += *left;
        Some(*done / self.total)
    }

    /// The share of the work that is done with the mutation at `index`, unless that has been counted before.
    pub fn count(&self, index: usize) -> Option<f64> {
        let (open, done) = &mut *lock(&self.seconds);
        *done += open.remove(&index)?;
        Some(*done / self.total)
    }
}
