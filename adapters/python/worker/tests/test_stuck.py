import signal
import sys
from array import array

import pytest
from sm_worker.run.stuck import StuckWatch


def is_called_stuck(value, step):
    """Samples a loop that hands `value` to `step` at each turn."""
    verdicts = []
    definition = {"name": "is_called_stuck", "loops": [(1, 100)], "loop_names": ["value"]}
    StuckWatch(definition, lambda _file: True, 0, lambda: verdicts.append("stuck"))
    sample = signal.getsignal(signal.SIGVTALRM)
    for _ in range(50):
        value = step(value)
        sample(signal.SIGVTALRM, sys._getframe())
    return bool(verdicts)


@pytest.mark.parametrize("step", [lambda n: n, lambda n: (n + 1) % 3])
def test_a_loop_that_stands_still_or_goes_in_a_short_circle_is_stuck(step):
    assert is_called_stuck(0, step)


@pytest.mark.parametrize(
    ("value", "step"),
    [(0, lambda n: n + 1), ({"deep": []}, lambda box: box["deep"].append(0) or box), (array("b"), lambda same: same)],
)
def test_a_loop_that_gets_anywhere_or_cannot_be_looked_into_is_not(value, step):
    assert not is_called_stuck(value, step)


def test_a_loop_may_be_waiting_for_a_signal():
    earlier = signal.signal(signal.SIGUSR1, lambda *_: None)
    try:
        assert not is_called_stuck(0, lambda n: n)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
