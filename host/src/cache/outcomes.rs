//! The outcomes of single mutants, which outlive an edit to a function that their runs never entered.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sm_sdk::{Baseline, Lines};

use super::{Cache, seal, unseal};
use crate::engine::{Answers, Judgement, Schedule, Trial};
use crate::files::{self, digest};
use crate::interrupt::lock;
use crate::scope::tree;
use crate::survey::{Module, Node, Outcome};

/// The log is cut back to this many mutants, the most recent.
const KEPT_RECORDS: usize = 200_000;

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    mutant: String,
    /// The hash of all that the outcome depends on, `entered` included.
    key: String,
    /// The ids of the functions and the paths of the modules that its runs entered. `None` is all of them.
    entered: Option<BTreeSet<String>>,
    outcome: Outcome,
    killer: Option<String>,
}

pub struct Outcomes<'a> {
    cache: &'a Cache<'a>,
    modules: &'a [Module],
    paths: &'a [&'a str],
    lines: Vec<Lines>,
    /// The hash of each outermost function by its id, and of each module by its path.
    hashes: BTreeMap<String, String>,
    /// The hash of all but the bodies of functions that ran only in tests.
    surroundings: Option<String>,
    old: HashMap<String, Record>,
    /// Each outcome is appended as it comes, so that an interrupted run resumes.
    log: Option<Mutex<File>>,
}

impl<'a> Outcomes<'a> {
    pub fn open(
        cache: &'a Cache<'a>,
        modules: &'a [Module],
        paths: &'a [&'a str],
        answers: &[Answers<'_>],
        baseline: &Baseline,
    ) -> Self {
        let (mut hashes, mut files) = (BTreeMap::new(), cache.files.clone());
        for (module, answers) in modules.iter().zip(answers) {
            hashes.insert(module.path.clone(), short(&module.text));
            let (mut skeleton, mut done) = (String::new(), 0);
            // A module that holds tests, such as doctests, is no mere collection of functions.
            let holds_tests =
                baseline.tests.iter().any(|test| tree::join(&cache.job.prefix, &test.file) == module.path);
            for (node, body) in
                module.nodes.iter().zip(answers.bodies).filter(|(node, _)| node.syntax.parent.is_none())
            {
                hashes.insert(module.id(node), short(&module.text[node.syntax.span.range()]));
                if !body.at_load && !holds_tests && done <= node.syntax.body.start {
                    skeleton.push_str(&module.text[done..node.syntax.body.start]);
                    done = node.syntax.body.end;
                }
            }
            files.insert(module.path.clone(), digest(skeleton + &module.text[done..]));
        }
        let ids: Vec<_> = baseline.tests.iter().map(|test| &test.id).collect();
        let surroundings = cache.environment.as_ref().map(|environment| {
            short(&json!([environment, files, cache.also_read(baseline), ids]).to_string())
        });
        let old = read(cache).into_iter().map(|record| (record.mutant.clone(), record)).collect();
        let log = log_file(cache).filter(|_| surroundings.is_some()).and_then(|file| {
            std::fs::create_dir_all(file.parent()?).ok()?;
            let mut log = File::options().create(true).append(true).open(file).ok()?;
            // A killed run may have left half a line.
            log.write_all(b"\n").ok().map(|()| Mutex::new(log))
        });
        Self {
            cache,
            modules,
            paths,
            lines: modules.iter().map(Module::lines).collect(),
            hashes,
            surroundings,
            old,
            log,
        }
    }

    pub fn is_kept(&self) -> bool {
        self.log.is_some()
    }

    pub fn get(&self, trial: &Trial<'_>, schedule: &Schedule<'_>) -> Option<Outcome> {
        let record = self.old.get(&self.name(trial))?;
        (self.key(trial, schedule, &record.entered)? == record.key).then(|| record.outcome.clone())
    }

    /// Even when an outcome is stale, the test that killed the mutant then is the one to try first.
    pub fn last_killer(&self, trial: &Trial<'_>) -> Option<&str> {
        self.old.get(&self.name(trial))?.killer.as_deref()
    }

    pub fn put(&self, trial: &Trial<'_>, schedule: &Schedule<'_>, judgement: &Judgement) {
        let Some(log) = self.log.as_ref().filter(|_| judgement.outcome.is_settled()) else { return };
        let entered = judgement.entered.as_ref().map(|entered| {
            let own = self.outermost(trial);
            let others = entered.iter().flat_map(|(path, lines)| self.entered_in(path, lines));
            others.chain([self.modules[trial.module].id(own)]).collect()
        });
        if let Some(key) = self.key(trial, schedule, &entered) {
            let killer = judgement.killer.map(|test| schedule.test(test).id.clone());
            let record =
                Record { mutant: self.name(trial), key, entered, outcome: judgement.outcome.clone(), killer };
            let _ = lock(log).write_all(seal(&record).as_bytes());
        }
    }

    /// Rewrites the log with one line for each mutant, or drops it if the tree changed under the run.
    pub fn close(self) {
        let Some(file) = log_file(self.cache).filter(|_| self.is_kept()) else { return };
        let mut seen = BTreeSet::new();
        let all =
            if self.cache.is_tree_unchanged() { read(self.cache) } else { self.old.into_values().collect() };
        let mut latest: Vec<_> =
            all.iter().rev().filter(|record| seen.insert(&record.mutant)).take(KEPT_RECORDS).collect();
        latest.reverse();
        let _ = files::write(&file, latest.into_iter().map(seal).collect::<String>());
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

    fn entered_in(&self, path: &str, first_lines: &[usize]) -> Vec<String> {
        let Some(index) = self.paths.iter().position(|known| *known == path) else { return Vec::new() };
        let module = &self.modules[index];
        if first_lines.is_empty() {
            return vec![module.path.clone()];
        }
        let was_entered = |node: &&Node| {
            let own = self.lines[index].numbers(node.syntax.span);
            node.syntax.parent.is_none() && first_lines.iter().any(|line| own.contains(line))
        };
        module.nodes.iter().filter(was_entered).map(|node| module.id(node)).collect()
    }

    fn key(
        &self,
        trial: &Trial<'_>,
        schedule: &Schedule<'_>,
        entered: &Option<BTreeSet<String>>,
    ) -> Option<String> {
        let hashes: Vec<_> = match entered {
            Some(names) => names.iter().map(|name| self.hashes.get(name)).collect(),
            None => self.modules.iter().map(|module| self.hashes.get(&module.path)).collect(),
        };
        Some(short(
            &json!([self.surroundings.as_ref()?, hashes, schedule.witnesses(trial.reach)]).to_string(),
        ))
    }
}

fn short(text: &str) -> String {
    digest(text)[..32].to_owned()
}

fn log_file(cache: &Cache<'_>) -> Option<PathBuf> {
    Some(cache.folder.as_ref()?.join("outcomes"))
}

fn read(cache: &Cache<'_>) -> Vec<Record> {
    let bytes = log_file(cache).and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().filter_map(unseal).collect()
}
