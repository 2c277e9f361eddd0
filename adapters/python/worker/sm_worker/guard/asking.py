"""Asks the host before something happens. `host/sandbox/src/requests.rs` describes the exchange."""

from ..unpatched import Unpatched, __builtins__, os  # noqa: F401

#: It is empty where the kernel asks in this module's place.
FOLDER = os.environ.get("SM_SANDBOX", "")
_PAUSE_SECONDS = 0.0001


def ask(verb: str, argument: str = "") -> None:
    """Returns if it may happen, and raises `PermissionError` if it may not."""
    if not FOLDER:
        return
    name = os.urandom(8).hex()
    pipe, file = os.open(f"{FOLDER}/ask", os.O_WRONLY | os.O_NONBLOCK), f"{FOLDER}/{name}"
    os.write(pipe, os.fsencode(f"{name}\0{verb}\0{argument}\0"))
    os.close(pipe)
    while not (os.access(file, os.F_OK) and (length := os.stat(file).st_size)):
        Unpatched.sleep(_PAUSE_SECONDS)
    os.remove(file)
    if length != len("yes\n"):
        raise PermissionError(f"sm's sandbox does not allow that: {verb} {argument}")
