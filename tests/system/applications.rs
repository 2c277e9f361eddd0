//! Applications as they are: Django, and real PostgreSQL and Redis servers, which each case starts for itself.

use crate::harness::scenarios;

scenarios! {
    "applications":
        django_first_run driver_import_takes_turns edit_retries_other_tests postgres_in_use postgres_kept
        postgres_random_keys postgres_setup_per_run ratchet_after_a_new_import redis;
    and
        fails_only_the_second_time global_setup_server run_in_band_is_silent
}
