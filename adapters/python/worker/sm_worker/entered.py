"""Which of the targets' functions a run entered. The cache keeps an outcome while those stay the same.

A profiler would tell, but it makes tests several times slower. Both ways here cost nothing for each call.
"""

import sys
from collections.abc import Callable, Iterable
from operator import itemgetter
from types import CodeType
from typing import Any

from .loader import Loader
from .swap import codes_in

_TOOL = 4


class _Monitor:
    """Python 3.12 and later report a function's first call, and can be told to say no more of it."""

    def __init__(self, monitoring: Any) -> None:
        self._monitoring = monitoring
        self._entered: list[CodeType] = []
        monitoring.use_tool_id(_TOOL, "sm")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, self._on_start)

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        self._entered.append(code)
        return self._monitoring.DISABLE

    def watch(self, codes: list[CodeType]) -> None:
        for code in codes:
            self._monitoring.set_local_events(_TOOL, code, self._monitoring.events.PY_START)

    def entered(self) -> Iterable[CodeType]:
        return self._entered


class _Counters:
    """Python 3.10 and 3.11 count the first calls in each code object, to know when to optimise it.

    The counter is found by trial, and only ever read. A function whose counter has stopped ran at import,
    and the cache treats those as entered by every run.
    """

    def __init__(self) -> None:
        import ctypes

        self._memory = memoryview((ctypes.c_ubyte * sys.maxsize).from_address(0)).cast("B")
        probe = eval("lambda: 0")
        start = id(probe.__code__)
        looks = []
        for _ in range(3):
            looks.append(bytes(self._memory[start : start + CodeType.__basicsize__]))
            probe()
        (self._offset,) = (
            at for at, (one, two, three) in enumerate(zip(*looks, strict=True)) if one + 2 == two + 1 == three
        )
        self._watched: list[tuple[list[CodeType], Callable[[Any], Any], Any]] = []

    def watch(self, codes: list[CodeType]) -> None:
        # One more address, since a getter of one item gives no tuple.
        read = itemgetter(*(id(code) + self._offset for code in (*codes, codes[0])))
        self._watched.append((codes, read, read(self._memory)))

    def entered(self) -> Iterable[CodeType]:
        for codes, read, before in self._watched:
            if (now := read(self._memory)) != before:
                yield from (codes[index] for index in range(len(codes)) if now[index] != before[index])


class Entered:
    """Made once before forking."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        #: False once something may have run out of sight: in a child process, or under a tracer.
        self.is_complete = True
        try:
            monitoring = getattr(sys, "monitoring", None)
            self._watcher = _Monitor(monitoring) if monitoring else _Counters()
        except (ImportError, OverflowError, ValueError):
            self.is_complete = False
            return
        for file in loader.targets:
            for module in loader.loaded.get(file, ()):
                self._watch(module)
        loader.on_code = self._watch

    def _watch(self, module: CodeType) -> None:
        self._watcher.watch([*codes_in(module)])

    def lines(self) -> dict[str, list[int]] | None:
        if not self.is_complete:
            return None
        found: dict[str, list[int]] = {}
        for code in self._watcher.entered():
            found.setdefault(self._loader.spellings.get(code.co_filename, ""), []).append(code.co_firstlineno)
        found.pop("", None)
        return found | {file: [] for file in self._loader.opaque}
