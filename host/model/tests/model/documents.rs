//! The map, the delta, the plan and the verification.

use serde_json::{Value, json};
use sm_evidence::{Bundle, Outcome, Phase, Receipt, reference};
use sm_model::{
    Delta, Draft, Joint, LeftOut, Map, Omission, Plan, Remains, Ruling, SuiteSummary, Survey, Verification,
};

use crate::{behavioral, survey, triaged};

fn map(text: &str) -> Map {
    Map::of(&survey(text))
}

fn map_with(change: impl Fn(&mut Survey)) -> Map {
    let mut survey = survey("def f\n  a + b\n");
    change(&mut survey);
    Map::of(&survey)
}

#[test]
fn a_map_lists_its_nodes_by_id_and_reads_back() {
    let (project, file) = (map("def g\n  a + b\ndef f\n  c\n"), map_with(|survey| survey.is_one_file = true));
    assert_eq!(Vec::from_iter(project.nodes().map(|node| &node.node_id)), ["m::f", "m::g"]);
    assert_eq!(file.document["nodes"][0]["levels"]["behavioral"], "gap-unexercised");
    assert_eq!(project.document["rubric_version"], 2);
    for (map, name, subject) in [(project, ".", "the project"), (file, "m", "m")] {
        let read = Map::from_json(map.document.clone()).unwrap();
        assert_eq!([map.name(), read.name(), read.subject()], [name, name, subject]);
        assert_eq!(read.reference(), reference(&map.document));
    }
}

#[test]
fn a_map_comes_out_of_a_sound_bundle_and_anything_else_is_refused() {
    let evidence = map("def f\n  a + b\n").document;
    let receipt = Receipt {
        hypothesis: "it is proven".into(),
        ..Receipt::new(Phase::Review, Outcome::Inconclusive, "2026-01-01T00:00:00Z", reference(&evidence))
    };
    let mut bundle = json!(Bundle { receipt, evidence: evidence.clone() });
    assert_eq!(Map::from_json(bundle.clone()).unwrap().document, evidence);
    bundle["evidence"]["rubric_version"] = json!(3);
    let twice = json!({ "rubric_version": 2, "modules": [evidence["modules"][0], evidence["modules"][0]] });
    let error = |document: Value| Map::from_json(document).unwrap_err();
    assert_eq!(
        [error(twice), error(json!({ "modules": [] }))],
        ["it holds m::f twice", "it has no rubric_version"]
    );
    assert!(
        error(json!({ "receipt": {} })).contains("missing field")
            && error(json!({})).contains("missing field")
    );
    assert!(error(bundle).contains("evidence"));
}

#[test]
fn maps_of_other_rubrics_or_code_do_not_compare() {
    let (plain, narrowed) = (map_with(|_| {}), map_with(|survey| survey.diff_base = Some("main".into())));
    let other = map_with(|survey| survey.rubric = sm_rubric::Rubric::published(3).unwrap());
    let empty = map_with(|survey| (survey.rubric.version, survey.modules) = (3, Vec::new()));
    let why = |base: &Map, head: &Map| Delta::mismatch(base, head).unwrap_or_default();
    assert_eq!(why(&plain, &other), "the base has rubric version 2, and the head has rubric version 3");
    assert!(
        why(&plain, &map_with(|survey| survey.rubric.concise = true))
            .contains("version 2 as changed to sha256:")
    );
    let file = map_with(|survey| survey.is_one_file = true);
    assert_eq!(why(&plain, &file), "the base is of the project, and the head is of m");
    assert_eq!(why(&narrowed, &plain), "the base was narrowed by --diff, so old gaps would look new");
    for (base, head) in
        [(&plain, &plain), (&plain, &narrowed), (&narrowed, &narrowed), (&plain, &empty), (&empty, &plain)]
    {
        assert_eq!(why(base, head), "");
    }
}

