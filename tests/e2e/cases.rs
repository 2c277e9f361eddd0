//! Each case gives its verdicts, and the same map on the warm path, with one worker, and in isolation.

use sm_tests::{Project, repository};

use crate::harness::check_case;

fn check(name: &str) {
    let (project, head) = Project::of_case(name);
    let warm = check_case(&project, &head, "--jobs 2");
    // With -vv every mutant is tried, and not only those that a verdict needs.
    assert_eq!(check_case(&project, &head, "--jobs 1 -vv"), warm);
    assert_eq!(check_case(&project, &head, "--isolate"), warm);
}

macro_rules! cases {
    ($($folder:ident: $($name:ident)*;)*) => {
        $($(#[test]
        fn $name() {
            check(&format!("{}/{}", stringify!($folder), stringify!($name).replace('_', "-")));
        })*)*

        #[test]
        fn every_case_is_listed() {
            $(let files = repository().join("tests/cases").join(stringify!($folder)).read_dir().unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());)*
        }
    };
}

cases! {
    python:
        child_processes definitions error_branches files_and_ports five_levels latin_1 leaks left_state loading
        missing_import operators order_dependent process_state project_options red_suite runaway scripts
        shared_state_selected shared_state slow_mutants started_generator test_classes windows_file;
    ecmascript:
        component five_levels_ts function_forms leaks_and_loops projects_and_mocks red_suite_js suite_shapes;
}
