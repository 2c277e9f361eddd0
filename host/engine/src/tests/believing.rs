//! When one run is believed, which control it gets, and which test is taken for flaky.

use std::sync::atomic::Ordering;

use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, Overlay, Run, RunReport, Start};

use super::{Scene, functions};
use crate::locks::Isolation;
use crate::rule::{Finding, Rule};
use crate::runs::{Attempt, Runs};
use crate::step::Step;
use crate::{Batch, delays};

/// Three tests, which all run the one function.
pub fn three() -> Scene {
    Scene::new(&functions(1), &[&[0][..]; 3])
}

/// How a run ends: in the test with this index, if any, and after so many.
pub fn ending(end: End, test: Option<usize>, ran: usize) -> RunReport {
    RunReport {
        end,
        test: test.map(|test| format!("t{test}")),
        ran,
        start: Start::Warm,
        loaded: true,
        ..Default::default()
    }
}

pub fn passed() -> RunReport {
    ending(End::Passed, None, 1)
}

fn failed(test: usize) -> RunReport {
    ending(End::Failed, Some(test), 1)
}

fn with_rule<T>(scene: &Scene, look: impl FnOnce(&Rule<'_>, &Overlay) -> T) -> T {
    scene.with_parts(|runs, _, all| look(&Rule::new(runs), &all[0].overlay))
}

fn only<'a>(mutant: &'a Overlay, tests: &[usize], start: Start) -> Attempt<'a> {
    Attempt::new(Some(mutant), Batch::Only(tests.into()), start)
}

/// What `attempt` shows, and the runs for that, if those with its mutant end as `broken` and the others as `real`.
fn judge(rule: &Rule<'_>, attempt: &Attempt<'_>, broken: &RunReport, real: &RunReport) -> (String, Vec<Run>) {
    let mut made = Vec::new();
    let mut runner = |run: &Run| {
        made.push(run.clone());
        let report = if run.overlay.is_some() { broken } else { real };
        RunReport { start: run.start.max(report.start), ..report.clone() }
    };
    let shown = match rule.judge(&mut runner, attempt).unwrap() {
        Finding::Settled(Outcome::Killed { test, .. }, _) => format!("killed {}", test.unwrap_or_default()),
        Finding::Doubt(_) => "doubt".into(),
        Finding::FailedAfterSkip(_) => "skip".into(),
        Finding::TooSlow => "slow".into(),
        _ => "other".into(),
    };
    (shown.trim().into(), made)
}

/// The tests of each control among `made`.
fn controls(made: &[Run]) -> Vec<String> {
    let real = made.iter().filter(|run| run.overlay.is_none());
    real.map(|run| run.tests.as_ref().map_or("*".into(), |tests| tests.concat())).collect()
}

#[test]
fn a_run_that_another_will_check_is_not_repeated() {
    with_rule(&three(), |rule, mutant| {
        let count = |attempt: Attempt<'_>, broken| {
            let (shown, made) = judge(rule, &attempt, &broken, &passed());
            format!("{shown} {}", made.len())
        };
        let plain = only(mutant, &[0], Start::Warm);
        assert_eq!(
            count(Attempt { is_hasty: true, ..plain.clone() }, ending(End::OutOfTime, Some(0), 1)),
            "slow 1"
        );
        assert_eq!(count(only(mutant, &[1], Start::Warm), ending(End::OutOfCpu, Some(1), 1)), "skip 1");
        let colder = RunReport { start: Start::Fresh, ..ending(End::Crashed, Some(0), 1) };
        assert_eq!(count(Attempt { lacks_history: true, ..plain }, colder), "killed t0 3");
    });
}

