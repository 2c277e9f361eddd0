"""The pytest plugin that takes over the run.

A `warm` worker collects once and forks for each assignment. A `reload` worker forks before any target is
imported. A `fresh` worker does one assignment, as pytest would by hand. The leader is a fork of the `warm` worker.
Where loading opens a file or a port, the leader is a fork of the `reload` worker, and loads the project itself.
"""

import gc
import importlib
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
from .protocol import BaselineAssignment, RunAssignment, Uncollected, printable
from .run import forking
from .run.ending import LastHooks, wait_for_threads
from .run.leader import Leader
from .run.runner import Run
from .run.swap import Swapper
from .start_up import StartUp

Wrapper = Generator[None, Any, None]

#: What pytest and the worker import on first use, which would otherwise be imported in every fork.
_LAZY_IMPORTS = ("bdb", "pdb", "getpass", "tokenize", "unittest", "difflib")


class Plugin:
    def __init__(self, start_up: StartUp) -> None:
        self._start_up = start_up
        self._channel = start_up.channel
        self._run: Run | None = None
        self._leader: Leader | None = None
        self._uncollected: list[Uncollected] = []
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
        self._run = Run(assignment, self._start_up)
        return self._run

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
            # The swapper must find every function.
            gc.unfreeze()
            self._leader = Leader(self._start_up, Swapper(self._start_up.loader), assignment)
            return
        assert assignment["assignment"] == "run"
        self.begin(assignment).start_before_import()

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._start_up.reach_project()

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
            if self._leader:
                self._leader.fail_to_load(text)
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
        order = dict(zip(items, [*items.values()][1:], strict=False))
        run = self._run or self._serve(items, session)
        run.run_tests(items, order, session)
        if self._start_up.mode != "fresh":
            run.finish("passed")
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
        if self._run is None and self._leader:
            self._leader.fail_to_load(f"pytest exited with {status}")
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
        if self._leader:
            self._leader.swapper.follow_tests()
            gc.freeze()
            return self._swap_in(self._leader.lead(items, session), self._leader.swapper)
        is_holding = start_up.is_shared or forking.holds_connections() or start_up.has_written and forking.holds_files()
        will_fork = not is_holding and forking.can_fork()
        if not will_fork and start_up.loader.targets:
            cause = "opens a file or a port" if is_holding else "may start a thread"
            compat.warnings.append(f"loading the tests {cause}, so mutants take a slower way")
        at_load = start_up.finish_loading(will_fork=will_fork)
        swapper = Swapper(start_up.loader) if will_fork else None
        if swapper:
            for item in items.values():
                # pytest keeps this once it is worked out, which each fork would otherwise do.
                _ = item.location
            self._prepare_forks()
        assignment = forking.serve(self._channel) if swapper else self._channel.receive_assignment_unforked()
        if assignment["assignment"] == "baseline":
            self._measure(assignment, items, session, at_load, swapper)
        assert swapper is not None
        start_up.follow_runs()
        if assignment["assignment"] == "advance":
            self._leader = Leader(start_up, swapper, assignment)
            assignment = self._leader.lead(items, session)
        return self._swap_in(assignment, swapper)

    def _swap_in(self, assignment: RunAssignment, swapper: Swapper) -> Run:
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

        loader = self._start_up.loader
        if swapper and loader.targets and not assignment["known"]:
            count_meanwhile(loader.targets, self._start_up.settings["fallback"], loader.store)
        # A copy of the leader would lack the threads that loading has started.
        can_be_copied = swapper is not None or forking.can_fork()
        pytest_internals.render_failures(in_full=True)
        may_monitor = not (swapper and swapper.has_suspended)
        digests = Digests(items, loader)
        baseline = Baseline(self._start_up, items, may_monitor=may_monitor)
        known = set(assignment["known"])
        for test in baseline.tests:
            test.digest = digests.of(test.id, test.item)
            test.status = "known" if test.digest in known else test.status
        in_tests = baseline.run(session)
        measured = measurement(self._start_up, assignment, baseline.tests, at_load, in_tests)
        measured["test_files"] = digests.test_files()
        measured["offers_leader"] = can_be_copied and pytest_internals.can_keep_fixtures()
        # A mutant may do outside the sandbox what these hooks do. One that stops what loading has started must wait.
        if loader.targets and not self._start_up.has_started_a_process:
            self._last_hooks.finish_session()
        if self._sealed:
            self._sealed.account_for_all(measured["tests"], [*items.values()], loader.root)
        self._channel.end_measured(measured)

    def _prepare_forks(self) -> None:
        for name in _LAZY_IMPORTS:
            importlib.import_module(name)
        pytest_internals.render_failures(in_full=False)
