//! Which outcomes outlive an edit.

use sm_sdk::{End, Run, RunReport, Visit};

use super::{Memory, Scene};

/// `killed` and `survivor` each call `helper` in one of their tests. `other` calls nothing.
const TEXT: &str =
    "LIMIT = 1\ndef killed\n  a + b\ndef survivor\n  c + d\ndef helper\n  one\ndef other\n  e + f\n";
const CALLS: [&[usize]; 4] = [&[0, 2], &[1], &[1, 2], &[3]];

/// Maps `scene`, and gives each run of a mutant as its function's name and its tests.
fn runs(scene: &Scene, store: &Memory, tracks_calls: bool) -> Vec<String> {
    let mut log = Vec::new();
    let runner = |run: &Run| {
        let (tests, mutated) = (scene.tests_of(run), scene.mutated(run));
        log.extend(mutated.map(|node| format!("{} {tests:?}", scene.module.nodes[node].name)));
        let visit = |(place, node): (usize, &usize)| {
            let line = scene.module.line(scene.module.nodes[*node].syntax.span.start);
            Visit { path: "m".into(), line, tests: vec![place], ..Default::default() }
        };
        let calls = tests
            .iter()
            .enumerate()
            .flat_map(|(place, &test)| CALLS[test].iter().map(move |node| (place, node)));
        let killer = mutated.filter(|node| [0, 3].contains(node) && tests.contains(node));
        RunReport {
            end: if killer.is_some() { End::Failed } else { End::Passed },
            test: killer.map(|test| format!("t{test}")),
            ran: tests.len(),
            loaded: true,
            start: run.start,
            entered: tracks_calls.then(Default::default),
            visits: calls.map(visit).collect(),
            ..Default::default()
        }
    };
    assert_eq!(scene.outcomes(&mut [runner], store).iter().flatten().count(), 3);
    log.sort();
    log.dedup();
    log
}

/// The runs that are needed after `old` becomes `new`, in an `environment`.
fn runs_after(old: &str, new: &str, environment: &'static str, tracks_calls: bool) -> Vec<String> {
    let text = TEXT.replace(old, new);
    runs(&Scene::new(&text, &CALLS), &first_map(tracks_calls).next(environment, &text), tracks_calls)
}

fn first_map(tracks_calls: bool) -> Memory {
    let store = Memory::default().next("same", TEXT);
    runs(&Scene::new(TEXT, &CALLS), &store, tracks_calls);
    store
}

fn functions(runs: Vec<String>) -> Vec<String> {
    let mut names: Vec<_> = runs.iter().map(|run| run.split(' ').next().unwrap().to_owned()).collect();
    names.dedup();
    names
}

#[test]
fn with_no_edit_nothing_runs() {
    assert_eq!(runs_after("", "", "same", true), [""; 0]);
}

#[test]
fn an_edit_undoes_the_kills_that_entered_it_and_rechecks_a_survivor_with_the_tests_that_do() {
    assert_eq!(runs_after("one", "two\n  three", "same", true), ["killed [0]", "survivor [2]"]);
}

#[test]
fn an_edit_undoes_the_outcomes_of_its_own_function() {
    assert_eq!(functions(runs_after("+ f", "+ g", "same", true)), ["other"]);
}

#[test]
fn any_other_change_and_a_run_whose_calls_are_unknown_undo_everything() {
    let all = ["killed", "other", "survivor"];
    assert_eq!(functions(runs_after("LIMIT = 1", "LIMIT = 2", "same", true)), all);
    assert_eq!(functions(runs_after("", "", "another", true)), all);
    assert_eq!(functions(runs_after("one", "two", "same", false)), all);
}

#[test]
fn an_outcome_that_is_not_known_is_not_kept() {
    let (scene, store) = (Scene::new(TEXT, &CALLS), Memory::default().next("same", TEXT));
    scene.outcomes(&mut [|_: &Run| RunReport::default()], &store);
    assert_eq!(functions(runs(&scene, &store.next("same", TEXT), true)).len(), 3);
}

#[test]
fn a_new_function_undoes_only_what_names_it() {
    assert_eq!(runs_after("e + f\n", "e + f\n\n# New.\ndef new\n  one\n", "same", true), [""; 0]);
    assert_eq!(functions(runs_after("e + f\n", "e + f\ndef e\n  one\n", "same", true)), ["other"]);
}

#[test]
fn a_changed_test_undoes_its_own_kills_and_meets_the_survivors_that_it_runs() {
    let after = |test: usize| {
        let mut scene = Scene::new(TEXT, &CALLS);
        scene.baseline.tests[test].digest = "another".into();
        runs(&scene, &first_map(true).next("same", TEXT), true)
    };
    assert_eq!([after(0), after(1)], [["killed [0]"], ["survivor [1]"]]);
}
