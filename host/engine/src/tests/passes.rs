//! The members of a shared pass, and the leader that takes them through the suite.

use std::sync::Mutex;

use sm_sdk::{End, Held, Lead, Run, RunReport};

use super::believing::{ending, passed, three};
use super::{Scene, functions};
use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::passes::{self, Member};
use crate::rule::Rule;
use crate::search::Search;
use crate::step::Step;
use crate::{Interrupted, Runner, lock, resident};

/// Its leader holds a thread after each test, and so must run each killer itself.
fn threaded(count: usize) -> Scene {
    let all = Vec::from_iter(0..count);
    Scene::new(&functions(count), &[&all[..]; 4])
        .with_tests(|_, test| (test.held, test.leaves_thread) = (Held::Private, true))
}

#[test]
fn a_mutant_joins_a_pass_only_if_it_is_carried_somewhere_or_its_leader_holds_something() {
    let joins = |scene: Scene, killer| {
        scene.with_parts(|runs, _, all| Member::new(runs, 0, &all[0], killer).is_some())
    };
    let late = || Scene::new(&functions(1), &[&[], &[0], &[0]]);
    assert_eq!([joins(late(), 1), joins(late(), 2), joins(late().at_load(0), 1)], [false, true, true]);
    assert!(joins(late().with_tests(|_, test| test.held = Held::Private), 1));
}

#[test]
fn members_clash_only_in_nested_functions_of_one_module_and_while_both_are_carried() {
    let scene = Scene::new("def f\n  a + b + c\ndef g\n  a + b\ndef h\n  a + b\n", &[&[0, 1], &[2], &[]]);
    scene.with_parts(|runs, _, all| {
        let passes = |one: &Mutation<'_>, killer, other: &Mutation<'_>| {
            let members = [Member::new(runs, 0, one, killer), Member::new(runs, 1, other, 2)];
            passes::plan(members.map(Option::unwrap).into()).len()
        };
        let [nested, later] = [2, 3].map(|index| Mutation { outermost: 0, ..all[index].clone() });
        let elsewhere = Mutation { module: 1, ..nested.clone() };
        assert_eq!([&nested, &elsewhere, &all[1]].map(|other| passes(&all[0], 2, other)), [2, 1, 1]);
        let stretches = [Member::new(runs, 0, &later, 2), Member::new(runs, 1, &all[0], 1)];
        assert_eq!(passes::plan(stretches.map(Option::unwrap).into()).len(), 1);
    });
}

/// The members that are sent to a run of their own, and the lead of each run, if the mutants have these `killers`.
fn screen(
    scene: &Scene,
    killers: &[usize],
    mut script: impl FnMut(&Run) -> RunReport + Send,
) -> (Vec<usize>, String) {
    scene.with_parts(|runs, _, all| {
        let members = killers
            .iter()
            .zip(0..)
            .filter_map(|(&killer, index)| Member::new(runs, index, &all[index], killer));
        let (settled, mut leads) = (Mutex::new(Vec::new()), Vec::new());
        let mut runner = |run: &Run| {
            leads.push(format!("{:?}", run.lead));
            script(run)
        };
        let settle = |index, _| lock(&settled).push(index);
        passes::screen(&Rule::new(runs), &mut Leader::new(&mut runner), members.collect(), &settle).unwrap();
        (settled.into_inner().unwrap(), leads.join(" "))
    })
}

#[test]
fn a_screen_goes_by_killers_and_believes_no_fault() {
    let scene = Scene::new(&functions(2), &[&[0, 1][..]; 3]);
    let script = |run: &Run| match scene.mutated(run)[..] {
        [0] => ending(End::Failed, Some(2), 1),
        [1] => ending(End::Fault, Some(1), 1),
        _ => passed(),
    };
    assert_eq!(screen(&scene, &[2, 1], script), (vec![1], "Advance Fork Advance Fork Dismiss".into()));
}

#[test]
fn a_screen_tries_a_new_leader_only_in_the_place_of_a_used_one() {
    let (scene, mut advances) = (threaded(2), 0);
    let second_fails = |run: &Run| {
        advances += usize::from(run.lead == Lead::Advance);
        if run.lead == Lead::Advance && advances == 2 {
            ending(End::Failed, Some(1), 1)
        } else {
            scene.kills(&[(0, 1), (1, 2)])(run)
        }
    };
    let leads = "Advance Stay Advance Dismiss Advance Stay Dismiss";
    assert_eq!(screen(&scene, &[1, 2], second_fails), (vec![], leads.into()));
    assert_eq!(
        screen(&scene, &[1, 2], |_| ending(End::Failed, Some(0), 1)),
        (vec![0, 1], "Advance Dismiss".into())
    );
}

