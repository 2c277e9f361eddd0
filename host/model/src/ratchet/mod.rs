//! Whether a change leaves the code less proven than it found it, mutant by mutant.
//!
//! Each mutant is paired with at most one of the base. So that moving, renaming or reformatting
//! code changes nothing, pairs go by [`likeness`], and never by lines or offsets.

mod likeness;
mod lines;
pub mod reach;

use std::collections::{BTreeSet, HashMap};

use likeness::{Item, Standing, items};
use serde::Serialize;
use sm_rubric::{Rubric, Verdict};

use crate::triage::{Case, Merged, merge};
use crate::{Change, MutantId, Survey, lacks_reason};

const TESTS_NAMED: usize = 10;
const IGNORED: &str = "it is ignored: ";

#[derive(Default, Serialize)]
pub struct Ratchet {
    /// Mutants that were killed, and are no longer.
    pub lost: Vec<Setback>,
    /// Survivors and unexercised sites in changed code, which the base did not have.
    pub new: Vec<Setback>,
    /// Mutants that were killed or are new, and cannot be judged.
    pub silenced: Vec<Setback>,
    pub ignored: Vec<Setback>,
    /// The `[[ignore]]` rules that the base's settings do not have.
    pub ignore_rules: Vec<String>,
    /// Each way in which the change takes code out of the ratchet's sight.
    pub out_of_sight: Vec<String>,
    /// The base's gaps that are gone with their code, from functions that are still there. Their lines are the base's.
    pub deleted: Vec<Setback>,
    /// For each file, the changed lines that no killed mutant touches.
    pub untouched: Vec<String>,
    /// For each file, its other changed lines.
    pub checked: Vec<String>,
    /// The cells that the change can reach, and that are proven by crashes alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weak: Vec<String>,
    /// Why it could not look at all that the change can reach, if it could not.
    pub unfinished: Option<String>,
    #[serde(skip)]
    pub has_ignore_without_reason: bool,
    /// Whether what it cannot check fails it too.
    #[serde(skip)]
    pub is_strict: bool,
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
    /// The first few tests that ran it.
    pub tests: Vec<String>,
    /// The other places with the same finding, each as `path:line`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub elsewhere: Vec<String>,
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

    /// For each of `items`, the index of its own partner at the base, if it has one. The closest likenesses are
    /// paired first. Among copies of one statement, a gap is paired with a gap.
    fn partners(&self, items: &[Item<'_>]) -> Vec<Option<usize>> {
        let preferences: [fn(Standing, Standing) -> bool; 4] = [
            |now, before| now == before,
            |now, before| now.is_open() && before != Standing::Killed,
            |now, _| !now.is_open(),
            |_, _| true,
        ];
        let (mut partners, mut used) = (vec![None; items.len()], BTreeSet::new());
        for (closeness, fits) in
            (0..likeness::KEYS).flat_map(|closeness| preferences.map(|fits| (closeness, fits)))
        {
            for (item, partner) in items.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
                let mut like =
                    item.keys[closeness].and_then(|key| self.by_key.get(&key)).into_iter().flatten();
                let found = like
                    .find(|&&index| fits(item.standing, self.items[index].standing) && used.insert(index));
                *partner = found.copied();
            }
        }
        partners
    }

    /// Those that are nobody's partner, in functions that `head` still has.
    fn gone(&self, partners: &[Option<usize>], head: &Survey) -> Vec<&Item<'a>> {
        let used = BTreeSet::from_iter(partners.iter().flatten().copied());
        let ids = BTreeSet::from_iter(
            head.modules.iter().flat_map(|module| module.nodes.iter().map(|node| module.id(node))),
        );
        let is_left = |item: &&Item<'_>| ids.contains(&item.module.id(&item.module.nodes[item.site().node]));
        self.items
            .iter()
            .zip(0..)
            .filter(|(_, index)| !used.contains(index))
            .map(|(item, _)| item)
            .filter(is_left)
            .collect()
    }
}

impl Ratchet {
    /// The base's mutants whose outcomes decide what the head's gaps mean.
    pub fn doubts(base: &Survey, head: &Survey) -> BTreeSet<MutantId> {
        let (pool, items) = (Pool::of(base, head), items(head, base));
        let open = items.iter().filter(|item| item.standing.is_open());
        open.flat_map(|item| pool.like(item))
            .chain(pool.gone(&pool.partners(&items), head))
            .filter(|old| old.standing == Standing::Untried)
            .filter_map(Item::id)
            .collect()
    }

