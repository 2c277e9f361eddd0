//! What the ratchet finds, and when it fails.

use serde_json::json;
use sm_model::ratchet::{Ratchet, Setback};
use sm_model::{LeftOut, Omission, SuiteSummary, Survey};

use crate::{module, survey, survey_of, triaged};

const BASE: &str = "def f\n  a + b # killed\n";

fn places(list: &[Setback]) -> Vec<String> {
    list.iter().map(|setback| format!("{} {}", setback.line, setback.why)).collect()
}

fn after(change: impl Fn(&mut Survey)) -> Ratchet {
    let mut head = survey(BASE);
    change(&mut head);
    Ratchet::between(&survey(BASE), &head)
}

/// Whether it fails as it is, and when it is strict.
fn fails(ratchet: Ratchet) -> [bool; 2] {
    [ratchet.has_failed(), Ratchet { is_strict: true, ..ratchet }.has_failed()]
}

#[test]
fn a_lost_kill_shows_its_edit_and_the_tests_that_missed_it() {
    let ratchet = Ratchet::between(&survey(BASE), &survey("def f\n  a + b # survived t\n"));
    let edit = json!({ "line": 2, "before": "a + b # survived t", "after": "a - b # survived t" });
    let expected = json!([{
        "node_id": "m::f", "level": "behavioral", "path": "m", "line": 2, "why": "no test noticed",
        "source": "a + b # survived t", "edit": edit, "tests": ["t"],
    }]);
    assert_eq!((json!(ratchet.lost), fails(ratchet)), (expected, [true; 2]));
    assert_eq!(fails(after(|_| {})), [false; 2]);
}

#[test]
fn new_code_that_no_test_runs_fails_once_a_line() {
    let ratchet =
        Ratchet::between(&survey(BASE), &survey(&format!("{BASE}  c + d + e\n  f + g # untried\n")));
    assert_eq!((places(&ratchet.new), fails(ratchet)), (vec!["3 no test runs this +".into()], [true; 2]));
}

#[test]
fn a_site_with_no_mutant_is_a_gap_only_if_it_does_nothing() {
    let with = |vacuous| {
        let mut head = survey(&format!("{BASE}  c + d # untried\n"));
        (head.modules[0].sites[1].mutants, head.modules[0].sites[1].vacuous) = (Vec::new(), vacuous);
        let Ratchet { new, silenced, .. } = Ratchet::between(&survey(BASE), &head);
        [new.len(), silenced.len()]
    };
    assert_eq!([with(true), with(false)], [[1, 0], [0, 1]]);
}

#[test]
fn what_can_no_longer_be_judged_or_read_fails_only_a_strict_ratchet() {
    let unknown = Ratchet::between(&survey(BASE), &survey("def f\n  a + b # unknown\n"));
    let unreadable = after(|head| head.modules[0].nodes[0].syntax.unreadable = true);
    let left_out = after(|head| {
        head.left_out = ["m", "never"].map(|path| LeftOut::new(path, Omission::Unreadable)).into()
    });
    let cannot_map = "1 sm can no longer map this";
    for (ratchet, place) in
        [(unknown, "2 it was not loaded"), (unreadable, cannot_map), (left_out, cannot_map)]
    {
        assert_eq!((places(&ratchet.silenced), fails(ratchet)), (vec![place.into()], [false, true]));
    }
    assert_eq!(fails(Ratchet { out_of_sight: vec!["exclude".into()], ..Ratchet::default() }), [false, true]);
}

#[test]
fn what_was_never_judged_or_read_is_not_silenced() {
    let (doubtful, mut unreadable) = (survey("def f\n  a + b # unknown\n"), survey("def f\n  x\n"));
    unreadable.modules[0].nodes[0].syntax.unreadable = true;
    for (base, head) in
        [(&doubtful, &doubtful), (&unreadable, &unreadable), (&survey("def f\n  x\n"), &unreadable)]
    {
        assert_eq!(places(&Ratchet::between(base, head).silenced), [""; 0]);
    }
}

