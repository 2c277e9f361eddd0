"""The names that a test's code uses, which tell what state it may read and whether it is a timing test."""

import inspect
from types import CodeType, FunctionType
from typing import Any

import pytest

from ..compat.pytest_internals import fixtures_declared
from ..loading.loader import Loader
from ..run.swap import codes_in

#: The sources of chance that a seed for `random` does not reach.
_CHANCE = frozenset("urandom secrets SystemRandom Random uuid4 numpy np default_rng time time_ns now getpid".split())


def function_of(thing: Any) -> FunctionType | None:
    """The function under any decorators."""
    thing = getattr(getattr(thing, "hypothesis", None), "inner_test", thing)
    try:
        thing = inspect.unwrap(getattr(thing, "__func__", thing))
    except ValueError:
        return None
    return thing if isinstance(thing, FunctionType) else None


def names_in(code: CodeType) -> set[str]:
    return {name for inner in codes_in(code) for name in (*inner.co_names, *inner.co_freevars)}


def names_of_parameters(item: pytest.Item) -> tuple[str, ...]:
    function = function_of(getattr(item, "function", None))
    code = function.__code__ if function else None
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()


def is_timing_test(item: pytest.Item, arguments: list[str], probes: list[str]) -> bool:
    function = function_of(getattr(item, "function", None))
    names_a_clock = function is not None and not names_in(function.__code__).isdisjoint(probes)
    return names_a_clock or any(name in arguments for name in names_of_parameters(item))


def names_chance(item: pytest.Item) -> bool:
    function = function_of(getattr(item, "function", None))
    return function is not None and not names_in(function.__code__).isdisjoint(_CHANCE)


def has_set_up(item: pytest.Item) -> bool:
    """False for a plain function whose only fixtures are its parameters."""
    if type(item) is not pytest.Function or item.cls or any(mark.name != "parametrize" for mark in item.iter_markers()):
        return True
    fixtures = fixtures_declared(item)
    if fixtures is None or "request" in names_of_parameters(item):
        return True
    return any(function.__module__ != "_pytest.python" for function in fixtures.values())


def has_set_up_hooks(config: pytest.Config) -> bool:
    """Whether any but pytest's own code runs around each test."""
    hooks = (*config.hook.pytest_runtest_setup.get_hookimpls(), *config.hook.pytest_runtest_teardown.get_hookimpls())
    return not all(str(hook.function.__module__).startswith(("_pytest.", "pytest_cov.")) for hook in hooks)


class Vocabulary:
    """The names in a test, in its fixtures, and in the project's functions that those name."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._known: dict[object, set[str]] = {}

    def of_test(self, item: pytest.Item) -> set[str] | None:
        """`None` if its fixtures are not known, so that it may use any name."""
        fixtures = fixtures_declared(item)
        if fixtures is None:
            return None
        starts = [getattr(item, "function", None), *fixtures.values()]
        names = set(fixtures)
        if (test_class := getattr(item, "cls", None)) is not None:
            if test_class not in self._known:
                methods = (pair for base in test_class.__mro__ for pair in vars(base).items())
                helpers = [one for name, one in methods if type(one) is FunctionType and not name.startswith("test")]
                self._known[test_class] = self._of_all(helpers)
            names |= self._known[test_class]
        return names | self._of_all(starts)

    def _of_all(self, things: list[Any]) -> set[str]:
        functions = filter(None, map(function_of, things))
        return set().union(*(self._of_function(function) for function in functions if self._is_helper(function)))

    def _is_helper(self, function: FunctionType) -> bool:
        return self._loader.real(function.__code__.co_filename) in self._loader.loaded

    def _of_function(self, function: FunctionType) -> set[str]:
        if function not in self._known:
            names = self._known[function] = names_in(function.__code__)
            for name in list(names):
                named = function.__globals__.get(name)
                # Coverage tells what ran in a target, which is more exact.
                if type(named) is FunctionType and self._is_helper(named):
                    if self._loader.real(named.__code__.co_filename) not in self._loader.targets:
                        names |= self._of_function(named)
        return self._known[function]
