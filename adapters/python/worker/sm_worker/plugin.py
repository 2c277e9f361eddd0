"""The pytest plugin that takes over the run.

A `warm` worker collects once and forks for each assignment. A `reload` worker forks before any target is
imported. A `fresh` worker does one assignment, as pytest would by hand. The leader is a fork of the `warm` worker.
Where loading opens a file or a port, the leader is a fork of the `reload` worker, and loads the project itself.
"""

import gc
import importlib
import os
import sys
from collections import Counter
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from . import compat, options
from .baseline.failure import is_own_fault, summary
from .baseline.lines import Lines
from .baseline.sealed import SealedTests
from .chance import Chance
from .compat import pytest_internals
from .protocol import AdvanceAssignment, BaselineAssignment, RunAssignment, Uncollected, printable
from .run import forking
from .run.calls import CallTracker
from .run.ending import Ending, LastHooks, wait_for_threads
from .run.leader import Leader
from .run.narrowing import Narrowing
from .run.runner import Run
from .run.swap import Swapper
from .start_up import StartUp
from .state import State

Wrapper = Generator[None, Any, None]

#: What pytest and the worker import on first use, which would otherwise be imported in every fork.
_LAZY_IMPORTS = ("bdb", "pdb", "getpass", "tokenize", "unittest", "difflib")


