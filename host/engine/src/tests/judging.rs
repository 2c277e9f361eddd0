//! What counts as a kill and as a survival, and when the engine steps back to a slower way.

use sm_model::{ChangedLines, Focus, Outcome, Shard};
use sm_sdk::{End, Held, Lead, Run, RunReport, Start};

use super::{Memory, Scene};
use crate::{Interrupted, Runner};

/// One function with one mutant. Of three tests, only the second runs it.
fn scene() -> Scene {
    Scene::new("def f\n  a + b\n", &[&[], &[0], &[]])
}

fn ending(end: End, run: &Run) -> RunReport {
    let test = (end != End::Passed).then(|| "t1".to_owned());
    RunReport { end, test, ran: 1, loaded: run.overlay.is_some(), start: run.start, ..Default::default() }
}

/// The outcomes when `script` answers each run, and a line for each run such as `mutant Fork [1]`.
/// The leader passes every test.
fn judged(
    scene: &Scene,
    mut script: impl FnMut(&Run) -> RunReport + Send,
) -> (Vec<Option<Outcome>>, Vec<String>) {
    let mut log = Vec::new();
    let runner = |run: &Run| {
        let kind = if run.overlay.is_some() { "mutant" } else { "control" };
        let tests = scene.tests_of(run);
        match run.lead {
            Lead::Dismiss => return ending(End::Passed, run),
            Lead::Advance => {
                log.push(format!("leader {tests:?}"));
                return ending(End::Passed, run);
            }
            Lead::None => log.push(format!("{kind} {:?} {tests:?}", run.start)),
            lead => log.push(format!("{kind} {lead:?} {tests:?}")),
        }
        script(run)
    };
    (scene.outcomes(&mut [runner], &Memory::default()), log)
}

fn mutants_end(end: End) -> impl FnMut(&Run) -> RunReport + Send {
    move |run| ending(if run.overlay.is_some() { end } else { End::Passed }, run)
}

fn is_killed(outcome: &Option<Outcome>) -> bool {
    matches!(outcome, Some(Outcome::Killed { .. }))
}

#[track_caller]
fn reason(outcomes: &[Option<Outcome>]) -> &str {
    let [Some(Outcome::Unknown { reason })] = outcomes else { panic!("{outcomes:?}") };
    reason
}

#[test]
fn a_kill_is_found_in_a_copy_of_the_leader_and_needs_a_repeat_and_a_control() {
    let (outcomes, log) = judged(&scene(), mutants_end(End::Failed));
    assert_eq!(
        outcomes,
        [Some(Outcome::Killed { test: Some("t1".into()), end: End::Failed, detail: "".into() })]
    );
    assert_eq!(log, ["leader [0]", "mutant Fork [1]", "mutant Fork [1]", "control Fork [1]"]);
}

#[test]
fn a_test_that_ran_without_all_before_it_must_fail_in_a_copy_of_the_leader_too() {
    let mut scene = scene();
    scene.baseline.tests[0].held = Held::Private;
    scene.baseline.tests[0].seconds = 1.0;
    let (outcomes, log) = judged(&scene, mutants_end(End::Failed));
    assert!(is_killed(&outcomes[0]));
    assert_eq!(log, ["mutant Warm [1]", "leader [0]", "mutant Borrow [1]", "control Borrow [1]"]);
    let fails_otherwise_alone =
        |run: &Run| RunReport { detail: format!("{:?}", run.lead), ..mutants_end(End::Failed)(run) };
    assert!(judged(&scene, fails_otherwise_alone).1.contains(&"mutant Warm [0, 1, 2]".into()));
    let fails_only_alone = |run: &Run| {
        let is_alone = run.lead == Lead::None && scene.tests_of(run) == [1];
        mutants_end(if is_alone { End::Failed } else { End::Passed })(run)
    };
    let (outcomes, log) = judged(&scene, fails_only_alone);
    assert_eq!((&outcomes[0], &**log.last().unwrap()), (&Some(Outcome::Survived), "mutant Warm [0, 1, 2]"));
}

#[test]
fn a_message_that_differs_by_chance_does_not_call_for_the_whole_suite() {
    let mut scene = scene();
    (scene.baseline.tests[0].held, scene.baseline.tests[0].seconds) = (Held::Private, 1.0);
    let mut name = String::new();
    let names_a_random_file = |run: &Run| {
        name.push('x');
        RunReport { detail: format!("{name} is empty"), ..mutants_end(End::Failed)(run) }
    };
    let (outcomes, mut log) = judged(&scene, names_a_random_file);
    assert!(is_killed(&outcomes[0]));
    log.retain(|line| line.starts_with("mutant"));
    assert_eq!(log, ["mutant Warm [1]", "mutant Borrow [1]", "mutant Borrow [1]"]);
}

