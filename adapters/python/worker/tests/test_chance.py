import random

import pytest
from sm_worker.chance import Chance


@pytest.fixture
def draw(monkeypatch):
    # This puts the real function back afterwards.
    monkeypatch.setattr(random, "seed", random.seed)
    chance = Chance("seed")
    chance.install()

    def first_number_of(test):
        chance.pytest_runtest_logstart(test)
        return random.random()

    return first_number_of


def test_a_test_gets_the_same_numbers_whatever_came_before(draw):
    first, other = draw("a"), draw("b")
    assert draw("a") == first != other


def test_the_projects_seed_holds_until_it_puts_the_old_state_back(draw):
    usual, before = draw("a"), random.getstate()
    random.seed(7)
    assert draw("a") == random.Random(7).random()
    random.setstate(before)
    assert draw("a") == usual
