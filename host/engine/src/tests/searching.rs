//! One mutant by itself: its search, its repeats and its control.

use sm_rubric::Signal;
use sm_sdk::{End, Run, RunReport, Start};

use super::{Scene, ends_if, functions};

/// A script that is `usual`, but for the runs that come at these places, counted from 1.
fn but_at(
    places: &[usize],
    odd: RunReport,
    usual: impl Fn(&Run) -> RunReport + Clone + Send,
) -> impl FnMut(&Run) -> RunReport + Clone + Send {
    let mut count = 0;
    move |run| {
        count += 1;
        if places.contains(&count) { RunReport { start: run.start, ..odd.clone() } } else { usual(run) }
    }
}

fn ending(end: End, test: Option<&str>, ran: usize) -> RunReport {
    RunReport { end, test: test.map(String::from), ran, loaded: true, ..Default::default() }
}

#[test]
fn quick_tests_are_run_and_not_skipped_and_a_near_killer_is_confirmed_at_once() {
    let scene = Scene::new(&functions(2), &[&[], &[0], &[], &[0, 1], &[], &[1], &[]]);
    let seconds = [0.005, 0.0, 0.01, 0.0, 0.03, 0.0, 1.0];
    let scene =
        Scene { always_selects: false, ..scene.with_tests(|index, test| test.seconds = seconds[index]) };
    scene.plays(
        scene.kills(&[(0, 3), (1, 5)]),
        "warm f 0123 ✗3, warm f 0123 ✗3, warm - 0123, f killed by t3,
         warm g 01235 ✗5, advance - 012, advance g 34, fork g 5 ✗5, fork - 5, g killed by t5, dismiss",
    );
}

#[test]
fn one_control_serves_many_kills_unless_the_tests_share_something() {
    let scene = Scene::new(&functions(2), &[&[0, 1], &[]]);
    scene.plays(
        scene.kills(&[(0, 0), (1, 0)]),
        "warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0, warm g 0 ✗0, g killed by t0",
    );
    let scene = scene.with_tests(|_, test| test.exclusive = true);
    scene.plays(
        scene.kills(&[(0, 0), (1, 0)]),
        "warm! f 0 ✗0, warm! f 0 ✗0, warm! f 0 ✗0, warm! - 0, f killed by t0,
         warm! g 0 ✗0, warm! g 0 ✗0, warm! g 0 ✗0, warm! - 0, g killed by t0",
    );
}

#[test]
fn a_test_that_draws_on_chance_earns_trust_slowly() {
    let scene = Scene::new(&functions(4), &[&[0, 1, 2, 3]]).with_tests(|_, test| test.uses_chance = true);
    scene.plays(
        scene.kills(&[(0, 0), (1, 0), (2, 0), (3, 0)]),
        "warm f 0 ✗0, warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0,
         warm g 0 ✗0, warm g 0 ✗0, warm g 0 ✗0, g killed by t0,
         warm h 0 ✗0, warm h 0 ✗0, warm h 0 ✗0, h killed by t0,
         warm i 0 ✗0, i killed by t0",
    );
}

#[test]
fn a_failure_that_a_busy_machine_may_cause_is_repeated_alone() {
    let scene = Scene::new(&functions(2), &[&[0], &[1]]).without_leader().with_tests(|index, test| {
        (test.starts_processes, test.detected) =
            (index == 0, Vec::from_iter((index == 1).then(|| "clock".into())));
    });
    scene.plays(
        scene.kills(&[(0, 0), (1, 1)]),
        "warm f 0 ✗0, warm! f 0 ✗0, warm f 0 ✗0, warm! f 0 ✗0, warm - 0, f killed by t0,
         warm g 1 ✗1, warm g * ✗1, warm! g * ✗1, warm! g * ✗1, warm - 01, g killed by t1",
    );
    let scene = Scene::new(&functions(1), &[&[0]]).with_tests(|_, test| test.starts_processes = true);
    scene.plays(
        but_at(&[3], ending(End::Passed, None, 1), scene.kills(&[(0, 0)])),
        "warm f 0 ✗0, warm! f 0 ✗0, warm f 0, warm f 0, written f *, f survived, t0 is flaky",
    );
}