#[test]
fn a_failure_or_a_hang_after_the_last_test_kills_only_in_a_fresh_process() {
    for bad in [End::Failed, End::OutOfTime] {
        let outcome = |is_so_when_fresh: bool| {
            let is_bad = |run: &Run| run.overlay.is_some() && (is_so_when_fresh || run.start != Start::Fresh);
            let end = |run: &Run| if is_bad(run) { bad } else { End::Passed };
            judged(&scene(), |run| RunReport { test: None, ..ending(end(run), run) }).0.remove(0)
        };
        assert!(is_killed(&outcome(true)));
        assert_eq!(outcome(false), Some(Outcome::Survived));
    }
}

#[test]
fn the_quickest_test_is_tried_first_until_another_has_killed_a_neighbour() {
    let mut scene = Scene::new("def f\n  a + b + c\n", &[&[0], &[0], &[0], &[0]]);
    scene.baseline.offers_leader = false;
    for (test, seconds) in scene.baseline.tests.iter_mut().zip([1.0, 0.02, 0.01, 1.0]) {
        test.seconds = seconds;
    }
    let mut first_runs = Vec::new();
    let only_one_kills = |run: &Run| {
        let (tests, mutant) = (scene.tests_of(run), run.overlay.as_ref().map(|one| one.edits[0].span.start));
        if mutant.is_some() && first_runs.iter().all(|(other, _)| *other != mutant) {
            first_runs.push((mutant, tests.clone()));
        }
        match mutant.is_some() && tests.contains(&1) {
            true => RunReport { test: Some("t1".into()), ..ending(End::Failed, run) },
            false => ending(End::Passed, run),
        }
    };
    assert!(judged(&scene, only_one_kills).0.iter().all(is_killed));
    assert_eq!(Vec::from_iter(first_runs.into_iter().map(|(_, tests)| tests)), [[2], [1]]);
}

#[test]
fn a_killer_must_fail_beside_the_threads_that_a_copy_of_the_leader_lacks() {
    let mut scene = scene();
    let first = &mut scene.baseline.tests[0];
    (first.held, first.leaves_thread, first.seconds) = (Held::Private, true, 1.0);
    let is_saved_by_the_thread = |run: &Run| {
        mutants_end(if scene.tests_of(run).contains(&0) { End::Passed } else { End::Failed })(run)
    };
    assert_eq!(judged(&scene, is_saved_by_the_thread).0, [Some(Outcome::Survived)]);
}

#[test]
fn a_suspect_that_hangs_is_repeated_only_in_the_copy_of_the_leader_and_must_hang_there_too() {
    let mut scene = scene();
    (scene.baseline.tests[0].held, scene.baseline.tests[0].seconds) = (Held::Private, 1.0);
    let (outcomes, mut log) = judged(&scene, mutants_end(End::OutOfTime));
    assert!(is_killed(&outcomes[0]));
    log.retain(|line| line.starts_with("mutant"));
    assert_eq!(log, ["mutant Warm [1]", "mutant Borrow [1]", "mutant Borrow [1]"]);
    let hangs_by_chance = |run: &Run| match (run.lead, scene.tests_of(run).len()) {
        (Lead::Borrow, _) => mutants_end(End::Failed)(run),
        (_, 1) => mutants_end(End::OutOfTime)(run),
        _ => ending(End::Passed, run),
    };
    assert_eq!(judged(&scene, hangs_by_chance).0, [Some(Outcome::Survived)]);
}

#[test]
fn a_test_that_fails_only_now_and_then_loses_the_kills_that_it_has_made() {
    let mut scene = Scene::new("def f\n  a + b + c\n", &[&[], &[0]]);
    scene.baseline.tests[1].uses_chance = true;
    let mut runs = 0;
    let fails_four_times = |run: &Run| {
        runs += usize::from(run.overlay.is_some());
        mutants_end(if runs <= 4 && run.tolerate.is_empty() { End::Failed } else { End::Passed })(run)
    };
    assert_eq!(judged(&scene, fails_four_times).0, [Some(Outcome::Survived), Some(Outcome::Survived)]);
}

