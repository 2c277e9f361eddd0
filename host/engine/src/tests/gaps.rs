//! The gaps' run, and the search for what has failed it.

use sm_model::{Focus, Outcome};
use sm_sdk::{End, Run, RunReport, Start};

use super::{Scene, ends_if, functions};

/// The first test runs every function. The second runs none that coverage can see.
fn unseen(count: usize) -> Scene {
    Scene::new(&functions(count), &[&Vec::from_iter(0..count), &[]])
}

#[test]
fn a_test_that_coverage_missed_is_tried_on_each_survivor() {
    let mut scene = unseen(3);
    scene.baseline.startup_seconds = 1.0;
    scene.plays(
        scene.kills(&[(1, 1)]),
        "warm f 0, warm g 0, warm h 0, written fgh * ✗1, warm f 01, warm g 01 ✗1, warm g * ✗1,
         warm - 01, g killed by t1,
         warm h 01, written fh *, f survived, h survived",
    );
}

#[test]
fn where_that_would_take_longer_the_culprit_is_found_by_halves() {
    let scene = unseen(4).without_leader();
    scene.plays(
        scene.kills(&[(2, 1)]),
        "warm f 0, warm g 0, warm h 0, warm i 0, written fghi * ✗1, written fghi 1 ✗1, written fg 1,
         written fgh 1 ✗1, written h 1 ✗1, warm h * ✗1, warm - 01, h killed by t1,
         written fgi 1, written fgi *, f survived, g survived, i survived",
    );
    let scene = unseen(2)
        .with_tests(|index, test| test.seconds = [0.5, 0.0][index])
        .with_reach(0, |reach| reach.at_load = true);
    scene.plays(
        scene.kills(&[(0, 1)]),
        "warm f 0, warm g 0, written g *, g survived, written f * ✗1, reload f 01 ✗1, reload f * ✗1,
         reload - 01, f killed by t1",
    );
}

#[test]
fn survivors_that_fail_only_together_are_run_apart() {
    let scene = unseen(3).without_leader();
    let together = |run: &Run| {
        scene.report(run, |test| ends_if(test == 1 && scene.mutated(run).starts_with(&[0, 1]), End::Failed))
    };
    scene.plays(
        together,
        "warm f 0, warm g 0, warm h 0, written fgh * ✗1, written fgh 1 ✗1, written f 1, written fg 1 ✗1,
         written g 1, written fh 1, written fh *, f survived, h survived,
         written g *, g survived",
    );
    let at_the_end = |run: &Run| RunReport {
        end: ends_if(scene.mutated(run).len() > 1, End::Failed),
        ..scene.kills(&[])(run)
    };
    scene.plays(
        at_the_end,
        "warm f 0, warm g 0, warm h 0, written fgh * ✗, written - *, written fg * ✗, written h *,
         h survived,
         written f *, f survived,
         written g *, g survived",
    );
}

#[test]
fn warm_runs_part_survivors_that_fail_together_in_a_test_that_runs_them() {
    let scene = Scene::new(&functions(3), &[&[0, 1, 2], &[1, 2]]).without_leader();
    let has_both = |run: &Run, pair: [usize; 2]| pair.iter().all(|one| scene.mutated(run).contains(one));
    scene.plays(
        |run: &Run| scene.report(run, |test| ends_if(has_both(run, [[0, 1], [0, 2]][test]), End::Failed)),
        "warm f 0, warm g 01, warm h 01, written fgh * ✗0, warm fgh 0 ✗0, warm f 0, warm fg 0 ✗0, warm g 0, warm fh 0,
         written fh * ✗1, warm fh 1 ✗1, warm f 1, warm h 1, written g *, g survived,
         written f *, f survived,
         written h *, h survived",
    );
}

#[test]
fn a_test_that_only_reads_the_file_proves_nothing() {
    let scene = unseen(1);
    scene.plays(
        |run: &Run| scene.report(run, |test| ends_if(test == 1 && !run.carried.is_empty(), End::Failed)),
        "warm f 0, written f * ✗1, written f 1 ✗1, written - 1 ✗1, written - * ✗1,
         [t1 fails after any edit to the code, so it proves nothing], written - *, written f *,
         f survived",
    );
    let reads_the_mutant = |run: &Run| scene.kills(if run.carried.is_empty() { &[] } else { &[(0, 1)] })(run);
    scene.plays(
        reads_the_mutant,
        "warm f 0, written f * ✗1, written f 1 ✗1, written - 1, warm f *, fresh f *, written f * ✗1,
         f no signal: t1 fails only if the mutant is written into its file, and may only read that",
    );
}

#[test]
fn nothing_is_a_gap_if_the_suite_fails_in_a_new_process_anyway() {
    let mut scene = Scene::new(&functions(2), &[&[0]]);
    scene.rubric.version = 3;
    let failing = |ran| {
        let scene = &scene;
        move |run: &Run| match run.start {
            Start::Fresh => {
                RunReport { end: End::Failed, ran, detail: "OSError: secret".into(), ..Default::default() }
            }
            _ => scene.kills(&[])(run),
        }
    };
    assert!(
        !scene
            .plays(
                failing(0),
                "warm f 0, written fg * ✗, written fg 0 ✗, written f 0 ✗, written - 0 ✗, written - * ✗,
         f no signal: the whole suite fails in a fresh process without its mutant too: OSError"
            )
            .sites[1]
            .ran
    );
    scene.plays(
        failing(1),
        "warm f 0, written fg * ✗, written - * ✗, [what comes after the last test can kill no mutant,
         since it fails on the real code too: OSError], f survived",
    );
}

