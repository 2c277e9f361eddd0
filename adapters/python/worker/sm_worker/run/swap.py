"""Puts mutants into live functions, and takes them out again, by replacing code objects or defaults."""

import __future__

import ast
import gc
import inspect
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os.path import basename
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from ..compat.cpython_internals import identity
from ..loading.loader import Loader
from ..protocol import Change, Definition

#: A definition: its file, its first line and its name.
Key = tuple[str, int, str]

#: What a mutant replaces: the code of a definition or, with the name of a parameter, that default.
Place = tuple[Key, str]

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_HAS_INSTANCES = inspect.CO_NESTED | inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _place_of(file: str, definition: Definition) -> Place:
    return (file, definition["line"], definition["name"]), (definition["default"] or ("", ""))[0]


def _key_of(file: str, code: CodeType) -> Key:
    return file, code.co_firstlineno, code.co_name


class Swapper:
    """An index of the live functions of the targets, made before forking."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        loader.rewrite = self._rewrite
        #: For each definition: its real code, and the functions that hold some version of it.
        self._real: dict[Key, CodeType] = {}
        self._holders: dict[Key, set[FunctionType]] = defaultdict(set)
        self._out_of_reach: set[Key] = set()
        #: Each version of each definition that has been loaded or made, by identity.
        self._versions: dict[Key, dict[int, CodeType]] = defaultdict(dict)
        #: The mutated definitions that are in place, and those that wait for their modules.
        self._placed: dict[Place, Definition] = {}
        self._waiting: dict[Place, Definition] = {}
        self._real_defaults: dict[Place, dict[FunctionType, object]] = {}
        self._has_tests_behind = False
        self._modules_seen = 0
        #: Whether a generator or a coroutine of a target exists.
        self.has_suspended = False
        self._index_new_modules()

    def follow_tests(self) -> None:
        """Tests have run since the index was made. They may have imported targets, and made closures."""
        self._has_tests_behind = True
        self._index_new_modules()

    def _index_new_modules(self) -> None:
        modules = [(file, module) for file in self._loader.targets for module in self._loader.loaded.get(file, ())]
        if len(modules) != self._modules_seen:
            self._modules_seen = len(modules)
            for file, module in modules:
                self._note(file, module)
            self._index(gc.get_objects())

    def _note(self, file: str, outer: CodeType) -> CodeType:
        """The first version of a definition is the real one."""
        for code in codes_in(outer):
            self._versions[_key_of(file, code)][identity(code)] = code
            self._real.setdefault(_key_of(file, code), code)
        return outer

    def _index(self, things: list[Any]) -> None:
        loader = self._loader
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
            # A generator that exists keeps its code, and a decorator may have rebuilt a function's.
            can_change = kind is FunctionType and identity(outer) in self._versions[_key_of(file, outer)]
            for code in codes_in(outer):
                if can_change:
                    self._holders[_key_of(file, code)].add(thing)
                else:
                    self._out_of_reach.add(_key_of(file, code))

    def _index_newer(self, keys: set[Key]) -> None:
        """Adds the closures and generators that tests have made of these definitions, or of those around them."""
        sought: list[object] = []
        for key in keys if self._has_tests_behind else ():
            outer = {
                _key_of(key[0], code): code for function in self._holders[key] for code in codes_in(function.__code__)
            }
            around = [
                name for name, code in outer.items() if any(_key_of(key[0], one) == key for one in codes_in(code))
            ]
            # Only a function inside another, and a generator, can come to have more holders.
            if any(outer[name].co_flags & _HAS_INSTANCES for name in around):
                sought += [*self._holders[key], *(code for name in around for code in self._versions[name].values())]
        if sought:
            self._index(gc.get_referrers(*sought))

    def put(self, changes: Sequence[Change]) -> list[int]:
        """Has just these in place, or waiting for their modules. Gives the indexes of those that cannot be."""
        wanted = {_place_of(one["file"], one["definition"]): one["definition"] for one in changes if one["definition"]}
        stale = [place for place, definition in self._placed.items() if wanted.get(place) != definition]
        new = [place for place, definition in wanted.items() if self._placed.get(place) != definition]
        self._index_newer({key for key, _ in (*stale, *new)})
        for place in stale:
            self._take_out(place)
        self._waiting = {place: wanted[place] for place in new if place[0][0] not in self._loader.loaded}
        for place in new:
            if place not in self._waiting and self._swap(place, wanted[place]):
                self._placed[place] = wanted[place]
        return self.missing(changes)

    def missing(self, changes: Sequence[Change]) -> list[int]:
        """The indexes of those of `changes` whose modules have been loaded without them."""

        def is_there(file: str, definition: Definition | None) -> bool:
            if definition is None:
                return False
            return file not in self._loader.loaded or _place_of(file, definition) in self._placed

        return [index for index, one in enumerate(changes) if not is_there(one["file"], one["definition"])]

    def _rewrite(self, file: str, module: CodeType) -> CodeType:
        """Gives a module that is about to run the mutants that are meant for it."""
        for place, definition in [*self._placed.items(), *self._waiting.items()]:
            key, parameter = place
            if key[0] == file and file not in self._loader.overlays:
                self._placed.pop(place, None)
                self._note(file, module)
                if not parameter and not self._is_nested(key) and (new := self._compile(key, definition)):
                    module, self._placed[place] = self._note(file, _replaced(module, key, new)), definition
        self._waiting = {place: one for place, one in self._waiting.items() if place[0][0] != file}
        return module

    def _is_nested(self, key: Key) -> bool:
        """Whether it lies in a definition that is mutated, or around one. One of the two would undo the other."""

        def holds(outer: Key, inner: Key) -> bool:
            return outer in self._real and any(_key_of(key[0], code) == inner for code in codes_in(self._real[outer]))

        others = (other for other, parameter in self._placed if other[0] == key[0] and not parameter)
        return any(holds(key, other) or holds(other, key) for other in others)

    def _compile(self, key: Key, definition: Definition) -> CodeType | None:
        return _compile(definition, self._real[key]) if key in self._real else None

    def _swap(self, place: Place, definition: Definition) -> bool:
        key, parameter = place
        if not self._holders[key] or key in self._out_of_reach:
            return False
        if default := definition["default"]:
            try:
                value = ast.literal_eval(default[1])
                self._real_defaults[place] = {one: _set_default(one, parameter, value) for one in self._holders[key]}
            except (ValueError, KeyError):
                return False
            return True
        if self._is_nested(key) or not (new := self._compile(key, definition)):
            return False
        self._set_code(key, new)
        return True

    def _take_out(self, place: Place) -> None:
        """A generator that has started keeps the mutant, as any value that the mutant has made would."""
        key, parameter = place
        del self._placed[place]
        for function, value in self._real_defaults.pop(place, {}).items():
            _set_default(function, parameter, value)
        if not parameter:
            self._set_code(key, self._real[key])

    def _set_code(self, key: Key, new: CodeType) -> None:
        for function in self._holders[key]:
            function.__code__ = self._note(key[0], _replaced(function.__code__, key, new))


def _set_default(function: FunctionType, parameter: str, value: object) -> object:
    """Gives the old value."""
    code, defaults = function.__code__, function.__defaults__ or ()
    optional = dict(zip(code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount], defaults, strict=True))
    old = {**optional, **(function.__kwdefaults__ or {})}[parameter]
    if parameter in optional:
        function.__defaults__ = tuple({**optional, parameter: value}.values())
    else:
        function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), parameter: value}
    return old


def _replaced(code: CodeType, key: Key, new: CodeType) -> CodeType:
    if _key_of(key[0], code) == key:
        return new
    constants = tuple(_replaced(one, key, new) if isinstance(one, CodeType) else one for one in code.co_consts)
    is_same = all(one is other for one, other in zip(constants, code.co_consts, strict=True))
    return code if is_same else code.replace(co_consts=constants)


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
