"""Which of the targets' functions a run entered. The cache keeps an outcome while those stay the same."""

import sys
import threading
from _lsprof import Profiler
from types import CodeType

from .loader import Loader

_SEES_ALL_THREADS = sys.version_info >= (3, 12)


class Entered:
    """The standard profiler, which is the cheapest way to see each call."""

    def __init__(self) -> None:
        self._profiler = Profiler()
        #: False once something may have run out of sight, as in a child process.
        self.is_complete = True
        if not _SEES_ALL_THREADS:
            threading.setprofile(self._profile_thread)
        self._of_threads: list[Profiler] = []

    def _profile_thread(self, *_event: object) -> None:
        self._of_threads.append(profiler := Profiler())
        profiler.enable(False, False)

    def resume(self) -> None:
        try:
            self._profiler.enable(False, False)
        except ValueError:
            self.is_complete = False

    def pause(self) -> None:
        # A test may have put its own profiler in this one's place.
        self.is_complete &= _SEES_ALL_THREADS or sys.getprofile() is self._profiler
        self._profiler.disable()

    def lines(self, loader: Loader) -> dict[str, list[int]] | None:
        if not self.is_complete or threading.active_count() > 1:
            return None
        files = loader.spellings
        found: dict[str, list[int]] = {}
        for profiler in (self._profiler, *self._of_threads):
            for entry in profiler.getstats():
                if isinstance(code := entry.code, CodeType) and code.co_filename in files:
                    found.setdefault(files[code.co_filename], []).append(code.co_firstlineno)
        return found