#[test]
fn a_flaky_test_kills_nothing_and_a_run_that_leaves_it_out_is_unbroken() {
    with_rule(&three().without_leader(), |rule, mutant| {
        rule.runs.flakiness.note(0);
        assert_eq!(judge(rule, &only(mutant, &[1], Start::Warm), &failed(1), &passed()).0, "killed t1");
        let crashed = ending(End::Crashed, Some(0), 1);
        assert_eq!(judge(rule, &only(mutant, &[0], Start::Warm), &crashed, &passed()).0, "doubt");
    });
    three().in_groups(1).with_parts(|runs, _, _| {
        runs.flakiness.note(0);
        assert_eq!(runs.left_out(), [].into());
    });
}

#[test]
fn a_failure_outside_any_test_counts_at_load_in_a_whole_fresh_run_and_in_a_group() {
    let shown = |scene: Scene, start, report| {
        with_rule(&scene, |rule, mutant| judge(rule, &only(mutant, &[0], start), &report, &passed()).0)
    };
    let outside = |ran| ending(End::Failed, None, ran);
    let doubted = [(Start::Warm, 0), (Start::Reload, 1), (Start::Fresh, 1)];
    assert_eq!(doubted.map(|(start, ran)| shown(three(), start, outside(ran))), ["doubt"; 3]);
    assert_eq!(shown(three(), Start::Reload, outside(0)), "killed");
    assert_eq!(shown(three().in_groups(1), Start::Warm, failed(9)), "killed t9");
}

#[test]
fn only_steady_failures_at_load_earn_trust_and_that_serves_no_others() {
    let after = |trust, ran, is_steady: bool| {
        with_rule(&three(), |rule, mutant| {
            (0..trust).for_each(|_| rule.runs.flakiness.note_loading(true));
            let mut tries = 0;
            let mut runner = |run: &Run| {
                tries += usize::from(run.overlay.is_some());
                let has_failed = run.overlay.is_some() && (is_steady || tries == 1);
                RunReport {
                    start: run.start,
                    ..if has_failed { ending(End::Failed, None, ran) } else { passed() }
                }
            };
            rule.judge(&mut runner, &Attempt::new(Some(mutant), Batch::ALL, Start::Fresh)).unwrap();
            (tries, rule.runs.flakiness.trusts_loading())
        })
    };
    assert_eq!([after(5, 0, true), after(6, 0, true)], [(2, true), (1, true)]);
    assert_eq!([after(5, 0, false), after(5, 1, true), after(6, 1, true)], [(2, false); 3]);
}

#[test]
fn a_failure_outside_any_test_has_all_its_tests_for_a_control_and_serves_no_other() {
    let mut scene = three().in_groups(1);
    scene.baseline.offers_leader = true;
    with_rule(&scene, |rule, mutant| {
        for (start, ran) in [(Start::Warm, 0), (Start::Warm, 0), (Start::Reload, 1)] {
            let made =
                judge(rule, &only(mutant, &[0, 1], start), &ending(End::Failed, None, ran), &passed()).1;
            assert_eq!(controls(&made), ["t0t1"]);
        }
    });
    with_rule(&three(), |rule, mutant| {
        let made =
            judge(rule, &only(mutant, &[1, 2], Start::Reload), &ending(End::Failed, None, 0), &passed()).1;
        assert_eq!(controls(&made), ["t1t2"]);
    });
}

#[test]
fn a_control_serves_no_other_group_and_no_other_copy_of_a_leader_that_holds_something() {
    with_rule(&three().in_groups(1), |rule, mutant| {
        let of = |attempt: Attempt<'_>, test| {
            controls(&judge(rule, &attempt, &failed(test), &passed()).1).concat()
        };
        assert_eq!([1, 0, 0].map(|test| of(only(mutant, &[test], Start::Warm), test)), ["t1", "t0", ""]);
        let whole = of(Attempt::new(Some(mutant), Batch::ALL, Start::Fresh), 0);
        assert_eq!([whole, of(only(mutant, &[0], Start::Fresh), 0)], ["*", "t0"]);
    });
    with_rule(&three().with_tests(|_, test| test.held = Held::Private), |rule, mutant| {
        let attempt = only(mutant, &[1], Start::Warm).at(1);
        assert_eq!([(); 2].map(|()| controls(&judge(rule, &attempt, &failed(1), &passed()).1)), [["t1"]; 2]);
    });
}

