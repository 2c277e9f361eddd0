"""Runs first in each Python process that a test starts, to carry mutants and coverage into it."""

import os
import sys


def _enter() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [os.path.dirname(here), *(folder for folder in sys.path if folder != here)]
    try:
        if sys.version_info >= (3, 10):  # noqa: UP036 - a test may start any interpreter.
            from sm_worker import children

            children.enter()
    finally:
        del sys.path[0]
    # The environment may have a module of this name too.
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_enter()
