//! Decides which outcomes of earlier commands still stand.
//!
//! The source is cut into [`units`]: each outermost function, and each module as a whole. An outcome has a
//! [`footprint`], the units that its runs entered. It stands while those, and all that is not a unit, stay the same.

mod footprint;
mod past;
mod units;

use std::collections::{BTreeSet, HashMap};

use footprint::Footprint;
pub use past::{Entry, Past};
use past::{Fact, Record};
use serde_json::json;
use sm_model::{Module, Node, Outcome, digest};
use sm_sdk::{Baseline, Reach, Span};
use units::Units;

use crate::judge::Judgement;
use crate::mutation::Mutation;
use crate::{Batch, Reaches, Schedule, Store};

/// What is known of one mutation from earlier commands.
pub enum Recall {
    Outcome(Outcome),
    /// It survived, and still does if it passes these runs.
    SurvivorToRecheck(Vec<Batch>),
    Nothing,
}

pub struct Reuse<'a> {
    store: &'a dyn Store,
    modules: &'a [Module],
    units: Units<'a>,
    /// The name of the state that the units are in.
    version: String,
    /// The hash of all but the bodies of functions that ran only in tests. `None` if nothing may be reused.
    inputs_hash: Option<String>,
    /// For each earlier version, the units that differ now.
    changes: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Reuse<'a> {
    pub fn open(
        store: &'a dyn Store,
        modules: &'a [Module],
        reaches: &[Reaches<'a>],
        baseline: &Baseline,
        prefix: &str,
    ) -> Self {
        let (mut units, mut skeletons) = (Units::default(), Vec::new());
        let test_files: BTreeSet<_> = baseline.tests.iter().map(|test| &*test.file).collect();
        for (module, reaches) in modules.iter().zip(reaches) {
            let path = module.path_in(prefix);
            units.add(path, module, reaches);
            // In a module that holds tests, such as doctests, any edit may be to a test.
            let bodies = if test_files.contains(path) { &[] } else { reaches.bodies };
            skeletons.push((path, digest(skeleton(module, bodies))));
        }
        let ids: Vec<_> = baseline.tests.iter().map(|test| &test.id).collect();
        let inputs_hash =
            store.inputs_hash().map(|outer| short_hash(&json!([outer, skeletons, ids]).to_string()));
        let differing =
            |old: &[String]| (0..old.len()).filter(|&unit| old[unit] != units.hashes[unit]).collect();
        let comparable = store.past().versions.iter().filter(|(_, old)| old.len() == units.hashes.len());
        let changes = comparable.map(|(name, old)| (&**name, differing(old))).collect();
        let version = short_hash(&units.hashes.concat());
        if inputs_hash.is_some() {
            store.add(Entry(Fact::Version(version.clone(), units.hashes.clone())));
        }
        Self { store, modules, units, version, inputs_hash, changes }
    }

    /// Whether new outcomes are kept.
    pub fn is_kept(&self) -> bool {
        self.inputs_hash.is_some()
    }

    pub fn recall(&self, mutation: &Mutation<'_>, schedule: &Schedule<'_>, always_selects: bool) -> Recall {
        let Some((record, changed)) = self.standing(mutation, schedule) else { return Recall::Nothing };
        if record.outcome == Outcome::Survived {
            let stale = schedule.with_readers(record.footprint.visitors(changed, &self.units));
            let batches = schedule.batches_again(mutation.reach, &stale, always_selects);
            if !batches.is_empty() {
                return Recall::SurvivorToRecheck(batches);
            }
        }
        if record.version != self.version {
            self.store.add(Entry(Fact::Record(Record { version: self.version.clone(), ..record.clone() })));
        }
        Recall::Outcome(record.outcome.clone())
    }

    /// Even when an outcome is stale, the test that killed the mutant then is the one to try first.
    pub fn last_killer(&self, mutation: &Mutation<'_>) -> Option<&str> {
        self.record(mutation)?.killer.as_deref()
    }

    /// The ids of the tests that earlier commands found to be flaky, if they have not changed since.
    pub fn flaky_tests(&self) -> impl Iterator<Item = &str> {
        let flaky = self.store.past().flaky.iter();
        flaky.filter(|(_, inputs)| self.store.inputs_hash() == Some(inputs)).map(|(test, _)| &**test)
    }

    pub fn keep_flaky(&self, test: &str) {
        if let Some(inputs) = self.store.inputs_hash() {
            self.store.add(Entry(Fact::Flaky(test.into(), inputs.into())));
        }
    }

    pub fn survived_last(&self, mutation: &Mutation<'_>) -> bool {
        self.record(mutation).is_some_and(|record| record.outcome == Outcome::Survived)
    }

    pub fn keep(&self, mutation: &Mutation<'_>, schedule: &Schedule<'_>, judgement: &Judgement) {
        let Some(key) = self.key(mutation, schedule).filter(|_| judgement.outcome.is_settled()) else {
            return;
        };
        let survived = judgement.outcome == Outcome::Survived;
        // A survivor that was only rechecked still rests on its earlier runs too.
        let earlier = self.standing(mutation, schedule).filter(|_| survived);
        let mut footprint: Footprint =
            earlier.map(|(record, _)| record.footprint.clone()).unwrap_or_default();
        let own_line = self.modules[mutation.module].line(self.outermost(mutation).syntax.span.start);
        footprint.rest_on(self.units.functions_at(&mutation.overlay.path, own_line));
        let tests_are_independent = survived && !schedule.leaks(&judgement.runs);
        // A leader may have built the killer's fixtures, and run the tests that it needs.
        for test in schedule.complete(judgement.killer) {
            footprint.rest_on(self.units.run_by(test));
        }
        for (batch, report) in &judgement.runs {
            footprint.add(
                &self.units,
                report,
                tests_are_independent.then(|| schedule.indexes(batch)).as_deref(),
            );
        }
        self.store.add(Entry(Fact::Record(Record {
            mutant: self.name(mutation),
            key,
            version: self.version.clone(),
            footprint,
            outcome: judgement.outcome.clone(),
            killer: judgement.killer.map(|test| schedule.test(test).id.clone()),
        })));
    }

    fn record(&self, mutation: &Mutation<'_>) -> Option<&Record> {
        self.store.past().records.get(&self.name(mutation)).map(|(_, record)| record)
    }

    /// The record of `mutation` and the units that have changed since, unless something has undone it.
    fn standing(&self, mutation: &Mutation<'_>, schedule: &Schedule<'_>) -> Option<(&Record, &[usize])> {
        let record = self.record(mutation)?;
        let changed = self.changes.get(&*record.version)?;
        let stands = self.key(mutation, schedule)? == record.key && !record.footprint.is_undone_by(changed);
        stands.then_some((record, changed))
    }

    fn outermost(&self, mutation: &Mutation<'_>) -> &Node {
        let module = &self.modules[mutation.module];
        &module.nodes[module.enclosing(mutation.node).last().unwrap_or(mutation.node)]
    }

    /// What a mutation is called, wherever in the file its function has moved.
    fn name(&self, mutation: &Mutation<'_>) -> String {
        let node = self.outermost(mutation);
        let from_node = |offset: usize| offset.wrapping_sub(node.syntax.span.start);
        let edits = mutation.overlay.edits.iter();
        let edits: Vec<_> =
            edits.map(|edit| (from_node(edit.span.start), from_node(edit.span.end), &edit.text)).collect();
        short_hash(&json!([self.modules[mutation.module].id(node), edits]).to_string())
    }

    fn key(&self, mutation: &Mutation<'_>, schedule: &Schedule<'_>) -> Option<String> {
        let inputs = self.inputs_hash.as_ref()?;
        let tests = digest(schedule.outline(&schedule.affected(mutation.reach)));
        Some(short_hash(&format!("{inputs} {tests}")))
    }
}

fn short_hash(text: &str) -> String {
    digest(text)[..32].to_owned()
}

/// The text of `module`, without those of the `bodies` that ran only in tests, or the comments around them.
fn skeleton(module: &Module, bodies: &[Reach]) -> String {
    let (text, mut skeleton, mut done) = (&module.text, String::new(), 0);
    let is_blank = |from: usize, to: usize| text.get(from..to).is_some_and(|gap| gap.trim().is_empty());
    for (Node { syntax, .. }, body) in module.nodes.iter().zip(bodies) {
        if syntax.parent.is_some() || body.at_load || syntax.body.start < done {
            continue;
        }
        let Span { mut start, mut end } = syntax.body;
        let (before, after) =
            module.comments.split_at(module.comments.partition_point(|one| one.start < start));
        for comment in before.iter().rev().take_while(|comment| comment.start >= done) {
            start = if is_blank(comment.end, start) { comment.start } else { break };
        }
        for comment in after.iter().skip_while(|comment| comment.start < syntax.body.end) {
            end = if is_blank(end, comment.start) { comment.end } else { break };
        }
        skeleton.push_str(text[done..start].trim_end());
        done = end;
    }
    skeleton + &text[done..]
}
