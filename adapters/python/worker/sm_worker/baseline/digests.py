"""Gives each test a digest of its own code and of the rest of its file, without the other tests there."""

import re
from collections import Counter, defaultdict
from hashlib import sha256
from io import FileIO
from types import CodeType

import pytest

from ..loading.loader import Loader
from ..protocol import printable
from ..run.swap import codes_in
from ..unpatched import __builtins__, os  # noqa: F401
from .names import function_of

_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t][^(\n]*\([^)]*|(?:from|import)[ \t].*)", re.MULTILINE)
_WORD = re.compile(rb"\w+")


def _digest(*parts: bytes) -> bytes:
    return sha256(b"\0".join(parts)).digest()


def _read(file: str) -> bytes:
    try:
        with FileIO(file) as stream:
            return stream.readall()
    except OSError:
        return b""


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _is_filler(line: bytes) -> bool:
    return line.lstrip()[:1] in (b"", b"#")


def _extent(code: CodeType, lines: list[bytes]) -> range:
    """The indexes of a function's lines, from its first decorator on."""
    first = code.co_firstlineno - 1
    end = max(line or 0 for inner in codes_in(code) for _, _, line in inner.co_lines())
    while end < len(lines) and (_is_filler(lines[end]) or _indent(lines[end]) > _indent(lines[first])):
        end += 1
    while end > first + 1 and _is_filler(lines[end - 1]):
        end -= 1
    return range(first, end)


class CutFile:
    """One module of tests, cut into the functions that only pytest calls, and the rest."""

    def __init__(self, source: bytes, tests: set[CodeType], classes: set[str]) -> None:
        lines = source.splitlines()
        uses = Counter(_WORD.findall(source)) - Counter(re.findall(rb"\bdef\s+(\w+)", source))
        uncalled = (code for code in tests if not uses[code.co_name.encode()] and code.co_firstlineno <= len(lines))
        extents = {code: _extent(code, lines) for code in uncalled}
        #: For each first line, the digest of the test that starts there.
        self.own = {code.co_firstlineno: _digest(*lines[at.start : at.stop]) for code, at in extents.items()}
        taken = {index for extent in extents.values() for index in extent}
        headers = (re.fullmatch(rb"class (\w+)(\([\w., ]*\))?:", line.strip()) for line in lines)
        taken.update(index for index, header in enumerate(headers) if header and header[1].decode() in classes)
        for order, step in ((range(len(lines)), -1), (reversed(range(len(lines))), 1)):
            for index in order:
                if index + step in taken and _is_filler(lines[index]):
                    taken.add(index)
        self.rest = _digest(*(line for index, line in enumerate(lines) if index not in taken))


class Digests:
    def __init__(self, items: dict[str, pytest.Item], loader: Loader) -> None:
        self._loader = loader
        tests: dict[str, set[CodeType]] = defaultdict(set)
        classes: dict[str, set[str]] = defaultdict(set)
        others = {self._file(item) for item in items.values() if not isinstance(item, pytest.Function)}
        for item in items.values():
            tests[self._file(item)].update(filter(None, [self._own_code(item)]))
            classes[self._file(item)].update(kind.__name__ for kind in self._classes(item)[:1])
        sources = {file: _read(loader.overlays.get(file, file)) for file in loader.loaded}
        imported = {
            word for source in sources.values() for line in _IMPORT.findall(source) for word in _WORD.findall(line)
        }
        #: The modules of tests that no other imports.
        self._files = {
            file: CutFile(sources[file], codes, classes[file])
            for file, codes in tests.items()
            if file in sources and file not in others and os.fsencode(os.path.basename(file))[:-3] not in imported
        }

    def _file(self, item: pytest.Item) -> str:
        return self._loader.real(str(item.path))

    @staticmethod
    def _classes(item: pytest.Item) -> tuple[type, ...]:
        return getattr(getattr(item, "cls", None), "__mro__", ())

    def _own_code(self, item: pytest.Item) -> CodeType | None:
        """The code of a test's function, if that is written in the test's own file."""
        function = function_of(getattr(item, "function", None))
        is_here = function and self._loader.real(function.__code__.co_filename) == self._file(item)
        return function.__code__ if function and is_here else None

    def of(self, test_id: str, item: pytest.Item) -> str:
        """The cache watches the whole of any other file, so a test there needs only its id."""
        parts = [test_id.encode(), *(kind.__qualname__.encode() for kind in self._classes(item))]
        if file := self._files.get(self._file(item)):
            code = self._own_code(item)
            parts += [file.rest, file.own.get(code.co_firstlineno if code else 0, b"")]
        return _digest(*parts).hex()[:24]

    def test_files(self) -> list[str]:
        return sorted(printable(os.path.relpath(file, self._loader.root)) for file in self._files)