#[test]
fn a_flaky_tests_kills_are_void_and_without_a_leader_it_is_left_out() {
    let scene = Scene::new(&functions(2), &[&[0], &[0, 1], &[0, 1]]).without_leader();
    let scene = scene.with_tests(|index, test| test.uses_chance = index == 0);
    scene.plays(
        but_at(&[2], ending(End::Failed, Some("t1"), 2), scene.kills(&[(0, 0), (1, 2)])),
        "warm f 012 ✗0, warm f 012 ✗1, warm f 12, warm g 12 ✗2, warm g 12 ✗2, warm - 12,
         g killed by t2,
         written f *, f survived, t0 is flaky",
    );
    let scene = Scene::new(&functions(2), &[&[0, 1]]).with_tests(|_, test| test.uses_chance = true);
    scene.plays(
        but_at(&[6], ending(End::Passed, None, 1), scene.kills(&[(0, 0), (1, 0)])),
        "warm f 0 ✗0, warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0,
         warm g 0 ✗0, warm g 0, warm g 0, written g *, g survived,
         warm f 0, written f *, f survived, t0 is flaky",
    );
}

#[test]
fn a_test_that_fails_its_control_is_flaky() {
    let scene = Scene::new(&functions(1), &[&[0], &[0]]);
    scene.plays(
        but_at(&[3], ending(End::Failed, Some("t0"), 1), scene.kills(&[(0, 0), (0, 1)])),
        "warm f 01 ✗0, warm f 01 ✗0, warm - 0 ✗0, warm f 01 ✗1, warm f 01 ✗1, warm - 01, f killed by t1,
         t0 is flaky",
    );
}

#[test]
fn a_run_that_shows_nothing_gives_way_to_slower_ones_and_the_user_hears_of_it_once() {
    let scene = Scene::new(&functions(2), &[&[0, 1]]);
    scene.plays(
        |run: &Run| RunReport { loaded: false, ..scene.kills(&[])(run) },
        "warm f 0, warm g 0, warm f *, [some mutants take a slower way,
         in a fresh process. For one in m,
         the tests never loaded its mutant; do they read the file themselves?], warm g *, fresh f *,
         f no signal: the tests never loaded its mutant; do they read the file themselves?, fresh g *,
         g no signal: the tests never loaded its mutant; do they read the file themselves?",
    );
    let scene = Scene::new(&functions(1), &[&[0]]);
    scene.plays(
        |run: &Run| RunReport { start: run.start, ..ending(End::Crashed, None, 1) },
        "warm f 0 Crashed, warm! f 0 Crashed, warm f * Crashed, warm! f * Crashed,
         [some mutants take a slower way, in a fresh process. For one in m, it failed outside any test],
         fresh f * Crashed, fresh! f * Crashed, fresh - * Crashed, fresh! - * Crashed,
         [what comes after the last test can kill no mutant,
         since it fails on the real code too: did not end], f survived",
    );
}

#[test]
fn an_adapter_may_start_colder_than_it_was_asked() {
    let scene = Scene::new(&functions(1), &[&[], &[0]]).at_load(0);
    scene.plays(
        |run: &Run| RunReport { start: Start::Fresh, ..scene.kills(&[(0, 1)])(run) },
        "advance - 0, fork f 1 ✗1, dismiss, load f 0, fork f 1 ✗1, dismiss, reload f * ✗1, fresh f * ✗1,
         fresh - *, f killed by t1",
    );
}

