"""Sees, through audit hooks, what tests share with the world outside their process."""

from __future__ import annotations

import os
import sys
from os import lstat, readlink
from os.path import basename, dirname, isdir, islink, join, realpath

# Child processes import this, and should start quickly.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

#: For each event that changes files, the positions of each path and of the folder it is relative to.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.chmod": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
}
_OTHERS = {
    "subprocess.Popen": "process",
    "os.system": "process",
    "os.posix_spawn": "process",
    "_thread.start_new_thread": "thread",
    "_thread.start_joinable_thread": "thread",
    "sys.settrace": "tracer",
    "sys.setprofile": "tracer",
}
_EVENTS = frozenset({"open", "sqlite3.connect", "socket.bind", "socket.connect", *_CHANGES, *_OTHERS})

#: These reach their servers from C, where no audit event shows it.
_DATABASE_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "mariadb", "pyodbc", "pymssql", "oracledb", "cx_Oracle")


def exists(path: str) -> bool:
    try:
        lstat(path)
    except OSError:
        return False
    return True


def guarded(
    on_write: Callable[[str], None], may_write: list[str] | None, refuse: Callable[[str], None]
) -> Callable[[str], None]:
    """`on_write`, for new files and for those in `may_write`. Any other is refused, and with `None` all are."""
    allowed = set(may_write or ())

    def guard(file: str) -> None:
        if may_write is None or (file not in allowed and exists(file) and (islink(file) or not isdir(file))):
            refuse(f"it would change {file}")
        allowed.add(file)
        on_write(file)

    return guard


def uses_database_driver() -> bool:
    return any(driver in sys.modules for driver in _DATABASE_DRIVERS)


class Sharing:
    """Calls its three listeners before the thing happens."""

    def __init__(self, private: list[str]) -> None:
        self.on_write: Callable[[str], None] = lambda _file: None
        self.on_read: Callable[[str], None] | None = None
        #: Called with "socket", "process", "thread" or "tracer".
        self.on_other: Callable[[str], None] = lambda _what: None
        self._private = (*(join(folder, "") for folder in private), "/dev/", "/proc/")
        self._has_own_port = False

    def install(self) -> None:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS:
                try:
                    self._see(event, arguments)
                except (OSError, TypeError, ValueError):
                    # The call itself is about to fail, with the error that the test expects.
                    return

        sys.addaudithook(hook)

    def _see(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if isinstance(arguments[0], int):
                return
            if arguments[2] & _WRITING:
                self._write(realpath(os.fsdecode(arguments[0])))
            if self.on_read and not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                self.on_read(os.path.abspath(os.fsdecode(arguments[0])))
        elif event in _CHANGES:
            for path, folder in _CHANGES[event]:
                file = _locate(arguments[path], -1 if folder is None else arguments[folder])
                if not (event == "os.mkdir" and exists(file)):
                    self._write(file)
                # A folder that moves takes its files along.
                for inner, folders, files in os.walk(file) if event == "os.rename" and not islink(file) else ():
                    for name in (*folders, *files):
                        self._write(join(inner, name))
        elif event == "sqlite3.connect":
            name = os.fsdecode(arguments[0])
            if name and ":memory:" not in name and "mode=memory" not in name:
                self._see("open", (name.removeprefix("file:").partition("?")[0], None, os.O_RDWR))
        elif event in _OTHERS:
            # `subprocess` may go on to call `posix_spawn`, for the same process.
            if event != "os.posix_spawn" or sys._getframe(2).f_globals.get("__name__") != "subprocess":
                self.on_other(_OTHERS[event])
        else:
            self._socket(event, arguments[1])

    def _write(self, file: str) -> None:
        if not join(file, "").startswith(self._private) and "/__pycache__" not in file:
            self.on_write(file)

    def _socket(self, event: str, address: Any) -> None:
        if not isinstance(address, tuple):
            if not os.fsdecode(address).startswith(self._private):
                self.on_other("socket")
        elif event == "socket.bind" and address[1:2] == (0,):
            self._has_own_port = True
        elif event == "socket.bind" or not self._has_own_port:
            self.on_other("socket")


def _locate(path: Any, folder: int | None) -> str:
    """The real path of a directory entry, which may itself be a link."""
    name = os.fsdecode(path).rstrip("/")
    if folder is not None and folder >= 0:
        name = join(readlink(f"/proc/self/fd/{folder}"), name)
    return join(realpath(dirname(name)), basename(name))
