//! From outcomes to the verdicts of sites and cells, and the words for them.

use sm_model::{Flaw, Outcome, Share, Site};
use sm_rubric::{Fate, Signal, Verdict};
use sm_sdk::{Edit, End};

use crate::{behavioral, killed, module, survey, triaged};

/// A site that has run, with a mutant for each outcome.
fn site(outcomes: &[Option<Outcome>]) -> Site {
    let site = module("def f\n  a + b # untried\n").sites.remove(0);
    let mutant =
        |outcome: &Option<_>| sm_model::Mutant { outcome: outcome.clone(), ..site.mutants[0].clone() };
    Site { mutants: outcomes.iter().map(mutant).collect(), ..site.clone() }
}

fn not_built() -> Outcome {
    Outcome::NotBuilt { detail: "no such name\nat line 2".into() }
}

#[test]
fn each_outcome_has_its_words_and_its_fate_and_all_but_one_may_be_cached() {
    let table = [
        (killed(Some("t"), End::Failed, "Oops\nmore"), "killed by t: Oops", Fate::Killed),
        (killed(None, End::Crashed, ""), "killed by loading or ending the suite: it failed", Fate::Killed),
        (killed(Some("t"), End::OutOfCpu, ""), "killed by t: it ran out of time", Fate::Killed),
        (killed(Some("t"), End::OutOfMemory, ""), "killed by t: it ran out of memory", Fate::Killed),
        (Outcome::Survived, "survived", Fate::Survived),
        (Outcome::Rejected, "survived the tests, and the type checker rejects it", Fate::Rejected),
        (not_built(), "does not compile: no such name", Fate::NotBuilt),
        (Outcome::Refused { reason: "it wrote".into() }, "no signal: it wrote", Fate::Unknown),
        (Outcome::Unknown { reason: "flaky".into() }, "no signal: flaky", Fate::Unknown),
    ];
    for (outcome, words, fate) in table {
        assert_eq!((&*outcome.to_string(), outcome.is_settled()), (words, !words.ends_with("flaky")));
        assert_eq!(site(&[Some(outcome)]).mutants[0].fate(), fate);
    }
}

#[test]
fn only_a_tests_own_check_is_an_assertion() {
    let by = |detail| killed(Some("t"), End::Failed, detail).is_by_assertion();
    assert_eq!(
        ["AssertionError", "Failed", "Error", "it failed", "TypeError"].map(by),
        [true, true, true, true, false]
    );
    assert!(!killed(None, End::Failed, "AssertionError").is_by_assertion());
}

#[test]
fn a_site_that_is_not_proven_says_why() {
    let kill = || Some(killed(None, End::Failed, ""));
    let table = [
        (site(&[kill()]), None),
        (site(&[Some(Outcome::Survived)]), None),
        (Site { vacuous: true, ..site(&[]) }, Some("it does nothing, so no test can miss it")),
        (Site { ran: false, kind: "except".into(), ..site(&[None]) }, Some("no test runs this handler")),
        (Site { kind: "raise".into(), ..site(&[]) }, Some("this error path has nothing that can be changed")),
        (site(&[Some(not_built())]), Some("its mutant does not compile")),
        (site(&[kill(), None]), Some("its mutant was not tried")),
        (site(&[Some(Outcome::Unknown { reason: "flaky".into() })]), Some("flaky")),
        (
            site(&[Some(Outcome::Refused { reason: "it wrote".into() })]),
            Some("sm stopped its mutant: it wrote"),
        ),
    ];
    for (site, why) in table {
        assert_eq!(site.shortfall().as_deref(), why);
        assert_eq!(site.is_untried(), why == Some("its mutant was not tried"));
    }
    assert!(!Site { ran: false, ..site(&[None]) }.is_untried());
}

