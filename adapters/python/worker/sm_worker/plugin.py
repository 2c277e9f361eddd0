"""The pytest plugin that takes over the run.

A `warm` worker collects once and forks for each job. A `reload` worker forks before the project is
imported. A `fresh` worker does one job, as pytest would by hand.
"""

import importlib
import os
import platform
import resource
import signal
import sys
from collections import Counter
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from . import forking, options
from .channel import Message, printable
from .entered import Entered
from .failure import render_failures, summary
from .narrowing import Narrowing
from .start_up import StartUp
from .state import State
from .swap import Swapper
from .trial import Trial

Wrapper = Generator[None, Any, None]

#: What pytest and the worker import on first use, which would otherwise be imported in every fork.
_LAZY_IMPORTS = ("bdb", "pdb", "getpass", "tokenize", "unittest", "difflib")


class Plugin:
    def __init__(self, start_up: StartUp) -> None:
        self._start_up = start_up
        self._channel = start_up.channel
        self._trial: Trial | None = None
        self._entered: Entered | None = None
        self._state: State | None = None
        self._uncollected: list[Message] = []
        self._narrowing: Narrowing | None = None
        forking.watch_seed()
        if start_up.mode == "reload":
            start_up.before_project = self._fork_before_the_project

    def begin(self, job: Message) -> Trial:
        self._trial = Trial(job, self._channel, self._start_up.loader, self._start_up.sharing, self._entered)
        return self._trial

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        options.switch_off(early_config.known_args_namespace)
        self._start_up.watch_threads()
        yield

    def _fork_before_the_project(self) -> None:
        """All that pytest does before it first touches the project need not be done in each fork."""
        if not forking.can_fork():
            self._channel.finish("cannot-fork")
        self._prepare_forks()
        job = forking.serve(self._channel)
        self.begin(job).start_before_import()
        if job["tests"] and job["narrows"]:
            self._narrowing = Narrowing(job["tests"])

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._start_up.reach_project()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if self._narrowing and not self._narrowing.wants(f"{collector.nodeid}::{name}") else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options.switch_off(config.option)
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            text = printable(report.longreprtext[-3000:], 3000)
            if self._trial:
                self._trial.finish("failed", text.strip().rpartition("\n")[2].removeprefix("E").strip())
            self._uncollected.append({"name": printable(report.nodeid), "text": text})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._trial:
            self._trial.see(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = self._by_id(session.items)
        _silence(session.config)
        self._start_up.restore_collector()
        if self._start_up.mode == "reload":
            self._state = State(self._start_up.loader)
        trial = self._trial or self._serve(items, session)
        trial.run(items, session, self._state)
        if self._start_up.mode != "fresh":
            trial.finish("passed")
        return True

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._trial:
            self._trial.finish("fault", summary(excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._trial:
            is_clean = getattr(excinfo.value, "returncode", None) == 0
            self._trial.finish("passed" if is_clean else "failed", summary(excinfo.value))

    def end(self, status: int) -> NoReturn:
        """pytest has returned, as it does only in a fresh run or after an error."""
        if self._trial is None:
            sys.stdout.flush()
            sys.stderr.flush()
            self._channel.finish("stopped", status=status)
        self._trial.finish("passed" if status in (0, 5) else "failed", f"pytest exited with {status}")

    def _by_id(self, items: list[pytest.Item]) -> dict[str, pytest.Item]:
        seen: Counter[str] = Counter()
        found = {}
        for item in items:
            seen[item.nodeid] += 1
            found[printable(f"{seen[item.nodeid]}:{item.nodeid}", sys.maxsize)] = item
        skip = set(self._start_up.settings["skip"])
        return {test: item for test, item in found.items() if test not in skip}

    def _serve(self, items: dict[str, pytest.Item], session: pytest.Session) -> Trial:
        start_up = self._start_up
        if self._uncollected:
            self._channel.finish("uncollected", errors=self._uncollected)
        will_fork = not start_up.is_shared and forking.can_fork()
        at_load = start_up.finish_loading(will_fork=will_fork)
        self._state = State(start_up.loader)
        if not will_fork:
            self._channel.send("cannot-fork")
            job, swapper = self._channel.receive(), None
        else:
            swapper = Swapper(start_up.loader)
            for item in items.values():
                # pytest keeps this once it is worked out, which each fork would otherwise do.
                _ = item.location
            self._prepare_forks()
            job = forking.serve(self._channel)
        if "timing" in job or swapper is None:
            from .baseline import Baseline

            render_failures(in_full=True)
            baseline = Baseline(start_up, items, self._state, may_monitor=not (swapper and swapper.has_suspended))
            baseline.run(session, self._channel)
            report = baseline.report(at_load, job["timing"])
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            tools = {"python": platform.python_version(), "pytest": pytest.__version__, "memory": memory}
            self._channel.finish("measured", **report, **tools, **start_up.files())
        start_up.sharing.on_read = None
        trial = self.begin(job)
        trial.swap_in(swapper)
        return trial

    def _prepare_forks(self) -> None:
        for name in _LAZY_IMPORTS:
            importlib.import_module(name)
        self._entered = Entered(self._start_up.loader)
        render_failures(in_full=False)
        # The adapter sends this before it kills a fork that has passed a limit.
        signal.signal(signal.SIGXCPU, lambda *_: self._trial and self._trial.finish("fault", "stopped"))
        os.register_at_fork(before=lambda: self._trial.hear_fork() if self._trial else None)


def _silence(config: pytest.Config) -> None:
    """Nobody reads the terminal report. Its plugin stays, since others ask for it."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    for hook in ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish"):
        for implementation in getattr(config.hook, hook).get_hookimpls():
            if implementation.plugin is terminal:
                implementation.function = lambda *_arguments: None
