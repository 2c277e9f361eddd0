"""One run of some tests, with a mutant or with none, up to the first failure."""

import os
import signal
from typing import NoReturn

import pytest

from . import children
from .channel import Channel, Message, printable
from .entered import Entered
from .failure import summary
from .loader import Loader
from .sharing import Sharing, exists
from .swap import Swapper


class Trial:
    """Carries out one job, reports it, and ends the process."""

    def __init__(self, job: Message, channel: Channel, loader: Loader, sharing: Sharing) -> None:
        self._job, self._channel, self._loader = job, channel, loader
        self._file: str | None = job["file"]
        self._is_swapped = False
        self._ran = 0
        self._test: str | None = None
        self._failure: str | None = None
        self._entered = Entered() if job["trace"] else None
        overlays = {self._file: job["text"]} if self._file else {}
        loader.overlays.update(overlays)
        children.order(overlays=overlays)
        if self._file:
            loader.on_syntax_error = lambda error: self.finish("not-built", summary(error))
            self._guard(sharing)
        if self._entered:
            signal.signal(signal.SIGXCPU, lambda *_: self.finish("fault", "stopped"))
            os.register_at_fork(before=self._lose_sight)
            sharing.on_other = lambda _what: self._lose_sight()

    def _lose_sight(self) -> None:
        if self._entered:
            self._entered.is_complete = False

    def _guard(self, sharing: Sharing) -> None:
        """Stops a mutant before it changes a file that the tests leave alone on the real code."""
        journal, allowed = sharing.on_write, set(self._job["may_write"])

        def on_write(file: str) -> None:
            if file not in allowed and exists(file) and not os.path.isdir(file):
                self.finish("refused", printable(f"it would change {file}"))
            allowed.add(file)
            journal(file)

        sharing.on_write = on_write

    def swap_in(self, swapper: Swapper) -> None:
        """A module that is not imported yet needs nothing: the loader will serve the mutant."""
        if self._file is not None and self._file in self._loader.loaded:
            self._is_swapped = bool(self._job["definition"]) and swapper.swap(self._file, self._job["definition"])
            if not self._is_swapped:
                self._channel.finish("needs-reload")

    def start_before_import(self) -> None:
        if self._file in self._loader.loaded:
            self._channel.finish("needs-reload")
        if self._entered:
            self._entered.resume()

    def run(self, items: dict[str, pytest.Item], session: pytest.Session) -> None:
        ids = self._job["tests"] if self._job["tests"] is not None else list(items)
        if missing := next((test for test in ids if test not in items), None):
            self.finish("not-selected", missing)
        if self._entered:
            self._entered.resume()
        for index, self._test in enumerate(ids):  # noqa: B020 - `finish` reads it.
            self._channel.send("test", id=self._test)
            self._ran += 1
            following = items[ids[index + 1]] if index + 1 < len(ids) else None
            session.config.hook.pytest_runtest_protocol(item=items[self._test], nextitem=following)
            if self._failure is not None:
                try:
                    session._setupstate.teardown_exact(None)
                finally:
                    self.finish("failed", self._failure)
        self._test = None
        self._channel.send("test", id=None)

    def see(self, report: pytest.TestReport) -> None:
        if report.failed and self._failure is None:
            self._failure = printable(str(report.longrepr), 500)

    def finish(self, end: str, detail: str = "") -> NoReturn:
        is_loaded = self._is_swapped or self._file in self._loader.loaded or children.was_overlay_loaded()
        if self._entered:
            self._entered.pause()
        entered = self._entered.lines(self._loader) if self._entered else None
        report = {"end": end, "test": self._test, "detail": detail, "ran": self._ran, "loaded": is_loaded}
        self._channel.finish("done", report={**report, "entered": entered})
