"""Ends a run early when the adapter asks, in such a way that fixtures are still torn down."""

import signal
import sys
from _thread import get_ident, start_new_thread
from collections.abc import Callable
from io import FileIO
from types import FrameType

from .compat.cpython_internals import raise_in_thread
from .run.threads import busy_threads
from .unpatched import __builtins__, os  # noqa: F401

_SWITCH_SECONDS = 0.0001
_BODY = "pytest_runtest_call"
#: The functions under which pytest and unittest set fixtures up and tear them down.
_SET_UP_METHODS = ("_pre_setup", "_callSetUp")
_TEARDOWN_METHODS = ("_callTearDown", "doCleanups", "_post_teardown")
_FIXTURES = ("pytest_runtest_setup", "pytest_runtest_teardown", *_SET_UP_METHODS, *_TEARDOWN_METHODS)


class Stopped(BaseException):
    """pytest takes this for a failure of the test, and so goes on to its teardown."""


def _stop_busy_threads(threads: set[int]) -> None:
    """A test client may run the app in a thread. While a mutant loops there, the test waits for it to end.

    On a busy machine such a thread may stand still for a while, so this goes on looking.
    """
    while threads & sys._current_frames().keys():
        for thread in threads.intersection(busy_threads()):
            raise_in_thread(thread, Stopped)
            threads.remove(thread)


def _stop_before_a_test_method(frame: FrameType, event: str, _argument: object) -> None:
    """unittest has no hook between `setUp` and the test."""
    if event == "call" and frame.f_code.co_name == "_callTestMethod":
        raise Stopped


class Stopping:
    """A pytest plugin, which hears SIGXCPU. The adapter sends that at a limit, and for Ctrl-C."""

    def __init__(self, scratch: str) -> None:
        self.is_asked = False
        #: Set by the first test. Until then there is nothing to tear down.
        self.has_fixtures = False
        self.end_at_once: Callable[[], None] = lambda: os._exit(1)
        #: Gets the frame that is running at a limit, and what stops it. It may put that off, to count turns.
        self.at_limit: Callable[[FrameType | None, Callable[[FrameType | None], None]], None] = (
            lambda frame, stop: stop(frame)
        )
        self._manner_file = os.path.join(scratch, "stop")

    def listen(self) -> None:
        signal.signal(signal.SIGXCPU, self._on_signal)

    def pytest_runtest_call(self) -> None:
        """A request that came during the set-up takes effect here."""
        if self.is_asked:
            raise Stopped

    pytest_runtest_call.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]

    def _on_signal(self, _signal: int, frame: FrameType | None) -> None:
        self.is_asked = True
        if self._is_at_limit():
            self.at_limit(frame, self._stop)
        else:
            self._stop(frame)

    def _stop(self, frame: FrameType | None) -> None:
        if not self.has_fixtures:
            self.end_at_once()
        if self._is_at_limit() and (others := sys._current_frames().keys() - {get_ident()}):
            # After each system call, this thread would otherwise wait 5 ms for the busy one.
            sys.setswitchinterval(_SWITCH_SECONDS)
            start_new_thread(_stop_busy_threads, (others,))
        while frame and frame.f_code.co_name != _BODY and frame.f_code.co_name not in _FIXTURES:
            frame = frame.f_back
        if frame and frame.f_code.co_name == _BODY:
            raise Stopped
        if frame and self._is_at_limit():
            # After this kind of error, pytest still tears the other fixtures down.
            raise sys.modules["pytest"].fail.Exception("stopped")
        if frame and frame.f_code.co_name in _SET_UP_METHODS:
            sys.setprofile(_stop_before_a_test_method)

    def _is_at_limit(self) -> bool:
        try:
            with FileIO(self._manner_file) as stream:
                return stream.readall() == b"limit"
        except OSError:
            return False
