"""What the worker asks of CPython through `ctypes`."""

import contextlib

from ..unpatched import __builtins__  # noqa: F401

#: Tells objects apart as `id` does, without the audit event that makes `id` slow here.
identity = object.__hash__


def raise_in_thread(thread: int, error: type[BaseException]) -> None:
    """It is raised when that thread next runs Python code. Without `ctypes`, nothing happens."""
    with contextlib.suppress(ImportError):
        from ctypes import c_ulong, py_object, pythonapi

        pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread), py_object(error))
