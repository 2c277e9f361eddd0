//! What a command takes over from the one before.

use sm_sdk::{End, Lead, Run, Start};

use super::{Memory, Scene, killer};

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
