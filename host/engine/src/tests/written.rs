//! Runs on files that have mutants written into them, and what is made of their failures.

use sm_sdk::{End, Run, RunReport, Start};

use super::believing::{ending, passed, three};
use super::{Memory, Scene, ends_if, functions, killer};
use crate::Batch;
use crate::locks::Isolation;
use crate::written::WrittenRuns;

#[test]
fn a_control_passes_only_if_a_test_ran_and_only_a_plain_failure_is_left_out_and_only_once() {
    let of = |report: RunReport| {
        three().with_parts(|runs, modules, all| {
            let (written, mut count) = (WrittenRuns::new(runs, modules, all), 0);
            let mut runner = |_: &Run| {
                count += 1;
                assert!(count < 3);
                report.clone()
            };
            (written.failed_control(&mut runner, &[0]).unwrap().is_some(), written.left_out().len())
        })
    };
    assert_eq!([of(passed()), of(ending(End::Passed, None, 0))], [(false, 0), (true, 0)]);
    assert_eq!([End::Crashed, End::Failed].map(|end| of(ending(end, Some(0), 1))), [(true, 0), (true, 1)]);
}

#[test]
fn a_written_run_leaves_a_flaky_test_out_unless_its_failure_can_be_forgiven() {
    let skipped = |scene: Scene| {
        scene.with_parts(|runs, modules, all| {
            runs.flakiness.note(1);
            let mut asked = Run::default();
            let mut runner = |run: &Run| {
                asked = run.clone();
                passed()
            };
            WrittenRuns::new(runs, modules, all).run(&mut runner, &[0], &Batch::ALL).unwrap();
            assert_eq!(asked.limits.wall_seconds, asked.limits.cpu_seconds.map(|seconds| 2.0 * seconds));
            asked.skip.concat()
        })
    };
    assert_eq!([skipped(three()), skipped(three().in_groups(1))], ["", "t1"]);
}

#[test]
fn a_written_run_is_repeated_once_if_it_is_refused_or_fails_beside_one_that_shares_something() {
    let count = |end, meets_another: bool| {
        three().with_parts(|runs, modules, all| {
            let mut count = 0;
            let mut runner = |run: &Run| {
                count += 1;
                assert!(count < 3);
                let another = || runs.in_turn(run, Isolation::Resources, || Ok(passed())).unwrap();
                if meets_another && run.shares_nothing {
                    another();
                }
                ending(end, None, 1)
            };
            WrittenRuns::new(runs, modules, all).run(&mut runner, &[0], &Batch::ALL).unwrap();
            count
        })
    };
    assert_eq!([count(End::Passed, true), count(End::Failed, false)], [1, 1]);
    assert_eq!([count(End::Failed, true), count(End::Refused, false)], [2, 2]);
}

/// What is said of the one mutant, which passes its own tests, if the written runs that have it end as `written` says.
fn outcome(mut written: impl FnMut(&Run) -> RunReport + Send, control: RunReport) -> String {
    let scene = three();
    let runner = |run: &Run| match (run.carried.is_empty(), scene.mutated(run).is_empty()) {
        (true, _) => scene.kills(&[])(run),
        (false, true) => control.clone(),
        (false, false) => written(run),
    };
    scene.outcomes(&mut [runner], &Memory::default())[0].as_ref().unwrap().to_string()
}

#[test]
fn a_gaps_run_in_which_no_test_ran_shows_no_survivor() {
    let nothing = ending(End::Passed, None, 0);
    assert!(outcome(|_| nothing.clone(), nothing.clone()).starts_with("no signal"));
}

#[test]
fn a_mutant_that_cannot_be_written_is_judged_by_hand() {
    let scene = three();
    let runner = |run: &Run| match run.start {
        Start::Fresh if !run.carried.is_empty() => ending(End::NotSelected, None, 0),
        Start::Fresh => scene.kills(&[(0, 1)])(run),
        _ => scene.kills(&[])(run),
    };
    assert_eq!(killer(&scene.outcomes(&mut [runner], &Memory::default())[0]), Some("t1"));
}

