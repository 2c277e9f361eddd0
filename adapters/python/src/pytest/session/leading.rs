//! The runs that use the leader, which is a fork of the warm worker.

use sm_sdk::process::{Readiness, Supervised};
use sm_sdk::{End, Error, Lead, Result, Run, RunReport, Start};

use super::super::protocol::{Assignment, Message};
use super::{PytestSession, into_report};

impl PytestSession {
    pub(super) fn advance(&mut self, run: &Run) -> Result<RunReport> {
        let mut worker = match self.workers.remove(&Start::Warm) {
            Some(worker) => worker.ok_or_else(|| Error::fault("the worker cannot fork"))?,
            None => self.spawn(Start::Warm)?,
        };
        if !worker.has_leader() {
            match worker.ready::<Message>(run.limits.wall_seconds)? {
                Readiness::Forked => {}
                failure => return Err(self.refusal(failure, &worker)),
            }
        }
        let assignment = Assignment::Advance { tests: run.tests.as_deref().unwrap_or_default() };
        let report = into_report(worker.lead(&assignment, run)?).unwrap_or_default();
        if report.end != End::Fault {
            self.workers.insert(Start::Warm, Some(worker));
        }
        Ok(RunReport { start: Start::Warm, ..report })
    }

    /// Runs `assignment` in a fork of the leader, or gives `None` if it needs a colder start.
    pub(super) fn run_from_leader(
        &mut self,
        assignment: &Assignment<'_>,
        run: &Run,
    ) -> Result<Option<RunReport>> {
        let worker = self.warm_worker().filter(|worker| worker.has_leader());
        let worker = worker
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
        if self.warm_worker().is_some_and(|worker| !worker.dismiss(&Assignment::Dismiss)) {
            self.workers.remove(&Start::Warm);
        }
    }

    pub(super) fn warm_worker(&mut self) -> Option<&mut Supervised> {
        self.workers.get_mut(&Start::Warm)?.as_mut()
    }
}

impl Drop for PytestSession {
    /// Lets the leader's fixtures be torn down, after Ctrl-C too.
    fn drop(&mut self) {
        self.dismiss();
    }
}
