"""The process's own memory: what CPython knows and does not tell, and what makes it cheaper to fork."""

import re
import sys

try:
    import ctypes

    #: Indexed by address. `None` in a build without ctypes.
    BYTES: memoryview | None = memoryview((ctypes.c_ubyte * sys.maxsize).from_address(0)).cast("B")
except (ImportError, OverflowError):
    BYTES = None

#: Close to `id`, which raises an audit event and so is slow here.
identity = object.__hash__

_POINTER = tuple.__itemsize__
#: Below this length, one audit event costs more than asking each item for its identity.
_FEW = 12


def hash_identities(things: list[object]) -> int:
    """A hash of which objects these are. It calls none of their code, and keeps none of them alive."""
    if BYTES is None or len(things) < _FEW:
        return hash(tuple(map(identity, things)))
    held = tuple(things)
    start = id(held) + tuple.__basicsize__
    return hash(BYTES[start : start + _POINTER * len(held)].tobytes())


_HUGE_PAGE = 2 << 20
_MADV_COLLAPSE = 25
_ANONYMOUS = rb"^(\w+)-(\w+) rw-p \w+ \S+ 0 +(?:\[heap\])?$(?s:.*?)^Rss: +(\d+)"


def gather_into_huge_pages() -> None:
    """A fork copies an entry for each page, so it gains from fewer and larger ones. Linux 6.1 can make them."""
    if BYTES is None or sys.platform != "linux":
        return
    try:
        with open("/proc/self/smaps", "rb") as stream:
            regions = re.findall(_ANONYMOUS, stream.read(), re.MULTILINE)
        advise = ctypes.CDLL(None).madvise
    except (OSError, AttributeError):
        return
    for first, last, resident_kilobytes in regions:
        start, end = int(first, 16), int(last, 16)
        # A region that is mostly untouched would only grow.
        if int(resident_kilobytes) * 1024 > 0.75 * (end - start):
            start, end = start + -start % _HUGE_PAGE, end - end % _HUGE_PAGE
            advise(ctypes.c_size_t(start), ctypes.c_size_t(max(end - start, 0)), _MADV_COLLAPSE)
