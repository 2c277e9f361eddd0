"""Tells a port that the system has chosen, and that is therefore this process's own, from one that others may use."""

from __future__ import annotations

from ..unpatched import __builtins__, os  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: A port that the system has offered may be closed and bound again. Any later, another process may have got it.
_OFFER_SECONDS = 1.0


class Ports:
    def __init__(self) -> None:
        self._has_own = False
        #: When the system offered each port.
        self._offers: dict[int, float] = {}

    def listen_for_offers(self) -> None:
        """No event tells which port a socket has got."""
        import socket
        from functools import wraps

        bind, name_of = socket.socket.bind, socket.socket.getsockname

        @wraps(bind)
        def bind_and_note(own: socket.socket, address: Any) -> None:
            bind(own, address)
            if isinstance(address, tuple) and address[1:2] == (0,):
                self._offers[name_of(own)[1]] = os.times().elapsed

        socket.socket.bind = bind_and_note  # type: ignore[method-assign,assignment]

    def is_shared(self, address: tuple[Any, ...], *, binds: bool) -> bool:
        """Once this process has a port of its own, its connections are taken to go to that one."""
        if not binds:
            return not self._has_own
        port = address[1] if len(address) > 1 and isinstance(address[1], int) else -1
        is_own = port == 0 or port in self._offers and os.times().elapsed - self._offers[port] < _OFFER_SECONDS
        self._has_own |= is_own
        return not is_own