#[test]
fn in_a_used_process_a_control_splits_its_group_only_after_the_killer() {
    with_rule(&three().in_groups(2), |rule, mutant| {
        let splits = |killer| {
            let report = RunReport { shared_process: true, ..failed(killer) };
            judge(rule, &only(mutant, &[0, 1], Start::Warm), &report, &passed())
                .1
                .pop()
                .unwrap()
                .splits_groups
        };
        assert_eq!([0, 1].map(splits), [true, false]);
    });
}

#[test]
fn a_test_that_fails_its_control_is_not_flaky_in_a_copy_or_in_a_used_process() {
    for (position, shared_process) in [(1, false), (0, true)] {
        with_rule(&three(), |rule, mutant| {
            let report = RunReport { shared_process, ..failed(position) };
            let shown = judge(rule, &only(mutant, &[position], Start::Warm).at(position), &report, &report).0;
            assert_eq!((&*shown, rule.runs.flakiness.tests()), ("doubt", [].into()));
        });
    }
}

#[test]
fn a_loop_is_endless_only_by_a_count_on_real_code_that_passes_after_the_same_start() {
    let made = |turns, real: RunReport| {
        let stopped = RunReport {
            turns,
            loop_name: Some("f".into()),
            start: Start::Fresh,
            ..ending(End::OutOfCpu, Some(0), 1)
        };
        let made = with_rule(&three(), |rule, mutant| {
            judge(rule, &only(mutant, &[0], Start::Warm), &stopped, &real).1
        });
        let counts = Vec::from_iter(made.iter().filter(|run| run.counts_loop.is_some()).map(|run| run.start));
        (counts, made.iter().filter(|run| run.overlay.is_some()).count())
    };
    assert_eq!(made(10, passed()), (vec![], 2));
    assert_eq!(made(1 << 20, passed()), (vec![Start::Fresh], 1));
    assert_eq!(made(1 << 20, ending(End::Fault, None, 0)), (vec![Start::Fresh], 2));
}

#[test]
fn after_a_long_run_its_killer_earns_trust_by_itself_if_it_passes_so_on_the_real_code() {
    let repeats = |scene: Scene, position, seconds, ends: &[RunReport]| {
        with_rule(&scene.with_tests(|_, test| test.uses_chance = true), |rule, mutant| {
            (0..4).for_each(|_| rule.runs.flakiness.note_repeat(1));
            let mut ends = ends.iter();
            let mut runner = |run: &Run| {
                assert_eq!((run.start, run.tests.clone()), (Start::Reload, Some(vec!["t1".into()])));
                ends.next().unwrap().clone()
            };
            let attempt = Attempt::new(Some(mutant), Batch::ALL, Start::Fresh).at(position);
            rule.repeat_briefly(&mut runner, &attempt, 1, seconds).unwrap();
            assert_eq!(ends.len(), 0);
            2 - rule.runs.flakiness.repeats_wanted(1, rule.runs.schedule.test(1))
        })
    };
    let slow = || {
        let mut scene = three().with_tests(|_, test| test.seconds = 1.0);
        scene.baseline.startup_seconds = 1.0;
        scene
    };
    assert_eq!(repeats(three(), 0, 3.5, &[passed(), failed(1), failed(1)]), 2);
    assert_eq!(
        [repeats(slow(), 0, 6.5, &[passed(), passed()]), repeats(slow(), 0, 6.5, &[failed(1)])],
        [0; 2]
    );
    let isolated = Scene { isolate: true, ..three() };
    assert_eq!(
        [repeats(slow(), 0, 6.0, &[]), repeats(three(), 1, 9.0, &[]), repeats(isolated, 0, 9.0, &[])],
        [0; 3]
    );
}

