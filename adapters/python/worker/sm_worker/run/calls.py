"""Tracks which of the targets' functions a run enters. The cache keeps an outcome while those stay the same."""

import sys
from collections import defaultdict
from collections.abc import Generator
from types import CodeType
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

    #: What a test can do that hides its calls.
    blind_spots = frozenset({"tracer", "fork"})

    def __init__(self, monitoring: Any) -> None:
        self._monitoring = monitoring
        self._entered: list[CodeType] = []
        monitoring.use_tool_id(_TOOL, "sm")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, self._on_start)
        monitoring.register_callback(_TOOL, monitoring.events.PY_RESUME, self._on_start)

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
    """The slower way, for Python 3.10 and 3.11: the standard profiler sees each call of the main thread."""

    blind_spots = frozenset({"tracer", "fork", "thread"})

    def __init__(self) -> None:
        import cProfile

        self._profile = cProfile.Profile(subcalls=False, builtins=False)

    def watch(self, module: CodeType) -> None:
        """It sees all code."""

    def start(self) -> None:
        self._profile.enable(subcalls=False, builtins=False)

    def take(self) -> list[CodeType]:
        taken = [entry.code for entry in self._profile.getstats() if type(entry.code) is CodeType]
        self._profile.clear()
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
        self._heard.add(activity)

    def next_test(self) -> None:
        """Ends a stretch."""
        if self._watcher is None:
            return
        for code in self._watcher.take():
            if code.co_filename in self._loader.spellings:
                self._stretches[code.co_filename, code.co_firstlineno].append(self._stretch)
        if self._heard & self._watcher.blind_spots or children.have_run_targets():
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
