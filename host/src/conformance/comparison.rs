//! Holds an adapter's verdicts against Python's, and Python's against the evaluator's.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use sm_sdk::neutral::Program;

use super::sample_project::{Cells, SampleProject, Subject, expected};
use super::{Examiner, programs};
use crate::error::{Error, Result};

/// Programs share a project, since starting a test runner costs more than mapping one of them.
const BATCH: usize = 50;
const SHRINKING: Duration = Duration::from_secs(20);

impl Examiner {
    /// The adapter itself unless it is the ground truth, and then the ground truth.
    fn sides(&self) -> Vec<&Subject> {
        let is_truth = std::sync::Arc::ptr_eq(&self.subject.adapter, &self.truth.adapter);
        if is_truth { vec![&self.truth] } else { vec![&self.subject, &self.truth] }
    }

    /// The index of the first program whose cells differ, with the cells of each side.
    fn disagreement(&self, programs: &[Program], spread: bool) -> Result<Option<(usize, Vec<Cells>)>> {
        // A suite with no test cannot run, so one program that has tests comes along.
        let programs = [programs, &programs::corpus(self.version)[..1]].concat();
        let programs = &programs[..programs.len()
            - usize::from(programs[..programs.len() - 1].iter().any(|program| !program.tests.is_empty()))];
        let mut maps = Vec::new();
        for side in self.sides() {
            maps.push(
                SampleProject::build(&self.context, side, programs, spread)?
                    .map(&self.context, self.version)?,
            );
        }
        maps.push(
            programs.iter().map(|program| expected(&self.context.rubric, program, self.version)).collect(),
        );
        let cells = |index: usize| maps.iter().map(|map| map[index].clone()).collect::<Vec<_>>();
        Ok((0..programs.len())
            .map(|index| (index, cells(index)))
            .find(|(_, cells)| cells.iter().any(|one| *one != cells[0])))
    }

    /// Both programs, and the verdicts that differ.
    fn describe(&self, program: &Program, cells: &[Cells], spread: bool) -> Result<String> {
        let names: Vec<_> = self
            .sides()
            .iter()
            .map(|side| format!("{} ({})", side.language, side.adapter.name()))
            .chain(["the evaluator".into()])
            .collect();
        let mut text = String::new();
        for level in cells.iter().flat_map(Cells::keys).collect::<BTreeSet<_>>() {
            if cells.iter().any(|one| one.get(level) != cells[0].get(level)) {
                let said = names.iter().zip(cells).map(|(name, cells)| {
                    format!("{name} says {}", cells.get(level).map_or("nothing", |verdict| verdict.name()))
                });
                text += &format!("{level}: {}\n", said.collect::<Vec<_>>().join(", "));
            }
        }
        for side in self.sides() {
            let rendered =
                SampleProject::build(&self.context, side, std::slice::from_ref(program), spread)?.rendered;
            text.extend(
                rendered
                    .modules
                    .iter()
                    .chain(&rendered.tests)
                    .map(|file| format!("--- {}\n{}", file.path, file.text)),
            );
        }
        Ok(text)
    }

    /// Passes if all sides agree about each of `programs`.
    pub(super) fn compare(&self, programs: &[Program], spread: bool) -> Result<()> {
        match self.disagreement(programs, spread)? {
            Some((index, cells)) => Err(Error::input(self.describe(&programs[index], &cells, spread)?)),
            None => Ok(()),
        }
    }

    pub(super) fn compare_generated(&self) -> Result<()> {
        let seed: Vec<u8> = self.seed.to_le_bytes().repeat(4);
        let config = Config { max_local_rejects: u32::MAX, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &seed));
        let strategy = programs::generated(self.version, self.subject.adapter.description.lacks.clone());
        for first in (0..self.cases).step_by(BATCH) {
            let trees = (first..self.cases.min(first + BATCH)).map(|_| strategy.new_tree(&mut runner));
            let mut trees = trees
                .collect::<std::result::Result<Vec<_>, _>>()
                .map_err(|reason| Error::input(reason.to_string()))?;
            let named = trees
                .iter()
                .enumerate()
                .map(|(index, tree)| Program { name: format!("sample{}", first + index), ..tree.current() });
            let Some((index, mut cells)) = self.disagreement(&named.collect::<Vec<_>>(), false)? else {
                continue;
            };
            let (tree, started) = (&mut trees[index], Instant::now());
            let (mut smallest, mut has_moved) = (tree.current(), tree.simplify());
            while has_moved && started.elapsed() < SHRINKING {
                let found = if tree.current() == smallest {
                    Some((0, cells.clone()))
                } else {
                    self.disagreement(&[tree.current()], false)?
                };
                has_moved = match found.filter(|(index, _)| *index == 0) {
                    Some((_, differing)) => {
                        (smallest, cells) = (tree.current(), differing);
                        tree.simplify()
                    }
                    None => tree.complicate(),
                };
            }
            return Err(Error::input(format!(
                "{}seed {}",
                self.describe(&smallest, &cells, false)?,
                self.seed
            )));
        }
        Ok(())
    }
}
