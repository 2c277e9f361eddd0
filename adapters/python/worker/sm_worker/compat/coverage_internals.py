"""The private parts of coverage.py that the worker uses."""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

from ..unpatched import __builtins__, os  # noqa: F401
from . import check


def hide_from_patches() -> None:
    """coverage.py looks at each file that a test enters, and must not do that through a test's mock of `os.path`."""
    for name, module in list(sys.modules.items()):
        if name.startswith("coverage.") and "os" in vars(module):
            vars(module)["os"] = os


class LineTaker:
    """Takes the lines that have run out of a started `Coverage`, so that the next look shows only new ones."""

    def __init__(self, coverage: Any) -> None:
        self._coverage = coverage
        #: For each file, the set that coverage.py adds lines to.
        sets = getattr(getattr(coverage, "_collector", None), "data", None)
        is_known = isinstance(sets, dict) and sys.modules["coverage"].version_info >= (6,)
        self._sets = sets if check("coverage.py", "collects lines", is_there=is_known) else None

    def take(self) -> Iterator[tuple[str, list[int]]]:
        if self._sets is None:
            yield from self._take_through_database()
            return
        for file, lines in self._sets.copy().items():
            if lines:
                # Other threads may be adding lines.
                taken = lines.copy()
                lines -= taken
                yield file, [*taken]

    def _take_through_database(self) -> list[tuple[str, list[int]]]:
        """The public way goes through SQLite, which takes longer than most tests do."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = self._coverage.get_data()
        taken = [(file, data.lines(file) or []) for file in data.measured_files()]
        data.erase()
        return taken
