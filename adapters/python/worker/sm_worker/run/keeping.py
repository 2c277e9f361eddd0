"""Runs one test in a copy of a leader whose fixtures hold something that the leader still needs."""

import copy
from typing import Any

import pytest

from ..compat.pytest_internals import finish_fixture, tear_down_to


class KeepingFixtures:
    """A pytest plugin. It sees to it that only the test's own fixtures, and those set up for it, are torn down."""

    def __init__(self, item: pytest.Item) -> None:
        #: A test in the same class and module. With that coming next, pytest keeps their fixtures.
        self.following = copy.copy(item)
        self._own: list[tuple[Any, Any]] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> None:
        if fixturedef.scope != "function":
            self._own.append((fixturedef, request))

    def tear_down(self, session: pytest.Session) -> None:
        try:
            tear_down_to(session, self.following)
        finally:
            while self._own:
                finish_fixture(*self._own.pop())