#[test]
fn a_delay_is_never_a_gap_and_a_tentative_site_must_build() {
    let delay = |outcome| Site { is_delay: true, ..site(&[Some(outcome)]) };
    let tentative = |outcome| Site { is_tentative: true, ..site(&[Some(outcome)]) };
    let sites = [
        delay(killed(None, End::Failed, "")),
        delay(Outcome::Survived),
        tentative(not_built()),
        tentative(Outcome::Survived),
    ];
    assert_eq!(
        sites.map(|site| (site.verdict(), site.survivors().count())),
        [
            (Verdict::Proven, 0),
            (Verdict::NotApplicable, 0),
            (Verdict::NotApplicable, 0),
            (Verdict::GapUnasserted, 1)
        ]
    );
}

#[test]
fn a_mutant_spans_all_its_edits() {
    let mut mutant = site(&[None]).mutants.remove(0);
    mutant.edits = vec![Edit::replace(4..5, ""), Edit::replace(1..2, ""), Edit::replace(7..9, "")];
    assert_eq!(mutant.span(), (1..9).into());
}

#[test]
fn a_cell_counts_its_own_sites_but_not_ignored_ones_or_delays_that_met_no_test() {
    let text = "def f\n  return a + b # killed\n  a + b # survived\n  a + b\n  a + b # untried\n  a + b # killed\n  a + b # survived\n";
    let mut survey = triaged(text);
    let sites = &mut survey.modules[0].sites;
    (sites[4].is_delay, sites[5].is_delay, sites[6].ignored) = (true, true, Some("why".into()));
    let cell = behavioral(&survey, 0);
    assert_eq!(cell.key(), ("m::f".into(), "behavioral".into()));
    assert_eq!([cell.all_sites().count(), cell.sites().count(), cell.gaps().count()], [5, 4, 2]);
    assert_eq!((cell.open_mutants(), &*cell.share().unwrap().to_string()), (2, "2 of 4"));
}

#[test]
fn a_share_is_shown_only_by_a_concise_rubric_and_only_for_a_gap() {
    assert!(behavioral(&survey("def f\n  a + b\n"), 0).share().is_none());
    assert!(behavioral(&triaged("def f\n  a + b # killed\n"), 0).share().is_none());
    let share = Share::of(survey("def f\n  return a # killed\n  a + b\n").cells());
    assert_eq!((share.proven, share.applicable), (1, 2));
}

#[test]
fn shares_rank_from_worst_to_best_and_then_from_large_to_small() {
    let ranks = [(1, 4), (2, 4), (1, 2), (3, 3), (0, 0)]
        .map(|(proven, applicable)| Share { proven, applicable }.rank());
    assert!(ranks.is_sorted_by(|one, next| one < next));
    assert_eq!(ranks[1].0, 500_000);
}

#[test]
fn a_nested_functions_site_is_shown_outside_only_if_that_function_is_not() {
    let mut survey = survey("def f\n  a + b\ndef g\n  a + b\n");
    let owned = |survey: &_| [0, 1].map(|site| behavioral(survey, 0).owns(&survey.modules[0].sites[site]));
    assert_eq!(owned(&survey), [true, false]);
    survey.modules[0].nodes[1].is_selected = false;
    assert_eq!(owned(&survey), [true, true]);
}

#[test]
fn a_timing_level_goes_by_what_was_detected_and_unreadable_code_is_no_signal() {
    let mut survey = survey("def f\n  a + b # killed\n");
    let node = &mut survey.modules[0].nodes[0];
    (node.detected, node.syntax.unreadable) = (vec!["performant".into()], true);
    let verdicts = Vec::from_iter(survey.cells().map(|cell| cell.verdict()));
    assert_eq!(verdicts[1..3], [Verdict::NoSignal, Verdict::Proven]);
}

#[test]
fn a_proof_with_no_assertion_is_weak_under_a_triage() {
    let text =
        "def f\n  a + b # crashed\ndef g\n  a + b # crashed\n  a + b # killed\ndef h\n  a + b # survived\n";
    assert_eq!(triaged(text).weak_cells(), ["m::f, behavioral"]);
    assert_eq!(survey(text).weak_cells(), [""; 0]);
    let mut timed = triaged(text);
    timed.rubric.levels[1].signal = Signal::Delay;
    assert_eq!(timed.weak_cells(), [""; 0]);
}

