//! From what an adapter has parsed to a module.

use sm_model::Module;
use sm_rubric::Rubric;
use sm_sdk::{Edit, Node, Site, Span};

const OUTSIDE: Span = Span { start: 0, end: 99 };

fn site(operator: &str) -> Site {
    Site::new(1, operator, "kind", (2..3).into(), vec![vec![Edit::replace(2..3, "-")]])
}

/// One function inside another, with these sites.
fn parsed(sites: Vec<Site>) -> sm_sdk::Module {
    let nodes = vec![Node::default(), Node { parent: Some(0), ..Node::default() }];
    sm_sdk::Module { text: "a + b".into(), nodes, sites, statements: vec![0], ..Default::default() }
}

fn read(parsed: sm_sdk::Module, version: u32) -> Option<Module> {
    Module::from_parsed("m".into(), "toy".into(), parsed, &Rubric::published(version).unwrap())
}

#[test]
fn anything_that_does_not_fit_is_refused() {
    let faults: [fn(&mut sm_sdk::Module); 8] = [
        |module| module.nodes[0].body = OUTSIDE,
        |module| module.nodes[1].parent = Some(1),
        |module| module.sites[0].node = 2,
        |module| module.sites[0].span = OUTSIDE,
        |module| module.sites[0].probe = OUTSIDE,
        |module| module.sites[0].mutants[0].probe = Some(OUTSIDE),
        |module| module.sites[0].mutants[0].edits[0].span = OUTSIDE,
        |module| module.syntax_error = Some(OUTSIDE),
    ];
    for fault in faults {
        let mut module = parsed(vec![site("swap-operator")]);
        assert!(read(module.clone(), 2).is_some());
        fault(&mut module);
        assert!(read(module, 2).is_none());
    }
}

#[test]
fn a_new_module_has_run_nowhere_and_keeps_what_its_rubric_shows() {
    let describe = |version| {
        let module = read(parsed(vec![site("swap-operator")]), version).unwrap();
        assert_eq!((module.covered_lines, module.num_statements), (0, 0));
        assert!(!module.nodes[0].executed && !module.sites[0].ran);
        (module.statements.len(), module.has_triage)
    };
    assert_eq!([2, 3, 4].map(describe), [(0, false), (1, false), (1, true)]);
}

#[test]
fn sites_of_one_place_and_level_become_one() {
    let mut boundary =
        Site { vacuous: true, tentative: true, probe: (0..5).into(), ..site("shift-boundary") };
    boundary.mutants[0].subjects = vec!["a".into(), "b".into()];
    let outward = Site { counts_outward: true, ..site("drop-raise") };
    let module = read(parsed(vec![site("swap-operator"), boundary, outward, site("delay")]), 3).unwrap();
    let describe =
        |site: &sm_model::Site| (site.mutants.len(), site.vacuous, site.is_tentative, site.is_delay);
    assert_eq!(
        Vec::from_iter(module.sites.iter().map(describe)),
        [(2, true, false, false), (1, false, false, true), (1, false, false, false)]
    );
    assert_eq!([&module.nodes[0].sites[..], &module.nodes[1].sites], [&[2][..], &[0, 1, 2]]);
    assert_eq!(module.sites[0].probe, (2..3).into());
    assert_eq!(module.sites[0].mutants[1].advice, "Add a test in which `a` equals `b`.");
}

#[test]
fn unreadable_code_and_timing_tests_have_no_sites() {
    let mut unreadable = parsed(vec![site("swap-operator")]);
    unreadable.nodes[1].unreadable = true;
    for module in [unreadable, parsed(vec![site("timing-test")])] {
        assert_eq!(read(module, 2).unwrap().sites.len(), 0);
    }
}
