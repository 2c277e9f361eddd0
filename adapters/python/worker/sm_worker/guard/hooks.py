"""An audit hook that sees what tests share with the world.

Child processes import this, and should start quickly, so it imports little.
"""

from __future__ import annotations

import sys

# With these builtins, a test's patch of the real ones does not reach this module.
from ..unpatched import Unpatched, __builtins__, os  # noqa: F401
from . import asking
from .ports import Ports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, Literal

    from ..baseline.compiled import Compiled

    Activity = Literal["shared", "process", "thread"]

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

#: For each event that changes files: the host's verb for each, the position of its path, and that of its `dir_fd`.
_CHANGES: dict[str, list[tuple[str, int, int | None]]] = {
    "os.remove": [("remove", 0, 1)],
    "os.rmdir": [("remove", 0, 1)],
    "os.mkdir": [("create", 0, 2)],
    "os.symlink": [("create", 1, 2)],
    "os.rename": [("remove", 0, 2), ("replace", 1, 3)],
    "os.link": [("link", 0, 2), ("create", 1, 3)],
    "os.chmod": [("write", 0, 2)],
    "os.chown": [("write", 0, 3)],
    "os.utime": [("write", 0, 3)],
    "os.truncate": [("write", 0, None)],
}
_ACTIVITIES: dict[str, Activity] = {
    "subprocess.Popen": "process",
    "os.system": "process",
    "os.posix_spawn": "process",
    "_thread.start_new_thread": "thread",
    "_thread.start_joinable_thread": "thread",
}
_EVENTS = frozenset({"open", "sqlite3.connect", "socket.bind", "socket.connect"} | {*_CHANGES, *_ACTIVITIES})
#: These modules run programs such as `uname` and `ldconfig`, which change nothing.
_ONLY_ASKING = ("platform", "ctypes.util", "uuid")

#: These reach their servers from C, where no audit event shows it.
_DATABASE_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "mariadb", "pyodbc", "pymssql", "oracledb", "cx_Oracle")


def uses_database_driver() -> bool:
    """Where the kernel tells the host of each connection, a driver that is merely imported counts for nothing."""
    return bool(asking.FOLDER) and any(driver in sys.modules for driver in _DATABASE_DRIVERS)


