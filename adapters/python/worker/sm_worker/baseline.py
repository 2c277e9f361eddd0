"""The run on the real code: each test's result and time, the lines it ran, and what it shares."""

import os
import re
import tokenize
from collections import defaultdict
from collections.abc import Generator
from time import CLOCK_MONOTONIC, clock_gettime
from typing import Any

import pytest

from . import children
from .channel import Channel, Message, printable
from .copies import other_copy
from .counting import Counter
from .failure import Witness
from .lines import LOAD, Lines, Recorder
from .naming import Vocabulary, has_set_up, has_set_up_hooks, is_timing_test
from .sharing import Sharing, uses_database_driver
from .start_up import StartUp
from .state import OF_THE_PROCESS, State, number_of

Wrapper = Generator[None, Any, None]


class _Test:
    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        self.status = "skipped"
        self.failure: dict[str, str] = {}
        self.seconds = 0.0
        self.exclusive = False
        #: Whether it was the first to import one of the project's modules.
        self.imports = False
        #: Child processes that did not report what they shared, as those that are not Python cannot.
        self.unseen_processes = 0
        self.starts_processes = False
        self.writes: set[str] = set()
        self.reads: set[str] = set()
        self.fixtures: set[Any] = set()

    def leaves_something(self) -> bool:
        return bool(self.writes) or self.imports or self.exclusive


