"""One run of some tests, with a mutant or with none, up to the first failure."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import pytest

from .. import children
from ..baseline.failure import summary
from ..compat.pytest_internals import tear_down_all, tear_down_to
from ..protocol import End, RunAssignment, RunReport, printable
from ..start_up import StartUp
from ..state import State
from ..stopping import Stopped
from ..unpatched import __builtins__  # noqa: F401
from .borrowing import Borrowing
from .calls import CallTracker
from .ending import Ending, wait_for_threads
from .stuck import StuckWatch
from .swap import Swapper
from .values import Values

if TYPE_CHECKING:
    from ..guard.hooks import Activity

#: A loop is first looked at when a test has used this share of its processor time.
_SHARE_BEFORE_LOOKING = 0.02


class Run:
    """Carries out one assignment, reports it, and ends the process."""

    def __init__(self, assignment: RunAssignment, start_up: StartUp, calls: CallTracker | None) -> None:
        self._assignment, self._mutant = assignment, assignment["mutant"]
        self._channel, self._loader = start_up.channel, start_up.loader
        self._stopping = start_up.stopping
        self._calls = calls if assignment["tracks_calls"] else None
        self._tear_down: Callable[[], None] | None = None
        #: Whether it is a run of the suite but for some tests, which may need to meet what it leaves.
        self.leaves_tests_out = bool(assignment["skip"])
        #: The test file that is being loaded. It is empty before the first, and `None` when that is not known.
        self.loading: str | None = "" if start_up.mode == "reload" else None
        self._is_swapped = False
        self._is_stuck = False
        self._ran = 0
        self._values: Values | None = None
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
        start_up.hooks.on_activity = self._on_activity
        self._stopping.end_at_once = lambda: self.finish("fault", "stopped")

    def _on_activity(self, activity: Activity) -> None:
        if self._calls:
            self._calls.hear(activity)

    def hear_fork(self) -> None:
        if self._calls:
            self._calls.hear("fork")

    def swap_in(self, swapper: Swapper) -> None:
        """A module that is not imported yet needs nothing: the loader will serve the mutant."""
        if self._mutant and self._mutant["file"] in self._loader.loaded:
            definition = self._mutant["definition"]
            self._is_swapped = definition is not None and swapper.swap(self._mutant["file"], definition)
            if not self._is_swapped:
                self._channel.end_needing_reload()
            self._loader.show_overlay(self._mutant["file"])

    def start_before_import(self) -> None:
        if self._mutant and self._mutant["file"] in self._loader.loaded:
            self._channel.end_needing_reload()
        if self._calls:
            self._calls.start()

    def run_tests(
        self, items: dict[str, pytest.Item], order: dict[str, pytest.Item], session: pytest.Session, state: State | None
    ) -> None:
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
        self._values = Values(state, self._assignment["state_to_digest"]) if state else None
        if self._calls:
            self._calls.start()
        borrowing = Borrowing(items[ids[0]]) if self._assignment["borrows"] else None
        if borrowing:
            session.config.pluginmanager.register(borrowing)
        self._tear_down = lambda: borrowing.tear_down(session) if borrowing else tear_down_all(session)
        self._stopping.has_fixtures = True
        if ids:
            self._leave_for(items[ids[0]], session)
        for index, test in enumerate(ids):
            if stuck:
                stuck.start()
            if self._calls:
                self._calls.next_test()
            self._test, self._ran = test, self._ran + 1
            self._channel.test_starts(test)
            following = items[ids[index + 1]] if index + 1 < len(ids) else None
            self._is_leaving_early = not borrowing and following is not order.get(test)
            following = borrowing.following if borrowing else following
            session.config.hook.pytest_runtest_protocol(item=items[test], nextitem=following)
            if self._is_stuck:
                self.finish("out-of-cpu")
            if self._failure is not None:
                self.finish("failed", self._failure)
            if self._stopping.is_asked:
                self.finish("fault", "stopped")
            if self._values and self._assignment["state_to_digest"]:
                self._values.look(self._ran)
        self._test, self._stopping.has_fixtures = None, False
        self._tear_down = self._tear_down if borrowing else None
        self._channel.ending_starts()
        if self._values and self._mutant:
            self._values.look(self._ran)

    def _leave_for(self, first: pytest.Item, session: pytest.Session) -> None:
        """A leader has kept the fixtures that its own next test needs, which may not be this run's first."""
        try:
            tear_down_to(session, first)
        except BaseException as error:  # noqa: BLE001 - pytest's own outcomes are no `Exception`.
            self.finish("not-selected", f"{first.nodeid}, after {summary(error)},")

    def end(self, ending: Ending | None) -> NoReturn:
        """All its tests have passed."""
        if self._assignment["checks_ending"]:
            if self._calls:
                self._calls.switch(on=True)
            if failure := ending and ending.finish_session():
                self.finish("failed", failure)
            wait_for_threads()
        self.finish("passed")

    def _watch_loops(self) -> StuckWatch | None:
        """Only a swapped mutant and its control are watched, so that `--isolate` stays a check on this."""
        mutant = self._mutant if self._is_swapped else self._assignment["watched"]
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
            # Or else pytest would exit with 1.
            report.outcome = "skipped"
            report.longrepr = (report.nodeid, 0, "flaky")
        elif report.failed and self._failure is None:
            self._failure = printable(str(report.longrepr), 500)
            if report.when == "teardown" and self._is_leaving_early:
                # By hand, later tests would run before that fixture is torn down, so this is no kill by this test.
                self._test = None

    def finish(self, end: End, detail: str = "") -> NoReturn:
        """Tears down whatever is still set up, and reports. A failure of that teardown changes nothing."""
        tear_down, self._tear_down = self._tear_down, None
        try:
            if tear_down:
                tear_down()
        finally:
            self._channel.end_run(self._report(end, detail))

    def _report(self, end: End, detail: str) -> RunReport:
        report: RunReport = {
            "end": end,
            "test": self._test,
            "file": self.loading,
            "detail": printable(detail),
            "ran": self._ran,
            "writes": sorted(self._values.written) if self._values else [],
            "state_digests": self._values.digests() if self._values else None,
        }
        return {**report, **self._calls.report()} if self._calls else report
