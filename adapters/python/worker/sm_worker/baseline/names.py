"""The names that a test's code uses, which tell whether it is a timing test, and whether it draws on chance."""

import inspect
from types import CodeType, FunctionType
from typing import Any

import pytest

from ..compat.pytest_internals import fixtures_declared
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
