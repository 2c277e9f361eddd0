"""Goes through the suite in order, and waits between tests. Runs fork from it where it stands."""

import copy
import random
from itertools import islice
from typing import NoReturn

import pytest

from .. import children
from ..baseline.failure import summary
from ..compat.pytest_internals import forget_run, tear_down_all, tear_down_to
from ..protocol import AdvanceAssignment, End, LeaderAssignment, RunAssignment, printable
from ..start_up import StartUp
from ..unpatched import __builtins__  # noqa: F401
from . import forking
from .swap import Swapper


class Leader:
    """It may be made before the project is loaded, and then loads that with what it carries."""

    def __init__(self, start_up: StartUp, swapper: Swapper, first: AdvanceAssignment) -> None:
        self._channel, self._stopping, self._loader = start_up.channel, start_up.stopping, start_up.loader
        self.swapper, self._assignment = swapper, first
        self._position = 0
        self._test: str | None = None
        self._failure: str | None = None
        self._carry(first)
        #: What a leader that is still to load the project has had to swap in has missed the loading.
        self._too_late = {
            file for file in first["overlays"] if start_up.mode == "reload" and file in self._loader.loaded
        }

    def lead(self, items: dict[str, pytest.Item], session: pytest.Session) -> RunAssignment:
        """Returns only in a fork, with the run that it has to do."""
        self._stopping.has_fixtures = True
        assignment: LeaderAssignment = self._assignment
        while assignment["assignment"] != "dismiss" and not self._stopping.is_asked:
            if assignment["assignment"] == "advance":
                self._carry(assignment)
                self._advance(items, session)
                self.swapper.follow_tests()
            elif run := forking.fork_once(self._channel, random.getstate()):
                assert run["assignment"] == "run"
                return run
            if not self._stopping.is_asked:
                assignment = self._channel.receive_leader_assignment()
        children.instruct()
        try:
            tear_down_all(session)
        finally:
            self._channel.end_stopped(pytest.ExitCode.OK)

    def fail_to_load(self, detail: str) -> NoReturn:
        self._report("failed", None, detail, 0)
        self._channel.receive_leader_assignment()
        self._channel.end_stopped(pytest.ExitCode.OK)

    def see(self, report: pytest.TestReport) -> None:
        if report.failed and self._failure is None and self._test not in self._assignment["tolerate"]:
            self._failure = printable(str(report.longrepr), 500)

    def _carry(self, assignment: AdvanceAssignment) -> None:
        self._assignment = assignment
        self.swapper.put(assignment["carried"])
        children.instruct(overlays=assignment["overlays"])

    def _advance(self, items: dict[str, pytest.Item], session: pytest.Session) -> None:
        tests, self._failure = self._assignment["tests"], None
        ahead = (
            tests if self._assignment["stays"] else [*islice(items, self._position, self._position + len(tests) + 1)]
        )
        if ahead[: len(tests)] != tests or not items.keys() >= {*tests}:
            return self._report("not-selected", None, tests[0], 0)
        following: list[pytest.Item | None] = [items[test] for test in ahead[1:]]
        # With a copy of the last test coming next, pytest keeps its wide fixtures.
        following.append(copy.copy(items[tests[-1]]) if self._assignment["stays"] else None)
        self._position += 0 if self._assignment["stays"] else len(tests)
        for ran, (test, next_item) in enumerate(zip(tests, following, strict=False), 1):
            self._test = test
            self._channel.test_starts(test)
            try:
                tear_down_to(session, items[test])
            except BaseException as error:  # noqa: BLE001 - pytest's own outcomes are no `Exception`.
                return self._report("not-selected", None, summary(error), ran - 1)
            session.config.hook.pytest_runtest_protocol(item=items[test], nextitem=next_item)
            if self._assignment["stays"]:
                forget_run(items[test])
            if self._stopping.is_asked:
                return None
            if self._failure is not None:
                return self._report("failed", test, self._failure, ran)
        return self._report("passed", None, "", len(tests))

    def _report(self, end: End, test: str | None, detail: str, ran: int) -> None:
        carried, unreached = self._assignment["carried"], self._too_late | self._loader.opaque
        missing = {
            *self.swapper.missing(carried),
            *(index for index, one in enumerate(carried) if one["file"] in unreached),
        }
        not_carried = sorted(member for index in missing for member in carried[index]["members"])
        self._channel.pause({"end": end, "test": test, "detail": detail, "ran": ran, "not_carried": not_carried})
