//! The worker's Python files, which are built into the adapter.

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../worker/", $name)))),*] };
}

/// These go into each session's scratch folder.
pub const SCRIPTS: &[(&str, &str)] = embedded!("start.py" "site/sitecustomize.py");

/// These stay in sm's own folder between runs, and so does their bytecode.
pub const PACKAGE: &[(&str, &str)] = embedded!(
    "sm_worker/__init__.py"
    "sm_worker/baseline/__init__.py"
    "sm_worker/baseline/compiled.py"
    "sm_worker/baseline/copies.py"
    "sm_worker/baseline/counting.py"
    "sm_worker/baseline/declared.py"
    "sm_worker/baseline/digests.py"
    "sm_worker/baseline/failure.py"
    "sm_worker/baseline/functions.py"
    "sm_worker/baseline/holding.py"
    "sm_worker/baseline/imports.py"
    "sm_worker/baseline/lines.py"
    "sm_worker/baseline/lookups.py"
    "sm_worker/baseline/names.py"
    "sm_worker/baseline/plugin.py"
    "sm_worker/baseline/report.py"
    "sm_worker/baseline/sealed.py"
    "sm_worker/chance.py"
    "sm_worker/children.py"
    "sm_worker/compat/__init__.py"
    "sm_worker/compat/coverage_internals.py"
    "sm_worker/compat/cpython_internals.py"
    "sm_worker/compat/pytest_internals.py"
    "sm_worker/compat/rewriting.py"
    "sm_worker/django_runner.py"
    "sm_worker/guard/__init__.py"
    "sm_worker/guard/asking.py"
    "sm_worker/guard/hooks.py"
    "sm_worker/guard/ports.py"
    "sm_worker/loading/__init__.py"
    "sm_worker/loading/loader.py"
    "sm_worker/loading/store.py"
    "sm_worker/main.py"
    "sm_worker/options.py"
    "sm_worker/plugin.py"
    "sm_worker/protocol.py"
    "sm_worker/run/__init__.py"
    "sm_worker/run/keeping.py"
    "sm_worker/run/ending.py"
    "sm_worker/run/forking.py"
    "sm_worker/run/leader.py"
    "sm_worker/run/runner.py"
    "sm_worker/run/stuck.py"
    "sm_worker/run/swap.py"
    "sm_worker/run/threads.py"
    "sm_worker/run/turns.py"
    "sm_worker/start_up.py"
    "sm_worker/stopping.py"
    "sm_worker/unpatched.py"
);