class Plugin:
    def __init__(self, start_up: StartUp) -> None:
        self._start_up = start_up
        self._channel = start_up.channel
        self._run: Run | None = None
        self._leader: Leader | None = None
        #: What a leader that is still loading the project is to do first.
        self._first_stride: AdvanceAssignment | None = None
        self._plugins: pytest.PytestPluginManager | None = None
        self._calls: CallTracker | None = None
        self._state: State | None = None
        self._ending: Ending | None = None
        self._uncollected: list[Uncollected] = []
        self._narrowing: Narrowing | None = None
        self._sealed = SealedTests(start_up.settings["sealed"]) if start_up.settings["sealed"] else None
        self._last_hooks = LastHooks(start_up.loader, start_up.settings["scratch"])
        self._channel.before_end = self._last_hooks.run
        #: Other plugins, to be registered with this one.
        self.helpers: list[object] = [*filter(None, [self._sealed]), self._last_hooks]
        if start_up.settings["seeds_random"]:
            self.helpers.append(chance := Chance(start_up.settings["seed"]))
            chance.install()
        if start_up.mode == "reload":
            start_up.call_before_project(self._fork_before_the_project)

    def begin(self, assignment: RunAssignment) -> Run:
        self._run = Run(assignment, self._start_up, self._calls)
        return self._run

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        self._plugins = pluginmanager

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        options.switch_off(early_config.known_args_namespace, self._start_up.settings["seed"])
        self._start_up.watch_threads()
        yield

    def _fork_before_the_project(self) -> None:
        """All that pytest does before it first touches a target or a test file need not be done in each fork."""
        if not forking.can_fork():
            self._channel.end_unforked()
        self._prepare_forks()
        assignment = forking.serve(self._channel)
        if assignment["assignment"] == "advance":
            self._first_stride, self._start_up.mode = assignment, "warm"
            # The swapper must find every function.
            gc.unfreeze()
            return
        assert assignment["assignment"] == "run"
        self.begin(assignment).start_before_import()
        if assignment["tests"] and assignment["narrows"]:
            self._narrowing = Narrowing(assignment["tests"], skips_other_files=assignment["skips_other_files"])

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._start_up.reach_project()
        if self._run and self._run.loading is not None and (file := collector.getparent(pytest.Module)):
            self._run.loading = printable(os.path.relpath(file.path, self._start_up.loader.root))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        if self._run:
            self._run.loading = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        is_skipped = self._narrowing and self._narrowing.skips(collector)
        return pytest.CollectReport(collector.nodeid, "passed", None, []) if is_skipped else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if self._narrowing and not self._narrowing.wants(f"{collector.nodeid}::{name}") else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options.switch_off(config.option, self._start_up.settings["seed"])
        pytest_internals.switch_off_rerun_server()
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            text = printable(report.longreprtext[-3000:], 3000)
            if self._run:
                self._run.finish("failed", text.strip().rpartition("\n")[2].removeprefix("E").strip())
            self._uncollected.append({"name": printable(report.nodeid), "text": text})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        self._start_up.hooks.ports.next_test()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._run:
            self._run.see(report)
        elif self._leader:
            self._leader.see(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = self._by_id(session.items)
        pytest_internals.silence_terminal(session.config)
        self._start_up.restore_collector()
        if self._start_up.mode == "reload" and self._run and self._run.leaves_tests_out:
            self._state = State(self._start_up.loader)
        order = dict(zip(items, [*items.values()][1:], strict=False))
        ending = Ending(session, self._start_up.loader, self._last_hooks)
        # A hook that stops what loading has started must not do so in one fork of many.
        if self._start_up.mode == "reload" or not self._start_up.has_started_a_process:
            self._ending = ending
        elif ending.has_hooks():
            compat.warnings.append("loading the tests starts a process, so pytest_sessionfinish can kill no mutant")
        if self._calls:
            self._calls.look_at_hooks(session.config)
        run = self._run or self._serve(items, session)
        run.run_tests(items, order, session, self._state)
        if self._start_up.mode != "fresh":
            run.end(self._ending)
        return True

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._run:
            self._run.finish("fault", summary(excinfo.value))
        if is_own_fault(excinfo.value):
            self._channel.end_in_fault(summary(excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._run:
            is_clean = getattr(excinfo.value, "returncode", None) == 0
            self._run.finish("passed" if is_clean else "failed", summary(excinfo.value))

    def end(self, status: int) -> NoReturn:
        """pytest has returned, as it does only in a fresh run or after an error."""
        if self._run is None:
            sys.stdout.flush()
            sys.stderr.flush()
            self._channel.end_stopped(status)
        if status in (0, 5):
            wait_for_threads()
        self._run.finish("passed" if status in (0, 5) else "failed", f"pytest exited with {status}")

    def _by_id(self, items: list[pytest.Item]) -> dict[str, pytest.Item]:
        """A test's id is a count and its node id, without its parameters: those may hold the time, or an address."""
        seen: Counter[str] = Counter()
        found = {}
        for item in items:
            case = getattr(item, "callspec", None)
            name = item.nodeid.removesuffix(f"[{case.id}]") if case else item.nodeid
            seen[name] += 1
            found[printable(f"{seen[name]}:{name}", None)] = item
        skip = set(self._start_up.settings["skip"])
        return {test: item for test, item in found.items() if test not in skip}

    def _serve(self, items: dict[str, pytest.Item], session: pytest.Session) -> Run:
        """Waits for assignments, once the tests are collected. Returns in a fork that has a run to do."""
        start_up = self._start_up
        if self._uncollected:
            self._channel.end_uncollected(self._uncollected)
        if self._first_stride:
            self._state, leaders_swapper = State(start_up.loader), Swapper(start_up.loader)
            gc.freeze()
            return self._take(self._first_stride, items, session, leaders_swapper)
        is_holding = start_up.is_shared or start_up.has_written and forking.holds_files()
        will_fork = not is_holding and forking.can_fork()
        if not will_fork and start_up.loader.targets:
            cause = "opens a file or a port" if is_holding else "may start a thread"
            compat.warnings.append(f"loading the tests {cause}, so mutants take a slower way")
        at_load = start_up.finish_loading(will_fork=will_fork)
        self._state = State(start_up.loader)
        swapper = Swapper(start_up.loader) if will_fork else None
        if swapper:
            for item in items.values():
                # pytest keeps this once it is worked out, which each fork would otherwise do.
                _ = item.location
            self._prepare_forks().look_at_hooks(session.config)
        assignment = forking.serve(self._channel) if swapper else self._channel.receive_assignment_unforked()
        if assignment["assignment"] == "baseline":
            self._measure(assignment, items, session, at_load, swapper)
        assert swapper is not None
        start_up.hooks.on_read = None
        start_up.lookups.is_listening = False
        start_up.hooks.listen_for_code_taken(None)
        return self._take(assignment, items, session, swapper)

    def _take(
        self,
        assignment: AdvanceAssignment | RunAssignment,
        items: dict[str, pytest.Item],
        session: pytest.Session,
        swapper: Swapper,
    ) -> Run:
        if assignment["assignment"] == "advance":
            assert self._state is not None
            self._leader = Leader(self._start_up, items, session, (self._state, swapper, self._calls))
            assignment = self._leader.lead(assignment)
        run = self.begin(assignment)
        run.swap_in(swapper)
        return run

    def _measure(
        self,
        assignment: BaselineAssignment,
        items: dict[str, pytest.Item],
        session: pytest.Session,
        at_load: Lines,
        swapper: Swapper | None,
    ) -> NoReturn:
        from .baseline.counting import count_meanwhile
        from .baseline.digests import Digests
        from .baseline.plugin import Baseline
        from .baseline.report import measurement

        assert self._state is not None
        loader = self._start_up.loader
        if swapper and loader.targets and not assignment["known"]:
            count_meanwhile(loader.targets, self._start_up.settings["fallback"], loader.store)
        # A copy of the leader would lack the threads that loading has started.
        can_be_copied = swapper is not None or forking.can_fork()
        pytest_internals.render_failures(in_full=True)
        may_monitor = not (swapper and swapper.has_suspended)
        digests = Digests(items, loader)
        baseline = Baseline(self._start_up, items, self._state, may_monitor=may_monitor)
        known = set(assignment["known"])
        for test in baseline.tests:
            test.digest = digests.of(test.id, test.item)
            test.status = "known" if test.digest in known else test.status
        in_tests = baseline.run(session)
        measured = measurement(self._start_up, assignment, baseline.tests, at_load, in_tests)
        measured["test_files"] = digests.test_files()
        measured["offers_leader"] = can_be_copied and pytest_internals.can_borrow()
        if self._ending and loader.targets:
            # A mutant may do outside the sandbox what this does.
            self._ending.finish_session()
        if self._sealed:
            self._sealed.account_for_all(measured["tests"], [*items.values()], loader.root)
        self._channel.end_measured(measured)

    def _prepare_forks(self) -> CallTracker:
        for name in _LAZY_IMPORTS:
            importlib.import_module(name)
        assert self._plugins is not None
        self._calls = CallTracker(self._start_up.loader)
        self._plugins.register(self._calls)
        pytest_internals.render_failures(in_full=False)
        os.register_at_fork(before=lambda: self._run.hear_fork() if self._run else None)
        return self._calls
