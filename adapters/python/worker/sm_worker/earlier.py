"""The lines of the last baseline. What cannot reach an edited function will run the same ones, and needs no tracing.

Every test still runs. This is for Python 3.10 and 3.11, where tracing takes longer than the tests do.
"""

import os
import sys

from .bodies import Difference, compare
from .channel import Message
from .lines import LOAD, Lines
from .store import Store

_NAME = "lines"


def _inputs(settings: Message) -> bytes | None:
    if hasattr(sys, "monitoring") or not (settings["surroundings"] and settings["measures"]):
        return None
    return repr((settings["surroundings"], settings["targets"], settings["skip"])).encode()


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _source(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except OSError:
        return b""


class Earlier:
    """Tests are known by index, and contexts are named as in `Baseline`."""

    def __init__(self, store: Store, settings: Message) -> None:
        self._store, self._inputs = store, _inputs(settings)
        self._sources = {file: _source(file) for file in settings["targets"]} if self._inputs else {}
        self._kept: Message = self._inputs and store.get(_NAME, self._inputs) or {}
        self._differences: dict[str, Difference] = {}
        #: The tests that reached an edited function. `None` when any may have been affected.
        self._reaching: set[int] | None = None
        #: Whether loading the project needs no tracing.
        self.knows_load = bool(self._kept) and self._compare()

    def _compare(self) -> bool:
        if any(_stamp(file) != stamp for file, stamp in self._kept["read"].items()):
            return False
        contexts: set[str] = set()
        for file, source in self._sources.items():
            if source != self._kept["sources"][file]:
                difference = compare(self._kept["sources"][file], source)
                if difference is None:
                    return False
                self._differences[file] = difference
                for lines in (self._kept["at_load"], self._kept["in_tests"], *self._kept["in_children"]):
                    ran = lines.get(file, {}).items()
                    contexts.update(name for name, numbers in ran if not difference.changed.isdisjoint(numbers))
        # Whatever else ran it, such as a wide fixture or a child process, may serve other tests.
        if all(name[0] in "tu" and name[1:].isdigit() for name in contexts):
            self._reaching = {int(name[1:]) for name in contexts}
        return not any(name.startswith(LOAD) for name in contexts)

    def begin_tests(self, ids: list[str]) -> None:
        if not self.knows_load or ids != self._kept["ids"]:
            self._reaching = None

    def knows(self, test: int) -> bool:
        """Whether `test` will run the lines that it ran before."""
        return self._reaching is not None and test not in self._reaching and test not in self._kept["unseen"]

    def end_test(self, test: int, *, leaves_something: bool) -> None:
        """Through what it leaves, or no longer leaves, a test carries the edit to all that follow."""
        if self._reaching and test in self._reaching and (leaves_something or test in self._kept["leaving"]):
            self._reaching = None

    def add(self, to: Lines, part: str, contexts: set[str]) -> None:
        """Adds the earlier lines of `contexts`, from the part "at_load" or "in_tests"."""
        for file, earlier in self._kept[part].items() if contexts else ():
            found, difference = to.setdefault(file, {}), self._differences.get(file)
            for name in contexts & earlier.keys():
                numbers = [difference.moved.get(n, n) for n in earlier[name]] if difference else earlier[name]
                found[name] = [*{*found[name], *numbers}] if name in found else numbers

    def keep(self, read: set[str], **baseline: object) -> None:
        """For the next run. `read` holds the files that this one depended on."""
        if self._inputs and all(_source(file) == source for file, source in self._sources.items()):
            stamps = {file: _stamp(file) for file in read - self._sources.keys()}
            self._store.put(_NAME, self._inputs, {"sources": self._sources, "read": stamps, **baseline})