#[test]
fn a_delta_sorts_each_move_of_a_verdict() {
    let moves = |before, after| {
        let [base, head] = [before, after].map(|line| map(&format!("def f\n  {line}\n")));
        let Delta { closed, regressed, new_gaps, silenced, renamed, .. } =
            Delta::between(&base, &head, |_, _| true);
        assert_eq!(renamed, []);
        [closed, regressed, new_gaps, silenced].map(|list| list.len())
    };
    assert_eq!(moves("+ # survived", "+ # killed"), [1, 0, 0, 0]);
    assert_eq!(moves("+ # killed", "+ # survived"), [0, 1, 0, 0]);
    assert_eq!([moves("x", "+"), moves("+ # unknown", "+")], [[0, 0, 1, 0]; 2]);
    assert_eq!(moves("+ # killed", "+ # unknown"), [0, 0, 0, 1]);
    for (before, after) in
        [("+", "+ # survived"), ("+ # killed", "+ # killed"), ("x", "+ # killed"), ("+ # killed", "x")]
    {
        assert_eq!(moves(before, after), [0; 4], "{before} to {after}");
    }
}

#[test]
fn a_delta_knows_which_stored_map_is_unfinished() {
    let stored = |untried, is_cut_short| {
        let suite = SuiteSummary { untried, is_cut_short, ..SuiteSummary::default() };
        Map::from_json(Map::of(&Survey { suites: vec![suite], ..survey("def f\n  +\n") }).document).unwrap()
    };
    let why = |base: &Map, head: &Map| Delta::between(base, head, |_, _| false).unfinished;
    let whole = stored(0, false);
    assert_eq!((why(&whole, &whole), whole.document.to_string().contains("unfinished")), (None, false));
    for cut in [stored(1, false), stored(0, true)] {
        assert_eq!(why(&cut, &whole).unwrap(), "the base was mapped by a run that was cut short");
        assert_eq!(why(&whole, &cut).unwrap(), "the head was mapped by a run that was cut short");
    }
}

#[test]
fn a_function_that_is_gone_may_be_a_new_one_that_looks_like_it() {
    let renamed = |change: fn(&mut Survey)| {
        let head = map_with(|survey| {
            survey.modules[0].nodes[0].name = "g".into();
            change(survey);
        });
        Delta::between(&map_with(|_| {}), &head, Delta::looks_renamed).renamed
    };
    assert_eq!(renamed(|_| {}), [("m::f".into(), "m::g".into())]);
    assert_eq!(renamed(|survey| survey.modules[0].path = "n".into()), []);
    assert_eq!(renamed(|survey| survey.modules[0].nodes[0].syntax.complexity = 5), []);
    assert_eq!(renamed(|survey| survey.modules[0].nodes[0].sites.clear()), []);
    assert_eq!(renamed(|survey| survey.diff_base = Some("main".into())), []);
    let (base, head) = (map("def f\n  +\n"), map("def f\n  +\ndef g\n  +\n"));
    assert_eq!(
        [(&base, &head), (&head, &base)].map(|(one, other)| Delta::between(one, other, |_, _| true).renamed),
        [[], []]
    );
}

fn plan(survey: &Survey) -> Plan {
    Plan::of(survey, |_, _| Ok::<_, ()>(vec![Draft { stub: "stub".into(), ..Draft::default() }])).unwrap()
}

#[test]
fn a_plan_ranks_by_complexity_and_then_by_how_many_levels_are_gaps() {
    let mut survey =
        survey("def a\n  +\ndef b\n  return # killed\n  + # survived\ndef c\n  return +\ndef d\n  +\n");
    survey.modules[0].nodes[3].syntax.complexity = 2;
    survey.rubric.levels[1].ranks_last = true;
    let Plan { items, has_triage, .. } = plan(&survey);
    let rows = items
        .iter()
        .map(|item| format!("{} {} {} of {}", item.node_id, item.level, item.deficit, item.applicable));
    assert_eq!(
        Vec::from_iter(rows),
        [
            "m::d behavioral 1 of 1",
            "m::c functional 2 of 2",
            "m::c behavioral 2 of 2",
            "m::b behavioral 1 of 2",
            "m::a behavioral 1 of 1"
        ]
    );
    assert_eq!(
        [items[3].why(), items[4].why()],
        ["Tests run this code, and still pass when it is broken.", "No test runs this code."]
    );
    assert_eq!((&*items[3].draft.stub, &*items[4].draft.stub, has_triage), ("", "stub", false));
    assert!(Plan::of(&survey, |_, _| Err("no stubs")).is_err());
}

