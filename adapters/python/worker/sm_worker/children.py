"""Mutants and coverage in the processes that tests start. They talk to the worker through files."""

from __future__ import annotations

import builtins
import marshal
import os
import sys
from io import FileIO

from .loader import Loader
from .sharing import Sharing, guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .lines import Lines

_IMPORT = builtins.__import__
#: Modules of which a process must not have two copies.
_STATEFUL = ("atexit", "coverage", "encodings", "importlib", "signal", "sm_worker", "threading", "warnings")
_HOME = os.path.dirname(os.path.dirname(__file__))
_SETTINGS, _ORDER, _NOTES, _LINES = (os.path.join(_HOME, name) for name in ("settings", "order", "notes", "lines"))


def _write(path: str, value: Any) -> None:
    # Truncating a file makes some file systems flush it, and `marshal` ignores what follows a value.
    with FileIO(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as stream:
        stream.write(marshal.dumps(value))


def _read(path: str) -> Any:
    try:
        with FileIO(path) as stream:
            return marshal.loads(stream.readall())
    except (OSError, EOFError, ValueError):
        return None


def prepare(settings: dict[str, Any]) -> None:
    """Makes Python processes that are started from now on call `enter`."""
    _write(_SETTINGS, settings)
    os.makedirs(_LINES, exist_ok=True)
    paths = [os.path.join(_HOME, "site"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def order(
    *, overlays: dict[str, str] | None = None, may_write: list[str] | None = None, context: str | None = None
) -> None:
    """Tells children what to serve, or under which context to record their lines. Their notes start anew."""
    _write(_ORDER, (overlays or {}, may_write, context))
    if os.access(_NOTES, os.F_OK):
        os.remove(_NOTES)


def _note(kind: str, text: str = "") -> None:
    with FileIO(_NOTES, "a") as stream:
        stream.write(marshal.dumps((kind, text)))


def notes() -> list[tuple[str, str]]:
    """What children have said since the last order.

    Its kinds are `entered`, `process`, `socket`, `read`, `wrote`, `loaded`, `refused`.
    """
    found = []
    try:
        with FileIO(_NOTES) as stream:
            while True:
                found.append(marshal.load(stream))
    except (OSError, EOFError, ValueError):
        return found


def recorded_lines() -> list[Lines]:
    return [lines for name in sorted(os.listdir(_LINES)) if (lines := _read(os.path.join(_LINES, name)))]


def enter() -> None:
    settings = _read(_SETTINGS)
    overlays, may_write, context = _read(_ORDER) or ({}, None, None)
    loader = Loader(settings)
    loader.overlays = overlays

    def on_target(file: str) -> None:
        nonlocal context
        if file in overlays:
            _note("loaded", file)
        if context is not None:
            first, context = context, None
            _unnoticed(lambda: record_until_exit(loader, settings["fallback"], first))

    loader.on_target = on_target
    loader.install()
    sharing = Sharing(settings["private"])
    if overlays:
        sharing.on_write = guarded(sharing.on_write, may_write or [], _refuse)
    elif context is not None:
        _note("entered")
        sharing.on_write = lambda file: _note("wrote", file)
        sharing.on_read = lambda file: None if file.startswith(_HOME) or file.endswith(".pyc") else _note("read", file)
        sharing.on_other = lambda what: None if what == "tracer" else _note(what)
    sharing.install()
    _run_script_through(loader)


def _unnoticed(work: Callable[[], None]) -> None:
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


def _refuse(why: str) -> None:
    _note("refused", why)
    os._exit(1)


def _run_script_through(loader: Loader) -> None:
    """`python script.py` reads its script without any loader, so a target is started by `runpy` instead."""
    script = loader.real(sys.argv[0]) if getattr(sys, "argv", None) else ""
    if script in loader.overlays:
        start = os.path.join(_HOME, "run_script.py")
        options = sys.orig_argv[: -len(sys.argv)]
        os.execv(sys.executable, [*options, start, *sys.argv])
    elif script in loader.targets:
        loader.announce(script)


def record_until_exit(loader: Loader, fallback: str, context: str) -> None:
    import atexit
    import signal
    import threading

    from .lines import Recorder

    recorder, owner, leave = Recorder(loader.targets, fallback, context), os.getpid(), os._exit

    def save() -> None:
        nonlocal owner
        if owner == os.getpid():
            # A pool ends its workers just as they are leaving.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            owner = 0
            _unnoticed(lambda: _write(os.path.join(_LINES, os.urandom(8).hex()), recorder.finish()))

    def save_and_leave(code: int) -> None:
        save()
        leave(code)

    def save_and_die(number: int, _frame: object) -> None:
        save()
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        os.kill(os.getpid(), number)

    atexit.register(save)
    os._exit = save_and_leave  # type: ignore[assignment]
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, save_and_die)
