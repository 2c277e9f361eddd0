"""Sets the process up as `python -m pytest` would find it, and hands over to pytest."""

import importlib.util
import os
import socket
import sys
import traceback

from . import children
from .protocol import Channel, RunAssignment
from .start_up import StartUp


def main() -> None:
    channel = Channel()
    settings = channel.receive_settings()
    sys.path[0] = settings["root"]
    start_up = StartUp(channel, settings)
    if importlib.util.find_spec("pytest") is None:
        sys.path.append(settings["fallback"])
    if importlib.util.find_spec("pytest") is None:
        channel.end_missing("pytest")
    if settings["measures"] and settings["targets"]:
        has_fallback = os.path.isdir(os.path.join(settings["fallback"], "coverage"))
        if not has_fallback and importlib.util.find_spec("coverage") is None:
            channel.end_missing("coverage")
    start_up.install()
    # The mutated module may be one of pytest's own imports, so a fresh run needs its assignment first.
    assignment = _receive_fresh_assignment(start_up) if settings["mode"] == "fresh" else None

    import pytest

    from .compat import pytest_internals, rewriting
    from .plugin import Plugin

    children.reach_other_environments()
    start_up.hooks.ports.follow(socket.socket)
    if settings["is_early"]:
        start_up.wait()
    plugin = Plugin(start_up)
    arguments = [*settings["arguments"], *rewriting.install(start_up.loader)]
    if assignment:
        plugin.begin(assignment)
        pytest_internals.render_failures(in_full=False)
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    if settings["runs_django"]:
        from .django_runner import DjangoRunner

        plugin.helpers.append(DjangoRunner(start_up))
    try:
        status = int(pytest.main(arguments, [plugin, start_up.stopping, *plugin.helpers]))
    except (GeneratorExit, Exception):  # noqa: BLE001 - by hand, Python would print it and exit with 1.
        traceback.print_exc()
        status = 1
    plugin.end(status)


def _receive_fresh_assignment(start_up: StartUp) -> RunAssignment:
    assignment = start_up.channel.receive_assignment_unforked()
    assert assignment["assignment"] == "run"
    if mutant := assignment["mutant"]:
        start_up.loader.overlays[mutant["file"]] = mutant["text"]
        start_up.loader.on_overlay = children.mark_loaded
    return assignment
