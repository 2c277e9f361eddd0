import signal
import sys

import pytest
from sm_worker.run.turns import Turns


def spin(times):
    while times:
        times -= 1


def test_the_longest_run_of_the_named_loop_counts():
    turns = Turns("")
    turns.count_in(f"{__file__}:spin:0")
    for times in [300, 500, *[1] * 2000]:
        spin(times)
    turns.leave_off()
    assert 498 <= turns.most <= 500


def test_a_loop_that_is_running_is_counted_and_named_before_it_is_stopped():
    def stop(_frame):
        raise TimeoutError

    def endless():
        turns.count_and_stop(sys._getframe(), stop, 0, pytest.fail)
        while True:
            spin(2)

    turns = Turns("")
    with pytest.raises(TimeoutError):
        endless()
    assert turns.most > 1024
    assert turns.loop_name.startswith(f"{__file__}:endless:")


@pytest.mark.parametrize(("most_seconds", "expected"), [(1e9, ["round", "stop"]), (0, ["stop", "stop"])])
def test_a_slow_loop_gets_another_round_only_while_its_count_is_on_course(most_seconds, expected):
    turns, heard = Turns(""), []
    turns.count_and_stop(sys._getframe(), lambda _: heard.append("stop"), most_seconds, lambda: heard.append("round"))
    for _ in range(100):
        pass
    signal.raise_signal(signal.SIGALRM)
    turns._by_line.clear()
    signal.raise_signal(signal.SIGALRM)
    assert heard == expected