    /// The base must have the outcomes of its [`doubts`](Self::doubts).
    pub fn between(base: &Survey, head: &Survey) -> Self {
        let (pool, items) = (Pool::of(base, head), items(head, base));
        let partners = pool.partners(&items);
        let moved = |now: Standing, before: fn(Option<Standing>) -> bool| {
            let paired = items.iter().zip(&partners).filter(|&(item, partner)| {
                item.standing == now
                    && before(partner.map(|index| pool.items[index].standing))
                    && (partner.is_some() || !item.borrows_for_old_code())
            });
            setbacks(paired.map(|(item, _)| item).collect(), &head.rubric)
        };
        let was_killed = |before| before == Some(Standing::Killed);
        let mut deleted = setbacks(
            pool.gone(&partners, head).into_iter().filter(|item| item.standing == Standing::Gap).collect(),
            &head.rubric,
        );
        deleted.dedup_by(|later, first| (&later.path, later.line) == (&first.path, first.line));
        for setback in &mut deleted {
            (setback.why, setback.edit) = ("no test checked this".into(), None);
        }
        let ignored = moved(Standing::Ignored, |before| before != Some(Standing::Ignored));
        let unfinished = base
            .cut_short(head)
            .or(head.measures_nothing().then(|| "there is no code that it can measure".into()));
        let (untouched, checked) = lines::changed(base, head);
        Self {
            lost: moved(Standing::Gap, was_killed),
            new: moved(Standing::Gap, |before| before.is_none()),
            silenced: moved(Standing::Unknown, |before| matches!(before, None | Some(Standing::Killed)))
                .into_iter()
                .chain(unreadable(base, head))
                .collect(),
            has_ignore_without_reason: ignored
                .iter()
                .any(|one| one.why.strip_prefix(IGNORED).is_some_and(lacks_reason)),
            ignored,
            deleted,
            untouched,
            checked,
            weak: head.weak_cells(),
            unfinished,
            ..Self::default()
        }
    }

    pub fn has_lost_proof(&self) -> bool {
        !(self.lost.is_empty() && self.new.is_empty())
    }

    /// Whether the change has put some code where it cannot be checked, and has given no reason.
    pub fn has_hidden_code(&self) -> bool {
        self.has_ignore_without_reason || !(self.out_of_sight.is_empty() && self.silenced.is_empty())
    }

    pub fn has_failed(&self) -> bool {
        self.has_lost_proof() || self.unfinished.is_some() || self.is_strict && self.has_hidden_code()
    }
}

