"""Goes through the suite in order on the real code, and waits between tests. Runs fork from it where it stands."""

from __future__ import annotations

import random
from typing import NoReturn

import pytest

from .. import children
from ..compat.pytest_internals import tear_down_all
from ..protocol import AdvanceAssignment, End, LeaderAssignment, RunAssignment, printable
from ..start_up import StartUp
from ..state import State
from ..unpatched import __builtins__  # noqa: F401
from . import forking
from .calls import CallTracker
from .swap import Swapper


class Leader:
    def __init__(
        self,
        start_up: StartUp,
        items: dict[str, pytest.Item],
        session: pytest.Session,
        watchers: tuple[State, Swapper, CallTracker | None],
    ) -> None:
        self._channel, self._stopping = start_up.channel, start_up.stopping
        self._ids, self._items, self._session = [*items], [*items.values()], session
        self._state, self._swapper, self._calls = watchers
        self._position = 0
        self._failure: str | None = None

    def lead(self, assignment: LeaderAssignment) -> RunAssignment:
        """Returns only in a fork, with the run that it has to do."""
        self._stopping.has_fixtures = True
        has_moved = False
        while True:
            if assignment["assignment"] == "advance":
                self._advance(assignment)
                has_moved = True
            elif assignment["assignment"] == "fork":
                if has_moved:
                    self._prepare_forks()
                    has_moved = False
                if run := forking.fork_once(self._channel, random.getstate()):
                    assert run["assignment"] == "run"
                    return run
            else:
                self._end()
            assignment = self._channel.receive_leader_assignment()

    def see(self, report: pytest.TestReport) -> None:
        if report.failed and self._failure is None:
            self._failure = printable(str(report.longrepr), 500)

    def _advance(self, assignment: AdvanceAssignment) -> None:
        # The last fork has told child processes about its mutant.
        children.instruct()
        self._failure = None
        for ran, test in enumerate(assignment["tests"], 1):
            if self._ids[self._position : self._position + 1] != [test]:
                return self._report("not-selected", None, test, ran - 1)
            item, self._position = self._items[self._position], self._position + 1
            following = self._items[self._position] if self._position < len(self._items) else None
            self._channel.test_starts(test)
            self._session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._stopping.is_asked:
                self._end()
            if self._failure is not None:
                return self._report("failed", test, self._failure, ran)
        return self._report("passed", None, "", len(assignment["tests"]))

    def _report(self, end: End, test: str | None, detail: str, ran: int) -> None:
        self._channel.pause(
            {"end": end, "test": test, "file": None, "detail": detail, "ran": ran, "writes": [], "state_digests": None}
        )

    def _prepare_forks(self) -> None:
        """What the tests so far have done must not be taken for a fork's doing."""
        self._state.changes()
        self._swapper.follow_tests()
        if self._calls:
            self._calls.forget()

    def _end(self) -> NoReturn:
        children.instruct()
        try:
            tear_down_all(self._session)
        finally:
            self._channel.end_stopped(pytest.ExitCode.OK)
