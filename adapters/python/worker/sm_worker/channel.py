"""Lines of JSON to and from the adapter."""

import fcntl
import json
import os
from _thread import RLock
from os import _exit, getpid, read, write
from typing import Any, NoReturn

Message = dict[str, Any]

_encode = json.JSONEncoder().encode
_decode = json.JSONDecoder().decode


class Channel:
    """The socket that came as standard input, moved out of the tests' way."""

    def __init__(self) -> None:
        self._socket = fcntl.fcntl(0, fcntl.F_DUPFD_CLOEXEC, 100)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        self._lock = RLock()
        self._owner = getpid()

    def take_over(self) -> None:
        """Lets this fork speak. Forks that tests make stay silent."""
        self._owner = getpid()

    def is_ours(self) -> bool:
        return self._owner == getpid()

    def send(self, event: str, **fields: Any) -> None:
        if not self.is_ours():
            return
        # The first line end closes whatever a killed fork left unfinished.
        line = f"\n{_encode({'event': event, **fields})}\n".encode()
        with self._lock:
            try:
                while line:
                    line = line[write(self._socket, line) :]
            except OSError:
                _exit(1)

    def receive(self) -> Message:
        """The adapter sends one message at a time, so nothing is read past its end."""
        parts = [b""]
        while not parts[-1].endswith(b"\n"):
            parts.append(read(self._socket, 1 << 16))
            if not parts[-1]:
                _exit(0)
        message: Message = _decode(b"".join(parts).decode())
        return message

    def ask(self, event: str, **fields: Any) -> None:
        """Sends, and waits until the adapter has acted on it."""
        if self.is_ours():
            with self._lock:
                self.send(event, **fields)
                self.receive()

    def finish(self, event: str, **fields: Any) -> NoReturn:
        self.send(event, **fields)
        _exit(0)


def printable(text: str, limit: int = 2000) -> str:
    """Text that JSON readers accept: lone surrogates are escaped."""
    return text[:limit].encode("utf-8", "backslashreplace").decode()