#[test]
fn the_finding_of_a_line_is_its_survivor_and_only_wanted_sites_have_one() {
    let mut survey = triaged("def f\n  a + b + c # survived\n  a + b\n");
    survey.modules[0].sites[0].mutants[0].outcome = None;
    let shown = |is_wanted: fn(&Site) -> bool| {
        let findings = behavioral(&survey, 0).findings(is_wanted).into_iter();
        Vec::from_iter(findings.map(|one| (one.line, one.ordinal, matches!(one.flaw, Flaw::Survivor(..)))))
    };
    assert_eq!(shown(|_| true), [(2, 0, true), (3, 0, false)]);
    assert_eq!(shown(|site| !site.ran), [(3, 0, false)]);
}

#[test]
fn causes_put_gaps_before_doubts_and_leave_out_what_is_untried() {
    let text = "def f\n  a + b # unknown\n  c + d + e # survived\n  e + f # untried\n  return g # survived\n  h + i\n";
    let mut survey = triaged(text);
    survey.rubric.levels[0].ranks_last = true;
    let describe = |cause: sm_model::Cause<'_>| match cause.finding.flaw {
        Flaw::Survivor(_, change) => (change.line, change.others),
        Flaw::Shortfall(_) => (cause.finding.line, 0),
    };
    assert_eq!(Vec::from_iter(survey.causes().into_iter().map(describe)), [(3, 1), (6, 0), (2, 0), (5, 0)]);
    survey.rubric.levels[0].ranks_last = false;
    survey.rubric.triage.as_mut().unwrap().operators = vec!["return-nothing".into()];
    assert_eq!(survey.causes()[0].finding.line, 5);
}

#[test]
fn long_code_is_one_cause_on_lines_that_differ() {
    let places = |length| {
        let mut survey = triaged("def f\n  a + bcdefgh + 1 # survived\n  z + bcdefgh + 2 # survived\n");
        survey.modules[0].nodes[0].sites = vec![0, 2];
        survey.modules[0].sites.iter_mut().for_each(|site| site.span.end = site.span.start + length);
        Vec::from_iter(survey.causes().iter().map(|cause| cause.elsewhere.len()))
    };
    assert_eq!([places(7), places(8)], [vec![0, 0], vec![1]]);
}

#[test]
fn a_gap_has_only_its_living_mutants_open() {
    let mut survey = survey("def f\n  a + b # survived\n");
    survey.modules[0].sites[0] = site(&[Some(Outcome::Survived), None, Some(not_built())]);
    assert_eq!(behavioral(&survey, 0).open_mutants(), 2);
}

#[test]
fn the_finding_of_a_line_is_that_of_its_levels_first_operator() {
    let mut survey = triaged("def f\n  a + b + c # survived\n");
    survey.rubric.levels[1].operators.insert(0, "first".into());
    survey.modules[0].sites[1].mutants[0].operator = "first".into();
    assert_eq!(behavioral(&survey, 0).findings(|_| true)[0].site.span, survey.modules[0].sites[1].span);
}

#[test]
fn a_site_that_no_test_runs_ranks_by_its_operator_and_is_not_one_more_survivor() {
    let mut survey = triaged("def f\n  a + b + c # survived\n  return d\n  e + 1\n");
    survey.rubric.triage.as_mut().unwrap().operators.push("return-nothing".into());
    let site = &mut survey.modules[0].sites[1];
    (site.ran, site.mutants[0].outcome) = (false, None);
    let shown = |cause: sm_model::Cause<'_>| match cause.finding.flaw {
        sm_model::Flaw::Survivor(_, change) => format!("{} and {} more", change.line, change.others),
        sm_model::Flaw::Shortfall(_) => cause.finding.line.to_string(),
    };
    assert_eq!(Vec::from_iter(survey.causes().into_iter().map(shown)), ["3", "2 and 0 more", "4"]);
}

#[test]
fn a_nested_functions_finding_is_its_own() {
    let mut survey = triaged("def outer\n  x\ndef inner\n  a + b # survived\n");
    survey.modules[0].nodes[0].sites.push(0);
    assert_eq!(survey.causes()[0].cell.node.name, "inner");
}
