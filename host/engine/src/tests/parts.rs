//! The engine's small parts, each by itself.

use std::sync::{Barrier, Mutex};

use sm_model::{Focus, Module, Shard};
use sm_sdk::{Edit, Held, Reach};

use super::{Memory, Scene, functions};
use crate::flaky::Flakiness;
use crate::locks::{Isolation, Locks};
use crate::mutation::{self, Mutation};
use crate::progress::Progress;
use crate::runs::Runs;
use crate::step::Step;
use crate::threads::work_through;
use crate::{Allowance, Events, Schedule, gaps, lock, note_coverage, on_each, probes, waves};

impl Scene {
    /// Gives `look` what the engine starts from.
    pub(super) fn with_parts<T>(&self, look: impl FnOnce(&Runs<'_>, &[Module], &[Mutation<'_>]) -> T) -> T {
        let mut modules = [self.module.clone()];
        let reaches = [note_coverage(&mut modules[0], &self.baseline, &self.rubric, "")];
        let mutations = mutation::list(&modules, &reaches, &self.baseline, self.options());
        look(&Runs::new(&self.baseline, self.options(), &()), &modules, &mutations)
    }
}

#[test]
fn a_test_that_uses_what_a_site_has_made_counts_as_running_it() {
    let scene = Scene::new(&functions(1), &[&[], &[], &[0]]).with_reach(0, |reach| reach.users = vec![0]);
    scene.with_parts(|_, _, all| {
        assert_eq!((all[0].first_test(), all[0].tests()), (Some(0), vec![0, 2]));
        assert_eq!([0, 1, 2].map(|test| all[0].is_run_by(test)), [true, false, true]);
    });
}

#[test]
fn edits_overlap_if_they_touch_in_one_module() {
    Scene::new(&functions(1), &[&[0]]).with_parts(|_, _, all| {
        let at = |module, bytes: std::ops::Range<usize>| {
            let mut mutation = Mutation { module, ..all[0].clone() };
            mutation.overlay.edits = vec![Edit::replace(bytes, "")];
            mutation
        };
        let others = [at(0, 0..2), at(0, 4..6), at(0, 0..1), at(0, 5..6), at(1, 2..4)];
        assert_eq!(others.map(|other| at(0, 2..4).overlaps(&other)), [true, true, false, false, false]);
    });
}

#[test]
fn a_forced_condition_diverts_only_if_some_test_goes_the_other_way() {
    let never = Reach::default();
    Scene::new(&functions(1), &[&[0]]).with_parts(|_, _, all| {
        let forcing = Mutation { is_forcing: true, ..all[0].clone() };
        let idle = [
            Mutation { is_exercised: false, ..forcing.clone() },
            Mutation { reach: &never, ..forcing.clone() },
        ];
        assert_eq!((forcing.diverts(), idle.map(|one| one.diverts())), (true, [false; 2]));
    });
}

#[test]
fn a_mutant_with_no_tests_to_search_begins_in_the_gaps_run() {
    Scene::new(&functions(1), &[&[0]]).at_load(0).with_parts(|_, _, all| {
        let declared = Mutation { is_declared: true, ..all[0].clone() };
        let unsearched = Step::Gaps { was_searched: false };
        assert_eq!(Mutation { is_exercised: false, ..all[0].clone() }.first_step(false), unsearched);
        assert_eq!(declared.first_step(false), unsearched);
        assert_eq!(Mutation { likely_killers: vec![0], ..declared }.first_step(false), Step::Search(None));
    });
}

#[test]
fn only_a_delay_has_timing_tests_and_the_first_shard_has_the_first_mutant() {
    let mut scene = Scene::new(&functions(4), &[&[0, 1, 2, 3]])
        .with_tests(|_, test| test.detected = vec!["swap-operator".into()]);
    scene.focus.shard = Some(Shard { index: 1, count: 3 });
    let listed = scene
        .with_parts(|_, _, all| Vec::from_iter(all.iter().map(|one| (one.node, one.timing_tests.len()))));
    assert_eq!(listed, [(0, 0), (3, 0)]);
}

#[test]
fn a_mutants_own_probe_comes_last() {
    let mut module = Scene::new(&functions(1), &[]).module;
    module.sites[0].mutants[0].probe = Some((1..2).into());
    assert_eq!(probes(&module)[3..], [(1..2).into()]);
}

#[test]
fn a_decorator_is_loaded_for_its_functions_tests_as_far_as_a_quarter_of_the_suite() {
    let likely = |startup, users: &[usize]| {
        let mut scene =
            Scene::new(&functions(1), &[&[0][..]; 8]).with_tests(|_, test| test.seconds = 1.0).decorated(0);
        scene.baseline.startup_seconds = startup;
        scene.baseline.coverage.get_mut("m").unwrap().reach[2].users = users.into();
        scene.with_parts(|_, _, all| all[0].likely_killers.clone())
    };
    assert_eq!(likely(2.0, &[]), [0, 1, 2]);
    assert_eq!([likely(2.5, &[]), likely(0.0, &Vec::from_iter(0..8))], [[0; 0]; 2]);
}

