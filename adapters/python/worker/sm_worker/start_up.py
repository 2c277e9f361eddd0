"""What is watched from the start of the process until its tests are collected."""

import gc
import os
import sys
from collections.abc import Callable

from . import children
from .channel import Channel, Message, printable
from .earlier import Earlier
from .lines import LOAD, Lines, Recorder
from .loader import Loader
from .sharing import Sharing
from .state import module_namespaces

#: Loading makes many objects and little garbage, so the collector is asked to look less often.
_LOADING_THRESHOLD = 50_000


class StartUp:
    def __init__(self, channel: Channel, settings: Message) -> None:
        self.channel, self.settings = channel, settings
        self.mode: str = settings["mode"]
        self.loader = Loader(settings)
        self.loader.overlays.update(settings["candidates"])
        self._private = [folder for folder in (settings["scratch"], settings["cache"]) if folder]
        self.sharing = Sharing(self._private)
        #: Whether loading the project takes a file or a port, which forks would then share.
        self.is_shared = False
        self._is_loading = self.mode == "warm"
        self.recorder: Recorder | None = None
        self.earlier = Earlier(self.loader.store, settings)
        self._read: set[str] = set()
        self.written: set[str] = set()
        #: Called once, before the first thing that a fork could not share or must do for itself.
        self.before_project: Callable[[], None] | None = None
        self._usual_threshold = gc.get_threshold()[0]

    def install(self) -> None:
        self.sharing.on_write = self._on_write
        self.sharing.on_other = self._on_other
        self.loader.on_own = self.reach_project
        if self.mode == "warm" and self.settings["measures"]:
            self.sharing.on_read = self._read.add
            self.loader.on_target = lambda _file: self._record(is_main_thread_too=not self.earlier.knows_load)
        inherited = {
            name: self.settings[name] for name in ("root", "targets", "cache", "scratch", "copy_of", "fallback")
        }
        children.prepare({**inherited, "private": self._private})
        if self.mode != "fresh":
            gc.set_threshold(_LOADING_THRESHOLD)
        self.loader.install()
        self.sharing.install()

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

    def reach_project(self) -> None:
        if call := self.before_project:
            self.before_project = None
            call()

    def _on_other(self, what: str) -> None:
        self.reach_project()
        if what == "socket":
            self._on_shared()

    def _on_write(self, file: str) -> None:
        self.reach_project()
        self._on_shared()
        if file not in self.written:
            self.written.add(file)
            self.channel.ask("writing", file=printable(file, sys.maxsize))

    def _on_shared(self) -> None:
        if self._is_loading:
            # Workers load at the same time, so only the one that measures may go on.
            if not self.settings["measures"]:
                self.channel.finish("cannot-fork")
            self.is_shared = True

    def restore_collector(self) -> None:
        if gc.get_threshold()[0] == _LOADING_THRESHOLD:
            gc.set_threshold(self._usual_threshold)

    def finish_loading(self, *, will_fork: bool) -> Lines:
        """Before a fork, gives the lines that have run. Otherwise the recorder goes on, with its threads."""
        self._is_loading = False
        lines: Lines = {}
        if will_fork and self.recorder:
            lines, self.recorder = self.recorder.finish(), None
        if self.earlier.knows_load:
            self.earlier.add(lines, "at_load", {LOAD})
        return lines

    def read(self) -> set[str]:
        """The files that have been read, but for what is installed and for sm's own."""
        installed = (*{sys.prefix, sys.base_prefix} - {self.settings["root"], "/", "/usr"}, "/proc", "/dev", "/sys")
        ignored = tuple(os.path.join(folder, "") for folder in (*installed, self.settings["scratch"]))
        # A module is loaded from its bytecode, without a look into its source.
        read = self._read | {file for file, _ in module_namespaces()}
        read = {file for file in read if not file.startswith(ignored) and "-packages/" not in file}
        cache = self.settings["cache"] or os.devnull
        return {file for file in read if "/__pycache__/" not in file and not file.startswith(cache)}

    def files(self) -> Message:
        return {
            "read": [printable(file, sys.maxsize) for file in sorted(self.read())],
            "written": [printable(file, sys.maxsize) for file in sorted(self.written)],
            "is_shared": self.is_shared,
        }
