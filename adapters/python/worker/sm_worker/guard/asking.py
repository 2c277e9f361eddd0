"""Asks the adapter's guard before something happens. `sdk/src/process/guard.rs` describes the exchange."""

from _thread import RLock

from ..unpatched import Unpatched, __builtins__, os  # noqa: F401

_FIRST_PAUSE_SECONDS = 0.00005
_LONGEST_PAUSE_SECONDS = 0.002


class Guard:
    def __init__(self, scratch: str) -> None:
        self.folder = os.path.join(scratch, "guard", "")
        #: Whether a mutant is running, which must not go on unless it is allowed to.
        self.has_mutant = False
        #: While one thread holds this, no other can change a file.
        self.turn = RLock()
        os.register_at_fork(after_in_child=self._free_the_turn)

    def _free_the_turn(self) -> None:
        self.turn = RLock()

    def ask(self, verb: str, path: str = "", source: str = "") -> None:
        """Returns if it may happen, and raises `PermissionError` if it may not."""
        parts = (verb, path, source, "" if self.has_mutant else "anyway")
        try:
            with self.turn:
                is_allowed = self._exchange(b"".join(os.fsencode(part) + b"\0" for part in parts))
        except OSError:
            is_allowed = False
        if self.has_mutant and not is_allowed:
            raise PermissionError(f"sm does not let this mutant do that: {verb} {path}")

    def _exchange(self, text: bytes) -> bool:
        name = os.urandom(8).hex()
        question = self.folder + name
        _write(question, os.O_CREAT, text)
        _write(self.folder + "bell", os.O_NONBLOCK, f"{name}\n".encode())
        pause = _FIRST_PAUSE_SECONDS
        while os.access(question, os.F_OK):
            Unpatched.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        # If the answer is no, this file is not there, and removing it raises.
        os.remove(question + ".yes")
        return True


def _write(path: str, flags: int, text: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | flags, 0o600)
    try:
        os.write(descriptor, text)
    finally:
        os.close(descriptor)
