"""Lists the tests that pytest would collect from a file with no settings and no hooks at all."""

import ast
import inspect
import math
import os
import unittest
from collections.abc import Iterator, Sized
from typing import Any


def is_test_file(file: str) -> bool:
    name = os.path.basename(file)
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def marks_of(holder: object) -> list[Any]:
    """The marks that the source gives to a function, a class or a module."""
    marks = getattr(holder, "pytestmark", [])
    return [getattr(mark, "mark", mark) for mark in (marks if isinstance(marks, list | tuple) else [marks])]


def tests_in(holder: object, prefix: str = "") -> Iterator[str]:
    """The name of each test in a module or class that has been imported, once for each of its cases."""
    if not getattr(holder, "__test__", True):
        return
    for name in dir(holder):
        member = inspect.getattr_static(holder, name, None)
        if inspect.isclass(member):
            if _is_test_class(name, member) and not _is_test_case(holder):
                yield from tests_in(member, f"{prefix}{name}::")
        elif name.startswith("test") and inspect.isfunction(member) and not _is_switched_off(member):
            rows = [mark.args[1] for mark in marks_of(member) if mark.name == "parametrize" and len(mark.args) > 1]
            yield from [prefix + name] * math.prod(len(row) for row in rows if isinstance(row, Sized))


def _is_test_case(thing: object) -> bool:
    return inspect.isclass(thing) and issubclass(thing, unittest.TestCase)


def _is_test_class(name: str, member: Any) -> bool:
    has_constructor = member.__init__ is not object.__init__ or member.__new__ is not object.__new__
    is_plain = name.startswith("Test") and not has_constructor
    return (is_plain or _is_test_case(member)) and not inspect.isabstract(member)


def _is_switched_off(function: object) -> bool:
    return not getattr(function, "__test__", True) or hasattr(function, "_pytestfixturefunction")


def tests_written_in(file: str) -> list[str]:
    """The names of the tests that the source shows, for a file that was never imported."""
    try:
        with open(file, "rb") as stream:
            return [*_tests_among(ast.parse(stream.read()).body, "")]
    except (OSError, SyntaxError, ValueError):
        return []


def _tests_among(statements: list[ast.stmt], prefix: str) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) and statement.name.startswith("test"):
            yield prefix + statement.name
        elif isinstance(statement, ast.ClassDef):
            yield from _tests_among(statement.body, f"{prefix}{statement.name}::")
