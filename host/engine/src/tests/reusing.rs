//! What a command takes over from the one before.

use sm_model::Outcome;
use sm_sdk::{End, Lead, Run, RunReport, Start};

use super::{Memory, Scene, killer};
use crate::{Entry, Input, Store};

/// `t0` kills the mutant of `f`. That of `g` survives `t1` and `t2`.
const TEXT: &str = "def f\n  a + b\ndef g\n  a + b\ndef h\n  x\n";
const CALLS: &[&[usize]] = &[&[0], &[1], &[1, 2]];

/// Each run with a mutant that `scene` takes, with `store`: the functions, and the tests or else `whole`.
fn runs(scene: &Scene, store: &Memory) -> Vec<String> {
    let mut runs = Vec::new();
    let runner = |run: &Run| {
        let (mutated, tests) = (scene.mutated(run), scene.tests_of(run));
        if !mutated.is_empty() && run.lead != Lead::Advance {
            runs.push(format!(
                "{mutated:?} {}",
                if run.start == Start::Fresh { "whole".into() } else { format!("{tests:?}") }
            ));
        }
        scene.report(run, |test| if test == 0 && mutated.contains(&0) { End::Failed } else { End::Passed })
    };
    assert_eq!(killer(&scene.outcomes(&mut [runner], store)[0]), Some("t0"));
    runs.sort();
    runs.dedup();
    runs
}

fn runs_after(environment: &'static str, text: &str, change: impl Fn(&mut Scene)) -> Vec<String> {
    let (store, mut scene) = (Memory::default().next("one", TEXT), Scene::new(text, CALLS));
    assert_eq!(runs(&Scene::new(TEXT, CALLS), &store), ["[0] [0]", "[1] [1, 2]", "[1] whole"]);
    change(&mut scene);
    runs(&scene, &store.next(environment, text))
}

#[test]
fn with_no_change_nothing_runs() {
    assert!(runs_after("one", TEXT, |_| {}).is_empty());
}

#[test]
fn after_an_edit_a_kill_is_confirmed_and_a_survivor_meets_the_tests_that_run_the_edit_and_then_all() {
    let expected = ["[0] [0, 1, 2]", "[1] [2]", "[1] whole"];
    assert_eq!(runs_after("one", &TEXT.replace('x', "y"), |_| {}), expected);
    assert_eq!(runs_after("one", TEXT, |scene| scene.baseline.tests[2].digest += "edited"), expected);
}

#[test]
fn in_another_environment_a_survivor_is_searched_anew() {
    assert_eq!(runs_after("other", TEXT, |_| {}), ["[0] [0, 1, 2]", "[1] [1, 2]", "[1] whole"]);
}

#[test]
fn a_first_answer_only_searches() {
    assert_eq!(runs_after("one", &TEXT.replace('x', "y"), |scene| scene.may_postpone = true), ["[1] [2]"]);
}

/// The store that `first` leaves, for a later command on `text`.
fn left_by(first: &Scene, script: impl FnMut(&Run) -> RunReport + Send, text: &str) -> Memory {
    let store = Memory::default().next("one", &first.module.text);
    first.outcomes(&mut [script], &store);
    store.next("one", text)
}

const KILL: &[(usize, usize)] = &[(0, 0)];

#[test]
fn a_kill_by_an_unchanged_test_needs_no_repeat_and_stands_in_a_first_answer() {
    let (first, text) = (Scene::new(TEXT, CALLS), TEXT.replace('x', "y"));
    let mut scene = Scene::new(&text, CALLS);
    let store = || left_by(&first, first.kills(KILL), &text);
    scene.plays_after(
        store,
        scene.kills(KILL),
        "[1 known, 1 to confirm], advance - 0, fork g 2, dismiss, warm f * ✗0, warm - 0,
         f killed by t0,
         written g *, g survived",
    );
    scene.isolate = true;
    scene.plays_after(
        store,
        scene.kills(KILL),
        "fresh f * ✗0, fresh f * ✗0, fresh - *, f killed by t0, fresh g *, g survived",
    );
    (scene.isolate, scene.may_postpone) = (false, true);
    let (_, tried) = scene.tried(&mut [scene.kills(KILL)], &store(), &());
    assert_eq!(tried.postponed, 2);
}

#[test]
fn outcomes_outlive_many_commands_and_a_move_of_their_function() {
    let first = Scene::new(TEXT, CALLS);
    let second = || {
        let store = left_by(&first, first.kills(KILL), TEXT);
        first.outcomes(&mut [first.kills(&[])], &store);
        store
    };
    first.plays_after(|| second().next("one", TEXT), first.kills(&[]), "[2 known, 0 to confirm]");
    let text = format!("def new\n  y\n{}", TEXT.replace('x', "new"));
    let moved = Scene::new(&text, &[&[1], &[2], &[2, 3]]);
    moved.plays_after(
        || second().next("one", &text),
        moved.kills(&[(1, 0)]),
        "[1 known, 1 to confirm], advance - 0, fork g 2, dismiss, warm f * ✗0, warm - 0,
         f killed by t0,
         written g *, g survived",
    );
}

