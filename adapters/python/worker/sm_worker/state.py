"""Finds the state that a test leaves behind: globals, class attributes, memos and wide fixtures' values.

A piece of state is known by a name that leads to it. Nothing here calls the project's code.
"""

import decimal
import io
import logging
from binascii import crc32
from dataclasses import dataclass, field
from gc import get_referents
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
    TracebackType,
)
from typing import Any
from weakref import WeakKeyDictionary

from .compat.cpython_internals import identity
from .loading.loader import Loader, module_namespaces
from .unpatched import __builtins__, os  # noqa: F401
from .watchlist import Watchlist

#: The names of the state that any test may read.
OF_THE_PROCESS = frozenset({"<folder>", "<environment>", "<logging>", "<decimal>"})

_MAX_DEPTH = 6
_MAX_HOLDERS_UNDER_ONE_NAME = 500
#: Each holder costs time after each test. Past this many in all, only the nearest few under a name are watched.
_MANY_HOLDERS = 2000
_FEW_HOLDERS_UNDER_ONE_NAME = 20
_OPAQUE = frozenset(
    {str, bytes, int, float, bool, type(None), ModuleType, CodeType, FrameType, TracebackType, GeneratorType}
    | {BuiltinFunctionType}
)
_TOOLS = ("_pytest", "pluggy", "logging", "typing", "_abc", "abc", "sm_worker", "__future__")
_STREAM = io.IOBase.__mro__[1]
_class_module = vars(type)["__module__"].__get__


def number_of(name: str) -> int:
    """What the host knows a piece of state by."""
    return crc32(os.fsencode(name))


def _is_noise(name: object) -> bool:
    return not isinstance(name, str) or name.startswith(("__", "@", "_abc_", "_pytest"))


def _module_of(kind: type) -> str:
    try:
        return str(_class_module(kind))
    except AttributeError:
        return ""


def _is_passed_over(thing: Any) -> bool:
    kind = type(thing)
    if kind is dict:
        return "__builtins__" in thing
    if kind is WeakKeyDictionary and thing.data:
        # What is kept by stream holds nothing for a later test, which gets streams of its own.
        return all(issubclass(type(key), _STREAM) for key in thing)
    return _module_of(kind).partition(".")[0] in _TOOLS


def _look_under(value: object, most: int) -> tuple[list[object], list[type]]:
    """The holders and the classes that can be reached from `value`."""
    holders: list[object] = []
    classes: list[type] = []
    seen: set[int] = set()
    layer: list[Any] = [value]
    for _ in range(_MAX_DEPTH + 1):
        below: list[object] = []
        for thing in layer:
            kind = type(thing)
            if kind in _OPAQUE or identity(thing) in seen:
                continue
            seen.add(identity(thing))
            if issubclass(kind, type):
                classes.append(thing)
            elif kind is FunctionType:
                below += (thing.__dict__, thing.__defaults__, thing.__kwdefaults__, *(thing.__closure__ or ()))
            elif not _is_passed_over(thing):
                below += get_referents(thing)
                if kind is not tuple and kind is not frozenset:
                    holders.append(thing)
                    if len(holders) == most:
                        return holders, classes
        layer = below
    return holders, classes


@dataclass(eq=False)
class _Namespace:
    """A module's globals, a class's attributes, or one fixture's value under its name."""

    names: dict[str, Any]
    module: str | None
    #: The identity of each name's value, as last seen.
    seen: dict[str, int] = field(default_factory=dict)


@dataclass(eq=False)
class _Value:
    """An object that has a name, and what lay under it when last seen."""

    thing: object
    holders: set[int] = field(default_factory=set)
    classes: list[type] = field(default_factory=list)
    names: set[tuple[_Namespace, str]] = field(default_factory=set)


