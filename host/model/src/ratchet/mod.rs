//! Whether a change leaves the code less proven than it found it, mutant by mutant.
//!
//! A gap is old if the base has one like it, which may then excuse no other. So that moving, renaming or reformatting
//! code changes nothing, likeness goes by [`likeness`], and never by lines or offsets.

mod likeness;
pub mod reach;

use std::collections::{BTreeSet, HashMap};

use likeness::{Item, Standing, items};
use serde::Serialize;
use sm_rubric::Verdict;

use crate::{Change, MutantId, Survey};

#[derive(Default, Serialize)]
pub struct Ratchet {
    /// Mutants that were killed, and are no longer.
    pub lost: Vec<Setback>,
    /// Survivors and unexercised sites in changed code, which the base did not have.
    pub new: Vec<Setback>,
    /// Mutants that were killed, and can no longer be judged.
    pub silenced: Vec<Setback>,
    pub ignored: Vec<Setback>,
    /// The `[[ignore]]` rules that the base's settings do not have.
    pub ignore_rules: Vec<String>,
}

#[derive(Serialize)]
pub struct Setback {
    pub node_id: String,
    pub level: String,
    pub path: String,
    pub line: usize,
    pub why: String,
    /// The line of code, where there is no edit to show.
    pub source: String,
    pub edit: Option<Change>,
    /// The tests that ran it.
    pub tests: Vec<String>,
}

/// The base's items, by each of their keys.
struct Pool<'a> {
    items: Vec<Item<'a>>,
    by_key: HashMap<u64, Vec<usize>>,
}

impl<'a> Pool<'a> {
    fn of(base: &'a Survey, head: &Survey) -> Self {
        let (items, mut by_key) = (items(base, head), HashMap::<_, Vec<_>>::new());
        for (index, item) in items.iter().enumerate() {
            item.keys.iter().flatten().for_each(|&key| by_key.entry(key).or_default().push(index));
        }
        Self { items, by_key }
    }

    fn like(&self, item: &Item<'_>) -> impl Iterator<Item = &Item<'a>> {
        let indexes = item.keys.into_iter().flatten().filter_map(|key| self.by_key.get(&key)).flatten();
        indexes.map(|&index| &self.items[index])
    }

    /// Those of `wanted` that no item of its own excuses. The closest likenesses are paired first.
    fn unexcused<'w, 'h>(
        &self,
        mut wanted: Vec<&'w Item<'h>>,
        excuses: fn(Standing) -> bool,
    ) -> Vec<&'w Item<'h>> {
        let mut used = BTreeSet::new();
        for closeness in 0..likeness::KEYS {
            wanted.retain(|item| {
                let mut like =
                    item.keys[closeness].and_then(|key| self.by_key.get(&key)).into_iter().flatten();
                !like.any(|&index| excuses(self.items[index].standing) && used.insert(index))
            });
        }
        wanted
    }
}

impl Ratchet {
    /// The base's mutants whose outcomes decide what the head's gaps mean.
    pub fn doubts(base: &Survey, head: &Survey) -> BTreeSet<MutantId> {
        let (pool, items) = (Pool::of(base, head), items(head, base));
        let open = items.iter().filter(|item| matches!(item.standing, Standing::Gap | Standing::Unknown));
        open.flat_map(|item| pool.like(item))
            .filter(|old| old.standing == Standing::Untried)
            .filter_map(Item::id)
            .collect()
    }

    /// The base must have the outcomes of its [`doubts`](Self::doubts).
    pub fn between(base: &Survey, head: &Survey) -> Self {
        let (pool, items) = (Pool::of(base, head), items(head, base));
        let having = |standing| Vec::from_iter(items.iter().filter(|item| item.standing == standing));
        let was_killed = |item: &&Item<'_>| pool.like(item).any(|old| old.standing == Standing::Killed);
        let gaps = pool.unexcused(having(Standing::Gap), |standing| standing != Standing::Killed);
        let (lost, new): (Vec<_>, _) = gaps.into_iter().partition(was_killed);
        let mut silenced = pool.unexcused(having(Standing::Unknown), |standing| standing != Standing::Killed);
        silenced.retain(was_killed);
        let ignored = pool.unexcused(having(Standing::Ignored), |standing| standing == Standing::Ignored);
        let mut silenced = setbacks(silenced);
        silenced.extend(unreadable(base, head));
        Self {
            lost: setbacks(lost),
            new: setbacks(new),
            silenced,
            ignored: setbacks(ignored),
            ignore_rules: Vec::new(),
        }
    }

