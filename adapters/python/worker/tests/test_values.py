import collections
import datetime
import decimal
import enum
import gc
import io
import itertools
import threading

import pytest
from sm_worker.compat.cpython_internals import identity
from sm_worker.run.values import describe


class Cart:
    def __init__(self, price):
        self.lines = [{"price": price}]

    def __repr__(self):
        raise AssertionError("the project's code was called")


class Name(str):
    pass


class Size(enum.IntEnum):
    SMALL, LARGE = 1, 2


MAKERS = [
    Cart,
    lambda n: {f"key{n}": None},
    lambda n: collections.OrderedDict.fromkeys(["a", "b"][:: 3 - 2 * n]),
    lambda n: Name(n),
    lambda n: collections.deque(maxlen=n),
    lambda n: [lambda: 1, lambda: 2][n - 1],
    lambda n: [n].append,
    lambda n: type("Made", (Cart,), {"n": n}),
    lambda n: n << 20_000,
    lambda n: Size(n),
    lambda n: decimal.Decimal(n),
    lambda n: datetime.date(2020, 1, n),
    lambda n: bytearray([n]),
    lambda n: lambda: n,
    lambda n: Cart(n).__repr__,
    lambda n: [(first := []), first if n == 1 else []],
]


def described(make):
    gc.freeze()
    try:
        holder = [make()]
        return describe(holder, set(map(identity, gc.get_objects())))
    finally:
        gc.unfreeze()


@pytest.mark.parametrize("make", MAKERS)
def test_values_are_described_alike_only_if_they_are_equal(make):
    one, same, other = (described(lambda n=n: make(n)) for n in (1, 1, 2))
    assert None is not one == same != other


def test_an_old_object_is_known_by_its_address():
    one, twin = Cart(itertools.count()), Cart(itertools.count())
    assert None is not described(lambda: one) == described(lambda: one) != described(lambda: twin)


@pytest.mark.parametrize("make", [itertools.count, io.BytesIO, threading.Lock, lambda: [[] for _ in range(6000)]])
def test_what_cannot_be_seen_whole_is_not_described(make):
    assert described(make) is None
