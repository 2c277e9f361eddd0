"""coverage.py, set up to record which context ran each line of the targets."""

import re
import sys
import warnings
from typing import Any

from ..compat.coverage_internals import LineTaker, hide_from_patches
from ..unpatched import __builtins__, os  # noqa: F401

#: The context of whatever runs while a module is imported or tests are collected.
LOAD = "load"

#: For each file and each context, the lines that ran.
Lines = dict[str, dict[str, list[int]]]


def _pattern(file: str) -> str:
    """coverage.py's patterns have no escapes."""
    return re.sub(r"[\[\]*]", "?", file)


def import_coverage(fallback: str) -> Any:
    """The project's coverage.py, or else the copy that `sm doctor --fix` installed."""
    sys.path.append(fallback)
    try:
        import coverage
    finally:
        sys.path.pop()
    hide_from_patches()
    return coverage


class Recorder:
    """One measurement. It ignores the project's coverage settings, which may omit or scatter the data.

    With `may_monitor`, Python 3.12 and later report each line once for each context, so that loops run at full
    speed. That misses the functions that have started already.
    """

    def __init__(self, targets: frozenset[str], fallback: str, context: str, *, may_monitor: bool = False) -> None:
        self._targets = targets
        self.context = context
        coverage = import_coverage(fallback)
        self._monitoring = (
            getattr(sys, "monitoring", None) if may_monitor and coverage.version_info >= (7, 10) else None
        )
        chosen = os.environ.get("COVERAGE_CORE")
        os.environ["COVERAGE_CORE"] = "sysmon" if self._monitoring else "ctrace"
        try:
            folder = os.path.commonpath([os.path.dirname(file) for file in targets] or [os.devnull])
            include = list(map(_pattern, targets)) if len(targets) < 200 else [_pattern(folder) + "/*"]
            self._coverage = coverage.Coverage(data_file=None, config_file=False, include=include)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._coverage.start()
        finally:
            del os.environ["COVERAGE_CORE"]
            if chosen is not None:
                os.environ["COVERAGE_CORE"] = chosen
        self._tracer = sys.gettrace()
        self._lines = LineTaker(self._coverage)
        self._found: Lines = {}

    def switch(self, context: str) -> None:
        if context != self.context:
            self.pause()
            self._credit_context()
            self.context = context
            if self._monitoring:
                self._monitoring.restart_events()
        self._resume()

    def pause(self) -> None:
        """Stops tracing this thread until the next switch, so that pytest's own work runs at full speed."""
        if not self._monitoring:
            sys.settrace(None)

    def _resume(self) -> None:
        """This also takes the tracer back from a test that set its own."""
        if not self._monitoring:
            sys.settrace(self._tracer)

    def _credit_context(self) -> None:
        for file, lines in self._lines.take():
            if lines and file in self._targets:
                self._found.setdefault(file, {}).setdefault(self.context, []).extend(lines)

    def finish(self) -> Lines:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._resume()
            self._coverage.stop()
        self._credit_context()
        return self._found
