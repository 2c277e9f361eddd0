//! Each case gives its verdicts, and the same map with two workers, with tests always selected, and in isolation.

use sm_tests::Case;

use crate::harness::{check_case, check_edits, check_steps};

/// With this variable, even a tiny suite is not run whole for each mutant, and so meets test selection.
const SELECTING: &[(&str, &str)] = &[("SM_TEST_ALWAYS_SELECT", "1")];

/// A fresh process takes seconds in these. Each is run once, and then after its edits with the cache.
const HEAVY: [&str; 6] = [
    "ecmascript/beyond-vite",
    "ecmascript/frameworks",
    "ecmascript/workspace",
    "jest/babel",
    "jest/deleting",
    "jest/projects",
];

/// These are always held to the map of `--isolate`, which takes a process for each mutant.
const ISOLATED: [&str; 6] = [
    "ecmascript/five-levels-ts",
    "history/left-between-covering-tests",
    "history/left-by-the-mutant",
    "python/five-levels",
    "python/loading",
    "python/shared-state",
];

fn check(name: &str) {
    let case = Case::open(name);
    let wants_all = std::env::var_os("SM_TEST_ALL_CASES").is_some();
    if HEAVY.contains(&name) && !wants_all {
        return check_steps(&case, "-vvv");
    }
    let warm = check_case(&case, "--jobs 2", &[]);
    // With -vv every mutant is tried, and not only those that a verdict needs.
    assert_eq!(check_case(&case, "--jobs 1 -vv", SELECTING), warm);
    if wants_all || ISOLATED.contains(&name) {
        assert_eq!(check_case(&case, "--isolate", &[]), warm);
    }
    check_edits(&case, SELECTING);
}

macro_rules! cases {
    ($($folder:ident: $($name:ident)*;)*) => {
        $($(#[test]
        fn $name() {
            check(&format!("{}/{}", stringify!($folder), stringify!($name).replace('_', "-")));
        })*)*

        #[test]
        fn every_case_is_listed() {
            $(assert_eq!(Case::all_in(stringify!($folder)).len(), [$(stringify!($name)),*].len());)*
        }
    };
}

cases! {
    python:
        child_processes definitions edits_reach_a_child edits_reach_later_tests error_branches files_and_ports
        five_levels latin_1 leaks left_state loading missing_import mutant_touches operators order_dependent
        patched_os process_state project_options red_suite relative_files runaway scripts shared_state_selected
        shared_state signal_ends_loop slow_mutants started_generator test_classes windows_file;
    history:
        after_the_last_test changing_names compiled_again left_between_covering_tests left_by_earlier_tests
        left_by_the_mutant left_running open_at_load open_for_reading plugins program_at_load server_at_load
        shared_modules stopped_at_exit wide_fixtures;
    rubric3:
        delays headers lambdas pairs_py pairs_ts process_pool;
    ecmascript:
        beyond_vite built_output component decorator_after_export defined_once edits_reach_importers files_are_put_back
        five_levels_ts frameworks function_forms import_type_in_interface jsx_ampersand leaks_and_loops
        projects_and_mocks red_suite_js suite_shapes workspace;
    jest:
        babel deleting projects;
}

#[test]
fn the_slower_ways_give_the_same_verdicts_and_are_named() {
    let without_internals = &[SELECTING[0], ("SM_TEST_WITHOUT_INTERNALS", "1")];
    for name in ["python/five-levels", "python/shared-state-selected", "ecmascript/component"] {
        let mut case = Case::open(name);
        let says = if name.starts_with("python") {
            "takes a slower way"
        } else {
            "changes in this version of vitest"
        };
        case.steps[0].expectations.push(format!("stderr {says}"));
        check_case(&case, "-vvv", without_internals);
    }
}
