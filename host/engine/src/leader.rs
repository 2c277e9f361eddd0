//! Moves a runner's leader through the suite.

use sm_sdk::{End, Held, Lead, Overlay, Run, RunReport, Start};

use crate::runs::{Attempt, Runs};
use crate::{Batch, Interrupted, Runner};

/// A leader must not be given up because the machine is slow.
const PATIENCE: f64 = 4.0;

/// One runner, and how far its leader has come.
pub struct Leader<'r> {
    pub runner: &'r mut dyn Runner,
    /// How many tests it has run.
    pub position: usize,
    /// Whether there is a leader at all.
    is_there: bool,
}

impl<'r> Leader<'r> {
    pub fn new(runner: &'r mut dyn Runner) -> Self {
        Self { runner, position: 0, is_there: false }
    }

    /// Runs the tests up to `goal`, with the `carried` mutants in place and no others. A new leader begins as `start` says.
    /// Also tells whether another run used what the tests share meanwhile.
    pub fn advance(
        &mut self,
        runs: &Runs<'_>,
        goal: usize,
        start: Start,
        carried: Vec<Overlay>,
    ) -> Result<(RunReport, bool), Interrupted> {
        let batch = Batch::Only((self.position..goal).collect());
        let attempt =
            Attempt { lead: Lead::Advance, position: self.position, ..Attempt::new(None, batch, start) };
        let (isolation, leaves_files) =
            (runs.isolation_for(&attempt), runs.schedule.held_at(goal) == Held::Shared);
        let run = Run { carried, leaves_files, ..runs.request(&attempt, isolation, PATIENCE) };
        (self.position, self.is_there) = (goal, true);
        let (report, met_another) = runs.in_turn(&run, isolation, || self.runner.run(run.clone()))?;
        // A test that has failed has left only a part of what it leaves when it passes.
        if report.end != End::Passed {
            self.dismiss(runs)?;
        }
        Ok((report, met_another))
    }

    pub fn dismiss(&mut self, runs: &Runs<'_>) -> Result<(), Interrupted> {
        if std::mem::take(&mut self.is_there) {
            let position = std::mem::take(&mut self.position);
            let attempt = Attempt {
                lead: Lead::Dismiss,
                position,
                ..Attempt::new(None, Batch::Only(Vec::new()), Start::Warm)
            };
            let isolation = runs.isolation_for(&attempt);
            let run = runs.request(&attempt, isolation, 1.0);
            runs.in_turn(&run, isolation, || self.runner.run(run.clone()))?;
        }
        Ok(())
    }
}
