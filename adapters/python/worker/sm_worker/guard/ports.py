"""Tells a port that the system has chosen, and that is therefore this process's own, from one that others may use."""

from __future__ import annotations

from ..unpatched import __builtins__  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Ports:
    def __init__(self) -> None:
        self._own: set[int] = set()
        #: Those that the system has chosen during this test. Forks would share one from before it.
        self._of_this_test: set[int] | None = None

    def follow(self, socket: Any) -> None:
        """No event tells which port a socket has got, so this wraps `bind` in the class `socket`."""
        bind, name_of = socket.bind, socket.getsockname

        def bind_and_note(own: Any, address: Any) -> None:
            bind(own, address)
            if _port_of(address) == 0 and (port := _port_of(name_of(own))):
                self._own.add(port)
                if self._of_this_test is not None:
                    self._of_this_test.add(port)

        socket.bind = _BuiltInMethod(bind_and_note)

    def next_test(self) -> None:
        self._of_this_test = set()

    def is_shared(self, address: tuple[Any, ...], *, binds: bool) -> bool:
        """A test may ask for a free port, close it, and bind it again."""
        return _port_of(address) not in ({0, *(self._of_this_test or ())} if binds else self._own)


class _BuiltInMethod:
    """A method that is no Python function, since `unittest.mock` passes `self` only to the mock of a function."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *arguments: object) -> object:
        return self._function(*arguments)

    def __get__(self, instance: object, owner: type) -> object:
        return self if instance is None else self._function.__get__(instance, owner)


def _port_of(address: object) -> int | None:
    port = address[1] if isinstance(address, tuple) and len(address) > 1 else None
    return port if isinstance(port, int) else None