#[test]
fn an_edited_function_and_an_unknown_outcome_are_tried_anew() {
    let (first, text) = (Scene::new(TEXT, CALLS), TEXT.replacen('b', "c", 1));
    let scene = Scene::new(&text, CALLS);
    scene.plays_after(
        || left_by(&first, first.kills(KILL), &text),
        scene.kills(KILL),
        "[1 known, 0 to confirm], warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0,
         written g *, g survived",
    );
    first.plays_after(
        || left_by(&first, |_| RunReport::default(), TEXT),
        first.kills(KILL),
        "warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0,
         advance - 0, fork g 12, dismiss, written g *, g survived",
    );
}

#[test]
fn a_kill_in_a_group_stands_while_that_group_is_the_same() {
    let grouped = |edited| {
        Scene::new(TEXT, CALLS)
            .in_groups(2)
            .with_tests(|index, test| test.digest += ["", "!"][usize::from(index == edited)])
    };
    let (first, other_edited, own_edited) = (grouped(9), grouped(2), grouped(1));
    let store = || left_by(&first, first.kills(KILL), TEXT);
    other_edited.plays_after(
        store,
        first.kills(KILL),
        "[1 known, 0 to confirm], warm g 2, written g *, g survived",
    );
    own_edited.plays_after(
        store,
        first.kills(KILL),
        "[1 known, 1 to confirm], warm g 01, warm f 01 ✗0, warm - 01, f killed by t0,
         written g *, g survived",
    );
}

#[test]
fn a_killer_is_found_again_by_its_name_or_else_by_its_id() {
    let calls: &[&[usize]] = &[&[0], &[0]];
    let first = Scene::new(TEXT, calls).in_groups(1);
    let store = || left_by(&first, first.kills(&[(0, 1)]), TEXT).next("other", TEXT);
    let swapped =
        Scene::new(TEXT, calls).in_groups(1).with_tests(|index, test| test.name = format!("t{}", 1 - index));
    swapped.plays_after(
        store,
        first.kills(&[(0, 0), (0, 1)]),
        "[1 known, 1 to confirm], warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t1",
    );
    let renamed = Scene::new(TEXT, calls).in_groups(1).with_tests(|_, test| test.name += "b");
    renamed.plays_after(
        store,
        first.kills(&[(0, 0), (0, 1)]),
        "[1 known, 1 to confirm], warm f 1 ✗1, warm f 1 ✗1, warm - 1, f killed by t1b",
    );
}

#[test]
fn a_flaky_test_is_remembered_until_it_or_its_code_changes() {
    let first = Scene::new(TEXT, CALLS);
    let is_flaky = |text: &str, scene: Scene| {
        let mut has_failed = false;
        let once =
            |run: &Run| first.kills(if std::mem::replace(&mut has_failed, true) { &[] } else { KILL })(run);
        scene.tried(&mut [scene.kills(&[])], &left_by(&first, once, text).next("one", text), &()).1.flaky
            == ["t0"]
    };
    let edited = TEXT.replacen('b', "c", 1);
    assert!(is_flaky(TEXT, Scene::new(TEXT, CALLS)) && !is_flaky(&edited, Scene::new(&edited, CALLS)));
    assert!(!is_flaky(TEXT, Scene::new(TEXT, CALLS).with_tests(|_, test| test.digest += "!")));
}

#[test]
fn a_file_that_only_a_mutant_read_counts_too_and_so_does_one_that_is_read_for_the_first_time() {
    let (scene, data) = (Scene::new(TEXT, CALLS), Input::Content("data".into()));
    let is_known = |store: &Memory| {
        scene.outcomes(&mut [|_: &Run| RunReport::default()], store)[1] == Some(Outcome::Survived)
    };
    let amended = || {
        let store = Memory::default().next("one", TEXT);
        scene.outcomes(&mut [scene.kills(KILL)], &store);
        store.add(Entry::amendment(vec![(data.clone(), String::new())]));
        let store = store.next("one", TEXT);
        assert!(is_known(&store));
        store.next("one", TEXT)
    };
    assert!(!is_known(&Memory { others: vec![(data.clone(), "new")], ..amended() }));
    let with = |input| Memory { others: vec![(input, "new")], ..left_by(&scene, scene.kills(KILL), TEXT) };
    assert_eq!([is_known(&with(data.clone())), is_known(&with(Input::Names))], [false, true]);
}

