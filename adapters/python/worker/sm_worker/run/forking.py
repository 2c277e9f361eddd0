"""A process that only forks, so that each run starts from the same state."""

import contextlib
import fcntl
import gc
import random
import sys
import warnings
from socket import SOCK_STREAM, socket
from stat import S_ISREG, S_ISSOCK
from typing import Any

from .. import compat
from ..protocol import Assignment, Channel
from ..unpatched import __builtins__, os  # noqa: F401
from .threads import has_other_threads


def _fork() -> int:
    """Python 3.12 and later warn of a fork in a process with threads."""
    if sys.version_info < (3, 12) or len(sys._current_frames()) == 1 and not has_other_threads():
        return os.fork()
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


def holds_files() -> bool:
    """Whether a file is open for writing, which forks could not share. A log that only grows is not."""
    if not os.path.isdir("/dev/fd"):
        return True
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
            if flags & os.O_ACCMODE != os.O_RDONLY and not flags & os.O_APPEND:
                status = os.fstat(descriptor)
                if S_ISREG(status.st_mode) and status.st_nlink:
                    return True
    return False


def holds_connections() -> bool:
    """Whether a socket is connected to a named address, as that of a driver in C is."""
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):
            if S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket(fileno=os.dup(descriptor)) as copy:
                    if copy.type == SOCK_STREAM and copy.getpeername():
                        return True
    return False


def serve(channel: Channel) -> Assignment:
    """Returns an assignment, in a new child each time. The child leads a process group, and waits for it."""
    sys.stdout.flush()
    sys.stderr.flush()
    # The collector would touch, and so copy, every page.
    gc.freeze()
    random_state = random.getstate()
    while not (assignment := fork_once(channel, random_state)):
        if channel.is_closed():
            channel.leave()
    return assignment


def fork_once(channel: Channel, random_state: tuple[Any, ...]) -> Assignment | None:
    """Gives an assignment in the child, and `None` in this process when the child has ended."""
    offsets = _offsets_of_readers()
    if (child := _fork()) == 0:
        os.setpgid(0, 0)
        # A fork seeds `random` anew, which would undo a seed that the project has set.
        random.setstate(random_state)
        return channel.receive_assignment_in_fork()
    _, status = os.waitpid(child, 0)
    for descriptor, offset in offsets.items():
        os.lseek(descriptor, offset, os.SEEK_SET)
    channel.fork_exited(child, os.waitstatus_to_exitcode(status))
    return None


def _offsets_of_readers() -> dict[int, int]:
    """How far each file that is open for reading has been read. A fork that reads on moves that for this process."""
    offsets = {}
    with contextlib.suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                    offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets
