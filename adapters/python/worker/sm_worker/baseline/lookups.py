"""Notes the paths that the suite looks for, and the folders that it lists. No audit event tells of a `stat`."""

import os as real_os
import sys
from _frozen_importlib_external import FileFinder
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from io import FileIO
from types import FrameType
from typing import Any

from ..unpatched import Unpatched, __builtins__, os  # noqa: F401

#: These only pass a look on for their caller.
_GO_BETWEENS = frozenset({"os", "genericpath", "posixpath", "pathlib", "glob", "inspect", "linecache", "tokenize"})
#: These go through whole folders to find code. What they find and want, they read.
_TOOLS = frozenset({"_pytest", "importlib", "importlib_metadata", "coverage", "sm_worker"})


class _Watched:
    """Stands for a function of `os`. Like that, and unlike one of Python's own, it never becomes a method."""

    def __init__(self, function: Callable[..., Any], listener: Callable[[Any], None]) -> None:
        self._function, self._listener = function, listener
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords.get("dir_fd") is None:
            self._listener(arguments[0] if arguments else keywords.get("path"))
        return self._function(*arguments, **keywords)


def _is_by_a_tool() -> bool:
    frame: FrameType | None = Unpatched.getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module != __name__ and module.partition(".")[0] not in _GO_BETWEENS:
            return module.partition(".")[0] in _TOOLS
        frame = frame.f_back
    return False


def _absolute(place: Any) -> str | None:
    """`None` for a descriptor, and for what is no path."""
    try:
        path: str = os.path.abspath(os.fsdecode("." if place is None else place))
    except (TypeError, OSError):
        return None
    return None if "\0" in path else path


class Lookups:
    def __init__(self, root: str, sandbox: str) -> None:
        self._root, self._sandbox = root, sandbox
        self.listed: set[str] = set()
        self._file_for_host: str | None = None
        self._sought: set[str] = set()
        self._sought_by_tools: set[str] = set()

    def install(self) -> None:
        listeners = dict.fromkeys(("stat", "lstat", "access"), self.hear_look)
        for name, listener in (listeners | dict.fromkeys(("listdir", "scandir"), self._hear_listing)).items():
            watched = _Watched(function := getattr(real_os, name), listener)
            setattr(real_os, name, watched)
            for ability in ("dir_fd", "fd", "follow_symlinks", "effective_ids"):
                if function in (able := getattr(real_os, f"supports_{ability}")):
                    able.add(watched)
            # Python 3.10's pathlib keeps the functions that it finds when it is imported.
            if hasattr(accessor := getattr(sys.modules.get("pathlib"), "_NormalAccessor", None), name):
                setattr(accessor, name, watched)
        find_spec = FileFinder.find_spec

        def find_watched_spec(finder: Any, name: str, target: Any = None) -> Any:
            if f"{finder.path}/".startswith(self._root):
                stem = f"{finder.path}/{name.rpartition('.')[2]}"
                self._sought_by_tools.update((stem, f"{stem}.py"))
            return find_spec(finder, name, target)

        FileFinder.find_spec = find_watched_spec  # type: ignore[method-assign,assignment]

    def tell_host(self, scratch: str) -> None:
        """From now on each new path goes straight to the host, since a mutant may look where the real code does not."""
        self._file_for_host = os.path.join(scratch, "lookups")

    def hear_look(self, place: Any) -> None:
        if path := _absolute(place):
            if _is_by_a_tool():
                self._sought_by_tools.add(path)
            else:
                self._add("sought", self._sought, path)

    def _hear_listing(self, place: Any) -> None:
        if (path := _absolute(place)) and not _is_by_a_tool():
            self._add("listed", self.listed, path)

    def _add(self, how: str, known: set[str], path: str) -> None:
        if self._file_for_host and path not in known and f"{path}/".startswith(self._sandbox):
            with suppress(OSError), FileIO(self._file_for_host, "a") as stream:
                stream.write(os.fsencode(f"{how} {path}\n"))
        known.add(path)

    def sought(self) -> set[str]:
        return self._sought | {path for path in self._sought_by_tools if not os.path.lexists(path)}
