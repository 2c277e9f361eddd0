//! What a run is allowed, and what is kept of how it ended.

use std::sync::Mutex;

use sm_sdk::{End, Held, Lead, Limits, Reach, Run, RunReport, Start};

use super::{Memory, Scene, ends_if, functions};
use crate::locks::Isolation;
use crate::runs::{Attempt, Runs, gist};
use crate::threads::work_through;
use crate::{Allowance, Batch, Schedule, lock};

/// The tests take 1, 2 and 4 seconds, of which a half is shared.
fn scene() -> Scene {
    let mut scene = Scene::new(&functions(1), &[&[], &[], &[0]]).with_tests(|index, test| {
        (test.seconds, test.shared_seconds, test.starts_processes) = (f64::from(1 << index), 0.5, index == 2);
    });
    (scene.baseline.startup_seconds, scene.baseline.memory_bytes) = (3.0, 1 << 20);
    scene
}

fn seconds(limits: &Limits) -> [f64; 7] {
    let Limits { cpu_seconds, wall_seconds, test_cpu_seconds, test_wall_seconds, .. } = *limits;
    [
        cpu_seconds,
        wall_seconds,
        test_cpu_seconds,
        test_wall_seconds,
        limits.load_cpu_seconds,
        limits.load_wall_seconds,
        limits.slack_seconds,
    ]
    .map(Option::unwrap_or_default)
}

#[test]
fn limits_are_scaled_from_the_real_code() {
    let scene = scene();
    let schedule = Schedule::new(&scene.baseline, Allowance { seconds: 2.0, ..Allowance::default() });
    let run = schedule.request(&Batch::AllBut(vec![2]), 3.0);
    assert_eq!(seconds(&run.limits), [64.0, 384.0, 22.0, 72.0, 0.0, 0.0, 0.4]);
    assert_eq!(
        (run.limits.memory_bytes, run.skip, run.may_start_processes),
        (Some(514 << 20), vec!["t2".into()], false)
    );
    assert_eq!([schedule.seconds(&Batch::ALL), schedule.seconds(&Batch::Only(vec![]))], [6.0, 0.0]);
}

#[test]
fn loading_a_second_chance_and_a_delay_have_limits_of_their_own() {
    let of = |scene: &Scene, change: fn(&mut Attempt<'_>)| {
        let mut attempt = Attempt::new(None, Batch::Only(vec![0]), Start::Warm);
        change(&mut attempt);
        seconds(
            &Runs::new(&scene.baseline, scene.options(), &()).request(&attempt, Isolation::None, 1.0).limits,
        )
    };
    assert_eq!(
        of(&scene(), |attempt| (attempt.start, attempt.slowness) = (Start::Reload, 2.0)),
        [84.0, 168.0, 22.0, 24.0, 64.0, 128.0, 0.2]
    );
    assert_eq!(of(&scene().without_leader(), |attempt| attempt.start = Start::Reload)[4..6], [0.0; 2]);
    assert_eq!(of(&scene(), |attempt| attempt.is_timed = true), [72.0, 114.0, 41.0, 42.0, 0.0, 0.0, 0.0]);
}

#[test]
fn only_a_fresh_run_checks_its_ending_and_only_one_that_shares_may_start_anothers_program() {
    let scene = scene();
    let runs = Runs::new(&scene.baseline, scene.options(), &());
    let of = |start, isolation| {
        let run = runs.request(&Attempt::new(None, Batch::Only(vec![0]), start), isolation, 1.0);
        (run.checks_ending, run.may_start_processes)
    };
    assert_eq!(
        [of(Start::Fresh, Isolation::None), of(Start::Warm, Isolation::Resources)],
        [(true, false), (false, true)]
    );
}

#[test]
fn a_leader_and_a_repeat_have_more_patience_and_a_leader_keeps_the_files_that_it_holds() {
    let mut scene = Scene::new(&functions(1), &[&[], &[0]]).with_tests(|_, test| test.held = Held::Shared);
    let mut heard = |held| {
        scene.baseline.tests[0].held = held;
        let mut heard = Vec::new();
        let runner = |run: &Run| {
            let patience = run.limits.wall_seconds.unwrap() / run.limits.cpu_seconds.unwrap() / 2.0;
            heard.push((run.lead, patience, run.leaves_files));
            scene.report(run, |_| super::ends_if(run.overlay.is_some(), End::OutOfTime))
        };
        scene.outcomes(&mut [runner], &Memory::default());
        heard
    };
    let expected = [
        (Lead::Advance, 4.0, false),
        (Lead::Fork, 1.0, false),
        (Lead::Fork, 2.0, false),
        (Lead::Fork, 1.0, false),
        (Lead::Dismiss, 1.0, false),
    ];
    assert_eq!(heard(Held::Nothing), expected);
    let scene = scene.with_tests(|_, test| test.held = Held::Shared);
    let runner = |run: &Run| {
        assert_eq!(run.leaves_files, run.lead == Lead::Advance && !scene.tests_of(run).is_empty());
        scene.kills(&[(0, 1)])(run)
    };
    assert_eq!(super::killer(&scene.outcomes(&mut [runner], &Memory::default())[0]), Some("t1"));
}

#[test]
fn code_affects_the_groups_of_its_tests_or_else_the_whole_suite() {
    let scene = scene().in_groups(2);
    let schedule = Schedule::new(&scene.baseline, Allowance::default());
    let of = |at_load, tests: &[usize], users: &[usize]| {
        schedule.affected(&Reach { at_load, tests: tests.into(), users: users.into(), ..Default::default() })
    };
    assert_eq!([of(false, &[1], &[]), of(false, &[], &[2])], [Batch::Only(vec![0, 1]), Batch::Only(vec![2])]);
    assert_eq!([of(true, &[1], &[]), of(false, &[], &[])], [Batch::ALL; 2]);
}

#[test]
fn of_a_failure_only_the_kind_of_its_error_is_kept() {
    let of = |end, detail: &str| gist(&RunReport { end, detail: detail.into(), ..Default::default() });
    let (longest, longer) = ("A".repeat(60), "A".repeat(61));
    assert_eq!(
        ["db.Key_Error: hunter2\nmore", &longest].map(|detail| of(End::Failed, detail)),
        ["db.Key_Error", &longest]
    );
    assert_eq!(["hunter", "Hunter2: x", &longer].map(|detail| of(End::Failed, detail)), ["it failed"; 3]);
    assert_eq!(of(End::Crashed, "signal 11\nmore"), "signal 11");
}

#[test]
fn workers_do_the_tasks_that_other_tasks_give_and_pass_an_error_on() {
    let done = Mutex::new(Vec::new());
    let halve = |(): &mut (), task: u32| {
        lock(&done).push(task);
        if task == 7 { Err(task) } else { Ok(vec![task / 2; 2 * usize::from(task > 1)]) }
    };
    assert_eq!((work_through(&mut [(); 3], vec![8], halve), lock(&done).len()), (Ok(()), 15));
    assert_eq!(work_through(&mut [(); 3], vec![14], halve), Err(7));
}

#[test]
fn a_search_that_skips_tests_gives_way_to_the_run_by_hand_when_they_wait() {
    let scene = Scene::new(&functions(1), &[&[0], &[], &[0]]);
    let waits = |run: &Run| {
        let end = if run.start == Start::Fresh { End::Failed } else { End::OutOfTime };
        scene.report(run, |test| ends_if(test == 2 && run.overlay.is_some(), end))
    };
    scene.plays(waits, "warm f 02 OutOfTime2, fresh f * ✗2, fresh f * ✗2, fresh - *, f killed by t2");
}
