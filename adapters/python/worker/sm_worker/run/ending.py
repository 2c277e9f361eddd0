"""What can still fail a run after its last test: the project's `pytest_sessionfinish`, and a thread that never ends."""

import inspect
import threading

import pytest

from ..baseline.failure import summary
from ..loading.loader import Loader


class Ending:
    """Only the project's own hooks are called. Those of installed plugins write reports, or expect a whole run."""

    def __init__(self, session: pytest.Session, loader: Loader) -> None:
        self._session, self._hook = session, None
        hooks = session.config.hook.pytest_sessionfinish.get_hookimpls()
        others = [hook.plugin for hook in hooks if not loader.has_loaded(inspect.getfile(hook.function))]
        if len(others) < len(hooks):
            self._hook = session.config.pluginmanager.subset_hook_caller("pytest_sessionfinish", others)

    def has_hooks(self) -> bool:
        return self._hook is not None

    def finish_session(self) -> str | None:
        """Says how the hooks failed, if they did."""
        if self._hook is None:
            return None
        self._session.exitstatus = pytest.ExitCode.OK
        try:
            self._hook(session=self._session, exitstatus=pytest.ExitCode.OK)
        except pytest.exit.Exception as error:
            return summary(error) if error.returncode else None
        except BaseException as error:  # noqa: BLE001 - whatever it raises makes pytest exit with an error.
            return summary(error)
        status = self._session.exitstatus
        return f"pytest_sessionfinish set the exit code {int(status)}" if status else None


def wait_for_threads() -> None:
    """Does what Python does before it exits: it tells thread pools to stop, and waits for all but daemon threads."""
    getattr(threading, "_shutdown", lambda: None)()
