//! Whether a mutant that has passed the tests which run it has left anything that another test might notice.

use sm_model::Outcome;
use sm_sdk::{End, RunReport};

use super::{Finding, Judge, Judgement};
use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Code, Setting};
use crate::{Batch, Interrupted};

impl Judge<'_> {
    /// Tries `batches`. What only the mutant leaves may fail any later test, so then all that it can affect run together.
    pub(super) fn try_with_readers(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        setting: Setting,
        batches: &[Batch],
    ) -> Result<Finding, Interrupted> {
        let schedule = &self.runs.schedule;
        let own = schedule.without_readers(mutation.reach, setting.position);
        let digesting = Setting { digests_state: own.is_some() && own.as_ref() == batches.last(), ..setting };
        let finding = self.try_batches(leader, mutation, digesting, batches)?;
        let Finding::Certain(Judgement { outcome: Outcome::Survived, runs, .. }) = &finding else {
            return Ok(finding);
        };
        let together = [schedule.from(setting.position, &schedule.affected(mutation.reach))];
        let may_be_noticed = match runs.last() {
            _ if batches.ends_with(&together) || batches.ends_with(&[Batch::ALL]) => false,
            _ if schedule.leaks(runs) => true,
            Some(last) if digesting.digests_state => !self.leaves_the_usual(leader, digesting, last)?,
            _ => false,
        };
        if may_be_noticed { self.try_batches(leader, mutation, setting, &together) } else { Ok(finding) }
    }

    /// Whether the run that ended in `report` has left just what it does with no mutant. Digests can be compared only
    /// between runs that start from the same process.
    fn leaves_the_usual(
        &self,
        leader: &mut Leader<'_>,
        setting: Setting,
        (batch, report): &(Batch, RunReport),
    ) -> Result<bool, Interrupted> {
        if report.state_digests.is_none() {
            return Ok(false);
        }
        let real =
            self.runs.run_until_believed(leader.runner, Attempt { code: Code::Real, setting, batch })?;
        Ok(real.end == End::Passed && real.state_digests == report.state_digests)
    }
}
