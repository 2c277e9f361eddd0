"""Turns what the baseline saw into the message for the adapter."""

import os
import re
import tokenize
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

from . import children
from .channel import Message, printable
from .copies import other_copy
from .counting import Counter
from .lines import LOAD, Lines
from .naming import Vocabulary, is_timing_test
from .sharing import uses_database_driver
from .start_up import StartUp
from .state import OF_THE_PROCESS, number_of


@dataclass
class Observed:
    """One test, as it went on the real code."""

    id: str
    item: pytest.Item
    status: str = "skipped"
    failure: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    exclusive: bool = False
    #: Whether it was the first to import one of the project's modules.
    imports: bool = False
    #: Child processes that did not report what they shared, as those that are not Python cannot.
    unseen_processes: int = 0
    starts_processes: bool = False
    writes: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    #: The contexts of the wide fixtures that it uses.
    fixtures: set[str] = field(default_factory=set)

    def leaves_something(self) -> bool:
        return bool(self.writes) or self.imports or self.exclusive


def measure(start_up: StartUp, tests: list[Observed], at_load: Lines, in_tests: Lines, timing: Message) -> Message:
    """`at_load` is what ran before the first test."""
    loader, in_children = start_up.loader, children.recorded_lines()
    _keep(start_up, tests, at_load=at_load, in_tests=in_tests, in_children=in_children)
    counter = Counter(start_up.settings["fallback"], loader.store) if loader.targets else None
    recorded = [at_load, in_tests, *in_children]
    counted = recorded if counter and counter.measures_children() else recorded[:2]
    credits = _credits(tests)
    modules = {}
    for file in loader.targets:
        ran: set[int] = set().union(*(numbers for lines in counted for numbers in lines.get(file, {}).values()))
        contexts = [pair for lines in recorded for pair in lines.get(file, {}).items()]
        modules[file] = {
            **(counter.count(file, ran) if counter else {}),
            "ran": sorted(ran),
            "contexts": [{**_credit(name, credits), "lines": numbers} for name, numbers in contexts],
            "other_copy": None if contexts else other_copy(file, loader),
        }
    _spread_exclusiveness(tests)
    _find_readers(tests, in_tests, Vocabulary(loader))
    return {
        "tests": [_describe(test, loader.root, timing) for test in tests],
        "modules": modules,
        "coverage": counter and counter.version,
    }


def _keep(start_up: StartUp, tests: list[Observed], **lines: object) -> None:
    # Without a fork, the lines of loading are not told apart.
    if start_up.recorder is None:
        targets = start_up.loader.targets
        start_up.earlier.keep(
            start_up.read() - start_up.written,
            ids=[test.id for test in tests],
            unseen={index for index, test in enumerate(tests) if test.starts_processes or test.reads & targets},
            leaving={index for index, test in enumerate(tests) if test.leaves_something()},
            **lines,
        )


def _credits(tests: list[Observed]) -> dict[str, Message]:
    """For each context, the tests that ran it and those that it ran for."""
    credits: dict[str, Message] = defaultdict(lambda: {"users": []}, {LOAD: {"at_load": True}})
    for index, test in enumerate(tests):
        credits[f"t{index}"]["tests"] = [index]
        for context in (f"u{index}", *test.fixtures):
            credits[context]["users"].append(index)
        # Only the first test to import a module runs its top level, but every later one depends on that.
        for context in (f"t{index}", f"u{index}", *test.fixtures) if test.imports else ():
            credits[context]["users"] += range(index + 1, len(tests))
    return credits


def _credit(context: str, credits: dict[str, Message]) -> Message:
    """A child process also ran for the tests that came while it lived."""
    first, _, last = context.partition("-")
    credit = credits[first]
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


def _find_readers(tests: list[Observed], in_tests: Lines, vocabulary: Vocabulary) -> None:
    """A test may read a piece of state if it, or a line that it ran, names it. Its other reads are dropped."""
    written: set[str] = set().union(*(test.writes for test in tests))
    for test in tests:
        test.reads = written & (test.reads | vocabulary.of_test(test.item) | OF_THE_PROCESS) if written else set()
    for file, contexts in in_tests.items() if written else ():
        with tokenize.open(file) as stream:
            named = (written.intersection(re.findall(r"\w+", line)) for line in stream)
            naming = {number: names for number, names in enumerate(named, 1) if names}
        for context, numbers in contexts.items() if naming else ():
            if context[:1] in ("t", "u"):
                tests[int(context[1:])].reads.update(*(naming[number] for number in naming.keys() & numbers))


def _describe(test: Observed, root: str, timing: Message) -> Message:
    item = test.item
    return {
        "id": test.id,
        "name": printable(item.nodeid),
        "file": printable(os.path.relpath(item.path, root)),
        "status": test.status,
        "failure": test.failure if test.status == "failed" else {},
        "tags": sorted({mark.name for mark in item.iter_markers()}),
        "seconds": test.seconds,
        "detected": [timing["name"]] if is_timing_test(item, timing["arguments"], timing["probes"]) else [],
        "exclusive": test.exclusive or uses_database_driver(),
        "starts_processes": test.starts_processes,
        "writes": sorted(map(number_of, test.writes)),
        "reads": sorted(map(number_of, test.reads)),
    }
