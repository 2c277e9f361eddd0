"""Says why a test failed, in few words and without its source."""

import linecache
import reprlib
import traceback
from typing import Any

import pytest
from _pytest.assertion import rewrite
from _pytest.nodes import Node

from .channel import printable

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = 200
_repr.maxlist = _repr.maxtuple = _repr.maxdict = _repr.maxset = 20


def summary(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:  # noqa: BLE001 - the project's `__str__` may be the mutant.
        text = ""
    return printable(f"{type(error).__name__}: {text}" if text else type(error).__name__, 500)


_RENDERERS = (Node._repr_failure_py, rewrite._call_reprcompare)


def _short_failure(_node: Node, excinfo: Any, *_more: Any, **_options: Any) -> str:
    return summary(excinfo.value)


def _no_diff(_operators: object, _results: object, explanations: list[str], _values: object) -> str:
    return explanations[0]


def render_failures(*, in_full: bool) -> None:
    """Tracebacks and diffs cost more than most tests do, and nobody reads a mutant's."""
    renderers: Any = _RENDERERS if in_full else (_short_failure, _no_diff)
    Node._repr_failure_py, rewrite._call_reprcompare = renderers  # type: ignore[method-assign]


class Witness:
    """Keeps what is needed to describe a failure: the values that the failing `assert` compared."""

    def __init__(self) -> None:
        self._compared: tuple[str, str] | None = None

    def pytest_runtest_setup(self) -> None:
        self._compared = None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        wanted = _repr.repr(right)
        self._compared = (wanted if op in ("==", "is") else f"{op} {wanted}", _repr.repr(left))

    def describe(self, item: pytest.Item, error: BaseException) -> dict[str, str]:
        frames = list(traceback.walk_tb(error.__traceback__))
        in_test = [line for frame, line in frames if frame.f_code.co_filename == str(item.path)]
        assertion = linecache.getline(str(item.path), in_test[-1]).strip() if in_test else ""
        expected, actual, message = "", "", summary(error)
        if isinstance(error, AssertionError) and frames:
            last = frames[-1][0]
            if "@pytest_ar" in last.f_globals:
                # pytest's text quotes the statement. The author's own message, if any, comes before it.
                own = f"\n{error}".partition("\nassert ")[0].strip()
                message = f"AssertionError: {own}" if own else "AssertionError"
                expected, actual = self._compared or ("", "")
            elif "__unittest" in last.f_globals and {"first", "second"} <= last.f_locals.keys():
                expected, actual = _repr.repr(last.f_locals["second"]), _repr.repr(last.f_locals["first"])
        fields = {"message": message, "expected": expected, "actual": actual, "assertion": assertion}
        return {name: printable(text) for name, text in fields.items()}
