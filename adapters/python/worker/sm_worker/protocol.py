"""The messages between the adapter and the worker, as lines of JSON. `src/pytest/protocol.rs` is the other side."""

import fcntl
import json
from _thread import RLock
from collections.abc import Callable
from select import select as _select
from typing import Any, Literal, NoReturn, TypedDict

from .unpatched import __builtins__, os  # noqa: F401

End = Literal["passed", "failed", "out-of-cpu", "not-built", "not-selected", "fault"]
Held = Literal["nothing", "private", "shared"]


class Sandbox(TypedDict):
    #: What stands for `/` in the copy, and the real folder that is copied.
    folder: str
    top: str
    has_own_databases: bool


class LoaderSettings(TypedDict):
    """The settings that child processes get too."""

    root: str
    sandbox: Sandbox
    scratch: str
    cache: str | None
    #: Where `sm doctor --fix` puts coverage.py and pytest.
    fallback: str
    #: The real paths of the modules that are measured and mutated.
    targets: list[str]


class Settings(LoaderSettings):
    """The first message to a worker."""

    mode: Literal["warm", "reload", "fresh"]
    measures: bool
    #: Whether it must wait for a word from the adapter before it reads any of the project's files.
    is_early: bool
    #: Whether the project's own runner is `manage.py test`.
    runs_django: bool
    #: For each test file with proposed tests in it, the scratch file that holds its text.
    candidates: dict[str, str]
    skip: list[str]
    sealed: list[str]
    #: The same for all the workers of one command.
    seed: str
    seeds_random: bool
    arguments: list[str]


class BaselineAssignment(TypedDict):
    assignment: Literal["baseline"]
    #: What makes a test a timing test, and the name of that operator.
    timing_operator: str
    timing_arguments: list[str]
    timing_probes: list[str]
    #: Whether a line has run if a child process ran it, even where the project's own coverage would not count it.
    follows_processes: bool
    #: The digests of the tests that need not run.
    known: list[str]


class Definition(TypedDict):
    """The one `def` that holds a mutant. `src/pytest/definition.rs` explains the fields."""

    name: str
    line: int
    text: str
    indent: str | None
    scopes: list[tuple[str, str]]
    loops: list[tuple[int, int]]
    loop_names: list[str]
    default: tuple[str, str] | None


class Change(TypedDict):
    file: str
    definition: Definition | None


class Mutant(Change):
    #: The scratch file that holds the whole mutated module.
    text: str


class Carried(Change):
    #: The indexes of the mutants that are in the definition.
    members: list[int]


class RunAssignment(TypedDict):
    assignment: Literal["run"]
    #: `None` is all the tests but those in `skip`.
    tests: list[str] | None
    skip: list[str]
    #: Flaky tests, whose failures do not count.
    tolerate: list[str]
    mutant: Mutant | None
    test_cpu_seconds: float | None
    #: Whether the fixtures that are set up already must be left for the leader.
    keeps_fixtures: bool
    counts_loop: str | None


class AdvanceAssignment(TypedDict):
    """A fork that is given this stays as the leader."""

    assignment: Literal["advance"]
    tests: list[str]
    tolerate: list[str]
    #: Whether they are any of the suite's tests, which leave the leader in its place.
    stays: bool
    carried: list[Carried]
    #: For child processes: the scratch file that holds each module with all that is carried in it.
    overlays: dict[str, str]


class LeaderRequest(TypedDict):
    assignment: Literal["fork", "dismiss"]


Assignment = BaselineAssignment | RunAssignment | AdvanceAssignment
LeaderAssignment = AdvanceAssignment | LeaderRequest


class RunReport(TypedDict, total=False):
    """The SDK's `RunReport`. The adapter finds out by itself whether the mutant was loaded."""

    end: End
    test: str | None
    detail: str
    ran: int
    turns: int
    loop_name: str | None
    not_carried: list[int]


class Failure(TypedDict, total=False):
    message: str
    expected: str
    actual: str
    assertion: str


class Test(TypedDict, total=False):
    """The SDK's `Test`."""

    id: str
    name: str
    file: str
    digest: str
    status: str
    kept_from_running: bool
    failure: Failure
    tags: list[str]
    seconds: float
    shared_seconds: float
    detected: list[str]
    exclusive: bool
    starts_processes: bool
    is_opaque: bool
    uses_chance: bool
    leaves_thread: bool
    held: Held


class Credit(TypedDict, total=False):
    """Who some lines ran for, as in the SDK's `Reach`."""

    at_load: bool
    tests: list[int]
    users: list[int]


class Context(Credit):
    lines: list[int]


