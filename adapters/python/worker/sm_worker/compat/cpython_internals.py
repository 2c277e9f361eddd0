"""What the worker asks of CPython through `ctypes`.

It uses one private fact: a tuple holds the addresses of its items, after its header.
"""

import contextlib
import struct
from collections.abc import Callable

from ..unpatched import __builtins__  # noqa: F401
from . import check

#: Tells objects apart as `id` does, without the audit event that makes `id` slow here.
identity = object.__hash__

Hasher = Callable[[list[object]], int]


def raise_in_thread(thread: int, error: type[BaseException]) -> None:
    """It is raised when that thread next runs Python code. Without `ctypes`, nothing happens."""
    with contextlib.suppress(ImportError):
        from ctypes import c_ulong, py_object, pythonapi

        pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread), py_object(error))


def _one_by_one(things: list[object]) -> int:
    return hash(tuple(map(identity, things)))


def _all_at_once() -> Hasher | None:
    try:
        from ctypes import string_at
    except ImportError:
        return None

    def addresses(things: list[object]) -> bytes:
        row = tuple(things)
        return string_at(id(row) + tuple.__basicsize__, len(row) * tuple.__itemsize__)

    is_as_expected = addresses([struct, check]) == struct.pack("PP", id(struct), id(check))
    return (lambda things: hash(addresses(things))) if is_as_expected else None


_quick = _all_at_once()
#: A hash of which objects a list holds. It calls none of their code. The quick way takes a tenth of the time.
hash_of_identities = _quick if check("Python", "lays out tuples", is_there=bool(_quick)) and _quick else _one_by_one
