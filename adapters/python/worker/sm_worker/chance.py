"""Gives a test the same random numbers in each process of one command, so that chance kills no mutant.

A project that seeds `random` itself keeps its own numbers, until it puts back the state from before.
"""

import random
from collections import Counter
from collections.abc import Callable
from typing import Any

import pytest


class Chance:
    """A pytest plugin."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        #: A test that runs again in one process gets other numbers, or its "random" keys would meet its own old rows.
        self._runs: Counter[str] = Counter()
        #: The state just before the project's seed, for as long as that seed is in force.
        self._before_their_seed: object = None
        self._set_seed: Callable[..., None] = random.seed

    def install(self) -> None:
        def note_and_seed(a: Any = None, version: int = 2) -> None:
            self._before_their_seed = None if a is None else self._before_their_seed or random.getstate()
            self._set_seed(a, version)

        random.seed = note_and_seed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._runs[nodeid] += 1
        if self._before_their_seed is None or self._before_their_seed == random.getstate():
            self._before_their_seed = None
            self._set_seed(f"{self._seed} {self._runs[nodeid]} {nodeid}".encode("utf-8", "backslashreplace"))
