//! Leaders, residents and the passes that many kills share.

use sm_sdk::{End, Held, Lead, Run, RunReport};

use super::{Scene, ends_if, functions};

#[test]
fn a_leader_goes_in_strides_and_waits_only_where_it_holds_nothing() {
    let scene = Scene::new(&functions(1), &[&[], &[], &[], &[], &[], &[], &[0]]).with_tests(|index, test| {
        (test.seconds, test.held) = (0.125, if index == 1 { Held::Private } else { Held::Nothing });
    });
    scene.plays(
        scene.kills(&[(0, 6)]),
        "advance - 012, advance - 34, advance - 5, fork f 6 ✗6, fork f 6 ✗6, fork - 6, f killed by t6,
         dismiss",
    );
}

#[test]
fn a_test_that_fails_a_leader_is_flaky_unless_something_else_may_be_the_cause() {
    let scene = Scene::new(&functions(1), &[&[], &[0]]);
    let script = |run: &Run| match run.lead {
        Lead::Advance => scene.report(run, |_| End::Failed),
        _ => scene.kills(&[(0, 1)])(run),
    };
    scene.plays(
        script,
        "advance - 0 ✗0, dismiss, advance - 0, fork f 1 ✗1, fork f 1 ✗1, fork - 1, f killed by t1,
         dismiss, t0 is flaky",
    );
    let shared =
        Scene::new(&functions(1), &[&[], &[0]]).with_tests(|index, test| test.exclusive = index == 0);
    shared.plays(
        script,
        "advance! - 0 ✗0, dismiss, advance! - 0 ✗0, dismiss, advance! - 0 ✗0, dismiss,
         [the suite cannot be paused between tests, so each kill takes a longer run: t0 it failed],
         warm f 1 ✗1, warm! f * ✗1, warm! - 01, f killed by t1",
    );
}

/// Each mutant is run by the first test, and killed by a later one of its own.
fn late_kills(count: usize) -> (Scene, Vec<(usize, usize)>) {
    let all = Vec::from_iter(0..count);
    let calls = Vec::from_iter([&all[..], &[]].into_iter().chain(all.chunks(1)));
    (Scene::new(&functions(count), &calls), all.iter().map(|&function| (function, function + 2)).collect())
}

#[test]
fn a_pass_that_fails_is_split_until_the_cause_is_alone() {
    let (scene, mut pairs) = late_kills(4);
    pairs.push((3, 1));
    scene.plays(
        scene.kills(&pairs),
        "warm f 02 ✗2, warm g 03 ✗3, warm h 04 ✗4, warm i 05 ✗5, advance - 01, fork f 2 ✗2, advance - 2,
         fork g 3 ✗3, advance - 3, fork h 4 ✗4, advance - 4, fork i 5 ✗5, dismiss, advance ihgf 01 ✗1,
         dismiss, advance ih 0123 ✗1, dismiss, advance gf 01, fork f 2 ✗2, fork - 2, f killed by t2,
         advance g 2, fork g 3 ✗3, fork - 3, g killed by t3, dismiss, warm h * ✗4, warm - 01234,
         h killed by t4,
         warm i * ✗1, warm i * ✗1, i killed by t1",
    );
}

#[test]
fn a_member_that_cannot_be_carried_or_does_not_fail_again_gets_a_run_of_its_own() {
    let (scene, pairs) = late_kills(2);
    let script = |run: &Run| RunReport {
        not_carried: Vec::from_iter(1..run.carried.len()),
        ..scene.kills(&pairs)(run)
    };
    scene.plays(
        script,
        "warm f 02 ✗2, warm g 03 ✗3, advance - 01, fork f 2 ✗2, advance - 2, fork g 3 ✗3, dismiss,
         advance gf 01, advance g 2, fork g 3 ✗3, fork - 3, g killed by t3, dismiss, warm f * ✗2,
         warm - 012, f killed by t2",
    );
    let only_after_a_skip =
        |run: &Run| scene.kills(if run.lead == Lead::Fork { &pairs[..1] } else { &pairs })(run);
    scene.plays(
        only_after_a_skip,
        "warm f 02 ✗2, warm g 03 ✗3, advance - 01, fork f 2 ✗2, advance - 2, fork g 3, dismiss,
         advance f 01, fork f 2 ✗2, fork - 2, f killed by t2, dismiss, warm g * ✗3, warm - 0123,
         g killed by t3",
    );
}