    pub fn has_failed(&self) -> bool {
        !(self.lost.is_empty() && self.new.is_empty())
    }
}

/// One for each surviving edit, and one for each line with any other flaw.
fn setbacks(items: Vec<&Item<'_>>) -> Vec<Setback> {
    let setback = |item: &Item<'_>| {
        let (module, site) = (item.module, item.site());
        let survivor = item.mutant().filter(|_| item.standing == Standing::Gap && site.ran);
        let edit = survivor.map(|mutant| module.change(mutant));
        let why = match (&site.ignored, &edit) {
            (Some(reason), _) => format!("it is ignored: {reason}"),
            (_, Some(_)) => "no test noticed".into(),
            _ => site.shortfall().unwrap_or_else(|| "its mutant could not be judged".into()),
        };
        Setback {
            node_id: module.id(&module.nodes[site.node]),
            level: site.level.clone(),
            path: module.path.clone(),
            line: edit.as_ref().map_or(module.line(site.span.start), |edit| edit.line),
            why,
            source: module.excerpt(site.span).into(),
            edit,
            tests: module.test_names(&site.tests).into_iter().map(String::from).collect(),
        }
    };
    let mut all = Vec::from_iter(items.into_iter().map(setback));
    let mut seen = BTreeSet::new();
    all.retain(|one| {
        seen.insert((one.path.clone(), one.line, one.edit.as_ref().map(|edit| edit.after.clone())))
    });
    all
}

/// The functions and files that could be read at the base, and no longer can.
fn unreadable(base: &Survey, head: &Survey) -> Vec<Setback> {
    let has_sites =
        base.cells().filter(|cell| cell.verdict() != Verdict::NotApplicable && !cell.node.syntax.unreadable);
    let before: BTreeSet<_> = has_sites.flat_map(|cell| [cell.id(), cell.module.path.clone()]).collect();
    let functions = head.modules.iter().flat_map(|module| {
        let nodes = module.nodes.iter().filter(|node| node.syntax.unreadable);
        nodes.map(|node| (module.id(node), &module.path, module.line(node.syntax.header.start)))
    });
    let all = functions.chain(head.left_out.iter().map(|file| (file.path.clone(), &file.path, 1)));
    let setback = |(node_id, path, line): (_, &String, _)| {
        let (why, (level, source, edit, tests)) = ("sm can no longer map this".into(), Default::default());
        Setback { node_id, level, path: path.clone(), line, why, source, edit, tests }
    };
    all.filter(|(id, ..)| before.contains(id)).map(setback).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Outcome, sample};

    /// A mutant is killed if its line ends in a comment.
    fn survey(text: &str) -> Survey {
        let mut module = sample::module(text);
        for index in 0..module.sites.len() {
            let is_killed = module.excerpt(module.sites[index].span).ends_with('#');
            let killed = Outcome::Killed { test: None, end: sm_sdk::End::Failed, detail: String::new() };
            let site = &mut module.sites[index];
            (site.ran, site.mutants[0].outcome) =
                (true, Some(if is_killed { killed } else { Outcome::Survived }));
        }
        let (is_one_file, diff_base, instrumentation, suites, left_out) = Default::default();
        Survey {
            rubric: sample::rubric(),
            modules: vec![module],
            is_one_file,
            diff_base,
            instrumentation,
            suites,
            left_out,
        }
    }

    /// The lines of what is lost, and of what is new.
    fn failures(head: &str) -> [Vec<usize>; 2] {
        let ratchet = Ratchet::between(&survey("def f\n  a + 1\n  a + 2 #\n"), &survey(head));
        [ratchet.lost, ratchet.new].map(|list| list.iter().map(|setback| setback.line).collect())
    }

    #[test]
    fn an_old_gap_fails_nothing_wherever_it_goes_and_whatever_it_is_called() {
        for head in
            ["def g\n  a + 1\n", "def f\n  a + 2 #\n  (b  +  1)\n", "def f\n  a + 2 #\ndef part\n  a + 1\n"]
        {
            assert_eq!(failures(head), [[0; 0]; 2], "{head}");
        }
    }

    #[test]
    fn a_lost_kill_and_a_new_gap_fail_even_in_a_cell_that_was_a_gap() {
        assert_eq!(failures("def f\n  a + 1\n  a + 2\n  a + 3\n  a + 4 #\n"), [[3], [4]]);
    }

    #[test]
    fn one_old_gap_excuses_only_one_of_its_copies() {
        assert_eq!(failures("def f\n  a + 1\n  a + 1\n"), [vec![], vec![3]]);
    }
}
