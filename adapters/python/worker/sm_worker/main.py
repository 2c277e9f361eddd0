"""Sets the process up as `python -m pytest` would find it, and hands over to pytest."""

import importlib.util
import os
import sys
import traceback

from .channel import Channel
from .start_up import StartUp


def main() -> None:
    channel = Channel()
    settings = channel.receive()
    sys.path[0] = settings["root"]
    start_up = StartUp(channel, settings)
    if importlib.util.find_spec("pytest") is None:
        channel.finish("missing", tool="pytest")
    if settings["measures"] and settings["targets"]:
        has_fallback = os.path.isdir(os.path.join(settings["fallback"], "coverage"))
        if not has_fallback and importlib.util.find_spec("coverage") is None:
            channel.finish("missing", tool="coverage")
    start_up.install()
    if start_up.mode == "fresh":
        # The target may be one of pytest's own imports.
        channel.send("cannot-fork")
        job = channel.receive()
        if job["file"]:
            start_up.loader.overlays[job["file"]] = job["text"]

    import pytest

    from . import rewriting
    from .plugin import Plugin

    rewriting.install(start_up.loader)
    plugin = Plugin(start_up)
    if start_up.mode == "fresh":
        plugin.begin(job)
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *settings["arguments"]]
    try:
        status = int(pytest.main(sys.argv[1:], [plugin]))
    except GeneratorExit:
        # Mutants raise this, and pytest lets it through when it comes from a `conftest.py`.
        traceback.print_exc()
        status = 1
    plugin.end(status)
