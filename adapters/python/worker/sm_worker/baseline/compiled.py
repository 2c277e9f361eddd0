"""Notices functions that a tool compiles again, from their source or their code. Coverage does not see those run."""

import linecache
from collections import defaultdict
from functools import cache
from types import FrameType, FunctionType

from ..loading.loader import Loader
from ..run.swap import codes_in
from ..unpatched import Unpatched, __builtins__  # noqa: F401

#: These do without Python's own parser. Other compilers take the source from `inspect`, and hand it to that.
_COMPILERS = ("numba", "Cython")
#: These parse source only to show it, or compile it under its own file's name, where coverage does see it.
_NOT_COMPILERS = ("_pytest", "hypothesis", "typeguard", "beartype")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


class Compiled:
    """Any test may run what was compiled, so its lines count as having run at load."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        #: For each installed package, the functions whose source it has read. FastAPI does that only for a line number.
        self._read: dict[str, set[FunctionType]] = defaultdict(set)
        self._seen: set[FunctionType] = set()
        #: For each target, the lines of the functions that were compiled.
        self.lines: dict[str, set[int]] = defaultdict(set)

    def hear_code_taken(self, function: FunctionType) -> None:
        """Something is reading the `__code__` of `function`."""
        if function in self._seen or not self._file_of(function):
            return
        frame: FrameType | None = Unpatched.getframe()
        takes_source = False
        while frame and _package(frame) in ("inspect", "sm_worker"):
            takes_source |= frame.f_code.co_name == "findsource"
            frame = frame.f_back
        if frame is None or _package(frame) in _NOT_COMPILERS:
            return
        if _package(frame) in _COMPILERS:
            self._note(function)
        elif takes_source and self._loader.is_installed(frame.f_code.co_filename):
            self._read[_package(frame)].add(function)

    def hear_compiled(self, source: object) -> None:
        """Python is about to parse `source`."""
        if not (self._read and isinstance(source, (bytes, str))):
            return
        text = source.decode(errors="replace") if isinstance(source, bytes) else source
        # A frame that held itself would keep its callers' variables alive.
        frame: FrameType | None = Unpatched.getframe(1)
        while frame:
            for function in [*self._read.get(_package(frame), ())]:
                if function not in self._seen and any(mark in text for mark in _marks(function)):
                    self._note(function)
            frame = frame.f_back

    def _file_of(self, function: FunctionType) -> str:
        return self._loader.spellings.get(function.__globals__.get("__file__", ""), "")

    def _note(self, function: FunctionType) -> None:
        self._seen.add(function)
        codes = codes_in(function.__code__)
        self.lines[self._file_of(function)].update(line for code in codes for _, _, line in code.co_lines() if line)


@cache
def _marks(function: FunctionType) -> set[str]:
    """Its opening, and the longest line of its body, for a tool that renames it or takes the body alone."""
    code = function.__code__
    numbers = {line for _, _, line in code.co_lines() if line and line > code.co_firstlineno}
    longest = max((linecache.getline(code.co_filename, line).strip() for line in sorted(numbers)), key=len, default="")
    return {"lambda" if function.__name__ == "<lambda>" else f"def {function.__name__}", longest} - {""}
