//! A baseline that is made of the last one and of the few tests that an edit can reach.

use std::path::Path;

use sm_model::sample;
use sm_sdk::{Baseline, Held, Reach, Status, Test};

use super::{Memory, Scene};
use crate::{Input, Remembered, have_one_top};

const TEXT: &str = "def f\n  a + b\ndef g\n  c + d\n";
const CALLS: &[&[usize]] = &[&[0], &[1], &[1], &[1]];

fn edited() -> String {
    TEXT.replace('a', "x")
}

fn scene(text: &str, calls: &[&[usize]]) -> Scene {
    let mut scene = Scene::new(text, calls).with_tests(|_, test| test.file = "tests".into());
    let coverage = scene.baseline.coverage.get_mut("m").unwrap();
    coverage.statements = vec![(text.find("+ d").unwrap(), coverage.reach[1].clone())];
    scene.baseline.files_sought = Some(Vec::new());
    scene
}

fn store(text: &str) -> Memory {
    Memory { others: vec![(Input::Content("data".into()), "1")], ..Memory::default() }.next("one", text)
}

fn remember(scene: &Scene) -> Option<Remembered> {
    Remembered::new(
        std::slice::from_ref(&scene.module),
        &scene.baseline,
        (Path::new("/old"), ""),
        &store(TEXT),
    )
}

/// The tests that `old` takes for known, and the whole baseline, when those of `new` that are not known have run.
fn update(old: &Scene, new: Scene, store: &Memory) -> (Option<String>, Option<Baseline>) {
    let mut asked = None;
    let measure = |known: Vec<String>| {
        asked = Some(known.concat());
        let is_known = |test: &Test| known.contains(test.group.as_ref().unwrap_or(&test.digest));
        let mut partial = new.baseline.clone();
        let coverage = partial.coverage.get_mut("m").unwrap();
        for reach in coverage.reach.iter_mut().chain(coverage.statements.iter_mut().map(|(_, reach)| reach)) {
            reach.tests.retain(|&test| !is_known(&partial.tests[test]));
            reach.ran = !reach.tests.is_empty();
        }
        for test in partial.tests.iter_mut().filter(|test| is_known(test)) {
            (test.status, test.seconds) = (Status::Known, 0.0);
        }
        Ok::<_, ()>(Some(partial))
    };
    let modules = std::slice::from_ref(&new.module);
    let whole = remember(old).unwrap().update(modules, (Path::new("/new"), ""), store, measure).unwrap();
    (asked, whole)
}

fn after_the_edit(old: &Scene, change: impl Fn(Scene) -> Scene) -> (Option<String>, Option<Baseline>) {
    update(old, change(scene(&edited(), CALLS)), &store(&edited()))
}

#[test]
fn only_the_tests_of_an_edited_function_run_and_the_whole_is_as_if_all_had() {
    let mut old = scene(TEXT, CALLS);
    (old.baseline.memory_bytes, old.baseline.permits, old.baseline.files_written) =
        (9, vec!["db".into()], vec!["/old/log".into()]);
    let (known, whole) = after_the_edit(&old, |mut new| {
        new.baseline.tests[1].name = "renamed".into();
        new.baseline.tests[2].name.clear();
        new
    });
    let (whole, fresh) = (whole.unwrap(), scene(&edited(), CALLS).baseline);
    let tests = whole.tests.iter().map(|test| (&*test.name, test.status, test.seconds));
    assert_eq!(Vec::from_iter(tests), ["t0", "renamed", "t2", "t3"].map(|name| (name, Status::Passed, 0.01)));
    assert_eq!((known.unwrap(), &whole.coverage["m"].reach), ("t1t2t3".into(), &fresh.coverage["m"].reach));
    assert_eq!((whole.memory_bytes, whole.coverage["m"].covered_lines), (9, 1));
    assert_eq!((whole.permits, whole.files_written), (vec!["db".into()], vec!["/new/log".into()]));
}

#[test]
fn it_is_kept_only_if_the_adapter_says_enough_and_is_exact_only_for_groups() {
    let mut silent = scene(TEXT, CALLS);
    silent.baseline.files_sought = None;
    assert!(
        remember(&silent).is_none()
            && remember(&scene(TEXT, CALLS).with_tests(|_, test| test.digest.clear())).is_none()
    );
    let [plain, grouped] =
        [scene(TEXT, CALLS), scene(TEXT, CALLS).in_groups(1)].map(|scene| remember(&scene).unwrap());
    assert_eq!([plain.is_exact(), grouped.is_exact()], [false, true]);
    assert_eq!(Vec::from_iter(plain.inputs()), ["data", "m"].map(|path| Input::Content(path.into())));
}

