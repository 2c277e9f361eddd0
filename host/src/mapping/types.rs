//! Asks the project's own type checker about the survivors. One that it rejects could never have been merged.
//!
//! Many are checked at once, one to a function. An error counts for the survivor in whose function it is, if the real
//! code has none there, and if it is still there without the survivors that drew no error.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use regex::Regex;
use sm_engine::{lock, on_each};
use sm_model::{Module, Mutant, Outcome};
use sm_sdk::abi::Request;
use sm_sdk::{Lines, Overlay};

use crate::error::Result;
use crate::project::adapters::Session;
use crate::project::context::Context;
use crate::project::scope::Job;

/// The start of an error from tsc, mypy, pyright or ty: a path, a line, and perhaps a column.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(.+?)[(:](\d+)(?:[,:]\d+)*\)?(?::| -) error").expect("the pattern is tested")
});

/// The indexes of a module, of an outermost node, of a site and of a mutant.
type Survivor = (usize, usize, usize, usize);

/// The command of the project's checker. `None` if it has none, or if the rubric does not ask.
pub fn checker(context: &Context, job: &Job) -> Option<Vec<String>> {
    let is_wanted = context.rubric.triage.as_ref().is_some_and(|triage| triage.checks_types);
    let files = job.modules.iter().map(|target| target.path.clone()).collect();
    let request = Request::TypeChecker { project: job.real_project(), files };
    is_wanted.then(|| job.adapter.ask(&request).ok()).flatten().filter(|command: &Vec<_>| !command.is_empty())
}

/// Gives each survivor that `command` rejects that outcome.
pub fn reject(
    command: &[String],
    modules: &mut [Module],
    prefix: &str,
    sessions: &mut [Session],
) -> Result<()> {
    let checker = Checker { command, modules, prefix };
    let mut by_function = BTreeMap::<_, Vec<Survivor>>::new();
    for (number, module) in modules.iter().enumerate() {
        for (index, site) in module.sites.iter().enumerate().filter(|(_, site)| !site.is_delay) {
            let node = module.enclosing(site.node).last().unwrap_or(site.node);
            // A mutant that is shown in words is spelled in a way that no checker would take.
            let is_wanted =
                |mutant: &Mutant| mutant.outcome == Some(Outcome::Survived) && mutant.description.is_empty();
            let own = (0..site.mutants.len()).filter(|&mutant| is_wanted(&site.mutants[mutant]));
            by_function
                .entry((number, node))
                .or_default()
                .extend(own.map(|mutant| (number, node, index, mutant)));
        }
    }
    if by_function.values().all(Vec::is_empty) {
        return Ok(());
    }
    let real = checker.errors(&mut sessions[0], &[])?;
    by_function.retain(|_, own| own.first().is_some_and(|&first| !checker.blames(&real, first, &[])));
    let rounds = Mutex::new(0..by_function.values().map(Vec::len).max().unwrap_or(0));
    let check_rounds = |session: &mut Session| -> Result<Vec<Survivor>> {
        let mut rejected = Vec::new();
        while let Some(round) = { lock(&rounds).next() } {
            let group = Vec::from_iter(by_function.values().filter_map(|own| own.get(round).copied()));
            let blamed = checker.blamed(session, &group)?;
            let is_sure = blamed.is_empty() || blamed == group;
            rejected.extend(if is_sure { blamed } else { checker.blamed(session, &blamed)? });
        }
        Ok(rejected)
    };
    for (module, _, site, mutant) in on_each(sessions, check_rounds)?.concat() {
        modules[module].sites[site].mutants[mutant].outcome = Some(Outcome::Rejected);
    }
    Ok(())
}

struct Checker<'a> {
    command: &'a [String],
    modules: &'a [Module],
    prefix: &'a str,
}

impl Checker<'_> {
    fn mutant(&self, (module, _, site, mutant): Survivor) -> &Mutant {
        &self.modules[module].sites[site].mutants[mutant]
    }

    /// The path and the line of each error, with `group` written into its files.
    fn errors(&self, session: &mut Session, group: &[Survivor]) -> Result<Vec<(String, usize)>> {
        let overlay = |&survivor: &Survivor| Overlay {
            path: self.modules[survivor.0].path_in(self.prefix).into(),
            edits: self.mutant(survivor).edits.clone(),
            ..Default::default()
        };
        Ok(errors_in(&session.run_command(&Vec::from_iter(group.iter().map(overlay)), self.command)?))
    }

    fn blamed(&self, session: &mut Session, group: &[Survivor]) -> Result<Vec<Survivor>> {
        let errors = self.errors(session, group)?;
        Ok(group.iter().copied().filter(|&survivor| self.blames(&errors, survivor, group)).collect())
    }

    /// Whether one of `errors` is in the function of `survivor`, wherever the edits of `group` have moved that.
    fn blames(&self, errors: &[(String, usize)], (number, node, ..): Survivor, group: &[Survivor]) -> bool {
        let module = &self.modules[number];
        let edits = Vec::from_iter(
            group.iter().filter(|other| other.0 == number).flat_map(|&other| &self.mutant(other).edits),
        );
        let breaks = |text: &str| Lines::new(text).number(text.len());
        let moved = |offset: usize| {
            let before = edits.iter().filter(|edit| edit.span.start < offset);
            before.fold(module.line(offset), |line, edit| {
                (line + breaks(&edit.text)).saturating_sub(breaks(&module.text[edit.span.range()]))
            })
        };
        let span = module.nodes[node].syntax.span;
        let lines = moved(span.start)..=moved(span.end);
        errors.iter().any(|(path, line)| path == module.path_in(self.prefix) && lines.contains(line))
    }
}

fn errors_in(output: &str) -> Vec<(String, usize)> {
    ERROR
        .captures_iter(output)
        .filter_map(|found| Some((found[1].to_owned(), found[2].parse().ok()?)))
        .collect()
}

#[test]
fn the_errors_of_each_checker_are_read_and_their_notes_are_not() {
    let output = "a (1).ts(3,7): error TS2345: x\nb.py:4: error: y\nb.py:5: note: z\n  c.py:6:2 - error: x\nd.py:7:1: error[bad] y\n";
    let expected = [("a (1).ts", 3), ("b.py", 4), ("c.py", 6), ("d.py", 7)];
    assert_eq!(errors_in(output), expected.map(|(path, line)| (path.to_owned(), line)));
}
