"""Counts statements as the project's own coverage report would, with its exclusions."""

import os
import warnings

from ..loading.store import Store
from ..protocol import Counts
from .functions import functions_in
from .lines import import_coverage

#: Counts that an earlier sm stored are not used.
_FORMAT = 2


class Counter:
    def __init__(self, fallback: str, store: Store) -> None:
        self._store = store
        self._module = import_coverage(fallback)
        self.version: str = self._module.__version__
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self._coverage = self._module.Coverage(data_file=None)
                # The lines that are handed to it are known by absolute paths.
                self._coverage.set_option("run:relative_files", False)
                self._coverage.get_data()
            except Exception:  # noqa: BLE001 - its settings may name a plugin that is not installed.
                self._coverage = self._module.Coverage(data_file=None, config_file=False)

    def measures_children(self) -> bool:
        config = self._coverage.config
        patches = {"subprocess", "fork"}.intersection(getattr(config, "patch", ()))
        is_asked = "COVERAGE_PROCESS_START" in os.environ or "multiprocessing" in (config.concurrency or ())
        return bool(patches or is_asked or config.parallel)

    def count(self, file: str, ran: set[int]) -> Counts:
        """Parsing is slow, and an edit leaves most modules and their lines as they were."""
        with open(file, "rb") as stream:
            source = stream.read()
        inputs = repr((_FORMAT, self.version, self._coverage.config.exclude_list, sorted(ran))).encode() + source
        return self._store.find(f"counts {file}", inputs, lambda: self._count(file, source, ran))

    def _count(self, file: str, source: bytes, ran: set[int]) -> Counts:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self._coverage.get_data().add_lines({file: ran})
                _, statements, _, missing, _ = self._coverage.analysis2(file)
                functions = functions_in(source)
            except (self._module.CoverageException, SyntaxError, ValueError, RecursionError) as error:
                return {"unreadable": str(error)}
        return {"statements": len(statements), "covered": len(statements) - len(missing), "functions": functions}
