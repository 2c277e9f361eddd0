"""Accounts for each sealed test, since the settings and hooks that it runs under are the implementer's.

A sealed test must run, or be skipped by its own files. It does not matter what else kept it from running.
"""

import os
import sys
import threading
import traceback
import unittest
from collections import Counter
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest

from ..protocol import Test, printable
from .declared import is_test_file, marks_of, tests_in, tests_written_in
from .names import function_of

Wrapper = Generator[None, Any, None]

_SKIPPING_MARKS = ("skip", "skipif", "xfail")
_UNITTEST_FLAGS = ("__unittest_skip__", "__unittest_expecting_failure__")
_MACHINERY = ("_pytest", "pluggy", "unittest", "sm_worker")


class SealedTests:
    """A pytest plugin."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._collected: list[pytest.Item] = []
        self._skipped_by_author: set[pytest.Item] = set()
        self._skipped_files: set[str] = set()
        #: The tests that raised, or whose body was never entered. A report that one of them passed is false.
        self._cannot_have_passed: set[pytest.Item] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        report = (yield).get_result()
        if report.skipped and isinstance(report.longrepr, tuple) and report.longrepr[0] in self._files:
            self._skipped_files.add(str(collector.path))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Item) -> Wrapper:
        """As the innermost wrapper, this sees an error before another can swallow it."""
        outcome = yield
        if outcome.excinfo:
            self._cannot_have_passed.add(pyfuncitem)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        function = function_of(getattr(item, "function", None))
        was_entered = False

        def watch(frame: FrameType, _event: str, _argument: object) -> None:
            nonlocal was_entered
            if was_entered or frame.f_code.co_filename in self._files:
                was_entered = True
                sys.setprofile(None)

        watch_threads = getattr(threading, "setprofile_all_threads", threading.setprofile)
        watch_threads(watch)
        sys.setprofile(watch)
        yield
        sys.setprofile(None)
        watch_threads(None)
        if not was_entered and function and function.__code__.co_filename in self._files:
            self._cannot_have_passed.add(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        raised = call.excinfo
        report = (yield).get_result()
        # A unittest method's error is not there until the report is made.
        raised = raised or call.excinfo
        error = raised.value if raised else None
        if error is not None:
            self._cannot_have_passed.add(item)
        if report.skipped and self._is_authors_skip(item, error, report):
            self._skipped_by_author.add(item)

    def _is_authors_skip(self, item: pytest.Item, error: BaseException | None, report: pytest.TestReport) -> bool:
        marks = [mark for mark in item.iter_markers() if mark.name in _SKIPPING_MARKS]
        if not all(any(mark is own for own in _declared_marks(item)) for mark in marks):
            return False
        function, holder = getattr(item, "function", None), getattr(item, "cls", None)
        if any(getattr(one, flag, False) for one in (function, holder) for flag in _UNITTEST_FLAGS):
            return True
        if not isinstance(error, pytest.skip.Exception | pytest.xfail.Exception | unittest.SkipTest):
            return hasattr(report, "wasxfail") and any(mark.name == "xfail" for mark in marks)
        if caller := _last_caller(error):
            return caller in self._files
        # Python 3.10's unittest does not keep the place of a skip.
        return bool(marks) or (sys.version_info < (3, 11) and b"skiptest" in item.path.read_bytes().lower())

    def _is_skipped(self, file: str) -> bool:
        """Whether a sealed file has skipped `file` as a whole, or a folder that holds it."""
        return any(f"{file}/".startswith(f"{skipped}/") for skipped in self._skipped_files)

    def account_for_all(self, tests: list[Test], items: list[pytest.Item], root: str) -> None:
        """Marks those of `tests`, which are `items`, that were kept from running. Adds those that are missing."""
        for test, item in zip(tests, items, strict=True):
            was_skipped = test["status"] == "skipped" and item not in self._skipped_by_author
            test["kept_from_running"] = was_skipped or (test["status"] == "passed" and item in self._cannot_have_passed)
        selected = set(items)
        missing = [(str(item.path), item.nodeid) for item in self._collected if item not in selected]
        for file in filter(is_test_file, self._files):
            collected = Counter(_key(item) for item in self._collected if str(item.path) == file)
            module = _imported(file)
            declared = Counter(tests_in(module) if module else tests_written_in(file))
            if not declared and not collected and (module or self._is_skipped(file)):
                # It holds only helpers. Without an entry, the host would take it for a file that was left out.
                missing.append((file, os.path.relpath(file, root)))
                self._skipped_files.add(file)
            for name, count in (declared - collected).items():
                cases = [name] if count == 1 else [f"{name}[{number}]" for number in range(count)]
                missing += ((file, f"{os.path.relpath(file, root)}::{case}") for case in cases)
        marks = {item.nodeid: sorted(mark.name for mark in item.iter_markers()) for item in self._collected}
        for file, name in missing:
            tests.append(
                {
                    "id": printable(f"0:{name}"),
                    "name": printable(name),
                    "file": printable(os.path.relpath(file, root)),
                    "status": "skipped",
                    "kept_from_running": not self._is_skipped(file),
                    "tags": marks.get(name, []),
                }
            )


def _imported(file: str) -> object:
    return next((module for module in list(sys.modules.values()) if getattr(module, "__file__", None) == file), None)


def _key(item: pytest.Item) -> str:
    """A test's name in its file, without its parameters."""
    return item.nodeid.partition("::")[2].partition("[")[0]


def _declared_marks(item: pytest.Item) -> list[object]:
    """The marks that the test's source gives it, as opposed to those that a hook has added."""
    classes = [base for node in item.listchain() if isinstance(node, pytest.Class) for base in node.obj.__mro__]
    holders = (getattr(item, "function", None), *classes, getattr(item, "module", None))
    of_case = getattr(getattr(item, "callspec", None), "marks", ())
    return [*(mark for holder in holders for mark in marks_of(holder)), *of_case]


def _last_caller(error: BaseException) -> str | None:
    """The file that raised `error`, or that had pytest or unittest raise it."""
    # pytest raises its own error while it handles unittest's.
    cause = error.__context__ if isinstance(error.__context__, unittest.SkipTest) else error
    frames = [frame for frame, _ in traceback.walk_tb(cause.__traceback__)]
    callers = [frame for frame in frames if frame.f_globals.get("__name__", "").split(".")[0] not in _MACHINERY]
    return callers[-1].f_code.co_filename if callers else None
