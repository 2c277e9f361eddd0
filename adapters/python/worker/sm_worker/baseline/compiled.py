"""Notices functions that a tool compiles again, from their source or their code. Coverage does not see those run."""

from collections import defaultdict
from types import FrameType, FunctionType

from ..loading.loader import Loader
from ..run.swap import codes_in
from ..unpatched import Unpatched, __builtins__  # noqa: F401

#: These translate bytecode. Other compilers take the source from `inspect`.
_COMPILERS = ("numba",)
#: These take source only to show it, or compile it under its own file's name, where coverage does see it.
_NOT_COMPILERS = ("_pytest", "hypothesis", "typeguard", "beartype")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


class Compiled:
    """Any test may run what was compiled, so its lines count as having run at load."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._seen: set[FunctionType] = set()
        #: For each target, the lines of those functions.
        self.lines: dict[str, set[int]] = defaultdict(set)

    def hear_code_taken(self, function: FunctionType) -> None:
        """Something is reading the `__code__` of `function`."""
        file = self._loader.spellings.get(function.__globals__.get("__file__", ""))
        if file and function not in self._seen and self._is_compiling(Unpatched.getframe()):
            self._seen.add(function)
            codes = codes_in(function.__code__)
            self.lines[file].update(line for code in codes for _, _, line in code.co_lines() if line)

    def _is_compiling(self, frame: FrameType | None) -> bool:
        takes_source = False
        while frame and _package(frame) in ("inspect", "sm_worker"):
            takes_source |= frame.f_code.co_name == "findsource"
            frame = frame.f_back
        if frame is None or _package(frame) in _NOT_COMPILERS:
            return False
        return _package(frame) in _COMPILERS or takes_source and self._loader.is_installed(frame.f_code.co_filename)