#[test]
fn a_brief_refers_to_its_map_and_its_plan() {
    let mut survey = triaged("def f\n  a + b # survived t\n");
    survey.diff_base = Some("main".into());
    let (plan, brief) = (plan(&survey), plan(&survey).brief());
    assert_eq!(
        [&brief["map_ref"], &brief["plan_ref"]],
        [&Map::of(&survey).reference(), &reference(&json!(plan))]
    );
    assert_eq!((&brief["diff_base"], &brief["gaps"][0]["tests"]), (&json!("main"), &json!(["t"])));
    assert!(plan.has_triage && plan.unmeasured.is_some());
}

#[test]
fn what_remains_names_every_survivor_under_a_triage_and_each_reason_once_a_line() {
    let mut survey = triaged("def f\n  a + b + c # survived t\n  d + e + f\n  g + h # killed u\n  i + j\n");
    let Remains { survivors, tests, unproven } = Remains::of(behavioral(&survey, 0));
    assert_eq!((survivors.len(), tests), (2, ["t".into()].into()));
    let why = "no test runs this +";
    assert_eq!(
        json!(unproven),
        json!([{ "line": 3, "source": "d + e + f", "why": why }, { "line": 5, "source": "i + j", "why": why }])
    );
    survey.modules[0].has_triage = false;
    assert_eq!(Remains::of(behavioral(&survey, 0)).survivors.len(), 1);
}

#[test]
fn a_verification_succeeds_if_each_proposal_and_all_together_do() {
    let succeeds = |accepted, safe: Option<bool>| {
        let (regressions, reason, module, map_ref) = Default::default();
        let joint = safe.map(|safe| Joint { n: 2, valid: true, all_closed: true, safe, regressions, reason });
        Verification { module, map_ref, verdicts: vec![Ruling { accepted, ..Ruling::default() }], joint }
            .is_success()
    };
    assert!(succeeds(true, None) && succeeds(true, Some(true)));
    assert!(!succeeds(false, None) && !succeeds(true, Some(false)));
}

#[test]
fn a_survey_tells_of_gaps_doubts_and_work_that_is_left() {
    let flags = |line| {
        let survey = survey(&format!("def f\n  {line}\n"));
        (survey.has_gap(), survey.has_no_signal(), survey.measures_nothing(), survey.mutants().count())
    };
    assert_eq!(
        ["+", "+ # unknown", "x"].map(flags),
        [(true, false, false, 1), (false, true, false, 1), (false, false, true, 0)]
    );
    let suite = SuiteSummary { untried: 2, postponed: 3, ..SuiteSummary::default() };
    let survey = Survey { suites: vec![suite; 2], ..survey("") };
    assert_eq!((survey.untried(), survey.postponed(), survey.unmeasured()), (4, 6, None));
}

#[test]
fn files_that_are_left_out_are_no_signal_and_grouped_by_cause() {
    let mut survey = survey("");
    survey.left_out = [Omission::NoTests, Omission::NoAdapter, Omission::NameIsNotUtf8]
        .map(|cause| LeftOut::new("a", cause))
        .into();
    survey.left_out.push(LeftOut::unreadable("b", ": too deep".into()));
    let groups = survey
        .left_out_by_cause()
        .into_iter()
        .map(|(cause, files)| format!("{} {cause}{}", files[0].path, files[0].detail));
    assert_eq!(
        Vec::from_iter(groups),
        [
            "b unreadable: too deep",
            "a a name that is not UTF-8",
            "a no adapter",
            "a no tests in its language"
        ]
    );
    assert!(survey.has_no_signal());
}
