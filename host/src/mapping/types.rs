//! Asks the project's own type checker about the survivors. One that it rejects could never have been merged.
//!
//! An error counts for the survivor in whose function it is, if the real code has none there. A checker is slow to start,
//! so each run takes many survivors. If the checker reads a copy of a module just as it reads the module, each survivor
//! gets a copy of its own. Otherwise they are written in place, one to a function, and an error must still be there
//! without the survivors that drew none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex};

use regex::Regex;
use sm_engine::{lock, on_each};
use sm_model::{Module, Mutant, Outcome};
use sm_sdk::abi::Request;
use sm_sdk::{Edit, Lines, Overlay};

use crate::error::Result;
use crate::project::adapters::Session;
use crate::project::context::Context;
use crate::project::scope::Job;

/// The start of an error from tsc, mypy, pyright or ty: a path, a line, and perhaps a column.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(.+?)[(:](\d+)(?:[,:]\d+)*\)?(?::| -) error").expect("the pattern is tested")
});

/// One run takes so many copies at most, since the checker holds them all in memory.
const MOST_COPIES: usize = 150;

/// The indexes of a module, of an outermost node, of a site and of a mutant.
type Survivor = (usize, usize, usize, usize);
/// The path and the line of an error that the checker has found.
type Complaint = (String, usize);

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
            let node = module.outermost(site.node);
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
    by_function.retain(|_, own| !own.is_empty());
    if by_function.is_empty() {
        return Ok(());
    }
    let printed = sessions[0].run_command(&[], &[], command)?;
    let real = errors_in(&printed);
    by_function.retain(|&(module, _), own| !checker.blames(&real, checker.path(module), own[0], &[]));
    let all = by_function.values().flatten().copied();
    let listed = Vec::from_iter(all.filter(|survivor| lists(&printed, checker.path(survivor.0))));
    let chunks = Mutex::new(listed.chunks(MOST_COPIES));
    let check_copies = |session: &mut Session| -> Result<Vec<(Survivor, bool)>> {
        let mut judged = Vec::new();
        while let Some(chunk) = { lock(&chunks).next() } {
            // The copies may be too much for the checker. Their survivors are then checked in place.
            judged.extend(checker.judge_in_copies(session, chunk, &real).unwrap_or_default());
        }
        Ok(judged)
    };
    let judged = BTreeMap::from_iter(on_each(sessions, check_copies)?.concat());
    by_function.values_mut().for_each(|own| own.retain(|survivor| !judged.contains_key(survivor)));
    let rounds = Mutex::new(0..by_function.values().map(Vec::len).max().unwrap_or(0));
    let check_in_place = |session: &mut Session| -> Result<Vec<Survivor>> {
        let mut rejected = Vec::new();
        while let Some(round) = { lock(&rounds).next() } {
            let group = Vec::from_iter(by_function.values().filter_map(|own| own.get(round).copied()));
            let blamed = checker.blamed_in_place(session, &group)?;
            let is_sure = blamed.is_empty() || blamed == group;
            rejected.extend(if is_sure { blamed } else { checker.blamed_in_place(session, &blamed)? });
        }
        Ok(rejected)
    };
    let mut rejected = on_each(sessions, check_in_place)?.concat();
    rejected.extend(judged.into_iter().filter_map(|(survivor, is_rejected)| is_rejected.then_some(survivor)));
    for (module, _, site, mutant) in rejected {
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
    fn path(&self, module: usize) -> &str {
        self.modules[module].path_in(self.prefix)
    }

    fn edits(&self, (module, _, site, mutant): Survivor) -> &[Edit] {
        &self.modules[module].sites[site].mutants[mutant].edits
    }

    fn overlay(&self, module: usize, edits: &[Edit]) -> Overlay {
        Overlay { path: self.path(module).into(), edits: edits.to_vec(), ..Default::default() }
    }

    /// Says of each survivor whether its copy is rejected. One is left out unless the checker has read that copy, and has
    /// found the `real` errors in a plain copy of its module.
    fn judge_in_copies(
        &self,
        session: &mut Session,
        group: &[Survivor],
        real: &[Complaint],
    ) -> Result<Vec<(Survivor, bool)>> {
        let copy = |number, module, edits: &[Edit]| {
            (self.overlay(module, edits), copy_of(self.path(module), number))
        };
        let mut copies =
            Vec::from_iter((1..).zip(group).map(|(number, &one)| copy(number, one.0, self.edits(one))));
        let modules = BTreeSet::from_iter(group.iter().map(|survivor| survivor.0));
        copies.extend(modules.into_iter().map(|module| copy(0, module, &[Edit::insert(0, "")])));
        let printed = session.run_command(&[], &copies, self.command)?;
        let errors = errors_in(&printed);
        let lines_in = |errors: &[Complaint], path: &str| {
            Vec::from_iter(errors.iter().filter(|error| error.0 == path).map(|error| error.1))
        };
        let judge = |(&survivor, (_, file)): (&Survivor, &(Overlay, String))| {
            let path = self.path(survivor.0);
            let is_faithful = lines_in(&errors, &copy_of(path, 0)) == lines_in(real, path);
            // An error may be only that a class of the copy's is not the module's own. It then names the copy as an import.
            let is_named =
                printed.contains(&format!("{}\"", file.rsplit_once('.').map_or(&**file, |parts| parts.0)));
            (lists(&printed, file) && is_faithful && !is_named)
                .then(|| (survivor, self.blames(&errors, file, survivor, &[survivor])))
        };
        Ok(group.iter().zip(&copies).filter_map(judge).collect())
    }

    fn blamed_in_place(&self, session: &mut Session, group: &[Survivor]) -> Result<Vec<Survivor>> {
        let mutants = Vec::from_iter(group.iter().map(|&one| self.overlay(one.0, self.edits(one))));
        let errors = errors_in(&session.run_command(&mutants, &[], self.command)?);
        Ok(group.iter().copied().filter(|&one| self.blames(&errors, self.path(one.0), one, group)).collect())
    }

    /// Whether one of `errors` is in `file`, in the function of `survivor`, wherever the edits of `group` have moved that.
    fn blames(
        &self,
        errors: &[Complaint],
        file: &str,
        (number, node, ..): Survivor,
        group: &[Survivor],
    ) -> bool {
        let module = &self.modules[number];
        let edits = Vec::from_iter(
            group.iter().filter(|other| other.0 == number).flat_map(|&other| self.edits(other)),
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
        errors.iter().any(|(path, line)| path == file && lines.contains(line))
    }
}

/// Whether a checker has said that it read the file at `path`.
fn lists(printed: &str, path: &str) -> bool {
    printed.lines().any(|line| line.trim() == path)
}

/// The path of a copy of the file at `path`. It ends as that does, so that the checker's settings choose it too.
fn copy_of(path: &str, number: usize) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}sm_copy_{number}_{name}")
}

fn errors_in(output: &str) -> Vec<Complaint> {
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