class State:
    """Watches the project's modules between tests."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._watchlist: Watchlist[_Namespace | _Value] = Watchlist()
        #: These two are kept by the identity of the dictionary, and of the object.
        self._namespaces: dict[int, _Namespace] = {}
        self._values: dict[int, _Value] = {}
        self._fixtures: dict[object, _Namespace] = {}
        self._files_seen = 0
        self._process = _process_state()
        self.changes()

    def watch_fixture(self, key: object, name: str, value: object) -> None:
        self.forget_fixture(key)
        self._fixtures[key] = _Namespace({name: value}, None)
        self._follow_names(self._fixtures[key])

    def forget_fixture(self, key: object) -> None:
        if namespace := self._fixtures.pop(key, None):
            namespace.names.clear()
            self._follow_names(namespace)

    def changes(self) -> dict[str, list[object]]:
        """The names of what has changed since the last call.

        Each comes with the holders that did, or its new value in a tuple.
        """
        names: dict[str, list[object]] = {}
        changed = self._watchlist.changed()
        for value in [owner for owner in changed if isinstance(owner, _Value)]:
            for _, name in value.names:
                names.setdefault(name, []).extend(changed[value])
            self._look_again(value)
        for namespace in [owner for owner in changed if isinstance(owner, _Namespace)]:
            for name in self._follow_names(namespace):
                binding = (identity(namespace.names), name in namespace.names, namespace.names.get(name))
                names.setdefault(name, []).append(binding)
        before, self._process = self._process, _process_state()
        names.update({name: [(now,)] for name, now in self._process.items() if now != before[name]})
        if len(self._loader.loaded) != self._files_seen:
            self._files_seen = len(self._loader.loaded)
            for file, space in module_namespaces():
                if self._loader.has_loaded(file):
                    self._watch(space, space.get("__name__"))
        return names

    def _watch(self, names: dict[str, Any], module: str | None) -> None:
        if identity(names) not in self._namespaces:
            namespace = self._namespaces[identity(names)] = _Namespace(names, module)
            self._watchlist.add(namespace, [names])
            self._follow_names(namespace)

    def _follow_names(self, namespace: _Namespace) -> set[str]:
        """Gives the names that have been bound anew, and watches their values from now on."""
        names = namespace.names.copy()
        before, namespace.seen = namespace.seen, dict(zip(names, map(identity, names.values()), strict=True))
        changed = {name for name, _ in namespace.seen.items() ^ before.items() if not _is_noise(name)}
        for name in sorted(changed):
            if (old := self._values.get(before.get(name, 0))) is not None:
                old.names.discard((namespace, name))
                if not old.names:
                    self._watchlist.remove(old, self._values.pop(before[name]).holders)
            if type(names.get(name)) not in _OPAQUE:
                if (value := self._values.get(namespace.seen[name])) is None:
                    value = self._values[namespace.seen[name]] = _Value(names[name])
                    self._look_again(value)
                value.names.add((namespace, name))
                self._watch_classes(value, namespace)
        return changed

    def _look_again(self, value: _Value) -> None:
        has_room = len(self._watchlist) - len(value.holders) < _MANY_HOLDERS
        most = _MAX_HOLDERS_UNDER_ONE_NAME if has_room else _FEW_HOLDERS_UNDER_ONE_NAME
        holders, value.classes = _look_under(value.thing, most)
        before, value.holders = value.holders, set(map(identity, holders))
        self._watchlist.remove(value, before - value.holders)
        self._watchlist.add(value, (holder for holder in holders if identity(holder) not in before))
        for namespace, _ in list(value.names):
            self._watch_classes(value, namespace)

    def _watch_classes(self, value: _Value, namespace: _Namespace) -> None:
        """A class is watched by the module that defines it."""
        for kind in value.classes:
            if _module_of(kind) == namespace.module:
                self._watch(get_referents(vars(type)["__dict__"].__get__(kind))[0], namespace.module)


def _process_state() -> dict[str, object]:
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    loggers = (
        logging.root,
        *(one for one in list(logging.root.manager.loggerDict.values()) if isinstance(one, logging.Logger)),
    )
    settings = {
        (one.name, one.level, one.disabled, one.propagate)
        for one in loggers
        if one.level or one.disabled or not one.propagate
    }
    return {
        "<folder>": folder,
        "<environment>": dict(getattr(os.environ, "_data", os.environ)),
        "<logging>": (logging.root.manager.disable, settings),
        "<decimal>": (decimal.getcontext().prec, decimal.getcontext().rounding),
    }
