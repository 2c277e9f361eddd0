"""Digests of the values that a run's tests leave, by which the host tells that a mutant leaves what the real code does.

The two runs are forks of one process. So an object from before the fork is known by its address, and only a new one
is looked into. What cannot be looked into gets a digest that equals no other. Nothing here calls the project's code.
"""

import gc
from collections import OrderedDict, defaultdict, deque
from collections.abc import Container
from functools import partial
from hashlib import sha256
from re import Pattern
from types import BuiltinFunctionType, CellType, FunctionType, GetSetDescriptorType, MethodType, ModuleType
from typing import Any
from weakref import ReferenceType

from ..compat.cpython_internals import identity
from ..state import State, number_of
from ..unpatched import __builtins__, os  # noqa: F401

_MAX_OBJECTS = 5000
_IS_IMMUTABLE, _CAN_BE_SUBCLASSED, _IS_COLLECTED = 1 << 8, 1 << 10, 1 << 14
#: Their references are all that they hold.
_CONTAINERS = frozenset(
    {object, tuple, list, set, frozenset, dict, OrderedDict, defaultdict}
    | {CellType, MethodType, partial, property, classmethod, staticmethod}
)
_name_of, _bases_of, _names_of = (vars(type)[name].__get__ for name in ("__qualname__", "__bases__", "__dict__"))


def _is_written_in_c(kind: type) -> bool:
    has_own_new = type(vars(kind).get("__new__")) is BuiltinFunctionType
    return has_own_new or kind.__flags__ & (_IS_IMMUTABLE | _CAN_BE_SUBCLASSED) != _CAN_BE_SUBCLASSED


def _look_at(thing: Any) -> tuple[object, list[object]] | None:
    """What `thing` holds itself, and the objects that it leads to. `None` if some of it is hidden."""
    kind = type(thing)
    if issubclass(kind, type):
        return _name_of(thing), [_bases_of(thing), *gc.get_referents(_names_of(thing))]
    if kind is FunctionType:
        return identity(thing.__code__), [thing.__dict__, thing.__defaults__, thing.__kwdefaults__, thing.__closure__]
    if kind is BuiltinFunctionType:
        return thing.__name__, [thing.__self__]
    if kind is ModuleType or kind is GetSetDescriptorType:
        return thing.__name__, []
    if kind is ReferenceType:
        return "weak", [thing()]
    if kind is Pattern:
        return (thing.pattern, thing.flags), []
    # A class that is written in Python adds nothing but references.
    base: Any = next(filter(_is_written_in_c, kind.__mro__))
    below = gc.get_referents(thing)
    if base is deque:
        return (base.maxlen.__get__(thing), len(below)), below
    if base in _CONTAINERS:
        # The collector is not shown the keys that are text.
        return len(below), [*base.keys(thing), *below] if issubclass(base, dict) else below
    if base.__flags__ & _IS_COLLECTED or base.__repr__ is object.__repr__:
        return None
    # It holds no objects, as a number or a date does. An array leaves the middle out.
    text = base.__repr__(thing)
    return (text, below) if base in (str, bytes) or "..." not in text else None


def describe(holder: object, new: Container[int]) -> list[object] | None:
    """What `holder` holds, down to the objects that are not `new`. `None` if that is too much, or partly hidden."""
    lines: list[object] = []
    places: dict[int, int] = {}
    things = [holder]
    for thing in things:
        if type(thing) in (str, bool, float, type(None)):
            lines.append(thing)
        elif type(thing) is int:
            # Python refuses to write a very long one in decimal.
            lines.append((hex(thing),))
        elif lines and identity(thing) not in new and _has_known_age(thing):
            lines.append({identity(thing)})
        elif (place := places.setdefault(identity(thing), len(lines))) < len(lines):
            lines.append([place])
        elif (seen := _look_at(thing)) is None or len(things) > _MAX_OBJECTS:
            return None
        else:
            lines.append((_name_of(type(thing)), seen[0]))
            things += seen[1]
    return lines


def _has_known_age(thing: object) -> bool:
    """The collector lists only the objects that it tracks. The built-in classes and a bare `object` need no listing."""
    return gc.is_tracked(thing) or type(thing) in (type, object)


class Values:
    """Follows the state whose numbers are `wanted` through one run."""

    def __init__(self, state: State, wanted: list[int]) -> None:
        self._state, self._wanted = state, set(wanted)
        self._digests: dict[int, Any] = defaultdict(sha256)
        #: The numbers of all the state that has changed.
        self.written: set[int] = set()
        if wanted:
            # From now on, the collector lists only new objects.
            gc.freeze()

    def look(self, tests_run: int) -> None:
        changes = {number_of(name): holders for name, holders in self._state.changes().items()}
        self.written.update(changes)
        wanted = changes.keys() & self._wanted
        new = set(map(identity, gc.get_objects())) if wanted else set()
        for number in wanted:
            descriptions = (
                (type(holder) is tuple or identity(holder), describe(holder, new) or os.urandom(16))
                for holder in changes[number]
            )
            self._digests[number].update(ascii((tests_run, sorted(map(ascii, descriptions)))).encode())

    def digests(self) -> list[tuple[int, str]]:
        return sorted((number, digest.hexdigest()) for number, digest in self._digests.items())
