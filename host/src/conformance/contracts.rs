//! What every adapter promises, beyond its verdicts.

use sm_sdk::{Edit, End, Run, Start};

use super::Examiner;
use super::playground::Playground;
use crate::cache::Cache;
use crate::engine::{self, Batch, Focus, JobRun, Schedule, Workbench};
use crate::error::{Error, Result};
use crate::files;
use crate::scope::tree;
use crate::survey::Module;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(otherwise())) }
}

impl Examiner {
    fn playground(&self, spread: bool) -> Result<Playground> {
        Playground::build(&self.context, &self.subject, &self.corpus(), spread)
    }

    fn modules(&self, playground: &Playground) -> Result<Vec<Module>> {
        Ok(JobRun::read(&self.context, playground.job(), &Focus::default())?.modules)
    }

    pub(super) fn mutants_parse_and_differ(&self) -> Result<()> {
        let playground = self.playground(true)?;
        let operators = engine::operators(&self.context.rubric, &self.subject.adapter)?;
        let modules = self.modules(&playground)?;
        require(modules.iter().any(|module| !module.sites.is_empty()), || "the corpus has no sites".into())?;
        for (module, target) in modules.iter().zip(&playground.job().modules) {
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
                files::write(&playground.scope.root.join(&target.path), text)?;
                let nodes = engine::read_module(&self.context, playground.job(), target, &operators)?.nodes;
                require(matches!(&nodes[..], [only] if !only.syntax.unreadable), || {
                    format!("{} does not parse", what())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn ids_survive_reformatting(&self) -> Result<()> {
        let identities = |spread| -> Result<Vec<_>> {
            let modules = self.modules(&self.playground(spread)?)?;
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
        let (playground, focus) = (self.playground(false)?, Focus::default());
        let mut order = JobRun::read(&self.context, playground.job(), &focus)?
            .order(&Cache::none(&playground.scope, playground.job()));
        order.workers = 1;
        let mut bench = Workbench::open_green(&self.context, &mut order, &|_| false)?;
        let (tests, written) = (
            bench.baseline.tests.len(),
            self.corpus().iter().map(|program| program.tests.len()).sum::<usize>(),
        );
        require(tests >= written, || format!("the baseline lists {tests} tests, and there are {written}"))?;
        let schedule = Schedule::new(&bench.baseline, self.context.config.limits);
        for (index, test) in bench.baseline.tests.iter().enumerate() {
            require(schedule.index_of(&test.id) == Some(index), || {
                format!("two tests have the id {}", test.id)
            })?;
            let request = schedule.request(&Batch::Only(schedule.complete([index])), 1.0);
            let report = bench.sessions[0].run(Run { start: Start::Warm, ..request })?;
            require(report.end == End::Passed && report.ran > 0, || {
                format!("{} ended as {:?} after {} tests", test.id, report.end, report.ran)
            })?;
        }
        Ok(())
    }

    pub(super) fn tree_is_untouched(&self) -> Result<()> {
        let playground = Playground::build(&self.context, &self.subject, &self.corpus()[..2], false)?;
        let root = &playground.scope.root;
        let stamps =
            || sm_sdk::process::stamps(tree::files(root, root).into_iter().map(|path| root.join(path)));
        let before = stamps();
        playground.map(&self.context)?;
        let after = stamps();
        let changed = after
            .lines()
            .find(|line| !before.contains(line))
            .or(before.lines().find(|line| !after.contains(line)));
        require(changed.is_none(), || {
            format!(
                "a run touched {}",
                changed.and_then(|line| line.split(" Some(").next()).unwrap_or_default()
            )
        })
    }
}
