//! What is tried, in what order, and what the baseline says of a module.

use sm_model::{ChangedLines, Focus, Outcome, Shard};
use sm_sdk::{Overlay, Run, Status};

use super::{Memory, Scene, functions};
use crate::note_coverage;

#[test]
fn a_module_learns_what_ran_and_which_of_its_own_tests_ran_that() {
    let scene =
        Scene::new(&functions(3), &[&[], &[1], &[0, 1], &[]]).with_reach(0, |reach| reach.users = vec![2, 3]);
    let mut scene = scene.with_tests(|index, test| {
        test.detected = vec![["timing-test", "swap-operator"][index % 2].into(), "timing-test".into()];
        test.status = if index == 2 { Status::Skipped } else { Status::Passed };
    });
    let coverage = scene.baseline.coverage.get_mut("m").unwrap();
    (coverage.covered_lines, coverage.num_statements) = (2, 3);
    let mut module = scene.module.clone();
    note_coverage(&mut module, &scene.baseline, &scene.rubric, "");
    let describe = |index: usize| {
        let (node, site) = (&module.nodes[index], &module.sites[index]);
        assert_eq!((node.executed, &node.tests), (site.ran, &site.tests));
        format!("{} {} {}", site.ran, module.test_names(&site.tests).concat(), node.detected.concat())
    };
    assert_eq!([0, 1, 2].map(describe), ["true t2t3 ", "true t1t2 performant", "false  "]);
    assert_eq!((module.covered_lines, module.num_statements, module.tests.len()), (2, 3, 3));
}

#[test]
fn a_module_that_may_run_out_of_sight_has_no_gaps() {
    let mut scene = Scene::new(&functions(4), &[&[0, 1]]);
    scene.baseline.coverage.get_mut("m").unwrap().unseen = Some("built".into());
    (scene.rubric.version, scene.module.sites[3].is_delay) = (3, true);
    let (module, _) = scene.tried(&mut [scene.kills(&[(0, 0), (2, 0)])], &Memory::default(), &());
    let outcomes =
        module.sites.iter().map(|site| (site.ran, site.mutants[0].outcome.as_ref().map(Outcome::to_string)));
    let doubt = (true, Some("no signal: built".to_owned()));
    assert_eq!(
        Vec::from_iter(outcomes),
        [(true, Some("killed by t0: it failed".into())), doubt.clone(), doubt, (false, None)]
    );
}

#[test]
fn what_the_adapter_could_not_build_is_never_run() {
    let mut scene = Scene::new(&functions(3), &[&[0, 1]]);
    let refused = |site: &sm_model::Site| {
        (
            Overlay { path: "m".into(), edits: site.mutants[0].edits.clone(), ..Default::default() },
            "no".into(),
        )
    };
    (scene.baseline.not_built, scene.rubric.version) =
        (scene.module.sites[1..].iter().map(refused).collect(), 3);
    let module = scene.plays(scene.kills(&[]), "warm f 0, written f *, f survived");
    let not_built = Some(Outcome::NotBuilt { detail: "no".into() });
    assert_eq!(
        [1, 2].map(|site| (module.sites[site].ran, &module.sites[site].mutants[0].outcome)),
        [(true, &not_built), (false, &not_built)]
    );
}

#[test]
fn two_sites_with_the_same_edit_share_one_run() {
    let mut scene = Scene::new("def f\n  a + b + c\n", &[&[0]]);
    scene.module.sites[1].mutants = scene.module.sites[0].mutants.clone();
    assert!(
        scene.plays(scene.kills(&[(0, 0)]), "warm f 0 ✗0, warm f 0 ✗0, warm - 0, f killed by t0").sites[1]
            .mutants[0]
            .outcome
            .is_some()
    );
}

/// The function of each mutant, in the order in which they are first run.
fn order(scene: &Scene) -> Vec<usize> {
    let mut order = Vec::new();
    let runner = |run: &Run| {
        order.extend(scene.mutated(run).into_iter().filter(|one| !order.contains(one)).collect::<Vec<_>>());
        scene.kills(&[])(run)
    };
    scene.outcomes(&mut [runner], &Memory::default());
    order
}

#[test]
fn shards_take_turns_and_a_focus_takes_its_own() {
    let mut scene = Scene::new(&functions(5), &[&[0, 3, 4]]);
    let twin = scene.module.sites[0].mutants[0].clone();
    scene.module.sites[1].mutants.push(twin);
    scene.rubric.version = 3;
    let mut share = |index| {
        scene.focus.shard = Some(Shard { index, count: 2 });
        order(&scene)
    };
    assert_eq!([share(1), share(2)], [vec![0, 4, 2], vec![3, 1]]);
    scene.focus = Focus { mutants: Some([("m".into(), 3, 0)].into()), ..Focus::default() };
    assert_eq!(order(&scene), [3]);
}

#[test]
fn with_a_budget_changed_code_comes_first_and_then_complex_code() {
    let mut scene = Scene::new(&functions(3), &[&[0], &[1], &[2]]);
    assert_eq!(order(&scene), [0, 1, 2]);
    scene.most_wanted =
        Some(Focus { changes: Some([("m".into(), vec![ChangedLines::line(6)])].into()), ..Focus::default() });
    assert_eq!(order(&scene), [2, 0, 1]);
    let mut scene = Scene::new(&format!("def f\n{}def g\n  a + b\n", "  a + b\n".repeat(100)), &[&[0, 1]]);
    (scene.module.nodes[1].syntax.complexity, scene.most_wanted) = (2, Some(Focus::default()));
    let mut waves = Vec::new();
    let runner = |run: &Run| {
        waves.extend(
            Some(scene.mutated(run))
                .filter(|_| !run.carried.is_empty())
                .map(|all| (all.len(), all.contains(&1))),
        );
        scene.kills(&[])(run)
    };
    scene.outcomes(&mut [runner], &Memory::default());
    assert_eq!(waves, [(24, true), (48, false), (29, false)]);
}
