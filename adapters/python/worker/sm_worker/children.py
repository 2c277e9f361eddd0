"""Mutants and coverage in the processes that tests start. They talk to the worker through files."""

from __future__ import annotations

import builtins
import marshal
import os as real_os
import sys
from _frozen_importlib_external import SourceFileLoader
from io import FileIO

from .guard import asking
from .guard.hooks import Hooks
from .loading.loader import Loader
from .unpatched import __builtins__, os  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .baseline.lines import Lines, Recorder
    from .protocol import LoaderSettings

_IMPORT = builtins.__import__
#: Modules of which a process must not have two copies.
_STATEFUL = ("atexit", "coverage", "encodings", "importlib", "signal", "sm_worker", "threading", "warnings")
_HOME = os.path.dirname(os.path.dirname(__file__))
_SITE = os.path.join(_HOME, "site")
_SETTINGS = os.path.join(_HOME, "settings")
_INSTRUCTIONS = os.path.join(_HOME, "instructions")
_NOTES = os.path.join(_HOME, "notes")
_LOADED = os.path.join(_HOME, "loaded")
_LINES = os.path.join(_HOME, "lines")
#: The descriptor of the instructions, which are written before each test.
_instructions = -1


def _open(path: str) -> FileIO:
    """It does not truncate, as another worker may be reading, and `marshal` ignores what follows a value."""
    return FileIO(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w")


def _write(path: str, value: Any) -> None:
    with _open(path) as stream:
        stream.write(marshal.dumps(value))


def _read(path: str) -> Any:
    try:
        with FileIO(path) as stream:
            return marshal.loads(stream.readall())
    except (OSError, EOFError, ValueError):
        return None


def private_folders(settings: LoaderSettings) -> list[str]:
    """The folders that are sm's own, in which tests may do as they like."""
    return [folder for folder in (settings["scratch"], settings["cache"]) if folder]


def prepare(settings: LoaderSettings) -> None:
    """Makes Python processes that are started from now on call `enter`."""
    import fcntl

    global _instructions
    with _open(_INSTRUCTIONS) as stream:
        _instructions = fcntl.fcntl(stream, fcntl.F_DUPFD_CLOEXEC, 100)
    inherited = ("root", "sandbox", "scratch", "cache", "fallback", "targets")
    _write(_SETTINGS, {name: value for name, value in settings.items() if name in inherited})
    os.makedirs(_LINES, exist_ok=True)
    os.environ["PYTHONPATH"] = _with_site(os.environ.get("PYTHONPATH"))


def _with_site(paths: str | None) -> str:
    return paths if paths and _SITE in paths.split(os.pathsep) else os.pathsep.join(filter(None, [_SITE, paths]))


def reach_other_environments() -> None:
    """Has a Python child call `enter` even if a test gives it variables of its own, and no `PYTHONPATH` of ours."""
    import subprocess
    from functools import wraps

    start = subprocess.Popen.__init__

    @wraps(start)
    def start_with_site(process: Any, args: Any, *more: Any, **options: Any) -> None:
        given = os.environ if options.get("env") is None else options["env"]
        if _is_python(args, given) and (paths := _with_site(given.get("PYTHONPATH"))) != given.get("PYTHONPATH"):
            options["env"] = {**given, "PYTHONPATH": paths, "SM_SANDBOX": asking.FOLDER}
        start(process, args, *more, **options)

    subprocess.Popen.__init__ = start_with_site  # type: ignore[method-assign,assignment]


def _is_python(command: Any, variables: Any) -> bool:
    """Whether it starts this interpreter, or a script beside that. Another program may be run to show its variables."""
    program = str(command[0] if isinstance(command, (list, tuple)) and command else command)
    is_near = os.path.dirname(program) == os.path.dirname(sys.executable)
    return all(isinstance(name, str) for name in variables) and (is_near or "python" in os.path.basename(program))


def instruct(*, overlays: dict[str, str] | None = None, context: str | None = None) -> None:
    """Tells children what to serve, or under which context to record their lines. Their notes start anew."""
    os.pwrite(_instructions, marshal.dumps((overlays or {}, context)), 0)
    if os.access(_NOTES, os.F_OK):
        os.remove(_NOTES)


def mark_loaded() -> None:
    """Leaves word for the adapter that the mutant is in place. It gets there even if this process then hangs."""
    _open(_LOADED).close()


def _note(kind: str, text: str = "") -> None:
    with FileIO(_NOTES, "a") as stream:
        stream.write(marshal.dumps((kind, text)))


def notes() -> list[tuple[str, str]]:
    """What children have said since their last instructions.

    Its kinds are `entered`, `process`, `shared` and `read`.
    """
    found: list[tuple[str, str]] = []
    if not os.access(_NOTES, os.F_OK):
        return found
    try:
        with FileIO(_NOTES) as stream:
            while True:
                found.append(marshal.load(stream))
    except (OSError, EOFError, ValueError):
        return found


def recorded_lines() -> list[Lines]:
    return [lines for name in sorted(os.listdir(_LINES)) if (lines := _read(os.path.join(_LINES, name)))]


def enter() -> None:
    """Runs in a child process, before any of its own code."""
    settings = _read(_SETTINGS)
    overlays, context = _read(_INSTRUCTIONS) or ({}, None)
    loader = Loader(settings)
    loader.overlays = overlays

    def on_target(file: str) -> None:
        nonlocal context
        if context is not None:
            first, context = context, None
            _unnoticed(lambda: record_until_exit(loader, settings["fallback"], first))

    loader.on_target, loader.on_overlay = on_target, mark_loaded
    loader.install()
    hooks = Hooks(settings["sandbox"]["folder"], private_folders(settings))
    if context is not None:
        _note("entered")
        hooks.on_read = lambda file: None if file.startswith(_HOME) or file.endswith(".pyc") else _note("read", file)
        hooks.on_activity = lambda activity: _note(activity) if activity in ("process", "shared") else None
    if context is not None or asking.FOLDER:
        hooks.install()
    _run_script_through(loader)


def _unnoticed(work: Callable[[], object]) -> None:
    """A test may start a process just to see what it imports, so coverage.py's imports must not show."""
    before, theirs = set(sys.modules), builtins.__import__
    builtins.__import__ = _IMPORT
    try:
        work()
    finally:
        builtins.__import__ = theirs
        for name in set(sys.modules) - before:
            if name.partition(".")[0] not in _STATEFUL and not name.startswith("_"):
                del sys.modules[name]


def _run_script_through(loader: Loader) -> None:
    """`python script.py` reads its script without any loader, so a target is run from the event just before."""

    def run(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "cpython.run_file":
            return
        path = arguments[0]
        file, main = loader.real(path), vars(sys.modules["__main__"])
        code = loader.compile(file, path, "plain", lambda source: compile(source, path, "exec", dont_inherit=True))
        main.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        loader.announce(file)
        try:
            exec(code, main)
        except Exception as error:  # noqa: BLE001 - it is shown as Python would, without this frame.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error, error.__traceback__)
            sys.exit(1)
        sys.exit()

    if getattr(sys, "argv", None) and loader.real(sys.argv[0]) in loader.targets:
        run.__cantrace__ = True  # type: ignore[attr-defined]
        sys.addaudithook(run)


def _spanning(lines: Lines) -> Lines:
    """A process may serve each test until the one that is running now. Its context becomes `first-last`."""
    last = (_read(_INSTRUCTIONS) or [None])[-1] or ""
    return {file: {f"{first}-{last}": ran for first, ran in contexts.items()} for file, contexts in lines.items()}


def record_until_exit(loader: Loader, fallback: str, context: str) -> Recorder:
    import atexit
    import signal
    import threading

    from .baseline.lines import Recorder

    recorder, owner, leave = Recorder(loader.targets, fallback, context), os.getpid(), real_os._exit

    def save() -> None:
        nonlocal owner
        if owner == os.getpid():
            # A pool ends its workers just as they are leaving.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            owner = 0
            _unnoticed(lambda: _write(os.path.join(_LINES, os.urandom(8).hex()), _spanning(recorder.finish())))

    def save_and_leave(code: int) -> None:
        save()
        leave(code)

    def save_and_die(number: int, _frame: object) -> None:
        save()
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        os.kill(os.getpid(), number)

    atexit.register(save)
    real_os._exit = save_and_leave  # type: ignore[assignment]
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, save_and_die)
    return recorder
