//! What tells one version of a project from another.

use std::collections::BTreeSet;

use sm_model::{Module, sample};
use sm_sdk::{Held, Reach, Status, Test};

use super::joining::Joined;
use super::outline::{Outline, have_one_top, unit_of};
use super::past::{Fact, Version};
use super::state::{Sources, State};
use super::{Entry, Input, Past, hash};
use crate::Store;

/// The tests load the module `m`, which has this text.
struct Loaded<'a>(&'a str, Past);

impl Store for Loaded<'_> {
    fn environment(&self) -> Option<&str> {
        Some("one")
    }

    fn inputs(&self) -> Vec<Input> {
        vec![content("m")]
    }

    fn hash(&self, _: &Input) -> String {
        self.0.into()
    }

    fn past(&self) -> &Past {
        &self.1
    }

    fn add(&self, _: Entry) {}
}

fn content(path: &str) -> Input {
    Input::Content(path.into())
}

fn state(module: &Module, files_of_tests: &[&str]) -> State {
    let files = files_of_tests.iter().map(|&file| file.into()).collect();
    Sources::new(std::slice::from_ref(module), files).state(&Loaded(&module.text, Past::default()), [])
}

/// The names of the functions that count as changed. `None` if anything may have.
fn changed(before: &Module, after: &Module) -> Option<String> {
    let sources = Sources::new(std::slice::from_ref(after), BTreeSet::new());
    let units = sources.changes_since(&state(before, &[]), &Loaded(&after.text, Past::default()))?.units;
    assert!(units.contains(&hash("m")), "the module as a whole has changed");
    let nodes = after.nodes.iter().filter(|node| units.contains(&unit_of(after, node)));
    Some(nodes.map(|node| &*node.name).collect())
}

#[test]
fn a_new_function_counts_as_a_change_to_those_that_name_it() {
    let text = "def f\n  a(new_1)\ndef g\n  new_1_x + my_new_1\n";
    let after = sample::module(&format!("{text}def new_1\n  b\n"));
    assert_eq!(changed(&sample::module(text), &after).unwrap(), "fnew_1");
}

#[test]
fn a_change_to_what_shows_of_a_function_from_outside_may_reach_anything() {
    let (before, mut after) = (sample::module("def f\n  a\n"), sample::module("def f\n  b\n"));
    assert_eq!(changed(&before, &after).unwrap(), "f");
    after.nodes[0].syntax.header.end -= 1;
    assert_eq!(changed(&before, &after), None);
}

#[test]
fn a_module_that_holds_tests_is_an_input_like_any_other_file() {
    let module = sample::module("def f\n  a\n");
    let with_tests = state(&module, &["m"]);
    assert_eq!((with_tests.modules.len(), with_tests.has_all(&[content("m")])), (0, true));
    let more = Sources::new(&[], BTreeSet::new()).state(&Loaded("", Past::default()), [Input::Names]);
    assert_eq!(more.inputs, [(content("m"), String::new()), (Input::Names, String::new())]);
}

/// The module of `text`, none of whose functions is a plain definition.
fn decorated(text: &str) -> Module {
    let mut module = sample::module(text);
    module.nodes.iter_mut().for_each(|node| node.syntax.definition = None);
    module
}

#[test]
fn the_text_of_a_declaration_counts_only_as_a_part_of_the_top() {
    let text = |code: &str, is_declaration| {
        let mut module = decorated(&format!("def f\n  {code}\n"));
        module.nodes[0].syntax.is_declaration = is_declaration;
        Outline::of(&module).functions.into_values().next().unwrap().text
    };
    assert!(text("a", true) == text("b", true) && text("a", false) != text("b", false));
}

#[test]
fn the_top_keeps_the_header_of_a_decorated_function_but_not_its_body_or_the_comments_beside_that() {
    let same = |one: &str, other: &str| have_one_top(&decorated(one), &decorated(other));
    assert!(same("def f\n  a\nx\n", "def f # why\n  b # one\n  c # two\n# three\n\n\nx\n\n"));
    assert!(!same("def f\n  a\n", "def g\n  a\n"));
    let mut nested = sample::module("def f\n  a\ndef g\n  b\n");
    nested.nodes[0].syntax.definition = Some((0..nested.text.len()).into());
    assert!(have_one_top(&nested, &sample::module("")));
}

#[test]
fn the_past_keeps_its_amendments_and_the_flaky_tests_that_are_still_there() {
    let version = Version { state: State::default(), tests: vec![1] };
    let facts = [
        Fact::Version(7, version),
        Fact::Amendment(vec![(Input::Names, "x".into())]),
        Fact::Flaky(1, 7),
        Fact::Flaky(2, 7),
    ];
    let past = Past::from_iter(Past::from_iter(facts.map(Entry)).into_entries(0));
    assert_eq!((past.versions[&7].1.state.inputs.len(), past.flaky), (1, [(1, 7)].into()));
}

/// Each word is a test's digest, after its group and a colon if it has one. `?` marks one that is known, and has not run.
fn tests(words: &str) -> Vec<Test> {
    let test = |word: &str| {
        let status = if word.ends_with('?') { Status::Known } else { Status::Passed };
        let word = word.trim_end_matches('?');
        let (group, digest) =
            word.split_once(':').map_or((None, word), |(group, digest)| (Some(group.to_owned()), digest));
        Test {
            file: group.clone().unwrap_or_default(),
            group,
            digest: digest.into(),
            status,
            ..Default::default()
        }
    };
    words.split(' ').map(test).collect()
}

fn joined(old: &str, new: &str) -> Option<(Joined, String)> {
    let mut all = tests(new);
    Some((Joined::new(&tests(old), &mut all)?, all.iter().map(|test| &*test.digest).collect()))
}

#[test]
fn a_known_group_stands_for_all_its_tests_and_groups_may_come_in_any_order() {
    let (joined, digests) = joined("x:a x:b y:c", "y:c x:? z:d").unwrap();
    let mut reach = Reach { tests: vec![2], users: vec![0, 2], ..Default::default() };
    joined.renumber(&mut reach).unwrap();
    assert_eq!((&*digests, reach.tests, reach.users), ("cabd", vec![3], vec![0, 3]));
}

#[test]
fn tests_with_no_group_must_keep_their_order_whether_they_have_run_or_not() {
    assert!(joined("a b", "a? b").is_some() && joined("a b", "b a?").is_none());
}

#[test]
fn a_new_test_holds_what_the_one_before_it_does() {
    let (mut old, mut new) = (tests("a"), tests("a? b"));
    old[0].held = Held::Private;
    assert!(Joined::new(&old, &mut new).is_some() && new[1].held == Held::Private);
}

#[test]
fn code_that_did_not_run_before_need_not_run_now() {
    let before = Reach { users: vec![0], ..Default::default() };
    assert_eq!(joined("a b", "a? b").unwrap().0.add_known(&Reach::default(), &before), Some(before));
}
