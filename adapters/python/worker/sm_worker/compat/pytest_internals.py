"""The private parts of pytest and its plugins that the worker uses, but for the rewriting of asserts."""

import sys
from collections.abc import Callable
from typing import Any

import pytest
from _pytest import runner
from _pytest.assertion import rewrite
from _pytest.fixtures import FixtureDef

from ..baseline.failure import summary
from . import check

_Node: Any = pytest.Item.__mro__[1]
_rewrite: Any = rewrite

_CAN_SHORTEN = check(
    "pytest", "shows failures", is_there=hasattr(_Node, "_repr_failure_py") and hasattr(rewrite, "_call_reprcompare")
)
_CAN_TEAR_DOWN = check("pytest", "tears down", is_there=hasattr(getattr(runner, "SetupState", None), "teardown_exact"))
_KNOWS_FIXTURES = check(
    "pytest",
    "keeps fixtures",
    is_there={"_fixtureinfo", "_request"}
    <= {*pytest.Function._initrequest.__code__.co_names} | {*pytest.Function.__init__.__code__.co_names}
    if hasattr(pytest.Function, "_initrequest")
    else False,
)
_FULL_RENDERERS = (_Node._repr_failure_py, _rewrite._call_reprcompare) if _CAN_SHORTEN else None


def _short_failure(node: object, excinfo: Any, style: str | None = None, **_options: object) -> Any:
    if style == "line" and _FULL_RENDERERS:
        # pytest takes the reason why a module is skipped out of this.
        return _FULL_RENDERERS[0](node, excinfo, style)
    return summary(excinfo.value)


def _no_diff(_operators: object, _results: object, explanations: list[str], _values: object) -> str:
    return explanations[0]


def render_failures(*, in_full: bool) -> None:
    """Tracebacks and diffs cost more than most tests do, and nobody reads a mutant's."""
    if _FULL_RENDERERS:
        _Node._repr_failure_py, _rewrite._call_reprcompare = _FULL_RENDERERS if in_full else (_short_failure, _no_diff)


def tear_down_all(session: pytest.Session) -> None:
    """Tears down the fixtures that are still set up, when no more tests will run."""
    if _CAN_TEAR_DOWN:
        session._setupstate.teardown_exact(None)
    else:
        session.config.hook.pytest_sessionfinish(session=session, exitstatus=pytest.ExitCode.INTERRUPTED)


def can_keep_fixtures() -> bool:
    """Whether `tear_down_to` and `finish_fixture` work."""
    return _CAN_TEAR_DOWN and hasattr(FixtureDef, "finish")


def tear_down_to(session: pytest.Session, following: pytest.Item) -> None:
    """Tears down what `following` does not share with the last test."""
    if _CAN_TEAR_DOWN:
        session._setupstate.teardown_exact(following)


def forget_run(item: pytest.Item) -> None:
    """Has the next run of a method get a new instance of its class, as its first did."""
    if getattr(item, "cls", None):
        vars(item).pop("_instance", None)
        vars(item)["_obj"] = None


def finish_fixture(definition: Any, request: Any) -> None:
    definition.finish(request)


def silence_terminal(config: pytest.Config) -> None:
    """Nobody reads the terminal report. Its plugin stays, since others ask for it."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    for hook in ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish"):
        for implementation in getattr(config.hook, hook).get_hookimpls():
            if implementation.plugin is terminal:
                implementation.function = lambda *_arguments: None


def switch_off_rerun_server() -> None:
    """Beside xdist, pytest-rerunfailures starts a thread to serve xdist's workers, even when there are none."""
    plugin: Any = sys.modules.get("pytest_rerunfailures")
    if hasattr(plugin, "HAS_PYTEST_HANDLECRASHITEM"):
        plugin.HAS_PYTEST_HANDLECRASHITEM = False


def fixtures_used(item: pytest.Item) -> list[object] | None:
    """The definitions of the fixtures that a test has used, those that it asked for as it ran too.

    `None` if that is not known.
    """
    request = getattr(item, "_request", None)
    if not _KNOWS_FIXTURES or (request and not hasattr(request, "_fixture_defs")):
        return None
    return [*request._fixture_defs.values()] if request else []


def fixtures_declared(item: pytest.Item) -> dict[str, Callable[..., object]] | None:
    """The function of each fixture that a test declares, by name. `None` if that is not known."""
    if not _KNOWS_FIXTURES:
        return None
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return {name: each[-1].func for name, each in definitions.items() if each}
