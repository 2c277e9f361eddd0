"""Values that are slow to work out, kept in files. Child processes import this, so it imports little."""

from __future__ import annotations

import _imp
import marshal
from _frozen_importlib_external import MAGIC_NUMBER
from io import FileIO

from ..unpatched import __builtins__, os  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Value = TypeVar("Value")


def _digest(data: bytes) -> bytes:
    return _imp.source_hash(0, data)


class Store:
    """Each name holds one value, which is good for one set of inputs. A damaged or missing file holds none."""

    def __init__(self, folder: str, root: str = "") -> None:
        """Names count without `root`, so that all checkouts of a project share their values."""
        self._folder, self._root = folder, root

    def _file(self, name: str) -> str:
        return os.path.join(self._folder, _digest(os.fsencode(name.replace(self._root, "", 1)) + MAGIC_NUMBER).hex())

    def get(self, name: str, inputs: bytes) -> Any:
        try:
            with FileIO(self._file(name)) as stream:
                stored = stream.readall()
        except OSError:
            return None
        return marshal.loads(stored[8:]) if stored[:8] == _digest(inputs + stored[8:]) else None

    def put(self, name: str, inputs: bytes, value: Any) -> None:
        dumped, file = marshal.dumps(value), self._file(name)
        try:
            with FileIO(unfinished := f"{file}.{os.getpid()}", "w") as stream:
                stream.write(_digest(inputs + dumped) + dumped)
            os.replace(unfinished, file)
        except OSError:
            pass

    def find(self, name: str, inputs: bytes, work_out: Callable[[], Value]) -> Value:
        value: Value | None = self.get(name, inputs)
        if value is None:
            self.put(name, inputs, value := work_out())
        return value
