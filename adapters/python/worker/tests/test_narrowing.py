from sm_worker.run.narrowing import Narrowing


def test_only_the_classes_and_functions_on_the_way_to_a_test_are_wanted():
    narrowing = Narrowing(["3:tests/test_a.py::Outer::test_one[x::y]"])
    names = ["Outer", "Outer::test_one", "Outer::test_two", "test_one"]
    assert [narrowing.wants(f"tests/test_a.py::{name}") for name in names] == [True, True, False, False]
