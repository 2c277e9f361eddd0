"""Counts statements as the project's own coverage report would, with its exclusions."""

import contextlib
import os
import warnings
from collections.abc import Iterable
from importlib import import_module

from ..loading.store import Store
from ..protocol import Counts
from .functions import functions_in
from .lines import import_coverage

#: Counts that an earlier sm stored are not used.
_FORMAT = 3


def count_meanwhile(files: Iterable[str], fallback: str, store: Store) -> None:
    """Fills `store` on another core. That process is no child of this one, where a test might wait for it."""
    # The baseline counts whatever is missing. The wait fails if the project has told the system to reap its children.
    with contextlib.suppress(OSError):
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            if os.fork() == 0:
                counter = Counter(fallback, store)
                for file in files:
                    counter.count(file)
        finally:
            os._exit(0)


class Counter:
    def __init__(self, fallback: str, store: Store) -> None:
        self._store = store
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

    def count(self, file: str) -> Counts:
        """Parsing is slow, and an edit leaves most modules as they were."""
        with open(file, "rb") as stream:
            source = stream.read()
        inputs = repr((_FORMAT, self.version, self._coverage.config.exclude_list)).encode() + source
        return self._store.find(f"counts {file}", inputs, lambda: self._count(file, source))

    def _count(self, file: str, source: bytes) -> Counts:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                reporter = import_module("coverage.python").PythonFileReporter(file, self._coverage)
                last_lines = {first: first for first in reporter.lines()}
                functions = functions_in(source)
            except (self._module.CoverageException, SyntaxError, ValueError, RecursionError) as error:
                return {"unreadable": str(error)}
        for line in range(1, len(source.splitlines()) + 1):
            last_lines.update(dict.fromkeys(last_lines.keys() & reporter.translate_lines([line]), line))
        return {"statements": sorted(last_lines.items()), "functions": functions}