#[test]
fn a_refused_run_is_made_again_with_the_shared_files_to_itself() {
    let scene = unseen(1);
    let end = |run: &Run| ends_if(run.shares_nothing && !run.carried.is_empty(), End::Refused);
    scene.plays(
        |run: &Run| RunReport { end: end(run), ..scene.kills(&[])(run) },
        "warm f 0, written f * Refused, written! f *, f survived",
    );
}

/// The first `count` sites have a second mutant.
fn with_twins(mut scene: Scene, count: usize) -> Scene {
    for site in &mut scene.module.sites[..count] {
        site.mutants.push(site.mutants[0].clone());
        site.mutants[1].edits[0].span.end += 1;
    }
    scene
}

#[test]
fn from_rubric_3_on_code_that_coverage_missed_joins_in_and_counts_as_run_if_a_test_notices() {
    let mut scene = with_twins(Scene::new(&functions(2), &[&[]]), 2);
    scene.plays(scene.kills(&[(0, 0)]), "");
    scene.rubric.version = 3;
    for isolate in [false, true] {
        scene.isolate = isolate;
        let (module, _) = scene.tried(&mut [scene.kills(&[(0, 0)])], &Default::default(), &());
        assert_eq!(
            [0, 1].map(|index| (module.nodes[index].executed, module.sites[index].ran)),
            [(true, true), (false, false)]
        );
        assert!(
            module.sites[0]
                .mutants
                .iter()
                .all(|mutant| matches!(mutant.outcome, Some(Outcome::Killed { .. })))
        );
    }
    scene.plays(
        scene.kills(&[(0, 0)]),
        "written fg * ✗0, written fg 0 ✗0, written f 0 ✗0, written - 0, fresh f * ✗0, fresh f * ✗0,
         fresh - *, f killed by t0,
         written g 0, written g *, written f * ✗0, written f 0 ✗0, written - 0, fresh f * ✗0,
         f killed by t0",
    );
    scene.plays(
        |run: &Run| RunReport { end: End::NotSelected, ..scene.kills(&[])(run) },
        "written fg * NotSelected, written - * NotSelected,
         [what comes after the last test can kill no mutant,
         since it fails on the real code too: did not end]",
    );
}

#[test]
fn one_survivor_stands_for_its_site_and_when_only_verdicts_are_wanted_for_its_cell() {
    let mut scene = with_twins(Scene::new("def f\n  a + b\n  return a + b\n", &[&[0]]), 1);
    scene.plays(
        scene.kills(&[]),
        "warm f 0, warm f 0, warm f 0, warm f 0, written fff *, f survived, f survived, f survived,
         f survived",
    );
    scene.focus = Focus::verdicts();
    scene.plays(scene.kills(&[]), "warm f 0, warm f 0, written ff *, f survived, f survived");
}

#[test]
fn a_forced_condition_runs_apart_from_what_it_may_hide_and_one_that_changes_nothing_is_not_searched() {
    let mut scene = with_twins(Scene::new("def f\n  a + b + c\n", &[&[0]]), 1);
    scene.module.sites[0].mutants.iter_mut().for_each(|mutant| mutant.probe = Some((8..9).into()));
    let reach = &mut scene.baseline.coverage.get_mut("m").unwrap().reach;
    reach.extend([Default::default(), reach[0].clone()]);
    scene.plays(
        scene.kills(&[]),
        "warm f 0, warm f 0, written f *, f survived, written f *, f survived, f survived",
    );
}

/// The first `count` functions are declarations, and one test runs the next.
fn declared(count: usize) -> Scene {
    let mut scene = (0..count).fold(Scene::new(&functions(count + 1), &[&[count]]), Scene::at_load);
    scene.module.nodes.iter_mut().for_each(|node| node.syntax.is_declaration = true);
    scene
}

#[test]
fn a_declaration_survives_alone_or_in_two_groups_that_share_no_other_member() {
    let scene = declared(5);
    scene.plays(
        scene.kills(&[]),
        "warm k 0, written k *, k survived, written fg *, written hi *, written j *, j survived,
         written fh *, f survived, h survived,
         written gi *, g survived, i survived",
    );
}

#[test]
fn no_declaration_hides_the_kill_of_another() {
    let scene = declared(9);
    for (guard, hidden) in (0..9).flat_map(|one| (0..9).map(move |other| (one, other))) {
        let runner = |run: &Run| {
            let has = |function| scene.mutated(run).contains(&function);
            scene.report(run, |_| ends_if(has(hidden) && !has(guard), End::Failed))
        };
        let outcomes = scene.outcomes(&mut [runner], &Default::default());
        let killed = (0..9).filter(|&index| outcomes[index] != Some(Outcome::Survived));
        assert!(killed.eq((guard != hidden).then_some(hidden)), "{guard} hides {hidden}");
    }
}
