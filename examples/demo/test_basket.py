"""These tests run every line, and prove less than that suggests."""

import pytest
from basket import discount, ship, total


def test_total():
    assert total(3, 4, 5) == 17


def test_discount():
    assert discount(50, 10) < 50


def test_discount_is_limited():
    with pytest.raises(ValueError):
        discount(50, 101)


def test_ship():
    assert ship("A1") == "shipped"