#[test]
fn one_control_serves_many_kills_unless_they_shared_a_process_or_a_resource() {
    let controls = |shared_process: bool, exclusive: bool| {
        let mut scene = Scene::new("def f\n  a + b + c + d\n", &[&[], &[0]]);
        scene.baseline.tests[1].exclusive = exclusive;
        let (_, log) = judged(&scene, |run| RunReport { shared_process, ..mutants_end(End::Failed)(run) });
        log.iter().filter(|line| line.starts_with("control")).count()
    };
    assert_eq!([controls(false, false), controls(true, false), controls(false, true)], [1, 3, 3]);
}

#[test]
fn a_failed_control_leads_to_the_whole_suite_then_to_a_fresh_process_and_then_to_no_signal() {
    let (outcomes, log) = judged(&scene(), |run| ending(End::OutOfMemory, run));
    assert!(reason(&outcomes).starts_with("the tests fail without its mutant too: t1"));
    let runs: Vec<_> = log.iter().filter_map(|line| line.strip_prefix("mutant ")).collect();
    assert_eq!(runs, ["Fork [1]", "Fork [1, 2]", "Warm [0, 1, 2]", "Fresh [0, 1, 2]"]);
}

#[test]
fn a_test_that_cannot_run_alone_still_lets_its_mutant_survive() {
    let scene = scene();
    let needs_the_first =
        |run: &Run| ending(if scene.tests_of(run)[0] == 0 { End::Passed } else { End::Failed }, run);
    assert_eq!(judged(&scene, needs_the_first).0, [Some(Outcome::Survived)]);
}

#[test]
fn nothing_is_concluded_from_a_run_that_shows_nothing() {
    type Script = fn(&Run) -> RunReport;
    let scripts: [(Script, &str); 5] = [
        (|run| RunReport { loaded: false, ..ending(End::Passed, run) }, "the tests never loaded its mutant"),
        (|run| RunReport { loaded: false, ..ending(End::Failed, run) }, "a test failed before its mutant"),
        (|run| RunReport { ran: 0, ..ending(End::Passed, run) }, "no test ran"),
        (|run| ending(End::NotSelected, run), "the test  could not be selected"),
        (|run| ending(End::Fault, run), "the worker failed"),
    ];
    for (script, expected) in scripts {
        assert!(reason(&judged(&scene(), script).0).starts_with(expected), "{expected}");
    }
}

#[test]
fn a_mutant_that_does_not_build_or_is_refused_is_no_kill() {
    assert!(matches!(judged(&scene(), mutants_end(End::NotBuilt)).0[..], [Some(Outcome::NotBuilt { .. })]));
    assert!(matches!(judged(&scene(), mutants_end(End::Refused)).0[..], [Some(Outcome::Refused { .. })]));
}

#[test]
fn a_timeout_by_the_clock_kills_only_if_twice_the_time_is_not_enough() {
    let taking = |seconds: f64| {
        let script = |run: &Run| {
            let is_late = run.overlay.is_some() && run.limits.test_wall_seconds.unwrap() < seconds;
            ending(if is_late { End::OutOfTime } else { End::Passed }, run)
        };
        is_killed(&judged(&scene(), script).0[0])
    };
    assert_eq!([taking(3.0), taking(5.0)], [false, true]);
}

fn at_load() -> Scene {
    let mut scene = scene();
    scene.baseline.coverage.get_mut("m").unwrap().reach.iter_mut().for_each(|reach| reach.at_load = true);
    scene
}

#[test]
fn a_mutant_that_runs_at_load_survives_only_if_it_starts_anew_and_meets_every_test() {
    assert_eq!(judged(&at_load(), mutants_end(End::Passed)).1.last().unwrap(), "mutant Reload [0, 1, 2]");
}

#[test]
fn a_slow_suite_does_not_widen_the_limit_on_loading() {
    let limit = |seconds: f64| {
        let (mut scene, mut limit) = (at_load(), None);
        scene.baseline.tests[0].seconds = seconds;
        judged(&scene, |run| {
            limit = limit.or(run.limits.load_cpu_seconds);
            ending(End::Passed, run)
        });
        limit.unwrap()
    };
    assert_eq!(limit(300.0), limit(0.01));
}

