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
        turns.count_and_stop(sys._getframe(), stop)
        while True:
            spin(2)

    turns = Turns("")
    with pytest.raises(TimeoutError):
        endless()
    assert turns.most > 1024
    assert turns.loop_name.startswith(f"{__file__}:endless:")
