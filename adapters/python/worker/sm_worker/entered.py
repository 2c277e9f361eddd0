"""Which of the targets' functions a run entered. The cache keeps an outcome while those stay the same.

A profiler would tell, but it makes tests several times slower. Both ways here cost nothing for each call.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import compress
from operator import itemgetter, ne
from types import CodeType
from typing import Any

from . import children, memory
from .channel import Message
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
        monitoring.register_callback(_TOOL, monitoring.events.PY_RESUME, self._on_start)

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        self._entered.append(code)
        return self._monitoring.DISABLE

    def watch(self, codes: list[CodeType]) -> None:
        events = self._monitoring.events
        for code in codes:
            self._monitoring.set_local_events(_TOOL, code, events.PY_START | events.PY_RESUME)

    def take(self, *, is_last: bool) -> list[CodeType]:
        if not is_last:
            self._monitoring.restart_events()
        taken = self._entered[:]
        del self._entered[: len(taken)]
        return taken


class _Counters:
    """Python 3.10 and 3.11 count the first calls in each code object, to know when to optimise it.

    The counter is found by trial. A function whose counter has stopped may have been entered at any time since.
    """

    #: 3.10 counts from 0 to 1,024. 3.11 counts from -8 to 0, and is told to start much lower.
    _FIRST, _LAST = (-32768, 0) if sys.version_info >= (3, 11) else (0, 1024)

    def __init__(self) -> None:
        if memory.BYTES is None:
            raise ValueError("there is no way to read the counters")
        self._shorts = memory.BYTES[:-1].cast("h")
        probe = eval("lambda: 0")
        start = id(probe.__code__) // 2
        looks = []
        for _ in range(3):
            looks.append(self._shorts[start : start + CodeType.__basicsize__ // 2].tolist())
            probe()
        (self._offset,) = (
            at for at, (one, two, three) in enumerate(zip(*looks, strict=True)) if one + 2 == two + 1 == three
        )
        self._codes: list[CodeType] = []
        self._places: list[int] = []
        self._counts: list[int] = []
        self._read: Callable[[Any], Any] | None = None

    def watch(self, codes: list[CodeType]) -> None:
        """`codes` must not be running. One that has stopped already ran at import, which the cache knows of."""
        for code in codes:
            place = id(code) // 2 + self._offset
            if self._shorts[place] != self._LAST:
                self._codes.append(code)
                self._places.append(place)
                self._counts.append(self._FIRST)
                self._shorts[place] = self._FIRST
        # One more place, since a getter of one item gives no tuple.
        self._read = itemgetter(*self._places, self._places[0]) if self._places else None

    def take(self, *, is_last: bool) -> list[CodeType]:
        now = self._read(self._shorts) if self._read else ()
        moved = [*compress(range(len(now)), map(ne, now, self._counts))]
        for index in moved:
            if now[index] != self._LAST:
                self._counts[index] = now[index]
        return [self._codes[index] for index in moved]


class Entered:
    """Made once before forking. A run is cut into stretches: what comes before its tests, and then each of them."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._stretch = 0
        self._codes: dict[tuple[str, int], list[int]] = defaultdict(list)
        #: The stretches in which something may have run out of sight: in a child process, or under a tracer.
        self._unseen: list[int] = []
        self._heard: set[str] = set()
        self._watcher: _Monitor | _Counters | None = None
        try:
            monitoring = getattr(sys, "monitoring", None)
            self._watcher = _Monitor(monitoring) if monitoring else _Counters()
        except ValueError:
            return
        for file in loader.targets:
            for module in loader.loaded.get(file, ()):
                self.watch(module)
        loader.on_code = self.watch

    def watch(self, code: CodeType) -> None:
        if self._watcher:
            self._watcher.watch([*codes_in(code)])

    def hear(self, what: str) -> None:
        """A "tracer" and a "fork" hide what is entered."""
        self._heard.add(what)

    def end_stretch(self, *, is_last: bool = False) -> None:
        for code in self._watcher.take(is_last=is_last) if self._watcher else ():
            self._codes[code.co_filename, code.co_firstlineno].append(self._stretch)
        # A fork does not say when it ends, so it may serve any later test.
        if self._heard & {"tracer", "fork"} or children.have_run_targets():
            self._unseen.append(self._stretch)
        if not (sys.gettrace() or sys.getprofile()):
            self._heard.discard("tracer")
        self._stretch += 1

    def report(self) -> Message:
        """What the first stretch entered belongs to the whole run, and the rest to single tests."""
        self.end_stretch(is_last=True)
        if self._watcher is None or 0 in self._unseen:
            return {}
        entered: dict[str, list[int]] = defaultdict(list)
        visits = []
        for (path, line), stretches in self._codes.items():
            if file := self._loader.spellings.get(path):
                if stretches[0] == 0:
                    entered[file].append(line)
                else:
                    visits.append({"path": file, "line": line, "tests": [stretch - 1 for stretch in stretches]})
        return {
            "entered": entered | {file: [] for file in self._loader.opaque},
            "visits": visits,
            "unseen": [stretch - 1 for stretch in self._unseen],
        }
