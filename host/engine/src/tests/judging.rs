//! Each clause of the rule, against a runner that follows a script.

use sm_model::Outcome;
use sm_sdk::{End, Lead, Run, RunReport, Start};

use super::{Memory, Scene, ends_if, killer};

const ONE: &str = "def f\n  a + b\n";
const TWO: &str = "def f\n  a + b\ndef g\n  a + b\n";

/// The outcomes, and each run that was made for them.
fn judged(
    scene: &Scene,
    mut script: impl FnMut(&Run) -> RunReport + Send,
) -> (Vec<Option<Outcome>>, Vec<Run>) {
    let mut runs = Vec::new();
    let runner = |run: &Run| {
        runs.push(run.clone());
        script(run)
    };
    (scene.outcomes(&mut [runner], &Memory::default()), runs)
}

/// The outcome of the one mutant, in a suite of one test, if each run that has it ends as `report` says.
fn outcome_of(report: impl Fn(&Run) -> RunReport + Sync) -> Outcome {
    let scene = Scene::new(ONE, &[&[0]]);
    let script = |run: &Run| match scene.mutated(run).is_empty() {
        true => RunReport { turns: 1000, ..scene.report(run, |_| End::Passed) },
        false => RunReport { start: run.start, ..report(run) },
    };
    judged(&scene, script).0.remove(0).unwrap()
}

fn ending(end: End) -> RunReport {
    RunReport {
        end,
        test: (end != End::Passed).then(|| "t0".into()),
        ran: 1,
        loaded: true,
        ..Default::default()
    }
}

#[test]
fn a_kill_is_repeated_and_has_a_control() {
    let scene = Scene::new(ONE, &[&[0]]);
    let (outcomes, runs) =
        judged(&scene, |run| scene.report(run, |_| ends_if(run.overlay.is_some(), End::Failed)));
    assert_eq!(killer(&outcomes[0]), Some("t0"));
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.overlay.is_some())), [true, true, false]);
}

#[test]
fn kills_after_a_skip_share_one_pass() {
    let scene = Scene::new(TWO, &[&[0, 1], &[], &[0], &[1]]);
    let script = |run: &Run| {
        scene.report(run, |test| ends_if(scene.mutated(run).contains(&test.wrapping_sub(2)), End::Failed))
    };
    let (outcomes, runs) = judged(&scene, script);
    assert_eq!([killer(&outcomes[0]), killer(&outcomes[1])], [Some("t2"), Some("t3")]);
    let advances = runs
        .iter()
        .filter(|run| run.lead == Lead::Advance)
        .map(|run| (scene.tests_of(run), run.carried.len()));
    assert_eq!(Vec::from_iter(advances), [(vec![0, 1], 0), (vec![2], 0), (vec![0, 1], 2), (vec![2], 1)]);
}

#[test]
fn survivors_share_one_fresh_run_of_the_whole_suite() {
    let scene = Scene::new(TWO, &[&[0], &[1], &[]]);
    let (outcomes, runs) = judged(&scene, |run| scene.report(run, |_| End::Passed));
    assert_eq!(outcomes, [Some(Outcome::Survived), Some(Outcome::Survived)]);
    let fresh =
        runs.iter().filter(|run| run.start == Start::Fresh).map(|run| (run.carried.len(), &run.tests));
    assert_eq!(Vec::from_iter(fresh), [(2, &None)]);
}

#[test]
fn a_test_that_fails_after_any_edit_proves_nothing() {
    let scene = Scene::new(ONE, &[&[0], &[]]);
    let script =
        |run: &Run| scene.report(run, |test| ends_if(test == 1 && !run.carried.is_empty(), End::Failed));
    assert_eq!(judged(&scene, script).0, [Some(Outcome::Survived)]);
}

#[test]
fn a_failure_whose_control_fails_is_no_kill() {
    let scene = Scene::new(ONE, &[&[0]]);
    let (outcomes, _) = judged(&scene, |run| scene.report(run, |_| End::Crashed));
    assert!(matches!(outcomes[0], Some(Outcome::Unknown { .. })), "{outcomes:?}");
}

#[test]
fn a_test_that_fails_only_once_kills_nothing() {
    let (scene, mut has_failed) = (Scene::new(ONE, &[&[0], &[0]]), false);
    let script =
        |run: &Run| scene.report(run, |_| ends_if(!std::mem::replace(&mut has_failed, true), End::Failed));
    let (outcomes, runs) = judged(&scene, script);
    assert_eq!(
        (&outcomes[0], &runs[runs.len() - 1].tolerate[..]),
        (&Some(Outcome::Survived), &["t0".to_owned()][..])
    );
}

#[test]
fn a_run_that_shows_nothing_settles_nothing() {
    let is_unknown = |report: RunReport| matches!(outcome_of(|_| report.clone()), Outcome::Unknown { .. });
    assert!(is_unknown(ending(End::Fault)) && is_unknown(ending(End::NotSelected)));
    assert!(is_unknown(RunReport { ran: 0, ..ending(End::Passed) }));
    assert!(
        [End::Passed, End::Failed]
            .into_iter()
            .all(|end| is_unknown(RunReport { loaded: false, ..ending(end) }))
    );
    assert!(matches!(outcome_of(|_| ending(End::NotBuilt)), Outcome::NotBuilt { .. }));
    assert!(matches!(outcome_of(|_| ending(End::Refused)), Outcome::Refused { .. }));
}

#[test]
fn a_busy_mutant_gets_ten_times_as_long_unless_a_count_shows_an_endless_loop() {
    let is_killed = |turns: u64, seconds: f64| {
        let report = |run: &Run| {
            let is_late = run.overlay.is_some() && run.limits.test_cpu_seconds < Some(seconds);
            RunReport { turns, loop_name: Some("f".into()), ..ending(ends_if(is_late, End::OutOfCpu)) }
        };
        outcome_of(report) != Outcome::Survived
    };
    // The real code turns 1,000 times.
    assert_eq!(
        [is_killed(0, 5.0), is_killed(999_000, 5.0), is_killed(1_000_000, 5.0), is_killed(0, 50.0)],
        [false, false, true, true]
    );
}

#[test]
fn a_mutant_that_runs_at_load_is_killed_only_where_it_was_loaded() {
    let mut scene = Scene::new(ONE, &[&[], &[0]]);
    scene.baseline.coverage.get_mut("m").unwrap().reach.iter_mut().for_each(|reach| reach.at_load = true);
    let mut is_loaded = false;
    let script = |run: &Run| {
        is_loaded = run.start != Start::Warm || is_loaded && run.lead == Lead::Fork;
        scene.report(run, |_| ends_if(run.overlay.is_some() && !is_loaded, End::Failed))
    };
    assert_eq!(judged(&scene, script).0, [Some(Outcome::Survived)]);
}

#[test]
fn isolation_takes_no_quicker_way() {
    let scene = Scene { isolate: true, ..Scene::new(TWO, &[&[0], &[1]]) };
    let (outcomes, runs) =
        judged(&scene, |run| scene.report(run, |test| ends_if(scene.mutated(run) == [test], End::Failed)));
    assert_eq!([killer(&outcomes[0]), killer(&outcomes[1])], [Some("t0"), Some("t1")]);
    assert!(runs.iter().all(|run| run.start == Start::Fresh && run.tests.is_none()));
}
