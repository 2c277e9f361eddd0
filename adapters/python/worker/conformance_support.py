"""What the programs of `sm conformance` share."""

import logging
import re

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


def get(key: str) -> float:
    return 5 if key == "five" else 1


def matches(pattern: str) -> float:
    return sum(bool(re.search(pattern, text)) for text in ("x", "ax"))


def abort(status: int) -> None:
    raise Failure(status - 400)
