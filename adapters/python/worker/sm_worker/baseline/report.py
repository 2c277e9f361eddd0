"""Turns what the baseline saw into the message for the adapter."""

import os
import platform
import resource
import sys
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

from .. import children, compat
from ..guard.hooks import uses_database_driver
from ..protocol import BaselineAssignment, Credit, Failure, Held, MeasuredModule, Measurement, Test, printable
from ..start_up import StartUp
from .copies import other_copy
from .counting import Counter
from .lines import LOAD, Lines
from .names import is_timing_test, names_chance


@dataclass
class Observed:
    """One test, as it went on the real code."""

    id: str
    item: pytest.Item
    digest: str = ""
    status: str = "skipped"
    failure: Failure | None = None
    seconds: float = 0.0
    shared_seconds: float = 0.0
    exclusive: bool = False
    #: Whether it was the first to run one of the project's modules, in a way that cannot be told from its own work.
    imports_unseen: bool = False
    #: Child processes that did not report what they shared, as those that are not Python cannot.
    unseen_processes: int = 0
    starts_processes: bool = False
    starts_threads: bool = False
    leaves_thread: bool = False
    #: Whether it opened the file of a target, other than to import it.
    is_opaque: bool = False
    held: Held = "nothing"
    #: The files that it read.
    reads: set[str] = field(default_factory=set)
    #: The contexts of the wide fixtures that it uses.
    fixtures: set[str] = field(default_factory=set)


def measurement(
    start_up: StartUp, assignment: BaselineAssignment, tests: list[Observed], at_load: Lines, in_tests: Lines
) -> Measurement:
    """`at_load` is what ran before the first test."""
    loader = start_up.loader
    tools = [f"cpython@{platform.python_version()}", f"pytest@{pytest.__version__}"]
    modules = {}
    if loader.targets:
        counter = Counter(start_up.settings["fallback"], loader.store)
        tools.append(f"coverage.py@{counter.version}")
        recorded = [at_load, in_tests, *children.recorded_lines()]
        counted = recorded if counter.measures_children() else recorded[:2]
        credits = _credits(tests)
        for file in loader.targets:
            ran = _lines_of(file, recorded if assignment["follows_processes"] else counted)
            contexts = [pair for lines in recorded for pair in lines.get(file, {}).items()]
            compiled = start_up.compiled.lines[file]
            contexts += [(LOAD, sorted(compiled))] if compiled else []
            module: MeasuredModule = {
                **counter.count(file),
                "counted": sorted(_lines_of(file, counted)),
                "ran": sorted(ran | compiled),
                "contexts": [{**_credit(name, credits), "lines": numbers} for name, numbers in contexts],
                "other_copy": None if contexts else other_copy(file, loader),
            }
            modules[file] = module
    if loader.targets and uses_database_driver():
        compat.warnings.append(
            "the tests load a database driver, and sm cannot clone a database here, so mutants take turns on yours"
        )
    _spread_exclusiveness(tests)
    return {
        "tests": [_describe(test, loader.root, assignment) for test in tests],
        "modules": modules,
        "tools": tools,
        "memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "files_read": start_up.files_read(),
        "files_sought": start_up.not_installed(start_up.lookups.sought()),
        "folders_listed": start_up.not_installed(start_up.lookups.listed),
        "test_files": [],
        "is_shared": start_up.is_shared,
        "offers_leader": False,
        "warnings": compat.warnings,
    }


def _lines_of(file: str, recorded: list[Lines]) -> set[int]:
    return {number for lines in recorded for numbers in lines.get(file, {}).values() for number in numbers}


def _credits(tests: list[Observed]) -> dict[str, Credit]:
    """For each context, the tests that ran it and those that it ran for."""
    credits: dict[str, Credit] = defaultdict(lambda: {"users": []}, {LOAD: {"at_load": True}})
    for index, test in enumerate(tests):
        credits[f"t{index}"]["tests"] = [index]
        for context in (f"u{index}", *test.fixtures):
            credits[context]["users"].append(index)
        # Only the first test to import a module runs its top level, but every later one depends on that.
        for context in (f"t{index}", f"u{index}", *test.fixtures) if test.imports_unseen else ():
            credits[context]["users"] += range(index + 1, len(tests))
    return credits


def _credit(context: str, credits: dict[str, Credit]) -> Credit:
    """A child process also ran for the tests that came while it lived."""
    first, _, last = context.partition("-")
    credit = credits[first.removesuffix("i")]
    if first.endswith("i"):
        return {**credit, "at_load": True}
    if not last or credit.get("at_load"):
        return credit
    start = min([*credit.get("tests", ()), *credit["users"]], default=0)
    return {**credit, "users": [*credit["users"], *range(start + 1, int(last[1:]) + 1)]}


def _spread_exclusiveness(tests: list[Observed]) -> None:
    """Those who share a fixture share whatever its first user opened."""
    first_users: dict[str, Observed] = {}
    for test in tests:
        for fixture in test.fixtures:
            test.exclusive |= first_users.setdefault(fixture, test).exclusive


def _describe(test: Observed, root: str, assignment: BaselineAssignment) -> Test:
    item = test.item
    identity: Test = {"id": test.id, "name": printable(item.nodeid), "digest": test.digest, "status": test.status}
    if test.status == "known":
        return identity
    is_timed = is_timing_test(item, assignment["timing_arguments"], assignment["timing_probes"])
    return {
        **identity,
        "file": printable(os.path.relpath(item.path, root)),
        "failure": test.failure if test.failure and test.status == "failed" else {},
        "tags": sorted({mark.name for mark in item.iter_markers()}),
        "seconds": test.seconds,
        "shared_seconds": test.shared_seconds,
        "detected": [assignment["timing_operator"]] if is_timed else [],
        "exclusive": test.exclusive or uses_database_driver(),
        "starts_processes": test.starts_processes,
        "is_opaque": test.is_opaque,
        "uses_chance": test.starts_threads or names_chance(item),
        "held": test.held,
        "leaves_thread": test.leaves_thread,
    }
