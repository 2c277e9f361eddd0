"""One run of some tests, with a mutant or with none, up to the first failure."""

from collections.abc import Callable
from time import thread_time
from types import FrameType
from typing import NoReturn

import pytest

from .. import children
from ..baseline.failure import summary
from ..compat.pytest_internals import tear_down_all, tear_down_to
from ..protocol import End, RunAssignment, RunReport, printable
from ..start_up import StartUp
from ..stopping import Stopped
from ..unpatched import __builtins__  # noqa: F401
from .keeping import KeepingFixtures
from .stuck import StuckWatch
from .swap import Swapper
from .turns import Turns

#: A loop is first looked at when a test has used this share of its processor time.
_SHARE_BEFORE_LOOKING = 0.02
#: At a limit, a thread that has used less than this share of that time is not in a loop.
_BUSY_SHARE = 0.5
#: A loop is counted for up to this many times a test's limit. With no count, the test gets ten times its limit.
_COUNTING_FACTOR, _MOST_COUNTING_SECONDS = 3, 20
#: The turns of a loop that goes round with nothing changing.
_FOR_EVER = 2**53


class Run:
    """Carries out one assignment, reports it, and ends the process."""

    def __init__(self, assignment: RunAssignment, start_up: StartUp) -> None:
        self._assignment, self._mutant = assignment, assignment["mutant"]
        self._channel, self._loader = start_up.channel, start_up.loader
        self._stopping = start_up.stopping
        self._tear_down: Callable[[], None] | None = None
        self._is_swapped = False
        self._is_stuck = False
        self._turns = Turns(start_up.settings["sandbox"]["folder"])
        #: Whether its count stands. That of a loop which has ended while it was counted does not.
        self._has_count = False
        self._started = thread_time()
        self._ran = 0
        self._test: str | None = None
        self._failure: str | None = None
        #: Whether the test's teardown takes wider fixtures with it than it would in the whole suite.
        self._is_leaving_early = False
        overlays = {self._mutant["file"]: self._mutant["text"]} if self._mutant else {}
        self._loader.overlays.update(overlays)
        children.instruct(overlays=overlays)
        if self._mutant:
            self._loader.on_syntax_error = lambda error: self.finish("not-built", summary(error))
            self._loader.on_overlay = children.mark_loaded
        self._stopping.end_at_once = lambda: self.finish("fault", "stopped")
        self._stopping.at_limit = self._count_turns
        if name := assignment["counts_loop"]:
            self._has_count = True
            self._turns.count_in(name)

    def swap_in(self, swapper: Swapper) -> None:
        """A module that is not imported yet needs no swap: the loader will serve the mutant."""
        changes = [self._mutant] if self._mutant and self._mutant["file"] in self._loader.loaded else []
        if swapper.put(changes):
            self._channel.end_needing_reload()
        for change in changes:
            self._is_swapped = True
            self._loader.show_overlay(change["file"])

    def start_before_import(self) -> None:
        if self._mutant and self._mutant["file"] in self._loader.loaded:
            self._channel.end_needing_reload()

    def run_tests(self, items: dict[str, pytest.Item], order: dict[str, pytest.Item], session: pytest.Session) -> None:
        """`order` gives the test that follows each in the whole suite."""
        skip = set(self._assignment["skip"])
        ids = (
            self._assignment["tests"]
            if self._assignment["tests"] is not None
            else [test for test in items if test not in skip]
        )
        if missing := next((test for test in ids if test not in items), None):
            self.finish("not-selected", missing)
        stuck = self._watch_loops()
        keeping = KeepingFixtures(items[ids[0]]) if self._assignment["keeps_fixtures"] else None
        if keeping:
            session.config.pluginmanager.register(keeping)
        self._tear_down = lambda: keeping.tear_down(session) if keeping else tear_down_all(session)
        self._stopping.has_fixtures = True
        if ids:
            self._leave_for(items[ids[0]], session)
        for index, test in enumerate(ids):
            if stuck:
                stuck.start()
            self._started = thread_time()
            self._test, self._ran = test, self._ran + 1
            self._channel.test_starts(test)
            following = items[ids[index + 1]] if index + 1 < len(ids) else None
            self._is_leaving_early = not keeping and following is not order.get(test)
            following = keeping.following if keeping else following
            session.config.hook.pytest_runtest_protocol(item=items[test], nextitem=following)
            if self._is_stuck:
                self.finish("out-of-cpu")
            if self._failure is not None:
                self.finish("failed", self._failure)
            if self._stopping.is_asked:
                self.finish("fault", "stopped")
            # pytest has counted the failure of a flaky test, and would exit with 1.
            session.testsfailed = 0
        self._test, self._stopping.has_fixtures = None, False
        self._tear_down = self._tear_down if keeping else None
        self._channel.ending_starts()

    def _leave_for(self, first: pytest.Item, session: pytest.Session) -> None:
        """A leader has kept the fixtures that its own next test needs, which may not be this run's first."""
        try:
            tear_down_to(session, first)
        except BaseException as error:  # noqa: BLE001 - pytest's own outcomes are no `Exception`.
            self.finish("not-selected", f"{first.nodeid}, after {summary(error)},")

    def _count_turns(self, frame: FrameType | None, stop: Callable[[FrameType | None], None]) -> None:
        def stop_with_count(later: FrameType | None) -> None:
            self._has_count = True
            stop(later)

        limit = self._assignment["test_cpu_seconds"] or 0
        if thread_time() - self._started > _BUSY_SHARE * limit and self._mutant:
            seconds = min(_COUNTING_FACTOR * limit, _MOST_COUNTING_SECONDS)
            self._turns.count_and_stop(frame, stop_with_count, seconds, self._channel.still_counting)
        else:
            stop(frame)

    def _watch_loops(self) -> StuckWatch | None:
        """Only a swapped mutant is watched, so that `--isolate` stays a check on this."""
        mutant = self._mutant if self._is_swapped else None
        limit = self._assignment["test_cpu_seconds"]
        if not (mutant and limit and mutant["definition"] and mutant["definition"]["loops"]):
            return None

        def is_mutated(path: str) -> bool:
            return self._loader.spellings.get(path) == mutant["file"]

        return StuckWatch(mutant["definition"], is_mutated, limit * _SHARE_BEFORE_LOOKING, self._on_stuck)

    def _on_stuck(self) -> None:
        self._is_stuck = True
        raise Stopped

    def see(self, report: pytest.TestReport) -> None:
        if report.failed and self._test in self._assignment["tolerate"]:
            report.outcome = "skipped"
            report.longrepr = (report.nodeid, 0, "flaky")
        elif report.failed and self._failure is None:
            self._failure = printable(str(report.longrepr), 500)
            if report.when == "teardown" and self._is_leaving_early:
                # By hand, later tests would run before that fixture is torn down, so this is no kill by this test.
                self._test = None

    def finish(self, end: End, detail: str = "") -> NoReturn:
        """Tears down whatever is still set up, and reports. A failure of that teardown changes nothing."""
        self._turns.leave_off()
        tear_down, self._tear_down = self._tear_down, None
        try:
            if tear_down:
                tear_down()
        finally:
            self._channel.end_run(self._report(end, detail))

    def _report(self, end: End, detail: str) -> RunReport:
        report: RunReport = {"end": end, "test": self._test, "detail": printable(detail), "ran": self._ran}
        if self._is_stuck:
            return {**report, "turns": _FOR_EVER}
        return {**report, "turns": self._turns.most, "loop_name": self._turns.loop_name} if self._has_count else report