class Hooks:
    """Tells its listeners before the thing happens. The activity `shared` is the use of what another run could meet."""

    def __init__(self, sandbox: str, private_folders: list[str]) -> None:
        self._sandbox = os.path.join(sandbox, "")
        self.ports = Ports()
        self.on_write: Callable[[str], None] = lambda _file: None
        self.on_read: Callable[[str], None] | None = None
        self.on_activity: Callable[[Activity], None] = lambda _activity: None
        self._private = (*(os.path.join(folder, "") for folder in private_folders), "/dev/", "/proc/")
        self._events = set(_EVENTS)
        self._compiled: Compiled | None = None

    def install(self) -> None:
        events = self._events

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in events:
                self.see(event, arguments)

        sys.addaudithook(hook)

    def listen_for_threads(self) -> None:
        """Before Python 3.12 no event tells of a new thread."""
        if sys.version_info < (3, 12):
            from functools import wraps
            from threading import Thread

            start = Thread.start

            @wraps(start)
            def tell_and_start(thread: Thread) -> None:
                self.on_activity("thread")
                start(thread)

            Thread.start = tell_and_start  # type: ignore[method-assign,assignment]

    def listen_for_compilers(self, listener: Compiled | None) -> None:
        """It hears of each `__code__` that is read and each text that is parsed. That is dear, so `None` stops it."""
        self._compiled = listener
        (self._events.update if listener else self._events.difference_update)(("object.__getattr__", "compile"))

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An error here stops the call, so that a fault of the hook never lets a change through."""
        if event == "object.__getattr__":
            if arguments[1] == "__code__" and self._compiled:
                self._compiled.hear_code_taken(arguments[0])
        elif event == "compile":
            if self._compiled:
                self._compiled.hear_compiled(arguments[0])
        elif event == "open":
            self._open(_text(arguments[0]), arguments[2])
        elif event in _CHANGES:
            for verb, path, folder in _CHANGES[event]:
                self._change(verb, _located(arguments[path], None if folder is None else arguments[folder]))
        elif event == "sqlite3.connect":
            self._connect(_text(arguments[0]))
        elif event not in _ACTIVITIES:
            self._socket(arguments[1], binds=event == "socket.bind")
        elif _ACTIVITIES[event] != "process":
            self.on_activity(_ACTIVITIES[event])
        elif _is_a_new_program(event, Unpatched.getframe(2)):
            self.on_activity("process")
            asking.ask("start")

    def _open(self, name: str, flags: int) -> None:
        if name and flags & _WRITING:
            self._change("create" if flags & os.O_EXCL else "write", _located(name, None))
        if name and self.on_read and not flags & (os.O_WRONLY | os.O_TRUNC):
            self.on_read(os.path.abspath(name))

    def _connect(self, name: str) -> None:
        if name and ":memory:" not in name and "mode=memory" not in name:
            is_read_only = name.startswith("file:") and ("mode=ro" in name or "immutable=1" in name)
            self._open(name.removeprefix("file:").partition("?")[0], os.O_RDONLY if is_read_only else os.O_RDWR)

    def _change(self, verb: str, path: str | None) -> None:
        """The path is `None` if it could not be found out."""
        if path is None:
            asking.ask("unknown")
        elif path and not f"{path}/".startswith(self._private) and not (verb == "create" and os.path.lexists(path)):
            if verb != "link" and "/__pycache__" not in path:
                self.on_write(os.path.normpath(path))
                if not os.path.normpath(path).startswith(self._sandbox):
                    self.on_activity("shared")
            asking.ask(verb, path)

    def _socket(self, address: Any, *, binds: bool) -> None:
        if isinstance(address, tuple):
            is_shared, name = self.ports.is_shared(address, binds=binds), ":".join(map(str, address[:2]))
        else:
            name = _located(address, None) or repr(address)
            is_shared = not name.startswith((self._sandbox, *self._private))
        if is_shared:
            self.on_activity("shared")
            asking.ask("listen" if binds else "connect", name)


def _is_a_new_program(event: str, caller: FrameType | None) -> bool:
    """`subprocess` may go on to call `posix_spawn`, for the same process. A question to the system does not count."""
    while caller and caller.f_globals.get("__name__") == "subprocess":
        if event == "os.posix_spawn":
            return False
        caller = caller.f_back
    return not (caller and caller.f_globals.get("__name__") in _ONLY_ASKING)


def _text(path: Any) -> str:
    """Empty for a descriptor, and for what is no path at all, on which the call itself is about to fail."""
    try:
        text = os.fsdecode(path)
    except TypeError:
        return ""
    return "" if "\0" in text else text


def _located(place: Any, folder: int | None) -> str | None:
    """The absolute path of `place`. Empty for what is open already, and `None` if there is no way to tell."""
    name = _text(place)
    if not name or os.path.isabs(name):
        return name
    try:
        return os.path.join(os.getcwd() if folder is None or folder < 0 else _path_of(folder), name)
    except OSError:
        return None


def _path_of(folder: int) -> str:
    """Without `/proc`, it is looked for in its parent, and so on up to the top."""
    if os.path.isdir("/proc/self"):
        return os.readlink(f"/proc/self/fd/{folder}")
    parent = os.open("..", os.O_RDONLY, dir_fd=folder)
    try:
        own = os.fstat(folder)
        if os.path.samestat(own, os.fstat(parent)):
            return "/"
        with os.scandir(parent) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and os.path.samestat(entry.stat(), own):
                    return os.path.join(_path_of(parent), entry.name)
        raise FileNotFoundError("the folder has been removed")
    finally:
        os.close(parent)