/// One for each surviving edit, and one for each line with any other flaw. Under a triage, one for each cause.
fn setbacks(items: Vec<&Item<'_>>, rubric: &Rubric) -> Vec<Setback> {
    let setback = |item: &Item<'_>| {
        let (module, site) = (item.module, item.site());
        let survivor = item.mutant().filter(|_| item.standing == Standing::Gap && site.ran);
        let edit = survivor.map(|mutant| module.change(mutant));
        let why = match (&site.ignored, &edit) {
            (Some(reason), _) => format!("{IGNORED}{reason}"),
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
            tests: module.test_names(&site.tests).into_iter().take(TESTS_NAMED).map(String::from).collect(),
            elsewhere: Vec::new(),
        }
    };
    // Each ignore has a reason of its own to show.
    if rubric.triage.is_some() && items.iter().all(|item| item.standing != Standing::Ignored) {
        let mut cases = Vec::new();
        for item in items {
            let own = setback(item);
            let mutant = item.mutant().filter(|_| own.edit.is_some());
            cases.push((Case { module: item.module, site: item.site(), mutant, line: own.line }, own));
        }
        let whole = |Merged { first, beside, elsewhere }: Merged<'_, Setback>| Setback {
            edit: first.edit.clone().map(|edit| Change { others: beside.len(), ..edit }),
            elsewhere: elsewhere.iter().map(|(path, line)| format!("{path}:{line}")).collect(),
            ..first
        };
        return merge(rubric, cases).into_iter().map(whole).collect();
    }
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
        let (why, (level, source, edit, tests, elsewhere)) =
            ("sm can no longer map this".into(), Default::default());
        Setback { node_id, level, path: path.clone(), line, why, source, edit, tests, elsewhere }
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
            ["def g\n  a + 1\n", "def f\n  a + 2 #\n  (b  +  1.0)\n", "def f\n  a + 2 #\ndef part\n  a + 1\n"]
        {
            assert_eq!(failures(head), [[0; 0]; 2], "{head}");
        }
    }

    #[test]
    fn a_lost_kill_and_a_new_gap_fail_even_in_a_cell_that_was_a_gap() {
        assert_eq!(failures("def f\n  a + 1\n  a + 2\n  a + 3\n  a + 4 #\n"), [[3], [4]]);
    }

    #[test]
    fn a_gap_that_has_closed_excuses_no_lost_kill() {
        let ratchet =
            Ratchet::between(&survey("def f\n  a + b #\n  c + d\n"), &survey("def f\n  a + b\n  c + d #\n"));
        assert_eq!(ratchet.lost.len(), 1);
    }

    #[test]
    fn a_deleted_function_of_the_same_shape_excuses_no_lost_kill() {
        let ratchet =
            Ratchet::between(&survey("def f\n  a + b #\ndef g\n  c + d\n"), &survey("def f\n  x + y\n"));
        assert_eq!(ratchet.lost.len(), 1);
    }

    #[test]
    fn code_that_no_test_checked_is_listed_when_it_goes_and_so_is_a_line_with_no_mutant() {
        let ratchet = Ratchet::between(&survey("def f\n  a + 1\n  b + 2 #\n"), &survey("def f\n  x\n  y\n"));
        assert_eq!(Vec::from_iter(ratchet.deleted.iter().map(|setback| &setback.source)), ["a + 1"]);
        assert_eq!(ratchet.untouched, ["m: 2-3"]);
        let swapped = Ratchet::between(&survey("def f\n  a + b\n  c\n"), &survey("def f\n  b + a\n"));
        assert_eq!(
            swapped.untouched,
            ["m: with mutants, but none that a test kills: 2", "m: removed from the base: 2-3"]
        );
    }

    #[test]
    fn a_line_that_enters_a_block_is_listed_and_so_is_an_import_that_may_hide_a_name() {
        let listed = |base, head| Ratchet::between(&survey(base), &survey(head)).untouched;
        let moved = ["m: moved, which no mutant does: 3"];
        assert_eq!(listed("def f\n  if\n  a + 1 #\n", "def f\n  if\n    a + 1 #\n"), moved);
        assert_eq!(listed("def f\n  if {\n  }\n  a + 1 #\n", "def f\n  if {\n  a + 1 #\n  }\n")[1..], moved);
        let base = "def f\n  a + 1 #\n";
        assert_eq!(listed("def f\n  ,\n  a + 1 #\n", base), ["m: removed from the base: 2"]);
        assert_eq!(listed(base, "def f\n\n  a + 1 #\n"), ["m: 2"]);
        assert_eq!(listed(base, "def f\n  -\n  a + 1 #\n"), ["m: 2"]);
        assert_eq!(listed(base, "from x import a\ndef f\n  a + 1 #\n"), ["m: 1"]);
        let mut head = survey("from x import a\ndef f\n  a + 2 #\n");
        let declaration = &mut head.modules[0].nodes[0].syntax;
        (declaration.is_declaration, declaration.header.end) = (true, declaration.header.start);
        let Ratchet { untouched, checked, .. } = Ratchet::between(&survey(base), &head);
        assert_eq!([untouched, checked], [["m: 1"], ["m: 3"]]);
        assert_eq!(listed(base, "import patches\ndef f\n  a + 1 #\n"), ["m: 1"]);
        assert_eq!(listed(base, "from x import b\ndef f\n  a + 1 #\n  b + 2 #\n"), [""; 0]);
    }

    #[test]
    fn it_fails_if_the_types_of_the_bases_survivors_were_not_checked() {
        let (mut base, head) = (survey("def f\n  a + 1\n"), survey("def f\n  a + 1\n"));
        assert!(!Ratchet::between(&base, &head).has_failed());
        base.suites.push(crate::SuiteSummary { is_cut_short: true, ..Default::default() });
        assert!(Ratchet::between(&base, &head).has_failed() && Ratchet::between(&head, &base).has_failed());
    }

    #[test]
    fn one_old_gap_excuses_only_one_of_its_copies() {
        assert_eq!(failures("def f\n  a + 1\n  a + 1\n"), [vec![], vec![3]]);
    }
}
