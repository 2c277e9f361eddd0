from sm_worker.baseline.digests import CutFile
from sm_worker.run.swap import codes_in

SOURCE = """\
import app

LIMIT = 1

def test_one():
    assert app.f(
        1,
    )

class TestMore:
    def test_two(self):
        assert app.f(2)
"""


def cut(source):
    tests = {code for code in codes_in(compile(source, "t", "exec")) if code.co_name.startswith("test")}
    file = CutFile(source.encode(), tests, {"TestMore", "TestNew"})
    return file.rest, set(file.own.values())


def test_a_new_test_or_class_leaves_the_rest_and_the_other_tests_alone():
    rest, own = cut(SOURCE)
    new_rest, new_own = cut(SOURCE + "\n\n# New.\nclass TestNew:\n    def test_new(self):\n        pass\n")
    assert (new_rest, len(new_own), own < new_own) == (rest, 3, True)


def test_an_edit_changes_just_the_part_that_it_is_in():
    rest, own = cut(SOURCE)
    in_test, at_top = cut(SOURCE.replace("1,", "3,")), cut(SOURCE.replace("= 1", "= 3"))
    assert (in_test[0] == rest, len(in_test[1] & own)) == (True, 1)
    assert (at_top[0] == rest, at_top[1]) == (False, own)


def test_a_test_that_another_calls_is_part_of_the_rest():
    source = SOURCE.replace("assert app.f(2)", "test_one()")
    assert cut(source)[0] != cut(source.replace("1,", "3,"))[0]