#[test]
fn a_new_ignore_is_listed_and_needs_a_reason() {
    let ignoring = |reason: &str| {
        let mut head = triaged("def f\n  a + b # killed\n  a + b # killed\n");
        head.modules[0].sites.iter_mut().for_each(|site| site.ignored = Some(reason.into()));
        head
    };
    let [reasoned, bare] =
        ["cosmetic", "TODO"].map(|reason| Ratchet::between(&survey(BASE), &ignoring(reason)));
    assert_eq!(places(&reasoned.ignored), ["2 it is ignored: cosmetic", "3 it is ignored: cosmetic"]);
    assert_eq!([fails(reasoned), fails(bare)], [[false; 2], [false, true]]);
    assert_eq!(fails(Ratchet::between(&ignoring("TODO"), &ignoring("TODO"))), [false; 2]);
}

#[test]
fn it_fails_if_it_could_not_look() {
    let short = Survey { suites: vec![SuiteSummary { untried: 2, ..Default::default() }], ..survey(BASE) };
    let table = [
        (Ratchet::between(&short, &short), "the budget ran out with 4 of the mutants untried"),
        (after(|head| head.modules[0].sites[0].is_delay = true), "there is no code that it can measure"),
    ];
    for (ratchet, why) in table {
        assert_eq!((ratchet.unfinished.clone(), fails(ratchet)), (Some(why.into()), [true; 2]));
    }
}

#[test]
fn the_base_is_asked_only_about_mutants_like_a_gap_and_those_that_are_gone() {
    let base = survey(
        "def f\n  a + 1 # untried\n  a + 2 # untried\n  a + 3 # untried\n  a + 4 # killed\ndef g\n  a + 5 # untried\n",
    );
    let head = survey("def f\n  a + 1 # survived\n  a + 2 # killed\n");
    assert_eq!(Ratchet::doubts(&base, &head), [0, 2].map(|site| ("m".into(), site, 0)).into());
}

#[test]
fn a_gap_that_is_deleted_is_listed_once_a_line_without_an_edit() {
    let deleted =
        Ratchet::between(&survey(&format!("{BASE}  1 + 2 + 3 # survived\n  4 + 5\n")), &survey(BASE)).deleted;
    assert_eq!(places(&deleted), ["3 no test checked this", "4 no test checked this"]);
    assert!(deleted[0].edit.is_none());
}

#[test]
fn a_triage_makes_one_setback_of_one_cause() {
    let line = "  1 + 2 + 3 # survived\n";
    let new = Ratchet::between(&triaged(BASE), &triaged(&format!("{BASE}{line}{line}"))).new;
    assert_eq!(
        (new.len(), new[0].edit.as_ref().unwrap().others, &new[0].elsewhere[..]),
        (1, 1, &["m:4".to_owned()][..])
    );
}

#[test]
fn a_gap_is_the_same_after_reformatting_and_moving_but_not_with_another_number() {
    let new_gaps = |path: &str, text| {
        let mut head = module(text);
        head.path = path.into();
        Ratchet::between(&survey("def f\n  g(\"a_b\", 0xA) + .50\n"), &survey_of(vec![head])).new.len()
    };
    assert_eq!(
        [
            new_gaps("m", "def f\n  g('x', 0Xa,) + 0.5;\n"),
            new_gaps("n", "def f\n  h(x, 0xA) + .5\n  1 + 1 # killed\n")
        ],
        [0; 2]
    );
    assert_eq!(
        [new_gaps("m", "def f\n  g(a_b, 0xA) + .6\n"), new_gaps("m", "def f\n  g(a_b, 0xA) + -.5\n")],
        [1; 2]
    );
}

#[test]
fn a_file_that_is_gone_is_named_and_one_that_has_not_changed_is_not() {
    let mut other = module("def g\n  c + d # killed\n  e\n  f + g # killed\n");
    other.path = "n".into();
    let both = survey_of(vec![module(BASE), other]);
    let lists = |base, head| {
        let Ratchet { untouched, checked, .. } = Ratchet::between(base, head);
        [untouched.join("; "), checked.join("; ")]
    };
    let one = survey(BASE);
    assert_eq!([lists(&both, &one), lists(&one, &both)], [["n: removed", ""], ["n: 3", "n: 1-2, 4"]]);
}
