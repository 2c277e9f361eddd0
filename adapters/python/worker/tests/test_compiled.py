import ast
import inspect
from types import SimpleNamespace

import pytest
from sm_worker.baseline.compiled import Compiled
from sm_worker.guard.hooks import Hooks


def area(side):
    return side * side


@pytest.mark.parametrize(
    ("deed", "is_compiled"),
    [
        ("ast.parse(inspect.getsource(area))", True),
        ("exec(inspect.getsource(area), {})", True),
        ("exec(inspect.getsource(area).replace('area', 'quick'), {})", True),
        ("inspect.getsourcelines(area)", False),
        ("inspect.getsourcelines(area), ast.parse('def other(): pass')", False),
        ("ast.parse('def area(): pass')", False),
    ],
)
def test_a_function_is_compiled_again_only_if_the_reader_of_its_source_parses_that(deed, is_compiled):
    compiled = Compiled(SimpleNamespace(spellings={__file__: "target"}, is_installed=lambda path: path == "<tool>"))
    hooks, code = Hooks("/nowhere", []), compile(deed, "<tool>", "exec")
    hooks._events.clear()
    hooks.install()
    hooks.listen_for_compilers(compiled)
    try:
        exec(code, {"__name__": "tool", "ast": ast, "inspect": inspect, "area": area})
    finally:
        hooks.listen_for_compilers(None)
    assert bool(compiled.lines["target"]) == is_compiled