#[test]
fn the_past_keeps_only_its_latest_records_of_functions_that_are_still_there() {
    let (first, text) = (Scene::new(TEXT, CALLS), TEXT.replacen('b', "c", 1));
    let count = |most| left_by(&first, first.kills(KILL), TEXT).past.into_entries(most).count();
    assert_eq!([0, 1, 9].map(count), [0, 2, 3]);
    let store = left_by(&first, first.kills(KILL), &text);
    Scene::new(&text, CALLS).outcomes(&mut [|_: &Run| RunReport::default()], &store);
    assert_eq!(store.next("one", &text).past.into_entries(9).count(), 2);
    let store = Memory::default();
    first.outcomes(&mut [first.kills(KILL)], &store);
    assert_eq!(store.added.into_inner().unwrap().len(), 0);
}

#[test]
fn a_survivor_is_searched_in_the_tests_that_use_an_edit_and_anew_if_that_runs_at_load() {
    let text = TEXT.replace('x', "y");
    let with_body = |change: fn(&mut sm_sdk::Reach)| {
        runs_after("one", &text, |scene| change(&mut scene.baseline.coverage.get_mut("m").unwrap().reach[5]))
    };
    assert_eq!(with_body(|reach| reach.users = vec![1])[1], "[1] [1, 2]");
    assert_eq!(with_body(|reach| reach.at_load = true)[1], "[1] [1, 2]");
}

#[test]
fn an_edit_to_the_first_test_counts_like_any_other() {
    let calls: &[&[usize]] = &[&[1], &[1]];
    let (first, edited) = (
        Scene::new(TEXT, calls),
        Scene::new(TEXT, calls).with_tests(|index, test| test.digest += ["!", ""][index]),
    );
    edited.plays_after(
        || left_by(&first, first.kills(&[]), TEXT),
        first.kills(&[]),
        "warm g 0, written g *, g survived",
    );
}

#[test]
fn when_only_verdicts_are_wanted_an_old_survivor_is_tried_first_and_spares_its_cell() {
    let text = "def f\n  a + b + c\n";
    let mut scene = Scene::new(text, &[&[0]]);
    let first_is_killed = |scene: &Scene, run: &Run| {
        let has_first =
            run.overlay.iter().any(|mutant| mutant.edits == scene.module.sites[0].mutants[0].edits);
        scene.report(run, |_| super::ends_if(has_first, End::Failed))
    };
    let store = left_by(&scene, |run| first_is_killed(&scene, run), text).next("other", text);
    scene.focus = sm_model::Focus::verdicts();
    assert_eq!(
        scene.outcomes(&mut [|run: &Run| first_is_killed(&scene, run)], &store),
        [None, Some(Outcome::Survived)]
    );
}

#[test]
fn a_first_answer_keeps_no_kill_whose_test_runs_an_edit() {
    let calls: &[&[usize]] = &[&[0, 2]];
    let (first, text) = (Scene::new(TEXT, calls), TEXT.replace('x', "y"));
    let scene = Scene { may_postpone: true, ..Scene::new(&text, calls) };
    let outcomes = scene.outcomes(&mut [scene.kills(&[])], &left_by(&first, first.kills(KILL), &text));
    assert_eq!(outcomes[0], Some(Outcome::Survived));
}

#[test]
fn a_first_answer_keeps_no_outcome_of_a_function_that_has_been_edited() {
    let (first, text) = (Scene::new(TEXT, CALLS), TEXT.replacen('b', "c", 1));
    let scene = Scene { may_postpone: true, ..Scene::new(&text, &[&[], &[0]]) };
    let store = left_by(&first, first.kills(KILL), &text);
    scene.with_parts(|runs, modules, all| {
        let reaches = [crate::Reaches::new(&modules[0], &scene.baseline.coverage["m"])];
        let reuse = crate::reuse::Reuse::open(&store, modules, &reaches, runs);
        assert_eq!((reuse.last_outcome(&all[0]), reuse.survived_last(&all[0])), (None, false));
        let before = crate::lock(&store.added).len();
        [0, 0].into_iter().for_each(|test| reuse.keep_flaky(test));
        assert_eq!(crate::lock(&store.added).len(), before + 1);
    });
}

#[test]
fn after_an_edit_elsewhere_a_delay_and_a_mutant_that_no_test_runs_begin_anew() {
    let first = Scene::new(TEXT, CALLS);
    for (text, is_kept) in [(TEXT.replace('x', "y"), false), (TEXT.to_owned(), true)] {
        let (scene, store) = (Scene::new(&text, CALLS), left_by(&first, first.kills(KILL), &text));
        scene.with_parts(|runs, modules, all| {
            let reaches = [crate::Reaches::new(&modules[0], &scene.baseline.coverage["m"])];
            let reuse = crate::reuse::Reuse::open(&store, modules, &reaches, runs);
            let [mut delay, mut idle] = [all[0].clone(), all[0].clone()];
            (delay.timing_tests, idle.is_exercised) = (vec![0], false);
            assert_eq!([delay, idle].map(|one| reuse.recall(&one).is_some()), [is_kept; 2]);
            // What is recalled is kept again, with this version.
            assert_eq!(crate::lock(&store.added).len(), if is_kept { 3 } else { 1 });
        });
    }
}
