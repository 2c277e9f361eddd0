"""An audit hook that sees what tests share with the world, and stops what the guard does not allow.

Child processes import this, and should start quickly, so it imports little.
"""

from __future__ import annotations

import sys

# With these builtins, a test's patch of the real ones does not reach this module.
from ..unpatched import Unpatched, __builtins__, os  # noqa: F401
from .asking import Guard
from .descriptors import path_of
from .ports import Ports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, Literal

    Activity = Literal["socket", "process", "thread", "tracer"]

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

#: For each event that changes a directory entry: the guard's verb, and where the event's arguments name the entry
#: and then any source. Each is named by two positions: that of a path, and that of its `dir_fd`.
_ENTRY_EVENTS: dict[str, tuple[str, list[tuple[int, int]]]] = {
    "os.remove": ("remove", [(0, 1)]),
    "os.rmdir": ("remove", [(0, 1)]),
    "os.mkdir": ("create", [(0, 2)]),
    "os.symlink": ("create", [(1, 2)]),
    "os.rename": ("rename", [(1, 3), (0, 2)]),
    "os.link": ("copy", [(1, 3), (0, 2)]),
}
#: For each event that changes a file's attributes or length, the position of the descriptor that its path is
#: relative to.
_TOUCH_EVENTS: dict[str, int | None] = {
    "os.chmod": 2,
    "os.chown": 3,
    "os.utime": 3,
    "os.chflags": None,
    "os.removexattr": None,
    "os.setxattr": None,
    "os.truncate": None,
}
_ACTIVITIES: dict[str, Activity] = {
    "subprocess.Popen": "process",
    "os.system": "process",
    "os.posix_spawn": "process",
    "_thread.start_new_thread": "thread",
    "_thread.start_joinable_thread": "thread",
    "sys.settrace": "tracer",
    "sys.setprofile": "tracer",
}
_EVENTS = frozenset(
    {"open", "sqlite3.connect", "sqlite3.connect/handle", "socket.bind", "socket.connect"}
    | {*_ENTRY_EVENTS, *_TOUCH_EVENTS, *_ACTIVITIES}
)
#: These modules run programs such as `uname` and `ldconfig`, which change nothing.
_ONLY_ASKING = ("platform", "ctypes.util", "uuid")

#: These reach their servers from C, where no audit event shows it.
_DATABASE_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "mariadb", "pyodbc", "pymssql", "oracledb", "cx_Oracle")


def uses_database_driver() -> bool:
    return any(driver in sys.modules for driver in _DATABASE_DRIVERS)


class Hooks:
    """Tells its listeners, and asks the guard, before the thing happens."""

    def __init__(self, guard: Guard, private_folders: list[str]) -> None:
        self.guard = guard
        self.ports = Ports()
        self.on_write: Callable[[str], None] = lambda _file: None
        self.on_read: Callable[[str], None] | None = None
        self.on_activity: Callable[[Activity], None] = lambda _activity: None
        self._private = (*(os.path.join(folder, "") for folder in private_folders), "/dev/", "/proc/")
        self._events = set(_EVENTS)
        self._on_code_taken: Callable[[Any], None] = lambda _function: None
        self._connecting_to = ""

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

    def listen_for_code_taken(self, listener: Callable[[Any], None] | None) -> None:
        """It is given each function whose `__code__` is read. The event is frequent, so `None` stops that."""
        if listener:
            self._on_code_taken = listener
            self._events.add("object.__getattr__")
        else:
            self._events.discard("object.__getattr__")

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An error here stops the call, so that a fault of the hook never lets a change through."""
        if event == "object.__getattr__":
            if arguments[1] == "__code__":
                self._on_code_taken(arguments[0])
        elif event == "open":
            self._open(_text(arguments[0]), arguments[2])
        elif event in _ENTRY_EVENTS:
            verb, places = _ENTRY_EVENTS[event]
            self._change(verb, *(_entry(arguments[path], arguments[folder]) for path, folder in places))
        elif event in _TOUCH_EVENTS:
            position = _TOUCH_EVENTS[event]
            self._touch(arguments[0], None if position is None else arguments[position])
        elif event == "sqlite3.connect":
            self._connect(_text(arguments[0]))
        elif event == "sqlite3.connect/handle":
            database, self._connecting_to = self._connecting_to, ""
            if database:
                self.guard.ask("connected", database)
        elif event in _ACTIVITIES:
            if _ACTIVITIES[event] != "process" or _is_a_new_program(event, Unpatched.getframe(2)):
                self.on_activity(_ACTIVITIES[event])
        else:
            self._socket(event, arguments[1])

    def _open(self, name: str, flags: int) -> None:
        if not name or name.startswith(self.guard.folder):
            return
        if flags & _WRITING and self._is_shared(file := os.path.realpath(name)):
            # An open that must fail is not announced, or it would excuse somebody else's write.
            is_barred = flags & os.O_EXCL or not os.access(file, os.W_OK)
            must_fail = is_barred if os.path.lexists(file) else not flags & os.O_CREAT
            if not must_fail and not os.path.isdir(file):
                self._change("write", file)
        if self.on_read and not flags & (os.O_WRONLY | os.O_TRUNC):
            self.on_read(os.path.abspath(name))

    def _touch(self, place: Any, folder: int | None) -> None:
        file = path_of(place) if isinstance(place, int) else _entry(place, folder)
        if file is None and isinstance(place, int) and os.fstat(place).st_nlink == 0:
            return
        if file is None or os.path.exists(file):
            self._change("touch", file and os.path.realpath(file))

    def _connect(self, name: str) -> None:
        if name and ":memory:" not in name and "mode=memory" not in name:
            file = os.path.realpath(name.removeprefix("file:").partition("?")[0])
            is_read_only = name.startswith("file:") and ("mode=ro" in name or "immutable=1" in name)
            self._change("read-database" if is_read_only else "database", file)
            self._connecting_to = file if self._is_shared(file) else ""
            if self.on_read:
                self.on_read(file)

    def _change(self, verb: str, path: str | None, source: str | None = "") -> None:
        """A path is `None` if it could not be found out. Only a rename and a copy have a source."""
        if path is None or source is None:
            self.guard.ask("unknown")
            return
        if verb == "create" and os.path.lexists(path):
            return
        changed = [file for file in (path, source if verb == "rename" else "") if self._is_shared(file)]
        for file in changed:
            self.on_write(file)
        if changed == [source]:
            # A rename into the worker's own folder is a removal, as far as the user's files go.
            self.guard.ask("remove-tree", source)
        elif changed:
            is_from_own_folder = verb == "rename" and source not in changed
            self.guard.ask("move-in" if is_from_own_folder else verb, path, source)

    def _is_shared(self, file: str) -> bool:
        return bool(file) and not (file + "/").startswith(self._private) and "/__pycache__" not in file

    def _socket(self, event: str, address: Any) -> None:
        if not isinstance(address, tuple):
            if not _text(address).startswith(self._private):
                self.on_activity("socket")
        elif self.ports.is_shared(address, binds=event == "socket.bind"):
            self.on_activity("socket")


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


def _entry(path: Any, folder: int | None) -> str | None:
    """The real path of a directory entry, which may itself be a link. `None` if there is no way to tell."""
    name = _text(path).rstrip("/")
    if not name:
        return ""
    if folder is not None and folder >= 0 and not os.path.isabs(name):
        if (base := path_of(folder)) is None:
            return None
        name = os.path.join(base, name)
    above, last = os.path.split(name)
    return os.path.realpath(name) if last in (".", "..") else os.path.join(os.path.realpath(above), last)
