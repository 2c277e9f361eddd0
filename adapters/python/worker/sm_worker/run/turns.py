"""Counts how often one run of one loop turns. A loop is known by its function and its line."""

import inspect
import signal
import sys
from collections.abc import Callable
from time import monotonic
from types import CodeType, FrameType
from typing import Any

from ..unpatched import __builtins__  # noqa: F401

#: A late run is stopped once a loop has turned this often, and has had the least time.
_ENOUGH_TURNS = 100_000
_LEAST_SECONDS = 0.1
#: After each round it is stopped anyway, unless the count is on course to be enough in the time that is allowed.
_ROUND_SECONDS = 1.5


class Turns:
    """`sandbox` is left out of a loop's name, since the control may run in another."""

    def __init__(self, sandbox: str) -> None:
        self._by_line: dict[int, int] = {}
        self._line: int | None = None
        self.loop_name: str | None = None
        self._sandbox = sandbox
        self._on_enough: Callable[[], None] = lambda: None

    @property
    def most(self) -> int:
        """A mutant may move lines. If the loop that was asked for is not there, any of its function's counts."""
        return self._by_line.get(self._line or 0) or max(self._by_line.values(), default=0)

    def count_in(self, loop_name: str) -> None:
        """Counts in each call of the function that holds this loop."""
        name, _, line = loop_name.rpartition(":")
        self._line = int(line)
        sys.settrace(lambda frame, *_: self._counter_of(frame) if self._name(frame.f_code) == name else None)

    def count_and_stop(
        self,
        frame: FrameType | None,
        stop: Callable[[FrameType | None], None],
        most_seconds: float,
        on_round: Callable[[], None],
    ) -> None:
        """Counts in the frames that are running, and in the generators that those resume, and then calls `stop`."""
        started = monotonic()

        def end() -> None:
            self.leave_off()
            stop(sys._getframe(1))

        def end_in_time() -> None:
            if monotonic() - started > _LEAST_SECONDS:
                end()

        def end_round(_signal: object, _frame: object) -> None:
            is_on_course = (
                self.most * most_seconds > _ENOUGH_TURNS * (monotonic() - started) and self.most < _ENOUGH_TURNS
            )
            (on_round if is_on_course else end)()

        self._on_enough = end_in_time
        signal.signal(signal.SIGALRM, end_round)
        signal.setitimer(signal.ITIMER_REAL, _ROUND_SECONDS, _ROUND_SECONDS)
        while frame:
            frame.f_trace, frame = self._counter(), frame.f_back
        sys.settrace(lambda new, *_: self._counter_of(new) if new.f_code.co_flags & inspect.CO_GENERATOR else None)

    def leave_off(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.settrace(None)

    def _name(self, code: CodeType) -> str:
        return f"{code.co_filename.removeprefix(self._sandbox)}:{code.co_name}"

    def _counter_of(self, frame: FrameType) -> Any:
        """A generator that is resumed keeps its count."""
        return frame.f_trace or self._counter()

    def _counter(self) -> Any:
        last, turns = -1, dict[int, int]()

        def count(frame: FrameType, event: str, _argument: object) -> Any:
            nonlocal last
            if event == "line":
                place, before = frame.f_lasti, last
                last = place
                if place <= before:
                    turns[place] = number = turns.get(place, 0) + 1
                    if number > self._by_line.get(frame.f_lineno, 0):
                        self._note(frame, number)
            return count

        return count

    def _note(self, frame: FrameType, turns: int) -> None:
        self._by_line[frame.f_lineno] = turns
        if turns % 1024 == 0 and turns >= self.most:
            self.loop_name = f"{self._name(frame.f_code)}:{frame.f_lineno}"
            if turns >= _ENOUGH_TURNS:
                self._on_enough()