#[test]
fn a_failure_after_the_last_test_counts_only_in_a_fresh_run_and_only_if_it_is_steady() {
    let scene = Scene::new(&functions(1), &[&[0]]);
    let script = |run: &Run| RunReport {
        start: run.start,
        ..ending(ends_if(run.overlay.is_some(), End::Failed), None, 1)
    };
    scene.plays(
        script,
        "warm f 0 ✗, warm f * ✗, [some mutants take a slower way, in a fresh process. For one in m,
         it failed outside any test], fresh f * ✗, fresh f * ✗, fresh - *, f killed by no test",
    );
    scene.plays(
        but_at(&[4], ending(End::Passed, None, 1), script),
        "warm f 0 ✗, warm f * ✗, [some mutants take a slower way, in a fresh process. For one in m,
         it failed outside any test], fresh f * ✗, fresh f *, f no signal: it fails outside any test,
         and only some of the time",
    );
    let scene = Scene { isolate: true, ..scene };
    scene.plays(
        |_: &Run| ending(End::Failed, None, 1),
        "fresh f * ✗, fresh f * ✗, fresh - * ✗, [what comes after the last test can kill no mutant,
         since it fails on the real code too: it failed], f survived",
    );
}

#[test]
fn failures_at_load_earn_trust_and_share_their_controls() {
    let scene = (0..7).fold(Scene::new(&functions(7), &[&[], &[]]), Scene::at_load);
    scene.plays(
        |run: &Run| RunReport {
            start: run.start,
            ..ending(ends_if(run.overlay.is_some(), End::Failed), None, 0)
        },
        "reload f * ✗, reload f * ✗, reload - 0, f killed by no test,
         reload g * ✗, reload g * ✗, g killed by no test,
         reload h * ✗, reload h * ✗, h killed by no test,
         reload i * ✗, reload i * ✗, i killed by no test,
         reload j * ✗, reload j * ✗, j killed by no test,
         reload k * ✗, reload k * ✗, k killed by no test,
         reload l * ✗, l killed by no test",
    );
    let scene = Scene::new(&functions(2), &[&[][..]; 6]).at_load(0).at_load(1);
    scene.plays(
        scene.kills(&[(0, 2), (1, 3)]),
        "reload f * ✗2, reload f * ✗2, reload - 0123, f killed by t2,
         reload g * ✗3, reload g * ✗3, g killed by t3",
    );
    let scene = scene.without_leader();
    scene.plays(
        scene.kills(&[(0, 2), (1, 3)]),
        "reload f * ✗2, reload f * ✗2, reload - *, f killed by t2,
         reload g * ✗3, reload g * ✗3, g killed by t3",
    );
}

#[test]
fn a_loop_is_counted_on_the_real_code_unless_it_cannot_turn_there() {
    let scene = Scene::new(&functions(1), &[&[0]]);
    let looping = |turns, loop_name: Option<&'static str>| {
        move |run: &Run| {
            let end = ends_if(run.overlay.is_some(), End::OutOfCpu);
            let turns = if run.counts_loop.is_some() { 100 } else { turns };
            RunReport {
                start: run.start,
                turns,
                loop_name: loop_name.map(String::from),
                ..ending(end, Some("t0"), 1)
            }
        }
    };
    scene.plays(
        looping(100_000, Some("f")),
        "warm f 0 OutOfCpu0, warm - 0, warm - 0, f killed by t0: it ran out of time",
    );
    scene.plays(looping(100_000, None), "warm f 0 OutOfCpu0, warm - 0, f killed by t0: it ran out of time");
    scene.plays(
        looping(99_999, None),
        "warm f 0 OutOfCpu0, warm f 0 OutOfCpu0, warm - 0, f killed by t0: it ran out of time",
    );
}

#[test]
fn groups_are_searched_with_the_likely_killer_first_and_then_the_quickest() {
    let scene =
        Scene::new(&functions(2).replacen("a + b", "a + b + c", 1), &[&[0], &[], &[0], &[], &[0, 1], &[]])
            .in_groups(2);
    let scene = scene.with_tests(|index, test| test.seconds = [0.3, 0.1, 0.2][index / 2]);
    scene.plays(
        scene.kills(&[(0, 4)]),
        "warm f 23, warm f 45 ✗4, warm f 45 ✗4, warm - 45, f killed by t4,
         warm f 45 ✗4, f killed by t4,
         warm g 45, written g *, g survived",
    );
}

