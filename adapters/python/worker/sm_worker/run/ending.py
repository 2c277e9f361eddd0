"""What can still fail a run after its last test: the project's hooks, and a thread that never ends."""

import inspect
import threading
from collections.abc import Callable

import pytest

from ..baseline.failure import summary
from ..loading.loader import Loader


class Ending:
    """Only the project's own hooks are called. Those of installed plugins write reports, or expect a whole run."""

    def __init__(self, session: pytest.Session, loader: Loader) -> None:
        self._session = session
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
