//! Names, lines and edits of a module, and what narrows a run.

use serde_json::json;
use sm_model::{ChangedLines, Focus, IgnoreRule, Shard, TestName, Unmeasured, digest, lacks_reason, sample};
use sm_sdk::{Edit, Span};

use crate::module;

#[test]
fn a_digest_is_sha_256_in_hex() {
    assert_eq!(digest("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn paths_count_from_the_root_or_from_the_project() {
    let test = sm_sdk::Test { name: "t".into(), file: "t.py".into(), ..Default::default() };
    assert_eq!(["", "api"].map(|prefix| TestName::of(&test, prefix).file), ["t.py", "api/t.py"]);
    let mut module = module("");
    module.path = "api/m.py".into();
    assert_eq!(["api", "ap", ""].map(|prefix| module.path_in(prefix)), ["m.py", "api/m.py", "api/m.py"]);
}

#[test]
fn a_change_shows_whole_lines_without_their_indentation() {
    let module = module("def f\r\n  a + b\r\n    c\r\n");
    let mut mutant = module.sites[0].mutants[0].clone();
    assert_eq!(json!(module.change(&mutant)), json!({ "line": 2, "before": "a + b", "after": "a - b" }));
    (mutant.edits, mutant.description, mutant.advice) =
        (vec![Edit::replace(11..21, "")], "gone".into(), "Look.".into());
    let change = sm_model::Change { others: 1, ..module.change(&mutant) };
    assert_eq!(
        json!(change),
        json!({ "line": 2, "before": "a + b\n  c", "after": "a <gone>", "advice": "Look.", "others": 1 })
    );
    assert_eq!(
        [module.excerpt((0..20).into()), sample::module("x\ny").excerpt((2..2).into())],
        ["def f", "y"]
    );
}

#[test]
fn sites_are_numbered_by_kind_and_level_within_their_function() {
    let mut module = module("def f\n  return a + b + c + d + e\n");
    (module.sites[0].level, module.sites[2].level) = ("behavioral".into(), "resilient".into());
    let ids = module.sites.iter().map(|site| module.site_id(&module.nodes[0], site));
    assert_eq!(Vec::from_iter(ids), ["m::f#return:0", "m::f#+:0", "m::f#+:0", "m::f#+:1", "m::f#+:2"]);
}

#[test]
fn statements_with_no_mutant_are_counted_by_where_they_are() {
    let mut module = module("top\ndef f\n  a + b\ndef g\n  c\ndef h\n  d\ndef i\n  e + f\n");
    module.statements =
        ["top", "a +", "c\n", "d\n", "e +"].map(|text| module.text.find(text).unwrap()).into();
    module.nodes[2].is_selected = false;
    let words = |module: &_| Unmeasured::of([module]).to_string();
    assert_eq!(
        words(&module),
        "Not measured: 1 statement outside any function, and 1 in functions with no site."
    );
    (module.nodes[0].syntax.is_declaration, module.sites[1].is_delay) = (true, true);
    assert_eq!(
        words(&module),
        "Not measured: 2 statements outside any function, and 2 in functions with no site."
    );
}

#[test]
fn a_misread_function_replaces_only_the_one_with_its_name_and_header() {
    let after = |name, header: std::ops::Range<usize>| {
        let mut module = module("x\ndef f\n  a + b\n");
        let function = sm_sdk::Node::unreadable(name, header.clone().into(), header.into());
        module.add_misread(sm_sdk::Node { parent: Some(7), ..function });
        assert!(module.nodes.iter().all(|node| node.syntax.parent.is_none()));
        (module.nodes.len(), module.nodes[0].sites.len())
    };
    assert_eq!([after("f", 6..8), after("f", 0..99)], [(1, 0), (1, 1)]);
    assert_eq!([after("g", 2..7), after("f", 0..2), after("f", 7..9)], [(2, 1); 3]);
}

#[test]
fn a_misread_function_is_numbered_among_those_with_its_name() {
    let names = ["f", "g"].map(|name| {
        let mut module = module("x\ndef f\n  a + b\n");
        module.add_misread(sm_sdk::Node::unreadable(name, (0..1).into(), (0..1).into()));
        module.nodes[1].name.clone()
    });
    assert_eq!(names, ["f~2", "g"]);
}

#[test]
fn a_change_keeps_a_line_that_is_less_indented_and_shows_nothing_for_edits_that_overlap() {
    let mut module = module("def f\n  a + b\n");
    let edit = &mut module.sites[0].mutants[0].edits[0];
    edit.text = "-\nc".into();
    let twice = vec![edit.clone(); 2];
    let mutant = &module.sites[0].mutants[0];
    assert_eq!(module.change(mutant).after, "a -\nc b");
    assert_eq!(module.change(&sm_model::Mutant { edits: twice, ..mutant.clone() }).after, "");
    assert_eq!(sm_model::Mutant { edits: Vec::new(), ..mutant.clone() }.span(), Span::default());
}

#[test]
fn a_focus_on_mutants_wants_those_and_their_modules() {
    let (module, focus) =
        (module(""), Focus { mutants: Some([("m".into(), 1, 0)].into()), ..Focus::verdicts() });
    assert!(focus.verdicts_only && focus.wants_module("m") && !focus.wants_module("n"));
    assert_eq!([0, 1].map(|site| focus.wants_mutant(&module, site, 0)), [false, true]);
    assert_eq!("1/3".parse(), Ok(Shard { index: 1, count: 3 }));
    assert_eq!(["x/3", "1/x"].map(str::parse::<Shard>), [Err("write it as I/N, with I from 1 to N"); 2]);
}

#[test]
fn a_narrowed_module_keeps_only_the_outcomes_that_were_asked_for() {
    let mut whole = module("def f\n  a + b # killed\ndef g\n  a + b # killed\n  a + b # killed\n");
    whole.sites[2].ignored = Some("why".into());
    let tried = |focus: Focus| {
        Vec::from_iter(
            focus.narrowed(whole.clone()).sites.iter().map(|site| site.mutants[0].outcome.is_some()),
        )
    };
    let changes = Some([("m".into(), vec![ChangedLines::line(4)])].into());
    assert_eq!(tried(Focus { changes, ..Focus::default() }), [false, true, false]);
    assert_eq!(tried(Focus::default()), [true, true, false]);
}

#[test]
fn a_patch_gives_the_lines_of_the_new_text() {
    let patch = "+++ b\n@@ -1 +2,3 @@\n+a\n@@ -7 +8 @@\n+a\n@@ -9 +9,0 @@\n-@a\n@@ -12 +11,0 @@\n-a\n@@ broken\n@@ -1 +x @@";
    let expected = [
        ChangedLines::Edited(2..=4),
        ChangedLines::line(8),
        ChangedLines::line(10),
        ChangedLines::DeletedAfter(11),
    ];
    assert_eq!(ChangedLines::in_patch(patch), expected);
    assert_eq!([9..=11, 11..=12, 12..=13].map(|lines| expected[3].touches(&lines)), [false, true, false]);
    assert_eq!(
        [1..=1, 1..=2, 4..=5, 5..=6].map(|lines| expected[0].touches(&lines)),
        [false, true, true, false]
    );
}

#[test]
fn a_placeholder_is_no_reason() {
    assert_eq!(
        ["no reason given", "TODO: say why", "...", "cosmetic"].map(lacks_reason),
        [true, true, true, false]
    );
}

#[test]
fn a_rule_knows_whether_it_matches_and_names_real_levels() {
    let (mut module, levels) = (module("def f\n  a + b\n"), ["speed".to_owned()]);
    let named = |node| IgnoreRule { node: Some(node), ..Default::default() };
    assert_eq!(["f", "g"].map(|name| module.has_function_under(&named(name))), [true, false]);
    assert!(module.ignore(&sample::rubric(), &[IgnoreRule { levels: &levels, ..named("f") }]).is_err());
}

/// The reason for each site, once `prepare` has changed the module.
fn reasons(text: &str, prepare: fn(&mut sm_model::Module)) -> Vec<String> {
    let mut module = sample::module(text);
    prepare(&mut module);
    module.ignore(&sample::rubric(), &[]).unwrap();
    module.sites.into_iter().map(|site| site.ignored.unwrap_or_default()).collect()
}

#[test]
fn a_comment_is_read_in_each_way_that_people_write_it() {
    let reason = |comment| reasons(&format!("def f\n  a + b # {comment}\n"), |_| {}).remove(0);
    let comments = [
        "sm:ignore [ functional , behavioral ]: why */",
        "sm: ignore[behavioral",
        "sm: ignore-next",
        "sm: other",
    ];
    assert_eq!(comments.map(reason), ["why", "no reason given", "", ""]);
}

#[test]
fn the_first_reason_stands_and_a_delay_is_never_ignored() {
    let text = "def f # sm: ignore first\n  a + b # sm: ignore second\n  a + b\n";
    assert_eq!(reasons(text, |module| module.sites[1].is_delay = true), ["first", ""]);
    assert_eq!(reasons("def f\n  a + b\n# sm: ignore x\ndef g\n  a + b\n# sm: ignore\n", |_| {}), ["", "x"]);
}

#[test]
fn one_decorators_excuse_does_not_cover_the_others() {
    let as_decorators = |module: &mut sm_model::Module| {
        module.nodes[0].syntax.header = Span::from(0..module.text.len());
        module.sites.iter_mut().for_each(|site| site.mutants[0].operator = "drop-decorator".into());
    };
    let text = |header, first| format!("def f {header}\n  + {first}\n  +\n");
    let (one, all) = ("# sm: ignore[drop-decorator] x", "# sm: ignore x");
    assert_eq!(reasons(&text("", one), as_decorators), ["x", ""]);
    let beside_another = |module: &mut sm_model::Module| {
        module.nodes[0].syntax.header = Span::from(0..module.text.len());
        module.sites[1].mutants[0].operator = "drop-decorator".into();
    };
    assert_eq!(reasons(&text("", one), beside_another), ["", "x"]);
    assert_eq!([text(one, ""), text("", all)].map(|text| reasons(&text, as_decorators)), [["x", "x"]; 2]);
}

#[test]
fn a_nested_function_knows_the_outermost_one_around_it() {
    let mut module = module("def f\ndef g\ndef h\ndef i\n");
    (module.nodes[2].syntax.parent, module.nodes[3].syntax.parent) = (Some(1), Some(2));
    assert_eq!([0, 1, 3].map(|node| module.outermost(node)), [0, 1, 1]);
}
