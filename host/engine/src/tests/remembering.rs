//! Which tests run again on the real code after an edit, and that the baseline is then the one that all would give.

use std::path::Path;

use sm_sdk::{Baseline, Held, Status, Test};

use super::{Memory, Scene};
use crate::Remembered;

const TEXT: &str = "def f\n  a + b\ndef g\n  c + d\n";
const CALLS: [&[usize]; 8] = [&[0], &[0, 1], &[0], &[0], &[], &[], &[], &[]];

fn scene(text: &str, calls: &[&[usize]]) -> Scene {
    let mut scene = Scene::new(text, calls);
    scene.baseline.files_sought = Some(Vec::new());
    scene
}

/// The tests that run in each round, when `before` has become `after`. `None` if the whole suite must run.
fn rounds(before: &Scene, after: &Scene) -> Option<Vec<Vec<usize>>> {
    let (place, store) =
        ((Path::new("/"), ""), |scene: &Scene| Memory::default().next("same", &scene.module.text));
    let last = Remembered::new(std::slice::from_ref(&before.module), &before.baseline, place, &store(before));
    let mut rounds = Vec::new();
    let measure = |known: Vec<String>, _| {
        let mut part: Baseline = after.baseline.clone();
        let is_run = |test: &usize| !known.contains(&after.baseline.tests[*test].digest);
        for (index, test) in part.tests.iter_mut().enumerate().filter(|(index, _)| !is_run(index)) {
            *test = Test {
                digest: after.baseline.tests[index].digest.clone(),
                status: Status::Known,
                ..Test::default()
            };
        }
        for reach in &mut part.coverage.get_mut("m").unwrap().reach {
            reach.tests.retain(is_run);
            reach.ran = !reach.tests.is_empty();
        }
        rounds.push(Vec::from_iter((0..part.tests.len()).filter(is_run)));
        Ok::<_, ()>(Some(part))
    };
    let whole = last?.update(std::slice::from_ref(&after.module), place, &store(after), measure).unwrap()?;
    assert_eq!(whole, after.baseline);
    Some(rounds)
}

fn with_new_test(change: impl Fn(&mut [Test])) -> Option<Vec<Vec<usize>>> {
    let (mut before, mut after) = (scene(TEXT, &CALLS), scene(TEXT, &[&CALLS[..], &[&[1]]].concat()));
    change(&mut after.baseline.tests);
    before.baseline.tests.clone_from_slice(&after.baseline.tests[..CALLS.len()]);
    rounds(&before, &after)
}

#[test]
fn only_the_tests_of_an_edited_function_run() {
    let edited = scene(&TEXT.replace("c + d", "c + d + e"), &CALLS);
    assert_eq!(rounds(&scene(TEXT, &CALLS), &edited), Some(vec![vec![1]]));
}

#[test]
fn a_new_test_runs_alone_and_then_with_the_one_whose_state_it_reads() {
    assert_eq!(with_new_test(|_| {}), Some(vec![vec![8]]));
    let leaning = with_new_test(|tests| (tests[2].writes, tests[8].reads) = (vec![7], vec![7]));
    assert_eq!(leaning, Some(vec![vec![8], vec![2, 8]]));
}

#[test]
fn a_new_test_runs_with_those_that_share_its_fixture() {
    let sharing = with_new_test(|tests| (tests[2].fixtures, tests[8].fixtures) = (vec![7], vec![7]));
    assert_eq!(sharing, Some(vec![vec![8], vec![2, 8]]));
}

#[test]
fn a_test_runs_again_when_the_one_that_prepared_it_changes_and_all_do_in_another_order() {
    let (mut before, mut after) = (scene(TEXT, &CALLS), scene(TEXT, &CALLS));
    (before.baseline.tests[4].writes, before.baseline.tests[6].reads) = (vec![7], vec![7]);
    after.baseline.tests[4].digest = "edited".into();
    assert_eq!(rounds(&before, &after), Some(vec![vec![4], vec![4, 6]]));
    after.baseline.tests.swap(5, 7);
    assert_eq!(rounds(&before, &after), None);
}

#[test]
fn the_whole_suite_runs_if_a_new_test_fails_or_may_touch_the_others() {
    let changes: [fn(&mut [Test]); 4] = [
        |tests| tests[8].status = Status::Failed,
        |tests| tests[8].writes = vec![7],
        |tests| tests[8].held = Held::Private,
        |tests| tests[8].file = "new".into(),
    ];
    assert_eq!(changes.map(with_new_test), [None, None, None, None]);
}

#[test]
fn the_whole_suite_runs_after_a_change_outside_a_function_and_when_code_stops_running() {
    let before = scene(TEXT, &CALLS);
    assert_eq!(rounds(&before, &scene(&format!("LIMIT\n{TEXT}"), &CALLS)), None);
    assert_eq!(rounds(&before, &scene(&format!("{TEXT}def h\n  new\n"), &CALLS)), None);
    assert_eq!(rounds(&before, &scene(TEXT, &CALLS[..1])), None);
}
