"""Finds out what the suite holds between two tests, outside the memory of its process."""

import sys

from ..guard.hooks import uses_database_driver
from ..protocol import Held
from ..run.threads import has_other_threads
from ..unpatched import __builtins__, os  # noqa: F401


def _descriptors() -> frozenset[str] | None:
    try:
        return frozenset(os.listdir("/dev/fd"))
    except OSError:
        return None


def _has_children() -> bool | None:
    """`None` if there is no way to tell."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        return None
    return True


class Holdings:
    def __init__(self) -> None:
        self._descriptors = _descriptors()
        #: The wide fixtures that are set up, and that used a file, a port or a program for that.
        self.shared_fixtures: set[object] = set()
        self.has_started_a_process = False
        self._is_holding_shared = False

    def after_test(self, *, was_exclusive: bool) -> Held:
        has_children = _has_children()
        is_holding = (
            self._descriptors is None
            or _descriptors() != self._descriptors
            or (self.has_started_a_process if has_children is None else has_children)
            or len(sys._current_frames()) > 1
            or has_other_threads() is not False
        )
        # A handle that an exclusive test left open may be the file or the port that made it so.
        self._is_holding_shared = is_holding and (self._is_holding_shared or was_exclusive)
        if self.shared_fixtures or self._is_holding_shared or uses_database_driver():
            return "shared"
        return "private" if is_holding else "nothing"
