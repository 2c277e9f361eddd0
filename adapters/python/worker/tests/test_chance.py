import random

import pytest
from sm_worker.chance import Chance


@pytest.fixture
def process(monkeypatch):
    """Starts a process anew, and gives what draws the first number of a test there."""
    set_seed = random.seed

    def start():
        monkeypatch.setattr(random, "seed", set_seed)
        chance = Chance("seed")
        chance.install()

        def draw(test):
            chance.pytest_runtest_logstart(test)
            return random.random()

        return draw

    return start


def test_a_test_gets_the_same_numbers_whatever_came_before(process):
    first, draw = process()("a"), process()
    assert draw("b") != first == draw("a")


def test_a_test_that_runs_again_in_one_process_gets_other_numbers(process):
    draw = process()
    assert draw("a") != draw("a")


def test_the_projects_seed_holds_until_it_puts_the_old_state_back(process):
    usual, draw = process()("a"), process()
    draw("b")
    before = random.getstate()
    random.seed(7)
    assert draw("c") == random.Random(7).random()
    random.setstate(before)
    assert draw("a") == usual
