"""Accounts for each sealed test, since the settings and hooks that it runs under are the implementer's.

A sealed test must run, or be skipped by its own files. It does not matter what else kept it from running.
"""

import ast
import os
import sys
import threading
import traceback
import unittest
from collections.abc import Generator, Iterator
from types import FrameType
from typing import Any

import pytest

from ..protocol import Test, printable
from .names import function_of

Wrapper = Generator[None, Any, None]

_SKIPPING_MARKS = ("skip", "skipif", "xfail")
_MACHINERY = ("_pytest", "pluggy", "unittest", "sm_worker")


class SealedTests:
    """A pytest plugin."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._collected: list[pytest.Item] = []
        self._skipped_by_author: set[pytest.Item] = set()
        #: The tests that raised, or whose body was never entered. A report that one of them passed is false.
        self._cannot_have_passed: set[pytest.Item] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        function = function_of(getattr(item, "function", None))
        # A thread that is running already could not be watched, and might be the one to run the body.
        if function is None or threading.active_count() > 1 or sys.getprofile():
            yield
            return
        was_entered = False

        def watch(frame: FrameType, _event: str, _argument: object) -> None:
            nonlocal was_entered
            if was_entered or frame.f_code.co_filename in self._files:
                was_entered = True
                sys.setprofile(None)

        threading.setprofile(watch)
        sys.setprofile(watch)
        yield
        sys.setprofile(None)
        threading.setprofile(None)
        if not was_entered and self._declares(item):
            self._cannot_have_passed.add(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        error = call.excinfo.value if call.excinfo else None
        if error is not None:
            self._cannot_have_passed.add(item)
        outcome = yield
        report = outcome.get_result()
        if report.skipped and self._is_authors_skip(item, error, report):
            self._skipped_by_author.add(item)

    def _is_authors_skip(self, item: pytest.Item, error: BaseException | None, report: pytest.TestReport) -> bool:
        marks = [mark for mark in item.iter_markers() if mark.name in _SKIPPING_MARKS]
        if not all(any(mark is own for own in _declared_marks(item)) for mark in marks):
            return False
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception | unittest.SkipTest):
            frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
            callers = [frame for frame in frames if frame.f_globals.get("__name__", "").split(".")[0] not in _MACHINERY]
            if callers:
                return callers[-1].f_code.co_filename in self._files
        if marks or getattr(getattr(item, "function", None), "__unittest_expecting_failure__", False):
            return True
        # unittest keeps only the reason of a skip, so that is what must be the author's.
        reason = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
        return getattr(item, "cls", None) is not None and bool(reason) and reason in item.path.read_text("utf-8")

    def _declares(self, item: pytest.Item) -> bool:
        return _key(item) in _declared_tests(str(item.path))

    def account_for_all(self, tests: list[Test], items: list[pytest.Item], root: str) -> None:
        """Marks those of `tests`, which are `items`, that were kept from running. Adds those that are missing."""
        for test, item in zip(tests, items, strict=True):
            was_skipped = test["status"] == "skipped" and item not in self._skipped_by_author
            test["kept_from_running"] = was_skipped or (test["status"] == "passed" and item in self._cannot_have_passed)
        selected = set(items)
        missing = [(str(item.path), item.nodeid) for item in self._collected if item not in selected]
        collected = {(str(item.path), _key(item)) for item in self._collected}
        for file in filter(_is_test_file, self._files):
            unseen = (name for name in _declared_tests(file) if (file, name) not in collected)
            missing += ((file, f"{os.path.relpath(file, root)}::{name}") for name in unseen)
        marks = {item.nodeid: sorted(mark.name for mark in item.iter_markers()) for item in self._collected}
        for file, name in missing:
            tests.append(
                {
                    "id": printable(f"0:{name}"),
                    "name": printable(name),
                    "file": printable(os.path.relpath(file, root)),
                    "status": "skipped",
                    "kept_from_running": True,
                    "tags": marks.get(name, []),
                }
            )


def _key(item: pytest.Item) -> str:
    """A test's name in its file, without its parameters."""
    return item.nodeid.partition("::")[2].partition("[")[0]


def _declared_marks(item: pytest.Item) -> Iterator[object]:
    """The marks that the test's source gives it, as opposed to those that a hook has added."""
    classes = [base for node in item.listchain() if isinstance(node, pytest.Class) for base in node.obj.__mro__]
    for holder in (getattr(item, "function", None), *classes, getattr(item, "module", None)):
        marks = getattr(holder, "pytestmark", [])
        yield from (getattr(mark, "mark", mark) for mark in (marks if isinstance(marks, list | tuple) else [marks]))
    yield from getattr(getattr(item, "callspec", None), "marks", ())


def _is_test_file(file: str) -> bool:
    name = os.path.basename(file)
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def _declared_tests(file: str) -> list[str]:
    """The tests that pytest would collect from `file` with no settings at all."""
    try:
        with open(file, "rb") as stream:
            return [*_tests_among(ast.parse(stream.read()).body, "")]
    except (OSError, SyntaxError, ValueError):
        return []


def _tests_among(statements: list[ast.stmt], prefix: str) -> Iterator[str]:
    defined = {getattr(statement, "name", "") for statement in statements}
    assigned = {ast.unparse(target) for one in statements for target in getattr(one, "targets", ())}
    if "__test__" in assigned or (prefix and "__init__" in defined):
        return
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and statement.name.startswith("test"):
            if not any(
                "fixture" in ast.unparse(one).partition("(")[0].rpartition(".")[2] for one in statement.decorator_list
            ):
                yield prefix + statement.name
        elif isinstance(statement, ast.ClassDef):
            is_test_case = any(ast.unparse(base).endswith("TestCase") for base in statement.bases)
            if is_test_case or statement.name.startswith("Test"):
                yield from _tests_among(statement.body, f"{prefix}{statement.name}::")
