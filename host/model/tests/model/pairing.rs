//! Which mutant of the base the ratchet holds each of the head's against.

use sm_model::Survey;
use sm_model::ratchet::Ratchet;

use crate::{survey, triaged};

/// How many kills are lost, and how many gaps are new.
fn counts(base: &Survey, head: &Survey) -> [usize; 2] {
    let ratchet = Ratchet::between(base, head);
    [ratchet.lost.len(), ratchet.new.len()]
}

#[test]
fn among_copies_of_one_statement_a_gap_is_paired_with_what_was_no_kill() {
    let copies = |fates: &[&str]| {
        survey(&fates.iter().fold("def f\n".to_owned(), |text, fate| text + "  a + b # " + fate + "\n"))
    };
    for (base, head, expected) in [
        (&["killed", "survived"][..], &["survived", "killed"][..], [0, 0]),
        (&["killed", "unknown"], &["survived", "untried"], [0, 0]),
        (&["unknown", "killed"], &["untried", "survived"], [0, 0]),
        (&["survived"], &["killed", "survived"], [0, 0]),
        (&["killed"], &["survived", "untried"], [0, 1]),
        (&["unknown", "killed"], &["survived", "unknown"], [1, 0]),
    ] {
        assert_eq!(counts(&copies(base), &copies(head)), expected, "{base:?} {head:?}");
    }
}

#[test]
fn in_a_function_that_has_not_changed_an_old_gap_does_not_excuse_its_copy() {
    let base = survey("def f\n  a + b # killed\n  a + b # survived\n");
    let mut head = base.clone();
    head.modules[0].sites[0].mutants[0].outcome = head.modules[0].sites[1].mutants[0].outcome.take();
    assert_eq!(counts(&base, &head), [1, 0]);
}

#[test]
fn a_new_sibling_elsewhere_makes_no_new_gap_in_a_function_that_has_not_changed() {
    let base = survey("def f\n  a + b # survived\n");
    let counts_with = |text, operator: &str| {
        let mut head = survey(text);
        head.modules[0].sites[0].mutants[0].operator = operator.into();
        counts(&base, &head)
    };
    assert_eq!(counts_with("def f\n  a + b # survived\n", "swap-sibling"), [0, 0]);
    assert_eq!(counts_with("def f\n  a + b # survived\n", "drop-entry"), [0, 1]);
    assert_eq!(counts_with("def f\n  a + c # survived\n", "swap-sibling"), [0, 1]);
}

#[test]
fn a_function_that_has_not_changed_is_held_only_against_itself() {
    let base = survey("def f\n  a + 1 # untried\n  b + 1 # untried\n");
    let mut head = survey("def f\n  a + 1 # untried\n  b + 1 # untried\ndef g\n  b + 1 # survived\n");
    assert_eq!(Ratchet::doubts(&base, &head), [].into());
    head.modules[0].sites[0].ran = false;
    assert_eq!(Ratchet::doubts(&base, &head), [("m".into(), 0, 0)].into());
}

#[test]
fn a_function_may_get_another_name_and_other_variables_at_once_whatever_its_delays() {
    let mut head = survey("def g\n  x + y # survived\n  return z\n");
    head.modules[0].sites[1].is_delay = true;
    assert_eq!(counts(&survey("def f\n  a + b # survived\n"), &head), [0, 0]);
}

#[test]
fn a_comment_in_a_statement_is_no_part_of_it_and_a_dot_in_a_name_is() {
    let with_comment = |text: &str| {
        let (mut survey, start) = (survey(text), text.find('{').unwrap());
        survey.modules[0].comments.insert(0, (start..text.find('}').unwrap() + 1).into());
        survey
    };
    let base = survey("def f\n  1 * a + 2 # survived\n");
    for line in ["{3} 1 * a + 2", "1 * {3} a + 2", "1 * a {3}+ 2", "1 * a +{3} 2", "1 * a + 2 {3}"] {
        assert_eq!(counts(&base, &with_comment(&format!("def f\n  {line} # survived\n"))), [0, 0], "{line}");
    }
    assert_eq!(counts(&base, &with_comment("def f\n  7 * {3} a + 2 # survived\n")), [0, 1]);
    assert_eq!(counts(&base, &survey("def f\n  1 * a.b + 2 # survived\n")), [0, 1]);
}

#[test]
fn a_site_whose_probe_is_no_statement_around_it_goes_by_its_own_code() {
    let new_gaps = |probe: fn(&sm_model::Module) -> sm_sdk::Span| {
        let [base, head] = ["return 1", "return 2"].map(|last| {
            let mut survey = survey(&format!("def f\n  a + b # survived\n  {last} # killed\n"));
            survey.modules[0].sites[0].probe = probe(&survey.modules[0]);
            survey
        });
        counts(&base, &head)[1]
    };
    assert_eq!(new_gaps(|module| module.sites[1].probe), 0);
    assert_eq!(new_gaps(|module| module.nodes[0].syntax.span), 0);
    assert_eq!(new_gaps(|module| module.nodes[0].syntax.body), 1);
    let alone = |code: &str, kept: &str| {
        let mut survey = survey(&format!("def f\n  {code} # survived\n"));
        let site = &mut survey.modules[0].sites[0];
        (site.span, site.probe) = ((8..8 + kept.len()).into(), (0..1).into());
        survey
    };
    assert_eq!(counts(&alone("1 + 2", "1 + 2"), &alone("1 + 3", "1 + 3")), [0, 1]);
}

#[test]
fn a_setback_names_ten_tests_at_most_and_says_why_a_mutant_has_no_outcome() {
    let base = survey("def f\n  a + b # killed\n");
    let ratchet = Ratchet::between(&base, &survey("def f\n  a + b # survived a b c d e f g h i j k\n"));
    assert_eq!(ratchet.lost[0].tests.concat(), "abcdefghij");
    let mut head = survey("def f\n  a + b # unknown\n");
    let survivor = survey("def f\n  a + b # survived\n").modules[0].sites[0].mutants[0].clone();
    head.modules[0].sites[0].mutants.push(survivor);
    assert_eq!(Ratchet::between(&base, &head).silenced[0].why, "its mutant could not be judged");
}

#[test]
fn only_a_triage_puts_setbacks_together() {
    let (base, head) = ("def f\n  x\n", "def f\n  a + b # survived\n  a + b # survived\n");
    assert_eq!(
        [counts(&survey(base), &survey(head)), counts(&triaged(base), &triaged(head))],
        [[0, 2], [0, 1]]
    );
}
