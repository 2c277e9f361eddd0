"""Notices a `while` loop of the mutated function that goes round without anything changing.

That is known long before the limit on processor time. A loop that gets anywhere is left to that limit.
"""

import signal
import sys
from collections.abc import Callable
from gc import get_referents
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType

from .channel import Message
from .memory import identity

_INTERVAL_SECONDS = 0.004
_SAMPLES = 12
_STATES_OF_A_CYCLE = 5
_MAX_OBJECTS = 2000
_ATOMS = (int, float, str, bytes, bool)
_CONSTANT = (type, FunctionType, BuiltinFunctionType, ModuleType)


class StuckWatch:
    def __init__(self, file: str, definition: Message, spellings: dict[str, str], on_stuck: Callable[[], None]) -> None:
        self._file, self._definition, self._spellings, self._on_stuck = file, definition, spellings, on_stuck
        self._states: list[object] = []
        self._frame: FrameType | None = None
        signal.signal(signal.SIGVTALRM, self._sample)

    def start(self, after_seconds: float) -> None:
        self._states.clear()
        self._frame = None
        signal.setitimer(signal.ITIMER_VIRTUAL, after_seconds, _INTERVAL_SECONDS)

    def _sample(self, _signal: int, frame: FrameType | None) -> None:
        # Another frame or another thread may be getting somewhere.
        if frame is None or frame is not self._frame or not self._is_in_loop(frame) or len(sys._current_frames()) > 1:
            self._frame = frame
            self._states.clear()
            return
        self._states.append(_state(frame))
        if len(set(self._states)) > _STATES_OF_A_CYCLE:
            self._states.clear()
        elif len(self._states) >= _SAMPLES:
            self._on_stuck()

    def _is_in_loop(self, frame: FrameType) -> bool:
        code = frame.f_code
        return (
            code.co_name == self._definition["name"]
            and self._spellings.get(code.co_filename) == self._file
            and any(first <= (frame.f_lineno or first) <= last for first, last in self._definition["loops"])
        )


def _state(frame: FrameType) -> object:
    """All that the frame's variables and the globals that it names lead to. What is too large never repeats."""
    names = frame.f_globals
    things = [*frame.f_locals.values(), *(names[name] for name in frame.f_code.co_names if name in names)]
    layer, seen = things, set()
    while layer:
        unseen = {identity(thing): thing for thing in layer if identity(thing) not in seen}
        seen.update(unseen)
        layer = get_referents(*(thing for thing in unseen.values() if not issubclass(type(thing), _CONSTANT)))
        things = things + layer
        if len(things) > _MAX_OBJECTS:
            return object()
    return tuple(hash(thing) if type(thing) in _ATOMS else _sized(thing) for thing in things)


def _sized(thing: object) -> object:
    """An object by its type, with what a built-in iterator or buffer has left."""
    kind = type(thing)
    measure = getattr(kind, "__length_hint__", None) or getattr(kind, "__len__", None)
    return kind, measure(thing) if measure and kind.__module__ == "builtins" else None