#[test]
fn a_schedule_knows_what_its_tests_hold_and_no_time_is_negative() {
    let scene = Scene::new("", &[&[], &[], &[]]).in_groups(2).with_tests(|index, test| {
        (test.seconds, test.shared_seconds, test.held) =
            [(1.0, 2.0, Held::Nothing), (3.0, 1.0, Held::Private), (1.0, 0.0, Held::Private)][index];
    });
    let schedule = Schedule::new(&scene.baseline, Allowance::default());
    assert_eq!([(0, 2), (2, 1)].map(|(start, end)| schedule.seconds_of(start..end)), [2.0, 0.0]);
    assert_eq!([0, 1, 2].map(|test| schedule.keeps_set_up(test)), [false, true, false]);
    assert_eq!((schedule.groups_of([1, 0]), schedule.holds_shared()), (vec![vec![0, 1]], false));
}

#[test]
fn survivors_that_may_hide_each_other_or_that_load_unsearched_run_apart() {
    let scene = Scene::new("def f\n  a + b + c\ndef g\n  a + b\n", &[&[0, 1]]);
    let groups = |scene: &Scene, forcing: &[usize], was_searched| {
        scene.with_parts(|_, _, all| {
            let mut all = all.to_vec();
            forcing.iter().for_each(|&index| all[index].is_forcing = true);
            all.push(all[2].clone());
            gaps::plan(&all, (0..4).map(|index| (index, was_searched)).collect(), &Default::default())
        })
    };
    assert_eq!(groups(&scene, &[0, 1], true), [vec![0, 1, 2], vec![3]]);
    assert_eq!([groups(&scene, &[0], true), groups(&scene, &[1], true)], [[[0, 2], [1, 3]]; 2]);
    let scene = scene.at_load(1);
    assert_eq!(groups(&scene, &[], true), [vec![0, 1, 2], vec![3]]);
    assert_eq!(groups(&scene, &[], false), [vec![0, 1], vec![2], vec![3]]);
}

#[test]
fn only_a_full_wave_makes_the_next_one_larger() {
    let scene = Scene::new(&format!("def f\n  a + b\ndef g\n{}", "  a + b\n".repeat(30)), &[&[0, 1]]);
    let changes = Some([("m".into(), vec![sm_model::ChangedLines::line(2)])].into());
    let changed = Focus { changes, ..Focus::default() };
    let cut = scene.with_parts(|_, modules, all| waves::cut((0..31).collect(), modules, all, &changed));
    assert_eq!(Vec::from_iter(cut.iter().map(Vec::len)), [1, 24, 6]);
}

#[test]
fn a_step_counts_for_half_of_what_its_mutant_has_left() {
    let scene = Scene::new(&functions(2), &[&[0]]).with_tests(|_, test| test.seconds = 2.0).at_load(1);
    scene.with_parts(|runs, _, all| {
        let progress = Progress::new(runs, all, [1].into_iter());
        // One load and half of the suite, of that and three whole runs.
        assert_eq!(
            [progress.count_step(1), progress.count(1), progress.count(1)],
            [Some(0.5 / 7.0), Some(1.0 / 7.0), None]
        );
    });
}

#[test]
fn the_share_of_the_work_rises_with_each_step_of_each_mutant() {
    struct Shares(Mutex<Vec<f64>>);
    impl Events for Shares {
        fn work_done(&self, share: f64) {
            lock(&self.0).push(share);
        }
    }
    let (scene, shares) = (Scene::new(&functions(1), &[&[0], &[], &[0]]), Shares(Mutex::default()));
    scene.tried(&mut [scene.kills(&[(0, 2)])], &Memory::default(), &shares);
    let [first, last] = lock(&shares.0)[..] else { panic!("a search and a confirmation are two steps") };
    assert_eq!(2.0 * first, last);
}

#[test]
fn loading_loses_its_trust_when_a_failure_there_does_not_happen_again() {
    let flakiness = Flakiness::default();
    [true, true, false, true, true, true, true, true]
        .into_iter()
        .for_each(|again| flakiness.note_loading(again));
    assert!(!flakiness.trusts_loading());
    flakiness.note_loading(true);
    assert!(flakiness.trusts_loading());
}

#[test]
fn threads_give_their_results_in_order_or_their_panic_and_leave_their_locks_usable() {
    assert_eq!(on_each(&mut [1, 2], |number| Ok::<_, ()>(*number * 2)), Ok(vec![2, 4]));
    let (mutex, locks) = (Mutex::new(7), Locks::default());
    let fail = |(): &mut ()| -> Result<(), ()> {
        let _held = lock(&mutex);
        locks.hold(Isolation::Everything, || panic!("its own words")).0
    };
    let panic = std::panic::catch_unwind(|| on_each(&mut [()], fail)).unwrap_err();
    assert_eq!((panic.downcast_ref(), *lock(&mutex)), (Some(&"its own words"), 7));
    assert_eq!(
        [Isolation::Everything, Isolation::None].map(|isolation| locks.hold(isolation, || 1).0),
        [1, 1]
    );
}

#[test]
fn an_idle_worker_waits_for_the_tasks_that_a_busy_one_may_give() {
    let together = Barrier::new(2);
    let work = |(): &mut (), is_first: bool| {
        if is_first {
            // The other worker finds no task meanwhile.
            std::thread::sleep(std::time::Duration::from_millis(20));
            return Ok::<_, ()>(vec![false; 2]);
        }
        together.wait();
        Ok(Vec::new())
    };
    assert_eq!(work_through(&mut [(); 2], vec![true], work), Ok(()));
}
