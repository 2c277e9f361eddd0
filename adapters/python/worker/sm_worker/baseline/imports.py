"""Tells what a test runs itself from what runs because it is the first to import one of the project's modules."""

from _thread import get_ident
from collections.abc import Callable

from ..compat.cpython_internals import listen_for_imports
from ..unpatched import __builtins__  # noqa: F401


class Imports:
    """Follows the thread that makes it. `begin` is called as such an import starts, and gives what ends it."""

    def __init__(self, begin: Callable[[], Callable[[], None]]) -> None:
        self._begin, self._thread = begin, get_ident()
        #: For each import under way, what to call at its end.
        self._ends: list[Callable[[], None] | None] = []
        listen_for_imports(self._push, self._pop)

    def follow(self) -> bool:
        """One of the project's modules is about to run. Says whether its end will be known."""
        is_followed = get_ident() == self._thread and bool(self._ends)
        if is_followed and not any(self._ends):
            self._ends[-1] = self._begin()
        return is_followed

    def _push(self) -> None:
        if get_ident() == self._thread:
            self._ends.append(None)

    def _pop(self) -> None:
        if get_ident() == self._thread and self._ends and (end := self._ends.pop()):
            end()
