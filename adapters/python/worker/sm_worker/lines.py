"""coverage.py, set up to record which context ran each line of the targets."""

import os
import re
import sys
import warnings
from typing import Any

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
    return coverage


class Recorder:
    """One measurement. It ignores the project's coverage settings, which may omit or scatter the data."""

    def __init__(self, targets: frozenset[str], fallback: str, context: str) -> None:
        self._targets = targets
        self.context = context
        # Only the tracing cores tell contexts apart.
        chosen = os.environ.get("COVERAGE_CORE")
        os.environ["COVERAGE_CORE"] = "ctrace"
        try:
            folder = os.path.commonpath([os.path.dirname(file) for file in targets] or [os.devnull])
            include = list(map(_pattern, targets)) if len(targets) < 200 else [_pattern(folder) + "/*"]
            self._coverage = import_coverage(fallback).Coverage(data_file=None, config_file=False, include=include)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._coverage.start()
        finally:
            del os.environ["COVERAGE_CORE"]
            if chosen is not None:
                os.environ["COVERAGE_CORE"] = chosen
        self._tracer = sys.gettrace()
        self._coverage.switch_context(context)

    def switch(self, context: str) -> None:
        if context != self.context:
            self.context = context
            sys.settrace(None)
            self._coverage.switch_context(context)
        # This also takes the tracer back from a test that set its own.
        sys.settrace(self._tracer)

    def pause(self) -> None:
        """Stops tracing this thread until the next switch, so that pytest's own work runs at full speed."""
        sys.settrace(None)

    def finish(self) -> Lines:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sys.settrace(self._tracer)
            self._coverage.stop()
            data = self._coverage.get_data()
        found: Lines = {}
        for file in self._targets.intersection(data.measured_files()):
            contexts = found[file] = {}
            for line, names in data.contexts_by_lineno(file).items():
                for name in names:
                    contexts.setdefault(name, []).append(line)
        return found


class Counter:
    """Counts statements as the project's own coverage report would, with its exclusions."""

    def __init__(self, fallback: str) -> None:
        self._module = import_coverage(fallback)
        self.version: str = self._module.__version__
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self._coverage = self._module.Coverage(data_file=None)
                self._coverage.get_data()
            except Exception:  # noqa: BLE001 - its settings may name a plugin that is not installed.
                self._coverage = self._module.Coverage(data_file=None, config_file=False)

    def measures_children(self) -> bool:
        config = self._coverage.config
        patches = {"subprocess", "fork"}.intersection(getattr(config, "patch", ()))
        is_asked = "COVERAGE_PROCESS_START" in os.environ or "multiprocessing" in (config.concurrency or ())
        return bool(patches or is_asked or config.parallel)

    def count(self, file: str, ran: set[int]) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self._coverage.get_data().add_lines({file: ran})
                _, statements, _, missing, _ = self._coverage.analysis2(file)
            except (self._module.CoverageException, SyntaxError) as error:
                return {"unreadable": str(error)}
        return {"statements": len(statements), "covered": len(statements) - len(missing)}
