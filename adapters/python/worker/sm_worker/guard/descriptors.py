"""Finds the path that a file descriptor is open on."""

import sys

from ..unpatched import __builtins__, os  # noqa: F401

_LONGEST_PATH = 1024


def path_of(descriptor: int) -> str | None:
    """`None` if there is no way to tell. Raises `OSError` if the descriptor is not open."""
    status = os.fstat(descriptor)
    for way in (_from_proc, _from_fcntl, _by_climbing):
        try:
            path = way(descriptor)
            if os.path.samestat(os.stat(path), status):
                return path
        except OSError:
            continue
    return None


def _from_proc(descriptor: int) -> str:
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _from_fcntl(descriptor: int) -> str:
    if sys.platform != "darwin":
        raise OSError("only macOS has F_GETPATH")
    import fcntl

    return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).rstrip(b"\0"))


def _by_climbing(descriptor: int) -> str:
    """The slow way, for a folder: look for it in its parent, and so on up to the top."""
    parent = os.open("..", os.O_RDONLY, dir_fd=descriptor)
    try:
        own = os.fstat(descriptor)
        if os.path.samestat(own, os.fstat(parent)):
            return "/"
        with os.scandir(parent) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and os.path.samestat(entry.stat(), own):
                    return os.path.join(_by_climbing(parent), entry.name)
        raise FileNotFoundError("the folder has been removed")
    finally:
        os.close(parent)
