"""Switches off what would break a partial run or write into the project. All other settings stay in force."""

import os
from argparse import Namespace

_OFF: dict[str, object] = {
    # Coverage plugins and their thresholds.
    "cov_source": [],
    "testmon": False,
    # Distribution.
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    # Shuffling, and choosing tests by earlier runs.
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "none",
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "maxfail": 0,
    # Snapshot updates.
    "update_snapshots": False,
    "snapshot_update": False,
    "force_regen": False,
    "regen_all": False,
    # Reports, and debuggers.
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "benchmark_autosave": None,
    "benchmark_json": None,
    "benchmark_save": None,
    "log_file": os.devnull,
    "usepdb": False,
    "trace": False,
    "color": "no",
}


def switch_off(options: Namespace, seed: str) -> None:
    for name, value in _OFF.items():
        if hasattr(options, name):
            setattr(options, name, value)
    if getattr(options, "randomly_seed", None) in ("default", "last"):
        options.randomly_seed = 0
    if getattr(options, "inline_snapshot", None):
        options.inline_snapshot = "short-report"
    if hasattr(options, "benchmark_storage"):
        options.benchmark_storage = f"file://{os.environ['TMPDIR']}/benchmarks"
    if getattr(options, "hypothesis_seed", "") is None:
        options.hypothesis_seed = seed
