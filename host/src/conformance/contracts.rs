//! What every adapter promises, beyond its verdicts.

use std::collections::BTreeSet;

use sm_sdk::{Edit, End, Run, Start};

use super::Examiner;
use super::sample_project::SampleProject;
use crate::error::{Error, Result};
use crate::mapping::job::pool_settings;
use crate::mapping::pool::{Measured, PoolSettings, SessionPool};
use crate::mapping::sources;
use crate::system::files;
use sm_engine::{Batch, Schedule};
use sm_model::Focus;
use sm_model::Module;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(otherwise())) }
}

impl Examiner {
    /// With `spread`, its expressions are spread over continuation lines, and it has comments.
    fn sample(&self, spread: bool) -> Result<SampleProject> {
        SampleProject::build(&self.context, &self.subject, &self.corpus(), spread)
    }

    fn modules(&self, sample: &SampleProject) -> Result<Vec<Module>> {
        Ok(sources::read(&self.context, sample.job(), &Focus::default())?.modules)
    }

    pub(super) fn mutants_parse_and_differ(&self) -> Result<()> {
        let sample = self.sample(true)?;
        let operators = sources::operators(&self.context.rubric, &self.subject.adapter)?;
        let modules = self.modules(&sample)?;
        require(modules.iter().any(|module| !module.sites.is_empty()), || "the corpus has no sites".into())?;
        for (module, target) in modules.iter().zip(&sample.job().modules) {
            for mutant in module.sites.iter().flat_map(|site| &site.mutants) {
                let what = || {
                    format!(
                        "the {} mutant `{}` in {}",
                        mutant.operator,
                        module.change(mutant).after,
                        module.path
                    )
                };
                let text = Edit::apply(&mutant.edits, &module.text)
                    .map_err(|error| Error::input(format!("{}: {error}", what())))?;
                require(text != module.text, || format!("{} changes nothing", what()))?;
                files::write(&sample.scope.root.join(&target.path), text)?;
                let nodes = sources::read_module(&self.context, sample.job(), target, &operators)?.nodes;
                require(matches!(&nodes[..], [only] if !only.syntax.unreadable), || {
                    format!("{} does not parse", what())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn ids_survive_reformatting(&self) -> Result<()> {
        let identities = |spread| -> Result<Vec<_>> {
            let modules = self.modules(&self.sample(spread)?)?;
            Ok(modules
                .iter()
                .flat_map(|module| {
                    module.nodes.iter().map(|node| (module.id(node), node.syntax.shape_hash.clone()))
                })
                .collect())
        };
        let (plain, spread) = (identities(false)?, identities(true)?);
        let changed = plain.iter().zip(&spread).find(|(one, other)| one != other);
        require(changed.is_none() && plain.len() == spread.len(), || {
            format!("an id or a shape_hash changed: {changed:?}")
        })?;
        // The first two programs differ in their names alone, and the fourth in its body.
        let hash = |index: usize| plain.get(index).map(|(_, hash)| hash);
        require(hash(0) == hash(1), || "shape_hash depends on the function's name".into())?;
        require(hash(0) != hash(3), || "shape_hash does not depend on the function's body".into())
    }

    pub(super) fn every_test_can_be_selected(&self) -> Result<()> {
        let sample = self.sample(false)?;
        let scope = sample.frozen(&self.context)?;
        let settings =
            pool_settings(&self.context, &scope.jobs[0], &self.modules(&sample)?, &Focus::default())?;
        let Measured { mut pool, baseline, .. } = SessionPool::open_green(
            &self.context,
            PoolSettings { sessions: 1, ..settings },
            &|_| false,
            SessionPool::measure,
        )?;
        let (tests, written) =
            (baseline.tests.len(), self.corpus().iter().map(|program| program.tests.len()).sum::<usize>());
        require(tests >= written, || format!("the baseline lists {tests} tests, and there are {written}"))?;
        let schedule = Schedule::new(&baseline, self.context.config.limits);
        for (index, test) in baseline.tests.iter().enumerate() {
            require(schedule.index_of(&test.id) == Some(index), || {
                format!("two tests have the id {}", test.id)
            })?;
            let request = schedule.request(&Batch::Only(schedule.complete([index])), 1.0);
            let report = pool.sessions[0].run(Run { start: Start::Warm, ..request })?;
            require(report.end == End::Passed && report.ran > 0, || {
                format!("{} ended as {:?} after {} tests", test.id, report.end, report.ran)
            })?;
        }
        Ok(())
    }

    pub(super) fn tree_is_untouched(&self) -> Result<()> {
        let sample = SampleProject::build(&self.context, &self.subject, &self.corpus()[..2], false)?;
        let root = &sample.scope.root;
        let stamps = || -> BTreeSet<_> {
            let stamped = |path: String| (sm_sdk::process::stamps([root.join(&path)]), path);
            self.context.walker.files(root, root).into_iter().map(stamped).collect()
        };
        let before = stamps();
        // Sessions work in a sandbox, but an adapter may be asked to parse the user's own files.
        self.modules(&sample)?;
        match before.symmetric_difference(&stamps()).next() {
            Some((_, path)) => Err(Error::input(format!("reading the sources touched {path}"))),
            None => Ok(()),
        }
    }
}