#[test]
fn a_kill_in_a_used_process_has_its_own_control_as_far_as_its_killer() {
    let scene = Scene::new(&functions(2), &[&[0, 1], &[], &[]]).in_groups(3);
    let script = |run: &Run| RunReport { shared_process: true, ..scene.kills(&[(0, 1), (1, 2)])(run) };
    scene.plays(
        script,
        "warm f 012 ✗1, warm f 012 ✗1, warm - 01, f killed by t1,
         warm g 012 ✗2, warm g 012 ✗2, warm - 012, g killed by t2",
    );
    scene.plays(
        but_at(&[3], ending(End::Failed, Some("t0"), 1), script),
        "warm f 012 ✗1, warm f 012 ✗1, warm - 01 ✗0, warm - 012, f killed by t1,
         warm g 012 ✗2, warm g 012 ✗2, warm - 012, g killed by t2",
    );
}

#[test]
fn a_group_that_shows_nothing_is_no_proof_of_a_survivor() {
    let scene = Scene::new(&functions(1), &[&[0], &[0]]).in_groups(1);
    let unloaded = RunReport { loaded: false, ..ending(End::Passed, None, 1) };
    scene.plays(
        but_at(&[1], unloaded.clone(), scene.kills(&[])),
        "warm f 0, warm f 1, written f *, f survived",
    );
    scene.plays(
        but_at(&[1, 2], unloaded, scene.kills(&[])),
        "warm f 0, warm f 1, [some mutants take a slower way, in a fresh process. For one in m,
         the tests never loaded its mutant; do they read the file themselves?], fresh f *, f survived",
    );
    scene.plays(
        but_at(&[1], RunReport { detail: "gone".into(), ..RunReport::default() }, scene.kills(&[])),
        "warm f 0 Fault, warm f 1, [some mutants take a slower way, in a fresh process. For one in m,
         the worker failed: gone], fresh f *, f survived",
    );
    let scene = Scene::new(&functions(2), &[&[1], &[]])
        .in_groups(1)
        .with_reach(0, |reach| reach.ran = true)
        .at_load(1);
    scene.plays(
        scene.kills(&[(0, 1), (1, 1)]),
        "warm f * ✗1, warm f * ✗1, warm - 1, f killed by t1, reload g * ✗1, reload - *, g killed by t1",
    );
}

/// One function, whose mutant is a delay. All its tests but the first read a clock.
fn delayed() -> Scene {
    let mut scene = Scene::new(&functions(1), &[&[0][..]; 3]).with_tests(|index, test| {
        test.detected.extend((index > 0).then(|| "swap-operator".into()));
    });
    (scene.module.sites[0].is_delay, scene.rubric.levels[1].signal) = (true, Signal::Delay);
    scene
}

#[test]
fn only_a_timing_test_that_passes_without_a_delay_kills_it() {
    let scene = delayed();
    scene.plays(
        scene.kills(&[(0, 0), (0, 2)]),
        "warm f 1, warm f 2 ✗2, warm! f 2 ✗2, warm! f 2 ✗2, warm - 2, f killed by t2",
    );
    scene.plays(
        |run: &Run| scene.report(run, |test| ends_if(test == 1, End::Failed)),
        "warm f 1 ✗1, warm! f 1 ✗1, warm! f 1 ✗1, warm - 1 ✗1, warm f 2, f survived",
    );
    let scene = delayed().at_load(0);
    scene.plays(
        but_at(&[1], RunReport::default(), |run: &Run| scene.report(run, |_| End::OutOfCpu)),
        "reload f 1 Fault, reload f 2 OutOfCpu2, f no signal: the worker failed:",
    );
    let scene = Scene { isolate: true, ..delayed() };
    scene.plays(
        |run: &Run| RunReport { loaded: false, ..scene.kills(&[(0, 1)])(run) },
        "fresh f 1 ✗1, fresh! f 1 ✗1, fresh! f 1 ✗1, fresh f 2, f survived",
    );
    let scene = delayed().with_tests(|_, test| test.detected.clear());
    scene.plays(scene.kills(&[]), "");
}