#[test]
fn mutants_of_one_place_or_of_nested_functions_or_of_the_loading_are_not_carried_together() {
    let (mut scene, pairs) = late_kills(3);
    scene.module.nodes[1].syntax.parent = Some(0);
    let scene = scene.at_load(2);
    scene.plays(
        scene.kills(&pairs),
        "warm f 02 ✗2, warm g 03 ✗3, warm h 04 ✗4, advance - 01, fork f 2 ✗2, advance - 2, fork g 3 ✗3,
         advance - 3, fork h 4 ✗4, dismiss, load h 0123, fork h 4 ✗4, fork - 4, h killed by t4, dismiss,
         advance g 012, fork g 3 ✗3, fork - 3, g killed by t3, dismiss, advance f 01, fork f 2 ✗2,
         fork - 2, f killed by t2, dismiss",
    );
    let (mut scene, pairs) = late_kills(1);
    let mut twin = scene.module.sites[0].mutants[0].clone();
    twin.edits[0].span.end += 1;
    scene.module.sites[0].mutants.push(twin);
    scene.plays(
        scene.kills(&pairs),
        "warm f 02 ✗2, warm f 02 ✗2, advance - 01, fork f 2 ✗2, fork f 2 ✗2, dismiss, advance f 01,
         fork f 2 ✗2, fork - 2, f killed by t2, dismiss, advance f 01, fork f 2 ✗2, fork - 2,
         f killed by t2, dismiss",
    );
}

#[test]
fn mutants_whose_stretches_do_not_meet_share_a_pass_even_if_they_are_nested() {
    let mut scene = Scene::new(&functions(2), &[&[0], &[], &[0, 1], &[], &[1]]);
    scene.module.nodes[1].syntax.parent = Some(0);
    scene.plays(
        scene.kills(&[(0, 2), (1, 4)]),
        "warm f 02 ✗2, advance - 01, fork g 24 ✗4, dismiss, advance - 01, fork f 2 ✗2, advance - 23,
         fork g 4 ✗4, dismiss, advance f 01, fork f 2 ✗2, fork - 2, f killed by t2,
         advance g 23, fork g 4 ✗4, fork - 4, g killed by t4, dismiss",
    );
}

/// A wide fixture holds a connection from the first test on.
fn connected(held: Held) -> Scene {
    Scene::new(&functions(3), &[&[0, 1, 2], &[0, 1, 2]])
        .with_tests(|_, test| (test.held, test.shared_seconds) = (held, 0.005))
}

const BY_SECOND_TEST: &[(usize, usize)] = &[(0, 1), (1, 1)];

#[test]
fn a_resident_searches_and_copies_of_one_clean_leader_confirm() {
    let scene = connected(Held::Private);
    scene.plays(
        scene.kills(BY_SECOND_TEST),
        "advance -, stay f 01 ✗1, stay - 1, stay g 01 ✗1, stay - 1, stay h 01, dismiss, advance - 0,
         borrow f 1 ✗1, borrow g 1 ✗1, dismiss, advance fg 0, borrow f 1 ✗1, borrow - 1,
         f killed by t1,
         borrow g 1 ✗1, borrow - 1, g killed by t1, dismiss, written h *, h survived",
    );
    let scene = connected(Held::Shared).with_reach(2, |reach| reach.users.push(0));
    scene.plays(
        scene.kills(BY_SECOND_TEST),
        "advance -, stay! f 01 ✗1, stay! - 1, stay! g 01 ✗1, stay! - 1, stay! h 01, dismiss!,
         advance - 0, borrow! f 1 ✗1, borrow! g 1 ✗1, dismiss!, advance fg 0, borrow! f 1 ✗1,
         borrow! - 1, f killed by t1,
         borrow! g 1 ✗1, borrow! - 1, g killed by t1, dismiss!, written h *, h survived",
    );
}

