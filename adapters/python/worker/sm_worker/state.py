"""Finds the state that a test leaves behind: globals, class attributes, memos and wide fixtures' values.

A piece of state is known by a name that leads to it. Nothing here calls the project's code.
"""

import decimal
import logging
import os
import sys
from collections import deque
from collections.abc import Iterable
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

from .loader import Loader

#: The names of the state that any test may read.
OF_THE_PROCESS = frozenset({"<folder>", "<environment>", "<logging>", "<decimal>"})

_MAX_DEPTH = 6
_MAX_HOLDERS_UNDER_ONE_NAME = 500
_OPAQUE = frozenset(
    {str, bytes, int, float, bool, type(None), ModuleType, CodeType, FrameType, TracebackType, GeneratorType}
    | {BuiltinFunctionType}
)
_TOOLS = ("_pytest", "pluggy", "logging", "typing", "_abc", "abc", "sm_worker", "__future__")
_address = object.__hash__  # `id` raises an audit event.
_class_module = vars(type)["__module__"].__get__


def _fingerprint(holders: Iterable[object]) -> int:
    return hash(tuple(map(_address, get_referents(*holders))))


def _is_noise(name: object) -> bool:
    return not isinstance(name, str) or name.startswith(("__", "@", "_abc_", "_pytest"))


def _module_of(kind: type) -> str:
    try:
        return str(_class_module(kind))
    except AttributeError:
        return ""


class _Scope:
    """One module's globals, or one fixture's value, and the containers that can be reached from there."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        #: The module's own, and then those of its classes, each with the addresses of its values.
        self._namespaces: list[tuple[dict[str, Any], dict[str, int]]] = [(namespace, {})]
        #: For each namespace's index and name, the containers under it and their fingerprint.
        self._named: dict[tuple[int, str], tuple[list[object], int]] = {}
        self._all: list[object] = []
        self._print = 0
        self.changes()

    def _holders(self, value: object) -> list[object]:
        holders: list[object] = []
        seen = set()
        pending = deque([(value, 0)])
        while pending and len(holders) < _MAX_HOLDERS_UNDER_ONE_NAME:
            thing: Any
            thing, depth = pending.popleft()
            kind = type(thing)
            if kind in _OPAQUE or depth > _MAX_DEPTH or _address(thing) in seen:
                continue
            seen.add(_address(thing))
            if issubclass(kind, type):
                if _module_of(thing) == self._namespace.get("__name__"):
                    attributes = get_referents(vars(type)["__dict__"].__get__(thing))[0]
                    if not any(attributes is known for known, _ in self._namespaces):
                        self._namespaces.append((attributes, {}))
                continue
            if kind is FunctionType:
                inside = [thing.__dict__, thing.__defaults__, thing.__kwdefaults__, *(thing.__closure__ or ())]
            elif _module_of(kind).partition(".")[0] in _TOOLS or (kind is dict and "__builtins__" in thing):
                continue
            else:
                inside = get_referents(thing)
                if kind is not tuple and kind is not frozenset:
                    holders.append(thing)
            pending.extend((inner, depth + 1) for inner in inside if type(inner) not in _OPAQUE)
        return holders

    def changes(self) -> set[str]:
        if _fingerprint(self._all) == self._print:
            return set()
        changed = {key for key, (holders, old) in self._named.items() if _fingerprint(holders) != old}
        known = len(self._namespaces)
        # Looking under a name may add a class's namespace to this list.
        for index, (space, old) in enumerate(self._namespaces):
            now = dict(zip(space, map(_address, space.values()), strict=False))
            changed.update((index, name) for name, _ in now.items() ^ old.items() if not _is_noise(name))
            self._namespaces[index] = (space, now)
            for _, name in [key for key in changed if key[0] == index]:
                holders = self._holders(space.get(name))
                self._named[index, name] = (holders, _fingerprint(holders))
                if not holders:
                    del self._named[index, name]
        self._all = [space for space, _ in self._namespaces]
        self._all += chain.from_iterable(holders for holders, _ in self._named.values())
        self._print = _fingerprint(self._all)
        return {name for index, name in changed if index < known}


class State:
    """Watches the project's modules between tests."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._modules: dict[str, _Scope] = {}
        self._fixtures: dict[object, _Scope] = {}
        self._files_seen = 0
        self._process = _process_state()
        self.changes()

    def watch_fixture(self, key: object, name: str, value: object) -> None:
        self._fixtures[key] = _Scope({name: value})

    def forget_fixture(self, key: object) -> None:
        self._fixtures.pop(key, None)

    def changes(self) -> set[str]:
        """The names of what has changed since the last call."""
        names: set[str] = set()
        for scope in (*self._modules.values(), *self._fixtures.values()):
            names |= scope.changes()
        before, self._process = self._process, _process_state()
        names.update(name for name in OF_THE_PROCESS if before[name] != self._process[name])
        if len(self._loader.loaded) != self._files_seen:
            self._files_seen = len(self._loader.loaded)
            for file, namespace in module_namespaces():
                if file not in self._modules and self._loader.real(file) in self._loader.loaded:
                    self._modules[file] = _Scope(namespace)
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


def module_namespaces() -> list[tuple[str, dict[str, Any]]]:
    """The file and the globals of each loaded module, without waking those that load lazily."""
    modules = (module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType))
    namespaces = (object.__getattribute__(module, "__dict__") for module in modules)
    return [(space["__file__"], space) for space in namespaces if isinstance(space.get("__file__"), str)]
