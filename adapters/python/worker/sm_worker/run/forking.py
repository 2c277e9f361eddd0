"""A process that only forks, so that each run starts from the same state."""

import gc
import os
import random
import sys
import warnings
from typing import Any

from .. import compat
from ..protocol import Assignment, Channel
from .threads import has_other_threads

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
    if has_other_threads():
        if (child := _fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
    has_threads = has_other_threads()
    if has_threads is None:
        compat.warnings.append("threads cannot be counted here, so each mutant gets a new process, which is slower")
    return has_threads is False


def serve(channel: Channel) -> Assignment:
    """Returns an assignment, in a new child each time. The child leads a process group, and waits for it."""
    sys.stdout.flush()
    sys.stderr.flush()
    # The collector would touch, and so copy, every page.
    gc.freeze()
    seeded = random.getstate() if _was_seeded else None
    while True:
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            if seeded:
                random.setstate(seeded)
            return channel.receive_assignment_in_fork()
        _, status = os.waitpid(child, 0)
        channel.fork_exited(os.waitstatus_to_exitcode(status))
