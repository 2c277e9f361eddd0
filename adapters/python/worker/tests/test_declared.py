from types import ModuleType

from sm_worker.baseline import declared

SOURCE = """
import unittest, pytest

@pytest.mark.parametrize("a", [1, 2])
@pytest.mark.parametrize("b", range(3))
def test_grid(a, b): ...

@pytest.fixture
def test_data(): ...

class Checks:
    def test_inherited(self): ...

class TestPlain(Checks): ...

class TestWithState(Checks):
    def __init__(self): ...

class Base(unittest.TestCase):
    def test_shared(self): ...

class Child(Base): ...

del Base
"""


def test_an_imported_module_declares_inherited_tests_and_every_case():
    module = ModuleType("sealed")
    exec(SOURCE, vars(module))
    assert list(declared.tests_in(module)) == ["Child::test_shared", "TestPlain::test_inherited", *["test_grid"] * 6]


def test_a_file_that_was_never_imported_is_read_as_source(tmp_path):
    file = tmp_path / "test_it.py"
    file.write_text("def test_one(): ...\nclass TestTwo:\n    async def test_three(self): ...\ndef helper(): ...")
    assert declared.tests_written_in(str(file)) == ["test_one", "TestTwo::test_three"]
    file.write_text("def test_one(:")
    assert declared.tests_written_in(str(file)) == []
