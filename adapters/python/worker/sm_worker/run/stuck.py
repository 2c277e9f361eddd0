"""Notices a `while` loop of the mutated function that goes round without anything changing.

That is known long before the limit on processor time. A loop that gets anywhere is left to that limit.
"""

import signal
import sys
from collections.abc import Callable
from gc import get_referents
from types import FrameType
from typing import Any

from ..compat.cpython_internals import identity
from ..protocol import Definition
from ..unpatched import __builtins__  # noqa: F401

_INTERVAL_SECONDS = 0.004
_SAMPLES = 12
_STATES_OF_A_CYCLE = 5
_MAX_OBJECTS = 2000
_ATOMS = (int, float, str, bytes, bool, type(None))
_CONTAINERS = (tuple, list, dict, set, frozenset)
_CAN_BE_SUBCLASSED = 1 << 10
_OWN_SIGNALS = {signal.SIGVTALRM, signal.SIGXCPU}


class StuckWatch:
    """Samples the main thread by a timer. `is_mutated` says whether a path is the mutated module's."""

    def __init__(
        self,
        definition: Definition,
        is_mutated: Callable[[str], bool],
        delay_seconds: float,
        on_stuck: Callable[[], None],
    ) -> None:
        self._definition, self._is_mutated = definition, is_mutated
        self._delay_seconds, self._on_stuck = delay_seconds, on_stuck
        self._states: list[object] = []
        self._frame: FrameType | None = None
        signal.signal(signal.SIGVTALRM, self._sample)

    def start(self) -> None:
        """Called before each test."""
        self._states.clear()
        self._frame = None
        signal.setitimer(signal.ITIMER_VIRTUAL, self._delay_seconds, _INTERVAL_SECONDS)

    def _sample(self, _signal: int, frame: FrameType | None) -> None:
        # Another frame or another thread may be getting somewhere.
        if frame is None or frame is not self._frame or not self._is_in_loop(frame) or len(sys._current_frames()) > 1:
            self._frame = frame
            self._states.clear()
            return
        self._states.append(_state(frame, self._definition["loop_names"]))
        if len(set(self._states)) > _STATES_OF_A_CYCLE:
            self._states.clear()
        elif len(self._states) >= _SAMPLES:
            self._states.clear()
            if not _has_signal_handler():
                self._on_stuck()

    def _is_in_loop(self, frame: FrameType) -> bool:
        code = frame.f_code
        return (
            code.co_name == self._definition["name"]
            and self._is_mutated(code.co_filename)
            and any(first <= (frame.f_lineno or first) <= last for first, last in self._definition["loops"])
        )


def _has_signal_handler() -> bool:
    """A loop that stands still may be waiting for a handler of the project's to change something."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals() - _OWN_SIGNALS]
    return any(callable(handler) and handler is not signal.default_int_handler for handler in handlers)


def _state(frame: FrameType, names: list[str]) -> object:
    """All that the variables called `names` lead to. What is too large, or cannot be looked into, never repeats."""
    things = [space[name] for space in (frame.f_locals, frame.f_globals) for name in names if name in space]
    # Classes are not looked into, so the loop must not name one.
    if any(issubclass(type(thing), type) for thing in things):
        return object()
    layer = things
    seen: set[int] = set()
    while layer:
        unseen = {identity(thing): thing for thing in layer if identity(thing) not in seen}
        seen.update(unseen)
        layer = get_referents(*(thing for thing in unseen.values() if not issubclass(type(thing), type)))
        things = things + layer
        if len(things) > _MAX_OBJECTS or not all(map(_is_transparent, unseen.values())):
            return object()
    return tuple(thing if type(thing) in _ATOMS else _outline(thing) for thing in things)


def _is_transparent(thing: object) -> bool:
    """Whether its references are all that can change in it. That is not so for a `Decimal`, or an array."""
    kind: Any = type(thing)
    is_plain_instance = kind.__new__ is object.__new__ and kind.__flags__ & _CAN_BE_SUBCLASSED
    return bool(kind in _ATOMS or kind in _CONTAINERS or issubclass(kind, type) or is_plain_instance)


def _outline(thing: Any) -> object:
    kind = type(thing)
    return kind, len(thing) if kind in _CONTAINERS else identity(thing)
