"""Does for pytest what `manage.py test` does around the tests, by calling the project's own test runner."""

import importlib
import os
import runpy
import sys
import unittest
from collections.abc import Iterator
from typing import Any

import pytest

from .start_up import StartUp


class DjangoRunner:
    """A pytest plugin."""

    def __init__(self, start_up: StartUp) -> None:
        self._start_up = start_up
        self._runner: Any = None
        self._are_built = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        management: Any = importlib.import_module("django.core.management")
        self._start_up.reach_project()
        # The script chooses the settings, perhaps by its arguments, and settings may look at those too.
        sys.argv = [os.path.join(self._start_up.loader.root, "manage.py"), "test"]
        execute, management.execute_from_command_line = management.execute_from_command_line, lambda *_, **__: None
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        finally:
            management.execute_from_command_line = execute
        importlib.import_module("django").setup()
        settings = importlib.import_module("django.conf").settings
        self._runner = importlib.import_module("django.test.utils").get_runner(settings)(interactive=False, verbosity=0)
        self._runner.setup_test_environment()

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """The tests that empty the database come after those that only roll back."""
        kinds = [*self._runner.reorder_by, object]
        items.sort(key=lambda item: [issubclass(_class_of(item), kind) for kind in kinds].index(True))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Databases that are this worker's own are built once, before it forks."""
        connections = importlib.import_module("django.db").connections
        own = ("sqlite", "postgresql") if self._start_up.settings["sandbox"]["has_own_databases"] else ("sqlite",)
        if all(connection.vendor in own for connection in connections.all()):
            self._build(session)
            connections.close_all()
            self._are_built = True

    @pytest.fixture(scope="session", autouse=True)
    def _django_databases(self, request: pytest.FixtureRequest) -> Iterator[None]:
        built = None if self._are_built else self._build(request.session)
        yield
        if built:
            self._runner.teardown_databases(built)

    def _build(self, session: pytest.Session) -> object:
        cases = (_class_of(item)(item.name) for item in session.items if issubclass(_class_of(item), unittest.TestCase))
        aliases = self._runner.get_databases(unittest.TestSuite(cases))
        if not isinstance(aliases, dict):
            return self._runner.setup_databases(aliases=aliases)
        serialized = {alias for alias, is_serialized in aliases.items() if is_serialized}
        return self._runner.setup_databases(aliases=aliases, serialized_aliases=serialized)


def _class_of(item: pytest.Item) -> Any:
    return getattr(item, "cls", None) or object
