"""Finds the state that a test leaves behind: globals, class attributes, memos and wide fixtures' values.

A piece of state is known by a name that leads to it. Nothing here calls the project's code.
"""

import decimal
import io
import logging
from binascii import crc32
from collections.abc import Iterable
from dataclasses import dataclass
from gc import get_referents
from itertools import chain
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

from .loading.loader import Loader, module_namespaces
from .unpatched import __builtins__, os  # noqa: F401

#: Tells objects apart as `id` does, without the audit event that makes `id` slow here.
identity = object.__hash__

#: The names of the state that any test may read.
OF_THE_PROCESS = frozenset({"<folder>", "<environment>", "<logging>", "<decimal>"})

_MAX_DEPTH = 6
_MAX_HOLDERS_UNDER_ONE_NAME = 500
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


def _fingerprint(holders: Iterable[object]) -> int:
    """A hash of which objects these hold. It calls none of their code, and keeps none of them alive."""
    return hash(tuple(map(identity, get_referents(*holders))))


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


@dataclass
class _Contents:
    """What can be reached from one value."""

    holders: list[object]
    classes: list[type]
    fingerprint: int


def _look_under(value: object) -> _Contents:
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
                    if len(holders) == _MAX_HOLDERS_UNDER_ONE_NAME:
                        return _Contents(holders, classes, _fingerprint(holders))
        layer = below
    return _Contents(holders, classes, _fingerprint(holders))


class _Scope:
    """One module's globals, or one fixture's value, and the containers that can be reached from there."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        #: The module's own, and then those of its classes, each with the identities of its values.
        self._namespaces: list[tuple[dict[str, Any], dict[str, int]]] = [(namespace, {})]
        #: What lies under each name, by its namespace's index.
        self._named: dict[tuple[int, str], _Contents] = {}
        self.holders: list[object] = []
        self._print: int | None = None
        self._spaces_print: int | None = None
        self.changes({})

    def changes(self, looked_under: dict[int, _Contents]) -> set[str]:
        """The names that lead to a change. `looked_under` is shared by the scopes, as their values often are."""
        if _fingerprint(self.holders) == self._print:
            return set()
        changed = {key for key, old in self._named.items() if _fingerprint(old.holders) != old.fingerprint}
        known = len(self._namespaces)
        is_rebound = _fingerprint(space for space, _ in self._namespaces) != self._spaces_print
        # Looking under a name may add a class's namespace to this list.
        for index, (space, old) in enumerate(self._namespaces):
            if is_rebound or index >= known:
                now = dict(zip(space, map(identity, space.values()), strict=False))
                changed.update((index, name) for name, _ in now.items() ^ old.items() if not _is_noise(name))
                self._namespaces[index] = (space, now)
            for key in [key for key in changed if key[0] == index]:
                self._watch(key, space.get(key[1]), looked_under)
        self.holders = [space for space, _ in self._namespaces]
        self._spaces_print = _fingerprint(self.holders)
        self.holders += chain.from_iterable(contents.holders for contents in self._named.values())
        self._print = _fingerprint(self.holders)
        return {name for index, name in changed if index < known}

    def _watch(self, key: tuple[int, str], value: object, looked_under: dict[int, _Contents]) -> None:
        if identity(value) not in looked_under:
            looked_under[identity(value)] = _look_under(value)
        contents = self._named[key] = looked_under[identity(value)]
        if not contents.holders:
            del self._named[key]
        for kind in contents.classes:
            if _module_of(kind) == self._namespace.get("__name__"):
                attributes = get_referents(vars(type)["__dict__"].__get__(kind))[0]
                if not any(attributes is known for known, _ in self._namespaces):
                    self._namespaces.append((attributes, {}))


class State:
    """Watches the project's modules between tests."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._modules: dict[str, _Scope] = {}
        self._fixtures: dict[object, _Scope] = {}
        self._holders: list[object] | None = None
        self._print = 0
        self._files_seen = 0
        self._process = _process_state()
        self.changes()

    def watch_fixture(self, key: object, name: str, value: object) -> None:
        self._fixtures[key] = _Scope({name: value})
        self._holders = None

    def forget_fixture(self, key: object) -> None:
        self._fixtures.pop(key, None)
        self._holders = None

    def changes(self) -> set[str]:
        """The names of what has changed since the last call."""
        names: set[str] = set()
        if self._holders is None or _fingerprint(self._holders) != self._print:
            scopes = (*self._modules.values(), *self._fixtures.values())
            looked_under: dict[int, _Contents] = {}
            names.update(*(scope.changes(looked_under) for scope in scopes))
            # Most tests change nothing, which one look at all of it shows.
            self._holders = [*{identity(holder): holder for scope in scopes for holder in scope.holders}.values()]
            self._print = _fingerprint(self._holders)
        before, self._process = self._process, _process_state()
        names.update(name for name in OF_THE_PROCESS if before[name] != self._process[name])
        if len(self._loader.loaded) != self._files_seen:
            self._files_seen = len(self._loader.loaded)
            for file, namespace in module_namespaces():
                if file not in self._modules and self._loader.has_loaded(file):
                    self._modules[file] = _Scope(namespace)
                    self._holders = None
        return names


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
