from types import SimpleNamespace

import pytest
from sm_worker.run.swap import Swapper

SOURCE = """\
def make(step):
    def add(n):
        return n + step
    return add

class Box:
    def size(self):
        return 1

def count():
    yield 1

def page(start=0, size=10, *, is_last=False):
    return start, size, is_last
"""


@pytest.fixture
def module(tmp_path):
    file = str(tmp_path / "calc.py")
    code, names = compile(SOURCE, file, "exec"), {}
    exec(code, names)
    loader = SimpleNamespace(loaded={file: [code]}, spellings={file: file}, targets={file}, overlays={}, real=str)

    def change(name, line, text, scopes=(), indent=None, default=None):
        definition = {"name": name, "line": line, "text": text, "scopes": scopes, "indent": indent, "default": default}
        return {"file": file, "definition": definition}

    def swap(*arguments, **keywords):
        return not Swapper(loader).put([change(*arguments, **keywords)])

    return SimpleNamespace(swap=swap, change=change, loader=loader, code=code, file=file, **names)


def test_a_method_changes_for_instances_that_exist(module):
    box = module.Box()
    assert module.swap("size", 7, "    def size(self):\n        return 2", [("class", "Box")])
    assert box.size() == 2


def test_old_and_new_closures_change_even_if_the_mutant_drops_a_variable(module):
    earlier = module.make(10)
    assert module.swap("add", 2, "    def add(n):\n        return n", [("def", "make")], indent=" " * 8)
    assert (earlier(1), module.make(20)(1)) == (1, 1)


def test_a_generator_that_exists_cannot_be_changed(module):
    started = module.count()
    assert not module.swap("count", 10, "def count():\n    yield 2")
    assert (next(started), next(module.count())) == (1, 1)


@pytest.mark.parametrize("text", ["def count():\n    return 2", "def count(:"])
def test_a_mutant_of_another_kind_or_with_bad_syntax_changes_nothing(module, text):
    assert not module.swap("count", 10, text)
    assert list(module.count()) == [1]


def test_one_default_changes_and_the_others_stay(module):
    assert module.swap("page", 13, "", default=("size", "11"))
    assert module.swap("page", 13, "", default=("is_last", "True"))
    assert not module.swap("page", 13, "", default=("absent", "1"))
    assert module.page() == (0, 11, True)


def test_mutants_that_are_dropped_leave_the_real_code_even_in_closures_made_meanwhile(module):
    swapper = Swapper(module.loader)
    add = module.change("add", 2, "    def add(n):\n        return n", [("def", "make")], indent=" " * 8)
    page = module.change("page", 13, "", default=("size", "11"))
    assert swapper.put([add, page]) == []
    made = module.make(10)
    swapper.follow_tests()
    assert (swapper.put([page]), made(1), module.page()) == ([], 11, (0, 11, False))
    assert (swapper.put([]), module.page()) == ([], (0, 10, False))


def test_a_mutant_inside_another_is_refused(module):
    make = module.change("make", 1, "def make(step):\n    return None")
    add = module.change("add", 2, "    def add(n):\n        return n", [("def", "make")], indent=" " * 8)
    assert Swapper(module.loader).put([make, add]) == [1]


def test_a_module_that_is_loaded_later_gets_its_mutants_and_can_drop_them(module):
    module.loader.loaded.clear()
    swapper, names = Swapper(module.loader), {}
    size = module.change("size", 7, "    def size(self):\n        return 2", [("class", "Box")])
    changes = [size, module.change("page", 13, "", default=("size", "11"))]
    assert swapper.put(changes) == []
    module.loader.loaded[module.file] = [code := module.loader.rewrite(module.file, module.code)]
    exec(code, names)
    swapper.follow_tests()
    assert (names["Box"]().size(), swapper.missing(changes)) == (2, [1])
    assert (swapper.put([]), names["Box"]().size()) == ([], 1)
