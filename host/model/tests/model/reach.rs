//! Which mutants a change can reach.

use sm_model::ratchet::reach::{Elsewhere, mutants};
use sm_model::{SuiteSummary, Survey, TestName};

use crate::{module, survey, survey_of};

const BASE: &str = "def f\n  a + b # untried t\ndef g\n  c + d # untried t\ndef h\n  e + json # untried u\ndef load\n  x + y # untried\n";

/// The names of the functions whose mutants are to be tried, after a change outside the functions of `edited`.
fn reached(base: &Survey, head: &Survey, edited: &[&str]) -> String {
    let elsewhere =
        Elsewhere { modules: edited.iter().map(|&path| path.into()).collect(), ..Elsewhere::default() };
    let name = |(path, site, _): (String, usize, usize)| {
        let module = head.modules.iter().find(|module| module.path == path).unwrap();
        module.nodes[module.sites[site].node].name.clone()
    };
    Vec::from_iter(mutants(base, head, &elsewhere).into_iter().map(name)).join(" ")
}

#[test]
fn an_edit_reaches_its_function_and_those_that_share_a_test_with_it() {
    let after = |from, to| reached(&survey(BASE), &survey(&BASE.replace(from, to)), &[]);
    assert_eq!([after("", ""), after("a + b", "a + 1"), after("x + y", "x + 1")], ["", "f g", "load"]);
    assert_eq!(after("def f\n  a + b # untried t\n", ""), "g");
    assert_eq!(after("x + y # untried", "x + 1"), "");
}

#[test]
fn a_new_function_reaches_others_only_through_an_old_test() {
    let head = survey(&format!("{BASE}def new\n  p + q # untried u\n"));
    let with_test = |name: &str| {
        let tests = vec![TestName { name: name.into(), file: String::new() }];
        Survey { suites: vec![SuiteSummary { tests, ..Default::default() }], ..survey(BASE) }
    };
    assert_eq!(["t", "u"].map(|old| reached(&with_test(old), &head, &[])), ["new", "h new"]);
}

#[test]
fn a_fixture_reaches_every_mutant_but_a_delay() {
    let mut head = survey(BASE);
    head.modules[0].sites[0].is_delay = true;
    let all = mutants(&head, &head, &Elsewhere { is_anything_reached: true, ..Elsewhere::default() });
    assert_eq!(all, [1, 2, 3].map(|site| ("m".into(), site, 0)).into());
}

#[test]
fn an_edited_test_reaches_what_it_ran_and_what_runs_at_load() {
    let with_test = |digest: &str| {
        let tests = vec![TestName { name: "u".into(), file: String::new() }];
        Survey {
            suites: vec![SuiteSummary { tests, digests: vec![digest.into()], ..Default::default() }],
            ..survey(BASE)
        }
    };
    assert_eq!(
        ["old", "new"].map(|digest| reached(&with_test("old"), &with_test(digest), &[])),
        ["", "h load"]
    );
}

#[test]
fn a_new_import_reaches_only_the_functions_that_use_its_names() {
    let after = |old: &str, new: &str| {
        reached(&survey(&format!("{old}\n{BASE}")), &survey(&format!("{new}\n{BASE}")), &["m"])
    };
    for new in ["import json", "from z import (json);", "\nimport { z as json }"] {
        assert_eq!(after("", new), "h", "{new}");
    }
    assert_eq!(after("import k\nas = 1", "import k\nimport b_ as json\nas = 1"), "h");
    assert_eq!(after("from z import k", "from z import k\nfrom z import json"), "h");
    for new in ["from x import *", "import (json", "import json; run()", "from here", "x = y import z"] {
        assert_eq!(after("", new), "f g h load", "{new}");
    }
    assert_eq!([after("n = json", "import json\nn = json"), after("import json", "")], ["f g h load"; 2]);
}

#[test]
fn a_change_at_the_top_reaches_the_modules_that_import_it_through_others_too() {
    let project = |top| {
        let files = [
            ("p/base.py", top),
            ("q/user.py", "import base"),
            ("r/far.py", "import q"),
            ("s/other.py", "import py"),
        ];
        let module = |(path, top): (&str, &str)| {
            let mut module = module(&format!("{top}\ndef {}\n  a + b # untried\n", path[..1].to_uppercase()));
            module.path = format!("a/{path}");
            module
        };
        survey_of(files.map(module).into())
    };
    assert_eq!(reached(&project("n = 1"), &project("n = 2"), &["a/p/base.py"]), "P Q R");
}

#[test]
fn only_the_sites_that_a_shared_test_runs_are_reached_but_on_either_side() {
    let text = |code, tests| {
        format!("def f\n  {code} # untried t\ndef g\n  c + d # untried u\n  e + 1 # untried {tests}\n")
    };
    let sites = |before, after| {
        let all =
            mutants(&survey(&text("a + b", before)), &survey(&text("a + 1", after)), &Elsewhere::default());
        Vec::from_iter(all.into_iter().map(|(_, site, _)| site))
    };
    assert_eq!([sites("t", "t"), sites("t u", "u"), sites("u", "t u")], [[0, 2]; 3]);
    assert_eq!([sites("u", "u"), sites("v", "v")], [[0]; 2]);
    let at_load = |code| {
        survey(&format!("def f\n  {code} # untried t\ndef g\n  c + d # untried t\n  e + 1 # untried\n"))
    };
    assert_eq!(reached(&at_load("a + b"), &at_load("a + 1"), &[]), "f g g");
}

#[test]
fn before_the_bases_tests_are_known_those_of_a_new_function_are_new() {
    assert_eq!(reached(&survey(BASE), &survey(&format!("{BASE}def new\n  p + q # untried u\n")), &[]), "new");
    let tests = vec![TestName { name: "u".into(), file: String::new() }];
    let base = Survey { suites: vec![SuiteSummary { tests, ..Default::default() }], ..survey(BASE) };
    assert_eq!(reached(&base, &survey(&BASE.replace("a + b", "a + 1")), &[]), "f");
}

#[test]
fn a_change_after_the_last_function_is_one_to_the_top_and_white_space_is_none() {
    let after = |end: &str| {
        reached(&survey(&format!("{BASE}n = 1\n")), &survey(&format!("import json\n{BASE}{end}\n")), &["m"])
    };
    assert_eq!([after("n = 2"), after("n = 1  \n")], ["f g h load", "h"]);
}

#[test]
fn a_module_is_imported_by_the_last_word_of_its_name() {
    let project = |top| {
        let mut changed = module(top);
        changed.path = "user.service.ts".into();
        survey_of(vec![module("import service\ndef f\n  a + b # untried\n"), changed])
    };
    assert_eq!(reached(&project("n = 1"), &project("n = 2"), &["user.service.ts"]), "f");
}