#[test]
fn a_warm_kill_of_a_mutant_that_runs_at_load_must_happen_again_when_it_is_loaded() {
    let (outcomes, log) = judged(&at_load(), mutants_end(End::Failed));
    assert!(is_killed(&outcomes[0]));
    assert_eq!(log[3..], ["control Fork [1]", "mutant Reload [1]"]);
    let fails_only_warm =
        |run: &Run| mutants_end(if run.start == Start::Warm { End::Failed } else { End::Passed })(run);
    assert_eq!(judged(&at_load(), fails_only_warm).0, [Some(Outcome::Survived)]);
}

#[test]
fn a_failure_before_the_first_test_file_needs_no_run_with_the_others() {
    let loads = |file: &'static str| {
        let script = |run: &Run| match run.start {
            Start::Reload if run.overlay.is_some() => {
                RunReport { ran: 0, test: None, file: Some(file.into()), ..ending(End::Failed, run) }
            }
            _ => mutants_end(End::Failed)(run),
        };
        let (outcomes, log) = judged(&at_load(), script);
        assert!(is_killed(&outcomes[0]));
        log.iter().filter(|line| line.starts_with("mutant Reload")).count()
    };
    assert_eq!([loads(""), loads("test_own")], [1, 2]);
}

#[test]
fn a_long_run_is_repeated_and_controlled_by_a_short_one_that_fails_the_same_way() {
    let mut scene = scene();
    (scene.baseline.offers_leader, scene.baseline.startup_seconds) = (false, 2.0);
    scene.baseline.tests[0].seconds = 1.0;
    let log = judged(&scene, mutants_end(End::Failed)).1;
    assert_eq!(log, ["mutant Warm [0, 1, 2]", "mutant Warm [1]", "control Warm [1]"]);
    let fails_alone = |run: &Run| match scene.tests_of(run)[..] {
        [1] => ending(End::Failed, run),
        _ => mutants_end(End::Failed)(run),
    };
    assert_eq!(judged(&scene, fails_alone).1.last().unwrap(), "control Warm [0, 1]");
}

#[test]
fn isolation_takes_no_quicker_way() {
    let (outcomes, log) = judged(&Scene { isolate: true, ..scene() }, mutants_end(End::Failed));
    assert!(is_killed(&outcomes[0]));
    assert_eq!(log, ["mutant Fresh [0, 1, 2]", "mutant Fresh [0, 1, 2]", "control Fresh [0, 1, 2]"]);
}

#[test]
fn state_that_only_the_mutant_leaves_brings_its_tests_together() {
    let mut scene = Scene::new("def f\n  a + b\n", &[&[0], &[0]]);
    scene.baseline.tests[1].seconds = 1.0;
    let script = |run: &Run| {
        let is_noticed = run.overlay.is_some() && scene.tests_of(run) == [0, 1];
        RunReport { writes: vec![7], ..ending(if is_noticed { End::Failed } else { End::Passed }, run) }
    };
    assert!(is_killed(&judged(&scene, script).0[0]));
}

#[test]
fn only_the_mutants_that_are_asked_for_and_that_ran_are_tried() {
    let tried =
        |scene: &Scene| Vec::from_iter(judged(scene, mutants_end(End::Passed)).0.iter().map(Option::is_some));
    let mut scene = Scene::new("def f\n  a + b + c\n  return\ndef unused\n  a + b\n", &[&[0]]);
    assert_eq!(tried(&scene), [true, true, true, false]);
    scene.focus.verdicts_only = true;
    assert_eq!(tried(&scene), [true, false, true, false], "one survivor settles a cell");
    scene.focus.shard = Some(Shard { index: 2, count: 2 });
    assert_eq!(tried(&scene), [false, true, false, false]);
}

#[test]
fn a_run_that_is_cut_short_has_tried_changed_code_first_and_leaves_the_rest_untried() {
    struct OutOfTime<'a>(&'a Scene);
    impl Runner for OutOfTime<'_> {
        fn run(&mut self, run: Run) -> Result<RunReport, Interrupted> {
            if self.0.mutated(&run) == Some(0) { Err(Interrupted) } else { Ok(ending(End::Passed, &run)) }
        }
    }
    let mut scene = Scene::new("def f\n  a + b\ndef g\n  a + b\n", &[&[0], &[1]]);
    let changes = Some([("m".to_owned(), vec![ChangedLines::line(4)])].into());
    scene.most_wanted = Some(Focus { changes, ..Focus::default() });
    assert_eq!(scene.outcomes(&mut [OutOfTime(&scene)], &Memory::default()), [None, Some(Outcome::Survived)]);
}
