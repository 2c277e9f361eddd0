"""Says why a test failed, in few words and without its source."""

import linecache
import reprlib
import sys
import traceback

import pytest

from ..protocol import Failure, printable

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = 200
_repr.maxlist = _repr.maxtuple = _repr.maxdict = _repr.maxset = 20


def summary(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:  # noqa: BLE001 - the project's `__str__` may be the mutant.
        text = ""
    return printable(f"{type(error).__name__}: {text}" if text else type(error).__name__, 500)


def is_own_fault(error: BaseException) -> bool:
    """Whether the worker raised `error`, or a library that it called, with no test in between."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [module.partition(".")[0] for module in modules]
    deciding = [package for package in packages if package not in sys.stdlib_module_names]
    return deciding[-1:] == ["sm_worker"]


class FailureDescriber:
    """A pytest plugin that describes failures. It keeps the values that the failing `assert` compared."""

    def __init__(self) -> None:
        self._compared: tuple[str, str] | None = None

    def pytest_runtest_setup(self) -> None:
        self._compared = None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        wanted = _repr.repr(right)
        self._compared = (wanted if op in ("==", "is") else f"{op} {wanted}", _repr.repr(left))

    def describe(self, item: pytest.Item, error: BaseException) -> Failure:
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
            elif "__unittest" in last.f_globals and "first" in last.f_locals and "second" in last.f_locals:
                expected, actual = _repr.repr(last.f_locals["second"]), _repr.repr(last.f_locals["first"])
        return {
            "message": printable(message),
            "expected": printable(expected),
            "actual": printable(actual),
            "assertion": printable(assertion),
        }
