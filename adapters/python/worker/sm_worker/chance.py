"""Gives a test the same random numbers each time that one command runs it, so that chance kills no mutant.

A project that seeds `random` itself keeps its own numbers.
"""

import random
from collections.abc import Callable
from typing import Any

import pytest


class Chance:
    """A pytest plugin."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._is_seeded_by_project = False
        self._set_seed: Callable[..., None] = random.seed

    def install(self) -> None:
        def note_and_seed(a: Any = None, version: int = 2) -> None:
            self._is_seeded_by_project = a is not None
            self._set_seed(a, version)

        random.seed = note_and_seed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._is_seeded_by_project:
            self._set_seed(f"{self._seed} {nodeid}".encode("utf-8", "backslashreplace"))
