"""One run of some tests, with a mutant or with none, up to the first failure."""

from typing import NoReturn

import pytest

from . import children
from .channel import Channel, Message, printable
from .entered import Entered
from .failure import summary
from .loader import Loader
from .sharing import Sharing, guarded
from .state import State, number_of
from .stuck import StuckWatch
from .swap import Swapper


class Trial:
    """Carries out one job, reports it, and ends the process."""

    def __init__(
        self, job: Message, channel: Channel, loader: Loader, sharing: Sharing, entered: Entered | None
    ) -> None:
        self._job, self._channel, self._loader = job, channel, loader
        self._file: str | None = job["file"]
        self._is_swapped = False
        self._ran = 0
        self._writes: list[int] = []
        self._test: str | None = None
        self._failure: str | None = None
        self._entered = entered if job["trace"] else None
        overlays = {self._file: job["text"]} if self._file else {}
        loader.overlays.update(overlays)
        children.order(overlays=overlays, may_write=job["may_write"])
        if self._file:
            loader.on_syntax_error = lambda error: self.finish("not-built", summary(error))
            self._guard(sharing)
        sharing.on_other = self._on_other

    def _on_other(self, what: str) -> None:
        if what == "process" and self._file and self._test and not self._job["may_start_processes"]:
            self.finish("refused", "it would start a program, which could change any file")
        if what == "socket" and self._file and self._job["may_write"] is None:
            self.finish("refused", "it would take a port")
        if self._entered:
            self._entered.hear(what)

    def hear_fork(self) -> None:
        if self._entered:
            self._entered.hear("fork")

    def _guard(self, sharing: Sharing) -> None:
        """Stops a mutant before it changes a file that the tests leave alone on the real code."""
        sharing.on_write = guarded(sharing.on_write, self._job["may_write"], lambda why: self.finish("refused", why))

    def swap_in(self, swapper: Swapper) -> None:
        """A module that is not imported yet needs nothing: the loader will serve the mutant."""
        if self._file is not None and self._file in self._loader.loaded:
            self._is_swapped = bool(self._job["definition"]) and swapper.swap(self._file, self._job["definition"])
            if not self._is_swapped:
                self._channel.finish("needs-reload")

    def start_before_import(self) -> None:
        if self._file in self._loader.loaded:
            self._channel.finish("needs-reload")

    def run(self, items: dict[str, pytest.Item], session: pytest.Session, state: State | None) -> None:
        skip = set(self._job["skip"])
        ids = self._job["tests"] if self._job["tests"] is not None else [test for test in items if test not in skip]
        if missing := next((test for test in ids if test not in items), None):
            self.finish("not-selected", missing)
        stuck = self._watch_loops()
        for index, self._test in enumerate(ids):  # noqa: B020 - `finish` reads it.
            if stuck:
                stuck.start(self._job["test_cpu_seconds"] / 50)
            if self._entered:
                self._entered.end_stretch()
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
        if state and self._file:
            self._writes = [*map(number_of, state.changes())]

    def _watch_loops(self) -> StuckWatch | None:
        """Only a swapped mutant is watched, so that `--isolate` stays a check on this."""
        if not (self._file and self._is_swapped and self._job["definition"]["loops"] and self._job["test_cpu_seconds"]):
            return None
        return StuckWatch(
            self._file, self._job["definition"], self._loader.spellings, lambda: self.finish("out-of-cpu")
        )

    def see(self, report: pytest.TestReport) -> None:
        if report.failed and self._failure is None:
            self._failure = printable(str(report.longrepr), 500)

    def finish(self, end: str, detail: str = "") -> NoReturn:
        notes = children.notes()
        is_loaded = self._is_swapped or self._file in self._loader.loaded or ("loaded", self._file) in notes
        end, detail = next((note for note in notes if note[0] == "refused"), (end, detail))
        entered = self._entered.report() if self._entered else {}
        report = {"end": end, "test": self._test, "detail": printable(detail), "ran": self._ran, "loaded": is_loaded}
        self._channel.finish("done", report={**report, **entered, "writes": self._writes})