#[test]
fn tests_that_run_out_of_sight_or_in_an_edited_group_run_too() {
    let old = scene(TEXT, CALLS).with_tests(|index, test| test.starts_processes = index == 1);
    assert_eq!(after_the_edit(&old, |new| new).0.unwrap(), "t2t3");
    let old = scene(TEXT, CALLS).with_tests(|index, test| test.is_opaque = index == 2);
    assert_eq!(after_the_edit(&old, |new| new).0.unwrap(), "t1t3");
    assert_eq!(update(&old, scene(TEXT, CALLS), &store(TEXT)).0.unwrap(), "t0t1t2t3");
    let mut saved = store(TEXT);
    saved.others.push((Input::Content("last".into()), "2"));
    let in_files =
        || scene(TEXT, CALLS).with_tests(|index, test| test.file = ["tests", "last"][index / 3].into());
    assert_eq!(update(&in_files(), in_files(), &saved).0.unwrap(), "t0t1t2t3");
    assert_eq!(update(&in_files().in_groups(3), in_files().in_groups(3), &saved).0.unwrap(), "0");
}

#[test]
fn all_tests_run_after_a_change_that_may_reach_any_or_most() {
    let old = scene(TEXT, CALLS);
    for text in [
        format!("top\n{TEXT}"),
        format!("{TEXT}def h\n  x\n"),
        TEXT.replace('c', "x"),
        TEXT.replace("def f", "def e"),
    ] {
        assert_eq!(update(&old, scene(&text, CALLS), &store(&text)).0, None, "{text}");
    }
    let mut changed = store(TEXT);
    changed.others[0].1 = "2";
    assert_eq!(update(&old, scene(TEXT, CALLS), &changed).0, None);
    assert_eq!(after_the_edit(&scene(TEXT, CALLS).at_load(0), |new| new).0, None);
}

#[test]
fn nothing_is_joined_if_the_tests_that_ran_may_have_changed_how_the_others_go() {
    let changes: [fn(&mut Vec<Test>); 4] = [
        |tests| tests[0].status = Status::Failed,
        |tests| tests[0].held = Held::Private,
        |tests| tests[0].file = "other".into(),
        |tests| tests.swap(2, 3),
    ];
    for change in changes {
        let joined = after_the_edit(&scene(TEXT, CALLS), |mut new| {
            change(&mut new.baseline.tests);
            new
        });
        assert!(joined.0.is_some() && joined.1.is_none());
    }
}

#[test]
fn nothing_is_joined_if_code_may_have_stopped_running() {
    let joined = |tests: &[usize], users: &[usize]| {
        let reach = Reach { ran: true, tests: tests.into(), users: users.into(), ..Default::default() };
        let old = scene(TEXT, CALLS).with_reach(1, |own| *own = reach.clone());
        let whole = update(&old, scene(&edited(), &[&[0], &[], &[], &[]]), &store(&edited())).1;
        whole.map(|whole| whole.coverage["m"].reach[1].users.clone())
    };
    assert_eq!([joined(&[0, 1], &[]), joined(&[], &[1])], [Some(vec![]), Some(vec![1])]);
    assert_eq!(
        [joined(&[0], &[]), joined(&[0], &[1]), joined(&[], &[0, 1]), joined(&[], &[])],
        [None, None, None, None]
    );
}

#[test]
fn the_top_of_a_module_is_all_but_its_functions_and_the_comments_beside_them() {
    let same = |one: &str, other: &str| have_one_top(&sample::module(one), &sample::module(other));
    let base = "x\ndef f\n  a\ndef g\n  b\ny\n";
    for other in ["x\ndef h\n  c\ny\n", "x\ndef f\n  a # one\n# two\n# three\n\ndef g\n  b\ny\n"] {
        assert!(same(base, other), "{other}");
    }
    for other in ["x\ndef f\n  a\nz\n", "# for a tool\nx\ndef f\n  a\ny\n", "x\ndef f\n  a\ny # z\n", "xy\n"]
    {
        assert!(!same(base, other), "{other}");
    }
    assert!(!same("def f\n  a\n", "# for a tool\ndef f\n  a\n"));
    assert!(same("def e\n  a\nx\ndef f\n  a\n", "def e\n  a\nx\n# one\n# two\ndef f\n  a\n"));
    assert!(!same("def e\n  a\nx\ndef f\n  a\n", "def e\n  a\nx\n# one\nx\ndef f\n  a\n"));
}

#[test]
fn the_tests_that_use_an_edited_function_run_too_and_may_write_and_need_more() {
    let mut old = scene(TEXT, CALLS).with_reach(0, |reach| reach.users = vec![2]);
    old.baseline.files_written = vec!["/outside".into()];
    let (known, whole) = after_the_edit(&old, |mut new| {
        (new.baseline.permits, new.baseline.files_written) = (vec!["db".into()], vec!["/new/log".into()]);
        new
    });
    let whole = whole.unwrap();
    assert_eq!((known.unwrap(), whole.permits), ("t1t3".into(), vec!["db".into()]));
    assert_eq!(whole.files_written, ["/new/log", "/outside"].map(Path::new));
}

