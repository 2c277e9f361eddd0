"""Copies of `os`, `os.path` and the builtins, taken before any test could patch them.

A test may put a mock in place of `os.path.abspath`, or fail whenever `os.stat` is called. Binding such a function
early is not enough, since it calls others through its own module. So the functions here get modules of their own.

A module that imports `__builtins__` from here gives that copy to the functions that it defines afterwards.
Child processes import this, so it imports only what every interpreter has loaded already.
"""

from __future__ import annotations

import builtins
import genericpath
import os as _os
import sys
from time import sleep as _sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["Unpatched", "__builtins__", "os"]

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]


class _Copy:
    """It is no module, so that tools such as pyfakefs, which look for `os` in every module, pass it over."""


def _copy(*modules: Any, **replacements: Any) -> Any:
    """All the names of `modules`, with each of their functions rebuilt to look for the others in the copy."""
    copy = _Copy()
    function: Any = type(_copy)
    names: dict[str, Any] = {}
    for module in modules:
        names.update(vars(module))
    names.update(replacements, __builtins__=__builtins__)
    own_globals = [vars(module) for module in modules]
    for name, value in names.items():
        if type(value) is function and any(value.__globals__ is own for own in own_globals):
            names[name] = function(value.__code__, names, name, value.__defaults__, value.__closure__)
            names[name].__kwdefaults__ = value.__kwdefaults__
    vars(copy).update(names)
    return copy


if TYPE_CHECKING:
    import os
else:
    os = _copy(_os)
    os.path = _copy(genericpath, _os.path, os=os)


class Unpatched:
    """Other functions that tests are known to patch."""

    sleep = _sleep
    getframe = sys._getframe
