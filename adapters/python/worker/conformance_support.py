"""What the programs of `sm conformance` share."""

import logging

logger = logging.getLogger("program")
recorded: list[float] = []


class Failure(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


def risky(number: float) -> None:
    if number > 5:
        raise Failure(0)


def capped(number: float) -> float:
    return min(number, 5)


def record(number: float) -> None:
    recorded.append(number)
