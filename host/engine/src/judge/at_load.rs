//! The quick way to kill a mutant that runs at load, and in tests too.
//!
//! Each run that has it from the start must load the project anew, which is dear. So its killer is looked for in warm
//! runs, where only the tests meet it. That test must then fail the same way in one run that loads the mutant.

use sm_sdk::{End, Start};

use super::{Finding, Judge, Judgement, Progress, Step, setting_for};
use crate::history::fail_alike;
use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Code, Setting};
use crate::{Batch, Interrupted};

impl Judge<'_> {
    /// `warm` is the mutation as if it did not run at load. That it passes `batches` shows nothing.
    pub fn scout(
        &self,
        leader: &mut Leader<'_>,
        warm: &Mutation<'_>,
        batches: &[Batch],
    ) -> Result<Progress, Interrupted> {
        let position = leader.position;
        let batches = Vec::from_iter(batches.iter().map(|batch| self.runs.schedule.from(position, batch)));
        let setting = Setting { checks_ending: false, ..setting_for(warm, position) };
        let finding = self.try_batches(leader, warm, setting, &batches)?;
        let killer = |judgement: &Judgement| {
            judgement
                .killer
                .filter(|_| judgement.last_report().is_some_and(|report| report.end == End::Failed))
        };
        Ok(Progress::Next(match self.with_fuller_history(leader, warm, setting, finding)? {
            Finding::Certain(judgement) => match killer(&judgement) {
                Some(test) => Step::Load(test, judgement),
                None => Step::Explore,
            },
            Finding::Suspect(judgement) => match killer(&judgement) {
                Some(test) if self.can_confirm(warm, test) => Step::Confirm(test, judgement),
                _ => Step::Explore,
            },
            Finding::Doubtful(_) => Step::Explore,
        }))
    }

    /// `test` has killed in the runs of `warm`. There must be no leader.
    pub fn load(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        test: usize,
        mut warm: Judgement,
    ) -> Result<Progress, Interrupted> {
        let setting = Setting { start: Start::Reload, skips_other_files: true, ..Setting::default() };
        let batch = Batch::Only(self.runs.schedule.complete([test]));
        let attempt = Attempt { code: Code::Mutant(&mutation.overlay), setting, batch: &batch };
        let report = self.runs.run_until_believed(leader.runner, attempt)?;
        // Until it comes to a test file, this run is the one that the whole suite begins with.
        let has_skipped_nothing = report.start == Start::Fresh || report.file.as_deref() == Some("");
        if report.end == End::Failed && report.ran == 0 && report.loaded && has_skipped_nothing {
            let whole = Attempt { setting: setting_for(mutation, 0), batch: &Batch::ALL, ..attempt };
            return Ok(match self.explain_failure(leader, whole, report)? {
                Finding::Certain(judgement) => Progress::Done(judgement),
                _ => Progress::Next(Step::Explore),
            });
        }
        // Any other failure at load is quickly found again with all the test files. A limit is not.
        let is_stopped = matches!(report.end, End::OutOfCpu | End::OutOfTime | End::OutOfMemory);
        if is_stopped && report.ran == 0 && report.loaded {
            return Ok(match self.explain_failure(leader, attempt, report)? {
                Finding::Certain(stopped) | Finding::Suspect(stopped) => {
                    warm.runs.extend(stopped.runs);
                    Progress::Done(Judgement { outcome: stopped.outcome, ..warm })
                }
                _ => Progress::Next(Step::Explore),
            });
        }
        if !(report.loaded && warm.last_report().is_some_and(|last| fail_alike(last, &report))) {
            return Ok(Progress::Next(Step::Explore));
        }
        warm.runs.push((batch, report));
        Ok(Progress::Done(warm))
    }
}
