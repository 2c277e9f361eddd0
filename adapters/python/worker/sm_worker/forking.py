"""A process that only forks, so that each run starts from the same state."""

import gc
import os
import random
import sys
import warnings
from typing import Any

from .channel import Channel, Message
from .memory import gather_into_huge_pages

_was_seeded = False


def watch_seed() -> None:
    """A fork seeds `random` anew, which must not undo a seed that the project sets at import."""
    seed = random.seed

    def note_and_seed(a: Any = None, version: int = 2) -> None:
        global _was_seeded
        _was_seeded = a is not None
        seed(a, version)

    random.seed = note_and_seed


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def can_fork() -> bool:
    """Threads do not survive a fork. Libraries such as OpenBLAS stop theirs for one, so try it first."""
    if len(sys._current_frames()) > 1:
        return False
    if not _native_threads():
        return True
    if (child := _fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return not _native_threads()


def _native_threads() -> list[str]:
    names = []
    try:
        for thread in os.listdir("/proc/self/task"):
            with open(f"/proc/self/task/{thread}/comm", "rb") as stream:
                if int(thread) != os.getpid() and b"jemalloc" not in stream.read():
                    names.append(thread)
    except OSError:
        pass
    return names


def serve(channel: Channel) -> Message:
    """Returns a job, in a new child each time. The child leads a process group, and waits to be given its job."""
    sys.stdout.flush()
    sys.stderr.flush()
    # The collector would touch, and so copy, every page.
    gc.freeze()
    gather_into_huge_pages()
    seeded = random.getstate() if _was_seeded else None
    while True:
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            if seeded:
                random.setstate(seeded)
            channel.take_over()
            channel.send("forked", pid=os.getpid())
            return channel.receive()
        _, status = os.waitpid(child, 0)
        channel.send("exited", code=os.waitstatus_to_exitcode(status))
