"""What is watched from the start of the process until its tests are collected."""

import gc
import sys
import time
from collections.abc import Callable
from typing import Any

from . import children
from .baseline.compiled import Compiled
from .baseline.lines import LOAD, Lines, Recorder, import_coverage
from .baseline.lookups import Lookups
from .guard.hooks import Hooks
from .loading.loader import Loader, module_namespaces
from .protocol import Channel, Settings, printable
from .stopping import Stopping
from .unpatched import __builtins__, os  # noqa: F401

#: Loading makes many objects and little garbage, so the collector is asked to look less often.
_LOADING_THRESHOLD = 50_000


class StartUp:
    def __init__(self, channel: Channel, settings: Settings) -> None:
        self.channel, self.settings = channel, settings
        self.mode = settings["mode"]
        self.loader = Loader(settings)
        self.loader.overlays.update(settings["candidates"])
        self.hooks = Hooks(settings["sandbox"]["folder"], children.private_folders(settings))
        self.compiled = Compiled(self.loader)
        self.lookups = Lookups(self.loader.root, settings["sandbox"]["folder"])
        self.stopping = Stopping(settings["scratch"])
        #: Whether loading the project takes a port, or a file outside the sandbox, which workers would then share.
        self.is_shared = False
        self.has_written = False
        self.has_started_a_process = False
        self.recorder: Recorder | None = None
        self._before_project: Callable[[], None] | None = None
        self._is_loading = self.mode == "warm"
        self._read: set[str] = set()
        self._usual_threshold = gc.get_threshold()[0]

    def install(self) -> None:
        self.hooks.on_write = lambda _file: self._on_activity("write")
        self.hooks.on_activity = self._on_activity
        self.loader.before_target = self.reach_project
        if self.loader.targets:
            self.lookups.install()
        if self.mode == "warm" and self.settings["measures"]:
            self.hooks.on_read = self._read.add
            self.hooks.listen_for_compilers(self.compiled)
            self.loader.on_target = lambda _file: self._record(is_main_thread_too=True)
        else:
            self.follow_runs()
        children.prepare(self.settings)
        if self.mode != "fresh":
            gc.set_threshold(_LOADING_THRESHOLD)
        self.stopping.end_at_once = lambda: self.channel.leave(1)
        self.stopping.listen()
        self.loader.install()
        self.hooks.install()
        self.hooks.listen_for_threads()

    def follow_runs(self) -> None:
        """Listens for what a run with a mutant needs, and no longer for what the baseline does."""
        self.lookups.tell_host(self.settings["scratch"])
        self.hooks.on_read = self.lookups.hear_look if self.loader.targets else None
        self.hooks.listen_for_compilers(None)

    def wait(self) -> None:
        """Waits for the next save. A process that has loaded some of the project with pytest would be stale by then."""
        if any(self.loader.is_own(self.loader.real(file)) for file, _ in module_namespaces()):
            self.channel.end_unforked()
        if self.settings["measures"] and self.loader.targets:
            import_coverage(self.settings["fallback"])
        self.channel.wait(time.process_time())

    def watch_threads(self) -> None:
        """A thread is traced only if it starts after coverage does, so this comes before any `conftest.py`."""
        if self._is_loading and self.settings["measures"] and self.loader.targets:
            self._record(is_main_thread_too=False)

    def _record(self, *, is_main_thread_too: bool) -> None:
        if self._is_loading and self.recorder is None:
            self.recorder = Recorder(self.loader.targets, self.settings["fallback"], LOAD, may_monitor=True)
            self.recorder.pause()
        if self._is_loading and self.recorder and is_main_thread_too:
            self.recorder.switch(LOAD)

    def call_before_project(self, call: Callable[[], None]) -> None:
        """Has `call` called once, before the first thing that a fork could not share or must do for itself."""
        import subprocess

        start = subprocess.Popen.__init__

        def start_in_fork(*arguments: Any, **keywords: Any) -> None:
            # The audit event comes too late: this process would hold the pipes open, and the fork would wait for ever.
            self.reach_project()
            start(*arguments, **keywords)

        def restore_and_call() -> None:
            subprocess.Popen.__init__ = start  # type: ignore[method-assign]
            call()

        subprocess.Popen.__init__ = start_in_fork  # type: ignore[method-assign]
        self._before_project = restore_and_call

    def reach_project(self) -> None:
        if call := self._before_project:
            self._before_project = None
            call()

    def _on_activity(self, activity: str) -> None:
        self.reach_project()
        self.has_written |= activity == "write"
        self.has_started_a_process |= activity == "process"
        if self._is_loading and activity == "shared":
            # Workers load at the same time, so only the one that measures may go on.
            if not self.settings["measures"]:
                self.channel.end_unforked()
            self.is_shared = True

    def restore_collector(self) -> None:
        if gc.get_threshold()[0] == _LOADING_THRESHOLD:
            gc.set_threshold(self._usual_threshold)

    def finish_loading(self, *, will_fork: bool) -> Lines:
        """Before a fork, gives the lines that have run. Otherwise the recorder goes on, with its threads."""
        self._is_loading = False
        if not (will_fork and self.recorder):
            return {}
        lines, self.recorder = self.recorder.finish(), None
        return lines

    def files_read(self) -> list[str]:
        # A module is loaded from its bytecode, without a look into its source.
        return self.not_installed(self._read | {file for file, _ in module_namespaces()})

    def not_installed(self, paths: set[str]) -> list[str]:
        """`paths`, but for what is installed and for sm's own."""
        installed = (*{sys.prefix, sys.base_prefix} - {self.settings["root"], "/", "/usr"}, "/proc", "/dev", "/sys")
        ignored = tuple(os.path.join(folder, "") for folder in (*installed, *children.private_folders(self.settings)))
        own = (
            path for path in paths if not f"{path}/".startswith(ignored) and not self.loader.is_installed(f"{path}/")
        )
        return sorted(printable(path, None) for path in own if "/__pycache__" not in path)