class Function(TypedDict):
    """A function as Python's own parser sees it."""

    qualname: str
    line: int
    last_line: int


class Counts(TypedDict, total=False):
    #: The first and the last line of each.
    statements: list[tuple[int, int]]
    functions: list[Function]
    unreadable: str


class MeasuredModule(Counts):
    ran: list[int]
    #: The part of `ran` that the project's own coverage report would count.
    counted: list[int]
    contexts: list[Context]
    other_copy: str | None


class Measurement(TypedDict):
    tests: list[Test]
    modules: dict[str, MeasuredModule]
    tools: list[str]
    memory_bytes: int
    files_read: list[str]
    files_sought: list[str]
    folders_listed: list[str]
    test_files: list[str]
    #: Whether merely loading the project takes a file or a port.
    is_shared: bool
    offers_leader: bool
    warnings: list[str]


class Uncollected(TypedDict):
    name: str
    text: str


_encode = json.JSONEncoder().encode
_decode = json.JSONDecoder().decode


class Channel:
    """The socket that came as standard input, moved out of the tests' way. It has a method for each message."""

    def __init__(self) -> None:
        self._socket = fcntl.fcntl(0, fcntl.F_DUPFD_CLOEXEC, 100)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        self._lock = RLock()
        self._owner = os.getpid()
        #: Called before this process ends, however it comes to that.
        self.before_end: Callable[[], None] = lambda: None

    def is_closed(self) -> bool:
        """It may be asked only when no message is due."""
        return bool(_select([self._socket], [], [], 0)[0])

    def leave(self, code: int = 0) -> NoReturn:
        self.before_end()
        os._exit(code)

    def receive_settings(self) -> Settings:
        settings: Settings = self._receive()
        return settings

    def wait(self, seconds_so_far: float) -> None:
        self._send("waiting", seconds=seconds_so_far)
        self._receive()

    def receive_assignment_in_fork(self) -> Assignment:
        """Lets this fork speak. Forks that tests make stay silent."""
        self._owner = os.getpid()
        self._send("forked", pid=self._owner, parent=os.getppid())
        assignment: Assignment = self._receive()
        return assignment

    def receive_assignment_unforked(self) -> Assignment:
        self._send("cannot-fork")
        assignment: Assignment = self._receive()
        return assignment

    def receive_leader_assignment(self) -> LeaderAssignment:
        assignment: LeaderAssignment = self._receive()
        return assignment

    def pause(self, report: RunReport) -> None:
        self._send("done", report=report)

    def ending_starts(self) -> None:
        self._send("ending")

    def still_counting(self) -> None:
        self._send("counting")

    def test_starts(self, test: str | None) -> None:
        self._send("test", id=test)

    def fork_exited(self, pid: int, code: int) -> None:
        self._send("exited", pid=pid, code=code)

    def end_unforked(self) -> NoReturn:
        self._end("cannot-fork")

    def end_needing_reload(self) -> NoReturn:
        self._end("needs-reload")

    def end_missing(self, tool: str) -> NoReturn:
        self._end("missing", tool=tool)

    def end_uncollected(self, errors: list[Uncollected]) -> NoReturn:
        self._end("uncollected", errors=errors)

    def end_stopped(self, status: int) -> NoReturn:
        self._end("stopped", status=status)

    def end_in_fault(self, detail: str) -> NoReturn:
        self._end("fault", detail=printable(detail))

    def end_measured(self, measurement: Measurement) -> NoReturn:
        self._end("measured", **measurement)

    def end_run(self, report: RunReport) -> NoReturn:
        self._end("done", report=report)

    def _end(self, event: str, **fields: object) -> NoReturn:
        self.before_end()
        self._send(event, **fields)
        os._exit(0)

    def _send(self, event: str, **fields: object) -> None:
        if self._owner != os.getpid():
            return
        # The first line end closes whatever a killed fork left unfinished.
        line = f"\n{_encode({'event': event, **fields})}\n".encode()
        with self._lock:
            try:
                while line:
                    line = line[os.write(self._socket, line) :]
            except OSError:
                os._exit(1)

    def _receive(self) -> Any:
        """The adapter sends one message at a time, so nothing is read past its end."""
        parts = [b""]
        while not parts[-1].endswith(b"\n"):
            parts.append(os.read(self._socket, 1 << 16))
            if not parts[-1]:
                self.leave()
        return _decode(b"".join(parts).decode())


def printable(text: str, limit: int | None = 2000) -> str:
    """Text that JSON readers accept: lone surrogates are escaped."""
    return text[:limit].encode("utf-8", "backslashreplace").decode()
