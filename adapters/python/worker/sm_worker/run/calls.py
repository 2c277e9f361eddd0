"""Tracks which of the targets' functions a run enters. The cache keeps an outcome while those stay the same."""

import sys
import threading
from collections import defaultdict
from collections.abc import Generator
from functools import partial
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

import pytest

from .. import children
from ..loading.loader import Loader
from ..protocol import Calls, Visit
from ..unpatched import __builtins__  # noqa: F401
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

    def is_blinded_by(self, activity: str) -> bool:
        """Whether what a test has just done hides its calls."""
        return activity in ("tracer", "fork")

    def _on_start(self, code: CodeType, _offset: int) -> Any:
        self._entered.append(code)
        return self._monitoring.DISABLE

    def watch(self, module: CodeType) -> None:
        events = self._monitoring.events
        for code in codes_in(module):
            self._monitoring.set_local_events(_TOOL, code, events.PY_START | events.PY_RESUME)

    def start(self) -> None:
        """It has been listening since the code was watched."""

    def take(self) -> list[CodeType]:
        self._monitoring.restart_events()
        taken = self._entered[:]
        del self._entered[: len(taken)]
        return taken

    def is_displaced(self) -> bool:
        return bool(sys.gettrace() or sys.getprofile())

    def switch(self, *, on: bool) -> None:
        """Listening costs nothing, so it goes on."""


class _Profiler:
    """The slower way, for Python 3.10 and 3.11: each thread gets one of the standard profilers."""

    def __init__(self) -> None:
        import cProfile

        self._new_profile = partial(cProfile.Profile, subcalls=False, builtins=False)
        self._profile = self._new_profile()
        self._of_threads: dict[threading.Thread, cProfile.Profile] = {}
        #: Freeing an ended thread's profiler would switch off that of the thread which frees it.
        self._spent: list[cProfile.Profile] = []
        self._first_of_threads: list[CodeType] = []

    def is_blinded_by(self, activity: str) -> bool:
        if activity == "tracer":
            # Until a new thread has its profiler, these events come from giving it one.
            thread = threading.current_thread()
            return thread is threading.main_thread() or thread in self._of_threads
        return activity == "fork" or activity == "thread" and threading.getprofile() != self._enter_thread

    def _enter_thread(self, frame: FrameType, _event: str, _argument: object) -> None:
        self._first_of_threads.append(frame.f_code)
        profile = self._new_profile()
        profile.enable(subcalls=False, builtins=False)
        self._of_threads[threading.current_thread()] = profile

    def watch(self, module: CodeType) -> None:
        """It sees all code."""

    def start(self) -> None:
        self._profile.enable(subcalls=False, builtins=False)
        if threading.getprofile() is None:
            threading.setprofile(self._enter_thread)

    def take(self) -> list[CodeType]:
        # A profiler tells only of the calls that have returned.
        others = [top for thread, top in sys._current_frames().items() if thread != threading.get_ident()]
        taken = [frame.f_code for top in others for frame, _ in walk_stack(top)]
        taken += [self._first_of_threads.pop() for _ in range(len(self._first_of_threads))]
        ended = [thread for thread in [*self._of_threads] if not thread.is_alive()]
        for profile in [self._profile, *self._of_threads.values()]:
            taken += [entry.code for entry in profile.getstats() if type(entry.code) is CodeType]
        # Another thread's is not cleared, since that thread may have made a call meanwhile.
        self._profile.clear()
        self._spent += map(self._of_threads.pop, ended)
        return taken

    def is_displaced(self) -> bool:
        in_place: object = sys.getprofile()
        return in_place not in (None, self._profile) or len(sys._current_frames()) > 1

    def switch(self, *, on: bool) -> None:
        """A profiler of the project's is left in place."""
        in_place: object = sys.getprofile()
        if on and in_place is None:
            self.start()
        elif not on and in_place is self._profile:
            self._profile.disable()


class CallTracker:
    """A pytest plugin, which is made once before forking.

    A run is cut into stretches: what comes before its tests, and then each of them. As in the baseline, pytest's own
    work around each test is not watched, since that would take longer than most tests do.
    """

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._stretch = 0
        self._stretches: dict[tuple[str, int], list[int]] = defaultdict(list)
        #: The stretches in which something may have run out of sight, as in a child process.
        self._unseen: list[int] = []
        #: What the tests have done that hides their calls.
        self._heard: set[str] = set()
        self._has_started = False
        self._has_own_hooks = True
        self._watcher: _Monitor | _Profiler | None = None
        try:
            monitoring = getattr(sys, "monitoring", None)
            self._watcher = _Monitor(monitoring) if monitoring else _Profiler()
        except (ValueError, ImportError):
            return
        for file in loader.targets:
            for module in loader.loaded.get(file, ()):
                self._watcher.watch(module)
        loader.on_code = self._watcher.watch

    def start(self) -> None:
        if self._watcher and not self._has_started:
            self._has_started = True
            self._watcher.start()
            self._heard.discard("tracer")

    def switch(self, *, on: bool) -> None:
        if self._watcher and self._has_started:
            heard = set(self._heard)
            self._watcher.switch(on=on)
            self._heard = heard

    def _phase(self) -> Generator[None, Any, None]:
        self.switch(on=True)
        yield
        self.switch(on=self._has_own_hooks)

    def look_at_hooks(self, config: pytest.Config) -> None:
        """The project's own hooks may call its code at any point of a test."""
        callers = [caller for name, caller in vars(config.hook).items() if name.startswith("pytest_runtest_")]
        codes = (getattr(hook.function, "__code__", None) for caller in callers for hook in caller.get_hookimpls())
        self._has_own_hooks = any(code and self._loader.has_loaded(code.co_filename) for code in codes)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        yield from self._phase()

    def forget(self) -> None:
        """Drops what has been entered so far."""
        if self._watcher:
            self._watcher.take()

    def hear(self, activity: str) -> None:
        if self._watcher and self._watcher.is_blinded_by(activity):
            self._heard.add(activity)

    def next_test(self) -> None:
        """Ends a stretch."""
        if self._watcher is None:
            return
        for code in self._watcher.take():
            if code.co_filename in self._loader.spellings:
                self._stretches[code.co_filename, code.co_firstlineno].append(self._stretch)
        if self._heard or children.have_run_targets():
            self._unseen.append(self._stretch)
        # A fork does not say when it ends, so it may serve any later test.
        if not self._watcher.is_displaced():
            self._heard &= {"fork"}
        self._stretch += 1

    def report(self) -> Calls:
        """What the first stretch entered belongs to the whole run, and the rest to single tests."""
        self.next_test()
        if not self._has_started or 0 in self._unseen:
            return {}
        entered: dict[str, list[int]] = defaultdict(list)
        visits: list[Visit] = []
        for (path, line), stretches in self._stretches.items():
            file = self._loader.spellings[path]
            if stretches[0] == 0:
                entered[file].append(line)
            else:
                visits.append({"path": file, "line": line, "tests": [stretch - 1 for stretch in stretches]})
        return {
            "entered": entered | {file: [] for file in self._loader.opaque},
            "visits": visits,
            "unseen": [stretch - 1 for stretch in self._unseen],
        }
