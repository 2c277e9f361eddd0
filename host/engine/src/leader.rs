//! Moves each runner's leader through the suite, and gives leaders up if they keep failing.

use std::sync::atomic::{AtomicUsize, Ordering};

use sm_sdk::{End, Held, Lead, Run, Start};

use crate::runs::{Attempt, Code, Runs, Setting};
use crate::{Batch, Interrupted, Runner};

/// A leader goes on for about this long at a time, since another may take its mutant meanwhile.
const STRIDE_SECONDS: f64 = 0.1;
/// After this many of one runner's leaders have failed, no runner starts another.
const MOST_LOSSES: usize = 3;
/// A leader is not measured, but it must not be given up because the machine is slow.
const PATIENCE: f64 = 4.0;

/// One runner, and how far its leader has come.
pub struct Leader<'r> {
    pub runner: &'r mut dyn Runner,
    /// How many tests it has run. With 0, there is no leader.
    pub position: usize,
    /// Whether a fork may have changed something that it holds.
    pub is_disturbed: bool,
    losses: usize,
}

impl<'r> Leader<'r> {
    pub fn new(runner: &'r mut dyn Runner) -> Self {
        Self { runner, position: 0, is_disturbed: false, losses: 0 }
    }
}

pub struct Leaders<'a> {
    pub runs: &'a Runs<'a>,
    /// No leader is sent past this position.
    limit: AtomicUsize,
}

impl<'a> Leaders<'a> {
    pub fn new(runs: &'a Runs<'a>) -> Self {
        let is_used = runs.baseline.offers_leader && !runs.options.isolate;
        Self { runs, limit: AtomicUsize::new(if is_used { usize::MAX } else { 0 }) }
    }

    pub fn can_reach(&self, position: usize) -> bool {
        position <= self.limit.load(Ordering::Relaxed)
    }

    /// Takes `leader` one stride towards `goal`. It stops while it holds something shared only if `goal` is so too.
    pub fn advance(&self, leader: &mut Leader<'_>, goal: usize) -> Result<(), Interrupted> {
        let schedule = &self.runs.schedule;
        let leaves_files = schedule.held_at(goal) == Held::Shared;
        let may_stop = |position| leaves_files || schedule.held_at(position) != Held::Shared;
        let mut seconds = 0.0;
        let is_stop = |&position: &usize| {
            seconds += schedule.own_seconds(position - 1);
            seconds >= STRIDE_SECONDS && may_stop(position)
        };
        let stop = (leader.position + 1..goal).find(is_stop).unwrap_or(goal);

        let batch = Batch::Only((leader.position..stop).collect());
        let setting = Setting {
            start: Start::Warm,
            lead: Lead::Advance,
            position: leader.position,
            ..Setting::default()
        };
        let attempt = Attempt { code: Code::Real, setting, batch: &batch };
        let isolation = self.runs.isolation_for(attempt);
        let run = Run { leaves_files, ..self.runs.request(attempt, isolation, PATIENCE) };
        let (report, had_company) = self.runs.make(leader.runner, &run, isolation)?;

        let failing = schedule.failing_test(&report);
        // What an exclusive test finds on a server may be another run's doing.
        let is_by_chance = report.end == End::Failed
            && !(leader.is_disturbed
                || had_company
                || failing.is_some_and(|test| schedule.test(test).exclusive));
        leader.position = stop;
        match failing.filter(|&test| may_stop(test + 1) && !self.runs.flakiness.has(test)) {
            _ if report.end == End::Passed => {}
            // The test has left only a part of what it leaves when it passes, so the leader begins again.
            Some(test) if is_by_chance && !schedule.suffers_from_load(test) => {
                self.runs.flakiness.note(test);
                self.dismiss(leader)?;
            }
            _ => {
                let name = failing.map_or("", |test| &schedule.test(test).name);
                self.lose(leader, format!("{name} {}", report.detail).trim())?;
            }
        }
        Ok(())
    }

    /// Dismisses a leader that is no longer what the suite would have made it.
    pub fn lose(&self, leader: &mut Leader<'_>, cause: &str) -> Result<(), Interrupted> {
        leader.losses += 1;
        if leader.losses == MOST_LOSSES && self.limit.swap(0, Ordering::Relaxed) > 0 {
            let cause = cause.lines().next().unwrap_or("a test did not end");
            self.runs.events.slowed(&format!(
                "the suite cannot be paused between tests, so each kill takes a longer run: {cause}"
            ));
        }
        self.dismiss(leader)
    }

    pub fn dismiss(&self, leader: &mut Leader<'_>) -> Result<(), Interrupted> {
        if leader.position > 0 {
            let setting = Setting { lead: Lead::Dismiss, position: leader.position, ..Setting::default() };
            let attempt = Attempt { code: Code::Real, setting, batch: &Batch::Only(Vec::new()) };
            let isolation = self.runs.isolation_for(attempt);
            self.runs.make(leader.runner, &self.runs.request(attempt, isolation, 1.0), isolation)?;
        }
        (leader.position, leader.is_disturbed) = (0, false);
        Ok(())
    }
}
