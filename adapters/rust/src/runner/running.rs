//! One run, on programs that are built already.

use std::fmt::Write;

use sm_sdk::{End, Limits, Result, Run, RunReport};

use super::baseline::{Build, DOCTESTS, Measured};
use super::harness::{Harness, Ran};

/// Below this, a point's notes do not say how often it was reached.
const LEAST_COUNTED: u64 = 1024;

pub struct Running<'a> {
    pub harness: Harness<'a>,
    pub build: &'a Build,
    pub run: &'a Run,
    pub report: RunReport,
}

impl Running<'_> {
    pub fn is_asked_for(&self, id: &str) -> bool {
        let Run { tests, skip, .. } = self.run;
        !skip.iter().any(|other| other == id)
            && tests.as_ref().is_none_or(|tests| tests.iter().any(|other| other == id))
    }

    /// Runs the tests with these `switches` on, each a point and an arm, up to the first failure. With `only`, a test that
    /// does not reach that point is left out.
    pub fn tests(&mut self, switches: &[(usize, usize)], only: Option<usize>) -> Result<()> {
        let arms = switches.iter().fold(String::new(), |mut lines, (point, arm)| {
            let _ = writeln!(lines, "{point}:{arm}");
            lines
        });
        let (harness, build) = (self.harness, self.build);
        for program in &harness.programs.all {
            if self.report.end != End::Passed {
                break;
            }
            if program.source.is_empty() {
                if build.has_doctests
                    && self.is_asked_for(DOCTESTS)
                    && only.is_none_or(|point| program.reached.contains_key(&point))
                {
                    let mut ran = harness.run(harness.command(program, &[""]), &arms, &self.limits(None))?;
                    ran.finished.end = match ran.finished.end {
                        End::Passed if program.fails => End::Failed,
                        End::Failed | End::Crashed if program.fails => End::Passed,
                        end => end,
                    };
                    self.note(&ran, Some(DOCTESTS), 1);
                }
                continue;
            }
            let is_wanted = |test: &&Measured| {
                test.source == program.source
                    && self.is_asked_for(&test.id)
                    && only.is_none_or(|point| test.reached.contains(&point))
            };
            let mut tests = Vec::from_iter(build.tests.iter().filter(is_wanted));
            // A test that reaches little is likely to look closely.
            tests.sort_by_key(|test| ((test.seconds * 50.0) as u64, test.reached.len()));
            let seconds = Vec::from_iter(tests.iter().map(|test| test.seconds));
            let mut rest = &tests[..];
            for size in if only.is_some() { growing(&seconds) } else { vec![tests.len()] } {
                let Some(together) = rest.split_off(..size).filter(|_| size > 0) else { break };
                let run = |tests: &[&Measured], limits: Limits| {
                    let names = Vec::from_iter(tests.iter().map(|test| &*test.name));
                    harness.run(harness.command(program, &names), &arms, &limits)
                };
                if self.report.end != End::Passed {
                    break;
                }
                let ran = run(together, self.limits(Some(together.iter().map(|test| test.seconds).sum())))?;
                let culprit = if let [one] = together { Some(one) } else { culprit(&ran, together) };
                self.note(&ran, culprit.map(|test| &*test.id), together.len());
            }
        }
        Ok(())
    }

    /// For tests that take this long on the real code. A mutant that hangs in a quick test is soon stopped.
    fn limits(&self, seconds: Option<f64>) -> Limits {
        let limits = &self.run.limits;
        let Some((slack, seconds)) = limits.slack_seconds.zip(seconds) else { return limits.clone() };
        let asked = self.build.tests.iter().filter(|test| self.is_asked_for(&test.id));
        let ratio = (slack + seconds) / (slack + asked.map(|test| test.seconds).fold(0.0, f64::max));
        let scaled = |one: Option<f64>| one.map(|one| one * ratio);
        Limits {
            cpu_seconds: scaled(limits.test_cpu_seconds),
            wall_seconds: scaled(limits.test_wall_seconds),
            ..limits.clone()
        }
    }

    pub fn note(&mut self, ran: &Ran, test: Option<&str>, count: usize) {
        let report = &mut self.report;
        report.ran += count;
        if let Some(point) = self.run.counts_loop.as_ref().and_then(|name| name.parse().ok()) {
            report.turns =
                report.turns.max(LEAST_COUNTED.max(2 * ran.notes.get(&point).copied().unwrap_or(0)));
        }
        if !ran.has_passed() {
            (report.end, report.test, report.detail) =
                (ran.finished.end, test.map(String::from), ran.message());
            if let Some((point, hits)) = ran.notes.iter().max_by_key(|(_, hits)| **hits) {
                (report.turns, report.loop_name) = (*hits, Some(point.to_string()));
            }
        }
    }
}

/// How many tests go into each process, if they take these `seconds`. Most mutants die in one of their first tests, libtest
/// does not stop at a failure, and a hang is stopped the sooner, the less its process has to do. So each process gets no more
/// than twice the work of those before it.
fn growing(seconds: &[f64]) -> Vec<usize> {
    let (mut sizes, mut spent, mut room) = (Vec::new(), 0.0, 0.0);
    for &own in seconds {
        match sizes.last_mut() {
            Some(size) if own <= room => *size += 1,
            _ => {
                sizes.push(1);
                room = 2.0 * spent;
            }
        }
        (spent, room) = (spent + own, room - own);
    }
    sizes
}

/// The first test that has failed, or else the one that never ended.
fn culprit<'a, 'b>(ran: &Ran, tests: &'a [&'b Measured]) -> Option<&'a &'b Measured> {
    let output = &ran.finished.output;
    let failed = output.rsplit_once("\nfailures:\n").and_then(|(_, names)| names.lines().next());
    let last = || output.rsplit_once("\ntest ")?.1.split(' ').next();
    let name = failed.map(str::trim).or_else(last)?;
    tests.iter().find(|test| test.name == name)
}

#[test]
fn processes_grow_with_the_work_so_far_and_a_slow_test_has_its_own() {
    assert_eq!(growing(&[1.0; 12]), [1, 2, 6, 3]);
    assert_eq!(growing(&[1.0, 1.0, 50.0, 50.0]), [1, 1, 1, 1]);
}
