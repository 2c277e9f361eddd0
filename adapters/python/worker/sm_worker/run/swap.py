"""Puts a mutant into a process that has imported the module already, by replacing code objects or defaults."""

import __future__

import ast
import gc
import inspect
import warnings
from collections import defaultdict
from collections.abc import Iterator
from os.path import basename
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from ..compat.cpython_internals import identity
from ..loading.loader import Loader
from ..protocol import Definition

#: A definition: its file, its first line and its name.
Key = tuple[str, int, str]

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_HAS_INSTANCES = inspect.CO_NESTED | inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


class Swapper:
    """An index of the live functions of the targets, made before forking."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        #: For each definition, the functions that hold its code, with that code.
        self._holders: dict[Key, dict[FunctionType, CodeType]] = defaultdict(dict)
        self._out_of_reach: set[Key] = set()
        self._has_tests_behind = False
        #: Whether a generator or a coroutine of a target exists.
        self.has_suspended = False
        self._codes_seen = self._count_codes()
        self._index(gc.get_objects())

    def follow_tests(self) -> None:
        """Tests have run since the index was made. They may have imported targets, and made closures."""
        self._has_tests_behind = True
        if self._codes_seen != (count := self._count_codes()):
            self._codes_seen = count
            self._index(gc.get_objects())

    def _count_codes(self) -> int:
        return sum(len(self._loader.loaded.get(file, ())) for file in self._loader.targets)

    def _index(self, things: list[Any], only: str | None = None) -> None:
        loader = self._loader
        modules = (module for file in ([only] if only else loader.targets) for module in loader.loaded.get(file, ()))
        loaded = {identity(code) for module in modules for code in codes_in(module)}
        names = {basename(path) for path in loader.spellings}
        files: dict[str, str] = {}
        for thing in things:
            kind = type(thing)
            if kind is not FunctionType and kind not in _SUSPENDED:
                continue
            outer = getattr(thing, _SUSPENDED.get(kind, "__code__"))
            if (path := outer.co_filename) not in files:
                files[path] = loader.real(path) if basename(path) in names else ""
            if (file := files[path]) not in loader.targets:
                continue
            self.has_suspended |= kind is not FunctionType
            for code in codes_in(outer):
                key = (file, code.co_firstlineno, code.co_name)
                # A generator that exists keeps its code, and a decorator may have rebuilt a function's.
                if kind is FunctionType and identity(outer) in loaded:
                    self._holders[key][thing] = code
                else:
                    self._out_of_reach.add(key)

    def _index_newer(self, key: Key) -> None:
        """Adds the closures and generators that tests have made of one definition, or of those around it."""
        holders = self._holders.get(key, {})
        outer = [code for function in holders for code in codes_in(function.__code__)]
        codes = [code for code in outer if any(inner in holders.values() for inner in codes_in(code))]
        # Only a function inside another, and a generator, can come to have more holders.
        if any(code.co_flags & _HAS_INSTANCES for code in codes):
            self._index(gc.get_referrers(*codes, *holders), only=key[0])

    def swap(self, file: str, definition: Definition) -> bool:
        """Swaps the mutated definition in, or changes nothing and answers False."""
        key = (file, definition["line"], definition["name"])
        if self._has_tests_behind:
            self._index_newer(key)
        holders = self._holders.get(key)
        if not holders or key in self._out_of_reach:
            return False
        if default := definition["default"]:
            return all(_set_default(function, *default) for function in holders)
        new = _compile(definition, next(iter(holders.values())))
        if new is None:
            return False
        for function, old in holders.items():
            function.__code__ = _replaced(function.__code__, old, new)
        return True


def _set_default(function: FunctionType, parameter: str, literal: str) -> bool:
    code, defaults = function.__code__, function.__defaults__ or ()
    optional = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    try:
        value = ast.literal_eval(literal)
    except ValueError:
        return False
    if parameter in optional:
        pairs = zip(optional, defaults, strict=True)
        function.__defaults__ = tuple(value if name == parameter else old for name, old in pairs)
    elif function.__kwdefaults__ and parameter in function.__kwdefaults__:
        function.__kwdefaults__ = {**function.__kwdefaults__, parameter: value}
    else:
        return False
    return True


def _replaced(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    if code is old:
        return new
    constants = (_replaced(inner, old, new) if isinstance(inner, CodeType) else inner for inner in code.co_consts)
    return code.replace(co_consts=tuple(constants))


def _compile(definition: Definition, old: CodeType) -> CodeType | None:
    """Compiles one definition inside empty copies of its scopes, which give it its names and its cells."""
    text = definition["text"]
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    free = ", ".join(name for name in old.co_freevars if name != "__class__")
    headers = [f"class {name}:" if kind == "class" else f"def {name}({free}):" for kind, name in definition["scopes"]]
    lines = [indent[:depth] + header for depth, header in enumerate(headers or ["if 1:"] * bool(indent))]
    lines += [""] * (definition["line"] - 1 - len(lines)) + [text]
    if old.co_freevars and definition["indent"]:
        # The closure must keep its shape, even if the mutant no longer uses some of it.
        lines.append(f"{definition['indent']}if 0: {', '.join(old.co_freevars)}")
    flags = old.co_flags & __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compiled = compile("\n".join(lines) + "\n", old.co_filename, "exec", flags, dont_inherit=True)
    except SyntaxError:
        return None
    for new in codes_in(compiled):
        if (new.co_firstlineno, new.co_name) == (
            old.co_firstlineno,
            old.co_name,
        ) and new.co_flags & inspect.CO_NEWLOCALS:
            is_alike = new.co_freevars == old.co_freevars and new.co_flags == old.co_flags
            return new if is_alike else None
    return None