#[test]
fn a_survivor_stands_if_its_written_run_has_only_crashed_or_does_not_fail_again() {
    assert_eq!(outcome(|_| ending(End::Crashed, Some(1), 1), passed()), "survived");
    let mut whole_runs = 0;
    let at_first = |run: &Run| {
        whole_runs += usize::from(run.tests.is_none());
        if whole_runs == 1 { ending(End::Failed, Some(1), 1) } else { passed() }
    };
    assert_eq!(outcome(at_first, passed()), "survived");
}

#[test]
fn a_survivor_that_only_a_warm_run_of_the_failing_test_kills_is_settled_there() {
    let scene = Scene::new(&functions(3), &[&[0, 1, 2], &[0, 1]]).without_leader();
    let script = |run: &Run| {
        scene.report(run, |test| ends_if(test == 1 && scene.mutated(run).contains(&2), End::Failed))
    };
    scene.plays(
        script,
        "warm f 01, warm g 01, warm h 0, written fgh * ✗1, warm fgh 1 ✗1, warm f 1, warm fg 1, warm h 1 ✗1,
         warm h * ✗1, warm - 01, h killed by t1, written fg *, f survived, g survived",
    );
}

#[test]
fn a_group_is_halved_at_once_where_a_warm_run_for_each_function_would_take_longer() {
    let text = ('f'..).take(4).map(|name| format!("def {name}\n  a + b + c\n")).collect::<String>();
    let scene = Scene::new(&text, &[&[0, 1, 2, 3]]).without_leader();
    let mut warm = 0;
    let runner = |run: &Run| {
        let mutated = scene.mutated(run);
        warm += usize::from(run.start == Start::Warm && mutated.len() > 1);
        scene.report(run, |_| ends_if(mutated.contains(&0) && mutated.contains(&3), End::Failed))
    };
    let outcomes = scene.outcomes(&mut [runner], &Memory::default());
    assert_eq!((outcomes, warm), (vec![Some(sm_model::Outcome::Survived); 8], 0));
}

#[test]
fn those_that_fail_a_test_only_together_with_others_get_a_group_of_their_own() {
    let scene = Scene::new(&functions(3), &[&[0, 1, 2], &[]]).without_leader();
    scene.with_parts(|runs, modules, all| {
        let (rule, written) = (crate::rule::Rule::new(runs), WrittenRuns::new(runs, modules, all));
        let search = crate::search::Search::new(&rule, 1);
        let culprits = crate::culprits::Culprits { written: &written, search: &search, settle: &|_, _| {} };
        let mut runner =
            |run: &Run| scene.report(run, |_| ends_if(scene.mutated(run).starts_with(&[0, 1]), End::Failed));
        let mut groups = |end| culprits.take_out(&mut runner, &[0, 1, 2], &ending(end, Some(1), 2)).unwrap();
        assert_eq!([groups(End::Failed), groups(End::Fault)], [Some(vec![vec![0, 2], vec![1]]), None]);
    });
}

#[test]
fn a_quick_test_in_a_slow_group_names_its_culprit_by_itself_unless_it_needs_the_others() {
    let runs_of = |seconds: f64, needs_the_first: bool| {
        let scene = Scene::new(&functions(2), &[&[], &[]]).in_groups(2);
        let mut scene = scene.with_tests(|index, test| test.seconds = [seconds, 1.0][index]);
        (scene.rubric.version, scene.baseline.startup_seconds) = (3, 1.0);
        let mut split = Vec::new();
        let runner = |run: &Run| {
            let tests = scene.tests_of(run);
            assert_eq!(run.splits_groups, tests == [1]);
            split.extend(run.splits_groups.then(|| scene.mutated(run)));
            scene.kills(if needs_the_first && tests == [1] { &[] } else { &[(1, 1)] })(run)
        };
        assert_eq!(killer(&scene.outcomes(&mut [runner], &Memory::default())[1]), Some("t1"));
        split
    };
    assert_eq!(runs_of(6.5, false), [vec![0, 1], vec![0], vec![1], vec![0]]);
    assert_eq!([runs_of(6.5, true).len(), runs_of(6.0, false).len()], [1, 0]);
}
