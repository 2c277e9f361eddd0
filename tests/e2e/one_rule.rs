//! Small suites on which any verdict but that of an unbroken run is wrong.

use crate::harness::scenarios;

scenarios! {
    "one-rule": full_tmp_leaves_false_gaps stale_gate;
    and
        child_replaces_itself child_with_own_pythonpath decorator_of_a_method_never_called
        failures_differ_in_digits import_kill_without_control leftover_passes_through_a_test linter_as_a_test
        low_level_thread slow_earlier_test_hides_mutant slow_mutant_passes snapshot_plugins
        state_in_a_large_table state_in_a_library unconfigure_check vitest_library_remembers
        warning_for_an_unclosed_file
}
