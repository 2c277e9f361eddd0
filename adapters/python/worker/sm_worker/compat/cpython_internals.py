"""The private parts of CPython that the worker uses."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from ..unpatched import __builtins__  # noqa: F401
from . import check

#: Tells objects apart as `id` does, without the audit event that makes `id` slow here.
identity = object.__hash__


def raise_in_thread(thread: int, error: type[BaseException]) -> None:
    """It is raised when that thread next runs Python code. Without `ctypes`, nothing happens."""
    with contextlib.suppress(ImportError):
        from ctypes import c_ulong, py_object, pythonapi

        pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread), py_object(error))


def listen_for_imports(on_start: Callable[[], None], on_end: Callable[[], None]) -> None:
    """Tells of each import through its lock, so that no frame of the worker's stands above the module's own."""
    lock: Any = getattr(sys.modules["_frozen_importlib"], "_ModuleLockManager", None)
    if not check("CPython", "imports", is_there=hasattr(lock, "__exit__")):
        return
    acquire, release = lock.__enter__, lock.__exit__

    def acquire_and_tell(manager: object) -> None:
        acquire(manager)
        on_start()

    def release_and_tell(manager: object, *error: object) -> None:
        release(manager, *error)
        on_end()

    lock.__enter__, lock.__exit__ = acquire_and_tell, release_and_tell
