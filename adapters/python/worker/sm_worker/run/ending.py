"""What can still fail a run after its last test: the project's hooks, and a thread that never ends."""

import atexit
import contextlib
import inspect
import threading
from collections.abc import Callable

import pytest

from ..baseline.failure import summary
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

    def run(self) -> None:
        """Calls those that have not been called. A failure changes nothing."""
        if self._process != os.getpid():
            return
        self._process = 0
        if session := self._session:
            hooks = _own_hooks(session.config, "pytest_sessionfinish", self._loader)
            _failure_of(hooks, session=session, exitstatus=session.exitstatus)
        if config := self._config:
            _failure_of(_own_hooks(config, "pytest_unconfigure", self._loader), config=config)
        with contextlib.suppress(BaseException):
            atexit._run_exitfuncs()


class Ending:
    """Only the project's own hooks are called. Those of installed plugins write reports, or expect a whole run."""

    def __init__(self, session: pytest.Session, loader: Loader, last_hooks: LastHooks) -> None:
        self._session, self._last_hooks = session, last_hooks
        self._finish = _own_hooks(session.config, "pytest_sessionfinish", loader)
        # This is where a project stops the threads that loading has started. A process with those has no forks.
        has_threads = threading.active_count() > 1
        self._unconfigure = _own_hooks(session.config, "pytest_unconfigure", loader) if has_threads else None

    def has_hooks(self) -> bool:
        return self._finish is not None

    def finish_session(self) -> str | None:
        """Says how the hooks failed, if they did."""
        session = self._session
        session.exitstatus = pytest.ExitCode.OK
        self._last_hooks.pytest_sessionfinish()
        if self._unconfigure:
            self._last_hooks.pytest_unconfigure()
        failures = [
            _failure_of(self._finish, session=session, exitstatus=pytest.ExitCode.OK),
            f"pytest_sessionfinish set the exit code {int(session.exitstatus)}" if session.exitstatus else None,
            _failure_of(self._unconfigure, config=session.config),
        ]
        return next(filter(None, failures), None)


def _failure_of(hook: Callable[..., object] | None, **arguments: object) -> str | None:
    try:
        if hook:
            hook(**arguments)
    except pytest.exit.Exception as error:
        return summary(error) if error.returncode else None
    except BaseException as error:  # noqa: BLE001 - whatever it raises makes pytest exit with an error.
        return summary(error)
    return None


def _own_hooks(config: pytest.Config, name: str, loader: Loader) -> Callable[..., object] | None:
    """Calls the project's own hooks of this name. `None` if it has none."""
    hooks = getattr(config.hook, name).get_hookimpls()
    others = [hook.plugin for hook in hooks if not loader.has_loaded(inspect.getfile(hook.function))]
    return config.pluginmanager.subset_hook_caller(name, others) if len(others) < len(hooks) else None


def wait_for_threads() -> None:
    """Does what Python does before it exits: it tells thread pools to stop, and waits for all but daemon threads."""
    getattr(threading, "_shutdown", lambda: None)()
