"""Finds out whether this process has other threads, which a fork would lose, and whether they are busy."""

import contextlib
import sys
import threading
import time

from ..unpatched import Unpatched, __builtins__, os  # noqa: F401

_CLONE_THREAD = 0x10000
#: macOS's `proc_pidinfo`: which record to ask for, its size, and where it holds the number of threads.
_TASK_INFO, _TASK_INFO_BYTES, _THREADS_AT = 4, 96, 84
#: A thread is busy if it uses this share of a processor during a pause of this length.
_BUSY_SHARE, _PAUSE_SECONDS = 0.1, 0.03


def python_threads() -> set[object]:
    """The live threads. Ids alone are not enough, since they are reused, and not every thread has a `Thread`."""
    return {*sys._current_frames(), *threading.enumerate()}


def busy_threads() -> list[int]:
    """The ids of Python's other threads that are busy. There are none where threads have no clocks."""
    before = _seconds_by_thread()
    Unpatched.sleep(_PAUSE_SECONDS)
    spent = {thread: seconds - before.get(thread, seconds) for thread, seconds in _seconds_by_thread().items()}
    return [thread for thread, seconds in spent.items() if seconds > _BUSY_SHARE * _PAUSE_SECONDS]


def _seconds_by_thread() -> dict[int, float]:
    seconds = {}
    for thread in sys._current_frames().keys() - {threading.get_ident()}:
        with contextlib.suppress(AttributeError, OSError):
            seconds[thread] = time.clock_gettime(time.pthread_getcpuclockid(thread))
    return seconds


def has_other_threads() -> bool | None:
    """`None` if there is no way to tell."""
    try:
        return _by_proc()
    except OSError:
        pass
    try:
        return _by_system_call()
    except (ImportError, OSError, AttributeError):
        return None


def _by_proc() -> bool:
    for thread in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
        try:
            with open(f"/proc/self/task/{thread}/comm", "rb") as stream:
                # jemalloc starts its background thread again after a fork.
                if b"jemalloc" not in stream.read():
                    return True
        except (FileNotFoundError, ProcessLookupError):
            continue
    return False


def _by_system_call() -> bool | None:
    import ctypes
    import errno

    system = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        record = ctypes.create_string_buffer(_TASK_INFO_BYTES)
        if system.proc_pidinfo(os.getpid(), _TASK_INFO, ctypes.c_uint64(0), record, len(record)) != len(record):
            return None
        return int.from_bytes(record.raw[_THREADS_AT : _THREADS_AT + 4], sys.byteorder) > 1
    # Linux does nothing for this call in a process with one thread, and refuses it in any other.
    if system.unshare(_CLONE_THREAD) == 0:
        return False
    return True if ctypes.get_errno() == errno.EINVAL else None
