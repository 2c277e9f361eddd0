"""What comes after the last test: the project's hooks, and its threads."""

import atexit
import contextlib
import inspect
import threading
from collections.abc import Callable

import pytest

from ..loading.loader import Loader
from ..unpatched import __builtins__, os  # noqa: F401


class LastHooks:
    """A pytest plugin. However a run ends, the process that called `pytest_configure` calls the hooks that undo it."""

    def __init__(self, loader: Loader, scratch: str) -> None:
        self._loader, self._sign = loader, os.path.join(scratch, "has-last-hooks")
        self._config: pytest.Config | None = None
        self._session: pytest.Session | None = None
        self._process = 0

    def pytest_plugin_registered(self, plugin: object) -> None:
        """Tells the adapter not to kill a worker that is still loading."""
        is_own = inspect.ismodule(plugin) and self._loader.has_loaded(str(vars(plugin).get("__file__")))
        if is_own and not vars(plugin).keys().isdisjoint(("pytest_sessionfinish", "pytest_unconfigure")):
            os.close(os.open(self._sign, os.O_WRONLY | os.O_CREAT, 0o600))

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._config, self._process = config, os.getpid()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._session = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        self._config = None

    def finish_session(self) -> None:
        if session := self._session:
            self._session = None
            _call(
                _own_hooks(session.config, "pytest_sessionfinish", self._loader),
                session=session,
                exitstatus=session.exitstatus,
            )

    def run(self) -> None:
        """Calls those that have not been called. A failure changes nothing."""
        if self._process != os.getpid():
            return
        self._process = 0
        self.finish_session()
        if config := self._config:
            _call(_own_hooks(config, "pytest_unconfigure", self._loader), config=config)
        with contextlib.suppress(BaseException):
            atexit._run_exitfuncs()


def _call(hook: Callable[..., object] | None, **arguments: object) -> None:
    with contextlib.suppress(BaseException):
        if hook:
            hook(**arguments)


def _own_hooks(config: pytest.Config, name: str, loader: Loader) -> Callable[..., object] | None:
    """Calls the project's own hooks of this name. `None` if it has none."""
    hooks = getattr(config.hook, name).get_hookimpls()
    others = [hook.plugin for hook in hooks if not loader.has_loaded(inspect.getfile(hook.function))]
    return config.pluginmanager.subset_hook_caller(name, others) if len(others) < len(hooks) else None


def wait_for_threads() -> None:
    """Does what Python does before it exits: it tells thread pools to stop, and waits for all but daemon threads."""
    getattr(threading, "_shutdown", lambda: None)()
