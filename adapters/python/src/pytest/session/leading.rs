//! The runs that use the leader, which is a fork of the warmest worker that can fork.

use sm_sdk::process::Supervised;
use sm_sdk::{End, Error, Lead, Result, Run, RunReport, Start};

use super::super::protocol::Assignment;
use super::{PytestSession, into_report};

impl PytestSession {
    /// The leader itself runs some tests with one mutant, or with none.
    pub(super) fn stay(&mut self, run: &Run) -> Result<RunReport> {
        self.leading().ok_or_else(|| Error::fault("the leader has ended"))?;
        let report = self.advance(&Run { carried: Vec::from_iter(run.overlay.clone()), ..run.clone() })?;
        let end = match report.end {
            End::Passed | End::Failed if report.not_carried.is_empty() => report.end,
            _ if self.leading().is_some() => End::NotSelected,
            _ => End::Fault,
        };
        Ok(RunReport { end, loaded: true, ..report })
    }

    pub(super) fn advance(&mut self, run: &Run) -> Result<RunReport> {
        let assignment = Assignment::Advance {
            tests: run.tests.as_deref().unwrap_or_default(),
            tolerate: &run.tolerate,
            stays: run.lead == Lead::Stay,
            carried: self.mutants.by_definition(&self.suite, &run.carried)?,
            overlays: self.mutants.by_module(&self.suite, &run.carried)?,
        };
        let leading = self.leading().map(|(start, _)| start);
        for start in [Start::Warm, Start::Reload]
            .into_iter()
            .filter(|&start| leading.map_or(start >= run.start, |its| its == start))
        {
            let Some(mut worker) = self.take_ready(start, run)? else { continue };
            let report = into_report(worker.lead(&assignment, run).inspect_err(|_| self.close(&mut worker))?)
                .unwrap_or_default();
            self.put_back(start, worker, Some(&report));
            return Ok(RunReport { start: Start::Warm, ..report });
        }
        Ok(RunReport { detail: "pytest cannot be forked here".into(), ..Default::default() })
    }

    /// Runs `assignment` in a fork of the leader, or gives `None` if it needs a colder start.
    pub(super) fn run_from_leader(
        &mut self,
        assignment: &Assignment<'_>,
        run: &Run,
    ) -> Result<Option<RunReport>> {
        let (_, worker) = self
            .leading()
            .ok_or_else(|| Error::fault("what a fork did to the leader's files could not be undone"))?;
        let (report, is_leader_whole) = match worker.work_from_leader(&Assignment::Fork, assignment, run) {
            Ok((answer, restored)) => (Ok(into_report(answer)), restored.is_ok()),
            Err(error) => (Err(error), false),
        };
        if !is_leader_whole {
            self.dismiss();
        }
        Ok(match report? {
            None if run.lead == Lead::Borrow => {
                Some(RunReport { end: End::NotSelected, ..Default::default() })
            }
            report => report,
        })
    }

    pub(super) fn dismiss(&mut self) {
        if let Some((start, worker)) = self.leading()
            && !worker.dismiss(&Assignment::Dismiss)
        {
            self.workers.remove(&start);
        }
    }

    /// The worker that has the leader.
    fn leading(&mut self) -> Option<(Start, &mut Supervised)> {
        let mut workers = self.workers.iter_mut();
        workers.find_map(|(&start, worker)| Some((start, worker.as_mut().filter(|one| one.has_leader())?)))
    }
}

impl Drop for PytestSession {
    /// Lets the leader's fixtures be torn down, and the project's last hooks run, after Ctrl-C too.
    fn drop(&mut self) {
        self.dismiss();
        std::mem::take(&mut self.workers)
            .into_values()
            .flatten()
            .for_each(|mut worker| self.close(&mut worker));
    }
}
