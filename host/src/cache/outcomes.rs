//! The outcomes of single mutants, which outlive an edit to a function that their runs never entered.

use std::collections::HashMap;

use serde_json::json;
use sm_sdk::{Baseline, Reach, Span};

use super::footprint::Footprint;
use super::log::{Line, Log, Past, Record};
use super::units::Units;
use super::{Cache, short};
use crate::engine::{Answers, Batch, Judgement, Schedule, Trial};
use crate::files::digest;
use crate::scope::tree;
use crate::survey::{Module, Node, Outcome};

/// What the cache knows of one mutant.
pub enum Recall {
    Outcome(Outcome),
    /// It survived, and still does if it passes these runs.
    Survived(Vec<Batch>),
    Nothing,
}

pub struct Outcomes<'a> {
    cache: &'a Cache<'a>,
    modules: &'a [Module],
    units: Units<'a>,
    /// The name of the state that the units are in.
    version: String,
    /// The hash of all but the bodies of functions that ran only in tests.
    surroundings: Option<String>,
    past: Past,
    /// For each earlier version, the units that differ now.
    changes: HashMap<String, Vec<usize>>,
    log: Option<Log>,
}

impl<'a> Outcomes<'a> {
    pub fn open(
        cache: &'a Cache<'a>,
        modules: &'a [Module],
        paths: &'a [&'a str],
        answers: &[Answers<'a>],
        baseline: &Baseline,
    ) -> Self {
        let (mut units, mut skeletons) = (Units::default(), Vec::new());
        let test_files: std::collections::BTreeSet<_> =
            baseline.tests.iter().map(|test| tree::join(&cache.job.prefix, &test.file)).collect();
        for ((module, path), answers) in modules.iter().zip(paths).zip(answers) {
            units.add(path, module, answers);
            // A module that holds tests, such as doctests, is no mere collection of functions.
            let bodies = if test_files.contains(&module.path) { &[] } else { answers.bodies };
            skeletons.push((path, digest(skeleton(module, bodies))));
        }
        let ids: Vec<_> = baseline.tests.iter().map(|test| &test.id).collect();
        let surroundings = cache
            .surroundings()
            .map(|outer| short(&json!([outer, skeletons, cache.also_read(baseline), ids]).to_string()));
        let file = cache.folder.as_ref().map(|folder| folder.join("outcomes"));
        let past = file.as_deref().map(Past::read).unwrap_or_default();
        let differing =
            |old: &[String]| (0..old.len()).filter(|&unit| old[unit] != units.hashes[unit]).collect();
        let comparable = past.versions.iter().filter(|(_, old)| old.len() == units.hashes.len());
        let changes = comparable.map(|(name, old)| (name.clone(), differing(old))).collect();
        let (version, log) =
            (short(&units.hashes.concat()), file.filter(|_| surroundings.is_some()).and_then(Log::open));
        log.iter().for_each(|log| log.append(&Line::Version(version.clone(), units.hashes.clone())));
        Self { cache, modules, units, version, surroundings, past, changes, log }
    }

    pub fn is_kept(&self) -> bool {
        self.log.is_some()
    }

    pub fn recall(&self, trial: &Trial<'_>, schedule: &Schedule<'_>) -> Recall {
        let Some((record, changed)) = self.standing(trial, schedule) else { return Recall::Nothing };
        if record.outcome == Outcome::Survived {
            let stale = schedule.with_readers(record.footprint.visitors(changed, &self.units));
            let batches = schedule.batches_again(trial.reach, &stale);
            if !batches.is_empty() {
                return Recall::Survived(batches);
            }
        }
        if let Some(log) = self.log.as_ref().filter(|_| record.version != self.version) {
            log.append(&Line::Record(Record { version: self.version.clone(), ..record.clone() }));
        }
        Recall::Outcome(record.outcome.clone())
    }

    /// Even when an outcome is stale, the test that killed the mutant then is the one to try first.
    pub fn last_killer(&self, trial: &Trial<'_>) -> Option<&str> {
        self.record(trial)?.killer.as_deref()
    }

    pub fn survived_last(&self, trial: &Trial<'_>) -> bool {
        self.record(trial).is_some_and(|record| record.outcome == Outcome::Survived)
    }

    pub fn put(&self, trial: &Trial<'_>, schedule: &Schedule<'_>, judgement: &Judgement) {
        let Some(log) = self.log.as_ref().filter(|_| judgement.outcome.is_settled()) else { return };
        let Some(key) = self.key(trial, schedule) else { return };
        let survived = judgement.outcome == Outcome::Survived;
        let earlier = self.standing(trial, schedule).filter(|_| survived);
        let mut footprint: Footprint =
            earlier.map(|(record, _)| record.footprint.clone()).unwrap_or_default();
        let own_line = self.modules[trial.module].line(self.outermost(trial).syntax.span.start);
        footprint.rest_on(self.units.functions_at(&trial.overlay.path, own_line));
        let is_by_test = survived && !schedule.leaks(&judgement.runs);
        for (batch, report) in &judgement.runs {
            footprint.add(&self.units, report, is_by_test.then(|| schedule.indexes(batch)).as_deref());
        }
        log.append(&Line::Record(Record {
            mutant: self.name(trial),
            key,
            version: self.version.clone(),
            footprint,
            outcome: judgement.outcome.clone(),
            killer: judgement.killer.map(|test| schedule.test(test).id.clone()),
        }));
    }

    /// Tidies the log, and drops what was added to it if the tree changed under the run.
    pub fn close(self) {
        let Some(Log { path, .. }) = &self.log else { return };
        if self.cache.is_tree_unchanged() { Past::read(path) } else { self.past }.write(path);
    }

    fn record(&self, trial: &Trial<'_>) -> Option<&Record> {
        self.past.records.get(&self.name(trial)).map(|(_, record)| record)
    }

    /// The record of `trial` and the units that have changed since, unless something has undone it.
    fn standing(&self, trial: &Trial<'_>, schedule: &Schedule<'_>) -> Option<(&Record, &[usize])> {
        let record = self.record(trial)?;
        let changed = self.changes.get(&record.version)?;
        let stands = self.key(trial, schedule)? == record.key && !record.footprint.is_undone_by(changed);
        stands.then_some((record, changed))
    }

    fn outermost(&self, trial: &Trial<'_>) -> &Node {
        let nodes = &self.modules[trial.module].nodes;
        let chain = std::iter::successors(Some(&nodes[trial.node]), |node| Some(&nodes[node.syntax.parent?]));
        chain.last().unwrap_or(&nodes[trial.node])
    }

    /// What a mutant is called, wherever in the file its function has moved.
    fn name(&self, trial: &Trial<'_>) -> String {
        let node = self.outermost(trial);
        let start = node.syntax.span.start;
        let edits: Vec<_> = trial
            .overlay
            .edits
            .iter()
            .map(|edit| (edit.span.start.wrapping_sub(start), edit.span.range().len(), &edit.text))
            .collect();
        short(&json!([self.modules[trial.module].id(node), edits]).to_string())
    }

    fn key(&self, trial: &Trial<'_>, schedule: &Schedule<'_>) -> Option<String> {
        let witnesses = digest(schedule.outline(&schedule.witnesses(trial.reach)));
        Some(short(&format!("{} {witnesses}", self.surroundings.as_ref()?)))
    }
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