/// Makes `attempt` with runs that end as `ends` do in turn, and checks that it takes them all.
fn play(runs: &Runs<'_>, attempt: &Attempt<'_>, is_checked: bool, ends: &[RunReport]) {
    let mut ends = ends.iter();
    runs.make_until_believed(&mut |_: &Run| ends.next().unwrap().clone(), attempt, |_| is_checked).unwrap();
    assert_eq!(ends.len(), 0);
}

#[test]
fn a_test_is_flaky_only_if_it_fails_and_then_passes_while_nothing_else_runs() {
    let is_flaky = |lead, position, ends: &[RunReport]| {
        let scene = three().with_tests(|index, test| {
            (test.detected, test.held) =
                (vec!["timing-test".into()], [Held::Private, Held::Nothing, Held::Nothing][index]);
        });
        with_rule(&scene, |rule, mutant| {
            play(rule.runs, &Attempt { lead, position, ..only(mutant, &[2], Start::Warm) }, false, ends);
            rule.runs.flakiness.has(2)
        })
    };
    let (twice, crashed) = ([failed(2), failed(2), passed()], ending(End::Crashed, Some(2), 1));
    assert!(
        is_flaky(Lead::None, 0, &twice)
            && !is_flaky(Lead::Stay, 0, &twice)
            && !is_flaky(Lead::Fork, 1, &twice)
    );
    assert!(
        !is_flaky(Lead::None, 0, &twice[1..]) && !is_flaky(Lead::None, 0, &[failed(2), crashed, passed()])
    );
}

#[test]
fn a_refused_run_is_always_repeated_and_only_a_borrowed_leader_is_spoiled() {
    with_rule(&three(), |rule, mutant| {
        let (runs, attempt) = (rule.runs, only(mutant, &[0], Start::Warm));
        play(
            runs,
            &attempt,
            true,
            &[ending(End::Refused, None, 0), RunReport { shared_process: true, ..passed() }],
        );
        assert!(!runs.has_spoiled_a_leader.load(Ordering::Relaxed));
        let carried = Attempt { is_carried: true, ..attempt };
        assert!(!carried.as_made(&RunReport { start: Start::Fresh, ..passed() }).is_carried);
    });
}

#[test]
fn a_hasty_search_gets_one_tests_limit_and_twice_its_usual_time() {
    let mut scene = three().with_tests(|_, test| test.seconds = 1.0);
    scene.baseline.startup_seconds = 3.0;
    with_rule(&scene, |rule, mutant| {
        let attempt = Attempt { is_hasty: true, ..only(mutant, &[0], Start::Warm) };
        let run = rule.runs.request(&attempt, Isolation::Resources, 1.0);
        assert_eq!((run.limits.wall_seconds, run.may_start_processes), (Some(12.0 + 2.0 * 4.0), false));
    });
}

#[test]
fn in_groups_a_failure_after_the_last_test_is_not_excused_by_its_control() {
    let report = ending(End::Failed, None, 1);
    three().in_groups(1).with_parts(|runs, _, _| {
        assert_eq!(
            (runs.both_fail_at_the_end(&report, &report), runs.describe(&report)),
            (false, "it failed".into())
        );
    });
}

#[test]
fn a_delay_meets_each_steady_timing_test_by_itself_and_dies_only_in_that() {
    three().with_parts(|runs, _, all| {
        runs.flakiness.note(0);
        let delay = crate::mutation::Mutation { timing_tests: vec![0, 1, 2], ..all[0].clone() };
        let mut made = Vec::new();
        let mut runner = |run: &Run| {
            assert!(run.splits_groups && run.limits.slack_seconds.is_none());
            made.push((run.tests.clone().unwrap().concat(), run.start));
            RunReport { start: Start::Fresh, ..if run.overlay.is_some() { failed(2) } else { passed() } }
        };
        assert!(matches!(delays::judge(&Rule::new(runs), &mut runner, &delay), Ok(Step::Done(_, Some(2)))));
        assert_eq!(
            made,
            [("t1".into(), Start::Warm), ("t2".into(), Start::Warm), ("t2".into(), Start::Fresh)]
        );
    });
}
