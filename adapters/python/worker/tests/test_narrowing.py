from unittest.mock import Mock

import pytest
from sm_worker.run.narrowing import Narrowing

TESTS = ["3:tests/test_a.py::Outer::test_one[x::y]"]


def test_only_the_classes_and_functions_on_the_way_to_a_test_are_wanted():
    narrowing = Narrowing(TESTS, skips_other_files=False)
    names = ["Outer", "Outer::test_one", "Outer::test_two", "test_one"]
    assert [narrowing.wants(f"tests/test_a.py::{name}") for name in names] == [True, True, False, False]


def test_only_the_modules_without_a_test_are_skipped_and_only_on_request():
    nodes = [(pytest.Module, "tests/test_a.py"), (pytest.Module, "tests/test_b.py"), (pytest.Package, "tests")]
    collectors = [Mock(spec=kind, nodeid=node) for kind, node in nodes]
    assert [*map(Narrowing(TESTS, skips_other_files=True).skips, collectors)] == [False, True, False]
    assert not any(map(Narrowing(TESTS, skips_other_files=False).skips, collectors))