#[test]
fn a_statement_at_the_very_start_or_end_of_a_body_belongs_to_its_function() {
    for offset in [6, 12] {
        let with_statement = |mut scene: Scene, tests: &[usize]| {
            let reach = Reach { ran: !tests.is_empty(), tests: tests.into(), ..Default::default() };
            scene.baseline.coverage.get_mut("m").unwrap().statements = vec![(offset, reach)];
            scene
        };
        let (known, whole) =
            after_the_edit(&with_statement(scene(TEXT, CALLS), &[3]), |new| with_statement(new, &[]));
        assert_eq!((&*known.unwrap(), whole.unwrap().coverage["m"].covered_lines), ("t1t2", 0));
    }
}

#[test]
fn nothing_is_joined_for_a_module_that_the_last_baseline_loaded_and_did_not_measure() {
    let old = scene(TEXT, CALLS);
    let unmeasured = Remembered::new(&[], &old.baseline, (Path::new("/old"), ""), &store(TEXT)).unwrap();
    let modules = std::slice::from_ref(&old.module);
    let whole =
        unmeasured.update(modules, (Path::new("/new"), ""), &store(TEXT), |_| Err("no test is to run"));
    assert!(matches!(whole, Ok(None)));
    let without_coverage = |_| Ok::<_, ()>(Some(Baseline { coverage: [].into(), ..old.baseline.clone() }));
    let whole =
        remember(&old).unwrap().update(modules, (Path::new("/new"), ""), &store(TEXT), without_coverage);
    assert!(matches!(whole, Ok(None)));
}

#[test]
fn the_old_coverage_of_a_module_counts_only_if_its_file_is_known_to_be_the_same() {
    let tests_of_g = |old: &Scene, store: &Memory| {
        let modules = std::slice::from_ref(&old.module);
        let remembered = Remembered::new(modules, &old.baseline, (Path::new(""), ""), &Only(store)).unwrap();
        let mut partial = scene(TEXT, &[&[][..]; 4]).baseline;
        partial.tests.clone_from(&old.baseline.tests);
        partial.tests.iter_mut().for_each(|test| test.status = Status::Known);
        let whole =
            remembered.update(modules, (Path::new(""), ""), &Only(store), |_| Ok::<_, ()>(Some(partial)));
        whole.unwrap().unwrap().coverage["m"].reach[1].tests.len()
    };
    let with_doctests = scene(TEXT, CALLS).with_tests(|_, test| test.file = "m".into());
    let mut loaded = store(TEXT);
    assert_eq!(tests_of_g(&with_doctests, &loaded), 0);
    loaded.others.extend([(Input::Names, ""), (Input::Content("m".into()), "")]);
    assert_eq!(tests_of_g(&with_doctests, &loaded), 3);
}

/// A store whose tests depend on nothing but its other inputs.
struct Only<'a>(&'a Memory);

impl crate::Store for Only<'_> {
    fn environment(&self) -> Option<&str> {
        self.0.environment
    }

    fn inputs(&self) -> Vec<Input> {
        self.0.others.iter().map(|(input, _)| input.clone()).collect()
    }

    fn hash(&self, input: &Input) -> String {
        self.0.hash(input)
    }

    fn past(&self) -> &crate::Past {
        &self.0.past
    }

    fn add(&self, _: crate::Entry) {}
}

#[test]
fn the_tests_that_ran_get_their_places_in_the_whole_and_old_coverage_must_fit_the_new() {
    let old =
        scene(TEXT, &[&[1], &[1], &[0]]).with_tests(|index, test| test.group = Some((index / 2).to_string()));
    let (text, store) = (edited(), store(&edited()));
    let joined = |statement| {
        let mut new = scene(&text, &[&[], &[0]]);
        new.baseline.tests = vec![
            Test { status: Status::Known, digest: String::new(), ..old.baseline.tests[0].clone() },
            old.baseline.tests[2].clone(),
        ];
        new.baseline.coverage.get_mut("m").unwrap().statements[0].0 = statement;
        let modules = std::slice::from_ref(&new.module);
        let whole = remember(&old)
            .unwrap()
            .update(modules, (Path::new(""), ""), &store, |_| Ok::<_, ()>(Some(new.baseline.clone())));
        whole.unwrap().map(|whole| whole.coverage["m"].reach[0].tests.clone())
    };
    assert_eq!([joined(text.find("+ d").unwrap()), joined(0)], [Some(vec![2]), None]);
}