class Baseline:
    """A pytest plugin. Contexts are `t3` for test 3 itself, `u3` for what ran for it, and `f3` for a wide fixture."""

    def __init__(self, start_up: StartUp, items: list[pytest.Item], state: State, *, may_monitor: bool) -> None:
        loader, fallback = start_up.loader, start_up.settings["fallback"]
        self._start_up, self._loader, self._fallback = start_up, loader, fallback
        self._tests = [_Test(item) for item in items]
        self._index = 0
        self._has_hooks = True
        self._witness = Witness()
        self._state = state
        self._fixtures: dict[Any, str] = {}
        self._fixture_seconds: dict[Any, float] = defaultdict(float)
        self._recorder = start_up.recorder
        if self._recorder is None and loader.targets:
            self._recorder = Recorder(loader.targets, fallback, LOAD, may_monitor=may_monitor)
        self._contexts = [LOAD]
        self._numbers: dict[str, int] = {}
        self._earlier = start_up.earlier
        #: The contexts whose lines are those of the last baseline.
        self._untraced: set[str] = set()
        if items:
            self._listen(start_up.sharing)

    def _listen(self, sharing: Sharing) -> None:
        journal, note_read = sharing.on_write, sharing.on_read

        def on_write(file: str) -> None:
            journal(file)
            self._tests[self._index].writes.add(file)
            self._tests[self._index].exclusive = True

        def on_read(file: str) -> None:
            self._tests[self._index].reads.add(file)
            if note_read:
                note_read(file)

        def on_other(what: str) -> None:
            self._tests[self._index].exclusive |= what == "socket"
            self._tests[self._index].unseen_processes += what == "process"
            self._tests[self._index].starts_processes |= what == "process"

        def on_fork() -> None:
            if self._recorder:
                children.record_until_exit(self._loader, self._fallback, self._recorder.context)

        sharing.on_write, sharing.on_read, sharing.on_other = on_write, on_read, on_other
        os.register_at_fork(after_in_child=on_fork)

    def _enter(self, context: str) -> None:
        self._contexts.append(context)
        if self._recorder:
            self._recorder.switch(context)
            if context in self._untraced:
                self._recorder.pause()

    def _leave(self, context: str) -> None:
        if context in self._contexts:
            del self._contexts[self._contexts.index(context) :]
        if self._recorder and len(self._contexts) > 1:
            self._recorder.switch(self._contexts[-1])
        elif self._recorder:
            self._recorder.pause()

    def _phase(self, kind: str) -> Wrapper:
        context = f"{kind}{self._index}"
        self._enter(context)
        yield
        self._leave(context)

    def run(self, session: pytest.Session, channel: Channel, ids: list[str]) -> None:
        self._earlier.begin_tests(ids)
        self._has_hooks = has_set_up_hooks(session.config)
        session.config.pluginmanager.register(self)
        session.config.pluginmanager.register(self._witness)
        self._leave("")
        for self._index, test in enumerate(self._tests):  # noqa: B020 - the hooks read it.
            following = self._tests[self._index + 1].item if self._index + 1 < len(self._tests) else None
            channel.send("test", id=printable(test.item.nodeid))
            children.order(context=f"u{self._index}")
            if self._earlier.knows(self._index):
                self._untraced |= {f"t{self._index}", f"u{self._index}"}
            loaded, started = len(self._loader.loaded), clock_gettime(CLOCK_MONOTONIC)
            session.config.hook.pytest_runtest_protocol(item=test.item, nextitem=following)
            test.seconds += clock_gettime(CLOCK_MONOTONIC) - started
            test.imports = len(self._loader.loaded) > loaded
            test.writes |= self._state.changes()
            self._hear_children(test)
            self._earlier.end_test(self._index, leaves_something=test.leaves_something())

    def _hear_children(self, test: _Test) -> None:
        sharing = self._start_up.sharing
        for kind, file in children.notes():
            if kind == "entered":
                test.unseen_processes -= 1
            elif kind == "read" and sharing.on_read:
                sharing.on_read(file)
            elif kind == "wrote":
                self._start_up.written.add(file)
                sharing.on_write(file)
            else:
                sharing.on_other(kind)
        test.exclusive |= test.unseen_processes > 0

    def _around(self, item: pytest.Item) -> Wrapper:
        """Set-up or teardown. Tracing pytest's own work costs more than most tests do."""
        if self._has_hooks or has_set_up(item):
            yield from self._phase("u")
        else:
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        yield from self._around(item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        yield from self._phase("t")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        used = getattr(getattr(item, "_request", None), "_fixture_defs", {})
        self._tests[self._index].fixtures.update(fixture for fixture in used.values() if fixture in self._fixtures)
        yield from self._around(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        context = self._fixtures.setdefault(fixturedef, f"f{len(self._fixtures)}")
        test = self._tests[self._index]
        test.fixtures.add(fixturedef)
        started = clock_gettime(CLOCK_MONOTONIC)
        self._enter(context)
        outcome = yield
        self._leave(context)
        seconds = clock_gettime(CLOCK_MONOTONIC) - started
        test.seconds -= seconds
        self._fixture_seconds[fixturedef] = max(self._fixture_seconds[fixturedef], seconds)
        if outcome.excinfo is None:
            self._state.watch_fixture(fixturedef, fixturedef.argname, outcome.get_result())
        # Finalizers run in reverse, so this one runs before the fixture's own teardown.
        fixturedef.addfinalizer(lambda: self._enter(context))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef in self._fixtures:
            self._state.forget_fixture(fixturedef)
            self._leave(self._fixtures[fixturedef])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        yield
        test = self._tests[self._index]
        if call.excinfo is not None and test.status != "failed":
            test.failure = self._witness.describe(item, call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self._tests[self._index]
        if report.failed:
            test.status = "failed"
            test.failure = test.failure or {"message": printable(report.longreprtext, 500)}
        elif report.when == "call" and report.passed and test.status != "failed":
            test.status = "passed"

    def report(self, at_load: Lines, ids: list[str], timing: Message) -> Message:
        """What was measured. `at_load` is what ran before the first test."""
        recorded = [at_load, self._recorder.finish() if self._recorder else {}]
        counter = Counter(self._fallback, self._loader.store) if self._recorder else None
        in_children = children.recorded_lines()
        self._earlier.add(recorded[-1], "in_tests", self._untraced)
        self._keep(ids, at_load=at_load, in_tests=recorded[-1], in_children=in_children)
        counted = recorded + in_children if counter and counter.measures_children() else recorded
        users = self._users()
        modules = {}
        for file in self._loader.targets:
            ran = {line for lines in counted for numbers in lines.get(file, {}).values() for line in numbers}
            contexts = [pair for lines in recorded + in_children for pair in lines.get(file, {}).items()]
            modules[file] = {
                **(counter.count(file, ran) if counter else {}),
                "ran": sorted(ran),
                "contexts": [{**_credit(name, users), "lines": numbers} for name, numbers in contexts],
                "other_copy": None if contexts else other_copy(file, self._loader),
            }
        self._find_readers(recorded)
        return {
            "tests": [self._describe(test, test_id, timing) for test, test_id in zip(self._tests, ids, strict=True)],
            "modules": modules,
            "coverage": counter and counter.version,
        }

    def _keep(self, ids: list[str], **lines: object) -> None:
        # Without a fork, the lines of loading are not told apart.
        if self._start_up.recorder is None:
            tests = list(enumerate(self._tests))
            unseen = {index for index, test in tests if test.starts_processes or test.reads & self._loader.targets}
            leaving = {index for index, test in tests if test.leaves_something()}
            read = self._start_up.read() - self._start_up.written
            self._earlier.keep(read, ids=ids, unseen=unseen, leaving=leaving, **lines)

    def _users(self) -> dict[str, Message]:
        """For each context, whom to credit."""
        users: dict[str, Message] = defaultdict(lambda: {"users": []}, {LOAD: {"at_load": True}})
        for index, test in enumerate(self._tests):
            users[f"t{index}"] = {"tests": [index], "users": []}
            users[f"u{index}"]["users"].append(index)
            for fixture in test.fixtures:
                users[self._fixtures[fixture]]["users"].append(index)
        # Only the first test to import a module runs its top level, but every later one depends on that.
        for index, test in enumerate(self._tests):
            for context in (f"t{index}", f"u{index}", *map(self._fixtures.get, test.fixtures)) if test.imports else ():
                users[str(context)]["users"] += range(index + 1, len(self._tests))
        # Those who share a fixture share whatever its first user opened.
        for fixture in self._fixtures:
            sharers = [test for test in self._tests if fixture in test.fixtures]
            for test in sharers:
                test.exclusive |= sharers[0].exclusive
        return users

    def _find_readers(self, recorded: list[Lines]) -> None:
        """A test may read a piece of state if it, or a line that it ran, names it."""
        written = set().union(*(test.writes for test in self._tests))
        if written:
            vocabulary = Vocabulary(self._loader)
            for test in self._tests:
                test.reads |= vocabulary.of_test(test.item) | OF_THE_PROCESS
            for file, contexts in recorded[-1].items():
                with tokenize.open(file) as stream:
                    named = (written.intersection(re.findall(r"\w+", line)) for line in stream)
                    naming = {number: names for number, names in enumerate(named, 1) if names}
                for context, numbers in contexts.items() if naming else ():
                    if context[:1] in ("t", "u"):
                        self._tests[int(context[1:])].reads.update(*(naming[n] for n in naming.keys() & numbers))
        self._numbers = {name: number_of(name) for name in written}

    def _describe(self, test: _Test, test_id: str, timing: Message) -> Message:
        item = test.item
        return {
            "id": test_id,
            "name": printable(item.nodeid),
            "file": printable(os.path.relpath(item.path, self._loader.root)),
            "status": test.status,
            "failure": test.failure if test.status == "failed" else {},
            "tags": sorted({mark.name for mark in item.iter_markers()}),
            "seconds": max(test.seconds, 0) + sum(self._fixture_seconds[fixture] for fixture in test.fixtures),
            "detected": [timing["name"]] if is_timing_test(item, timing["arguments"], timing["probes"]) else [],
            "exclusive": test.exclusive or uses_database_driver(),
            "starts_processes": test.starts_processes,
            "writes": sorted(self._numbers[name] for name in test.writes),
            "reads": sorted(self._numbers[name] for name in test.reads & self._numbers.keys()),
        }


def _credit(context: str, users: dict[str, Message]) -> Message:
    """A child process also ran for the tests that came while it lived."""
    first, _, last = context.partition("-")
    credit = users[first]
    if not last or credit.get("at_load"):
        return credit
    start = min([*credit.get("tests", ()), *credit["users"]], default=0)
    return {**credit, "users": [*credit["users"], *range(start + 1, int(last[1:]) + 1)]}