#[test]
fn a_leader_confirms_by_itself_if_it_has_a_thread_or_a_copy_has_spoiled_it() {
    let scene = connected(Held::Private);
    scene.plays(
        |run: &Run| RunReport {
            shared_process: run.lead == Lead::Borrow,
            ..scene.kills(BY_SECOND_TEST)(run)
        },
        "advance -, stay f 01 ✗1, stay - 1, stay g 01 ✗1, stay - 1, stay h 01, dismiss, advance - 0,
         borrow f 1 ✗1, dismiss, advance - 0, stay f 1 ✗1, stay g 1 ✗1, dismiss, advance f 0,
         stay f 1 ✗1, stay - 1, f killed by t1, dismiss, advance g 0, stay g 1 ✗1, stay - 1,
         g killed by t1, dismiss, written h *, h survived",
    );
    scene.plays(
        |run: &Run| RunReport { shared_process: run.lead == Lead::Borrow, ..scene.kills(&[(0, 1)])(run) },
        "advance -, stay f 01 ✗1, stay - 1, stay g 01, stay h 01, dismiss, advance f 0, borrow f 1 ✗1,
         borrow - 1, dismiss, written gh *, g survived, h survived,
         advance f 0, stay f 1 ✗1, stay - 1, f killed by t1, dismiss",
    );
    let scene = scene.with_tests(|_, test| test.leaves_thread = true);
    scene.plays(
        scene.kills(BY_SECOND_TEST),
        "advance -, stay f 01 ✗1, stay - 1, stay g 01 ✗1, stay - 1, stay h 01, dismiss, advance - 0,
         stay f 1 ✗1, stay g 1 ✗1, dismiss, advance f 0, stay f 1 ✗1, stay - 1, f killed by t1, dismiss,
         advance g 0, stay g 1 ✗1, stay - 1, g killed by t1, dismiss, written h *, h survived",
    );
    let dies_in_a_pass = |run: &Run| match (run.lead, scene.tests_of(run).len(), &scene.mutated(run)[..]) {
        (Lead::Stay, 1, [0]) => RunReport::default(),
        _ => scene.kills(BY_SECOND_TEST)(run),
    };
    scene.plays(
        dies_in_a_pass,
        "advance -, stay f 01 ✗1, stay - 1, stay g 01 ✗1, stay - 1, stay h 01, dismiss, advance - 0,
         stay f 1 Fault, dismiss, advance - 0, stay g 1 ✗1, dismiss, advance g 0, stay g 1 ✗1, stay - 1,
         g killed by t1, dismiss, warm f * ✗1, warm - 01, f killed by t1,
         written h *, h survived",
    );
}

#[test]
fn a_resident_ends_if_the_real_code_fails_there_and_gives_way_if_it_cannot_start() {
    let scene = connected(Held::Private);
    let spoiled = |run: &Run| match (run.lead, &scene.mutated(run)[..]) {
        (Lead::Stay, [1]) => scene.report(run, |_| End::NotSelected),
        (Lead::Stay, [0] | []) => scene.report(run, |_| End::Failed),
        _ => scene.kills(&[])(run),
    };
    scene.plays(
        spoiled,
        "advance -, stay f 01 ✗0, stay - 0 ✗0, dismiss, advance -, stay g 01 NotSelected0, stay h 01,
         dismiss, warm f *, warm g *, written fgh *, f survived, g survived, h survived",
    );
    let never_starts = |run: &Run| RunReport {
        end: ends_if(run.lead == Lead::Advance, End::Fault),
        ..scene.kills(&[])(run)
    };
    scene.plays(
        never_starts,
        "advance - Fault, dismiss, advance - Fault, dismiss, advance - Fault, dismiss,
         [the suite cannot be paused between tests, so each kill takes a longer run: did not end],
         warm f 01, warm g 01, warm h 01, written fgh *, f survived, g survived, h survived",
    );
}

#[test]
fn a_decorator_is_first_loaded_for_the_tests_of_its_function() {
    let scene = Scene::new(&functions(1), &[&[], &[], &[], &[0], &[], &[]]).decorated(0);
    scene.plays(scene.kills(&[(0, 3)]), "reload f 3 ✗3, reload f * ✗3, reload - 0123, f killed by t3");
    scene.plays(scene.kills(&[]), "reload f 3, written f *, f survived");
}

#[test]
fn a_test_that_fails_a_control_after_a_skip_is_not_flaky() {
    let scene = Scene::new(&functions(1), &[&[], &[], &[], &[0], &[], &[]]).decorated(0);
    let script = |run: &Run| match scene.mutated(run)[..] {
        [] => scene.report(run, |test| ends_if(test == 3 && scene.tests_of(run) == [3], End::Failed)),
        _ => RunReport { end: End::Failed, start: run.start, loaded: true, ..Default::default() },
    };
    scene.plays(script, "reload f 3 ✗, reload f 3 ✗, reload - 3 ✗3, reload f * ✗, reload f * ✗, reload - 0, f killed by no test");
}
