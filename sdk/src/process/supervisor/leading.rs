//! A worker's [leader](crate::Lead): a fork that stays, and keeps the files that its tests leave.

use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Answer, Group, Readiness, Shared, Supervised};
use crate::{End, Error, Result, Run};

/// How long a leader gets to tear its fixtures down. One may have a container to stop.
const DISMISSAL_TIME: Duration = Duration::from_secs(60);
/// What the leader's files are kept under. A session has one leader at most.
const LEADER: &str = "leader";

/// Whose the sandbox's files are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Files {
    /// The leader's, and they have changed since they were kept.
    Unkept,
    /// The leader's, as they were kept.
    Kept,
    Others,
}

impl Shared {
    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The leader's files are kept only now, when another run needs the sandbox, since keeping a database means cloning it.
    pub(super) fn take_from_leader(&self) -> Result<()> {
        if *self.files() == Files::Unkept {
            self.ask("keep", LEADER)?;
        }
        *self.files() = Files::Others;
        Ok(())
    }

    fn restore_for_leader(&self) -> Result<()> {
        if *self.files() != Files::Unkept {
            self.ask("restore", LEADER)?;
            *self.files() = Files::Kept;
        }
        Ok(())
    }
}

impl Supervised {
    /// Whether a fork has stayed as the leader.
    pub fn has_leader(&self) -> bool {
        self.leader.is_some()
    }

    /// Gives `assignment` to the leader, or to the fork that is [ready](Self::ready), which becomes the leader.
    /// It stays if it answers by itself, and so do its files.
    pub fn lead<T: DeserializeOwned>(&mut self, assignment: &impl Serialize, run: &Run) -> Result<Answer<T>> {
        if self.leader.is_none() {
            self.temporary.reset(true);
            self.restore_files()?;
            self.leader = self.fork.take();
        } else {
            self.shared.restore_for_leader()?;
        }
        let answer = self.assign(assignment, run);
        if !matches!(answer, Ok(Answer::Said(_))) {
            self.end_leader();
            return answer;
        }
        *self.shared.files() = Files::Unkept;
        self.temporary.keep_for_leader();
        answer
    }

    /// Has the leader fork, by sending it `request`, and lets that fork [`work`](Self::work) on `assignment`.
    /// Then puts files back as the leader had them. If that fails the leader is lost, and must be dismissed.
    pub fn work_from_leader<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        assignment: &impl Serialize,
        run: &Run,
    ) -> Result<(Answer<T>, Result<()>)> {
        if *self.shared.files() == Files::Others {
            self.shared.restore_for_leader()?;
        }
        self.worker.send(request)?;
        let readiness = self.ready::<IgnoredAny>(run.limits.wall_seconds)?;
        if matches!(readiness, Readiness::Silent(End::OutOfTime)) {
            // A fork can wait for a lock that a halted thread holds. Such a leader would not hear its dismissal.
            self.shared.suite.warn(
                "a run of the suite got stuck and was ended, so its fixtures may have left something behind",
            );
            self.end_leader();
        }
        if !matches!(readiness, Readiness::Forked) {
            return Err(Error::fault("the leader did not fork"));
        }
        let answer = self.work(assignment, run)?;
        let restored = self.temporary.restore_for_leader().map_err(Error::from);
        Ok((answer, restored.and_then(|()| self.shared.restore_for_leader())))
    }

    /// Sends the leader `request`, and gives it time to tear its fixtures down.
    /// Says whether it answered. If not, the worker is of no further use.
    pub fn dismiss(&mut self, request: &impl Serialize) -> bool {
        if self.leader.is_none() {
            return true;
        }
        self.fork = None;
        let _ = self.shared.restore_for_leader();
        let started = Instant::now();
        let answer =
            self.worker.send(request).and_then(|()| self.last_words::<IgnoredAny>(DISMISSAL_TIME, || false));
        if started.elapsed() >= DISMISSAL_TIME {
            let seconds = DISMISSAL_TIME.as_secs();
            self.shared.suite.warn(&format!(
                "a fixture's teardown was stopped after {seconds} s, and may have left something behind"
            ));
        }
        self.end_leader();
        matches!(answer, Ok(Some(_)))
    }

    fn end_leader(&mut self) {
        *self.shared.files() = Files::Others;
        self.leader.take().into_iter().for_each(Group::kill_and_wait);
    }
}
