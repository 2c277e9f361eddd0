import sys
from types import ModuleType, SimpleNamespace

import pytest
from sm_worker.state import State


@pytest.fixture
def module(monkeypatch):
    module = ModuleType("shop")
    module.__file__ = "/shop.py"
    exec("stock = {'tea': [1]}\nsame = stock\nclass Till:\n    sums = []\n", vars(module))
    monkeypatch.setitem(sys.modules, "shop", module)
    return module


def watching():
    return State(SimpleNamespace(loaded={"/shop.py": []}, has_loaded=lambda file: file == "/shop.py"))


def test_a_change_is_told_once_by_each_name_that_leads_to_it(module):
    state = watching()
    module.stock["tea"].append(2)
    module.Till.sums.append(1)
    assert [set(state.changes()), set(state.changes())] == [{"stock", "same", "sums"}, set()]


def test_a_new_value_is_watched_and_the_old_one_is_not(module):
    state, old = watching(), module.Till.sums
    module.Till.sums = [[]]
    assert set(state.changes()) == {"sums"}
    old.append(1)
    assert set(state.changes()) == set()
    module.Till.sums[0].append(1)
    assert set(state.changes()) == {"sums"}


def test_a_fixture_is_watched_until_it_is_forgotten_and_hides_no_other_change(module):
    state, basket = watching(), []
    module.stock.clear()
    state.watch_fixture("key", "basket", basket)
    basket.append(1)
    assert set(state.changes()) == {"basket", "stock", "same"}
    state.forget_fixture("key")
    basket.append(2)
    assert set(state.changes()) == set()