#[test]
fn a_pass_ends_only_when_a_leader_that_runs_the_killers_itself_has_not_confirmed_one() {
    let left = |scene: Scene, kills: &[(usize, usize)]| {
        scene.with_parts(|runs, _, all| {
            let members = [0, 1].map(|index| Member::new(runs, index, &all[index], index + 1).unwrap());
            let mut runner =
                |run: &Run| if run.lead == Lead::Advance { passed() } else { scene.kills(kills)(run) };
            let left =
                passes::make(&Rule::new(runs), &mut Leader::new(&mut runner), members.into(), &|_, _| {});
            Vec::from_iter(left.unwrap().concat().iter().map(|member| member.index))
        })
    };
    assert_eq!(left(threaded(2), &[(1, 2)]), [1]);
    let plain = Scene::new(&functions(2), &[&[0, 1][..]; 3]);
    assert_eq!([left(threaded(2), &[(0, 1), (1, 2)]), left(plain, &[(1, 2)])], [[0; 0]; 2]);
}

/// It is interrupted at its first run with this lead.
struct StopsAt(Lead);

impl Runner for StopsAt {
    fn run(&mut self, run: Run) -> Result<RunReport, Interrupted> {
        if run.lead == self.0 { Err(Interrupted) } else { Ok(passed()) }
    }

    fn run_written(
        &mut self,
        _: &[sm_sdk::Overlay],
        _: &[String],
        run: Run,
    ) -> Result<RunReport, Interrupted> {
        self.run(run)
    }
}

#[test]
fn a_resident_begins_only_once_the_last_leader_has_gone() {
    three().with_parts(|runs, _, _| {
        let mut runner = StopsAt(Lead::Dismiss);
        let mut leader = Leader::new(&mut runner);
        leader.advance(runs, 1, sm_sdk::Start::Warm, Vec::new()).unwrap();
        assert!(resident::start(runs, &mut leader).is_err());
    });
}

#[test]
fn a_residents_run_is_never_repeated() {
    three().with_parts(|runs, _, all| {
        let mut count = 0;
        let mut runner = |_: &Run| {
            count += 1;
            ending(End::Crashed, Some(0), 1)
        };
        let step = resident::search(runs, &mut Leader::new(&mut runner), &all[0], vec![0]);
        assert_eq!((step.unwrap(), count), (Step::Unbroken, 1));
    });
}

#[test]
fn a_test_that_ends_a_leader_is_flaky_only_if_nothing_else_can_be_the_cause() {
    let is_flaky = |end, starts_processes, meets_another: bool, was_known: bool| {
        let scene =
            three().with_tests(|_, test| (test.seconds, test.starts_processes) = (0.2, starts_processes));
        scene.with_parts(|runs, _, _| {
            let rule = Rule::new(runs);
            let mut runner = |run: &Run| {
                assert!(run.lead == Lead::Dismiss || scene.tests_of(run) == [0]);
                if meets_another {
                    runs.in_turn(run, crate::locks::Isolation::Resources, || Ok(passed())).unwrap();
                }
                ending(end, Some(0), 1)
            };
            was_known.then(|| runs.flakiness.note(0));
            Search::new(&rule, 1).advance(&mut Leader::new(&mut runner), 2).unwrap().is_none()
        })
    };
    assert!(is_flaky(End::Failed, false, false, false) && !is_flaky(End::Crashed, false, false, false));
    assert!(!is_flaky(End::Failed, true, false, false) && !is_flaky(End::Failed, false, true, false));
    assert!(!is_flaky(End::Failed, false, false, true));
}

#[test]
fn a_leader_stands_before_a_mutants_first_test_where_it_holds_nothing_unless_a_resident_searches() {
    let holding = || {
        Scene::new(&functions(1), &[&[], &[], &[0], &[]])
            .with_tests(|index, test| test.held = [Held::Nothing, Held::Private][index % 2])
    };
    let positions = |scene: Scene| {
        scene.with_parts(|runs, _, all| {
            let rule = Rule::new(runs);
            [Step::Search(None), Step::Unbroken, Step::Fresh]
                .map(|step| Search::new(&rule, 1).position(&all[0], &step))
        })
    };
    assert_eq!([positions(holding()), positions(holding().at_load(0))], [[4, 1, 0], [1, 0, 0]]);
    let mut scene = holding();
    scene.baseline.leader_carries = false;
    assert_eq!(positions(scene), [1, 1, 0]);
}
