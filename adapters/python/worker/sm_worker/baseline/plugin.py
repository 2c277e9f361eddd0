"""The run on the real code: each test's result and time, the lines it ran, and what it shares."""

from collections import defaultdict
from collections.abc import Callable, Generator
from itertools import zip_longest
from time import CLOCK_MONOTONIC, clock_gettime
from typing import Any

import pytest

from .. import children
from ..compat.pytest_internals import fixtures_used, tear_down_all
from ..guard import asking
from ..protocol import printable
from ..run.threads import python_threads
from ..start_up import StartUp
from ..unpatched import __builtins__, os  # noqa: F401
from .failure import FailureDescriber
from .holding import Holdings
from .imports import Imports
from .lines import LOAD, Lines, Recorder
from .names import has_set_up, has_set_up_hooks
from .report import Observed

Wrapper = Generator[None, Any, None]


class Baseline:
    """A pytest plugin. Contexts are `t3` for test 3 itself, `u3` for what ran for it, and `f3` for a wide fixture.

    An `i` after one of these stands for the import of one of the project's modules there.
    """

    def __init__(self, start_up: StartUp, items: dict[str, pytest.Item], *, may_monitor: bool) -> None:
        loader, fallback = start_up.loader, start_up.settings["fallback"]
        self._start_up, self._loader, self._fallback = start_up, loader, fallback
        self.tests = [Observed(test, item) for test, item in items.items()]
        self._index = 0
        self._has_hooks = True
        self._describer = FailureDescriber()
        self._fixtures: dict[Any, str] = {}
        self._fixture_seconds: dict[str, float] = defaultdict(float)
        self._recorder = start_up.recorder
        if self._recorder is None and loader.targets:
            self._recorder = Recorder(loader.targets, fallback, LOAD, may_monitor=may_monitor)
        self._contexts = [LOAD]
        self._holdings = Holdings()
        #: How often the tests have started a program, or used what another run could meet.
        self._shared_uses = 0
        if items:
            self._listen()

    def _listen(self) -> None:
        hooks = self._start_up.hooks
        note_read = hooks.on_read

        def on_read(file: str) -> None:
            self.tests[self._index].reads.add(file)
            if note_read:
                note_read(file)

        def on_fork() -> None:
            if self._recorder:
                # Under pytest-forked, the test's phases go on in the child.
                self._recorder = children.record_until_exit(self._loader, self._fallback, self._recorder.context)

        def on_new_module() -> None:
            self.tests[self._index].imports_unseen |= not imports.follow()

        imports = Imports(self._enter_import)
        hooks.on_read, hooks.on_activity, self._loader.on_new_module = on_read, self._on_activity, on_new_module
        os.register_at_fork(after_in_child=on_fork)

    def _on_activity(self, activity: str) -> None:
        test = self.tests[self._index]
        test.exclusive |= activity == "shared"
        test.unseen_processes += activity == "process"
        test.starts_processes |= activity == "process"
        test.starts_threads |= activity == "thread"
        self._holdings.has_started_a_process |= activity == "process"
        self._shared_uses += activity in ("shared", "process")

    def _enter(self, context: str) -> None:
        self._contexts.append(context)
        if self._recorder:
            self._recorder.switch(context)

    def _leave(self, context: str) -> None:
        if context in self._contexts:
            del self._contexts[self._contexts.index(context) :]
        if self._recorder and len(self._contexts) > 1:
            self._recorder.switch(self._contexts[-1])
        elif self._recorder:
            self._recorder.pause()

    def _enter_import(self) -> Callable[[], None]:
        self._enter(context := f"{self._contexts[-1]}i")
        return lambda: self._leave(context)

    def _phase(self, kind: str) -> Wrapper:
        context = f"{kind}{self._index}"
        self._enter(context)
        yield
        self._leave(context)

    def run(self, session: pytest.Session) -> Lines:
        """Runs every test that is not known, fills in `tests`, and gives the lines that ran."""
        channel, stopping = self._start_up.channel, self._start_up.stopping
        self._has_hooks = has_set_up_hooks(session.config)
        session.config.pluginmanager.register(self)
        session.config.pluginmanager.register(self._describer)
        self._leave("")
        stopping.has_fixtures = True
        wanted = [(index, test) for index, test in enumerate(self.tests) if test.status != "known"]
        for (index, test), following in zip_longest(wanted, [test.item for _, test in wanted[1:]]):
            self._index = index
            channel.test_starts(printable(test.item.nodeid))
            self._run_test(session, test, following)
            if stopping.is_asked:
                try:
                    tear_down_all(session)
                finally:
                    channel.end_stopped(pytest.ExitCode.INTERRUPTED)
        stopping.has_fixtures = False
        for test in self.tests:
            test.shared_seconds = sum(self._fixture_seconds[fixture] for fixture in test.fixtures)
            test.seconds = max(test.seconds, 0) + test.shared_seconds
        return self._recorder.finish() if self._recorder else {}

    def _run_test(self, session: pytest.Session, test: Observed, following: pytest.Item | None) -> None:
        children.instruct(context=f"u{self._index}")
        threads = python_threads()
        loaded, started = len(self._loader.loaded), clock_gettime(CLOCK_MONOTONIC)
        session.config.hook.pytest_runtest_protocol(item=test.item, nextitem=following)
        test.seconds += clock_gettime(CLOCK_MONOTONIC) - started
        sources = (self._loader.real(file) for file in test.reads if file.endswith(".py"))
        test.is_opaque = len(self._loader.loaded) == loaded and not self._loader.targets.isdisjoint(sources)
        self._hear_children(test)
        test.leaves_thread = not threads >= python_threads()
        test.held = self._holdings.after_test(was_exclusive=test.exclusive)

    def _hear_children(self, test: Observed) -> None:
        on_read = self._start_up.hooks.on_read
        for kind, file in children.notes():
            if kind == "entered":
                test.unseen_processes -= 1
            elif kind == "read" and on_read:
                on_read(file)
            else:
                self._on_activity(kind)
        # Where the kernel tells the host what a program shares, the host has such tests take turns if they must.
        test.exclusive |= test.unseen_processes > 0 and bool(asking.FOLDER)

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
        used = fixtures_used(item)
        contexts = self._fixtures.values() if used is None else filter(None, map(self._fixtures.get, used))
        self.tests[self._index].fixtures.update(contexts)
        yield from self._around(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        context = self._fixtures.setdefault(fixturedef, f"f{len(self._fixtures)}")
        test = self.tests[self._index]
        test.fixtures.add(context)
        started, shared_uses = clock_gettime(CLOCK_MONOTONIC), self._shared_uses
        self._enter(context)
        yield
        self._leave(context)
        seconds = clock_gettime(CLOCK_MONOTONIC) - started
        if self._shared_uses > shared_uses:
            self._holdings.shared_fixtures.add(fixturedef)
        test.seconds -= seconds
        self._fixture_seconds[context] = max(self._fixture_seconds[context], seconds)
        # Finalizers run in reverse, so this one runs before the fixture's own teardown.
        fixturedef.addfinalizer(lambda: self._enter(context))

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef in self._fixtures:
            self._holdings.shared_fixtures.discard(fixturedef)
            self._leave(self._fixtures[fixturedef])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        yield
        test = self.tests[self._index]
        if call.excinfo is not None and test.status != "failed":
            test.failure = self._describer.describe(item, call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self.tests[self._index]
        if report.failed:
            test.status = "failed"
            test.failure = test.failure or {"message": printable(report.longreprtext, 500)}
        elif report.when == "call" and report.passed and test.status != "failed":
            test.status = "passed"
